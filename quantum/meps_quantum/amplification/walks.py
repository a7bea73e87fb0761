"""The classical walk's exact policy, and its paths given the action that it ends in."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._walk.walker import Walker
from meps_quantum.arrays import Floats, drawn
from meps_quantum.hamiltonians import lindblad, sectors
from meps_quantum.hamiltonians.sectors import Clips, Sector, SectorCache

_UNFINISHED = 1e-18
"""Less probability than this is not walked any further."""


class Chain(NamedTuple):
    """What a percept's walks can meet. It holds no h-values."""

    actions: dict[Clips, int]
    """Their numbers, by readout."""
    sector: Sector | None
    """None where the agent guesses."""
    finals: NDArray[np.intp]
    action_of: NDArray[np.intp]
    """By final state."""


class Policy(NamedTuple):
    chain: Chain
    probabilities: Floats
    """By action."""
    endings: Floats
    """By final state."""
    flows: Floats
    """By element: how often a walk takes it."""

    def light(self, walker: Walker, action: int) -> None:
        """Draw one of the walks that end in the action, by its probability, and let it glow."""
        chain, core = self.chain, walker.core
        if chain.sector is None or not self.probabilities[action]:
            core.light_nothing()
            return
        final = chain.finals[drawn(self.endings * (chain.action_of == action), core.uniform())]
        chain.sector.core.light_inferred_path(core, self.flows, 0, int(final))


class Walks:
    """For one memory and coupling. Copies of an agent share it, with its sectors."""

    def __init__(self) -> None:
        self._chains: SectorCache[tuple[Clips, Clips], Chain] = SectorCache()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Walks, ()

    def policy(self, walker: Walker, percept: Clips, masked: Sequence[int] = ()) -> Policy:
        with walker.graph.names.in_errors():
            chain = self.chain(walker, percept, masked)
            count = len(chain.actions)
            if chain.sector is None:
                return Policy(chain, np.full(count, 1 / count), np.zeros(0), np.zeros(0))
            endings, flows = _walked(walker, chain.sector)
        endings = endings[chain.finals]
        return Policy(
            chain, np.bincount(chain.action_of, endings, count).astype(float), endings, flows
        )

    def chain(self, walker: Walker, percept: Clips, masked: Sequence[int] = ()) -> Chain:
        key = (percept, tuple(masked))
        if (found := self._chains.get(key)) is None:
            found = _chain(walker, percept, list(masked))
            self._chains.add(key, found, found.sector)
        return found


def _chain(walker: Walker, percept: Clips, masked: list[int]) -> Chain:
    port, sector, finals = walker.port, None, np.zeros(0, np.intp)
    if not walker.core.has_tails(percept) and (choices := port.guesses(masked)):
        readouts = sectors.every_action(choices)
    else:
        sector = sectors.classical_sector(walker.graph, percept, _core.Scope.walk, {}, masked)
        finals, read = np.flatnonzero(sector.ends), port.read_clips
        states = map(sector.core.state, finals.tolist())
        readouts = [tuple(sorted(read.intersection(each))) for each in states]
    actions = dict(zip(sorted(set(readouts)), itertools.count()))
    for readout in actions:
        port.require_action(readout)
    return Chain(actions, sector, finals, np.array([actions[each] for each in readouts], np.intp))


def _walked(walker: Walker, sector: Sector) -> tuple[Floats, Floats]:
    """Return the probability of ending in each state, and the flow along each element."""
    weights = sector.core.weights(walker.core, _core.Normalisation.by_source)
    here, endings, flows = np.zeros(len(sector)), np.zeros(len(sector)), np.zeros(len(weights))
    here[0] = 1
    for _ in range(walker.settings.walk_limit + 1):
        endings += here * sector.ends
        here[sector.ends] = 0
        if here.sum() < _UNFINISHED:
            break
        moved = weights * here[sector.sources]
        flows += moved
        here = np.bincount(sector.targets, moved, len(sector)).astype(float)
    if endings.sum() < 1 - 1e-9:
        lindblad.require_way_out(sector, weights)
        raise lindblad.endless(sector)
    return endings, flows
