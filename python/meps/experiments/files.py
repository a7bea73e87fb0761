"""Writes an experiment's curves.csv, summary.json, figure.png and drawings."""

import csv
import io
import itertools
import json
import textwrap
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from meps._diagram.canvas import COLUMN, FONT, widest, wrapped
from meps._util.intervals import margin
from meps.experiments.experiment import Experiment, Outcome
from meps.plot.curves import line_styles, mean_and_spread, name_axes
from meps.storage.atomic import replacing
from meps.storage.formats import FileFormat

_SUMMARY = FileFormat(
    "an experiment's summary", (".json",), rb'\{\s+"experiment": .*"meps_version"'
)


def require_own(folder: Path) -> None:
    """Refuse a folder whose curves or pictures come from elsewhere, such as from a sweep."""
    summary = folder / "summary.json"
    if summary.exists():
        foreign = [] if _SUMMARY.may_replace(summary) else [summary]
    else:
        foreign = [*folder.glob("curves.csv"), *folder.glob("*.png")]
    if foreign:
        raise FileExistsError(
            f"{str(foreign[0])!r} is not from meps reproduce, and might be overwritten; give "
            "another folder with --out"
        )


def write(folder: Path, experiment: Experiment, outcomes: Mapping[str, Outcome], seed: int) -> None:
    summary = {
        "experiment": folder.name,
        "title": experiment.title,
        "meps_version": metadata.version("meps"),
        "seed": seed,
        "variants": {variant: _summary(outcome) for variant, outcome in outcomes.items()},
    }
    # First, as it marks the folder as an experiment's.
    with replacing(folder / "summary.json") as file:
        file.write(json.dumps(summary, indent=2).encode() + b"\n")
    with replacing(folder / "curves.csv") as file:
        file.write(_curves(outcomes).encode())
    with replacing(folder / "figure.png") as file:
        _figure(experiment, outcomes).savefig(file, format="png", dpi=200)
    for variant, outcome in outcomes.items():
        for name, draw in outcome.drawings.items():
            _write_drawing(folder / f"{variant}-{name}.png", draw)


def _write_drawing(path: Path, draw: Callable[[], Axes]) -> None:
    # Imported late, as the curves need no pyplot.
    from matplotlib import pyplot

    figure = draw().figure.figure
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=200)
    pyplot.close(figure)


def _spread(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the sample standard deviation over agents, or 0 for one agent."""
    spread: NDArray[np.float64] = values.std(axis=0, ddof=min(1, len(values) - 1))
    return spread


def _agents(outcome: Outcome) -> int:
    return len(next(iter(outcome.curves.values())))


def _curves(outcomes: Mapping[str, Outcome]) -> str:
    with io.StringIO() as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["variant", "metric", "x", "mean", "std", "n"])
        for variant, outcome in outcomes.items():
            for metric, values in outcome.curves.items():
                points = zip(outcome.x, values.mean(axis=0), _spread(values), strict=True)
                writer.writerows([variant, metric, *point, len(values)] for point in points)
        return file.getvalue()


def _summary(outcome: Outcome) -> dict[str, object]:
    figures = {
        each.name: {
            "mean": each.mean,
            "median": float(np.median(each.values)),
            "standard_error": each.error,
            "interval": each.interval,
            "reference": each.reference,
            "reference_error": None if each.reference is None else each.reference_error,
            "deviation": each.deviation,
        }
        for each in outcome.comparisons
    }
    return {
        "agents": _agents(outcome),
        "num_parameters": outcome.num_parameters,
        "figures": figures,
    }


def _figure(experiment: Experiment, outcomes: Mapping[str, Outcome]) -> Figure:
    panels = len(experiment.metrics)
    figure = Figure(figsize=(COLUMN, 1.7 + 2 * panels), layout="constrained")
    column = figure.subplots(panels, sharex=True, squeeze=False)[:, 0]
    # A variant keeps its colour when it is run alone.
    styles = dict(zip(experiment.variants, itertools.cycle(line_styles()), strict=False))
    for axes, (name, metric) in zip(column, experiment.metrics.items(), strict=True):
        lowest = np.inf
        for variant, outcome in outcomes.items():
            values = outcome.curves[name]
            mean = values.mean(axis=0)
            spread = margin(values) if experiment.intervals and len(values) > 1 else _spread(values)
            mean_and_spread(axes, outcome.x, mean, spread, label=variant, **styles[variant])
            lowest = min(lowest, values.min())
        axes.set_ylabel(textwrap.fill(metric.label, 28))
        if metric.logarithmic:
            axes.set_yscale("log")
        # A band around skewed values reaches below any value that an agent had.
        if lowest > 0:
            axes.set_ylim(bottom=max(axes.get_ylim()[0], 0.8 * lowest))
    name_axes(column[-1], experiment.x_label, column[-1].get_ylabel())
    if experiment.logarithmic_x:
        column[-1].set_xscale("log")
    agents = _agents(next(iter(outcomes.values())))
    band = "95% interval" if experiment.intervals else "standard deviation"
    counted = f"Mean and {band} of {agents:,} agents" if agents > 1 else "One agent"
    figure.suptitle(f"{wrapped(experiment.title, 60 * COLUMN)}\n{counted}", fontsize=FONT + 1)
    legend = column[0].get_legend_handles_labels()
    columns = max(min(len(outcomes), int(72 * COLUMN / (widest(outcomes) + 40))), 1)
    figure.legend(*legend, loc="outside lower center", ncols=columns, frameon=False, fontsize=FONT)
    return figure
