"""Rules that a user has forbidden or pinned in an additive agent.

They stand beside the memory, whose tails are drawn anew in training, and work as a mask does.
"""

import abc
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from meps._additive.clip_names import condition_named, tail_clips
from meps._additive.design import Design
from meps._additive.observations import Condition
from meps._additive.tails import Tails
from meps._graph.clips import ClipSet, names_in
from meps._util import checks
from meps._util.layout import Block
from meps.explain.edits import Edit
from meps.explain.ranking import RuleList

Kind: TypeAlias = Literal["forbidden", "pinned"]
_Rule = TypeVar("_Rule")


class Guard(NamedTuple):
    """An edit as the core takes it."""

    edit: Edit
    conditions: tuple[Condition, ...]
    keeps: tuple[bool, ...]
    """By head."""

    def applies(self, numbers: Sequence[float]) -> bool:
        return all(each.holds(numbers[each.observable]) for each in self.conditions)


class EditedRules(RuleList[_Rule]):
    """Rules that print below the edits that overrule them."""

    edits: tuple[Edit, ...] = ()

    def after(self, edits: tuple[Edit, ...]) -> Self:
        self.edits = edits
        return self

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return found.after(self.edits) if isinstance(at, slice) else found

    @abc.abstractmethod
    def _listed(self) -> Iterator[Block]: ...

    def _blocks(self) -> Iterator[Block]:
        if self.edits:
            rows = [([each.kind], [each.rule]) for each in self.edits]
            yield Block("Edits, which overrule the rules", (), rows)
        yield from self._listed()


def guard_of(
    design: Design,
    tail: Iterable[str],
    head: Iterable[str],
    kind: Kind,
    tails: Callable[[], Tails],
    others: Iterable[Condition],
) -> Guard:
    """Rules print their bounds rounded, so the clips of `tails` and `others` go before parsing."""
    clips, known = tail_clips(design.observations, tail), tails().named_conditions()
    known |= {design.observations.clip(each): each for each in others}
    found = [known.get(clip) or condition_named(design.observations, clip) for clip in clips]
    return _guard(design, clips, tuple(sorted(found)), names_in("the head", head), kind)


def _guard(
    design: Design, tail: ClipSet, conditions: tuple[Condition, ...], head: Any, kind: Kind
) -> Guard:
    heads = design.heads
    fits = heads.matching(set(head))
    named = [part for part in heads.parts if not fits[part].all()]
    if not named:
        raise ValueError(f"the head is {checks.brief(head)}, which every action has")
    if kind == "forbidden" and len(named) > 1:
        raise ValueError(
            f"the head is {checks.brief(head)}, but this agent chooses those parts of its action "
            "apart; forbid one of them"
        )
    clips = (frozenset.intersection(*(heads.clips[at] for at in p if fits[at])) for p in named)
    keeps = fits.copy()
    if kind == "forbidden":
        keeps[named[0]] = ~fits[named[0]]
    edit = Edit(tail, frozenset().union(*clips), kind, None)
    return Guard(edit, conditions, tuple(keeps.tolist()))


def in_order(guards: Sequence[Guard]) -> list[Guard]:
    """Return them as they apply: what is forbidden, and then the pins from the latest on."""
    forbidden = [each for each in guards if each.edit.kind == "forbidden"]
    return forbidden + [each for each in reversed(guards) if each.edit.kind == "pinned"]


def for_core(guards: Sequence[Guard]) -> list[tuple[tuple[Condition, ...], tuple[bool, ...]]]:
    return [(each.conditions, each.keeps) for each in in_order(guards)]


def stored(guards: Sequence[Guard]) -> dict[str, Any]:
    each = [
        {
            "tail": sorted(edit.tail),
            "conditions": stored_tail(conditions),
            "head": sorted(edit.head),
            "kind": edit.kind,
        }
        for edit, conditions, _ in guards
    ]
    return {"edits": each} if each else {}


def restored(state: dict[str, Any], design: Design) -> tuple[Guard, ...]:
    kinds: dict[str, Kind] = {"forbidden": "forbidden", "pinned": "pinned"}
    return tuple(
        _guard(
            design,
            frozenset(names_in("the tail", each["tail"])),
            restored_tail(each["conditions"], design),
            names_in("the head", each["head"]),
            kinds[checks.choice("the kind of an edit", each["kind"], kinds)],
        )
        for each in state.get("edits", ())
    )


def stored_tail(conditions: Iterable[Condition]) -> list[list[float | None]]:
    """JSON has no infinity."""
    return [[n if math.isfinite(n) else None for n in map(float, each)] for each in conditions]


def restored_tail(rows: Any, design: Design) -> tuple[Condition, ...]:
    factors, found = design.observations.factors, []
    for row in rows:
        ends = zip(row, (math.nan, -math.inf, math.inf, math.inf), strict=True)
        at, low, high, excluded = (end if n is None else float(n) for n, end in ends)
        if at not in range(len(factors)) or not low <= high or np.isnan(excluded):
            raise ValueError(f"{checks.brief(row)} is no condition on this agent's observables")
        found.append(Condition(int(at), low, high, excluded))
        # It raises for a value that the observable lacks.
        design.observations.clip(found[-1])
    return tuple(found)
