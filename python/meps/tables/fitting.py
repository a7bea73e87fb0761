"""From a table to a trained agent and its held-out accuracy, in one call."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from meps._additive.rule_agent import RuleAgent
from meps._cases.cells import warn
from meps._util import checks
from meps.tables import growing
from meps.tables.env import Table
from meps.tables.predicting import likeliest
from meps.tables.preparing import Options, prepare
from meps.tables.sheets import Source

HOLDOUT = 0.25


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A table's rules with their accuracy. You do not make one: `fit` returns it.

    The accuracies are None if no row was held out.
    """

    agent: RuleAgent
    """The agent that was evaluated. It has not seen the held-out rows."""
    table: Table
    """The table as it was read."""
    steps: int
    """The rounds of growth."""
    training_rows: int
    """How many rows the rules were grown from."""
    holdout_rows: int
    """How many rows were kept out."""
    repeated_rows: int
    """How many held-out rows equal a training row, in the class and in every column that is used.
    If they are copies of one case, the accuracy is too high."""
    holdout_accuracy: float | None
    """The share of held-out rows whose class is the agent's likeliest."""
    majority_accuracy: float | None
    """The share whose class is the commonest of the training rows."""
    majority_class: str
    """That commonest class."""


def fit(
    table: Source,
    *,
    max_rules: int | None = None,
    bodies: int = growing.BODIES,
    holdout: float = HOLDOUT,
    seed: int = 0,
    threads: int = 1,
    history: bool = False,
    record_every: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Fit:
    """Grow rules that tell a table's classes, and measure them on rows that they have not seen.

    Args:
        table: A CSV, TSV or xlsx file, or a DataFrame.
        max_rules: The most tails. By default, validation within the training rows decides.
        bodies: The most clips in a tail.
        holdout: The share of the rows to keep out of training, and to measure accuracy on.
        seed: The seed of the split, the inner folds and the search.
        threads: How many threads to use. The result stays the same.
        history: Record a leaf in the agent's ``history`` for each round of growth.
        record_every: Record one every so many rounds instead.
        progress: Show a bar on a terminal once growing has lasted a second.
        **options: Those of `Table`, such as ``target`` and ``ignore``.

    Returns:
        The agent, the table as it was read, and the accuracy.

    Raises:
        ValueError: If there is only one class, the target is a quantity, no column varies, or the
            table is too large.

    Example:
        >>> plants = fit("examples/houseplants.csv", target="diagnosis", ignore=["plant"])
        >>> plants.agent.explain({"soil": "wet", "dry_days": 1}).action
        frozenset({'diagnosis=overwatered'})
    """
    every = int(checks.flag("history", history))
    every = every if record_every is None else checks.whole("record_every", record_every, 1)
    growth = growing.Growth.of(bodies, max_rules, seed, threads)
    growth = growth._replace(record_every=every, progress=checks.flag("progress", progress))
    cases = prepare(table, holdout, growth.seed, options, for_rules=True)
    env = Table(cases)
    observations, answers = held = env.holdout_cases
    training = cases.training[:, :-1], cases.training[:, -1]
    agent = growing.grow(cases.space, cases.classes, training, growth, holdout=held)
    if holdout and not len(answers):
        warn("the table is too small to hold out a row, so no accuracy is measured")

    def accuracy(predicted: object) -> float | None:
        return float(np.mean(answers == predicted)) if len(answers) else None

    return Fit(
        agent=agent,
        table=env,
        steps=agent.learned_steps,
        training_rows=len(cases.training),
        holdout_rows=len(answers),
        repeated_rows=cases.repeated_rows,
        holdout_accuracy=accuracy(likeliest(agent, observations)[0]),
        majority_accuracy=accuracy(cases.classes.commonest),
        majority_class=env.classes[cases.classes.commonest],
    )
