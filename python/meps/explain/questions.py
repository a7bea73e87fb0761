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
    """What `counterfactual` returns. Actions are the sets of clips that make them up."""

    before: tuple[ClipSet, ...]
    """The likeliest action at the given observation, or those that tie for it."""
    after: tuple[ClipSet, ...]
    """The same once the changes are made. Empty if none were found."""
    changes: dict[str, tuple[str, str]]
    """By observable: its clip before and after."""
    observation: Any
    """One with those changes, which `act` takes. None if none were found."""
    is_exact: bool
    """Whether all smaller changes were tried. If not, a smaller one may exist."""

    def to_dict(self) -> dict[str, Any]:
        """Return all but the observation as lists, text and truth values, fit for JSON."""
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
    """What `sufficient_clips` returns."""

    actions: tuple[ClipSet, ...]
    """The likeliest action, or those that tie for it."""
    clips: ClipSet
    """With these the agent decides the same, whatever the other observables are."""
    is_exact: bool
    """Whether that was checked for all observations, and all smaller sets were ruled out."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and truth values, fit for JSON."""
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
    """What `why_not` returns."""

    taken: ClipSet
    """The likeliest action; or the next likeliest, if the one that was asked about leads."""
    other: ClipSet
    """The one that was asked about."""
    probabilities: tuple[float, float]
    """Of the two, while the agent is frozen."""
    reasons: tuple[tuple[ClipSet, float], ...]
    """Clips or tails, with how much each speaks for `taken` against `other`. Largest first."""
    counterfactual: Counterfactual
    """The smallest change of the observation that leads to the other action."""
    _heading: str = field(compare=False)
    _top: int = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and numbers, fit for JSON."""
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
