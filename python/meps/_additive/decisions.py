"""An additive agent's decisions on the grid that the bounds of its clips make."""

import collections
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive.design import Design
from meps._additive.edits import Guard
from meps._additive.observations import Condition, Observations, digits_for
from meps._additive.tails import Tails
from meps._cases.columns import MISSING
from meps._graph.clips import ClipSet
from meps._util.rounding import roundest
from meps.explain.decisions import Axis, Chances, Decisions, Rows, among, any_of, runs

_BUDGET, _MOST_NUMBERS = 2_000_000, 30_000_000


class _Intervals:
    """The cells of a number. Cell k is from edge k up to edge k + 1."""

    def __init__(
        self, observations: Observations, at: int, clips: list[Condition], own: float | None
    ) -> None:
        factor, is_whole = observations.factors[at], observations.is_whole[at]
        of_integer = (factor.start, factor.start + factor.size - 1)
        low, high = of_integer if factor.cuts is None else factor.bounds
        # Some environments leave their own Box.
        low, high = (low, high) if own is None else (min(low, own), max(high, own))
        bounds = {n for each in clips for n in (each.low, each.high)}
        bounds |= {math.nextafter(each.low, math.inf) for each in clips if each.low == each.high}
        inner = np.unique(np.ceil(list(bounds)) if is_whole else list(bounds))
        inner = inner[(low < inner) & (inner <= high) & np.isfinite(inner)]
        self._observations, self._at, self._own = observations, at, own
        self._edges = edges = [-math.inf, *inner.tolist(), math.inf]
        self._digits = None if len(inner) < 16 else digits_for(inner)
        ends = [*inner[:1], *inner[-1:], *([] if own is None or math.isinf(own) else [own])]
        span = high - low if high - low < 1e30 else max(ends, default=0) - min(ends, default=0)
        span = span or 1
        self.values: list[float] = []
        for first, end in itertools.pairwise(edges):
            if own is not None and (first <= own < end or own == end == math.inf):
                self.values.append(own)
            elif math.isinf(end) and math.isinf(first):
                self.values.append(min(max(0, low), high))
            elif math.isinf(end) or (math.isfinite(first) and (own is None or own < first)):
                self.values.append(first)
            else:
                near = max(end - span / 1000, first, low)
                below = roundest(near, math.nextafter(end, -math.inf))
                self.values.append(end - 1 if is_whole else below)
        if observations.is_single[at]:
            self.values = list(map(self._as_single, self.values, edges, edges[1:]))
        distances = np.nan_to_num(abs(np.array(self.values) - (own or 0)) / span, posinf=1e6)
        self.axis = Axis(factor.name, len(self.values), True, self._clip, distances)

    def _as_single(self, value: float, first: float, end: float) -> float:
        """Return a float32 in the same cell, so that the observation lies in its space."""
        with np.errstate(over="ignore"):
            near = np.float32(value)
        tries = (near, *(np.nextafter(near, np.float32(way)) for way in (np.inf, -np.inf)))
        return next((each for each in map(float, tries) if first <= each < end), value)

    def cell(self, value: float) -> int:
        return int(np.searchsorted(self._edges[1:-1], value, "right"))

    def _clip(self, cells: Sequence[int]) -> str:
        names = []
        for first, last in runs(cells):
            low, high = self._edges[first], self._edges[last + 1]
            is_one = high == math.nextafter(low, math.inf) or (
                self._observations.is_whole[self._at] and high == low + 1
            )
            condition = Condition(self._at, low, low if is_one else high)
            names.append(self._observations.clip(condition, self._digits))
        return any_of(self._observations.names[self._at], names)


class _Groups:
    """The cells of an observable with labels: the values that no clip tells apart."""

    def __init__(
        self, observations: Observations, at: int, clips: list[Condition], own: float | None
    ) -> None:
        self._observations, self._at = observations, at
        factor = observations.factors[at]
        # Leaving a table's cell empty is no change of the case.
        first = factor.start + (factor.is_column and own not in (None, MISSING))
        every = np.arange(first, factor.start + factor.size)
        groups = collections.defaultdict(list)
        holds = np.array([each.holds(every) for each in clips]).reshape(len(clips), len(every))
        for value, signature in zip(every.tolist(), holds.T, strict=True):
            groups[signature.tobytes()].append(value)
        self._groups: list[list[int]] = list(groups.values())
        self._cells = {value: cell for cell, group in enumerate(self._groups) for value in group}
        self._ordered = observations.ordered_values(at)
        self.values = [min(group, key=lambda v: self._distance(v, own)) for group in self._groups]
        distances = np.array([self._distance(value, own) for value in self.values])
        self.axis = Axis(factor.name, len(self.values), False, self._clip, distances)

    def _distance(self, value: float, own: float | None) -> float:
        if own is not None and 0 <= min(value, own) <= max(value, own) < self._ordered:
            return abs(value - own) / self._ordered
        return float(value != own)

    def cell(self, value: float) -> int:
        return self._cells.get(int(value), -1)

    def _clip(self, cells: Sequence[int]) -> str:
        values = sorted(value for cell in cells for value in self._groups[cell])
        observations, at, every = self._observations, self._at, sorted(self._cells)
        if not self._ordered:
            clips = [observations.value_clip(at, value) for value in every]
            return among(observations.names[at], clips, [value - every[0] for value in values])
        numbers = [value for value in values if 0 <= value < self._ordered]
        spans = (Condition(at, first, last + (last > first)) for first, last in runs(numbers))
        others = (Condition(at, each, each) for each in sorted({*values} - {*numbers}))
        return any_of(observations.names[at], list(map(observations.clip, (*spans, *others))))


