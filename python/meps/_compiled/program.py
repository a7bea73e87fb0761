"""Compiles a blueprint to the two functions that the core calls, once in a process."""

import functools
import inspect
import linecache
import os
import re
import threading
from collections.abc import Hashable
from typing import Any

import cloudpickle
import numba
from numba import types
from numba.extending import type_callable

from meps import _core
from meps._compiled import entries, failures, functions, rng
from meps._compiled.blueprint import INTEGER, Blueprint
from meps._util.attributes import Immutable

_jit = functools.partial(numba.njit, boundscheck=True, forceinline=True, no_cpython_wrapper=True)
_STATE = types.float64[::1]

_known: dict[Hashable, "Program"] = {}
"""They are never dropped, as the core holds their addresses."""
_compiling = threading.Lock()


class Program(Immutable):
    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self._explain = functools.partial(failures.explain, blueprint)
        mask = blueprint.mask and _compiled("mask", blueprint.mask, _STATE)
        reset = _compiled("reset", blueprint.reset, _STATE, rng.RNG)
        step = _compiled("step", blueprint.step, _STATE, entries.action_type(blueprint), rng.RNG)
        self._step = entries.of_step(blueprint, step, mask)
        self._reset = entries.of_reset(blueprint, reset, mask)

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


def _compiled(role: str, function: Any, *arguments: Any) -> entries.Compiled:
    compiled = functions.with_helpers(function, _jit)
    rest = list(inspect.signature(function).parameters.values())[len(arguments) :]
    try:
        compiled.compile((*arguments, *(types.Omitted(each.default) for each in rest)))
    except Exception as error:
        raise ValueError(_shortened(role, function, str(error) or repr(error))) from None
    return entries.Compiled(compiled, compiled.nopython_signatures[0].return_type)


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
    if "build_map" in message:
        reason = "It makes a dict. There is no info: step returns (observation, reward, terminated)"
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
