"""`meps watch`."""

import csv
import dataclasses
import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import meps
from meps import _core
from meps._cases.cells import warn
from meps._cli.options import AsJson, Decimal, Encoding, Separator, SheetName, print_json
from meps._cli.outputs import Output, require_picture
from meps._cli.series_table import SeriesTable, read_table
from meps._training.progress import Bar
from meps._util.layout import inert, printable
from meps._util.ticking import ticking
from meps.storage import atomic, formats
from meps.tables.sheets import Format

_FIELDS = ("row", "time", "channel", "score", "cause", "expected", "observed", "explanation")
_ALARMS = formats.FileFormat("a list of alarms", (".csv",), ",".join(_FIELDS).encode() + b"\n")
_MOST_PRINTED, _MOST_DRAWN = 10, 8
_PARTS = 18
"""The series is watched in so many, for the progress bar."""


def _repeated(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{description}. May be repeated.")


def watch(
    table: Annotated[
        Path,
        typer.Argument(metavar="TABLE", help="A CSV, TSV or xlsx file with a row for each step."),
    ],
    column: Annotated[
        list[str] | None,
        _repeated("NAME", "Watch only this column, in place of all columns of numbers"),
    ] = None,
    time: Annotated[
        list[str] | None,
        _repeated("NAME", "A column that labels the steps, in place of what looks like a time"),
    ] = None,
    missing: Annotated[
        list[str] | None, _repeated("TEXT", "Text that marks a missing value, such as -9999")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The CSV file for the list of alarms. Default: TABLE-alarms.csv."
        ),
    ] = None,
    picture: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The PNG, SVG or PDF file for the drawing. Default: TABLE-alarms.png.",
        ),
    ] = None,
    as_json: AsJson = False,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: SheetName = None,
) -> None:
    stem = f"{table.stem}-alarms"
    if picture is not None:
        require_picture(picture)
    listing, drawing = Output(out, stem, _ALARMS), Output(picture, stem, formats.PICTURE)
    written = Format(separator=separator, decimal=decimal, encoding=encoding, sheet=sheet)
    bar = Bar("Watching", _PARTS + 2, shown=True)
    with bar, ticking(bar.update) as advance:
        series = read_table(
            table, written, columns=column or [], time=time or [], missing=missing or []
        )
        _check_channels(series)
        advance()
        trace = _watched(series, advance)
        alarms = [_described(alarm, series) for alarm in trace.alarms]
        listed = listing.write(lambda path: _write_alarms(alarms, path))
        drawn = drawing.write(lambda path: _draw(trace, series, path))
    if as_json:
        files = {"alarms_file": str(listed), "picture_file": str(drawn)}
        print_json(
            {"steps": len(series.rows), "channels": trace.channels, "alarms": alarms} | files
        )
    else:
        _print_summary(series, alarms)
        print(printable(f"Wrote the alarms to {listed}, and the drawing to {drawn}"))
    listing.require_written(listed)
    drawing.require_written(drawn)


def _watched(series: SeriesTable, advance: Callable[[], None]) -> Any:
    """Return the trace that one run over the whole series would give."""
    monitor, parts = meps.experts.Monitor(), []
    for start, stop in itertools.pairwise(np.linspace(0, len(series.rows), _PARTS + 1, dtype=int)):
        parts.append(monitor.run({name: x[start:stop] for name, x in series.channels.items()}))
        advance()
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("values", "scores", "forecasts")
    }
    alarms = tuple(alarm for part in parts for alarm in part.alarms)
    return dataclasses.replace(parts[-1], start=0, alarms=alarms, **arrays)


def _check_channels(series: SeriesTable) -> None:
    counts = {name: int((~np.isnan(values)).sum()) for name, values in series.channels.items()}
    if (most := max(counts.values())) <= _core.series_warm_up:
        raise ValueError(
            f"the series has {most} values, and the first {_core.series_warm_up} only teach the "
            "Experts; give a longer one"
        )
    for name, values in series.channels.items():
        if counts[name] <= _core.series_warm_up:
            warn(f"column {name!r} has only {counts[name]} values, too few to raise an alarm")
        elif np.nanmin(values) == np.nanmax(values):
            warn(f"column {name!r} is constant, so nothing in it surprises")


def _described(alarm: Any, series: SeriesTable) -> dict[str, Any]:
    place = (int(series.rows[alarm.step]), series.times[alarm.step] if series.times else "")
    found = (alarm.channel, round(alarm.score, 4), alarm.cause, alarm.expected, alarm.observed)
    return dict(zip(_FIELDS, (*place, *found, alarm.explanation), strict=True))


def _print_summary(series: SeriesTable, alarms: list[dict[str, Any]]) -> None:
    count = f"{len(alarms):,} alarm{'s' * (len(alarms) != 1)}"
    print(printable(f"{count} in {len(series.rows):,} steps of {', '.join(series.channels)}"))
    strongest = sorted(alarms, key=lambda alarm: -alarm["score"])[:_MOST_PRINTED]
    for alarm in sorted(strongest, key=lambda alarm: alarm["row"]):
        place = ", ".join(filter(None, (f"Row {alarm['row']}", alarm["time"], alarm["channel"])))
        print(f"  {printable(place)}, score {alarm['score']:.2f}. {alarm['explanation']}")
    if len(alarms) > len(strongest):
        print(f"  and {len(alarms) - len(strongest):,} more with lower scores")


def _write_alarms(alarms: list[dict[str, Any]], path: Path) -> None:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(_FIELDS)
    for alarm in alarms:
        writer.writerow(inert(cell) if isinstance(cell, str) else cell for cell in alarm.values())
    with atomic.replacing(path) as file:
        file.write(text.getvalue().encode())


def _draw(trace: Any, series: SeriesTable, path: Path) -> None:
    # Matplotlib is slow to load.
    from matplotlib.figure import Figure

    from meps._diagram.canvas import DOUBLE_COLUMN

    scores = dict.fromkeys(series.channels, 0.0)
    for alarm in trace.alarms:
        scores[alarm.channel] = max(scores[alarm.channel], alarm.score)
    strongest = sorted(scores, key=lambda name: -scores[name])[:_MOST_DRAWN]
    shown = [name for name in scores if name in strongest]
    figure = Figure(figsize=(DOUBLE_COLUMN, 0.6 + 2.6 * len(shown)), layout="constrained")
    for name, ax in zip(shown, figure.subplots(len(shown), squeeze=False).flat, strict=True):
        meps.plot.series(trace, channel=name, ax=ax)
        steps = np.unique(np.linspace(0, len(series.rows) - 1, 5).astype(int))
        labels = [printable(str((series.times or series.rows)[step]))[:25] for step in steps]
        ax.set_xticks(steps, labels, parse_math=False, usetex=False)
        ax.set_xlabel("" if series.times else "Row")
    kind = path.suffix[1:].lower()
    with atomic.replacing(path) as file:
        maker = {"Software" if kind == "png" else "Creator": formats.DRAWN}
        figure.savefig(file, format=kind, dpi=150, metadata=maker)
