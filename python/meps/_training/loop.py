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
    """The three methods that `train` needs of an agent.

    You do not make one, and need not inherit from it: any object with these methods can be trained.
    `train_ensemble` also needs a method ``copy(seed=...)``. To save an agent and sweep it as well,
    derive it from `BaseAgent`.
    """

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: A value of the observation space.
            mask: The environment's ``info["action_mask"]``, which is passed only if the run uses
                masks.

        Returns:
            A value of the action space.
        """

    def learn(self, reward: Any) -> None:
        """Learn from the reward for the latest action.

        Args:
            reward: The reward of the step.
        """

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """End the episode.

        Args:
            observation: The episode's last observation, if it is known.
            truncated: Whether the episode was cut off, for instance by a time limit.
        """


@dataclass(frozen=True, eq=False)
class Result:
    """What one agent earned in a run of training.

    You do not make one: `train` and `train_population` return it. An episode that the end of the
    run cut short counts as the last one. For a vector environment it has only the episodes that
    ended, in the order of their ends.

    Attributes:
        rewards: An array with the reward of each step.
        returns: An array with the sum of the rewards of each episode.
        lengths: An array with the number of steps of each episode.
        layer_rewards: An array with the parts of each return, by episode and pair of layers. It has
            no columns if the rewards have no parts.
    """

    rewards: Floats
    returns: Floats
    lengths: NDArray[np.int64]
    layer_rewards: Floats
    _by_steps: bool = field(default=False, repr=False, kw_only=True)
    _ledger: Ledger | None = field(default=None, repr=False, kw_only=True)
    _parameters: int | None = field(default=None, repr=False, kw_only=True)

    def costs(self, *, by: Literal["episode", "step"] = "episode") -> Costs:
        """Count what the run had spent by the end of each episode, or of each step.

        Args:
            by: With "episode" the arrays match `returns`, and with "step" they match `rewards`.

        Returns:
            The `Costs` at each of these points.

        Raises:
            ValueError: If the run was in a vector environment, whose episodes overlap, or was that
                of a population.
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
    """Train an agent on an environment, changing the agent in place.

    The run first resets the environment and ends any episode that the agent has open. An episode
    that the end of the run cuts short counts as truncated. Ctrl-C stops a run, and the agent keeps
    what it has learned. :doc:`/docs/training` is the guide.

    If the environment gives ``info["layer_rewards"]``, those parts must add up to the reward. An
    agent with several pairs of layers then learns from the parts, and any other from the whole
    reward.

    Args:
        agent: An agent of any family, or any other `Learner`.
        env: A Gymnasium environment, or a vector environment of any kind and in any autoreset mode.
        steps: The number of steps to train for. Give either this or ``episodes``.
        episodes: The number of episodes to train for. If an episode might never end, make the
            environment with ``gym.make(..., max_episode_steps=...)``.
        seed: The seed of the environment, its wrappers and their spaces. The agent has its own
            random stream. By default the environment is not seeded again.
        use_mask: Whether to pass ``info["action_mask"]`` to the agent.
        history: Whether to add leaves to the agent's :doc:`history </docs/history>`. They are
            recorded at the start, after each hundredth of the run, and at its end.
        record_every: Record leaves this many steps apart instead, or this many episodes if the run
            counts episodes.
        callback: A function that gets a `Status` at regular intervals, and may return True to stop
            the run. It may evaluate, copy and save the agent without changing the run's result.
        callback_every: The interval of the callback, in the same unit as the run's length. The
            default is a hundredth of the run.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Returns:
        A `Result` with the reward of each step, and the return and length of each episode.

    Raises:
        ValueError: If the agent was made for another environment, or unless exactly one of
            ``steps`` and ``episodes`` is given.
        TypeError: If the environment has several players, if it is a vector and the agent can keep
            only one episode open, or if a history is asked of an agent without h-values.
        RuntimeError: If another thread is training the agent, or if a callback changes the
            environment in a way that a run in C++ cannot follow, such as by replacing a method.
            Train on ``gym.Wrapper(env)`` then.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> result = meps.train(agent, env, steps=10_000, seed=0)
        >>> result.rewards.shape, float(result.rewards[-1000:].mean())
        ((10000,), 1.0)

    .. rubric:: Which runs stay in C++

    A seed gives the same result in C++ as in Python. These runs stay wholly in C++:

    - An `Agent` on a native task of `meps.envs`, a `CompiledEnv` or a table.
    - An `Agent` on Gymnasium's FrozenLake, CliffWalking, Taxi (also with its mask) and Blackjack.
    - An `Agent` with bins on CartPole, MountainCar, MountainCarContinuous, Acrobot and Pendulum.
    - A `ValueAgent` on a native task, a `CompiledEnv` or those environments of Gymnasium.
    - A `meps.thought.LinearAgent` on FrozenLake, CliffWalking and Taxi, also with thoughts.

    Everything else takes a loop in Python. That includes a subclass of the agent, an environment
    that is subclassed or wrapped beyond what ``gym.make`` adds, labels in another order, and Taxi
    with a fickle passenger.

    For Gymnasium's environments, meps has twins in C++. A twin draws from the environment's own
    generator, and leaves the environment as if it had taken the steps itself. It follows changed
    settings, such as ``gravity``, ``sutton_barto_reward`` or an edited table ``P``. It is not used
    if a method or a function of the module is replaced, with another deck of cards, or with
    ``render_mode="human"``. Nor is it used if a few trial steps show that your version of Gymnasium
    or NumPy computes differently.

    .. rubric:: Vector environments

    All sub-environments count together towards ``steps`` and ``episodes``, except for a step that
    one spends on its reset. The seed goes to the vector's ``reset`` and no further. A callback or a
    leaf that is due comes once all of them have stepped.

    A `meps.experts.ExpertAgent` is refused, since Experts learn the sequences of one stream. An
    agent of your own needs `BaseAgent.select_episode`. An agent that holds a thought space or a
    perceiving hierarchy needs a synchronous vector, in which those wrappers can be compared.

    .. rubric:: What the seed reaches

    The seed goes to ``env.reset``. Independent seeds are derived from it for the spaces of the
    environment and its wrappers, and for the generators of NumPy or ``random`` that these can
    reach. The search follows their attributes, closures, classes and modules for up to 10,000
    objects, and includes the global generators. Your program may draw from the same generators, so
    they get their states back after the run.

    Two sorts of generator are left alone. If the agent has an ``act`` of your own, any that it may
    draw from is not seeded, and that includes the global ones. The global ones are also left alone
    when you train outside the main thread.

    .. rubric:: An agent in another environment

    The environment is compared with the one that the agent was made for. These differences are
    accepted:

    - The same labels, ``Dict`` keys, columns or classes in another order are matched by name.
    - If only one side has labels, values are matched by position.
    - Floats and integers may have another width, and a ``Box`` of observations may have other
      bounds, since bins and weights refer to the numbers themselves.
    - An array of integers may have only some of the agent's values, as in an easier task.

    These raise ``ValueError``:

    - Other labels, keys or shapes, or observations that the agent lacks.
    - A ``Discrete`` space of another size, since it numbers other states.
    - Other discrete actions, or a ``Box`` that lacks some of the agent's actions.
    - A table with other bins.
    - Another thought space or perceiving hierarchy, within any wrappers.

    The agent keeps its own spaces, so its ``act`` and ``explain`` still take values in the order
    that it was made with. A subclass with an ``act`` of its own may translate between any spaces,
    and is not refused for them.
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
