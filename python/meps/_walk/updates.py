"""How rewards change h-values. The paper's rule has no class: it is ``update=None``."""

from dataclasses import dataclass

from meps._util import checks


@dataclass(frozen=True)
class Baseline:
    """The update rule that learns from how far a reward lies above the recent mean.

    It is the update of `Agent.learn` with :math:`R - b` in place of the reward :math:`R`.
    Afterwards the baseline :math:`b` moves towards :math:`R`. Each pair of layers has its own
    baseline, which starts at 0 and is kept across episodes.

    Args:
        rate: The fraction of the way to the reward that the baseline moves, from 0 to 1.

    Raises:
        ValueError: If ``rate`` is outside that range.
    """

    rate: float = 0.01

    def __post_init__(self) -> None:
        object.__setattr__(self, "rate", checks.number("the baseline's rate", self.rate, 0, 1))


@dataclass(frozen=True)
class Average:
    r"""The update rule under which an h-value is the mean reward of its hyperedge.

    When a hyperedge is used for the :math:`n`-th time and earns the reward :math:`R`, the update is

    .. math::

        h \leftarrow h + \frac{R - h}{n + 2}.

    The initial h-value is 0 unless you give one. The agent must have the `Softmax` policy, no
    forgetting and no glow. Its `Agent.rules` then also have a support and a precision.
    """
