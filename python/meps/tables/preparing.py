"""From a table to encoded cases, split into training rows and held-out ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps import checks
from meps.bins import MAX_BINS
from meps.cases import numerals
from meps.cases.cells import Cells, Flags, as_cell, some_rows, warn
from meps.cases.columns import Column
from meps.cases.marks import decimal_marks
from meps.cases.spaces import CaseSpace, ClassSpace, require_few_tails
from meps.clips import ordered
from meps.tables import observables, sheets
from meps.tables.headers import Header
from meps.tables.sheets import Format, Sheet, Source


class Options(Format, total=False):
    """What `Table` and `fit` share."""

    target: str | None
    bins: int | None
    ignore: Iterable[str] | None
    keep: Iterable[str] | None
    categorical: Iterable[str] | None
    missing: Iterable[str] | None


@dataclass(frozen=True)
class Cases:
    """A row is an observation, and then the class."""

    space: CaseSpace
    classes: ClassSpace
    training: NDArray[np.int32]
    holdout_cases: NDArray[np.int32]
    holdout_positions: NDArray[np.int64]


def prepare(table: Source, holdout: float, seed: int, options: Options, bodies: int) -> Cases:
    """Read and encode a table. One that is too wide for `bodies` is refused from its header."""
    if unknown := options.keys() - Options.__annotations__.keys():
        hint = checks.suggestion(min(unknown), Options.__annotations__)
        raise TypeError(f"a table has no option {min(unknown)!r}. {hint}")
    holdout, seed = checks.number("holdout", holdout, 0, 0.99), checks.seed_or_entropy(seed)
    target, bins = options.get("target"), options.get("bins")
    bins = None if bins is None else checks.whole("bins", bins, 2, MAX_BINS)
    ignore, keep, categorical, missing = (
        _texts(name, options.get(name)) for name in ("ignore", "keep", "categorical", "missing")
    )
    wanted = [] if target is None else _texts("target", [target])

    def vet(names: list[str]) -> None:
        columns = sum(map(bool, names)) - 1 - len(set(ignore))
        require_few_tails(max(columns, 0), range(1, bodies + 1))

    written: Any = {name: options.get(name) for name in Format.__annotations__}
    sheet = sheets.read(table, Header(wanted, least=2), written, vet)
    ignored = {cells.name for cells in sheet.find(ignore, namesakes=True)}
    name = wanted[0] if wanted else _default_target(sheet, ignored)
    sheet = _labelled(sheet, name, missing)
    (labels,) = sheet.find([name])
    if labels.name in ignored:
        raise ValueError(f"the target {labels.name!r} is among the columns to ignore; take it out")
    names = observables.classes(labels)
    number_of = {name: number for number, name in enumerate(names)}
    answers = np.array([number_of.get(str(cell), -1) for cell in labels.distinct], np.int32)
    answers = answers[labels.positions]
    trains = ~_held_out(answers, holdout, seed)

    used = [cells for cells in _named(sheet) if cells is not labels and cells.name not in ignored]
    # This refuses a name that two columns share.
    sheet.find(cells.name for cells in used)
    coded = set(sheet.find(categorical))
    numeric = [c for c in used if c not in coded and observables.are_numbers(c, missing)]
    marks, decimal = decimal_marks(numeric, sheet.hints)
    encoded = _encode(used, marks, trains, bins, {*sheet.find(keep), *coded}, missing)
    if not encoded:
        raise ValueError(
            f"{sheet.name} has no column to learn from beside the target {labels.name!r}"
        )
    taken = {column.name for column in encoded}
    unused = dict.fromkeys(cells.name for cells in sheet.columns if cells.name not in taken)
    rows = np.stack([*encoded.values(), answers], axis=1)
    commonest = int(np.bincount(answers[trains]).argmax())
    space, classes = (
        CaseSpace(encoded, unused, missing, decimal),
        ClassSpace(labels.name, names, commonest),
    )
    return Cases(space, classes, rows[trains], rows[~trains], sheet.rows[~trains])


def _texts(name: str, values: Any) -> list[str]:
    if values is None:
        return []
    listed = (
        ordered(name, values)
        if isinstance(values, Iterable) and not isinstance(values, str)
        else [values]
    )
    return [str(as_cell(value)) for value in listed]


def _default_target(sheet: Sheet, ignored: set[str]) -> str:
    named = [cells for cells in sheet.columns if cells.name and cells.name not in ignored]
    if not named:
        raise ValueError(f"all columns of {sheet.name} are ignored; keep at least two")
    last = named[-1]
    if last.counts[last.among([last.name])].any():
        raise ValueError(
            f"{sheet.name} seems to have no header: its last column begins with {last.name!r}, "
            "which is also one of its values. Name every column, and the classes with target="
        )
    return last.name


def _labelled(sheet: Sheet, target: str, missing: Sequence[str]) -> Sheet:
    (labels,) = sheet.find([target])
    lacks = labels.absent(missing)[labels.positions]
    if lacks.all():
        raise ValueError(
            f"{sheet.name} has no row with a value for {target!r}; give some cases, or "
            "choose another column with target="
        )
    if lacks.any():
        warn(f"leaving out {some_rows(sheet.rows[lacks])}, with no value for {labels.name!r}")
    return sheet.of_rows(~lacks)


def _named(sheet: Sheet) -> list[Cells]:
    for number, cells in enumerate(sheet.columns, 1):
        if not cells.name and (present := observables.filled(cells, (), None)).any():
            warn(f"leaving out column {number}, which has no name but holds {cells.first(present)}")
    return [cells for cells in sheet.columns if cells.name]


def _held_out(answers: NDArray[np.int32], share: float, seed: int) -> Flags:
    """Flag that share of each class's rows, at random, but never its only row."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(answers))
    order = shuffled[np.argsort(answers[shuffled], kind="stable")]
    # Every 1/share-th row in this order, so that small classes' fractions of a row add up.
    taken = np.diff(np.floor(np.arange(len(order) + 1) * share + random.random())) > 0
    held = np.zeros(len(order), bool)
    held[order] = taken
    untrained = np.bincount(answers[~held], minlength=answers.max() + 1) == 0
    held[order[np.searchsorted(answers[order], np.flatnonzero(untrained))]] = False
    return held


def _encode(
    used: list[Cells],
    marks: dict[Cells, str],
    trains: Flags,
    bins: int | None,
    keep: set[Cells],
    missing: Sequence[str],
) -> dict[Column, NDArray[np.int32]]:
    """Return the useful columns, with each row's value. Those of numbers have `marks`."""
    bins = bins or observables.default_bins(int(trains.sum()))
    encoded = {}
    for cells in used:
        numbers = numerals.numbers(cells, marks[cells]) if cells in marks else None
        present = observables.filled(cells, missing, numbers)
        if cells not in keep and (why := observables.why_useless(cells, numbers, present)):
            warn(f"leaving out column {cells.name!r}, which {why}. To use it, name it with keep=")
            continue
        column = observables.observable(cells.of_rows(trains), numbers, present, bins)
        if not column.clips:
            warn(f"leaving out column {cells.name!r}, which is empty in the training rows")
            continue
        encoded[column] = column.encode(cells, numbers, tuple(missing))
    return encoded
