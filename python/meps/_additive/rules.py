"""The hyperedges of an additive memory, ranked by how much they sway its decisions."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._additive.actions import Heads
from meps._additive.edits import EditedRules
from meps._additive.observations import Observations
from meps._additive.tails import Tails, spelt
from meps._graph.clips import ClipSet, names_in
from meps._util import checks
from meps._util.layout import Block, joined


class ValueRule(NamedTuple):
    """A hyperedge of a `ValueAgent`."""

    tail: ClipSet
    head: ClipSet
    h: float
    """What it adds to the action's value, in units of reward."""
    lead: float
    """How far that lies above the mean of the tail's h-values for all actions."""
    support: int
    """About how many steps of training excited the tail."""


class ValueRules(EditedRules[ValueRule]):
    """What `ValueAgent.rules` returns: a tuple of `ValueRule` that prints as a table."""

    def _listed(self) -> Iterator[Block]:
        if not self:
            yield Block("No rules: no such hyperedge has learned anything.")
            return
        rows = [
            ([f"{lead:+.3g}", f"{h:.4g}", f"{support:,}"], [f"{spelt(tail)} -> {joined(head)}"])
            for tail, head, h, lead, support in self
        ]
        yield Block("Rules, by lead times support", ("lead", "h", "support", "rule"), rows)
        yield Block("The h-values of all rules that apply add up to an action's value.")
        yield Block("The lead is a rule's h above its tail's mean. Support counts training steps.")


def ranked_rules(
    tails: Tails,
    observations: Observations,
    heads: Heads,
    *,
    top: int | None,
    containing: Iterable[str],
) -> ValueRules:
    leads = np.hstack([tails.h[:, p] - tails.h[:, p].mean(1, keepdims=True) for p in heads.parts])
    is_listed = holding(tails, observations, heads, containing)
    numbers, of_heads = np.nonzero(is_listed)
    order = np.argsort(-(leads * tails.uses[:, None])[is_listed], kind="stable")[:top]
    numbers, of_heads = numbers[order], of_heads[order]
    clips = {tail: tails.clips(tail) for tail in set(numbers.tolist())}
    figures = (tails.h[numbers, of_heads], leads[numbers, of_heads], tails.uses[numbers])
    columns = (each.tolist() for each in (numbers, of_heads, *figures))
    return ValueRules(
        ValueRule(clips[tail], heads.clips[head], *rest)
        for tail, head, *rest in zip(*columns, strict=True)
    )


def holding(
    tails: Tails, observations: Observations, heads: Heads, names: Iterable[str]
) -> NDArray[np.bool_]:
    """Return, by tail and head, which hyperedges have learned and hold all of these names."""
    is_listed: NDArray[np.bool_] = tails.h != 0
    for name in names_in("containing", names):
        is_listed &= _holds(tails, observations, heads, name)
    return is_listed


def _holds(tails: Tails, observations: Observations, heads: Heads, name: str) -> Any:
    """Return which hyperedges hold a clip, or any clip of an observable."""
    if any(in_head := [name in clips for clips in heads.clips]):
        return np.array(in_head)
    every = range(len(tails))
    if name in observations.names:
        at = observations.names.index(name)
        found = [any(each.observable == at for each in tails.conditions(tail)) for tail in every]
    elif not any(found := [name in tails.clips(tail) for tail in every]):
        known = [*observations.names, *sorted(frozenset().union(*heads.clips))]
        raise ValueError(
            f"containing has {checks.brief(name)}, which is no observable and no clip of a rule. "
            f"{checks.suggestion(name, known)}"
        )
    return np.array(found, bool)[:, None]
