"""Gymnasium spaces as rows of integers, which is all that the core sees of them."""

import abc
import bisect
import itertools
import math
import operator
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy import ndarray
from numpy.typing import NDArray

from meps import _core
from meps._cases.columns import MISSING
from meps._cases.spaces import CaseSpace, ClassSpace
from meps._encoding import masks
from meps._encoding.arrays import numbers_of
from meps._encoding.bins import Binning, Bins
from meps._encoding.labelled import Labelled
from meps._encoding.text import LeftOut
from meps._util import checks

_INT64 = np.dtype(np.int64)
INFINITY = 1e6
"""What an infinite number of an observation counts as, for a family that does arithmetic on it."""


@dataclass(frozen=True)
class Factor:
    """One integer of the row, with the values start .. start + size - 1."""

    name: str
    labels: Sequence[object]
    start: int = 0
    bit_of: str | None = None
    """The name of the MultiBinary space, if it belongs to one."""
    is_column: bool = False
    """A table's column: its labels are whole clip names, and the value before them is "missing"."""
    cuts: Sequence[float] | None = None
    """Between the bins of a Box's component."""
    bounds: tuple[float, float] = (0, 0)
    """Of a Box's component."""
    is_open: bool = False
    """Whether its values get their clips at first sight. It then has no labels of its own."""

    @property
    def size(self) -> int:
        return len(self.labels) + self.is_column

    def offset(self, number: Any) -> int:
        """Return the place of a number among the values, from 0."""
        if not self.start <= number < self.start + self.size or number % 1:
            raise ValueError(
                f"{self.name} is {number}; give an integer from {self.start} to "
                f"{self.start + self.size - 1}"
            )
        return int(number) - self.start

    def clip(self, offset: int) -> str:
        if not self.is_column:
            return f"{self.name}={self.labels[offset]}"
        return str(self.labels[offset - 1]) if offset else f"{self.name} missing"


class Flat(abc.ABC):
    """A space, flattened. `name` stands for it in errors and in the names of its factors."""

    name: str
    factors: list[Factor]
    bins: Bins | None = None
    """Of a whole space: the option that flattens it alike."""

    @abc.abstractmethod
    def encode(self, value: Any) -> list[int]:
        """Return the value's row. The core may be left to check its ranges."""

    @abc.abstractmethod
    def decode(self, row: list[int]) -> Any: ...

    def offsets(self, value: Any) -> tuple[int, ...]:
        return tuple(map(Factor.offset, self.factors, self.encode(value)))

    def row_at(self, offsets: Iterable[int]) -> list[int]:
        """Return the row whose factors have these offsets."""
        return [f.start + at for f, at in zip(self.factors, offsets, strict=True)]

    def numbers(self, value: Any) -> list[Any]:
        """Return the value's row, but with a Box's components as they are."""
        return self.encode(value)

    def from_numbers(self, row: list[Any]) -> Any:
        """The inverse of `numbers`."""
        return self.decode(row)

    def cells(self, value: Any) -> list[Any]:
        """Return what the value holds for each factor, be it a number or a label."""
        cells: list[Any] = np.array(value, object).ravel().tolist()
        if len(cells) != len(self.factors):
            count = len(self.factors)
            raise ValueError(
                f"{self.name} is {checks.brief(value)}; give {count} numbers or labels"
            )
        return cells

    def key(self, row: list[int]) -> Hashable:
        """Return the decoded value in a form that can key a dict."""
        return tuple(self.decode(row).ravel().tolist())

    def encode_key(self, action: Any) -> list[int]:
        """Return the row of a value, or of its key."""
        return self.encode(action)

    def masked(self, mask: Any) -> list[list[int]]:
        """Return the values of each factor, from 0, that a mask in Gymnasium's form leaves out."""
        parts = list(masks.by_factor(mask))
        if len(parts) != len(self.factors):
            raise ValueError(
                f"the mask is {checks.brief(mask)}; give a list of 0s and 1s for each of the "
                f"{len(self.factors)} factors of {self.name}"
            )
        return list(map(masks.zeros_in, parts, [len(factor.labels) for factor in self.factors]))


Special: TypeAlias = Callable[[spaces.Space[Any], str], Flat | None]


def bounds_of(space: spaces.Box) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """A Box of integers holds its type's extremes in place of infinity, and tells by its flags."""
    return (
        np.where(space.bounded_below, space.low.astype(float), -np.inf),
        np.where(space.bounded_above, space.high.astype(float), np.inf),
    )


