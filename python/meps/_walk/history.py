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
    """What `Agent.history` returns: the leaves, oldest first. It never changes.

    A leaf is a new agent, equal to that of a run which stopped at its step. It has no history.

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
        """By leaf: how many h-values are stored for it."""
        return self._core.edge_counts().astype(np.int64)

    def h(self, tail: Iterable[str], head: Iterable[str]) -> NDArray[np.float64]:
        """Return one hyperedge's h-value in each leaf."""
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
