"""Reads a table as a series: which columns are channels, and which labels the steps."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._cases import numerals
from meps._cases.cells import Cells, some_rows, warn
from meps._cases.columns import absent_cells
from meps._cases.marks import decimal_marks
from meps.tables import sheets, totals
from meps.tables.headers import Header

_TIME = re.compile(
    r"(t|ts|time ?stamp|time|date|date[ _]?time|epoch|step|index|sample|id|year|day)([ _(\[].*)?",
    re.IGNORECASE,
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")


class SeriesTable(NamedTuple):
    channels: dict[str, NDArray[np.float64]]
    rows: NDArray[np.int64]
    """Each step's number, as a spreadsheet shows it."""
    times: list[str]
    """Each step's label as it was written, if a column has any."""


def read_table(
    path: Path,
    written: sheets.Format,
    *,
    columns: Sequence[str],
    time: str | None,
    missing: Sequence[str],
) -> SeriesTable:
    sheet = sheets.read(path, Header([*columns, *filter(None, [time])], least=1), written)
    sheet = _without_other_rows(sheet)
    clock = sheet.find([time])[0] if time else None
    chosen = list(dict.fromkeys(sheet.find(columns)))
    sheet.require_results(chosen or sheet.columns)
    numeric = [cells for cells in sheet.columns if _holds_numbers(cells, missing)]
    if clock is None:
        others = [cells for cells in sheet.columns if cells not in chosen]
        clock = _likely_clock(others, numeric, has_channels=bool(chosen))
    if not chosen:
        chosen = [cells for cells in numeric if cells is not clock]
        _warn_of_unused(sheet, [*chosen, clock])
    if not chosen:
        raise ValueError(
            f"{sheet.name} has no column of numbers to watch; give a header and a row for each "
            "step, and name a column with --column to see what is wrong with it"
        )
    if all(cells.name and numerals.reads(cells.name) for cells in chosen) and not columns:
        warn(f"taking {chosen[0].name!r} for the name of a column; if it is a value, add a header")
    sheet.find(cells.name for cells in chosen if cells.name)

    marks, _ = decimal_marks(chosen, sheet.hints)
    channels = {
        cells.name or f"column {sheet.columns.index(cells) + 1}": _values(cells, marks[cells], missing)
        for cells in chosen
    }
    times = [] if clock is None else [str(clock.distinct[at]) for at in clock.positions.tolist()]
    _require_order(times, sheet.rows)
    return SeriesTable(channels, sheet.rows, times)


def _without_other_rows(sheet: sheets.Sheet) -> sheets.Sheet:
    """Leave out totals and empty rows. Within a single column, an empty row is a gap."""
    is_step = sheet.filled_cells > 0
    if not is_step.any():
        raise ValueError(f"{sheet.name} has no rows below its header; give one for each step")
    is_total = totals.find(sheet, None, is_step)
    if is_total.any():
        warn(f"leaving out {some_rows(sheet.rows[is_total])}, which sum the table up")
    if len(sheet.columns) == 1:
        is_step[: np.flatnonzero(is_step)[-1]] = True
    return sheet.of_rows(is_step & ~is_total)


def _holds_numbers(cells: Cells, missing: Sequence[str]) -> bool:
    present = ~absent_cells(cells, missing, numeric=True)
    is_number = numerals.numerals_among(cells) & present
    return bool(2 * cells.counts[is_number].sum() > cells.counts[present].sum())


def _likely_clock(others: list[Cells], numeric: list[Cells], *, has_channels: bool) -> Cells | None:
    """Prefer text that differs from row to row. Numbers must ascend, and be named like a time."""
    texts = [c for c in others if c not in numeric and 2 * len(c.distinct) > len(c.positions)]
    if not has_channels and len(numeric) < 2:
        return next(iter(texts), None)
    named = (c for c in others if c in numeric and (not c.name or _TIME.fullmatch(c.name)))
    counters = [cells for cells in named if _ascends(cells)]
    # A counter beside a column of dates is no channel either.
    for cells in counters:
        if has_channels or len(numeric) > 1:
            numeric.remove(cells)
    return next(iter([*texts, *counters]), None)


def _ascends(cells: Cells) -> bool:
    readings = (numerals.numbers(cells, mark)[cells.positions] for mark in numerals.MARKS)
    return any((np.diff(values) >= 0).all() for values in readings)


def _warn_of_unused(sheet: sheets.Sheet, used: list[Cells | None]) -> None:
    unused = [c.name for c in sheet.columns if c not in used and not c.empty_rows.all()]
    if unused and len(used) > 1:
        warn(f"not watching {', '.join(map(repr, unused))}; name columns with --column to choose")


def _values(cells: Cells, mark: str, missing: Sequence[str]) -> NDArray[np.float64]:
    numbers, is_gap = numerals.numbers(cells, mark), absent_cells(cells, missing, numeric=True)
    if (unreadable := np.isnan(numbers) & ~is_gap & (cells.counts > 0)).any():
        raise ValueError(
            f"column {cells.name!r} has {cells.first(unreadable)}, which is no finite number; "
            "correct it, or name it as a gap with missing="
        )
    return np.where(is_gap, np.nan, numbers)[cells.positions]


def _require_order(times: list[str], rows: NDArray[np.int64]) -> None:
    """Only plain numbers and ISO dates are compared, since any other form may be ambiguous."""
    keys: list[str] | list[float] = times
    if not all(map(_ISO_TIME.fullmatch, times)):
        try:
            keys = list(map(float, times))
        except ValueError:
            return
    ordered = np.array(keys)
    back = np.flatnonzero(ordered[1:] < ordered[:-1]) + 1
    if 2 * len(back) > len(times):
        raise ValueError("the times run backwards; sort the rows with the oldest first")
    if len(back):
        warn(f"the time goes back in {some_rows(rows[back])}; the rows are taken as they stand")
