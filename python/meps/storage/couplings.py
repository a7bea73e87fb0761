"""A coupling in stored form, with the Gymnasium spaces that it joins."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from meps._cases.spaces import CaseSpace, ClassSpace
from meps._encoding.coupling import Coupling, Spaces, changed, encoding_of
from meps._encoding.labelled import Labelled
from meps._encoding.sources import Sources
from meps._encoding.spaces import carrier, require_spelt_out
from meps._encoding.text import LeftOut
from meps._util import checks
from meps.storage import tables
from meps.storage.memories import texts

_SPACES = ("observation_space", "action_space")
_FLAGS = ("bounded_below", "bounded_above")


def stored(coupling: Coupling) -> dict[str, Any]:
    encoding = encoding_of(coupling)
    return (
        stored_spaces(encoding.spaces)
        | {
            "percepts": encoding.percept_groups,
            "actions": encoding.action_groups,
            "bins": encoding.observation.bins,
            "action_bins": encoding.action.bins,
            "guesses": encoding.guesses,
            "by_name": encoding.by_name,
        }
        | (
            {"first_sight": encoding.first_sight}
            if any(f.is_open for f in encoding.observation.factors)
            else {}
        )
    )


def restored(state: dict[str, Any], sources: Sources) -> Coupling:
    options = {name: state[name] for name in ("percepts", "actions", "bins", "action_bins")}
    require_spelt_out(options["bins"])
    require_spelt_out(options["action_bins"])
    options["first_sight"] = state.get("first_sight", False)
    coupling = Coupling(carrier(*restored_spaces(state)), guess=state["guesses"], **options)
    by_name = checks.flag("by_name", state.get("by_name", False))
    return changed(coupling, by_name=by_name, sources=sources)


def stored_spaces(both: Spaces) -> dict[str, Any]:
    return dict(zip(_SPACES, map(stored_space, both), strict=True))


def restored_spaces(state: dict[str, Any]) -> Spaces:
    return Spaces(*(restored_space(state[name]) for name in _SPACES))


def stored_space(space: gym.Space[Any]) -> dict[str, Any]:
    match space:
        case CaseSpace():
            return tables.stored_cases(space)
        case ClassSpace():
            return tables.stored_classes(space)
        case LeftOut():
            return {"kind": "left out"}
        case Labelled():
            return {
                "kind": "labelled",
                "labels": list(map(str, space.labels)),
                "start": space.start,
            }
        case spaces.Discrete():
            return {"kind": "Discrete", "n": np.asarray(space.n), "start": space.start}
        case spaces.MultiDiscrete():
            return {"kind": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
        case spaces.MultiBinary():
            return {"kind": "MultiBinary", "n": space.n}
        case spaces.Box():
            state = {"kind": "Box", "low": space.low, "high": space.high}
            # A Box of integers cannot show by its bounds that it has none.
            if space.dtype.kind != "f" and not space.is_bounded():
                state |= {name: np.asarray(getattr(space, name)) for name in _FLAGS}
            return state
        case spaces.Tuple():
            return {"kind": "Tuple", "parts": list(map(stored_space, space.spaces))}
    if not isinstance(space, spaces.Dict):
        raise TypeError(
            f"cannot save the space {checks.brief(space)}; use Discrete, MultiDiscrete, "
            "MultiBinary, Box, Tuple or Dict"
        )
    parts = list(map(stored_space, space.spaces.values()))
    return {"kind": "Dict", "keys": _storable(space.spaces), "parts": parts}


def _storable(keys: Iterable[Any]) -> list[Any]:
    for key in keys:
        if not isinstance(key, str | int | np.integer):
            raise TypeError(f"cannot save a Dict space with the key {key!r}; use text or integers")
    return list(keys)


def _start(start: Any, sizes: Any) -> Any:
    """Gymnasium takes values that run past the end of their type, and wraps them around."""
    if np.any(start > np.iinfo(sizes.dtype).max - (sizes - 1)):
        raise ValueError(f"a space's values do not fit into {sizes.dtype}")
    return start


def _restored_box(state: dict[str, Any]) -> spaces.Box:
    box = spaces.Box(state["low"], state["high"], dtype=state["low"].dtype)
    for name in state.keys() & set(_FLAGS):
        if state[name].dtype != bool or state[name].shape != box.shape:
            raise ValueError(f"{name} must hold a truth value for each component of the Box")
        setattr(box, name, state[name])
    return box


def restored_space(state: dict[str, Any]) -> gym.Space[Any]:
    match state["kind"]:
        case "cases":
            return tables.restored_cases(state)
        case "classes":
            return tables.restored_classes(state)
        case "left out":
            return LeftOut()
        case "labelled":
            return Labelled(texts(state["labels"]), start=state["start"])
        case "Discrete":
            n = state["n"]
            return spaces.Discrete(n.item(), start=_start(state["start"], n), dtype=n.dtype)
        case "MultiDiscrete":
            nvec = state["nvec"]
            return spaces.MultiDiscrete(nvec, nvec.dtype, start=_start(state["start"], nvec))
        case "MultiBinary":
            return spaces.MultiBinary(state["n"])
        case "Box":
            return _restored_box(state)
        case "Tuple":
            return spaces.Tuple(map(restored_space, state["parts"]))
        case "Dict":
            parts = map(restored_space, state["parts"])
            return spaces.Dict(list(zip(_storable(state["keys"]), parts, strict=True)))
    raise ValueError(f"the space {checks.brief(state['kind'])} is unknown")
