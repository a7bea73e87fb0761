"""An agent's walks under one mask: summed exactly where they are few enough, and else sampled."""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from meps import _core
from meps.explain.chains import Path, likeliest_paths
from meps.explain.outcomes import Branch, Clips, outcomes

MAX_GUESSES = 2**20
SAMPLED_WALKS = 10_000
SAMPLED_STEPS = 2**24
"""Sampling stops early once its walks have taken this many steps."""


class EstimateWarning(UserWarning):
    """Probabilities were estimated by sampling, because the walks are too many to sum.

    Probabilities are exact while the walks from a percept reach at most 2,500 configurations, with
    at most :math:`2^{20}` distinct steps between them. Exact sums count walks of any length,
    whatever the agent's ``walk_limit`` is.

    Beyond that they come from 10,000 walks of a copy of the agent, with a fixed seed and a standard
    error of at most 0.5%. Very long walks stop the sampling at :math:`2^{24}` steps in all. The
    chains of an `Explanation` are then the likeliest among the sampled walks of up to 100 steps,
    and each still has its exact probability.
    """

    __module__ = "meps.explain"


class Endings(NamedTuple):
    probabilities: dict[Clips, float]
    """By readout: the excited clips that make up an action."""
    guessed: bool = False
    drawn: Sequence[tuple[Clips | None, Sequence[tuple[int, int, int]], int]] = ()
    """If sampled: each distinct walk's readout (None if it failed), path and count."""

    @property
    def samples(self) -> int | None:
        return sum(count for _, _, count in self.drawn) or None

    def ranked(self) -> list[Clips]:
        return sorted(self.probabilities, key=lambda readout: -self.probabilities[readout])


def estimated(samples: int) -> str:
    return (
        f"the walks are too many to sum, so probabilities are estimated from {samples:,} sampled "
        f"walks, with a standard error of up to {0.5 / samples**0.5:.1%}"
    )


@dataclass
class Walks:
    core: _core.Agent
    masked: list[int]
    actions: frozenset[int]
    """All action clips."""
    read: frozenset[int]
    """The clips that make up an action: action clips, and hidden ones that a head held."""
    guesses: Callable[[list[int]], Sequence[Sequence[Clips]]]
    """From the mask to each action factor's equally likely values, as their clips, where no tail is
    excited. It gives no factors if the agent does not guess."""
    require_action: Callable[[Clips], object]
    """Raises the core's WalkError for a readout that is no action."""
    _hidden: list[int] = field(init=False)

    def __post_init__(self) -> None:
        self._hidden = sorted(self.read - self.actions)

    def endings(self, percept: Clips) -> Endings:
        """Return where the walks end. Raises the core's WalkError if one can fail to."""
        if choices := self.guessed(percept):
            if (count := math.prod(map(len, choices))) > MAX_GUESSES:
                raise ValueError(f"all {count:,} actions are equally likely, too many to list")
            readouts = (tuple(sorted(sum(each, ()))) for each in itertools.product(*choices))
            return Endings(dict.fromkeys(readouts, 1 / count), guessed=True)
        endings = self._summed(percept, None) or self._sampled(percept, False)
        for readout in endings.probabilities:
            self.require_action(readout)
        return endings

    def probability(
        self, percept: Clips, readout: Clips, *, sample: bool
    ) -> tuple[float, int | None]:
        """Return that of one readout, and its samples if any. A walk that fails just misses it."""
        if choices := self.guessed(percept):
            possible = {clip for values in choices for value in values for clip in value}
            return possible.issuperset(readout) / math.prod(map(len, choices)), None
        endings = None if sample else self._summed(percept, frozenset(readout))
        endings = endings or self._sampled(percept, True)
        return endings.probabilities.get(readout, 0.0), endings.samples

    def paths(
        self, percept: Clips, endings: Endings, readout: Clips, count: int
    ) -> list[tuple[Path, list[float]]]:
        """Return the likeliest paths to a readout: of all, or of those that were sampled.

        Each comes with the probabilities of its steps.
        """
        if endings.guessed:
            return []
        if not endings.drawn:

            @functools.cache
            def best(clips: Clips) -> list[Branch] | None:
                found = self.core.likeliest_branches(clips, self.masked, self._hidden, count)
                return self._reduced(found, None)

            actions = self.actions & self.read
            paths = likeliest_paths(best, percept, actions, frozenset(readout))
            return list(itertools.islice(paths, count))
        drawn = [(-n, len(path), path) for end, path, n in endings.drawn if end == readout and path]
        weighed = [
            (tuple(path), self.core.step_probabilities(percept, self.masked, path))
            for _, _, path in sorted(drawn)[: 20 * count]
        ]
        return sorted(weighed, key=lambda each: -math.prod(each[1]))[:count]

    def guessed(self, percept: Clips) -> Sequence[Sequence[Clips]]:
        """Return the choices if the agent would guess, as `guesses` gives them."""
        return () if self.core.has_tails(percept) else self.guesses(self.masked)

    def _summed(self, percept: Clips, goal: frozenset[int] | None) -> Endings | None:
        def branches(clips: Clips) -> list[Branch] | None:
            return self._reduced(self.core.branches(clips, self.masked, self._hidden), goal)

        found = outcomes(branches, percept, self.actions, tolerant=goal is not None)
        if found is None:
            return None
        probabilities: dict[Clips, float] = collections.defaultdict(float)
        for clips, probability in found.items():
            probabilities[self._readout(clips)] += probability
        return Endings(dict(probabilities))

    def _sampled(self, percept: Clips, tolerant: bool) -> Endings:
        limits = (SAMPLED_WALKS, SAMPLED_STEPS)
        found = self.core.draw_walks(percept, self.masked, self._hidden, *limits, tolerant)
        drawn = [(self._readout(clips) if clips else None, path, n) for clips, path, n in found]
        counts: collections.Counter[Clips] = collections.Counter()
        for readout, _, count in drawn:
            if readout is not None:
                counts[readout] += count
        total = sum(count for _, _, count in drawn)
        return Endings(
            {readout: counts[readout] / total for readout in sorted(counts)}, False, drawn
        )

    def _readout(self, clips: Clips) -> Clips:
        return tuple(filter(self.read.__contains__, clips))

    def _reduced(
        self, found: list[Branch] | None, goal: frozenset[int] | None
    ) -> list[Branch] | None:
        """Drop the action clips that are not read, and end walks that have missed the goal."""
        if found and not self.actions <= self.read:
            found = [
                (seen, self._readout(after) if ends else after, ends, probability, edge)
                for seen, after, ends, probability, edge in found
            ]
        if found and goal is not None and self._hidden:
            found = [b if goal.issuperset(b[0]) else (b[0], (), True, b[3], b[4]) for b in found]
        return found
