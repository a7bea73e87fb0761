"""Trains several agents in one world."""

import collections
import contextlib
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import gymnasium as gym

from meps import _core
from meps._base.runs import Budget, Record, Run
from meps._compiled.world import CompiledWorld
from meps._encoding import players
from meps._training import loop, seeding, stepping
from meps._training.loop import Learner, Result
from meps._training.progress import run_bar
from meps._training.stand_ins import RandomPlayer
from meps._util import checks, locking
from meps._util.originals import is_unaltered
from meps.envs.native import own_task

Agents = Mapping[Any, Learner | None] | Callable[[Any], Learner | None]


def train_population(
    agents: Agents,
    env: Any,
    *,
    episodes: int,
    seed: int | None = None,
    use_mask: bool = True,
    progress: bool = True,
) -> dict[Any, Result]:
    """Train the agents of several players in one world, changing them in place.

    Each player learns from all that it has earned between two of its own actions. What it earns
    before its first action is not counted. Players may come and go within an episode.
    :doc:`/docs/populations` has examples.

    Args:
        agents: A dict from each player's name to its agent, or to None for random play. Players who
            have the same agent share its memory, but each has its own open episode. If the names
            are not known in advance, give a function from a name to an agent, which is called once
            for each player that appears.
        env: A parallel or turn-taking environment of PettingZoo, or a `CompiledWorld`.
        episodes: How many episodes to play.
        seed: The seed of the environment, and of the players that act at random. By default the
            environment is not seeded again.
        use_mask: Whether to keep to the ``action_mask`` in the observation or the info, where there
            is one. An agent sees the observation without its mask.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Returns:
        A dict from each player to a `Result`, with the rewards of its actions and its returns in
        the episodes in which it acted.

    Raises:
        ValueError: If a player has no agent, or its agent was made for other spaces.
        TypeError: If the environment has no players, or if players share an agent that can keep
            only one episode open.
    """
    if not players.is_world(env):
        raise TypeError(
            f"env is {checks.brief(env)}; give one of PettingZoo or a meps.CompiledWorld, or train "
            "a single agent with meps.train"
        )
    budget = Budget(_core.unlimited, checks.whole("episodes", episodes, 0))
    seed = None if seed is None else checks.seed_or_entropy(seed)
    use_mask = checks.flag("use_mask", use_mask)
    with contextlib.ExitStack() as stack:
        run = Run(budget, seed, use_mask, stack.enter_context(run_bar(budget, 1, progress)).update)
        seats = _Seats(agents, env, run, stack)
        records = _natively(seats, env, run) if isinstance(env, CompiledWorld) else None
        if records is None:
            play = _turns if hasattr(env, "agent_iter") else _rounds
            for episode in range(budget.episodes):
                play(seats, env, None if episode else seed)
                run.report(episode + 1)
            records = {name: seat.recorder.take() for name, seat in seats.items()}
    return {
        name: Result(rewards, returns, lengths, parts.reshape(len(returns), 0))
        for name, (rewards, returns, lengths, parts) in records.items()
    }


class _Seat:
    """A player's use of its agent. `episode` is the number of its open episode in that agent."""

    def __init__(self, agent: Any, view: gym.Env[Any, Any], episode: int, run: Run) -> None:
        self.agent, self.episode, self._use_mask = agent, episode, run.use_mask
        self.match = loop.check_players(agent, view)
        self.recorder = _core.Recorder(run.budget.plan())
        self.has_acted = False
        self._select = getattr(agent, "select_episode", lambda index: None)

    def _reward(self, reward: Any) -> None:
        self._select(self.episode)
        if self.has_acted:
            self.agent.learn(reward := stepping.as_reward(reward))
            self.recorder.step(reward)

    def take_turn(self, observation: Any, reward: Any, info: Any) -> Any:
        self._reward(reward)
        observations, actions = self.match
        seen = observations.to_ours(players.without_mask(observation))
        mask = players.mask_of(observation, info) if self._use_mask else None
        masked = {} if mask is None else {"mask": actions.mask_to_ours(mask)}
        action, self.has_acted = self.agent.act(seen, **masked), True
        return actions.to_theirs(action)

    def end(self, observation: Any, reward: Any, *, truncated: bool) -> None:
        if not self.has_acted:
            return
        self._reward(reward)
        self.has_acted = False
        # Some games show nothing valid to a player whose episode has terminated.
        is_needed = truncated and observation is not None
        seen = (
            self.match.observations.to_ours(players.without_mask(observation))
            if is_needed
            else None
        )
        self.agent.end_episode(seen, truncated=truncated)
        self.recorder.end_episode()


