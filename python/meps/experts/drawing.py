"""Draws what Experts have learned, and what they mean to do. `meps.plot` exports these."""

import itertools
import math
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
from gymnasium.spaces import Discrete
from matplotlib.axes import Axes

from meps._additive.agent import ValueAgent
from meps._base.agent import HValueAgent
from meps._diagram.arrangement import labels as short_labels
from meps._diagram.canvas import COLUMN, DOUBLE_COLUMN, room_of, widest
from meps._util import checks, locking
from meps._util.layout import percent, printable
from meps.experts.agent import ExpertAgent
from meps.experts.arrays import Clusters, Floats
from meps.experts.expert import Expert, title
from meps.experts.hierarchy import Hierarchy, model_of
from meps.experts.perception import Perception, percept_clips
from meps.experts.plan import Intention, described, named
from meps.experts.tiles import ACCENT, Sheet, Tiles
from meps.explain.ranking import rule_order

_MOST_TILES, _MOST_ROWS = 400, 40
_LABEL = 0.4
"""The room for a line of text."""
_PITCH = 1.5
"""From one tile of a sequence to the next."""
_RARE = 0.05
"""Of the transitions from one cluster."""

Source = Expert | Hierarchy | ExpertAgent
Labels = Sequence[object] | None


@locking.locked
def centres(
    source: Source, *, top: int = 100, labels: Labels = None, ax: Axes | None = None
) -> Axes:
    """Draw an Expert's clusters as the observations that they stand for, with the winner framed.

    A picture is drawn in grey, or in colour if its shape is (height, width, 3), and a vector as
    bars. Clusters of single numbers show their values, in ascending order.

    Args:
        source: A `meps.experts.Expert`, or a hierarchy or an Expert agent for its first Expert.
        top: The most clusters to show. If there are more, the commonest are shown.
        labels: For one-hot observations, the name of each symbol, to show in place of pictures. By
            default an agent's ``Discrete`` observations show their numbers.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.
    """
    expert = _expert(source)
    shown = sorted(_commonest(_visits(expert), top))
    if (pictures := expert.pictures)[0].size == 1:
        shown.sort(key=lambda cluster: pictures[cluster].item())
    tiles = Tiles(pictures[shown], _labels(source, expert, labels))
    captions = list(map(str, shown))
    if isinstance(source, ExpertAgent):
        actions = source.cluster_actions()
        captions = [f"{k}, by {_brief(actions[k])}" for k in shown]
    across, down = max(tiles.width, _units(captions)) + 0.15, tiles.height + _LABEL
    # A cluster's number alone leaves room for larger text.
    room = 1 if tiles.has_text or isinstance(source, ExpertAgent) else 1.4
    columns = _columns(len(shown), across / room, down / room, ax)
    size = (columns * across, math.ceil(len(shown) / columns) * down)
    sheet = Sheet(ax, (0, 0), size, f"{_name(expert)}: {_share(len(shown), expert)}", room=room)
    for number, cluster in enumerate(shown):
        row, column = divmod(number, columns)
        x, y = (column + 0.5) * across, row * down + 0.05 + tiles.height / 2
        tiles.draw(sheet, number, (x, y), is_marked=cluster == expert.winner)
        sheet.write((x, y + (tiles.height + _LABEL) / 2 - 0.03), captions[number])
    return sheet.ax


