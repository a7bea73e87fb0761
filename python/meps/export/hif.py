"""The Hypergraph Interchange Format."""

import bisect
import functools
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple

from meps._additive.agent import ValueAgent, action_clips_of, count_rules
from meps._additive.rule_agent import RuleAgent
from meps._base.agent import HValueAgent
from meps._graph.memory import Memory
from meps._util import checks, locking
from meps._walk.agent import as_agent
from meps._walk.base import walker_of
from meps._walk.updates import Average
from meps._walk.walker import Walker
from meps.explain.ranking import ranked_edges
from meps.storage import formats
from meps.storage.atomic import replacing

MAX_WHOLE = 200_000
"""A memory with more hyperedges is not written whole."""


class _Hypergraph(NamedTuple):
    metadata: dict[str, Any]
    nodes: Iterable[tuple[str, int, bool]]
    """The name, the layer, and whether it is an action."""
    edges: Iterable[dict[str, Any]]
    """The attributes, which include "h"."""
    ends: Iterable[tuple[Sequence[str], Sequence[str]]]
    """The tail and the head of each edge."""


@locking.locked
def write_hif(
    agent: HValueAgent | Memory, path: str | os.PathLike[str], *, top: int | None = None
) -> None:
    """Write a memory as a directed, weighted hypergraph in the Hypergraph Interchange Format.

    HIF is JSON, and ``xgi.read_hif(path)`` reads it. The file has these records.

    ``nodes``
        Each clip's name. Its ``attrs`` give its ``layer``, and whether it is an ``action``.
    ``edges``
        A number, and the h-value as ``weight``. XGI 0.10 drops that field, so ``attrs`` has it too,
        as ``weight`` and ``h``. Under `meps.Average`, ``attrs`` also has ``support`` and
        ``precision``. An edited hyperedge has ``edit``, which is "set", "pinned" or "forbidden".
    ``incidences``
        Each clip of an edge, with the ``direction`` "tail" or "head".
    ``metadata``
        The ``walk`` rule, the memory's number of ``hyperedges``, and how many are ``omitted``.

    For a `meps.ValueAgent`, the edges are its rules, and their ``attrs`` also hold ``lead`` and
    ``support``. The metadata has ``"additive": true`` in place of ``walk``. An edge with the empty
    tail has only the incidences of its head.

    Args:
        agent: An agent with h-values, a leaf of its history, or a `meps.Memory`.
        path: The file to write.
        top: How many of the strongest rules to write. By default, a memory of up to 200,000
            hyperedges is written whole. Of a larger one, only the hyperedges that have learned are
            written, or a value agent's first 200,000 rules, with a warning.

    Raises:
        TypeError: If the agent has no h-values.
        ValueError: If the file's name suggests another format, or ``top`` is below 1.
        OSError: If the file cannot be written.

    Example:
        >>> import json, pathlib, tempfile
        >>> import meps
        >>> memory = meps.Memory([["rain", "sun"], ["coat", "hat"]], io=[(1, 1)])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     meps.export.write_hif(memory, path := pathlib.Path(folder, "memory.json"))
        ...     len(json.loads(path.read_text())["edges"])
        4
    """
    formats.HIF.require_name(path)
    top = None if top is None else checks.whole("top", top, 1)
    if isinstance(agent, ValueAgent):
        metadata, nodes, edges, ends = _of_additive(agent, top)
    else:
        walker = walker_of(as_agent(agent, Memory, ValueAgent))
        metadata, nodes, edges, ends = _of_walk(walker, top)
    records = {
        "nodes": (
            {"node": name, "attrs": {"layer": layer, "action": is_action}}
            for name, layer, is_action in nodes
        ),
        # XGI reads nothing of an edge but its attrs.
        "edges": (
            {"edge": number, "weight": own["h"], "attrs": {"h": own["h"], "weight": own["h"]} | own}
            for number, own in enumerate(edges)
        ),
        "incidences": (
            {"edge": number, "node": clip, "direction": direction}
            for number, pair in enumerate(ends)
            for direction, end in zip(("tail", "head"), pair, strict=True)
            for clip in end
        ),
    }
    with replacing(path) as file:
        file.write(f'{{"network-type": "directed",\n"metadata": {json.dumps(metadata)}'.encode())
        for key, listed in records.items():
            _write_list(file, key, listed)
        file.write(b"}\n")


