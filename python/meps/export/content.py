"""What the report needs to know of an agent. Each kind of memory has a class that gives it."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from meps._diagram.arrangement import Diagram
from meps._util.layout import Block
from meps.explain.explanation import Verdict
from meps.thought.deliberation import Deliberation

CHOSEN = 24
"""How many observations are explained if the user gives none."""
DRAWN = 24
MAX_RULES = 100_000

End: TypeAlias = tuple[str, ...] | frozenset[str]
"""The clips of a tail or a head."""


class Wording(NamedTuple):
    """The page's sentences that depend on how the agent decides."""

    memory: str
    heading: str
    """Of the section that explains observations."""
    explanation: str
    suggested: str
    """Where the observations come from, if not from the user."""
    rule_order: str
    curves: str = ""
    """What else a reader should know of the learning curves."""
    slider: str = ""
    """What else a reader should know of the slider, if the page has one."""
    measures: str = "Accuracy"
    """The heading of the section on how well it does."""
    learns: bool = True
    """Whether the agent was trained, and so could have had a history."""


class Moment(NamedTuple):
    """A stop of the slider."""

    step: int
    diagram: Diagram
    policy: str = ""
    final: Sequence[list[float]] = ()
    """By gap, the h-values of the last picture's hyperedges, if those can be followed."""


class RuleTable(NamedTuple):
    total: int
    columns: list[str]
    """The names of the figures."""
    rows: Iterable[tuple[End, End, Sequence[float | str | None]]]
    """A tail and a head, and the figures. The strongest come first."""
    note: str
    """What the figures mean."""
    reading: Literal["plain", "signed", "ordered"] = "plain"
    """A signed rule whose h is below 0 reads "not". Ordered rules read "if" and "otherwise"."""


class Chart(NamedTuple):
    title: str
    across: str
    """What the horizontal axis shows."""
    points: list[tuple[float, float]]
    has_diagonal: bool = False


class Content(abc.ABC):
    wording: Wording
    agent: Any
    """Its `explain`, `history` and `learned_steps` are used."""
    replayed: int
    """Each leaf is rebuilt whole, so the slider gets as many as hold this many rules."""

    @abc.abstractmethod
    def facts(self) -> list[str]: ...

    @abc.abstractmethod
    def rules(self) -> RuleTable: ...

    @abc.abstractmethod
    def moments(self, leaves: list[int]) -> Iterator[Moment]:
        """Yield these leaves of the history, and then the agent as it is."""

    @abc.abstractmethod
    def suggested(self) -> Iterator[Verdict]:
        """Explain some observations of its own choice."""

    @abc.abstractmethod
    def pictured(self, explanation: Any) -> tuple[str, str, Diagram]:
        """Return the percept in a line, a figure for the action, and the explanation's picture."""

    def deliberated(self, explanation: Verdict) -> Deliberation | None:
        """Return all that the agent would think about that observation, if it thinks."""
        return None

    def accuracy(self) -> tuple[list[Chart], list[Block]]:
        """Return what is known of how well it predicts or plays."""
        return [], []
