"""What a `ThoughtMDP` does at a step, apart from where its episode stands."""

import array
import operator
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._encoding import labels, sources, translation
from meps._encoding.choices import MAX_ACTIONS, Choices
from meps._encoding.labelled import Labelled
from meps._encoding.translation import UNCHANGED, MismatchError
from meps._util import checks
from meps.envs.native import time_limit_of
from meps.thought.space import ThoughtSpace, definition_of, fresh, member_of

_IDLE = 0.75


class StallWarning(UserWarning):
    """An agent went on thinking, at no cost, until its episode was cut off.

    Where acting can cost, that earns more than acting. Give the `ThoughtMDP` a negative
    ``thought_reward`` or ``truncation_reward``, or train with ``use_mask=True``.
    """

    __module__ = "meps.thought"


class Dynamics:
    """The wrapper's steps, its explanations and the native loop all go by this one object.

    Actions are numbered from 0: first the environment's, called moves, and then the thoughts.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        thoughts: ThoughtSpace,
        max_thoughts: int,
        thought_reward: float,
        truncation_reward: float,
    ) -> None:
        made_for = definition_of(thoughts).observed
        self.max_thoughts = checks.whole("max_thoughts", max_thoughts, 1)
        self.truncation_reward = checks.number("truncation_reward", truncation_reward)
        self.thought_reward = checks.number("thought_reward", thought_reward)
        self.thoughts, self.moves = thoughts, Choices(env.action_space)
        self.seen = UNCHANGED
        """From the environment's observations to those that the thought space was made for."""
        if made_for is not None:
            try:
                self.seen = translation.of_observations(made_for, env.observation_space)
            except MismatchError as error:
                raise ValueError(
                    f"the thought space was made for observations in another space: {error}; "
                    "make it from the environment that you wrap"
                ) from None
        self.labels = _labels(self.moves, thoughts)
        self.step_limit = time_limit_of(sources.layers(env))
        """The environment's own TimeLimit sees no thoughts, so the wrapper counts anew."""
        self._all_moves = np.ones(self.moves.size, np.int8)
        self.shares = array.array("d")
        """For each of the latest episodes, the share of its steps that were thoughts."""
        self.has_cost = self._has_warned = False

    def options(self) -> dict[str, Any]:
        names = ("max_thoughts", "thought_reward", "truncation_reward")
        return {name: getattr(self, name) for name in names}

    def allowed(self, mask: Any) -> NDArray[np.int8]:
        """Return a mask of the environment's actions, or of all if it is given so."""
        if mask is None:
            return self._all_moves
        if labels.is_words(mask):
            # Names of the environment's actions alone say nothing of the thoughts.
            allowed = Choices(Labelled(self.labels)).allowed(mask)
            return allowed if allowed[self.moves.size :].any() else allowed[: self.moves.size]
        if isinstance(mask, np.ndarray | list) and len(mask) == len(self.labels):
            return Choices(gym.spaces.Discrete(len(self.labels))).allowed(mask)
        return self.moves.allowed(mask)

    def number(self, action: Any) -> int:
        try:
            number = operator.index(action) - self.moves.start
        except TypeError:
            number = -1
        if not 0 <= number < len(self.labels):
            first = self.moves.start
            raise ValueError(
                f"the action is {checks.brief(action)}; give an integer from {first} to "
                f"{first + len(self.labels) - 1}"
            )
        return number

    def next_thought(
        self, observation: Any, thought: Any, number: int, mask: NDArray[np.int8]
    ) -> Any:
        if not mask[number]:
            return thought
        thoughts = self.thoughts
        if self.seen is not UNCHANGED:
            observation = self.seen.to_ours(observation)
        given = thoughts.transition(fresh(observation), fresh(thought), number - self.moves.size)
        if (following := member_of(thoughts.states, given)) is None:
            raise ValueError(
                f"the thought transition left its space: {self.labels[number]!r} led from "
                f"{checks.brief(thought)} to {checks.brief(given)}, which is not in "
                f"{thoughts.states}"
            )
        return following

    def mask_at(
        self, observation: Any, thought: Any, in_a_row: int, moves: NDArray[np.int8]
    ) -> NDArray[np.int8]:
        """`moves` begins with the mask of the environment's actions."""
        mask, first = np.zeros(len(self.labels), np.int8), self.moves.size
        mask[:first] = moves[:first]
        if in_a_row < self.max_thoughts:
            if self.seen is not UNCHANGED:
                observation = self.seen.to_ours(observation)
            allowed: Any = self.thoughts.allowed(fresh(observation), fresh(thought))
            count = len(mask) - first
            if allowed is not None and not _is_bits(allowed, count):
                raise ValueError(
                    f"the thought space's allowed() returned {checks.brief(allowed)}; give a 0 or "
                    f"a 1 for each of its {count} actions"
                )
            mask[first:] = 1 if allowed is None else allowed
        return mask

    def warn_of_stalling(self, passed_max_thoughts: bool, idlest: float) -> None:
        """`idlest` is the share of thought in an episode that has reached the step limit."""
        if self._has_warned or self.thought_reward != 0:
            return
        if passed_max_thoughts and self.truncation_reward == 0:
            what = f"after {self.max_thoughts:,} thoughts in a row"
            remedy = "train with use_mask=True, or give ThoughtMDP a truncation_reward="
        elif self.has_cost and idlest > _IDLE:
            what = f"at its step limit, with {idlest:.0%} of its steps in thought"
            remedy = "give ThoughtMDP a thought_reward= well below a step's reward"
        else:
            return
        self._has_warned = True
        checks.warn(
            f"an episode was cut off {what}. Where acting can cost, an agent learns to stall: "
            f"{remedy}",
            StallWarning,
        )

    def add_shares(self, shares: Iterable[float]) -> None:
        self.shares.extend(shares)
        if len(self.shares) >= 2 * _core.kept_shares:
            del self.shares[: -_core.kept_shares]


def _is_bits(values: Any, count: int) -> bool:
    try:
        return checks.is_list(values) and len(values) == count and {0, 1}.issuperset(values)
    except TypeError:
        return False


def _labels(moves: Choices, thoughts: ThoughtSpace) -> tuple[str, ...]:
    if moves.size + len(thoughts.actions) > MAX_ACTIONS:
        raise ValueError(f"there would be more than {MAX_ACTIONS:,} actions; offer fewer")
    names = tuple(map(moves.label, range(moves.size)))
    if taken := set(names).intersection(thoughts.actions):
        raise ValueError(
            f"the environment has an action {min(taken)!r} too; rename the thought action"
        )
    return names + thoughts.actions
