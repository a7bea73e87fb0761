"""What `Agent` shares with families that put another dynamics on the same h-values."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._base.agent import HValueAgent
from meps._encoding import players, vectors, words
from meps._encoding.bins import Bins
from meps._encoding.coupling import Coupling, Spaces, two_layers
from meps._graph.memory import IoSet, Memory
from meps._util import checks
from meps._util.locking import locked
from meps._walk import plain_options
from meps._walk.decisions import WalkDecisions
from meps._walk.settings import Settings
from meps._walk.updates import Average
from meps._walk.walker import Walker
from meps.explain.edits import Edit, Edits
from meps.explain.ranking import Rules, ranked_edges, ranked_rules

_CANNOT_FORBID = (
    "a {} uses every hyperedge of its memory, and cannot honour a forbidden one; release it, or "
    "quantise the classical agent's pruned(max_loss=0), whose memory lacks it"
)


class WalkAgent(HValueAgent):
    """A subclass is made from a memory, ``coupling=`` and the options in `Settings`."""

    _walker: Walker
    _takes_single_steps: ClassVar[bool] = False
    """Whether it draws each step from the core, which avoids forbidden hyperedges."""

    def __init_subclass__(cls, **options: Any) -> None:
        # A ban can also come with the classical agent, or be made on that one later.
        for name, method in [] if cls._takes_single_steps else list(vars(cls).items()):
            is_public = inspect.isfunction(method) and name[0] != "_" and name != "end_episode"
            if is_public and "observation" in inspect.signature(method).parameters:
                setattr(cls, name, _refusing_bans(method))
        super().__init_subclass__(**options)

    if TYPE_CHECKING:

        def __init__(self, memory: Memory, **options: Any) -> None: ...

    @classmethod
    def for_env(
        cls,
        env: vectors.AnyEnv,
        *,
        io: IoSet | None = None,
        bins: Bins | None = None,
        action_bins: Bins | None = None,
        max_values: int | None = None,
        **options: Any,
    ) -> Self:
        """Make an agent with two layers, which lead straight from observations to actions.

        Each part of a space becomes a group of clips, as :doc:`/docs/training` shows. The head of a
        hyperedge is always one whole action. If an observation excites no tail, the agent acts
        uniformly at random, or on a table takes the commonest class.

        `meps.Agent` makes clips for text at first sight (see `meps.FirstSight`), and does the
        same for a ``Box`` of integers if you give no ``bins``. With ``io``, a ``Box`` of up to
        eight integers has an observable for each, and without ``io`` they form one value. A larger
        ``Box`` is always one value, whose clip is named by a hash.

        Args:
            env: A Gymnasium environment, a vector environment, or a world of several players as
                `meps.train_population` takes it.
            io: The allowed sizes of hyperedges, as pairs of (clips in the tail, 1). For instance,
                ``[(2, 1)]`` lets any two observables lead to an action. By default the whole
                observation is one tail, which is classic Projective Simulation.
            bins: How to cut the numbers of a ``Box`` observation into bins, as in `meps.Coupling`.
            action_bins: The same for a ``Box`` action.
            max_values: The most values that an observable may get at first sight. The default is
                100,000, or fewer where four or more such observables share a tail.
            **options: Further arguments of the constructor, such as ``seed``. In a world whose
                players have different spaces, ``player`` names the one that the agent is for.

        Returns:
            An untrained agent.

        Raises:
            ValueError: If the bins or ``io`` do not suit the spaces, or if ``max_values`` is given
                and no part of the observation needs it.
            TypeError: If an option is unknown.

        Example:
            >>> import gymnasium as gym
            >>> import meps
            >>> env = gym.make("meps/InvasionGame-v0")
            >>> meps.Agent.for_env(env, io=[(2, 1)]).num_parameters
            600
        """
        if "memory" in options:
            raise TypeError("for_env makes the memory; use Agent(memory, coupling=Coupling(env))")
        if "bodies" in options:
            raise TypeError("for_env takes io, not bodies; io=[(1, 1), (2, 1)] is up to two bodies")
        env = players.view(env, options.pop("player", None))
        first_sight: Any = cls._takes_single_steps and ("whole" if io is None else True)
        given = Coupling(env, bins=bins, action_bins=action_bins, first_sight=first_sight)
        memory, coupling = two_layers(given, io, max_values)
        return cls(memory, coupling=coupling, **options)

    @classmethod
    def from_options(cls, env: gym.Env[Any, Any], **options: Any) -> Self:
        memory, options = plain_options.converted(env, **options)
        return cls.for_env(env, **options) if memory is None else cls(memory, **options)

    @classmethod
    def option_names(cls) -> list[str]:
        settings = [field.name for field in dataclasses.fields(Settings)]
        plain = checks.keyword_only(plain_options.converted)
        return [*super().option_names(), *plain, "coupling", *settings, "seed"]

    @locked
    def h(self, tail: Iterable[str], head: Iterable[str]) -> float:
        """Look up the h-value of a hyperedge.

        Args:
            tail: The names of the clips in the hyperedge's tail, as a set or as one text in the
                form that `rules` prints.
            head: The names of the clips in its head, in the same form.

        Returns:
            The present h-value.

        Raises:
            ValueError: If the memory has no such hyperedge.
        """
        return self._walker.h(tail, head)

    @locked
    def rules(self, *, top: int | None = 20, containing: Iterable[str] = ()) -> Rules:
        """List the hyperedges as rules, ranked by their lead over the others of their tail.

        The list has the hyperedges that learning has changed, those that lead because all their
        rivals were punished, and those to which the memory gave an initial h-value of their own.
        Forbidden ones are left out. `meps.explain.Rule` defines the lead.

        Under the `meps.Average` update, rules are ranked by their lead times their support. The
        other updates do not count uses, so there the order does not reflect how often a tail is
        excited.

        Args:
            top: How many rules to return, or None for all.
            containing: The names of clips that each rule must hold, in its tail or its head.

        Returns:
            A `meps.explain.Rules`, which is a tuple of rules that prints as a table.

        Raises:
            ValueError: If ``containing`` names a clip that the memory lacks.
        """
        walker = self._walker
        known = ranked_edges(
            walker.core,
            containing=set(walker.graph.names.numbers("containing", containing)),
            top=None if top is None else checks.whole("top", top, 1),
        )
        return ranked_rules(
            walker.core,
            walker.graph,
            known,
            counted=isinstance(walker.settings.update, Average),
            pinned=walker.edited("pinned"),
            untaught=walker.untaught(),
        )

    @locked
    def set_h(self, tail: Iterable[str], head: Iterable[str], h: float) -> None:
        """Give a hyperedge an h-value, from which learning and forgetting go on.

        A pinned hyperedge stays pinned, at the new value, and a forbidden one stays forbidden.

        Args:
            tail: The names of the clips in the hyperedge's tail, as a set or as one text in the
                form that `rules` prints.
            head: The names of the clips in its head, in the same form.
            h: The new h-value.

        Raises:
            ValueError: If the memory has no such hyperedge, or ``h`` is below the policy's
                ``h_min``.
        """
        walker = self._walker
        edge, h = walker.edge(tail, head), checks.number("h", h)
        walker.core.set_h(*edge, h)
        walker.mark(edge, walker.kind_of(edge) or "set")

    @locked
    def pin(self, tail: Iterable[str], head: Iterable[str], h: float | None = None) -> None:
        """Hold a hyperedge's h-value through all learning, forgetting and teaching.

        The other hyperedges go on learning, so its probability may still change.

        An agent with a pinned or forbidden hyperedge gives up the training loop's short cut for
        walks of one step. With forgetting, each pin is also written again at every step.

        Args:
            tail: The names of the clips in the hyperedge's tail, as a set or as one text in the
                form that `rules` prints.
            head: The names of the clips in its head, in the same form.
            h: The h-value to hold. The default is the present one.

        Raises:
            ValueError: If the memory has no such hyperedge, if it is forbidden, or if ``h`` is
                below the policy's ``h_min``.
        """
        walker = self._walker
        edge = walker.edge(tail, head)
        if walker.kind_of(edge) == "forbidden":
            raise ValueError("that hyperedge is forbidden; release it before you pin it")
        walker.core.pin(*edge, walker.h_of(edge) if h is None else checks.number("h", h))
        walker.mark(edge, "pinned")

    @locked
    def forbid(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Keep every walk from taking a hyperedge, whatever its h-value.

        This ends any pin on the hyperedge. Other tails may still lead to the same head, so give
        `act` a mask to rule out an action. If forbidden hyperedges leave a walk no way on, it
        raises `meps.WalkError`.

        A Hamiltonian agent refuses this call, and refuses to act while its classical agent has a
        forbidden hyperedge. Quantise ``agent.pruned(max_loss=0)`` instead, whose memory lacks those
        hyperedges.

        Args:
            tail: The names of the clips in the hyperedge's tail, as a set or as one text in the
                form that `rules` prints.
            head: The names of the clips in its head, in the same form.

        Raises:
            ValueError: If the memory has no such hyperedge, or if the walk is "standard" and this
                is the last hyperedge of its tail.
            TypeError: If the agent is a quantum one, whose dynamics uses every hyperedge.
        """
        walker = self._walker
        edge = walker.edge(tail, head)
        if not self._takes_single_steps:
            raise TypeError(_CANNOT_FORBID.format(type(self).__name__))
        if walker.graph.walk == "standard" and not any(
            walker.kind_of((edge[0], other)) != "forbidden" and other != edge[1]
            for other in range(*walker.graph.edges.heads_of(edge[0]))
        ):
            raise ValueError(
                "that is the last hyperedge of its tail, and a walk would have no way on; release "
                "another one first"
            )
        walker.core.forbid(*edge)
        walker.mark(edge, "forbidden")

    @locked
    def release(self, tail: Iterable[str], head: Iterable[str]) -> None:
        """Undo `pin` or `forbid`, and drop the hyperedge from `edits`.

        The hyperedge keeps its present h-value.

        Args:
            tail: The names of the clips in the hyperedge's tail, as a set or as one text in the
                form that `rules` prints.
            head: The names of the clips in its head, in the same form.

        Raises:
            ValueError: If the memory has no such hyperedge, or it is not among the `edits`.
        """
        walker = self._walker
        edge = walker.edge(tail, head)
        if walker.kind_of(edge) is None:
            raise ValueError("that hyperedge has no edit to release; agent.edits lists them")
        walker.core.release(*edge)
        walker.mark(edge, None)

    @property
    @locked
    def edits(self) -> Edits:
        """The hyperedges that were set, pinned or forbidden, as a `meps.explain.Edits`."""
        graph, log = self._walker.graph, self._walker.edits
        edits = Edits(Edit(*graph.named(*edge), *mark) for edge, mark in log.now.edges.items())
        edits.pruning = log.pruning
        return edits

    @property
    def memory(self) -> Memory:
        """The `meps.Memory` whose hyperedges carry this agent's h-values."""
        return self._walker.memory

    @property
    def coupling(self) -> Coupling | None:
        """The mapping between the environment's spaces and this agent's clips, or None.

        You can give the same `meps.Coupling` to an agent on any restriction of this agent's memory.
        """
        return self._walker.coupling

    @property
    def num_parameters(self) -> int:
        """The number of h-values, which is one for each hyperedge of the memory."""
        return self.memory.num_parameters

    @property
    def num_layer_pairs(self) -> int:
        """The number of pairs of neighbouring layers, each of which may get its own reward.

        It is 1 unless every hyperedge leads from one layer into the next.
        """
        return self._walker.graph.edges.num_layer_pairs

    @property
    def env_spaces(self) -> Spaces | None:
        encoding = self._walker.port.encoding
        return encoding.spaces if encoding else None

    @property
    def takes_reward_parts(self) -> bool:  # type: ignore[override]
        return self.num_layer_pairs > 1

    @property
    def learned_steps(self) -> int:
        return self._walker.core.steps()

    def seed_random_stream(self, seed: int) -> None:
        self._walker.core.reseed(seed)

    @locked
    def select_episode(self, index: int) -> None:
        """Turn to one of several open episodes, each with its own glow.

        :meta private:
        """
        self._walker.core.select_episode(checks.whole("index", index, 0))

    def abandon_episode(self) -> None:
        self._walker.core.end_episode()

    def record_interval(self, interval: _core.Interval) -> None:
        self._walker.core.record(interval)

    def decisions(self, observation: Any, mask: Any) -> WalkDecisions:
        return WalkDecisions(self, self._walker, observation, mask)

    def parse_observation(self, assignments: Sequence[str]) -> set[str]:
        return words.clips(self._walker.port, assignments)

    def parse_action(self, assignments: Sequence[str]) -> str | set[str]:
        return words.clips_of_action(assignments)

    def _likeliest_action(self, row: NDArray[np.int32]) -> tuple[int, float]:
        walker = self._walker
        has_tails = walker.core.has_tails(walker.port.percept(row))
        return super()._likeliest_action(row) if has_tails else (0, 0.0)


def _refusing_bans(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def guarded(self: WalkAgent, *arguments: Any, **options: Any) -> Any:
        if walker_of(self).edited("forbidden"):
            raise ValueError(_CANNOT_FORBID.format(type(self).__name__))
        walker_of(self).require_closed(f"used by a {type(self).__name__}")
        return method(self, *arguments, **options)

    # A run unwraps `act` to spare it the lock, and must not get past this check.
    vars(guarded)["__signature__"] = inspect.signature(vars(guarded).pop("__wrapped__"))
    return guarded


def walker_of(agent: WalkAgent) -> Walker:
    return agent._walker  # noqa: SLF001
