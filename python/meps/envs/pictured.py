"""The Invasion Game With Distraction, seen only as noisy pictures."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from meps._util import checks
from meps.envs.base import PlainEnv

_FONT = """
.###. ..#.. .###. ####. #..#. ##### ..##. ##### .###. .####
#...# .##.. #...# ....# #..#. #.... .#... ....# #...# #...#
#...# #.#.. ....# ....# #..#. ####. #.... ...#. .#.#. #...#
#...# ..#.. ...#. ..##. ##### ....# ####. ..#.. ..#.. .####
#...# ..#.. ..#.. ....# ...#. ....# #...# .#... .#.#. ....#
#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ...#.
.###. ##### ##### ####. ...#. .###. .###. .#... .###. .##..
"""
_DIGITS = np.pad(
    np.array([[list(row) for row in line.split()] for line in _FONT.split("\n")[1:-1]]) == "#",
    [(1, 1), (0, 0), (1, 1)],
)
"""By row, digit and column."""


class PicturedInvasionGame(PlainEnv):
    """The invasion game with its three observables shown as a noisy picture of digits.

    The picture has 9 by 21 pixels, under Gaussian noise that is clipped to between 0 and 1. The
    door (first + second) mod 2 pays 1, and the other -10. One round is one episode, whose last
    observation is the same digits under new noise.

    Args:
        noise: The standard deviation of the noise, where ink is 1 and paper 0.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, noise: float = 0.3, render_mode: None = None) -> None:
        rows, _, columns = _DIGITS.shape
        super().__init__(Box(0, 1, (rows, 3 * columns), np.float32), Discrete(2), render_mode)
        self._noise = checks.number("noise", noise, 0, 100)
        self._shown = np.zeros(3, np.int64)

    def _start(self) -> NDArray[np.float32]:
        self._shown = self.np_random.integers(10, size=3)
        return self._picture()

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        is_right = checks.whole("the action", action, 0, 1) == self._shown[:2].sum() % 2
        return self._picture(), 1.0 if is_right else -10.0, True, False, {}

    def _picture(self) -> NDArray[np.float32]:
        ink = _DIGITS[:, self._shown].reshape(len(_DIGITS), -1)
        noise = self._noise * self.np_random.standard_normal(ink.shape, np.float32)
        picture: NDArray[np.float32] = (ink + noise).clip(0, 1)
        return picture
