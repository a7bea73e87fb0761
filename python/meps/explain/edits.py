"""The list of what a user has changed in an agent by hand."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from meps._graph.clips import ClipSet
from meps._util.layout import Block, joined, percent
from meps.explain.ranking import RuleList

Kind: TypeAlias = Literal["set", "pinned", "forbidden"]


class Edit(NamedTuple):
    """The latest edit of one hyperedge, as a named tuple.

    You do not make one: it is an item of `Edits`.

    Attributes:
        tail: The clips of the hyperedge's tail.
        head: The clips of its head.
        kind: The kind of edit, which is "set", "pinned" or "forbidden".
        h: The h-value just after the edit, which training may since have changed unless it is
            pinned. It is None for a `meps.ValueAgent`.
    """

    tail: ClipSet
    head: ClipSet
    kind: Kind
    h: float | None

    @property
    def rule(self) -> str:
        """The hyperedge as text, in the form ``tail -> head``."""
        return f"{joined(self.tail) or 'always'} -> {joined(self.head)}"

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.rule}"


class Pruning(NamedTuple):
    """What `meps.Agent.pruned` removed, and what that cost.

    You do not make one: it is the ``edits.pruning`` of a pruned agent.

    Attributes:
        before: The number of hyperedges of the original agent.
        after: The number of hyperedges that were kept.
        loss: The most probability that moved to other actions in any one of the observations.
        observations: The number of distinct observations on which the loss was measured.
    """

    before: int
    after: int
    loss: float
    observations: int


class Edits(RuleList[Edit]):
    """An agent's edits, as a tuple of `Edit` that prints as a table. The oldest comes first.

    You do not make one: it is an agent's ``edits``.

    Attributes:
        pruning: A `Pruning` if the agent came from `meps.Agent.pruned`, and otherwise None.
    """

    pruning: Pruning | None = None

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
