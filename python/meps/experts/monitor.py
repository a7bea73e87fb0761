"""Experts that watch a series of numbers: surprise, alarms and forecasts."""

import collections
from typing import Any

import numpy as np

from meps import _core
from meps._util import checks
from meps.experts.alarms import Alarm, SeriesTrace, alarm_from_core
from meps.experts.arrays import Floats
from meps.experts.series_input import Names, read_series, read_step

_KEPT_ALARMS = 1000
_AHEAD, _MOST_AHEAD = 64, 100_000


def surprise(series: Any, *, seed: int | None = 0) -> Floats:
    """Score each step of a series by how little it resembles the steps before it.

    A score of 0.5 or more is an alarm, which a `Monitor` also explains. The first 100 values only
    teach, and score 0. So does a gap. A series that is too short or constant gives a warning.

    Six Experts watch each channel. They see its value, its mean over 4, 16 and 64 steps, and its
    mean absolute change over 16 and 64 steps. A sequence is three clusters, as far apart as the
    mean is long. An input founds a cluster if it is more than 1% of the range away from all
    centres. A centre stays until it has won nothing for 10,000 steps, or its place is needed. The
    score is found as follows.

    - Each Expert measures the distance from its input to the nearest earlier centre, and from its
      latest sequence to the nearest earlier one, as shares of its range.
    - Except for a single value, a distance counts only by how far it exceeds twice the largest
      recent one, and whatever gaps leave in doubt. That largest one fades to half in at most 1,000
      steps. A mean's level is then weighted by 1/2, and a sequence by 1/4.
    - With several channels, one more table clusters their values at each step, and so finds new
      combinations.
    - The largest result :math:`x` of any channel gives the score :math:`x / (x + 0.025)`. For 100
      steps after an alarm, or until the alarm has left a longer sequence, a channel scores only
      what is three times as large.
    - A value more than 20 ranges outside the range, such as a sensor's error code, is scored by its
      distance from the range or from the latest such value. It is then taken for a gap, so that it
      hides no later fault. It is learned only once such values make up a tenth of all, or if it
      directly follows a different one.

    :doc:`/docs/streams` has measured results and the method's limits.

    Args:
        series: Evenly spaced numbers of shape (steps,) or (steps, channels), or a pandas Series or
            DataFrame, or a dictionary of columns. It may have up to 1,000 channels, each in its own
            unit. NaN, None and masked values are gaps. Times are not read, so put a gap wherever a
            sample is missing.
        seed: The method draws no random numbers, so every seed gives the same scores.

    Returns:
        One number from 0 to 1 for each step. It depends on that step and earlier ones alone.

    Raises:
        TypeError: If the series holds anything but real numbers and gaps, such as text or times.
        ValueError: If it has another shape, or a value is infinite or beyond 1e100.

    Example:
        >>> wave = np.sin(np.arange(1000) / 8)
        >>> wave[700] = 1.5
        >>> np.flatnonzero(surprise(wave) >= 0.5).tolist()
        [700]
    """
    checks.seed_or_entropy(seed)
    values, _ = read_series(series)
    table = values[:, None] if values.ndim == 1 else values
    most = int((~np.isnan(table)).sum(axis=0).max())
    if most <= _core.series_warm_up:
        checks.warn(
            f"the series has {most} values, and the first {_core.series_warm_up} only teach the "
            "Experts, so every score is 0; give a longer one, with the steps on its first axis"
        )
    elif not (np.fmax.reduce(table) > np.fmin.reduce(table)).any():
        checks.warn("the series is constant, so nothing in it surprises and every score is 0")
    return _core.Monitor(table.shape[1], False).watch(table)[0]


