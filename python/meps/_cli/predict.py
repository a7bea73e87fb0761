"""`meps predict`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from meps._cli.options import AgentFile, Decimal, Encoding, Separator, SheetName, load_agent
from meps._training.progress import Bar
from meps._util.layout import FORMULA, inert, printable
from meps._util.ticking import ticking
from meps.tables.predicting import predicted
from meps.tables.sheets import Format


def predict(
    file: AgentFile,
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            help="A CSV, TSV or xlsx file with the columns that the agent trained on.",
        ),
    ],
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    agent = load_agent(file)
    written = Format(separator=separator, decimal=decimal, encoding=encoding, sheet=sheet)
    on_screen = sys.stdout.isatty()
    with Bar("Predicting", 2, shown=True) as bar, ticking(bar.update) as advance:
        frame = predicted(agent, table, written, as_written=True)
        advance()
        if not on_screen:
            _print(frame, on_screen=False)
    # Only now, since the bar would garble the rows.
    if on_screen:
        _print(frame, on_screen=True)


def _print(frame: Any, *, on_screen: bool) -> None:
    frame["probability"] = frame["probability"].round(4)

    def shown(text: str) -> str:
        return printable(inert(text)) if on_screen else inert(text)

    names = list(map(shown, frame.columns))
    frame = frame.set_axis(range(len(names)), axis=1)
    for number, column in frame.items():
        cells = column.tolist()
        if on_screen or any(map(FORMULA.match, map(str, set(cells)))):
            frame[number] = [shown(cell) if isinstance(cell, str) else cell for cell in cells]
    if isinstance(sys.stdout, io.TextIOWrapper) and not on_screen:
        sys.stdout.reconfigure(encoding="utf-8")
    frame.to_csv(sys.stdout, header=names, index=False, lineterminator="\n")
