"""Observations whose values get their clips at first sight: text, counters and large views."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from meps._encoding import spaces
from meps._encoding.arrays import numbers_of
from meps._encoding.text import is_text
from meps._graph.first_sight import FirstSight
from meps._util import checks

_MOST_COUNTERS = 8
"""A Box with more integers is a view, which is one observable."""


def is_open(space: gym.Space[Any], *, has_bins: bool) -> bool:
    """Whether a space that has no parts is read at first sight."""
    is_whole = isinstance(space, gym.spaces.Box) and np.dtype(space.dtype).kind != "f"
    return is_text(space) or (is_whole and not has_bins)


class Open(spaces.Flat):
    """Its row holds the values' labels, which `Sighted` turns into numbers."""

    def __init__(self, space: gym.Space[Any], name: str, *, is_whole: bool) -> None:
        """With `is_whole`, the integers of a small Box are one observable too."""
        self._is_whole = is_whole
        self.name, self._is_text, self._shape = name, is_text(space), space.shape or ()
        self._is_view = not self._is_text and math.prod(self._shape) > _MOST_COUNTERS
        count = 1 if self._is_text or self._is_view or is_whole else math.prod(self._shape)
        names = [name] if count == 1 else spaces.part_names(name, count)
        self.factors = [spaces.Factor(each, range(1), is_open=True) for each in names]

    def encode(self, value: Any) -> list[Any]:
        if self._is_text:
            if not isinstance(value, str):
                raise TypeError(f"{self.name} is {checks.brief(value)}; give text")
            return [str(value)]
        given = numbers_of(self.name, value, self._shape)
        with np.errstate(invalid="ignore"):
            numbers = given if given.dtype == np.uint64 else given.astype(np.int64)
        if given.dtype.kind == "f" and (numbers != given).any():
            raise ValueError(f"{self.name} is {checks.brief(value)}; give whole numbers")
        if not self._is_view:
            each = list(map(str, numbers.ravel().tolist()))
            return [f"({', '.join(each)})"] if self._is_whole and len(each) > 1 else each
        # Two views share a name with a chance of 2^-64.
        return [f"#{hashlib.blake2b(numbers.astype('<i8').tobytes(), digest_size=8).hexdigest()}"]

    def decode(self, row: list[int]) -> Any:
        raise ValueError(f"give {self.name} as the environment does, or as a set of clip names")


class Sighted:
    """Encodes observations for one agent. `values` are by the position of each open factor."""

    def __init__(self, encode: Any, names: Sequence[str], values: dict[int, FirstSight]) -> None:
        self._encode, self._names, self._values = encode, names, values

    def encode(self, value: Any) -> list[int]:
        row = self._encode(value)
        for at, values in self._values.items():
            row[at] = values.place(row[at]) or 0
        return row  # type: ignore[no-any-return]

    def sight(self, value: Any) -> list[int]:
        """The same, but values that are new get their clips."""
        row = self._encode(value)
        for at, values in self._values.items():
            row[at] = values.sight(self._names[at], row[at])
        return row  # type: ignore[no-any-return]
