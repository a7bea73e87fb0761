"""Square matrices: the check for a unitary, and the permanent."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._util import checks
from meps_quantum import arrays
from meps_quantum.arrays import Complexes

MAX_MODES = 1024
_TOLERANCE = 1e-8


def _square(name: str, matrix: Any, most: int) -> Complexes:
    if hasattr(matrix, "isket"):
        matrix = matrix.full()
    rows = len(matrix) if checks.is_list(matrix) else 0
    if rows > most:
        raise ValueError(f"{name} has {rows:,} rows, and the limit is {most:,}")
    array = arrays.finite(name, matrix, real=False)
    if array.shape != (rows, rows):
        raise ValueError(f"{name} has the shape {array.shape}; give a square matrix")
    return array


def unitary(name: str, matrix: Any) -> Complexes:
    array = _square(name, matrix, MAX_MODES)
    if not array.size:
        raise ValueError(f"{name} is empty; give at least one mode")
    if (error := abs(array.conj().T @ array - np.eye(len(array))).max()) > _TOLERANCE:
        raise ValueError(
            f"{name} is not unitary: U†U differs from the identity by {error:.2g}. Give loss as "
            "loss=, and entries to full precision"
        )
    return array


def permanent(matrix: ArrayLike) -> complex:
    """Compute the permanent of a matrix by Glynn's formula.

    The formula's terms cancel. So the error is small beside the permanent of the entries'
    magnitudes, but need not be small beside the result.

    Args:
        matrix: A real or complex square matrix of up to 36 rows.

    Returns:
        The permanent, as a complex number.

    Raises:
        ValueError: If the matrix is not square, is too large, or has an entry that is not finite.

    Example:
        >>> permanent([[1, 2], [3, 4]])
        (10+0j)
    """
    return _core.permanent(_square("matrix", matrix, _core.max_permanent))
