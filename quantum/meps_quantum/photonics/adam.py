"""Kingma and Ba's Adam, with their constants."""

from dataclasses import dataclass

import numpy as np

from meps_quantum.arrays import Floats

_FIRST, _SECOND, _EPSILON = 0.9, 0.999, 1e-8


@dataclass
class Adam:
    mean: Floats
    square: Floats
    steps: int = 0

    def step(self, gradient: Floats, rate: float) -> Floats:
        """Return what to subtract from the parameters."""
        self.steps += 1
        self.mean = _FIRST * self.mean + (1 - _FIRST) * gradient
        self.square = _SECOND * self.square + (1 - _SECOND) * gradient**2
        size = np.sqrt(self.square / (1 - _SECOND**self.steps)) + _EPSILON
        return np.asarray(rate / (1 - _FIRST**self.steps) * self.mean / size)
