"""Translates an agent's observations, actions and masks to and from the core's integers."""

import abc
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from typing import Any, TypeAlias

from meps import _core
from meps._cases.cells import Lookup
from meps._cases.spaces import ClassSpace
from meps._encoding import labels, masks, spaces
from meps._encoding.coupling import Encoding
from meps._encoding.groups import Pairing
from meps._encoding.sighting import Sighted
from meps._graph.clips import ClipNames, ClipSet
from meps._graph.graph import Graph
from meps._util import checks

NAME_SETS = (set, frozenset)
Ranked: TypeAlias = Callable[[], Iterable[Sequence[int]]]
"""Gives the clips of each possible action, likeliest first."""


class _Port(abc.ABC):
    graph: Graph

    @abc.abstractmethod
    def percept(self, observation: Any) -> list[int]: ...

    @property
    def action_clips(self) -> frozenset[int]:
        return frozenset(self.graph.actions)

    def configuration(self, observation: Any) -> tuple[int, ...]:
        """Return the clips of an observation, or of any set of their names."""
        if isinstance(observation, Set):
            return tuple(self.graph.names.numbers("the observation", observation))
        return tuple(self.percept(observation))


class NamedPort(_Port):
    """With no coupling, an observation and an action are sets of clip names."""

    encoding = favourite = None
    keeps_order = True
    percept_factors: Sequence[_core.Factor] = ()

    def __init__(self, graph: Graph) -> None:
        self.graph, self.source = graph, graph.core
        self._names, self._actions = graph.names, graph.actions
        self.read_clips = self.action_clips

    def percept(self, observation: Any) -> list[int]:
        return named_clips(self._names, "the observation", observation)

    encode = sight = encode_labels = percept

    def decode(self, clips: Sequence[int]) -> ClipSet:
        return self._names.names(clips)

    action = key = require_action = decode

    def masked(self, mask: Any) -> list[int]:
        """Return the action clips that a mask leaves out: it names or flags the allowed ones."""
        if mask is None:
            return []
        if checks.is_list(mask) and not any(isinstance(each, str) for each in mask):
            return sorted(self._actions[i] for i in masks.zeros_in(mask, len(self._actions)))
        allowed = set(named_clips(self._names, "the mask", mask))
        if not allowed:
            raise ValueError("the mask allows no action; allow at least one")
        if strays := allowed - self.action_clips:
            name = self._names.name(min(strays))
            raise ValueError(f"the mask allows {name!r}, which is no action clip; leave it out")
        return sorted(self.action_clips - allowed)

    def readout(self, action: Any, ranked: Ranked, more: Sequence[int] = ()) -> list[int]:
        """Return the clips that make up an action, which is given as `act` or a query gives it.

        If clips are named that are only part of one, even with `more`, it is the first of `ranked`
        to hold them.
        """
        return self.part_of_action(action)

    def part_of_action(self, action: Any) -> list[int]:
        clips = named_clips(self._names, "the action", action)
        _require_read(self._names, clips, self.read_clips)
        return clips

    def guesses(self, masked: list[int]) -> list[list[tuple[int, ...]]]:
        """Return the equally likely `choices` where no tail is excited, if it guesses at all."""
        return []

    def choices(self, masked: list[int]) -> list[list[tuple[int, ...]]]:
        """Return, for each action factor, the clips of each value that the mask allows."""
        return [[(clip,) for clip in sorted(self.action_clips.difference(masked))]]


def named_clips(names: ClipNames, what: str, clips: Any) -> list[int]:
    """Several may also be written as one text, as they are printed."""
    return names.numbers(what, labels.split(clips, names) if isinstance(clips, str) else clips)


def _require_read(names: ClipNames, clips: list[int], read: frozenset[int]) -> None:
    if strays := set(clips) - read:
        raise ValueError(f"the clip {names.name(min(strays))!r} is part of no action; leave it out")


