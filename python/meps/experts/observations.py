"""Gymnasium observations as the arrays that Experts see."""

import operator
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces

from meps._encoding import spaces
from meps._encoding.arrays import array_of
from meps._util import checks
from meps._util.attributes import Immutable
from meps.experts import arrays
from meps.experts.arrays import Singles

_SUPPORTED = (gym_spaces.Box, gym_spaces.Discrete, gym_spaces.MultiDiscrete, gym_spaces.MultiBinary)


class ObservationEncoder(Immutable):
    """A Box or MultiBinary keeps its shape. Others are flattened, with discrete parts one-hot."""

    def __init__(self, space: gym_spaces.Space[Any]) -> None:
        self._space = space
        self._is_array = isinstance(space, gym_spaces.Box | gym_spaces.MultiBinary)
        if not all(isinstance(each, _SUPPORTED) for each in spaces.leaves(space)):
            raise TypeError(
                f"the observation space is {checks.brief(space)}; use Box, Discrete, "
                "MultiDiscrete, MultiBinary, Tuple or Dict, through a Gymnasium wrapper if need be"
            )
        self.shape = (space.shape or ()) if self._is_array else (gym_spaces.flatdim(space),)
        self.is_native = (isinstance(space, gym_spaces.Box) and space.dtype.kind == "f") or all(
            isinstance(each, gym_spaces.Discrete | gym_spaces.MultiDiscrete)
            for each in spaces.leaves(space)
        )
        """Whether the core would encode a task's observations alike."""

    def encode(self, observation: Any) -> Singles:
        if self._is_array:
            return _array(self._space, observation)
        return np.concatenate(_parts(self._space, observation), dtype=np.float32)


def _array(space: Any, value: Any) -> Singles:
    """Bring the numbers that a Box contains within those that a hierarchy takes."""
    numbers = arrays.observation(value, space.shape)
    # The quickest test that NaN and infinity fail too.
    if np.vdot(numbers, numbers) < 1e29 or not isinstance(space, gym_spaces.Box):
        return numbers
    given, (low, high) = np.asarray(value, float), spaces.bounds_of(space)
    limited = np.where(np.isinf(given), np.sign(given) * spaces.INFINITY, given)
    limited = limited.clip(-arrays.LARGEST, arrays.LARGEST)
    return np.where((low <= given) & (given <= high), limited, numbers).astype(np.float32)


def _one_hot(position: int, size: Any) -> Singles:
    numbers = np.zeros(size, np.float32)
    numbers[position] = 1
    return numbers


def _parts(space: Any, value: Any) -> list[Singles]:
    """Gymnasium's own flatten would take a value out of range for another, or drop a part."""
    if isinstance(space, gym_spaces.Box | gym_spaces.MultiBinary):
        return [_array(space, value).ravel()]
    if isinstance(space, gym_spaces.Dict):
        if isinstance(value, dict) and value.keys() == space.keys():
            return [part for key, each in space.items() for part in _parts(each, value[key])]
    elif isinstance(space, gym_spaces.Tuple):
        if checks.is_list(value) and len(value) == len(space):
            return [part for each in zip(space, value, strict=True) for part in _parts(*each)]
    elif isinstance(space, gym_spaces.Discrete) and isinstance(value, int | np.integer):
        if 0 <= (at := int(value) - int(space.start)) < space.n:
            return [_one_hot(at, space.n)]
    elif (given := array_of(value)).dtype.kind in "biu" and given.shape == space.shape:
        sizes = np.ravel(space.n if isinstance(space, gym_spaces.Discrete) else space.nvec).tolist()
        starts = np.ravel(space.start).tolist()
        positions = list(map(operator.sub, given.ravel().tolist(), starts))
        if all(0 <= at < size for at, size in zip(positions, sizes, strict=True)):
            return list(map(_one_hot, positions, sizes))
    raise ValueError(
        f"the observation has {checks.brief(value)}, which is not in {checks.brief(space)}"
    )
