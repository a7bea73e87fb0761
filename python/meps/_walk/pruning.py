"""Pruning: the fewest hyperedges that keep an agent's behaviour within a stated loss."""

import collections
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, TypeAlias

from meps import _core
from meps._graph.graph import Graph
from meps._graph.memory import memory_of
from meps._util import checks
from meps._walk.steps import StepTable
from meps._walk.transfer import carry
from meps._walk.walker import Walker
from meps.explain.edits import Pruning
from meps.explain.outcomes import Clips

MAX_OBSERVATIONS = 100_000
MAX_TAILS = 200_000
_NEGLIGIBLE = 1e-12
_LONGEST = 10_000

_Edge: TypeAlias = tuple[int, int]
_Case: TypeAlias = tuple[Clips, Clips]
"""A configuration, and the masked clips."""


def pruned(walker: Walker, observations: Any, masks: Any, max_loss: float) -> Walker:
    table = StepTable(walker, "pruning", "give fewer observations, or prune a smaller memory")
    every = _every_percept(walker)
    if observations is not None:
        cases = _given(walker, observations, masks)
    elif every is None or masks is not None:
        raise ValueError(
            "give the observations on which to measure the loss; an agent lists its own only if "
            f"it has a coupling, at most {MAX_OBSERVATIONS:,} of them, and no masks"
        )
    else:
        cases = dict.fromkeys(every)
    kept = _needed(table, cases, max_loss)
    kept |= walker.edited("pinned")
    _mend_dead_ends(table, kept, [*cases, *(_every_tail(walker) if every is None else every)])
    if not kept:
        raise ValueError("these observations excite no tail, so nothing would be left; give others")

    smaller = Walker(memory_of(_listed(walker.graph, kept)), walker.coupling, walker.settings)
    carry(walker, smaller)
    # An observation at which the original fails has no behaviour to keep.
    losses = [loss for case in cases if (loss := _loss(walker, smaller, case)) is not None]
    total = walker.memory.num_parameters
    smaller.edits.pruning = Pruning(total, len(kept), max(losses, default=0.0), len(losses))
    return smaller


def _every_percept(walker: Walker) -> list[_Case] | None:
    values = [
        [*[()] * f.optional, *((clip,) for clip in range(f.first_clip, f.first_clip + f.num_clips))]
        for f in walker.port.percept_factors
    ]
    if not values or math.prod(map(len, values)) > MAX_OBSERVATIONS:
        return None
    return [(tuple(sorted(sum(each, ()))), ()) for each in itertools.product(*values)]


def _every_tail(walker: Walker) -> list[_Case]:
    """Whatever has a way on holds a tail. So if each tail keeps a way on, everything does."""
    edges, encoding = walker.graph.edges, walker.port.encoding
    if edges.num_tails <= MAX_TAILS:
        tails = (tuple(edges.tail(tail)) for tail in range(edges.num_tails))
        return [(clips, ()) for clips in sorted(tails, key=len)]
    if encoding is not None and encoding.guesses and len(walker.graph.names.layers) == 2:
        return []
    raise ValueError(
        f"the memory has {edges.num_tails:,} tails, and pruning can rule out dead ends for up to "
        f"{MAX_TAILS:,}; narrow it with io or cutoffs, and carry the agent over with transferred()"
    )


def _given(walker: Walker, observations: Any, masks: Any) -> dict[_Case, None]:
    def listed(name: str, items: Any) -> list[Any]:
        if isinstance(items, str | Mapping | Set) or not isinstance(items, Iterable):
            raise TypeError(f"{name} is {checks.brief(items)}; give a list of them")
        return list(itertools.islice(items, 10 * MAX_OBSERVATIONS + 1))

    shown = listed("observations", observations)
    allowed = [None] * len(shown) if masks is None else listed("masks", masks)
    if not 0 < len(shown) <= 10 * MAX_OBSERVATIONS:
        raise ValueError(f"give from 1 to {10 * MAX_OBSERVATIONS:,} observations")
    if len(allowed) != len(shown):
        raise ValueError(f"{len(shown):,} observations have {len(allowed):,} masks; give one each")
    cases: dict[_Case, None] = {}
    for number, (observation, mask) in enumerate(zip(shown, allowed, strict=True)):
        try:
            cases[tuple(walker.port.percept(observation)), tuple(walker.port.masked(mask))] = None
        except (TypeError, ValueError) as error:
            raise type(error)(f"observations[{number}]: {error}") from None
    return cases


