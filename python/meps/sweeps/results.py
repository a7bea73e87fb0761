"""A sweep's results as tables."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from meps._base.costs import AXES
from meps._util.intervals import margin
from meps._util.layout import inert
from meps.storage import atomic
from meps.sweeps import folder, ranking
from meps.sweeps.run_table import SCORES, RunTable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class SweepResult:
    """The results of a sweep, as pandas tables. Printing it shows the ranking.

    You do not make one: `sweep` and `load` return it. Each table starts with the settings:
    ``environment``, its options as ``env.*``, ``steps`` or ``episodes``, ``agent``, and its options
    as ``agent.*``. The labels in ``environment`` and ``agent`` together identify a setting. An
    option that an entry leaves at its default is empty.
    """

    def __init__(self, table: RunTable) -> None:
        self._table, self._manifest = table, table.manifest
        self._rows = [table.rows[setting.key] for setting in table.manifest.settings]

    @functools.cached_property
    def results(self) -> "pd.DataFrame":
        """A row for each run that has ended: its settings, seed, scores, error and meps version.

        It has no timings, so equal sweeps give equal tables.
        """
        table, seeds, rows = self._table, self._manifest.seeds, self._rows
        errors = np.full(table.done.shape, None)
        for place, error in table.errors.items():
            errors[place] = error
        scores = {n: table.scores[n][rows].ravel() for n in SCORES if n in table.scores}
        frame = self._settings(np.repeat(range(len(rows)), len(seeds)))
        frame = frame.assign(
            seed=np.tile(seeds, len(rows)),
            **scores,
            error=errors[rows].ravel(),
            meps_version=self._manifest.meps_version,
        )
        return frame[(table.done | table.failed())[rows].ravel()].reset_index(drop=True)

    @property
    def failures(self) -> "pd.DataFrame":
        """The rows of `results` that have an error."""
        return self.results[self.results["error"].notna()]

    @functools.cached_property
    def _standings(self) -> list[ranking.Standing]:
        return ranking.standings(self._table)

    @functools.cached_property
    def summary(self) -> "pd.DataFrame":
        """A row for each setting, by its ``rank`` in its environment.

        ``mean`` is that of the score ``rank_by`` over ``n`` seeds, ``low`` to ``high`` is Student's
        95% interval for it, and ``failed`` counts the runs that raised.
        """
        import pandas as pd

        standings = self._standings
        columns = ("rank_by", "mean", "low", "high", "n", "failed")
        return self._settings([each.setting for each in standings]).assign(
            rank=pd.array([each.rank for each in standings], "Int64"),
            **{name: [getattr(each, name) for each in standings] for name in columns},
        )

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        """A row for each of up to 50 points of each learning curve, with the statistics of
        `summary`.

        A point is the mean over the steps or episodes up to ``x``, since the point before. The
        columns ``cost.*`` have the mean of each cost up to there, or NaN where it is unknown.
        """
        names = ("setting", "metric", "x", "mean", "low", "high", "n", *(f"cost.{a}" for a in AXES))
        pieces: list[tuple[Any, ...]] = [([],) * len(names)]
        for number, setting in enumerate(self._manifest.settings):
            length = self._manifest.environments[setting.environment].length
            for metric in length.metrics:
                if len(values := self._table.finished_curves(setting, metric)):
                    mean = values.mean(axis=0)
                    half = margin(values) if len(values) > 1 else np.nan
                    figures = mean, mean - half, mean + half, len(values)
                    costs = (self._table.mean_costs(setting, axis) for axis in AXES)
                    pieces.append(
                        np.broadcast_arrays(number, metric, length.ends, *figures, *costs)
                    )
        kinds = (int, object, int, float, float, float, int, *[float] * len(AXES))
        columns = {
            name: np.concatenate([np.asarray(part, kind) for part in parts])
            for name, kind, parts in zip(names, kinds, zip(*pieces, strict=True), strict=True)
        }
        return self._settings(columns.pop("setting")).assign(**columns)

    def figure(self) -> "Figure":
        """Draw learning curves and intervals, in a row for each of the first twelve environments.

        Returns:
            A Matplotlib figure with the best seven agents in each.
        """
        from meps.sweeps.figure import comparison

        return comparison(self._table, self._standings)

    def _settings(self, numbers: Any) -> "pd.DataFrame":
        return self._all_settings.take(numbers).reset_index(drop=True)

    @functools.cached_property
    def _all_settings(self) -> "pd.DataFrame":
        import pandas as pd

        rows = [self._manifest.columns(setting) for setting in self._manifest.settings]
        names = dict.fromkeys(name for row in rows for name in row)
        groups = ("environment", "env", "steps", "episodes", "agent")
        order = sorted(names, key=lambda name: groups.index(name.partition(".")[0]))
        return pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in order})

    def __str__(self) -> str:
        return ranking.text(self._manifest, self._standings)

    def __repr__(self) -> str:
        done = self._table.done[self._rows]
        return f"<SweepResult with {done.sum():,} of {done.size:,} runs finished>"


def write(result: SweepResult, out: Path) -> None:
    *names, picture = folder.DERIVED
    for name, frame in zip(names, (result.results, result.summary, result.curves), strict=True):
        with atomic.replacing(out / name) as file:
            _for_spreadsheets(frame).to_csv(
                file, index=False, lineterminator="\n", errors="backslashreplace"
            )
    with atomic.replacing(out / picture) as file:
        result.figure().savefig(file, format="png", dpi=150)


def _column(cells: list[Any]) -> Any:
    import pandas as pd

    # Left to itself, pandas turns integers into floats where some are absent.
    kinds = set(map(type, cells))
    if kinds == {int, type(None)} and max(abs(cell or 0) for cell in cells) < 2**63:
        return pd.array(cells, "Int64")
    return cells


def _for_spreadsheets(frame: "pd.DataFrame") -> "pd.DataFrame":
    texts = frame.select_dtypes(exclude=["number", "bool"])
    changed = {name: found for name in texts if (found := _formulas(frame[name].unique()))}
    return frame.replace(changed) if changed else frame


def _formulas(cells: Iterable[object]) -> Mapping[str, str]:
    return {cell: inert(cell) for cell in cells if isinstance(cell, str) and inert(cell) != cell}
