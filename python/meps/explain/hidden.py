"""What really excites a hidden clip, whatever its name says."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from meps import _core
from meps._graph.clips import ClipSet
from meps._graph.graph import Graph
from meps._util.layout import Block, joined

ExcitedBy: TypeAlias = dict[str, tuple[ClipSet, ...]]
"""By hidden clip, the tails that lead to it most clearly."""

MAX_CLIPS = 40
"""Each costs a pass over the rows that have learned."""
_TAILS = 3
_FAINT = 0.1
"""A lead below this share of the best one is left out."""


def excited_by(core: _core.Agent, graph: Graph, clips: Iterable[int]) -> ExcitedBy:
    distinct: dict[int, None] = {}
    for clip in clips:
        distinct[clip] = None
        if len(distinct) == MAX_CLIPS:
            break
    return {graph.names.name(clip): _tails_of(core, graph, clip) for clip in distinct}


def _tails_of(core: _core.Agent, graph: Graph, clip: int) -> tuple[ClipSet, ...]:
    edges = graph.edges
    layer = bisect.bisect(list(itertools.accumulate(graph.names.layer_sizes)), clip)
    pair = layer - 1 if edges.num_layer_pairs > 1 else None
    # Without pairs of layers, the hyperedges out of the clip are found too.
    tails, heads, _, _, _, *figures = core.strongest_edges(100, [clip], pair)
    rows = zip(*(column.tolist() for column in (tails, heads, *figures)), strict=True)
    found = [(tail, lead, p) for tail, head, lead, p in rows if clip in edges.head(head)]
    clear = [tail for tail, lead, _ in found if lead > 0 and lead >= _FAINT * found[0][1]]
    # Where everything was punished, nothing leads, and yet a tail has its favourite.
    clear = clear or [tail for tail, _, p in found if p > 0.5]
    return tuple(graph.names.names(edges.tail(tail)) for tail in clear[:_TAILS])


def in_words(tails: Iterable[ClipSet]) -> str:
    return ", or ".join(map(joined, tails)) or "no clear rule"


def blocks(found: Mapping[str, Iterable[ClipSet]]) -> Iterator[Block]:
    if found:
        rows = [((), [f"{clip} <- {in_words(tails)}"]) for clip, tails in found.items()]
        yield Block("What really excites the untaught hidden clips", (), rows)
