"""The decisions of an agent of any family whose observations are finite."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym

from meps._encoding import spaces
from meps._graph.clips import ClipSet, names_in
from meps._util import checks
from meps.explain.decisions import Chances, Decisions, Rows, listed_axis


class SpaceDecisions(Decisions):
    """It has a cell for each value, and asks the agent about each row."""

    budget = 20_000

    def __init__(
        self,
        made_for: tuple[gym.Space[Any], gym.Space[Any]] | None,
        probabilities: Callable[[Any], dict[Any, float]],
        observation: Any,
    ) -> None:
        super().__init__()
        if made_for is None or any(map(spaces.has_box, made_for)):
            raise TypeError(
                "this family of agents can be questioned only where its spaces are discrete; "
                "question a short policy from meps.distil instead"
            )
        self._observed = spaces.flatten(made_for[0], "obs")
        self._acted, self._probabilities = spaces.flatten(made_for[1], "action"), probabilities
        factors = self._observed.factors
        own = [None] * len(factors) if observation is None else self.locate(observation)
        self.axes = [
            listed_axis(f.name, _clips(f), cell, is_ordered=isinstance(f.labels, range))
            for f, cell in zip(factors, own, strict=True)
        ]

    def locate(self, observation: Any) -> list[int]:
        return list(self._observed.offsets(observation))

    def observation(self, row: Sequence[int]) -> Any:
        return self._observed.decode(self._observed.row_at(row))

    def chances(self, rows: Rows) -> list[Chances]:
        found = (self._probabilities(self.observation(row)) for row in rows.tolist())
        return [{self._named(key): p for key, p in each.items()} for each in found]

    def _named(self, action: Any) -> ClipSet:
        pairs = zip(self._acted.factors, self._acted.encode_key(action), strict=True)
        return frozenset(factor.clip(factor.offset(number)) for factor, number in pairs)

    def required(self, action: Any) -> ClipSet:
        if not isinstance(action, str | set | frozenset):
            return self._named(action)
        known = [clip for factor in self._acted.factors for clip in _clips(factor)]
        return frozenset(
            checks.choice("the action", each, known) for each in names_in("the action", action)
        )


def _clips(factor: spaces.Factor) -> list[str]:
    return list(map(factor.clip, range(factor.size)))
