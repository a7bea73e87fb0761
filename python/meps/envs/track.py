"""A race track in the first person, as in ToyArchitecture's section VI-E."""

import math
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from meps._util import checks
from meps.envs.base import PlainEnv

_LAP = 500
_HALF_WIDTH = 3.0
_STEERING, _SHARPEST = 0.2, 0.1
"""The most that the car, and the road, turn in one step, in radians."""
_DEPTHS = np.array([9, 7, 5, 4, 3, 2, 1, 0])
"""How many steps ahead each row of the picture looks."""
_COLUMNS = 16
_PIXELS = (_DEPTHS[:, None] + 6) * 1.6 / _COLUMNS
_SIDEWAYS = _PIXELS * (np.arange(_COLUMNS) - (_COLUMNS - 1) / 2)


class RaceTrack(PlainEnv):
    """A car that is steered at constant speed along a winding road, from -1 (left) to 1 (right).

    The observation is a picture of 8 by 16 pixels, in which the road is bright. A step on the road
    pays 1. Leaving it pays -10 and ends the episode, and a lap of 500 steps truncates it.

    Args:
        track: The number of a road to drive in every episode, from a random point of its lap. By
            default each episode has a new road.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, track: int | None = None, render_mode: None = None) -> None:
        picture = Box(0, 1, (len(_DEPTHS), _COLUMNS), np.float32)
        super().__init__(picture, Box(-1, 1, (1,), np.float32), render_mode)
        self._track = None if track is None else checks.whole("track", track, 0, 2**64)
        self._start()

    def _start(self) -> NDArray[np.float32]:
        random = self.np_random if self._track is None else np.random.default_rng(self._track)
        waves, phases = random.integers(2, 12, 4), random.uniform(0, 2 * np.pi, 4)
        along = (self.np_random.integers(_LAP) + np.arange(_LAP))[:, None]
        bends = np.sin(2 * np.pi * waves * along / _LAP + phases).sum(axis=1)
        self._bends = np.tile(_SHARPEST * bends / np.abs(bends).max(), 2)
        self._steps, self._offset, self._heading = 0, 0.0, 0.0
        return self._view()

    def step(self, action: Any) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        steer = min(max(checks.number("the action", np.asarray(action)), -1), 1)
        self._heading += _STEERING * steer - float(self._bends[self._steps % _LAP])
        self._offset += math.sin(self._heading)
        self._steps += 1
        is_off = abs(self._offset) > _HALF_WIDTH
        return self._view(), -10.0 if is_off else 1.0, is_off, self._steps >= _LAP, {}

    def teacher(self) -> NDArray[np.float32]:
        """Return the steering of a driver who knows the road, for demonstrations."""
        turn = self._bends[self._steps % _LAP] - 0.06 * self._offset - 0.45 * self._heading
        return np.array([min(max(turn / _STEERING, -1), 1)], np.float32)

    def _view(self) -> NDArray[np.float32]:
        at = self._steps % _LAP
        directions = np.cumsum(self._bends[at : at + _DEPTHS[0]]) - self._heading
        middle = np.append(0, np.cumsum(np.sin(directions)))[_DEPTHS, None] - self._offset
        inside = (_HALF_WIDTH - np.abs(_SIDEWAYS - middle)) / _PIXELS + 0.5
        view: NDArray[np.float32] = inside.clip(0, 1).astype(np.float32)
        return view
