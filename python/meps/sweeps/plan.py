"""Checks a grid by building each of its settings once, and packs it for workers."""

import collections
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from meps import checks
from meps.sweeps import agents, environments, runs
from meps.sweeps.digests import Digester
from meps.sweeps.grid import MAX_RUNS, MAX_SETTINGS, SHARED_KEYS, Grid, Variant
from meps.sweeps.manifest import Described, Manifest, Setting, Task
from meps.sweeps.mistakes import blaming
from meps.sweeps.packing import pack


def plan(grid: Grid) -> tuple[Manifest, runs.Kit]:
    partners = _partners(grid)
    digester = Digester()
    learners, learner_keys = _recipes(agents.recipe, grid.agents, grid.home, digester)
    worlds, world_keys = _recipes(environments.recipe, grid.environments, grid.home, digester)
    with blaming("the sweep cannot be sent to workers"):
        kit = runs.Kit(runs.version(), pack((worlds, learners), digester.own_modules))
        # What is tried here is what workers get, and it leaves the user's globals as they are.
        worlds, learners = pickle.loads(kit.recipes)

    tasks, settings = [], []
    for number, (variant, world) in enumerate(zip(grid.environments, worlds, strict=True)):
        chosen = partners[variant.name]
        tasks.append(_tried(variant, world, [(grid.agents[i], learners[i]) for i in chosen], grid))
        for agent in chosen:
            parts = f"{kit.version} {world_keys[number]} {learner_keys[agent]}"
            settings.append(Setting(number, agent, hashlib.sha256(parts.encode()).hexdigest()[:32]))
    described = [Described(each.name, each.label, each.cells) for each in grid.agents]
    return Manifest(grid.title, kit.version, list(grid.seeds), tasks, described, settings), kit


def _recipes(
    recipe: Callable[..., Any], variants: list[Variant], home: Path, digester: Digester
) -> tuple[list[Any], list[str]]:
    recipes, keys = [], []
    for variant in variants:
        with blaming(variant, variant.options):
            recipes.append(recipe(variant.options, home))
        with blaming(f"{variant} cannot be sent to workers, unless its code is installed"):
            keys.append(digester.digest(recipes[-1]))
    return recipes, keys


def _partners(grid: Grid) -> dict[str, list[int]]:
    """Return the agents that meet the environments of each name."""
    sizes = collections.Counter(each.name for each in grid.environments)
    partners: dict[str, list[int]] = {name: [] for name in sizes}
    count = 0
    for number, agent in enumerate(grid.agents):
        names = agent.options.get("environments", list(sizes))
        with blaming(agent):
            names = names if checks.is_list(names) and len(names) else [names]
            for name in {checks.choice("an environment's name", name, sizes) for name in names}:
                partners[name].append(number)
                count += sizes[name]
        if count > MAX_SETTINGS:
            raise ValueError(
                f"the sweep has over {MAX_SETTINGS:,} pairs of environment and agent; split it"
            )
    if (total := count * len(grid.seeds)) > MAX_RUNS:
        raise ValueError(f"the sweep has {total:,} runs, and the limit is {MAX_RUNS:,}; split it")
    if unused := [name for name, found in partners.items() if not found]:
        raise ValueError(f"no agent has {unused[0]!r} among its environments; add it to one")
    return partners


def _tried(
    variant: Variant,
    world: environments.EnvRecipe,
    learners: list[tuple[Variant, agents.AgentRecipe]],
    grid: Grid,
) -> Task:
    with blaming(variant, variant.options):
        env = runs.new_env(world)
    try:
        with blaming(variant, variant.options):
            rank_by = environments.ranking(variant.options, world.length, env)
        for agent, learner in learners:
            with blaming(f"{agent} in {variant}", agent.options):
                _try(learner, env, grid.seeds[0], rank_by)
    finally:
        with blaming(variant):
            env.close()
    options = {key: cell for key, cell in variant.cells.items() if key not in SHARED_KEYS}
    length = world.length
    return Task(variant.name, variant.label, options, length.unit, length.count, rank_by)


def _try(learner: agents.AgentRecipe, bare: gym.Env[Any, Any], seed: int, rank_by: str) -> None:
    agent, env = learner.build(bare, seed)
    if learner.use_mask and "action_mask" not in env.reset(seed=seed)[1]:
        raise ValueError(
            "use_mask is true, but the environment gives no action_mask; give the agents that "
            "have masks an entry of their own"
        )
    if rank_by == "holdout_accuracy" and not runs.can_be_examined(agent, env):
        raise ValueError(
            "an agent that thinks, or that has no action_probabilities, has no holdout_accuracy; "
            "choose another rank_by"
        )
