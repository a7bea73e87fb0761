"""Why a photonic agent would take an action: what the interference adds."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from meps._graph.clips import ClipSet
from meps._util.layout import Block, percent
from meps.explain.explanation import Verdict, action_dicts, named, part


@dataclass(frozen=True, repr=False, kw_only=True)
class PhotonicExplanation(Verdict):
    """The reasons for an action of a photonic agent, which say what the interference adds.

    You do not make one: `PhotonicAgent.explain` returns it. An action is given as the set of its
    clips.

    Attributes:
        percept: The clips that the observation excites.
        action: The action that is explained.
        probabilities: The probability of each action, the likeliest first.
        acceptance: The probability that a shot is accepted.
        distinguishable: The probability of each action if the photons did not interfere.
        without: For each percept clip, the action's probability with no photon there, or None if no
            shot would then be accepted. The largest changes come first.
    """

    acceptance: float
    distinguishable: dict[ClipSet, float]
    without: dict[str, float | None]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "acceptance": self.acceptance,
            "distinguishable": action_dicts(self.distinguishable),
            "without": dict(self.without),
        }

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        yield Block(f"One shot in {1 / self.acceptance:,.1f} is accepted.")
        yield self._actions_block()
        if self.distinguishable:
            classical = percent(self.distinguishable.get(self.action, 0.0))
            yield Block(f"Without interference, {named(self.action)} would have {classical}.")
        rows = [
            (["no click" if p is None else percent(p)], [clip])
            for clip, p in itertools.islice(self.without.items(), self._top)
        ]
        if rows:
            title = "What mattered: the action's probability without each photon"
            yield Block(part(title, len(rows), len(self.without)), (), rows)
