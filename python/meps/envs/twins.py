"""Finds the task of the core that does just what an environment does."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._encoding import sources
from meps._encoding.numbers import levels
from meps._encoding.spaces import Flat
from meps.envs import classic_control, toy_text
from meps.envs.mirror import Mirror
from meps.envs.native import as_before_make, own_task

_MIRRORS = toy_text.MIRRORS | classic_control.MIRRORS
_OF_EDITS = (AssertionError, AttributeError, LookupError, TypeError, ValueError)
"""An edited table may have gaps that no episode reaches, which the loop in Python allows."""


class _Run(Protocol):
    @property
    def use_mask(self) -> bool: ...

    @property
    def likely_steps(self) -> int: ...


class Twin:
    """A task of the core that stands in for an environment during one run.

    Attributes:
        task: Read it within `running`, which may replace it.
        time_limit: Of the wrappers that `gym.make` has added.
        has_mask: Whether the run asks for a mask, and the task gives the environment's.
        is_built_in: Whether the task is the environment's own, with a random stream of its own.
            Only then can the members of a native ensemble take copies of it.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        time_limit: int,
        task: _core.Task,
        mirror: Mirror | None = None,
        settings: Any = None,
    ) -> None:
        self.task, self.time_limit = task, time_limit
        self.has_mask, self.is_built_in = mirror is not None and mirror.has_mask, mirror is None
        self._env, self._mirror, self._settings, self._has_run = env, mirror, settings, False

    @contextlib.contextmanager
    def running(self, *, write_back: bool = True) -> Iterator[None]:
        """Let the task go on from the environment's state, and draw from its generator.

        Afterwards the environment is as if it had taken the task's steps itself. A run that pauses
        enters this once for each stretch, and the task follows what has changed in between.

        Args:
            write_back: False leaves the environment at its reset, but for its generator.
        """
        mirror, resumes = self._mirror, self._has_run
        self._has_run = True
        if resumes:
            self._follow_changes(may_rebuild=write_back)
        if mirror is None:
            yield
            return
        if write_back or not resumes:
            mirror.read(self.task)
        source = mirror.env.np_random.bit_generator
        self.task.draw_from(source)
        with source.lock:
            yield
        if write_back:
            mirror.write(self.task)
            elapsed = self.task.state()[2][1]
            for layer in sources.layers(self._env):
                if isinstance(layer, gym.wrappers.TimeLimit):
                    layer._elapsed_steps = elapsed  # type: ignore[assignment]  # noqa: SLF001

    def _follow_changes(self, *, may_rebuild: bool) -> None:
        mirror, (inner, time_limit) = self._mirror, as_before_make(self._env)
        if time_limit == self.time_limit and mirror is None and own_task(inner) is self.task:
            return
        if time_limit == self.time_limit and mirror and inner is mirror.env and mirror.is_intact():
            with contextlib.suppress(*_OF_EDITS):
                if (settings := mirror.settings()) == self._settings:
                    return
                if settings is not None and may_rebuild:
                    task = mirror.task(settings)
                    task.restore(self.task.state())
                    self.task, self._settings = task, settings
                    return
        raise RuntimeError(
            "the callback has changed the environment in a way that the loop in C++ cannot follow; "
            "train on gymnasium.Wrapper(env), which takes the loop in Python"
        )


def find_twin(
    env: gym.Env[Any, Any],
    run: _Run,
    *,
    actions: ArrayLike | None = None,
    acted: Flat | None = None,
) -> Twin | None:
    """Return the environment's twin, if it has one that pays off in this run.

    A twin with no mask is returned even if the run asks for one, so compare `Twin.has_mask`.

    Args:
        env: With any wrappers that `gym.make` has added.
        run: Its length decides whether a twin pays off.
        actions: For a Box of actions, those among which the agent chooses, one in each row. The
            task's action is then the number of a row. They are rounded to the Box's dtype, in which
            the agent must give them to the loop in Python too.
        acted: The same for any number of factors, which a compiled environment can take.
    """
    inner, time_limit = as_before_make(env)
    if (own := own_task(inner)) is not None:
        chosen = None
        if actions is not None:
            chosen = [np.array(actions, env.action_space.dtype).ravel().tolist()]
        elif acted and any(factor.cuts is not None for factor in acted.factors):
            chosen = levels(acted)
        twin = Twin(env, time_limit, own)
        twin.has_mask = run.use_mask and inner.has_mask
        return twin if inner.choose_among(chosen) else None
    if (kind := _MIRRORS.get(type(inner))) is None:
        return None
    if (
        env.observation_space is not inner.observation_space
        or env.action_space is not inner.action_space
    ):
        return None
    rows = None
    if actions is not None and isinstance(env.action_space, gym.spaces.Box):
        rows = np.array(actions, env.action_space.dtype)
        if rows.shape[1:] != env.action_space.shape or not len(rows):
            raise ValueError(
                f"actions has shape {rows.shape}; give a row of shape {env.action_space.shape} for "
                "each action"
            )
    mirror = kind(inner, rows, use_mask=run.use_mask)
    if run.likely_steps < mirror.least_steps or not mirror.is_intact():
        return None
    with contextlib.suppress(*_OF_EDITS):
        if (settings := mirror.settings()) is not None and mirror.agrees(settings):
            return Twin(env, time_limit, mirror.task(settings), mirror, settings)
    return None
