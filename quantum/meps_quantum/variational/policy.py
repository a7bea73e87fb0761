"""The action probabilities that weights and phases give, and their exact gradients."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps import Coupling, Memory, _core
from meps._graph.clips import braced
from meps._util.attributes import Immutable
from meps._walk.agent import Agent
from meps._walk.base import walker_of
from meps_quantum.arrays import Complexes, Floats
from meps_quantum.classical import reads_hidden_clips
from meps_quantum.hamiltonians import sectors
from meps_quantum.hamiltonians.schemes import Model, Scheme
from meps_quantum.hamiltonians.sectors import Clips, Particles, Sector, SectorCache
from meps_quantum.variational.options import Options

MAX_HYPEREDGES = 2**16
_STATES_PER_INTERVAL = 4
"""A usual number for a gradient to keep. The core refuses the rare case that needs too many."""


class Situation(NamedTuple):
    """What the agent is asked."""

    percept: Clips
    masked: Clips


class _Walk(NamedTuple):
    sector: Sector
    edges: NDArray[np.intp]
    """By element: the number of its hyperedge."""
    factors: Floats
    finals: NDArray[np.intp]
    action_of: NDArray[np.intp]
    """By final state."""


class Choice(NamedTuple):
    """The actions of one situation, and the walk that leads to them."""

    actions: list[Clips]
    guess: Floats
    """By action: its probability after a run with no click."""
    walk: _Walk | None
    """None where no tail is excited."""


class Policy(Immutable):
    """Parameters have a row for each hyperedge, with its h-value and its phase."""

    def __init__(self, memory: Memory, coupling: Coupling | None, particles: Particles) -> None:
        self.memory, self.coupling, self.particles = memory, coupling, particles
        self._walker = walker = walker_of(Agent(memory, coupling=coupling, seed=0))
        self.port, self.graph = walker.port, walker.graph
        if memory.num_parameters > MAX_HYPEREDGES:
            raise ValueError(
                f"the memory has {memory.num_parameters:,} hyperedges, and gradients are kept for "
                f"up to {MAX_HYPEREDGES:,}; use a HamiltonianAgent"
            )
        if reads_hidden_clips(walker):
            raise ValueError(
                "the coupling reads out hidden clips, but only action modes are measured; use a "
                'HamiltonianAgent with scheme="staged"'
            )
        ends = ((tail.clips, head.clips) for tail, head in walker.graph.every_edge())
        self.numbers = {edge: number for number, edge in enumerate(ends)}
        self._model = Model(Scheme("forward", "native", particles), {})
        self._choices: SectorCache[Situation, Choice] = SectorCache()

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.memory, self.coupling, self.particles)

    def initial_h(self) -> Floats:
        return np.array([self._walker.core.h(*edge) for edge in self.numbers], float)

    def by_edge(self, name: str, given: Any) -> dict[int, float]:
        """Check a dict from (tail, head) to a number, and number its hyperedges."""
        numbered = sectors.numbered_phases(self._walker, given, name)
        return {self.numbers[edge]: value for edge, value in numbered.items()}

    def require_small(self, options: Options) -> None:
        """Try a percept that excites as many clips as any, if the coupling says which can be."""
        percept = tuple(sorted(factor.first_clip for factor in self.port.percept_factors))
        if percept and self._walker.core.has_tails(percept):
            self.choice(Situation(percept, ()), options)

    def choice(self, situation: Situation, options: Options) -> Choice:
        if (found := self._choices.get(situation)) is None:
            with self.graph.names.in_errors():
                found = self._explore(situation)
            self._choices.add(situation, found, found.walk.sector if found.walk else None)
        states = len(found.walk.sector) if found.walk else 0
        size = states**2 if 0 < options.dephasing < 1 else states
        if size * options.measurements * _STATES_PER_INTERVAL > _core.max_kept_amplitudes:
            clips = braced(map(self.graph.names.name, situation.percept))
            raise ValueError(
                f"the walk from {clips} has {states:,} states, which are too many for gradients "
                f"through {options.measurements:,} measurements; use fewer of either, or a "
                "dephasing of 0 or 1"
            )
        return found

    def outcomes(
        self, choice: Choice, parameters: Floats, options: Options
    ) -> tuple[Floats, float]:
        """Return the probability of each action, and that of a click."""
        if (walk := choice.walk) is None:
            return choice.guess, 0.0
        _, amplitudes, rates = _generator(walk, parameters, options)
        found = walk.sector.core.click_probabilities(
            amplitudes, rates, 0, options.dt, options.measurements
        )
        clicks = np.bincount(walk.action_of, found[walk.finals], len(choice.actions))
        click = min(float(clicks.sum()), 1.0)
        return clicks + (1 - click) * choice.guess, click

    def gradient(
        self, choice: Choice, parameters: Floats, options: Options, slopes: Floats
    ) -> Floats:
        """Return that of the sum of the actions' probabilities, each times its slope."""
        result = np.zeros_like(parameters)
        if (walk := choice.walk) is None:
            return result
        sector, (weights, amplitudes, rates) = walk.sector, _generator(walk, parameters, options)
        by_state = np.zeros(len(sector))
        # What a click gains, the random action loses.
        by_state[walk.finals] = slopes[walk.action_of] - slopes @ choice.guess
        by_amplitude, by_rate = sector.core.click_gradient(
            amplitudes, rates, 0, options.dt, options.measurements, by_state
        )
        by_log_weight = by_rate * rates if rates.size else np.zeros(len(weights))
        if amplitudes.size:
            turned = by_amplitude.conj() * amplitudes
            by_log_weight += turned.real / 2
            result[:, 1] = -np.bincount(walk.edges, turned.imag, len(result))
        totals = np.bincount(sector.sources, by_log_weight)[sector.sources]
        result[:, 0] = np.bincount(walk.edges, by_log_weight - weights * totals, len(result))
        return result

    def amplitudes(self, choice: Choice, parameters: Floats, options: Options) -> Complexes:
        assert choice.walk is not None
        return _generator(choice.walk, parameters, options)[1]

    def _explore(self, situation: Situation) -> Choice:
        walker, masked, walk = self._walker, list(situation.masked), None
        readouts: Sequence[Clips] = ()
        if walker.core.has_tails(situation.percept) or not self.port.guesses(masked):
            (sector, finals, readouts), _ = self._model.place(walker, situation.percept, masked)
            edges = np.array([self.numbers[edge] for edge in sector.terms], np.intp)
            walk = _Walk(sector, edges[sector.core.term()], sector.core.factors(), finals, finals)
        guessed = sectors.every_action(sectors.guesses(self.port, walk and walk.sector, masked))
        numbers = {action: n for n, action in enumerate(sorted({*guessed, *readouts}))}
        guess = np.bincount([numbers[each] for each in guessed], minlength=len(numbers))
        action_of = np.array([numbers[each] for each in readouts], np.intp)
        return Choice(
            list(numbers), guess / len(guessed), walk and walk._replace(action_of=action_of)
        )


def _generator(
    walk: _Walk, parameters: Floats, options: Options
) -> tuple[Floats, Complexes, Floats]:
    """Return each element's weight, its amplitude in H and its rate. An absent part is empty."""
    (h, phases), sources = parameters[walk.edges].T, walk.sector.sources
    highest = np.full(len(walk.sector), -np.inf)
    np.maximum.at(highest, sources, h)
    weights = np.exp(h - highest[sources])
    weights /= np.bincount(sources, weights)[sources]
    dephasing, amplitudes = options.dephasing, np.zeros(0, complex)
    if dephasing < 1:
        amplitudes = (1 - dephasing) * np.sqrt(weights) * walk.factors * np.exp(1j * phases)
    return weights, amplitudes, dephasing * weights if dephasing else np.zeros(0)
