"""The points of a learning curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps._base.history import BaseHistory

TITLES = {
    "rewards": "Reward per step",
    "returns": "Return per episode",
    "lengths": "Steps per episode",
}
Points = tuple[NDArray[Any], NDArray[np.float64]]
"""x, and for each agent a row of values."""


def windowed(x: NDArray[Any], values: NDArray[np.float64], window: int) -> Points:
    """Return means at their windows' ends. The last takes in the rest, which alone is noisy."""
    starts = np.arange(max(len(x) // window, 1)) * window
    ends = np.append(starts[1:], len(x))
    return x[ends - 1], np.add.reduceat(values, starts, axis=1) / (ends - starts)


def stretches(history: BaseHistory[Any], metric: str) -> list[Points]:
    """Return the known values, parted wherever the agent learned with no record of its rewards."""
    steps, values = history.steps, getattr(history, metric)
    parts = np.split(np.arange(len(steps)), np.flatnonzero(np.isnan(history.rewards)))
    known = (part[~np.isnan(values[part])] for part in parts)
    return [(steps[part], values[None, part]) for part in known if len(part)]
