"""Plays the many short runs by which candidates are compared, and keeps what they saw."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive.design import Design
from meps._base.runs import Budget, Floats, Run
from meps._encoding import spaces
from meps._training import loop, seeding
from meps.envs.twins import find_twin

_STEPS_OF_A_SEED = 150
"""Short episodes share a seed, as seeding costs as much as many steps."""


@dataclasses.dataclass
class Visits:
    """The steps of some episodes."""

    design: Design
    numbers: Floats
    """By step and observable."""
    flags: NDArray[np.uint8]
    """By step: its mask as the core takes it. With no mask, there are no columns."""
    lengths: NDArray[np.int64]
    originals: Sequence[tuple[Any, Any]]
    """By step: the observation and the mask, if the episodes ran in Python."""

    def seen(self, step: int) -> tuple[Any, Any]:
        """Return the observation and the mask as the environment gave them."""
        if self.originals:
            return self.originals[step]
        # A task in the core has a mask only for a Discrete space.
        mask = self.flags[step].astype(np.int8) if self.flags.shape[1] else None
        return self.design.observations.from_numbers(self.numbers[step].tolist()), mask


class Played(NamedTuple):
    returns: Floats
    visits: Visits
    """Without their steps, unless those were asked for."""


class Episodes:
    """Counts the steps that it has played.

    Two policies that play the same `stream` meet the same starts, so that chance parts them less.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        design: Design,
        run: Run,
        seed: int,
        report: Callable[[int], None],
    ) -> None:
        self._env, self._design, self._run, self._seed, self._report = (
            env,
            design,
            run,
            seed,
            report,
        )
        self.steps, self.episodes_of_a_seed = 0, 1
        long_run = dataclasses.replace(run, budget=Budget(2**40, _core.unlimited))
        fits = spaces.fit(design.spaces, env)
        twin = (
            find_twin(env, long_run, actions=design.levels, acted=design.factors.flat)
            if fits
            else None
        )
        self._twin = twin if twin and twin.has_mask == run.use_mask else None

    def suit_length(self, mean_length: float) -> None:
        self.episodes_of_a_seed = max(round(_STEPS_OF_A_SEED / mean_length), 1)

    def play(self, player: Any, stream: str, seeds: int, *, keeps: bool = False) -> Played:
        """Play the episodes of so many seeds. `player` is a learner, or a frozen agent's core."""
        returns, lengths, numbers, flags, originals = [], [], [], [], []
        budget = dataclasses.replace(self._run.budget, episodes=self.episodes_of_a_seed)
        for number in range(seeds):
            seed = seeding.derived(self._seed, f"{stream} {number}") % 2**32
            run = Run(budget, seed, self._run.use_mask)
            if self._twin and isinstance(player, _core.ValueAgent):
                # A twin that has not run yet starts from the reset with no further checks.
                twin = copy.copy(self._twin)
                self._env.reset(seed=seed)
                with twin.running():
                    plan = run.plan(twin.time_limit)
                    record, seen, masks = player.play_traced(twin.task, plan, run.report)
                if keeps:
                    numbers.append(seen)
                    flags.append(masks)
            else:
                watched = _Watched(player, self._design, keeps=keeps)
                record = loop.play(watched, self._env, run)
                originals += watched.originals
            returns.append(record[1])
            lengths.append(record[2])
            self.steps += int(record[2].sum())
            self._report(self.steps)
        for observation, mask in originals:
            numbers.append(np.array(self._design.observations.numbers(observation), float))
            flags.append(np.frombuffer(self._design.flags(mask), np.uint8))
        earned, all_lengths = np.concatenate(returns), np.concatenate(lengths)
        if not np.isfinite(earned).all():
            raise ValueError("a reward is NaN or infinite, so the returns have no mean")
        kept: list[Any] = [
            np.concatenate(each).reshape(all_lengths.sum(), -1) if keeps else np.zeros((0, 0))
            for each in (numbers, flags)
        ]
        return Played(earned, Visits(self._design, kept[0], kept[1], all_lengths, originals))


class _Watched:
    takes_reward_parts = False

    def __init__(self, player: Any, design: Design, *, keeps: bool) -> None:
        self._player, self._design, self._keeps = player, design, keeps
        self._is_core = isinstance(player, _core.ValueAgent)
        self.originals: list[tuple[Any, Any]] = []

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        if self._keeps:
            # An environment may write the next observation into the same array.
            self.originals.append(copy.deepcopy((observation, mask)))
        if self._is_core:
            return self._design.act(self._player, observation, mask)
        return self._player.act(observation, mask=mask)

    def learn(self, reward: Any) -> None:
        pass

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        if not self._is_core:
            self._player.end_episode(observation, truncated=truncated)
