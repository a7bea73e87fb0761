"""The report's content for rules that were grown from a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from meps._additive.assessment import Assessment
from meps._additive.case_rules import covered
from meps._additive.explanation import ValueExplanation
from meps._additive.rule_agent import RuleAgent
from meps._diagram.arrangement import Diagram
from meps._util.layout import Block, percent
from meps.export.additive_content import AdditiveContent
from meps.export.content import MAX_RULES, Chart, RuleTable, Wording

_CLASSES_IN_MATRIX = 30
"""With more, the confusions are listed."""
_LISTED_CONFUSIONS = 50


class RuleContent(AdditiveContent):
    wording = Wording(
        memory="A class's logit is the sum of the h-values of all rules that apply. Each junction "
        "is a rule, with its h-value.",
        slider="A step of the slider is a round of growth.",
        heading="Decisions",
        explanation="The picture has the rules that do most to part the likeliest class from the "
        "next. A positive lead speaks for the class, and a negative one against it.",
        suggested="",
        rule_order="those that matter most first",
        curves="A step is a round of growth. On the inner folds, a right class earns 1 and a wrong "
        "one -1.",
    )
    agent: RuleAgent

    def facts(self) -> list[str]:
        return [f"{self.agent.num_tails:,} tails", f"{self.agent.num_parameters:,} h-values"]

    def rules(self) -> RuleTable:
        rules = self.agent.rules(top=None)
        rows = (
            (tail, head, [h, 100 * precision, support, covered(classes)])
            for tail, head, h, precision, support, classes in rules[:MAX_RULES]
        )
        note = (
            "A rule adds its h to its class's logit, so one below 0 speaks against the class, "
            "and reads “not”. Support counts the training rows that it covers, and precision "
            "those of the class that it names."
        )
        columns = ["h", "precision", "support", "classes"]
        return RuleTable(len(rules), columns, rows, self._noted(note), "signed")

    def suggested(self) -> Iterator[ValueExplanation]:
        # It holds no row of its table.
        return iter(())

    def pictured(self, explanation: ValueExplanation) -> tuple[str, str, Diagram]:
        percept, _, diagram = super().pictured(explanation)
        return percept, percent(explanation.probability), diagram

    def accuracy(self) -> tuple[list[Chart], list[Block]]:
        if (found := self.agent.assessment) is None:
            return [], []
        charts = []
        if points := _by_tails(found):
            charts.append(Chart("Accuracy on the inner folds", "Tails", points))
        if not (total := int(found.confusion.sum())):
            return charts, [Block("No rows were held out, so there is no confusion matrix.")]
        rows, sums, right = found.calibration[found.calibration[:, 0] > 0].T
        points = list(zip((100 * sums / rows).tolist(), (100 * right / rows).tolist(), strict=True))
        charts.append(Chart("Calibration: per cent right", "Probability in per cent", points, True))
        lines = [
            ([f"{n:,.0f}", percent(p / 100)], [percent(share / 100)])
            for n, (p, share) in zip(rows, points, strict=True)
        ]
        return charts, [
            Block(f"Of {total:,} held-out rows, {percent(right.sum() / total)} were right."),
            _confusion(found, self.agent.classes),
            Block("Calibration", ("rows", "mean probability", "right"), lines),
        ]


def _by_tails(found: Assessment) -> list[tuple[float, float]]:
    known = found.rounds[np.isfinite(found.rounds[:, :2]).all(1), :2]
    return sorted(dict(known.tolist()).items())


def _confusion(found: Assessment, classes: tuple[str, ...]) -> Block:
    counts: Any = found.confusion
    if len(classes) <= _CLASSES_IN_MATRIX:
        numbers = [f"as {at}" for at in range(1, len(classes) + 1)]
        rows = [
            ([f"{count:,}" for count in row], [f"{at}: {name}"])
            for at, (name, row) in enumerate(zip(classes, counts.tolist(), strict=True), 1)
        ]
        return Block("Confusion matrix", (*numbers, "true class"), rows)
    wrong = sorted(
        np.argwhere(counts - np.diag(np.diag(counts))).tolist(), key=lambda at: -counts[*at]
    )
    rows = [
        ([f"{counts[true, said]:,}"], [f"{classes[true]} as {classes[said]}"])
        for true, said in wrong[:_LISTED_CONFUSIONS]
    ]
    return Block("The commonest confusions", ("rows", "true class, and prediction"), rows)
