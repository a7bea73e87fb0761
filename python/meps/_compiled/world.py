"""`CompiledWorld`."""

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from meps._compiled import functions
from meps._compiled.blueprint import Blueprint, first_state, numbers_in, optional_mask
from meps._compiled.env import CompiledEnv
from meps._util import checks
from meps._util.attributes import Checked

MAX_PLAYERS = 100_000
_PLAYERS, _TURNS_LEFT, _MOST_TURNS, _STATUS, _PLAYER = range(-5, 0)
"""Their places at the end of the task's state, after the user's state and the unpaid rewards."""


class CompiledWorld(Checked):
    """A world of three plain functions in which players take turns, for `train_population`.

    The functions are compiled as in a `CompiledEnv`, and follow the same rules. The players are
    named "player_0", "player_1" and so on, and move in that order. To play by hand, use the methods
    below, which are those of a turn-taking environment in PettingZoo. :doc:`/docs/populations` has
    an example.

    Args:
        reset: A function ``reset(state, rng)`` that starts an episode.
        observe: A function ``observe(state, player, rng)`` that returns what the player with that
            number sees.
        step: A function ``step(state, player, action, rewards, rng)`` that makes the player's move,
            and returns whether the episode has terminated. It may pay any player by adding to
            ``rewards[number]``, which that player learns from at its next turn.
        players: The number of players.
        state: The first values of the float64 array that the functions change in place.
        observation_space, action_space: Any spaces of numbers, which are the same for all players.
        max_rounds: The number of turns for each player after which an episode is truncated. By
            default there is no limit.
        mask: A function ``mask(state, player)`` that returns a truth value for each action of a
            ``Discrete`` space.

    Raises:
        ValueError, TypeError, ModuleNotFoundError: As for a `CompiledEnv`.
    """

    def __init__(
        self,
        reset: Callable[..., Any],
        observe: Callable[..., Any],
        step: Callable[..., Any],
        *,
        players: int,
        state: ArrayLike,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        max_rounds: int | None = None,
        mask: Callable[..., Any] | None = None,
    ) -> None:
        count, own = checks.whole("players", players, 1, MAX_PLAYERS), first_state(state)
        rounds = np.inf if max_rounds is None else checks.whole("max_rounds", max_rounds, 1, 10**9)
        whole = np.concatenate([own, np.zeros(count), [count, 0, rounds * count, 0, 0]])
        given = [
            functions.frozen("reset", reset, "state, rng"),
            functions.frozen("observe", observe, "state, player, rng"),
            functions.frozen("step", step, "state, player, action, rewards, rng"),
            optional_mask(mask, "state, player", action_space),
        ]
        numbers = numbers_in(observation_space, "obs"), numbers_in(action_space, "action")
        blueprint = Blueprint(*_as_one_task(*given), *numbers, gives_status=True)
        self._turns = CompiledEnv.of(blueprint, whole, observation_space, action_space)
        self._size, self._names = len(own), [f"player_{number}" for number in range(count)]
        self._left: list[str] = []
        self._player = 0
        self._latest_action: Any = None
        self._last: tuple[Any, float, bool, bool, dict[str, Any]] | None = None

    @property
    def turns(self) -> CompiledEnv:
        """The turns of all players as the steps of one task, as the core's population takes it.

        :meta private:
        """
        return self._turns

    @property
    def state(self) -> NDArray[np.float64]:
        """A read-only copy of the array that the functions change."""
        return self._turns.state[: self._size]

    @property
    def possible_agents(self) -> list[str]:
        """The names of all players."""
        return list(self._names)

    @property
    def agents(self) -> list[str]:
        """The names of the players who have yet to see the end of the episode."""
        return list(self._left)

    @property
    def agent_selection(self) -> str:
        """The name of the player whose turn it is."""
        return self._names[self._player]

    def observation_space(self, agent: str) -> gym.Space[Any]:
        """Look up a player's observation space.

        Args:
            agent: The player's name.

        Returns:
            The space, which is the same for all players.
        """
        return self._turns.observation_space

    def action_space(self, agent: str) -> gym.Space[Any]:
        """Look up a player's action space.

        Args:
            agent: The player's name.

        Returns:
            The space, which is the same for all players.
        """
        return self._turns.action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode, in which "player_0" moves first.

        Args:
            seed: The seed of the functions' ``rng``. A seed also restores the first `state`. By
                default both carry on.
            options: It must be None or empty, since the world takes no options.
        """
        observation, info = self._turns.reset(seed=seed, options=options)
        self._left, self._player = list(self._names), 0
        self._last = observation, 0.0, False, False, info

    def agent_iter(self) -> Iterator[str]:
        """Yield the name of the player at each turn, until all have seen the end of the episode."""
        while self._left:
            yield self.agent_selection

    def last(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Show the player whose turn it is what has happened.

        Returns:
            The player's observation, its reward since its last turn, whether the episode has
            terminated, whether it was truncated, and an info dict.

        Raises:
            gymnasium.error.ResetNeeded: If no episode is open.
        """
        if self._last is None or not self._left:
            raise gym.error.ResetNeeded("the world is in no episode; call reset first")
        return self._last

    def step(self, action: Any) -> None:
        """Make the move of the player whose turn it is.

        Args:
            action: A value of the action space, or None once the episode has ended for the player.

        Raises:
            gymnasium.error.ResetNeeded: If no episode is open.
            ValueError: If the action is not valid, or a function fails.
        """
        _, _, terminated, truncated, _ = self.last()
        if terminated or truncated:
            self._left.remove(self.agent_selection)
            action = self._latest_action
        if self._left:
            self._last, self._latest_action = self._turns.step(action), action
            self._player = (self._player + 1) % len(self._names)


def _as_one_task(reset: Any, observe: Any, step: Any, mask: Any) -> tuple[Any, Any, Any]:
    """The sizes are in the state, so that worlds with any number of players share their code."""

    def reset_world(whole: Any, rng: Any) -> Any:
        size = len(whole) - 5 - int(whole[_PLAYERS])
        for place in range(size, len(whole) - 5):
            whole[place] = 0
        whole[_TURNS_LEFT], whole[_STATUS], whole[_PLAYER] = whole[_MOST_TURNS], 0, 0
        reset(whole[:size], rng)
        return observe(whole[:size], 0, rng)

    def step_world(whole: Any, action: Any, rng: Any) -> Any:
        count, player = int(whole[_PLAYERS]), int(whole[_PLAYER])
        size = len(whole) - 5 - count
        state, rewards = whole[:size], whole[size : size + count]
        if whole[_STATUS] == 0:
            whole[_TURNS_LEFT] -= 1
            ends = step(state, player, action, rewards, rng)
            if isinstance(ends, tuple):
                raise TypeError(
                    "step returns a tuple; return only whether the episode has terminated"
                )
            whole[_STATUS] = 1 if ends else 2 if whole[_TURNS_LEFT] == 0 else 0
        player = 0 if player + 1 == count else player + 1
        whole[_PLAYER], reward, rewards[player] = player, rewards[player], 0
        return observe(state, player, rng), reward, int(whole[_STATUS])

    def mask_world(whole: Any) -> Any:
        return mask(whole[: len(whole) - 5 - int(whole[_PLAYERS])], int(whole[_PLAYER]))

    return reset_world, step_world, mask and mask_world
