"""Why a value agent would take an action: the terms that add up to each action's value."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._additive.actions import Choice, Heads
from meps._additive.observations import Observations
from meps._additive.tails import Tails, spelt
from meps._graph.clips import ClipSet
from meps._util.layout import Block, percent
from meps.explain.explanation import Verdict, named, part

_MOST_ACTIONS = 1024
_ALWAYS = "(always)"


class Term(NamedTuple):
    """A tail that the observation excites."""

    tail: ClipSet
    h: dict[ClipSet, float]
    """What it adds to each action's value."""


@dataclass(frozen=True, repr=False, kw_only=True)
class ValueExplanation(Verdict):
    """What `ValueAgent.explain` returns. Actions are the sets of clips that make them up.

    Of more than 1,024 actions it has the explained one, and those that differ from it in one part.
    """

    values: dict[ClipSet, float]
    """Of the allowed actions, best first: the discounted return that the agent expects."""
    rival: ClipSet | None
    """The best of the other actions, if there is one."""
    terms: tuple[Term, ...]
    """They add up to `values`. Those that do most to part the action from its rival come first."""
    by_observable: dict[str, dict[ClipSet, float]]
    """The same sums, with each term split evenly among the observables of its tail."""
    edits: tuple[str, ...]
    """The forbidden and pinned rules that apply, in words. What they rule out has no value here."""

    @property
    def value(self) -> float:
        """Of the action."""
        return self.values[self.action]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and numbers. Each "h" is in the order of "values"."""
        return super().to_dict() | {
            "value": self.value,
            "edits": list(self.edits),
            "values": [{"action": sorted(a), "value": value} for a, value in self.values.items()],
            "rival": None if self.rival is None else sorted(self.rival),
            "terms": [{"tail": sorted(tail), "h": list(h.values())} for tail, h in self.terms],
            "by_observable": [
                {"observable": name, "h": list(h.values())}
                for name, h in self.by_observable.items()
            ],
        }

    def _blocks(self) -> Iterator[Block]:
        is_long = len(self.percept) > 16
        yield Block(f"Percept: {spelt(self.percept)}") if is_long else self._percept_block()
        yield from map(Block, self.edits)
        shown = dict(itertools.islice(self.values.items(), self._top)) | {self.action: self.value}
        rows = [([f"{value:.5g}"], [named(action)]) for action, value in shown.items()]
        yield Block(part("Values, in units of reward", len(rows), len(self.values)), (), rows)
        if not self.terms:
            yield Block("No tail that has learned is excited, so all actions are worth 0.")
            return
        if self.rival is not None:
            lead = self._lead(self.values)
            relation = f"leads {named(self.rival)}" if lead >= 0 else f"trails {named(self.rival)}"
            yield Block(f"{named(self.action)} {relation} by {abs(lead):.3g}.")
        yield self._sum("By observable", "observable", list(self.by_observable.items()))
        yield self._sum("By tail", "tail", [(spelt(tail), h) for tail, h in self.terms])

    def _lead(self, h: dict[ClipSet, float]) -> float:
        return h[self.action] - (0 if self.rival is None else h[self.rival])

    def _sum(self, title: str, noun: str, terms: list[tuple[str, dict[ClipSet, float]]]) -> Block:
        lines = [(name, self._lead(h), h[self.action]) for name, h in terms]
        if len(rest := lines[self._top :]) > 1:
            _, leads, values = zip(*rest, strict=True)
            lines[self._top :] = [(f"the other {len(rest):,}", math.fsum(leads), math.fsum(values))]
        rows = [([f"{lead:+.3g}", f"{value:.4g}"], [name]) for name, lead, value in lines]
        return Block(title, ("lead", "value", noun), rows)


@dataclass(frozen=True, repr=False, kw_only=True)
class CaseExplanation(ValueExplanation):
    """What `RuleAgent.explain` returns. Its values are logits, and its actions are the classes."""

    without: dict[str, float]
    """By percept clip, the class's probability if that cell is missing. Largest changes first."""

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"without": dict(self.without)}

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        yield from map(Block, self.edits)
        shown = dict(itertools.islice(self.values.items(), self._top)) | {self.action: self.value}
        rows = [
            ([percent(self.probabilities[action]), f"{value:.2f}"], [named(action)])
            for action, value in shown.items()
        ]
        title = part("Classes", len(rows), len(self.values))
        yield Block(title, ("chance", "logit", "class"), rows)
        terms = [(spelt(tail), h) for tail, h in self.terms if h[self.action] or self._lead(h)]
        rival = "" if self.rival is None else f", and to its lead over {named(self.rival)}"
        title = f"What the rules add to the logit of {named(self.action)}{rival}"
        yield self._sum(title, "tail", terms)._replace(headers=("lead", "logit", "tail"))


def explanation(
    tails: Tails,
    observations: Observations,
    heads: Heads,
    *,
    percept: ClipSet,
    values: NDArray[np.float64],
    allowed: NDArray[np.bool_],
    asked: NDArray[np.bool_],
    probability: Callable[[Choice], float],
    edits: Iterable[str],
    top: int,
) -> ValueExplanation:
    """`values`, `allowed` and `asked` are by head. It explains the best action of those asked."""
    if heads.count(allowed & asked) == 0:
        raise ValueError("the mask or an edit leaves out that action; ask about an allowed one")
    candidates = np.where(allowed & asked, values, -np.inf)
    chosen = tuple(each[int(candidates[each].argmax())] for each in heads.parts)
    if heads.count(allowed) <= _MOST_ACTIONS:
        choices = list(heads.choices(allowed))
    else:
        near = (
            (*chosen[:at], head, *chosen[at + 1 :])
            for at, each in enumerate(heads.parts)
            for head in each
            if allowed[head]
        )
        choices = list(dict.fromkeys(near))
    totals = {choice: float(values[list(choice)].sum()) for choice in choices}
    choices.sort(key=lambda choice: -totals[choice])
    actions = list(map(heads.named, choices))
    own = choices.index(chosen)
    rival = int(own == 0) if len(choices) > 1 else None

    def ranked(h: NDArray[np.float64]) -> Iterator[tuple[int, dict[ClipSet, float]]]:
        leads = h[:, own] - (0 if rival is None else h[:, rival])
        for row in np.argsort(-np.abs(leads), kind="stable").tolist():
            yield row, dict(zip(actions, h[row].tolist(), strict=True))

    by_tail = tails.h[:, np.array(choices)].sum(2)
    names = [*observations.names, _ALWAYS]
    shares = np.zeros((len(names), len(tails)))
    for tail in range(len(tails)):
        held = [each.observable for each in tails.conditions(tail)] or [-1]
        shares[held, tail] = 1 / len(held)
    likeliest = sorted(zip(actions, map(probability, choices), strict=True), key=lambda e: -e[1])
    return ValueExplanation(
        percept=percept,
        action=actions[own],
        probabilities=dict(likeliest),
        values=dict(zip(actions, map(totals.__getitem__, choices), strict=True)),
        rival=None if rival is None else actions[rival],
        terms=tuple(Term(tails.clips(tail), h) for tail, h in ranked(by_tail)),
        by_observable={names[at]: h for at, h in ranked(shares @ by_tail) if shares[at].any()},
        edits=tuple(edits),
        _top=top,
    )
