"""Actions as a part of the observation, and from a goal back to an action (Appendix A-C).

Both kinds of actuator show an action as `size` numbers from 0 to 1. The core chooses among them
by the goals of the bottom layer.
"""

import itertools
import math
from collections.abc import Hashable
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces

from meps import _core
from meps._encoding import spaces
from meps._encoding.choices import MAX_ACTIONS
from meps._util import checks
from meps._util.attributes import Immutable
from meps.experts import arrays
from meps.experts.arrays import Floats


def actuators_for(
    space: gym_spaces.Space[Any], *, weight: float, greedy: bool
) -> "Discrete | Continuous":
    if isinstance(space, gym_spaces.Box):
        return Continuous(space, weight=weight, greedy=greedy)
    if spaces.has_box(space):
        raise TypeError(
            f"the action space {checks.brief(space)} has a Box among its parts; give one Box, or "
            "discrete parts only, through a Gymnasium wrapper if need be"
        )
    return Discrete(space, weight=weight, greedy=greedy)


class Discrete(Immutable):
    """One-hot for each factor of the space. The factors are drawn independently."""

    def __init__(self, space: gym_spaces.Space[Any], *, weight: float, greedy: bool) -> None:
        self._flat = spaces.flatten(space, "action")
        self._factors = self._flat.factors
        *self._offsets, self.size = itertools.accumulate([0, *(f.size for f in self._factors)])
        self.core = _core.Actuators([f.size for f in self._factors], weight, greedy)

    def encode(self, action: Any) -> Floats:
        return self._one_hot(self._positions(self._flat.encode(action)))

    def key(self, action: Any) -> Hashable:
        """Take an action or its key."""
        return self._flat.key(self._flat.row_at(self._positions(self._flat.encode_key(action))))

    def nearest(self, numbers: Floats) -> Hashable:
        """Return the key of the action that some numbers stand for."""
        parts = np.split(numbers, self._offsets[1:])
        return self._flat.key(self._flat.row_at([int(part.argmax()) for part in parts]))

    def allowed(self, mask: Any) -> list[list[int]] | None:
        return None if mask is None else self._flat.masked(mask)

    def restored(self, allowed: Any) -> Any:
        """Check a saved result of `allowed`."""
        if allowed is None:
            return None
        masked = [
            sorted({checks.whole("a masked value", at, 0, factor.size - 1) for at in each})
            for each, factor in zip(allowed, self._factors, strict=True)
        ]
        if any(len(each) == f.size for each, f in zip(masked, self._factors, strict=True)):
            raise ValueError("its mask allows no action")
        return masked

    def choose(
        self, hierarchy: _core.Hierarchy, allowed: Any, random: _core.Random
    ) -> tuple[Any, Floats]:
        """Return an action, and its numbers."""
        positions = self.core.draw(hierarchy, self._flags(allowed), random)
        return self._flat.decode(self._flat.row_at(positions)), self._one_hot(positions)

    def probabilities(self, hierarchy: _core.Hierarchy, allowed: Any) -> dict[Hashable, float]:
        if math.prod(factor.size for factor in self._factors) > MAX_ACTIONS:
            raise ValueError(f"the action space has more than {MAX_ACTIONS:,} actions to list")
        every = self.core.weights(hierarchy, self._flags(allowed))
        by_factor = (every[a:b] for a, b in itertools.pairwise([*self._offsets, self.size]))
        choices = [
            [(position, weight / total) for position, weight in enumerate(weights) if weight > 0]
            for weights in by_factor
            for total in [sum(weights)]
        ]
        return {
            self._flat.key(self._flat.row_at([at for at, _ in each])): math.prod(p for _, p in each)
            for each in itertools.product(*choices)
        }

    def _flags(self, masked: list[list[int]] | None) -> list[int] | None:
        if masked is None:
            return None
        flags = [1] * self.size
        for offset, positions in zip(self._offsets, masked, strict=True):
            for position in positions:
                flags[offset + position] = 0
        return flags

    def masked_by(self, flags: list[int]) -> list[list[int]]:
        """Return what `allowed` does, from a flag for each value of each factor."""
        return [
            [at for at in range(factor.size) if not flags[offset + at]]
            for offset, factor in zip(self._offsets, self._factors, strict=True)
        ]

    def _positions(self, row: list[int]) -> list[int]:
        for value, factor in zip(row, self._factors, strict=True):
            if not 0 <= value - factor.start < factor.size:
                raise ValueError(f"{factor.name} is {value}, which is not in the action space")
        return [value - factor.start for value, factor in zip(row, self._factors, strict=True)]

    def _one_hot(self, positions: list[int]) -> Floats:
        numbers = np.zeros(self.size)
        for offset, position in zip(self._offsets, positions, strict=True):
            numbers[offset + position] = 1
        return numbers


class Continuous(Immutable):
    """Each component, scaled from its bounds to between 0 and 1."""

    def __init__(self, space: gym_spaces.Box, *, weight: float, greedy: bool) -> None:
        self._space, self.size = space, space.low.size
        self._low, self._high = (end.astype(float).ravel() for end in (space.low, space.high))
        if not (
            self.size
            and space.dtype.kind == "f"
            and abs(np.array([self._low, self._high])).max() < 1e300
        ):
            raise ValueError(
                f"the action space is {space}; give a Box of floats with finite bounds"
            )
        self._span = self._high - self._low
        self.core = _core.Actuators([], weight, greedy)

    def encode(self, action: Any) -> Floats:
        values = arrays.real("the action", action)
        if values.shape != self._space.shape or not np.isfinite(values).all():
            raise ValueError(
                f"the action is {checks.brief(action)}; give finite numbers of shape "
                f"{self._space.shape}"
            )
        numbers: Floats = (values.ravel() - self._low) / np.where(self._span, self._span, 1)
        # Bounds in single precision miss a teacher's in double by a little.
        if (abs(numbers - 0.5) > 0.501).any():
            raise ValueError(f"the action {checks.brief(action)} is not in {self._space}; clip it")
        return numbers.clip(0, 1)

    def key(self, action: Any) -> Hashable:
        if (values := arrays.real("the action", action)).size == self.size:
            values = values.reshape(self._space.shape)
        self.encode(values)
        return self._key(values)

    def _key(self, action: Any) -> Hashable:
        return tuple(np.asarray(action, self._space.dtype).ravel().tolist())

    def nearest(self, numbers: Floats) -> Hashable:
        return self._key(self._decode(numbers.clip(0, 1)))

    def allowed(self, mask: Any) -> Any:
        if mask is not None:
            raise ValueError("continuous actions take no mask")

    restored = allowed

    def choose(
        self, hierarchy: _core.Hierarchy, allowed: Any, random: _core.Random
    ) -> tuple[Any, Floats]:
        numbers = np.array(
            self.core.wanted(hierarchy) or [random.uniform() for _ in range(self.size)]
        )
        return self._decode(numbers), numbers

    def probabilities(self, hierarchy: _core.Hierarchy, allowed: Any) -> dict[Hashable, float]:
        wanted = self.core.wanted(hierarchy)
        return {self.nearest(np.array(wanted)): 1.0} if wanted else {}

    def _decode(self, numbers: Floats) -> Any:
        values = np.minimum(self._low + numbers * self._span, self._high)
        return values.astype(self._space.dtype).reshape(self._space.shape)
