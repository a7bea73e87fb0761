"""Draws a series with what a `Monitor` made of it. `meps.plot` exports this."""

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from meps._diagram.arrangement import PALETTE
from meps._diagram.canvas import AS_TYPED, COLUMN, axes_or_new, legend_font, room_of
from meps._util import checks
from meps._util.layout import printable
from meps.experts.alarms import SeriesTrace

_ALARM = "#D55E00"
_MARGIN = 0.08
"""The share of the axes' width that the clusters take."""


def series(
    trace: SeriesTrace, *, channel: str | int = 0, last: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw one channel of a series with its forecasts, its alarms and its clusters.

    Each cluster is a bar in the right margin, at its value. A longer bar has won more values, on a
    logarithmic scale.

    Args:
        trace: The result of `meps.experts.Monitor.run`.
        channel: The channel's name or number.
        last: How many of the latest steps to draw. By default all are drawn.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        TypeError: If ``trace`` is not a `meps.experts.SeriesTrace`.
        ValueError: If it has no steps, or no such channel.
    """
    checks.instance("trace", trace, SeriesTrace)
    if isinstance(channel, str):
        names = list(map(str, trace.channels))
        channel = names.index(checks.choice("channel", channel, names))
    number = checks.whole("channel", channel, 0, len(trace.channels) - 1)
    if not (count := len(trace.scores)):
        raise ValueError("the trace has no steps; run the monitor on a series first")
    first = 0 if last is None else max(count - checks.whole("last", last, 1), 0)
    values, forecasts, ahead = (
        each.reshape(len(each), -1)[:, number]
        for each in (trace.values[first:], trace.forecasts[first:], trace.ahead)
    )
    steps, name = trace.start + np.arange(first, count), trace.channels[number]
    ahead = ahead[: max(len(steps) // 2, 1)]
    coming = steps[-1] + 1 + np.arange(len(ahead))

    ax = axes_or_new(ax, COLUMN, 3.2)
    ax.plot(steps, values, color=rcParams["text.color"], lw=0.7, label="Value")
    # A line leaves out a value that has a gap on both sides.
    is_gap = np.pad(np.isnan(values), 1, constant_values=True)
    is_alone = is_gap[:-2] & is_gap[2:]
    ax.plot(steps[is_alone], values[is_alone], ".", ms=2, color=rcParams["text.color"])
    ax.plot(steps, forecasts, color=PALETTE[0], lw=0.7, alpha=0.8, label="Forecast, one step ahead")
    ax.plot(coming, ahead, color=PALETTE[2], lw=1.4, label="Forecast from the end")
    alarms = [a.step for a in trace.alarms if a.channel == name and a.step >= steps[0]]
    at_alarms = values[np.array(alarms, int) - steps[0]]
    ax.plot(alarms, at_alarms, "o", mfc="none", mec=_ALARM, mew=1.5, ms=9, label="Alarm")
    ax.vlines(alarms, 0, 1, _ALARM, lw=0.6, alpha=0.5, transform=ax.get_xaxis_transform())

    width = coming[-1] - steps[0]
    edge, (centres, counts) = coming[-1] + 1.15 * _MARGIN * width, trace.clusters[number]
    lengths = _MARGIN * width * np.log1p(counts) / np.log1p(counts.max(initial=1))
    ax.hlines(centres, edge - lengths, edge, "0.55", lw=1, label="Clusters")
    ax.set(xlim=(steps[0], edge), xlabel="Step")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    label = name if isinstance(name, str) else f"Channel {name}" if trace.channels[1:] else "Value"
    ax.set_ylabel(printable(label)[:40], **AS_TYPED)
    above: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0}
    columns = 5 if room_of(ax)[0] > 8.5 * 72 else 2
    ax.legend(ncols=columns, frameon=False, fontsize=legend_font(ax), **above)
    return ax