class CoupledPort(_Port):
    """The same through a coupling, for the values of Gymnasium spaces."""

    def __init__(self, graph: Graph, encoding: Encoding) -> None:
        self.graph, self.encoding = graph, encoding
        percepts, actions = encoding.pairings(graph)
        self.percept_factors, self._factors = percepts.factors, actions.factors
        self.keeps_order = not (percepts.orders or actions.orders)
        """Whether the core can take the spaces' integers as they are."""
        self._action = _in_clip_order(encoding.action, actions.orders)
        self._classes, self.favourite = encoding.spaces.action, None
        if encoding.guesses and isinstance(self._classes, ClassSpace):
            (place,) = self._action.encode(self._classes.commonest)
            self.favourite = self._factors[0].first_clip + place
        self.source = _core.Coupling(
            graph.core, percepts.factors, self._factors, encoding.guesses, self.favourite
        )
        self.encode = _in_clip_order(encoding.observation, percepts.orders).encode
        self.sight = self.encode
        """The same for an agent that learns: new values of an open group get their clips."""
        by_start = {start: values for values, start in graph.names.open_groups.values()}
        starts = enumerate(factor.first_clip for factor in percepts.factors)
        if opened := {at: by_start[start] for at, start in starts if start in by_start}:
            sighted = Sighted(self.encode, [each.name for each in percepts.factors], opened)
            self.encode, self.sight, self.keeps_order = sighted.encode, sighted.sight, False
        self.decode = self._action.decode
        self.require_action = self.source.decode
        self._observed = _labels(graph, encoding.observation, percepts)
        self._acted, self._action_orders = _labels(graph, encoding.action, actions), actions.orders

    @functools.cached_property
    def read_clips(self) -> frozenset[int]:
        return frozenset(itertools.chain(*self._spans()))

    def percept(self, observation: Any) -> list[int]:
        return self.source.excite(self.encode_labels(observation))

    def encode_labels(self, observation: Any) -> list[int]:
        """As `encode`, but the observation may hold labels, or be a set of clip names."""
        if type(observation) in NAME_SETS:
            return self.encode_names(observation)
        try:
            return self.encode(observation)
        except (TypeError, ValueError):
            if not labels.has_text(observation):
                raise
        if self.graph.names.open_groups:
            return self.encode(self.numbered(observation))
        return self.encode(self._observed.value(observation))

    def numbered(self, observation: Any) -> Any:
        return labels.numbered(self.encoding.spaces.observation, observation)

    def encode_names(self, names: Set[str]) -> list[int]:
        """Return the encoded observation that excites just these clips."""
        clips, row = self.graph.names.numbers("the observation", names), []
        for factor in self.percept_factors:
            own = [clip - factor.first_clip for clip in clips if clip in _span(factor)]
            if len(own) > 1 or not (own or factor.optional):
                raise ValueError(
                    f"the observation names {len(own)} values of {factor.name}; give one",
                )
            row.append(factor.start + (own[0] + factor.optional if own else 0))
        if strays := set(clips).difference(self.source.excite(row)):
            name = self.graph.names.name(min(strays))
            raise ValueError(f"no observation excites the clip {name!r}; leave it out")
        return row

    def observation_of(self, names: Set[str]) -> Any:
        """Return an observation that excites just these clips. A bin stands for its centre."""
        return self._observed.value(names)

    def action(self, clips: Sequence[int]) -> Any:
        return self.decode(self.source.decode(clips))

    def key(self, clips: list[int]) -> Hashable:
        return self._action.key(self.source.decode(clips))

    def masked(self, mask: Any) -> list[int]:
        if mask is None:
            return []
        clips: list[int] = []
        for at, values in enumerate(self._acted.masked(mask)):
            factor, order = self._factors[at], self._action_orders.get(at)
            if factor.optional and 0 in values:
                raise ValueError(
                    f"the mask fixes {factor.name} at 1, but a mask can only keep the clips of a "
                    "SomeOf group off; give 0 for that, or 2 to leave the bit free"
                )
            # A bit's one clip stands for the value 1.
            origin = factor.first_clip - factor.optional
            clips += [origin + (order.index(value) if order else value) for value in values]
        return sorted(clips)

    def part_of_action(self, action: Any) -> list[int]:
        """Return the clips of an action, or just those that are named."""
        names = self.graph.names
        if isinstance(action, str) and isinstance(self._classes, ClassSpace):
            bare = Lookup(self._classes.classes).matches(action)
            if len(bare) == 1:
                action = bare[0]
            elif not action.startswith(f"{self._classes.target}="):
                checks.choice("the action", action, self._classes.classes)
        if isinstance(action, str | Set):
            clips = self._named_action(action)
            _require_read(names, clips, self.read_clips)
            return clips
        clips = []
        row = self._action.encode_key(self._acted.value(action))
        for factor, part, value in zip(self._factors, self._action.factors, row, strict=True):
            offset = checks.whole(part.name, value, part.start, part.start + part.size - 1)
            if (offset := offset - part.start - factor.optional) >= 0:
                clips.append(factor.first_clip + offset)
        return clips

    def readout(self, action: Any, ranked: Ranked, more: Sequence[int] = ()) -> list[int]:
        clips = sorted(
            {*self.part_of_action(action), *(more if isinstance(action, str | Set) else ())}
        )
        _require_read(self.graph.names, clips, self.read_clips)
        if any(not f.optional and set(clips).isdisjoint(_span(f)) for f in self._factors):
            whole = next(filter(set(clips).issubset, ranked()), None)
            if whole is None:
                raise ValueError(
                    f"no possible action holds {checks.brief(action)}; name all its clips"
                )
            clips = list(whole)
        for factor, span in zip(self._factors, self._spans(), strict=True):
            if not factor.optional and sum(clip in span for clip in clips) != 1:
                raise ValueError(f"the action needs one value of {factor.name}; give all its clips")
        return sorted(clips)

    def _named_action(self, action: str | Set[str]) -> list[int]:
        """Take the memory's clip names, or else the labels of the action space."""
        names = self.graph.names
        words = labels.split(action, names) if isinstance(action, str) else action
        if not labels.is_words(words) or all(word in names for word in words):
            return names.numbers("the action", words)
        try:
            places = self._acted.places("the action", action)
        except ValueError:
            if any("=" in word for word in words):
                return names.numbers("the action", words)
            raise
        clips = []
        for at, offset in places:
            factor, order = self._factors[at], self._action_orders.get(at)
            if offset >= factor.optional:
                place = order.index(offset) if order else offset - factor.optional
                clips.append(factor.first_clip + place)
        return clips

    def guesses(self, masked: list[int]) -> list[list[tuple[int, ...]]]:
        if not self.encoding.guesses:
            return []
        if self.favourite is not None and self.favourite not in masked:
            return [[(self.favourite,)]]
        return self.choices(masked)

    def choices(self, masked: list[int]) -> list[list[tuple[int, ...]]]:
        return [
            [*[()] * factor.optional, *((clip,) for clip in sorted(set(span).difference(masked)))]
            for factor, span in zip(self._factors, self._spans(), strict=True)
        ]

    def _spans(self) -> Iterator[range]:
        return map(_span, self._factors)


