"""Compiles a blueprint to the two functions that the core calls, once in a process."""

import functools
import linecache
import os
import re
import threading
from collections.abc import Hashable, Iterator
from typing import Any

import cloudpickle
import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable, type_callable

from meps import _core
from meps._compiled import failures, functions, rng
from meps._compiled.blueprint import INTEGER, SINGLE, WHOLE, Blueprint
from meps._util.attributes import Immutable

_jit = functools.partial(numba.njit, boundscheck=True, forceinline=True, no_cpython_wrapper=True)
_NUMBER = (types.Integer, types.Float, types.Boolean)
_STATE = types.float64[::1]
_POINTED = ("float64", "uint64", "int64", "int64", "float64", "uint8", "float64")
_SIGNATURE = types.int32(types.int64, *(types.CPointer(getattr(types, each)) for each in _POINTED))

_known: dict[Hashable, "Program"] = {}
"""They are never dropped, as the core holds their addresses."""
_compiling = threading.Lock()


class Program(Immutable):
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._explain = functools.partial(failures.explain, blueprint)
        mask = blueprint.mask and _compiled("mask", blueprint.mask, (_STATE,))
        self._reset, self._step = (_entry(blueprint, role, mask) for role in ("reset", "step"))

    def task(self, state: Any, time_limit: int) -> _core.CompiledTask:
        blueprint = self.blueprint
        integers = [each for each in blueprint.observed if each.kind == INTEGER]
        ranges = [
            [(int(n.low), int(n.high - n.low) + 1) if n.kind == INTEGER else (0, 1) for n in each]
            for each in (integers, blueprint.acted)
        ]
        sizes = len(blueprint.observed) - len(integers), blueprint.mask_size
        code = self._reset.address, self._step.address, self._explain
        return _core.CompiledTask(*code, ranges[0], ranges[1], *sizes, state, time_limit)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (cloudpickle.dumps(self.blueprint),)


def program_for(blueprint: Blueprint) -> Program:
    key = blueprint.key()
    with _compiling:
        if key not in _known:
            _known[key] = Program(blueprint)
        return _known[key]


@functools.cache
def _unpickled(blueprint: bytes) -> Program:
    return program_for(cloudpickle.loads(blueprint))


