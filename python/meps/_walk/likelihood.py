"""Raises the likelihood of some walks, by gradient ascent on the logarithms of their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_ROUNDS = 1_000
_RESTARTS = 12
_SETTLED = 1e-7
"""A round that gains less log-likelihood than this, for each lesson, ends the ascent."""


class Arcs(NamedTuple):
    """The steps of one depth that agree with their lessons."""

    sources: Integers
    targets: Integers
    choices: Integers


@dataclass(frozen=True)
class Lessons:
    """The walks that would fulfil each lesson, as a graph of states with no cycle.

    States are numbered from the lessons' starts, one for each, and then their ends. A choice is a
    relevant hyperedge of a configuration, and those of one configuration are consecutive.
    """

    weights: Floats
    """By lesson. They add up to 1."""
    num_states: int
    depths: Sequence[Arcs]
    stops: Integers
    """The states that fulfil their lesson because no hyperedge is relevant there."""
    edges: Integers
    """By choice: the number of its hyperedge's score."""
    configurations: Integers
    """By choice."""

    def evaluate(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return each lesson's log-probability, and the gradient of their weighted sum."""
        count, owner = len(self.weights), self.configurations
        starts = np.flatnonzero(np.diff(owner, prepend=-1))
        log_p = scores[self.edges]
        log_p = log_p - np.maximum.reduceat(log_p, starts)[owner]
        log_p -= np.log(np.add.reduceat(np.exp(log_p), starts))[owner]

        ahead = np.full(self.num_states, -np.inf)
        ahead[count : 2 * count] = ahead[self.stops] = 0
        for sources, targets, choices in reversed(self.depths):
            np.logaddexp.at(ahead, sources, log_p[choices] + ahead[targets])

        visits, uses = np.zeros(self.num_states), np.zeros(len(owner))
        visits[:count] = self.weights
        for sources, targets, choices in self.depths:
            flows = visits[sources] * np.exp(log_p[choices] + ahead[targets] - ahead[sources])
            visits += np.bincount(targets, flows, self.num_states)
            uses += np.bincount(choices, flows, len(owner))
        excess = uses - np.add.reduceat(uses, starts)[owner] * np.exp(log_p)
        return ahead[:count], np.bincount(self.edges, excess, len(scores)).astype(float)


def fitted(
    lessons: Lessons, scores: Floats, bounds: tuple[Floats, Floats], confidence: float
) -> Floats:
    """Return scores within their bounds that give each lesson that confidence, or come closest."""
    goal = np.log(confidence)
    best = _ascended(lessons, scores, bounds, goal)
    # Hidden clips that no lesson names are all alike at first, and no gradient tells them apart.
    random = np.random.default_rng(0)
    for _ in range(_RESTARTS if len(lessons.depths) > 1 else 0):
        if (reached := lessons.evaluate(best)[0]).min() >= goal:
            break
        shaken = np.clip(scores + random.normal(0, 0.3, len(scores)), *bounds)
        other = _ascended(lessons, shaken, bounds, goal)
        if lessons.weights @ (lessons.evaluate(other)[0] - reached) > 1e-3:
            best = other
    return best


def _ascended(
    lessons: Lessons, scores: Floats, bounds: tuple[Floats, Floats], goal: float
) -> Floats:
    """The step doubles while it gains, since a trained agent may have thousands to unlearn."""
    log_p, gradient = lessons.evaluate(scores)
    rate, move = 1.0, np.zeros_like(scores)
    for _ in range(_ROUNDS):
        if log_p.min() >= goal or rate < 1e-6:
            break
        tried = np.clip(scores + rate * gradient + 0.9 * move, *bounds)
        tried_log_p, tried_gradient = lessons.evaluate(tried)
        gain = lessons.weights @ (tried_log_p - log_p)
        if gain <= 0:
            rate, move = rate / 4, np.zeros_like(scores)
            continue
        if tried_log_p.min() >= goal:
            return _just_enough(lessons, scores, tried, goal)
        is_settled = gain < _SETTLED and rate * np.abs(gradient).max() > 1e-3
        scores, move, log_p, gradient = tried, tried - scores, tried_log_p, tried_gradient
        rate *= 2
        if is_settled:
            break
    return scores


def _just_enough(lessons: Lessons, short: Floats, enough: Floats, goal: float) -> Floats:
    """More confidence than was asked for would keep later training from correcting a lesson."""
    for _ in range(12):
        middle = (short + enough) / 2
        if lessons.evaluate(middle)[0].min() >= goal:
            enough = middle
        else:
            short = middle
    return enough
