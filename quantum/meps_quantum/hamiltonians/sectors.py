"""The states that a percept can reach, and the matrix elements of the hyperedges between them."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from meps import OneOf, _core
from meps._encoding.ports import Port
from meps._graph.clips import braced
from meps._graph.graph import Graph
from meps._graph.memory import Hyperedge
from meps._util import checks
from meps._walk.walker import Walker
from meps.explain.walks import MAX_GUESSES
from meps_quantum.arrays import Floats
from meps_quantum.extra import library

Particles: TypeAlias = Literal["bosons", "hard_core", "fermions"]
Phases: TypeAlias = Mapping[Any, float]
"""By (tail, head)."""
Clips: TypeAlias = tuple[int, ...]
NumberedPhases: TypeAlias = dict[tuple[Clips, Clips], float]
Key = TypeVar("Key")
Value = TypeVar("Value")

_CACHED = 2**22
"""Sectors are dropped once they hold this many states and elements together."""


class QuantisationWarning(UserWarning):
    """A memory has no faithful quantum counterpart, or its agent hardly ever clicks.

    It has three causes.

    - A Hamiltonian uses the hyperedges alone, and the memory has a walk rule that it cannot follow.
      That is any but ``"free"`` and ``"feed_forward"``, unless every tail is a whole percept.
    - A term changes the number of fermions by an odd amount, as a hyperedge from two clips to one
      does. Parity superselection forbids that.
    - Fewer than 5% of a `HamiltonianAgent`'s runs click, so that it mostly acts at random.
    """

    __module__ = "meps_quantum"


def warn(message: str) -> None:
    checks.warn(message, QuantisationWarning)


def warn_of_walk_rule(graph: Graph) -> None:
    if graph.walk in ("free", "feed_forward"):
        return
    # In classic Projective Simulation every tail is a whole percept, so the rule adds nothing.
    if len(layers := graph.names.layers) == 2 and isinstance(graph.edges, _core.DeclaredEdges):
        groups = layers[0]
        if all(isinstance(group, OneOf) and group.required for group in groups):
            return
    warn(
        f"the walk rule {graph.walk!r} has no Hamiltonian counterpart, so the hyperedges alone "
        "are used: each acts wherever its tail is excited, and leaves other excitations be"
    )


def particle_kind(particles: object) -> _core.Particles:
    kinds = _core.Particles.__members__
    return kinds[checks.choice("particles", particles, kinds)]


def numbered_phases(walker: Walker, phases: Phases | None, name: str = "phases") -> NumberedPhases:
    """With another ``name``, take any other number for each hyperedge."""
    unit, each = ("radians", "a phase") if name == "phases" else ("numbers", f"one of {name}")
    if not isinstance(phases, Mapping | None):
        raise TypeError(
            f"{name} is {checks.brief(phases)}; give a dict from (tail, head) to {unit}"
        )
    result = {}
    for edge, phase in (phases or {}).items():
        if not (isinstance(edge, tuple) and len(edge) == 2):
            raise TypeError(f"{name} has the key {checks.brief(edge)}; give (tail, head)")
        walker.h(*edge)
        tail, head = (tuple(walker.graph.names.numbers(name, end)) for end in edge)
        result[tail, head] = checks.number(each, phase)
    return result


def named_phases(graph: Graph, phases: NumberedPhases) -> dict[Hyperedge, float]:
    name = graph.names.name
    return {(tuple(map(name, t)), tuple(map(name, h))): each for (t, h), each in phases.items()}


class Sector:
    """A basis, and elements <target| term |source> = factor. It holds no h-values.

    Raises `_core.TooLargeError` as soon as the search passes a limit.
    """

    def __init__(
        self,
        graph: Graph,
        starts: Sequence[Sequence[int]],
        scope: _core.Scope,
        particles: _core.Particles,
        phases: NumberedPhases,
        *,
        masked: Sequence[int] = (),
        max_excitations: int | None = None,
    ) -> None:
        self.graph, self.particles = graph, particles
        self.core = _core.Sector(graph.core, starts, scope, particles, masked, max_excitations)
        self.sources = self.core.sources().astype(np.intp)
        self.targets = self.core.targets().astype(np.intp)
        self.ends = self.core.ends().astype(bool)
        self._factors: NDArray[Any] = self.core.factors()
        if phases:
            by_term = np.array([phases.get(edge, 0.0) for edge in self.terms])
            self._factors = self._factors * np.exp(1j * by_term)[self.core.term()]

    def __len__(self) -> int:
        return len(self.core)

    @functools.cached_property
    def terms(self) -> list[tuple[Clips, Clips]]:
        edges = self.graph.edges
        return [(tuple(edges.tail(t)), tuple(edges.head(h))) for t, h, _ in self.core.terms()]

    def states(self) -> Iterable[list[int]]:
        return map(self.core.state, range(len(self)))

    def occupation(self, name: str) -> Floats:
        """Return each state's number of excitations on a clip."""
        if not isinstance(name, str):
            raise TypeError(f"clip is {checks.brief(name)}; give the name of one clip")
        (clip,) = self.graph.names.numbers("clip", name)
        clips, starts = self.core.excitations()
        before = np.concatenate([[0.0], np.cumsum(clips == clip)])
        return np.diff(before[starts])

    def amplitudes(self, weights: Floats) -> NDArray[Any]:
        """Return the elements of H below its conjugate, for the elements' classical weights."""
        amplitudes: NDArray[Any] = np.sqrt(weights) * self._factors
        return amplitudes

    def matrix(self, amplitudes: NDArray[Any]) -> Any:
        """Return H as a SciPy sparse array."""
        entries = (amplitudes.astype(complex), (self.targets, self.sources))
        half = library("scipy.sparse").csr_array(entries, shape=(len(self), len(self)))
        return half + half.conj().T

    def warn_of_parity(self) -> bool:
        """Return whether there was cause."""
        if self.particles != _core.Particles.fermions:
            return False
        sizes = np.diff(self.core.excitations()[1])
        odd = np.flatnonzero((sizes[self.sources] + sizes[self.targets]) % 2)
        if odd.size:
            tail, head = self.terms[self.core.term()[odd[0]]]
            warn(
                f"a ({len(tail)}, {len(head)}) hyperedge changes the number of fermions by an odd "
                "amount, which parity superselection forbids in nature"
            )
        return bool(odd.size)


