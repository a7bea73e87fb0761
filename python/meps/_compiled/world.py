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
    """Players who take turns in a world of three plain functions, for `train_population`.

    They are compiled as in a `CompiledEnv`. The players are named "player_0", "player_1" and so on,
    and move in that order. The world also has the calls of a turn-taking environment in PettingZoo.

    Args:
        reset: ``reset(state, rng)`` starts an episode.
        observe: ``observe(state, player, rng)`` returns what a player sees, given its number.
        step: ``step(state, player, action, rewards, rng)`` makes that player's move, and returns
            whether the episode has terminated. It pays any player by adding to ``rewards[number]``,
            which that player learns from at its next turn.
        players: How many there are.
        state, observation_space, action_space: As in a `CompiledEnv`, and the same for all players.
        max_rounds: Episodes are truncated once each player has had so many turns.
        mask: ``mask(state, player)`` returns a truth value for each action of a Discrete space.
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
        """The turns of all players as the steps of one task, as the core's population takes it."""
        return self._turns

    @property
    def state(self) -> NDArray[np.float64]:
        """A copy of the array that the functions change."""
        return self._turns.state[: self._size]

    @property
    def possible_agents(self) -> list[str]:
        """The names of the players."""
        return list(self._names)

    @property
    def agents(self) -> list[str]:
        """Those who have yet to see the episode's end."""
        return list(self._left)

    @property
    def agent_selection(self) -> str:
        """The player whose turn it is."""
        return self._names[self._player]

    def observation_space(self, agent: str) -> gym.Space[Any]:
        """Return that of a player, which is the same for all."""
        return self._turns.observation_space

    def action_space(self, agent: str) -> gym.Space[Any]:
        """Return that of a player, which is the same for all."""
        return self._turns.action_space

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start an episode."""
        observation, info = self._turns.reset(seed=seed, options=options)
        self._left, self._player = list(self._names), 0
        self._last = observation, 0.0, False, False, info

    def agent_iter(self) -> Iterator[str]:
        """Yield the player of each turn, until all have seen the episode's end."""
        while self._left:
            yield self.agent_selection

    def last(self) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the player's observation, its reward, terminated, truncated and an info."""
        if self._last is None or not self._left:
            raise gym.error.ResetNeeded("the world is in no episode; call reset first")
        return self._last

    def step(self, action: Any) -> None:
        """Make the player's move. Once the episode has ended for it, give None."""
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
