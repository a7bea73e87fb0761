"""Decides what each column of a table is: numbers, words, or of no use.

No decision depends on the order of the rows.
"""

import collections
import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meps._cases import numerals
from meps._cases.cells import EXACT_INTEGERS, Cells, Flags, Lookup, warn, without_zero_fraction
from meps._cases.columns import INFINITIES, Column, absent_cells
from meps._util import checks
from meps.tables import quantiles

_FEW_LEVELS = 5
"""So few distinct numbers are flags, codes or grades, and each is a value however few the bins."""
_FEW_VERSIONS = 30
_SEEMS_MISSING = ("na", "n/a", "nan", "null", "?", "n.a.")
_ID = re.compile(
    r"(?i:(^|[\W_])(patient|case|subject|sample|user|record)?(id|uuid|guid))$|[a-z]I[dD]$"
)
_SERIAL = re.compile(r"(^|[\W_])(no|nr|num|number|code|key|index)\W*$|^id[\W_]|#$", re.IGNORECASE)
_PADDED = re.compile(r"0\d+")
_LETTERED = re.compile(r"[A-Z]\d+\.\d+")
"""Beside V58.1, 250 and 250.0 are two codes."""
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9](0*)")


def filled(cells: Cells, missing: Sequence[str], numbers: NDArray[np.float64] | None) -> Flags:
    """Flag the distinct cells that occur, and are not missing."""
    return ~absent_cells(cells, missing, numeric=numbers is not None) & (cells.counts > 0)


def are_numbers(cells: Cells, missing: Sequence[str]) -> bool:
    """Whether most of its rows, or of its many distinct cells, are numbers and not codes."""
    if cells.declared:
        return False
    present = ~absent_cells(cells, missing, numeric=True)
    is_number = numerals.numerals_among(cells) & present
    count, rows = np.count_nonzero(is_number), cells.counts[is_number].sum()
    if 2 * rows <= cells.counts[present].sum() and count <= max(present.sum() / 2, 10):
        return False
    written = [cells.distinct[at] for at in np.flatnonzero(is_number).tolist()]
    texts = [cell for cell in written if type(cell) is str]
    if any(_PADDED.fullmatch(text) for text in texts if text[0] == "0"):
        return False
    others = (str(cells.distinct[at]) for at in np.flatnonzero(present & ~is_number).tolist())
    if any(map(_LETTERED.fullmatch, others)):
        return False
    # As floats, such codes could not be told from their neighbours.
    if 2 * count <= rows and any(len(t) > 15 and t.isdecimal() and _is_inexact(t) for t in texts):
        return False
    return not _are_versions(cells, is_number)


def _is_inexact(digits: str) -> bool:
    return len(digits) > 16 or int(digits) > EXACT_INTEGERS


def _are_versions(cells: Cells, is_number: Flags) -> bool:
    """Whether 3.1 and 3.10 are two codes here, and say so.

    They are one measurement among many values, where one spelling is a slip in a single row, and
    where several fractions and all of them are written both ways, as if two exports were joined.
    """
    if is_number.sum() > _FEW_VERSIONS:
        return False
    least = 1 if is_number.sum() <= _FEW_LEVELS else 2
    spellings = collections.defaultdict(set)
    for at in np.flatnonzero(is_number & (cells.counts >= least)).tolist():
        if _FRACTION.fullmatch(text := str(cells.distinct[at])):
            spellings[text.rstrip("0")].add(text)
    twins = sorted(sorted(each) for each in spellings.values() if len(each) > 1)
    if all(each[0].endswith("5") for each in twins):
        return False
    decimals = len(re.split("[.,]", twins[0][-1])[-1])
    shorter = [text for text in spellings if len(re.split("[.,]", text)[-1]) < decimals]
    if len(twins) == len(shorter) > 2:
        return False
    warn(
        f"column {cells.name!r} has both {twins[0][0]} and {twins[0][1]}, so its numbers are taken "
        "for codes; if they are equal, write them alike"
    )
    return True


def _plainly(numeral: str) -> str:
    if re.fullmatch(r"[-+]?\d+(\.\d+)?[eE][-+]\d\d?", numeral):
        return numerals.written(float(numeral))
    return numeral.rstrip("0") if _FRACTION.fullmatch(numeral) else numeral


