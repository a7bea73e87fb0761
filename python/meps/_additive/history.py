"""A value agent's training, as its memory at some steps."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._additive.columns import Packed
from meps._base.history import BaseHistory, Leaf
from meps._util import checks
from meps.storage import container

MAX_BYTES = 2**31
"""Of all leaves, before they are packed."""
_MEANS = ("rewards", "returns", "lengths")


class Recorded(NamedTuple):
    steps: int
    reward: float
    episode_return: float
    episode_length: float
    memory: Packed

    @property
    def bytes(self) -> int:
        return sum(np.dtype(dtype).itemsize * array.size for dtype, array in self.memory.values())


class ValueHistory(BaseHistory[Leaf]):
    """What `ValueAgent.history` returns. It is a `History`, without ``h`` and ``changes``.

    Tails are drawn anew during training, so no hyperedge can be followed through it. A leaf is a
    frozen agent that has the values of its step, and none of the stored steps.
    """

    def __init__(self, leaves: Sequence[Recorded], wrap: Callable[[Recorded], Leaf]) -> None:
        self._recorded, self._wrap = tuple(leaves), wrap

    @functools.cached_property
    def _columns(self) -> dict[str, NDArray[Any]]:
        return _columns_of(self._recorded)

    def _leaves(self, ascending: Iterable[int]) -> Iterator[Leaf]:
        for number in ascending:
            with container.checked_late(f"leaf {number} of the agent's history"):
                leaf = self._wrap(self._recorded[number])
            yield leaf

    def __len__(self) -> int:
        return len(self._recorded)


def _columns_of(leaves: Sequence[Recorded]) -> dict[str, NDArray[Any]]:
    means = {name: np.array([leaf[at] for leaf in leaves]) for at, name in enumerate(_MEANS, 1)}
    return {"steps": np.array([leaf.steps for leaf in leaves], np.int64), **means}


def stored(leaves: Sequence[Recorded]) -> dict[str, Any]:
    return _columns_of(leaves) | {"memories": [leaf.memory for leaf in leaves]}


def restored(state: dict[str, Any]) -> list[Recorded]:
    """A leaf's memory is checked when it is first used."""
    steps = container.typed("steps", state["steps"], np.int64).tolist()
    if any(before >= after for before, after in itertools.pairwise([-1, *steps])):
        raise ValueError("the steps of the history must ascend")
    means = (container.typed(name, state[name], np.float64).tolist() for name in _MEANS)
    leaves = list(itertools.starmap(Recorded, zip(steps, *means, state["memories"], strict=True)))
    checks.whole("the size of the history", sum(leaf.bytes for leaf in leaves), 0, MAX_BYTES)
    return leaves
