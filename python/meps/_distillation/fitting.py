"""Fits a list of rules to states and to what each action would lose in them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive.actions import Choice
from meps._additive.design import Design
from meps._additive.lines import Line, Lines, deciders
from meps._additive.observations import Condition, excited
from meps._base.runs import Floats
from meps._encoding.spaces import Factor
from meps._util.rounding import roundest

BODIES = 4
_CUTS, _MOST_VALUES, _MOST_ACTIONS = 64, 1024, 128
_PRICE = 0.02
"""What all allowed rules would cost with one clip each, beside what the best lone action loses."""
_EFFORT = 5e6
"""For each allowed rule, in the units of the core's search."""
_SLACK = 0.01
"""The share by which a round threshold may raise the loss."""


class Examples(NamedTuple):
    numbers: Floats
    """By state and observable."""
    costs: Floats
    """By state and head: what it loses beside the best of its part. NaN where it is masked."""

    @classmethod
    def joined(cls, parts: Iterable["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def paid(self, lines: Lines) -> Floats:
        """Return what each state loses under the lines."""
        allowed = ~np.isnan(self.costs)
        heads = np.array([line.choice for line in lines])[deciders(lines, self.numbers, allowed)]
        costs = np.take_along_axis(self.costs, heads, 1).sum(1)
        first = self.costs[np.arange(len(costs)), allowed.argmax(1)]
        paid: Floats = np.where(np.isnan(costs), first, costs)
        return paid


class _Scale:
    """An observable's values as codes. Code k stands for the numbers from `lows[k]` on."""

    def __init__(self, at: int, factor: Factor, values: Floats, start: Lines) -> None:
        self._at, self._factor = at, factor
        self.is_ordered = factor.cuts is not None or isinstance(factor.labels, range)
        distinct, counts = np.unique(values, return_counts=True)
        own = [each for line in start for each in line.tail if each.observable == at]
        if factor.cuts is not None and len(distinct) > _CUTS:
            distinct = np.quantile(values, np.linspace(0, 1, _CUTS + 1)[:-1], method="lower")
        elif len(distinct) > _MOST_VALUES:
            commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_VALUES]]
            distinct = np.concatenate([distinct[:1], commonest])
        bounds = [n for each in own for n in each[1:] if math.isfinite(n)]
        if factor.cuts is None:
            # A value that was not seen must not pass for its neighbour.
            bounds += [each.low + 1 for each in own if each.low == each.high]
            bounds += [] if self.is_ordered else (distinct + 1).tolist()
        self.lows = np.unique(np.concatenate([distinct, bounds]))

    def codes(self, values: Floats | float) -> NDArray[np.intp]:
        return np.maximum(np.searchsorted(self.lows, values, "right") - 1, 0)

    def test(self, each: Condition) -> tuple[int, int, int, bool]:
        if each.excluded < math.inf:
            return self._at, int(self.codes(each.excluded)), int(self.codes(each.excluded)), True
        first = int(self.codes(each.low))
        return self._at, first, max(int(np.searchsorted(self.lows, each.high)) - 1, first), False

    def condition(self, first: int, last: int, is_negated: int) -> Condition:
        factor, low = self._factor, float(self.lows[first])
        if is_negated and factor.size == 2:
            return Condition(self._at, *[2 * factor.start + 1 - low] * 2)
        if is_negated:
            return Condition(self._at, factor.start, factor.start + factor.size, low)
        if not self.is_ordered or (factor.cuts is None and first == last):
            return Condition(self._at, low, low)
        high = float(self.lows[last + 1]) if last + 1 < len(self.lows) else math.inf
        return Condition(self._at, low if first else -math.inf, high)


def fit(
    design: Design, examples: Examples, most: int, start: Lines, *, price: float = 1, seed: int
) -> Lines:
    """Return up to `most` lines. The search begins with those of `start`, if any.

    A higher `price` gives fewer lines and clips.
    """
    lines, lost = _fit(design, examples, most, start, price, _EFFORT * most, seed)
    # Near a perfect fit, some clips may have mended only what the exact thresholds now do.
    return _fit(design, examples, most, lines, price, 0, seed)[0] if lost < 0.1 else lines


