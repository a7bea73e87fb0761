"""The memory, with layers as columns and hyperedges as junctions."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

from meps._additive.agent import ValueAgent
from meps._additive.explanation import ValueExplanation
from meps._base.agent import BaseAgent, HValueAgent
from meps._diagram import additive
from meps._diagram.arrangement import (
    PALETTE,
    WHOLE_LAYER,
    Diagram,
    Junction,
    arrange,
    assumed_probabilities,
)
from meps._diagram.canvas import AS_TYPED, FONT, axes_or_new, visible, widest
from meps._diagram.selection import strongest
from meps._graph.memory import Hyperedge, Memory
from meps._util import checks, locking
from meps._walk.agent import as_agent
from meps._walk.base import walker_of
from meps.explain import Chain
from meps.explain.explanation import Verdict
from meps.thought.deliberation import Deliberation
from meps.thought.drawing import of_thoughts

MAX_DRAWN = 500

# In points, at the drawing's own size.
_ROW, _BOX, _PADDING, _REACH, _ARROW, _MARGIN = 18.0, 14.0, 6.0, 100.0, 6.0, 20.0
_BACKWARD = 4.0
"""A line that runs against the layers lies this much lower, clear of the others' ends."""
_LARGEST = 100 * 72
_INK, _FAINT, _FILL, _EXCITED = "#1A1A1A", "#C4C4C4", "#F3F3F3", "#FBDFC9"


