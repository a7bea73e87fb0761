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
from meps._util.intervals import margin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ENTRY_POINTS = "meps.experiments"


@dataclass(frozen=True, eq=False)
class Comparison:
    """One measured figure, beside the reference figure if there is one.

    Args:
        name: What was measured.
        values: The figure of each agent.
        reference: The published or exact figure.
        reference_error: Its standard error, or None if that is unknown.
    """

    name: str
    values: NDArray[np.float64]
    reference: float | None = None
    reference_error: float | None = 0.0

    @property
    def mean(self) -> float:
        """The mean of the agents' figures."""
        return float(np.mean(self.values))

    @property
    def error(self) -> float | None:
        """The standard error of the mean, or None for a single agent."""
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
    """What one variant of an experiment has measured.

    Args:
        x: The position of each point of the curves, such as its episode.
        curves: For each metric, an array of the shape (agents, len(x)).
        comparisons: The figures to print.
        num_parameters: How many h-values or weights an agent has.
        first_agent: A function that returns the first agent as training left it, with any history,
            so that it can be saved.
        drawings: Functions by name, each of which draws the first agent on a new pyplot figure and
            returns the axes.
    """

    x: NDArray[np.int64]
    curves: Mapping[str, NDArray[np.float64]]
    comparisons: Sequence[Comparison] = ()
    num_parameters: int | None = None
    first_agent: Callable[[], Any] | None = None
    drawings: Mapping[str, Callable[[], "Axes"]] = field(default_factory=dict)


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
    """One measured quantity, which gets a panel of the experiment's figure.

    Args:
        label: The text beside the vertical axis.
        logarithmic: Whether that axis is logarithmic.
    """

    label: str
    _: KW_ONLY
    logarithmic: bool = False


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """A study that ``meps reproduce`` can run: some variants, and what each of them measures.

    Args:
        title: The heading of its table and its figure.
        x_label: The text below the horizontal axis.
        metrics: Its `Metric` for each name in an outcome's ``curves``.
        variants: A function for each name. It is called with ``size``, ``seed`` and ``threads``, as
            for `meps.train_ensemble`, and returns an `Outcome`.
        size: The default number of agents in a variant.
        reference: What to call the reference figures.
        intervals: Whether to show 95% confidence intervals, in place of standard deviations and
            standard errors.
        logarithmic_x: Whether the horizontal axis is logarithmic.
        needs_numba: If so, a run of all experiments leaves it out where the extra ``compiled`` is
            missing.
    """

    title: str
    x_label: str
    metrics: Mapping[str, Metric]
    variants: Mapping[str, Callable[..., Outcome]]
    size: int
    reference: str = "published"
    intervals: bool = False
    logarithmic_x: bool = False

    needs_numba: bool = False

    def run(
        self, variant: str, *, size: int | None = None, seed: int = 0, threads: int | None = None
    ) -> Outcome:
        """Run one variant. Its random streams follow from the seed and its name alone.

        Args:
            variant: One of the names in ``variants``.
            size: How many agents to train. By default it is the experiment's own ``size``.
            seed: The seed of all agents.
            threads: How many threads to use, by default one for each core. The result stays the
                same.

        Returns:
            The variant's curves and figures.

        Raises:
            ValueError: If there is no such variant.
        """
        checks.choice("variant", variant, self.variants)
        size = self.size if size is None else checks.whole("size", size, 1)
        own_seed, _ = _core.member_seeds(checks.seed_or_entropy(seed), zlib.crc32(variant.encode()))
        return self.variants[variant](size=size, seed=own_seed, threads=threads)


def find(*names: str) -> dict[str, Experiment]:
    """Look up installed experiments.

    Args:
        *names: Their names. With none, all of them are returned.

    Returns:
        Each `Experiment` under its name.

    Raises:
        ValueError: If a name is unknown.

    Example:
        >>> list(find("invasion")["invasion"].variants)
        ['1-body', '2-body', '3-body']
    """
    points = {point.name: point for point in metadata.entry_points(group=_ENTRY_POINTS)}
    chosen = [checks.choice("the experiment", name, points) for name in names] or points
    return {name: points[name].load() for name in chosen}