def _of_additive(agent: ValueAgent, top: int | None) -> _Hypergraph:
    rules, total = agent.rules(top=top or MAX_WHOLE), count_rules(agent)
    if top is None and len(rules) < total:
        checks.warn(f"the agent has {total:,} rules; writing the first {MAX_WHOLE:,}, or give top=")
    elif not rules:
        checks.warn("no hyperedge has learned, so there is none to write")
    percepts = sorted(frozenset().union(*{rule.tail for rule in rules}))
    about: dict[str, Any] = {"additive": True, "hyperedges": total, "omitted": total - len(rules)}
    if isinstance(agent, RuleAgent):
        about["intercepts"] = agent.intercepts
    return _Hypergraph(
        about,
        [(c, 0, False) for c in percepts] + [(c, 1, True) for c in action_clips_of(agent)],
        (dict(itertools.islice(rule._asdict().items(), 2, None)) for rule in rules),
        ((sorted(rule.tail), sorted(rule.head)) for rule in rules),
    )


def _of_walk(walker: Walker, top: int | None) -> _Hypergraph:
    graph, total = walker.graph, walker.memory.num_parameters
    is_whole = top is None and total <= MAX_WHOLE and not graph.names.open_groups
    tails, heads, *values = (column.tolist() for column in ranked_edges(walker.core, top=top)[:5])
    rows = dict(zip(zip(tails, heads, strict=True), zip(*values, strict=True), strict=True))
    if is_whole:
        rows |= _unlearned(walker, rows.keys())
    elif top is None and len(rows) < total and not graph.names.open_groups:
        checks.warn(
            f"the memory has {total:,} hyperedges, over {MAX_WHOLE:,}; writing only the "
            f"{len(rows):,} that have learned"
        )
    elif not rows:
        checks.warn("no hyperedge has learned, so none is among the strongest")

    tail_clips, head_clips = map(functools.cache, (graph.edges.tail, graph.edges.head))
    ends = [(tail_clips(tail), head_clips(head)) for tail, head in rows]
    used = {clip for tail, head in ends for clip in (*tail, *head)}
    clips = range(len(graph.names)) if is_whole else sorted(used)
    name = functools.cache(graph.names.name)
    return _Hypergraph(
        {"walk": graph.walk, "hyperedges": total, "omitted": total - len(rows)},
        _nodes(walker, clips),
        _edges(walker, rows),
        ((list(map(name, tail)), list(map(name, head))) for tail, head in ends),
    )


def _unlearned(walker: Walker, known: Any) -> dict[tuple[int, int], tuple[float, ...]]:
    return {
        (tail.number, head.number): (walker.h(tail.names, head.names), 0, 0)
        for tail, head in walker.graph.every_edge()
        if (tail.number, head.number) not in known
    }


def _nodes(walker: Walker, clips: Iterable[int]) -> Iterator[tuple[str, int, bool]]:
    names, actions = walker.graph.names, set(walker.graph.actions)
    layer_ends = list(itertools.accumulate(names.layer_sizes))
    for clip in clips:
        yield names.name(clip), bisect.bisect(layer_ends, clip), clip in actions


def _edges(
    walker: Walker, rows: Mapping[tuple[int, int], tuple[float, ...]]
) -> Iterator[dict[str, Any]]:
    counted = isinstance(walker.settings.update, Average)
    for edge, (h, uses, successes) in rows.items():
        counts = {"support": int(uses), "precision": successes / uses} if counted and uses else {}
        yield {"h": h} | counts | checks.given(edit=walker.kind_of(edge))


def _write_list(file: BinaryIO, key: str, records: Iterable[dict[str, Any]]) -> None:
    """One record at a time, since all of them at once would take many times the agent's RAM."""
    file.write(f',\n"{key}": ['.encode())
    for number, record in enumerate(records):
        file.write(f"{',' if number else ''}\n{json.dumps(record)}".encode())
    file.write(b"\n]")
