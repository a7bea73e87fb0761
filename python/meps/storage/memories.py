"""A memory in stored form. It is rebuilt by the constructors that check a user's own."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from meps import _core
from meps._graph.clips import ClipNames, Group, OneOf, Phrases, SomeOf
from meps._graph.first_sight import FirstSight
from meps._graph.graph import Graph
from meps._graph.memory import Memory, graph_of, memory_of
from meps._util import checks
from meps.storage.container import typed

_GROUPS = {"one_of": OneOf, "phrases": Phrases, "some_of": SomeOf}


def stored(memory: Memory) -> dict[str, Any]:
    graph = graph_of(memory)
    state: dict[str, Any] = {
        "layers": [list(map(_stored_group, layer)) for layer in graph.names.layers],
        "walk": memory.walk,
        "couple_out": memory.couple_out,
        "exclusive": memory.exclusive,
    }
    if isinstance(graph.edges, _core.ListedEdges):
        _, edges, initial_h = graph.recipe
        sides = list(itertools.chain.from_iterable(edges))
        state |= {
            "hyperedges": "listed",
            "sizes": np.array(list(map(len, sides)), np.uint8).reshape(-1, 2),
            "clips": np.fromiter(itertools.chain.from_iterable(sides), np.uint32),
            "initial_h": np.array(initial_h, np.float64),
        }
    elif graph.recipe[2] == _core.Reach.anywhere:
        state["hyperedges"] = "unrestricted"
    else:
        return state | {"hyperedges": "declared", "io": [io or None for io in graph.recipe[1]]}
    return state | {"actions": np.array(graph.actions, np.uint32)}


def restored(state: dict[str, Any]) -> Memory:
    layers = [list(map(_restored_group, layer)) for layer in state["layers"]]
    rules = {name: state[name] for name in ("walk", "couple_out", "exclusive")}
    kind = checks.choice("hyperedges", state["hyperedges"], ("declared", "unrestricted", "listed"))
    if kind == "declared":
        return Memory(layers, io=state["io"], **rules)
    names, actions = ClipNames(layers), typed("actions", state["actions"], np.uint32).tolist()
    if kind == "unrestricted":
        named = list(map(names.name, actions))
        return Memory.unrestricted(
            state["layers"][0], actions=named, couple_out=rules["couple_out"]
        )
    sizes = typed("sizes", state["sizes"], np.uint8, 2)
    clips = typed("clips", state["clips"], np.uint32)
    if not sizes.all() or sizes.sum() != len(clips):
        raise ValueError("the hyperedges' sizes do not add up to their clips")
    each = iter(clips.tolist())
    sides = [tuple(itertools.islice(each, size)) for size in sizes.ravel().tolist()]
    edges = list(zip(sides[::2], sides[1::2], strict=True))
    recipe = (names.layer_sizes, edges, typed("initial_h", state["initial_h"], np.float64).tolist())
    return memory_of(Graph(names, _core.ListedEdges, recipe, actions, *rules.values()))


def _stored_group(group: Group) -> Any:
    if isinstance(group, str):
        return group
    kind = next(name for name, each in reversed(_GROUPS.items()) if isinstance(group, each))
    state = {"kind": kind, "name": group.name, "required": group.required}
    if isinstance(group, SomeOf):
        state["cutoff"] = group.cutoff
    if isinstance(values := group.values, range):
        return state | {"range": [values.start, values.stop, values.step]}
    if isinstance(values, FirstSight):
        return state | {"max_values": values.max_values, "seen": list(values.seen)}
    # Only the text of a value names its clip.
    return state | {"values": [f"{value}" for value in values]}


def _restored_group(state: Any) -> Group:
    if isinstance(state, str):
        return state
    kind = _GROUPS[checks.choice("a group's kind", state["kind"], _GROUPS)]
    values: Sequence[object]
    if "seen" in state:
        values = FirstSight(state["max_values"], seen=texts(state["seen"]))
    else:
        values = range(*state["range"]) if "range" in state else texts(state["values"])
    options = {"cutoff": state["cutoff"]} if kind is SomeOf else {}
    group: Group = kind(state["name"], values, required=state["required"], **options)
    return group


def texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError(f"{checks.brief(values)} is no list of text")
    return tuple(values)
