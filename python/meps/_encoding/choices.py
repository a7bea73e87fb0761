"""A discrete action space as one list of actions."""

import itertools
import math
from collections.abc import Hashable
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps._encoding import labels, masks, spaces
from meps._util import checks
from meps._util.attributes import Immutable

MAX_ACTIONS = 2**16


class Choices(Immutable):
    """Numbers the actions from 0. Those of several parts count like digits, the last fastest."""

    def __init__(self, space: gym.Space[Any]) -> None:
        self._flat = spaces.unbinned(space, "action")
        self._labels = labels.Labels(self._flat)
        factors = self._flat.factors
        if any(factor.cuts is not None for factor in factors):
            raise TypeError(
                f"the action space is {checks.brief(space)}, and actions must be discrete here; "
                "wrap the environment in gymnasium.wrappers.DiscretizeAction"
            )
        self._sizes = [factor.size for factor in factors]
        self.size = math.prod(self._sizes)
        if self.size > MAX_ACTIONS:
            raise ValueError(
                f"the action space {checks.brief(space)} has more than {MAX_ACTIONS:,} actions; "
                "offer fewer through a Gymnasium wrapper"
            )
        self.is_one = isinstance(space, gym.spaces.Discrete)
        self.start = factors[0].start if self.is_one else 0
        values = (range(factor.start, factor.start + factor.size) for factor in factors)
        self._rows = list(itertools.product(*values))

    def action(self, number: int) -> Any:
        return self._flat.decode(list(self._rows[number]))

    def key(self, number: int) -> Hashable:
        return self._flat.key(list(self._rows[number]))

    def label(self, number: int) -> str:
        return str(self._flat.factors[0].labels[number] if self.is_one else self.key(number))

    def number(self, action: Any) -> int:
        """Take an action, its key or its label."""
        if isinstance(action, str):
            names = list(map(self.label, range(self.size)))
            bare = action if action in names else action.removeprefix("action=")
            if bare in names or "=" not in bare:
                return names.index(checks.choice("the action", bare, names))
        row = self._flat.encode_key(self._labels.value(action))
        offsets = map(spaces.Factor.offset, self._flat.factors, row)
        return int(np.ravel_multi_index(tuple(offsets), self._sizes))

    def allowed(self, mask: Any) -> NDArray[np.int8]:
        """Return 1 for each action that a mask allows, by flags or by labels, and else 0."""
        if self.is_one and masks.is_valid(mask, self.size):
            return np.array(mask)
        allowed = np.ones(self._sizes, np.int8)
        for axis, left_out in enumerate(self._labels.masked(mask)):
            if left_out:
                allowed.swapaxes(0, axis)[left_out] = 0
        return allowed.ravel()
