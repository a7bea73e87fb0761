"""A user's function with all that it uses, fixed as numba will see it."""

import dis
import enum
import inspect
import itertools
import random
import sys
import types
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import cloudpickle
import numpy as np

from meps._util import checks

_LIBRARIES = {*sys.stdlib_module_names, "numba", "numpy", "scipy"} - {"__main__"}
_OF_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_DATA = (int, float, complex, str, tuple, np.generic, np.ndarray)


def _is_library(name: str | None) -> bool:
    return (name or "").partition(".")[0] in _LIBRARIES


def _own_function(value: Any) -> types.FunctionType | None:
    """Return the Python code of a user's function, even if they have given it to numba."""
    plain = getattr(value, "py_func", value)
    if not isinstance(plain, types.FunctionType):
        return None
    return None if _is_library(plain.__module__) else plain


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from _instructions(each)


def _used(function: types.FunctionType) -> dict[str, Any]:
    """Return the values of the global and enclosing variables that it reads."""
    code = function.__code__
    names = {each.argval for each in _instructions(code) if each.opname == "LOAD_GLOBAL"}
    found = {
        name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())
    }
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    return found | {name: cell.cell_contents for name, cell in cells}


def rebuilt(function: types.FunctionType, change: Callable[[Any], Any]) -> types.FunctionType:
    """Return a copy that has `change(value)` for each value that it uses, within modules too."""
    code = function.__code__
    attributes = {each.argval for each in _instructions(code) if each.opname in _OF_ATTRIBUTES}

    def changed(value: Any, outer: tuple[Any, ...] = ()) -> Any:
        if not isinstance(value, types.ModuleType) or _is_library(value.__name__) or value in outer:
            return change(value)
        # Under its own name, it would be pickled as the module that it was.
        twin = types.ModuleType(f"{value.__name__.removesuffix(' (frozen)')} (frozen)")
        for name in attributes & vars(value).keys():
            setattr(twin, name, changed(vars(value)[name], (*outer, value)))
        return twin

    used = {name: changed(value) for name, value in _used(function).items()}
    cells = tuple(types.CellType(used.pop(name)) for name in code.co_freevars)
    used["__name__"] = function.__module__ or "__main__"
    twin = types.FunctionType(code, used, function.__name__, function.__defaults__, cells)
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def frozen(role: str, given: Any, arguments: str) -> Any:
    """Return a copy that later changes to its variables and helpers do not reach."""
    if (function := _own_function(given)) is None:
        raise TypeError(f"{role} is {checks.brief(given)}; give a plain function")
    try:
        inspect.signature(function).bind(*arguments.split())
    except TypeError:
        own = f"{function.__name__}{inspect.signature(function)}"
        raise TypeError(f"{role} is {own}; give a function of ({arguments})") from None
    return _frozen(role, function, ())


def _frozen(role: str, function: types.FunctionType, callers: tuple[Any, ...]) -> Any:
    if function in callers:
        raise ValueError(f"{role} calls {function.__name__} within itself; write that as a loop")
    _require_no_other_randomness(function)

    def fixed(value: Any) -> Any:
        if own := _own_function(value):
            return _frozen(role, own, (*callers, function))
        return value.copy() if isinstance(value, np.ndarray) else value

    return rebuilt(function, fixed)


def with_helpers(function: types.FunctionType, wrap: Callable[[Any], Any]) -> Any:
    """Return `wrap(function)`, in which each helper is wrapped too."""
    return wrap(rebuilt(function, lambda v: with_helpers(v, wrap) if _own_function(v) else v))


def _reached(function: types.FunctionType) -> Iterator[tuple[Any, int | None]]:
    """Yield what it reads from outside, with the modules' attributes, and the line of each."""
    used, value = _used(function), None
    for each in _instructions(function.__code__):
        if each.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            value = used.get(each.argval)
        elif each.opname in _OF_ATTRIBUTES and isinstance(value, types.ModuleType):
            value = getattr(value, each.argval, None)
        else:
            value = None
        if value is not None:
            yield value, each.positions and each.positions.lineno


def _require_no_other_randomness(function: types.FunctionType) -> None:
    """numba would give each thread a stream of its own, which no seed reaches."""
    generators = random.Random | np.random.RandomState | np.random.Generator
    for value, line in _reached(function):
        is_module = value is random or value is np.random
        if is_module or isinstance(getattr(value, "__self__", value), generators):
            raise ValueError(
                f"{function.__name__} draws from another generator in line {line} of "
                f"{function.__code__.co_filename}; use its argument rng, which the seed reaches"
            )


def fingerprint(function: types.FunctionType) -> Hashable:
    """It is equal for two functions that would compile to the same code."""

    def of(value: Any) -> Hashable:
        if own := _own_function(value):
            return fingerprint(own)
        if isinstance(value, enum.EnumType):
            return repr(value), *map(repr, value)
        if isinstance(value, type):
            return repr(value), getattr(value, "_fields", None)
        return cloudpickle.dumps(value) if isinstance(value, _DATA) else repr(value)

    values = itertools.chain(
        (value for value, _ in _reached(function)), function.__defaults__ or ()
    )
    return function.__code__, *map(of, values)
