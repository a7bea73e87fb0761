"""Why a variational agent would take an action: what its phases and its coherence add."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from meps._util.layout import Block, percent
from meps.explain.explanation import Verdict, named, part


@dataclass(frozen=True, repr=False, kw_only=True)
class VariationalExplanation(Verdict):
    """What `VariationalAgent.explain` returns. Actions are the sets of clips that make them up."""

    click_probability: float
    """That a run ends in an action, and not in a random one."""
    without_phases: float
    """The action's probability with all phases at 0."""
    dephased: float
    """The action's probability in the classical walk on the same weights."""
    without: dict[str, float]
    """By percept clip, the action's probability once it is removed. Largest changes first."""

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
