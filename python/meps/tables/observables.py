"""Decides what each column of a table is: numbers, words, classes, or of no use."""

import collections
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meps import checks
from meps.cases import numerals
from meps.cases.cells import Cells, Flags, Lookup, warn
from meps.cases.columns import Column, absent_cells
from meps.tables import quantiles

MAX_CLASSES = 1_000

_FEW_LEVELS = 5
"""So few distinct numbers are flags, codes or grades, and each is a value however few the bins."""
_SEEMS_MISSING = ("na", "n/a", "#n/a", "nan", "null", "?", "n.a.")
_ID = re.compile(
    r"(?i:(^|[\W_])(patient|case|subject|sample|user|record)?(id|uuid|guid))$|[a-z]I[dD]$"
)
_SERIAL = re.compile(r"(^|[\W_])(no|nr|num|number|code|key|index)\W*$|^id[\W_]|#$", re.IGNORECASE)
_PADDED = re.compile(r"0\d+")


def filled(cells: Cells, missing: Sequence[str], numbers: NDArray[np.float64] | None) -> Flags:
    """Flag the distinct cells that occur, and are not missing."""
    return ~absent_cells(cells, missing, numeric=numbers is not None) & (cells.counts > 0)


def are_numbers(cells: Cells, missing: Sequence[str]) -> bool:
    """Whether most of its rows, or of its many distinct cells, are numbers and not codes."""
    # Evenly spread rows settle it, and spare a long column of text the reading.
    rows = cells.positions[~absent_cells(cells, missing, numeric=True)[cells.positions]]
    sample = collections.Counter(cells.distinct[at] for at in rows[:: len(rows) // 1000 + 1])
    if any(_PADDED.fullmatch(str(cell)) for cell in sample):
        return False
    counts = [count for cell, count in sample.items() if numerals.reads(cell)]
    return 2 * sum(counts) > sample.total() or len(counts) > max(len(sample) / 2, 10)


def why_useless(cells: Cells, numbers: NDArray[np.float64] | None, present: Flags) -> str | None:
    """Say why nothing that carries over to new cases could be learned from the column."""
    distinct, rows = np.count_nonzero(present), int(cells.counts[present].sum())
    if distinct == 1 and rows == len(cells.positions):
        return "has the same value in every row"
    if _ID.search(cells.name) and distinct > min(20, rows / 2):
        return "looks like an identifier, by its name"
    if numbers is None:
        is_unique = distinct > rows / 2 and (distinct > 20 or distinct == rows >= 5)
        return "looks like an identifier, as most rows differ in it" if is_unique else None
    values = numbers[cells.positions[present[cells.positions]]]
    if rows < 5 or distinct < 0.9 * rows or not (values % 1 == 0).all():
        return None
    is_dense = np.ptp(values) < (2 * rows if rows >= 20 else rows)
    ascends = rows >= 20 and (np.diff(values) > 0).all() and np.ptp(values) < 100 * rows
    is_serial = _SERIAL.search(cells.name) or (distinct == rows and is_dense) or ascends
    return "looks like an identifier, as it numbers the rows" if is_serial else None


def observable(
    cells: Cells, numbers: NDArray[np.float64] | None, present: Flags, bins: int
) -> Column:
    """Return the column's values among `cells`, which are those of the training rows."""
    present = present & (cells.counts > 0)
    if numbers is None:
        return Column(cells.name, words=_words(cells, present))
    is_number = present & ~np.isnan(numbers)
    words = _words(cells, present & ~is_number)
    levels = np.unique(numbers[is_number])
    if len(levels) <= max(bins, _FEW_LEVELS):
        return Column(cells.name, levels=tuple(levels.tolist()), words=words)
    if words:
        warn(
            f"column {cells.name!r} holds numbers, but also {cells.first(present & ~is_number)}, "
            "which is kept as a value of its own. Mend it, or name it with missing="
        )
    values = np.repeat(numbers[is_number], cells.counts[is_number])
    return Column(cells.name, cuts=quantiles.cuts(values, bins), words=words)


def classes(cells: Cells) -> tuple[str, ...]:
    """Return the target's values; if they are numbers, in their order."""
    present = cells.counts > 0
    count = np.count_nonzero(present)
    if count > MAX_CLASSES or (count > 20 and count > len(cells.positions) / 2):
        raise ValueError(
            f"the target {cells.name!r} has {count:,} values in {len(cells.positions):,} rows, too "
            f"many for classes (at most {MAX_CLASSES:,}, or half the rows); group them, or choose "
            "another column with target="
        )
    words = _words(cells, present)
    if count < 2:
        raise ValueError(
            f"the target {cells.name!r} is {words[0]!r} in every row, so there is nothing to "
            "learn; choose another column with target="
        )
    if len(cells.positions) >= 20 and (lone := cells.counts == 1).any():
        # Typos, totals and rows of units end up here.
        warn(f"the target {cells.name!r} has a class with only one case: {cells.first(lone)}")
    return tuple(sorted(words, key=_as_number))


def _as_number(word: str) -> float:
    return float(word.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", word) else math.inf


def _words(cells: Cells, chosen: Flags) -> tuple[str, ...]:
    words = sorted({str(cells.distinct[at]) for at in np.flatnonzero(chosen).tolist()})
    if alike := [[words[at] for at in each] for each in Lookup(words).look_alikes()]:
        listed = "; ".join(" and ".join(map(checks.brief, each[:5])) for each in alike[:10])
        more = f"; and {len(alike) - 10:,} more" if alike[10:] else ""
        warn(
            f"column {cells.name!r} has values that differ only in case or form, and stay apart: "
            f"{listed}{more}"
        )
    if (doubtful := cells.among(_SEEMS_MISSING) & chosen).any():
        warn(
            f"column {cells.name!r}: {cells.first(doubtful)} counts as a value. If it marks a "
            "missing cell, name it with missing="
        )
    return tuple(words)


def default_bins(rows: int) -> int:
    """A rule joins two bins, so the fourth root leaves it about the square root of the rows."""
    fewest = min(max(round(math.log(rows)), 2), 5)
    return min(max(round(rows**0.25), fewest), 10)
