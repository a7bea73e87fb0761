"""The likeliest class of each case in a table."""

from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import NDArray

from meps._base.agent import BaseAgent
from meps._cases.cells import Flags, some_rows, warn
from meps._cases.columns import MISSING
from meps._cases.spaces import CaseSpace, ClassSpace
from meps._util import checks, locking
from meps.tables import formulas, sheets, totals
from meps.tables.headers import Header
from meps.tables.sheets import Format, Sheet, Source

if TYPE_CHECKING:
    import pandas as pd


def predict(agent: BaseAgent, table: Source, **options: Unpack[Format]) -> "pd.DataFrame":
    """Predict the class of each row of a table.

    Args:
        agent: An agent that was trained on a table.
        table: A CSV, TSV or xlsx file, or a DataFrame. Its columns may come in any order, but each
            trained one must be there.
        **options: ``separator``, ``decimal``, ``encoding`` and ``sheet``, as for `Table`.

    Returns:
        The table with the columns ``prediction`` and ``probability``. A column that already has
        such a name gains " (given)". The predictions have the type of the target if that is among
        the columns. A case that excites no tail gets the commonest class and no probability, and a
        file's row of totals gets neither.

    Raises:
        ValueError: If the agent was not trained on a table, or a trained column is absent.
    """
    return predicted(agent, table, options, as_written=False)


@locking.locked
def predicted(
    agent: BaseAgent, table: Source, options: Format, *, as_written: bool
) -> "pd.DataFrame":
    """With `as_written`, a file's target and the predictions stay text even if they are numbers."""
    import pandas as pd

    from meps.tables import answers, frames

    _, classes = table_spaces(agent)
    sheet, observations, is_total = observe(agent, table, options)
    chosen, probabilities = likeliest(agent, observations)
    if is_total.any():
        warn(f"predicting nothing for {some_rows(sheet.rows[is_total])}, as totals")
        chosen[is_total], probabilities[is_total] = answers.NONE, np.nan
    if len(guessed := sheet.rows[np.isnan(probabilities) & (chosen != answers.NONE)]):
        warn(f"the agent knows nothing in {some_rows(guessed)}, and predicts the commonest class")

    (at,) = sheet.matches([classes.target])
    if isinstance(table, pd.DataFrame):
        frame = table.set_axis(table.columns.to_flat_index(), axis=1)
        target = frames.named_columns(table)[at[0]][1] if at else None
    else:
        columns = {}
        for number, cells in enumerate(sheet.columns):
            if cells.name or any(cell != "" for cell in cells.distinct):
                shown = np.array(cells.distinct, object)
                if sheet.is_workbook:
                    shown[cells.where(formulas.is_unsaved)] = ""
                columns[number] = pd.Series(shown[cells.positions], dtype=object)
        if at and not as_written:
            columns[at[0]] = answers.typed_target(columns[at[0]], classes)
        target = columns[at[0]] if at else None
        frame = pd.DataFrame(columns).set_axis([sheet.columns[n].name for n in columns], axis=1)
    prediction = answers.like_target(chosen, classes, target, as_written=as_written)
    for name in ("prediction", "probability"):
        free = name
        while free in frame.columns:
            free += " (given)"
        frame = frame.rename(columns={name: free})
    return frame.assign(prediction=prediction.set_axis(frame.index), probability=probabilities)


def observe(
    agent: BaseAgent, table: Source, options: Format
) -> tuple[Sheet, NDArray[np.int32], Flags]:
    """Read a table, and return it with each row's observation, and which rows are totals."""
    space, classes = table_spaces(agent)
    names = [column.name for column in space.columns]
    sheet = sheets.read(table, Header(names, least=1, predicted=classes.target), options)
    found = sheet.find(names)
    if len(set(found)) < len(found):
        twice = next(cells.name for cells in found if found.count(cells) > 1)
        raise ValueError(
            f"column {twice!r} could be several of the agent's; write its case as trained"
        )
    is_total = np.zeros(len(sheet.rows), bool)
    if sheet.is_file:
        is_total = totals.find(sheet, None, ~is_total)
    cases = sheet.of_rows(~is_total)
    cases.require_results(found := cases.find(names))
    observations = np.full((len(is_total), len(names)), MISSING, np.int32)
    observations[~is_total] = space.encode_all(found, sheet.hints)
    return sheet, observations, is_total


def table_spaces(agent: BaseAgent) -> tuple[CaseSpace, ClassSpace]:
    if not hasattr(agent, "env_spaces"):
        checks.instance("the agent", agent, BaseAgent)
    match agent.env_spaces:
        case (CaseSpace() as space, ClassSpace() as classes):
            return space, classes
    raise ValueError("the agent was not trained on a table, and so knows no columns")


def likeliest(
    agent: BaseAgent, observations: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return each observation's likeliest action and its probability, or NaN with no tail."""
    _, classes = table_spaces(agent)
    # An agent may refuse a case that shows nothing.
    shown = (observations != MISSING).any(axis=1)
    chosen, probabilities = np.zeros(len(shown), np.int64), np.zeros(len(shown))
    chosen[shown], probabilities[shown] = agent.likeliest_actions(observations[shown])
    guessed = probabilities == 0
    return np.where(guessed, classes.commonest, chosen), np.where(guessed, np.nan, probabilities)
