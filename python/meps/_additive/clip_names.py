"""Reads the name of a clip back into the condition that it stands for."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

from meps._additive.observations import Condition, Observations
from meps._cases.spaces import CaseSpace
from meps._graph.clips import names_in
from meps._util import checks

_RANGE = re.compile(r"=\[(?P<low>[^,]+),(?P<high>[^,]+)(?P<end>[\])])|(?P<sign>[<>]=?|=)(?P<at>.+)")


def condition_named(observations: Observations, clip: str) -> Condition:
    """A number may have any bounds, as in ``x>=0.5``, ``x<3``, ``x=2`` and ``x=[0.5, 1.5)``."""
    known: dict[str, Condition] = {}
    # The longest name first, as one may begin with another.
    for at, name in sorted(enumerate(observations.names), key=lambda each: -len(each[1])):
        if name not in clip:
            continue
        factor = observations.factors[at]
        if factor.cuts is None and not isinstance(factor.labels, range):
            known |= {observations.clip(each): each for each in _of_labels(observations, at)}
            if clip in known:
                return known[clip]
        elif clip.startswith(name) and (found := _RANGE.fullmatch(clip[len(name) :].strip())):
            return _of_number(observations, at, found, clip)
    advice = checks.suggestion(clip, known or (f"{name}=..." for name in observations.names))
    raise ValueError(f"the tail has {checks.brief(clip)}, which is no clip of this agent. {advice}")


def tail_clips(observations: Observations, tail: Any) -> frozenset[str]:
    """A tail may also be one text, as rules print it. A label may itself hold a separator."""
    if not isinstance(tail, str):
        return frozenset(names_in("the tail", tail))
    if tail in ("always", "otherwise"):
        return frozenset()
    starts = "|".join(map(re.escape, observations.names))
    # A table's bin begins with its lower bound.
    return frozenset(re.split(rf" (?:\+|and) (?=(?:\S+<=)?(?:{starts}))", tail.removeprefix("if ")))


def _of_labels(observations: Observations, at: int) -> Iterator[Condition]:
    factor, space = observations.factors[at], observations.space
    end = factor.start + factor.size
    ordered = space.columns[at].ordered if isinstance(space, CaseSpace) else factor.start
    for low, high in itertools.combinations(range(ordered + 1) if factor.is_column else (), 2):
        yield Condition(at, low, high)
    for value in range(ordered, end):
        yield Condition(at, factor.start + factor.is_column, end, value)
    for value in range(factor.start, end):
        yield Condition(at, value, value)


def _of_number(observations: Observations, at: int, found: re.Match[str], clip: str) -> Condition:
    try:
        numbers = [float(found[key]) for key in ("low", "high", "at") if found[key] is not None]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"the tail has {checks.brief(clip)}; give finite numbers as its bounds")
    factor, first, last = observations.factors[at], numbers[0], numbers[-1]
    after = math.nextafter(last, math.inf)
    low, high = {
        ")": (first, last),
        "]": (first, after),
        "<": (-math.inf, last),
        "<=": (-math.inf, after),
        ">": (after, math.inf),
        ">=": (first, math.inf),
        "=": (first, after),
    }[found["end"] or found["sign"]]
    if factor.cuts is None:
        low = math.ceil(max(low, factor.start))
        high = math.ceil(min(high, factor.start + factor.size))
    if not low < high:
        raise ValueError(f"the tail has {checks.brief(clip)}, which holds for no observation")
    return Condition(at, low, low if found["sign"] == "=" else high)