def _unflattened(key: Any, shape: tuple[int, ...]) -> Any:
    is_flat = isinstance(key, tuple) and len(shape) > 1 and len(key) == math.prod(shape)
    return np.reshape(key, shape) if is_flat else key


class _Integers(Flat):
    """MultiDiscrete, and the base of the other integer spaces."""

    def __init__(self, space: spaces.Space[Any], name: str, factors: list[Factor]) -> None:
        self.name, self.factors = name, factors
        self._shape, self._dtype = space.shape or (), space.dtype
        self._is_row = len(self._shape) == 1

    def encode(self, value: Any) -> list[int]:
        is_array = type(value) is ndarray and value.shape == self._shape
        if is_array and (value.dtype is _INT64 or value.dtype.kind == "i"):
            row: list[Any] = (value if self._is_row else value.ravel()).tolist()
            return row
        if type(value) in (tuple, list) and (len(value),) == self._shape:
            try:
                return list(map(operator.index, value))
            except TypeError:
                pass
        row = numbers_of(self.name, value, self._shape).ravel().tolist()
        return self.row_at(map(Factor.offset, self.factors, row))

    def encode_key(self, action: Any) -> list[int]:
        return self.encode(_unflattened(action, self._shape))

    def decode(self, row: list[int]) -> Any:
        return np.array(row, self._dtype).reshape(self._shape)


class _Discrete(_Integers):
    def __init__(self, space: "spaces.Discrete[Any]", name: str) -> None:
        values = range(int(space.start), int(space.start) + int(space.n))
        labels = space.labels if isinstance(space, Labelled) else values
        super().__init__(space, name, [Factor(name, labels, values.start)])

    def encode(self, value: Any) -> list[int]:
        if type(value) is int or type(value) is np.int64:
            return [int(value)]
        return super().encode(value)

    def decode(self, row: list[int]) -> int:
        return row[0]

    def key(self, row: list[int]) -> Hashable:
        return row[0]


class _Cases(_Integers):
    def __init__(self, space: CaseSpace, name: str) -> None:
        factors = [Factor(c.name, c.clips, MISSING, is_column=True) for c in space.columns]
        super().__init__(space, name, factors)
        self._space = space

    def encode(self, value: Any) -> list[int]:
        return self._space.encode(value) if hasattr(value, "keys") else super().encode(value)


class _Classes(_Discrete):
    def __init__(self, space: ClassSpace, name: str) -> None:
        super().__init__(space, name)
        self.factors = [Factor(space.target, space.classes)]


class _Bits(_Integers):
    def masked(self, mask: Any) -> list[list[int]]:
        values = numbers_of("the mask", mask, self._shape).ravel().tolist()
        if any(value not in (0, 1, 2) for value in values):
            raise ValueError(
                f"the mask is {checks.brief(mask)}; give 0 or 1 to fix a bit, or 2 to free it"
            )
        return [[] if value == 2 else [int(value == 0)] for value in values]


class _Binned(Flat):
    """Box. A value stands for its bin, and a bin for its centre."""

    def __init__(self, space: spaces.Box, name: str, binning: Binning) -> None:
        self.name, self._space = name, space
        names = part_names(name, space.low.size)
        bounds = list(zip(*(each.ravel().tolist() for each in bounds_of(space)), strict=True))
        # An integer n stands for the stretch from n up to n + 1.
        self._is_whole = whole = not np.issubdtype(space.dtype, np.floating)
        self._bins = [
            binning.next(part, low, high + whole)
            for part, (low, high) in zip(names, bounds, strict=True)
        ]
        self._cuts = [bins.edges[1:-1] for bins in self._bins]
        self.factors = [
            Factor(bins.name, bins.labels(), cuts=bins.edges[1:-1], bounds=ends)
            for bins, ends in zip(self._bins, bounds, strict=True)
        ]

    def numbers(self, value: Any) -> list[Any]:
        row: list[Any] = numbers_of(self.name, value, self._space.shape).ravel().tolist()
        if not all(map(math.isfinite, row)):
            pairs = zip(row, self.factors, strict=True)
            if not all(math.isfinite(number) or number in f.bounds for number, f in pairs):
                raise ValueError(
                    f"{self.name} is {checks.brief(row)}; give finite numbers, or infinity where "
                    "the Box is unbounded"
                )
        return row

    def from_numbers(self, row: list[Any]) -> Any:
        return np.reshape(row, self._space.shape)

    def encode(self, value: Any) -> list[int]:
        return list(map(bisect.bisect_right, self._cuts, self.numbers(value)))

    def encode_key(self, action: Any) -> list[int]:
        value = _unflattened(action, self._space.shape)
        row, last = np.array(self.encode(value)), list(map(len, self._cuts))
        # Rounding a bin's centre to an action can carry it into the next bin.
        nearby = [np.clip(row + step, 0, last) for step in (0, 1, -1)]
        given = np.ravel(value).astype(self._space.dtype)
        fits = [self.decode(each.tolist()).ravel() == given for each in nearby]
        return np.select(fits, nearby, row).tolist()  # type: ignore[no-any-return]

    def decode(self, row: list[int]) -> Any:
        centres = [bins.centre(number) for bins, number in zip(self._bins, row, strict=True)]
        value = np.clip(np.reshape(centres, self._space.shape), self._space.low, self._space.high)
        return np.asarray(np.floor(value) if self._is_whole else value, self._space.dtype)


