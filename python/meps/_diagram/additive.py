"""Pictures of an additive memory: its rules, or the terms of one explanation, in two columns."""

import collections
import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from meps._additive.agent import ValueAgent, action_clips_of
from meps._additive.explanation import ValueExplanation
from meps._additive.rule_agent import RuleAgent
from meps._additive.tails import SPELT_OUT
from meps._diagram.arrangement import PALETTE, WHOLE_LAYER, Diagram, Junction, Node, figure, labels
from meps._diagram.columns import placed
from meps._diagram.routes import routes
from meps._diagram.selection import Edge
from meps._graph.clips import ClipSet
from meps._util.layout import joined, printable

_FOR, _AGAINST = PALETTE[1], PALETTE[0]
_LONGEST_BOX = 120
"""In characters. A box of several clips counts those that do not fit."""


class _Lead(NamedTuple):
    """A hyperedge to draw. Its head is a list of boxes, and a box holds one clip or several."""

    tail: ClipSet
    head: list[ClipSet]
    lead: float
    color: str


def of_rules(
    agent: ValueAgent, top: int, containing: Iterable[str] = (), whole: int = WHOLE_LAYER
) -> Diagram:
    """Show the `top` rules. Up to `whole` clips in a column get a box each."""
    rules = agent.rules(top=top + 1, containing=containing)
    order = {clip: number for number, clip in enumerate(action_clips_of(agent))}
    leads = [
        _Lead(
            rule.tail,
            [frozenset({clip}) for clip in sorted(rule.head)],
            rule.lead,
            # A head keeps its colour from leaf to leaf.
            PALETTE[sum(order[clip] for clip in rule.head) % len(PALETTE)],
        )
        for rule in rules[:top]
    ]
    used = {clip for rule in rules[:top] for clip in rule.head}
    actions = [frozenset({clip}) for clip in order if len(order) <= whole or clip in used]
    given = " with the given clips" * bool(containing)
    if len(rules) > top:
        caption = f"The first {top:,} of the rules{given}, {agent.rule_order}."
    else:
        caption = f"All rules{given} are shown." if rules else f"There is no rule{given} yet."
    shown = _arranged(leads, _box_labels(actions), caption, whole, lambda box: False)
    # The lead of a table's rule is its h-value, and its listings call it that.
    return dataclasses.replace(shown, quantity="h") if isinstance(agent, RuleAgent) else shown


def of_terms(explanation: ValueExplanation, top: int) -> Diagram:
    """Show the `top` terms, each pointing to the one that it favours: the action or its rival."""
    action, rival, values = explanation.action, explanation.rival, explanation.values
    actions = [action] if rival is None else [action, rival]
    leads = []
    for tail, h in explanation.terms:
        lead = h[action] - (0 if rival is None else h[rival])
        favoured = actions[-1 if lead < 0 else 0]
        leads.append(_Lead(tail, [favoured], lead, _AGAINST if lead < 0 else _FOR))
    total, rest = (figure(math.fsum(x.lead for x in part), "+") for part in (leads, leads[top:]))
    caption = f"The terms add up to {total}, the action's "
    caption += "value." if rival is None else "lead over the best other one."
    if len(leads) > top:
        caption += f" Hidden: {len(leads) - top:,} of {len(leads):,}, which add {rest}."
    if not leads:
        caption = "No tail that has learned is excited, so all actions are worth 0."
    texts = {box: f"{text} (value {values[box]:.5g})" for box, text in _box_labels(actions).items()}
    # With a box for each tail, the terms read as a list: heaviest first, and no lines cross.
    return _arranged(leads[:top], texts, caption, 0, lambda box: box != rival)


def _arranged(
    leads: Sequence[_Lead],
    action_labels: dict[ClipSet, str],
    caption: str,
    whole: int,
    is_excited: Callable[[ClipSet], bool],
) -> Diagram:
    """The keys of `action_labels` are the boxes of the right column, in order."""
    boxes_of = _tail_boxes([each.tail for each in leads], whole)
    percepts = list(dict.fromkeys(box for boxes in boxes_of.values() for box in boxes))
    # The columns are numbered apart, since a user's observation and action may share a name.
    left = {box: number for number, box in enumerate(percepts)}
    right = {box: number for number, box in enumerate(action_labels, len(left))}
    colors = {
        Edge(tuple(left[b] for b in boxes_of[tail]), tuple(right[b] for b in head), lead): color
        for tail, head, lead, color in leads
    }
    columns = [list(left.values()), list(right.values())]
    grid = placed(["Percepts", "Actions"], columns, list(colors), free=[True, False])
    links, rows = routes(grid)
    nodes = [
        Node(label, printable(joined(box) or "always"), is_excited(box))
        for box, label in (*_box_labels(percepts).items(), *action_labels.items())
    ]
    junctions = [
        Junction(edge, *links[edge], figure(edge.h, "+"), colors[edge], on_path=False)
        for edge in grid.gaps[0]
    ]
    shown = [[nodes[number] for number in column] for column in grid.columns]
    return Diagram(grid.titles, shown, [junctions], rows, caption, highlights=False, signed=True)


def _tail_boxes(tails: list[ClipSet], whole: int) -> dict[ClipSet, list[ClipSet]]:
    """Give each clip a box if there is room, and else each tail. A long tail is always one box."""
    short = {tail for tail in tails if 0 < len(tail) <= SPELT_OUT}
    apart = short if len(frozenset().union(*short)) <= whole else set()
    return {
        tail: [frozenset({clip}) for clip in sorted(tail)] if tail in apart else [tail]
        for tail in tails
    }


def _box_labels(boxes: list[ClipSet]) -> dict[ClipSet, str]:
    """A box with too many clips names those that the fewest others hold, to tell it from them."""
    uses = collections.Counter(clip for box in boxes for clip in box)
    label_of = labels(uses)

    def label(box: ClipSet) -> str:
        rarest = sorted(box, key=lambda clip: (uses[clip], clip))
        for count in range(len(box) if len(box) <= SPELT_OUT else 3, 0, -1):
            text = " + ".join(label_of[clip] for clip in sorted(rarest[:count]))
            if len(text) <= _LONGEST_BOX or count == 1:
                more = len(box) - count
                return f"{text} + {more:,} more clip{'s' * (more > 1)}" if more else text
        return "always"

    return {box: label(box) for box in boxes}
