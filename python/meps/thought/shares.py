"""How much of each episode went on thought."""

import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from meps import _core


class Shares:
    """Keeps those of the latest episodes, in one block, so that reading them is a plain copy."""

    def __init__(self) -> None:
        self._values = array.array("d")

    def extend(self, shares: Iterable[float]) -> None:
        self._values.extend(shares)
        if len(self._values) >= 2 * _core.kept_shares:
            del self._values[: -_core.kept_shares]

    def followed_by(self, running: list[float]) -> NDArray[np.float64]:
        return np.concatenate([self._values, running])[-_core.kept_shares :]
