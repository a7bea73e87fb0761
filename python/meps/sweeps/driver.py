"""Runs what a sweep still lacks, and keeps each run as it arrives."""

import contextlib
import logging
import os
from pathlib import Path
from typing import Any

from meps import _core
from meps._training.progress import Bar
from meps._util import checks
from meps._util.layout import printable
from meps.sweeps import cluster, folder, grid, results
from meps.sweeps.batches import Dispatcher, Finished, Pool
from meps.sweeps.files import Inputs
from meps.sweeps.plan import plan
from meps.sweeps.results import SweepResult
from meps.sweeps.run_table import RunTable
from meps.sweeps.runs import Payload
from meps.sweeps.validation import RunValidator

_MOST_NOTICES = 5

_log = logging.getLogger("meps")


def sweep(
    source: grid.Source,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> SweepResult:
    """Train each agent of a grid in each of its environments, once for each seed.

    A run that raises is reported to the logger ``meps`` and has an ``error`` in the results, and
    the rest go on. No number depends on where the runs are done, or in what order.

    Args:
        source: A TOML file, or a dict with the same keys: see :doc:`/docs/reference/sweep-files`.
        out: The folder that keeps each run as it arrives, and the tables and the figure at the end.
            Runs that it already holds are not done again. With None, nothing is written.
        workers: How many local processes to use, by default one for each core.
        scheduler: A Dask client, cluster or scheduler's address, to run there instead.
        progress: Whether to show a bar on a terminal once the sweep has lasted a second.

    Returns:
        The scores, curves and ranking of all runs.

    Raises:
        ValueError: Before any run, if a key is misspelt, a value is impossible, or the folder is in
            use or holds other results.

    Example:
        >>> game, grid = {"id": "meps/InvasionGame-v0"}, {"grid": {"bodies": [1, 2]}}
        >>> result = sweep({"environments": [game], "agents": [grid], "steps": 10_000, "seeds": 5})
        >>> result.summary[["rank", "agent.bodies", "mean"]].round(1)
           rank  agent.bodies  mean
        0     1             2   1.0
        1     2             1  -4.4
    """
    return complete(source, out, workers, scheduler, progress)[0]


def complete(
    source: grid.Source,
    out: str | os.PathLike[str] | None,
    workers: int | None,
    scheduler: Any,
    progress: bool,
) -> tuple[SweepResult, int]:
    """Do what `sweep` does, and also return how many of the runs the folder already held."""
    checks.flag("progress", progress)
    if workers is not None:
        workers = checks.whole("workers", workers, 1, _core.max_threads)
    if scheduler is not None:
        if workers is not None:
            raise ValueError("workers counts local processes; with a scheduler, leave it out")
        cluster.check(scheduler)
    given, inputs = grid.read(source), Inputs()
    reached = {} if out is None else folder.reached(Path(out))
    manifest, payload = plan(given, reached)
    earlier = None
    with contextlib.ExitStack() as stack:
        journal = None if out is None else stack.enter_context(folder.opened(Path(out)))
        while True:
            table = RunTable(manifest)
            others = journal.restore(table, inputs) if journal else 0
            if earlier:
                table.take_over(earlier)
            elif others:
                _log.warning(
                    f"{others:,} runs in {str(Path(out or '', folder.JOURNAL))!r} have other "
                    "settings, seeds, code, files or versions; they stay there, and are not among "
                    "these results"
                )
            with _pool(payload, workers, None if table.done.all() else scheduler) as pool:
                if journal:
                    journal.begin(manifest, inputs, reached)
                validator = RunValidator(manifest, inputs, reached, given.home)
                _run_missing(pool, table, journal, validator, progress)
            if validator.is_complete:
                break
            earlier = table
            manifest, payload = plan(given, reached)
        result = SweepResult(table)
        if out is not None:
            results.write(result, Path(out))
    rows = [table.rows[setting.key] for setting in manifest.settings]
    return result, int(table.reused[rows].sum())


def load(path: str | os.PathLike[str]) -> SweepResult:
    """Read the results in a sweep's folder, as far as it has come. Nothing is run or written.

    Args:
        path: The folder, from this release or an earlier one. Its sweep may still be running.

    Returns:
        The results of the runs that have ended.

    Raises:
        ValueError: If the folder's description is damaged, or needs a newer meps.
    """
    return SweepResult(folder.read(Path(path)))


def _pool(
    payload: Payload, workers: int | None, scheduler: Any
) -> contextlib.AbstractContextManager[Pool]:
    if scheduler is not None:
        return cluster.connected(scheduler, payload)
    # Imported late: it is slow to load, and a cluster's workers do without it.
    import joblib

    from meps.sweeps.local import LocalPool

    return LocalPool(payload, workers or joblib.cpu_count())


def _run_missing(
    pool: Pool,
    table: RunTable,
    journal: folder.Journal | None,
    validator: RunValidator,
    progress: bool,
) -> None:
    count, arrived = int((~table.done).sum()), 0
    failing: set[str] = set()

    def keep(finished: Finished) -> None:
        nonlocal arrived
        finished = validator.accepted(finished)
        if journal and finished:
            journal.add(table.manifest, finished)
        for setting, seed, outcome in finished:
            table.add(setting.key, seed, outcome)
            if "error" in outcome and setting.key not in failing and len(failing) < _MOST_NOTICES:
                failing.add(setting.key)
                run = table.manifest.describe(setting, seed)
                _log.warning(printable(f"{run} failed: {outcome['error']}"))
        arrived += len(finished)
        bar.update(arrived)

    try:
        with Bar(f"Training for {count:,} runs", count, shown=progress) as bar:
            Dispatcher(pool, table.missing(), count).run(keep, lambda: validator.is_complete)
    except BaseException:
        if journal and table.done.any():
            _log.warning(
                f"stopped with {table.done.sum():,} of {table.done.size:,} runs kept; the same "
                "command will do the rest"
            )
        raise
