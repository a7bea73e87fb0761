"""The report's content for a short policy, whose h-values only spell the order of its rules."""

from collections.abc import Iterator

from meps._additive.explanation import ValueExplanation
from meps._additive.short_policy import ShortPolicy
from meps._diagram.arrangement import Diagram
from meps._util.layout import Block, percent
from meps.export.additive_content import AdditiveContent
from meps.export.content import Chart, Moment, RuleTable, Wording


class ShortContent(AdditiveContent):
    wording = Wording(
        memory="",
        heading="Decisions",
        explanation="The picture has the rules that apply, each with the share of all steps that "
        "it decides.",
        suggested="",
        rule_order="in their order",
        measures="Comparison with the teacher",
        learns=False,
    )
    agent: ShortPolicy

    def facts(self) -> list[str]:
        count = len(self.agent.rules())
        return [f"A short policy of {count:,} rule{'s' * (count > 1)}", "distilled from a teacher"]

    def rules(self) -> RuleTable:
        rules = self.agent.rules()
        rows = (
            (rule.tail, rule.head, (number, percent(rule.share)))
            for number, rule in enumerate(rules, 1)
        )
        note = (
            "The first rule that applies decides. Each has the share of steps that it decided in "
            "the episodes of the comparison."
        )
        if rules.is_masked:
            note += (
                " A masked rule is passed over. With none left, the policy takes the first allowed "
                "action."
            )
        return RuleTable(len(rules), ["order", "steps"], rows, self._noted(note), "ordered")

    def moments(self, leaves: list[int]) -> Iterator[Moment]:
        # A picture would only repeat the list.
        return iter(())

    def suggested(self) -> Iterator[ValueExplanation]:
        # It stores no steps.
        return iter(())

    def pictured(self, explanation: ValueExplanation) -> tuple[str, str, Diagram]:
        percept, _, diagram = super().pictured(explanation)
        return percept, "", diagram

    def accuracy(self) -> tuple[list[Chart], list[Block]]:
        found = self.agent.comparison
        lines = [
            str(found),
            f"The teacher would have done the same at {percent(found.agreement)} of its steps.",
            *["These figures were measured before the edits."] * bool(self.agent.edits),
        ]
        return [], list(map(Block, lines))
