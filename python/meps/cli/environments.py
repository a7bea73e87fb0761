"""The agent that `meps train` makes for a Gymnasium environment."""

import math
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from meps.agent import Agent
from meps.bins import Bins
from meps.cases.spaces import require_few_tails
from meps.envs import ComputerMaintenance
from meps.experiments import technician
from meps.rules import Softmax
from meps.sweeps import modules
from meps.tables import quantiles

_SAMPLED_STEPS = 2_000


def make(name: str) -> gym.Env[Any, Any]:
    try:
        if ":" in name:
            # As in a sweep, the module that registers it may be the user's own.
            modules.imported(name.partition(":")[0], Path.cwd())
        return gym.make(name)
    except (gym.error.Error, ImportError) as error:
        raise ValueError(
            f"{name!r} is no file, nor an environment that can be made: {error}"
        ) from None


def agent_for(
    env: gym.Env[Any, Any], *, bodies: int, bins: int, beta: float | None, seed: int, **options: Any
) -> Agent:
    if isinstance(env.unwrapped, ComputerMaintenance):
        # Its action holds a diagnosis, which needs the hidden layer.
        paper = technician(env, bodies)
        policy = paper.policy if beta is None else Softmax(beta)
        return Agent(paper.memory, coupling=paper.coupling, policy=policy, seed=seed, **options)
    sizes = range(1, bodies + 1)
    observed: Bins | None = bins if _has_box(env.observation_space) else None
    if isinstance(env.observation_space, spaces.Box):
        require_few_tails(env.observation_space.low.size, sizes, "use a smaller observation")
        observed = _quantile_edges(env, bins, seed)
    try:
        return Agent.for_env(
            env,
            io=[(size, 1) for size in sizes],
            bins=observed,
            action_bins=bins if _has_box(env.action_space) else None,
            policy=Softmax(1.0 if beta is None else beta),
            seed=seed,
            **options,
        )
    except TypeError as error:
        raise ValueError(str(error)) from None


def _has_box(space: gym.Space[Any]) -> bool:
    if isinstance(space, spaces.Dict):
        return any(map(_has_box, space.spaces.values()))
    if isinstance(space, spaces.Tuple):
        return any(map(_has_box, space.spaces))
    return isinstance(space, spaces.Box)


def _quantile_edges(env: gym.Env[Any, Any], bins: int, seed: int) -> Bins:
    """A Box's bounds are often infinite or far too wide, so random play shows where values lie."""
    env.action_space.seed(seed)
    seen = [np.array(env.reset(seed=seed)[0], float)]
    for _ in range(_SAMPLED_STEPS):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(np.array(env.reset()[0] if terminated or truncated else observation, float))
    components = np.reshape(seen, (len(seen), -1)).T
    return [[-math.inf, *quantiles.cuts(c[np.isfinite(c)], bins), math.inf] for c in components]
