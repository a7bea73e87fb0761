"""A walk agent's decisions on the grid of its percept clips."""

import functools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from meps._base.agent import BaseAgent
from meps._graph.clips import ClipSet, OneOf, WalkError, name_of, size_of
from meps._walk.walker import Walker
from meps.explain.decisions import Chances, Decisions, Rows, listed_axis
from meps.explain.walks import EstimateWarning


class _Observable(NamedTuple):
    name: str
    clips: list[int | None]
    """By cell: the clip that it excites, if any."""
    is_ordered: bool


class WalkDecisions(Decisions):
    budget = 20_000

    def __init__(self, agent: BaseAgent, walker: Walker, observation: Any, mask: Any) -> None:
        super().__init__()
        self._agent, self._port, self._mask = agent, walker.port, mask
        self._names = names = walker.graph.names
        self._percept = None if observation is None else set(self._port.configuration(observation))
        self._observables = list(self._coupled() if self._port.encoding else self._uncoupled())
        covered = {clip for each in self._observables for clip in each.clips}
        self._observables += map(self._bit, sorted((self._percept or set()) - covered))
        own = [None] * len(self._observables) if observation is None else self.locate(observation)
        self.axes = [
            listed_axis(
                name,
                [f"no {name}" if clip is None else names.name(clip) for clip in clips],
                cell,
                is_ordered=is_ordered,
            )
            for (name, clips, is_ordered), cell in zip(self._observables, own, strict=True)
        ]
        self._action = functools.cache(self.required)

    def _bit(self, clip: int) -> _Observable:
        return _Observable(self._names.name(clip), [None, clip], False)

    def _values(self, name: str, clips: range, *, may_lack: bool, is_ordered: bool) -> _Observable:
        """To lose its value is no change of an observable, unless it has none now."""
        lacks = may_lack if self._percept is None else self._percept.isdisjoint(clips)
        return _Observable(name, [*[None] * lacks, *clips], is_ordered and not lacks)

    def _coupled(self) -> Iterator[_Observable]:
        assert self._port.encoding is not None
        parts = self._port.encoding.observation.factors
        for part, factor in zip(parts, self._port.percept_factors, strict=True):
            clips = range(factor.first_clip, factor.first_clip + factor.num_clips)
            if part.is_open:
                name = self._group_of(clips[0], part.name)
                made = clips[: self._names.open_groups[name][0].used]
                # The first stands for no value in particular, and so is no change to propose.
                is_new = self._percept is None or made[0] in self._percept
                yield _Observable(name, list(made[not is_new :]), False)
            elif factor.optional and not part.is_column:
                yield self._bit(clips[0])
            else:
                name = part.name if part.is_column else self._group_of(clips[0], part.name)
                is_ordered = part.cuts is not None or isinstance(part.labels, range)
                yield self._values(name, clips, may_lack=part.is_column, is_ordered=is_ordered)

    def _group_of(self, clip: int, otherwise: str) -> str:
        starting = (group for group, first in self._names.groups.values() if first == clip)
        return next((each.name for each in starting if isinstance(each, OneOf)), otherwise)

    def _uncoupled(self) -> Iterator[_Observable]:
        for group in self._names.layers[0]:
            first = self._names.groups[name_of(group)][1]
            clips = range(first, first + size_of(group))
            if isinstance(group, OneOf):
                is_ordered = isinstance(group.values, range)
                yield self._values(group.name, clips, may_lack=False, is_ordered=is_ordered)
            else:
                yield from map(self._bit, sorted(set(clips) - self._port.action_clips))

    def locate(self, observation: Any) -> list[int]:
        percept = set(self._port.configuration(observation))
        found = []
        for name, clips, _ in self._observables:
            cells = [cell for cell, clip in enumerate(clips) if clip in percept]
            if len(cells) > 1:
                raise ValueError(f"the observation names {len(cells)} values of {name}; give one")
            found.append(cells[0] if cells else 0 if clips[0] is None else -1)
        return found

    def observation(self, row: Sequence[int]) -> ClipSet:
        clips = (each.clips[cell] for each, cell in zip(self._observables, row, strict=True))
        return self._names.names([clip for clip in clips if clip is not None])

    def chances(self, rows: Rows) -> list[Chances]:
        return self._of_percepts(list(map(self.observation, rows.tolist())))

    def _of_percepts(self, percepts: list[ClipSet]) -> list[Chances]:
        found: list[Chances] = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", EstimateWarning)
            for percept in percepts:
                try:
                    by_key = self._agent.action_probabilities(percept, mask=self._mask)
                except WalkError:
                    by_key = {}
                found.append({self._action(key): p for key, p in by_key.items() if p})
        self.is_exact &= not any(each.category is EstimateWarning for each in caught)
        return found

    def required(self, action: Any) -> ClipSet:
        return self._names.names(self._port.part_of_action(action))

    def reasons(self, taken: ClipSet, other: ClipSet) -> tuple[str, list[tuple[ClipSet, float]]]:
        percept = self._names.names(sorted(self._percept or ()))
        clips = sorted(percept)
        whole, *without = (
            each.get(taken, 0) - each.get(other, 0)
            for each in self._of_percepts([percept, *(percept - {clip} for clip in clips)])
        )
        leads = [round(whole - each, 12) for each in without]
        heading = "as the lead in probability that is lost without the clip"
        return heading, [(frozenset({clip}), lead) for clip, lead in zip(clips, leads, strict=True)]
