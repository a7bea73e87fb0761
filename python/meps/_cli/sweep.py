"""`meps sweep`."""

import logging
import time
from pathlib import Path
from typing import Annotated

import typer

from meps import _core
from meps._cli.messages import tell
from meps._util.layout import printable


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def sweep(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="SWEEP.toml",
            help="The TOML file that lists the environments, agents and seeds.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the results. Runs that it already holds are not done again. "
            "Default: results/SWEEP.",
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_core.max_threads,
            metavar="N",
            help="How many local processes do the runs. Default: one for each core.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS",
            help="Run on the workers of this Dask scheduler. Default: run locally.",
        ),
    ] = None,
) -> None:
    # Imported late, so that the help is quick.
    from meps.sweeps.driver import complete

    out = out or Path("results", file.stem)
    started, log = time.perf_counter(), logging.getLogger("meps")
    log.addHandler(handler := _StderrHandler())
    try:
        result, reused = complete(file, out, workers, scheduler, progress=True)
    finally:
        log.removeHandler(handler)
    runs, failed = len(result.results), len(result.failures)
    counts = f"{runs:,} runs" + (f", {reused:,} from before" if reused else "")
    print(result, end="\n\n")
    print(printable(f"Wrote {out} in {time.perf_counter() - started:.1f} s: {counts}."))
    if failed:
        tell(
            f"{failed:,} of {runs:,} runs failed, and the same command will try them again; see "
            "the column 'error' of results.csv, and the tracebacks in runs.jsonl"
        )
        raise typer.Exit(1)
