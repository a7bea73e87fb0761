"""Checks a grid by building each of its settings once, and packs it for workers."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import importlib.util
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

import gymnasium as gym

from meps._util import checks
from meps.sweeps import (
    agents,
    builds,
    dependencies,
    edits,
    environ,
    environments,
    files,
    modules,
    patches,
    runs,
)
from meps.sweeps.digests import Digester
from meps.sweeps.discovery import DependencyFinder, available
from meps.sweeps.errors import errors_in
from meps.sweeps.grid import MAX_RUNS, MAX_SETTINGS, SHARED_KEYS, Grid, Variant
from meps.sweeps.manifest import Described, Manifest, Setting, Task
from meps.sweeps.packing import pack

Reached: TypeAlias = Mapping[str, Iterable[str]]
"""By an environment's name: the modules and ids that its runs have asked for."""
_MOST_ROUNDS = 10


@dataclasses.dataclass
class _Draft:
    """An environment or an agent on its way into the payload."""

    variant: Variant
    read: Callable[..., Any]
    names: set[str]
    """The modules and ids that its code is known to ask for."""
    part: runs.Part[Any] = dataclasses.field(init=False)
    key: str = ""
    sent: frozenset[str] = frozenset()
    """The names that its part was made for."""


class _Incomplete(Exception):  # noqa: N818
    """A trial has asked for a module or an id that the payload lacks, and the driver has."""


@modules.registering_again()
def plan(grid: Grid, reached: Reached | None = None) -> tuple[Manifest, runs.Payload]:
    partners = _partners(grid)
    agent_drafts = [_Draft(each, agents.recipe, set()) for each in grid.agents]
    env_drafts = [
        _Draft(each, environments.recipe, set((reached or {}).get(each.name, ())))
        for each in grid.environments
    ]
    tasks: dict[int, Task] = {}
    while len(tasks) < len(env_drafts):
        with contextlib.ExitStack() as stack:
            payload = _payload(env_drafts, agent_drafts, grid, stack)
        sent = {
            name for each in (*env_drafts, *agent_drafts) for name in each.part.dependencies.patches
        }
        check = functools.partial(patches.refuse_unsent, modules_sent=sent, code_sent=payload.own)
        # What is tried here is what workers get, and it leaves the user's globals as they are.
        with errors_in("the sweep cannot be sent to workers"):
            env_parts, agent_parts = payload.all_recipes()
        for number, draft in enumerate(env_drafts):
            if number not in tasks:
                chosen = [(agent_drafts[i], agent_parts[i]) for i in partners[draft.variant.name]]
                with contextlib.suppress(_Incomplete), dependencies.keeping_global_streams():
                    tasks[number] = _tried(draft, env_parts[number], chosen, grid, check)

    settings, common = [], f"{payload.builds['meps']} {payload.builds['gymnasium']}"
    for number, env_draft in enumerate(env_drafts):
        for agent in partners[env_draft.variant.name]:
            parts = f"{common} {env_draft.key} {agent_drafts[agent].key}"
            settings.append(Setting(number, agent, hashlib.sha256(parts.encode()).hexdigest()[:32]))
    described = [Described(each.name, each.label, each.cells) for each in grid.agents]
    in_order = [tasks[number] for number in range(len(env_drafts))]
    manifest = Manifest(grid.title, builds.version(), [*grid.seeds], in_order, described, settings)
    return manifest, payload


def _payload(
    env_drafts: list[_Draft], agent_drafts: list[_Draft], grid: Grid, stack: contextlib.ExitStack
) -> runs.Payload:
    ids = (each.variant.options.get("id") for each in env_drafts)
    for name in {each for each in ids if isinstance(each, str)}:
        with errors_in(name):
            modules.renew_registration(name, grid.home)
    prepared: dict[ModuleType, object] = {}
    for _ in range(_MOST_ROUNDS):
        loads, digester = modules.loads, Digester()
        finder = DependencyFinder(grid.home, digester)
        for draft in (*agent_drafts, *env_drafts):
            _fill(draft, digester, finder, grid)
        new = [each for each in finder.patching if prepared.get(each) is not each.__spec__]
        for module in new:
            prepared[module] = module.__spec__
            stack.enter_context(patches.originals_by_name(module))
        # An import may have changed a module after a recipe had taken from it.
        if modules.loads == loads and not new:
            break
    _refuse_outdated(digester)
    with errors_in("the sweep cannot be sent to workers"):
        own: dict[object, tuple[int, Any]] = {}
        kinds = env_drafts, agent_drafts
        plain = [[_split(each, own, digester) for each in kind] for kind in kinds]
        code = [entry for _, entry in own.values()]
        packed = (pack(each, digester.own_modules) for each in (plain, code))
        return runs.Payload(builds.required(digester.packages), environ.stray(), *packed)


def _split(
    draft: _Draft, own: dict[object, tuple[int, Any]], digester: Digester
) -> tuple[Any, int | None]:
    """Move the user's code from a recipe to `own`, where the points of a grid share an entry."""
    recipe, needed, is_own = draft.part
    if not is_own:
        return recipe, None
    digests = {name: digester.digest(value) for name, value in vars(recipe).items()}
    fields = {name: vars(recipe)[name] for name in digests if digests[name].has_own_code}
    identity = id(needed), draft.variant.entry, *((name, digests[name].text) for name in fields)
    at, _ = own.setdefault(identity, (len(own), (fields, needed)))
    return dataclasses.replace(recipe, **dict.fromkeys(fields)), at


