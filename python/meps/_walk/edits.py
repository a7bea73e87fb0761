"""What a user has changed by hand in an agent that walks, now and at each leaf of its history."""

import copy
from dataclasses import dataclass, field

from meps import _core
from meps.explain.edits import Kind, Pruning


@dataclass
class Marks:
    """The edits of one moment."""

    edges: dict[tuple[int, int], tuple[Kind, float]] = field(default_factory=dict)
    """By tail and head, oldest first: the kind of edit, and the h-value that it gave or found."""
    untaught: frozenset[int] | None = None
    """The hidden clips whose names may mislead. None leaves that to the kind of memory."""

    def copy(self) -> "Marks":
        return Marks(dict(self.edges), self.untaught)

    def impose(self, core: _core.Agent) -> None:
        """A core's state has the h-values, but not what holds them."""
        for edge, (kind, h) in self.edges.items():
            if kind == "pinned":
                core.pin(*edge, h)
            elif kind == "forbidden":
                core.forbid(*edge)


@dataclass
class EditLog:
    now: Marks = field(default_factory=Marks)
    earlier: tuple[tuple[int, Marks], ...] = ()
    """Each held for the leaves before that number."""
    pruning: Pruning | None = None

    def to_change(self, core: _core.Agent) -> Marks:
        """Return the present marks, once the leaves that were recorded under them have a copy."""
        history = core.history()
        leaves = 0 if history is None else len(history)
        if leaves > (self.earlier[-1][0] if self.earlier else 0):
            self.earlier += ((leaves, self.now.copy()),)
        return self.now

    def at_leaf(self, number: int) -> "EditLog":
        # A history reads this without the agent's lock. An edit that comes after the copy is not
        # in it, and one that came before has left the leaf's marks in `earlier`.
        now = self.now.copy()
        earlier = (marks.copy() for until, marks in self.earlier if number < until)
        return EditLog(next(earlier, now), (), self.pruning)

    def copy(self) -> "EditLog":
        twin = copy.copy(self)
        twin.now = self.now.copy()
        return twin