class _Seats(dict[Hashable, _Seat]):
    """By player. A seat is made when it is first asked for, and its agent stays locked."""

    def __init__(self, agents: Agents, env: Any, run: Run, stack: contextlib.ExitStack) -> None:
        self._agents, self._env, self._run, self._stack = agents, env, run, stack
        self._sharers: collections.Counter[int] = collections.Counter()
        self._views: dict[tuple[int, int], tuple[Any, ...]] = {}
        if isinstance(agents, Mapping):
            known = dict.fromkeys(getattr(env, "possible_agents", ()))
            for name in [*agents, *known]:
                players.require_known(name, known)
                self[name]
        elif not callable(agents):
            raise TypeError(f"agents is {checks.brief(agents)}; give a dict from players to agents")

    def _view(self, name: Hashable) -> Any:
        """Players often have the same spaces. Those are kept, so that their ids stay theirs."""
        observed, acted = self._env.observation_space(name), self._env.action_space(name)
        if (key := (id(observed), id(acted))) not in self._views:
            self._views[key] = players.view(self._env, name), observed, acted
        return self._views[key][0]

    def __missing__(self, name: Hashable) -> _Seat:
        if isinstance(self._agents, Mapping) and name not in self._agents:
            raise ValueError(f"the player {name!r} has no agent; give it one, or None for chance")
        view = self._view(name)
        agent: Any = self._agents[name] if isinstance(self._agents, Mapping) else self._agents(name)
        if agent is None:
            seed = seeding.derived(checks.seed_or_entropy(self._run.seed), f"player {name}")
            agent = RandomPlayer(view.action_space, seed)
        seat = _Seat(agent, view, self._sharers[id(agent)], self._run)
        if seat.episode == 0:
            self._stack.enter_context(locking.training(agent))
            stepping.start_run(agent)
            self._stack.callback(self._release, agent)
        elif not hasattr(agent, "select_episode"):
            raise TypeError(
                f"players share {checks.brief(agent)}, which needs select_episode(index)"
            )
        else:
            agent.select_episode(seat.episode)
        self._sharers[id(agent)] += 1
        self[name] = seat
        return seat

    def _release(self, agent: Any) -> None:
        """End what an error has left open, so that no later reward reaches it."""
        for episode in reversed(range(self._sharers[id(agent)])):
            getattr(agent, "select_episode", lambda index: None)(episode)
            getattr(agent, "abandon_episode", lambda: None)()


def _turns(seats: _Seats, env: Any, seed: int | None) -> None:
    env.reset(seed=seed)
    for name in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        if terminated or truncated:
            seats[name].end(observation, reward, truncated=not terminated)
            env.step(None)
        else:
            env.step(seats[name].take_turn(observation, reward, info))
    for seat in seats.values():
        seat.end(None, 0, truncated=True)


def _rounds(seats: _Seats, env: Any, seed: int | None) -> None:
    observations, infos = env.reset(seed=seed)
    rewards: Mapping[Any, Any] = {}
    while env.agents:
        actions = {
            name: seats[name].take_turn(
                observations[name], rewards.get(name, 0), infos.get(name, {})
            )
            for name in env.agents
        }
        observations, rewards, terminated, truncated, infos = env.step(actions)
        staying = set(env.agents)
        for name in actions:
            if terminated.get(name) or truncated.get(name) or name not in staying:
                is_cut = not terminated.get(name)
                seats[name].end(observations.get(name), rewards.get(name, 0), truncated=is_cut)


def _natively(seats: _Seats, world: CompiledWorld, run: Run) -> dict[Any, Record] | None:
    """Return None unless the core can play all agents."""
    turns, names = world.turns, world.possible_agents
    task, own = own_task(turns), [seats[name] for name in names]
    if task is None or not is_unaltered(world, "reset", "step", "last"):
        return None
    run = Run(run.budget, run.seed, run.use_mask and turns.has_mask, run.report)
    seatings, levels = {}, set()
    for key, seat in {id(seat.agent): seat for seat in own}.items():
        agent = loop.as_unaltered(seat.agent)
        if agent is None or (seating := agent.native_seating(turns, run)) is None:
            return None
        seatings[key] = seating
        levels.add(turns.levels)
    # The task has one set of levels for a real action.
    if len(levels) > 1:
        return None
    world.reset(seed=run.seed)
    shared = {id(seat.agent) for seat in own if seat.episode}
    places = [
        (seatings[key], seat.episode if key in shared else None)
        for seat in own
        for key in [id(seat.agent)]
    ]
    records = _core.train_population(places, task, run.use_mask, run.budget.episodes, run.report)
    return dict(zip(names, records, strict=True))
