"""Why a variational agent would take an action: what its phases and its coherence add."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from meps._util.layout import Block, percent
from meps.explain.explanation import Verdict, named, part


@dataclass(frozen=True, repr=False, kw_only=True)
class VariationalExplanation(Verdict):
    """The reasons for an action of a variational agent, which say what phases and coherence add.

    You do not make one: `VariationalAgent.explain` returns it. An action is given as the set of its
    clips.

    Attributes:
        percept: The clips that the observation excites.
        action: The action that is explained.
        probabilities: The probability of each action, the likeliest first.
        click_probability: The probability that a run ends in a click, and not in a random action.
        without_phases: The action's probability with all phases at 0.
        dephased: The action's probability in the classical walk on the same weights.
        without: For each percept clip, the action's probability once that clip is removed. The
            largest changes come first.
    """

    click_probability: float
    without_phases: float
    dephased: float
    without: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        names = ("click_probability", "without_phases", "dephased", "without")
        return super().to_dict() | {name: getattr(self, name) for name in names}

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        click = self.click_probability
        yield Block(f"A run clicks with probability {click:.3g}. Else the agent acts at random.")
        yield self._actions_block()
        yield Block(
            f"With all phases at 0, {named(self.action)} would have "
            f"{percent(self.without_phases)}, and fully dephased {percent(self.dephased)}."
        )
        if self.without:
            shown = itertools.islice(self.without.items(), self._top)
            rows = [([percent(probability)], [clip]) for clip, probability in shown]
            title = "What mattered: the action's probability without each clip"
            yield Block(part(title, len(rows), len(self.without)), (), rows)
