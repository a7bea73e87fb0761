"""The likeliest walks to one action. A cost is the negative logarithm of a probability."""

import collections
import heapq
import itertools
import math
from collections.abc import Iterator, Set
from typing import Any, NamedTuple, TypeAlias

from meps.explain.outcomes import Branches, Clips

Path: TypeAlias = tuple[tuple[int, int, int], ...]
"""The tail, head and pair of layers of each step."""

MAX_CHAINS = 1_000
_END = -1


class _Step(NamedTuple):
    source: int
    target: int
    probability: float
    edge: Any
    """None where a walk ends because no hyperedge is relevant."""


def likeliest_paths(
    branches: Branches, start: Clips, actions: Set[int], readout: Set[int]
) -> Iterator[tuple[Path, list[float]]]:
    """Yield the paths that end in the readout, likeliest first, with each step's probability.

    Cycles make them endless.

    Each is an earlier one with one more detour, after which it takes the best way to the end. So a
    path costs time in proportion to its length, however many others there are.
    """
    choices = _choices(_steps_into(branches, start, actions, readout))
    order = itertools.count()
    # An entry: the cost of its detours, the steps up to the last one, and that one's rank.
    queue: list[tuple[float, int, list[_Step], int, int]]
    queue = [(0.0, next(order), [], 0, 0)] if 0 in choices else []
    while queue:
        cost, _, earlier, length, rank = heapq.heappop(queue)
        steps = earlier[:length]
        state = steps[-1].target if steps else 0
        while state != _END:
            ranked = choices[state]
            if rank + 1 < len(ranked):
                dearer = cost + (ranked[rank + 1][0] - ranked[rank][0])
                heapq.heappush(queue, (dearer, next(order), steps, len(steps), rank + 1))
            steps.append(ranked[rank][1])
            state, rank = steps[-1].target, 0
        taken = [step for step in steps if step.edge is not None]
        yield tuple(step.edge for step in taken), [step.probability for step in taken]


def _steps_into(
    branches: Branches, start: Clips, actions: Set[int], readout: Set[int]
) -> dict[int, list[_Step]]:
    """Number the states from 0 at the start, leaving out those that have missed the readout."""
    states: list[tuple[Clips, frozenset[int]]] = [(start, frozenset())]
    numbers = {states[0]: 0}
    into = collections.defaultdict(list)
    for source, (clips, seen) in enumerate(states):
        found = branches(clips)
        if not found and seen.union(filter(actions.__contains__, clips)) == readout:
            into[_END].append(_Step(source, _END, 1.0, None))
        for hidden, following, couples_out, probability, edge in found or ():
            now_seen = seen.union(hidden)
            fits = now_seen.union(following) == readout if couples_out else now_seen <= readout
            if fits and probability > 0:
                state = (following, now_seen)
                target = _END if couples_out else numbers.setdefault(state, len(states))
                if target == len(states):
                    states.append(state)
                into[target].append(_Step(source, target, probability, edge))
    return into


def _choices(into: dict[int, list[_Step]]) -> dict[int, list[tuple[float, _Step]]]:
    """By state, its steps with the least cost of ending by way of each, cheapest first.

    This is Dijkstra's search from the end, which meets them in that order. A state's first step
    leads to one that was met before it, and so never round a cycle.
    """
    choices: dict[int, list[tuple[float, _Step]]] = collections.defaultdict(list)
    order = itertools.count()
    queue = [(-math.log(step.probability), next(order), step) for step in into[_END]]
    heapq.heapify(queue)
    while queue:
        cost, _, step = heapq.heappop(queue)
        if step.source not in choices:
            for each in into[step.source]:
                heapq.heappush(queue, (cost - math.log(each.probability), next(order), each))
        choices[step.source].append((cost, step))
    return choices
