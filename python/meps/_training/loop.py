"""Trains one agent."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, Protocol, cast, runtime_checkable

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from meps import _core
from meps._base.agent import BaseAgent, HValueAgent
from meps._base.costs import Costs, Ledger, costs, parameters_of
from meps._base.runs import Budget, Floats, NativeLoop, Record, Run
from meps._encoding import players, vectors
from meps._training import matching, seeding, stepping, vector_loop
from meps._training.callbacks import Status, Watcher
from meps._training.lanes import Lanes
from meps._training.progress import run_bar
from meps._util import checks, locking
from meps._util.originals import is_unaltered
from meps.envs.native import NativeEnv

LEAVES = 100
"""The most that a run records after the first, unless it is given their interval."""


@runtime_checkable
class Learner(Protocol):
    """What `train` needs of an agent. `train_ensemble` also needs ``copy(seed=)``."""

    def act(self, observation: Any, *, mask: Any = None) -> Any: ...

    def learn(self, reward: Any) -> None: ...

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None: ...


@dataclass(frozen=True, eq=False)
class Result:
    """What one agent earned. An episode that the run cut short counts as the last one.

    Of a vector environment's episodes, it has only those that ended, in the order of their ends.
    """

    rewards: Floats
    """By step."""
    returns: Floats
    """By episode: the sum of its rewards."""
    lengths: NDArray[np.int64]
    """By episode: its steps."""
    layer_rewards: Floats
    """By episode and pair of layers: the parts of the return. No columns if rewards have none."""
    _by_steps: bool = field(default=False, repr=False, kw_only=True)
    _ledger: Ledger | None = field(default=None, repr=False, kw_only=True)
    _parameters: int | None = field(default=None, repr=False, kw_only=True)

    def costs(self, *, by: Literal["episode", "step"] = "episode") -> Costs:
        """Return what the run had spent by the end of each episode, or of each step.

        Args:
            by: With "episode" the arrays match `returns`, and with "step" they match `rewards`.

        Raises:
            ValueError: If the run was in a vector environment, whose episodes overlap.
        """
        checks.choice("by", by, ("episode", "step"))
        if self._ledger is None:
            raise ValueError("a vector environment's episodes overlap; count costs in a single one")
        ends = self.lengths.cumsum()
        steps = ends if by == "episode" else np.arange(1, len(self.rewards) + 1)
        episodes = ends.searchsorted(steps, "right")
        return costs(steps, episodes, self._ledger.after(steps), self._parameters)

    @property
    def _whole_episodes(self) -> slice:
        """A run by steps likely cut its last one short, so that counts only if it is alone."""
        return slice(-1 if self._by_steps and len(self.returns) > 1 else None)


def check_players(agent: object, env: object, *, takes_vectors: bool = False) -> matching.Match:
    # Quicker by far than asking the protocol.
    has_methods = all(callable(getattr(agent, n, None)) for n in ("act", "learn", "end_episode"))
    if not has_methods or isinstance(agent, type):
        raise TypeError(f"agent is {checks.brief(agent)}; give one with act, learn and end_episode")
    if players.is_world(env):
        raise TypeError("env has several players; use meps.train_population")
    if not takes_vectors:
        checks.instance("env", env, gym.Env)
    # The parts of a vector have equal spaces, but their wrappers may differ.
    matches = [matching.require_match(agent, each) for each in vectors.singles(env)]
    return matches[0]


def train(
    agent: Learner,
    env: vectors.AnyEnv,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    use_mask: bool = False,
    history: bool = False,
    record_every: int | None = None,
    callback: Callable[[Status], object] | None = None,
    callback_every: int | None = None,
    progress: bool = True,
) -> Result:
    """Reset the environment, and train the agent on it in place.

    The built-in tasks and several of Gymnasium's run in C++ unless they are wrapped or subclassed,
    with the same result.

    Args:
        env: A Gymnasium environment, or a vector of them, whose steps and episodes count together.
        steps: How long to train. Give this or ``episodes``.
        seed: Seeds the environment, its wrappers and their spaces. The agent has its own stream.
        use_mask: Pass ``info["action_mask"]`` to the agent.
        history: Add leaves to `Agent.history`: at the start, after each hundredth and at the end.
        record_every: Add them this many steps apart instead; or episodes, if the run counts those.
        callback: Gets a `Status` at an interval, and stops the run by returning True. It may
            evaluate, copy and save the agent, and the run's result stays the same.
        callback_every: In steps; or episodes, if the run counts those. By default a hundredth.
        progress: Show a bar on a terminal once the run has lasted a second.

    Returns:
        The rewards of the steps, and the returns and lengths of the episodes.

    Raises:
        ValueError: If the agent was made for another environment.
        TypeError: If the environment is a vector, and the agent can keep only one episode open.

    >>> import meps
    >>> env = gym.make("meps/InvasionGame-v0")
    >>> result = train(meps.Agent.for_env(env, io=[(2, 1)], seed=0), env, steps=10_000, seed=0)
    >>> result.rewards.shape, float(result.rewards[-1000:].mean())
    ((10000,), 1.0)
    """
    match = check_players(agent, env, takes_vectors=True)
    budget = Budget.of(steps, episodes)
    seed = None if seed is None else checks.seed_or_entropy(seed)
    use_mask = checks.flag("use_mask", use_mask)
    if callback is None and callback_every is not None:
        raise ValueError("callback_every is given, but no callback; give both, or neither")
    watcher = None if callback is None else Watcher(callback, callback_every, agent, env, budget)
    with locking.training(agent), run_bar(budget, 1, progress) as bar:
        select = vector_loop.episode_selector(agent, vectors.count(env))
        interval = start_history(agent, budget, history, record_every)
        matching.remember_sources(agent, vectors.single(env))
        matching.remember_id(agent, env, use_mask=use_mask)
        ledger = None if isinstance(env, VectorEnv) else Ledger(agent)
        run = Run(budget, seed, use_mask, bar.update, interval, ledger=ledger)
        if isinstance(env, VectorEnv):
            lanes, add_leaf = (
                Lanes(env, match, use_mask=use_mask),
                partial(record_leaf, agent, interval),
            )
            record = vector_loop.play(agent, select, lanes, run, watcher, add_leaf)
        else:
            record = play(agent, env, watcher.watching(run) if watcher else run)
        record_leaf(agent, interval)
        if watcher is not None:
            watcher.at_end(record[1])
    rewards, returns, lengths, parts = record
    columns = parts.size // max(returns.size, 1)
    parts = parts.reshape(returns.size, columns)
    may_be_cut = budget.by_steps and not isinstance(env, VectorEnv)
    size = parameters_of(agent)
    return Result(
        rewards, returns, lengths, parts, _by_steps=may_be_cut, _ledger=ledger, _parameters=size
    )


def start_history(
    agent: Learner, budget: Budget, history: object, record_every: object
) -> _core.Interval | None:
    """Check the options. If they ask for leaves, record the first and return their interval."""
    if not checks.flag("history", history) and record_every is None:
        return None
    if not isinstance(agent, HValueAgent):
        raise TypeError(f"agent is {checks.brief(agent)}, and only h-values have a history")
    every = max(-(-budget.length // LEAVES), 1)
    if record_every is not None:
        every = checks.whole("record_every", record_every, 1)
    leaves = len(agent.history or ()) + budget.length // every + 2
    if leaves > _core.max_leaves:
        raise ValueError(
            f"the history would have {leaves:,} leaves, and the limit is {_core.max_leaves:,}; "
            "record less often with a larger record_every="
        )
    agent.record_interval(_core.Interval(1, False))
    return _core.Interval(every, not budget.by_steps)


def record_leaf(agent: Learner, interval: _core.Interval | None) -> None:
    if interval is not None and isinstance(agent, HValueAgent):
        agent.record_interval(interval)


def as_unaltered(agent: Learner) -> BaseAgent | None:
    """Return the agent if its native loops do what its three methods would."""
    is_plain = isinstance(agent, BaseAgent) and is_unaltered(agent, "act", "learn", "end_episode")
    return cast(BaseAgent, agent) if is_plain else None


def play(agent: Learner, env: gym.Env[Any, Any], run: Run) -> Record:
    """Do a run with an agent and an environment that have passed `check_players`."""
    seen, unaltered = matching.as_agent_sees(agent, env), as_unaltered(agent)
    native_loop = unaltered.native_loop(seen, run) if unaltered else None
    if unaltered and native_loop and isinstance(env.unwrapped, NativeEnv):
        # Such a task has no other generators, and searching for them would outlast a short run.
        if run.seed is not None:
            seeding.seed_spaces(env, run.seed)
        seen.reset(seed=run.seed)
        return _play_natively(unaltered, native_loop, run)
    with seeding.seeded(env, run.seed, agent if matching.has_own_act(agent) else None):
        observation, info = seen.reset(seed=run.seed)
        if unaltered and native_loop:
            return _play_natively(unaltered, native_loop, run)
        return _play_in_python(agent, seen, run, observation, info)


def _play_natively(agent: BaseAgent, native_loop: NativeLoop, run: Run) -> Record:
    record, course = native_loop(), run.course
    try:
        while course is not None and not course.is_over:
            course.is_stopped = run.at_pause()
            record = native_loop()
    except BaseException:
        agent.abandon_episode()
        raise
    return record


def _play_in_python(
    agent: Learner, env: gym.Env[Any, Any], run: Run, observation: Any, info: dict[str, Any]
) -> Record:
    budget, use_mask, report, interval = run.budget, run.use_mask, run.report, run.interval
    course = run.course or _core.Course(budget.plan(), _core.unlimited)
    recorder, by_steps, cut, pause = course.recorder, budget.by_steps, budget.cut, course.stretch
    last_step, last_episode, record = budget.steps, budget.episodes, recorder.step
    learns_parts = stepping.start_run(agent)
    unaltered = as_unaltered(agent)
    act, learn = unaltered.unguarded_calls() if unaltered else (agent.act, agent.learn)
    learn = run.ledger.around(agent, learn) if run.ledger else learn
    steps = episodes = length = 0
    running = False
    try:
        while steps < last_step and episodes < last_episode:
            if not running and steps > 0:
                observation, info = env.reset()
            running = True
            action = act(observation, mask=stepping.mask_in(info)) if use_mask else act(observation)
            observation, reward, terminated, truncated, info = env.step(action)
            if type(reward) is not float:
                reward = stepping.as_reward(reward)
            if (parts := info.get("layer_rewards")) is None:
                learn(reward)
                record(reward)
            else:
                stepping.check_parts(parts, reward if learns_parts else None)
                learn(parts if learns_parts else reward)
                recorder.step_in_parts(reward, parts)
            steps += 1
            length += 1
            ends = terminated or truncated or length == cut
            if ends or steps == last_step:
                if length == cut and not (terminated or truncated):
                    course.cuts += 1
                running, length = False, 0
                agent.end_episode(observation, truncated=not terminated)
                recorder.end_episode()
                episodes += bool(ends)
            if interval is not None and interval.step(reward, bool(ends)):
                record_leaf(agent, interval)
            done = steps if by_steps else episodes
            report(done)
            if done == pause and done < budget.length:
                course.steps, course.episodes, pause = steps, episodes, pause + course.stretch
                if run.at_pause():
                    course.is_stopped = True
                    break
        if running:
            running = False
            agent.end_episode(observation, truncated=True)
            recorder.end_episode()
    finally:
        if running:
            agent.end_episode(truncated=True)
    course.steps, course.episodes = steps, episodes
    return recorder.take()
