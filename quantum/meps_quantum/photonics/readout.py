"""Which detector counts stand for which action."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from meps import _core
from meps_quantum.arrays import Counts, Floats

ReadoutName: TypeAlias = Literal["heralded", "unheralded", "parity"]
READOUTS = ("heralded", "unheralded", "parity")


class Readout:
    """Detections, each of which is accepted as one of the actions 0, 1, and so on."""

    def __init__(self, name: ReadoutName, inputs: int, photons: int, actions: int) -> None:
        self._arguments = (name, inputs, photons, actions)
        self.num_actions = actions
        self.herald: int | None = None
        self.doors: list[int] = []
        if name == "parity":
            self.modes = max(inputs, 2)
            self.outputs = list(range(self.modes // 2))
            self._groups = [0] * len(self.outputs)
            self._counts = [[count] for count in range(photons + 1)]
            self.actions = [count % actions for count in range(photons + 1)]
        else:
            width = actions + (name == "heralded")
            # The other photons need a mode to leave by.
            self.modes = max(inputs, width + 1)
            first = (self.modes - width) // 2
            self.outputs = list(range(first, first + width))
            self.herald = first + actions // 2 if name == "heralded" else None
            self.doors = [mode for mode in self.outputs if mode != self.herald]
            self._groups = list(range(width))
            self._counts = [
                [int(mode in (door, self.herald)) for mode in self.outputs] for door in self.doors
            ]
            self.actions = list(range(actions))
        self.detections = [_core.Detection(self._groups, counts) for counts in self._counts]

    def __reduce__(self) -> tuple[Any, ...]:
        return Readout, self._arguments

    def by_action(self, by_detection: Sequence[float]) -> list[float]:
        result = [0.0] * self.num_actions
        for action, probability in zip(self.actions, by_detection, strict=True):
            result[action] += probability
        return result

    def by_detection(self, patterns: Counts, probabilities: Floats) -> list[float]:
        """Sum a whole distribution."""
        members = np.eye(max(self._groups) + 1, dtype=int)[self._groups]
        shown = patterns[:, self.outputs] @ members
        return [float(probabilities[(shown == counts).all(1)].sum()) for counts in self._counts]
