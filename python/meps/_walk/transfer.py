"""Carries what an agent has learned into another memory, by the names of the clips."""

import bisect
import collections
import functools
import itertools
import math
from collections.abc import Callable, Iterator

from meps._graph.clips import ClipNames, OneOf, size_of
from meps._walk.updates import Average
from meps._walk.walker import Walker
from meps.explain.ranking import ranked_edges

MAX_CARRIED = 5_000_000

_Edge = tuple[int, int]


def carry(source: Walker, target: Walker) -> tuple[int, int]:
    """Fill an untrained walker that has the same settings.

    Returns how many of the source's learned or edited hyperedges found a place, and their number.
    """
    ours, theirs = source.graph, target.graph
    counterparts = _counterparts(ours.names, theirs.names)
    tails_of = functools.cache(lambda tail: counterparts(ours.edges.tail(tail)))
    heads_of = functools.cache(lambda head: counterparts(ours.edges.head(head)))
    marks, known = source.edits.now.edges, ranked_edges(source.core)
    numbers = zip(known.tails.tolist(), known.heads.tolist(), strict=True)
    figures = zip(known.h.tolist(), known.uses.tolist(), known.successes.tolist(), strict=True)
    learned = dict(zip(numbers, figures, strict=True))
    for tail, head in marks.keys() - learned.keys():
        learned[tail, head] = source.h_of((tail, head)), 0.0, 0.0

    origins: dict[_Edge, list[_Edge]] = collections.defaultdict(list)
    for edge in sorted(learned):
        for ends in itertools.product(tails_of(edge[0]), heads_of(edge[1])):
            if (found := target.core.find(*ends)) is not None:
                origins[found[:2]].append(edge)
        if len(origins) > MAX_CARRIED:
            raise ValueError(_too_many())

    _carry_counters(source, target)
    for edge, old in origins.items():
        h, uses, successes = zip(*map(learned.__getitem__, old), strict=True)
        # Rounding must not take a mean below h_min.
        target.core.set_h(*edge, max(math.fsum(h) / len(h), min(h)))
        if isinstance(target.settings.update, Average):
            target.core.set_tally(*edge, sum(uses), sum(successes))
    _carry_edits(source, target, origins)
    _carry_meanings(source, target)
    return len(set(itertools.chain.from_iterable(origins.values()))), len(learned)


def _too_many() -> str:
    return (
        f"what was learned would spread over more than {MAX_CARRIED:,} hyperedges; add fewer "
        "required groups, or give them fewer values"
    )


def _counterparts(ours: ClipNames, theirs: ClipNames) -> Callable[[list[int]], list[list[int]]]:
    """Return the function from a tail or head to those that stand for it in the other memory.

    Every tail and head holds a value of a required group. So where one is new, all its values
    inherit, and where one is gone, the rest of the tail or head still counts.
    """
    gone = [span for _, span in _required_only_in(ours, theirs)]
    added = collections.defaultdict(list)
    for layer, span in _required_only_in(theirs, ours):
        added[layer].append(span)
    if any(math.prod(map(len, spans)) > MAX_CARRIED for spans in added.values()):
        raise ValueError(_too_many())
    layer_ends = list(itertools.accumulate(theirs.layer_sizes))

    def counterparts(clips: list[int]) -> list[list[int]]:
        left = [theirs.number(ours.name(c)) for c in clips if not any(c in span for span in gone)]
        numbers = [number for number in left if number is not None]
        if not numbers or len(numbers) < len(left):
            return []
        spans = added[bisect.bisect(layer_ends, numbers[0])]
        return [sorted([*numbers, *values]) for values in itertools.product(*spans)]

    return counterparts


def _required_only_in(names: ClipNames, other: ClipNames) -> Iterator[tuple[int, range]]:
    for depth, layer in enumerate(names.layers):
        for group in layer:
            if isinstance(group, OneOf) and group.required and group.name not in other.groups:
                first = names.groups[group.name][1]
                span = range(first, first + size_of(group))
                # The other memory may have the same clips without their group.
                if all(other.number(names.name(clip)) is None for clip in span):
                    yield depth, span


def _carry_counters(source: Walker, target: Walker) -> None:
    old, new = source.core.state(), target.core.state()
    names = ["updates", "random"]
    if len(old["baselines"]) == len(new["baselines"]):
        names.append("baselines")
    target.core = target.core.restored(new | {name: old[name] for name in names})


def _carry_edits(source: Walker, target: Walker, origins: dict[_Edge, list[_Edge]]) -> None:
    """Of hyperedges that merge, a ban on any holds for the result, and else a pin."""
    marks, successors = source.edits.now.edges, collections.defaultdict(list)
    for edge, old in origins.items():
        for each in marks.keys() & old:
            successors[each].append(edge)
    carried, strength = target.edits.now.edges, ["set", "pinned", "forbidden"].index
    for each, (kind, h) in marks.items():
        for edge in successors[each]:
            if edge not in carried or strength(kind) > strength(carried[edge][0]):
                carried[edge] = kind, h
    target.edits.now.impose(target.core)


def _carry_meanings(source: Walker, target: Walker) -> None:
    ours, theirs, untaught = source.graph.names, target.graph.names, source.untaught()
    new = {clip for clip in target.untaught() if ours.number(theirs.name(clip)) is None}
    still = {theirs.number(ours.name(clip)) for clip in untaught}
    if len(theirs.layers) > 2:
        target.edits.now.untaught = frozenset(new | (set(target.hidden_clips()) & still))
