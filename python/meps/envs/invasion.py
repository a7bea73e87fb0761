"""The paper's two invasion games. One round is one episode."""

from gymnasium.spaces import Discrete, MultiDiscrete

from meps import _core
from meps._util import checks
from meps.envs.native import NativeEnv


class InvasionGame(NativeEnv):
    """The Invasion Game With Distraction, from section V.1 of the mePS paper.

    The attacker shows two observables that matter, and some that do not. The door (first + second)
    mod ``doors`` pays 1, and any other -10. One round is one episode.

    Args:
        values: How many values each observable has.
        distractors: How many observables have no bearing on the right door.
        doors: How many actions there are.
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(
        self, *, values: int = 10, distractors: int = 1, doors: int = 2, render_mode: None = None
    ) -> None:
        values = checks.whole("values", values, 1, _core.max_clips)
        distractors = checks.whole("distractors", distractors, 0, _core.max_groups - 3)
        doors = checks.whole("doors", doors, 1, _core.max_clips)
        shown = MultiDiscrete([values] * (2 + distractors))
        sizes = (values, distractors, doors)
        super().__init__(
            shown, Discrete(doors), _core.InvasionGame, *sizes, render_mode=render_mode
        )


class DeceptiveInvasionGame(NativeEnv):
    """The Deceptive Invasion Game, from section V.2 of the mePS paper.

    The first observable announces one of ten doors, the second is a number from 10 to 13, and the
    third only distracts. If the first two have an even sum, the announced door pays 2 and any other
    -11. If the sum is odd, the next door (0 follows 9) pays 2, the announced one -11 and any other
    -10. One round is one episode.

    Args:
        render_mode: It must be None, as the task draws nothing.
    """

    def __init__(self, *, render_mode: None = None) -> None:
        shown = MultiDiscrete([10, 4, 10], start=[0, 10, 0])
        super().__init__(shown, Discrete(10), _core.DeceptiveInvasionGame, render_mode=render_mode)
