"""Why a Hamiltonian agent would take an action: where the probability flowed."""

import collections
import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from meps._graph.clips import ClipSet
from meps._util.layout import Block, joined, percent
from meps.explain.explanation import Verdict, chain_dict, named, part, told
from meps_quantum.hamiltonians.schemes import Deliberation
from meps_quantum.hamiltonians.sectors import Clips

_NOISE = 1e-13
"""Currents this far below the strongest are rounding."""


class InferredChain(NamedTuple):
    """A path that the probability currents suggest, though no measurement has observed it.

    You do not make one: a `CurrentExplanation` holds them.

    Attributes:
        steps: For each step, the clips that it leaves and those that it reaches.
        probability: The probability that the agent takes the action and infers this path.
        against: For each step, whether it crosses a hyperedge from head to tail. Such a step gets
            no glow.
    """

    steps: tuple[tuple[ClipSet, ClipSet], ...]
    probability: float
    against: tuple[bool, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class CurrentExplanation(Verdict):
    """The reasons for an action of a Hamiltonian agent, which say where the probability flowed.

    You do not make one: `HamiltonianAgent.explain` returns it. An action is given as the set of its
    clips.

    Attributes:
        percept: The clips that the observation excites.
        action: The action that is explained.
        probabilities: The probability of each action, the likeliest first.
        click_probability: The probability that one run ends in an action.
        post_selected: Whether runs are repeated until one clicks. Currents and chains then count
            per click.
        currents: The net probability that flows along each hyperedge from tail to head, the
            strongest first.
        chains: The likeliest `InferredChain` objects that lead to the action, the likeliest first.
    """

    click_probability: float
    post_selected: bool
    currents: dict[tuple[ClipSet, ClipSet], float]
    chains: tuple[InferredChain, ...]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "click_probability": self.click_probability,
            "post_selected": self.post_selected,
            "currents": [
                {"tail": sorted(tail), "head": sorted(head), "current": current}
                for (tail, head), current in self.currents.items()
            ],
            "chains": [
                chain_dict(steps, p) | {"against": list(against)}
                for steps, p, against in self.chains
            ],
        }

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        if (click := self.click_probability) < 0.9995:
            otherwise = "acts at random, and learns nothing"
            if self.post_selected and click:
                otherwise = "starts again"
            yield Block(f"A run clicks with probability {click:.3g}. Else the agent {otherwise}.")
        yield self._actions_block()
        if self.chains:
            title = f"Likeliest inferred paths to {named(self.action)}"
            yield Block(title, (), list(map(_row, self.chains)))
        if self.currents:
            rows = [
                ([f"{current:+.3g}"], [_arrow(edge)])
                for edge, current in itertools.islice(self.currents.items(), self._top)
            ]
            title = f"Probability currents{' per click' if self.post_selected else ''}"
            yield Block(part(title, len(rows), len(self.currents)), (), rows)


def _row(chain: InferredChain) -> tuple[list[str], list[str]]:
    remarks = [" (against a hyperedge)" if each else "" for each in chain.against]
    return [percent(chain.probability)], told(chain.steps, remarks)


def _arrow(edge: tuple[ClipSet, ClipSet]) -> str:
    return f"{joined(edge[0])} -> {joined(edge[1])}"


def net_currents(run: Deliberation, scale: float) -> dict[tuple[ClipSet, ClipSet], float]:
    sector = run.space.sector
    names, terms = sector.graph.names.names, sector.terms
    sums = np.bincount(sector.core.term(), run.currents, len(terms))
    strongest = np.argsort(-abs(sums), kind="stable")
    # Where clicks are rare, the currents that carry them are far below the strongest.
    kept = strongest[abs(sums[strongest]) > _NOISE * min(abs(sums).max(initial=0), scale)]
    return {(names(terms[i][0]), names(terms[i][1])): float(sums[i] / scale) for i in kept}


def inferred_chains(
    run: Deliberation, readout: Clips, scale: float, top: int
) -> Iterator[InferredChain]:
    """Yield the likeliest of the paths that the agent draws backwards, best first."""
    sector, currents = run.space.sector, run.currents
    forwards = currents > 0
    into = np.where(forwards, sector.targets, sector.sources)
    out_of = np.where(forwards, sector.sources, sector.targets)
    totals = np.bincount(into, abs(currents), len(sector))
    totals[run.start] += 1
    order = np.argsort(into, kind="stable")
    bounds = np.searchsorted(into[order], np.arange(len(sector) + 1))
    names, term = sector.graph.names.names, sector.core.term()

    def step(element: int) -> tuple[ClipSet, ClipSet]:
        tail, head = map(names, sector.terms[term[element]])
        return (tail, head) if forwards[element] else (head, tail)

    # Each entry is minus a probability, the state reached or -1 once whole, and the elements.
    heap: list[tuple[float, int, tuple[int, ...]]] = [
        (-float(click) / scale, int(final), ())
        for final, click, each in zip(run.space.finals, run.clicks, run.space.readouts, strict=True)
        if each == readout and click > 0
    ]
    heapq.heapify(heap)
    visits: collections.Counter[int] = collections.Counter()
    while heap and visits[-1] < top:
        key, state, path = heapq.heappop(heap)
        visits[state] += 1
        if state < 0:
            against = tuple(not forwards[element] for element in path)
            yield InferredChain(tuple(map(step, path)), -key, against)
        elif visits[state] <= top:
            if state == run.start:
                heapq.heappush(heap, (key / float(totals[state]), -1, path))
            for i in order[bounds[state] : bounds[state + 1]].tolist():
                if abs(currents[i]) > _NOISE * totals[state]:
                    share = float(abs(currents[i]) / totals[state])
                    heapq.heappush(heap, (key * share, int(out_of[i]), (i, *path)))
