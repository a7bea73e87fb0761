"""Teaching: h-values under which the agent's walks agree with demonstrations."""

import collections
import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from meps._encoding.ports import named_clips
from meps._graph.clips import size_of
from meps._util import checks
from meps._walk.likelihood import Arcs, Floats, Lessons, fitted
from meps._walk.policies import Softmax
from meps._walk.steps import Step, StepTable
from meps._walk.walker import Walker
from meps.explain.outcomes import Clips

MAX_DEMONSTRATIONS = 1_000_000
_MAX_ARCS = 4_000_000
_LEAST_H = 1e-9
"""Under `Proportional`, an h of 0 has no logarithm to start from."""


class _Lesson(NamedTuple):
    percept: Clips
    readout: Clips
    hidden: Clips


_State = tuple[Clips, frozenset[int]]
"""A configuration, and the wanted hidden clips that no head has held so far."""
_Arc = tuple[_State, int, _State | None]
"""A state, the place of a step among its own, and the next state or None at the end."""


def teach(walker: Walker, demonstrations: Any, confidence: float) -> Floats:
    """Return the probability of each demonstration afterwards."""
    policy = walker.settings.policy
    if isinstance(policy, Softmax) and 0 in np.ravel(policy.beta):
        raise ValueError("beta is 0, so the h-values decide nothing; teach with another beta")
    given = _lessons(walker, demonstrations)
    counts = collections.Counter(given)
    walks = walker.walks(None)
    # Where the agent guesses, there is no hyperedge to teach.
    found = {
        each: walks.probability(each.percept, each.readout, sample=False)[0] * (not each.hidden)
        for each in counts
        if walks.guessed(each.percept)
    }
    search = _Search(walker)
    lessons = [each for each in counts if each not in found]
    for lesson in lessons:
        if not search.add(lesson):
            raise ValueError(
                f"demonstrations[{given.index(lesson)}] cannot be taught: no walk leads from "
                f"{_told(walker, lesson)}; the memory lacks a hyperedge for it, or one is forbidden"
            )
    if lessons:
        weights = np.array([counts[each] for each in lessons], float)
        reached = _fit(walker, search, weights / weights.sum(), confidence)
        found |= dict(zip(lessons, reached.tolist(), strict=True))
        _warn_of_misses(walker, {each: counts[each] for each in lessons}, found)
    if taught := {clip for each in lessons if found[each] > 0.5 for clip in each.hidden}:
        walker.edits.to_change(walker.core).untaught = walker.untaught() - taught
    return np.array([found[each] for each in given])


def _lessons(walker: Walker, demonstrations: Any) -> list[_Lesson]:
    if isinstance(demonstrations, str | Mapping) or not isinstance(demonstrations, Iterable):
        raise TypeError(
            f"demonstrations is {checks.brief(demonstrations)}; give a list of (observation, "
            "action), or of (observation, action, hidden clips)"
        )
    listed = list(itertools.islice(demonstrations, MAX_DEMONSTRATIONS + 1))
    if not 0 < len(listed) <= MAX_DEMONSTRATIONS:
        raise ValueError(f"give from 1 to {MAX_DEMONSTRATIONS:,} demonstrations")
    port, names, actions = walker.port, walker.graph.names, walker.port.action_clips
    lessons = []
    for number, each in enumerate(listed):
        try:
            if not isinstance(each, tuple | list) or len(each) not in (2, 3):
                raise TypeError(
                    f"it is {checks.brief(each)}; give (observation, action), or (observation, "
                    "action, hidden clips)"
                )
            named = () if len(each) == 2 or each[2] is None else each[2]
            hidden = named_clips(names, "the hidden clips", named)
            for clip in hidden:
                if clip in actions or (len(names.layers) > 1 and clip < names.layer_sizes[0]):
                    raise ValueError(f"{names.name(clip)!r} is no hidden clip; leave it out")
            # The hidden clips may be what completes the action.
            readout = port.readout(each[1], list, [c for c in hidden if c in port.read_clips])
            if names.open_groups and not isinstance(each[0], set | frozenset):
                port.sight(each[0])
            percept = tuple(port.percept(each[0]))
            lessons.append(_Lesson(percept, tuple(readout), tuple(hidden)))
        except (TypeError, ValueError) as error:
            raise type(error)(f"demonstrations[{number}]: {error}") from None
    return lessons


