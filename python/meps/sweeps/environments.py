"""From an entry of [[environments]] to the recipe that a worker follows."""

import dataclasses
import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from meps import _core
from meps._base.costs import AXES
from meps._base.runs import Budget
from meps._util import checks
from meps.sweeps import grid, modules
from meps.tables import Table
from meps.tables.preparing import Options, prepare

POINTS = 50
"""The most that a run's learning curve has."""
_SOURCES = ("id", "make", "table")
_OWN_KEYS = ("name", "grid", *_SOURCES, *grid.SHARED_KEYS)


@dataclasses.dataclass(frozen=True)
class Length:
    unit: str
    count: int

    @property
    def window(self) -> int:
        return -(-self.count // POINTS)

    @property
    def ends(self) -> list[int]:
        """Where each point of the curve ends. The last may be shorter than the others."""
        return [*range(self.window, self.count, self.window), self.count]

    @property
    def metrics(self) -> tuple[str, ...]:
        return ("reward",) if self.unit == "steps" else ("return", "length")

    def budget(self) -> Budget:
        if self.unit == "steps":
            return Budget(self.count, _core.unlimited, self.window, keeps_episodes=False)
        return Budget(_core.unlimited, self.count, _core.unlimited)


@dataclasses.dataclass(frozen=True)
class EnvRecipe:
    make: Callable[..., gym.Env[Any, Any]]
    options: dict[str, Any]
    length: Length


def recipe(given: Mapping[str, Any], home: Path) -> EnvRecipe:
    options = {key: given[key] for key in sorted(given) if key not in _OWN_KEYS}
    make: Callable[..., gym.Env[Any, Any]]
    match [key for key in _SOURCES if key in given]:
        case ["id"]:
            spec, wrappers = _registered(given["id"], home)
            _check(options, spec.entry_point, "max_episode_steps", "disable_env_checker")
            make = functools.partial(_made, spec, wrappers)
        case ["make"]:
            make = modules.function(given["make"], home)
            _check(options, make)
        case ["table"]:
            make, options = _table(given["table"], options, home), {}
        case _:
            hints = (checks.suggestion(key, _SOURCES) for key in options)
            raise ValueError(
                'give one of id, make and table, such as id = "meps/InvasionGame-v0". '
                + next((hint for hint in hints if hint.endswith("?")), "")
            )
    return EnvRecipe(make, options, _length(given))


def _check(options: Mapping[str, Any], make: Any, *more: str) -> None:
    if (known := checks.keywords(make)) is not None:
        checks.known_options("the environment", options, [*known, *more, *_OWN_KEYS], {})


def _registered(name: Any, home: Path) -> tuple[EnvSpec, Sequence[Any]]:
    """Return all that Gymnasium knows of an id, so that no worker needs to have registered it."""
    if isinstance(name, str) and ":" in name:
        module, _, name = name.partition(":")
        modules.imported(module, home)
    spec = gym.spec(checks.choice("id", name, gym.registry))
    creator: Any = spec.entry_point
    creator = modules.imported(creator, home) if isinstance(creator, str) else creator
    wrappers = tuple(
        functools.partial(modules.imported(each.entry_point, home), **(each.kwargs or {}))
        for each in spec.additional_wrappers
    )
    bare = {"vector_entry_point": None, "additional_wrappers": ()}
    return dataclasses.replace(spec, entry_point=creator, **bare), wrappers  # type: ignore[arg-type]


def _made(spec: EnvSpec, wrappers: Sequence[Any], /, **options: Any) -> gym.Env[Any, Any]:
    env = gym.make(spec, **options)
    for wrapper in wrappers:
        env = wrapper(env=env)
    return env


def _table(source: Any, options: dict[str, Any], home: Path) -> Callable[[], Table]:
    """The driver reads it, as workers may not see the file."""
    known = ["holdout", "seed", *Options.__annotations__, *_OWN_KEYS]
    checks.known_options("a table", options, known, {})
    source = home / source if isinstance(source, str | os.PathLike) else source
    holdout, seed = options.pop("holdout", 0.25), options.pop("seed", 0)
    reading: Any = options
    return functools.partial(Table, prepare(source, holdout, seed, reading, for_rules=False))


def _length(given: Mapping[str, Any]) -> Length:
    units = [unit for unit in ("steps", "episodes") if unit in given]
    if len(units) != 1:
        raise ValueError(
            f"it has {' and '.join(units) or 'no length'}; give either steps or episodes"
        )
    count = given[units[0]]
    # TOML reads 1e6 as a float.
    count = int(count) if isinstance(count, float) and count.is_integer() else count
    length = Length(units[0], checks.whole(units[0], count, 1))
    length.budget().plan().check(1)
    return length


def ranking(given: Mapping[str, Any], length: Length, env: gym.Env[Any, Any]) -> str:
    """Return the column that ranks the agents in this environment."""
    known = [f"{span}_{metric}" for metric in length.metrics for span in ("final", "mean")]
    if isinstance(env, Table) and len(env.holdout_positions):
        known.insert(0, "holdout_accuracy")
    if (wanted := given.get("rank_by", known[0])) not in known:
        raise ValueError(
            f"rank_by is {checks.brief(wanted)}, which a run by {length.unit} does not measure "
            f"here. {checks.suggestion(wanted, known)}"
        )
    return str(wanted)


def axis(given: Mapping[str, Any], length: Length) -> str | None:
    """Return the cost against which this environment's curves are drawn, if one is chosen."""
    if "axis" not in given:
        return None
    if checks.choice("axis", given["axis"], AXES) == "episodes" and length.unit == "steps":
        raise ValueError("axis is 'episodes', which a run by steps does not count; give episodes")
    return str(given["axis"])
