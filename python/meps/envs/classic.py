"""The two tasks on which classic Projective Simulation is usually checked."""

from gymnasium.spaces import Discrete, MultiDiscrete

from meps import _core
from meps.envs.native import NativeEnv


class PlainInvasionGame(NativeEnv):
    """The invasion game of classic Projective Simulation.

    One of two signs shows the door that will be attacked. That door pays 1, and the other 0. One
    round is one episode.

    Args:
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, render_mode: None = None) -> None:
        super().__init__(Discrete(2), Discrete(2), _core.PlainInvasionGame, render_mode=render_mode)


class GridWorld(NativeEnv):
    """A maze of 6 by 9 cells, whose goal pays 1 and is 14 steps from the start.

    The observation is (row, column), and the actions are up, down, left and right. A bump into a
    wall counts as a step, and there is no time limit::

        . . . . . . . # G
        . . # . . . . # .
        S . # . . . . # .
        . . # . . . . . .
        . . . . . # . . .
        . . . . . . . . .

    Args:
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, render_mode: None = None) -> None:
        cells = MultiDiscrete([6, 9])
        super().__init__(cells, Discrete(4), _core.GridWorld, render_mode=render_mode)
