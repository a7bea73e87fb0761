"""Measures what an agent earns when it does not learn."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from meps import _core
from meps._base.runs import Budget, Floats, Record, Run
from meps._encoding import sources, vectors
from meps._training import callbacks, loop, matching, seeding
from meps._training.copying import Snapshot
from meps._training.lanes import Lanes
from meps._training.progress import Bar
from meps._training.stand_ins import RandomPlayer, stand_in
from meps._util import checks
from meps.envs.native import NativeEnv, time_limit_of
from meps.envs.twins import find_twin

CUT = 1000
"""The length at which episodes are cut where the environment has no time limit."""
_RANDOM_REALS = 1000
"""So many evenly spaced actions stand for a uniform draw from an interval."""


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What an agent earned in episodes without learning.

    You do not make one: `evaluate` returns it. It prints as one or two sentences.

    Attributes:
        returns: An array with the sum of the rewards of each episode.
        lengths: An array with the number of steps of each episode.
        cut: The number of episodes that the evaluation cut short. Their returns count as they
            stood.
        max_episode_steps: The length at which it would cut an episode, or None if it left that to
            the environment.
    """

    returns: Floats
    lengths: NDArray[np.int64]
    cut: int
    max_episode_steps: int | None

    @property
    def mean(self) -> float:
        """The mean of the returns."""
        return float(self.returns.mean())

    @property
    def standard_error(self) -> float:
        """The standard error of the mean, which is NaN for a single episode."""
        count = len(self.returns)
        # Equal returns then have no spread at all, where their mean would leave some by rounding.
        differences = self.returns - self.returns[0]
        return float(differences.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan

    def __str__(self) -> str:
        count, mean = (
            len(self.returns),
            f"{self.mean:,.0f}" if abs(self.mean) >= 1e4 else f"{self.mean:.4g}",
        )
        error = f"{float(f'{self.standard_error:.2g}'):,g}"
        text = f"Mean return {mean} in {count:,} episodes, with standard error {error}."
        text = text if count > 1 else f"Return {mean} in 1 episode."
        if not self.cut:
            return text
        return f"{text} Episodes cut at {self.max_episode_steps:,} steps: {self.cut:,}."

    def __repr__(self) -> str:
        return f"<Evaluation: {self}>"


def evaluate(
    agent: loop.Learner,
    env: vectors.AnyEnv,
    *,
    episodes: int = 100,
    seed: int | None = None,
    use_mask: bool = False,
    best: bool = True,
    max_episode_steps: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Play episodes without learning, and measure what the agent earns.

    The agent stays as it is, with its random stream, its history and any open episode.

    Wrappers that learn are frozen meanwhile, such as `meps.experts.Perception` and Gymnasium's
    ``NormalizeObservation`` and ``NormalizeReward``. Those within the processes of an asynchronous
    vector environment are out of reach.

    In a callback of `train`, the run's environment is copied and so not disturbed. A vector
    environment, or one that cannot be pickled, is not copied, so evaluate in a second one.

    Args:
        agent: An agent of any family, or any other `Learner`. The latter is copied, by its
            ``copy(seed=...)`` if it has one, and its ``learn`` is never called. If it also learns
            in ``act`` or ``end_episode``, give it an attribute ``learning``, which is set to False
            on the copy.
        env: A Gymnasium environment or a vector environment. A vector is played in rounds of one
            episode for each sub-environment, so that short episodes do not count more often than
            long ones.
        episodes: How many episodes to play.
        seed: The seed of the environment, and of the draws among actions. By default the result
            differs from call to call.
        use_mask: Whether to keep to ``info["action_mask"]``.
        best: Whether to take the likeliest action of ``action_probabilities``, with a random draw
            among equals. A `meps.experts.ExpertAgent` instead plays as a frozen copy with
            ``selection="greedy"``. With False, the agent draws its actions as it does in training.
        max_episode_steps: The length at which episodes are cut. The default is 1,000 if the
            environment has no ``TimeLimit``, and otherwise none are cut.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Returns:
        An `Evaluation` with the returns, their mean and its standard error.

    Raises:
        ValueError: If the agent was made for another environment, or a reward is not finite.
        TypeError: If ``best`` is True and the best action is unknown. That is so if the agent has
            no ``action_probabilities``, or overrides ``act`` but not that method.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> result = meps.train(agent, env, steps=10_000, seed=0)
        >>> print(meps.evaluate(agent, env, episodes=500, seed=1))
        Mean return 1 in 500 episodes, with standard error 0.
    """
    match, best = loop.check_players(agent, env, takes_vectors=True), checks.flag("best", best)
    with trial(env, episodes, seed, use_mask, max_episode_steps, progress) as (env, run):
        single, draws = vectors.single(env), checks.seed_or_entropy(run.seed)
        players = [
            stand_in(agent, single, seeding.derived(draws, f"player {lane}"), best=best)
            for lane in range(vectors.count(env))
        ]
        if isinstance(env, VectorEnv):
            return _in_lanes(players, Lanes(env, match, use_mask=run.use_mask), run)
        # A frozen copy is matched with the environment as the agent would be.
        seen = env if type(players[0]) is type(agent) else matching.as_agent_sees(agent, env)
        return _result(loop.play(players[0], seen, run), run)


def random_play(
    env: vectors.AnyEnv,
    *,
    episodes: int = 100,
    seed: int | None = None,
    use_mask: bool = False,
    max_episode_steps: int | None = None,
    progress: bool = True,
) -> Evaluation:
    """Return what uniformly random actions earn. The arguments are those of `evaluate`."""
    with trial(env, episodes, seed, use_mask, max_episode_steps, progress) as (env, run):
        draws = seeding.derived(checks.seed_or_entropy(run.seed), "random play")
        space = vectors.single(env).action_space
        player = RandomPlayer(space, draws)
        if isinstance(env, VectorEnv):
            lanes = Lanes(env, matching.Match(), use_mask=run.use_mask)
            return _in_lanes([player] * lanes.count, lanes, run)
        actions = None
        if isinstance(space, gym.spaces.Box) and space.shape == (1,) and space.is_bounded():
            actions = np.linspace(space.low, space.high, 2 * _RANDOM_REALS + 1)[1::2]
        twin = find_twin(env, run, actions=actions)
        if twin is None or twin.has_mask != run.use_mask:
            return _result(loop.play(player, env, run), run)
        env.reset(seed=run.seed)
        with twin.running():
            record = _core.play_randomly(twin.task, run.plan(twin.time_limit), draws, run.report)
        return _result(record, run)


@contextlib.contextmanager
def trial(
    env: vectors.AnyEnv, episodes: Any, seed: Any, use_mask: Any, cut: Any, progress: Any
) -> Iterator[tuple[vectors.AnyEnv, Run]]:
    """Check the options, and yield the environment to play in, frozen, with the run."""
    episodes, use_mask = checks.whole("episodes", episodes, 1), checks.flag("use_mask", use_mask)
    if cut is None:
        cut = _core.unlimited if has_time_limit(env) else CUT
    else:
        cut = checks.whole("max_episode_steps", cut, 1)
    seed = None if seed is None else checks.seed_or_entropy(seed)
    budget = Budget(_core.unlimited, episodes, _core.unlimited, cut=cut)
    course = _core.Course(budget.plan(), _core.unlimited)
    with contextlib.ExitStack() as stack:
        if callbacks.is_paused(env):
            # With a seed, the run's global generators get their states back too.
            seed = checks.seed_or_entropy(seed)
            env = stack.enter_context(_copy_of(env, seed))
        for layer in vectors.all_layers(env):
            stack.enter_context(_frozen(layer))
        shown = checks.flag("progress", progress)
        bar = stack.enter_context(Bar(f"Playing {episodes:,} episodes", episodes, shown=shown))
        yield env, Run(budget, seed, use_mask, bar.update, course=course)


def has_time_limit(env: vectors.AnyEnv) -> bool:
    if isinstance(env, VectorEnv) and env.spec is not None and env.spec.max_episode_steps:
        return True
    layers = list(vectors.all_layers(env))
    is_own = any(isinstance(each, NativeEnv) and each.limits_time for each in layers)
    return is_own or time_limit_of(layers) != _core.unlimited


def _copy_of(env: vectors.AnyEnv, seed: int) -> gym.Env[Any, Any]:
    advice = "give evaluate an environment of its own"
    if isinstance(env, VectorEnv):
        raise ValueError(f"the run that called back is within this vector's episodes; {advice}")
    try:
        return Snapshot(env).make(seed)
    except TypeError as error:
        raise TypeError(
            f"the run that called back is within an episode of {env}, which cannot be copied; "
            f"{advice}"
        ) from error


@contextlib.contextmanager
def _frozen(layer: Any) -> Iterator[None]:
    if isinstance(layer, sources.SourceWrapper):
        with layer._frozen():  # noqa: SLF001
            yield
    # Gymnasium's wrappers that normalise have this switch.
    elif hasattr(type(layer), "update_running_mean") and layer.update_running_mean:
        layer.update_running_mean = False
        try:
            yield
        finally:
            layer.update_running_mean = True
    else:
        yield


def _in_lanes(players: list[Any], lanes: Lanes, run: Run) -> Evaluation:
    """Play rounds of one episode in each lane, as the first to end would be the short ones."""
    assert run.course is not None
    budget, returns, lengths = (
        run.budget,
        np.zeros(run.budget.episodes),
        np.zeros(run.budget.episodes, np.int64),
    )
    for player in players:
        getattr(player, "abandon_episode", lambda: None)()
    for first in range(0, budget.episodes, lanes.count):
        lanes.reset(None if first else run.seed)
        playing = set(range(min(lanes.count, budget.episodes - first)))
        while playing:
            actions = {
                lane: lanes.ask(players[lane], lane) for lane in lanes.ready() if lane in playing
            }
            for lane, observation, reward, terminated, truncated, _ in lanes.step(actions):
                players[lane].learn(reward)
                returns[first + lane] += reward
                lengths[first + lane] += 1
                if terminated or truncated or lengths[first + lane] == budget.cut:
                    players[lane].end_episode(observation, truncated=not terminated)
                    run.course.cuts += not (terminated or truncated)
                    playing.remove(lane)
            run.report(first)
    return _result((np.empty(0), returns, lengths, np.empty(0)), run)


def _result(record: Record, run: Run) -> Evaluation:
    assert run.course is not None
    if not np.isfinite(record[1]).all():
        raise ValueError("a reward is NaN or infinite, so the returns have no mean")
    cut = None if run.budget.cut == _core.unlimited else run.budget.cut
    return Evaluation(record[1], record[2], run.course.cuts, cut)
