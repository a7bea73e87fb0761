"""Tails with their h-values, as the core lists them."""

import collections
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps._additive.observations import Condition, Observations, digits_for
from meps._graph.clips import ClipSet
from meps._util.layout import joined

SPELT_OUT = 6
"""The most clips of a tail that are printed."""


class Tails:
    """Tails of different grids may have the same clips. Here they are one, with their sum."""

    def __init__(self, listed: Iterable[NDArray[Any]], observations: Observations, heads: int):
        self._ids, uses, h, counts, conditions, cuts = listed
        self._observations, self._cuts = observations, cuts.reshape(-1, 2)
        ends = np.cumsum(counts.astype(np.int64)).tolist()
        conditions = observations.canonical(conditions.reshape(-1, 4))
        data, size = conditions.tobytes(), 4 * conditions.itemsize
        numbers: dict[bytes, int] = {}
        places = [
            numbers.setdefault(data[size * start : size * end], len(numbers))
            for start, end in zip([0, *ends], ends, strict=False)
        ]
        self._conditions, self._places = list(numbers), places
        self.h = np.zeros((len(numbers), heads))
        """By tail and head."""
        np.add.at(self.h, places, h.reshape(-1, heads))
        self.uses = np.zeros(len(numbers), np.int64)
        np.maximum.at(self.uses, places, uses.astype(np.int64))
        self._name = functools.cache(self._clip)

    def __len__(self) -> int:
        return len(self._conditions)

    def conditions(self, tail: int) -> list[Condition]:
        rows = np.frombuffer(self._conditions[tail]).reshape(-1, 4).tolist()
        return [Condition(int(at), *bounds) for at, *bounds in rows]

    def ids(self, tail: int) -> list[int]:
        """Return the core's numbers for a tail."""
        return self._ids[np.equal(self._places, tail)].tolist()  # type: ignore[no-any-return]

    def find(self, clips: ClipSet) -> list[int]:
        """Return the tails that have just these clips."""
        return [tail for tail in range(len(self)) if self.clips(tail) == clips]

    def named_conditions(self) -> dict[str, Condition]:
        """Return the clips of all tails, by name."""
        rows = np.unique(np.frombuffer(b"".join(self._conditions)).reshape(-1, 4), axis=0).tolist()
        found = (Condition(int(at), *bounds) for at, *bounds in rows)
        return {self._name(each): each for each in found}

    def clips(self, tail: int) -> ClipSet:
        return frozenset(map(self._name, self.conditions(tail)))

    def _clip(self, condition: Condition) -> str:
        return self._observations.clip(condition, self._digits.get(condition.observable))

    @functools.cached_property
    def _digits(self) -> dict[int, int]:
        cuts = collections.defaultdict(set)
        for at, cut in self._cuts.tolist():
            cuts[int(at)].add(cut)
        return {at: digits_for(each) for at, each in cuts.items()}


def spelt(tail: ClipSet) -> str:
    """Return a tail in one line."""
    if len(tail) <= SPELT_OUT:
        return joined(tail) or "always"
    return f"{joined(sorted(tail)[:3])} + {len(tail) - 3:,} more clips"
