"""Checks on arguments, with messages that name the value and the mend."""

import difflib
import inspect
import itertools
import reprlib
import secrets
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from meps import _core
from meps._util.originals import is_ours

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 120
brief = _brief.repr
"""A repr that stays short, however large the value."""

PAPERS_SYMBOLS = {
    "beta": "policy=meps.Softmax(beta=)",
    "h_min": "policy=meps.Proportional(h_min=)",
    "gamma": "forgetting=",
    "eta": "glow_damping=",
    "glow": "glow_damping=",
    "kappa": "coherence=",
}


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Point a warning at the user's own line, however deep it arises."""
    frame, level = inspect.currentframe(), 1
    while frame and is_ours(frame.f_globals.get("__name__", "")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def suggestion(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the near match, or else some of the choices."""
    # Comparing with millions of names would take minutes.
    choices = list(itertools.islice(known, 20_000))
    folded = {choice.casefold(): choice for choice in reversed(choices)}
    if near := difflib.get_close_matches(str(name)[:200].casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    return f"Choose from {', '.join(map(repr, choices[:12]))}{', ...' if choices[12:] else '.'}"


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} is {brief(value)}, which is unknown. {suggestion(value, choices)}"
        )
    return value


def options(
    given: Collection[str], *families: type, symbols: Mapping[str, str] = PAPERS_SYMBOLS
) -> None:
    """Refuse a keyword that none of these classes takes."""
    if given:
        known_options("an agent", given, keyword_only(*families), symbols)


def keyword_only(*functions: Callable[..., object]) -> list[str]:
    return [
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind == parameter.KEYWORD_ONLY
    ]


def keywords(function: Callable[..., object]) -> list[str] | None:
    """Return the names that a function takes, or None if it takes any."""
    parameters = inspect.signature(function).parameters
    if any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        return None
    return list(parameters)


def known_options(
    owner: str,
    given: Collection[str],
    known: Collection[str],
    symbols: Mapping[str, str] = PAPERS_SYMBOLS,
) -> None:
    for name in sorted(set(given).difference(known), key=str):
        spelt = symbols.get(name, "")
        advice = (
            f"; write {spelt}" if spelt.split("=")[0] in known else f". {suggestion(name, known)}"
        )
        raise TypeError(f"{owner} has no option {brief(name)}{advice}")


def given(**options: Any) -> dict[str, Any]:
    """Return the options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} is {brief(value)}; give True or False")
    return bool(value)


def whole(name: str, value: object, low: int, high: int = 2**62) -> int:
    # Environments call this at every step.
    if type(value) is int and low <= value <= high:
        return value
    if not isinstance(value, int | np.integer) or isinstance(value, bool):
        raise TypeError(f"{name} is {brief(value)}; give an integer")
    if not low <= value <= high:
        bound = f"of at least {low}" if value < low else f"of at most {high}"
        raise ValueError(f"{name} is {value}; give an integer {bound}")
    return int(value)


def number(
    name: str, value: Any, low: float = -_core.max_magnitude, high: float = _core.max_magnitude
) -> float:
    if isinstance(value, np.generic | np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, Real):
        raise TypeError(f"{name} is {brief(value)}; give a number")
    if not (value >= low and value <= high):  # type: ignore[operator]
        raise ValueError(f"{name} is {brief(value)}; give a finite number from {low:g} to {high:g}")
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"{name} is {brief(value)}; give a number that fits a float") from None


def is_list(value: object) -> bool:
    """Whether the value is an ordered collection, and not text."""
    if type(value) is list or type(value) is tuple:
        return True
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Set | Mapping)


def numbers(name: str, value: Any) -> float | tuple[float, ...]:
    """Return one number, or a list of them in a form that cannot change."""
    return tuple(number(name, each) for each in value) if is_list(value) else number(name, value)


def per_pair(name: str, value: Any, pairs: int) -> list[float]:
    """Return one number, or one for each pair of layers."""
    if not is_list(value):
        return [number(name, value)]
    if len(value) != pairs:
        raise ValueError(
            f"{name} is {brief(value)}; give one number, or a list with one for each pair of "
            f"layers, of which the memory has {pairs}"
        )
    return [number(name, each) for each in value]


def total_reward(reward: Any) -> float:
    """Return a reward, or the sum of its parts."""
    parts = reward if type(reward) is not float and is_list(reward) else [reward]
    return sum(number("the reward", part) for part in parts)


def seed_or_entropy(seed: object) -> int:
    return secrets.randbits(64) if seed is None else whole("seed", seed, 0, 2**64 - 1)


def instance(name: str, value: object, *kinds: type) -> None:
    if not isinstance(value, kinds):
        raise TypeError(f"{name} is {brief(value)}; give a {' or '.join(map(_public_name, kinds))}")


def _public_name(kind: type) -> str:
    """Name a class by the outermost package that has it."""
    packages = itertools.accumulate(kind.__module__.split("."), "{}.{}".format)
    home = next((p for p in packages if kind.__name__ in dir(sys.modules[p])), kind.__module__)
    return f"{home}.{kind.__name__}"
