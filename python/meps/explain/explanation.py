"""Why an agent would take an action."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from meps._graph.clips import ClipSet, name_of, size_of
from meps._graph.graph import Graph
from meps._util.layout import Block, Printable, joined, percent
from meps.explain import hidden
from meps.explain.outcomes import Clips
from meps.explain.walks import Walks, estimated


class _ChainItems(NamedTuple):
    steps: tuple[tuple[ClipSet, ClipSet], ...]
    probability: float


class Chain(_ChainItems):
    """A chain of thought, which is one walk from the percept to an action.

    You do not make one: it is an item of an `Explanation`'s ``chains``. It unpacks as the tuple
    ``(steps, probability)``.

    Attributes:
        steps: The ``(tail, head)`` of each step, as in `meps.Agent.last_path`.
        probability: The probability that the agent takes exactly this walk.
        step_probabilities: The probability of each step, once those before it have been taken.
    """

    step_probabilities: tuple[float, ...] = ()


@dataclass(frozen=True, repr=False, kw_only=True)
class Verdict(Printable):
    """The part of an explanation that the built-in families have in common.

    You do not make one: an agent's ``explain`` returns an instance of a subclass, such as
    `Explanation`.

    Attributes:
        percept: The clips that the observation excites.
        action: The clips of the action that is explained. They include any hidden clips that a
            coupling reads out.
        probabilities: A dict from each action to its probability, likeliest first.
    """

    percept: ClipSet
    action: ClipSet
    probabilities: dict[ClipSet, float]
    _top: int = field(compare=False)

    @property
    def probability(self) -> float:
        """The probability of the action that is explained."""
        return self.probabilities.get(self.action, 0.0)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict of lists, text and numbers, which can be written as JSON."""
        return {
            "percept": sorted(self.percept),
            "action": sorted(self.action),
            "probability": self.probability,
            "probabilities": action_dicts(self.probabilities),
        }

    def _percent(self, probability: float) -> str:
        return percent(probability)

    def _percept_block(self) -> Block:
        return Block(f"Percept: {', '.join(sorted(self.percept)) or 'no clip is excited'}")

    def _actions_block(self) -> Block:
        actions = {a: p for a, p in itertools.islice(self.probabilities.items(), self._top) if p}
        actions[self.action] = self.probability
        title = part("Actions", len(actions), len(self.probabilities))
        return Block(title, (), [([self._percent(p)], [named(a)]) for a, p in actions.items()])


@dataclass(frozen=True, repr=False, kw_only=True)
class Explanation(Verdict):
    """Why an agent that walks would take an action.

    You do not make one: `meps.Agent.explain` returns it. It has the fields of a `Verdict`, and
    those below.

    Attributes:
        chains: The likeliest walks that end in the action, cyclic ones too. Each is a `Chain`, and
            the likeliest comes first.
        without: A dict from each clip of the percept to the action's probability once that clip is
            removed, with the largest changes first. A walk from the remaining clips that meets a
            dead end, or never ends, counts as missing the action. If no tail is left, an agent from
            ``for_env`` or with ``Coupling(guess=True)`` guesses.
        samples: The number of sampled walks behind ``probabilities``, or behind ``without`` if only
            that is estimated. It is None if both are exact. `EstimateWarning` describes the
            sampling.
        notes: Sentences that say if the agent guessed, if probabilities were estimated, or if the
            names of hidden clips may mislead.
        excited_by: A dict from each untaught hidden clip in the chains to up to three tails that
            lead to it most clearly. :doc:`/docs/editing` explains untaught clips.
    """

    chains: tuple[Chain, ...]
    without: dict[str, float]
    samples: int | None
    notes: tuple[str, ...]
    excited_by: hidden.ExcitedBy

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "chains": [chain_dict(chain.steps, chain.probability) for chain in self.chains],
            "without": dict(self.without),
            "samples": self.samples,
            "notes": list(self.notes),
            "excited_by": {c: list(map(sorted, tails)) for c, tails in self.excited_by.items()},
        }

    def _percent(self, probability: float) -> str:
        # Samples show nothing to be impossible, or certain.
        return percent(min(max(probability, 1e-9), 1 - 1e-9) if self.samples else probability)

    def _blocks(self) -> Iterator[Block]:
        yield self._percept_block()
        yield from map(Block, self.notes)
        yield self._actions_block()
        if self.chains:
            title = f"Likeliest chains of thought to {named(self.action)}"
            rows = [([percent(chain.probability)], told(chain.steps)) for chain in self.chains]
            yield Block(title, (), rows)
        yield from hidden.blocks(self.excited_by)
        if self.without:
            rows = [
                ([f"{round(100 * (p - self.probability), 1) + 0.0:+.1f}", self._percent(p)], [clip])
                for clip, p in itertools.islice(self.without.items(), self._top)
            ]
            title = "What mattered: the action's probability without each clip"
            title = part(title, len(rows), len(self.without))
            yield Block(title, ("change", "without", "clip"), rows)