def _told(walker: Walker, lesson: _Lesson) -> str:
    percept, readout, hidden = (sorted(walker.graph.names.names(clips)) for clips in lesson)
    return f"{percept}{f' through {hidden}' if hidden else ''} to {readout}"


class _Search:
    """Finds the walks that fulfil each lesson, and numbers their states, choices and hyperedges."""

    def __init__(self, walker: Walker) -> None:
        self._table = StepTable(walker, "teaching", "narrow the memory with io or cutoffs")
        self._actions, self._read = walker.port.action_clips, walker.port.read_clips
        self._may_cycle = walker.graph.walk in ("free", "standard")
        self._alternatives = _alternatives(walker)
        self._found: list[tuple[list[list[_Arc]], list[tuple[int, _State]]]] = []
        self._room = _MAX_ARCS

    def add(self, lesson: _Lesson) -> bool:
        """Return whether any walk fulfils it."""
        wanted = frozenset(lesson.hidden) | (frozenset(lesson.readout) - self._actions)
        action = self._actions.intersection(lesson.readout)
        # Naming a hidden clip rules out its alternatives, and the action every other clip in one.
        spans = [span for span in self._alternatives if any(c in span for c in lesson.hidden)]

        def is_barred(clip: int) -> bool:
            is_told = clip in self._read or any(clip in span for span in spans)
            return is_told and clip not in wanted and clip not in self._actions

        def fulfils(clips: Clips, lacking: frozenset[int]) -> bool:
            return not lacking and self._actions.intersection(clips) & self._read == action

        frontier: list[_State] = [(lesson.percept, wanted)]
        depths: list[list[_Arc]] = []
        stops: list[tuple[int, _State]] = []
        seen, last = set(frontier), None
        while frontier and (last is None or len(depths) <= last):
            arcs: list[_Arc] = []
            for state in frontier:
                if not (steps := self._table(state[0])) and fulfils(*state):
                    stops.append((len(depths), state))
                for place, step in enumerate(steps):
                    if any(map(is_barred, head := self._table.head(step.edge[1]))):
                        continue
                    lacking = state[1].difference(head)
                    if not step.ends:
                        arcs.append((state, place, (step.following, lacking)))
                    elif fulfils(step.following, lacking):
                        arcs.append((state, place, None))
            self._take_room(len(arcs))
            depths.append(arcs)
            frontier = list(dict.fromkeys(target for _, _, target in arcs if target))
            if self._may_cycle and last is None:
                if stops or any(target is None for _, _, target in arcs):
                    last = len(depths)
                elif seen.issuperset(frontier):
                    break
                seen.update(frontier)
        _drop_blind_alleys(depths, stops)
        self._found.append((depths, stops))
        return bool(depths[0]) or bool(stops)

    def _take_room(self, arcs: int) -> None:
        self._room -= arcs
        if self._room < 0:
            raise ValueError(
                f"the demonstrations allow more than {_MAX_ARCS:,} steps between them; give their "
                "hidden clips, or teach fewer at a time"
            )

    def lessons(self, weights: Floats) -> tuple[Lessons, list[Step]]:
        """Return the graph, and a step for each of its hyperedges."""
        count = len(self._found)
        numbers: dict[tuple[int, int, _State], int] = {}
        first_choice: dict[Clips, int] = {}
        places: dict[tuple[int, int], tuple[int, Step]] = {}
        edges: list[int] = []
        configurations: list[int] = []

        def number(lesson: int, depth: int, state: _State | None) -> int:
            if state is None or depth == 0:
                return lesson + count * (state is None)
            return numbers.setdefault((lesson, depth, state), 2 * count + len(numbers))

        def choice(clips: Clips, place: int) -> int:
            if clips not in first_choice:
                steps = self._table(clips)
                configurations.extend([len(first_choice)] * len(steps))
                first_choice[clips] = len(edges)
                edges.extend(places.setdefault(s.edge, (len(places), s))[0] for s in steps)
            return first_choice[clips] + place

        by_depth = collections.defaultdict(list)
        stops = []
        for at, (depths, stopping) in enumerate(self._found):
            stops += [number(at, *each) for each in stopping]
            for depth, arcs in enumerate(depths):
                for source, place, target in arcs:
                    ends = number(at, depth, source), number(at, depth + 1, target)
                    by_depth[depth].append((*ends, choice(source[0], place)))
        graph = Lessons(
            weights,
            2 * count + len(numbers),
            [Arcs(*np.array(by_depth[depth]).T) for depth in sorted(by_depth)],
            *(np.array(each, np.int64) for each in (stops, edges, configurations)),
        )
        return graph, [step for _, step in places.values()]


