"""Why a linear agent would take an action."""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from meps._base.runs import Floats
from meps._encoding.choices import Choices
from meps._util.layout import Block, Printable, percent
from meps.explain.explanation import part


@dataclass(frozen=True, repr=False, kw_only=True)
class Scores(Printable):
    """The reasons for one action of a linear agent.

    You do not make one: `LinearAgent.explain` returns it.

    Attributes:
        action: The action that is explained.
        probabilities: The probability of each action that the mask allows, the highest score first.
        scores: The score ``weights @ features`` of each of those actions.
        rival: The best other action, or None if there is none.
        contributions: What each feature adds to the action's score less the rival's, largest first.
        value: The return that the agent expects.
    """

    action: Hashable
    probabilities: dict[Hashable, float]
    scores: dict[Hashable, float]
    rival: Hashable | None
    contributions: dict[str, float]
    value: float
    _labels: Mapping[Hashable, str] = field(compare=False)
    _top: int = field(compare=False)

    @property
    def probability(self) -> float:
        """The probability of the action that is explained."""
        return self.probabilities.get(self.action, 0.0)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and numbers, fit for JSON."""
        return {
            "action": self.action,
            "probability": self.probability,
            "actions": [
                {"action": action, "probability": p, "score": self.scores[action]}
                for action, p in self.probabilities.items()
            ],
            "rival": self.rival,
            "contributions": dict(self.contributions),
            "value": self.value,
        }

    def _blocks(self) -> Iterator[Block]:
        rows = [
            ([percent(p), f"{self.scores[action]:.3g}"], [self._labels[action]])
            for action, p in itertools.islice(self.probabilities.items(), self._top)
        ]
        yield Block(part("Actions", len(rows), len(self.scores)), ("", "score", "action"), rows)
        if self.rival is not None:
            largest = itertools.islice(self.contributions.items(), self._top)
            rows = [([f"{lead + 0.0:+.3g}"], [feature]) for feature, lead in largest]
            title = (
                f"What speaks for {self._labels[self.action]} against {self._labels[self.rival]}"
            )
            yield Block(part(title, len(rows), len(self.contributions)), (), rows)


def scores_of(
    choices: Choices,
    terms: dict[str, Floats],
    probabilities: list[float],
    allowed: list[int] | None,
    asked: int | None,
    *,
    value: float,
    top: int,
) -> Scores:
    """`terms` has each feature's part of every action's score."""
    scores = np.sum(list(terms.values()), axis=0).tolist()
    open_to = (n for n in range(choices.size) if allowed is None or allowed[n])
    ranked = sorted(open_to, key=lambda n: (-probabilities[n], -scores[n]))
    asked = ranked[0] if asked is None else asked
    rival = next((n for n in ranked if n != asked), None)
    leads = {} if rival is None else {f: float(t[asked] - t[rival]) for f, t in terms.items()}
    return Scores(
        action=choices.key(asked),
        probabilities={choices.key(n): probabilities[n] for n in ranked},
        scores={choices.key(n): scores[n] for n in ranked},
        rival=None if rival is None else choices.key(rival),
        contributions=dict(sorted(leads.items(), key=lambda each: -abs(each[1]))),
        value=value,
        _labels={choices.key(n): f"action={choices.label(n)}" for n in (*ranked, asked)},
        _top=top,
    )
