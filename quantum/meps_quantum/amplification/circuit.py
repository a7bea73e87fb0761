"""Amplification between rewarded and unrewarded sequences, as one photon in four modes.

All rewarded sequences form one level and all others a second, as in the experiment of Saggio and
others. Each level has two modes, for the reward's qubit.
"""

import functools
import math
from typing import Any

from meps_quantum.photonics import programs
from meps_quantum.photonics.shim import strawberry_fields

LOSING, WINNING, REWARDED, SPARE = range(4)
"""The sequence loses or wins with the reward's qubit at 0; it wins or loses with the qubit at 1."""
MAX_ON_ENGINE = 16
_PHOTON = tuple(int(mode == LOSING) for mode in range(4))


def _gates(prepared: float, iterations: int) -> programs.Gates:
    angle = math.asin(math.sqrt(prepared))

    def gates(ops: Any, register: Any) -> None:
        def mix(by: float, *pairs: tuple[int, int]) -> None:
            for first, second in pairs:
                ops.BSgate(by, 0.0) | (register[first], register[second])

        def environment() -> None:
            """Flip the reward's qubit of the winning level."""
            mix(math.pi / 2, (WINNING, REWARDED))
            ops.Rgate(math.pi) | register[WINNING]

        levels, qubits = (
            [(LOSING, WINNING), (SPARE, REWARDED)],
            [(LOSING, SPARE), (WINNING, REWARDED)],
        )
        mix(angle, levels[0])
        if iterations:
            # With the qubit at |0> - |1>, flipping it marks the winning level with a sign.
            mix(-math.pi / 4, *qubits)
            for _ in range(iterations):
                environment()
                mix(-angle, *levels)
                ops.Rgate(math.pi) | register[WINNING]
                ops.Rgate(math.pi) | register[REWARDED]
                mix(angle, *levels)
            mix(math.pi / 4, *qubits)
        # The episode that tests the sequence.
        environment()

    return gates


def program(prepared: float, iterations: int) -> Any:
    return programs.circuit(4, programs.ket(_PHOTON), _gates(prepared, iterations))


def blackbird(prepared: float, iterations: int) -> str:
    stages = programs.sources(_PHOTON), _gates(prepared, iterations), programs.detectors
    return programs.blackbird(programs.circuit(4, *stages))


@functools.lru_cache(maxsize=4096)
def run_on_engine(prepared: float, iterations: int) -> float:
    """Return the probability of a reward."""
    engine = strawberry_fields().Engine("fock", backend_options={"cutoff_dim": 2})
    state = engine.run(program(prepared, iterations)).state
    return float(state.fock_prob([int(mode == REWARDED) for mode in range(4)]))
