"""The likeliest class of each case in a table."""

import contextlib
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from meps import checks, turns
from meps.agent import Agent, classical_part
from meps.cases.cells import some_rows, warn
from meps.cases.spaces import CaseSpace, ClassSpace
from meps.tables import sheets
from meps.tables.headers import Header
from meps.tables.sheets import Format, Sheet, Source

if TYPE_CHECKING:
    import pandas as pd


@turns.in_turn
def predict(agent: Agent, table: Source, **options: Unpack[Format]) -> "pd.DataFrame":
    """Return the table with two more columns: the likeliest class, and its probability.

    They are named "prediction" and "probability"; a column that has such a name already gains
    " (given)". A case that excites no tail gets the commonest class, and no probability.
    """
    import pandas as pd

    _, classes = table_spaces(agent)
    sheet, observations = observe(agent, table, options)
    chosen, probabilities = likeliest(agent, observations)
    if len(guessed := sheet.rows[np.isnan(probabilities)]):
        warn(f"the agent knows nothing in {some_rows(guessed)}, and predicts the commonest class")

    if isinstance(table, pd.DataFrame):
        frame = table.set_axis(table.columns.to_flat_index(), axis=1)
    else:
        shown = [c for c in sheet.columns if c.name or any(cell != "" for cell in c.distinct)]
        cells = (np.array(c.distinct, object)[c.positions] for c in shown)
        frame = pd.DataFrame(dict(enumerate(cells)), dtype=object).set_axis(
            [c.name for c in shown], axis=1
        )
    added = {"prediction": _labels(classes)[chosen], "probability": probabilities}
    for name in added:
        free = name
        while free in frame.columns:
            free += " (given)"
        frame = frame.rename(columns={name: free})
    return frame.assign(**added)


def observe(agent: Agent, table: Source, options: Format) -> tuple[Sheet, NDArray[np.int32]]:
    """Read a table, and return it with the agent's observation of each row."""
    space, _ = table_spaces(agent)
    names = [column.name for column in space.columns]
    sheet = sheets.read(table, Header(names, least=1), options)
    found = sheet.find(names)
    if len(set(found)) < len(found):
        twice = next(cells.name for cells in found if found.count(cells) > 1)
        raise ValueError(
            f"column {twice!r} could be several of the agent's; write its case as trained"
        )
    return sheet, space.encode_all(found, sheet.hints)


def table_spaces(agent: Agent) -> tuple[CaseSpace, ClassSpace]:
    # Agents of other families have a coupling too.
    if not hasattr(agent, "coupling"):
        checks.instance("the agent", agent, Agent)
    match agent.coupling and agent.coupling._spaces:
        case (CaseSpace() as space, ClassSpace() as classes):
            return space, classes
    raise ValueError("the agent was not trained on a table, and so knows no columns")


def _labels(classes: ClassSpace) -> NDArray[Any]:
    """Return the classes as numbers or truth values if they are such, to compare with a target."""
    if classes.classes == ("False", "True"):
        return np.array([False, True])
    with contextlib.suppress(ValueError):
        numbers = [
            int(each) if each.lstrip("-").isdigit() else float(each) for each in classes.classes
        ]
        if (
            tuple(map(str, numbers)) == classes.classes
            and np.isfinite(np.array(numbers, float)).all()
        ):
            return np.array(numbers, None if len(set(map(type, numbers))) == 1 else object)
    return np.array(classes.classes, object)


def likeliest(
    agent: Agent, observations: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return each observation's likeliest action and its probability, or NaN with no tail."""
    _, classes = table_spaces(agent)
    with agent._memory._names.in_errors():
        if isinstance(agent, Agent) and agent._core.decides_in_one_step():
            core, edges = agent._core, agent.memory._edges
            heads, probabilities = core.likeliest_heads(np.ascontiguousarray(observations))
            actions = [agent._port.key(edges.head(head)) for head in range(*edges.heads_of(0))]
            chosen = np.array(actions)[heads]
        else:
            distinct, positions = np.unique(observations, axis=0, return_inverse=True)
            best = np.array([_likeliest_of_one(agent, each) for each in distinct]).reshape(-1, 2)
            chosen, probabilities = best[positions, 0].astype(np.int64), best[positions, 1]
    guessed = probabilities == 0
    return np.where(guessed, classes.commonest, chosen), np.where(guessed, np.nan, probabilities)


def _likeliest_of_one(agent: Agent, observation: NDArray[np.int32]) -> tuple[int, float]:
    percept, classical = agent._percept(observation), classical_part(agent)
    if not (classical._core.has_tails(percept) if classical else percept):
        return 0, 0.0
    return max(agent.action_probabilities(observation).items(), key=lambda each: each[1])
