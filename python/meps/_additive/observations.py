"""An observation as the numbers that the core takes, and the names of clips on them."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, MultiBinary, MultiDiscrete
from numpy.typing import NDArray

from meps import _core
from meps._cases.columns import MISSING
from meps._cases.spaces import CaseSpace
from meps._encoding import labels, spaces, words
from meps._encoding.numbers import dtypes, typed
from meps._encoding.text import LeftOut
from meps._util import checks
from meps._util.attributes import Immutable

_LISTED_LABELS = 4


class Condition(NamedTuple):
    """A clip: the observable lies in [low, high), and is not `excluded`, or equals both bounds."""

    observable: int
    low: float
    high: float
    excluded: float = math.inf

    def holds(self, values: Any) -> Any:
        """Of one number of its observable, or of an array of them."""
        is_below = (values < self.high) | (values == self.low) | (self.high == math.inf)
        is_other = (values != self.excluded) | (self.excluded == math.inf)
        return (values >= self.low) & is_below & is_other


def excited(tail: Iterable[Condition], rows: NDArray[Any]) -> NDArray[np.bool_]:
    """Return which rows of numbers meet all conditions."""
    found = np.ones(len(rows), bool)
    for each in tail:
        found &= each.holds(rows[:, each.observable])
    return found


class Observations(Immutable):
    def __init__(self, space: gym.Space[Any], names: Sequence[str] | None = None) -> None:
        # Before flattening, which would take long for a picture.
        numeric = [each for each in spaces.leaves(space) if not isinstance(each, LeftOut)]
        count = sum(math.prod(each.shape or ()) for each in numeric)
        if count > _core.max_observables:
            raise ValueError(
                f"an observation has {count:,} numbers, and a value agent takes up to "
                f"{_core.max_observables:,}. Give it the few quantities that matter, such as "
                "positions and velocities, through a Gymnasium ObservationWrapper; or let a "
                "meps.experts.Perception reduce a picture to symbols"
            )
        if not numeric:
            raise ValueError("the observation holds no number; a value agent cannot read text")
        self._flat = spaces.unbinned(space, "obs")
        self.space, self.factors = space, self._flat.factors
        self.plain_names = [factor.name for factor in self.factors]
        """Those that follow from the space alone."""
        if names is not None:
            given = zip(
                self.factors, distinct_names("names", names, len(self.factors)), strict=True
            )
            self.factors = [dataclasses.replace(factor, name=name) for factor, name in given]
        self.is_whole = [each.kind != "f" for each in dtypes(space)]
        self.is_single = [each == np.float32 for each in dtypes(space)]
        self._cases = space if isinstance(space, CaseSpace) else None
        self.names = [factor.name for factor in self.factors]
        self.shape = space.shape if isinstance(space, Box | MultiBinary | MultiDiscrete) else None
        """Of the arrays that the core can read as they are."""
        parts = space.items() if isinstance(space, Dict) else ()
        self._texts = {key: "" for key, part in parts if isinstance(part, LeftOut)}

    def described(self) -> list[tuple[int, int, bool, bool]]:
        """Return what the core needs to know: start, size, is ordered and is unbounded."""
        return [
            (f.start, f.size, isinstance(f.labels, range), False)
            if f.cuts is None
            else (0, 0, True, math.isinf(f.bounds[1] - f.bounds[0]))
            for f in self.factors
        ]

    def numbers(self, observation: Any) -> list[Any]:
        """The core is left to check the ranges of integers."""
        if self._texts and isinstance(observation, Mapping):
            observation = self._texts | dict(observation)
        if isinstance(observation, Set):
            if self._cases is not None:
                return self._cases.encode_clips(observation)
            return self._flat.numbers(self.parsed(sorted(observation)))
        try:
            return self._flat.numbers(observation)
        except (TypeError, ValueError):
            if not labels.has_text(observation):
                raise
        return self._flat.numbers(labels.Labels(self._flat).value(observation))

    def parsed(self, assignments: Sequence[str]) -> Any:
        """Return the observation that is spelt as NAME=VALUE, with either kind of name."""
        plain = dict(zip(self.names, self.plain_names, strict=True))

        def renamed(word: str) -> str:
            name = max((each for each in plain if word.startswith(f"{each}=")), key=len, default="")
            return plain[name] + word[len(name) :] if name else word

        for word in assignments:
            checks.instance("a clip of the observation", word, str)
        try:
            return words.value(self.space, "obs", list(map(renamed, assignments)))
        except ValueError as error:
            if self.names == self.plain_names:
                raise
            raise ValueError(f"{error} (in order, they are {', '.join(self.names)})") from None

    def require_valid(self, observation: Any) -> None:
        """Raise an error that names the observable, where the core would only number it."""
        for factor, number in zip(self.factors, self.numbers(observation), strict=True):
            if factor.cuts is None:
                factor.offset(number)

    def from_numbers(self, numbers: Iterable[float]) -> Any:
        pairs = zip(self.factors, numbers, strict=True)
        row = [int(n) if f.cuts is None else n for f, n in pairs]
        return typed(self.space, self._flat.from_numbers(row))

    def percept(self, observation: Any) -> frozenset[str]:
        numbers = list(enumerate(map(float, self.numbers(observation))))
        if self._cases is not None:
            numbers = [(at, number) for at, number in numbers if number != MISSING]
        return frozenset(self.value_clip(at, number) for at, number in numbers)

    def ordered_values(self, observable: int) -> int:
        """Return how many values of an observable with labels, from 0 on, are ascending numbers."""
        return 0 if self._cases is None else self._cases.columns[observable].ordered

    def value_clip(self, observable: int, number: float) -> str:
        return self.clip(Condition(observable, number, number))

    def canonical(self, conditions: NDArray[np.float64]) -> NDArray[np.float64]:
        """Give equal bounds to conditions that hold the same integers, such as 3 and [2.5, 3.5).

        Each row is a `Condition`.
        """
        ranges = np.array([(f.cuts is None, f.start, f.start + f.size) for f in self.factors])
        at, low, high, excluded = conditions.T
        is_integer, least, end = ranges[at.astype(int)].T
        first, stop = np.ceil(np.maximum(low, least)), np.ceil(np.minimum(high, end))
        stop = np.where((low == high) | (stop == first + 1), first, stop)
        # Adding 0 turns -0.0 into 0.0, whose bytes differ.
        return np.where(
            is_integer[:, None], np.stack([at, first, stop, excluded], 1) + 0.0, conditions
        )

    def clip(self, condition: Condition, digits: int | None = None) -> str:
        """Name a clip. `digits` is the precision of its bounds, which by default is full."""
        at, low, high, excluded = condition
        factor = self.factors[at]
        if self._cases is not None and excluded < math.inf:
            return self._cases.columns[at].without(int(excluded))
        if self._cases is not None and 0 <= low < high <= self._cases.columns[at].ordered:
            return self._cases.columns[at].between(int(low), int(high))
        if excluded < math.inf:
            return f"{factor.name}!={factor.labels[int(excluded) - factor.start]}"
        if factor.cuts is None:
            return _of_integer(factor, low, high)
        if low == high:
            # A float32 shows as what was meant, and not as 0.10000000149.
            with np.errstate(over="ignore"):
                shortest = np.float32(low) if float(np.float32(low)) == low else low
            return f"{factor.name}={str(shortest).removesuffix('.0')}"
        return _between(factor.name, low, high, f".{digits or 15}g", is_closed=False)


def distinct_names(what: str, names: Any, count: int) -> list[str]:
    if not checks.is_list(names) or not all(isinstance(each, str) and each for each in names):
        raise TypeError(f"{what} is {checks.brief(names)}; give a list of names")
    if not len(names) == len(set(names)) == count:
        raise ValueError(f"{what} is {checks.brief(names)}; give {count:,} different names")
    return list(map(str, names))


def digits_for(cuts: Iterable[float]) -> int:
    """Return the fewest significant digits, from four, that keep the cuts well apart."""
    finite = np.unique(list(cuts))
    if len(finite) < 2:
        return 6
    sizes = np.maximum(np.abs(finite[1:]), np.abs(finite[:-1]))
    return int(np.clip(np.log10((sizes / np.diff(finite)).max()) + 1.5, 4, 17))


def _between(name: str, low: float, high: float, style: str, *, is_closed: bool) -> str:
    if math.isinf(high):
        return f"{name}>={low:{style}}"
    if math.isinf(low):
        return f"{name}{'<=' if is_closed else '<'}{high:{style}}"
    return f"{name}=[{low:{style}}, {high:{style}}{']' if is_closed else ')'}"


def _of_integer(factor: spaces.Factor, low: float, high: float) -> str:
    least, most = factor.start, factor.start + factor.size - 1
    first = math.ceil(max(low, least))
    last = first if low == high else math.ceil(min(high, most + 1)) - 1
    if first == last:
        return factor.clip(first - least)
    if isinstance(factor.labels, range):
        ends = first if first > least else -math.inf, last if last < most else math.inf
        return _between(factor.name, *ends, ".0f", is_closed=True)
    offsets = range(first - least, last - least + 1)
    shown = offsets if len(offsets) <= _LISTED_LABELS else (offsets[0], offsets[-1])
    names = [factor.clip(at).removeprefix(factor.name).lstrip("= ") for at in shown]
    return f"{factor.name} in {{{(', ' if shown is offsets else ' to ').join(names)}}}"
