"""Trains many independent copies of an agent, on all cores."""

import copy
import dataclasses
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.agent import BaseAgent
from meps._base.costs import Costs, Ledger, costs, parameters_of
from meps._base.runs import Budget, Floats, Record, Run
from meps._training import matching
from meps._training.copying import Snapshot, require_own_methods
from meps._training.loop import Learner, as_unaltered, check_players, play
from meps._training.progress import run_bar
from meps._util import checks
from meps._util.attributes import Checked

MAX_SIZE = 2**30


class EnsembleResult(Checked):
    """What the members of an ensemble earned, in arrays with one row for each member.

    You do not make one: `train_ensemble` returns it. A run by steps keeps only `rewards`, and a run
    by episodes keeps only the other arrays, since rows would otherwise differ in length. Reading an
    array that was not kept raises ``AttributeError``.
    """

    def __init__(
        self,
        record: Record,
        size: int,
        budget: Budget,
        parameters: int | None = None,
        spent: Floats | None = None,
    ) -> None:
        self._budget, self._parameters, self._spent = budget, parameters, spent
        self._record = [array.reshape(size, array.size // size) for array in record]
        self._by_steps, self._window = budget.by_steps, budget.window

    def _kept(self, position: int, *, by_steps: bool) -> NDArray[Any]:
        if by_steps != self._by_steps:
            raise AttributeError(
                "this ensemble ran by steps and has only rewards; train with episodes= for the rest"
                if self._by_steps
                else "this ensemble ran by episodes and has no rewards; read returns, or use steps="
            )
        return self._record[position]

    @property
    def rewards(self) -> Floats:
        """The mean reward in each window of steps, with the shape (size, steps / window)."""
        return self._kept(0, by_steps=True)

    @property
    def returns(self) -> Floats:
        """The sum of the rewards of each episode, with the shape (size, episodes)."""
        return self._kept(1, by_steps=False)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps of each episode, with the shape (size, episodes)."""
        return self._kept(2, by_steps=False)

    @property
    def layer_rewards(self) -> Floats:
        """The parts of each return, with the shape (size, episodes, pairs of layers)."""
        parts, returns = self._kept(3, by_steps=False), self.returns
        return parts.reshape(*returns.shape, parts.size // max(returns.size, 1))

    def costs(self) -> Costs:
        """Return the `Costs` of all members, in arrays shaped like `rewards` or `returns`."""
        shape = (self.rewards if self._by_steps else self.returns).shape
        steps = np.broadcast_to(self._budget.points(self._record[2].astype(np.int64)), shape)
        episodes = None if self._by_steps else np.ones(shape).cumsum(axis=1)
        return costs(steps, episodes, self._spent, self._parameters)

    def __repr__(self) -> str:
        name = "rewards" if self._by_steps else "returns"
        return f"<EnsembleResult with {name} of shape {getattr(self, name).shape}>"


def train_ensemble(
    agent: Learner,
    env: gym.Env[Any, Any],
    *,
    size: int,
    steps: int | None = None,
    episodes: int | None = None,
    window: int = 1,
    threads: int | None = None,
    seed: int | None = None,
    use_mask: bool = False,
    progress: bool = True,
) -> EnsembleResult:
    """Train many independent copies of an agent, on all cores.

    Each copy, or member, starts from the agent's present state and trains as in `train`. The agent
    and the environment that you pass stay as they are, and no history is recorded.

    Members run in threads where both the agent and the task are native, as with an `Agent` on a
    table or on a native task of `meps.envs`. Otherwise they run in processes.

    Each member gets a pickled copy of the environment as it is now. The copy includes data that is
    set on its classes and in your modules, up to 16 MB for each value. An ``EzPickle`` environment,
    such as those of Box2D and MuJoCo, is constructed again and then given the attributes that have
    changed. An object that cannot be pickled, such as Box2D's world, is left as the constructor or
    ``reset`` makes it.

    Args:
        agent: An agent of any family, or a `Learner` with a method ``copy(seed=...)``.
        env: A Gymnasium environment.
        size: The number of members.
        steps: The number of steps for each member. Give either this or ``episodes``.
        episodes: The number of episodes for each member.
        window: The number of steps over which rewards are averaged, which must divide ``steps``.
        threads: How many members train at once. The default is the number of cores. The result does
            not depend on it.
        seed: The seed from which those of all members and their environments are derived. By
            default it is taken from the operating system.
        use_mask: Whether to pass ``info["action_mask"]`` to the members.
        progress: Whether to show a progress bar in a terminal or a notebook, once the call has
            lasted a second.

    Returns:
        An `EnsembleResult` with a row for each member.

    Raises:
        ValueError: If the agent was made for another environment, if ``window`` does not suit the
            run, or unless exactly one of ``steps`` and ``episodes`` is given.
        TypeError: If the agent has no ``copy``, or if the environment holds an object that cannot
            be pickled and that neither its constructor nor ``reset`` makes.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)])
        >>> meps.train_ensemble(agent, env, size=50, steps=10_000, window=100, seed=0).rewards.shape
        (50, 100)
    """
    # Imported late: it is slow to load, and only ensembles need it.
    import joblib

    check_players(agent, env)
    if not hasattr(agent, "copy"):
        raise TypeError(f"agent is {checks.brief(agent)}; an ensemble needs its copy(seed=)")
    require_own_methods(agent)
    size = checks.whole("size", size, 1, MAX_SIZE)
    budget = _windowed(Budget.of(steps, episodes), checks.whole("window", window, 1))
    budget.plan().check(size)
    if threads is None:
        threads = min(joblib.cpu_count(), _core.max_threads)
    threads = min(checks.whole("threads", threads, 1, _core.max_threads), size)
    seed = checks.seed_or_entropy(seed)

    if isinstance(agent, BaseAgent):
        # All members start from one state, though another thread may go on with the agent.
        agent = copy.deepcopy(agent)
    run, unaltered = Run(budget, seed, checks.flag("use_mask", use_mask)), as_unaltered(agent)
    with run_bar(budget, size, progress) as bar:
        seen, shown = (
            matching.as_agent_sees(agent, env),
            dataclasses.replace(run, report=bar.update),
        )
        if unaltered and (native_ensemble := unaltered.native_ensemble(seen, shown)):
            return EnsembleResult(
                native_ensemble(size, threads), size, budget, parameters_of(agent)
            )

        records: list[Record] = []
        spendings: list[Floats] = []

        def report(done: int) -> None:
            bar.update(len(records) * budget.length + done)

        if threads == 1:
            run = dataclasses.replace(run, report=report)
        member, snapshot = joblib.delayed(_train_member), Snapshot(env)
        jobs = (member(agent, snapshot, run, _core.member_seeds(seed, i)) for i in range(size))
        for record, spent in joblib.Parallel(threads, return_as="generator", max_nbytes=None)(jobs):
            records.append(record)
            spendings += [] if spent is None else [spent]
            report(0)
    rewards, returns, lengths, parts = map(np.concatenate, zip(*records, strict=True))
    spent = np.array(spendings) if spendings else None
    return EnsembleResult(
        (rewards, returns, lengths, parts), size, budget, parameters_of(agent), spent
    )


def _windowed(budget: Budget, window: int) -> Budget:
    if not budget.by_steps:
        if window != 1:
            raise ValueError(f"window is {window}, but it averages steps; use it with steps=")
        return dataclasses.replace(budget, window=_core.unlimited)
    if budget.steps % window:
        raise ValueError(f"window is {window}; give one that divides steps={budget.steps}")
    return dataclasses.replace(budget, window=window, keeps_episodes=False)


def _train_member(
    agent: Any, snapshot: Snapshot, run: Run, seeds: tuple[int, int]
) -> tuple[Record, Floats | None]:
    member, env = agent.copy(seed=seeds[0]), snapshot.make(seeds[1])
    ledger = Ledger(member)
    record = play(member, env, dataclasses.replace(run, seed=seeds[1], ledger=ledger))
    return record, ledger.after(run.budget.points(record[2]))
