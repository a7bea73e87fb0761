"""A finite thought space, given by its table of transitions."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from meps._encoding import spaces
from meps._encoding.arrays import array_of
from meps._encoding.labelled import Labelled
from meps._util import checks
from meps.thought.space import Definition, ThoughtSpace


class ThoughtTable(ThoughtSpace):
    """A finite thought space, which looks the next thought state up in a table.

    Args:
        env: The environment, of which only the observation space is kept.
        transitions: The integers ``transitions[thought, action]``. To depend on the observation
            too, the table has an axis for each of the observation's integers before those two.
        states: Names for the thought states. By default they are numbers.
        actions: Names for the thought actions. By default they are "think 0", "think 1" and so on.
        initial: The thought state at the start and after every environment action, or its name.

    Raises:
        ValueError: If an entry is no thought state, or the table does not fit the observation or
            the names.
        TypeError: If ``transitions`` is not a table of integers.

    Example:
        The essay solves XOR with a flag that thinking sets. It has two states, and one action that
        always leads to state 1.

        >>> ThoughtTable(gym.make("meps/XOR-v0"), [[1], [1]]).transition((0, 1), 0, 0)
        1
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        transitions: ArrayLike,
        *,
        states: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
        initial: int | str = 0,
    ) -> None:
        checks.instance("env", env, gym.Env)
        table = array_of(transitions)
        if table.dtype.kind not in "biu" or table.ndim < 2 or not table.size:
            raise TypeError(
                f"transitions is {checks.brief(transitions)}; give integers in a row for each "
                "thought state, with a column for each thought action"
            )
        count, moves = table.shape[-2:]
        if (strays := np.argwhere((table < 0) | (table >= count))).size:
            at = strays[0].tolist()
            raise ValueError(
                f"transitions{at} is {table[*at]}, which is outside the thought space; give a "
                f"thought state from 0 to {count - 1}"
            )
        lookup = Lookup(env.observation_space, table.astype(np.int64))
        for option, names, needed in (("states", states, count), ("actions", actions, moves)):
            if names is not None and not (checks.is_list(names) and len(names) == needed):
                raise ValueError(f"{option} is {checks.brief(names)}; give {needed} names")
        super().__init__(
            gym.spaces.Discrete(count) if states is None else states,
            moves if actions is None else actions,
            initial=initial,
        )
        labels = self.states.labels if isinstance(self.states, Labelled) else None
        lookup.arguments.update(states=labels, actions=self.actions, initial=self._initial)
        self._definition: Lookup = lookup

    def transition(self, observation: Any, thought: Any, action: int) -> int:
        table = self._definition.table_at(observation)
        row = checks.whole("the thought", thought, 0, len(table) - 1)
        return int(table[row, checks.whole("the action", action, 0, len(self.actions) - 1)])


class Lookup(Definition):
    """A `ThoughtTable`'s transitions, by observation."""

    def __init__(self, observed: gym.Space[Any], table: NDArray[np.int64]) -> None:
        super().__init__(observed, {"transitions": table})
        self.table = table
        self.flat = _fitting(observed, list(table.shape[:-2])) if table.ndim > 2 else None
        """None if they are the same for every observation."""

    def table_at(self, observation: Any) -> Any:
        return self.table if self.flat is None else self.table[self.flat.offsets(observation)]


def _fitting(observed: gym.Space[Any], axes: list[int]) -> spaces.Flat:
    flat = spaces.unbinned(observed, "obs")
    if any(factor.cuts is not None for factor in flat.factors):
        raise ValueError(
            "the observation is continuous, so it cannot index transitions; give a table with two "
            "axes, or a ThoughtSpace with a function"
        )
    if axes != (sizes := [factor.size for factor in flat.factors]):
        raise ValueError(
            f"transitions begins with axes of the lengths {axes}; give the observation's, {sizes}, "
            "or none before the thought state's and the thought action's"
        )
    return flat