@locking.locked
def memory(
    agent: HValueAgent | Memory,
    *,
    top: int = 24,
    containing: Iterable[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw a memory's hyperedges with their h-values. Those with one head share a colour.

    For a `ValueAgent` it draws the first of its `rules`, with their leads.

    Args:
        agent: Or a memory, which is drawn with its initial h-values.
        top: The most to draw, strongest first. Pairs of layers take turns.
        containing: Clips that a hyperedge must hold, in its tail or its head.
        ax: The drawing fills it, and its text is scaled to fit.
    """
    top = checks.whole("top", top, 1, MAX_DRAWN)
    if isinstance(agent, ValueAgent):
        return _draw(additive.of_rules(agent, top, containing, _room(ax)), ax)
    walker = walker_of(as_agent(agent, Memory, ValueAgent))
    selection = strongest(walker, top, set(walker.graph.names.numbers("containing", containing)))
    return _draw(arrange(walker, selection, whole=_room(ax)), ax)


@locking.locked
def deliberation(
    agent: BaseAgent,
    chain: Verdict | Deliberation | Chain | Iterable[Hyperedge] | None = None,
    *,
    top: int = 12,
    ax: Axes | None = None,
) -> Axes:
    """Highlight one chain of thought on the memory, before its ``top`` strongest hyperedges.

    Each step is labelled with its probability. For what `ThoughtMDP.explain` returns, it draws the
    likeliest chain of thoughts whole, for an agent of any family.

    For a `ValueAgent` it draws the ``top`` terms of an explanation, with their signed leads. Each
    points to the action if it speaks for it, and else to the rival.

    Args:
        chain: An explanation, for its percept and likeliest chain; one of its chains; or steps as
            (tail, head). The default is the agent's latest walk. A `ValueAgent` needs an
            explanation.
    """
    top = checks.whole("top", top, 0, MAX_DRAWN)
    if isinstance(chain, Deliberation):
        return _draw(of_thoughts(chain), ax)
    if isinstance(agent, ValueAgent):
        if not isinstance(chain, ValueExplanation):
            raise TypeError(
                "a value agent adds up its hyperedges, and takes no walk that could be drawn; "
                "give agent.explain(observation) as the second argument"
            )
        return _draw(additive.of_terms(chain, top), ax)
    classical = as_agent(agent, ValueAgent)
    percept: Iterable[str] = ()
    if chain is None and not (chain := classical.last_path):
        raise ValueError("the agent has taken no step; let it act, or give agent.explain(...)")
    if isinstance(chain, Verdict):
        percept, chain = chain.percept, next(iter(getattr(chain, "chains", ())), ())
    # A quantum agent's chain may cross hyperedges backwards, and those steps are not drawn.
    against = itertools.chain(getattr(chain, "against", ()), itertools.repeat(False))
    steps = _steps(getattr(chain, "steps", chain))
    steps = [step for step, is_against in zip(steps, against, strict=False) if not is_against]
    walker = walker_of(classical)
    probabilities = getattr(chain, "step_probabilities", ())
    # The classical walk's probabilities are not those of a quantum agent.
    if assumed := not probabilities and classical is agent:
        with walker.graph.names.in_errors():
            probabilities = assumed_probabilities(walker, steps)
    selection = strongest(walker, top)
    return _draw(arrange(walker, selection, steps, percept, _room(ax), probabilities, assumed), ax)


def _room(ax: Axes | None) -> int:
    """Return the most clips of a layer that is shown whole."""
    if not isinstance(ax, Axes):
        return WHOLE_LAYER
    return min(WHOLE_LAYER, int(72 * ax.bbox.height / ax.figure.dpi / (0.85 * _ROW)) - 2)


def _steps(chain: Any) -> list[Hyperedge]:
    steps = list(chain) if isinstance(chain, Iterable) else [chain]
    if not all(checks.is_list(step) and len(step) == 2 for step in steps):
        raise TypeError(
            f"chain is {checks.brief(chain)}; give agent.explain(...), or (tail, head) steps"
        )
    return steps


class _Label(Text):
    """Grows and shrinks with its axes, as the boxes do, so that labels never run together."""

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        (left, top), (right, bottom) = self.axes.transData.transform([(0, 0), (1, 1)])
        scale = min(abs(right - left), abs(bottom - top)) / renderer.points_to_pixels(1.0)
        if self.get_fontsize() != (size := max(FONT * min(scale, 1.5), 1)):
            self.set_fontsize(size)
        super().draw(renderer)


class _Strip(NamedTuple):
    """A column of boxes, which are spread evenly over its height."""

    left: float
    right: float
    rows: int
    height: float

    def sides(self, way: int) -> tuple[float, float]:
        """As a line meets them that runs to the right, or with -1 to the left."""
        return (self.left, self.right) if way > 0 else (self.right, self.left)

    def y(self, row: int) -> float:
        return _MARGIN + self.height * (row + 0.5) / self.rows


def _width(texts: Iterable[str], weight: str = "normal") -> float:
    return widest(texts, weight) + 2 * _PADDING


def _strips(shown: Diagram) -> list[_Strip]:
    """Return columns and gaps in turn."""
    widths, counts = [], []
    for title, nodes, gap in itertools.zip_longest(shown.titles, shown.columns, shown.gaps):
        widths.append(max(_width(node.label for node in nodes), _width([title], "bold")))
        counts.append(len(nodes))
        if gap is not None:
            widths.append(_width([shown.quantity, *(junction.label for junction in gap)]))
            counts.append(len(gap))
    height = _ROW * shown.rows
    # Lines that climb far need room to be told apart.
    reach = max(_REACH, min(height / (1.5 * len(shown.gaps) + 2), 200))
    reach = max(reach, (_width([shown.caption]) - sum(widths)) / (len(widths) - 1))
    lefts = itertools.accumulate((width + reach for width in widths), initial=0.0)
    return [_Strip(x, x + w, n, height) for x, w, n in zip(lefts, widths, counts, strict=False)]


def _draw(shown: Diagram, ax: Axes | None) -> Axes:
    strips = _strips(shown)
    width, height = strips[-1].right, strips[0].height + 2 * _MARGIN
    inches = min(1, _LARGEST / max(width, height)) / 72
    ax = axes_or_new(ax, width * inches + 0.15, height * inches + 0.1)
    ax.set(xlim=(-2, width + 2), ylim=(height, 0))
    ax.set_axis_off()

    for title, nodes, strip in zip(shown.titles, shown.columns, strips[::2], strict=True):
        _write(ax, (strip.left + strip.right) / 2, _MARGIN / 2, title, weight="bold")
        for row, node in enumerate(nodes):
            colors = (_EXCITED, PALETTE[1]) if node.excited else (_FILL, _FAINT)
            _box(ax, strip, row, node.label, *colors, rounding=2)

    for number, gap in enumerate(shown.gaps):
        strip = strips[2 * number + 1]
        title = (shown.quantity or ("lead" if shown.signed else "h")) * bool(gap)
        _write(ax, (strip.left + strip.right) / 2, _MARGIN / 2, title, weight="bold")
        sizes = [abs(each.edge.h) if shown.signed else each.edge.h for each in gap]
        low, high = min([0, *sizes]), max([0, *sizes])
        for row, junction in enumerate(gap):
            color, ink = visible(junction.color), _INK
            thickness = 0.5 + 1.5 * (sizes[row] - low) / (high - low or 1)
            if junction.on_path:
                color, thickness = PALETTE[1], 2.4
            elif shown.highlights:
                color, ink, thickness = _FAINT, "#6B6B6B", thickness / 1.5
            _links(ax, junction, strips, 2 * number + 1, row, color, thickness)
            _box(ax, strip, row, junction.label, "white", color, rounding=_BOX / 2, ink=ink)
    _write(ax, width / 2, height - _MARGIN / 2, shown.caption, alpha=0.7)
    return ax


def _write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    style |= {"ha": "center", "va": "center_baseline", "in_layout": False, **AS_TYPED}
    ax.add_artist(_Label(x, y, text, fontsize=FONT, zorder=5, **style))


def _box(
    ax: Axes,
    strip: _Strip,
    row: int,
    label: str,
    fill: str,
    rim: str,
    *,
    rounding: float,
    ink: str = _INK,
) -> None:
    corner, width = (strip.left, strip.y(row) - _BOX / 2), strip.right - strip.left
    style = f"round,pad=0,rounding_size={rounding}"
    ax.add_artist(FancyBboxPatch(corner, width, _BOX, style, fc=fill, ec=rim, lw=0.9, zorder=4))
    _write(ax, strip.left + width / 2, strip.y(row), label, color=ink)


def _links(
    ax: Axes,
    junction: Junction,
    strips: list[_Strip],
    own: int,
    row: int,
    color: str,
    thickness: float,
) -> None:
    """Draw a curve from each clip of the tail, and an arrow to each clip of the head."""
    style: dict[str, Any] = {"zorder": 3 if junction.on_path else 2}
    points: list[tuple[float, float]] = []
    codes = []

    def bend_to(x: float, y: float) -> None:
        middle = (points[-1][0] + x) / 2
        points.extend([(middle, points[-1][1]), (middle, y), (x, y)])
        codes.extend([Path.CURVE4] * 3)

    for is_head, links in enumerate((junction.tail, junction.head)):
        for column, place, via in links:
            way = 1 if 2 * column > own else -1
            lower = 0 if (way > 0) == is_head else _BACKWARD
            points.append((strips[own].sides(way)[1], strips[own].y(row) + lower))
            codes.append(Path.MOVETO)
            for passed, height in zip(strips[own + way :: way], via, strict=False):
                for x in passed.sides(way):
                    bend_to(x, _MARGIN + passed.height * height)
            end, level = strips[2 * column].sides(way)[0], strips[2 * column].y(place) + lower
            bend_to(stop := end - is_head * way * _ARROW, level)
            if is_head:
                corners = [(end, level), (stop, level - 3), (stop, level + 3)]
                ax.add_artist(Polygon(corners, fc=color, lw=0, **style))
    alpha = 1 if junction.on_path else 0.75
    ax.add_artist(
        PathPatch(Path(points, codes), fill=False, ec=color, lw=thickness, alpha=alpha, **style)
    )