def _uses(table: StepTable, case: _Case) -> dict[_Edge, float]:
    """Return how often a walk takes each hyperedge on average."""
    uses: dict[_Edge, float] = collections.defaultdict(float)
    walking = {case[0]: 1.0}
    for _ in range(_LONGEST):
        before, walking = walking, collections.defaultdict(float)
        for clips, mass in before.items():
            for step in table(clips, case[1]):
                uses[step.edge] += mass * step.probability
                if not step.ends and mass * step.probability > _NEGLIGIBLE:
                    walking[step.following] += mass * step.probability
        if not walking:
            break
    return uses


def _needed(table: StepTable, cases: Iterable[_Case], max_loss: float) -> set[_Edge]:
    """Drop the least used first, as long as no case goes over its budget.

    The two agents can be made to walk alike until the original takes a dropped hyperedge. So the
    uses of those bound the probability that their actions differ.
    """
    by_edge = collections.defaultdict(list)
    for number, case in enumerate(cases):
        for edge, uses in _uses(table, case).items():
            by_edge[edge].append((uses, number))
    spent: dict[int, float] = collections.defaultdict(float)
    kept = set()
    for edge in sorted(by_edge, key=lambda edge: max(by_edge[edge])[0]):
        if any(spent[number] + uses > max_loss for uses, number in by_edge[edge]):
            kept.add(edge)
            continue
        for uses, number in by_edge[edge]:
            spent[number] += uses
    return kept


def _mend_dead_ends(table: StepTable, kept: set[_Edge], starts: list[_Case]) -> None:
    """Keep more hyperedges, until every walk from the starts that could end still can."""
    while True:
        size = len(kept)
        for case in list(_stuck(table, kept, starts)):
            others = [step for step in table(*case) if step.edge not in kept]
            if others:
                kept.add(max(others, key=lambda step: step.probability).edge)
        if len(kept) == size:
            return


def _stuck(table: StepTable, kept: set[_Edge], starts: list[_Case]) -> Iterator[_Case]:
    """Give each case that is reached a way on, and yield those whose ways only go in circles."""
    reached, seen = list(dict.fromkeys(starts)), set(starts)
    sources, ending = collections.defaultdict(list), []
    for case in reached:
        steps = table(*case)
        if steps and not any(step.edge in kept for step in steps):
            kept.add(max(steps, key=lambda step: step.probability).edge)
        taken = [step for step in steps if step.edge in kept]
        if not steps or any(step.ends for step in taken):
            ending.append(case)
        for following in ((step.following, case[1]) for step in taken if not step.ends):
            sources[following].append(case)
            if following not in seen:
                seen.add(following)
                reached.append(following)
    can_end = set(ending)
    for case in ending:
        ending += [each for each in dict.fromkeys(sources[case]) if each not in can_end]
        can_end.update(sources[case])
    return (case for case in reached if case not in can_end)


def _listed(graph: Graph, kept: set[_Edge]) -> Graph:
    edges, order = graph.edges, sorted(kept)
    pairs = [(tuple(edges.tail(tail)), tuple(edges.head(head))) for tail, head in order]
    initial_h = [h for _, head in order if (h := edges.initial_h(head)) is not None]
    recipe = (graph.names.layer_sizes, pairs, initial_h)
    rules = (graph.walk, graph.couple_out, graph.exclusive)
    return Graph(graph.names, _core.ListedEdges, recipe, graph.actions, *rules)


def _loss(original: Walker, smaller: Walker, case: _Case) -> float | None:
    """Return the total variation distance between the two distributions of actions."""
    try:
        before = original.walks_without(list(case[1])).endings(case[0]).probabilities
    except _core.WalkError:
        return None
    after = smaller.walks_without(list(case[1])).endings(case[0]).probabilities
    return sum(max(p - after.get(readout, 0.0), 0.0) for readout, p in before.items())
