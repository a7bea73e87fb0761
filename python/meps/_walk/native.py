"""Trains a walk in C++, where the environment has a task there."""

from typing import Any

import gymnasium as gym

from meps import _core
from meps._base.runs import NativeEnsemble, NativeLoop, Record, Run
from meps._encoding import spaces
from meps._walk.walker import Walker
from meps.envs.native import NativeEnv
from meps.envs.twins import Twin, find_twin


def _twin(walker: Walker, env: gym.Env[Any, Any], run: Run) -> Twin | None:
    port = walker.port
    if port.encoding is None or not port.keeps_order or not spaces.fit(port.encoding.spaces, env):
        return None
    actions, acted = None, port.encoding.action
    if isinstance(env.action_space, gym.spaces.Box) and len(acted.factors) == 1:
        actions = [acted.decode([number]) for number in range(acted.factors[0].size)]
    twin = find_twin(env, run, actions=actions, acted=acted)
    # Where a mask is wanted and there is none, the loop in Python gives the error.
    return twin if twin and twin.has_mask == run.use_mask else None


def loop(walker: Walker, env: gym.Env[Any, Any], run: Run) -> NativeLoop | None:
    if (twin := _twin(walker, env, run)) is None:
        return None
    plan = run.plan(twin.time_limit)

    def train() -> Record:
        with twin.running(), walker.graph.names.in_errors():
            return _core.train(walker.core, twin.task, plan, run.report, run.interval)

    return train


def seating(walker: Walker, env: gym.Env[Any, Any], run: Run) -> _core.Seating | None:
    return _core.seating(walker.core) if _twin(walker, env, run) else None


def ensemble(walker: Walker, env: gym.Env[Any, Any], run: Run) -> NativeEnsemble | None:
    # Sweeps ask at every run, and converting a table only to refuse it would slow them.
    if not isinstance(env.unwrapped, NativeEnv) or (twin := _twin(walker, env, run)) is None:
        return None
    task, plan = twin.task, run.plan(twin.time_limit)

    def train(size: int, threads: int) -> Record:
        seed = run.seed or 0
        with walker.graph.names.in_errors():
            return _core.train_ensemble(walker.core, task, plan, size, seed, threads, run.report)

    return train
