"""Small pictures of observations, laid out on one pair of axes."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, Rectangle
from numpy.typing import NDArray

from meps._diagram.arrangement import PALETTE
from meps._diagram.canvas import AS_TYPED, COLUMN, FONT, axes_or_new, legend_font, room_of, wrapped

Point = tuple[float, float]
ACCENT = PALETTE[0]
_UNKNOWN = "#dce9f2"
_INCHES = 0.7
"""Of one unit, which is a tile's longer side, in a figure that is not too large."""


class Tiles:
    """Pictures of one shape, on one scale from black to white. NaN is pale blue.

    Three last channels are colours. Vectors are bars, or with ``labels`` the names of their largest
    components. A single number is written out. Other arrays are drawn as their first axis by
    all the rest.
    """

    def __init__(self, pictures: NDArray[np.float32], labels: Sequence[str] | None = None) -> None:
        self._labels, self._are_vectors = labels, pictures.ndim <= 2 or labels is not None
        self._numbers = pictures.ravel() if pictures[0].size == 1 and not labels else None
        self._are_vectors |= self._numbers is not None
        self.has_text = bool(labels) or self._numbers is not None
        if self._are_vectors:
            pictures = pictures.reshape(len(pictures), -1)
        elif not (pictures.ndim == 4 and pictures.shape[3] == 3):
            pictures = pictures.reshape(*pictures.shape[:2], -1)
        known = pictures[~np.isnan(pictures)]
        low, high = float(known.min(initial=0)), float(known.max(initial=0))
        if known.size and high <= 0:
            high = float(known.max())
        self._pictures = pictures if labels else (pictures - low) / (high - low or 1)
        self._zero = min(-low / (high - low or 1), 1)
        # A long picture would otherwise be a hairline.
        ratio = (
            0.6 if self._are_vectors else float(np.clip(np.divide(*pictures.shape[1:3]), 1 / 3, 3))
        )
        self.width, self.height = min(1, 1 / ratio), min(1, ratio)

    def draw(self, sheet: "Sheet", number: int, at: Point, *, is_marked: bool = False) -> Rectangle:
        """Return its frame."""
        left, top = at[0] - self.width / 2, at[1] - self.height / 2
        ax, picture, bottom = sheet.ax, self._pictures[number], top + self.height
        if self._labels:
            sheet.write(at, _strongest(picture, self._labels), zorder=4)
        elif self._numbers is not None:
            sheet.write(at, _numeral(self._numbers, number), zorder=4)
        elif self._are_vectors:
            edges = np.linspace(left, left + self.width, len(picture) + 1)
            tops, zero = (bottom - self.height * (0.05 + 0.9 * h) for h in (picture, self._zero))
            color = rcParams["text.color"]
            ax.stairs(tops, edges, baseline=zero, fill=True, fc=color, ec=color, lw=0.5, zorder=2)
        else:
            ax.imshow(
                np.nan_to_num(picture, nan=0.85) if picture.ndim == 3 else picture,
                cmap=colormaps["gray"].with_extremes(bad=_UNKNOWN),
                vmin=0,
                vmax=1,
                extent=(left, left + self.width, bottom, top),
                zorder=2,
            )
        style: dict[str, Any] = {"ec": ACCENT, "lw": 2.5} if is_marked else {"ec": "0.6", "lw": 0.5}
        # Filled behind names, so that no arrow runs through them.
        style |= {"fill": self.has_text, "fc": rcParams["axes.facecolor"]}
        frame = Rectangle((left, top), self.width, self.height, zorder=3, **style)
        ax.add_patch(frame)
        return frame


def _numeral(numbers: NDArray[np.float32], number: int) -> str:
    """Write one of the numbers, with the digits that tell it from the others."""
    distinct = set(numbers.tolist())
    enough = (d for d in range(3, 7) if len({f"{v:.{d}g}" for v in distinct}) == len(distinct))
    return f"{numbers[number]:.{next(enough, 4)}g}"


def _strongest(shares: NDArray[np.float32], labels: Sequence[str]) -> str:
    """Name the symbols that matter in a mix. An unused cluster has none."""
    order = np.argsort(-np.nan_to_num(shares), kind="stable")[:4]
    names = [labels[i] for i in order if shares[i] >= max(0.1, shares[order[0]] / 3)]
    lines = textwrap.wrap(
        " ".join(names[:3] + ["…"] * (len(names) > 3)), 8, max_lines=2, placeholder="…"
    )
    return "\n".join(lines)


class Sheet:
    """Axes whose y runs down. Text keeps its size beside the tiles, however large the axes are.

    Text shrinks once a unit is below half an inch, or later where there is more ``room``.
    """

    def __init__(
        self, ax: Axes | None, corner: Point, far_corner: Point, title: str, *, room: float = 1
    ) -> None:
        (left, top), (right, bottom) = corner, far_corner
        width, height = right - left, bottom - top
        # As small as full-sized text allows, so that it survives being printed in a column.
        inches = min(_INCHES, max((COLUMN - 0.2) / width, 0.5 / room), 12 / width, 12 / height)
        across = 72 * max(inches * width, 3.8) if ax is None else room_of(ax)[0]
        title_font = FONT + 1 if ax is None else legend_font(ax) + 1
        title = wrapped(title, across * FONT / title_font)
        heading = 8 + 1.2 * title_font * len(title.splitlines())
        self.ax = axes_or_new(ax, across / 72 + 0.2, inches * height + heading / 72 + 0.2)
        if ax is not None:
            inches = min(across / width, max(room_of(ax)[1] - heading, 1) / height) / 72
        self._font = FONT * min(1, room * inches / 0.5)
        self.ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
        self.ax.set_axis_off()
        self.ax.set_title(title, fontsize=title_font, **AS_TYPED)

    def write(self, at: Point, text: str, align: str = "center", **style: Any) -> None:
        self.ax.text(
            at[0], at[1], text, size=self._font, ha=align, va="center", **AS_TYPED, **style
        )

    def arrow(self, start: Point, end: Point, **style: Any) -> None:
        usual = {"color": rcParams["text.color"], "lw": 0.8, "shrinkA": 1, "shrinkB": 1}
        self.ax.add_patch(
            FancyArrowPatch(
                start, end, arrowstyle="-|>", mutation_scale=self._font, **usual | style
            )
        )
