"""Refuses an agent that was made for another environment, where nothing else would notice."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple

from meps import checks
from meps.agent import classical_part, spaces_of
from meps.cases.spaces import CaseSpace, ClassSpace


def require_match(agent: Any, env: gym.Env[Any, Any]) -> None:
    # An `act` of the user's own may translate between the two.
    home = getattr(getattr(type(agent), "act", None), "__module__", None) or ""
    if home.partition(".")[0] not in ("meps", "meps_quantum"):
        return
    shown = getattr(env, "observation_space", None)
    if (made_for := spaces_of(agent)) is None:
        if classical_part(agent) and isinstance(
            shown, Box | Discrete | MultiBinary | MultiDiscrete
        ):
            raise ValueError(
                "the agent has no coupling, and so takes clip names where the environment gives "
                "numbers; make it with coupling=meps.Coupling(env)"
            )
        return
    observed, acted = made_for
    if not _takes(env.action_space, acted):
        raise ValueError(
            f"the agent acts in {checks.brief(acted)}, but the environment's action space is "
            f"{checks.brief(env.action_space)}; make an agent for this environment"
        )
    if isinstance(observed, CaseSpace) and isinstance(shown, CaseSpace) and observed != shown:
        raise ValueError(
            "the agent was made for a table with other columns, words or bins, so its clips would "
            "mean something else here; make an agent for this table"
        )


def _takes(theirs: Any, ours: Any) -> bool:
    """Whether our actions are theirs, whatever the types of their numbers."""
    match theirs, ours:
        case ClassSpace(), ClassSpace():
            return bool(theirs == ours)
        case Discrete(), Discrete():
            return bool(theirs.n == ours.n and theirs.start == ours.start)
        case MultiDiscrete(), MultiDiscrete():
            return np.array_equal([theirs.nvec, theirs.start], [ours.nvec, ours.start])
        case MultiBinary(), MultiBinary():
            return bool(theirs.shape == ours.shape)
        case Box(), Box() if theirs.shape == ours.shape:
            bounds = np.array([theirs.low, ours.low, ours.high, theirs.high], float)
            # One bound may differ between float32 and float64.
            return bool(((bounds[:-1] <= bounds[1:]) | np.isclose(bounds[:-1], bounds[1:])).all())
        case Tuple(), Tuple():
            return len(theirs) == len(ours) and all(map(_takes, theirs, ours))
        case Dict(), Dict():
            return theirs.keys() == ours.keys() and all(_takes(theirs[k], ours[k]) for k in ours)
    return False