@locking.locked
def transitions(
    source: Source, *, top: int = 60, labels: Labels = None, ax: Axes | None = None
) -> Axes:
    """Draw an Expert's clusters on a ring, with arrows for the transitions between them.

    The ring follows the likeliest transitions clockwise. An arrow is thicker for a likelier next
    cluster, and left out below 5%. It is faint if it is seldom taken.

    Args:
        source: A `meps.experts.Expert`, or a hierarchy or an Expert agent for its first Expert.
        top: The most clusters to show. If there are more, the commonest are shown.
        labels: The names of one-hot symbols, as for `centres`.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        ValueError: If the Expert has learned no sequence yet.
    """
    expert = _expert(source)
    visits = _visits(expert)
    shown = [k for k in _commonest(visits, top) if visits[k] > 0]
    if not shown:
        raise ValueError("the Expert has learned no sequence yet; run it on a stream that changes")
    graph = _next_shares(expert, shown)
    order = _tour(graph)
    ring, shares = [shown[i] for i in order], graph[np.ix_(order, order)]
    tiles = Tiles(expert.pictures[ring], _labels(source, expert, labels))
    radius = max(1.9 * len(ring) / (2 * math.pi), 1.5)
    heading = f"{_name(expert)}: transitions between {_share(len(ring), expert)}"
    reach = radius + 1.7
    sheet = Sheet(ax, (-reach, -reach), (reach, reach), heading, room=1.4 if tiles.has_text else 2)
    angles = 2 * np.pi * np.arange(len(ring)) / len(ring)
    ways = np.column_stack([np.sin(angles), -np.cos(angles)])
    frames = []
    for number, (cluster, way) in enumerate(zip(ring, ways, strict=True)):
        frames.append(tiles.draw(sheet, number, radius * way, is_marked=cluster == expert.winner))
        sheet.write(
            way * (radius + 0.3 + radius / 60 + abs(way) @ [tiles.width, tiles.height] / 2),
            str(cluster),
        )
    flows = shares * visits[ring, None]
    # Clusters that were left behind early in learning keep their rare transitions.
    usual = np.quantile(flows.max(axis=1), 0.75) or 1
    np.fill_diagonal(shares, 0)
    for start, end in np.argwhere(shares >= _RARE):
        is_next = end == (start + 1) % len(ring) and len(ring) > 2
        sheet.arrow(
            radius * ways[start],
            radius * ways[end],
            patchA=frames[start],
            patchB=frames[end],
            connectionstyle=f"arc3,rad={0 if is_next else 0.15}",
            color=ACCENT,
            lw=0.4 + 1.4 * shares[start, end],
            alpha=0.08 + 0.92 * min(flows[start, end] / usual, 1),
        )
    return sheet.ax


