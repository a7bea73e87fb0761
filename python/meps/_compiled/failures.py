"""Says why a compiled function has failed, by repeating that one call in Python."""

import traceback
from typing import Any, NoReturn

import numpy as np

from meps import _core
from meps._compiled.blueprint import Blueprint
from meps._compiled.rng import Rng
from meps._util import checks
from meps._util.originals import is_ours


def explain(
    blueprint: Blueprint, is_reset: bool, before: list[float], words: list[int], action: list[int]
) -> NoReturn:
    state, rng = np.array(before), Rng(words)
    try:
        # The generator's integers wrap round. Compiled code would also raise on a division by 0.
        with np.errstate(over="ignore", invalid="ignore", divide="raise"):
            if is_reset:
                seen, reward, ends = blueprint.reset(state, rng), 0, False
            else:
                seen, reward, ends = blueprint.step(state, blueprint.action(action), rng)
            flags = blueprint.mask and np.ravel(blueprint.mask(state))
    except Exception as error:
        steps = traceback.walk_tb(error.__traceback__)
        own = [each for each in steps if not is_ours(each[0].f_globals.get("__name__", ""))]
        (frame,) = traceback.StackSummary.extract(iter(own[-1:])) or [None]
        where = f" in line {frame.lineno} of {frame.filename} ({frame.line})" if frame else ""
        name = frame.name if frame else "the task"
        raise ValueError(f"{name} raised {type(error).__name__}{where}: {error}") from error
    role = "the reset" if is_reset else f"a step with the action {blueprint.action(action)}"
    fault = _fault(blueprint, seen, reward, None if ends else flags)
    # A world keeps its players' rewards, their number and four more after the user's state.
    own_state = before[: -5 - int(before[-5])] if blueprint.gives_status else before
    raise ValueError(f"after {role} from the state {checks.brief(own_state)}, {fault}")


def _fault(blueprint: Blueprint, seen: Any, reward: float, flags: Any) -> str:
    if not abs(reward) <= _core.max_magnitude:
        return f"the reward is {reward}; give a finite number"
    values = np.ravel(np.array(seen, float)).tolist()
    if len(values) != len(blueprint.observed):
        return f"the observation has {len(values)} numbers, and its space {len(blueprint.observed)}"
    for number, value in zip(blueprint.observed, values, strict=True):
        if fault := number.fault(int(value) if value.is_integer() else value):
            return f"the observation is outside its space: {fault}"
    if flags is not None and len(flags) != blueprint.mask_size:
        return f"the mask has {len(flags)} flags, and there are {blueprint.mask_size} actions"
    if flags is not None and not flags.any():
        return "the mask allows no action; allow at least one"
    return (
        "the compiled code has failed, though Python gets through; look for a division of 0 by 0, "
        "and for integers that pass 64 bits"
    )
