"""What all drawings share."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path

from meps._util import checks

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps Matplotlib from reading a name such as "$5 to $9" as a formula."""


FONT = 9.0
"""The size of names, in points."""
COLUMN, DOUBLE_COLUMN = 4.8, 9.8
"""The widths of new figures, in inches. Printed 3.4 and 7 inches wide, names have over 6 points."""
_SMALL_FONT = 7.0
_BREAK = re.compile(r"(?<=[^+] )(?=\S)(?![^(]*\) ?$)|(?<=\w=)(?=\S)")
"""After a space, unless that is within a final interval or bracket, and before a clip's value."""


def visible(color: str) -> str:
    """The palette's black turns into the text's colour, which also suits a dark style."""
    return rcParams["text.color"] if color == "#000000" else color


def widest(texts: Iterable[str], weight: str = "normal") -> float:
    """In points."""
    font = FontProperties(size=FONT, weight=weight)
    sizes = (text_to_path.get_text_width_height_descent(t, font, ismath=False) for t in texts)
    # Hinting widens text on a screen.
    return 1.06 * max((size[0] for size in sizes), default=0)


def wrapped(text: str, room: float, width: Callable[[str], float] = lambda t: widest([t])) -> str:
    """Break a text into lines of up to so many points: between its clips if that is enough."""
    if width(text) <= room:
        return text
    lines = [""]
    for clip in re.split(r"(?<= )(?=\+ )", text):
        words = [clip] if width(clip.rstrip()) <= room else _BREAK.split(clip)
        if len(words) > 1 and lines[-1]:
            lines.append("")
        for word in words:
            if lines[-1] and width((lines[-1] + word).rstrip()) > room:
                lines.append("")
            lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


def room_of(ax: Axes) -> tuple[float, float]:
    """Return the width and height in points that axes with no ticks will have, once laid out."""
    checks.instance("ax", ax, Axes)
    figure, spec, points = ax.figure.figure, ax.get_subplotspec(), 72 / ax.figure.dpi
    if spec is None or not isinstance(figure.get_layout_engine(), ConstrainedLayoutEngine):
        return points * ax.bbox.width, points * ax.bbox.height
    # The layout will give them their share of the margins.
    cell, edges, whole = spec.get_position(figure), figure.subplotpars, ax.figure.bbox
    return (
        max(points * whole.width * cell.width / (edges.right - edges.left) - 6, 1),
        max(points * whole.height * cell.height / (edges.top - edges.bottom) - 6, 1),
    )


def legend_font(ax: Axes) -> float:
    """A legend is smaller on axes as narrow as a journal's column."""
    return FONT if room_of(ax)[0] > 4 * 72 else _SMALL_FONT


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """The size of a new figure is in inches."""
    if ax is None:
        # Imported late: whoever brings their own axes may want no pyplot.
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    checks.instance("ax", ax, Axes)
    return ax