class _Product(Flat):
    """Tuple, or Dict if it has keys."""

    def __init__(self, name: str, parts: list[Flat], keys: list[str] | None) -> None:
        self.name, self._parts, self._keys = name, parts, keys
        self.factors = [factor for part in parts for factor in part.factors]
        ends = itertools.accumulate((len(part.factors) for part in parts), initial=0)
        slices = itertools.starmap(slice, itertools.pairwise(ends))
        self._placed = list(zip(parts, slices, strict=True))

    def _paired(self, what: str, value: Any) -> Iterator[tuple[Flat, Any]]:
        if self._keys is None:
            if not checks.is_list(value) or len(value) != len(self._parts):
                raise ValueError(f"{what} is {checks.brief(value)}; give {len(self._parts)} parts")
            return zip(self._parts, value, strict=True)
        if not isinstance(value, Mapping) or value.keys() != set(self._keys):
            raise ValueError(f"{what} is {checks.brief(value)}; give a dict with keys {self._keys}")
        return zip(self._parts, map(value.get, self._keys), strict=True)

    def encode(self, value: Any) -> list[int]:
        return [n for part, each in self._paired(self.name, value) for n in part.encode(each)]

    def numbers(self, value: Any) -> list[Any]:
        return [n for part, each in self._paired(self.name, value) for n in part.numbers(each)]

    def cells(self, value: Any) -> list[Any]:
        if self._keys and checks.is_list(value) and len(value) == len(self._keys):
            value = dict(zip(self._keys, value, strict=True))
        return [n for part, each in self._paired(self.name, value) for n in part.cells(each)]

    def decode(self, row: list[int]) -> Any:
        return self._joined(p.decode(row[at]) for p, at in self._placed)

    def from_numbers(self, row: list[Any]) -> Any:
        return self._joined(p.from_numbers(row[at]) for p, at in self._placed)

    def _joined(self, values: Iterator[Any]) -> Any:
        return tuple(values) if self._keys is None else dict(zip(self._keys, values, strict=True))

    def key(self, row: list[int]) -> Hashable:
        return tuple(part.key(row[at]) for part, at in self._placed)

    def encode_key(self, action: Any) -> list[int]:
        if self._keys and checks.is_list(action) and len(action) == len(self._keys):
            action = dict(zip(self._keys, action, strict=True))
        return [n for part, each in self._paired(self.name, action) for n in part.encode_key(each)]

    def masked(self, mask: Any) -> list[list[int]]:
        rows: list[list[int]] = []
        for part, each in self._paired("the mask", mask):
            rows += [[]] * len(part.factors) if each is None else part.masked(each)
        return rows


class _LeftOut(Flat):
    def __init__(self, name: str) -> None:
        self.name, self.factors = name, []

    def encode(self, value: Any) -> list[int]:
        return []

    def cells(self, value: Any) -> list[Any]:
        return []

    def decode(self, row: list[int]) -> str:
        return ""


def part_names(name: str, count: int) -> list[str]:
    if count > _core.max_groups:
        raise ValueError(
            f"the memory is too large to index: {name} has {count:,} parts, and it may have "
            f"{_core.max_groups:,}. Reduce it with a Gymnasium wrapper"
        )
    return [f"{name}{i}" if name in ("obs", "action") else f"{name}.{i}" for i in range(count)]


