"""The list of what a user has changed in an agent by hand."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from meps._graph.clips import ClipSet
from meps._util.layout import Block, joined, percent
from meps.explain.ranking import RuleList

Kind: TypeAlias = Literal["set", "pinned", "forbidden"]


class Edit(NamedTuple):
    """The latest edit of one hyperedge."""

    tail: ClipSet
    head: ClipSet
    kind: Kind
    """It is "set", "pinned" or "forbidden"."""
    h: float | None
    """The h-value just after the edit, which only a pin holds. None for an additive agent."""

    @property
    def rule(self) -> str:
        """As it is printed."""
        return f"{joined(self.tail) or 'always'} -> {joined(self.head)}"

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.rule}"


class Pruning(NamedTuple):
    """What `Agent.pruned` removed, and what that cost."""

    before: int
    """The number of hyperedges of the original."""
    after: int
    """The number that were kept."""
    loss: float
    """The most probability that moved to other actions, in any one of the observations."""
    observations: int
    """The number of distinct observations on which the loss was measured."""


class Edits(RuleList[Edit]):
    """What an agent's `edits` returns: a tuple of `Edit`, oldest first, that prints as a table."""

    pruning: Pruning | None = None
    """How the agent was pruned, or None if it did not come from `Agent.pruned`."""

    def _blocks(self) -> Iterator[Block]:
        if self.pruning is not None:
            before, after, loss, observations = self.pruning
            yield Block(
                f"Pruned from {before:,} to {after:,} hyperedges. The largest loss in "
                f"{observations:,} observation{'s' * (observations > 1)} was {percent(loss)}."
            )
        elif not self:
            yield Block("No edits.")
        if self:
            rows = [
                ([edit.kind, "" if edit.h is None else f"{edit.h:.6g}"], [edit.rule])
                for edit in self
            ]
            yield Block("Edits, oldest first", ("edit", "h", "rule"), rows)
