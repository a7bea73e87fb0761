"""The base of the agents that learn by gradients, and so have no classical agent inside."""

import abc
from collections.abc import Sequence
from typing import Any

from meps import BaseAgent, _core
from meps._base.costs import Metered, Spending
from meps._encoding import words
from meps._encoding.ports import Port
from meps._util import locking
from meps_quantum.trails import Trails


class GradientAgent(BaseAgent, Metered):
    """It keeps the glow, the count of shots and the random stream."""

    _trails: Trails[Any]
    _random: _core.Random
    _shots = 0.0

    @property
    @abc.abstractmethod
    def _port(self) -> Port: ...

    @abc.abstractmethod
    def _collect(self, complete: list[tuple[Any, float]]) -> None:
        """Add actions that no further reward can reach to the batch, each with what it earned."""

    def end_episode(self, observation: Any = None, *, truncated: bool = False) -> None:
        """Clear the glow, so that no later reward reaches this episode's actions.

        Args:
            observation: The episode's last observation, which this agent does not use.
            truncated: Whether the episode was cut short, which makes no difference to this agent.
        """
        self.abandon_episode()

    @property
    def shots(self) -> float:
        """The expected number of runs that a device would have needed so far."""
        return self._shots

    def spending(self) -> Spending:
        return Spending(0.0, self._shots, self._shots)

    @locking.locked
    def select_episode(self, index: int) -> None:
        """Turn to one of several open episodes, each with its own glow.

        :meta private:
        """
        self._trails.select_episode(index)

    def abandon_episode(self) -> None:
        self._collect(self._trails.end_episode())

    def parse_observation(self, assignments: Sequence[str]) -> set[str]:
        return words.clips(self._port, assignments)

    def parse_action(self, assignments: Sequence[str]) -> str | set[str]:
        return words.clips_of_action(assignments)

    def seed_random_stream(self, seed: int) -> None:
        """Restart the random stream of its choices. Its parameters stay.

        :meta private:
        """
        self._random = _core.Random(seed)