class Monitor:
    """Scores a stream as it arrives, explains its alarms, and forecasts its next values.

    The scores are those of `surprise`. The first step settles which channels there are. Results do
    not depend on how the stream is cut into calls, and a call that is refused changes nothing. A
    monitor takes about 1 MB for each channel, however long the stream is. `pickle` keeps it across
    a restart of your program, with the same version of ``meps``.

    Example:
        >>> monitor = Monitor()
        >>> trace = monitor.run([1, 2, 3] * 100)
        >>> monitor.forecast(4).round().tolist()
        [1.0, 2.0, 3.0, 1.0]
        >>> monitor.step(7) > 0.5
        True
        >>> monitor.alarms[-1].explanation
        'After about 2 and 3, expected a value of 1, but 7 came: a new level.'
    """

    def __init__(self) -> None:
        self._core: _core.Monitor | None = None
        self._channels: tuple[str | int, ...] = ()
        self._shape: tuple[int, ...] = ()
        self._alarms = collections.deque[Alarm](maxlen=_KEPT_ALARMS)

    @property
    def steps(self) -> int:
        """The number of steps that it has taken in, gaps included."""
        return self._core.steps() if self._core else 0

    @property
    def alarms(self) -> tuple[Alarm, ...]:
        """The latest 1,000 alarms as `Alarm` objects, the oldest first."""
        return tuple(self._alarms)

    def step(self, value: Any) -> float:
        """Score one step, and then learn it.

        Args:
            value: A number, or one for each channel in a list or a dictionary. NaN and None are
                gaps.

        Returns:
            The score, from 0 to 1. From 0.5 on, `alarms` ends with the explanation.

        Raises:
            TypeError: If it is no real number.
            ValueError: If it is infinite or beyond 1e100, or its channels are not the monitor's.
        """
        return float(self._watch(self._matched(*read_step(value)))[0][0])

    def run(self, series: Any) -> SeriesTrace:
        """Score and learn many steps, which carry on from the last call.

        Args:
            series: The values, in any form that `surprise` takes.

        Returns:
            A `SeriesTrace` with their scores, forecasts and alarms.

        Raises:
            TypeError: If the series holds anything but real numbers and gaps.
            ValueError: If `surprise` would refuse it, or its channels are not the monitor's.
        """
        start, values = self.steps, self._matched(*read_series(series))
        scores, forecasts, alarms = self._watch(values)
        return SeriesTrace(
            start=start,
            channels=self._channels,
            values=values,
            scores=scores,
            forecasts=forecasts.reshape(values.shape),
            ahead=self.forecast(_AHEAD),
            alarms=alarms,
            clusters=tuple(map(self._clusters, range(len(self._channels)))),
        )

    def forecast(self, steps: int = 1) -> Floats:
        """Forecast the next values, without changing the monitor.

        Each channel is forecast from its own past by three Experts, which cluster windows of 8, 32
        and 128 steps by k-means. Each cluster keeps the mean of the 64 values that followed it,
        both as levels and as changes. These six forecasts and the last value are mixed by their
        recent errors, separately for each distance ahead. Beyond 64 steps the forecasts are fed
        back, and a gap is filled with its forecast.

        Args:
            steps: The number of values to forecast, at most 100,000.

        Returns:
            The values by step, and then by channel if the stream has that axis. A channel that has
            had only gaps gets NaN.

        Raises:
            ValueError: If it has seen no stream yet, or ``steps`` is out of range.
        """
        steps = checks.whole("steps", steps, 1, _MOST_AHEAD)
        return self._started().forecast(steps).reshape(steps, *self._shape)

    def _started(self) -> _core.Monitor:
        if self._core is None:
            raise ValueError("the monitor has seen no values yet; call step() or run() first")
        return self._core

    def _matched(self, values: Floats, names: Names) -> Floats:
        """Return the values in the monitor's shape and order of channels."""
        count = 1 if values.ndim == 1 else values.shape[1]
        if self._core is None:
            self._channels, self._shape = names or tuple(range(count)), values.shape[1:]
            self._core = _core.Monitor(count, True)
        if not len(values):
            return values.reshape(0, *self._shape)
        is_by_name = names is not None and isinstance(self._channels[0], str)
        if count != len(self._channels) or (is_by_name and {*(names or ())} != {*self._channels}):
            raise ValueError(
                f"the monitor watches the channels {checks.brief(self._channels)}, and these are "
                f"{checks.brief(names or tuple(range(count)))}; give all, with NaN for a gap"
            )
        if names and is_by_name and names != self._channels:
            values = values[:, [names.index(str(name)) for name in self._channels]]
        return values.reshape(len(values), *self._shape)

    def _watch(self, values: Floats) -> tuple[Floats, Floats, tuple[Alarm, ...]]:
        scores, forecasts, found = self._started().watch(values)
        alarms = tuple(alarm_from_core(each, self._channels) for each in found)
        self._alarms.extend(alarms)
        return scores, forecasts, alarms

    def _clusters(self, channel: int) -> tuple[Floats, Floats]:
        centres, counts = self._started().levels(channel)
        order = np.argsort(centres)
        return centres[order], counts[order]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "_core": self._core and self._core.state(),
            "_alarms": self._alarms.copy(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_core"] is not None:
            self._core = _core.Monitor(len(self._channels), True)
            self._core.restore(state["_core"])

    def __repr__(self) -> str:
        return f"Monitor(channels={len(self._channels)}, steps={self.steps})"
