"""An agent's hyperedges as rules, ranked by how clearly each leads its rivals."""

import itertools
import math
import types
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._graph.clips import ClipSet
from meps._graph.graph import Graph
from meps._util.layout import Block, Printable, joined, percent
from meps.explain import hidden

_Rule = TypeVar("_Rule")

COUNTED_NOTE = "Support counts uses in training. Precision is the share that was rewarded."


class _RuleItems(NamedTuple):
    tail: ClipSet
    head: ClipSet
    h: float
    precision: float | None
    support: int | None


class Rule(_RuleItems):
    """A hyperedge of an agent that walks, with what the agent has learned about it.

    You do not make one: it is an item of `Rules`. It unpacks as the tuple
    ``(tail, head, h, precision, support)``.

    Attributes:
        tail: The clips of the hyperedge's tail.
        head: The clips of its head.
        h: Its h-value.
        precision: The share of its uses in learning that earned a positive reward. It is None
            unless the agent has the `meps.Average` update and has used the rule.
        support: How often it was used in learning, or None without the `meps.Average` update. A
            case that was shown twice counts twice, and a rule is used only where it was drawn.
        lead: Its h-value less the highest among its rivals, which are the other hyperedges of its
            tail. Where several tails can be excited at once, its own initial h-value counts as a
            rival too, since a tail that has learned nothing competes with it. The same holds for a
            tail's only hyperedge.
        probability: The probability that a walk takes this rule, if it takes any hyperedge of the
            tail.
        is_pinned: Whether `meps.Agent.pin` holds its h-value.
    """

    lead: float = math.nan
    probability: float = math.nan
    is_pinned: bool = False

    def _asdict(self) -> dict[str, Any]:
        more = {"lead": self.lead, "probability": self.probability, "is_pinned": self.is_pinned}
        return super()._asdict() | more


class RuleList(Printable, tuple[_Rule, ...]):
    """Named tuples that have a tail and a head."""

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        if isinstance(at, slice):
            found = type(self)(found)
            vars(found).update(vars(self))
        return found

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return a list with a dict for each item, which can be written as JSON."""
        rules: Iterable[Any] = self
        return [{**r._asdict(), "tail": sorted(r.tail), "head": sorted(r.head)} for r in rules]


class Rules(RuleList[Rule]):
    """An agent's strongest hyperedges, as a tuple of `Rule` that prints as a table.

    You do not make one: `meps.Agent.rules` returns it.

    Attributes:
        excited_by: A mapping from each untaught hidden clip in the rules to the tails that lead to
            it most clearly.
    """

    excited_by: Mapping[str, tuple[ClipSet, ...]] = types.MappingProxyType({})

    def _blocks(self) -> Iterator[Block]:
        if not self:
            yield Block("No rules: no such hyperedge has learned anything.")
            return
        counted = self[0].support is not None
        rows, style = [], ".4f" if max(abs(rule.h) for rule in self) < 10 else ".6g"
        for rule in self:
            # Equal h-values may differ by rounding.
            lead = rule.lead if abs(rule.lead) > 1e-12 * abs(rule.h) else 0.0
            figures = [percent(rule.probability), f"{lead:+{style}}", format(rule.h, style)]
            if counted:
                precision = "" if rule.precision is None else percent(rule.precision)
                figures += [precision, f"{rule.support:,}"]
            text = f"{joined(rule.tail)} -> {joined(rule.head)}{' (pinned)' * rule.is_pinned}"
            rows.append((figures, [text]))
        headers = ("probability", "lead", "h", *("precision", "support") * counted, "rule")
        yield Block(f"Rules, {rule_order(counted)}", headers, rows)
        if counted:
            yield Block(COUNTED_NOTE)
        shown = frozenset().union(*(rule.tail | rule.head for rule in self))
        yield from hidden.blocks({c: tails for c, tails in self.excited_by.items() if c in shown})


def rule_order(counted: bool) -> str:
    return "by lead times support" if counted else "largest lead first"


class KnownEdges(NamedTuple):
    """Columns, with an entry for each hyperedge."""

    tails: NDArray[Any]
    heads: NDArray[Any]
    h: NDArray[Any]
    uses: NDArray[Any]
    successes: NDArray[Any]
    leads: NDArray[Any]
    probabilities: NDArray[Any]


def ranked_edges(
    core: _core.Agent,
    *,
    top: int | None = None,
    containing: Set[int] = frozenset(),
    pair: int | None = None,
) -> KnownEdges:
    """Return the hyperedges that have learned and are not forbidden, strongest first.

    They hold all the clips of `containing`, and lie in that `pair` of layers if it is given.
    """
    if top is not None or containing or pair is not None:
        return KnownEdges(*core.strongest_edges(top or _core.unlimited, sorted(containing), pair))
    # Sorting is quicker if all are wanted, and leaves no index behind.
    known = KnownEdges(*core.known_edges())
    importance = np.maximum(known.uses, 1) * known.leads
    order = np.lexsort((known.heads, known.tails, -known.h, -importance))
    return KnownEdges(*(column[order] for column in known))


def ranked_rules(
    core: _core.Agent,
    graph: Graph,
    known: KnownEdges,
    *,
    counted: bool,
    pinned: Set[tuple[int, int]],
    untaught: Set[int],
) -> Rules:
    rules = []
    rows = zip(*(column.tolist() for column in known), strict=True)
    for tail, head, h, uses, successes, lead, probability in rows:
        counts = successes / uses if uses else None, int(uses) if counted else None
        rules.append(rule := Rule(*graph.named(tail, head), h, *counts))
        rule.lead, rule.probability, rule.is_pinned = lead, probability, (tail, head) in pinned
    result = Rules(rules)
    if untaught:
        result.excited_by = hidden.excited_by(core, graph, untaught_in(graph, known, untaught))
    return result


def untaught_in(graph: Graph, known: KnownEdges, untaught: Set[int]) -> Iterator[int]:
    """Yield these clips as they occur in the hyperedges."""
    for tail, head in zip(known.tails.tolist(), known.heads.tolist(), strict=True):
        clips = itertools.chain(graph.edges.tail(tail), graph.edges.head(head))
        yield from filter(untaught.__contains__, clips)
