"""What an agent would think before it acts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from meps._additive.explanation import ValueExplanation
from meps._additive.tails import spelt
from meps._util.layout import Block, Printable, joined, percent
from meps.explain.explanation import part
from meps.thought.scores import Scores


class ThoughtStep(NamedTuple):
    """One thought action, or the environment action that ends a chain.

    You do not make one: a `ThoughtChain` holds them.

    Attributes:
        thought: The thought state in which the action is taken.
        action: The action, as a value of the wrapper's action space.
        name: The action's name.
        probability: The probability that the agent takes it there.
        explanation: What the agent's own ``explain`` says of this step, or None if it has none.
    """

    thought: Any
    action: int
    name: str
    probability: float
    explanation: Any


class ThoughtChain(NamedTuple):
    """A series of thoughts that ends in an environment action.

    You do not make one: a `Deliberation` holds them.

    Attributes:
        steps: A `ThoughtStep` for each thought in order, and a last one for the action.
        probability: The probability of the whole chain.
    """

    steps: tuple[ThoughtStep, ...]
    probability: float

    @property
    def thoughts(self) -> tuple[str, ...]:
        """The names of its thought actions."""
        return tuple(step.name for step in self.steps[:-1])


@dataclass(frozen=True, repr=False, kw_only=True)
class Deliberation(Printable):
    """What an agent would think, and then do.

    You do not make one: `ThoughtMDP.explain` returns it. Actions are values of the wrapper's action
    space. `meps.plot.deliberation` draws the likeliest chain.

    In print, each step has a reason after "because of". It is the tail of the likeliest hyperedge
    for a mePS agent, the largest feature for a linear agent, and the tail that speaks most for the
    step for a value agent.

    Attributes:
        action: The environment action that is explained.
        probabilities: The probability of each environment action after any thoughts, highest first.
        cut_off: The probability that the agent is cut off before it acts.
        expected_thoughts: The mean number of thoughts.
        chains: The likeliest `ThoughtChain` objects that end in the action, the likeliest first.
        exact: It is False if there were too many thoughts to follow, and a sample stood for them.
    """

    action: int
    probabilities: dict[int, float]
    cut_off: float
    expected_thoughts: float
    chains: tuple[ThoughtChain, ...]
    exact: bool
    _labels: dict[int, str] = field(compare=False)
    _states: tuple[tuple[str, ...], ...] = field(compare=False)
    """By chain and step, its thought state in words."""

    @property
    def probability(self) -> float:
        """The probability of the action that is explained."""
        return self.probabilities.get(self.action, 0.0)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and numbers, fit for JSON."""
        chains = [
            {"steps": list(map(_as_dict, chain.steps, states)), "probability": chain.probability}
            for chain, states in zip(self.chains, self._states, strict=True)
        ]
        return {
            "action": self.action,
            "probability": self.probability,
            "probabilities": [
                {"action": a, "probability": p} for a, p in self.probabilities.items()
            ],
            "cut_off": self.cut_off,
            "expected_thoughts": self.expected_thoughts,
            "chains": chains,
            "exact": self.exact,
        }

    def _blocks(self) -> Iterator[Block]:
        if not self.exact:
            yield Block("Estimate: a sample stands for the many thoughts. Each chain is exact.")
        shown = dict(itertools.islice(self.probabilities.items(), 5))
        shown[self.action] = self.probability
        rows = [([percent(p)], [f"action={self._labels[a]}"]) for a, p in shown.items()]
        if self.cut_off >= 0.0005:
            rows.append(([percent(self.cut_off)], ["none: it thinks until it is cut off"]))
        title = part("Actions", len(shown), len(self.probabilities))
        yield Block(f"{title}, after {self.expected_thoughts:.1f} thoughts on average", (), rows)
        for number, (chain, states) in enumerate(zip(self.chains, self._states, strict=True)):
            rank = "Next likeliest" if number else "Likeliest"
            title = f"{rank} thoughts to action={self._labels[self.action]}"
            yield Block(f"{title}: {percent(chain.probability)}", (), list(_told(chain, states)))


def states_of(deliberation: Deliberation) -> tuple[str, ...]:
    """Return the thought states of its likeliest chain, in words."""
    return deliberation._states[0]  # noqa: SLF001


def reason_for(explanation: Any) -> str:
    """The tail of the likeliest hyperedge, or the feature or tail that adds most to the lead."""
    if isinstance(explanation, ValueExplanation):
        action, rival = explanation.action, explanation.rival
        # The terms that weigh most come first, whichever side they are on.
        tails = (t for t, h in explanation.terms if t and rival and h[action] > h[rival])
        return next(map(spelt, tails), "")
    if isinstance(explanation, Scores):
        leads = explanation.contributions
        best = max(leads, key=leads.__getitem__, default="")
        return best if leads.get(best, 0) > 0 else ""
    chains = getattr(explanation, "chains", ())
    return joined(chains[0].steps[0][0]) if chains and chains[0].steps else ""


def _as_dict(step: ThoughtStep, state: str) -> dict[str, Any]:
    plain = {"action": step.action, "name": step.name, "probability": step.probability}
    return {"thought": state, **plain, "because": reason_for(step.explanation) or None}


def _told(chain: ThoughtChain, states: tuple[str, ...]) -> Iterator[tuple[list[str], list[str]]]:
    for step, following in itertools.zip_longest(chain.steps, states[1:]):
        doing = f"action={step.name}" if following is None else f"{step.name} -> {following}"
        because = reason_for(step.explanation)
        yield [percent(step.probability)], [f"{doing}, because of {because}" if because else doing]
