"""Numbers as people write them in tables: 1.5, 1,5, 1,234.5, 12 % and $5."""

import contextlib
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps.cases.cells import Cell, Cells

MARKS = (".", ",")
NO_NUMBER = (
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "?",
    "-",
    "\N{EN DASH}",
    "\N{EM DASH}",
    ".",
)
"""Among numbers, these stand for a missing cell."""

_OTHER = {".": ",", ",": "."}
_CURRENCY = "[$€£¥]"
_NUMERAL = {
    mark: re.compile(
        rf"(?:{_CURRENCY} ?(?=[-+\d]))?(?P<sign>[-+\N{{MINUS SIGN}}]?)(?:{_CURRENCY} ?)?"
        rf"(?=[{mark}]?\d)(?P<whole>[1-9]\d?\d?(?:[{other} '\u2019]\d\d\d)+|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:[eE](?P<exponent>[-+]?\d{{1,3}}))?"
        rf" ?(?:(?P<percent>%)|{_CURRENCY})?",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_PLAIN = {mark: re.compile(rf"[-+0-9eE{mark}]*") for mark in MARKS}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_NO_DIGIT = re.compile(r"\D")


def _number(cell: Cell, mark: str) -> float:
    if not isinstance(cell, str):
        return cell
    if _PLAIN[mark].fullmatch(cell):
        with contextlib.suppress(ValueError):
            return float(cell.replace(mark, "."))
    if not (found := _NUMERAL[mark].fullmatch(cell.translate(_FULL_WIDTH))):
        return math.nan
    sign = "" if found["sign"] in "+" else "-"
    exponent = int(found["exponent"] or 0) - 2 * bool(found["percent"])
    return float(f"{sign}0{_NO_DIGIT.sub('', found['whole'])}.{found['fraction'] or 0}e{exponent}")


def _plain_numbers(cells: Sequence[Any], mark: str) -> NDArray[np.float64] | None:
    """Read a column of nothing but plain numbers, the usual kind, several times as fast."""
    with contextlib.suppress(TypeError, ValueError):
        if _PLAIN[mark].fullmatch("".join(cells)):
            return np.array([cell.replace(mark, ".") or "nan" for cell in cells], float)
    return None


def _numbers(cells: Cells, mark: str) -> NDArray[np.float64]:
    values = _plain_numbers(cells.distinct, mark)
    if values is None:
        values = np.array([_number(cell, mark) for cell in cells.distinct], float)
    # Adding 0 turns -0.0 into 0.0.
    return np.where(np.isfinite(values), values + 0.0, np.nan)


def written(number: float) -> str:
    return repr(float(number)).removesuffix(".0")


def _reads(cell: str) -> list[str]:
    return [mark for mark in MARKS if _NUMERAL[mark].fullmatch(cell.translate(_FULL_WIDTH))]


def _first(cells: Cells, holding: str, readings: list[str]) -> str | None:
    """Return a cell with the character `holding` that is a number under just those marks."""
    marked = (cell for cell in cells.distinct if isinstance(cell, str) and holding in cell)
    return next((cell for cell in marked if _reads(cell) == readings), None)


def _place(cells: Cells, cell: str) -> str:
    return cells.first(np.array([each == cell for each in cells.distinct]))


def read(
    columns: Sequence[Cells], decimal: str | None, *, usual: str | None, advice: str
) -> dict[Cells, NDArray[np.float64]]:
    """Return for each column the value of each distinct cell, or NaN if it is no finite number.

    With no `decimal` mark given, each column shows its own. One that leaves it open, as "1,234"
    does, follows the others. If they do too, the `usual` mark counts as decimal, and any other is
    an error that ends in `advice`.
    """
    marks = [decimal] * len(columns) if decimal else _decimal_marks(columns, usual, advice)
    return {cells: _numbers(cells, mark) for cells, mark in zip(columns, marks, strict=True)}


def _decimal_marks(columns: Sequence[Cells], usual: str | None, advice: str) -> list[str]:
    proofs = [
        {mark: cell for mark in MARKS if (cell := _first(cells, mark, [mark]))} for cells in columns
    ]
    proven = {mark for proof in proofs for mark in proof}
    marks = []
    for cells, proof in zip(columns, proofs, strict=True):
        if len(proof) > 1:
            places = " but ".join(_place(cells, cell) for cell in proof.values())
            raise ValueError(f"column {cells.name!r} has {places}; write all with one decimal mark")
        known = proof.keys() or proven
        marks.append(min(known) if len(known) == 1 else _unproven(cells, usual, advice))
    return marks


def _unproven(cells: Cells, usual: str | None, advice: str) -> str:
    for mark, other in _OTHER.items():
        # Such as 1,234,567, which only thousands explain.
        if _first(cells, other, [mark]):
            return mark
    for mark in MARKS:
        if mark != usual and (cell := _first(cells, mark, list(MARKS))):
            raise ValueError(
                f"column {cells.name!r} has {_place(cells, cell)}, where {mark!r} could mark "
                f"decimals or thousands; {advice}"
            )
    return "."


def are_numbers(cells: Cells, missing: Sequence[str]) -> bool:
    """Whether most cells that are not missing are numbers, with either mark."""
    # Evenly spread rows settle it, and spare a long column of text the reading.
    filled = cells.positions[~cells.among(["", *missing, *NO_NUMBER])[cells.positions]]
    sample = [cells.distinct[position] for position in filled[:: len(filled) // 1000 + 1]]
    return 2 * sum(not isinstance(cell, str) or bool(_reads(cell)) for cell in sample) > len(sample)
