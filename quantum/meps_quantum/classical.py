"""The base of the agents whose h-values a classical agent holds and updates."""

from typing import Any

from meps import Agent, History
from meps._base.costs import Metered
from meps._encoding.sources import Sources
from meps._util import locking
from meps._walk.base import WalkAgent, walker_of
from meps._walk.walker import Walker


class ClassicalHolder(WalkAgent, Metered):
    """It shares the lock, the random stream and the glow of its classical agent."""

    def _hold(self, classical: Agent) -> None:
        self._classical, self._meps_lock = classical, locking.lock_of(classical)

    @property
    def classical(self) -> Agent:
        """The `meps.Agent` that holds the h-values.

        It is not a copy. Use it to draw or export the memory.
        """
        return self._classical

    @property
    def learning(self) -> bool:
        """Whether the agent learns. Set it to False, and `learn` neither rewards nor forgets."""
        return self._classical.learning

    @learning.setter
    def learning(self, value: bool) -> None:
        self._classical.learning = value

    @property
    def env_sources(self) -> Sources:
        return self._classical.env_sources

    @env_sources.setter
    def env_sources(self, value: Sources) -> None:
        self._classical.env_sources = value

    @property
    def history(self) -> History[Agent] | None:
        """The history of the h-values if `meps.train` recorded one, and otherwise None.

        Its leaves are classical agents.
        """
        return self._classical.history

    @property
    def _walker(self) -> Walker:  # type: ignore[override]
        return walker_of(self._classical)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._hold(self._classical)


def reads_hidden_clips(walker: Walker) -> bool:
    return not walker.port.read_clips <= walker.port.action_clips
