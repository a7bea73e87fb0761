"""The cells of one column, and the matching of text that was typed more than once."""

import collections
import datetime
import functools
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps import checks

Cell: TypeAlias = str | float
"""Text, or a fraction that came as a number and so has no decimal mark to doubt. "" is empty."""
Flags: TypeAlias = NDArray[np.bool_]


class TableWarning(UserWarning):
    """Something in a table was left out, or could have been meant otherwise."""

    __module__ = "meps.tables"


def warn(message: str) -> None:
    checks.warn(message, TableWarning)


def tidy(text: str) -> str:
    """Return the text without the differences that do not show in a spreadsheet."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\u200b", "").replace("\ufeff", ""))
    return " ".join(text.split())


def as_cell(value: Any) -> Cell:
    """Return the cell that a CSV file would hold for a Python value."""
    if isinstance(value, str):
        return tidy(value)
    if isinstance(value, bool | np.bool_ | numbers.Integral):
        return str(value)
    if isinstance(value, float | np.floating):
        # By way of text, a float32 keeps the digits that it shows.
        number = value if isinstance(value, float) else float(str(value))
        if number != number:
            return ""
        return str(int(number)) if number.is_integer() and abs(number) < 1e16 else float(number)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return tidy(str(value))


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct cells, so that work on text is done once for each."""

    name: str
    distinct: Sequence[Cell]
    positions: NDArray[np.int32]
    """By row, in `distinct`."""
    rows: NDArray[np.int64] | None
    """By row, its number in the file. None for a single case."""

    @functools.cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.positions, minlength=len(self.distinct))

    @functools.cached_property
    def _lengths(self) -> NDArray[np.int32]:
        return np.fromiter(map(len, map(str, self.distinct)), np.int32, len(self.distinct))

    def among(self, texts: Iterable[str]) -> Flags:
        """Flag the distinct cells that are among the texts, but for letter case."""
        folded = {text.casefold() for text in texts}
        flags = np.zeros(len(self.distinct), bool)
        for at in np.flatnonzero(self._lengths <= max(map(len, folded), default=0)).tolist():
            flags[at] = str(self.distinct[at]).casefold() in folded
        return flags

    def absent(self, missing: Iterable[str]) -> Flags:
        """Flag the distinct cells that are empty or among `missing`, where -9.0 is -9."""
        texts = {"", *map(_whole, missing)}
        flags = np.zeros(len(self.distinct), bool)
        room = 4 if any(text[-1:].isdigit() for text in texts) else 0
        for at in np.flatnonzero(self._lengths <= max(map(len, texts)) + room).tolist():
            flags[at] = _whole(str(self.distinct[at])) in texts
        return flags

    def of_rows(self, chosen: Flags) -> "Cells":
        assert self.rows is not None
        return replace(self, positions=self.positions[chosen], rows=self.rows[chosen])

    def first(self, flagged: Flags) -> str:
        """Say where the first of the flagged distinct cells stands, and how many more there are."""
        found = np.flatnonzero(flagged[self.positions])
        cell = checks.brief(self.distinct[self.positions[found[0]]])
        row = "" if self.rows is None else f" in row {self.rows[found[0]]}"
        more = f" (and {len(found) - 1:,} more)" if len(found) > 1 else ""
        return f"{cell}{row}{more}"


def some_rows(rows: Sequence[int] | NDArray[np.int64]) -> str:
    listed = ", ".join(map(str, rows[:5]))
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row {listed}" if len(rows) == 1 else f"rows {listed}{more}"


def _whole(text: str) -> str:
    # pandas writes whole numbers so in a column that has a gap.
    found = text.endswith("0") and re.fullmatch(r"(-?\d+)[.,]0+", text)
    return found[1] if found else text


def _folded(text: str) -> str:
    # East Asian keyboards also type letters in a full-width form.
    return _whole(unicodedata.normalize("NFKC", text).casefold())


class Lookup:
    """Finds text among known names: exactly, or else the only one that differs in letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact: dict[str, list[int]] = collections.defaultdict(list)
        self._folded: dict[str, list[int]] = collections.defaultdict(list)
        for position, name in enumerate(names):
            self._exact[name].append(position)
            self._folded[_folded(name)].append(position)

    def matches(self, text: str) -> list[int]:
        return self._exact.get(text) or self._folded.get(_folded(text), [])

    def look_alikes(self) -> list[list[int]]:
        return [positions for positions in self._folded.values() if len(positions) > 1]