def _alternatives(walker: Walker) -> list[range]:
    """Return the clips of each group. The plain clips of a hidden layer count as one."""
    names, spans, start = walker.graph.names, [], 0
    for layer in names.layers if len(names.layers) > 1 else ():
        for is_plain, groups in itertools.groupby(layer, lambda group: isinstance(group, str)):
            sizes = list(map(size_of, groups))
            for size in [sum(sizes)] if is_plain else sizes:
                spans.append(range(start, start + size))
                start += size
    return spans


def _drop_blind_alleys(depths: list[list[_Arc]], stops: list[tuple[int, _State]]) -> None:
    alive: set[_State | None] = set()
    for depth in reversed(range(len(depths))):
        alive |= {None, *(state for at, state in stops if at == depth + 1)}
        depths[depth] = [arc for arc in depths[depth] if arc[2] in alive]
        alive = {source for source, _, _ in depths[depth]}


def _fit(walker: Walker, search: _Search, weights: Floats, confidence: float) -> Floats:
    lessons, steps = search.lessons(weights)
    if not steps:
        return np.ones(len(weights))
    policy, h = walker.settings.policy, np.array([step.h for step in steps])
    if isinstance(policy, Softmax):
        pairs = walker.graph.edges.num_layer_pairs
        beta = np.broadcast_to(policy.beta, pairs)[[step.pair for step in steps]]
        scores, lowest = beta * h, np.full(len(h), -np.inf)
    else:
        # Near 0, the first stray reward would outweigh the lesson. So h-values only rise.
        scores = lowest = np.log(np.maximum(h, _LEAST_H))
    pinned = walker.edited("pinned")
    is_pinned = np.array([step.edge in pinned for step in steps])
    highest = np.inf if isinstance(policy, Softmax) else np.log(1e100)
    bounds = np.where(is_pinned, scores, lowest), np.where(is_pinned, scores, highest)
    # A little more, so that rounding leaves no probability just short of what was asked for.
    taught = fitted(lessons, scores, bounds, confidence + 1e-6 * (1 - confidence))
    new_h = taught / beta if isinstance(policy, Softmax) else np.maximum(np.exp(taught), h)
    checks.number("a taught h-value", np.abs(new_h).max())
    for at in np.flatnonzero(taught != scores):
        walker.core.set_h(*steps[at].edge, new_h[at])
    return np.exp(lessons.evaluate(taught)[0])


def _warn_of_misses(
    walker: Walker, counts: dict[_Lesson, int], found: dict[_Lesson, float]
) -> None:
    """A lesson that others contradict is no miss: the agent takes after their frequencies."""
    shown = collections.Counter(each.percept for each in counts)
    alone = [each for each in counts if shown[each.percept] == 1]
    if missed := [each for each in alone if found[each] <= 0.5 + 1e-3]:
        checks.warn(
            f"{len(missed):,} of {len(counts):,} distinct demonstrations stay no likelier than "
            f"not, such as that from {_told(walker, missed[0])}; the memory may need larger tails "
            "or more hidden clips to tell them apart, or a pin may stand in the way"
        )
