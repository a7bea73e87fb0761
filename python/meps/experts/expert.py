"""A window on one Expert."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from meps._util import checks
from meps._util.attributes import Checked
from meps.experts import arrays
from meps.experts.arrays import Floats, Shape, Singles
from meps.experts.model import Model, Place


class LearnedSequence(NamedTuple):
    """A sequence of clusters that an Expert has counted.

    You do not make one: `Expert.sequences` and `Expert.belief` return them.

    Attributes:
        clusters: The clusters of the lookbehind, and then those of the lookahead. None stands for
            an event before a stream's start or after its end.
        probability: The sequence's share of all counts, or of the Expert's belief.
        reward: The mean reward over its lookahead, less the punishment.
    """

    clusters: tuple[int | None, ...]
    probability: float
    reward: float


@dataclass(frozen=True)
class Provider:
    """The source of the context that settled an Expert's latest belief.

    You do not make one: `Expert.provider` returns it.

    Attributes:
        layer: The layer of the Expert that provided the context.
        index: That Expert's position within its layer.
        signal: It is ``"state"`` for that Expert's winner and prediction, or else ``"output"``.
        age: How many events ago the context arrived.
    """

    layer: int
    index: Shape
    signal: str
    age: int


class Expert(Checked):
    """A view of one Expert of a hierarchy, which always shows its present state.

    You do not make one: `Hierarchy.expert` and `Hierarchy.experts` return them.
    `meps.plot.centres`, `meps.plot.transitions` and `meps.plot.sequences` draw what it has learned.
    """

    def __init__(self, model: Model, place: Place) -> None:
        self._model, self._place = model, place

    @property
    def layer(self) -> int:
        """The number of its layer, from 0 at the bottom."""
        return self._place[0]

    @property
    def index(self) -> Shape:
        """Its position within its layer, as `Hierarchy.expert` takes it."""
        return self._model.index(self._place)

    @property
    def clusters(self) -> int:
        """The number of its clusters."""
        return self._model.wiring.members[self.layer][self._place[2]]

    @property
    def centres(self) -> Singles:
        """A read-only array of the centre of each cluster, in the shape of the Expert's input.

        Above the bottom layer, the input consists of the outputs of the layer below.
        """
        centres = self._model.centres(self._place)
        # A write to this copy would be lost.
        centres.flags.writeable = False
        return centres

    @property
    def pictures(self) -> Singles:
        """The centres as parts of an observation, decoded through all layers below."""
        patches = [(self._place[1], self.centres)]
        whole = self._model.decode_patches(self.layer, self.clusters, patches)
        seen = np.argwhere(~np.isnan(whole[0]))
        return whole[:, *map(slice, seen.min(axis=0), seen.max(axis=0) + 1)].copy()

    def reconstruct(self, shares: ArrayLike) -> Singles:
        """Return the input that a distribution over the clusters stands for.

        Args:
            shares: A weight for each cluster, on the last axis.

        Returns:
            The sum of the `centres`, each times its weight.

        Raises:
            ValueError: If the last axis does not have one number for each cluster.
        """
        weights = arrays.real("shares", shares)
        if weights.shape[-1:] != (self.clusters,):
            raise ValueError(f"shares has shape {weights.shape}; give {self.clusters} numbers")
        return np.tensordot(arrays.singles(weights), self.centres, 1)

    @property
    def winner(self) -> int | None:
        """The cluster that it is in, or None before a stream's first step."""
        return cluster_or_none(self._present()["winner"])

    @property
    def prediction(self) -> Floats:
        """The probability of each cluster at the next event."""
        return np.asarray(self._present()["prediction"])

    @property
    def output(self) -> Floats:
        """The distribution over its past, present and coming clusters that its parents observe."""
        return np.asarray(self._present()["output"])

    @property
    def provider(self) -> Provider | None:
        """The `Provider` that it heeded at the latest event, or None if no context helped.

        It heeds the one provider, at the one event of its lookbehind, that moves its belief most as
        measured by the KL divergence.
        """
        present = self._present()
        if present["slot"] < 0:
            return None
        wiring = self._model.wiring
        slot = wiring.slots[self.layer][present["slot"]]
        return Provider(
            slot.layer,
            self._model.index((slot.layer, int(slot.fields[self._place[1]]), slot.member)),
            "output" if slot.hears_output else "state",
            wiring.layers[self.layer].lookbehind - 1 - present["position"],
        )

    def transitions(self) -> Floats:
        """Return a matrix whose entry (i, j) is the share of all events that go from i to j."""
        starts, ends, shares = self._model.moves(self._place)
        graph = np.zeros((self.clusters, self.clusters))
        np.add.at(graph, (starts, ends), shares)
        return graph

    def sequences(self, *, top: int | None = 10) -> list[LearnedSequence]:
        """List the sequences that it has seen most often.

        Args:
            top: How many to list, or None for all.

        Returns:
            A list of `LearnedSequence`, the commonest first.
        """
        return _ranked(*self._model.table(self._place), top)

    def belief(self, *, top: int | None = 10) -> list[LearnedSequence]:
        """List the sequences that it is likeliest to be in, given its events and context.

        The belief covers the sequences that have the fewest mismatches against the latest events.
        Among equals, those that match the present event go first.

        Args:
            top: How many to list, or None for all.

        Returns:
            A list of `LearnedSequence`, the likeliest first.
        """
        present, (known, _, rewards) = self._present(), self._model.table(self._place)
        reward_of = dict(zip(map(tuple, known.tolist()), rewards, strict=True))
        believed = present["sequences"].reshape(-1, known.shape[1])
        # Another Expert may since have pushed the row out of a shared table.
        earned = [reward_of.get(tuple(each), 0.0) for each in believed.tolist()]
        return _ranked(believed, present["probabilities"], earned, top)

    def influence(self, start: int, aim: int) -> Floats:
        """Say where an Expert of an `ExpertAgent` lands when it aims for a cluster.

        Args:
            start: The cluster that it is in.
            aim: The cluster that it aims for.

        Returns:
            The probability of each cluster at the next event.
        """
        ends = [
            checks.whole(*each, 0, self.clusters - 1) for each in [("start", start), ("aim", aim)]
        ]
        return np.array(self._model.core.landings(self._place, *ends))

    def _present(self) -> dict[str, Any]:
        return self._model.core.present(self._place)

    def __repr__(self) -> str:
        name = title(self.layer, self.index) if self.index else f"Expert of layer {self.layer}"
        return f"<{name}, with {self.clusters:,} clusters>"


def title(layer: int, index: Shape) -> str:
    return f"Expert {', '.join(map(str, index))} of layer {layer}" if index else f"Layer {layer}"


def cluster_or_none(number: int) -> int | None:
    return None if number < 0 else int(number)


def _ranked(
    sequences: arrays.Clusters, shares: Floats, rewards: Floats | Sequence[float], top: int | None
) -> list[LearnedSequence]:
    count = None if top is None else checks.whole("top", top, 1)
    return [
        LearnedSequence(
            tuple(map(cluster_or_none, sequences[i])), float(shares[i]), float(rewards[i])
        )
        for i in np.argsort(-shares, kind="stable")[:count]
    ]
