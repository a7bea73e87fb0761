"""Fits a diagram into the room of a figure, by shorter lines and by labels of several lines.

Lengths are in points at the drawing's own size, at which its text has the size `FONT`.
"""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from meps._diagram.arrangement import Diagram
from meps._diagram.canvas import COLUMN, DOUBLE_COLUMN, widest, wrapped

ROW, BOX, LINE, MARGIN = 18.0, 14.0, 11.0, 20.0
LEGIBLE = 0.7
"""The scale that leaves text over 6 points."""
_PADDING, _REACH, _LEAST_REACH = 5.0, 100.0, 28.0
_LINE_WIDTHS = (math.inf, 220, 180, 150, 125, 105, 90, 75, 60, 45)


class Strip(NamedTuple):
    """A column of boxes, which are spread over its height."""

    left: float
    right: float
    title: str
    labels: list[str]
    centres: list[float]
    height: float

    def sides(self, way: int) -> tuple[float, float]:
        """As a line meets them that runs to the right, or with -1 to the left."""
        return (self.left, self.right) if way > 0 else (self.right, self.left)

    def y(self, row: int) -> float:
        return MARGIN + self.centres[row]


class Layout(NamedTuple):
    strips: list[Strip]
    """Columns and gaps in turn."""
    caption: str
    width: float
    height: float

    def scale(self, width: float, height: float) -> float:
        """Return the factor by which it fits that room."""
        return min(width / self.width, height / self.height)


def extra_height(labels: Iterable[str]) -> float:
    """Return what the tallest label needs beyond one line."""
    return LINE * max((label.count("\n") for label in labels), default=0)


def for_print(shown: Diagram) -> Layout:
    """Return a layout that can be printed in one column, or else across two, if there is one."""
    fitter = _Fitter(shown)
    inches = (COLUMN, DOUBLE_COLUMN)[len(shown.columns) > 2 :]
    for width, line in itertools.product((72 * each - 12 for each in inches), _LINE_WIDTHS):
        if (layout := fitter.layout(line, width, 1.25 * _LEAST_REACH)).width <= width + 1e-6:
            return layout
    return fitter.layout(math.inf, 0, 2 * _LEAST_REACH)


def within(shown: Diagram, width: float, height: float) -> Layout:
    """Return the layout with the fewest broken labels that is legible there, or else the best."""
    fitter, tried = _Fitter(shown), []
    for scales in (1, 0.9, 0.8), (0.75, LEGIBLE), *([n / 100] for n in range(65, 25, -5)):
        for line, scale in itertools.product(_LINE_WIDTHS, scales):
            tried.append(fitter.layout(line, width / scale, _LEAST_REACH))
            if tried[-1].scale(width, height) >= scale - 1e-6:
                return tried[-1]
    return max(tried, key=lambda layout: layout.scale(width, height))


def _centres(rows: list[float], height: float) -> list[float]:
    """Share out the height that rows of these heights leave."""
    shares = [row + (height - sum(rows)) / len(rows) for row in rows]
    return [end - each / 2 for end, each in zip(itertools.accumulate(shares), shares, strict=True)]


class _Fitter:
    def __init__(self, shown: Diagram) -> None:
        self._shown = shown
        self._width = functools.cache(lambda text, weight="normal": widest([text], weight))
        quantity = shown.quantity or ("lead" if shown.signed else "h")
        self._texts: list[tuple[str, list[str]]] = []
        for title, nodes, gap in itertools.zip_longest(shown.titles, shown.columns, shown.gaps):
            self._texts.append((title, [node.label for node in nodes]))
            if gap is not None:
                self._texts.append((quantity * bool(gap), [junction.label for junction in gap]))
        junctions = itertools.chain.from_iterable(shown.gaps)
        self._has_lanes = any(link.via for each in junctions for link in (*each.tail, *each.head))

    def layout(self, line: float, width: float, least_reach: float) -> Layout:
        """Break labels at the length `line`, and shorten the links to keep within `width`."""
        titles, labels, widths = [], [], []
        for title, texts in self._texts:
            # A title has one line, so it gives up its count of clips.
            titles.append(title if self._width(title, "bold") <= line else title.split(" (")[0])
            # Where boxes are few, further lines add nothing to the picture's height.
            share = 0.6 if 3 * len(texts) <= self._shown.rows else 1
            room = max(share * line, self._width(titles[-1], "bold"))
            labels.append([wrapped(text, room, self._width) for text in texts])
            lines = (self._width(each) for label in labels[-1] for each in label.split("\n"))
            widths.append(max([self._width(titles[-1], "bold"), *lines]) + 2 * _PADDING)
        rows = [[ROW + extra_height([label]) for label in each] for each in labels]
        height = max(ROW * self._shown.rows, *map(sum, rows))
        if self._has_lanes:
            # The lanes between boxes were measured in rows of one height.
            tallest = max(itertools.chain([ROW], *rows))
            rows, height = [[tallest] * len(each) for each in rows], tallest * self._shown.rows
        # Lines that climb far need room to be told apart.
        wanted = max(_REACH, min(height / (1.5 * len(self._shown.gaps) + 2), 200))
        reach = max(min(wanted, (width - 4 - sum(widths)) / (len(widths) - 1)), least_reach)
        lefts = itertools.accumulate((each + reach for each in widths), initial=2.0)
        strips = [
            Strip(left, left + across, title, texts, _centres(own, height), height)
            for left, across, title, texts, own in zip(
                lefts, widths, titles, labels, rows, strict=False
            )
        ]
        whole = strips[-1].right + 2
        caption = wrapped(self._shown.caption, whole - 2 * _PADDING, self._width)
        return Layout(strips, caption, whole, height + 2 * MARGIN + extra_height([caption]))
