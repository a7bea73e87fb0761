"""Rules that were grown from a table, with the rows that they cover."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._additive.design import Design
from meps._additive.edits import EditedRules
from meps._additive.rules import holding
from meps._additive.tails import Tails, spelt
from meps._graph.clips import ClipSet
from meps._util.layout import Block, joined, percent

_LISTED_CLASSES = 3


class CaseRule(NamedTuple):
    """A hyperedge of a `RuleAgent`. Counts are of training rows, or of their weights."""

    tail: ClipSet
    head: ClipSet
    h: float
    """What it adds to the class's logit. Below 0, it speaks against the class."""
    precision: float
    """The share of the rows that it covers which have this class."""
    support: int
    """How many rows it covers."""
    classes: dict[str, float]
    """How many of those have each class, commonest first."""

    @property
    def lead(self) -> float:
        """As a `ValueRule` has it. A class that the tail says nothing of has the h-value 0."""
        return self.h

    def __hash__(self) -> int:
        return hash(self[:-1])


class CaseRules(EditedRules[CaseRule]):
    """What `RuleAgent.rules` returns: a tuple of `CaseRule` that prints as a table."""

    def _listed(self) -> Iterator[Block]:
        if not self:
            yield Block("No rules: no such tail helps to tell the classes apart.")
            return
        rows = []
        for tail, head, h, precision, support, classes in self:
            lines = [f"{spelt(tail)} -> {'not ' * (h < 0)}{joined(head)}"]
            lines += [f"  covers {covered(classes)}"] * (precision < 1)
            rows.append(([f"{h:+.2f}", percent(precision), f"{support:,}"], lines))
        yield Block(
            "Rules, those that matter most first", ("h", "precision", "support", "rule"), rows
        )
        yield Block("A class's h-values add up to its logit. Support counts training rows.")


def covered(classes: dict[str, float]) -> str:
    """Return the classes of a rule's rows in a line."""
    counts = list(classes.items())
    if len(counts) > _LISTED_CLASSES + 1:
        counts[_LISTED_CLASSES:] = [("others", sum(n for _, n in counts[_LISTED_CLASSES:]))]
    return ", ".join(f"{count:,.0f} {name}" for name, count in counts)


def ranked_rules(
    tails: Tails,
    cases: NDArray[np.float64],
    design: Design,
    *,
    top: int | None,
    containing: Iterable[str],
) -> CaseRules:
    """`cases` is by tail and class. The first tail is the empty one, and makes no rule."""
    totals = cases.sum(1)
    # A rule matters by how much it adds where its class is, beyond what it adds everywhere.
    importance = tails.h * (cases - np.outer(totals, cases[0] / totals[0]))
    is_listed = holding(tails, design.observations, design.heads, containing)
    is_listed[0] = False
    order = np.argsort(-importance[is_listed], kind="stable")[:top]
    names = list(map(str, design.factors.flat.factors[0].labels))

    def rule(tail: int, head: int) -> CaseRule:
        counts = cases[tail].tolist()
        classes = sorted(zip(names, counts, strict=True), key=lambda each: -each[1])
        return CaseRule(
            tails.clips(tail),
            design.heads.clips[head],
            float(tails.h[tail, head]),
            counts[head] / float(totals[tail]),
            round(float(totals[tail])),
            {name: int(count) if count % 1 == 0 else count for name, count in classes if count},
        )

    return CaseRules(rule(*each) for each in np.argwhere(is_listed)[order].tolist())
