"""Arrays of numbers: their types, and checks on those that users give."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._encoding.arrays import array_of
from meps._util import checks
from meps.storage.container import typed

Floats: TypeAlias = NDArray[np.float64]
Complexes: TypeAlias = NDArray[np.complex128]
Counts: TypeAlias = NDArray[np.int8]


def finite(name: str, value: Any, *, real: bool = True) -> NDArray[Any]:
    """Return a read-only copy, of floats or of complex numbers."""
    array = array_of(value)
    if array.dtype.kind not in ("biuf" if real else "biufc"):
        kind = "real numbers" if real else "numbers"
        raise TypeError(f"{name} is {checks.brief(value)}; give an array of {kind}")
    if not (np.abs(array) <= _core.max_magnitude).all():
        raise ValueError(f"{name} holds NaN, or a magnitude above 1e100; give finite numbers")
    return frozen(np.array(array, float if real else complex, order="C"))


def stored_pairs(name: str, stored: Any, count: int) -> Floats:
    """Return a copy of an array from a file, which must have this many rows of two."""
    if len(typed(name, stored, np.float64, 2)) != count or not np.isfinite(stored).all():
        raise ValueError(f"{name} must hold {count:,} pairs of finite numbers")
    return np.array(stored)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def drawn(weights: Floats, uniform: float) -> int:
    """Return an index in proportion to its weight, given a number that is uniform on [0, 1)."""
    sums = weights.cumsum()
    # Rounding can reach the total, and then the last positive weight is meant.
    return int(min(sums.searchsorted(uniform * sums[-1], "right"), sums.searchsorted(sums[-1])))
