"""The real numbers behind a flattened space."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict

from meps._encoding.spaces import Flat, leaves
from meps._encoding.text import LeftOut


def typed(space: gym.Space[Any], value: Any) -> Any:
    """Give the arrays of a value their Box's type, where that loses nothing."""
    if isinstance(space, Dict):
        return {key: typed(part, value[key]) for key, part in space.items()}
    if isinstance(space, gym.spaces.Tuple):
        return tuple(map(typed, space.spaces, value))
    if not isinstance(space, Box):
        return value
    with np.errstate(over="ignore", invalid="ignore"):
        cast = value.astype(space.dtype)
    return cast if (cast == value).all() else value


def dtypes(space: gym.Space[Any]) -> list[np.dtype[Any]]:
    """Return the type of each factor."""
    numeric = (each for each in leaves(space) if not isinstance(each, LeftOut))
    return [np.dtype(each.dtype) for each in numeric for _ in range(math.prod(each.shape or ()))]


def levels(flat: Flat) -> list[list[float]]:
    """Return what each value of each factor stands for, or nothing where it is a plain integer."""
    most = max((factor.size for factor in flat.factors if factor.cuts is not None), default=0)
    rows = (flat.row_at(min(n, factor.size - 1) for factor in flat.factors) for n in range(most))
    numbers = [flat.numbers(flat.decode(row)) for row in rows]
    return [
        [] if factor.cuts is None else [float(each[at]) for each in numbers[: factor.size]]
        for at, factor in enumerate(flat.factors)
    ]
