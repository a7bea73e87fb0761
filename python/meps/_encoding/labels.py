"""Reads the labels that the product prints, where a value or a mask of a space is expected."""

import functools
from collections.abc import Callable, Container, Mapping, Sequence, Set
from typing import Any

import gymnasium as gym
import numpy as np

from meps._encoding.labelled import Labelled
from meps._encoding.spaces import Factor, Flat
from meps._util import checks

_SEPARATORS = (" + ", ", ")


def has_text(value: Any) -> bool:
    """Whether a value is text, or holds any."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "UO" and has_text(value.tolist())
    if isinstance(value, Mapping):
        return any(map(has_text, value.values()))
    if isinstance(value, list | tuple | Set):
        return any(map(has_text, value))
    return isinstance(value, str)


def is_words(value: Any) -> bool:
    """Whether a value is text, or a flat collection of nothing else."""
    if isinstance(value, str):
        return True
    is_collection = isinstance(value, Set) or checks.is_list(value)
    return is_collection and len(value) > 0 and all(isinstance(each, str) for each in value)


def numbered(space: gym.Space[Any], value: Any) -> Any:
    """Replace the labels of `Labelled` parts alone, beside parts in which any text is a value."""
    if isinstance(space, Labelled) and isinstance(value, str):
        return space.values[checks.choice("a label", value, space.labels)]
    if isinstance(space, gym.spaces.Dict) and isinstance(value, Mapping):
        return {k: numbered(space[k], v) if k in space.spaces else v for k, v in value.items()}
    if isinstance(space, gym.spaces.Tuple) and checks.is_list(value) and len(value) == len(space):
        return tuple(map(numbered, space, value))
    return value


def split(text: str, known: Container[str]) -> list[str]:
    """Part several names as they are printed. A name may itself hold a separator."""
    if text in known:
        return [text]
    for separator in _SEPARATORS:
        names, pending = [], []
        for piece in text.split(separator):
            pending.append(piece)
            if (name := separator.join(pending)) in known:
                names.append(name)
                pending = []
        if names:
            # What is left is no name, and whoever looks it up says so.
            return names + [separator.join(pending)] * bool(pending)
    return [text]


class Labels:
    """The names of a space's values: as clips, such as ``fever=high``, or bare, such as ``high``.

    `own_clips` gives, for the position of a factor, a memory's names for its values by offset.
    """

    def __init__(
        self, flat: Flat, own_clips: Callable[[int], Mapping[int, str]] | None = None
    ) -> None:
        self._flat, self._own_clips = flat, own_clips

    @functools.cached_property
    def _offsets(self) -> list[dict[str, int]]:
        """By factor and name. A memory's names come last, and so win, as those are printed."""
        tables = []
        for at, factor in enumerate(self._flat.factors):
            plain = {offset: factor.clip(offset) for offset in range(factor.size)}
            own = self._own_clips(at) if self._own_clips else {}
            table = {name.removeprefix(f"{factor.name}="): n for n, name in plain.items()}
            table |= {name.partition("=")[2]: n for n, name in own.items() if "=" in name}
            tables.append(table | {name: n for each in (plain, own) for n, name in each.items()})
        return tables

    @functools.cached_property
    def _places(self) -> dict[str, list[tuple[int, int]]]:
        places: dict[str, list[tuple[int, int]]] = {}
        for at, table in enumerate(self._offsets):
            for name, offset in table.items():
                places.setdefault(name, []).append((at, offset))
        return places

    def places(self, what: str, words: Any) -> list[tuple[int, int]]:
        """Return the position of each word's factor, and the offset of its value."""
        listed = split(words, self._places) if isinstance(words, str) else sorted(words)
        found = []
        for word in listed:
            first, *others = self._places[checks.choice(f"a name in {what}", word, self._places)]
            if others:
                names = " and of ".join(self._flat.factors[at].name for at, _ in (first, others[0]))
                raise ValueError(f"{word!r} is a value of {names}; write it as NAME=VALUE")
            found.append(first)
        return found

    def value(self, given: Any) -> Any:
        """Return the space's own value for one that is given by labels, wholly or in part.

        Labels may stand in the places of their numbers, or be listed in any order as clips. A bin
        stands for its centre. Anything without text is returned as it is.
        """
        flat = self._flat
        is_case = isinstance(given, Mapping) and any(f.is_column for f in flat.factors)
        if is_case or not has_text(given):
            return given
        if isinstance(given, str) and len(flat.factors) == 1 and flat.factors[0].bit_of is None:
            checks.choice(flat.name, given, self._offsets[0])
        cells = self._cells(given)
        offsets = {
            at: self._offsets[at][checks.choice(flat.factors[at].name, cell, self._offsets[at])]
            for at, cell in enumerate(cells)
            if isinstance(cell, str)
        }
        numbers = flat.numbers(
            flat.decode(flat.row_at(offsets.get(at, 0) for at in range(len(cells))))
        )
        for at, (factor, cell) in enumerate(zip(flat.factors, cells, strict=True)):
            if at not in offsets:
                number = checks.number(factor.name, cell, -np.inf, np.inf)
                is_real = factor.cuts is not None
                numbers[at] = number if is_real else factor.start + factor.offset(cell)
        return flat.from_numbers(numbers)

    def _cells(self, given: Any) -> list[Any]:
        """Return a label or a number for each factor."""
        factors = self._flat.factors
        if not is_words(given):
            return self._flat.cells(given)
        in_order = [given] if isinstance(given, str) else given
        is_in_order = not isinstance(given, Set) and len(in_order) == len(factors)
        if is_in_order and all(map(dict.__contains__, self._offsets, in_order)):
            return list(in_order)
        offsets: dict[int, int] = {}
        for at, offset in self.places(self._flat.name, given):
            if offsets.setdefault(at, offset) != offset:
                raise ValueError(f"{self._flat.name} names two values of {factors[at].name}")
        return [self._cell(at, factor, offsets.get(at)) for at, factor in enumerate(factors)]

    def _cell(self, at: int, factor: Factor, offset: int | None) -> Any:
        if offset is not None:
            return next(name for name, each in self._offsets[at].items() if each == offset)
        if factor.bit_of is None and not factor.is_column:
            raise ValueError(f"{self._flat.name} names no value of {factor.name}; give one")
        return factor.start

    def masked(self, mask: Any) -> list[list[int]]:
        """Return what `Flat.masked` does, also for a mask that lists the allowed values' names.

        A factor of which no value is named stays free. Naming a bit keeps the unnamed ones off.
        """
        # A mask of flags may come at every step.
        if type(mask) is np.ndarray and mask.dtype.kind == "i":
            return self._flat.masked(mask)
        if not is_words(mask):
            if isinstance(mask, Set) and not mask:
                raise ValueError("the mask allows no action; allow at least one")
            return self._flat.masked(mask)
        factors: Sequence[Factor] = self._flat.factors
        allowed: list[set[int]] = [set() for _ in factors]
        for at, offset in self.places("the mask", mask):
            allowed[at].add(offset)
        bits = {f.bit_of for f, offsets in zip(factors, allowed, strict=True) if offsets} - {None}
        for factor, offsets in zip(factors, allowed, strict=True):
            if factor.bit_of in bits:
                offsets.add(0)
        return [
            sorted(set(range(factor.size)) - offsets) if offsets else []
            for factor, offsets in zip(factors, allowed, strict=True)
        ]
