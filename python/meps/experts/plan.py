"""What each Expert of an agent means to do."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from meps._util.layout import Block, Printable, percent
from meps.experts.arrays import Shape
from meps.experts.expert import cluster_or_none, title
from meps.experts.model import Model, Place
from meps.explain.explanation import part

_SHOWN_EXPERTS = 12


@dataclass(frozen=True, kw_only=True)
class Intention:
    """One Expert's part of a plan.

    You do not make one: a `Plan` holds them.

    Attributes:
        layer: The number of the Expert's layer.
        index: Its position within that layer.
        winner: The cluster that it is in, or None if it has seen nothing yet.
        goal: What it expects to earn through each next cluster, less punishment, the highest first.
        exploring: Whether the goal is a random cluster.
        route: The clusters ahead on the sequence that adds most to its highest goal. It is empty if
            the Expert expects no reward.
        actions: In the bottom layer, the action that leads into each of those clusters.
        value: The discounted worth of that sequence.
    """

    layer: int
    index: Shape
    winner: int | None
    goal: Mapping[int, float]
    exploring: bool
    route: tuple[int, ...]
    actions: tuple[Hashable, ...]
    value: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Printable):
    """What an `ExpertAgent` means to do. It prints as a few lines.

    You do not make one: `ExpertAgent.plan` and `ExpertAgent.explain` return it.

    Attributes:
        intentions: An `Intention` for each Expert, from the top layer down.
        probabilities: The probability of each action, as `ExpertAgent.action_probabilities` has it.
        action: The action that was asked about, or else the likeliest.
        probability: The probability of that action.
    """

    intentions: tuple[Intention, ...]
    probabilities: Mapping[Hashable, float]
    action: Hashable
    probability: float
    _top: int = dataclasses.field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as lists, text and numbers, fit for JSON."""
        return {
            "action": self.action,
            "probability": self.probability,
            "probabilities": [
                {"action": a, "probability": p} for a, p in self.probabilities.items()
            ],
            "intentions": [
                dataclasses.asdict(each) | {"goal": list(each.goal.items())}
                for each in self.intentions
            ],
        }

    def _blocks(self) -> Iterator[Block]:
        lines = list(map(described, self.intentions))
        if (more := len(lines) - _SHOWN_EXPERTS) > 0:
            lines[_SHOWN_EXPERTS:] = [f"and {more:,} more Experts"]
        yield Block("Plan, by cluster", rows=[((), [line]) for line in lines])
        likeliest = sorted(self.probabilities.items(), key=lambda item: -item[1])[: self._top]
        rows = [((percent(p),), [named(action)]) for action, p in likeliest]
        heading = part("Actions", len(rows), len(self.probabilities))
        yield Block(heading if rows else "It acts uniformly at random.", rows=rows)


def intention_of(
    model: Model, place: Place, actions_in: Callable[[Place], list[Hashable]]
) -> Intention:
    """`actions_in` gives the action in each cluster of a bottom Expert."""
    present, level = model.core.present(place), place[0]
    goal, exploring = present["goal"], present["aim"] >= 0
    wanted = [k for k in np.argsort(-goal, kind="stable").tolist() if goal[k] != 0]
    route, value = tuple(wanted if exploring else ()), 0.0
    if goal.max() > 0 and not exploring:
        sequences = present["sequences"].reshape(len(present["values"]), -1)
        ahead = sequences[:, model.wiring.layers[level].lookbehind :]
        added = present["probabilities"] * present["values"]
        best = np.where(ahead[:, 0] == wanted[0], added, -np.inf).argmax()
        route = tuple(k for k in ahead[best].tolist() if k >= 0)
        value = float(present["values"][best])
    actions = actions_in(place) if route and level == 0 else []
    return Intention(
        layer=level,
        index=model.index(place),
        winner=cluster_or_none(present["winner"]),
        goal={k: float(goal[k]) for k in wanted},
        exploring=exploring,
        route=route,
        actions=tuple(actions[k] for k in route if actions),
        value=value,
    )


def described(intention: Intention) -> str:
    name, winner = title(intention.layer, intention.index), intention.winner
    if winner is None:
        return f"{name} has seen nothing yet"
    if not intention.route:
        doing = f"fears {[*intention.goal][-1]} most" if intention.goal else "sees no reward"
        return f"{name} is in {winner}, and {doing}"
    way = " -> ".join(map(str, (winner, *intention.route)))
    if actions := intention.actions:
        way += f" by action{'s' * (len(actions) > 1)} {', '.join(map(named, actions))}"
    if intention.exploring:
        return f"{name} explores {way}"
    return f"{name} plans {way}, worth {intention.value:.3g}"


def named(action: Any) -> str:
    if isinstance(action, tuple) and len(action) == 1:
        return named(action[0])
    if isinstance(action, tuple):
        return f"({', '.join(map(named, action))})"
    return f"{action:.3g}" if isinstance(action, float) else str(action)