Port: TypeAlias = NamedPort | CoupledPort


def _labels(graph: Graph, flat: spaces.Flat, pairing: Pairing) -> labels.Labels:
    def own_clips(at: int) -> dict[int, str]:
        if flat.factors[at].is_open:
            return {}
        factor = pairing.factors[at]
        places = pairing.orders.get(at, range(factor.num_clips))
        names = map(graph.names.name, _span(factor))
        return {place + factor.optional: name for place, name in zip(places, names, strict=True)}

    return labels.Labels(flat, own_clips)


def _in_clip_order(flat: spaces.Flat, orders: dict[int, list[int]]) -> spaces.Flat:
    return _Reordered(flat, orders) if orders else flat


class _Reordered(spaces.Flat):
    """Numbers a space's values as their clips are numbered, where a group has another order."""

    def __init__(self, flat: spaces.Flat, orders: dict[int, list[int]]) -> None:
        self.name, self.factors, self._flat = flat.name, flat.factors, flat
        self._values: dict[int, dict[int, int]] = {}
        for at, order in orders.items():
            first = flat.factors[at].start + flat.factors[at].is_column
            self._values[at] = {first + clip: first + place for clip, place in enumerate(order)}
        self._clips = {at: {v: c for c, v in each.items()} for at, each in self._values.items()}

    def encode(self, value: Any) -> list[int]:
        return _replaced(self._flat.encode(value), self._clips)

    def encode_key(self, action: Any) -> list[int]:
        return _replaced(self._flat.encode_key(action), self._clips)

    def decode(self, row: list[int]) -> Any:
        return self._flat.decode(_replaced(row, self._values))

    def key(self, row: list[int]) -> Hashable:
        return self._flat.key(_replaced(row, self._values))


def _replaced(row: list[int], tables: dict[int, dict[int, int]]) -> list[int]:
    """A number that no table has is a missing cell, or is left for the core to refuse."""
    return [tables[at].get(n, n) if at in tables else n for at, n in enumerate(row)]


def _span(factor: _core.Factor) -> range:
    return range(factor.first_clip, factor.first_clip + factor.num_clips)