@locking.locked
def sequences(
    source: Source,
    *,
    top: int = 8,
    believed: bool = False,
    labels: Labels = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw an Expert's commonest sequences with their probabilities, and frame the present event.

    Args:
        source: A `meps.experts.Expert`, or a hierarchy or an Expert agent for its first Expert.
        top: The most sequences to show.
        believed: Whether to draw instead the sequences that it is likeliest to be in now.
        labels: The names of one-hot symbols, as for `centres`.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        ValueError: If the Expert has no such sequence yet.
    """
    expert, top = _expert(source), checks.whole("top", top, 1, _MOST_ROWS)
    found = (expert.belief if checks.flag("believed", believed) else expert.sequences)(top=top)
    if not found:
        raise ValueError("the Expert has no such sequence yet; run it on a stream that changes")
    tiles, length = Tiles(expert.pictures, _labels(source, expert, labels)), len(found[0].clusters)
    down = tiles.height + _LABEL + 0.1
    heading = f"{_name(expert)}: {'believed' if believed else 'commonest'} sequences"
    room = 1 if tiles.has_text else 1.4
    sheet = Sheet(ax, (-1.9, 0), (_PITCH * length - 0.8, len(found) * down), heading, room=room)
    present = model_of(expert).wiring.layers[expert.layer].lookbehind - 1
    for row, each in enumerate(found):
        y = row * down + 0.1 + tiles.height / 2
        sheet.write((-0.8, y), percent(each.probability), "right")
        _chain(sheet, tiles, y, each.clusters, present, _PITCH)
    return sheet.ax


@locking.locked
def plan(
    agent: ExpertAgent, *, top: int = 6, labels: Labels = None, ax: Axes | None = None
) -> Axes:
    """Draw where each Expert of an agent is, and where it means to go, as of the latest action.

    The bottom layer's arrows name their actions.

    Args:
        agent: A `meps.experts.ExpertAgent`.
        top: The most Experts to show of each layer.
        labels: The names of one-hot symbols, as for `centres`.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        ValueError: If the agent is between episodes, and so has no plan.
    """
    checks.instance("agent", agent, ExpertAgent)
    top, every = checks.whole("top", top, 1, _MOST_ROWS), agent.plan().intentions
    if every[0].winner is None:
        raise ValueError("the agent is between episodes and has no plan; let it act() first")
    levels = dict.fromkeys(each.layer for each in every)
    shown = [each for level in levels for each in [i for i in every if i.layer == level][:top]]
    experts = (agent.hierarchy.expert(each.layer, each.index) for each in shown)
    rows = [Tiles(each.pictures, _labels(agent, each, labels)) for each in experts]
    headings = [_heading(each) for each in shown]
    actions = [list(map(_brief, each.actions)) for each in shown]
    room = 1.15  # With it, a route of six steps is legible in one column.
    pitch = max(_PITCH, room * _units(itertools.chain(*actions)) + 0.3)
    edges = np.cumsum([0, *(tiles.height + 3 * _LABEL for tiles in rows)])
    width = max(pitch * max(len(each.route) for each in shown) + 0.6, room * _units(headings))
    sheet = Sheet(ax, (-0.6, 0), (width, edges[-1]), "Plan", room=room)
    for row, (each, tiles) in enumerate(zip(shown, rows, strict=True)):
        sheet.write((-0.5, edges[row] + _LABEL / 2), headings[row], "left")
        top_of_tiles = edges[row] + 1.7 * _LABEL
        _chain(sheet, tiles, top_of_tiles + tiles.height / 2, (each.winner, *each.route), 0, pitch)
        for step, action in enumerate(actions[row]):
            sheet.write((pitch * (step + 0.5), top_of_tiles - 0.15), action, color=ACCENT)
    return sheet.ax


def _columns(count: int, across: float, down: float, ax: Axes | None) -> int:
    """Return how many cells of this size to put in a row."""
    if ax is not None:
        width, height = room_of(ax)
        return max(
            range(1, count + 1),
            key=lambda n: min(width / (n * across), (height - 20) / (math.ceil(count / n) * down)),
        )
    wanted = min(math.ceil(math.sqrt(1.6 * count * down / across)), count)
    for inches in COLUMN, DOUBLE_COLUMN:
        # Full-sized text needs half an inch for a unit.
        columns = min(max(int(2 * (inches - 0.2) / across), 1), wanted)
        if math.ceil(count / columns) * down / 2 <= 1.5 * inches:
            return columns
    return wanted


def _heading(intention: Intention) -> str:
    if not intention.route:
        return described(intention)
    doing = "explores" if intention.exploring else f"has a plan worth {intention.value:.3g}"
    return f"{title(intention.layer, intention.index)} {doing}"


def _units(texts: Iterable[str]) -> float:
    """Return the widest text's width. A tile's longer side is one unit, and at least 36 points."""
    return widest(texts) / 36


@locking.locked
def pictured_rules(
    agent: HValueAgent, perception: Perception, *, top: int = 12, ax: Axes | None = None
) -> Axes:
    """Draw an agent's strongest rules, with each tail as the picture that it stands for.

    Args:
        agent: A `meps.Agent` or a `meps.ValueAgent`. The latter's empty tail, and its tails that
            hold a range of clusters, have no picture and are left out.
        perception: The `meps.experts.Perception` through which the agent was trained.
        top: The most rules to show.
        ax: The Matplotlib axes to draw on. By default a new figure is made.

    Returns:
        The axes.

    Raises:
        ValueError: If the agent has no rule for this wrapper's clips.
        TypeError: If the agent is of a family without rules.
    """
    if not isinstance(agent, HValueAgent):
        raise TypeError(f"agent is {checks.brief(agent)}, which has no rules; give a meps.Agent")
    checks.instance("perception", perception, Perception)
    top = checks.whole("top", top, 1, _MOST_TILES)
    percepts = percept_clips(perception)
    # An empty tail has no picture, and nor has a value agent's range of clusters.
    rules = [r for r in agent.rules(top=None) if r.tail and r.tail <= percepts.keys()][:top]
    if not rules:
        raise ValueError(
            "the agent has no rule for this wrapper's clips; train it through it first"
        )
    pictures = np.array([perception.picture(rule.tail) for rule in rules])
    tiles = Tiles(pictures)
    if pictures.ndim > 2:
        # In a rendered frame, what matters may be a few pixels.
        zoom = min(max(max(pictures.shape[1:3]) / 36, 1), 3)
        tiles.width, tiles.height = zoom * tiles.width, zoom * tiles.height
    label_of = short_labels(clip for rule in rules for clip in rule.head)
    if isinstance(agent, ValueAgent):
        order, figures = "by lead times support", [f"lead = {r.lead:+.3g}" for r in rules]
    else:
        order = rule_order(rules[0].support is not None)
        figures = [f"h = {r.h:.4g}" for r in rules]
    heads = (" + ".join(label_of[clip] for clip in sorted(rule.head)) for rule in rules)
    texts = list(map("\n".join, zip(heads, figures, strict=True)))
    across = tiles.width + 0.5 + _units("\n".join(texts).splitlines())
    down = max(tiles.height, 0.5) + 0.2
    columns = _columns(len(rules), across, down, ax)
    size = (columns * across, math.ceil(len(rules) / columns) * down)
    sheet = Sheet(ax, (-0.05, 0), size, f"Rules, {order}")
    for number, text in enumerate(texts):
        row, column = divmod(number, columns)
        right, y = column * across + tiles.width, (row + 0.5) * down
        tiles.draw(sheet, number, (right - tiles.width / 2, y))
        sheet.arrow((right, y), (right + 0.35, y))
        sheet.write((right + 0.4, y), text, "left")
    return sheet.ax


def _expert(source: Source) -> Expert:
    checks.instance("source", source, Expert, Hierarchy, ExpertAgent)
    model = source.hierarchy if isinstance(source, ExpertAgent) else source
    return model.expert() if isinstance(model, Hierarchy) else model


def _name(expert: Expert) -> str:
    return title(expert.layer, expert.index)


def _share(shown: int, expert: Expert) -> str:
    return f"{shown:,}{f' of {expert.clusters:,}' if shown < expert.clusters else ''} clusters"


def _brief(action: object) -> str:
    return textwrap.shorten(named(action), 40, placeholder=" …")


def _labels(source: Source, expert: Expert, labels: Labels) -> list[str] | None:
    space = source.env_spaces[0] if isinstance(source, ExpertAgent) and source.env_spaces else None
    is_whole = model_of(expert).wiring.tilings[0].fields == 1
    if labels is None and isinstance(space, Discrete) and is_whole:
        labels = range(space.start, space.start + space.n)
    if labels is None:
        return None
    if len(labels) != (size := expert.pictures[0].size):
        raise ValueError(f"there are {len(labels):,} labels; give one for each of {size:,} symbols")
    return [printable(str(each)).replace(" ", "␣") for each in labels]


def _moves(expert: Expert) -> tuple[Clusters, Clusters, Floats]:
    model = model_of(expert)
    return model.moves(model.place(expert.layer, expert.index))


def _visits(expert: Expert) -> Floats:
    starts, ends, shares = _moves(expert)
    return np.asarray(
        np.bincount(np.append(starts, ends), np.tile(shares, 2), expert.clusters), float
    )


def _next_shares(expert: Expert, shown: list[int]) -> Floats:
    """Return how likely each of these clusters is after each. The whole graph may be huge."""
    place = np.full(expert.clusters, len(shown))
    place[shown] = range(len(shown))
    (starts, ends, shares), graph = _moves(expert), np.zeros((len(shown) + 1,) * 2)
    np.add.at(graph, (place[starts], place[ends]), shares)
    return np.asarray(graph / np.maximum(graph.sum(axis=1, keepdims=True), 1e-300))[:-1, :-1]


def _commonest(visits: Floats, top: int) -> list[int]:
    order = np.argsort(-visits, kind="stable")
    return list(map(int, order[: checks.whole("top", top, 1, _MOST_TILES)]))


def _tour(graph: Floats) -> list[int]:
    """Go from the first cluster always to the likeliest that is left."""
    tour, left = [0], list(range(1, len(graph)))
    while left:
        tour.append(left.pop(int(graph[tour[-1], left].argmax())))
    return tour


def _chain(
    sheet: Sheet, tiles: Tiles, y: float, clusters: Sequence[int | None], present: int, pitch: float
) -> None:
    for position, cluster in enumerate(clusters):
        x = pitch * position
        if cluster is None:
            sheet.write((x, y), "start" if position < present else "end", color="0.5")
        else:
            tiles.draw(sheet, cluster, (x, y), is_marked=position == present)
            sheet.write((x, y + (tiles.height + _LABEL) / 2), str(cluster))
        if position > 0:
            gap = tiles.width / 2 + 0.04
            sheet.arrow((x - pitch + gap, y), (x - gap, y))
