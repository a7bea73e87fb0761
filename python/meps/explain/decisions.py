"""An agent's decision as a function on a finite grid, which questions can search."""

import abc
import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps._graph.clips import ClipSet

Rows: TypeAlias = NDArray[np.intp]
"""By observation and axis: the number of a cell."""
Chances: TypeAlias = dict[ClipSet, float]

_TIED = 1 - 1e-12


class Axis(NamedTuple):
    """An observable in cells, within each of which the agent tells no values apart."""

    name: str
    size: int
    is_ordered: bool
    clip: Callable[[Sequence[int]], str]
    """Names some of its cells, which ascend."""
    distances: NDArray[np.float64]
    """By cell: how far it lies from the observation in question, where the whole axis spans 1."""


class Decisions(abc.ABC):
    """It is made for a mask, and for an observation or for none.

    A decision is the set of the likeliest actions. It is empty where a walk can fail.
    """

    axes: list[Axis]
    budget: int
    """How many rows a question may try."""
    is_exact = True
    """False once a decision has been estimated."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = collections.defaultdict(itertools.count().__next__)

    @abc.abstractmethod
    def locate(self, observation: Any) -> list[int]:
        """Return the observation's cells, or -1 for an axis on which it has none."""

    @abc.abstractmethod
    def observation(self, row: Sequence[int]) -> Any:
        """Return the one in these cells that is nearest to the observation in question."""

    @abc.abstractmethod
    def chances(self, rows: Rows) -> list[Chances]:
        """Return each row's actions with their probabilities, while the agent is frozen."""

    @abc.abstractmethod
    def required(self, action: Any) -> ClipSet:
        """Return the clips of an action, or of the part of one that a user has named."""

    def completed(self, action: Any, chances: Chances) -> ClipSet:
        """Return the likeliest action that has those clips."""
        clips = self.required(action)
        return max(filter(clips.issubset, chances), key=chances.__getitem__, default=clips)

    def reasons(self, taken: ClipSet, other: ClipSet) -> tuple[str, list[tuple[ClipSet, float]]]:
        """Return a heading, and what speaks how much for the one action against the other."""
        return "", []

    def decide(self, rows: Rows) -> NDArray[np.intp]:
        """Return a number for each row's decision, which `actions` explains."""
        return np.array([self._numbers[likeliest(each)] for each in self.chances(rows)], np.intp)

    def actions(self, decision: int) -> tuple[ClipSet, ...]:
        return next(itertools.islice(self._numbers, decision, None))


def likeliest(chances: Chances) -> tuple[ClipSet, ...]:
    best = max(chances.values(), default=0) * _TIED
    return tuple(sorted((action for action, p in chances.items() if p >= best), key=sorted))


def runs(cells: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the first and last of each run of consecutive numbers."""
    for _, run in itertools.groupby(enumerate(cells), lambda each: each[1] - each[0]):
        own = [cell for _, cell in run]
        yield own[0], own[-1]


def listed_axis(name: str, clips: Sequence[str], own: int | None, *, is_ordered: bool) -> Axis:
    """Return an axis that has a cell for each of these clips."""
    steps = abs(np.arange(len(clips)) - (own or 0))
    distances = steps / max(len(clips) - 1, 1) if is_ordered else np.minimum(steps, 1.0)
    return Axis(name, len(clips), is_ordered, functools.partial(among, name, clips), distances)


def among(name: str, clips: Sequence[str], cells: Sequence[int]) -> str:
    """Name a choice of clips by those that it holds, or by the one that it lacks."""
    if len(cells) == len(clips) - 1 > 2:
        (lacking,) = set(range(len(clips))).difference(cells)
        if clips[lacking].startswith(f"{name}="):
            return clips[lacking].replace(f"{name}=", f"{name}!=", 1)
    return any_of(name, [clips[cell] for cell in cells])


def any_of(name: str, clips: Sequence[str]) -> str:
    """
    >>> any_of("age", ["age missing", "age<3", "age=7"])
    'age in {missing, <3, 7}'
    """
    labels = (clip.removeprefix(name).removeprefix("=").strip() for clip in clips)
    return clips[0] if len(clips) == 1 else f"{name} in {{{', '.join(labels)}}}"
