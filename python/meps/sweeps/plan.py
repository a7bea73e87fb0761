"""Checks a grid by building each of its settings once, and packs it for workers."""

import collections
import hashlib

from meps import checks
from meps.sweeps import agents, environments, runs
from meps.sweeps.grid import MAX_RUNS, MAX_SETTINGS, SHARED_KEYS, Grid, Variant, blaming
from meps.sweeps.manifest import Described, Manifest, Setting, Task
from meps.sweeps.packing import Packer


def plan(grid: Grid) -> tuple[Manifest, runs.Kit]:
    partners = _partners(grid)
    packer, worlds, learners = Packer(), [], []
    world_keys, learner_keys = [], []
    for variant in grid.environments:
        with blaming(variant, variant.options):
            worlds.append(environments.recipe(variant.options, grid.home))
            world_keys.append(packer.digest(worlds[-1]))
    for variant in grid.agents:
        with blaming(variant, variant.options):
            learners.append(agents.recipe(variant.options, grid.home))
            learner_keys.append(packer.digest(learners[-1]))
    # Before any of the user's code runs here, and perhaps changes its globals.
    with blaming("the sweep cannot be sent to workers"):
        kit = runs.Kit(runs.version(), packer.pack((worlds, learners)))

    tasks, settings = [], []
    for number, (variant, world) in enumerate(zip(grid.environments, worlds, strict=True)):
        chosen = partners[variant.name]
        tasks.append(_tried(variant, world, [(grid.agents[i], learners[i]) for i in chosen], grid))
        for agent in chosen:
            parts = f"{kit.version} {world_keys[number]} {learner_keys[agent]}"
            settings.append(Setting(number, agent, hashlib.sha256(parts.encode()).hexdigest()[:32]))
    described = [
        Described(
            each.name, each.label, {k: v for k, v in each.cells.items() if k != "environments"}
        )
        for each in grid.agents
    ]
    return Manifest(grid.title, kit.version, list(grid.seeds), tasks, described, settings), kit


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
    with env:
        with blaming(variant, variant.options):
            rank_by = environments.ranking(variant.options, world.length, env)
        for agent, learner in learners:
            with blaming(f"{agent} in {variant}", agent.options):
                _, met = learner.build(env, grid.seeds[0])
                if learner.use_mask and "action_mask" not in met.reset(seed=grid.seeds[0])[1]:
                    raise ValueError("use_mask is true, but the environment gives no action_mask")
    options = {key: cell for key, cell in variant.cells.items() if key not in SHARED_KEYS}
    length = world.length
    return Task(variant.name, variant.label, options, length.unit, length.count, rank_by)
