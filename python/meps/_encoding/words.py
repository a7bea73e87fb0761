"""Reads an observation that a command spells as words of the form NAME=VALUE."""

import bisect
import collections
import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym

from meps._cases.columns import MISSING
from meps._cases.spaces import CaseSpace
from meps._encoding import labels, spaces
from meps._encoding.ports import Port
from meps._graph.clips import OneOf
from meps._util import checks


def value(space: gym.Space[Any], name: str, words: Sequence[str]) -> Any:
    """Return a value of the space "obs" or "action". Each factor needs a label or a number."""
    if isinstance(space, CaseSpace):
        return space.encode(_assignments(words, space.knows))
    flat = spaces.unbinned(space, name)
    names = [factor.name for factor in flat.factors]
    if len(words) == len(names) == 1 and not words[0].startswith(f"{names[0]}="):
        words = [f"{names[0]}={words[0]}"]
    given = _assignments(words, names.__contains__)
    for each in given:
        checks.choice("the name", each, names)
    if lacking := [each for each in names if each not in given]:
        raise ValueError(f"this agent needs every part of {name}; give {lacking[0]}=VALUE too")
    return flat.from_numbers([_number(factor, given[factor.name]) for factor in flat.factors])


def _number(factor: spaces.Factor, text: str) -> float:
    if factor.cuts is None:
        known = list(map(str, factor.labels))
        return factor.start + known.index(checks.choice(factor.name, text, known))
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{factor.name} is {text!r}; give a number") from None


def clips(port: Port, words: Sequence[str]) -> set[str]:
    """Return the clips that are named, or that a case's cells excite. Any may be left out."""
    space = port.encoding and port.encoding.spaces.observation
    if not isinstance(space, CaseSpace):
        return _named_clips(port, words)
    return clips_of_case(space, words)


def clips_of_case(space: CaseSpace, words: Sequence[str]) -> set[str]:
    """Return the clips of a case's cells. A bin may also be given by its name."""
    bins = {clip: c.name for c in space.columns for clip in c.clips[: len(c.cuts) + bool(c.cuts)]}
    case = _assignments([f"{bins[w]}=" if w in bins else w for w in words], space.knows)
    cells = zip(space.columns, space.encode(case), strict=True)
    return {c.clips[value] for c, value in cells if value != MISSING} | (bins.keys() & words)


def clips_of_action(words: Sequence[str]) -> str | set[str]:
    """One word may also be a table's class, or several clips as they are printed."""
    return words[0] if len(words) == 1 else set(words)


def _assignments(words: Sequence[str], is_known: Callable[[str], bool]) -> dict[str, str]:
    found = {}
    for word in words:
        # A name, like a value, may itself hold "=".
        splits = [(word[:at], word[at + 1 :]) for at, each in enumerate(word) if each == "="]
        if not splits:
            raise ValueError(f"{word!r} has no '='; write it as NAME=VALUE")
        name, text = max(splits, key=lambda split: is_known(split[0]))
        if name in found:
            raise ValueError(f"the case names {name!r} twice; give it one value")
        found[name] = text
    return found


def _named_clips(port: Port, words: Sequence[str]) -> set[str]:
    """Take clip names, and for a binned observable also a number."""
    names = port.graph.names
    factors = port.encoding.observation.factors if port.encoding else []
    pairs = zip(factors, port.percept_factors, strict=True)
    binned = {f.name: (f.cuts, core.first_clip) for f, core in pairs if f.cuts is not None}
    found = set()
    for word in (each for given in words for each in labels.split(given, names)):
        name, _, text = word.partition("=")
        with contextlib.suppress(ValueError):
            if name in binned and math.isfinite(number := float(text)):
                cuts, first = binned[name]
                word = names.name(first + bisect.bisect_right(cuts, number))
        found.add(word)
    for name, count in collections.Counter(clip.partition("=")[0] for clip in found).items():
        if count > 1 and isinstance(names.groups.get(name, (None,))[0], OneOf):
            raise ValueError(f"{name!r} is given {count} values; give it one")
    # It raises for a name that is no clip.
    names.numbers("the observation", found)
    return found
