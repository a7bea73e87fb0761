"""The Gymnasium face of a task that is written in C++."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium import wrappers

from meps import _core
from meps._encoding import spaces
from meps._util import checks
from meps._util.originals import has_original_methods, is_unaltered
from meps.envs.base import BuiltInEnv

_ADDED_BY_MAKE = (wrappers.PassiveEnvChecker, wrappers.OrderEnforcing, wrappers.TimeLimit)


class NativeEnv(BuiltInEnv):
    """Steps the same C++ task, with the same random stream, as the native training loop.

    A user's subclass may change anything, and so is trained through `reset` and `step`.
    """

    def __init__(
        self,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        task: Callable[..., _core.Task],
        *arguments: object,
        render_mode: None,
    ) -> None:
        super().__init__(observation_space, action_space, render_mode)
        self._observations = spaces.flatten(observation_space, "obs")
        self._actions = spaces.flatten(action_space, "action")
        self._make_task = functools.partial(task, *arguments)
        self._task = self._make_task()
        self._task.seed(checks.seed_or_entropy(None))

    has_mask = False
    """Whether its task has an action mask."""
    limits_time = False
    """Whether its task truncates episodes itself."""

    def choose_among(self, levels: Sequence[Sequence[float]] | None) -> bool:
        """Have the task's integers stand for these real actions. Return whether it can be run.

        :meta private:
        """
        return True

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = value, -1
        # The task draws from a stream of its own.
        self._task.seed(int(copy.deepcopy(value).integers(2**63)))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if options:
            self._require_no_options(options)
        if seed is not None:
            seed = checks.seed_or_entropy(seed)
            self._task.seed(seed)
        super().reset(seed=seed)
        return self._observations.decode(self._task.reset()), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        row, reward, terminated, truncated, parts = self._task.step(self._actions.encode(action))
        info = {"layer_rewards": tuple(parts)} if parts else {}
        return self._observations.decode(row), reward, terminated, truncated, info

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_task": self._task.state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._task = self._make_task()
        self._task.restore(state["_task"])


def own_task(env: object) -> _core.Task | None:
    """Return the task of a built-in environment, unless Python adds anything to it."""
    is_plain = isinstance(env, NativeEnv) and is_unaltered(env, "reset", "step")
    return cast(NativeEnv, env)._task if is_plain else None  # noqa: SLF001


def as_before_make(env: Any) -> tuple[Any, int]:
    """Return what is inside the wrappers that `gym.make` adds, and their time limit."""
    wrappers_of_make = []
    while type(env) in _ADDED_BY_MAKE and has_original_methods(env, "step", "reset"):
        wrappers_of_make.append(env)
        env = env.env
    return env, time_limit_of(wrappers_of_make)


def time_limit_of(layers: Iterable[gym.Env[Any, Any]]) -> int:
    limits = (each for each in layers if isinstance(each, wrappers.TimeLimit))
    return min([_core.unlimited, *(each._max_episode_steps for each in limits)])  # noqa: SLF001
