"""Writes the C functions that call a user's compiled ones, and check and store their results."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from meps import _core
from meps._compiled import rng
from meps._compiled.blueprint import INTEGER, SINGLE, WHOLE, Blueprint

_NUMBER = (types.Integer, types.Float, types.Boolean)
_SIGNATURE = types.int32(types.CPointer(types.int64))
_FRAME = {
    "address": types.float64,
    "random": types.uint64,
    "action": types.int64,
    "integers": types.int64,
    "reals": types.float64,
    "mask": types.uint8,
}
"""The pointers of the core's Program::Frame, which lie between the state's size and the reward."""


class Compiled(NamedTuple):
    function: Any
    result: Any
    """The type that it returns."""


def action_type(blueprint: Blueprint) -> Any:
    parts = [types.int64 if each.kind == INTEGER else types.float64 for each in blueprint.acted]
    return parts[0] if len(parts) == 1 else types.Tuple(parts)


def of_reset(blueprint: Blueprint, reset: Compiled, mask: Compiled | None) -> Any:
    call = ["seen, status = function(state, as_rng(random)), 0"]
    return _entry(blueprint, "reset", reset, call, mask)


def of_step(blueprint: Blueprint, step: Compiled, mask: Compiled | None) -> Any:
    result = step.result
    is_triple = isinstance(result, types.BaseTuple) and len(result) == 3
    if not (is_triple and isinstance(result[1], _NUMBER) and isinstance(result[2], _NUMBER)):
        raise TypeError(f"step returns {result}; return (observation, reward, terminated)")
    words = ", ".join(
        f"action[{at}]" if each.kind == INTEGER else f"as_real(action[{at}])"
        for at, each in enumerate(blueprint.acted)
    )
    call = [
        f"seen, paid, ends = function(state, ({words}), as_rng(random))",
        f"reward, status = float64(paid), {'ends' if blueprint.gives_status else 'int(ends != 0)'}",
        f"if not abs(reward) <= {_core.max_magnitude}: return 0",
        f"to_address(frame)[{len(_FRAME) + 1}] = reward",
    ]
    return _entry(blueprint, "step", Compiled(step.function, result[0]), call, mask)


def _entry(
    blueprint: Blueprint, role: str, own: Compiled, call: list[str], mask: Compiled | None
) -> Any:
    """The text holds nothing of the user's but numbers."""
    counters = itertools.count(), itertools.count()
    table = [(*each[1:], next(counters[each.kind == INTEGER])) for each in blueprint.observed]
    columns = [np.array(column) for column in zip(*table, strict=True)]

    def put(value: str, at: Any) -> str:
        # Constants fold away, and also compile more quickly than arrays.
        limits = f"KINDS[{at}], LOWS[{at}], HIGHS[{at}], PLACES[{at}]"
        if isinstance(at, int):
            kind, low, high, place = table[at]
            limits = f"{kind}, {float(low)!r}, {float(high)!r}, {place}"
        return f"if not put({value}, {limits}, integers, reals): return 0"

    body = [*call, *_for_each(f"{role}'s observation", "seen", own.result, len(table), put)]
    if mask:
        flag = "mask[{1}] = {0} != 0; allows |= {0} != 0".format
        body += ["flags, allows = mask_of(state), False"]
        body += _for_each("the mask", "flags", mask.result, blueprint.mask_size, flag)
        body += ["if not allows and status == 0: return 0"]
    source = [
        "def entry(frame):",
        *(f"    {name} = to_{name}(frame[{at}])" for at, name in enumerate(_FRAME, 1)),
        "    state = carray(address, frame[0])",
        "    try:",
        *(f"        {line}" for line in body),
        "        return 1 + status",
        "    except Exception:",
        "        return 0",
    ]
    scope = dict(zip(("KINDS", "LOWS", "HIGHS", "PLACES"), columns, strict=True)) | {
        **{"function": own.function, "mask_of": mask and mask.function, "put": _put},
        **{"as_rng": rng.as_rng, "as_real": _as_real, "carray": numba.carray, "inf": np.inf},
        **{f"to_{name}": _pointer_to(kind) for name, kind in _FRAME.items()},
        "float64": np.float64,
    }
    exec("\n".join(source), scope)
    return numba.cfunc(_SIGNATURE, forceinline=True)(scope["entry"])


def _for_each(
    what: str, name: str, kind: Any, count: int, statement: Callable[[str, Any], str]
) -> Iterator[str]:
    """Yield code that runs `statement(number, position)` for each number of a variable."""
    if isinstance(kind, _NUMBER) and count == 1:
        yield statement(name, 0)
    elif isinstance(kind, types.BaseTuple) and len(kind) == count and _are_numbers(kind):
        yield from (statement(f"{name}[{at}]", at) for at in range(count))
    elif isinstance(kind, types.Array | types.List) and _are_numbers([kind.dtype]):
        yield f"flat_{name} = {name}{'.ravel()' * (getattr(kind, 'ndim', 1) != 1)}"
        yield f"if len(flat_{name}) != {count}: return 0"
        yield f"for at in range({count}):"
        yield f"    {statement(f'flat_{name}[at]', 'at')}"
    else:
        wanted = "a number" if count == 1 else f"a tuple of {count:,} numbers"
        raise TypeError(f"{what} is of the type {kind}; return {wanted}")


def _are_numbers(kinds: Iterable[Any]) -> bool:
    return all(isinstance(each, _NUMBER) for each in kinds)


@functools.cache
def _pointer_to(kind: Any) -> Any:
    """Return a cast from an address, or from another pointer."""
    target = types.CPointer(kind)

    def typed(context: Any, source: Any) -> Any:
        def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            cast = builder.inttoptr if isinstance(source, types.Integer) else builder.bitcast
            return cast(arguments[0], context.get_value_type(target))

        return target(source), lowered

    return intrinsic(typed)


@intrinsic
def _as_real(context: Any, word: Any) -> Any:
    def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float64))

    return types.float64(types.int64), lowered


@register_jitable(forceinline=True)
def _put(
    value: Any, kind: int, low: float, high: float, place: int, integers: Any, reals: Any
) -> bool:
    """Write a number of the observation. Its constants fold away once this is inlined."""
    stored = float(np.float32(value)) if kind == SINGLE else np.float64(value)
    if not low <= stored <= high or (kind <= WHOLE and value - np.int64(value) != 0):
        return False
    if kind == INTEGER:
        integers[place] = value
    else:
        reals[place] = stored
    return True
