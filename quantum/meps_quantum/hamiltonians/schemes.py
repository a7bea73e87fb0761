"""The five ways in which a Hamiltonian agent turns h-values into clicks."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._graph.clips import braced
from meps._util import checks
from meps._walk.walker import Walker
from meps_quantum.arrays import Floats
from meps_quantum.hamiltonians import in_qutip, lindblad, sectors
from meps_quantum.hamiltonians.in_qutip import BACKENDS, Backend
from meps_quantum.hamiltonians.sectors import Clips, NumberedPhases, Particles, Sector, SectorCache

SchemeName: TypeAlias = Literal["forward", "restart", "literal", "lindblad", "staged"]

OPTIONS = {
    "forward": ("particles", "dt", "measurements", "post_select"),
    "restart": ("particles", "dt"),
    "literal": ("particles", "dt", "measurements", "post_select"),
    "lindblad": ("coherence",),
    "staged": ("coherence", "dt", "measurements"),
}
"""What each scheme takes, besides phases and a backend."""
MAX_DT, MAX_MEASUREMENTS, MAX_COHERENCE = 1e3, 10**6, 1e4


@dataclasses.dataclass(frozen=True)
class Scheme:
    name: SchemeName
    backend: Backend
    particles: Particles = "bosons"
    dt: float = 1.0
    measurements: int = 64
    post_select: bool = False
    coherence: float = 1.0

    @classmethod
    def of(cls, name: SchemeName, backend: Backend, given: dict[str, Any]) -> Self:
        """Check the options. One that is None has its default."""
        checks.choice("scheme", name, OPTIONS)
        checks.choice("backend", backend, BACKENDS)
        given = {option: value for option, value in given.items() if value is not None}
        if strays := given.keys() - OPTIONS[name]:
            raise ValueError(
                f"the scheme {name!r} has no {min(strays)}; it takes {', '.join(OPTIONS[name])}"
            )
        if name == "restart":
            given |= {"measurements": 1, "post_select": True}
        if name == "staged":
            given = {"coherence": 0.0} | given
            checks.number("coherence", given["coherence"], 0, 1)
            if backend != "native":
                raise ValueError("the scheme 'staged' has a closed form; use backend=\"native\"")
        raw = cls(name, backend, **given)
        sectors.particle_kind(raw.particles)
        return dataclasses.replace(
            raw,
            dt=checks.number("dt", raw.dt, 1e-12, MAX_DT),
            measurements=checks.whole("measurements", raw.measurements, 1, MAX_MEASUREMENTS),
            post_select=checks.flag("post_select", raw.post_select),
            coherence=checks.number("coherence", raw.coherence, 0, MAX_COHERENCE),
        )

    @property
    def options(self) -> dict[str, Any]:
        return {option: getattr(self, option) for option in OPTIONS[self.name]}

    @property
    def is_few_body(self) -> bool:
        """Whether H is that of Equation (4), the same for every percept."""
        return self.name in ("restart", "literal")


class Space(NamedTuple):
    sector: Sector
    finals: NDArray[np.intp]
    """The states whose action modes spell an action."""
    readouts: list[Clips]
    """That action, for each of them."""


class Deliberation(NamedTuple):
    """One run from a percept, with all its outcomes."""

    space: Space
    start: int
    clicks: Floats
    """By final state."""
    currents: Floats
    """By element of the sector."""


class Model:
    """A scheme on one memory and coupling. Copies of an agent share it, with its sectors."""

    def __init__(self, scheme: Scheme, phases: NumberedPhases) -> None:
        self.scheme, self.phases = scheme, phases
        self._particles = sectors.particle_kind(scheme.particles)
        self._normalisation = (
            _core.Normalisation.overall if scheme.is_few_body else _core.Normalisation.by_source
        )
        self._places: SectorCache[tuple[Clips, Clips], tuple[Space, int]] = SectorCache()
        self._shared: SectorCache[Clips, list[Space]] = SectorCache()
        self._has_warned = self._has_warned_of_silence = False

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.scheme, self.phases)

    def deliberate(self, walker: Walker, percept: Clips, masked: Sequence[int]) -> Deliberation:
        space, start = self.place(walker, percept, masked)
        scheme, sector = self.scheme, space.sector
        weights = self.weights(walker, sector)
        if scheme.name == "lindblad":
            clicks, currents = lindblad.solve(sector, weights, scheme.coherence, scheme.backend)
        else:
            run = (sector.amplitudes(weights), start, scheme.dt, scheme.measurements)
            if scheme.backend == "qutip":
                clicks, currents = in_qutip.stroboscope(sector, *run)
            else:
                clicks, currents = sector.core.stroboscope(*run)
        return Deliberation(space, start, clicks[space.finals], currents)

    def warn_of_silence(self, click: float) -> None:
        """Once, since copies share the model."""
        if not self._has_warned_of_silence:
            self._has_warned_of_silence = True
            advice = "" if self.scheme.post_select else "post_select=True, or "
            sectors.warn(
                f"a run clicks with probability {click:.2g}, so the agent mostly acts at random "
                f"and learns nothing; try {advice}another dt or scheme"
            )

    def weights(self, walker: Walker, sector: Sector) -> Floats:
        return sector.core.weights(walker.core, self._normalisation)

    def place(self, walker: Walker, percept: Clips, masked: Sequence[int]) -> tuple[Space, int]:
        """Return the percept's space, and its state in that."""
        key = (percept, tuple(masked))
        if (found := self._places.get(key)) is None:
            try:
                found = self._explore(walker, *key)
            except _core.TooLargeError as error:
                advice = 'scheme="forward"' if self.scheme.is_few_body else "a classical meps.Agent"
                clips = braced(map(walker.graph.names.name, percept))
                raise ValueError(
                    f"the walk from {clips} has {error}, which is past every backend; use {advice}"
                ) from None
            self._places.add(key, found, None if self.scheme.is_few_body else found[0].sector)
        return found

    def _explore(self, walker: Walker, percept: Clips, masked: Clips) -> tuple[Space, int]:
        def search(starts: Sequence[Sequence[int]], scope: _core.Scope) -> Sector:
            return Sector(walker.graph, starts, scope, self._particles, self.phases, masked=masked)

        if not self.scheme.is_few_body:
            scope = _core.Scope.walk if self.scheme.name == "lindblad" else _core.Scope.forward
            return self._space(walker, search([percept], scope)), 0
        shared = self._shared.get(masked) or []
        for space in shared:
            if (start := space.sector.core.find(percept)) is not None:
                return space, start
        # Sorted, so that a seed's choices do not depend on which percept came first.
        states = sorted(search([percept], _core.Scope.both_ways).states())
        space = self._space(walker, search(states, _core.Scope.both_ways))
        self._shared.add(masked, [*shared, space], space.sector)
        return space, states.index(list(percept))

    def _space(self, walker: Walker, sector: Sector) -> Space:
        self._has_warned = self._has_warned or sector.warn_of_parity()
        port, finals, readouts = walker.port, [], []
        read = port.read_clips
        for state in np.flatnonzero(sector.ends).tolist():
            readout = tuple(sorted(read.intersection(sector.core.state(state))))
            try:
                port.require_action(readout)
            except _core.WalkError:
                continue
            finals.append(state)
            readouts.append(readout)
        return Space(sector, np.array(finals, np.intp), readouts)