def _fit(
    design: Design,
    examples: Examples,
    most: int,
    start: Lines,
    price: float,
    effort: float,
    seed: int,
) -> tuple[Lines, float]:
    """Also return their loss and prices, as a share of what the best lone action loses."""
    choices = _choices(design, examples, start)
    scales = [
        _Scale(at, factor, examples.numbers[:, at], start)
        for at, factor in enumerate(design.observations.factors)
    ]
    codes = np.array([s.codes(v) for s, v in zip(scales, examples.numbers.T, strict=True)], "u2")
    costs = examples.costs[:, np.array(choices)].sum(2)
    codes, costs = _merged(codes, costs)
    stake = float(np.nan_to_num(costs, nan=np.nanmax(costs, initial=0)).sum(0).min())
    found, lost = _core.fit_list(
        [(len(each.lows), each.is_ordered) for each in scales],
        codes,
        np.ascontiguousarray(costs.T / (stake or 1), np.float32),
        [([scales[c.observable].test(c) for c in tail], choices.index(ch)) for tail, ch in start],
        most,
        BODIES,
        price * _PRICE / 2 / max(most, 8),
        effort,
        seed,
    )
    lines = [
        Line(tuple(sorted(scales[at].condition(*rest) for at, *rest in tests)), choices[action])
        for tests, action in found
    ]
    return _refined(design, tidied(lines), examples), lost


def tidied(lines: Iterable[Line]) -> Lines:
    """Drop the clips that always hold, and then the lines that change nothing."""
    kept = []
    for tail, choice in lines:
        clips = tuple(each for each in tail if each[1:] != (-math.inf, math.inf, math.inf))
        kept.append(Line(clips, choice))
    while len(kept) > 1 and kept[-2].choice == kept[-1].choice:
        del kept[-2]
    return tuple(kept)


def _choices(design: Design, examples: Examples, start: Lines) -> list[Choice]:
    """Return the actions that are best most often, in the order of their heads."""
    costs = np.nan_to_num(examples.costs, nan=math.inf)
    best = np.stack([costs[:, part].argmin(1) + part.start for part in design.heads.parts], 1)
    distinct, counts = np.unique(best, axis=0, return_counts=True)
    commonest = distinct[np.argsort(-counts, kind="stable")[:_MOST_ACTIONS]].tolist()
    return sorted({*map(tuple, commonest), *(line.choice for line in start)})


def _merged(codes: NDArray[np.uint16], costs: Floats) -> tuple[NDArray[np.uint16], Floats]:
    """States with the same codes and the same mask count as one, with the sum of their costs."""
    keys = np.ascontiguousarray(np.hstack([codes.T, np.isnan(costs)]))
    rows = keys.view(np.dtype((np.void, keys.strides[0]))).ravel()
    _, first, places = np.unique(rows, return_index=True, return_inverse=True)
    sums = np.stack([np.bincount(places, each) for each in costs.T], 1, dtype=float)
    return np.ascontiguousarray(codes[:, first]), sums


def _refined(design: Design, lines: Lines, examples: Examples) -> Lines:
    """Move each threshold of a real number to the roundest that does about as well as the best."""
    allowed, numbers = ~np.isnan(examples.costs), examples.numbers
    slack = _SLACK * examples.paid(lines).sum() / len(lines)
    found = list(lines)
    for place, (_, choice) in enumerate(lines[:-1]):
        is_open = deciders(found[: place + 1], numbers, allowed) == place
        gains = examples.paid(tuple(found[place + 1 :])) - examples.costs[:, choice].sum(1)
        tail = list(found[place].tail)
        for at, side in ((at, side) for at in range(len(tail)) for side in ("low", "high")):
            each = tail[at]
            is_real = design.observations.factors[each.observable].cuts is not None
            if not is_real or math.isinf(bound := getattr(each, side)):
                continue
            sign = -1 if side == "low" else 1
            wider = each._replace(**{side: sign * math.inf})  # type: ignore[arg-type]
            rows = is_open & excited([*tail[:at], wider, *tail[at + 1 :]], numbers)
            rows &= np.nan_to_num(gains) != 0
            best = _threshold(numbers[rows, each.observable], sign * gains[rows], slack, bound)
            moved = each._replace(**{side: best})  # type: ignore[arg-type]
            tail[at] = moved if moved.low < moved.high else each
        found[place] = Line(tuple(tail), choice)
    return tuple(found)


def _threshold(values: Floats, gains: Floats, slack: float, present: float) -> float:
    """Return a threshold below which the gains add up to the most."""
    distinct, places = np.unique(values, return_inverse=True)
    sums = np.cumsum(np.bincount(places, gains, len(distinct)))[:-1]
    if not len(sums) or not np.isfinite(distinct).all():
        return roundest(present - abs(present) * 1e-6, present)
    best = int(sums.argmax())
    worse = np.flatnonzero(sums < sums[best] - slack - 1e-9 * abs(gains).max())
    first = int(worse[worse < best].max(initial=-1)) + 1
    end = int(worse[worse > best].min(initial=len(sums)))
    return roundest(float(distinct[first]), float(distinct[end]))
