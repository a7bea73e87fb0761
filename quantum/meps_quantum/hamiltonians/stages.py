"""The scheme "staged": one pair of layers at a time, with a measurement after each.

A stage's Hamiltonian is a star, from the configuration that was measured last to those that its
hyperedges lead to. What a hyperedge leaves behind may record which tail fired. With `coherence` as
the overlap x of any two such records, the star's arm to a configuration has the squared amplitude
(1 - x) Σ w + x |Σ √w e^(iφ)|², summed over the hyperedges into it.
"""

import collections
import heapq
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from meps import _core
from meps._graph.clips import ClipSet
from meps._graph.graph import Graph
from meps._walk.walker import Walker
from meps.explain.walks import MAX_GUESSES
from meps_quantum.arrays import Floats, drawn
from meps_quantum.hamiltonians.explanation import InferredChain
from meps_quantum.hamiltonians.schemes import Scheme
from meps_quantum.hamiltonians.sectors import (
    Clips,
    NumberedPhases,
    Sector,
    SectorCache,
    classical_sector,
)

_DARK = 1e-24
"""A stage that clicks less often than this does so only by rounding."""
_Steps = tuple[tuple[ClipSet, ClipSet], ...]


class Stage(NamedTuple):
    sector: Sector
    """Its state 0 is the centre of the star."""
    arrivals: Floats
    """By state: its probability, given a click."""
    currents: Floats
    """By element, likewise."""
    click: float


class _Visit(NamedTuple):
    """A stage that the walk may come to."""

    stage: Stage
    seen: Clips
    """The clips of the action that earlier stages have read."""
    probability: float
    at_first_try: float
    """The part of that in which no stage had to be repeated."""


def require_stages(graph: Graph) -> None:
    is_one_hop = len(graph.names.layers) == 2 and graph.couple_out == "first"
    replaces = graph.walk in ("discard_passive", "standard")
    if graph.walk == "free" or not (replaces or is_one_hop):
        raise ValueError(
            f"the scheme 'staged' moves all excitations on by one layer in each stage, which the "
            f'walk rule {graph.walk!r} does not; make the memory with walk="discard_passive"'
        )
    if len(graph.names.layers) > 2 and graph.edges.num_layer_pairs == 1:
        raise ValueError("the scheme 'staged' needs hyperedges that each lead into the next layer")


