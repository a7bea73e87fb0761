"""The answers to why not, what would change it, and what suffices."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from meps._graph.clips import ClipSet
from meps._util.layout import Block, Printable, joined, percent
from meps.explain.decisions import Decisions, Rows
from meps.explain.explanation import named, part
from meps.explain.searches import Search

_NAMED_TIES = 3


@dataclass(frozen=True, repr=False, kw_only=True)
class Counterfactual(Printable):
    """The smallest change of an observation that alters an agent's likeliest action.

    You do not make one: `meps.BaseAgent.counterfactual` returns it.

    Attributes:
        before: A tuple with the likeliest action at the given observation, or with all that tie for
            it.
        after: The same once the changes are made. It is empty if no change was found.
        changes: A dict from each changed observable to its clips before and after.
        observation: An observation with those changes, which you can give to ``act``. It is None if
            no change was found.
        is_exact: Whether all smaller changes were tried. If not, the change still works, but a
            smaller one may exist.
    """

    before: tuple[ClipSet, ...]
    after: tuple[ClipSet, ...]
    changes: dict[str, tuple[str, str]]
    observation: Any
    is_exact: bool

    def to_dict(self) -> dict[str, Any]:
        """Return all fields but the observation as a dict that can be written as JSON."""
        return {
            "before": list(map(sorted, self.before)),
            "after": list(map(sorted, self.after)),
            "changes": {name: list(pair) for name, pair in self.changes.items()},
            "is_exact": self.is_exact,
        }

    def _blocks(self) -> Iterator[Block]:
        if not self.after:
            found = "There is no such change" if self.is_exact else "No such change was found"
            yield Block(f"It takes {_either(self.before)}. {found} of the observation.")
        elif not self.changes:
            yield Block(f"It takes {_either(self.before)} already.")
        else:
            title = f"It would take {_either(self.after)} in place of {_either(self.before)} with"
            rows = [((), [f"{new} in place of {old}"]) for old, new in self.changes.values()]
            yield Block(title, (), rows)
        if not self.is_exact:
            yield Block("Not exact: there were too many changes to try them all.")


@dataclass(frozen=True, repr=False, kw_only=True)
class SufficientClips(Printable):
    """The fewest clips of an observation that fix an agent's likeliest action.

    You do not make one: `meps.BaseAgent.sufficient_clips` returns it.

    Attributes:
        actions: A tuple with the likeliest action, or with all that tie for it.
        clips: The clips with which the agent decides the same, whatever the other observables are.
        is_exact: Whether that was checked for all observations, and all smaller sets were ruled
            out. If not, the set may be too large, or may fail at an observation that was not tried.
    """

    actions: tuple[ClipSet, ...]
    clips: ClipSet
    is_exact: bool

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict that can be written as JSON."""
        actions = list(map(sorted, self.actions))
        return {"actions": actions, "clips": sorted(self.clips), "is_exact": self.is_exact}

    def _blocks(self) -> Iterator[Block]:
        if self.clips:
            rows = [((), [clip]) for clip in sorted(self.clips)]
            yield Block(f"These clips suffice for {_either(self.actions)}", (), rows)
        else:
            yield Block(f"It takes {_either(self.actions)} whatever it observes.")
        if not self.is_exact:
            yield Block("Not exact: there were too many observations to try them all.")


