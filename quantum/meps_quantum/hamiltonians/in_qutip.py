"""The backend "qutip": its solvers give every probability and current."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps_quantum.arrays import Complexes, Floats
from meps_quantum.extra import library
from meps_quantum.hamiltonians.sectors import Sector

Backend: TypeAlias = Literal["native", "qutip"]
BACKENDS = ("native", "qutip")

_OPTIONS = {"method": "vern9", "atol": 1e-14, "rtol": 1e-12, "nsteps": 10**9}


def _solver(sector: Sector, amplitudes: NDArray[Any]) -> Any:
    qutip = library("qutip")
    hamiltonian = qutip.Qobj(sector.matrix(amplitudes), isherm=True)
    # Post-selection magnifies amplitudes far below atol, which would not limit the step themselves.
    step = 0.25 / max(sector.core.norm(amplitudes), 1e-9)
    options = {**_OPTIONS, "max_step": step, "normalize_output": False}
    return qutip.SESolver(hamiltonian, options=options)


def _run(solver: Any, state: Complexes, times: Floats) -> Complexes:
    result = solver.run(library("qutip").Qobj(state), [0, *times])
    return np.array([ket.full().ravel() for ket in result.states[1:]])


def evolve(sector: Sector, amplitudes: NDArray[Any], state: Complexes, times: Floats) -> Complexes:
    return _run(_solver(sector, amplitudes), state, times)


def stroboscope(
    sector: Sector, amplitudes: NDArray[Any], start: int, dt: float, measurements: int
) -> tuple[Floats, Floats]:
    """Return the clicks by state and the currents by element, as the core's function does."""
    solver = _solver(sector, amplitudes)
    steps = max(math.ceil(sector.core.norm(amplitudes) * dt / 2), 1)
    nodes, weights = np.polynomial.legendre.leggauss(8)
    step = dt / steps
    times = np.append((nodes + 1) / 2, 1) * step
    state = np.zeros(len(sector), complex)
    state[start] = 1
    clicks, coherences = np.zeros(len(sector)), np.zeros(len(amplitudes), complex)
    for _ in range(measurements):
        if np.vdot(state, state).real <= _core.negligible:
            break
        for _ in range(steps):
            states = _run(solver, state, times)
            within, state = states[:-1], states[-1]
            products = within[:, sector.sources] * within[:, sector.targets].conj()
            coherences += step / 2 * weights @ products
        clicks[sector.ends] += abs(state[sector.ends]) ** 2
        state[sector.ends] = 0
    return clicks, 2 * (amplitudes * coherences).imag


def sojourn(hamiltonian: NDArray[Any], moves: Floats) -> Complexes:
    """Return X, the integral of rho over all time, on the states that do not end the walk.

    One more state takes all that ends. If it jumps back to the percept, the steady state is X up to
    its norm.
    """
    qutip, sink = library("qutip"), len(moves)
    rates = np.pad(moves, (0, 1))
    rates[sink, :sink], rates[0, sink] = np.maximum(1 - moves.sum(axis=0), 0), 1
    jumps = [
        math.sqrt(rates[to, at]) * qutip.projection(sink + 1, to, at)
        for to, at in np.argwhere(rates).tolist()
    ]
    steady = qutip.steadystate(qutip.Qobj(np.pad(hamiltonian, (0, 1))).to("csr"), jumps).full()
    return np.asarray(steady[:sink, :sink] / steady[sink, sink].real)
