"""`meps report` and `meps export`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from meps._base.agent import HValueAgent
from meps._cli.options import (
    AgentFile,
    Decimal,
    Encoding,
    Separator,
    SheetName,
    load_with_h_values,
)
from meps._cli.outputs import Output
from meps._util import checks
from meps._util.layout import printable
from meps.export import write_code, write_hif, write_report
from meps.export.content import CHOSEN
from meps.storage import formats
from meps.tables.predicting import observe
from meps.tables.sheets import Format

_FORMATS = {"hif": formats.HIF, "python": formats.PYTHON, "c": formats.C}
_Out = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The file to write. Default: a new one, named after the agent's."
    ),
]


def report(
    file: AgentFile,
    out: _Out = None,
    observation: Annotated[
        list[str] | None,
        typer.Option(
            metavar="'NAME=VALUE...'",
            help="An observation to explain, in the words of meps explain. May be repeated. A "
            "value with spaces needs quotes of its own.",
        ),
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=f"A table of cases. The page explains {CHOSEN} rows from all over it.",
        ),
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The page's title. Default: FILE's name.")
    ] = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    written = Format(separator=separator, decimal=decimal, encoding=encoding, sheet=sheet)
    if table is None and (given := [name for name, value in written.items() if value is not None]):
        raise ValueError(f"--{given[0]} says how a table is written; give --table too")
    agent = load_with_h_values(file)
    output = Output(out, file.stem, formats.REPORT)
    chosen: dict[str, Any] = {text: _percept(agent, text) for text in observation or ()}
    if table is not None:
        read, rows, is_total = observe(agent, table, written)
        numbers, rows = read.rows[~is_total], rows[~is_total]
        if not len(rows):
            raise ValueError(f"{str(table)!r} has no rows to explain")
        spread = np.linspace(0, len(rows) - 1, min(len(rows), CHOSEN)).round().astype(int)
        chosen |= {f"Row {numbers[i]}": rows[i] for i in spread}
    options: dict[str, Any] = {"observations": chosen or None, "title": title or file.name}
    out = output.write(lambda path: write_report(agent, path, **options))
    print(printable(f"Wrote {out}."))
    output.require_written(out)


def export(
    file: AgentFile,
    out: _Out = None,
    kind: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="What to write: hif, python or c. Default: what the name after --out says, or "
            "else hif.",
        ),
    ] = None,
    step: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="Write the memory as its history has it at this step. Default: as it is now.",
        ),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Write only the N strongest hyperedges. Default: all."
        ),
    ] = None,
) -> None:
    agent = load_with_h_values(file)
    by_suffix = {suffix: name for name, each in _FORMATS.items() for suffix in each.suffixes}
    kind = kind or by_suffix.get(out.suffix.lower() if out else "", "hif")
    output = Output(out, file.stem, _FORMATS[checks.choice("--format", kind.lower(), _FORMATS)])
    if kind.lower() != "hif" and top is not None:
        raise ValueError("--top is for HIF; code holds all rules, so train with a lower --rules")
    if step is not None:
        if agent.history is None:
            raise ValueError("--step needs a history; train the agent with --history")
        agent = agent.history.at(step)
    try:
        if kind.lower() == "hif":
            out = output.write(lambda path: write_hif(agent, path, top=top))
        else:
            out = output.write(lambda path: write_code(agent, path, language=kind.lower()))
    except TypeError as error:
        raise ValueError(str(error)) from None
    print(printable(f"Wrote {out}."))
    output.require_written(out)


def _percept(agent: HValueAgent, text: str) -> Any:
    try:
        return agent.parse_observation(shlex.split(text))
    except ValueError as error:
        is_split = not set(text).isdisjoint(" '\"")
        hint = """ (split into words as a shell would, so write a="b c")""" if is_split else ""
        raise ValueError(f"--observation {text!r}{hint}: {error}") from None
