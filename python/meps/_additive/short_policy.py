"""The additive agent whose whole policy is a few rules."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from meps import _core
from meps._additive import edits
from meps._additive.agent import ValueAgent
from meps._additive.decisions import AdditiveDecisions
from meps._additive.design import Design
from meps._additive.explanation import ValueExplanation
from meps._additive.history import Recorded
from meps._additive.lines import (
    MAX_RULES,
    Line,
    Lines,
    ShortRule,
    ShortRules,
    as_core,
    spoken,
    weights,
)
from meps._graph.clips import names_in
from meps._util import checks
from meps._util.layout import Block
from meps.explain.explanation import named

_HOW = "make one with meps.distil"


class Comparison(NamedTuple):
    """What a short policy and its teacher earned in the same episodes, which chose nothing."""

    mean: float
    standard_error: float
    teacher_mean: float
    teacher_standard_error: float
    episodes: int
    agreement: float
    """The share of the policy's steps at which the teacher would have done the same."""

    def __str__(self) -> str:
        return (
            f"Mean return {self.mean:.4g} (standard error {self.standard_error:.2g}) in "
            f"{self.episodes:,} new episodes. The teacher's is {self.teacher_mean:.4g} "
            f"({self.teacher_standard_error:.2g})."
        )


@dataclasses.dataclass(frozen=True, repr=False, kw_only=True)
class ShortExplanation(ValueExplanation):
    """What `ShortPolicy.explain` returns. Its values only spell the order of the rules."""

    rules: ShortRules
    """Those that apply, in their order."""

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rules": self.rules.to_dicts()}

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        yield from map(Block, self.edits)
        taken = next(iter(self.probabilities))
        other = "" if taken == self.action else f", and not {named(self.action)}"
        deciding = next((rule for rule in self.rules if rule.head <= taken), None)
        rows = [
            (["decides" if rule is deciding else "also"], [spoken(rule.tail, rule.head)])
            for rule in self.rules[: self._top]
        ]
        yield Block(f"It takes {named(taken)}{other}. These rules apply", (), rows)


