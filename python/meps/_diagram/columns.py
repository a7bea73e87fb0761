"""Puts clips in columns and hyperedges in the gaps between, in an order with few crossings."""

import bisect
import collections
import graphlib
import itertools
import statistics
from collections.abc import Sequence, Set
from typing import NamedTuple, TypeVar

from meps._diagram.selection import Edge
from meps._graph.graph import Graph
from meps.explain.outcomes import Clips

_Item = TypeVar("_Item")


class Grid(NamedTuple):
    titles: list[str]
    columns: list[list[int]]
    gaps: list[list[Edge]]


def grid(
    graph: Graph, edges: Sequence[Edge], clips: Set[int], starts: Set[int], whole: int
) -> Grid:
    """Place the hyperedges and `clips`, which include theirs.

    A layer of up to `whole` clips is shown whole, in the memory's order. With no layers, a cycle
    begins at the `starts` if it can.
    """
    sizes = graph.names.layer_sizes
    if len(sizes) == 1:
        actions = clips & set(graph.actions)
        columns = [*(_by_depth(edges, clips - actions, starts) or [[]]), sorted(actions)]
        titles, free = [""] * (len(columns) - 1) + ["Actions"], [True] * len(columns)
    else:
        ordered, free = sorted(clips), [size > whole for size in sizes]
        columns = [
            ordered[bisect.bisect_left(ordered, start) : bisect.bisect_left(ordered, stop)]
            if stop - start > whole
            else list(filter(graph.names.is_made, range(start, stop)))
            for start, stop in itertools.pairwise(itertools.accumulate(sizes, initial=0))
        ]
        titles = [_title(depth, len(column), sizes) for depth, column in enumerate(columns)]
    return placed(titles, columns, edges, free)


def placed(
    titles: list[str], columns: list[list[int]], edges: Sequence[Edge], free: list[bool]
) -> Grid:
    """Put each hyperedge in a gap, and reorder the columns that are `free`."""
    column_of = {clip: number for number, column in enumerate(columns) for clip in column}
    gaps: list[list[Edge]] = [[] for _ in columns[1:]]
    for edge in edges:
        ends = max(column_of[c] for c in edge.tail) + min(column_of[c] for c in edge.head)
        gaps[min(ends // 2, len(gaps) - 1)].append(edge)
    _untangle(columns, gaps, free)
    return Grid(titles, columns, gaps)


def _title(depth: int, shown: int, sizes: Sequence[int]) -> str:
    title = "Hidden layer" if len(sizes) == 3 else f"Hidden layer {depth}"
    title = {0: "Percepts", len(sizes) - 1: "Actions"}.get(depth, title)
    return title if shown == sizes[depth] else f"{title} ({shown:,} of {sizes[depth]:,})"


def _by_depth(edges: Sequence[Edge], clips: Set[int], starts: Set[int]) -> list[list[int]]:
    """Without cycles every hyperedge leads onward. With them, columns count steps from a start."""
    sources: dict[int, set[int]] = {clip: set() for clip in clips}
    for edge in edges:
        for clip in (clips & set(edge.head)) - set(edge.tail):
            sources[clip] |= clips & set(edge.tail)
    order, columns = graphlib.TopologicalSorter(sources), []
    try:
        order.prepare()
    except graphlib.CycleError:
        left = set(clips)
        reached = {clip for clip in clips if clip in starts or not sources[clip]}
        while left:
            # What no start leads to begins at the strongest hyperedge that is left.
            reached = reached or next(filter(None, (left & set(e.tail) for e in edges)), set(left))
            columns.append(sorted(reached))
            left -= reached
            reached = {clip for clip in left if sources[clip] & reached}
        return columns
    while ready := order.get_ready():
        columns.append(sorted(ready))
        order.done(*ready)
    return columns


def _untangle(columns: list[list[int]], gaps: list[list[Edge]], free: list[bool]) -> None:
    """Move each free clip towards its junctions, a few times over."""
    for _ in range(3):
        _sort_junctions(columns, gaps)
        pulls = collections.defaultdict(list)
        for gap in gaps:
            for edge, height in _heights(gap):
                for clip in (*edge.tail, *edge.head):
                    pulls[clip].append(height)
        middles = collections.defaultdict(float, {c: statistics.fmean(h) for c, h in pulls.items()})
        for column in itertools.compress(columns, free):
            column.sort(key=middles.__getitem__)
    _sort_junctions(columns, gaps)


def _sort_junctions(columns: list[list[int]], gaps: list[list[Edge]]) -> None:
    heights = dict(itertools.chain.from_iterable(map(_heights, columns)))

    def middle(clips: Clips) -> float:
        return statistics.fmean(map(heights.__getitem__, clips))

    for gap in gaps:
        gap.sort(key=lambda edge: (middle(edge.head), edge.head, middle(edge.tail)))


def _heights(items: Sequence[_Item]) -> list[tuple[_Item, float]]:
    return [(item, (row + 0.5) / len(items)) for row, item in enumerate(items)]
