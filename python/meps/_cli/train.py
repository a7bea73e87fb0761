"""`meps train`."""

import contextlib
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeAlias

import typer

from meps._base.agent import BaseAgent, HValueAgent
from meps._base.runs import Budget
from meps._cli import environments, signals
from meps._cli.episodes import train_in_parts
from meps._cli.messages import tell
from meps._cli.options import AsJson, Decimal, Encoding, Separator, SheetName, print_json
from meps._cli.outputs import Output
from meps._cli.verdict import beside_random_play, cut_after
from meps._distillation import MAX_RULES, distil
from meps._util import checks
from meps._util.layout import printable
from meps.storage import formats
from meps.tables import fitting

_Watch: TypeAlias = Callable[[BaseAgent], object]

_TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xls[xm]?)$", re.IGNORECASE)


def _of_table(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description, rich_help_panel="For a table")


def _of_env(metavar: str | None, description: str, *names: str, **more: Any) -> Any:
    panel = "For an environment"
    return typer.Option(*names, metavar=metavar, help=description, rich_help_panel=panel, **more)


class _Trained(NamedTuple):
    agent: BaseAgent
    figures: dict[str, Any]
    lines: list[str]


def train(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            help="A CSV, TSV or xlsx file, or a Gymnasium id. Write MODULE:ID if a module of "
            "your own registers the id.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Where to save the agent. Default: a new file, named after SOURCE."
        ),
    ] = None,
    bodies: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=255,
            metavar="K",
            help="The most observables in one rule. Default: 3 for a table and 2 for the paper's"
            " agent; a value agent chooses.",
        ),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="How many steps to train in an environment. Default: 400,000 for a value agent,"
            " and 100,000 for any other.",
        ),
    ] = None,
    bins: Annotated[
        int | None,
        typer.Option(
            min=2,
            metavar="N",
            help="How many intervals to cut each number into, and how many levels a continuous "
            "action has. Default: 16 to 64 for a table and 6 for the paper's agent; a value"
            " agent chooses.",
        ),
    ] = None,
    beta: Annotated[
        float | None,
        typer.Option(
            metavar="B",
            help="Inverse temperature of the softmax of the paper's agent: higher explores less."
            " Default: 1.",
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="S", help="The seed of all random draws.")
    ] = 0,
    history: Annotated[
        bool,
        typer.Option(
            "--history",
            help="Also save up to 100 snapshots of the memory during training, for meps report.",
        ),
    ] = False,
    record_every: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Save a snapshot every N steps, episodes or rounds of growth. Default: none.",
        ),
    ] = None,
    as_json: AsJson = False,
    rules: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="The most rules to keep. In an environment, this saves a short policy that "
            "imitates the trained agent. Default: no limit.",
        ),
    ] = None,
    threads: Annotated[
        int | None,
        _of_table("N", "How many threads grow the rules. The result stays the same. Default: 1."),
    ] = None,
    target: Annotated[
        str | None,
        _of_table("COLUMN", "The column to predict. Default: the last that is not ignored."),
    ] = None,
    holdout: Annotated[
        float | None,
        _of_table(
            "SHARE",
            "The share of rows that is kept out of training, to measure accuracy on. "
            "Default: 0.25.",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, _of_table("COLUMN", "Leave this column out. May be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        _of_table(
            "COLUMN", "Use this column although it looks like an identifier. May be repeated."
        ),
    ] = None,
    categorical: Annotated[
        list[str] | None,
        _of_table(
            "COLUMN", "Take this column's numbers as codes, and not as quantities. May be repeated."
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        _of_table("TEXT", "Text that marks a missing cell, as an empty one does. May be repeated."),
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
    family: Annotated[
        str | None,
        _of_env(
            "NAME",
            "The kind of agent, such as value, meps (the paper's), experts, linear, "
            "hamiltonian, photonic, variational, hybrid or reflecting. Default: value, but "
            "meps for a built-in task or with --beta, --glow-damping or --forgetting.",
        ),
    ] = None,
    episodes: Annotated[
        int | None, _of_env("N", "Train for this many episodes, in place of --steps.", min=1)
    ] = None,
    glow_damping: Annotated[
        float | None,
        _of_env(
            "RATE",
            "The share of its glow that a hyperedge of the paper's agent loses at each "
            "step: lower lets rewards reach further back. Default: 0.1.",
        ),
    ] = None,
    forgetting: Annotated[
        float | None,
        _of_env(
            "RATE",
            "The share of what the paper's agent has learned that it forgets at each step. "
            "Default: 0.",
        ),
    ] = None,
    use_mask: Annotated[
        bool | None,
        _of_env(None, "Take only actions that the environment's action mask allows.", "--use-mask"),
    ] = None,
) -> None:
    of_table = checks.given(
        threads=threads,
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
        steps=steps,
        beta=beta,
        family=family,
        episodes=episodes,
        glow_damping=glow_damping,
        forgetting=forgetting,
        use_mask=use_mask,
    )
    is_table = Path(source).exists() or bool(_TABLE_SUFFIX.search(source))
    stem = _TABLE_SUFFIX.sub("", Path(source).name).replace(":", "-")
    output = Output(out, stem, formats.AGENT)

    shared: dict[str, Any] = {"seed": seed, "history": history, "record_every": record_every}
    with contextlib.ExitStack() as stack:
        with signals.stoppable() as disarm:
            with _saving_if_stopped(output, disarm) as watch:
                if is_table:
                    _refuse(of_env, "an environment")
                    given = checks.given(bodies=bodies, bins=bins, max_rules=rules)
                    agent, figures, lines = _on_table(source, **shared, **of_table, **given)
                else:
                    env = stack.enter_context(environments.make(source))
                    _refuse(of_table, "a table")
                    if rules is not None:
                        _require_distillable(rules, is_recorded=history or bool(record_every))
                    of_agent = checks.given(bodies=bodies, bins=bins)
                    agent, figures, lines = _in_env(
                        env, source, watch, **shared, **of_env, **of_agent
                    )
                    if rules is not None:
                        trained = _Trained(agent, figures, lines)
                        agent, figures, lines = _distilled(trained, env, rules, seed)
                disarm()
            out = output.write(agent.save)
        if not is_table:
            with _after_saving(out):
                earned, verdict = beside_random_play(
                    agent,
                    env,
                    trained_steps=figures["steps"],
                    episodes=figures["episodes"],
                    seed=seed,
                    use_mask=bool(use_mask),
                )
            # A short policy has been measured already, beside its teacher.
            figures, lines = figures | earned, lines + verdict[rules is not None :]
    if as_json:
        print_json({"source": source, "file": str(out), "seed": seed, **figures})
    else:
        saved = f"Saved {out}."
        if rules is not None and not is_table:
            saved += f" Take it along with: meps export {shlex.quote(str(out))} --format python"
        elif isinstance(agent, HValueAgent):
            saved += f" See its rules with: meps rules {shlex.quote(str(out))}"
        print("\n".join(map(printable, [*lines, saved])))
    output.require_written(out)


@contextlib.contextmanager
def _after_saving(out: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        tell(f"the evaluation did not finish, but the trained agent is saved in {out}")
        raise


@contextlib.contextmanager
def _saving_if_stopped(output: Output, disarm: Callable[[], None]) -> Iterator[_Watch]:
    """Save the latest agent that was shown to what this yields, if it has learned anything."""
    agents: list[BaseAgent] = []
    try:
        yield agents.append
    except BaseException as error:
        disarm()
        is_signal = isinstance(error, KeyboardInterrupt)
        how = "was interrupted" if is_signal else "failed"
        agent = agents[-1] if agents else None
        steps = agent.learned_steps if isinstance(agent, HValueAgent) else None
        if agent is not None and steps != 0:
            out = output.write(agent.save, is_partial=True)
            after = "" if steps is None else f" after {steps:,} steps"
            tell(f"training {how}{after}; saved what was learned to {out}")
        elif is_signal:
            tell("training was interrupted before it had learned anything, so nothing was saved")
        if isinstance(error, signals.Stopped):
            raise typer.Exit(error.status) from None
        if isinstance(error, SystemExit):
            raise ValueError(f"the environment called sys.exit({error.code!r})") from None
        # Typer would take it for the end of our own output, and say nothing.
        if isinstance(error, BrokenPipeError):
            raise ConnectionError(f"the environment has lost a pipe: {error}") from error
        raise


def _require_distillable(rules: int, *, is_recorded: bool) -> None:
    checks.whole("--rules", rules, 1, MAX_RULES)
    if is_recorded:
        raise ValueError("a short policy has no history; leave out --rules or --history")


def _refuse(options: dict[str, Any], meant_for: str) -> None:
    if options:
        raise ValueError(f"--{min(options).replace('_', '-')} is for {meant_for}; leave it out")


def _on_table(source: str, **options: Any) -> _Trained:
    fit = fitting.fit(source, **options)
    table = fit.table
    counts = ("steps", "training_rows", "holdout_rows", "repeated_rows")
    names = (*counts, "holdout_accuracy", "majority_accuracy", "majority_class")
    figures = {name: getattr(fit, name) for name in names}
    figures["tails"] = tails = fit.agent.num_tails
    figures |= {"target": table.target, "classes": table.classes, "columns": list(table.columns)}
    lines = [
        f"Learned {table.target!r} ({len(table.classes):,} classes) from {fit.training_rows:,} "
        f"rows and {len(table.columns):,} of their columns, in {tails:,} tails."
    ]
    if fit.holdout_rows:
        lines.append(
            f"Accuracy on {fit.holdout_rows:,} held-out rows: {fit.holdout_accuracy:.1%}. Always "
            f"saying the majority class, {fit.majority_class!r}: {fit.majority_accuracy:.1%}."
        )
        doubt = " If they are copies, the accuracy is too high." if fit.repeated_rows else ""
        lines.append(f"Held-out rows that repeat a training row: {fit.repeated_rows:,}.{doubt}")
    return _Trained(fit.agent, figures, lines)


def _distilled(trained: _Trained, env: Any, rules: int, seed: int) -> _Trained:
    teacher, figures, lines = trained
    env_id, use_mask = teacher.trained_in
    short = distil(
        teacher,
        env,
        max_rules=rules,
        steps=figures["steps"] * 5 // 2,
        use_mask=use_mask,
        max_episode_steps=cut_after(env, figures["steps"], figures["episodes"]),
        seed=seed,
    )
    short.remember_training(env_id, use_mask=use_mask)
    found = {"rules": short.rules().to_dicts(), "comparison": short.comparison._asdict()}
    told = [lines[0], "", *str(short.rules()).splitlines(), "", str(short.comparison)]
    return _Trained(short, figures | found, told)


def _in_env(
    env: Any,
    env_id: str,
    watch: _Watch,
    *,
    steps: int | None = None,
    seed: int,
    history: bool,
    record_every: int | None,
    episodes: int | None = None,
    use_mask: bool = False,
    family: str | None = None,
    **options: Any,
) -> _Trained:
    family = family or environments.default_family(env, options)
    agent = environments.agent_for(env, family, seed, options)
    if not isinstance(agent, BaseAgent):
        raise ValueError(f"the family {family!r} cannot be saved; derive it from meps.BaseAgent")
    if (history or record_every) and not isinstance(agent, HValueAgent):
        raise ValueError(f"the family {family!r} has no h-values, and so no history to record")
    agent.remember_training(env_id, use_mask=use_mask)
    watch(agent)
    if steps is None and episodes is None:
        steps = 400_000 if family == environments.VALUE else 100_000
    budget = Budget.of(steps, episodes)
    steps, count, returns = train_in_parts(
        agent, env, budget, seed=seed, use_mask=use_mask, history=history, record_every=record_every
    )
    first, last = returns.tenths()
    figures = {"family": family, "steps": steps, "episodes": count}
    figures |= {"first_return": first, "last_return": last}
    lines = [
        f"Trained an agent of the family {family!r} for {steps:,} steps, in {count:,} episodes.",
        f"Mean return: {first:.4g} in the first tenth of the episodes, {last:.4g} in the last.",
    ]
    if last <= first and steps > 10 * returns.count and hasattr(agent, "glow_damping"):
        lines.append("Long episodes may need a lower --beta and --glow-damping, such as 0.01.")
    return _Trained(agent, figures, lines)
