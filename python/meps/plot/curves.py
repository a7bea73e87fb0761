"""Learning curves, and h-values over time."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike, NDArray

from meps._additive.agent import ValueAgent
from meps._additive.history import ValueHistory
from meps._base.agent import HValueAgent
from meps._base.costs import AXES, AXIS_LABELS, Axis
from meps._base.history import BaseHistory
from meps._diagram.arrangement import PALETTE, labels
from meps._diagram.canvas import (
    AS_TYPED,
    COLUMN,
    FONT,
    axes_or_new,
    legend_font,
    room_of,
    visible,
    widest,
)
from meps._diagram.curves import TITLES, Points, stretches, windowed
from meps._diagram.selection import strongest
from meps._graph.clips import names_in
from meps._graph.memory import Hyperedge
from meps._training import EnsembleResult, Result
from meps._util import checks, locking
from meps._util.intervals import margin
from meps._walk.agent import Agent
from meps._walk.base import WalkAgent, walker_of
from meps._walk.history import History
from meps.explain import Rule

Metric: TypeAlias = Literal["rewards", "returns", "lengths"]
Band: TypeAlias = Literal["deviation", "interval"]

_DASHES = ("solid", "dashed", "dotted", "dashdot")
_MOST_LINES = len(PALETTE) * len(_DASHES)
_POINTS = 200
_HEIGHT = 3.1
"""Of a new figure, in inches."""
_FROM_DATA = "_meps_label_from_data"
"""The attribute of a line whose label stays plain text, also when a later call lists it."""


@locking.locked
def learning_curve(
    source: Result | EnsembleResult | HValueAgent | BaseHistory[Any],
    *,
    metric: Metric | None = None,
    axis: Axis | None = None,
    window: int | None = None,
    band: Band | None = "deviation",
    label: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw what was earned in training. An ensemble is drawn as its mean, in a band.

    To compare several runs, pass the axes of the first curve as ``ax``, and give each a ``label``.

    Args:
        source: The result of `meps.train` or `meps.train_ensemble`, or an agent with a history, or
            that history.
        metric: "rewards" per step, or the "returns" or "lengths" of episodes. By default it is that
            of the curves already on ``ax``. The first curve shows returns, or rewards if episodes
            are single steps, or lengths if all returns are equal.
        axis: The :doc:`cost </docs/costs>` to draw a result against: "steps", "episodes", "calls"
            or "shots", of which an ensemble shows the mean. Against "parameters", its last window
            is one point. By default, rewards and histories count steps, and all else episodes.
        window: How many points to average into one. By default, about 200 points remain.
        band: The band around an ensemble's mean. "deviation" is one standard deviation between
            its agents, "interval" is Student's 95% interval of the mean, and None draws no band.
        label: The curve's name in the legend. As in Matplotlib, text between dollar signs is a
            formula.
        ax: The Matplotlib axes to draw on. By default a new figure is made.
        **style: Options for Matplotlib's line, such as ``color`` and ``linestyle``.

    Returns:
        The axes.

    Raises:
        TypeError: If ``source`` is none of these.
        ValueError: If the agent has no history, if the metric or the cost was not recorded, if
            the curves on ``ax`` count something else, or if ``band`` is unknown.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)])
        >>> result = meps.train_ensemble(agent, env, size=4, steps=2000, seed=0)
        >>> meps.plot.learning_curve(result, label="two bodies").get_ylabel()
        'Reward per step'
    """
    if not isinstance(source, Result | EnsembleResult | HValueAgent | BaseHistory):
        raise TypeError(
            f"source is {checks.brief(source)}; give the result of meps.train or "
            "meps.train_ensemble, or an agent that was trained with history=True"
        )
    if band is not None:
        checks.choice("band", band, ("deviation", "interval"))
    earned = source if isinstance(source, Result | EnsembleResult) else _history(source)
    on_axes = [name for name in TITLES if isinstance(ax, Axes) and ax.get_ylabel() == TITLES[name]]
    name = checks.choice("metric", metric or next(iter(on_axes), _fitting_metric(earned)), TITLES)
    unit = "Step" if name == "rewards" or isinstance(earned, BaseHistory) else "Episode"
    if axis is not None:
        unit = AXIS_LABELS[checks.choice("axis", axis, AXES)]
    if isinstance(ax, Axes) and ax.get_xlabel() in {*AXIS_LABELS.values()} - {unit}:
        raise ValueError(
            f"this curve counts {unit.lower().removesuffix('s')}s, and those on ax do not; give it "
            "axes of its own, or draw all with metric='rewards' or with one axis="
        )
    parts = _stretches(earned, name)
    if not (points := sum(len(x) for x, _ in parts)):
        raise ValueError(f"no {name} were recorded, so there is no curve to draw")
    window = max(points // _POINTS, 1) if window is None else checks.whole("window", window, 1)
    if axis is not None:
        values = parts[0][1][:, -window:] if axis == "parameters" else parts[0][1]
        parts = [(_spent(earned, name, axis)[: values.shape[1]], values)]
    # NaN breaks the line between stretches.
    rest = (np.array([np.nan]), np.full((len(parts[0][1]), 1), np.nan))
    pieces = [piece for part in parts for piece in (rest, windowed(*part, window))][1:]
    x, means = (np.concatenate(each, axis=-1) for each in zip(*pieces, strict=True))

    ax = axes_or_new(ax, COLUMN, _HEIGHT)
    style = {"color": visible(PALETTE[len(ax.lines) % len(PALETTE)])} | normalize_kwargs(
        style, Line2D
    )
    if len(x) < 2 * len(parts):
        style = {"marker": "o", "clip_on": False} | style
    spread = None
    if band is not None and len(means) > 1:
        spread = margin(means) if band == "interval" else means.std(axis=0, ddof=1)
    mean_and_spread(ax, x, means.mean(axis=0), spread, label=label, **style)
    ax.update_datalim([(0, means[0, 0])], updatey=False)
    name_axes(ax, unit, TITLES[name])
    if label is not None:
        _legend(ax, _labelled(ax))
    return ax


@locking.locked
def h_values(
    agent: WalkAgent | History[Agent],
    edges: Iterable[Hyperedge | Rule] | Rule | None = None,
    *,
    top: int = 6,
    ax: Axes | None = None,
) -> Axes:
    """Draw how the h-values of some hyperedges changed, through the history and on to the present.

    The legend lies below the axes if the figure has a layout engine, as with
    ``layout="constrained"``. Otherwise it lies within them.

    Args:
        agent: An agent that walks and was trained with ``history=True``, or its history.
        edges: Up to 28 hyperedges, as (tail, head) or from `meps.Agent.rules`. By default the
            strongest at the end are drawn.
        top: How many of the strongest to draw, if no ``edges`` are given.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        TypeError: If the agent is a `meps.ValueAgent`. Its tails are drawn anew during training, so
            no hyperedge can be followed through its history.
        ValueError: If the agent has no history, if a hyperedge is not in its memory, or if there
            are no hyperedges or too many.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> result = meps.train(agent, env, steps=1000, history=True, seed=0)
        >>> len(meps.plot.h_values(agent, agent.rules(top=3)).lines)
        3
    """
    if isinstance(agent, ValueAgent | ValueHistory):
        raise TypeError(
            "a value agent draws its tails anew in training, so no hyperedge can be followed "
            "through its history; draw a leaf with meps.plot.memory(agent.history.at(step))"
        )
    if not isinstance(agent, WalkAgent):
        checks.instance("agent", agent, Agent, History)
    history: History[Agent] = _history(agent)
    last = walker_of(agent if isinstance(agent, WalkAgent) else history[-1])
    if edges is None:
        found = strongest(last, checks.whole("top", top, 1, _MOST_LINES)).edges
        edges = [(last.graph.names.names(t), last.graph.names.names(h)) for t, h, _ in found]
    given = [edges] if isinstance(edges, Rule) or not isinstance(edges, Iterable) else edges
    chosen = [_hyperedge(edge) for edge in itertools.islice(given, _MOST_LINES + 1)]
    if not 0 < len(chosen) <= _MOST_LINES:
        raise ValueError(f"edges has too few or too many; give from 1 to {_MOST_LINES} hyperedges")
    steps, values = history.steps, history._follow(chosen)  # noqa: SLF001
    if (now := last.core.steps()) > steps[-1]:
        steps, values = np.append(steps, now), np.vstack([values, [last.h(*e) for e in chosen]])

    # The labels of the vertical axis and the legend's samples take some of the width.
    room = 72 * COLUMN - 90 if ax is None else (room_of(ax)[0] - 80) * FONT / legend_font(ax)
    label_of = labels(clip for edge in chosen for end in edge for clip in end)
    texts = [
        _rule_label(*([label_of[c] for c in sorted(end)] for end in e), room=room) for e in chosen
    ]
    ax = axes_or_new(ax, COLUMN, _HEIGHT + 0.19 * sum(text.count("\n") + 1 for text in texts))
    marker = "o" if len(steps) == 1 else ""
    lines = [
        _named_line(ax, steps, h, text, lw=1.5, marker=marker, **style)
        for h, text, style in zip(values.T, texts, line_styles(), strict=False)
    ]
    _tidy(ax)
    name_axes(ax, "Step", "h-value")
    place: dict[str, Any] = {"loc": "best"}
    if ax.figure.figure.get_layout_engine() is not None:
        # At a fixed distance, which clears the axis's labels at any size of the axes.
        below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
        place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
    _legend(ax, lines, **place)
    return ax


def line_styles() -> list[dict[str, Any]]:
    """Return the palette's colours, and then the same with dashes."""
    return [{"color": visible(c), "ls": ls} for ls, c in itertools.product(_DASHES, PALETTE)]


def named_lines(
    x: NDArray[Any], lines: Mapping[str, NDArray[Any]], x_label: str, y_label: str, ax: Axes | None
) -> Axes:
    """Draw one line for each of the user's names."""
    if not 0 < len(lines) <= _MOST_LINES:
        raise ValueError(f"there are {len(lines):,} lines to draw; give from 1 to {_MOST_LINES}")
    ax = axes_or_new(ax, COLUMN, _HEIGHT)
    label_of = labels(lines)
    for number, (name, y) in enumerate(lines.items(), len(ax.lines)):
        # Symmetric clips have equal curves, which only dashes keep apart.
        style: dict[str, Any] = {
            "ls": _DASHES[number % len(_DASHES)],
            "marker": "o" * (len(x) == 1),
        }
        _named_line(
            ax, x, y, label_of[name], color=visible(PALETTE[number % len(PALETTE)]), **style
        )
    _tidy(ax)
    ax.set(xlabel=x_label, ylabel=y_label)
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    has_room = ax.figure.figure.get_layout_engine() is not None
    _legend(ax, _labelled(ax), **(beside if has_room else {}))
    return ax


def _named_line(ax: Axes, x: ArrayLike, y: ArrayLike, name: str, **style: Any) -> Line2D:
    """Draw a line whose name comes from data, and so is no formula."""
    (line,) = ax.plot(x, y, label=name, **style)
    setattr(line, _FROM_DATA, True)
    return line


def _labelled(ax: Axes) -> list[Any]:
    return [line for line in ax.lines if not str(line.get_label()).startswith("_child")]


def mean_and_spread(
    axes: Axes,
    x: ArrayLike,
    mean: NDArray[np.float64],
    std: NDArray[np.float64] | None,
    *,
    color: str,
    **style: Any,
) -> None:
    """Draw a mean as a line, in a band that reaches `std` to either side."""
    if std is not None:
        axes.fill_between(x, mean - std, mean + std, color=color, alpha=0.2, linewidth=0)
    axes.plot(x, mean, color=color, **style)
    _tidy(axes)


def _tidy(ax: Axes) -> None:
    ax.margins(x=0)
    ax.grid(alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)


class _SpacedTicks(MaxNLocator):
    """Takes fewer ticks where their numbers would run together."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        assert isinstance(self.axis, XAxis)
        # Matplotlib counts on labels that are three times as wide as they are high.
        room = 3 * self.axis.get_tick_space()
        self.set_params(nbins=min(max(int(room / (0.65 * len(_whole(vmax, 0)) + 0.5)), 2), 6))
        return super().tick_values(vmin, vmax)


def name_axes(ax: Axes, x: str, y: str) -> None:
    ax.set(xlabel=x, ylabel=y)
    ax.xaxis.set_major_locator(_SpacedTicks(steps=[1, 2, 5, 10], integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(_whole))


def _whole(value: float, _: int) -> str:
    return f"{value:,.0f}" if abs(value) < 1e12 else f"{value:.2g}"


def _legend(ax: Axes, lines: list[Any], **place: Any) -> None:
    # Matplotlib would drop a label that starts with an underscore.
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, fontsize=legend_font(ax), **place)
    for text, line in zip(legend.get_texts(), lines, strict=True):
        text.set(text=line.get_label(), **(AS_TYPED if hasattr(line, _FROM_DATA) else {}))


def _history(given: HValueAgent | BaseHistory[Any]) -> Any:
    history = given.history if isinstance(given, HValueAgent) else given
    if history is None:
        raise ValueError("the agent has no history; train it with history=True")
    return history


def _stretches(earned: Result | EnsembleResult | BaseHistory[Any], metric: str) -> list[Points]:
    if isinstance(earned, BaseHistory):
        return stretches(earned, metric)
    if not hasattr(earned, metric):
        raise ValueError(f"this ensemble kept no {metric}; choose another metric=")
    values, spacing = np.atleast_2d(getattr(earned, metric)).astype(float), 1
    if isinstance(earned, Result) and metric != "rewards":
        values = values[:, earned._whole_episodes]  # noqa: SLF001
    elif isinstance(earned, EnsembleResult) and metric == "rewards":
        spacing = earned._window  # noqa: SLF001
    return [(spacing * np.arange(1, values.shape[1] + 1), values)]


def _spent(earned: object, metric: str, axis: Axis) -> NDArray[Any]:
    """Return a cost for each point of the metric."""
    if isinstance(earned, Result):
        costs = earned.costs(by="step" if metric == "rewards" else "episode")
    elif isinstance(earned, EnsembleResult):
        costs = earned.costs()
    else:
        raise ValueError("a history keeps no costs; give axis= with the result of train")
    if (spent := getattr(costs, axis)) is None:
        cause = "the agent has no num_parameters"
        if axis == "episodes":
            cause = "an ensemble counts them only if it runs with episodes="
        raise ValueError(f"axis is {axis!r}, but {cause}")
    means: NDArray[Any] = np.atleast_2d(np.broadcast_to(spent, costs.steps.shape)).mean(axis=0)
    return means


def _fitting_metric(earned: Result | EnsembleResult | BaseHistory[Any]) -> str:
    if not hasattr(earned, "returns"):
        return "rewards"
    returns, lengths = (
        np.concatenate([[], *(values.ravel() for _, values in _stretches(earned, name))])
        for name in ("returns", "lengths")
    )
    if hasattr(earned, "rewards") and (returns.size < 2 or lengths.max() == 1):
        return "rewards"
    return "lengths" if returns.size and np.ptp(returns) == 0 < np.ptp(lengths) else "returns"


def _hyperedge(edge: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if not isinstance(edge, Rule) and not (checks.is_list(edge) and len(edge) == 2):
        raise TypeError(f"edges holds {checks.brief(edge)}; give a list of (tail, head), or rules")
    return names_in("the tail", edge[0]), names_in("the head", edge[1])


def _rule_label(tail: list[str], head: list[str], *, room: float) -> str:
    """Break the rule into lines of up to so many points, between its clips."""
    parts = [f"+ {clip}" for clip in tail[1:]] + [f"→ {head[0]}"] + [f"+ {c}" for c in head[1:]]
    lines = tail[:1]
    for part in parts:
        if widest([longer := f"{lines[-1]} {part}"]) <= room:
            lines[-1] = longer
        else:
            lines.append(f"    {part}")
    return "\n".join(lines if len(lines) <= 5 else [*lines[:3], "    …", lines[-1]])
