"""A table of cases as a native environment."""

from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps.envs.native import NativeEnv
from meps.tables.preparing import Cases, Options, prepare
from meps.tables.sheets import Source


class Table(NativeEnv):
    """A table as an environment: it shows a random row, and naming that row's class pays 1.

    Any other class pays -1, and one row is one episode. An observation has the number of each
    column's value, or -1 for a missing cell. An action is a position in `classes`. An agent for
    this environment names its clips after the table, and also takes a case as a dict of cells.

    Args:
        table: A CSV, TSV or xlsx file, or a DataFrame.
        holdout: The share of each class's rows to keep out of training.
        seed: The seed that chooses those rows.
        **options: Any of the following keywords.
        target: The column of classes. The default is the last that is not ignored.
        bins: How many intervals each column of numbers is cut into. The default is the fourth root
            of the rows, from 5 to 10. For `fit` it is the square root, from 16 to 64.
        ignore: Columns to leave out.
        keep: Columns to use although they look like identifiers. With the target among them, every
            row that has a class is a case.
        categorical: Columns whose numbers are codes, and are not to be binned.
        missing: Text that marks a missing cell, as an empty one does.
        separator, decimal, encoding, sheet: How the file is written. By default the encoding is
            UTF-8, and the others are :doc:`found from the file </docs/reference/table-files>`.

    Raises:
        ValueError: If the file cannot be read without guessing, a named column is absent, or the
            table has under two classes or no column that varies.

    Example:
        >>> import meps
        >>> env = Table("examples/houseplants.csv", ignore=["plant"])
        >>> agent = meps.Agent.for_env(env, io=[(1, 1)], update=meps.Average())
        >>> len(meps.train(agent, env, steps=1000).rewards)
        1000
    """

    def __init__(
        self,
        table: "Source | Cases",
        *,
        holdout: float = 0.0,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> None:
        cases = (
            table
            if isinstance(table, Cases)
            else prepare(table, holdout, seed, options, for_rules=False)
        )
        self._cases = cases
        sizes = [*(len(column.clips) for column in cases.space.columns), int(cases.classes.n)]
        spaces = (cases.space, cases.classes)
        super().__init__(*spaces, _core.Table, sizes, cases.training, render_mode=None)

    @property
    def target(self) -> str:
        """The name of the column of classes."""
        return self._cases.classes.target

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the actions."""
        return self._cases.classes.classes

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The clips of each column that is used, in the order of an observation."""
        return {column.name: column.clips for column in self._cases.space.columns}

    @property
    def holdout_cases(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The observations that are kept out of training, and the right action for each."""
        return self._cases.holdout_cases[:, :-1].copy(), self._cases.holdout_cases[:, -1].copy()

    @property
    def holdout_positions(self) -> NDArray[np.int64]:
        """Where those stand: positions in a DataFrame, or a spreadsheet's row numbers."""
        return self._cases.holdout_positions.copy()
