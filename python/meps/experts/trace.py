"""What the Experts did at each step of a stream."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meps._util import checks
from meps.experts.arrays import Clusters, Shape, Singles


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trace:
    """What the Experts did at each step of a stream.

    You do not make one: `Hierarchy.run` returns it. Each field has one array for each layer, from
    the bottom up. An array's first axis is the step, and the others are the layer's entry of
    `Hierarchy.shapes`.

    Attributes:
        winners: The cluster whose centre was nearest to the input.
        events: Whether the step was an event.
        expected: The likeliest next cluster as of the step before, or -1 if no sequence was known.
        probabilities: The probability that this prediction gave the winner. It has a meaning only
            at events.
        errors: The squared distance from the input to the winner's centre.
        outputs: What each layer handed up, by step, field and cluster, with a group's clusters side
            by side. It is None unless the run had ``outputs=True``.
    """

    winners: tuple[Clusters, ...]
    events: tuple[NDArray[np.bool_], ...]
    expected: tuple[Clusters, ...]
    probabilities: tuple[Singles, ...]
    errors: tuple[Singles, ...]
    outputs: tuple[Singles, ...] | None

    def accuracy(self, layer: int = 0) -> float:
        """Return the share of a layer's events that its Experts expected.

        Args:
            layer: The number of the layer, from 0 at the bottom.

        Returns:
            A number from 0 to 1, or NaN if the layer had no events.
        """
        layer = checks.whole("layer", layer, -len(self.events), len(self.events) - 1)
        hits = (self.expected[layer] == self.winners[layer])[self.events[layer]]
        return float(hits.mean()) if hits.size else math.nan

    def __len__(self) -> int:
        return len(self.winners[0])

    def __repr__(self) -> str:
        events = ", ".join(f"{int(each.sum()):,}" for each in self.events)
        return f"<Trace of {len(self):,} steps, with events by layer: {events}>"


def trace_of(
    columns: tuple[NDArray[Any], ...], steps: int, experts: list[Shape], handed: list[Shape]
) -> Trace:
    """Split the core's columns by layer. `handed` has the shapes of any outputs that were kept."""

    def by_layer(flat: NDArray[Any], shapes: list[Shape] = experts) -> tuple[NDArray[Any], ...]:
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        parts = np.split(flat.reshape(steps, ends[-1]), ends[:-1], axis=1)
        return tuple(part.reshape(steps, *s) for part, s in zip(parts, shapes, strict=True))

    winners, events, expected, probabilities, errors, outputs = columns
    return Trace(
        winners=by_layer(winners),
        events=by_layer(events.view(np.bool_)),
        expected=by_layer(expected),
        probabilities=by_layer(probabilities),
        errors=by_layer(errors),
        outputs=by_layer(outputs, handed) if handed else None,
    )
