"""An agent's settings, what it has learned and its history, in stored form."""

import dataclasses
from typing import Any

import numpy as np

from meps._encoding.sources import Sources
from meps._util import checks
from meps._walk.edits import EditLog, Marks
from meps._walk.policies import Proportional, Softmax
from meps._walk.settings import Settings
from meps._walk.updates import Average, Baseline
from meps._walk.walker import EarlierPolicies, Walker
from meps.explain.edits import Kind, Pruning
from meps.storage import couplings, memories
from meps.storage.container import typed

_RULES = {
    "softmax": Softmax,
    "proportional": Proportional,
    "baseline": Baseline,
    "average": Average,
}
_KINDS: tuple[Kind, ...] = ("set", "pinned", "forbidden")
_COUNTERS = ("updates", "walks")
_ARRAYS: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {
    **dict.fromkeys(("tails", "stamps", "sizes", "heads", "lit_at", "random"), (np.uint64, ())),
    **dict.fromkeys(("references", "h", "uses", "successes", "baselines"), (np.float64, ())),
    **dict.fromkeys(("glowing", "last_path"), (np.uint64, (3,))),
}
"""The type of each, and the shape of its rows."""
_HISTORY: dict[type[np.generic], str] = {
    np.uint64: "steps walks edge_ends row_ends path_ends random paths tails heads row_tails stamps",
    np.float64: "rewards returns lengths baselines h uses successes references",
}


def stored(walker: Walker) -> dict[str, Any]:
    state = {
        "memory": memories.stored(walker.memory),
        "coupling": walker.coupling and couplings.stored(walker.coupling),
        "settings": _stored_settings(walker.settings),
        "learned": _stored_state(walker.core.state()),
    }
    if (columns := walker.history_columns()) is not None:
        earlier = [{"until": t, "policy": _stored_rule(p)} for t, p in walker.earlier_policies]
        state["history"] = columns | {"earlier_policies": earlier}
    if walker.edits != EditLog():
        state["edits"] = _stored_edits(walker.edits)
    return state


def restored(state: dict[str, Any], sources: Sources) -> Walker:
    learned = _restored_state(state["learned"])
    walker = Walker(
        memories.restored(state["memory"]),
        None if state["coupling"] is None else couplings.restored(state["coupling"], sources),
        _restored_settings(state["settings"]),
    )
    pairs = walker.graph.edges.num_layer_pairs
    history, policies = (
        _restored_history(state["history"], pairs) if "history" in state else (None, ())
    )
    edits = _restored_edits(state["edits"], walker) if "edits" in state else EditLog()
    walker.resume(learned, history, policies, edits)
    return walker


def _stored_rule(rule: Any) -> dict[str, Any] | None:
    if rule is None:
        return None
    name = next(name for name, kind in _RULES.items() if isinstance(rule, kind))
    return {**dataclasses.asdict(rule), "kind": name}


def _restored_rule(role: str, state: dict[str, Any] | None) -> Any:
    if state is None:
        return None
    kind = _RULES[checks.choice(role, state["kind"], _RULES)]
    return kind(**{field.name: state[field.name] for field in dataclasses.fields(kind)})


def _stored_settings(settings: Settings) -> dict[str, Any]:
    state = dataclasses.asdict(settings)
    state |= {role: _stored_rule(getattr(settings, role)) for role in ("policy", "update")}
    if settings.initial_h is not None:
        state["initial_h"] = checks.number("initial_h", settings.initial_h)
    return state


def _restored_settings(state: dict[str, Any]) -> Settings:
    options = {field.name: state[field.name] for field in dataclasses.fields(Settings)}
    rules = {role: _restored_rule(role, state[role]) for role in ("policy", "update")}
    return Settings(**options | rules)


def _stored_state(state: dict[str, Any]) -> dict[str, Any]:
    """Take the core's state."""
    return {name: state[name] for name in _COUNTERS} | {
        name: np.asarray(state[name], dtype).reshape(-1, *row)
        for name, (dtype, row) in _ARRAYS.items()
    }


def _restored_state(state: dict[str, Any]) -> dict[str, Any]:
    """Check types and shapes. The core checks the values against the memory before it uses any."""
    arrays = {name: typed(name, state[name], dtype, *row) for name, (dtype, row) in _ARRAYS.items()}
    if len(arrays["random"]) != 4 or len(arrays["lit_at"]) != len(arrays["glowing"]):
        raise ValueError("the random state or the glow has the wrong length")
    return arrays | {name: checks.whole(name, state[name], 0) for name in _COUNTERS}


def _restored_history(state: dict[str, Any], pairs: int) -> tuple[dict[str, Any], EarlierPolicies]:
    """Return the columns, whose values the core checks, and the earlier policies."""
    columns = {
        name: typed(f"the history's {name}", state[name], dtype)
        for dtype, names in _HISTORY.items()
        for name in names.split()
    }
    policies = tuple(
        (checks.whole("until", each["until"], 0), _restored_rule("policy", each["policy"]))
        for each in state["earlier_policies"]
    )
    for _, policy in policies:
        checks.instance("an earlier policy", policy, Softmax)
        checks.per_pair("an earlier beta", policy.beta, pairs)
    return columns, policies


def _stored_edits(log: EditLog) -> dict[str, Any]:
    def of(marks: Marks) -> dict[str, Any]:
        untaught = marks.untaught
        return {
            "edges": np.array(list(marks.edges), np.uint64).reshape(-1, 2),
            "kinds": np.array([_KINDS.index(kind) for kind, _ in marks.edges.values()], np.uint8),
            "h": np.array([h for _, h in marks.edges.values()], np.float64),
            "untaught": None if untaught is None else np.array(sorted(untaught), np.uint32),
        }

    return of(log.now) | {
        "earlier": [{"until": until, **of(marks)} for until, marks in log.earlier],
        "pruning": log.pruning and log.pruning._asdict(),
    }


def _restored_edits(state: dict[str, Any], walker: Walker) -> EditLog:
    earlier = tuple(
        (checks.whole("until", each["until"], 1), _restored_marks(each, walker))
        for each in state["earlier"]
    )
    if (pruning := state["pruning"]) is not None:
        before, after, count = (
            checks.whole(name, pruning[name], 0, 2**128)
            for name in ("before", "after", "observations")
        )
        pruning = Pruning(before, after, checks.number("loss", pruning["loss"], 0, 2), count)
    return EditLog(_restored_marks(state, walker), earlier, pruning)


def _restored_marks(state: dict[str, Any], walker: Walker) -> Marks:
    edges = typed("the edited hyperedges", state["edges"], np.uint64, 2).tolist()
    kinds = typed("the kinds of edits", state["kinds"], np.uint8).tolist()
    values = typed("the edits' h", state["h"], np.float64).tolist()
    marks = Marks()
    for (tail, head), kind, h in zip(edges, kinds, values, strict=True):
        if walker.edge(*walker.graph.named(tail, head)) != (tail, head):
            raise ValueError("an edited hyperedge is not in the memory")
        marks.edges[tail, head] = _KINDS[kind], checks.number("an edit's h", h, -1e150, 1e150)
    if state["untaught"] is not None:
        marks.untaught = frozenset(typed("untaught", state["untaught"], np.uint32).tolist())
        if not all(map(walker.hidden_clips().__contains__, marks.untaught)):
            raise ValueError("an untaught clip is not hidden")
    return marks
