"""What a sweep consists of, in plain values: all that is needed to read its runs."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from meps._base.costs import AXES
from meps._util import checks
from meps.sweeps.environments import Length
from meps.sweeps.grid import MAX_RUNS, Cell

KIND, FORMAT = "meps sweep", 1


@dataclasses.dataclass(frozen=True)
class Described:
    """An environment or an agent."""

    name: str
    label: str
    options: dict[str, Cell]

    def __post_init__(self) -> None:
        for text in (self.name, self.label):
            checks.instance("a name", text, str)
        for cell in self.options.values():
            checks.instance("an option", cell, int, float, str, type(None))


@dataclasses.dataclass(frozen=True)
class Task(Described):
    unit: str
    count: int
    rank_by: str
    axis: str | None = None
    """The cost that its curves are drawn against. None is what the run counts."""

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("unit", self.unit, ("steps", "episodes"))
        checks.whole("count", self.count, 1)
        checks.instance("rank_by", self.rank_by, str)
        checks.choice("axis", self.axis or self.unit, AXES)

    @property
    def ranks_lengths(self) -> bool:
        return self.rank_by.endswith("length")

    @property
    def length(self) -> Length:
        return Length(self.unit, self.count)


class Setting(NamedTuple):
    """A pair that is run with each seed."""

    environment: int
    agent: int
    key: str
    """A digest of all that decides its results, but for the seed."""


@dataclasses.dataclass(frozen=True)
class Manifest:
    title: str
    meps_version: str
    seeds: list[int]
    environments: list[Task]
    agents: list[Described]
    settings: list[Setting]

    def to_json(self) -> dict[str, Any]:
        parts = {name: list(map(vars, getattr(self, name))) for name in ("environments", "agents")}
        return {"kind": KIND, "format": FORMAT, **vars(self), **parts}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        environments = [Task(**each) for each in stored["environments"]]
        agents = [Described(**each) for each in stored["agents"]]
        settings = [
            Setting(
                checks.whole("an environment", env, 0, len(environments) - 1),
                checks.whole("an agent", agent, 0, len(agents) - 1),
                str(key),
            )
            for env, agent, key in stored["settings"]
        ]
        lengths = {(each.key, environments[each.environment].length) for each in settings}
        if len(lengths) > len({each.key for each in settings}):
            raise ValueError("settings with the same key have runs of different lengths")
        seeds = [checks.whole("a seed", seed, 0, 2**63 - 1) for seed in stored["seeds"]]
        checks.whole("the number of runs", len(settings) * len(seeds), 1, MAX_RUNS)
        title, version = str(stored["title"]), str(stored["meps_version"])
        return cls(title, version, seeds, environments, agents, settings)

    def columns(self, setting: Setting) -> dict[str, Cell]:
        """Return a setting as the columns of a table."""
        task, agent = self.environments[setting.environment], self.agents[setting.agent]
        return {
            "environment": task.label,
            "env.name": task.name,
            **{f"env.{key}": cell for key, cell in task.options.items()},
            task.unit: task.count,
            "agent": agent.label,
            "agent.name": agent.name,
            **{f"agent.{key}": cell for key, cell in agent.options.items()},
        }

    def describe(self, setting: Setting, seed: int) -> str:
        task, agent = self.environments[setting.environment], self.agents[setting.agent]
        return f"{agent.label} in {task.label} with seed {seed}"
