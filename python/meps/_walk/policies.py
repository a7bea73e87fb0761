"""How h-values become probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass

from meps._util import checks


@dataclass(frozen=True)
class Softmax:
    r"""The policy that draws a hyperedge with probability proportional to :math:`e^{\beta h}`.

    This is the default policy of an `Agent`. It is computed exactly at any magnitude of the
    h-values.

    Args:
        beta: The inverse temperature. A higher one explores less. It may also be a list with one
            number for each pair of layers.
    """

    beta: float | Sequence[float] = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "beta", checks.numbers("beta", self.beta))


@dataclass(frozen=True)
class Proportional:
    """The policy that draws a hyperedge with probability proportional to its h-value.

    This is Equation (7) of the mePS paper. If all relevant h-values are 0, the choice is uniform.

    Args:
        h_min: The lowest h-value that an update may leave.

    Raises:
        ValueError: If ``h_min`` is negative.
    """

    h_min: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "h_min", checks.number("h_min", self.h_min, 0))
