"""An agent's settings, and what it has learned, in stored form."""

import dataclasses
from typing import Any

import numpy as np

from meps import checks
from meps.rules import Average, Baseline, Proportional, Settings, Softmax
from meps.storage.container import typed

_RULES = {
    "softmax": Softmax,
    "proportional": Proportional,
    "baseline": Baseline,
    "average": Average,
}
_COUNTERS = ("updates", "walks")
_ARRAYS: dict[str, tuple[type[np.generic], tuple[int, ...]]] = {
    **dict.fromkeys(("tails", "stamps", "sizes", "heads", "lit_at", "random"), (np.uint64, ())),
    **dict.fromkeys(("references", "h", "uses", "successes", "baselines"), (np.float64, ())),
    **dict.fromkeys(("glowing", "last_path"), (np.uint64, (3,))),
}
"""The type of each, and the shape of its rows."""


def stored_settings(settings: Settings) -> dict[str, Any]:
    state = dataclasses.asdict(settings)
    for name, kind in _RULES.items():
        for role in ("policy", "update"):
            if isinstance(getattr(settings, role), kind):
                state[role]["kind"] = name
    if settings.initial_h is not None:
        state["initial_h"] = checks.number("initial_h", settings.initial_h)
    return state


def restored_settings(state: dict[str, Any]) -> dict[str, Any]:
    """Return the options for `Agent`."""
    options = {field.name: state[field.name] for field in dataclasses.fields(Settings)}
    for role in ("policy", "update"):
        if options[role] is not None:
            kind = _RULES[checks.choice(role, options[role]["kind"], _RULES)]
            options[role] = kind(**{f.name: state[role][f.name] for f in dataclasses.fields(kind)})
    return options


def stored_state(state: dict[str, Any]) -> dict[str, Any]:
    """Take the core's state."""
    return {name: state[name] for name in _COUNTERS} | {
        name: np.asarray(state[name], dtype).reshape(-1, *row)
        for name, (dtype, row) in _ARRAYS.items()
    }


def restored_state(state: dict[str, Any]) -> dict[str, Any]:
    """Check types and shapes. The core checks the values against the memory before it uses any."""
    arrays = {name: typed(name, state[name], dtype, *row) for name, (dtype, row) in _ARRAYS.items()}
    if len(arrays["random"]) != 4 or len(arrays["lit_at"]) != len(arrays["glowing"]):
        raise ValueError("the random state or the glow has the wrong length")
    return arrays | {name: checks.whole(name, state[name], 0) for name in _COUNTERS}