def _compiled(role: str, function: Any, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    """Return the compiled function, and the type that it returns."""
    compiled = functions.with_helpers(function, _jit)
    try:
        compiled.compile(arguments)
    except Exception as error:
        raise ValueError(_shortened(role, function, str(error) or repr(error))) from None
    return compiled, compiled.nopython_signatures[0].return_type


def _shortened(role: str, function: Any, message: str) -> str:
    """Keep of numba's message the innermost reason, and the user's line that it is about."""
    lines = [each.strip() for each in re.sub(r"\x1b\[[\d;]*m", "", message).splitlines()]
    reasons = (each for each in lines if each and "Failed in " not in each)
    telling = r"Untyped global|Unknown attribute|Can't unify|Cannot unify|opcode"
    reason = next((each for each in lines if re.search(telling, each)), next(reasons, ""))
    reason = re.sub(
        r"Function\(<[\w -]*?(?:function|class|ufunc) '?([\w.]+).*?>\)", r"\1", reason
    ).rstrip(":.")
    if signature := next((each for each in lines if each.startswith(">>> ")), ""):
        reason += f" {signature[4:]}" * reason.endswith("signature")
    if "of type rng" in reason or ", 'integers')" in reason:
        reason += f" (rng has {', '.join(rng.METHODS)}, each for one number)"
    code = function.__code__
    places = re.findall(r'File "(.+?)", line (\d+)', message)
    own = (each for each in places if not re.search(r"numba/|meps/_compiled", each[0]))
    file, line = next(own, (code.co_filename, code.co_firstlineno))
    file = os.path.abspath(file) if os.path.exists(file) else file  # noqa: PTH100, PTH110
    source = linecache.getline(file, int(line)).strip()
    return f"{role} cannot be compiled, in line {line} of {file}: {source}\n{reason[:400]}"


@type_callable(float)
def _float_of_truth(context: Any) -> Any:
    """numba lacks it, and rewards are often written so."""
    return lambda value: types.float64 if isinstance(value, types.Boolean) else None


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


def _items(role: str, what: str, name: str, kind: Any, count: int) -> Iterator[tuple[str, str]]:
    """Yield the code that visits each number of a value, and an expression for that number."""
    if isinstance(kind, _NUMBER) and count == 1:
        yield "for i in range(1):", name
    elif (
        isinstance(kind, types.BaseTuple)
        and len(kind) == count
        and all(isinstance(each, _NUMBER) for each in kind)
    ):
        yield from ((f"for i in range({at}, {at + 1}):", f"{name}[{at}]") for at in range(count))
    elif isinstance(kind, types.Array | types.List) and isinstance(kind.dtype, _NUMBER):
        flat = f"{name}.ravel()" if getattr(kind, "ndim", 1) != 1 else name
        start = f"{name}_flat = {flat}\nif len({name}_flat) != {count}: return 0"
        yield f"{start}\nfor i in range({count}):", f"{name}_flat[i]"
    else:
        wanted = "a number" if count == 1 else f"a tuple of {count:,} numbers"
        raise TypeError(f"{role} returns {kind} as {what}; return {wanted}")


def _entry(blueprint: Blueprint, role: str, mask: Any) -> Any:
    """Return the C function that calls the user's, and checks and writes what that returns."""
    is_integer = [each.kind == INTEGER for each in blueprint.acted]
    if role == "reset":
        function, seen = _compiled(role, blueprint.reset, (_STATE, rng.RNG))
        body = ["seen, status = function(state, as_rng(random)), 0"]
    else:
        parts = [types.int64 if each else types.float64 for each in is_integer]
        action = parts[0] if len(parts) == 1 else types.Tuple(parts)
        function, result = _compiled(role, blueprint.step, (_STATE, action, rng.RNG))
        is_triple = isinstance(result, types.BaseTuple) and len(result) == 3
        if not (is_triple and isinstance(result[1], _NUMBER) and isinstance(result[2], _NUMBER)):
            raise TypeError(f"step returns {result}; return (observation, reward, terminated)")
        status = "ends" if blueprint.gives_status else "int(ends != 0)"
        words = (
            f"action[{i}]" if own else f"as_real(action[{i}])" for i, own in enumerate(is_integer)
        )
        seen, body = (
            result[0],
            [
                f"seen, paid, ends = function(state, ({', '.join(words)}), as_rng(random))",
                f"reward[0], status = paid, {status}",
                f"if not abs(reward[0]) <= {_core.max_magnitude}: return 0",
            ],
        )
    for loop, item in _items(role, "its observation", "seen", seen, len(blueprint.observed)):
        put = f"put({item}, KINDS[i], LOWS[i], HIGHS[i], PLACES[i], integers, reals)"
        body += [*loop.splitlines(), f"    if not {put}: return 0"]
    if mask:
        body += ["flags, allows = mask_of(state), False"]
        for loop, item in _items("mask", "its flags", "flags", mask[1], blueprint.mask_size):
            body += loop.splitlines()
            body += [
                f"    mask[i] = {item} != 0",
                "    allows |= mask[i] != 0",
            ]
        body += ["if not allows and status == 0: return 0"]

    _, kinds, lows, highs = map(np.array, zip(*blueprint.observed, strict=True))
    is_real = np.not_equal(kinds, INTEGER)
    scope = {
        **{"KINDS": kinds, "LOWS": lows.astype(float), "HIGHS": highs.astype(float)},
        "PLACES": np.where(is_real, is_real.cumsum(), (~is_real).cumsum()) - 1,
        **{"function": function, "mask_of": mask and mask[0], "put": _put},
        **{"as_rng": rng.as_rng, "as_real": _as_real, "carray": numba.carray},
    }
    # The text holds nothing of the user's but sizes.
    source = [
        "def entry(size, address, random, action, integers, reals, mask, reward):",
        "    state = carray(address, size)",
        "    try:",
        *(f"        {line}" for line in body),
        "        return 1 + status",
        "    except Exception:",
        "        return 0",
    ]
    exec("\n".join(source), scope)
    return numba.cfunc(_SIGNATURE, forceinline=True)(scope["entry"])
