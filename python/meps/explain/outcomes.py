"""Where walks end, summed exactly over all of them: an absorbing Markov chain."""

import collections
from collections.abc import Callable, Sequence, Set
from typing import Any, TypeAlias

import numpy as np

from meps import _core

Clips: TypeAlias = tuple[int, ...]
Branch: TypeAlias = tuple[Clips, Clips, bool, float, Any]
"""A step: the hidden clips read out, the next configuration or the excited action clips, whether
it couples out, its probability, and perhaps its hyperedge."""
Branches: TypeAlias = Callable[[Clips], Sequence[Branch] | None]
"""From a configuration to its steps, or to None if they are too many to list."""
Steps: TypeAlias = list[dict[int, float]]
"""By state, the probability of each next state."""

MAX_CONFIGURATIONS = 2_500
MAX_STEPS = 2**20


def outcomes(
    branches: Branches, start: Clips, actions: Set[int], *, tolerant: bool
) -> dict[Clips, float] | None:
    """Return the probability of each set of clips that is read out at the end of a walk.

    Those are the `actions` that are excited then, and the hidden clips of every step. A walk that
    cannot end is an error, unless `tolerant`. Returns None past the limits.
    """
    states: list[tuple[Clips, frozenset[int]]] = [(start, frozenset())]
    numbers = {states[0]: 0}
    steps: Steps = []
    exits: list[dict[frozenset[int], float]] = []
    count = 0
    for clips, seen in states:
        steps.append(collections.defaultdict(float))
        exits.append(collections.defaultdict(float))
        found = branches(clips)
        if found is None:
            return None
        if not found:
            if not actions.isdisjoint(clips):
                exits[-1][seen.union(filter(actions.__contains__, clips))] = 1.0
            elif not tolerant:
                raise _core.WalkError(
                    "a walk can reach {}, where no hyperedge is relevant and no action clip is "
                    "excited; add a hyperedge out of these clips",
                    clips,
                )
        for hidden, following, couples_out, probability, _ in found:
            now_seen = seen.union(hidden)
            if couples_out:
                exits[-1][now_seen.union(following)] += probability
            elif probability > 0:
                number = numbers.setdefault((following, now_seen), len(states))
                if number == len(states):
                    states.append((following, now_seen))
                steps[-1][number] += probability
        count += len(found)
        if len(states) > MAX_CONFIGURATIONS or count > MAX_STEPS:
            return None

    leaving = [sum(each.values()) for each in exits]
    visits = _expected_visits(steps, leaving, [clips for clips, _ in states], tolerant)
    result: dict[Clips, float] = collections.defaultdict(float)
    for times, each in zip(visits, exits, strict=True):
        for readout, probability in each.items():
            result[tuple(sorted(readout))] += times * probability
    return dict(sorted(result.items()))


def _expected_visits(
    steps: Steps, leaving: list[float], clips: list[Clips], tolerant: bool
) -> list[float]:
    """Eliminate the states from last to first, by Grassmann, Taksar and Heyman's method.

    It never subtracts, so it stays accurate where a cycle is left once in 1e30 rounds, as under a
    trained softmax. A general linear solver does not.
    """
    size = len(steps)
    matrix, out = np.zeros((size, size)), np.array(leaving, float)
    for state, row in enumerate(steps):
        matrix[state, list(row)] = list(row.values())
    escape = np.empty(size)
    for state in reversed(range(size)):
        escape[state] = out[state] + matrix[state, :state].sum()
        if escape[state] < 1e-280:
            if not tolerant:
                raise _core.WalkError(
                    "a walk that reaches {} never ends; give its cycles a way out", clips[state]
                )
            # What arrives here is lost.
            escape[state] = out[state] = 1.0
        sources = np.flatnonzero(matrix[:state, state])
        shares = matrix[sources, state]
        matrix[sources, :state] += np.outer(shares, matrix[state, :state] / escape[state])
        out[sources] += shares * (out[state] / escape[state])
    visits = np.zeros(size)
    for state in range(size):
        visits[state] = ((state == 0) + visits[:state] @ matrix[:state, state]) / escape[state]
    return visits.tolist()
