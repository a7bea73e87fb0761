"""What a worker does."""

import copy
import dataclasses
import functools
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import gymnasium as gym
import numpy as np

from meps._base import runs
from meps._base.agent import BaseAgent
from meps._base.costs import Ledger, costs, parameters_of
from meps._training import loop
from meps._util import checks
from meps.sweeps import builds, dependencies, environ, files, forking
from meps.sweeps.agents import AgentRecipe
from meps.sweeps.dependencies import Dependencies
from meps.sweeps.environments import EnvRecipe, Length
from meps.tables import Table
from meps.tables.predicting import likeliest
from meps.thought import in_sweeps as thinking

BATCH_SECONDS = 0.5
WORKER_VARIABLES = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
}
"""The rounding of BLAS can depend on its threads, and the order of a set on the hash seed."""
Outcome: TypeAlias = dict[str, Any]
"""A run's "scores", "curves", "costs" and "seconds"; or its "error" and "traceback".

It may also have the "files" that it read, and the names that it "asked" for beyond the payload's.
"""
RunId: TypeAlias = tuple[int, int, int]
"""The numbers of an environment and an agent in the payload, and a seed."""
_Players: TypeAlias = tuple[Any, gym.Env[Any, Any]]
_Spare: TypeAlias = dict[tuple[int, int], _Players]
"""The latest setting's untrained agent and its environment, if they run natively."""
Recipe = TypeVar("Recipe")


class Part(NamedTuple, Generic[Recipe]):
    """An environment or an agent, ready to be built."""

    recipe: Recipe
    dependencies: Dependencies
    is_own: bool


class Payload(NamedTuple):
    """All that workers need, but for the seeds."""

    builds: dict[str, str]
    stray_variables: environ.Changes
    """What workers may have inherited from the driver's import of one setting's module."""
    plain: bytes
    """The pickled lists of environments and agents.

    Each is a recipe without the fields that hold the user's code, and a position in `own` or None.
    """
    own: bytes
    """A pickled list of those fields, each with its dependencies.

    Each run unpickles it anew, so that it inherits no global from another.
    """

    def recipes(self, env: int, agent: int) -> tuple[Part[EnvRecipe], Part[AgentRecipe]]:
        environments, agents = _unpacked(self.plain)
        pair = environments[env], agents[agent]
        own = [] if all(at is None for _, at in pair) else pickle.loads(self.own)
        return _joined(pair[0], own), _joined(pair[1], own)

    def all_recipes(self) -> list[list[Part[Any]]]:
        own = pickle.loads(self.own)
        return [[_joined(each, own) for each in kind] for kind in pickle.loads(self.plain)]


def _joined(entry: tuple[Any, int | None], own: list[Any]) -> Part[Any]:
    recipe, at = entry
    if at is None:
        return Part(recipe, Dependencies(), is_own=False)
    fields, needed = own[at]
    return Part(dataclasses.replace(recipe, **fields), needed, is_own=True)


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent. End with it, as it cannot stop its workers once killed."""

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()


def work(payload: Payload, batch: Sequence[RunId]) -> list[Outcome]:
    """Do the batch's first runs. Those that there is no time for go back to the driver."""
    builds.check(payload.builds)
    outcomes, began = [], time.perf_counter()
    spare: _Spare = {}
    for env, agent, seed in batch:
        start = time.perf_counter()
        env_part, agent_part = payload.recipes(env, agent)
        # Only now, as the libraries that the recipes have loaded may read theirs just once.
        environ.undo(payload.stray_variables)
        attempt = functools.partial(_attempt, env_part, agent_part, (env, agent, seed), spare)
        if env_part.dependencies.patches or agent_part.dependencies.patches:
            outcome = forking.run_in_fork(attempt, functools.partial(become_worker, os.getpid()))
        else:
            outcome = attempt()
        end = time.perf_counter()
        outcomes.append(outcome | {"seconds": round(end - start, 6)})
        if end - began > BATCH_SECONDS:
            break
    return outcomes


