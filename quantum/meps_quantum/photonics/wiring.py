"""Which mode each percept clip enters by, and which actions the detectors stand for."""

import math
from collections.abc import Iterable, Sequence, Set
from typing import Any

from meps import Coupling, Memory
from meps._encoding.coupling import encoding_of, two_layers
from meps._encoding.ports import CoupledPort
from meps._graph.memory import graph_of
from meps._util import checks
from meps._util.attributes import Immutable
from meps_quantum.hamiltonians import sectors
from meps_quantum.photonics.readout import Readout, ReadoutName

MAX_MODES, MAX_PHOTONS, MAX_ACTIONS = 512, 12, 128


class Wiring(Immutable):
    """A memory gives the clips their names; its hyperedges are not used."""

    def __init__(self, coupling: Coupling, readout: ReadoutName, memory: Memory | None) -> None:
        self._arguments = (coupling, readout, memory)
        self.memory, self.coupling = memory, coupling
        encoding = encoding_of(coupling)
        sizes = [len(factor.labels) for factor in encoding.observation.factors]
        if memory is not None:
            self.port = CoupledPort(graph_of(memory), encoding)
            sizes = [factor.num_clips for factor in self.port.percept_factors]
        actions = math.prod(len(factor.labels) for factor in encoding.action.factors)
        self.photons = len(sizes)
        for count, limit, what in (
            (self.photons, MAX_PHOTONS, "photons, one for each observable"),
            (sum(sizes), MAX_MODES, "modes, one for each value of an observable"),
            (actions, MAX_ACTIONS, "actions"),
        ):
            if count > limit:
                raise ValueError(
                    f"the agent would have {count:,} {what}, and no backend takes more than "
                    f"{limit}; use a classical meps.Agent"
                )
        if readout == "heralded" and self.photons < 2:
            raise ValueError(
                "the herald never fires: it takes one photon and the action another, but there is "
                'one observable; use readout="unheralded"'
            )
        if readout == "parity" and actions > self.photons + 1:
            raise ValueError(
                f"counting {self.photons} photons cannot tell {actions} actions apart; use "
                "another readout"
            )
        if memory is None:
            memory, self.coupling = two_layers(coupling, None)
            self.port = CoupledPort(graph_of(memory), encoding_of(self.coupling))
        self.names = self.port.graph.names
        # Interleaved, so that the observables' photons start near each other.
        factors = enumerate(self.port.percept_factors)
        places = sorted((v, n, f.first_clip + v) for n, f in factors for v in range(f.num_clips))
        self.mode_of = {clip: mode for mode, (_, _, clip) in enumerate(places)}
        self.actions = sectors.every_action(self.port.choices([]))
        self.readout = Readout(readout, len(places), self.photons, actions)
        self._all_allowed = (True,) * actions

    def __reduce__(self) -> tuple[Any, ...]:
        return Wiring, self._arguments

    def percept(self, observation: Any) -> list[int]:
        """Take an observation, or a set of clip names."""
        if not isinstance(observation, Set):
            return self.port.percept(observation)
        clips = self.names.numbers("the observation", observation)
        if len(clips) > self.photons or not self.mode_of.keys() >= set(clips):
            raise ValueError(
                f"the observation is {checks.brief(observation)}; give up to {self.photons} "
                "percept clips"
            )
        return clips

    def inputs(self, percept: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(map(self.mode_of.__getitem__, percept)))

    def allowed(self, mask: Any) -> Sequence[bool]:
        if mask is None:
            return self._all_allowed
        return tuple(map(set(self.port.masked(mask)).isdisjoint, self.actions))

    def checked_round(
        self, inputs: Any, allowed: Any, action: Any
    ) -> tuple[tuple[int, ...], tuple[bool, ...], int]:
        """Check a stored round."""
        modes = {checks.whole("an input", mode, 0, self.readout.modes - 1) for mode in inputs}
        if len(modes) > self.photons or len(allowed) != len(self.actions):
            raise ValueError("the latest round does not fit the agent")
        flags = tuple(checks.flag("allowed", each) for each in allowed)
        return tuple(sorted(modes)), flags, checks.whole("the action", action, 0, len(flags) - 1)
