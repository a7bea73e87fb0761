"""Pictures of an additive memory: its rules, or the terms of one explanation, in two columns."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from meps._additive.agent import ValueAgent, action_clips_of
from meps._additive.explanation import ValueExplanation
from meps._additive.lines import ShortRule
from meps._additive.rule_agent import RuleAgent
from meps._additive.short_policy import ShortExplanation, ShortPolicy
from meps._additive.tails import SPELT_OUT
from meps._diagram.arrangement import PALETTE, WHOLE_LAYER, Diagram, Junction, Node, figure, labels
from meps._diagram.columns import placed
from meps._diagram.routes import routes
from meps._diagram.selection import Edge
from meps._graph.clips import ClipSet
from meps._util.layout import joined, percent, printable

_FOR, _AGAINST = PALETTE[1], PALETTE[0]
_LONGEST_BOX = 120
"""In characters. A box of several clips counts those that do not fit."""


class _Lead(NamedTuple):
    """A hyperedge to draw. Its head is a list of boxes, and a box holds one clip or several."""

    tail: ClipSet
    head: list[ClipSet]
    lead: float
    color: str
    label: str = ""
    """What its junction says, if not the lead."""


def of_rules(
    agent: ValueAgent, top: int, containing: Iterable[str] = (), whole: int = WHOLE_LAYER
) -> Diagram:
    """Show the `top` rules. Up to `whole` clips in a column get a box each."""
    if isinstance(agent, ShortPolicy):
        return _of_list(agent, top, containing)
    rules = agent.rules(top=top + 1, containing=containing)
    order = {clip: number for number, clip in enumerate(action_clips_of(agent))}
    is_table = isinstance(agent, RuleAgent)

    def box(clip: str, is_against: bool) -> ClipSet:
        # A table's rule that speaks against a class reads as in its listing.
        return frozenset({f"not {clip}" if is_table and is_against else clip})

    leads = [
        _Lead(
            rule.tail,
            [box(clip, rule.h < 0) for clip in sorted(rule.head)],
            rule.lead,
            # A head keeps its colour from leaf to leaf.
            PALETTE[sum(order[clip] for clip in rule.head) % len(PALETTE)],
        )
        for rule in rules[:top]
    ]
    used = {each for lead in leads for each in lead.head}
    if len(order) <= whole:
        used |= {box(clip, False) for clip in order}
    boxes = (box(clip, is_against) for clip in order for is_against in (False, True))
    actions = [each for each in boxes if each in used]
    given = " with the given clips" * bool(containing)
    if len(rules) > top:
        caption = f"The first {top:,} of the rules{given}, {agent.rule_order}."
    else:
        caption = f"All rules{given} are shown." if rules else f"There is no rule{given} yet."
    shown = _arranged(leads, _box_labels(actions), caption, whole, lambda box: False)
    # The lead of a table's rule is its h-value, and its listings call it that.
    return dataclasses.replace(shown, quantity="h") if is_table else shown


def _of_list(policy: ShortPolicy, top: int, containing: Iterable[str]) -> Diagram:
    """Show a short policy's rules with their numbers, since its h-values only spell their order."""
    every, rules = policy.rules(), policy.rules(containing=containing)
    texts = [f"rule {every.index(rule) + 1}: {percent(rule.share)}" for rule in rules[:top]]
    caption = "The first rule that applies decides." if rules else "No rule holds these clips."
    if hidden := len(every) - len(texts):
        caption += f" Hidden: {hidden:,} of {len(every):,}."
    colors = dict(zip(dict.fromkeys(rule.head for rule in every), itertools.cycle(PALETTE)))
    return _listed(rules[:top], texts, caption, lambda rule: colors[rule.head], lambda box: False)


def _of_applying(explanation: ShortExplanation, top: int) -> Diagram:
    """Show the rules of a short policy that apply, and say which of them decides."""
    taken, rules = next(iter(explanation.probabilities)), explanation.rules
    deciding = next((rule for rule in rules if rule.head <= taken), None)
    shown = [rule for at, rule in enumerate(rules) if at < top or rule is deciding]
    texts = [f"{'decides' if r is deciding else 'also'}: {percent(r.share)}" for r in shown]
    caption = "These rules apply. The first whose action is allowed decides."
    if hidden := len(rules) - len(shown):
        caption += f" Hidden: {hidden:,} of {len(rules):,}."
    passed = {rule.head for rule in shown if not rule.head <= taken}
    return _listed(
        shown,
        texts,
        caption,
        lambda r: _FOR if r is deciding else _AGAINST,
        lambda box: box not in passed,
    )


def _listed(
    rules: Sequence[ShortRule],
    texts: list[str],
    caption: str,
    color: Callable[[ShortRule], str],
    is_excited: Callable[[ClipSet], bool],
) -> Diagram:
    """Give each rule of a short policy a line, which is thicker if it decides more steps."""
    heads = list(dict.fromkeys(rule.head for rule in rules))
    leads = [
        _Lead(
            rule.tail or frozenset({"otherwise"}),
            [rule.head],
            100 * rule.share,
            color(rule),
            text,
        )
        for rule, text in zip(rules, texts, strict=True)
    ]
    shown = _arranged(leads, _box_labels(heads), caption, 0, is_excited, in_order=True)
    return dataclasses.replace(shown, quantity="% of steps")


def of_terms(explanation: ValueExplanation, top: int) -> Diagram:
    """Show the `top` terms, each pointing to the one that it favours: the action or its rival."""
    if isinstance(explanation, ShortExplanation):
        return _of_applying(explanation, top)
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
    *,
    in_order: bool = False,
) -> Diagram:
    """The keys of `action_labels` are the boxes of the right column, in order.

    Unless the hyperedges must stay `in_order`, they are sorted so that few lines cross.
    """
    boxes_of = _tail_boxes([each.tail for each in leads], whole)
    percepts = list(dict.fromkeys(box for boxes in boxes_of.values() for box in boxes))
    # The columns are numbered apart, since a user's observation and action may share a name.
    left = {box: number for number, box in enumerate(percepts)}
    right = {box: number for number, box in enumerate(action_labels, len(left))}
    looks = {
        Edge(tuple(left[b] for b in boxes_of[tail]), tuple(right[b] for b in head), lead): (
            label or figure(lead, "+"),
            color,
        )
        for tail, head, lead, color, label in leads
    }
    columns = [list(left.values()), list(right.values())]
    grid = placed(["Percepts", "Actions"], columns, list(looks), free=[True, False])
    if in_order:
        grid.columns[0].sort()
        grid.gaps[0][:] = looks
    links, rows = routes(grid)
    nodes = [
        Node(label, printable(joined(box) or "always"), is_excited(box))
        for box, label in (*_box_labels(percepts).items(), *action_labels.items())
    ]
    junctions = [Junction(edge, *links[edge], *looks[edge], on_path=False) for edge in grid.gaps[0]]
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
