"""Users' series, as arrays in which a gap is NaN."""

import decimal
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from meps import _core
from meps._util import checks
from meps.experts.arrays import Floats

MAX_CHANNELS = 1000
Names = tuple[str, ...] | None


def read_series(series: Any) -> tuple[Floats, Names]:
    """Return the values by step, or by step and channel, and any names of the channels."""
    names: Names = None
    if isinstance(series, Mapping) or (hasattr(series, "columns") and hasattr(series, "items")):
        named = [(str(name), _floats(f"column {name!r}", each)) for name, each in series.items()]
        if len({each.shape for _, each in named}) != 1 or named[0][1].ndim != 1:
            raise ValueError("the series needs one or more columns, all of one length")
        names, values = tuple(name for name, _ in named), np.column_stack([v for _, v in named])
        if len(set(names)) < len(names):
            raise ValueError(f"the columns are {checks.brief(names)}; give each a name of its own")
    else:
        values = _floats("the series", list(series) if isinstance(series, Iterator) else series)
    if values.ndim not in (1, 2) or (values.ndim == 2 and not 0 < values.shape[1] <= MAX_CHANNELS):
        raise ValueError(
            f"the series has shape {values.shape}; give (steps,), or (steps, channels) with 1 to "
            f"{MAX_CHANNELS:,} channels"
        )
    return values, names


def read_step(value: Any) -> tuple[Floats, Names]:
    """Return one step as a series."""
    is_row = hasattr(value, "iloc") and value.ndim == 1
    if isinstance(value, Mapping) or is_row:
        return read_series({name: [each] for name, each in value.items()})
    values = _floats("the value", value)
    if values.ndim > 1 or not 0 < values.size <= MAX_CHANNELS:
        raise ValueError(
            f"the value has shape {values.shape}; give a number, or one for each of at most "
            f"{MAX_CHANNELS:,} channels, and pass a whole series to run()"
        )
    return values[None], None


def _floats(name: str, given: Any) -> Floats:
    try:
        array = np.asarray(given)
    except ValueError:
        raise ValueError(f"{name} is ragged; give each step a value for each channel") from None
    if array.dtype.kind in "biuf":
        values = array.astype(float)
    elif array.dtype.kind in "mM":
        raise TypeError(f"{name} holds times; give numbers only, and leave the times out")
    else:
        # From the original, since NumPy turns the numbers beside a string into strings.
        cells = np.asarray(given, object)
        listed = [_number(name, at, cell) for at, cell in enumerate(cells.flat)]
        values = np.array(listed, float).reshape(cells.shape)
    if isinstance(given, np.ma.MaskedArray):
        values[np.ma.getmaskarray(given)] = np.nan
    if (too_large := np.abs(values) > _core.largest_series_value).any():
        step = f" at step {np.argwhere(too_large)[0, 0]}" if values.size > 1 else ""
        raise ValueError(
            f"{name} holds {values[too_large][0]}{step}; give magnitudes of at most "
            f"{_core.largest_series_value:g}, or NaN for a gap"
        )
    return values


def _number(name: str, position: int, cell: Any) -> float:
    if cell is None or type(cell).__name__ == "NAType":
        return np.nan
    if not isinstance(cell, numbers.Real | decimal.Decimal | np.bool_):
        raise TypeError(
            f"{name} holds {checks.brief(cell)} at position {position}, which is no real number; "
            "give numbers only, with NaN or None for a gap"
        )
    try:
        return float(cell)
    except OverflowError:
        return np.inf