def with_one_spelling(cells: Cells, *, are_codes: bool) -> Cells:
    """Make one value of 1 and 1.0, or True and TRUE; of 0.5 and 0.50 too, unless they are codes."""
    if cells.declared:
        return cells.respelt(map(str, cells.distinct))
    keys = texts = list(map(str, cells.distinct))
    is_number = numerals.numerals_among(cells)
    others = [texts[at] for at in np.flatnonzero(~is_number & ~cells.absent(())).tolist()]
    if not any(map(_LETTERED.fullmatch, others)):
        keys = list(map(without_zero_fraction, texts))
    keys = [key.lower() if key.lower() in ("true", "false") else key for key in keys]
    if not (are_codes or others or _are_versions(cells, is_number)):
        keys = list(map(_plainly, keys))
    shortest: dict[str, str] = {}
    for key, text in zip(keys, texts, strict=True):
        shortest[key] = min(shortest.get(key, text), text, key=lambda each: (len(each), each))
    return cells.respelt(map(shortest.__getitem__, keys))


def why_useless(cells: Cells, numbers: NDArray[np.float64] | None, present: Flags) -> str | None:
    """Say why nothing that carries over to new cases could be learned from the column."""
    distinct, rows = int(present.sum()), int(cells.counts[present].sum())
    if distinct == 1 and rows == len(cells.positions):
        return "has the same value in every row"
    if cells.declared == "category":
        return None
    is_whole = numbers is not None and not (numbers[present] % 1 > 0).any()
    if _ID.search(cells.name) and distinct > min(20, rows / 2) and (numbers is None or is_whole):
        return "looks like an identifier, by its name"
    if numbers is None:
        if not (distinct > rows / 2 and (distinct > 20 or distinct == rows >= 5)):
            return None
        if cells.declared and numerals.numerals_among(cells)[present].mean() > 0.5:
            return 'holds numbers as text, most of them only once (decimal="." reads them as such)'
        return "looks like an identifier, as most rows differ in it"
    values = numbers[present]
    distinct = len(np.unique(values))
    if rows < 5 or distinct < 0.9 * rows or not is_whole or np.isnan(values).any():
        return None
    is_dense = distinct == rows and np.ptp(values) < (2 * rows if rows >= 20 else rows)
    is_serial = _SERIAL.search(cells.name) or is_dense
    return "looks like an identifier, as it numbers the rows" if is_serial else None


def observable(
    cells: Cells,
    numbers: NDArray[np.float64] | None,
    usable: Flags,
    trains: Flags,
    bins: int,
    most_levels: int,
) -> Column:
    """Return the column's values among the `usable` distinct cells of the rows that train."""
    training = cells.of_rows(trains)
    present = usable & (training.counts > 0)
    if numbers is None:
        return Column(cells.name, words=words(training, present))
    is_number = ~np.isnan(numbers)
    # All rows decide this, so that it does not depend on which are held out.
    if len(np.unique(numbers[usable & is_number])) <= max(most_levels, _FEW_LEVELS):
        levels = np.unique(numbers[present & is_number])
        others = words(training, present & ~is_number)
        return Column(cells.name, levels=tuple(levels.tolist()), words=others)
    is_word = present & ~is_number & ~cells.among(INFINITIES)
    if others := words(training, is_word):
        warn(
            f"column {cells.name!r} holds numbers, but also "
            f"{training.first(is_word)}, which is kept as a value of its own. Mend "
            "it, or name it with missing="
        )
    values = np.repeat(numbers[present & is_number], training.counts[present & is_number])
    return Column(cells.name, cuts=quantiles.cuts(values, bins), words=others)


def words(cells: Cells, chosen: Flags) -> tuple[str, ...]:
    """Return the chosen distinct cells in order, and tell of those that may mean something else."""
    if chosen.any() and (doubtful := cells.among(_SEEMS_MISSING) & chosen).any():
        warn(
            f"column {cells.name!r}: {cells.first(doubtful)} counts as a value. If it marks a "
            "missing cell, name it with missing="
        )
    found = sorted({str(cells.distinct[at]) for at in np.flatnonzero(chosen).tolist()})
    if alike := [[found[at] for at in each] for each in Lookup(found).look_alikes()]:
        listed = "; ".join(" and ".join(map(checks.brief, each[:5])) for each in alike[:10])
        more = f"; and {len(alike) - 10:,} more" if alike[10:] else ""
        warn(
            f"column {cells.name!r} has values that differ only in case or form, and stay apart: "
            f"{listed}{more}. If they mean the same, give them one spelling"
        )
    return tuple(found)


def default_bins(rows: int) -> int:
    """A rule joins two bins, so the fourth root leaves it about the square root of the rows."""
    fewest = min(max(round(math.log(rows)), 2), 5)
    return min(max(round(rows**0.25), fewest), 10)
