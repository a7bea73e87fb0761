"""The steps that an agent can take, listed by configuration for teaching and pruning."""

import functools
from typing import NamedTuple

from meps._graph.clips import braced
from meps._walk.walker import Walker
from meps.explain.outcomes import Clips

MAX_LISTED = 2_000_000


class Step(NamedTuple):
    edge: tuple[int, int]
    pair: int
    h: float
    probability: float
    following: Clips
    ends: bool


class StepTable:
    """It asks the core once for each configuration, so the agent must stay as it is."""

    def __init__(self, walker: Walker, job: str, advice: str) -> None:
        self._walker, self._job, self._advice = walker, job, advice
        self._steps: dict[tuple[Clips, Clips], list[Step]] = {}
        self._room = MAX_LISTED
        self.head = functools.cache(walker.graph.edges.head)

    def __call__(self, clips: Clips, masked: Clips = ()) -> list[Step]:
        if (known := self._steps.get((clips, masked))) is not None:
            return known
        found = self._walker.core.steps_from(clips, masked, min(self._room, 2**20))
        if found is None:
            where = braced(map(self._walker.graph.names.name, clips))
            raise ValueError(
                f"{self._job} lists every step that a walk can take, and at {where} they are too "
                f"many: over {MAX_LISTED:,} in all, or 2**20 at once; {self._advice}"
            )
        self._room -= len(found)
        steps = [Step((tail, head), pair, *rest) for (tail, head, pair), *rest in found]  # type: ignore[arg-type]
        self._steps[clips, masked] = steps
        return steps
