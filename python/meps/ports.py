"""Translates an agent's observations, actions and masks to and from the core's integers."""

import itertools
import math
from collections.abc import Hashable, Iterator
from typing import Any

from meps import _core, checks, spaces
from meps.clips import ClipSet
from meps.coupling import Coupling
from meps.memory import Memory

MAX_GUESSES = 2**20


class NamedPort:
    """With no coupling, an observation and an action are sets of clip names."""

    def __init__(self, memory: Memory) -> None:
        self.source = memory._core
        self._names, self._actions = memory._names, memory._actions
        self.action_clips = frozenset(memory._actions)
        self.hidden_readout: frozenset[int] = frozenset()

    def encode(self, observation: Any) -> list[int]:
        return self._names.numbers("the observation", observation)

    percept = encode

    def decode(self, clips: list[int]) -> ClipSet:
        return self._names.names(clips)

    key = decode

    def masked(self, mask: Any) -> list[int]:
        """Return the action clips that a mask leaves out: it names or flags the allowed ones."""
        if checks.is_list(mask) and not any(isinstance(each, str) for each in mask):
            return sorted(self._actions[i] for i in spaces.zeros_in(mask, len(self._actions)))
        allowed = set(self._names.numbers("the mask", mask))
        if not allowed:
            raise ValueError("the mask allows no action; allow at least one")
        if strays := allowed - self.action_clips:
            name = self._names.name(min(strays))
            raise ValueError(f"the mask allows {name!r}, which is no action clip; leave it out")
        return sorted(self.action_clips - allowed)

    def guesses(self, masked: list[int]) -> Iterator[Hashable]:
        """Yield the equally likely actions for an observation that excites no tail, if any."""
        return iter(())


class CoupledPort:
    """The same through a coupling, for the values of Gymnasium spaces."""

    def __init__(self, memory: Memory, coupling: Coupling) -> None:
        percepts, self._factors = coupling._factors(memory)
        self.source = _core.Coupling(memory._core, percepts, self._factors, coupling._guesses)
        self._action, self._guesses = coupling._action, coupling._guesses
        self.encode = coupling._observation.encode
        self.decode = coupling._action.decode
        self._memory = memory

    @property
    def action_clips(self) -> frozenset[int]:
        return frozenset(self._memory._actions)

    @property
    def hidden_readout(self) -> frozenset[int]:
        read = (range(f.first_clip, f.first_clip + f.num_clips) for f in self._factors)
        return frozenset(itertools.chain(*read)) - self.action_clips

    def percept(self, observation: Any) -> list[int]:
        return self.source.excite(self.encode(observation))

    def key(self, clips: list[int]) -> Hashable:
        return self._action.key(self.source.decode(clips))

    def masked(self, mask: Any) -> list[int]:
        clips: list[int] = []
        for factor, values in zip(self._factors, self._action.masked(mask), strict=True):
            if factor.flag and 0 in values:
                raise ValueError(
                    f"the mask fixes {factor.name} at 1, but a mask can only keep the clips of a "
                    "SomeOf group off; give 0 for that, or 2 to leave the bit free"
                )
            # A flag's one clip stands for the value 1.
            origin = factor.first_clip - factor.flag
            clips += [origin + value for value in values]
        return sorted(clips)

    def guesses(self, masked: list[int]) -> Iterator[Hashable]:
        if not self._guesses:
            return iter(())
        spans = (range(f.first_clip, f.first_clip + f.num_clips) for f in self._factors)
        choices = [sorted(set(span).difference(masked)) for span in spans]
        if (count := math.prod(map(len, choices))) > MAX_GUESSES:
            raise ValueError(f"all {count:,} actions are equally likely, too many to list")
        return (self.key(list(clips)) for clips in itertools.product(*choices))
