"""Searches a grid for the nearest other decision, and for the fewest cells that fix a decision.

Both are exhaustive while a budget of rows lasts. Past it they sample, and say that they did.
"""

import collections
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps.explain.decisions import Axis, Rows

Test: TypeAlias = Callable[[Rows], NDArray[np.bool_]]
Domains: TypeAlias = list[Sequence[int]]
"""By axis: the cells that it may take."""

_MOST_BRANCHES = 200_000


def every_row(domains: Domains, batch: int) -> Iterator[Rows]:
    free = [at for at, each in enumerate(domains) if len(each) > 1]
    total = math.prod(map(len, domains))
    for first in range(0, total, batch):
        numbers = np.arange(first, min(first + batch, total))
        rows = np.tile([each[0] for each in domains], (len(numbers), 1))
        for at in reversed(free):
            numbers, places = np.divmod(numbers, len(domains[at]))
            rows[:, at] = np.asarray(domains[at])[places]
        yield rows


class Search:
    """Looks around the row `own` for rows that pass a test."""

    def __init__(self, axes: Sequence[Axis], own: Sequence[int], test: Test, budget: int) -> None:
        self._axes, self._own, self._test = axes, np.array(own, np.intp), test
        self._free = [at for at, axis in enumerate(axes) if axis.size > 1]
        self._left, self._batch = budget, max(budget // 100, 1)
        self._random = np.random.default_rng(0)
        self.is_exact = True

    def _passing(self, rows: Rows) -> Rows:
        self._left -= len(rows)
        return rows[self._test(rows)]

    def _distances(self, rows: Rows) -> NDArray[np.float64]:
        each = (self._axes[at].distances[rows[:, at]] for at in self._free)
        return sum(each, np.zeros(len(rows)))

    def _nearest(self, rows: Rows) -> Rows:
        """Return the rows by how many cells they change, and then by how far."""
        return rows[np.lexsort((self._distances(rows), (rows != self._own).sum(1)))]

    def _drawn(self, domains: Domains, count: int) -> Rows:
        """Some rows keep most of their own cells, as far ones would mostly mean nothing."""
        rows = np.stack([self._random.choice(each, count) for each in domains], 1)
        may_stay = [own in each for own, each in zip(self._own.tolist(), domains, strict=True)]
        stays = self._random.random(rows.shape) < 2 * self._random.random((count, 1)) - 1
        return np.where(stays & may_stay, self._own, rows)

    def _undone(self, row: Rows, *, is_partly: bool) -> Rows:
        """Take back changes, wholly or also in part, for as long as the row still passes."""
        while True:
            tries = [row]
            for at in np.flatnonzero(row != self._own).tolist():
                distances = self._axes[at].distances
                nearer = np.flatnonzero(distances < distances[row[at]]) if is_partly else ()
                for cell in {*nearer, self._own[at]}:
                    tries.append(row.copy())
                    tries[-1][at] = cell
            found = self._nearest(self._passing(np.array(tries)))
            if not len(found) or (found[0] == row).all():
                return row
            row = found[0]

    def nearest(self) -> Rows | None:
        """Return the passing row that changes the fewest cells, and of those the nearest."""
        # By number of changes: how many rows there are.
        counts = [1]
        for at in self._free:
            more = [0, *(count * (self._axes[at].size - 1) for count in counts)]
            counts = [min(a + b, 2**62) for a, b in zip([*counts, 0], more, strict=True)]
        for changes, count in enumerate(counts):
            if count > self._left:
                return self._near()
            found = [self._nearest(self._passing(rows))[:1] for rows in self._changing(changes)]
            if len(best := np.concatenate(found)):
                return self._nearest(best)[0]  # type: ignore[no-any-return]
        return None

    def _changing(self, changes: int) -> Iterator[Rows]:
        own: Domains = [[cell] for cell in self._own.tolist()]
        others = [
            np.delete(np.arange(axis.size), cell)
            for axis, cell in zip(self._axes, own, strict=True)
        ]
        for chosen in itertools.combinations(self._free, changes):
            domains = own.copy()
            for at in chosen:
                domains[at] = others[at].tolist()
            yield from every_row(domains, self._batch)

    def _near(self) -> Rows | None:
        self.is_exact = False
        everywhere: Domains = [range(axis.size) for axis in self._axes]
        drawn = [self._passing(self._drawn(everywhere, self._batch)) for _ in range(20)]
        found = [self._undone(row, is_partly=True) for row in self._nearest(np.vstack(drawn))[:5]]
        return self._nearest(np.array(found))[0] if found else None

    def barrier(self) -> dict[int, Sequence[int]]:
        """Return the fewest axes that, held at their own cells, let no row pass.

        With each come the cells around its own that are known to do as well.
        """
        # Each is the axes that some passing row changes. The answer must hold one of each.
        conflicts: list[frozenset[int]] = []
        while True:
            held = self._hitting(conflicts)
            domains: Domains = [
                [self._own[at]] if at in held else range(axis.size)
                for at, axis in enumerate(self._axes)
            ]
            if (row := self._any_passing(domains)) is None:
                break
            changed = self._undone(row, is_partly=False) != self._own
            conflicts.append(frozenset(np.flatnonzero(changed).tolist()))
        for at in sorted(held):
            if self.is_exact and self._axes[at].is_ordered:
                self._widen(domains, at)
        return {at: list(map(int, domains[at])) for at in sorted(held)}

    def _any_passing(self, domains: Domains) -> Rows | None:
        count = math.prod(map(len, domains))
        is_whole = count <= max(self._left, self._batch)
        draws = 0 if count <= self._batch else 1 if is_whole or self._left < 0 else 20
        drawn = (self._drawn(domains, self._batch) for _ in range(draws))
        for rows in itertools.chain(drawn, every_row(domains, self._batch) if is_whole else ()):
            if len(found := self._passing(rows)):
                return self._nearest(found)[0]  # type: ignore[no-any-return]
        self.is_exact &= is_whole
        return None

    def _widen(self, domains: Domains, at: int) -> None:
        ends = [int(self._own[at])] * 2
        for side, step in ((0, -1), (1, 1)):
            while 0 <= ends[side] + step < self._axes[at].size:
                domains[at] = [ends[side] + step]
                is_dear = math.prod(map(len, domains)) > self._left
                if is_dear or self._any_passing(domains) is not None:
                    break
                ends[side] += step
        domains[at] = range(ends[0], ends[1] + 1)

    def _hitting(self, conflicts: list[frozenset[int]]) -> frozenset[int]:
        """Return the smallest set that meets each conflict, or a greedy one if that is too hard."""
        branches = itertools.count()

        def within(held: frozenset[int], more: int) -> frozenset[int] | None:
            missed = min((each for each in conflicts if not each & held), key=len, default=None)
            if missed is None:
                return held
            for at in sorted(missed) if more else ():
                if next(branches) * len(conflicts) > _MOST_BRANCHES:
                    self.is_exact = False
                    return None
                if (found := within(held | {at}, more - 1)) is not None:
                    return found
            return None

        for size in range(len(self._free) + 1):
            if not self.is_exact:
                break
            if (found := within(frozenset(), size)) is not None:
                return found
        held: set[int] = set()
        while missed := [each for each in conflicts if not each & held]:
            held.add(
                collections.Counter(at for each in missed for at in sorted(each)).most_common(1)[0][
                    0
                ]
            )
        return frozenset(held)