@dataclass(frozen=True, repr=False, kw_only=True)
class Contrast(Printable):
    """Why an agent prefers one action to another.

    You do not make one: `meps.BaseAgent.why_not` returns it.

    Attributes:
        taken: The likeliest action, or the next likeliest if the one that you asked about leads.
        other: The action that you asked about.
        probabilities: The probabilities of these two actions while the agent is frozen.
        reasons: Pairs of clips and how much they speak for ``taken`` against ``other``, largest
            first. For a `meps.ValueAgent` they are tails, whose leads add up to the gap between the
            two values. For an agent that walks they are the percept's clips, each with the lead in
            probability that would be lost without it.
        counterfactual: The `Counterfactual` that leads to the other action.
    """

    taken: ClipSet
    other: ClipSet
    probabilities: tuple[float, float]
    reasons: tuple[tuple[ClipSet, float], ...]
    counterfactual: Counterfactual
    _heading: str = field(compare=False)
    _top: int = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict that can be written as JSON."""
        return {
            "taken": sorted(self.taken),
            "other": sorted(self.other),
            "probabilities": list(self.probabilities),
            "reasons": [{"clips": sorted(clips), "lead": lead} for clips, lead in self.reasons],
            "counterfactual": self.counterfactual.to_dict(),
        }

    def _blocks(self) -> Iterator[Block]:
        pairs = zip(self.probabilities, (self.taken, self.other), strict=True)
        yield Block("Actions", (), [([percent(p)], [named(action)]) for p, action in pairs])
        if shown := self.reasons[: self._top]:
            rows = [([f"{lead:+.3g}"], [joined(clips) or "always"]) for clips, lead in shown]
            title = f"What speaks for {named(self.taken)} against {named(self.other)}"
            yield Block(part(f"{title}, {self._heading}", len(rows), len(self.reasons)), (), rows)
        yield from self.counterfactual._blocks()  # noqa: SLF001


def _either(actions: tuple[ClipSet, ...]) -> str:
    if len(actions) > _NAMED_TIES:
        return f"any of {len(actions):,} actions"
    return " or ".join(map(named, actions))


def _start(decisions: Decisions, observation: Any) -> tuple[list[int], int]:
    own = decisions.locate(observation)
    (decision,) = decisions.decide(np.array([own], np.intp)).tolist()
    if not decisions.actions(decision):
        raise ValueError("a walk from this observation can fail; explain() says where")
    return own, decision


def counterfactual(decisions: Decisions, observation: Any, action: Any) -> Counterfactual:
    own, decision = _start(decisions, observation)
    wanted = frozenset() if action is None else decisions.required(action)
    verdicts = {decision: False} if action is None else {}

    def passes(rows: Rows) -> Any:
        distinct, places = np.unique(decisions.decide(rows), return_inverse=True)
        for each in set(distinct.tolist()) - verdicts.keys():
            actions = decisions.actions(each)
            verdicts[each] = bool(actions) and all(map(wanted.issubset, actions))
        return np.array([verdicts[each] for each in distinct.tolist()])[places]

    search = Search(decisions.axes, own, passes, decisions.budget)
    row = search.nearest()
    cells = own if row is None else row.tolist()
    return Counterfactual(
        before=decisions.actions(decision),
        after=() if row is None else decisions.actions(int(decisions.decide(row[None])[0])),
        changes={
            axis.name: (axis.clip([old]), axis.clip([new]))
            for axis, old, new in zip(decisions.axes, own, cells, strict=True)
            if old != new
        },
        observation=None if row is None else decisions.observation(cells),
        is_exact=search.is_exact and decisions.is_exact,
    )


def sufficient_clips(decisions: Decisions, observation: Any) -> SufficientClips:
    own, decision = _start(decisions, observation)
    axes = decisions.axes
    search = Search(axes, own, lambda rows: decisions.decide(rows) != decision, decisions.budget)
    clips = frozenset(axes[at].clip(cells) for at, cells in search.barrier().items())
    is_exact = search.is_exact and decisions.is_exact
    return SufficientClips(actions=decisions.actions(decision), clips=clips, is_exact=is_exact)


def why_not(decisions: Decisions, observation: Any, action: Any, top: int) -> Contrast:
    own, _ = _start(decisions, observation)
    (chances,) = decisions.chances(np.array([own], np.intp))
    other = decisions.completed(action, chances)
    rivals = sorted(chances.keys() - {other}, key=lambda each: (-chances[each], sorted(each)))
    if not rivals:
        raise ValueError(f"the agent always takes {named(other)} here; ask about another action")
    heading, reasons = decisions.reasons(rivals[0], other)
    return Contrast(
        taken=rivals[0],
        other=other,
        probabilities=(chances[rivals[0]], chances.get(other, 0.0)),
        reasons=tuple(sorted((each for each in reasons if each[1]), key=lambda e: -abs(e[1]))),
        counterfactual=counterfactual(decisions, observation, action),
        _heading=heading,
        _top=top,
    )
