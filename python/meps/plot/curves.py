"""Learning curves, and h-values over time."""

import itertools
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike, NDArray

from meps import checks
from meps.agent import Agent
from meps.clips import names_in
from meps.diagram.arrangement import PALETTE, shortened
from meps.diagram.selection import strongest
from meps.explain import Rule
from meps.explain.layout import printable
from meps.history import History
from meps.memory import Hyperedge
from meps.plot.canvas import AS_TYPED, FONT, axes_or_new, widest
from meps.training import EnsembleResult, Result

Metric: TypeAlias = Literal["rewards", "returns", "lengths"]

_LABELS = {
    "rewards": "Reward per step",
    "returns": "Return per episode",
    "lengths": "Steps per episode",
}
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_MOST_LINES = len(PALETTE) * len(_DASHES)
_POINTS = 200


def learning_curve(
    source: Result | EnsembleResult | Agent | History[Agent],
    *,
    metric: Metric | None = None,
    window: int | None = None,
    label: str | None = None,
    color: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what was earned in training. An ensemble's mean lies in a band of one deviation.

    Args:
        source: What `train` or `train_ensemble` returned, or an agent with a history.
        metric: By default returns; or rewards if episodes are single steps; or lengths if all
            returns are equal.
        window: Average this many points into one. By default, about 200 remain.
        label: For the legend, where several curves share the axes.
        color: By default the next of a palette that colour-blind readers can tell apart.
    """
    checks.instance("source", source, Result, EnsembleResult, Agent, History)
    earned = _history(source) if isinstance(source, Agent) else source
    name = _fitting_metric(earned) if metric is None else checks.choice("metric", metric, _LABELS)
    if not hasattr(earned, name):
        raise ValueError(f"this ensemble kept no {name}; leave metric= out")
    values = np.atleast_2d(getattr(earned, name)).astype(float)
    x, unit = np.arange(1, values.shape[1] + 1), "Step" if name == "rewards" else "Episode"
    if isinstance(earned, History):
        known = ~np.isnan(values[0])
        x, values, unit = earned.steps[known], values[:, known], "Step"
    elif isinstance(earned, EnsembleResult) and name == "rewards":
        x *= earned._window
    if not len(x):
        raise ValueError(f"no {name} were recorded, so there is no curve to draw")

    window = max(len(x) // _POINTS, 1) if window is None else checks.whole("window", window, 1)
    # The last window takes in the rest, which alone would be noisy.
    starts = np.arange(max(len(x) // window, 1)) * window
    ends = np.append(starts[1:], len(x))
    means = np.add.reduceat(values, starts, axis=1) / (ends - starts)
    ax = axes_or_new(ax, 7, 3.6)
    color = color or PALETTE[len(ax.lines) % len(PALETTE)]
    spread = means.std(axis=0, ddof=1) if len(means) > 1 else None
    mean_and_spread(ax, x[ends - 1], means.mean(axis=0), spread, label=label, color=color)
    ax.update_datalim([(0, means[0, 0])], updatey=False)
    _name_axes(ax, unit, _LABELS[name])
    if label is not None:
        _legend(ax, [line for line in ax.lines if not str(line.get_label()).startswith("_child")])
    return ax


def h_values(
    agent: Agent | History[Agent],
    edges: Iterable[Hyperedge | Rule] | None = None,
    *,
    top: int = 6,
    ax: Axes | None = None,
) -> Axes:
    """Draw hyperedges' h-values over an agent's history, with the legend below.

    Args:
        edges: As (tail, head), or from `Agent.rules`. By default the last leaf's ``top`` strongest.
    """
    checks.instance("agent", agent, Agent, History)
    history = _history(agent) if isinstance(agent, Agent) else agent
    if edges is None:
        last = history[-1]
        found = strongest(last, checks.whole("top", top, 1, _MOST_LINES)).edges
        edges = [(last.memory._names.names(t), last.memory._names.names(h)) for t, h, _ in found]
    chosen = [_hyperedge(edge) for edge in itertools.islice(edges, _MOST_LINES + 1)]
    if not 0 < len(chosen) <= _MOST_LINES:
        raise ValueError(f"edges has too few or too many; give from 1 to {_MOST_LINES} hyperedges")
    values = history._follow(chosen)

    room = 72 * ax.bbox.width / ax.figure.dpi - 40 if isinstance(ax, Axes) else 440
    labels = [_rule_label(edge, room) for edge in chosen]
    ax = axes_or_new(ax, 7.5, 3.6 + 0.19 * sum(label.count("\n") + 1 for label in labels))
    styles = itertools.product(_DASHES, PALETTE)
    marker = "o" if len(history) == 1 else ""
    lines = [
        ax.plot(history.steps, h, color=color, ls=dashes, lw=1.5, marker=marker, label=label)[0]
        for h, label, (dashes, color) in zip(values.T, labels, styles, strict=False)
    ]
    _tidy(ax)
    _name_axes(ax, "Step", "h-value")
    # At a fixed distance, which clears the axis's labels at any size of the axes.
    below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    _legend(ax, lines, loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=below, fontsize=FONT)
    return ax


def mean_and_spread(
    axes: Axes,
    x: ArrayLike,
    mean: NDArray[np.float64],
    std: NDArray[np.float64] | None,
    *,
    label: str | None,
    color: str,
) -> None:
    """Draw a mean as a line, in a band of one standard deviation."""
    if std is not None:
        axes.fill_between(x, mean - std, mean + std, color=color, alpha=0.2, linewidth=0)
    axes.plot(x, mean, color=color, label=label, linewidth=1.5, marker="" if mean[1:].size else "o")
    _tidy(axes)


def _tidy(ax: Axes) -> None:
    ax.margins(x=0)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)


def _name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set(xlabel=x, ylabel=y)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(_whole))


def _whole(value: float, _: int) -> str:
    return f"{value:,.0f}"


def _legend(ax: Axes, lines: list[Any], **place: Any) -> None:
    # Matplotlib would drop a label that starts with an underscore.
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **AS_TYPED)


def _history(agent: Agent) -> History[Agent]:
    if (history := agent.history) is None:
        raise ValueError("the agent has no history; train it with history=True")
    return history


def _fitting_metric(earned: Any) -> str:
    if not hasattr(earned, "returns"):
        return "rewards"
    returns, lengths = (each[~np.isnan(each)] for each in (earned.returns, earned.lengths))
    if hasattr(earned, "rewards") and (returns.size < 2 or lengths.max() == 1):
        return "rewards"
    return "lengths" if returns.size and np.ptp(returns) == 0 < np.ptp(lengths) else "returns"


def _hyperedge(edge: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not isinstance(edge, Rule) and not (checks.is_list(edge) and len(edge) == 2):
        raise TypeError(f"edges holds {checks.brief(edge)}; give a list of (tail, head), or rules")
    return names_in("the tail", edge[0]), names_in("the head", edge[1])


def _rule_label(edge: Hyperedge, room: float) -> str:
    """Break the rule into lines of up to so many points, between its clips."""
    tail, head = ([shortened(printable(clip)) for clip in sorted(end)] for end in edge)
    parts = [f"+ {clip}" for clip in tail[1:]] + [f"→ {head[0]}"] + [f"+ {c}" for c in head[1:]]
    lines = tail[:1]
    for part in parts:
        if widest([longer := f"{lines[-1]} {part}"]) <= room:
            lines[-1] = longer
        else:
            lines.append(f"    {part}")
    return "\n".join(lines if len(lines) <= 5 else [*lines[:3], "    …", lines[-1]])
