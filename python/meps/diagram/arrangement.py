"""Puts clips in columns, and each hyperedge as a junction in a gap between two."""

import bisect
import collections
import itertools
import statistics
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple, TypeVar

from meps.agent import Agent
from meps.diagram.selection import Edge, Selection
from meps.explain.layout import printable
from meps.explain.outcomes import Clips
from meps.memory import Hyperedge, Memory

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_WHOLE_LAYER = 32
"""A layer of up to this many clips is shown whole, in the memory's order.
Of a larger one, only the clips of the drawn hyperedges are."""
_LONGEST_LABEL = 48
_MOST_STEPS = 40
_Item = TypeVar("_Item")


class Node(NamedTuple):
    label: str
    name: str
    excited: bool


class Junction(NamedTuple):
    tail: list[tuple[int, int]]
    """The column and row of each clip."""
    head: list[tuple[int, int]]
    h: float
    label: str
    color: str
    """Hyperedges with one head share it."""
    on_path: bool


class Diagram(NamedTuple):
    """Each column's nodes, and each gap's junctions, are spread evenly from top to bottom."""

    titles: list[str]
    columns: list[list[Node]]
    gaps: list[list[Junction]]
    caption: str
    highlights: bool
    """Whether it shows a deliberation, before which all else fades."""


def arrange(
    agent: Agent,
    selection: Selection,
    path: Iterable[Hyperedge] | None = None,
    percept: Iterable[str] = (),
) -> Diagram:
    memory, names = agent.memory, agent.memory._names
    taken = _steps(agent, path or ())
    steps = dict(itertools.islice(taken.items(), _MOST_STEPS))
    edges = list(dict.fromkeys([*steps, *selection.edges]))
    excited = {*names.numbers("the percept", percept), *_clips(steps)}

    titles, columns, partial = _columns(memory, edges)
    column_of = {clip: number for number, column in enumerate(columns) for clip in column}
    gaps: list[list[Edge]] = [[] for _ in columns[1:]]
    for edge in edges:
        ends = max(column_of[c] for c in edge.tail) + min(column_of[c] for c in edge.head)
        gaps[min(ends // 2, len(gaps) - 1)].append(edge)
    _untangle(columns, gaps, partial)

    place = {clip: (x, y) for x, column in enumerate(columns) for y, clip in enumerate(column)}
    heads = {head: n for n, head in enumerate(dict.fromkeys(e.head for gap in gaps for e in gap))}

    is_long = sum(map(len, taken.values())) > 1

    def junction(edge: Edge) -> Junction:
        # A single clip keeps its colour from leaf to leaf.
        shade = place[edge.head[0]][1] if len(edge.head) == 1 else heads[edge.head]
        label = _figure(edge.h)
        if edge in steps and is_long:
            label = f"step {steps[edge][0]}{'+' if steps[edge][1:] else ''}: {label}"
        tail, head = ([place[clip] for clip in end] for end in (edge.tail, edge.head))
        return Junction(tail, head, edge.h, label, PALETTE[shade % len(PALETTE)], edge in steps)

    def node(clip: int) -> Node:
        name = printable(names.name(clip))
        return Node(shortened(name), name, clip in excited)

    return Diagram(
        titles,
        [list(map(node, column)) for column in columns],
        [list(map(junction, gap)) for gap in gaps],
        _caption(memory, selection, len(edges), len(steps), len(taken)),
        path is not None,
    )


def shortened(name: str) -> str:
    """Cut from the middle, since the start names the observable and the end its value."""
    half = _LONGEST_LABEL // 2
    return name if len(name) <= _LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _figure(h: float) -> str:
    return f"{h:,.0f}" if 1000 <= abs(h) < 1e7 else f"{h:.3g}"


def _clips(edges: Iterable[Edge]) -> set[int]:
    return {clip for edge in edges for clip in (*edge.tail, *edge.head)}


def _steps(agent: Agent, path: Iterable[Hyperedge]) -> dict[Edge, list[int]]:
    """Return the numbers of the steps that took each hyperedge."""
    names, steps = agent.memory._names, collections.defaultdict(list)
    for number, (tail, head) in enumerate(path, 1):
        ends = tuple(names.numbers("the tail", tail)), tuple(names.numbers("the head", head))
        steps[Edge(*ends, agent.h(*map(names.names, ends)))].append(number)
    return steps


def _caption(memory: Memory, selection: Selection, shown: int, steps: int, taken: int) -> str:
    if shown == memory.num_parameters:
        return "All hyperedges are shown."
    walk = "the walk" if steps == taken else f"the walk's first {steps} hyperedges of {taken:,}"
    parts = [walk] * bool(steps) + [selection.basis] * (shown > steps)
    what = ", and ".join(parts) or "hyperedges"
    return f"{what.capitalize()}: {shown:,} shown, {memory.num_parameters - shown:,} hidden."


def _columns(
    memory: Memory, edges: Sequence[Edge]
) -> tuple[list[str], list[list[int]], list[bool]]:
    """Return each column's title and clips, and whether their order is free."""
    sizes, used = memory._names.layer_sizes, _clips(edges)
    if len(sizes) == 1:
        columns = _by_depth(edges, used, set(memory._actions))
        titles = [""] * (len(columns) - 1) + ["Actions"]
        return titles, columns, [True] * len(columns)
    titles, columns, ordered = [], [], sorted(used)
    ends = itertools.accumulate(sizes, initial=0)
    for depth, (start, stop) in enumerate(itertools.pairwise(ends)):
        part = ordered[bisect.bisect_left(ordered, start) : bisect.bisect_left(ordered, stop)]
        columns.append(list(range(start, stop)) if stop - start <= _WHOLE_LAYER else part)
        title = "Hidden layer" if len(sizes) == 3 else f"Hidden layer {depth}"
        title = {0: "Percepts", len(sizes) - 1: "Actions"}.get(depth, title)
        is_whole = len(columns[-1]) == stop - start
        titles.append(title if is_whole else f"{title} ({len(part):,} of {stop - start:,})")
    return titles, columns, [size > _WHOLE_LAYER for size in sizes]


def _by_depth(edges: Sequence[Edge], used: Set[int], actions: Set[int]) -> list[list[int]]:
    """With no layers, a column holds the clips that are equally far from those no head holds."""
    left, columns = set(used - actions), []
    reached = left - {clip for edge in edges for clip in edge.head if clip not in edge.tail}
    while left:
        # A cycle has no start, so the strongest hyperedge that is left gives it one.
        starts = (left.intersection(edge.tail) for edge in edges)
        reached = reached or next(filter(None, starts), set(left))
        columns.append(sorted(reached))
        left -= reached
        reached = left & {
            c for edge in edges if not reached.isdisjoint(edge.tail) for c in edge.head
        }
    return [*(columns or [[]]), sorted(used & actions)]


def _untangle(columns: list[list[int]], gaps: list[list[Edge]], free: list[bool]) -> None:
    """Move each free clip towards its junctions, a few times over."""
    for _ in range(3):
        _sort_junctions(columns, gaps)
        pulls = collections.defaultdict(list)
        for gap in gaps:
            for edge, height in _heights(gap):
                for clip in (*edge.tail, *edge.head):
                    pulls[clip].append(height)
        middles = {clip: statistics.fmean(heights) for clip, heights in pulls.items()}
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
