"""An agent's hyperedges as rules, ranked by h-value."""

import itertools
from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps.clips import ClipNames, ClipSet
from meps.explain.layout import Block, Shown, joined, percent


class Rule(NamedTuple):
    """A hyperedge. Only an agent with the `Average` update keeps precision and support."""

    tail: ClipSet
    head: ClipSet
    h: float
    precision: float | None
    """The share of its uses that earned a positive reward."""
    support: int | None
    """How often it was used in learning. A case that was shown twice counts twice."""


class Rules(Shown, tuple[Rule, ...]):
    """What `Agent.rules` returns: a tuple of `Rule` that prints as a table."""

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Rules(found) if isinstance(at, slice) else found

    def to_dicts(self) -> list[dict[str, Any]]:
        """Return the rules as lists, text and numbers, fit for JSON."""
        return [{**r._asdict(), "tail": sorted(r.tail), "head": sorted(r.head)} for r in self]

    def _blocks(self) -> Iterator[Block]:
        if not self:
            yield Block("No rules: no such hyperedge has learned anything.")
            return
        counted = self[0].support is not None
        rows, style = [], ".4f" if max(abs(rule.h) for rule in self) < 10 else ".6g"
        for tail, head, h, precision, support in self:
            figures = [format(h, style)]
            if counted:
                figures += ["" if precision is None else percent(precision), f"{support:,}"]
            rows.append((figures, [f"{joined(tail)} -> {joined(head)}"]))
        headers = ("h", "precision", "support", "rule") if counted else ("h", "rule")
        yield Block("Rules, highest h first", headers, rows)
        if counted:
            yield Block(
                "Support counts uses in training. Precision is the share that was rewarded."
            )


def ranked_edges(core: _core.Agent) -> list[NDArray[Any]]:
    """Return the tails, heads, h, uses and successes of the known hyperedges, strongest first."""
    tails, heads, h, uses, _ = columns = core.known_edges()
    order = np.lexsort((heads, tails, -uses, -h))
    return [column[order] for column in columns]


def ranked_rules(
    core: _core.Agent,
    names: ClipNames,
    edges: _core.Edges,
    *,
    counted: bool,
    containing: Set[int],
    top: int | None,
) -> Rules:
    tails, heads, h, uses, successes = ranked_edges(core)

    def rules() -> Iterator[Rule]:
        for i in range(len(h)):
            tail, head = edges.tail(int(tails[i])), edges.head(int(heads[i]))
            if containing <= {*tail, *head}:
                precision = float(successes[i] / uses[i]) if uses[i] else None
                support = int(uses[i]) if counted else None
                yield Rule(names.names(tail), names.names(head), float(h[i]), precision, support)

    return Rules(itertools.islice(rules(), top))