class Stages:
    """For one memory and coupling. Copies of an agent share it, with its sectors."""

    def __init__(self, scheme: Scheme, phases: NumberedPhases) -> None:
        self._scheme, self._phases = scheme, phases
        self._stars: SectorCache[tuple[Clips, Clips], Sector] = SectorCache()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Stages, (self._scheme, self._phases)

    def walk(self, walker: Walker, percept: Clips, masked: Sequence[int]) -> tuple[Clips, float]:
        """Run the stages and light a path. Return the readout, and the expected shots."""
        core, read = walker.core, walker.port.read_clips
        at, seen, path, shots = percept, set[int](), [], 0.0
        for _ in walker.graph.names.layers[1:]:
            stage = self._stage(walker, at, masked)
            sector, state = stage.sector, drawn(stage.arrivals, core.uniform())
            inflows = np.maximum(stage.currents, 0) * (sector.targets == state)
            path.append(sector.core.edge(drawn(inflows, core.uniform())))
            at, shots = tuple(sector.core.state(state)), shots + 1 / stage.click
            seen |= read.intersection(at)
            if sector.ends[state]:
                break
        walker.port.require_action(readout := tuple(sorted(seen)))
        _core.light_path(core, path)
        return readout, shots

    def readouts(
        self, walker: Walker, percept: Clips, masked: Sequence[int]
    ) -> tuple[dict[Clips, float], float]:
        """Return the probability of each, and that no stage has to be repeated."""
        result: dict[Clips, float] = collections.defaultdict(float)
        click = 0.0
        for visit in self._visits(walker, percept, masked):
            stage = visit.stage
            click += visit.at_first_try * stage.click * stage.arrivals[stage.sector.ends].sum()
            for state, _, seen in _arrivals(walker, stage, visit.seen, ending=True):
                result[seen] += visit.probability * float(stage.arrivals[state])
            if len(result) > MAX_GUESSES:
                raise ValueError(f"more than {MAX_GUESSES:,} actions may follow, too many to list")
        return dict(sorted(result.items())), min(float(click), 1.0)

    def currents(
        self, walker: Walker, percept: Clips, masked: Sequence[int]
    ) -> dict[tuple[ClipSet, ClipSet], float]:
        """Return the net flow along each hyperedge, strongest first."""
        sums: dict[tuple[int, int, int], float] = collections.defaultdict(float)
        for stage, _, probability, _ in self._visits(walker, percept, masked):
            # In a star each hyperedge has one element, in the order of the terms.
            flows = (probability * stage.currents).tolist()
            for edge, flow in zip(stage.sector.core.terms(), flows, strict=True):
                sums[edge] += flow
        ranked = sorted(sums.items(), key=lambda each: -abs(each[1]))
        return {walker.graph.named(tail, head): flow for (tail, head, _), flow in ranked if flow}

    def chains(
        self, walker: Walker, percept: Clips, masked: Sequence[int], readout: Clips, top: int
    ) -> list[InferredChain]:
        """Return the likeliest of the paths that `walk` lights with this readout."""

        def onward(at: Clips, before: Clips) -> list[tuple[float, _Steps]]:
            stage, found = self._stage(walker, at, masked), []
            for ending in (True, False):
                for state, following, seen in _arrivals(walker, stage, before, ending=ending):
                    if seen != readout if ending else not set(seen) <= set(readout):
                        continue
                    rests = [(1.0, ())] if ending else onward(following, seen)
                    inflows = np.maximum(stage.currents, 0) * (stage.sector.targets == state)
                    for element in np.flatnonzero(inflows).tolist():
                        share = float(stage.arrivals[state] * inflows[element] / inflows.sum())
                        step = walker.graph.named(*stage.sector.core.edge(element)[:2])
                        found += [(share * p, (step, *rest)) for p, rest in rests]
            return heapq.nlargest(top, found, key=lambda each: each[0])

        return [InferredChain(steps, p, (False,) * len(steps)) for p, steps in onward(percept, ())]

    def _visits(self, walker: Walker, percept: Clips, masked: Sequence[int]) -> Iterator[_Visit]:
        layer: dict[tuple[Clips, Clips], Floats] = {(percept, ()): np.ones(2)}
        while layer:
            before, layer = layer, collections.defaultdict(lambda: np.zeros(2))
            for (at, seen), shares in before.items():
                stage = self._stage(walker, at, masked)
                yield _Visit(stage, seen, *shares.tolist())
                for state, following, read in _arrivals(walker, stage, seen, ending=False):
                    layer[following, read] += shares * (1, stage.click) * stage.arrivals[state]

    def _stage(self, walker: Walker, at: Clips, masked: Sequence[int]) -> Stage:
        sector, scheme = self._star(walker, at, masked), self._scheme
        currents = weights = sector.core.weights(walker.core, _core.Normalisation.by_source)
        if overlap := scheme.coherence:
            amplitudes = sector.amplitudes(weights)
            # Each hyperedge's share of |sum|² is its amplitude's projection on the sum.
            parts = (amplitudes.real, amplitudes.imag) if self._phases else (amplitudes,)
            shares = sum(each * np.bincount(sector.targets, each)[sector.targets] for each in parts)
            currents = (1 - overlap) * weights + overlap * shares
        arrivals = np.bincount(sector.targets, currents, len(sector))
        # Paths that cancel leave rounding, which is no way to arrive.
        arrivals[arrivals < 1e-15 * np.bincount(sector.targets, weights, len(sector))] = 0
        total = float(arrivals.sum())
        turned = math.sin(math.sqrt(total) * scheme.dt) ** 2
        click = -math.expm1(scheme.measurements * math.log1p(-turned)) if turned < 1 else 1.0
        if click < _DARK:
            message = "the stage from {} is dark, and never clicks; change the phases or dt"
            raise _core.WalkError(message, list(at))
        return Stage(sector, arrivals / total, currents / total, click)

    def _star(self, walker: Walker, at: Clips, masked: Sequence[int]) -> Sector:
        key = (at, tuple(masked))
        if (found := self._stars.get(key)) is None:
            found = classical_sector(walker.graph, at, _core.Scope.hop, self._phases, masked)
            if not len(found.sources):
                raise _core.WalkError(
                    "no hyperedge is relevant at {}; add one out of these clips, or mask fewer "
                    "actions",
                    list(at),
                )
            self._stars.add(key, found, found)
        return found


def _arrivals(
    walker: Walker, stage: Stage, seen: Clips, *, ending: bool
) -> Iterator[tuple[int, Clips, Clips]]:
    """Yield each state that ends the walk, or that does not, with its clips and all those read."""
    read = walker.port.read_clips
    for state in np.flatnonzero((stage.arrivals > 0) & (stage.sector.ends == ending)).tolist():
        clips = stage.sector.core.state(state)
        yield state, tuple(clips), tuple(sorted({*seen, *read.intersection(clips)}))