class ShortPolicy(ValueAgent, family="short"):
    """A policy of a few if-then rules, of which the first that applies decides.

    You do not make one: `distil` returns it. It is a `ValueAgent` that is always frozen and draws
    no random numbers. A rule whose action is masked is passed over, and if no rule is left, the
    policy takes the first allowed action.

    Its h-values only express the order of the rules. Each is the least power of two that outweighs
    all later rules for any other action.
    """

    rule_order = "in their order"
    _learning = False
    _lines: Lines
    _decided: tuple[int, ...]
    """By line: its steps in the episodes of the comparison."""
    _comparison: Comparison

    def __init__(self, *spaces: Any, **options: Any) -> None:
        raise TypeError(f"a ShortPolicy imitates a teacher; {_HOW}")

    @classmethod
    def of_lines(
        cls, design: Design, lines: Lines, decided: Iterable[int], comparison: Comparison
    ) -> Self:
        """Make one from what a distillation found.

        :meta private:
        """
        self = cls.__new__(cls)
        self._env_spaces = design.spaces
        self._lines, self._decided, self._comparison = lines, tuple(decided), comparison
        self._start(design, as_core(design, lines), [])
        return self

    def _start(self, design: Design, core: _core.ValueAgent, leaves: list[Recorded]) -> None:
        super()._start(design, core, leaves)
        core.take_first_of_ties()

    @property
    def comparison(self) -> Comparison:
        """What the policy and its teacher earned in the same episodes, before any edit.

        These episodes had no part in choosing the rules. The comparison prints as two sentences,
        and has these fields:

        - ``mean`` and ``standard_error`` describe the policy's returns.
        - ``teacher_mean`` and ``teacher_standard_error`` describe the teacher's.
        - ``episodes`` is the number of episodes that the policy played.
        - ``agreement`` is the share of the policy's steps at which the teacher would have done the
          same.
        """
        return self._comparison

    def rules(  # type: ignore[override]
        self, *, top: int | None = None, containing: Iterable[str] = ()
    ) -> ShortRules:
        """List the rules in their order, with the share of steps that each decides.

        Args:
            top: How many rules to return, from the first on. The default is all.
            containing: The clips, or names of observables, that each rule must hold.

        Returns:
            A tuple of rules that prints as a table, and has ``to_dicts()`` for JSON. Each rule has
            a ``tail``, a ``head`` and an ``h``. Its ``support`` is the number of steps that it
            decided in the episodes of the `comparison`, and its ``share`` is the same as a
            fraction.

        Raises:
            ValueError: If ``containing`` has a name that is no observable and no clip of a rule.
        """
        top = None if top is None else checks.whole("top", top, 1)
        names, every = self._design.observations.names, self._all_rules()
        held = [
            rule.tail | rule.head | {names[each.observable] for each in line.tail}
            for rule, line in zip(every, self._lines, strict=True)
        ]
        known = [*names, *self._design.heads.clip_names(), *sorted(frozenset().union(*held))]
        wanted = {checks.choice("containing", n, known) for n in names_in("containing", containing)}
        found = [rule for rule, own in zip(every, held, strict=True) if wanted <= own]
        listed = ShortRules(found[:top]).after(self.edits)
        listed.is_masked = self.trained_in.use_mask
        return listed

    def _all_rules(self) -> list[ShortRule]:
        clip, heads, total = self._design.observations.clip, self._design.heads, sum(self._decided)
        return [
            ShortRule(frozenset(map(clip, tail)), heads.named(choice), h, h, steps, steps / total)
            for (tail, choice), h, steps in zip(
                self._lines, weights(self._lines), self._decided, strict=True
            )
        ]

    def decisions(self, observation: Any, mask: Any, **how: bool) -> AdditiveDecisions:
        return super().decisions(observation, mask, takes_first=True)

    def _count_rules(self) -> int:
        return len(self._lines)

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> ShortExplanation:
        """Say which rules apply to an observation, and which of them decides.

        Args:
            observation: An observation, in any form that `act` takes.
            action: The action to explain. The default is the one that the policy takes.
            mask: The allowed actions, as for `act`. By default all are allowed.
            top: How many rules to print.

        Returns:
            An explanation like that of `ValueAgent.explain`. Its further field ``rules`` has the
            rules that apply, in their order.

        Raises:
            ValueError: As for `ValueAgent.explain`.
        """
        found = super().explain(observation, action=action, mask=mask, top=top)
        numbers = self._numbers(observation)
        applying = (
            rule
            for rule, line in zip(self._all_rules(), self._lines, strict=True)
            if all(each.holds(numbers[each.observable]) for each in line.tail)
        )
        fields = {field.name: getattr(found, field.name) for field in dataclasses.fields(found)}
        return ShortExplanation(**fields, rules=ShortRules(applying))

    def set_h(self, tail: Iterable[str], head: Iterable[str], h: float) -> None:
        """Refuse to set an h-value, since these only express the order of the rules.

        Use `pin` to put a rule first, or `forbid` to rule it out.

        Args:
            tail: The tail of a rule.
            head: The head of that rule.
            h: The h-value, which is not set.

        Raises:
            TypeError: Always.
        """
        raise TypeError(
            "a ShortPolicy's h-values only spell the order of its rules; put a rule first with "
            "pin(tail, head), or rule it out with forbid(tail, head)"
        )

    def frozen_copy(self, seed: int, *, best: bool) -> Self | None:
        return super().frozen_copy(seed, best=True)

    def record_interval(self, interval: _core.Interval) -> None:
        raise TypeError(f"a ShortPolicy learns no more, and has no history to add to; {_HOW}")

    def _set_learning(self, learning: bool) -> None:
        if learning:
            raise ValueError(
                "a ShortPolicy does not learn from rewards; train its teacher further, and distil "
                "that again"
            )

    def file_state(self) -> dict[str, Any]:
        lines = [
            {"conditions": edits.stored_tail(tail), "heads": list(choice), "steps": steps}
            for (tail, choice), steps in zip(self._lines, self._decided, strict=True)
        ]
        own = {
            "options": self.options | {"names": self._design.observations.names},
            "lines": lines,
            "comparison": self._comparison._asdict(),
        }
        return super(ValueAgent, self).file_state() | own | edits.stored(self._guards)

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = super(ValueAgent, cls).from_file_state(state | {"learning": False})
        assert self._env_spaces is not None
        design = Design(*self._env_spaces, **state["options"])
        checks.whole("the number of rules", len(state["lines"]), 1, MAX_RULES)
        self._lines = tuple(_restored_line(design, each) for each in state["lines"])
        self._decided = tuple(checks.whole("steps", each["steps"], 0) for each in state["lines"])
        if self._lines[-1].tail or not any(self._decided):
            raise ValueError("the last rule must always apply, and some rule must have steps")
        self._comparison = Comparison(**state["comparison"])
        for name, figure in self._comparison._asdict().items():
            checks.number(name, figure)
        self._guards = edits.restored(state, design)
        self._start(design, as_core(design, self._lines), [])
        return self

    def __repr__(self) -> str:
        return f"<ShortPolicy with {len(self._lines):,} rules>"


def lines_of(policy: ShortPolicy) -> Lines:
    return policy._lines  # noqa: SLF001


def _restored_line(design: Design, stored: dict[str, Any]) -> Line:
    heads = zip(stored["heads"], design.heads.parts, strict=True)
    choice = tuple(checks.whole("a head", head, part.start, part.stop - 1) for head, part in heads)
    return Line(edits.restored_tail(stored["conditions"], design), choice)
