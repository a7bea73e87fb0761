"""The comparison figure of a sweep."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from meps._base.costs import AXIS_LABELS
from meps._diagram.arrangement import PALETTE
from meps._diagram.canvas import AS_TYPED, DOUBLE_COLUMN, FONT, visible
from meps._util.intervals import margin
from meps._util.layout import printable
from meps.plot.curves import mean_and_spread, name_axes
from meps.sweeps import ranking
from meps.sweeps.manifest import Task
from meps.sweeps.ranking import Standing
from meps.sweeps.run_table import RunTable

_MOST_ENVIRONMENTS = 12
_MOST_AGENTS = len(PALETTE)


def comparison(table: RunTable, standings: list[Standing]) -> Figure:
    manifest = table.manifest
    tasks = list(ranking.by_task(manifest, standings))
    shown = [
        (task, [each for each in group if each.n][:_MOST_AGENTS], len(group))
        for task, group in tasks[:_MOST_ENVIRONMENTS]
    ]
    agents = sorted(
        {manifest.settings[each.setting].agent for _, best, _ in shown for each in best}
    )
    heights = [max(2.3, 0.9 + 0.5 * len(best)) for _, best, _ in shown]
    figure = Figure(figsize=(DOUBLE_COLUMN, 0.7 + sum(heights)), layout="constrained")
    rows = figure.subplots(len(shown), 2, squeeze=False, width_ratios=(5, 3), height_ratios=heights)
    alike: dict[tuple[str, str], Axes] = {}
    for (task, best, count), (left, right) in zip(shown, rows, strict=True):
        # An agent keeps its colour throughout, if there are enough colours.
        shades = [
            agents.index(manifest.settings[each.setting].agent)
            if len(agents) <= _MOST_AGENTS
            else n
            for n, each in enumerate(best)
        ]
        colors = [visible(PALETTE[shade]) for shade in shades]
        _curves(left, table, task, best, colors)
        _intervals(right, table, task, best, colors)
        left.set_title(_lines(task.label, 60), loc="left", fontsize=FONT + 1, **AS_TYPED)
        if len(best) < count:
            kept = f"The best {len(best)} of {count:,}" if best else "No run has finished"
            right.set_title(kept, loc="left", fontsize=FONT)
        if (first := alike.setdefault((task.name, task.rank_by), right)) is not right:
            right.sharex(first)
            right.autoscale(axis="x")
    seeds = len(manifest.seeds)
    note = f"Means and 95% intervals over {seeds:,} seeds" if seeds > 1 else "One seed"
    if len(shown) < len(tasks):
        note += f", in the first {len(shown)} of {len(tasks):,} environments"
    figure.suptitle(f"{_lines(manifest.title, 95)}\n{note}", fontsize=FONT + 2, **AS_TYPED)
    return figure


def _curves(ax: Axes, table: RunTable, task: Task, best: list[Standing], colors: list[str]) -> None:
    length = task.length
    metric = "length" if task.ranks_lengths else length.metrics[0]
    shown = slice(-1, None) if task.axis == "parameters" else slice(None)
    marker = "o" if len(length.ends[shown]) == 1 else ""
    extremes = []
    for each, color in reversed(list(zip(best, colors, strict=True))):
        setting = table.manifest.settings[each.setting]
        x = table.mean_costs(setting, task.axis) if task.axis else np.array(length.ends)
        values = table.finished_curves(setting, metric)[:, shown]
        half = margin(values) if len(values) > 1 else None
        mean = values.mean(axis=0)
        mean_and_spread(ax, x[shown], mean, half, color=color, marker=marker, clip_on=not marker)
        extremes += [values.min(), values.max()]
    # With few seeds, bands reach far beyond anything that a run earned.
    if extremes and (room := 0.05 * np.ptp(extremes)):
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, min(extremes) - room), min(high, max(extremes) + room))
    name_axes(ax, AXIS_LABELS[task.axis or length.unit], metric.capitalize())


def _intervals(
    ax: Axes, table: RunTable, task: Task, best: list[Standing], colors: list[str]
) -> None:
    """Its labels are also the legend of the curves."""
    for place, (each, color) in enumerate(zip(best, colors, strict=True)):
        half = np.nan_to_num(each.high - each.mean)
        ax.errorbar(each.mean, place, xerr=half, color=color, marker="o", markersize=5, capsize=3)
    labels = [_lines(ranking.agent_label(table.manifest, each), 40) for each in best]
    ax.set_yticks(range(len(best)), labels, fontsize=FONT, **AS_TYPED)
    ax.yaxis.tick_right()
    ax.set_ylim(max(len(best), 1) - 0.5, -0.5)
    ax.set_xlabel(printable(task.rank_by), **AS_TYPED)
    ax.locator_params("x", nbins=5)
    ax.grid(alpha=0.25)
    ax.spines[["top", "left"]].set_visible(False)


def _lines(text: str, width: int) -> str:
    """The middle goes if need be, since the values of a grid come last."""
    lines = textwrap.wrap(printable(text), width)
    return "\n".join(lines if len(lines) <= 3 else [f"{lines[0]} …", *lines[-2:]])