def classical_sector(
    graph: Graph, start: Clips, scope: _core.Scope, phases: NumberedPhases, masked: Sequence[int]
) -> Sector:
    """Return the states of the classical walk from a configuration, or of its first hop."""
    try:
        return Sector(graph, [start], scope, _core.Particles.bosons, phases, masked=masked)
    except _core.TooLargeError as error:
        raise ValueError(
            f"the walk from {braced(map(graph.names.name, start))} has {error}, which is too many "
            "to simulate; use a classical meps.Agent"
        ) from None


class SectorCache(Generic[Key, Value]):
    """A dict of things that hold sectors, which empties itself when those grow too large."""

    def __init__(self) -> None:
        self._held: dict[Key, Value] = {}
        self._size = 0

    def get(self, key: Key) -> Value | None:
        return self._held.get(key)

    def add(self, key: Key, value: Value, sector: Sector | None) -> None:
        """``sector`` is the one that the value holds, unless that has been counted before."""
        if self._size > _CACHED:
            self._held, self._size = {}, 0
        self._held[key] = value
        # Arrays and dicts cost something, however small the sector.
        self._size += 32 if sector is None else len(sector) + len(sector.sources) + 96


def guesses(port: Port, sector: Sector | None, masked: list[int]) -> list[list[Clips]]:
    """Return the equally likely values of each action factor, for a run that has no click."""
    if sector is None:
        return port.guesses(masked)
    if port.encoding is None:
        # With no space of actions, the heads say which clips make one together.
        heads = {port.action_clips.intersection(head) for _, head in sector.terms}
        if actions := sorted(tuple(sorted(head)) for head in heads if head):
            return [actions]
    return port.choices(masked)


def every_action(choices: Sequence[Sequence[Clips]]) -> list[Clips]:
    if (count := math.prod(map(len, choices))) > MAX_GUESSES:
        raise ValueError(f"any of {count:,} actions may follow, which is too many to list")
    return [tuple(sorted(itertools.chain(*each))) for each in itertools.product(*choices)]
