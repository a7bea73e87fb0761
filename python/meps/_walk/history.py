"""An agent's training as a dynamic hypergraph: Definition 7."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.history import BaseHistory, Leaf
from meps._graph.memory import Hyperedge
from meps._walk.walker import Walker


class History(BaseHistory[Leaf]):
    """Snapshots of an agent's training, which the mePS paper calls leaves (Definition 7).

    You do not make one: `Agent.history` returns it. It is a sequence of leaves, oldest first, which
    you can index, slice and iterate over. It never changes, so ask the agent again after more
    training.

    A leaf is a new `Agent` that equals, bit for bit, the agent of a run that stopped at its step.
    It has the same h-values, baselines, edits and random state. It has no glow, no history, and
    nothing that a subclass adds.

    Each leaf stores only the h-values that differ from the leaf before, at 24 bytes each (40 under
    `Average`), and about 130 bytes of its own. Forgetting is stored only for the tails that were
    visited, and recording takes one pass over the tails that were touched since the last leaf. A
    copy of the agent shares the leaves until it records one.

    Reading between chunks of training does not slow down as the history grows. `Agent.history` and
    its length take constant time, even while you hold an earlier history, and each array is a plain
    copy. Taking a leaf costs time in proportion to what that leaf has learned, because it starts
    from a keyframe. The first reading of new leaves lays such keyframes among them, in memory only.
    Iterating, and `h`, apply each change once.

    Example:
        >>> import gymnasium as gym
        >>> import meps
        >>> env = gym.make("meps/InvasionGame-v0")
        >>> agent = meps.Agent.for_env(env, io=[(2, 1)], seed=0)
        >>> _ = meps.train(agent, env, steps=3000, record_every=1000, seed=0)
        >>> agent.history.steps.tolist()
        [0, 1000, 2000, 3000]
        >>> agent.history.at(0).action_probabilities((3, 4, 7))
        {0: 0.5, 1: 0.5}
    """

    def __init__(self, core: _core.History, walker: Walker, wrap: Callable[[Walker], Leaf]) -> None:
        # Of the walker it reads only what does not change, and the log of edits.
        self._core, self._walker, self._wrap = core, walker, wrap

    @functools.cached_property
    def _columns(self) -> dict[str, NDArray[Any]]:
        return self._core.columns()

    @property
    def changes(self) -> NDArray[np.int64]:
        """For each leaf, the number of h-values that are stored for it."""
        return self._core.edge_counts().astype(np.int64)

    def h(self, tail: Iterable[str], head: Iterable[str]) -> NDArray[np.float64]:
        """Follow one hyperedge's h-value through the history.

        Args:
            tail: The names of the clips in the hyperedge's tail.
            head: The names of the clips in its head.

        Returns:
            An array with the h-value in each leaf.

        Raises:
            ValueError: If the memory has no such hyperedge.
        """
        return self._follow([(tail, head)])[:, 0]

    def _follow(self, edges: Iterable[Hyperedge]) -> NDArray[np.float64]:
        """Return h-values by leaf and hyperedge."""
        untrained = self._walker.untrained(0)
        numbered, numbers = untrained.graph.edges, itertools.starmap(untrained.edge, edges)
        ends = [(numbered.tail(tail), numbered.head(head)) for tail, head in numbers]
        return _core.Replay(self._core, untrained.core).follow(ends).reshape(len(self), len(ends))

    def _walkers(self, ascending: Iterable[int]) -> Iterator[Walker]:
        replay = _core.Replay(self._core, self._walker.untrained(0).core)
        for number in ascending:
            leaf = self._walker.untrained(int(self._columns["steps"][number]))
            leaf.core = replay.leaf(number, leaf.core)
            leaf.edits = self._walker.edits.at_leaf(number)
            leaf.edits.now.impose(leaf.core)
            yield leaf

    def _leaves(self, ascending: Iterable[int]) -> Iterator[Leaf]:
        return map(self._wrap, self._walkers(ascending))

    def __len__(self) -> int:
        return len(self._core)

    def __reduce__(self) -> tuple[Any, ...]:
        (last,) = self._walkers([len(self) - 1])
        return _rebuilt, (self._walker, self._wrap, self._columns, last)


def _rebuilt(
    walker: Walker, wrap: Callable[[Walker], Leaf], columns: dict[str, Any], last: Walker
) -> History[Leaf]:
    last.core.resume_history(walker.untrained(0).core, columns)
    recorded = last.core.history()
    assert recorded is not None
    return History(recorded, walker, wrap)
