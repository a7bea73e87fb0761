"""Calls the user's function at an interval of a run."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from meps import _core
from meps._base.runs import Budget, Floats, Run
from meps._util import checks

CALLS = 100
"""The most in one run, unless it is given their interval."""
RECENT = 100
"""How many returns a callback sees."""

_paused: list[object] = []
"""The environments whose runs wait for a callback, without their wrappers."""


@dataclasses.dataclass(frozen=True, eq=False)
class Status:
    """How far a run of training has come.

    You do not make one: `train` gives it to its callback. It prints as one line.

    Attributes:
        agent: The agent that is being trained, not a copy.
        steps: The number of steps of this run so far.
        episodes: The number of episodes that have ended in this run.
        recent_returns: The returns of the latest 100 of those episodes, or of all if there are
            fewer. The oldest comes first.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> _ = meps.train(agent, env, steps=10_000, seed=0, callback=print, callback_every=5000)
        5,000 steps, 5,000 episodes, mean return 1 in the latest 100
        10,000 steps, 10,000 episodes, mean return 1 in the latest 100
    """

    agent: Any
    steps: int
    episodes: int
    recent_returns: Floats

    @property
    def mean_return(self) -> float:
        """The mean of `recent_returns`, or NaN before an episode has ended."""
        return float(self.recent_returns.mean()) if len(self.recent_returns) else math.nan

    def __str__(self) -> str:
        counts, recent = f"{self.steps:,} steps, {self.episodes:,} episodes", self.recent_returns
        mean = f", mean return {self.mean_return:.4g} in the latest {len(recent)}"
        return counts + mean if len(recent) else counts


class Watcher:
    """A callback, with the course of the run that it watches."""

    def __init__(
        self, callback: Any, every: object, agent: object, env: Any, budget: Budget
    ) -> None:
        if not callable(callback):
            raise TypeError(
                f"callback is {checks.brief(callback)}; give a function that takes a meps.Status"
            )
        every = max(-(-budget.length // CALLS), 1) if every is None else every
        self.course = _core.Course(budget.plan(), checks.whole("callback_every", every, 1))
        self._callback: Callable[[Status], object] = callback
        self._agent, self._env, self._length = agent, env.unwrapped, budget.length

    def watching(self, run: Run) -> Run:
        def at_pause() -> bool:
            return self.call(self.course.recorder.latest_returns(RECENT))

        return dataclasses.replace(run, course=self.course, at_pause=at_pause)

    def at_end(self, returns: Floats) -> None:
        """The loops do not pause where the run ends anyway."""
        course = self.course
        if self._length and self._length % course.stretch == 0 and not course.is_stopped:
            self.call(returns[: course.episodes])

    def call(self, returns: Any) -> bool:
        """Return whether to stop."""
        recent = np.array(returns[-RECENT:], float)
        _paused.append(self._env)
        try:
            answer = self._callback(
                Status(self._agent, self.course.steps, self.course.episodes, recent)
            )
        finally:
            _paused.remove(self._env)
        # A function that only logs may pass on what it got, such as a count of characters.
        return isinstance(answer, bool | np.bool_) and bool(answer)


def is_paused(env: Any) -> bool:
    """Whether a run is within an episode of this environment, and waits for its callback."""
    return any(each is env.unwrapped for each in list(_paused))
