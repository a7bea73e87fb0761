"""What a worker does."""

import copy
import functools
import importlib.metadata
import pickle
import time
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import gymnasium as gym
import numpy as np

from meps import checks
from meps.sweeps.agents import AgentRecipe
from meps.sweeps.environments import EnvRecipe, Length
from meps.tables import Table
from meps.tables.predicting import likeliest
from meps.thought import ThoughtMDP
from meps.training import loop, native

BATCH_SECONDS = 0.5
Outcome: TypeAlias = dict[str, Any]
"""A run's "scores", "curves" and "seconds"; or its "error" and "traceback"."""
Run: TypeAlias = tuple[int, int, int]
"""The numbers of an environment and an agent in the kit, and a seed."""
_Spare: TypeAlias = dict[tuple[int, int], tuple[Any, gym.Env[Any, Any]]]
"""The latest setting's untrained agent and its environment, if they run natively."""


class Kit(NamedTuple):
    """All that workers need, but for the seeds."""

    version: str
    recipes: bytes
    """The pickled lists of environments and agents."""


@functools.cache
def version() -> str:
    return importlib.metadata.version("meps")


def work(kit: Kit, batch: Sequence[Run]) -> list[Outcome]:
    """Do the batch's first runs. Those that there is no time for go back to the driver."""
    if kit.version != version():
        raise ValueError(f"it has meps {version()}, and the driver {kit.version}")
    environments, agents = _unpacked(kit.recipes)
    outcomes, began = [], time.perf_counter()
    spare: _Spare = {}
    for env, agent, seed in batch:
        start = time.perf_counter()
        try:
            outcome = _run(environments[env], agents[agent], seed, spare)
        except (Exception, SystemExit) as error:
            reason = f"{type(error).__name__}: {error}"
            outcome = {"error": reason[:1000], "traceback": traceback.format_exc(-20)[-10_000:]}
        end = time.perf_counter()
        outcomes.append(outcome | {"seconds": round(end - start, 6)})
        if end - began > BATCH_SECONDS:
            break
    return outcomes


@functools.lru_cache(maxsize=2)
def _unpacked(recipes: bytes) -> Any:
    return pickle.loads(recipes)


def new_env(recipe: EnvRecipe) -> gym.Env[Any, Any]:
    env = recipe.make(**copy.deepcopy(recipe.options))
    checks.instance("the environment", env, gym.Env)
    return env


def _run(world: EnvRecipe, learner: AgentRecipe, seed: int, spare: _Spare) -> Outcome:
    if (setting := (id(world), id(learner))) not in spare:
        spare.clear()
        with new_env(world) as bare:
            agent, env = learner.build(bare, seed)
            if not (learner.is_of_family and native.find(agent, env)):
                return _trained(agent, env, world.length, seed, learner.use_mask)
        # Building takes longer than thousands of native steps, and here a seed sets only streams.
        spare[setting] = agent, env
    agent, env = spare[setting]
    return _trained(agent.copy(seed=seed), env, world.length, seed, learner.use_mask)


def _trained(
    agent: Any, env: gym.Env[Any, Any], length: Length, seed: int, use_mask: bool
) -> Outcome:
    record = loop.run(agent, env, length.budget(), seed, use_mask, lambda done: None)
    outcome = _measured(record, length)
    if isinstance(env, ThoughtMDP) and len(shares := env.thought_shares):
        outcome["scores"]["final_thought_share"] = float(shares[-len(shares) // 10 :].mean())
    if can_be_examined(agent, env):
        outcome["scores"]["holdout_accuracy"] = _holdout_accuracy(agent, env)
    return outcome


def _measured(record: loop.Record, length: Length) -> Outcome:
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


def can_be_examined(agent: object, env: object) -> bool:
    has_rows = isinstance(env, Table) and len(env.holdout_positions) > 0
    return has_rows and hasattr(agent, "action_probabilities")


def _holdout_accuracy(agent: Any, table: Any) -> float:
    observations, answers = table.holdout_cases
    if hasattr(agent, "coupling"):
        chosen = likeliest(agent, observations)[0]
    else:
        odds = map(agent.action_probabilities, observations)
        chosen = np.array([max(each, key=each.get) for each in odds])
    return float(np.mean(chosen == answers))
