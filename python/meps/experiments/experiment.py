"""What an experiment is made of."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from importlib import metadata
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.agent import HValueAgent
from meps._training import train
from meps._util import checks
from meps.experiments.intervals import margin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ENTRY_POINTS = "meps.experiments"


@dataclass(frozen=True, eq=False)
class Comparison:
    """One of our figures, beside the reference figure if there is one."""

    name: str
    values: NDArray[np.float64]
    """By agent."""
    reference: float | None = None
    reference_error: float | None = 0.0
    """One standard error, or None if it is unknown."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.values))

    @property
    def error(self) -> float | None:
        """The standard error of the mean, which one agent does not have."""
        count = len(self.values)
        return float(np.std(self.values, ddof=1)) / math.sqrt(count) if count > 1 else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the mean."""
        if len(self.values) < 2:
            return None
        half = float(margin(self.values))
        return self.mean - half, self.mean + half

    @property
    def deviation(self) -> float | None:
        """Our mean less the reference, in standard errors of both sides combined."""
        # A few equal values say nothing about their spread.
        if self.reference is None or self.reference_error is None or not self.error:
            return None
        return (self.mean - self.reference) / math.hypot(self.error, self.reference_error)


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """What one variant measured."""

    x: NDArray[np.int64]
    curves: Mapping[str, NDArray[np.float64]]
    """By metric, with shape (agents, len(x))."""
    comparisons: Sequence[Comparison] = ()
    num_parameters: int | None = None
    first_agent: Callable[[], Any] | None = None
    """Returns the ensemble's first agent as training left it, with any history, to be saved."""
    drawings: Mapping[str, Callable[[], "Axes"]] = field(default_factory=dict)
    """By name: pictures of the first agent, each on a new pyplot figure."""


def first_member(agent: Any, env: gym.Env[Any, Any], seed: int, **length: Any) -> Callable[[], Any]:
    """An ensemble keeps no agents, but a member's seeds give the same one again."""

    def trained() -> Any:
        agent_seed, env_seed = _core.member_seeds(seed, 0)
        member = agent.copy(seed=agent_seed)
        train(member, env, seed=env_seed, history=isinstance(member, HValueAgent), **length)
        return member

    return trained


@dataclass(frozen=True)
class Metric:
    """One panel of the figure."""

    label: str
    _: KW_ONLY
    logarithmic: bool = False


@dataclass(frozen=True, kw_only=True)
class Experiment:
    title: str
    x_label: str
    metrics: Mapping[str, Metric]
    variants: Mapping[str, Callable[..., Outcome]]
    """Each is called with ``size``, ``seed`` and ``threads``, as for `train_ensemble`."""
    size: int
    """The default size of an ensemble."""
    reference: str = "published"
    """What to call the reference figures."""
    intervals: bool = False
    """Show 95% confidence intervals, and not standard deviations and errors."""
    logarithmic_x: bool = False

    needs_numba: bool = False
    """A run of all experiments leaves it out where the extra ``compiled`` is missing."""

    def run(
        self, variant: str, *, size: int | None = None, seed: int = 0, threads: int | None = None
    ) -> Outcome:
        """Run one variant. Its random streams follow from the seed and its name alone."""
        checks.choice("variant", variant, self.variants)
        size = self.size if size is None else checks.whole("size", size, 1)
        own_seed, _ = _core.member_seeds(checks.seed_or_entropy(seed), zlib.crc32(variant.encode()))
        return self.variants[variant](size=size, seed=own_seed, threads=threads)


def find(*names: str) -> dict[str, Experiment]:
    """Return the installed experiments of these names, or all of them.

    >>> list(find("invasion")["invasion"].variants)
    ['1-body', '2-body', '3-body']
    """
    points = {point.name: point for point in metadata.entry_points(group=_ENTRY_POINTS)}
    chosen = [checks.choice("the experiment", name, points) for name in names] or points
    return {name: points[name].load() for name in chosen}
