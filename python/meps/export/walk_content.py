"""The report's content for an agent that walks."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator

import numpy as np

from meps._diagram.arrangement import Diagram, arrange
from meps._diagram.selection import strongest
from meps._graph.clips import WalkError
from meps._util.layout import joined, percent, printable
from meps._walk.agent import Agent
from meps._walk.base import walker_of
from meps._walk.policies import Proportional, Softmax
from meps._walk.updates import Average
from meps.explain import Chain, Explanation, Verdict, hidden
from meps.explain.ranking import COUNTED_NOTE, KnownEdges, ranked_edges, rule_order, untaught_in
from meps.export.content import CHOSEN, DRAWN, MAX_RULES, Content, Moment, RuleTable, Wording
from meps.export.observations import suggested
from meps.thought.deliberation import Deliberation
from meps.thought.thinker import Thinker, thinks

_MOST_EDITS = 40
_RULES_NOTE = (
    "A lead is the h-value less the highest of its rivals'. The probability is that among the "
    "hyperedges of the same tail."
)


class WalkContent(Content):
    wording = Wording(
        memory="Each junction is a hyperedge, with its h-value. It joins the clips of its tail, "
        "and points to those of its head.",
        heading="Chains of thought",
        explanation="The picture highlights the likeliest chain.",
        suggested="These observations are put together from its strongest rules, and may never "
        "occur.",
        rule_order="",
    )
    replayed = 20_000_000

    def __init__(self, agent: Agent) -> None:
        self.agent, self._walker = agent, walker_of(agent)
        self._context = strongest(self._walker, DRAWN // 2)
        self.wording = self.wording._replace(
            rule_order=rule_order(isinstance(agent.update, Average))
        )
        self._thinker: Thinker | None = None
        if thinks(agent):
            # A thought space of the user's own cannot be followed without its code.
            with contextlib.suppress(ValueError):
                self._thinker = Thinker(agent)

    def facts(self) -> list[str]:
        return [
            f"{len(self._walker.graph.names):,} clips",
            f"{self._walker.memory.num_parameters:,} hyperedges",
            _policy(self._walker.settings.policy),
        ]

    def rules(self) -> RuleTable:
        walker, graph = self._walker, self._walker.graph
        ranked = ranked_edges(walker.core)
        listed = KnownEdges(*(column[:MAX_RULES] for column in ranked))
        counted = bool(listed.uses.any())
        name = functools.cache(graph.names.name)
        rows = (
            (
                tuple(map(name, graph.edges.tail(tail))),
                tuple(map(name, graph.edges.head(head))),
                [
                    round(100 * p, 1),
                    *(float(f"{each:.6g}") for each in (lead, h)),
                    *[100 * wins / uses if uses else None, int(uses)] * counted,
                ],
            )
            for tail, head, h, uses, wins, lead, p in zip(
                *(column.tolist() for column in listed), strict=True
            )
        )
        columns = ["probability", "lead", "h", *["precision", "support"] * counted]
        notes = [_RULES_NOTE, *[COUNTED_NOTE] * counted]
        if untaught := walker.untaught():
            found = hidden.excited_by(walker.core, graph, untaught_in(graph, listed, untaught))
            notes += (
                f"The untaught clip {clip} is really excited by {hidden.in_words(tails)}."
                for clip, tails in found.items()
            )
        notes += (
            f"The rule {joined(edit.tail)} → {joined(edit.head)} is {edit.kind}."
            for edit in [edit for edit in self.agent.edits if edit.kind != "set"][:_MOST_EDITS]
        )
        return RuleTable(len(ranked.h), columns, rows, printable(" ".join(notes)))

    def moments(self, leaves: list[int]) -> Iterator[Moment]:
        walker = self._walker
        earlier = self.agent.history._walkers(leaves) if leaves else ()  # noqa: SLF001
        final = arrange(walker, strongest(walker, DRAWN))
        for leaf in itertools.chain(earlier, [walker]):
            yield Moment(
                leaf.core.steps(),
                final if leaf is walker else arrange(leaf, strongest(leaf, DRAWN)),
                _policy(leaf.settings.policy),
                [[leaf.core.h(*each.edge[:2]) or 0.0 for each in gap] for gap in final.gaps],
            )

    def suggested(self) -> Iterator[Explanation]:
        effort = 0
        for percept in suggested(self._walker):
            effort += 1
            with contextlib.suppress(WalkError):
                explanation = self.agent.explain(self._walker.graph.names.names(percept))
                yield explanation
                # Estimates, and sums over very many actions, take seconds each.
                effort += 5 if explanation.samples else len(explanation.probabilities) // 40_000
            if effort >= CHOSEN:
                return

    def pictured(self, explanation: Explanation) -> tuple[str, str, Diagram]:
        chain = explanation.chains[0] if explanation.chains else Chain((), 0.0)
        shown = self._context, chain.steps, explanation.percept
        return (
            ", ".join(sorted(explanation.percept)) or "No clip",
            percent(explanation.probability),
            arrange(self._walker, *shown, probabilities=chain.step_probabilities),
        )

    def deliberated(self, explanation: Verdict) -> Deliberation | None:
        port = self._walker.port
        if self._thinker is None or port.encoding is None:
            return None
        # Any thought will do to complete the observation, since thinking starts afresh.
        clips, name = set(explanation.percept), self._walker.graph.names.name
        for factor in port.percept_factors:
            if re.fullmatch(r"thought(\.\d+)?", factor.name) and not factor.optional:
                values = [name(factor.first_clip + n) for n in range(factor.num_clips)]
                clips = clips.difference(values) | {values[0]}
        try:
            return self._thinker.deliberate(port.observation_of(clips)["obs"])
        except ValueError:
            # The percept leaves a part of the observation open, or a thought meets a dead end.
            return None


def _policy(policy: Softmax | Proportional) -> str:
    if isinstance(policy, Proportional):
        return "proportional policy"
    return f"softmax with β = {', '.join(f'{beta:.3g}' for beta in np.ravel(policy.beta))}"