def _key_name(name: str, key: str) -> str:
    """An observation's keys stand alone, unless an action's factors could bear the same name."""
    stands_alone = name == "obs" and not re.fullmatch(r"action(\d*|\..*)", str(key))
    return str(key) if stands_alone else f"{name}.{key}"


def flatten(
    space: spaces.Space[Any], name: str, bins: Bins | None = None, special: Special | None = None
) -> Flat:
    """Flatten the observation space, named "obs", or the action space, named "action".

    `special` is asked first about each part, and may return None.
    """
    binning = Binning("bins" if name == "obs" else "action_bins", bins)
    flat = _flatten(space, name, binning, special)
    binning.finish()
    flat.bins = binning.spelt_out or None
    return _not_empty(flat, space)


def unbinned(space: spaces.Space[Any], name: str) -> Flat:
    """Flatten a space for `Flat.numbers`. The factors that have cuts are a Box's components."""
    return _not_empty(_flatten(space, name, Binning("bins", 1)), space)


def _not_empty(flat: Flat, space: spaces.Space[Any]) -> Flat:
    if not flat.factors:
        raise ValueError(f"{flat.name} has the empty space {space}; give it at least one part")
    return flat


def _flatten(
    space: spaces.Space[Any], name: str, binning: Binning, special: Special | None = None
) -> Flat:
    if special and (own := special(space, name)):
        return own
    match space:
        case LeftOut():
            return _LeftOut(name)
        case CaseSpace():
            return _Cases(space, name)
        case ClassSpace():
            return _Classes(space, name)
        case spaces.Discrete():
            return _Discrete(space, name)
        case spaces.MultiDiscrete():
            starts, sizes = space.start.ravel().tolist(), space.nvec.ravel().tolist()
            ranges = zip(part_names(name, len(sizes)), starts, sizes, strict=True)
            factors = [Factor(part, range(start, start + n), start) for part, start, n in ranges]
            return _Integers(space, name, factors)
        case spaces.MultiBinary():
            names = part_names(name, math.prod(space.shape))
            return _Bits(space, name, [Factor(part, range(2), bit_of=name) for part in names])
        case spaces.Box():
            return _Binned(space, name, binning)
        case spaces.Tuple():
            named = zip(space.spaces, part_names(name, len(space.spaces)), strict=True)
            return _Product(
                name, [_flatten(each, part, binning, special) for each, part in named], None
            )
        case spaces.Dict():
            parts = [
                _flatten(each, _key_name(name, key), binning, special)
                for key, each in space.items()
            ]
            return _Product(name, parts, list(space.spaces))
    raise TypeError(
        f"{name} has the space {checks.brief(space)}; use Discrete, MultiDiscrete, MultiBinary, "
        "Tuple, Dict or Box, through a Gymnasium wrapper if need be"
    )


def fit(observed_and_acted: Sequence[gym.Space[Any]], env: gym.Env[Any, Any]) -> bool:
    """Whether these are an environment's spaces, with their factors in the same order."""
    ours, theirs = tuple(observed_and_acted), (env.observation_space, env.action_space)
    if all(map(operator.is_, ours, theirs)):
        return True
    # Dicts are equal in any order of their keys.
    return ours == theirs and list(map(key_order, ours)) == list(map(key_order, theirs))


def key_order(space: gym.Space[Any]) -> list[Any]:
    """Return the keys of all Dicts within a space, depth first."""
    if isinstance(space, spaces.Dict):
        return [each for key, part in space.spaces.items() for each in (key, *key_order(part))]
    parts = space.spaces if isinstance(space, spaces.Tuple) else ()
    return [key for part in parts for key in key_order(part)]


def leaves(space: gym.Space[Any]) -> Iterator[gym.Space[Any]]:
    """Yield the spaces within all Dicts and Tuples, or else the space itself."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from leaves(part)
    else:
        yield space


def has_box(space: gym.Space[Any]) -> bool:
    return any(isinstance(each, spaces.Box) for each in leaves(space))


def carrier(observed: gym.Space[Any], acted: gym.Space[Any] | None = None) -> gym.Env[Any, Any]:
    """Return an environment with nothing but spaces, for a constructor that reads only those."""
    env: gym.Env[Any, Any] = gym.Env()
    env.observation_space = observed
    if acted is not None:
        env.action_space = acted
    return env


def require_spelt_out(bins: Any) -> None:
    """Check stored bins. A count in place of edges could make a tiny file costly to load."""
    if not all(isinstance(edges, np.ndarray) or edges == 1 for edges in bins or ()):
        raise ValueError("bins must be stored by their edges")
