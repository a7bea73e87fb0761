"""Ensembles whose members do more than `train`: they watch, are examined, and are drawn."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from meps import _core
from meps._training.progress import Bar
from meps._util import checks
from meps._util.ticking import ticking
from meps.experiments.experiment import Comparison, Outcome

MAX_SIZE = 10**6


class MemberResult(NamedTuple):
    """What one member measured, and what it became."""

    curves: Mapping[str, ArrayLike]
    figures: Mapping[str, float]
    agent: Any
    drawings: Mapping[str, Callable[[], Axes]] = {}


def ensemble(
    run_member: Callable[[int, int], MemberResult],
    x: Sequence[int],
    *,
    size: int,
    seed: int,
    threads: int | None,
    references: Sequence[float] = (),
) -> Outcome:
    """Call ``run_member`` with each member's seeds, for its agent and for its environment.

    ``references`` are published values of the first figures, whose errors are unknown.
    """
    size = checks.whole("agents", size, 1, MAX_SIZE)
    jobs = (joblib.delayed(_member)(run_member, seed, index) for index in range(size))
    parallel = joblib.Parallel(min(threads or joblib.cpu_count(), size), return_as="generator")
    results = []
    with Bar("Training the agents", size, shown=True) as bar, ticking(bar.update) as advance:
        for result in parallel(jobs):
            results.append(result)
            advance()
    first = results[0]
    return Outcome(
        x=np.array(x),
        curves={
            name: np.array([each.curves[name] for each in results], float) for name in first.curves
        },
        comparisons=[
            Comparison(
                name, np.array([each.figures[name] for each in results], float), published, None
            )
            for name, published in itertools.zip_longest(first.figures, references)
        ],
        first_agent=lambda: first.agent,
        drawings=first.drawings,
    )


def _member(run_member: Callable[[int, int], MemberResult], seed: int, index: int) -> MemberResult:
    result = run_member(*_core.member_seeds(seed, index))
    return result if index == 0 else MemberResult(result.curves, result.figures, None)
