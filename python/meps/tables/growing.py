"""Has the core grow rules from encoded cases."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._additive import columns
from meps._additive.assessment import Assessment
from meps._additive.design import Design
from meps._additive.history import Recorded
from meps._additive.rule_agent import RuleAgent
from meps._cases.spaces import CaseSpace, ClassSpace
from meps._training.progress import Bar
from meps._util import checks

BODIES = 3
MAX_CELLS = 500_000_000
_LIKELY_ROUNDS = 40


class Growth(NamedTuple):
    """The options, checked."""

    bodies: int
    max_rules: int
    """0 for no limit."""
    seed: int
    threads: int
    record_every: int = 0
    """0 for no history."""
    progress: bool = False

    @classmethod
    def of(cls, bodies: object, max_rules: object, seed: object, threads: object) -> "Growth":
        return cls(
            checks.whole("bodies", bodies, 1, 255),
            0 if max_rules is None else checks.whole("max_rules", max_rules, 1),
            checks.seed_or_entropy(seed),
            checks.whole("threads", threads, 1, _core.max_threads),
        )


def default_bins(rows: float) -> int:
    """A threshold is chosen among the cuts, so more of them cost time but hardly any accuracy."""
    return min(max(round(math.sqrt(rows)), 16), 64)


def require_small(rows: int, count: int) -> None:
    """`count` is that of the columns to learn from."""
    if count > _core.max_observables:
        raise ValueError(
            f"the table has {count:,} columns, and rules are grown from up to "
            f"{_core.max_observables:,}; leave some out"
        )
    if rows * count > MAX_CELLS:
        raise ValueError(
            f"the table has {rows * count:,} cells, and rules are grown from up to {MAX_CELLS:,}; "
            "take a sample of its rows"
        )


def grow(
    space: CaseSpace,
    classes: ClassSpace,
    training: tuple[NDArray[np.int32], NDArray[np.int32]],
    growth: Growth,
    *,
    weights: NDArray[np.float64] | None = None,
    holdout: tuple[NDArray[np.int32], NDArray[np.int32]] | None = None,
) -> RuleAgent:
    """`training` and `holdout` are observations and their classes."""
    require_small(*training[0].shape)
    shapes = [(column.ordered, len(column.clips)) for column in space.columns]
    bodies, budget, seed, threads, every, progress = growth
    rows, answers = training
    settings = (int(classes.n), bodies, budget, seed, threads, every > 0)
    with Bar("Growing rules", _LIKELY_ROUNDS + budget, shown=progress) as bar:
        final, rounds, chosen = _core.grow_rules(
            shapes, rows, answers, weights, *settings, bar.update
        )

    def leaf(step: int, accuracy: float, memory: columns.Columns) -> Recorded:
        # As in a `Table`, where a right class earns 1 and a wrong one -1.
        reward = 2 * accuracy - 1
        return Recorded(step, reward, reward, 1.0, columns.packed(memory))

    steps = range(0, chosen + 1, every) if every else ()
    leaves = [leaf(step, rounds[step][1], rounds[step][3]) for step in steps]
    leaves.append(leaf(chosen + 1, rounds[chosen][1], final))
    design = Design(space, classes, 0.0, bodies, None, None)
    agent = RuleAgent.of_leaves(design, leaves, keeps_history=every > 0)
    agent.seed_random_stream(seed)
    rows, answers = holdout or (rows[:0], answers[:0])
    figures = [each[:3] for each in rounds]
    agent.assess(Assessment.of(figures, agent.class_probabilities(rows), answers))
    return agent
