"""What the histories of all families share: leaves by step, and the learning curve."""

import abc
import bisect
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from meps._util import checks
from meps._util.attributes import Checked

Leaf = TypeVar("Leaf")


class BaseHistory(Checked, Generic[Leaf]):
    @property
    @abc.abstractmethod
    def _columns(self) -> dict[str, NDArray[Any]]:
        """By leaf: "steps", "rewards", "returns" and "lengths"."""

    @abc.abstractmethod
    def _leaves(self, ascending: Iterable[int]) -> Iterator[Leaf]: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @property
    def steps(self) -> NDArray[np.int64]:
        """The step of each leaf, which counts how often the agent had learned in all its runs."""
        return self._columns["steps"].astype(np.int64)

    @property
    def rewards(self) -> NDArray[np.float64]:
        """For each leaf, the mean reward of the steps since the leaf before.

        It is NaN where no run that recorded the history saw a step.
        """
        return self._columns["rewards"].copy()

    @property
    def returns(self) -> NDArray[np.float64]:
        """For each leaf, the mean return of the episodes that ended since the leaf before.

        An episode that the end of a run cut short is left out. The mean is NaN where no episode
        ended.
        """
        return self._columns["returns"].copy()

    @property
    def lengths(self) -> NDArray[np.float64]:
        """For each leaf, the mean number of steps of the episodes in `returns`, or NaN."""
        return self._columns["lengths"].copy()

    def at(self, step: int) -> Leaf:
        """Return the leaf that was recorded at a step.

        Args:
            step: One of `steps`.

        Returns:
            The agent as it was then, as a new object.

        Raises:
            ValueError: If no leaf was recorded at this step.
        """
        step, steps = checks.whole("step", step, 0), self._columns["steps"]
        number = bisect.bisect_left(steps, step, key=int)
        if step not in steps[number : number + 1].tolist():
            near = " or ".join(map(str, steps[max(number - 1, 0) : number + 1]))
            raise ValueError(f"no leaf was recorded at step {step}; take the one at {near}")
        return self[number]

    def __iter__(self) -> Iterator[Leaf]:
        return self._leaves(range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Leaf: ...

    @overload
    def __getitem__(self, index: slice) -> list[Leaf]: ...

    def __getitem__(self, index: int | slice) -> Leaf | list[Leaf]:
        if isinstance(index, slice):
            numbers = range(len(self))[index]
            return list(self._leaves(sorted(numbers)))[:: 1 if numbers.step > 0 else -1]
        if not -len(self) <= checks.whole("the index", index, -(2**62)) < len(self):
            raise IndexError(
                f"the history has {len(self):,} leaves and no index {index}; to take a leaf by "
                "its step, use at()"
            )
        return next(self._leaves([index % len(self)]))

    def __repr__(self) -> str:
        first, last = self.steps[[0, -1]]
        leaves = "1 leaf" if len(self) == 1 else f"{len(self):,} leaves"
        return f"<History of {leaves}, from step {first:,} to {last:,}>"