def _fill(draft: _Draft, digester: Digester, finder: DependencyFinder, grid: Grid) -> None:
    variant = draft.variant
    with errors_in(variant, variant.options):
        # Reading a table is slow, and it does not change with the modules.
        is_read = draft.key and not draft.part.is_own
        recipe = draft.part.recipe if is_read else draft.read(variant.options, grid.home)
    with errors_in(f"{variant} cannot be sent to workers, unless its code is installed"):
        digest = digester.digest(recipe)
        imports = (dependencies.MODULE + each for each in digest.imports)
        homes = [*_named(variant.options), *(dependencies.MODULE + each for each in digest.homes)]
        needed, needed_key = finder.find(draft.names.union(imports), homes)
    for name in digest.looked_into - needed.modules.keys():
        raise ValueError(
            f"{variant} looks up globals of {name} by a computed name, and {name} cannot be sent "
            "to workers as a whole; put what it looks up into a dict, and use that"
        )
    draft.sent = frozenset(draft.names)
    is_own = digest.has_own_code or needed != dependencies.Dependencies()
    draft.part, draft.key = runs.Part(recipe, needed, is_own), f"{digest.text} {needed_key}"


def _named(options: Mapping[str, Any]) -> Iterator[str]:
    """The module that an entry names is imported, though what it gives may be installed code."""
    for key in ("id", "make", "memory"):
        if isinstance(value := options.get(key), str):
            module, _, name = value.rpartition(":")
            if module:
                yield dependencies.MODULE + module.removesuffix(".py")
            if key == "id":
                yield dependencies.ID + name


def _refuse_outdated(digester: Digester) -> None:
    """What the sweep names has been imported anew, but objects are the caller's to replace."""
    for module in filter(edits.is_edited, edits.outdated(digester.own_modules)):
        # Reloading would trust its .pyc file, if the edit kept the size and the second.
        with contextlib.suppress(OSError):
            Path(importlib.util.cache_from_source(str(module.__file__))).unlink()
        raise ValueError(
            f"{module.__file__!r} has been edited since Python imported it; call "
            f"importlib.reload on {module.__name__} and on the modules that import it, or name its "
            'code in the sweep as "module:name"'
        )
    for old in filter(modules.replaced.__contains__, digester.code):
        raise ValueError(
            f"{old.__name__} is from before {old.__module__} was edited; import it again"
        )


def _partners(grid: Grid) -> dict[str, list[int]]:
    """Return the agents that meet the environments of each name."""
    sizes = collections.Counter(each.name for each in grid.environments)
    partners: dict[str, list[int]] = {name: [] for name in sizes}
    count = 0
    for number, agent in enumerate(grid.agents):
        names = agent.options.get("environments", list(sizes))
        with errors_in(agent):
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
    env_draft: _Draft,
    part: runs.Part[environments.EnvRecipe],
    agent_drafts: list[tuple[_Draft, runs.Part[agents.AgentRecipe]]],
    grid: Grid,
    check: Callable[[gym.Env[Any, Any]], None],
) -> Task:
    variant, length = env_draft.variant, part.recipe.length
    dependencies.seed_globals(grid.seeds[0])
    with _trial(env_draft, [part], grid), errors_in(variant, variant.options):
        env = runs.new_env(part.recipe)
    try:
        with errors_in(variant, variant.options):
            check(env)
            rank_by = environments.ranking(variant.options, length, env)
            axis = environments.axis(variant.options, length)
        for agent_draft, own_part in agent_drafts:
            agent = agent_draft.variant
            with (
                _trial(agent_draft, [part, own_part], grid),
                errors_in(f"{agent} in {variant}", agent.options),
            ):
                _try(own_part.recipe, env, grid.seeds[0], rank_by)
    finally:
        with _trial(env_draft, [part], grid), errors_in(variant):
            env.close()
    options = {key: cell for key, cell in variant.cells.items() if key not in SHARED_KEYS}
    return Task(variant.name, variant.label, options, length.unit, length.count, rank_by, axis)


@contextlib.contextmanager
def _trial(draft: _Draft, parts: list[runs.Part[Any]], grid: Grid) -> Iterator[None]:
    """Whatever comes of code that lacked something, it is tried again with that at hand."""
    asked: set[str] = set()

    def require_complete() -> None:
        if new := available(asked, grid.home) - draft.sent:
            draft.names |= new
            raise _Incomplete

    try:
        with dependencies.activated([each.dependencies for each in parts], asked), files.watching():
            yield
    except Exception:
        require_complete()
        raise
    require_complete()


def _try(recipe: agents.AgentRecipe, bare: gym.Env[Any, Any], seed: int, rank_by: str) -> None:
    agent, env = recipe.build(bare, seed)
    if recipe.use_mask and "action_mask" not in env.reset(seed=seed)[1]:
        raise ValueError(
            "use_mask is true, but the environment gives no action_mask; give the agents that "
            "have masks an entry of their own"
        )
    if rank_by == "holdout_accuracy" and not runs.can_be_examined(agent, env):
        raise ValueError(
            "an agent that thinks, or that has no action_probabilities, has no holdout_accuracy; "
            "choose another rank_by"
        )
