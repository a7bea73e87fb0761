"""A table in memory, column by column, whatever it was read from."""

import codecs
import collections
import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from meps import checks
from meps.cases import numerals
from meps.cases.cells import Cell, Cells, Flags, Lookup, as_cell, some_rows, tidy, warn
from meps.cases.marks import Hints
from meps.tables import files
from meps.tables.headers import Header

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


class Format(TypedDict, total=False):
    """How a file is written. None, like leaving an option out, takes the default."""

    separator: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None


@dataclass(frozen=True)
class Sheet:
    name: str
    """For messages."""
    columns: list[Cells]
    rows: NDArray[np.int64]
    hints: Hints

    def of_rows(self, chosen: Flags) -> "Sheet":
        if chosen.all():
            return self
        rows = self.rows[chosen]
        columns = [Cells(c.name, c.distinct, c.positions[chosen], rows) for c in self.columns]
        return Sheet(self.name, columns, rows, self.hints)

    def find(self, names: Iterable[str], *, namesakes: bool = False) -> list[Cells]:
        """Return the column of each name or, with `namesakes`, all that share it."""
        own = [cells.name for cells in self.columns]
        lookup, found = Lookup(own), []
        for name in names:
            matches = lookup.matches(name)
            if not matches:
                hint = checks.suggestion(name, filter(None, own))
                raise ValueError(f"{self.name} has no column {name!r}. {hint}")
            if len(matches) > 1 and not namesakes:
                places = " and ".join(str(at + 1) for at in matches[:5])
                raise ValueError(
                    f"{self.name} has {name!r} as columns {places}; rename all but one"
                )
            found += [self.columns[at] for at in matches]
        return found


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read(
    source: Any, header: Header, options: Format, vet: Callable[[list[str]], object] = len
) -> Sheet:
    """Read a table. `vet` sees the columns' names first, and may refuse them."""
    separator, decimal, encoding, sheet = _checked(options)
    if not is_file(source):
        return _from_frame(source, header, decimal, vet)
    path = Path(source)
    name, is_workbook = repr(str(path)), path.suffix.lower() in files.WORKBOOKS
    if sheet is not None and not is_workbook:
        raise ValueError(f"{name} is no workbook, and so has no sheets; leave out sheet=")
    opened: contextlib.AbstractContextManager[files.Rows] = (
        files.workbook_rows(path, header, sheet)
        if is_workbook
        else files.text_rows(path, header, separator, encoding)
    )
    with opened as rows:
        vet(rows.names)
        columns, numbers, short = _gather(name, rows)
    table = Sheet(name, columns, numbers, Hints(decimal, rows.separator))

    blank, again = np.ones((2, len(numbers)), bool)
    for cells in columns:
        blank &= cells.absent(())[cells.positions]
        again &= cells.among([cells.name])[cells.positions]
    # Files that were joined end to end repeat their header. One column alone may hold its name.
    table = table.of_rows(~blank & ~(again & (len(columns) > 1)))
    if len(cut := np.intersect1d(short, table.rows)):
        warn(f"{name} has fewer cells than columns in {some_rows(cut)}; the last count as missing")
    return table


def _checked(options: Format) -> tuple[str | None, str | None, str, str | None]:
    for name, value in options.items():
        if name not in Format.__annotations__:
            raise TypeError(f"there is no option {name!r} for reading a table")
        if value is not None:
            checks.instance(name, value, str)
    separator, decimal = options.get("separator"), options.get("decimal")
    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise ValueError(f"the separator is {separator!r}; give one character, or 'tab'")
    if decimal is not None:
        checks.choice("the decimal mark", decimal, numerals.MARKS)
    encoding = options.get("encoding") or "utf-8"
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise ValueError(f"the encoding {encoding!r} is unknown; try utf-8 or cp1252") from None
    return separator, decimal, encoding, options.get("sheet")


class _Coder:
    """Numbers the distinct values in the order of their coming."""

    def __init__(self) -> None:
        self.numbers: dict[Any, int] = collections.defaultdict(itertools.count().__next__)

    def __call__(self, values: Iterable[Any]) -> NDArray[np.int32]:
        return np.fromiter(map(self.numbers.__getitem__, values), np.int32)


def _cells(
    name: str,
    raw: Iterable[Any],
    positions: NDArray[Any],
    rows: NDArray[Any],
    is_distinct: bool = True,
) -> Cells:
    raw = list(raw)
    with contextlib.suppress(TypeError):
        # Long columns of numbers and codes seldom have anything to tidy.
        if is_distinct and " " not in (text := "".join(raw)) and tidy(text) == text:
            return Cells(name, raw, positions.astype(np.int32), rows)
    tidied = _Coder()
    moved = tidied(map(as_cell, raw))
    return Cells(name, list(tidied.numbers), moved[positions], rows)


def _gather(name: str, rows: files.Rows) -> tuple[list[Cells], NDArray[np.int64], list[int]]:
    """Return the columns, the rows' numbers, and those of the rows that end early."""
    width, is_text = len(rows.names), rows.separator is not None
    numbers, short, long = [], [], []

    def squared() -> Iterator[Sequence[Cell]]:
        for number, row in enumerate(rows.body, rows.first):
            if len(row) != width:
                if all(as_cell(cell) == "" for cell in row):
                    continue
                if any(cell != "" and as_cell(cell) != "" for cell in row[width:]):
                    long.append(number)
                if long and is_text:
                    raise ValueError(
                        f"{name} has {len(row)} cells in row {number}, but {width} columns; name "
                        f"every column, put quotes around cells that hold {rows.separator!r}, or "
                        "set separator="
                    )
                if len(row) < width and is_text:
                    short.append(number)
                row = [*row[:width], *[""] * (width - len(row))]
            numbers.append(number)
            yield row

    coders, remaining = [_Coder() for _ in range(width)], squared()
    parts = [[np.zeros(0, np.int32)] for _ in range(width)]
    # In batches that fit the cache. Only one copy of each distinct cell outlives its batch.
    while batch := list(itertools.islice(remaining, 500)):
        for coder, part, column in zip(coders, parts, zip(*batch, strict=True), strict=True):
            part.append(coder(column))
    if long:
        warn(f"{name} has cells beyond its last column in {some_rows(long)}; they are left out")
    numbered = np.array(numbers, np.int64)
    columns = [
        _cells(each, coders.pop(0).numbers, np.concatenate(parts.pop(0)), numbered)
        for each in rows.names
    ]
    return columns, numbered, short


def _from_frame(
    frame: Any, header: Header, decimal: str | None, vet: Callable[[list[str]], object]
) -> Sheet:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"the table is {checks.brief(frame)}; give a path or a pandas.DataFrame")
    name, names = "the DataFrame", [str(as_cell(label)) for label in frame.columns]
    if header.find([names]) is None:
        raise header.not_found(name, [names], "")
    vet(names)
    rows, columns = np.arange(len(frame)), []
    for label, (_, series) in zip(names, frame.items(), strict=True):
        if series.dtype == object:
            # Hashing would confuse True with 1, and fail on lists.
            columns.append(_cells(label, series, rows, rows, is_distinct=False))
        else:
            positions, distinct = pd.factorize(series, use_na_sentinel=False)
            raw = distinct.to_numpy() if distinct.dtype.kind == "f" else distinct
            columns.append(_cells(label, raw, positions, rows))
    return Sheet(name, columns, rows, Hints(decimal))
