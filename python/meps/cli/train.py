"""`meps train`."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from meps import checks, tables, training
from meps.agent import Agent
from meps.cli import environments
from meps.cli.options import AsJson, Decimal, Encoding, Separator, SheetName, free_name, print_json
from meps.explain.layout import printable
from meps.storage import atomic

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xls[xm]?)$", re.IGNORECASE)


def _of_table(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description, rich_help_panel="For a table")


def _of_env(metavar: str | None, description: str, *names: str, **more: Any) -> Any:
    panel = "For an environment"
    return typer.Option(*names, metavar=metavar, help=description, rich_help_panel=panel, **more)


class _Trained(NamedTuple):
    agent: Agent
    figures: dict[str, Any]
    lines: list[str]


def train(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A CSV, TSV or xlsx file, or a Gymnasium id.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: a new file, named after SOURCE.")
    ] = None,
    bodies: Annotated[
        int, typer.Option(min=1, max=255, metavar="K", help="Rules join up to K observables.")
    ] = 2,
    steps: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Default: grows with the table, or 100,000."),
    ] = None,
    bins: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="For each continuous observable.")
    ] = None,
    beta: Annotated[float | None, typer.Option(metavar="B", help="Of the softmax.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Seeds everything.")] = 0,
    history: Annotated[
        bool, typer.Option("--history", help="Also save up to 100 leaves, for meps report.")
    ] = False,
    record_every: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Save a leaf every N steps or episodes instead."),
    ] = None,
    as_json: AsJson = False,
    target: Annotated[str | None, _of_table("COLUMN", "The classes. Default: the last.")] = None,
    holdout: Annotated[
        float | None, _of_table("SHARE", "Rows kept out, to measure accuracy. Default: 0.25.")
    ] = None,
    ignore: Annotated[list[str] | None, _of_table("COLUMN", "Leave out; may be repeated.")] = None,
    keep: Annotated[
        list[str] | None, _of_table("COLUMN", "Use, though it looks like an identifier.")
    ] = None,
    categorical: Annotated[
        list[str] | None, _of_table("COLUMN", "Its numbers are codes; do not bin them.")
    ] = None,
    missing: Annotated[list[str] | None, _of_table("TEXT", "Marks a missing cell.")] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    episodes: Annotated[int | None, _of_env("N", "Train this long instead.", min=1)] = None,
    glow_damping: Annotated[float | None, _of_env("RATE", "Default: 0.1.")] = None,
    forgetting: Annotated[float | None, _of_env("RATE", "Default: 0.")] = None,
    use_mask: Annotated[
        bool | None, _of_env(None, "Heed the environment's action mask.", "--use-mask")
    ] = None,
) -> None:
    of_table = checks.given(
        target=target,
        holdout=holdout,
        ignore=ignore,
        keep=keep,
        categorical=categorical,
        missing=missing,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
    )
    of_env = checks.given(
        episodes=episodes, glow_damping=glow_damping, forgetting=forgetting, use_mask=use_mask
    )
    is_table = Path(source).exists() or bool(_TABLE_SUFFIX.search(source))
    out = out or free_name(_TABLE_SUFFIX.sub("", Path(source).name).replace(":", "-"), ".meps")
    # Before training, so that a file that cannot be written wastes no run.
    if atomic.destination(out) == Path(source).resolve() or _TABLE_SUFFIX.search(out.name):
        raise ValueError(
            f"--out would overwrite or pass for a table; write such as {out.stem}.meps"
        )

    shared: dict[str, Any] = {"bodies": bodies, "beta": beta, "seed": seed}
    shared |= {"history": history, "record_every": record_every}
    if is_table:
        _refuse(of_env, "an environment")
        trained = _on_table(source, steps=steps, bins=bins, **shared, **of_table)
    else:
        with environments.make(source) as env:
            _refuse(of_table, "a table")
            trained = _in_env(env, steps=steps, bins=bins or 6, **shared, **of_env)
    trained.agent.save(out)
    if as_json:
        print_json({"source": source, "file": str(out), "seed": seed, **trained.figures})
    else:
        saved = f"Saved {out}. See its rules with: meps rules {shlex.quote(str(out))}"
        print("\n".join(map(printable, [*trained.lines, saved])))


def _refuse(options: dict[str, Any], meant_for: str) -> None:
    if options:
        raise ValueError(f"--{min(options).replace('_', '-')} is for {meant_for}; leave it out")


def _on_table(source: str, **options: Any) -> _Trained:
    fit = tables.fit(source, **options)
    table = fit.table
    names = ("steps", "training_rows", "holdout_rows", "holdout_accuracy", "majority_accuracy")
    figures = {name: getattr(fit, name) for name in (*names, "majority_class")}
    figures |= {"target": table.target, "classes": table.classes, "columns": list(table.columns)}
    lines = [
        f"Learned {table.target!r} ({len(table.classes):,} classes) from {fit.training_rows:,} "
        f"rows and {len(table.columns):,} of their columns, in {fit.steps:,} steps."
    ]
    if fit.holdout_rows:
        lines.append(
            f"Accuracy on {fit.holdout_rows:,} held-out rows: {fit.holdout_accuracy:.1%}. Always "
            f"saying the majority class, {fit.majority_class!r}: {fit.majority_accuracy:.1%}."
        )
    return _Trained(fit.agent, figures, lines)


def _in_env(
    env: Any,
    *,
    steps: int | None,
    seed: int,
    history: bool,
    record_every: int | None,
    episodes: int | None = None,
    use_mask: bool = False,
    glow_damping: float = 0.1,
    **options: Any,
) -> _Trained:
    agent = environments.agent_for(env, seed=seed, glow_damping=glow_damping, **options)
    steps = 100_000 if steps is None and episodes is None else steps
    result = training.train(
        agent,
        env,
        steps=steps,
        episodes=episodes,
        seed=seed,
        use_mask=use_mask,
        history=history,
        record_every=record_every,
    )
    returns = result.returns[result._whole_episodes]
    tenth = max(len(returns) // 10, 1)
    first, last = float(returns[:tenth].mean()), float(returns[-tenth:].mean())
    figures = {
        "steps": len(result.rewards),
        "episodes": len(result.returns),
        "first_return": first,
        "last_return": last,
    }
    lines = [
        f"Trained for {len(result.rewards):,} steps, in {len(result.returns):,} episodes.",
        f"Mean return: {first:.4g} in the first tenth of the episodes, {last:.4g} in the last.",
    ]
    if last <= first and len(result.rewards) > 10 * len(returns):
        lines.append("Long episodes may need a lower --beta and --glow-damping, such as 0.01.")
    return _Trained(agent, figures, lines)
