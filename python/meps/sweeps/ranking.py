"""Ranks the agents in each environment."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from meps._util.intervals import margin
from meps._util.layout import printable
from meps.sweeps.manifest import Manifest, Task
from meps.sweeps.run_table import RunTable

_PRINTED_ENVIRONMENTS, _PRINTED_AGENTS = 20, 10


@dataclass
class Standing:
    setting: int
    rank: int | None
    """Equal means share one. None if no run has the figure."""
    rank_by: str
    mean: float
    low: float
    high: float
    n: int
    failed: int


def standings(table: RunTable) -> list[Standing]:
    manifest, found, failed = table.manifest, [], table.failed().sum(axis=1)
    numbers = range(len(manifest.settings))
    for env, group in itertools.groupby(numbers, lambda n: manifest.settings[n].environment):
        rank_by = manifest.environments[env].rank_by
        sign = 1 if manifest.environments[env].ranks_lengths else -1
        ordered = [_measured(table, number, rank_by, failed) for number in group]
        ordered.sort(key=lambda each: sign * each.mean if each.n else math.inf)
        first_with: dict[float, int] = {}
        for place, each in enumerate(ordered, 1):
            each.rank = first_with.setdefault(each.mean, place) if each.n else None
        found += ordered
    return found


def _measured(table: RunTable, number: int, rank_by: str, failures: NDArray[np.int64]) -> Standing:
    row = table.rows[table.manifest.settings[number].key]
    values = table.scores[rank_by][row] if rank_by in table.scores else np.empty(0)
    values = values[~np.isnan(values)]
    mean = float(values.mean()) if len(values) else math.nan
    half = float(margin(values)) if len(values) > 1 else math.nan
    failed = int(failures[row])
    return Standing(number, None, rank_by, mean, mean - half, mean + half, len(values), failed)


def by_task(manifest: Manifest, found: list[Standing]) -> Iterator[tuple[Task, list[Standing]]]:
    for env, group in itertools.groupby(found, lambda s: manifest.settings[s.setting].environment):
        yield manifest.environments[env], list(group)


def agent_label(manifest: Manifest, standing: Standing) -> str:
    return manifest.agents[manifest.settings[standing.setting].agent].label


def text(manifest: Manifest, found: list[Standing]) -> str:
    lines = [manifest.title]
    tasks = list(by_task(manifest, found))
    for task, group in tasks[:_PRINTED_ENVIRONMENTS]:
        rows = [("rank", task.rank_by, "95% interval", "runs", "agent")]
        rows += [_row(manifest, each) for each in group[:_PRINTED_AGENTS]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["", task.label + ", shortest first" * task.ranks_lengths]
        lines += ["  " + "  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
        if more := len(group[_PRINTED_AGENTS:]):
            lines.append(f"  The summary has {more:,} more.")
    if more := len(tasks[_PRINTED_ENVIRONMENTS:]):
        lines += ["", f"The summary has {more:,} more environments."]
    return "\n".join(map(printable, lines))


def _row(manifest: Manifest, each: Standing) -> tuple[str, str, str, str, str]:
    return (
        str(each.rank or ""),
        _number(each.mean) if each.n else "",
        f"{_number(each.low)} to {_number(each.high)}" if each.n > 1 else "",
        f"{each.n:,} of {len(manifest.seeds):,}" if each.n < len(manifest.seeds) else f"{each.n:,}",
        agent_label(manifest, each),
    )


def _number(value: float) -> str:
    return f"{value:z,.3f}" if 0.01 <= abs(value) < 1e7 or not value else f"{value:.2e}"
