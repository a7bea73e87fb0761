"""What a `Monitor` reports: alarms with their explanations, and the record of a series."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from meps._util.layout import printable
from meps.experts.arrays import Floats

_CAUSES: tuple[Literal["level", "sequence", "combination"], ...] = (
    "level",
    "sequence",
    "combination",
)
"""In the order of the core's enumeration."""


@dataclass(frozen=True)
class Alarm:
    """A step that scored 0.5 or more, with the reason. Printing it gives a sentence.

    You do not make one: `Monitor.alarms` and `SeriesTrace` hold them. A *level* is the quantity
    that the alarmed Expert watches, which ``quantity`` and ``span`` describe.

    Attributes:
        step: The number of the step, counted from 0 at the monitor's first.
        channel: The name of the column, or else its number.
        score: The score, from 0.5 to 1.
        cause: What was new. It is the ``"level"`` itself, the ``"sequence"`` that led to it, or its
            ``"combination"`` with the other channels' values.
        quantity: It is ``"value"`` if the Expert watches the mean of the values, and ``"change"``
            if it watches the mean absolute change from step to step.
        span: The number of steps in that mean, which is also the spacing of a sequence's levels.
        after: The start of the known sequence that is most like the latest, oldest level first. It
            is empty just after a gap, and for a combination.
        expected: The level that most often came next, or a near known one if ``after`` is empty.
        observed: The level that came.
    """

    step: int
    channel: str | int
    score: float
    cause: Literal["level", "sequence", "combination"]
    quantity: Literal["value", "change"]
    span: int
    after: tuple[float, ...]
    expected: float
    observed: float

    @property
    def explanation(self) -> str:
        """The reason as a sentence, without the step and the channel."""
        what = "value" if self.span == 1 else f"mean {self.quantity} over {self.span} steps"
        digits = _digits(self.expected, self.observed)
        expected, observed, *after = (
            f"{each:.{digits}g}" for each in (self.expected, self.observed, *self.after)
        )
        if self.cause == "combination":
            start = "Beside the other channels, expected"
        else:
            start = f"After about {' and '.join(after)}, expected" if after else "Expected"
        reason = f"a new {self.cause}"
        if self.quantity == "change" and self.cause == "level":
            reason = f"unusually {'steady' if self.observed < self.expected else 'restless'}"
        return f"{start} a {what} of {expected}, but {observed} came: {reason}."

    def __str__(self) -> str:
        where = f"Step {self.step}, channel {printable(str(self.channel))}"
        return f"{where}, score {self.score:.2f}. {self.explanation}"


def _digits(one: float, other: float) -> int:
    """Return enough significant digits to show how two numbers differ."""
    if one == other:
        return 3
    size = max(abs(one), abs(other))
    whole = math.floor(math.log10(size)) + 1
    return min(max(3 + int(math.log10(size / abs(one - other))), whole if whole < 10 else 3), 17)


def alarm_from_core(found: tuple[Any, ...], channels: tuple[str | int, ...]) -> Alarm:
    step, channel, span, of_changes, cause, score, observed, (*after, expected) = found
    return Alarm(
        step=step,
        channel=channels[channel],
        score=score,
        cause=_CAUSES[cause],
        quantity="change" if of_changes else "value",
        span=span,
        after=tuple(level for level in after if not math.isnan(level)),
        expected=expected,
        observed=observed,
    )


@dataclass(frozen=True, eq=False, repr=False)
class SeriesTrace:
    """The scores, forecasts and alarms of a stretch of a series.

    You do not make one: `Monitor.run` returns it. `meps.plot.series` draws it.

    Attributes:
        start: The number of its first step.
        channels: The names of the channels, or else their numbers.
        values: The series by step, and then by channel if it had that axis. A gap is NaN.
        scores: One score from 0 to 1 for each step.
        forecasts: What was forecast for each value one step earlier, or NaN before any value.
        ahead: The forecast of the 64 steps after the last.
        alarms: The `Alarm` objects of these steps, in order.
        clusters: For each channel, the centres of its values in ascending order and how many values
            each has won, as of the last step.
    """

    start: int
    channels: tuple[str | int, ...]
    values: Floats
    scores: Floats
    forecasts: Floats
    ahead: Floats
    alarms: tuple[Alarm, ...]
    clusters: tuple[tuple[Floats, Floats], ...]

    def __repr__(self) -> str:
        return f"SeriesTrace(steps={len(self.scores)}, alarms={len(self.alarms)})"
