"""What a value agent is made for, and with."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
from numpy import ndarray

from meps import _core
from meps._additive.actions import Factors, Heads
from meps._additive.observations import Observations
from meps._encoding.coupling import Spaces
from meps._util import checks
from meps._util.attributes import Immutable


class Design(Immutable):
    def __init__(
        self,
        observed: gym.Space[Any],
        acted: gym.Space[Any],
        discount: float,
        bodies: int | None,
        bins: int | None,
        action_bins: int | None,
        names: Sequence[str] | None = None,
    ) -> None:
        def optional(name: str, value: object, low: int, high: int) -> int | None:
            return None if value is None else checks.whole(name, value, low, high)

        self.spaces = Spaces(observed, acted)
        self.options: dict[str, Any] = {
            "discount": (discount := checks.number("discount", discount, 0, 1)),
            "bodies": (bodies := optional("bodies", bodies, 1, 255)),
            "bins": (bins := optional("bins", bins, 2, _core.max_cuts + 1)),
            "action_bins": (levels := optional("action_bins", action_bins, 2, _core.max_heads)),
        }
        self.observations, self.factors = Observations(observed, names), Factors(acted, levels)
        self.core = _core.ValueDesign(
            self.observations.described(),
            self.factors.described(),
            discount,
            bodies or 0,
            bins or 0,
        )
        self.heads = Heads(self.factors, self.core.factors_of_parts())
        # Each step reads these.
        self.shape, self.is_discrete = self.observations.shape, self.factors.is_discrete
        self.levels: list[Any] | None = None
        """All actions, if each is a lone real number."""
        if isinstance(acted, gym.spaces.Box) and acted.low.size == 1:
            self.levels = [self.factors.flat.decode([at]) for at in range(len(self.heads))]

    def flags(self, mask: Any) -> bytes:
        """Return what the core takes for a mask in Gymnasium's form, or a set of allowed clips."""
        return self.factors.flags(mask, self.heads.reader)

    def act(self, core: _core.ValueAgent, observation: Any, mask: Any) -> Any:
        is_plain = type(observation) is ndarray and observation.shape == self.shape
        if not (is_plain and observation.dtype.kind in "fiu"):
            numbers = self.observations.numbers(observation)
        else:
            numbers = observation
        try:
            chosen: Any = core.act(numbers, b"" if mask is None else self.flags(mask))
        except (OverflowError, ValueError):
            self.observations.require_valid(observation)
            raise
        if self.is_discrete:
            return chosen
        if self.levels is not None:
            return self.levels[chosen].copy()
        return self.factors.flat.decode([chosen] if type(chosen) is int else chosen)

    def __reduce__(self) -> tuple[Any, ...]:
        return Design, (*self.spaces, *self.options.values(), self.observations.names)
