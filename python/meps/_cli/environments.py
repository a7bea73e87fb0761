"""The agent that `meps train` makes for a Gymnasium environment."""

import importlib
import math
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps._base.agent import family_maker
from meps._cases.spaces import require_few_tails
from meps._encoding.bins import Bins
from meps._encoding.spaces import has_box, leaves, unbinned
from meps._encoding.text import is_text
from meps._training import seeding
from meps._util import registry
from meps._util.imports import importing_from
from meps.tables import quantiles

_DEFAULTS: dict[str, Any] = {"bodies": 2, "bins": 6, "glow_damping": 0.1}
"""For a family that has such options, and does not choose them itself."""
_OF_THE_PAPER = {"beta", "glow_damping", "forgetting"}
_SAMPLED_STEPS = 2_000

VALUE = "value"


def make(name: str) -> gym.Env[Any, Any]:
    try:
        if ":" in name:
            # As in a sweep, the module that registers it may be the user's own.
            with importing_from(Path.cwd()):
                importlib.import_module(name.partition(":")[0])
        return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        hint = "" if ":" in name else " If a package registers it, write PACKAGE:ID."
        raise ValueError(
            f"{name!r} is no file, nor an environment that can be made: {error}{hint}"
        ) from None


def harmless(env_id: str | None) -> str | None:
    """Return an id from a file unless it needs an import, since a file must never run code."""
    return env_id if env_id and ":" not in env_id and env_id in gym.registry else None


def default_family(env: gym.Env[Any, Any], given: dict[str, Any]) -> str:
    """The paper's agent is for the papers' tasks, and for whoever sets one of its parameters."""
    is_of_a_paper = env.spec is not None and env.spec.namespace == "meps"
    return registry.DEFAULT if is_of_a_paper or given.keys() & _OF_THE_PAPER else VALUE


def agent_for(env: gym.Env[Any, Any], family: str, seed: int, given: dict[str, Any]) -> Any:
    make, known = family_maker(family)
    if strays := given.keys() - set(known or given):
        option = min(strays).replace("_", "-")
        raise ValueError(f"the family {family!r} has no option --{option}; leave it out")
    defaults = {} if family == VALUE else _DEFAULTS
    if any(map(is_text, leaves(env.observation_space))):
        # Such observations, as in MiniGrid, are taken whole and at first sight.
        defaults = {
            name: value for name, value in defaults.items() if name not in ("bins", "bodies")
        }
    options = {name: value for name, value in defaults.items() if name in (known or ())} | given
    try:
        if bins := options.pop("bins", None):
            if family == VALUE:
                options["bins"] = bins
            elif has_box(env.observation_space):
                options["bins"] = _quantile_edges(env, bins, options.get("bodies", 1), seed)
            if has_box(env.action_space) and "action_bins" in (known or ()):
                options["action_bins"] = bins
        return make(env, seed=seed, **options)
    except TypeError as error:
        raise ValueError(str(error)) from None


def _quantile_edges(env: gym.Env[Any, Any], bins: int, bodies: int, seed: int) -> Bins:
    """A Box's bounds are often infinite or far too wide, so random play shows where values lie."""
    space = env.observation_space
    # Before flattening, which would take long for a picture.
    parts = sum(math.prod(each.shape or ()) for each in leaves(space))
    require_few_tails(parts, range(1, bodies + 1), "use a smaller observation")
    flat = unbinned(space, "obs")
    with seeding.seeded(env, seed):
        env.action_space.seed(seed)
        seen = [flat.numbers(env.reset(seed=seed)[0])]
        for _ in range(_SAMPLED_STEPS):
            observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
            seen.append(flat.numbers(env.reset()[0] if terminated or truncated else observation))
    components = np.array(seen, float).T[[factor.cuts is not None for factor in flat.factors]]
    return [_edges(values, bins) for values in components]


def _edges(values: NDArray[np.float64], bins: int) -> list[float]:
    finite = values[np.isfinite(values)]
    # Infinite values take part as numbers beyond all others, so that they can have a bin.
    beyond = min(2 * float(np.abs(finite).max(initial=0)) + 1, np.finfo(float).max)
    return [-math.inf, *quantiles.cuts(values.clip(-beyond, beyond), bins), math.inf]
