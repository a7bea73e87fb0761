"""A photonic agent's options, and their ranges."""

import dataclasses
from typing import Any, Self

from meps import _core
from meps._util import checks
from meps_quantum.photonics.programs import BACKENDS, Backend
from meps_quantum.photonics.readout import READOUTS, ReadoutName


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    readout: ReadoutName
    loss: float
    overlap: float
    learning_rate: float
    batch: int
    reward_scale: float
    acceptance_weight: float
    entropy_weight: float
    glow_damping: float
    backend: Backend

    def checked(self) -> Self:
        checks.choice("readout", self.readout, READOUTS)
        checks.choice("backend", self.backend, BACKENDS)
        highest = {"loss": 1, "overlap": 1, "learning_rate": 10, "acceptance_weight": 1e6}
        highest |= {"reward_scale": _core.max_magnitude, "entropy_weight": 1e6, "glow_damping": 1}
        numbers: dict[str, Any] = {
            name: checks.number(name, getattr(self, name), 0, high)
            for name, high in highest.items()
        }
        return dataclasses.replace(self, batch=checks.whole("batch", self.batch, 1), **numbers)
