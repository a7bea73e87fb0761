"""The open walk: d rho / dt = -i coherence [H, rho], plus a jump for each classical step.

States that end the walk absorb, and are no part of H. Every other state's jumps have the total
rate 1. The percept is state 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps_quantum.arrays import Floats
from meps_quantum.hamiltonians import in_qutip
from meps_quantum.hamiltonians.in_qutip import Backend
from meps_quantum.hamiltonians.sectors import Sector

MAX_STATES = {"native": 200, "qutip": 48}
"""Of those that do not end the walk. The cost grows with their fourth power, or sixth in qutip."""


def solve(
    sector: Sector, rates: Floats, coherence: float, backend: Backend
) -> tuple[Floats, Floats]:
    """Return the probability of ending in each state, and each element's integrated current."""
    if sector.ends[0]:
        return np.ones(1), np.zeros(0)
    place = np.cumsum(~sector.ends) - 1
    size = int(place[-1]) + 1
    _require_few(size, backend)
    inner = ~sector.ends[sector.targets]
    sources = place[sector.sources]
    where = (place[sector.targets[inner]], sources[inner])
    amplitudes = coherence * sector.amplitudes(rates)[inner]
    half, moves = np.zeros((size, size), amplitudes.dtype), np.zeros((size, size))
    np.add.at(half, where, amplitudes)
    np.add.at(moves, where, rates[inner])
    hamiltonian = half + half.conj().T
    require_way_out(sector, rates)
    sojourn = (in_qutip.sojourn if backend == "qutip" else _sojourn)(hamiltonian, moves)
    currents = rates * np.maximum(sojourn.diagonal().real, 0)[sources]
    clicks = np.bincount(sector.targets[~inner], currents[~inner], len(sector)).astype(float)
    if not abs(clicks.sum() - 1) < 1e-6:
        raise endless(sector)
    currents[inner] += 2 * (amplitudes * sojourn[where[::-1]]).imag
    return clicks, currents


def _sojourn(hamiltonian: NDArray[Any], moves: Floats) -> NDArray[Any]:
    """Solve X + i [H, X] = diag(arrivals) for X, the integral of rho over all time.

    Arrivals are the percept and the jumps, which depend only on X's diagonal. In H's eigenbasis the
    left side is a product entry by entry, so n equations remain of the n^2.
    """
    size = len(moves)
    energies, vectors = np.linalg.eigh(hamiltonian)
    damped = 1 / (1 + 1j * (energies[:, None] - energies))
    pairs = vectors[:, None] * vectors.conj()
    spread = ((pairs.reshape(-1, size) @ damped).reshape(pairs.shape) * pairs.conj()).real.sum(2)
    identity = np.eye(size)
    try:
        arrivals = np.linalg.solve(identity - moves @ spread, identity[0])
    except np.linalg.LinAlgError:
        arrivals = np.zeros(size)
    adjoint = vectors.conj().T
    sojourn: NDArray[Any] = vectors @ (((adjoint * arrivals) @ vectors) * damped) @ adjoint
    return sojourn


def _require_few(size: int, backend: Backend) -> None:
    if size > MAX_STATES[backend]:
        advice = 'backend="native"' if size <= MAX_STATES["native"] else 'scheme="forward"'
        raise ValueError(
            f"the Lindblad walk passes through {size:,} states, and the backend {backend!r} "
            f"takes {MAX_STATES[backend]}; use {advice}"
        )


def require_way_out(sector: Sector, rates: Floats) -> None:
    taken = rates > 0
    sources, targets = sector.sources[taken], sector.targets[taken]
    reached = np.arange(len(sector)) == 0
    while not reached[found := targets[reached[sources]]].all():
        reached[found] = True
    stuck = reached & ~sector.ends
    stuck[sector.sources] = False
    if stuck.any():
        raise _core.WalkError(
            "no hyperedge is relevant at {} and no action clip is excited; add a hyperedge out of "
            "these clips, or mask fewer actions",
            sector.core.state(int(stuck.argmax())),
        )
    if not (reached & sector.ends).any():
        raise endless(sector)


def endless(sector: Sector) -> _core.WalkError:
    message = "the walk from {} may never reach an action; give its cycles a way out"
    return _core.WalkError(message, sector.core.state(0))
