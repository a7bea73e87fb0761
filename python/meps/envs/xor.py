"""The smallest task that no linear policy solves."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiDiscrete
from numpy.typing import NDArray

from meps._util import checks
from meps.envs.base import PlainEnv


class XOR(PlainEnv):
    """The smallest task for thought: it shows two bits, and their exclusive or pays 1.

    Either of the two actions ends the episode.

    Args:
        wrong_reward: What the other action pays.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, wrong_reward: float = 0.0, render_mode: None = None) -> None:
        super().__init__(MultiDiscrete([2, 2]), Discrete(2), render_mode)
        self._wrong_reward = checks.number("wrong_reward", wrong_reward)
        self._bits = (0, 0)

    def _start(self) -> NDArray[np.int64]:
        self._bits = divmod(int(self.np_random.integers(4)), 2)
        return np.array(self._bits)

    def step(self, action: Any) -> tuple[NDArray[np.int64], float, bool, bool, dict[str, Any]]:
        first, second = self._bits
        is_right = checks.whole("the action", np.asarray(action)[()], 0, 1) == first ^ second
        return np.array(self._bits), 1.0 if is_right else self._wrong_reward, True, False, {}
