"""What a compiled task is made from, and how its values are laid out for the core."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from meps._compiled import functions
from meps._encoding import spaces
from meps._encoding.numbers import dtypes
from meps._util import checks

INTEGER, WHOLE, SINGLE, DOUBLE = range(4)
"""Kinds of number. The last three belong to a Box, and the core takes them as reals."""


class Number(NamedTuple):
    """One of an observation or an action."""

    name: str
    kind: int
    low: float
    high: float

    def fault(self, value: Any) -> str | None:
        """Say why the space lacks a value."""
        with np.errstate(over="ignore"):
            stored = float(np.float32(value) if self.kind == SINGLE else value)
        if self.kind <= WHOLE and not stored.is_integer():
            return f"{self.name} is {value}, and its space has only whole numbers"
        if not self.low <= stored <= self.high:
            return f"{self.name} is {value}, and its space goes from {self.low:g} to {self.high:g}"
        return None


def numbers_in(space: gym.Space[Any], name: str) -> tuple[Number, ...]:
    checks.instance("observation_space" if name == "obs" else "action_space", space, gym.Space)
    found = []
    for factor, dtype in zip(spaces.unbinned(space, name).factors, dtypes(space), strict=True):
        if factor.cuts is None:
            found.append(Number(factor.name, INTEGER, factor.start, factor.start + factor.size - 1))
        elif dtype.kind == "f" and dtype.itemsize not in (4, 8):
            raise TypeError(f"{factor.name} is of the type {dtype}; use float32 or float64")
        else:
            kind = WHOLE if dtype.kind != "f" else SINGLE if dtype.itemsize == 4 else DOUBLE
            found.append(Number(factor.name, kind, *factor.bounds))
    return tuple(found)


class Blueprint(NamedTuple):
    reset: Any
    step: Any
    mask: Any
    observed: tuple[Number, ...]
    acted: tuple[Number, ...]
    gives_status: bool = False
    """Whether `step` ends with 0, 1 for terminated or 2 for truncated, and not a truth value."""

    @property
    def mask_size(self) -> int:
        return int(self.acted[0].high - self.acted[0].low) + 1 if self.mask else 0

    def key(self) -> Hashable:
        return *(each and functions.fingerprint(each) for each in self[:3]), *self[3:]

    def action(self, words: Sequence[int]) -> Any:
        """Return what `step` gets for the core's words."""
        reals = np.array(words, np.int64).view(float).tolist()
        each = zip(self.acted, words, reals, strict=True)
        found = tuple(word if number.kind == INTEGER else real for number, word, real in each)
        return found if len(found) > 1 else found[0]

    def words(self, values: Sequence[Any]) -> list[int]:
        """The inverse, for the numbers of an action. Like most tasks, it clips real ones."""
        found = []
        for number, value in zip(self.acted, values, strict=True):
            is_real = number.kind != INTEGER and not math.isnan(value)
            kept = min(max(value, number.low), number.high) if is_real else value
            if fault := number.fault(kept):
                raise ValueError(fault)
            found.append(int(np.float64(kept).view(np.int64) if is_real else kept))
        return found


def first_state(state: Any) -> Any:
    try:
        found = np.array(state, float)
    except (TypeError, ValueError):
        found = np.zeros(())
    if found.ndim != 1:
        raise TypeError(f"state is {checks.brief(state)}; give a flat list of numbers")
    return found


def optional_mask(mask: Callable[..., Any] | None, arguments: str, acted: gym.Space[Any]) -> Any:
    if mask is not None and not isinstance(acted, gym.spaces.Discrete):
        raise ValueError(f"mask is for a Discrete action space, and not {checks.brief(acted)}")
    return None if mask is None else functions.frozen("mask", mask, arguments)
