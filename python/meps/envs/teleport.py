"""The grid world of ToyArchitecture's section VI-D."""

import numpy as np
from gymnasium.spaces import Discrete

from meps import _core
from meps.envs.native import NativeEnv

_MAP = ("........", "R.#..#..")
_MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
_FREE = [(r, c) for r, line in enumerate(_MAP) for c, cell in enumerate(line) if cell == "."]
_REWARD = (1, 0)


def _outcomes(cell: int, move: tuple[int, int]) -> list[tuple[float, int, float, bool]]:
    """Return the probability, the next cell and the reward of each, and that none is an end."""
    target = (_FREE[cell][0] + move[0], _FREE[cell][1] + move[1])
    if target == _REWARD:
        return [(1 / len(_FREE), landing, 100.0, False) for landing in range(len(_FREE))]
    return [(1.0, _FREE.index(target) if target in _FREE else cell, 0.0, False)]


class TeleportGrid(NativeEnv):
    """A small grid in which stepping onto R pays 100, and teleports the agent to a random cell.

    The observation is the number of one of the 13 free cells, row by row, and the actions are up,
    down, left and right. It never ends. A random policy earns 0.79 a step, and the best one 20::

        . . . . . . . .
        R . # . . # . .

    Args:
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, render_mode: None = None) -> None:
        cells = len(_FREE)
        table = [[_outcomes(cell, move) for move in _MOVES] for cell in range(cells)]
        spaces, start = (Discrete(cells), Discrete(len(_MOVES))), np.full(cells, 1 / cells)
        super().__init__(*spaces, _core.FiniteMdp, start, table, [], render_mode=render_mode)
