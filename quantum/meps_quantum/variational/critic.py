"""The mean return of each action in each situation, which weighs the policy's gradient.

Weighing all actions by these means has far less noise than weighing the drawn action by its own
return. On XOR that noise keeps many runs near the classical optimum.
"""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from meps._util import checks
from meps_quantum.arrays import Floats
from meps_quantum.variational.policy import Situation

_MEMORY = 20
"""Older returns fade once an action has had this many, since they depend on the policy."""
_MOST_SITUATIONS = 2**16


class Round(NamedTuple):
    situation: Situation
    action: int
    """Its number among the situation's."""


class Critic:
    def __init__(self) -> None:
        self._known: dict[Situation, dict[int, tuple[int, float]]] = {}
        """By action, the count and the mean. The situation that was met last comes last."""

    def slopes(
        self, batch: list[tuple[Round, float]], count_actions: Callable[[Situation], int]
    ) -> dict[Situation, Floats]:
        """Take in a batch, and return the derivative of its mean return by each probability."""
        for (situation, action), earned in batch:
            known = self._known[situation] = self._known.pop(situation, {})
            count, mean = known.get(action, (0, 0.0))
            count = min(count + 1, _MEMORY)
            known[action] = (count, mean + (earned - mean) / count)
        # An action that has never been tried counts as an average one.
        usual, found = sum(earned for _, earned in batch) / len(batch), {}
        for situation, visits in collections.Counter(r.situation for r, _ in batch).items():
            means = np.full(count_actions(situation), usual)
            for action, (_, mean) in self._known[situation].items():
                means[action] = mean
            if np.ptp(means):
                found[situation] = means * visits / len(batch)
        while len(self._known) > _MOST_SITUATIONS:
            del self._known[next(iter(self._known))]
        return found

    def stored(self, store: Callable[[Round], Any]) -> list[Any]:
        return [
            [store(Round(situation, action)), count, mean]
            for situation, known in self._known.items()
            for action, (count, mean) in known.items()
        ]

    def restore(self, stored: Any, restored: Callable[[Any], Round]) -> None:
        for each, count, mean in stored:
            situation, action = restored(each)
            tally = checks.whole("a count", count, 1, _MEMORY), checks.number("a mean", mean)
            self._known.setdefault(situation, {})[action] = tally