class AdditiveDecisions(Decisions):
    """With `is_softmax`, the values are logits. With `takes_first`, ties go to the first head."""

    def __init__(
        self,
        design: Design,
        core: _core.ValueAgent,
        guards: Sequence[Guard],
        numbers: list[Any] | None,
        mask: Any,
        *,
        is_softmax: bool = False,
        takes_first: bool = False,
    ) -> None:
        super().__init__()
        self._design, self._core, self._numbers_asked = design, core, numbers
        self._is_softmax, self._takes_first = is_softmax, takes_first
        self._mask = np.frombuffer(design.flags(mask), np.uint8)[None]
        observations, clips = design.observations, collections.defaultdict(list)
        for at, *bounds in [*core.all_conditions(), *(c for g in guards for c in g.conditions)]:
            clips[at].append(Condition(int(at), *bounds))
        self._cells = [
            (_Groups if f.cuts is None and not isinstance(f.labels, range) else _Intervals)(
                observations, at, clips[at], None if numbers is None else float(numbers[at])
            )
            for at, f in enumerate(observations.factors)
        ]
        self.axes = [each.axis for each in self._cells]
        self.budget = min(_BUDGET, _MOST_NUMBERS // max(len(self.axes), len(design.heads)))
        self._actions = functools.cache(self._actions_of)

    def locate(self, observation: Any) -> list[int]:
        numbers = self._design.observations.numbers(observation)
        return [each.cell(number) for each, number in zip(self._cells, numbers, strict=True)]

    def observation(self, row: Sequence[int]) -> Any:
        numbers = [each.values[cell] for each, cell in zip(self._cells, row, strict=True)]
        return self._design.observations.from_numbers(numbers)

    def _values(self, rows: Rows) -> NDArray[np.float64]:
        columns = zip(self._cells, rows.T, strict=True)
        numbers = np.stack([np.array(each.values, float)[cells] for each, cells in columns], 1)
        return self._core.allowed_values(numbers, self._mask).reshape(len(rows), -1)

    def decide(self, rows: Rows) -> NDArray[np.intp]:
        values = self._values(rows)
        best = np.zeros(values.shape, bool)
        for part in self._design.heads.parts:
            own = values[:, part.start : part.stop]
            if self._takes_first:
                best[np.arange(len(rows)), own.argmax(1) + part.start] = True
            else:
                best[:, part.start : part.stop] = own == own.max(1, keepdims=True)
        packed = np.packbits(best, 1)
        keys = packed.view(np.dtype((np.void, packed.shape[1]))).ravel()
        distinct, places = np.unique(keys, return_inverse=True)
        return np.array([self._numbers[each.tobytes()] for each in distinct], np.intp)[places]

    def actions(self, decision: int) -> tuple[ClipSet, ...]:
        return self._actions(decision)

    def _actions_of(self, decision: int) -> tuple[ClipSet, ...]:
        packed: Any = super().actions(decision)
        best, heads = np.unpackbits(np.frombuffer(packed, np.uint8)), self._design.heads
        return tuple(sorted(map(heads.named, heads.choices(best)), key=sorted))

    def chances(self, rows: Rows) -> list[Chances]:
        if self._is_softmax:
            logits = self._values(rows)
            odds = np.exp(logits - logits.max(1, keepdims=True))
            shares = (odds / odds.sum(1, keepdims=True)).tolist()
            return [dict(zip(self._design.heads.clips, each, strict=True)) for each in shares]
        tied = map(self.actions, self.decide(rows).tolist())
        return [dict.fromkeys(each, 1 / len(each)) for each in tied]

    def required(self, action: Any) -> ClipSet:
        heads = self._design.heads
        fits = heads.matching(action)
        of_parts = ([heads.clips[at] for at in part if fits[at]] for part in heads.parts)
        return frozenset().union(*(frozenset.intersection(*each) for each in of_parts))

    def completed(self, action: Any, chances: Chances) -> ClipSet:
        assert self._numbers_asked is not None
        heads = self._design.heads
        values = np.where(heads.matching(action), self._core.values(self._numbers_asked), -np.inf)
        return heads.named(tuple(part[int(values[part].argmax())] for part in heads.parts))

    def reasons(self, taken: ClipSet, other: ClipSet) -> tuple[str, list[tuple[ClipSet, float]]]:
        design = self._design
        tails = Tails(
            self._core.excited_tails(self._numbers_asked), design.observations, len(design.heads)
        )
        signs = design.heads.matching(taken).astype(int) - design.heads.matching(other)
        leads = (tails.h @ signs).tolist()
        return "in h-values", [(tails.clips(tail), lead) for tail, lead in enumerate(leads)]
