"""One ledger of what learning costs, for classical and quantum agents alike."""

import abc
import array
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Axis: TypeAlias = Literal["steps", "episodes", "calls", "shots", "parameters"]
AXES: tuple[Axis, ...] = ("steps", "episodes", "calls", "shots", "parameters")
AXIS_LABELS = {"steps": "Step", "episodes": "Episode"} | {a: a.capitalize() for a in AXES[2:]}

_Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False, kw_only=True)
class Costs:
    """What a run had spent by each point of its learning curve.

    You do not make one: `Result.costs` and `EnsembleResult.costs` return it. The last point of each
    array has the totals. A classical agent spends one call and one shot on each step, and
    :doc:`/docs/costs` explains what quantum agents spend.

    Attributes:
        steps: The number of steps that were played.
        episodes: The number of episodes that have ended, including those that a hybrid agent spent
            in superposition. It is None for an ensemble that ran by steps.
        calls: How often the agent's memory or circuit was run, forwards or backwards.
        shots: How many of those runs were measured, whether or not they gave an action.
        parameters: The agent's number of parameters, or None if it does not state one.
    """

    steps: _Floats
    episodes: _Floats | None
    calls: _Floats
    shots: _Floats
    parameters: int | None


class Spending(NamedTuple):
    """An agent's totals over all its life."""

    coherent_episodes: float
    calls: float
    shots: float


class Metered:
    """An agent that may spend more than one call and one shot on a step. It has no native loop."""

    __slots__ = ()

    @abc.abstractmethod
    def spending(self) -> Spending:
        """Return the totals so far.

        :meta private:
        """


class Ledger:
    """Reads a metered agent's totals after each step of one run."""

    def __init__(self, agent: object) -> None:
        # The agent is not kept, since a result holds this and may outlive it.
        self._readings = array.array("d", agent.spending() if isinstance(agent, Metered) else ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ledger) and self._readings == other._readings

    def around(self, agent: object, learn: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Return a `learn` that also takes a reading."""
        if not isinstance(agent, Metered):
            return learn
        spending, keep = agent.spending, self._readings.extend

        def learn_and_read(reward: Any) -> None:
            learn(reward)
            keep(spending())

        return learn_and_read

    def after(self, steps: NDArray[np.int64]) -> _Floats | None:
        """Return the run's `Spending` after each of these numbers of steps, as rows.

        None stands for that of a classical agent.
        """
        if not self._readings:
            return None
        readings = np.frombuffer(self._readings).reshape(-1, len(Spending._fields))
        spent: _Floats = readings[steps] - readings[0]
        return spent


def costs(
    steps: NDArray[Any],
    episodes: NDArray[Any] | None,
    spent: _Floats | None,
    parameters: int | None,
) -> Costs:
    """Join what was played with what `Ledger.after` returned for the same points."""
    played = steps.astype(float)
    coherent, calls, shots = (0.0, played, played) if spent is None else np.moveaxis(spent, -1, 0)
    return Costs(
        steps=played,
        episodes=None if episodes is None else episodes + coherent,
        calls=calls,
        shots=shots,
        parameters=parameters,
    )


def parameters_of(agent: object) -> int | None:
    count = getattr(agent, "num_parameters", None)
    return int(count) if isinstance(count, int | np.integer) else None
