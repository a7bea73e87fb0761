"""The rows of a text file or a workbook, from the header on."""

import contextlib
import csv
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from meps import checks
from meps.cases.cells import Cell, as_cell, warn
from meps.tables.headers import SEARCHED_ROWS, Header, filled

WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".json", ".zip", ".gz")


class Rows(NamedTuple):
    names: list[str]
    body: Iterator[Sequence[Cell]]
    first: int
    """The number of the body's first row, as a spreadsheet would show it."""
    separator: str | None = None


def _names(rows: Iterable[Sequence[Any]]) -> list[list[str]]:
    return [[str(as_cell(value)) for value in row] for row in itertools.islice(rows, SEARCHED_ROWS)]


@contextlib.contextmanager
def text_rows(path: Path, header: Header, separator: str | None, encoding: str) -> Iterator[Rows]:
    table = repr(str(path))
    if path.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{table} is in a format that meps does not read; save it as CSV or xlsx")
    try:
        with path.open(encoding=encoding, newline="") as file:
            # Few lines of a very wide table, so that it is refused at once.
            lines = file.readlines(2**19)
            lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
            separator, at, names = _split_header(table, lines, header, separator)
            body = _records(table, itertools.chain(lines, file), separator, len(names))
            yield Rows(names, itertools.islice(body, at + 1, None), at + 2, separator)
    except UnicodeError:
        raise ValueError(
            f"{table} is not {encoding} text; save it as UTF-8, or set encoding= to such as "
            "cp1252 or utf-16"
        ) from None
    except csv.Error as error:
        raise ValueError(f"{table} is no table of text: {error}") from None


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _split_header(
    table: str, lines: list[str], header: Header, separator: str | None
) -> tuple[str, int, list[str]]:
    """Return the separator, and the header's position and names."""
    sniffer, sniffed = csv.Sniffer(), []
    # Commas also stand in names and numbers, so where a line has others too, those separate.
    sniffer.preferred = ["\t", ";", ",", "|"]
    # Line by line, since title rows throw the sniffer off.
    for line in () if separator else lines[:SEARCHED_ROWS]:
        with contextlib.suppress(csv.Error):
            sniffed.append(sniffer.sniff(line[:1000], "".join(sniffer.preferred)).delimiter)
    # A table of one column has no separator to sniff, and a tab splits none of its cells.
    readings = {}
    for each in separator or dict.fromkeys([*sniffed, "\t"]):
        try:
            readings[each] = _names(_reader(lines, each))
        except csv.Error as error:
            # Under a wrong separator, a long line is one overlong cell.
            failure = error
    if not readings:
        raise failure
    found = [
        (each, at, rows[at])
        for each, rows in readings.items()
        if (at := header.find(rows)) is not None
    ]
    if not found:
        rows = max(readings.values(), key=lambda rows: sum(map(filled, rows)))
        raise header.not_found(table, rows, "; if it is misread, set separator= or encoding=")

    def fit(reading: tuple[str, int, list[str]]) -> tuple[int, int]:
        each, at, names = reading
        return sum(len(row) == len(names) for row in readings[each][at:] if row), filled(names)

    return max(found, key=fit)


def _records(table: str, lines: Iterable[str], separator: str, width: int) -> Iterator[list[str]]:
    source: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            source.append(line)
            yield line

    number = 0
    try:
        for number, row in enumerate(_reader(remembered(), separator), 1):
            if len(source) > 1:
                _check_quotation(f"{table}: row {number}", source, separator, width)
            source.clear()
            yield row
    except csv.Error as error:
        raise csv.Error(f"{error} in row {number + 1}; is a quotation left open?") from None


def _check_quotation(place: str, lines: list[str], separator: str, width: int) -> None:
    """A cell may have several lines, but a stray quote also makes one of the rows that follow."""
    if not any(line.count(separator) >= max(width - 1, 1) for line in lines[1:-1] or lines[1:]):
        return
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ValueError(
            f'{place} opens a quotation that takes in the next rows; close it with "'
        ) from None
    if min(line.count(separator) for line in lines) >= width - 1 and len(lines) > 2:
        warn(f"{place} has a cell of {len(lines)} lines that look like rows; check its quotes")


@contextlib.contextmanager
def workbook_rows(path: Path, header: Header, sheet: str | None) -> Iterator[Rows]:
    import openpyxl

    table = repr(str(path))
    with path.open("rb") as file, warnings.catch_warnings():
        # It warns of styles and extensions, which have no bearing on the cells.
        warnings.filterwarnings("ignore", module="openpyxl")
        with _as_workbook(table):
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        if sheet is not None:
            titles = [each.title for each in sheets]
            sheets = [sheets[titles.index(checks.choice("the sheet", sheet, titles))]]
        else:
            sheets = [each for each in sheets if each.sheet_state == "visible"]
        heads = [(each, _names(_sheet_rows(table, each))) for each in sheets]
        found = [(s, at, rows[at]) for s, rows in heads if (at := header.find(rows)) is not None]
        if not found:
            raise header.not_found(table, [row for _, rows in heads for row in rows], "")
        chosen, at, names = found[0]
        if found[1:]:
            warn(
                f"{table} has a fitting header in {len(found)} sheets; reading {chosen.title!r}. "
                "Choose another with sheet="
            )
        yield Rows(names, itertools.islice(_sheet_rows(table, chosen), at + 1, None), at + 2)


def _sheet_rows(table: str, sheet: Any) -> Iterator[list[Cell]]:
    # The size that a sheet claims is often wrong, and may be billions of cells.
    sheet.reset_dimensions()
    with _as_workbook(table):
        for row in sheet.iter_rows(values_only=True):
            yield ["" if value is None else as_cell(value) for value in row]


@contextlib.contextmanager
def _as_workbook(table: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        # A damaged workbook fails in whichever of the ZIP and XML libraries meets the damage.
        raise ValueError(
            f"{table} cannot be read as a workbook ({checks.brief(str(error))}); save it again "
            "with no password"
        ) from error