def _attempt(
    env_part: Part[EnvRecipe], agent_part: Part[AgentRecipe], run: RunId, spare: _Spare
) -> Outcome:
    setting, seed = run[:2], run[2]
    asked, read = set[str](), files.Digests()
    try:
        if (found := spare.get(setting)) is not None:
            length, use_mask = env_part.recipe.length, agent_part.recipe.use_mask
            outcome = _trained(found[0].copy(seed=seed), found[1], length, seed, use_mask)
        else:
            needed = [env_part.dependencies, agent_part.dependencies]
            patching = any(each.patches for each in needed)
            if patching:
                # The modules may draw as they are imported.
                dependencies.seed_globals(seed)
            with files.watching() as read, dependencies.activated(needed, asked, patching=patching):
                outcome, reusable = _run(env_part.recipe, agent_part.recipe, seed)
            spare.clear()
            # Building takes longer than thousands of native steps.
            if reusable and not (env_part.is_own or agent_part.is_own or asked or read):
                spare[setting] = reusable
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        outcome = {"error": reason[:1000], "traceback": traceback.format_exc(-20)[-10_000:]}
    return outcome | checks.given(asked=sorted(asked) or None, files=read or None)


@functools.lru_cache(maxsize=2)
def _unpacked(recipes: bytes) -> Any:
    return pickle.loads(recipes)


def new_env(recipe: EnvRecipe) -> gym.Env[Any, Any]:
    env = recipe.make(**copy.deepcopy(recipe.options))
    checks.instance("the environment", env, gym.Env)
    return env


def _run(of_env: EnvRecipe, of_agent: AgentRecipe, seed: int) -> tuple[Outcome, _Players | None]:
    """Also return the untrained agent and its environment, if another seed can use them."""
    dependencies.seed_globals(seed)
    length, use_mask = of_env.length, of_agent.use_mask
    with new_env(of_env) as bare:
        agent, env = of_agent.build(bare, seed)
        unaltered = loop.as_unaltered(agent) if of_agent.is_of_family else None
        is_reusable = unaltered is not None and unaltered.copies_like_new()
        if not (is_reusable and agent.native_ensemble(env, runs.Run(length.budget()))):
            return _trained(agent, env, length, seed, use_mask), None
    return _trained(agent.copy(seed=seed), env, length, seed, use_mask), (agent, env)


def _trained(
    agent: Any, env: gym.Env[Any, Any], length: Length, seed: int, use_mask: bool
) -> Outcome:
    ledger = Ledger(agent)
    record = loop.play(agent, env, runs.Run(length.budget(), seed, use_mask, ledger=ledger))
    outcome = _measured(record, length) | {"costs": _costs(agent, ledger, record, length)}
    outcome["scores"] |= thinking.scores(env)
    if can_be_examined(agent, env):
        outcome["scores"]["holdout_accuracy"] = _holdout_accuracy(agent, env)
    return outcome


def _measured(record: runs.Record, length: Length) -> Outcome:
    rewards, returns, lengths, _ = record
    edges = np.array([0, *length.ends])
    sizes = edges[1:] - edges[:-1]
    curves = [rewards]
    if length.unit == "episodes":
        curves = [np.add.reduceat(values, edges[:-1]) / sizes for values in (returns, lengths)]
    tenth, scores = slice(-len(sizes) // 10, None), {}
    for metric, curve in zip(length.metrics, curves, strict=True):
        sums = curve * sizes
        scores[f"mean_{metric}"] = float(sums.sum() / length.count)
        scores[f"final_{metric}"] = float(sums[tenth].sum() / sizes[tenth].sum())
    lists = (curve.tolist() for curve in curves)
    return {"scores": scores, "curves": dict(zip(length.metrics, lists, strict=True))}


def _costs(agent: Any, ledger: Ledger, record: runs.Record, length: Length) -> dict[str, Any]:
    """Leave out what follows from the curves, as all of a classical agent's costs but one do."""
    size, ends = parameters_of(agent), np.array(length.ends)
    steps = ends if length.unit == "steps" else record[2].cumsum()[ends - 1]
    found = checks.given(parameters=size)
    if (spent := ledger.after(steps)) is not None:
        known = costs(steps, None if length.unit == "steps" else ends, spent, size)
        lists = checks.given(episodes=known.episodes, calls=known.calls, shots=known.shots)
        found |= {name: values.tolist() for name, values in lists.items()}
    return found


def can_be_examined(agent: object, env: object) -> bool:
    has_rows = isinstance(env, Table) and len(env.holdout_positions) > 0
    return has_rows and hasattr(agent, "action_probabilities")


def _holdout_accuracy(agent: Any, table: Any) -> float:
    observations, answers = table.holdout_cases
    spaces = table.observation_space, table.action_space
    if isinstance(agent, BaseAgent) and agent.env_spaces == spaces:
        chosen = likeliest(agent, observations)[0]
    else:
        odds = map(agent.action_probabilities, observations)
        chosen = np.array([max(each, key=each.get) for each in odds])
    return float(np.mean(chosen == answers))
