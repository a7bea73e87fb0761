"""`meps reproduce`."""

import importlib.util
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, TypeAlias

import numpy as np
import rich
import typer
from rich import box
from rich.table import Column, Table
from rich.text import Text

from meps import _core, experiments
from meps._cli.messages import tell
from meps._cli.outputs import Output
from meps._util import checks
from meps.experiments import Comparison, Experiment, Outcome
from meps.storage import formats

_Columns: TypeAlias = dict[str, Callable[[Comparison], str]]


def reproduce(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME...]",
            help="The experiments to run: "
            "invasion, deceptive, maintenance, gridworld, plain-invasion, quantum-invasion, "
            "quantum-search, quantum-xor, quantum-maintenance, resetting, locusts, colours, "
            "experts-video, experts-speech, experts-pong, experts-gridworld, experts-track, "
            "experts-meps, thought-xor, thought-frozenlake or thought-invasion. Default: all.",
        ),
    ] = None,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR", help="The folder in which each experiment gets a folder of its own."
        ),
    ] = Path("results"),
    agents: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="How many agents to train in each variant. Default: the experiment's own number.",
        ),
    ] = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(metavar="V", help="Run only this variant. May be repeated. Default: all."),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=_core.max_threads,
            metavar="N",
            help="How many threads train the agents. Default: one for each core.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="The seed of all agents.")] = 0,
    history: Annotated[
        bool,
        typer.Option("--history", help="Also save each variant's first agent, with its history."),
    ] = False,
) -> None:
    # Matplotlib is slow to load, and --help does without it.
    from meps.experiments import files

    chosen = experiments.find(*names or ())
    known = dict.fromkeys(each for experiment in chosen.values() for each in experiment.variants)
    wanted = {checks.choice("--variant", each, known) for each in variant or known}
    checks.seed_or_entropy(seed)
    for name, experiment in chosen.items():
        variants = [each for each in experiment.variants if each in wanted]
        if not variants:
            if names:
                typer.echo(f"meps: skipping {name}, which has no such variant", err=True)
            continue
        if experiment.needs_numba and not names and importlib.util.find_spec("numba") is None:
            tell(f'warning: skipping {name}, which needs numba; pip install "meps[compiled]"')
            continue
        folder = out / name
        # Before training, so that a folder that cannot be written wastes no run.
        files.require_own(folder)
        folder.mkdir(parents=True, exist_ok=True)
        started = time.perf_counter()
        outcomes = {v: experiment.run(v, size=agents, seed=seed, threads=threads) for v in variants}
        files.write(folder, experiment, outcomes, seed)
        if history:
            _save_first_agents(folder, outcomes)
        console = rich.get_console()
        console.print(Text(experiment.title, "bold"), _table(experiment, outcomes))
        elapsed = time.perf_counter() - started
        console.print(Text(f"Wrote {folder} in {elapsed:.1f} s\n"), soft_wrap=True)


def _save_first_agents(folder: Path, outcomes: Mapping[str, Outcome]) -> None:
    for variant, outcome in outcomes.items():
        if outcome.first_agent is None:
            tell(f"warning: {folder.name}'s variant {variant!r} has no agent to save")
        else:
            output = Output(folder / f"{variant}.meps", variant, formats.AGENT)
            output.require_written(output.write(outcome.first_agent().save))


def _with_error(mean: float | None, error: float | None) -> str:
    if mean is None:
        return ""
    if not error:
        return f"{mean:,.6g}"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{mean:,.{decimals}f} ± {error:,.{decimals}f}"


def _interval(each: Comparison) -> str:
    return "" if each.interval is None else "{:z.3f} to {:z.3f}".format(*each.interval)


def _columns(experiment: Experiment, figures: list[Comparison]) -> _Columns:
    columns: _Columns = {"ours": lambda each: _with_error(each.mean, each.error)}
    if experiment.intervals:
        columns = {
            "median": lambda each: f"{np.median(each.values):.3f}",
            "mean": lambda each: f"{each.mean:.3f}",
            "95% interval": _interval,
        }
    referenced = [each for each in figures if each.reference is not None]
    if referenced:
        columns[experiment.reference] = lambda c: _with_error(c.reference, c.reference_error)
    if any(each.reference_error is not None for each in referenced):
        columns["z"] = lambda each: "" if each.deviation is None else f"{each.deviation:+.1f}"
    return columns


def _table(experiment: Experiment, outcomes: Mapping[str, Outcome]) -> Table:
    figures = [each for outcome in outcomes.values() for each in outcome.comparisons]
    columns = _columns(experiment, figures)
    numbers = (Column(header, justify="right", no_wrap=True) for header in columns)
    table = Table(
        "variant", "figure", *numbers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for variant, outcome in outcomes.items():
        for row, each in enumerate(outcome.comparisons):
            cells = ("" if row else variant, each.name, *(cell(each) for cell in columns.values()))
            table.add_row(*map(Text, cells))
    return table
