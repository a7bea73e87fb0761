"""Kingma and Ba's Adam, with their constants."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from meps._util import checks
from meps_quantum.arrays import Floats, stored_pairs

_FIRST, _SECOND, _EPSILON = 0.9, 0.999, 1e-8


@dataclass
class Adam:
    mean: Floats
    square: Floats
    steps: int = 0

    @classmethod
    def fresh(cls, parameters: Floats) -> Self:
        return cls(np.zeros_like(parameters), np.zeros_like(parameters))

    @classmethod
    def restored(cls, state: dict[str, Any], rows: int) -> Self:
        mean, square = (stored_pairs(name, state[name], rows) for name in ("mean", "square"))
        checks.number("the least square", square.min(), 0, math.inf)
        return cls(mean, square, checks.whole("steps", state["steps"], 0))

    def step(self, gradient: Floats, rate: float) -> Floats:
        """Return a step in the direction of the gradient."""
        self.steps += 1
        self.mean = _FIRST * self.mean + (1 - _FIRST) * gradient
        self.square = _SECOND * self.square + (1 - _SECOND) * gradient**2
        size = np.sqrt(self.square / (1 - _SECOND**self.steps)) + _EPSILON
        return np.asarray(rate / (1 - _FIRST**self.steps) * self.mean / size)
