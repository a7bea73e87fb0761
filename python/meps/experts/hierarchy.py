"""A hierarchy of Experts that observes a stream."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._util import checks, locking
from meps.experts import arrays
from meps.experts.arrays import Clusters, Shape, Singles
from meps.experts.expert import Expert
from meps.experts.layer import Layer
from meps.experts.model import Model
from meps.experts.trace import Trace, trace_of
from meps.storage import container

MAX_REPLAY = 2**30


class Replay(NamedTuple):
    """What a hierarchy plays from memory, with one event at each step.

    You do not make one: `Hierarchy.replay` returns it.

    Attributes:
        observations: The imagined observations, by step.
        winners: The bottom layer's winning clusters, by step.
    """

    observations: Singles
    winners: Clusters


class Hierarchy(locking.Lockable):
    """Layers of Experts, each of which clusters its input and learns the sequences of its clusters.

    :doc:`/docs/experts` explains the model. Its results depend on the seed and the inputs alone,
    and not on the threads, the instruction set, or how a stream is cut into calls. A call that is
    refused changes nothing. Buffers and tables have fixed capacities, so an endless stream that is
    fed in parts takes bounded memory.

    Distances are Euclidean and in single precision, so put the parts of an observation on one
    scale. Using a hierarchy whose centres have never moved gives a warning.

    Args:
        shape: The shape of one observation.
        layers: One `Layer`, or a list from the bottom up.
        seed: The seed of the random numbers. By default it comes from the operating system.

    Raises:
        ValueError: If a layer's fields do not tile its input, its context names a lower or missing
            layer, or the model would be too large.

    Example:
        >>> from meps.experts import streams
        >>> video = streams.circling_blob()
        >>> model = Hierarchy(video.shape[1:], Layer(60, lookahead=1), seed=0)
        >>> for _ in range(10):
        ...     trace = model.run(video)
        >>> model.run(video, learn=False).accuracy()
        1.0
    """

    def __init__(
        self,
        shape: int | Sequence[int],
        layers: Layer | Sequence[Layer],
        *,
        seed: int | None = None,
    ) -> None:
        self._model = Model(shape, layers, checks.seed_or_entropy(seed))

    @property
    def shape(self) -> Shape:
        """The shape of one observation."""
        return self._model.shape

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The `Layer` declarations, from the bottom up."""
        return self._model.wiring.layers

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """For each layer, the shape of its array of Experts.

        It has an axis for each axis that fields divide, and a last one for the members of a group.
        A layer with a single Expert has the shape ``()``.
        """
        return tuple(self._model.wiring.shapes)

    def run(
        self, stream: ArrayLike, *, learn: bool = True, threads: int = 1, outputs: bool = False
    ) -> Trace:
        """Take in a stream of observations, carrying on from the last call.

        Other Python threads can run meanwhile.

        Args:
            stream: An array of shape ``(steps, *shape)``.
            learn: Whether the centres and the sequences change.
            threads: The number of threads that share the Experts of a layer.
            outputs: Whether the trace also keeps each layer's outputs.

        Returns:
            A `Trace` of what each Expert did at each step.

        Raises:
            ValueError: If the stream has another shape, or a number is not finite or beyond 1e15.
            TypeError: If the stream holds anything but real numbers.
        """
        model, wiring = self._model, self._model.wiring
        model.require_passive()
        observations = arrays.stream(stream, model.shape)
        learn, outputs = checks.flag("learn", learn), checks.flag("outputs", outputs)
        threads = checks.whole("threads", threads, 1, _core.max_threads)
        with locking.training(self):
            self._tell_holders(learn)
            columns = model.core.run(observations, None, learn, False, threads, outputs)
            if not learn:
                model.warn_if_untaught()
        layers = zip(wiring.tilings, wiring.members, strict=True) if outputs else ()
        handed = [(*tiling.grid, sum(members)) for tiling, members in layers]
        return trace_of(columns, len(observations), wiring.shapes, handed)

    @locking.locked
    def step(self, observation: ArrayLike, *, learn: bool = True) -> None:
        """Take in one observation as `run` would, but keep no trace.

        Args:
            observation: An array of the hierarchy's `shape`.
            learn: Whether the centres and the sequences change.
        """
        model = self._model
        model.require_passive()
        values = arrays.observation(observation, model.shape)
        learn = learn is True or checks.flag("learn", learn)
        self._tell_holders(learn)
        model.core.step(values, 0.0, learn)

    def _tell_holders(self, learn: bool) -> None:
        if learn and self._model.holders is not None:
            self._model.holders.before_learning(self, is_witnessed=False)

    @locking.locked
    def end_stream(self, *, learn: bool = True) -> None:
        """End the stream, so that no sequence joins the last observation to the next.

        Args:
            learn: Whether the last events are counted as sequences that lead to the end.
        """
        self._model.require_passive()
        self._tell_holders(learn := checks.flag("learn", learn))
        self._model.core.end(learn)

    def expert(self, layer: int = 0, index: int | Sequence[int] | None = None) -> Expert:
        """Return a view of one Expert.

        Args:
            layer: The number of its layer, from 0 at the bottom.
            index: Its position in ``shapes[layer]``. The default is the layer's first Expert.

        Returns:
            An `Expert`.

        Raises:
            ValueError: If there is no such layer or position.
        """
        level = self._model.level(layer)
        shape = self.shapes[level]
        given = (0,) * len(shape) if index is None else arrays.sizes("index", index, 0)
        if len(given) != len(shape) or any(at >= n for at, n in zip(given, shape, strict=True)):
            raise ValueError(
                f"index is {index}, but layer {level}'s Experts have shape {shape}; give a "
                "position on each axis, or take one from experts()"
            )
        return Expert(self._model, self._model.place(level, given))

    def experts(self, layer: int = 0) -> tuple[Expert, ...]:
        """Return views of all Experts of a layer.

        Args:
            layer: The number of the layer, from 0 at the bottom.

        Returns:
            A tuple of `Expert`, in which the last index runs fastest.
        """
        places = self._model.places(self._model.level(layer))
        return tuple(Expert(self._model, place) for place in places)

    @locking.locked
    def winners(self, layer: int = 0) -> Clusters:
        """Return the cluster that each Expert of a layer is in.

        Args:
            layer: The number of the layer, from 0 at the bottom.

        Returns:
            An array of shape ``shapes[layer]``, which holds -1 before a stream's first step.
        """
        level = self._model.level(layer)
        return self._model.core.winners(level).reshape(self.shapes[level])

    @locking.locked
    def reconstruct(self, winners: ArrayLike | None = None, *, layer: int = 0) -> Singles:
        """Return the observation that a layer's winning clusters stand for.

        Args:
            winners: A cluster for each Expert of the layer. It may have leading axes, as the
                winners of a `Trace` have. The default is the present winners.
            layer: The number of the layer, from 0 at the bottom.

        Returns:
            An array with those leading axes, and then the shape of an observation.

        Raises:
            ValueError: If the winners do not fit the layer, or there are no present ones yet.
        """
        level = self._model.level(layer)
        shape, members = self.shapes[level], self._model.wiring.members[level]
        if winners is None:
            self._require_started("reconstruct")
        given = self.winners(level) if winners is None else arrays.real("winners", winners)
        leading = given.shape[: max(given.ndim - len(shape), 0)]
        if given.shape != (*leading, *shape) or given.dtype.kind not in "iu":
            raise ValueError(
                f"winners is {checks.brief(winners)}; give integers of shape {shape} for layer "
                f"{level}, or name their layer"
            )
        chosen = given.reshape(-1, self._model.wiring.tilings[level].fields, len(members))
        if ((chosen < 0) | (chosen >= members)).any():
            raise ValueError(f"winners holds a cluster that layer {level} does not have")

        def one_hot(field: int) -> Singles:
            shares = np.zeros((len(chosen), sum(members)), np.float32)
            np.put_along_axis(
                shares, chosen[:, field].astype(int) + np.cumsum(members) - members, 1, 1
            )
            return shares

        decoded = self._model.decode_shares(level, len(chosen), one_hot)
        return decoded.reshape((*leading, *self.shape))

    @locking.locked
    def predict(self) -> Singles:
        """Return the mean observation that the bottom Experts expect after their next events.

        Raises:
            ValueError: If the stream has had no observation yet.
        """
        self._require_started("predict")
        self._model.warn_if_untaught()
        states = map(self._model.core.present, self._model.places(0))
        # An Expert that knows no sequence has never seen its input change.
        shares = [
            state["prediction"]
            if state["expected"] >= 0
            else np.arange(len(state["prediction"])) == state["winner"]
            for state in states
        ]
        clusters = sum(self._model.wiring.members[0])
        by_field = np.concatenate(shares).astype(np.float32).reshape(-1, 1, clusters)
        return np.asarray(self._model.decode_shares(0, 1, by_field.__getitem__)[0])

    @locking.locked
    def replay(self, steps: int) -> Replay:
        """Play on from memory, by feeding the likeliest next centres into a frozen copy.

        Args:
            steps: The number of events to play.

        Returns:
            A `Replay`. The hierarchy itself does not change.

        Raises:
            ValueError: If the stream has had no observation yet.
        """
        self._model.require_passive()
        self._require_started("replay")
        steps = checks.whole("steps", steps, 0, MAX_REPLAY // math.prod(self.shape))
        self._model.warn_if_untaught()
        twin = self.copy()
        model, bottom = model_of(twin), self.shapes[0]
        played = Replay(
            np.empty((steps, *self.shape), np.float32), np.empty((steps, *bottom), np.int32)
        )
        for step in range(steps):
            states = map(model.core.present, model.places(0))
            coming = [each["winner" if each["expected"] < 0 else "expected"] for each in states]
            played.observations[step] = twin.reconstruct(np.reshape(coming, bottom))
            twin.step(played.observations[step], learn=False)
            played.winners[step] = twin.winners()
        return played

    def _require_started(self, doing: str) -> None:
        if self._model.core.winners(0)[0] < 0:
            raise ValueError(f"there is nothing to {doing} from; give it an observation first")

    @locking.locked
    def copy(self, *, seed: int | None = None) -> Self:
        """Make an independent copy.

        Args:
            seed: A new seed. By default the copy draws the same batches as the original would.

        Returns:
            The copy.
        """
        twin = type(self).__new__(type(self))
        model = self._model.copy(None if seed is None else checks.seed_or_entropy(seed))
        vars(twin).update(vars(self), _model=model)
        return twin

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the hierarchy to a file, from which `meps.load` resumes it bit for bit.

        Args:
            path: The file's name. An earlier file is replaced only once the new one is whole.
        """
        container.write(path, "hierarchy", self._stored())

    @locking.locked
    def _stored(self) -> dict[str, Any]:
        return self._model.stored()

    @staticmethod
    def _restored(state: dict[str, Any]) -> "Hierarchy":
        return hierarchy_around(Model.restored(state))

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._model = Model.restored(state)

    def __deepcopy__(self, memo: object = None) -> Self:
        return self.copy()

    __getstate__, __copy__ = _stored, __deepcopy__

    def __repr__(self) -> str:
        experts = ", ".join(f"{math.prod(shape):,}" for shape in self.shapes)
        return (
            f"<Hierarchy on observations of shape {self.shape}, with Experts by layer: {experts}>"
        )


def model_of(source: Hierarchy | Expert) -> Model:
    return source._model  # noqa: SLF001


def hierarchy_around(model: Model) -> Hierarchy:
    hierarchy = Hierarchy.__new__(Hierarchy)
    hierarchy._model = model  # noqa: SLF001
    return hierarchy
