"""A picture of a memory, with its labels and colours, ready for any way of drawing it."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from meps._diagram.columns import grid
from meps._diagram.routes import Link, routes
from meps._diagram.selection import Edge, Selection
from meps._graph.memory import Hyperedge, Memory
from meps._util.layout import percent, printable
from meps._walk.walker import Walker
from meps.explain import hidden

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

WHOLE_LAYER = 32
"""Of a larger layer, only the clips that take part are shown."""
_LONGEST_LABEL = 48
_MOST_STEPS = 40
_MOST_BYSTANDERS = 12
"""A larger percept shows only its clips that a drawn hyperedge holds."""


@dataclass(frozen=True)
class Node:
    label: str
    name: str
    excited: bool


@dataclass(frozen=True)
class Junction:
    edge: Edge
    tail: list[Link]
    head: list[Link]
    label: str
    color: str
    """Hyperedges with one head share it."""
    on_path: bool


@dataclass(frozen=True)
class Diagram:
    """Each column's nodes, and each gap's junctions, are spread evenly from top to bottom."""

    titles: list[str]
    columns: list[list[Node]]
    gaps: list[list[Junction]]
    rows: float
    """The height that it needs, in rows of boxes."""
    caption: str
    highlights: bool
    """Whether it shows a deliberation, before which all else fades."""
    signed: bool = False
    """Whether junctions hold leads in place of h-values, so that a negative one is as strong."""
    quantity: str = ""
    """What junctions hold, if it is neither of those."""


def arrange(
    walker: Walker,
    selection: Selection,
    path: Iterable[Hyperedge] | None = None,
    percept: Iterable[str] = (),
    whole: int = WHOLE_LAYER,
    probabilities: Sequence[float] = (),
    assumed: bool = False,
) -> Diagram:
    """`probabilities` are those of the path's steps. They are `assumed` if no percept is known."""
    graph, names = walker.graph, walker.graph.names
    taken = _steps(walker, path or ())
    steps = dict(itertools.islice(taken.items(), _MOST_STEPS))
    edges = list(dict.fromkeys([*steps, *selection.edges]))
    perceived = set(names.numbers("the percept", percept))
    excited = perceived | _clips(steps)
    clips = _clips(edges) | (perceived if len(perceived) <= _MOST_BYSTANDERS else set())
    latest = [walker.graph.edges.tail(tail) for tail, _, _ in walker.core.last_path()[:1]]
    starts = perceived.union(*([edge.tail for edge in steps][:1] or latest))

    titles, columns, gaps = placed = grid(graph, edges, clips, starts, whole)
    links, rows = routes(placed)
    heads = {head: n for n, head in enumerate(dict.fromkeys(e.head for gap in gaps for e in gap))}
    is_long = sum(map(len, taken.values())) > 1
    untaught = walker.untaught()
    unsure = (c for edge in edges for c in (*edge.tail, *edge.head) if c in untaught)
    excited_by = hidden.excited_by(walker.core, graph, unsure)

    def junction(edge: Edge) -> Junction:
        # A single clip keeps its colour from leaf to leaf.
        shade = edge.head[0] - graph.actions[0] if len(edge.head) == 1 else heads[edge.head]
        label = figure(edge.h)
        if edge in steps and (is_long or probabilities):
            numbers = [
                f"{number} ({percent(probabilities[number - 1])})" if probabilities else str(number)
                for number in steps[edge][:3]
            ] + ["…"] * (len(steps[edge]) > 3)
            label = f"step{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {label}"
        found = walker.core.find(edge.tail, edge.head)
        if found and (kind := walker.kind_of(found[:2])) in ("pinned", "forbidden"):
            label += f", {kind}"
        return Junction(edge, *links[edge], label, PALETTE[shade % len(PALETTE)], edge in steps)

    label_of = labels(names.name(clip) for column in columns for clip in column)

    def node(clip: int) -> Node:
        name = names.name(clip)
        label = label_of[name]
        if name in excited_by:
            (clearest,) = labels([hidden.in_words(excited_by[name][:1])]).values()
            label += f" ← {clearest}"
        return Node(label, printable(name), clip in excited)

    caption = _caption(walker.memory, selection, len(edges), len(steps), len(taken))
    if steps and probabilities:
        caption += " In brackets, each step's probability"
        caption += " if no other clip is excited." if assumed else "."
    if excited_by:
        caption += " ← shows what really excites an untaught clip."

    return Diagram(
        titles,
        [list(map(node, column)) for column in columns],
        [list(map(junction, gap)) for gap in gaps],
        rows,
        caption,
        path is not None,
    )


def assumed_probabilities(walker: Walker, path: Iterable[Hyperedge]) -> list[float]:
    """Return those of a path's steps, from the fewest clips at which it could have started."""
    start: set[int] = set()
    made: set[int] = set()
    numbered = []
    for tail, head in itertools.starmap(walker.edge, path):
        ends = walker.graph.edges.tail(tail), walker.graph.edges.head(head)
        start |= set(ends[0]) - made
        made.update(ends[1])
        numbered.append(walker.core.find(*ends))
    return walker.core.step_probabilities(sorted(start), [], list(filter(None, numbered)))


def labels(names: Iterable[str]) -> dict[str, str]:
    """Shorten long names, unless two would then be alike.

    The middle goes, since the start names the observable and the end its value.
    """
    half, full = _LONGEST_LABEL // 2, {name: printable(name) for name in names}
    short = {
        name: text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"
        for name, text in full.items()
    }
    uses = collections.Counter(short.values())
    return {name: text if uses[text] == 1 else full[name] for name, text in short.items()}


def figure(h: float, sign: str = "-") -> str:
    """With the `sign` "+", a positive number shows its sign too."""
    return f"{h:{sign},.0f}" if 999.5 <= abs(h) < 1e7 else f"{h:{sign}.3g}"


def _clips(edges: Iterable[Edge]) -> set[int]:
    return {clip for edge in edges for clip in (*edge.tail, *edge.head)}


def _steps(walker: Walker, path: Iterable[Hyperedge]) -> dict[Edge, list[int]]:
    """Return the numbers of the steps that took each hyperedge."""
    edges, steps = walker.graph.edges, collections.defaultdict(list)
    for number, edge in enumerate(itertools.starmap(walker.edge, path), 1):
        ends = tuple(edges.tail(edge[0])), tuple(edges.head(edge[1]))
        steps[Edge(*ends, walker.h_of(edge))].append(number)
    return steps


def _caption(memory: Memory, selection: Selection, shown: int, steps: int, taken: int) -> str:
    if shown == memory.num_parameters:
        return "All hyperedges are shown."
    walk = "the walk" if steps == taken else f"the walk's first {steps} hyperedges of {taken:,}"
    parts = [walk] * bool(steps) + [selection.basis] * (shown > steps)
    what = ", and ".join(parts) or "hyperedges"
    return f"{what.capitalize()}: {shown:,} shown, {memory.num_parameters - shown:,} hidden."
