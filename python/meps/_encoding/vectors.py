"""Gymnasium's vector environments, where an agent needs to know only one of their parts."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorWrapper

from meps._encoding import players, sources, spaces
from meps._util import checks

AnyEnv: TypeAlias = "gym.Env[Any, Any] | VectorEnv[Any, Any, Any]"


def count(env: AnyEnv) -> int:
    return env.num_envs if isinstance(env, VectorEnv) else 1


def singles(env: Any) -> list[gym.Env[Any, Any]]:
    """Return the environment, or a vector's parts. Where these are hidden, one has their spaces."""
    env = players.view(env, None)
    if not isinstance(env, VectorEnv):
        checks.instance("env", env, gym.Env)
        return [env]
    shown = env.single_observation_space, env.single_action_space
    if isinstance(inner := env.unwrapped, SyncVectorEnv) and spaces.fit(shown, inner.envs[0]):
        return list(inner.envs)
    return [spaces.carrier(*shown)]


def single(env: Any) -> gym.Env[Any, Any]:
    """Return the first of `singles`."""
    return singles(env)[0]


def all_layers(env: AnyEnv) -> Iterator[Any]:
    """Yield every environment and wrapper that is in this process."""
    if not isinstance(env, VectorEnv):
        yield from sources.layers(env)
        return
    yield env
    inner = [env.env] if isinstance(env, VectorWrapper) else getattr(env, "envs", ())
    for each in inner:
        yield from all_layers(each)
