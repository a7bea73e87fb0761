"""What the two agents that amplify a classical policy share."""

import dataclasses
import math
from typing import Any, Self

from meps import Agent
from meps._base.costs import Spending
from meps._util import checks
from meps._walk.base import walker_of
from meps_quantum.amplification.schedule import Schedule
from meps_quantum.amplification.walks import Walks
from meps_quantum.classical import ClassicalHolder, reads_hidden_clips


class AmplifyingAgent(ClassicalHolder):
    _spending = Spending(0.0, 0.0, 0.0)

    def _start(self, classical: Agent, schedule: Schedule) -> None:
        if reads_hidden_clips(walker_of(classical)):
            raise ValueError(
                "the coupling reads out hidden clips, but only actions in the last layer can be "
                "amplified; use a classical meps.Agent"
            )
        self._hold(classical)
        self._schedule, self._walks = schedule.checked(), Walks()

    def spending(self) -> Spending:
        return self._spending

    @property
    def options(self) -> dict[str, Any]:
        """The options of the amplification. The classical ones are in ``classical.options``."""
        return {n: getattr(self._schedule, n) for n in ("schedule", "max_iterations", "noise")}

    def replace(self, **options: Any) -> Self:
        """Make a copy with other options, such as ``noise=0.01``.

        Args:
            **options: New values for any of `options`.

        Returns:
            The copy, with all that the agent has learned.
        """
        checks.known_options("replace", options, list(self.options))
        twin = self.copy()
        twin._set_options(**options)  # noqa: SLF001
        return twin

    def file_state(self) -> dict[str, Any]:
        spent = self._spending._asdict()
        return {"classical": self._classical.file_state(), "options": self.options, "spent": spent}

    def _set_options(self, **options: Any) -> None:
        self._schedule = dataclasses.replace(self._schedule, **options).checked()

    def _restore_spending(self, state: dict[str, Any]) -> None:
        spent = state["spent"]
        self._spending = Spending(
            *(checks.number(n, spent[n], 0, math.inf) for n in Spending._fields)
        )

    def _spend(self, *, coherent_episodes: float = 0, calls: float, shots: float) -> None:
        before = self._spending
        self._spending = Spending(
            before.coherent_episodes + coherent_episodes, before.calls + calls, before.shots + shots
        )

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"<{type(self).__name__} with {self.num_parameters:,} parameters, {options}>"
