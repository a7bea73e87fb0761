"""One run of training, as the loop in Python and a family's native loop both take it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.costs import Ledger
from meps._util import checks

Floats: TypeAlias = NDArray[np.float64]
Record: TypeAlias = tuple[Floats, Floats, NDArray[np.int64], Floats]
"""Rewards, returns, lengths and layer rewards, each flat."""


@dataclass(frozen=True)
class Budget:
    """How long a run lasts, and what it keeps."""

    steps: int
    episodes: int
    window: int = 1
    keeps_episodes: bool = True
    cut: int = _core.unlimited
    """Episodes are truncated at this length, if the environment has not ended them."""

    @classmethod
    def of(cls, steps: object, episodes: object) -> "Budget":
        if (steps is None) == (episodes is None):
            raise ValueError(f"steps is {steps} and episodes is {episodes}; give one of the two")
        if steps is None:
            return cls(_core.unlimited, checks.whole("episodes", episodes, 0))
        return cls(checks.whole("steps", steps, 0), _core.unlimited)

    @property
    def by_steps(self) -> bool:
        return self.steps != _core.unlimited

    @property
    def length(self) -> int:
        return self.steps if self.by_steps else self.episodes

    def points(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the steps done by the end of each window, or else of each of these episodes."""
        if not self.by_steps:
            return lengths.cumsum(axis=-1)
        return np.minimum(np.arange(self.window, self.steps + self.window, self.window), self.steps)

    def plan(self, time_limit: int = _core.unlimited) -> _core.Plan:
        plan = _core.Plan(self.steps, self.episodes, time_limit, self.window, self.keeps_episodes)
        plan.cut = self.cut
        return plan


@dataclass(frozen=True)
class Run:
    budget: Budget
    seed: int | None = None
    use_mask: bool = False
    report: Callable[[int], None] = lambda done: None
    """Gets how much of the budget's `length` is done."""
    interval: _core.Interval | None = None
    """Between the leaves of a history, if one is recorded."""
    course: _core.Course | None = None
    """Counts what is done, and has the run pause after each of its stretches."""
    at_pause: Callable[[], bool] = lambda: False
    """Returns whether to stop. The course is up to date when this is called."""
    ledger: Ledger | None = None
    """Takes a reading after each step in Python."""

    @property
    def likely_steps(self) -> int:
        """A low guess, for judging whether the run is worth a preparation."""
        return self.budget.steps if self.budget.by_steps else 8 * self.budget.episodes

    def plan(self, time_limit: int) -> _core.Plan:
        plan = self.budget.plan(time_limit)
        plan.use_mask = self.use_mask
        if self.course is not None:
            plan.follow(self.course)
        return plan


NativeLoop: TypeAlias = Callable[[], Record]
"""Does a run in C++, once the environment has been reset. A run that pauses calls it once for each
stretch, so it must leave the agent's open episode to the core's `run_alone`."""
NativeEnsemble: TypeAlias = Callable[[int, int], Record]
"""Takes a size and a number of threads, and returns the members' records one after the other."""
