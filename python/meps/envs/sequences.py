"""Deterministic tasks of fixed length, in which few sequences of actions are rewarded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from meps._util import checks
from meps.envs.base import PlainEnv


class CombinationLock(PlainEnv):
    """A lock whose dials are set one after the other. The right combination pays 1.

    The observation is the number of the next dial, and the action sets it. Nothing is revealed
    before the last dial, so a random episode wins with the probability 1 / positions^dials. The
    task is deterministic and its episodes have one length, as `meps_quantum.HybridAgent` needs.

    Args:
        dials: The number of steps in an episode.
        positions: The number of actions.
        combination: The right position of each dial. By default dial i has (i + 1) mod positions.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(
        self,
        *,
        dials: int = 3,
        positions: int = 4,
        combination: Sequence[int] | None = None,
        render_mode: None = None,
    ) -> None:
        dials = checks.whole("dials", dials, 1, 10**6)
        self._last = last = checks.whole("positions", positions, 2, 10**6) - 1
        super().__init__(Discrete(dials), Discrete(last + 1), render_mode)
        if combination is None:
            combination = [(dial + 1) % (last + 1) for dial in range(dials)]
        if not checks.is_list(combination) or len(combination) != dials:
            raise ValueError(
                f"combination is {checks.brief(combination)}; give a position for each of the "
                f"{dials} dials"
            )
        self._combination = [checks.whole("a position", each, 0, last) for each in combination]
        self._dial, self._fits = 0, True

    def _start(self) -> int:
        self._dial, self._fits = 0, True
        return 0

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self._fits &= _whole(action, self._last) == self._combination[self._dial]
        if self._dial == len(self._combination) - 1:
            return self._dial, float(self._fits), True, False, {}
        self._dial += 1
        return self._dial, 0.0, False, False, {}


class OpenMaze(PlainEnv):
    """A square with no inner walls. Reaching the far corner in the fewest steps pays 1.

    Every episode has 2 (side - 1) steps. The observation is the cell's number, row by row, and the
    actions are up, down, left and right. A bump counts as a step. Like `CombinationLock`, it suits
    `meps_quantum.HybridAgent`.

    Args:
        side: The number of cells along one side.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, side: int = 5, render_mode: None = None) -> None:
        self._last = last = checks.whole("side", side, 2, 1000) - 1
        super().__init__(Discrete((last + 1) ** 2), Discrete(4), render_mode)
        self._row = self._column = self._steps = 0

    def _start(self) -> int:
        self._row = self._column = self._steps = 0
        return 0

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        last, (down, right) = self._last, ((-1, 0), (1, 0), (0, -1), (0, 1))[_whole(action, 3)]
        self._row = row = min(max(self._row + down, 0), last)
        self._column = column = min(max(self._column + right, 0), last)
        self._steps += 1
        is_over = self._steps >= 2 * last
        return row * (last + 1) + column, float(row == column == last), is_over, False, {}


def _whole(action: Any, highest: int) -> int:
    action = action[()] if isinstance(action, np.ndarray) else action
    return checks.whole("the action", action, 0, highest)
