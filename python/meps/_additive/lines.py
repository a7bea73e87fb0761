"""A list of rules of which the first that applies decides, and the h-values that spell it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive.actions import Choice
from meps._additive.design import Design
from meps._additive.edits import EditedRules
from meps._additive.observations import Condition, excited
from meps._graph.clips import ClipSet
from meps._util.layout import Block, joined, percent

MAX_RULES = 100
"""Each line may double the h-values, which are floats."""


class Line(NamedTuple):
    tail: tuple[Condition, ...]
    choice: Choice


Lines: TypeAlias = tuple[Line, ...]
"""The last has the empty tail."""


class ShortRule(NamedTuple):
    """A rule of a `ShortPolicy`."""

    tail: ClipSet
    head: ClipSet
    h: float
    """It exceeds what all later rules add up to for any other action."""
    lead: float
    """The same as h, since the tail adds nothing to other actions."""
    support: int
    """How many steps it decided in the episodes that measured the policy."""
    share: float
    """The same as a share of their steps."""


class ShortRules(EditedRules[ShortRule]):
    """What `ShortPolicy.rules` returns: a tuple of `ShortRule` that prints as a table."""

    is_masked = False

    def _listed(self) -> Iterator[Block]:
        if not self:
            yield Block("No rule holds these clips.")
            return
        rows = [([percent(rule.share)], [spoken(rule.tail, rule.head)]) for rule in self]
        yield Block("Rules: the first that applies decides", ("steps", "rule"), rows)
        if self.is_masked:
            yield Block(
                "A masked rule is passed over. With none left, it takes the first allowed action."
            )


def spoken(tail: ClipSet, head: ClipSet) -> str:
    condition = f"if {' and '.join(sorted(tail))}" if tail else "otherwise"
    return f"{condition} -> {joined(head)}"


def weights(lines: Lines) -> list[float]:
    """Return the least powers of two with which each line outweighs all later ones together."""
    sums: dict[int, float] = {}
    found = []
    for line in reversed(lines):
        rival = max((total for head, total in sums.items() if head not in line.choice), default=0.5)
        # The margin covers the rounding of long sums.
        found.append(2.0 ** math.frexp(rival * (1 + 1e-9))[1])
        for head in line.choice:
            sums[head] = sums.get(head, 0) + found[-1]
    return found[::-1]


def as_core(design: Design, lines: Lines) -> _core.ValueAgent:
    """Return the frozen agent that acts by the lines."""
    rules = []
    for line, weight in zip(lines, weights(lines), strict=True):
        h = [0.0] * len(design.heads)
        for head in line.choice:
            h[head] = weight
        rules.append((line.tail, h, 1))
    core = _core.ValueAgent.of_rules(design.core, rules)
    core.set_learning(False)
    core.take_first_of_ties()
    return core


def deciders(
    lines: Sequence[Line], rows: NDArray[np.float64], allowed: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Return the number of the line that decides each row. `allowed` is by row and head."""
    found = np.full(len(rows), len(lines) - 1)
    for number, line in reversed(list(enumerate(lines))):
        found[excited(line.tail, rows) & allowed[:, line.choice].all(1)] = number
    return found
