"""The declaration of one layer of Experts."""

import dataclasses
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from meps import _core
from meps._util import checks
from meps.experts import arrays

# In the order of the core's enumerations.
_CHOICES: dict[str, tuple[str | None, ...]] = {
    "share": (None, "centres", "all"),
    "competition": (None, "rao_ballard", "dim"),
    "boosting": (None, "drift", "jump"),
    "projection": ("peaked", "flat"),
    "events": ("changes", "steps"),
}
_COUNTS = {
    "lookbehind": (1, _core.max_look),
    "lookahead": (1, _core.max_look),
    "sequences": (1, 2**30),
    "buffer": (1, 2**30),
    "period": (1, 2**30),
    "boost_after": (1, 2**60),
    "frustration": (0, 2**62),
}
_NUMBERS = {
    "learning_rate": (0, 1),
    "count_limit": (1, 1e15),
    "context_prior": (1e-9, 1e9),
    "discount": (0, 1),
    "reward_weight": (0, 1e9),
    "exploration": (0, 1),
}
_BATCH = 200


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """The settings of one layer of Experts, for a `Hierarchy` or an `ExpertAgent`.

    A layer has one Expert, or one group of Experts, for each *field*, which is the part of the
    input that an Expert sees. This object holds no learned state. The arguments from ``centres`` to
    ``freeze_after`` govern the clustering, those from ``events`` to ``projection`` the sequences,
    and the last four matter only to an agent.

    Args:
        clusters: The number of clusters of each Expert, the paper's K. Leave some to spare, since
            k-means with just enough often merges two kinds and splits a third. A list puts a
            *predictive group* on each field, with one Expert for each entry.
        field: The size of a field on each leading axis that is divided. Other axes, such as colour,
            are seen whole. Above the bottom, it counts the fields of the layer below. By default
            one Expert sees everything.
        stride: The distance from one field to the next, for each axis or for all. It is at most the
            field's size, which is the default, and must divide the axis less that size.
        share: With ``"centres"`` all fields have one set of centres and one buffer, and with
            ``"all"`` also one table of sequences. Each Expert keeps its own events. A shared table
            knows providers of context only by their relative place, so let their layer share its
            centres too.
        competition: How a group divides its input, so that each member learns what the others leave
            unexplained. It is ``"rao_ballard"``, or ``"dim"`` (PC/BC-DIM, with both constants 0.01)
            for inputs of 0 or more. The members take three turns at each input, one after another.
            Put the one with the fewest clusters first.
        context: The numbers of the layers that provide context, from 0 at the bottom. Each of their
            Experts whose field covers the listener's is a provider. The layer's own number stands
            for an Expert's neighbours on each axis and its group. The default is the layer above,
            and ``[]`` gives no context.
        provides_output: Whether listeners also get this layer's output, as a further provider. That
            can help through a long silence, in which a parent's present and next clusters are
            silence too. Context from a third layer does so more reliably.
        centres: The first centre of each cluster. The default is Gaussian values of spread 0.01. At
            the bottom of an agent each is flat, and ends in the action's numbers times
            ``action_weight``.
        learning_rate: How far a centre moves towards the mean of its points in a batch. At 0 the
            centres stay.
        buffer: How many of the latest new inputs are kept. One that repeats the last is not new.
        batch: How many inputs a batch draws from the buffer, with equal weight for each cluster. No
            centre moves until there are so many. The default is 200, or ``buffer`` if that is less.
        period: The number of new inputs from one batch to the next.
        boosting: What becomes of an idle centre. With ``"jump"`` it is put on the farthest point of
            a cluster with a large error. With the paper's ``"drift"`` it moves towards that
            cluster's centre. None leaves it.
        boost_after: A centre is idle after so many new inputs without a point in any batch.
        freeze_after: The steps of learning after which the centres stay, and only the sequences
            learn. By default they never stop. Freeze a tall hierarchy from the bottom up.
        events: With ``"changes"`` an event is a change of the winning cluster, as in the paper.
            With ``"steps"`` every step is one, so that a sequence can stay in a cluster.
        lookbehind: The events of a sequence up to and including the present, the paper's
            :math:`T_b`.
        lookahead: The events of a sequence after the present, the paper's :math:`T_f`. An agent
            sees rewards this far ahead, and needs at least 2 to follow a parent's goals.
        sequences: The most sequences in a table. When it is full, a new one replaces the rarest.
        count_limit: Every 100 events the counts are scaled down to this total, so that old ones
            fade.
        context_prior: The pseudo-count for and against each element of a context.
        projection: With ``"peaked"`` the output weighs a sequence's clusters by their nearness to
            the present. The paper's ``"flat"`` weighs them equally, and adds the winner.
        discount: The factor on a reward for each event until it comes.
        reward_weight: The weight of the rewards that an Expert has seen itself, against those that
            its parents promise.
        exploration: The probability, at each event, of aiming for a random cluster. That goal is
            worth 10,000, so keep rewards well below it.
        frustration: After so many new inputs without an event, an Expert aims for random clusters.
            At the bottom every step counts, since walking into a wall repeats the input.

    Raises:
        ValueError: If a value is out of range, or two settings contradict each other.
        TypeError: If a value has the wrong type.

    Example:
        >>> Layer(60, lookahead=1)
        Layer(60, lookahead=1)
    """

    clusters: int | Sequence[int] = 20
    _: KW_ONLY

    field: int | Sequence[int] | None = None
    stride: int | Sequence[int] | None = None
    share: Literal["centres", "all"] | None = None
    competition: Literal["rao_ballard", "dim"] | None = None
    context: int | Sequence[int] | None = None
    provides_output: bool = False

    centres: ArrayLike | None = None
    learning_rate: float = 0.1
    buffer: int = 2000
    batch: int | None = None
    period: int = 10
    boosting: Literal["jump", "drift"] | None = "jump"
    boost_after: int = 1000
    freeze_after: int | None = None

    events: Literal["changes", "steps"] = "changes"
    lookbehind: int = 2
    lookahead: int = 2
    sequences: int = 2000
    count_limit: float = 5000
    context_prior: float = 0.5
    projection: Literal["peaked", "flat"] = "peaked"

    discount: float = 0.9
    reward_weight: float = 0.1
    exploration: float = 0.01
    frustration: int = 10

    def __post_init__(self) -> None:
        clusters = arrays.sizes("clusters", self.clusters, 1, _core.max_clusters)
        checked: dict[str, Any] = {
            "clusters": clusters if checks.is_list(self.clusters) else clusters[0],
            "provides_output": checks.flag("provides_output", self.provides_output),
            **{n: checks.whole(n, getattr(self, n), *ends) for n, ends in _COUNTS.items()},
            **{n: checks.number(n, getattr(self, n), *ends) for n, ends in _NUMBERS.items()},
        }
        for name, low in [("field", 1), ("stride", 1), ("context", 0)]:
            if (value := getattr(self, name)) is not None:
                sizes = arrays.sizes(name, value, low)
                checked[name] = sizes if checks.is_list(value) or name == "context" else sizes[0]
        for name, ends in [("batch", (1, checked["buffer"])), ("freeze_after", (0, 2**62))]:
            if (value := getattr(self, name)) is not None:
                checked[name] = checks.whole(name, value, *ends)
        for name, choices in _CHOICES.items():
            if isinstance(value := getattr(self, name), bool):
                raise TypeError(f"{name} is {value}; give one of {', '.join(map(repr, choices))}")
            if value is not None or None not in choices:
                checks.choice(name, value, [each for each in choices if each])
        if self.centres is not None:
            checked["centres"] = arrays.singles(arrays.real("centres", self.centres)).copy()
        vars(self).update(checked)

        if not clusters:
            raise ValueError("clusters is empty; give a number, or one for each Expert of a group")
        if self.competition is not None and len(clusters) < 2:
            raise ValueError("competition needs a group; give clusters a list such as (6, 48)")
        if self.centres is not None and len(clusters) > 1:
            raise ValueError("centres can be given to single Experts only, not to a group")
        if self.stride is not None and self.field is None:
            raise ValueError("stride is the step between receptive fields; give field= too")
        learns_alone, batch = self.centres is None and self.share is None, batch_size(self)
        if learns_alone and self.freeze_after is not None and self.freeze_after < batch:
            raise ValueError(
                f"freeze_after is {self.freeze_after}, but the centres first move after a batch of "
                f"{batch} inputs; give a later freeze_after, or a smaller batch"
            )

    def __repr__(self) -> str:
        given = [
            f"{each.name}={'...' if each.name == 'centres' else repr(value)}"
            for each in dataclasses.fields(self)[1:]
            if (value := getattr(self, each.name)) is not None or each.default is not None
            if each.name == "centres" or value != each.default
        ]
        return f"Layer({', '.join([repr(self.clusters), *given])})"


def batch_size(layer: Layer) -> int:
    return min(_BATCH, layer.buffer) if layer.batch is None else layer.batch


def enumerated(layer: Layer, option: str) -> int:
    """Return the core's number for the value of an option."""
    return _CHOICES[option].index(getattr(layer, option))


def expert_settings(layer: Layer, clusters: int) -> _core.ExpertSettings:
    return _core.ExpertSettings(
        clusters=clusters,
        batch=batch_size(layer),
        freeze_after=_core.never if layer.freeze_after is None else layer.freeze_after,
        **{name: enumerated(layer, name) for name in ("boosting", "projection", "events")},
        **{name: getattr(layer, name) for name in (*_COUNTS, *_NUMBERS)},
    )
