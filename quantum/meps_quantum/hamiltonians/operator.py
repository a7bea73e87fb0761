"""The second-quantised Hamiltonian of Equation (4)."""

import functools
import math
from collections.abc import Set
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meps import Agent, Memory, Proportional, Softmax, _core
from meps._encoding.ports import Port
from meps._graph.clips import braced, names_in
from meps._util import checks
from meps._util.attributes import Checked
from meps._util.locking import locked
from meps._walk.base import WalkAgent, walker_of
from meps._walk.walker import Walker
from meps_quantum import arrays
from meps_quantum.extra import library
from meps_quantum.hamiltonians import in_qutip, sectors
from meps_quantum.hamiltonians.evolution import Evolution
from meps_quantum.hamiltonians.in_qutip import BACKENDS, Backend
from meps_quantum.hamiltonians.sectors import Particles, Phases, Sector

MAX_AMPLITUDES = 2**26
"""Of one evolution: states times moments."""


class Hamiltonian(Checked):
    r"""The Hamiltonian of a memory, as in Equation (4) of the mePS paper.

    Each clip is a mode. With :math:`w` the classical weight of a hyperedge and :math:`\varphi` its
    phase, the sum over all hyperedges is

    .. math::

        H = \sum \sqrt{w}\, e^{i\varphi} \prod_{j \in \text{head}} a_j^\dagger
            \prod_{k \in \text{tail}} a_k + \text{h.c.}

    A *configuration* is a list of clip names, in which bosons may repeat one. If the agent has a
    coupling, it may also be an observation. The basis holds all configurations that the Hamiltonian
    can reach from the starting ones, which come first in it.

    The matrix is not built from qutip's restricted operators (``enr_destroy``), since those commute
    even with two levels, and silently truncate terms that raise the number of excitations.

    Args:
        source: A `meps.Memory`, whose weights are its initial h-values, or an agent, whose
            weights are ``h`` or :math:`e^{\beta h}` as its policy says. Only the hyperedges are
            used, and not the walk rule (see `QuantisationWarning`).
        *starts: The starting configurations, each as an argument of its own.
        excitations: A number of excitations, all of whose configurations are further starts.
        particles: ``"bosons"`` carry factors :math:`\sqrt{n}`. ``"hard_core"`` particles are
            blocked by an excited head. So are ``"fermions"``, which also carry signs, with each
            product in the order of `meps.Memory.clips`. The default is a `HamiltonianAgent`'s own,
            or else bosons.
        phases: A dictionary from ``(tail, head)`` to radians, in which missing hyperedges have 0.
            The default is a `HamiltonianAgent`'s own phases.
        beta: Replaces a softmax agent's :math:`\beta`. After training, the weights span so many
            orders of magnitude that only the strongest hyperedge moves anything, even if
            normalised. A value of about 1 / the highest h-value evens that out.
            `HamiltonianAgent.hamiltonian` can instead normalise state by state.
        normalise: Whether the weights are scaled to sum to 1.
        max_excitations: Terms that would make more excitations are dropped. That bounds a basis
            which would be infinite, and changes the model. By default none is dropped.

    Raises:
        ValueError: If there is no start, the basis is too large, a weight is above 1e100, or
            ``beta`` is given for a source without softmax.
        TypeError: If the source is neither a memory nor an agent that walks on one.

    Example:
        >>> edges = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")]
        >>> ring = Memory.from_edges(edges, actions=["d"])
        >>> hamiltonian = Hamiltonian(ring, ["a", "b"], particles="fermions")
        >>> hamiltonian.basis[:3]
        (('a', 'b'), ('a', 'c'), ('b', 'd'))
        >>> hamiltonian.evolve([1.0]).probability(["c", "d"]).round(6)
        array([0.501368])
    """

    def __init__(
        self,
        source: Any,
        *starts: Any,
        excitations: int | None = None,
        particles: Particles | None = None,
        phases: Phases | None = None,
        beta: float | None = None,
        normalise: bool = False,
        max_excitations: int | None = None,
    ) -> None:
        walker = _walker_of(source, beta)
        self._port = walker.port
        own: dict[str, Any] = {"particles": "bosons", "phases": None} | getattr(
            source, "options", {}
        )
        kind = sectors.particle_kind(own["particles"] if particles is None else particles)
        numbered = sectors.numbered_phases(walker, own["phases"] if phases is None else phases)
        normalisation = _core.Normalisation.overall
        if not checks.flag("normalise", normalise):
            normalisation = _core.Normalisation.none
        states = [self._excitations(start, kind) for start in starts]
        if excitations is not None:
            states += _all_states(len(walker.graph.names), excitations, kind)
        if not states:
            raise ValueError("a Hamiltonian needs a basis; give a configuration, or excitations=")
        if max_excitations is not None:
            checks.whole(
                "max_excitations", max_excitations, max(map(len, states)), _core.max_bodies
            )
        sectors.warn_of_walk_rule(walker.graph)
        scope = _core.Scope.both_ways
        try:
            sector = Sector(
                walker.graph, states, scope, kind, numbered, max_excitations=max_excitations
            )
        except _core.TooLargeError as error:
            raise ValueError(
                f"the Hamiltonian has {error}, which is past every backend; start with fewer "
                "excitations, bound them with max_excitations=, or use a forward HamiltonianAgent"
            ) from None
        sector.warn_of_parity()
        weights = sector.core.weights(walker.core, normalisation)
        if not (weights <= _core.max_magnitude).all():
            raise ValueError(
                "a weight exp(beta h) is above 1e100; give a lower beta=, or normalise=True"
            )
        self._sector, self._amplitudes, self._start = sector, sector.amplitudes(weights), 0

    @classmethod
    def _of(cls, port: Port, sector: Sector, amplitudes: NDArray[Any], start: int) -> Self:
        self = cls.__new__(cls)
        self._port, self._sector, self._amplitudes, self._start = port, sector, amplitudes, start
        return self

    def __len__(self) -> int:
        return len(self._sector)

    def __repr__(self) -> str:
        return f"<Hamiltonian of {self._sector.particles.name} on {len(self):,} states>"

    @functools.cached_property
    def basis(self) -> tuple[tuple[str, ...], ...]:
        """The excited clips of each basis state, in the order of `meps.Memory.clips`.

        That order fixes the signs of fermions.
        """
        name = functools.cache(self._port.graph.names.name)
        return tuple(tuple(map(name, state)) for state in self._sector.states())

    def index(self, configuration: Any) -> int:
        """Find a configuration in the `basis`.

        Args:
            configuration: A list of clip names, or an observation if the source has a coupling.

        Returns:
            Its position.

        Raises:
            ValueError: If no starting configuration reaches it.
        """
        state = self._excitations(configuration, self._sector.particles)
        found = self._sector.core.find(state)
        if found is None:
            clips = braced(map(self._port.graph.names.name, state))
            raise ValueError(f"the basis does not hold {clips}, which no starting state reaches")
        return found

    def matrix(self) -> Any:
        """Return the Hamiltonian on its `basis`, as a SciPy sparse array."""
        return self._sector.matrix(self._amplitudes)

    def qobj(self) -> Any:
        """Return the Hamiltonian on its `basis`, as a qutip ``Qobj``."""
        return library("qutip").Qobj(self.matrix(), isherm=True)

    def ket(self, configuration: Any) -> Any:
        """Return the basis state of a configuration.

        Args:
            configuration: The excited clips, as `index` takes them.

        Returns:
            A qutip ``Qobj``.
        """
        return library("qutip").basis(len(self), self.index(configuration))

    def number(self, clip: str) -> Any:
        """Return the operator that counts the excitations on a clip.

        Args:
            clip: The clip's name.

        Returns:
            A qutip ``Qobj``.
        """
        return library("qutip").qdiags(self._sector.occupation(clip), 0)

    def evolve(
        self, times: ArrayLike, *, start: Any = None, backend: Backend = "native"
    ) -> Evolution:
        """Apply :math:`e^{-iHt}` to a state, for each of some times.

        Args:
            times: The times, which ascend and are at least 0.
            start: The state at time 0. It is a configuration, or for a superposition a qutip ket or
                a complex array over the basis. The default is the first starting configuration.
            backend: ``"native"``, or ``"qutip"`` for its ``sesolve``.

        Returns:
            An `Evolution`.

        Raises:
            ValueError: If the times do not ascend, are too many, or are too long for the norm of
                the Hamiltonian, or if the start is no state of norm 1 on the basis.
        """
        checks.choice("backend", backend, BACKENDS)
        moments = np.atleast_1d(arrays.finite("times", times))
        if moments.ndim > 1 or not moments.size or (np.diff(moments, prepend=0) < 0).any():
            raise ValueError(f"times is {checks.brief(times)}; give a list that ascends from 0")
        if moments.size * len(self) > MAX_AMPLITUDES:
            raise ValueError(
                f"{moments.size:,} times of {len(self):,} states are more than "
                f"{MAX_AMPLITUDES:,} amplitudes; ask for fewer times"
            )
        state, core = self._initial(start), self._sector.core
        if (phase := core.norm(self._amplitudes) * moments[-1]) > _core.max_phase:
            raise ValueError(
                f"the norm of H times the last time is {phase:.3g}, and the limit is "
                f"{_core.max_phase:,.0f}; give shorter times, or build H with a lower beta= or "
                "normalise=True"
            )
        if backend == "qutip":
            states = in_qutip.evolve(self._sector, self._amplitudes, state, moments)
        else:
            states = core.evolve(self._amplitudes, state, moments).reshape(moments.size, -1)
        return Evolution(self.index, self._sector, moments, states.real**2 + states.imag**2, states)

    def read(self, result: Any) -> Evolution:
        """Label the result of your own call of a qutip solver with the names of the clips.

        Args:
            result: What ``sesolve`` or ``mesolve`` returned.

        Returns:
            An `Evolution`.

        Raises:
            ValueError: If the result has not stored its states, or they do not fit this basis.
        """
        states: Any = getattr(result, "states", [])
        times: Any = getattr(result, "times", [])
        if not len(states) == len(times) > 0 or not hasattr(states[0], "isket"):
            raise ValueError(
                f"result is {checks.brief(result)}; give that of sesolve or mesolve, with "
                "options={'store_states': True}"
            )
        if states[0].shape not in ((len(self), 1), (len(self), len(self))):
            raise ValueError(
                f"the result's states have the shape {states[0].shape}, and this Hamiltonian has "
                f"{len(self):,} states; read it with the one that it came from"
            )
        if not states[0].isket:
            return Evolution(
                self.index,
                self._sector,
                np.array(times),
                np.real([rho.diag() for rho in states]),
                None,
            )
        kets = np.array([ket.full().ravel() for ket in states])
        return Evolution(self.index, self._sector, np.array(times), abs(kets) ** 2, kets)

    def _initial(self, start: Any) -> arrays.Complexes:
        if hasattr(start, "isket"):
            start = start.full().ravel() if start.isket else start.full()
        if not (isinstance(start, np.ndarray) and start.dtype.kind == "c"):
            state = np.zeros(len(self), complex)
            state[self._start if start is None else self.index(start)] = 1
            return state
        if start.shape != (len(self),) or not abs(np.linalg.norm(start) - 1) < 1e-8:
            raise ValueError(f"start must be a ket of norm 1 on these {len(self):,} states")
        return start.astype(complex)

    def _excitations(self, given: Any, kind: _core.Particles) -> list[int]:
        is_named = isinstance(given, str | Set) or (
            checks.is_list(given) and all(isinstance(each, str) for each in given)
        )
        if self._port.encoding is not None and not is_named:
            return list(self._port.configuration(given))
        what, numbers = "the configuration", self._port.graph.names.numbers
        state = sorted(numbers(what, name)[0] for name in names_in(what, given))
        if kind != _core.Particles.bosons and len(set(state)) < len(state):
            raise ValueError(f"{what} {checks.brief(given)} repeats a clip, as only bosons can")
        return state


@locked
def _walker_of(source: Any, beta: float | None) -> Walker:
    agent = Agent(source, policy=Proportional(), seed=0) if isinstance(source, Memory) else source
    if not isinstance(agent, WalkAgent):
        raise TypeError(
            f"source is {checks.brief(source)}; give a meps.Memory or an agent with one"
        )
    walker = walker_of(agent)
    if beta is None:
        return walker
    if not isinstance(walker.settings.policy, Softmax):
        raise ValueError("beta is for a softmax agent, and these weights are h; leave it out")
    return walker.changed(policy=Softmax(beta))


def _all_states(clips: int, excitations: int, kind: _core.Particles) -> list[list[int]]:
    are_bosons = kind == _core.Particles.bosons
    most = _core.max_bodies if are_bosons else min(clips, _core.max_bodies)
    count = checks.whole("excitations", excitations, 0, most)
    size = math.comb(clips + count - 1 if are_bosons else clips, count)
    limit = min(_core.max_states, _core.max_stored_excitations // max(count, 1))
    if size > limit:
        raise ValueError(
            f"{count} excitations on {clips:,} clips have {size:,} states, and no backend holds "
            f"more than {limit:,}; give the starting configurations instead"
        )
    return _core.all_states(clips, count, kind)
