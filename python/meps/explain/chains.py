"""The likeliest walks to one action."""

import collections
import heapq
import itertools
from collections.abc import Iterator, Set
from typing import Any, TypeAlias

from meps.explain.outcomes import Branches, Clips

Path: TypeAlias = tuple[tuple[int, int, int], ...]
"""The tail, head and pair of layers of each step."""

MAX_CHAINS = 10_000


def likeliest_paths(
    branches: Branches, start: Clips, actions: Set[int], readout: Set[int], count: int
) -> Iterator[tuple[Path, float]]:
    """Yield up to `count` paths that end in the readout, likeliest first.

    This is Dijkstra's search, in which each state may be settled `count` times: no later arrival
    can be part of one of the best paths. Paths may run through cycles.
    """
    order = itertools.count()
    settled: collections.Counter[object] = collections.Counter()
    # An entry without clips has ended. Its trail is a linked list, which paths share.
    queue: list[tuple[float, int, Clips | None, frozenset[int], Any]]
    queue = [(-1.0, next(order), start, frozenset(), None)]
    while queue and settled[None] < count:
        negated, _, clips, seen, trail = heapq.heappop(queue)
        if clips is None:
            settled[None] += 1
            yield _unwound(trail), -negated
            continue
        settled[clips, seen] += 1
        if settled[clips, seen] > count:
            continue
        found = branches(clips)
        if not found and seen.union(filter(actions.__contains__, clips)) == readout:
            heapq.heappush(queue, (negated, next(order), None, seen, trail))
        for hidden, following, couples_out, probability, edge in found or ():
            now_seen = seen.union(hidden)
            fits = now_seen.union(following) == readout if couples_out else now_seen <= readout
            if fits and negated * probability < 0:
                after = None if couples_out else following
                entry = (negated * probability, next(order), after, now_seen, (edge, trail))
                heapq.heappush(queue, entry)


def _unwound(trail: Any) -> Path:
    steps = []
    while trail:
        edge, trail = trail
        steps.append(edge)
    return tuple(reversed(steps))
