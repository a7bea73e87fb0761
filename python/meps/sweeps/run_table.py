"""The numbers of a sweep's runs, in places that do not depend on the order of their arrival."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from meps._base.costs import AXES
from meps.sweeps.environments import POINTS
from meps.sweeps.manifest import Manifest, Setting
from meps.sweeps.runs import Outcome

SCORES = (
    *("mean_reward", "final_reward", "mean_return", "final_return", "mean_length", "final_length"),
    *("final_thought_share", "holdout_accuracy"),
)


class RunTable:
    """Arrays have a row for each key and a column for each seed. Equal settings share a row."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._distinct = {setting.key: setting for setting in manifest.settings}
        self.rows = {key: row for row, key in enumerate(self._distinct)}
        self._columns = {seed: column for column, seed in enumerate(manifest.seeds)}
        self.done = np.zeros((len(self.rows), len(manifest.seeds)), bool)
        self.reused = np.zeros_like(self.done)
        """Those of `done` that were read from a folder."""
        shape = self.done.shape
        self.scores = defaultdict[str, NDArray[np.float64]](partial(np.full, shape, np.nan))
        self.curves = defaultdict[str, NDArray[np.float64]](partial(np.zeros, (*shape, POINTS)))
        self.costs: dict[tuple[int, int], dict[str, NDArray[np.float64]]] = {}
        """By place, those that do not follow from the curves."""
        self.errors: dict[tuple[int, int], str] = {}

    def has_place(self, key: str, seed: int) -> bool:
        return key in self.rows and seed in self._columns

    def add(self, key: str, seed: int, outcome: Outcome) -> None:
        """Take a run's outcome. One that is malformed raises, and changes nothing."""
        place = self.rows[key], self._columns[seed]
        if "error" in outcome:
            if not self.done[place]:
                self.errors[place] = str(outcome["error"])
            return
        length = self.manifest.environments[self._distinct[key].environment].length
        points = len(length.ends)
        curves = np.array([outcome["curves"][metric] for metric in length.metrics], float)
        scores = {name: float(value) for name, value in outcome["scores"].items()}
        given = outcome.get("costs", {})
        costs = {n: np.broadcast_to(np.array(given[n], float), points) for n in given.keys() & AXES}
        if curves.shape[1:] != (points,) or not 2 * len(curves) <= len(scores.keys() & SCORES):
            raise ValueError("a run lacks some of its numbers")
        if any((np.isinf(cost) | (cost < 0)).any() for cost in costs.values()):
            raise ValueError("a run's costs are negative or infinite")
        for metric, curve in zip(length.metrics, curves, strict=True):
            self.curves[metric][place][:points] = curve
        for name in scores.keys() & SCORES:
            self.scores[name][place] = scores[name]
        self.done[place], self.costs[place] = True, costs
        self.errors.pop(place, None)

    def take_over(self, earlier: "RunTable") -> None:
        """Take the finished runs that an earlier plan of the same sweep shares with this one."""
        for key in self.rows.keys() & earlier.rows.keys():
            row, old = self.rows[key], earlier.rows[key]
            self.done[row], self.reused[row] = earlier.done[old], earlier.reused[old]
            for ours, theirs in ((self.scores, earlier.scores), (self.curves, earlier.curves)):
                for name, values in theirs.items():
                    ours[name][row] = values[old]
            for column in np.flatnonzero(self.done[row]).tolist():
                self.costs[row, column] = earlier.costs[old, column]

    def failed(self) -> NDArray[np.bool_]:
        failed = np.zeros_like(self.done)
        for place in self.errors:
            failed[place] = True
        return failed

    def finished_curves(self, setting: Setting, metric: str) -> NDArray[np.float64]:
        """Return a row for each of the setting's finished runs."""
        row = self.rows[setting.key]
        points = len(self.manifest.environments[setting.environment].length.ends)
        return self.curves[metric][row, self.done[row], :points]

    def mean_costs(self, setting: Setting, axis: str) -> NDArray[np.float64]:
        """Return the mean over the finished runs at each point of the curves. NaN is unknown."""
        row, length = self.rows[setting.key], self.manifest.environments[setting.environment].length
        columns = np.flatnonzero(self.done[row]).tolist()
        ends = np.tile(np.array(length.ends, float), (len(columns), 1))
        if axis == length.unit:
            usual = ends
        elif axis in ("episodes", "parameters"):
            usual = ends * np.nan
        elif length.unit == "steps":
            usual = ends
        else:
            usual = (self.finished_curves(setting, "length") * np.diff(ends, prepend=0)).cumsum(1)
        rows = [self.costs[row, c].get(axis, each) for c, each in zip(columns, usual, strict=True)]
        means: NDArray[np.float64] = np.mean(rows, axis=0)
        return means

    def missing(self) -> Iterator[tuple[Setting, int]]:
        for setting, done in zip(self._distinct.values(), self.done, strict=True):
            for column in np.flatnonzero(~done):
                yield setting, self.manifest.seeds[column]
