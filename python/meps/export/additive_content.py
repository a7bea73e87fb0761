"""The report's content for an agent whose hyperedges add up."""

import itertools
from collections.abc import Iterator

from meps._additive.agent import ValueAgent, count_rules
from meps._additive.explanation import ValueExplanation
from meps._additive.tails import spelt
from meps._diagram import additive
from meps._diagram.arrangement import Diagram, figure
from meps._util.layout import printable
from meps.export.content import CHOSEN, DRAWN, MAX_RULES, Content, Moment, RuleTable, Wording

_LISTED_CLIPS = 16
_CANDIDATES = 10 * CHOSEN
"""Stored steps to choose from. In a small environment, many show the same observation."""


class AdditiveContent(Content):
    wording = Wording(
        memory="An action's value is the sum of the h-values of all rules that apply. Each "
        "junction is a rule, with its lead: how far its h-value lies above the mean of its tail's "
        "h-values for all actions.",
        slider="Tails may be drawn anew in training, so rules come and go.",
        heading="Decisions",
        explanation="The picture has the terms that do most to part the best action from the next "
        "best. Here a lead is a tail's h-value for the one less that for the other: a positive "
        "lead speaks for the best action, and a negative one against it.",
        suggested="It saw these observations in training.",
        rule_order="by lead times support",
        curves="The agent explores while it learns, so it may earn more once it is frozen.",
    )
    replayed = 4_000_000

    def __init__(self, agent: ValueAgent) -> None:
        self.agent = agent
        if agent.trained_in.use_mask:
            caveat = "It was trained with action masks, but here all actions are allowed."
            self.wording = self.wording._replace(explanation=f"{self.wording.explanation} {caveat}")

    def facts(self) -> list[str]:
        size, discount = self.agent.num_parameters, self.agent.options["discount"]
        return [f"{size:,} h-values that add up", f"discount {discount:g}"]

    def rules(self) -> RuleTable:
        rows = (
            (tail, head, [float(f"{lead:.3g}"), float(f"{h:.4g}"), support])
            for tail, head, h, lead, support, *_ in self.agent.rules(top=MAX_RULES)
        )
        note = (
            "A rule adds its h to its action's value. The lead is that h above its tail's mean. "
            "Support counts the steps of training that excited the tail."
        )
        return RuleTable(count_rules(self.agent), ["lead", "h", "support"], rows, self._noted(note))

    def _noted(self, note: str) -> str:
        """Add the edits, without which the rules would mislead."""
        if not (edits := self.agent.edits):
            return note
        listed = "; ".join(f"{edit.rule} is {edit.kind}" for edit in edits)
        return printable(f"{note} These edits overrule the rules: {listed}.")

    def moments(self, leaves: list[int]) -> Iterator[Moment]:
        history = self.agent.history
        for leaf in itertools.chain((history[number] for number in leaves), [self.agent]):
            yield Moment(leaf.learned_steps, additive.of_rules(leaf, DRAWN))

    def suggested(self) -> Iterator[ValueExplanation]:
        seen, percepts = self.agent.seen_observations(_CANDIDATES), set()
        stride = _CANDIDATES // CHOSEN
        # The first pass spans all stored steps, and later ones make up for repeats.
        for observation in itertools.chain.from_iterable(seen[at::stride] for at in range(stride)):
            explanation = self.agent.explain(observation)
            if explanation.percept not in percepts:
                percepts.add(explanation.percept)
                yield explanation
            if len(percepts) == CHOSEN:
                return

    def pictured(self, explanation: ValueExplanation) -> tuple[str, str, Diagram]:
        percept = explanation.percept
        return (
            # A whole picture would push the action out of the list of observations.
            ", ".join(sorted(percept)) if len(percept) <= _LISTED_CLIPS else spelt(percept),
            f"value {figure(explanation.value)}",
            additive.of_terms(explanation, DRAWN // 2),
        )
