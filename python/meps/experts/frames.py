"""An environment's rendered frames as its observations."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps._util import checks

Frame = NDArray[np.uint8]
_MOST_PIXELS = 64 * 64


def is_frame_space(space: gym.Space[Any]) -> bool:
    """Whether `Frames` could have this observation space."""
    is_picture = isinstance(space, gym.spaces.Box) and space.shape[2:] == (3,)
    return is_picture and space == gym.spaces.Box(0, 255, space.shape, np.uint8)


class Frames(gym.ObservationWrapper[Frame, Any, Any], gym.utils.RecordConstructorArgs):
    """Shows what `render` gives, averaged over square blocks. It resets the environment once."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        checks.instance("env", env, gym.Env)
        if env.render_mode != "rgb_array":
            raise ValueError(
                f"the environment's render_mode is {env.render_mode!r}; make it with "
                "render_mode='rgb_array'"
            )
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.ObservationWrapper.__init__(self, env)
        env.reset()
        self._shape = np.shape(np.asarray(env.render()))
        height, width, _ = self._rendered().shape
        self._block = min(math.ceil(math.sqrt(height * width / _MOST_PIXELS)), height, width)
        self._size = (height // self._block, width // self._block)
        self.observation_space = gym.spaces.Box(0, 255, (*self._size, 3), np.uint8)

    def _rendered(self) -> Frame:
        frame = np.asarray(self.env.render())
        if (
            frame.shape != self._shape
            or frame.shape[2:] != (3,)
            or frame.dtype != np.uint8
            or not frame.size
        ):
            raise ValueError(
                f"render() gave {frame.dtype} of shape {frame.shape}; it must give uint8 of shape "
                "(height, width, 3), in one size throughout"
            )
        return frame

    def observation(self, observation: Any) -> Frame:
        (height, width), block = self._size, self._block
        frame = self._rendered()[: height * block, : width * block]
        # Adding slices is several times as fast as a mean over two axes.
        rows = sum((frame[i::block] for i in range(block)), np.uint32(0))
        blocks = sum((rows[:, i::block] for i in range(block)), np.uint32(0))  # type: ignore[index]
        return np.asarray(blocks // block**2, np.uint8)
