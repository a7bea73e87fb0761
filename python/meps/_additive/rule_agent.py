"""The additive agent whose tails were grown from a table."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive import columns
from meps._additive.actions import NO_MASK, Choice
from meps._additive.agent import ValueAgent
from meps._additive.assessment import Assessment
from meps._additive.case_rules import CaseRules, ranked_rules
from meps._additive.decisions import AdditiveDecisions
from meps._additive.design import Design
from meps._additive.explanation import CaseExplanation
from meps._additive.history import Recorded, ValueHistory
from meps._base.runs import Floats, Run
from meps._cases.cells import Lookup
from meps._cases.columns import MISSING
from meps._cases.spaces import CaseSpace, ClassSpace
from meps._encoding import words
from meps._util import checks
from meps._util.locking import locked
from meps.storage import container

_HOW = "grow one with meps.tables.fit or meps.tables.RuleClassifier"


class RuleAgent(ValueAgent, family="rules"):
    """A classifier made of rules that were grown from a table.

    You do not make one: it is the ``agent`` in the result of `meps.tables.fit`. It is a
    `meps.ValueAgent` whose actions are the classes, and whose values are their logits. It is always
    frozen, because it learns from labelled rows and not from rewards. :doc:`/docs/tables` shows how
    to read it.
    """

    acts_best_when_frozen = False
    rule_order = "by how much they matter"
    _learning = False
    _cases: NDArray[np.float64]
    """By tail and class: the training rows that excite it."""
    _assessment: Assessment | None = None

    def __init__(self, *spaces: Any, **options: Any) -> None:
        raise TypeError(f"a RuleAgent learns from labelled rows; {_HOW}")

    @classmethod
    def of_leaves(cls, design: Design, leaves: list[Recorded], *, keeps_history: bool) -> Self:
        """Return the agent of the last leaf.

        :meta private:
        """
        self, memory = cls.__new__(cls), columns.unpacked(leaves[-1].memory)
        cases = memory.pop("cases")
        core = _core.ValueAgent.of_leaf(design.core, memory, leaves[-1].steps)
        self._env_spaces, self._sources = design.spaces, ()
        self._start(design, core, leaves if keeps_history else [])
        self._take_cases(cases)
        return self

    def _take_cases(self, cases: NDArray[np.float64]) -> None:
        if not all(map(isinstance, self._design.spaces, (CaseSpace, ClassSpace))):
            raise ValueError("rules need the columns of a table")
        self._cases = cases.reshape(self._core.num_tails(), len(self._design.heads))
        if not (np.isfinite(cases).all() and (cases >= 0).all() and self._cases.any(1).all()):
            raise ValueError("each rule must cover some rows")

    def act(self, observation: Any, *, mask: Any = None) -> Any:
        """Draw a class by its probability.

        Args:
            observation: A case, as a dict from the names of columns to their cells.
            mask: The allowed classes, as for `meps.ValueAgent.act`. By default all are allowed.

        Returns:
            The position of the class in `classes`.

        Raises:
            ValueError: If the case or the mask is not valid.
        """
        ends = np.cumsum(self._probabilities(self._numbers(observation), mask))
        return int(np.searchsorted(ends, self._core.uniform() * ends[-1], side="right"))

    def action_probabilities(self, observation: Any, *, mask: Any = None) -> dict[Hashable, float]:
        """Compute the calibrated probability of each class, which is the softmax of the logits.

        Args:
            observation: A case, as for `act`.
            mask: The allowed classes, as for `act`.

        Returns:
            A dict from positions in `classes` to probabilities. Those that are 0 are left out.
        """
        found = self._probabilities(self._numbers(observation), mask).tolist()
        return {number: p for number, p in enumerate(found) if p}

    def _probabilities(self, numbers: list[Any], mask: Any) -> Floats:
        allowed, _ = super()._chances(numbers, mask)
        return _softmax(np.where(allowed, self._core.values(numbers), -np.inf))

    def _chances(
        self, numbers: list[Any], mask: Any
    ) -> tuple[NDArray[np.bool_], Callable[[Choice], float]]:
        found = self._probabilities(numbers, mask).tolist()
        return super()._chances(numbers, mask)[0], lambda choice: found[choice[0]]

    @locked
    def class_probabilities(self, rows: NDArray[np.int32]) -> Floats:
        """Return the probabilities by encoded row and class.

        :meta private:
        """
        if self._guards:
            logits = self._core.allowed_values(rows.astype(float), NO_MASK)
        else:
            logits = self._core.values_of_rows(rows)
        return _softmax(logits.reshape(-1, len(self._design.heads)))

    def likeliest_actions(self, rows: NDArray[np.int32]) -> tuple[NDArray[np.int64], Floats]:
        found = self.class_probabilities(rows)
        return found.argmax(1), found.max(1)

    def explain(
        self, observation: Any, *, action: Any = None, mask: Any = None, top: int = 5
    ) -> CaseExplanation:
        """Give each class's probability and logit, and the rules that add up to the logit.

        Args:
            observation: A case, as for `act`.
            action: The class to explain, by its name or its position. The default is the likeliest.
            mask: The allowed classes, as for `act`.
            top: How many lines of each kind to print.

        Returns:
            An explanation like that of `meps.ValueAgent.explain`, whose values are logits. Its
            further field ``without`` maps each clip of the case to the probability of the class if
            that cell were missing, with the largest changes first.

        Raises:
            ValueError: If an argument is not valid, or the mask or an edit rules the class out.
        """
        if isinstance(action, str):
            action = self.parse_action([action])
        found = super().explain(observation, action=action, mask=mask, top=top)
        numbers, design = self._numbers(observation), self._design
        head = design.heads.clips.index(found.action)
        without = {}
        for at in np.flatnonzero(np.array(numbers) != MISSING).tolist():
            rest = [*numbers[:at], MISSING, *numbers[at + 1 :]]
            without[design.observations.value_clip(at, numbers[at])] = float(
                self._probabilities(rest, mask)[head]
            )
        by_change = sorted(without.items(), key=lambda each: -abs(each[1] - found.probability))
        fields = {field.name: getattr(found, field.name) for field in dataclasses.fields(found)}
        return CaseExplanation(**fields, without=dict(by_change))

    @locked
    def rules(  # type: ignore[override]
        self, *, top: int | None = 20, containing: Iterable[str] = ()
    ) -> CaseRules:
        """List the rules, ranked by how much they help to tell the training rows' classes apart.

        The h-values of the empty tail are not listed. They are in `intercepts`, and in each
        explanation.

        Args:
            top: How many rules to return, or None for all.
            containing: The clips, or names of columns, that each rule must hold.

        Returns:
            A tuple of rules that prints as a table, and has ``to_dicts()`` for JSON. Each rule has
            a ``tail``, a class as its ``head``, and these further fields. Counts are of training
            rows, or of their weights.

            - ``h`` is what the rule adds to the logit. Below 0, it speaks against the class.
            - ``support`` is the number of rows that the rule covers.
            - ``precision`` is the share of those rows that have the class.
            - ``classes`` maps each class to its number among those rows, commonest first.

        Raises:
            ValueError: If ``containing`` has a name that is no column and no clip of a rule.
        """
        top = None if top is None else checks.whole("top", top, 1)
        found = ranked_rules(
            self._tails(), self._cases, self._design, top=top, containing=containing
        )
        return found.after(self.edits)

    def decisions(self, observation: Any, mask: Any, **how: bool) -> AdditiveDecisions:
        return super().decisions(observation, mask, is_softmax=True)

    def _count_rules(self) -> int:
        return int(np.count_nonzero(self._tails().h[1:]))

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes, in the order of the actions."""
        acted = self._design.spaces.action
        assert isinstance(acted, ClassSpace)
        return acted.classes

    @property
    @locked
    def intercepts(self) -> dict[str, float]:
        """A dict from each class to its logit where no rule applies."""
        return dict(zip(self.classes, self._tails().h[0].tolist(), strict=True))

    @property
    def num_tails(self) -> int:
        """The number of distinct tails in the rules, each of which may concern several classes."""
        return len(self._cases) - 1

    @property
    @locked
    def num_parameters(self) -> int:
        """The number of h-values that are not 0, including the intercepts."""
        return int(np.count_nonzero(self._tails().h))

    @property
    @locked
    def history(self) -> "ValueHistory[RuleAgent] | None":  # type: ignore[override]
        """A leaf for each round of growth if it was fitted with ``history=True``, or else None.

        It works like `meps.ValueAgent.history`, but its steps count the rounds.
        """
        wrap = functools.partial(_of_leaf, self._design)
        return ValueHistory(self._leaves, wrap) if self._leaves else None

    @property
    def assessment(self) -> Assessment | None:
        """What the report shows of its accuracy. A leaf has none.

        :meta private:
        """
        return self._assessment

    def assess(self, assessment: Assessment) -> None:
        """Set `assessment`.

        :meta private:
        """
        self._assessment = assessment

    def record_interval(self, interval: _core.Interval) -> None:
        raise TypeError(f"a RuleAgent learns no more, and has no history to add to; {_HOW}")

    def parse_observation(self, assignments: Sequence[str]) -> set[str]:
        space = self._design.spaces.observation
        assert isinstance(space, CaseSpace)
        return words.clips_of_case(space, assignments)

    def parse_action(self, assignments: Sequence[str]) -> set[str]:
        found = [Lookup(self.classes).matches(word) for word in assignments]
        pairs = zip(assignments, found, strict=True)
        return {self.classes[at[0]] if len(at) == 1 else word for word, at in pairs}

    def _set_learning(self, learning: bool) -> None:
        if learning:
            raise ValueError(f"a RuleAgent does not learn from rewards; {_HOW}")

    def _twin(self, env: gym.Env[Any, Any], run: Run) -> None:
        """The core would take the best class, and not draw one."""

    def file_state(self) -> dict[str, Any]:
        assessed = self.assessment and self.assessment._asdict()
        return super().file_state() | {"cases": self._cases.ravel(), "assessment": assessed}

    @classmethod
    def from_file_state(cls, state: dict[str, Any]) -> Self:
        self = super().from_file_state(state | {"learning": False})
        self._take_cases(container.typed("cases", state["cases"], np.float64))
        if state["assessment"] is not None:
            self._assessment = Assessment.restored(state["assessment"], len(self.classes))
        return self

    def __repr__(self) -> str:
        return f"<RuleAgent with {self.num_tails:,} tails, for {len(self.classes):,} classes>"


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)  # type: ignore[no-any-return]


def _of_leaf(design: Design, leaf: Recorded) -> RuleAgent:
    return RuleAgent.of_leaves(design, [leaf], keeps_history=False)
