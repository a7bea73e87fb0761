"""Chooses the few hyperedges that a picture has room for."""

import bisect
import itertools
import math
from collections.abc import Iterator, Set
from typing import NamedTuple

from meps._graph.graph import Graph
from meps._walk.walker import Walker
from meps.explain.outcomes import Clips
from meps.explain.ranking import ranked_edges

_MOST_TRIED = 200_000


class Edge(NamedTuple):
    tail: Clips
    head: Clips
    h: float
    """Or its lead, in a picture of an additive memory."""


class Selection(NamedTuple):
    edges: list[Edge]
    basis: str
    """What they are, in words."""


def strongest(walker: Walker, top: int, containing: Set[int] = frozenset()) -> Selection:
    """Return up to `top` hyperedges. Pairs of layers take turns, as their h-values differ."""
    graph, edges = walker.graph, walker.graph.edges
    noun = "hyperedges with the given clips" if containing else "hyperedges"

    def edge(tail: int, head: int) -> Iterator[Edge]:
        ends = tuple(edges.tail(tail)), tuple(edges.head(head))
        fits = containing <= {*ends[0], *ends[1]} and all(map(graph.names.is_made, ends[0]))
        if fits and (h := walker.core.h(*ends)) is not None:
            yield Edge(*ends, h)

    if edges.num_edges <= top:
        every = ((t, h) for t in range(edges.num_tails) for h in range(*edges.heads_of(t)))
        found = [each for numbers in every for each in edge(*numbers)]
        return Selection(sorted(found, key=lambda each: -each.h), f"all {noun}")

    has_learned = len(ranked_edges(walker.core, top=1)[0]) > 0

    def of_pair(pair: int, span: range) -> Iterator[Edge]:
        tails, heads, *_ = ranked_edges(walker.core, top=top, containing=containing, pair=pair)
        numbers = zip(map(int, tails), map(int, heads), strict=True)
        return (
            each for n in (numbers if has_learned else _spread(graph, span)) for each in edge(*n)
        )

    mixed = itertools.zip_longest(*itertools.starmap(of_pair, enumerate(_tails_by_pair(graph))))
    chosen = list(itertools.islice(filter(None, itertools.chain.from_iterable(mixed)), top))
    if not has_learned:
        return Selection(chosen, f"some {noun}, as none has learned")
    basis = "the strongest" if walker.core.knows_all_edges() else "the strongest learned"
    return Selection(chosen, f"{basis} {noun}")


def _tails_by_pair(graph: Graph) -> list[range]:
    """Tails are numbered layer by layer."""
    edges = graph.edges
    starts = itertools.accumulate(graph.names.layer_sizes[: edges.num_layer_pairs - 1])
    tails = range(edges.num_tails)
    cuts = [bisect.bisect_left(tails, start, key=lambda t: edges.tail(t)[0]) for start in starts]
    return list(itertools.starmap(range, itertools.pairwise([0, *cuts, edges.num_tails])))


def _spread(graph: Graph, tails: range) -> Iterator[tuple[int, int]]:
    """Yield distinct hyperedges, such that any first few come from all over the tails."""
    count = len(tails)
    stride = next(n for n in itertools.count(count * 618 // 1000) if math.gcd(n, count) == 1)
    for turn in itertools.count():
        is_over = True
        for number in range(count):
            if turn * count + number >= _MOST_TRIED:
                return
            tail = tails[number * stride % count]
            if turn < len(heads := range(*graph.edges.heads_of(tail))):
                is_over = False
                yield tail, heads[(number + turn) % len(heads)]
        if is_over:
            return
