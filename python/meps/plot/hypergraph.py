"""The memory, with layers as columns and hyperedges as junctions."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

from meps._additive.agent import ValueAgent
from meps._additive.explanation import ValueExplanation
from meps._base.agent import BaseAgent, HValueAgent
from meps._diagram import additive, fitting
from meps._diagram.arrangement import (
    PALETTE,
    WHOLE_LAYER,
    Diagram,
    Junction,
    arrange,
    assumed_probabilities,
)
from meps._diagram.canvas import AS_TYPED, FONT, axes_or_new, room_of, visible
from meps._diagram.fitting import BOX, MARGIN, ROW, Layout, Strip, extra_height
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
_DEFAULT_TOPS = (24, 18, 12, 10, 8, 6, 4)

# In points, at the drawing's own size.
_ARROW = 6.0
_BACKWARD = 4.0
"""A line that runs against the layers lies this much lower, clear of the others' ends."""
_LARGEST = 100 * 72
_INK, _FAINT, _FILL, _EXCITED = "#1A1A1A", "#C4C4C4", "#F3F3F3", "#FBDFC9"


@locking.locked
def memory(
    agent: HValueAgent | Memory,
    *,
    top: int | None = None,
    containing: Iterable[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Draw a memory's strongest hyperedges, with their h-values.

    Each layer is a column of clips. A layer of over 32 clips, or of more than small axes can hold,
    shows only those that take part. In a memory with no layers, clips stand so that hyperedges lead
    onward. If it has cycles, they stand by their distance from the start of the latest walk.

    A hyperedge is a junction that holds its h-value, and says whether it is pinned or forbidden.
    Lines come from its tail, and arrows go to its head. They are thicker for a higher h-value, and
    hyperedges with one head share a colour. The caption counts the hyperedges that are left out.

    An untaught hidden clip is followed by "←" and the tail that leads to it most clearly. A name of
    over 48 characters loses its middle, unless two names would then be alike.

    For a `meps.ValueAgent`, the junctions are its first rules, and each holds its *lead*: the
    h-value less the mean of its tail's h-values for all actions. If these rules have over 32 clips
    between them, each box holds a whole tail. The empty tail is called "always". A tail of over six
    clips shows the three that the fewest other boxes hold, and counts the rest. The rules of a
    table are drawn in the same way, but with their h-values, and one that speaks against a class
    points to "not" that class. For a `meps.ShortPolicy`, a junction holds its rule's number and the
    share of steps that it decides.

    Args:
        agent: An agent with h-values, or a leaf of its history. A `meps.Memory` is drawn with its
            initial h-values.
        top: The most hyperedges to draw, up to 500. They come in the order of the agent's
            ``rules``, and the pairs of layers take turns. The default is 24, or fewer if that keeps
            the text on ``ax`` legible.
        containing: Clips that a hyperedge must hold, in its tail or its head.
        ax: The Matplotlib axes to fill. Labels are broken into lines and scaled to fit. By default
            a new figure is made.

    Returns:
        The axes.

    Raises:
        TypeError: If the agent is of a family without h-values.
        ValueError: If ``top`` is out of range, or ``containing`` names an unknown clip.

    Example:
        >>> import meps
        >>> edges = {(("hungry", "poor"), "cook"): 3.0, ("hungry", "eat out"): 1.0}
        >>> ax = meps.plot.memory(meps.Memory.from_edges(edges, actions=["cook", "eat out"]))
    """
    tops = _DEFAULT_TOPS if top is None else [checks.whole("top", top, 1, MAX_DRAWN)]
    if isinstance(agent, ValueAgent):
        clips = list(containing) if isinstance(containing, Iterator) else containing
        return _draw(lambda n: additive.of_rules(agent, n, clips, _whole(ax)), tops, ax)
    walker = walker_of(as_agent(agent, Memory, ValueAgent))
    held = set(walker.graph.names.numbers("containing", containing))
    return _draw(lambda n: arrange(walker, strongest(walker, n, held), whole=_whole(ax)), tops, ax)


@locking.locked
def deliberation(
    agent: BaseAgent,
    chain: Verdict | Deliberation | Chain | Iterable[Hyperedge] | None = None,
    *,
    top: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw why an agent chose an action: one chain of thought, highlighted on its `memory`.

    A label such as ``step 2 (87.5%): 31`` gives a step's probability among all hyperedges that were
    relevant then, and its h-value. The latest walk and a list of steps come without their percept
    and mask. Their probabilities assume that no other clip was excited, and the caption says so. A
    quantum agent's steps show no probability. Of a long walk, the first 40 hyperedges are drawn.

    A `meps.ValueAgent` takes no walk, so its picture has the terms that do most to part the
    explained action from its *rival*, the best of the others. Each box holds a whole tail, and each
    junction that tail's h-value for the action less that for the rival. Orange terms speak for the
    action and point to it, and blue ones point to the rival. The caption gives the sum of all terms
    and that of the hidden ones. For a `meps.ShortPolicy`, the picture has the rules that apply, and
    says which of them decides.

    Args:
        agent: The agent that decided.
        chain: An explanation, whose likeliest chain is drawn, or one of its chains, or a list of
            steps as (tail, head). The default is the agent's latest walk, but a value agent needs
            an explanation. For the result of `meps.thought.ThoughtMDP.explain`, the likeliest chain
            of thoughts is drawn whole, for an agent of any family.
        top: How many of the strongest hyperedges to draw in grey behind the chain, or how many
            terms to draw, up to 500. The default is 12, or fewer if that keeps the text on ``ax``
            legible.
        ax: The Matplotlib axes to fill, as for `memory`. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        TypeError: If ``chain`` is none of these, or the agent has no hyperedges to draw.
        ValueError: If the agent has not acted and no chain is given, if a step is no hyperedge, or
            if ``top`` is out of range.

    Example:
        >>> import meps
        >>> agent = meps.Agent(meps.Memory([["rain", "sun"], ["coat", "hat"]], io=[(1, 1)]))
        >>> ax = meps.plot.deliberation(agent, agent.explain({"rain"}))
    """
    tops = _DEFAULT_TOPS[2:] if top is None else [checks.whole("top", top, 0, MAX_DRAWN)]
    if isinstance(chain, Deliberation):
        thoughts = of_thoughts(chain)
        return _draw(lambda _: thoughts, [0], ax)
    if isinstance(agent, ValueAgent):
        if not isinstance(chain, ValueExplanation):
            raise TypeError(
                "a value agent adds up its hyperedges, and takes no walk that could be drawn; "
                "give agent.explain(observation) as the second argument"
            )
        return _draw(functools.partial(additive.of_terms, chain), tops, ax)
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
    walk = steps, percept, _whole(ax), probabilities, assumed
    return _draw(lambda n: arrange(walker, strongest(walker, n), *walk), tops, ax)


def _whole(ax: Axes | None) -> int:
    """Return the most clips of a layer that is shown whole."""
    if ax is None:
        return WHOLE_LAYER
    return min(WHOLE_LAYER, int(room_of(ax)[1] / (0.85 * ROW)) - 3)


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


def _fitted(
    diagram: Callable[[int], Diagram], tops: Sequence[int], ax: Axes | None
) -> tuple[Diagram, Layout]:
    """Take the first of the `tops` that is legible, or else nearly as legible as any."""
    if ax is None:
        shown = diagram(tops[0])
        return shown, fitting.for_print(shown)
    room, tried = room_of(ax), []
    for shown in map(diagram, tops):
        layout = fitting.within(shown, *room)
        if (scale := layout.scale(*room)) >= fitting.LEGIBLE - 1e-6:
            return shown, layout
        tried.append((scale, shown, layout))
    best = max(scale for scale, *_ in tried)
    return next((shown, layout) for scale, shown, layout in tried if scale >= 0.9 * best)


def _draw(diagram: Callable[[int], Diagram], tops: Sequence[int], ax: Axes | None) -> Axes:
    shown, (strips, caption, width, height) = _fitted(diagram, tops, ax)
    inches = min(1, _LARGEST / max(width, height)) / 72
    ax = axes_or_new(ax, width * inches + 0.1, height * inches + 0.1)
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()

    for strip in strips:
        _write(ax, (strip.left + strip.right) / 2, MARGIN / 2, strip.title, weight="bold")
    for nodes, strip in zip(shown.columns, strips[::2], strict=True):
        for row, node in enumerate(nodes):
            colors = (_EXCITED, PALETTE[1]) if node.excited else (_FILL, _FAINT)
            _box(ax, strip, row, *colors, rounding=2)

    for number, gap in enumerate(shown.gaps):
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
            _box(ax, strips[2 * number + 1], row, "white", color, rounding=BOX / 2, ink=ink)
    _write(ax, width / 2, (MARGIN + strips[0].height + height) / 2, caption, alpha=0.7)
    return ax


def _write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    style |= {"ha": "center", "in_layout": False, **AS_TYPED}
    style["va"] = "center" if "\n" in text else "center_baseline"
    ax.add_artist(_Label(x, y, text, fontsize=FONT, zorder=5, **style))


def _box(
    ax: Axes,
    strip: Strip,
    row: int,
    fill: str,
    rim: str,
    *,
    rounding: float,
    ink: str = _INK,
) -> None:
    label = strip.labels[row]
    width, height = strip.right - strip.left, BOX + extra_height([label])
    corner = strip.left, strip.y(row) - height / 2
    style = f"round,pad=0,rounding_size={rounding}"
    ax.add_artist(FancyBboxPatch(corner, width, height, style, fc=fill, ec=rim, lw=0.9, zorder=4))
    _write(ax, strip.left + width / 2, strip.y(row), label, color=ink)


def _links(
    ax: Axes,
    junction: Junction,
    strips: list[Strip],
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
                    bend_to(x, MARGIN + passed.height * height)
            end, level = strips[2 * column].sides(way)[0], strips[2 * column].y(place) + lower
            bend_to(stop := end - is_head * way * _ARROW, level)
            if is_head:
                corners = [(end, level), (stop, level - 3), (stop, level + 3)]
                ax.add_artist(Polygon(corners, fc=color, lw=0, **style))
    alpha = 1 if junction.on_path else 0.75
    ax.add_artist(
        PathPatch(Path(points, codes), fill=False, ec=color, lw=thickness, alpha=alpha, **style)
    )
