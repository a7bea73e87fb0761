"""Glow for agents that learn by gradients: each action collects the rewards that follow it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from meps._util import checks

Round = TypeVar("Round")

_FAINTEST, _LONGEST = 1e-3, 1000
"""An action collects no more once its glow is below the one, or it is so many steps back."""


@dataclasses.dataclass
class _Mark(Generic[Round]):
    round: Round
    glow: float = 1.0
    earned: float | None = None
    """The sum of reward times glow. None until a reward has come."""


class Trails(Generic[Round]):
    """The actions that still glow, in each open episode.

    Its methods return the rounds that have collected all their rewards, each with their sum.
    """

    def __init__(self) -> None:
        self._marks: list[_Mark[Round]] = []
        self._episode = 0
        self._waiting: dict[int, list[_Mark[Round]]] = {}

    def light(self, latest: Round, damping: float) -> list[tuple[Round, float]]:
        """Damp all glow, and give the latest action a glow of 1."""
        marks = self._marks
        for mark in marks:
            mark.glow *= 1 - damping
        marks.append(_Mark(latest))
        faded = max(sum(mark.glow < _FAINTEST for mark in marks), len(marks) - _LONGEST)
        self._marks = marks[faded:]
        return _complete(marks[:faded])

    def reward(self, reward: float, damping: float) -> list[tuple[Round, float]]:
        if damping == 1:
            # No later reward can reach it, so it need not wait for the next action.
            return [(mark.round, reward) for mark in self._marks[-1:]]
        for mark in self._marks:
            mark.earned = (mark.earned or 0.0) + reward * mark.glow
        return []

    def end_episode(self) -> list[tuple[Round, float]]:
        marks, self._marks = self._marks, []
        return _complete(marks)

    def select_episode(self, index: int) -> None:
        index = checks.whole("index", index, 0)
        self._waiting[self._episode] = self._marks
        self._marks, self._episode = self._waiting.pop(index, []), index

    def stored(self, store: Callable[[Round], Any]) -> list[dict[str, Any]]:
        return [{"round": store(m.round), "glow": m.glow, "earned": m.earned} for m in self._marks]

    def restore(self, stored: Any, restored: Callable[[Any], Round]) -> None:
        for each in stored:
            earned = None if each["earned"] is None else checks.number("earned", each["earned"])
            glow = checks.number("glow", each["glow"], 0, 1)
            self._marks.append(_Mark(restored(each["round"]), glow, earned))


def _complete(marks: list[_Mark[Round]]) -> list[tuple[Round, float]]:
    return [(mark.round, mark.earned) for mark in marks if mark.earned is not None]
