"""A variational agent's options, and their ranges."""

import dataclasses
from typing import Any, Self

from meps._util import checks
from meps_quantum.hamiltonians import sectors
from meps_quantum.hamiltonians.schemes import MAX_DT, MAX_MEASUREMENTS
from meps_quantum.hamiltonians.sectors import Particles

MAX_DIRECTIONS = 256


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    particles: Particles
    dephasing: float
    dt: float
    measurements: int
    train_phases: bool
    learning_rate: float
    batch: int
    glow_damping: float
    gradient_shots: int | None
    directions: int

    def checked(self) -> Self:
        sectors.particle_kind(self.particles)
        shots = self.gradient_shots
        values: dict[str, Any] = {
            "dephasing": checks.number("dephasing", self.dephasing, 0, 1),
            "dt": checks.number("dt", self.dt, 1e-12, MAX_DT),
            "measurements": checks.whole("measurements", self.measurements, 1, MAX_MEASUREMENTS),
            "train_phases": checks.flag("train_phases", self.train_phases),
            "learning_rate": checks.number("learning_rate", self.learning_rate, 0, 10),
            "batch": checks.whole("batch", self.batch, 1, 10**6),
            "glow_damping": checks.number("glow_damping", self.glow_damping, 0, 1),
            "gradient_shots": None
            if shots is None
            else checks.whole("gradient_shots", shots, 1, 10**12),
            "directions": checks.whole("directions", self.directions, 1, MAX_DIRECTIONS),
        }
        return dataclasses.replace(self, **values)
