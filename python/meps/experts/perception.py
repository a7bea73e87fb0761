"""Experts as the eyes of a mePS agent."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium.spaces import MultiDiscrete
from numpy.typing import NDArray

from meps._encoding import sources, spaces, translation
from meps._encoding.sources import Source, SourceWrapper
from meps._encoding.translation import MismatchError
from meps._graph.clips import names_in
from meps._util import checks, locking
from meps.experts.arrays import Clusters, Singles
from meps.experts.frame_learning import learn_frames
from meps.experts.frames import Frames, is_frame_space
from meps.experts.hierarchy import Hierarchy, hierarchy_around, model_of
from meps.experts.holders import Holders
from meps.experts.model import Model
from meps.experts.observations import ObservationEncoder
from meps.explain import Rule
from meps.storage import container

_DECIDING_OUTPUTS = (
    *("context", "provides_output", "events", "lookbehind", "lookahead"),
    *("context_prior", "projection"),
)


class Perception(
    SourceWrapper,
    gym.ObservationWrapper[NDArray[np.int64], Any, Any],
    gym.utils.RecordConstructorArgs,
):
    """A wrapper that replaces each observation by the winning clusters of one layer of a hierarchy.

    The clip ``obs2=7`` of `meps.Agent.for_env` then means that the layer's third Expert is in
    cluster 7. Every episode is a stream of its own.

    An agent for this environment holds the hierarchy, and so does its file. Training refuses
    another hierarchy or layer, and one that has learned since the agent was made.

    Args:
        env: The environment to wrap.
        hierarchy: A `Hierarchy` for the shape of the observations. It is used, and not copied.
        layer: The layer whose winners are shown. The default is the top one.
        learn: Whether the hierarchy goes on learning. Its clusters then move while the agent learns
            what they mean, and freezing the agent does not stop them. A copy or a file of the agent
            keeps the hierarchy as it was at that moment. So does an agent that has played, once the
            hierarchy learns from its own ``run`` or ``step`` or in another agent's training.

    Raises:
        ValueError: If the hierarchy takes another shape, or has no such layer.
    """

    _kind = "Perception"

    def __init__(
        self, env: gym.Env[Any, Any], hierarchy: Hierarchy, *, layer: int = -1, learn: bool = False
    ) -> None:
        checks.instance("env", env, gym.Env)
        checks.instance("hierarchy", hierarchy, Hierarchy)
        model_of(hierarchy).require_passive()
        gym.utils.RecordConstructorArgs.__init__(
            self, hierarchy=hierarchy, layer=layer, learn=learn, _disable_deepcopy=True
        )
        gym.ObservationWrapper.__init__(self, env)
        self._encoder = ObservationEncoder(env.observation_space)
        if self._encoder.shape != hierarchy.shape:
            raise ValueError(
                f"the environment's observations have shape {self._encoder.shape}, but the "
                f"hierarchy takes {hierarchy.shape}"
            )
        self._hierarchy, self._level = hierarchy, model_of(hierarchy).level(layer)
        self._learn = checks.flag("learn", learn)
        if not learn:
            model_of(hierarchy).warn_if_untaught()
        self.observation_space = MultiDiscrete([e.clusters for e in hierarchy.experts(layer)])

    @classmethod
    def from_pixels(
        cls,
        env: gym.Env[Any, Any],
        *,
        clusters: int = 256,
        steps: int = 5000,
        seed: int | None = None,
    ) -> Self:
        """Teach one Expert an environment's rendered frames, and wrap the environment in it.

        The environment's own observations are never used. Each frame is averaged over square
        blocks, down to about 4,096 pixels. The environment is first explored without regard to
        reward. With up to 64 discrete actions, the explorer takes the shortest known way to an
        action that it has not tried from some frame. Otherwise it acts at random.

        The Expert is then frozen, and a frame that it has never seen counts as the nearest known
        one.

        Args:
            env: An environment that was made with ``render_mode="rgb_array"``. Gymnasium's toy-text
                environments need ``pip install pygame-ce`` to render.
            clusters: The most clusters. Up to so many distinct frames get one each. If there are
                more, the centres start on frames that lie far apart, and move by k-means.
            steps: The most steps of exploring. It stops soon after nothing is left to try.
            seed: The seed of the exploration and the environment. By default it is random.

        Returns:
            The wrapped environment, whose observation is the cluster of its frame.

        Raises:
            ValueError: If it renders no RGB arrays of one size, or its frames never change.
        """
        clusters = checks.whole("clusters", clusters, 2, 4096)
        steps, seed = checks.whole("steps", steps, 1, 100_000), checks.seed_or_entropy(seed)
        frames = Frames(env)
        return cls(frames, learn_frames(frames, clusters=clusters, steps=steps, seed=seed))

    @classmethod
    def for_agent(cls, agent: Any, env: gym.Env[Any, Any]) -> Self:
        """Wrap an environment in a copy of the hierarchy that an agent holds, with its options.

        Args:
            agent: An agent of any family that was made for a `Perception`, also from `meps.load`.
            env: The environment to wrap. If the agent's came from `from_pixels`, give it as it was
                given there.

        Returns:
            The wrapped environment.

        Raises:
            ValueError: If the agent holds no hierarchy, or the environment shows something else.
        """
        source = cls._next_source(agent, env)
        with sources.reading():
            observed, state = source.spaces["observation_space"], source.state
            if is_frame_space(observed) and env.observation_space.shape != observed.shape:
                env = Frames(env)
            if not translation.have_one_order(observed, env.observation_space):
                to_ours = translation.of_observations(observed, env.observation_space).to_ours
                env = gym.wrappers.TransformObservation(env, to_ours, observed)
            self = cls(env, _held(source).copy(), layer=state["layer"], learn=state["learn"])
        if self._learn:
            # Or a loop of the user's own would leave the agent with a hierarchy that is outdated.
            agent.env_sources = tuple(
                self._source() if s is source else s for s in agent.env_sources
            )
        return self

    def _source(self, *, for_training: bool = False) -> Source:
        state = {"hierarchy": self._hierarchy, "layer": self._level, "learn": self._learn}
        inner = {"observation_space": self.env.observation_space}
        source = Source(self._kind, inner, state, is_changing=self._learn)
        _holders(self._hierarchy).add(source)
        if for_training and self._learn:
            _holders(self._hierarchy).begin_training(source, self._hierarchy)
        return source

    def _require_source(self, source: Source, *, is_hidden: bool) -> None:
        observed, level = source.spaces["observation_space"], source.state["layer"]
        if level != self._level:
            raise MismatchError(f"it perceived layer {level}, and this shows layer {self._level}")
        if not translation.have_one_order(observed, self.env.observation_space):
            raise MismatchError(
                f"its Experts saw {checks.brief(observed)}, and these see "
                f"{checks.brief(self.env.observation_space)}"
            )
        if not _find_same_winners(self._hierarchy, _held(source), level):
            raise MismatchError("it perceived through other Experts, or these have learned since")

    @contextlib.contextmanager
    def _frozen(self) -> Iterator[None]:
        # Even a frozen hierarchy follows its stream, so a copy stands in.
        hierarchy, learn = self._hierarchy, self._learn
        try:
            self._hierarchy, self._learn = hierarchy.copy(), False
            yield
        finally:
            self._hierarchy, self._learn = hierarchy, learn

    @property
    def hierarchy(self) -> Hierarchy:
        """The `Hierarchy` through which the observations pass."""
        return self._hierarchy

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        _advance(self._hierarchy, None, self._level, self._learn)
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> NDArray[np.int64]:
        """Feed one observation to the hierarchy, as ``reset`` and ``step`` do.

        Args:
            observation: An observation of the wrapped environment.

        Returns:
            The winning cluster of each Expert of the layer.
        """
        seen = self._encoder.encode(observation)
        return _advance(self._hierarchy, seen, self._level, self._learn).astype(np.int64)

    @functools.cached_property
    def _clips(self) -> dict[str, tuple[int, int]]:
        return percept_clips(self)

    def picture(self, clips: str | Iterable[str]) -> Singles:
        """Show what some percept clips look like in an observation.

        Args:
            clips: The name of a clip, or several such as a rule's tail.

        Returns:
            An array in the shape of an observation, with NaN where the clips say nothing.

        Raises:
            ValueError: If a name is not that of a percept clip.
            TypeError: If you give a whole rule in place of its tail.
        """
        if isinstance(clips, Rule):
            raise TypeError("clips is a whole rule; give its tail")
        by_field: dict[int, list[Singles]] = {}
        model = model_of(self._hierarchy)
        places = model.places(self._level)
        for name in sorted(names_in("clips", clips)):
            number, cluster = self._clips[checks.choice("the clip", name, self._clips)]
            place = places[number]
            by_field.setdefault(place[1], []).append(model.centres(place)[cluster])
        join = np.sum if self._hierarchy.layers[self._level].competition else np.mean
        patches = ((field, join(parts, axis=0)[None]) for field, parts in by_field.items())
        return np.asarray(model.decode_patches(self._level, 1, patches)[0])


def percept_clips(perception: Perception) -> dict[str, tuple[int, int]]:
    """Return the number of the Expert, and the cluster, of each percept clip."""
    factors = spaces.flatten(perception.observation_space, "obs").factors
    return {
        factor.clip(cluster): (number, cluster)
        for number, factor in enumerate(factors)
        for cluster in range(factor.size)
    }


def _held(source: Source) -> Hierarchy:
    held = source.state["hierarchy"]
    if isinstance(held, Hierarchy):
        return held
    with container.checked_late("the hierarchy that the agent perceives with"):
        return hierarchy_around(Model.restored(held))


def _holders(hierarchy: Hierarchy) -> Holders:
    model = model_of(hierarchy)
    model.holders = model.holders or Holders()
    return model.holders


@locking.locked
def _advance(hierarchy: Hierarchy, seen: Singles | None, level: int, learn: bool) -> Clusters:
    """Take a step, or end the stream, with the agents as witnesses. Return a layer's winners."""
    model = model_of(hierarchy)
    if learn and model.holders is not None:
        model.holders.before_learning(hierarchy, is_witnessed=True)
    if seen is None:
        model.core.end(learn)
    else:
        model.core.step(seen, 0.0, learn)
    return model.core.winners(level)


def _find_same_winners(first: Hierarchy, second: Hierarchy, level: int) -> bool:
    """Whether both give a layer the same winners on every stream, while they are frozen."""
    if first is second:
        return True
    ours, theirs = _deciding_winners(first, level), _deciding_winners(second, level)
    return len(ours) == len(theirs) and all(map(np.array_equal, ours, theirs))


@locking.locked
def _deciding_winners(hierarchy: Hierarchy, level: int) -> list[Any]:
    # Above the bottom, a layer sees outputs, which depend on sequences and on their context.
    model = model_of(hierarchy)
    found: list[Any] = [model.shape]
    for at, layer in enumerate(hierarchy.layers[: None if level else 1]):
        tiling = model.wiring.tilings[at]
        found += [model.wiring.members[at], str(layer.competition), tiling.origins, tiling.patch]
        found += [repr(getattr(layer, name)) for name in _DECIDING_OUTPUTS if level]
    if level == 0:
        return found + list(map(model.core.centres, model.places(0)))
    learned = model.core.state()
    return found + [learned[name] for name in ("centres", "sequences", "counts", "sums")]
