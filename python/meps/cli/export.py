"""`meps report` and `meps export`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from meps.agent import Agent
from meps.cli.ask import percept_of
from meps.cli.options import (
    AgentFile,
    Decimal,
    Encoding,
    Separator,
    SheetName,
    free_name,
    load_with_h_values,
)
from meps.explain.layout import printable
from meps.export import write_hif, write_report
from meps.export.observations import CHOSEN
from meps.storage import atomic
from meps.tables.predicting import observe
from meps.tables.sheets import Format

_Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Default: a new file, named after the agent's.")
]


def report(
    file: AgentFile,
    out: _Out = None,
    observation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME=VALUE...'",
            help="Explain this; may be repeated. Quote a value with spaces once more.",
        ),
    ] = None,
    table: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"Explain {CHOSEN} rows from all over it.")
    ] = None,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="Default: FILE's name.")] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    written = Format(separator=separator, decimal=decimal, encoding=encoding, sheet=sheet)
    if table is None and (given := [name for name, value in written.items() if value is not None]):
        raise ValueError(f"--{given[0]} says how a table is written; give --table too")
    whole, agent = load_with_h_values(file)
    out = _destination(out, file, (".html", ".htm"))
    chosen: dict[str, Any] = {text: _percept(agent, text) for text in observation or ()}
    if table is not None:
        read, rows = observe(agent, table, written)
        if not len(rows):
            raise ValueError(f"{str(table)!r} has no rows to explain")
        spread = np.linspace(0, len(rows) - 1, min(len(rows), CHOSEN)).round().astype(int)
        chosen |= {f"Row {read.rows[i]}": rows[i] for i in spread}
    write_report(whole, out, observations=chosen or None, title=title or file.name)
    print(printable(f"Wrote {out}."))
    if agent.history is None:
        print("It has no learning curve or slider, as the agent was trained without --history.")


def export(
    file: AgentFile,
    out: _Out = None,
    step: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Take the history's leaf at this step.")
    ] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the strongest hyperedges.")
    ] = None,
) -> None:
    _, agent = load_with_h_values(file)
    out = _destination(out, file, (".json", ".hif"))
    if step is not None:
        if agent.history is None:
            raise ValueError("--step needs a history; train the agent with --history")
        agent = agent.history.at(step)
    write_hif(agent, out, top=top)
    print(printable(f"Wrote {out}."))


def _destination(out: Path | None, file: Path, suffixes: tuple[str, ...]) -> Path:
    """Keep a slip from replacing an agent or a table."""
    out = out or free_name(file.stem, suffixes[0])
    target = atomic.destination(out)
    if target == file.resolve() or (target.exists() and target.suffix.lower() not in suffixes):
        raise ValueError(f"--out would overwrite {str(out)!r}; give a new or a {suffixes[0]} file")
    return out


def _percept(agent: Agent, text: str) -> set[str]:
    try:
        return set(agent.memory._names.names(agent._percept(percept_of(agent, shlex.split(text)))))
    except ValueError as error:
        is_split = not set(text).isdisjoint(" '\"")
        hint = """ (split into words as a shell would, so write a="b c")""" if is_split else ""
        raise ValueError(f"--observation {text!r}{hint}: {error}") from None