def chain_dict(steps: Sequence[tuple[ClipSet, ClipSet]], probability: float) -> dict[str, Any]:
    listed = [{"tail": sorted(tail), "head": sorted(head)} for tail, head in steps]
    return {"steps": listed, "probability": probability}


def action_dicts(probabilities: dict[ClipSet, float]) -> list[dict[str, Any]]:
    return [{"action": sorted(action), "probability": p} for action, p in probabilities.items()]


def named(action: ClipSet) -> str:
    return joined(action) or "the empty action"


def part(title: str, shown: int, total: int) -> str:
    return title if shown >= total else f"{title} ({shown} of {total:,})"


def told(steps: Sequence[tuple[ClipSet, ClipSet]], remarks: Sequence[str] = ()) -> list[str]:
    """Return the lines of a chain. There may be a remark for each step."""
    if not steps:
        return ["no step: the percept holds the action"]
    pairs = zip(steps, remarks or [""] * len(steps), strict=True)
    ends = [f"-> {joined(head)}{remark}" for (_, head), remark in pairs]
    if len(steps) == 1:
        return [f"{joined(steps[0][0])} {ends[0]}"]
    lines: list[str] = []
    previous = None
    for (tail, head), end in zip(steps, ends, strict=True):
        if tail != previous:
            lines.append(f"{'then ' if lines else ''}{joined(tail)}")
        lines.append(f"  {end}")
        previous = head
    return lines


def explanation(
    walks: Walks,
    graph: Graph,
    percept: Clips,
    action: Clips | None,
    top: int,
    guess: str,
    untaught: Set[int],
) -> Explanation:
    """Explain the action, or with None the likeliest.

    `guess` says how the agent guesses, and `untaught` has the hidden clips that it may use at will.
    """
    names, endings = graph.names, walks.endings(percept)
    ranked = endings.ranked()
    readout = ranked[0] if action is None else action
    probability = endings.probabilities.get(readout, 0.0)

    without, samples, vital = {}, {}, []
    for clip in percept:
        rest = tuple(other for other in percept if other != clip)
        without[clip], samples[clip] = walks.probability(rest, readout, sample=bool(endings.drawn))
        if not endings.guessed and walks.guessed(rest):
            vital.append(names.name(clip))
    fewest = min(filter(None, samples.values()), default=None)

    notes = [f"No tail is excited, so the agent {guess}."] if endings.guessed else []
    if vital:
        which = "any one clip" if len(vital) == len(percept) > 1 else " or ".join(vital)
        notes.append(f"Without {which} no tail is left, and the agent {guess}.")
    paths = walks.paths(percept, endings, readout, top)
    heads = (graph.edges.head(head) for path, _ in paths for _, head, _ in path) if untaught else ()
    if unsure := [clip for head in heads for clip in head if clip in untaught]:
        which = " or ".join(map(repr, _groups_of(graph, set(unsure))[:3]))
        notes.append(f"The action leaves out {which}, so hidden clips need not mean what they say.")
    if endings.samples:
        found = "The chains are among those" if probability else "None reached the action"
        notes.append(f"Estimate: {estimated(endings.samples)}. {found}.")
    if fewest and fewest != endings.samples:
        notes.append(f"Estimate: with a clip removed, {estimated(fewest)}.")

    name = functools.cache(names.name)
    chains = []
    for path, by_step in paths:
        steps = tuple(graph.named(tail, head) for tail, head, _ in path)
        chains.append(Chain(steps, math.prod(by_step, start=1.0)))
        chains[-1].step_probabilities = tuple(by_step)
    by_change = sorted(without, key=lambda clip: -abs(without[clip] - probability))
    return Explanation(
        percept=names.names(percept),
        action=names.names(readout),
        probabilities={frozenset(map(name, each)): endings.probabilities[each] for each in ranked},
        chains=tuple(chains),
        without={name(clip): without[clip] for clip in by_change},
        samples=endings.samples or fewest,
        notes=tuple(notes),
        excited_by=hidden.excited_by(walks.core, graph, unsure),
        _top=top,
    )


def _groups_of(graph: Graph, clips: Set[int]) -> list[str]:
    return [
        name_of(group)
        for group, first in sorted(graph.names.groups.values(), key=lambda each: each[1])
        if any(first <= clip < first + size_of(group) for clip in clips)
    ]
