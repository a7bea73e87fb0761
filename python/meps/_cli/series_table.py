"""Reads a table as a series: which columns are channels, and which label the steps."""

import contextlib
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
from meps.tables.headers import Header, Names

_TIME = re.compile(
    r"t|(?i:ts|(unix[ _]?)?time([ _]?stamp)?|date([ _]?time)?|epoch|step|index|sample|id|year|day)"
    r"(_m?s| ?[(\[].*)?"
)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?")
_DATE = re.compile(r"\d{1,4}([./-])\d\d?\1\d{1,4}( 00:00:00)?")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?")


class SeriesTable(NamedTuple):
    channels: dict[str, NDArray[np.float64]]
    rows: NDArray[np.int64]
    """Each step's number, as a spreadsheet shows it."""
    times: list[str]
    """Each step's label as it was written, if a column has any."""


class _Header(Header):
    def find(self, rows: Sequence[Names]) -> int | None:
        """pandas writes a Series under a single name, which would pass for a title."""
        at = super().find(rows)
        if at and not self.names and not any(rows[at - 1][:1]) and any(rows[at - 1][1:]):
            return at - 1 if any(map(numerals.reads, rows[at])) else at
        return at


def read_table(
    path: Path,
    written: sheets.Format,
    *,
    columns: Sequence[str],
    time: Sequence[str],
    missing: Sequence[str],
) -> SeriesTable:
    sheet = _without_other_rows(_read(path, written, [*columns, *time], missing))
    clock = list(dict.fromkeys(sheet.find(time)))
    chosen = list(dict.fromkeys(sheet.find(columns)))
    sheet.require_results(chosen or sheet.columns)
    numeric = [cells for cells in sheet.columns if _holds_numbers(cells, missing)]
    # The only column of a table is its channel, whatever it is called.
    counters = [c for c in numeric if len(sheet.columns) > 1 and _counts_steps(c)]
    counters += [c for c in numeric if len(numeric) > len(counters) + 1 and _numbers_rows(c)][:1]
    if not clock:
        texts = [c for c in sheet.columns if c not in numeric and c not in chosen]
        labels = [*filter(_labels_steps, texts), *(c for c in counters if c not in chosen)]
        clock = _date_and_time(texts) or labels[:1]
    if not chosen:
        chosen = [cells for cells in numeric if cells not in [*clock, *counters]]
        if chosen:
            _warn_of_unused(sheet, [*chosen, *clock])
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
        cells.name or f"column {sheet.columns.index(cells) + 1}": _values(
            cells, marks[cells], missing
        )
        for cells in chosen
    }
    parts = [[str(cells.distinct[at]) for at in cells.positions.tolist()] for cells in clock]
    times = [
        " ".join([*(part.removesuffix(" 00:00:00") for part in each[:-1]), each[-1]])
        for each in zip(*parts, strict=True)
    ]
    _require_order(times, sheet.rows)
    return SeriesTable(channels, sheet.rows, times)


def _read(path: Path, written: sheets.Format, names: Names, missing: Sequence[str]) -> sheets.Sheet:
    sheet = sheets.read(path, _Header(names, least=1), written)
    if len(sheet.columns) == 1 and not _holds_numbers(sheet.columns[0], missing):
        # A title above several columns also passes for the header of a single one.
        with contextlib.suppress(ValueError):
            return sheets.read(path, _Header(names, least=2), written)
    return sheet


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


def _labels_steps(cells: Cells) -> bool:
    return bool(_TIME.fullmatch(cells.name)) or 2 * len(cells.distinct) > len(cells.positions)


def _date_and_time(texts: list[Cells]) -> list[Cells]:
    """Return a column of dates and one of times of day, if there are both."""

    def written_as(form: re.Pattern[str]) -> list[Cells]:
        return [c for c in texts if form.fullmatch(str(c.distinct[c.positions[0]]))][:1]

    found = written_as(_DATE) + written_as(_TIME_OF_DAY)
    return found if len(found) == 2 else []


def _numbers_rows(cells: Cells) -> bool:
    """Whether it always rises, and by 1 except where rows are missing."""
    steps = np.diff(numerals.numbers(cells, ".")[cells.positions])
    return bool((steps >= 1).all() and 10 * (steps != 1).sum() < len(steps))


def _counts_steps(cells: Cells) -> bool:
    """Whether a column of numbers is named like a time, or is an index without a name."""
    if cells.name:
        return bool(_TIME.fullmatch(cells.name))
    return bool((np.diff(numerals.numbers(cells, ".")[cells.positions]) == 1).all())


def _warn_of_unused(sheet: sheets.Sheet, used: list[Cells]) -> None:
    unused = [c.name for c in sheet.columns if c not in used and c.name]
    if unused:
        listed = ", ".join(map(repr, unused))
        warn(f"not watching {listed}; choose channels with --column, and labels with --time")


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
