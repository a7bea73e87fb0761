"""The Episodic and Compositional Memory: a hypergraph, and the rules for walking on it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from meps import _core
from meps._graph import edge_lists
from meps._graph.clips import (
    ClipNames,
    ClipSet,
    Group,
    OneOf,
    SomeOf,
    layers_in,
    names_in,
    ordered,
    size_of,
)
from meps._graph.graph import CoupleOut, Graph, Walk
from meps._util import checks
from meps._util.attributes import Checked, Immutable

IoSet: TypeAlias = Iterable[tuple[int, int]]
Layers: TypeAlias = Iterable[Iterable[Group] | OneOf | SomeOf]
Hyperedge: TypeAlias = tuple[Iterable[str], Iterable[str]]

MAX_RESTRICTED = 2_000_000
"""The most hyperedges that `Memory.restrict` puts to a predicate."""


class Memory(Checked, Immutable):
    """The hypergraph of clips on which an `Agent` walks, with the rules of that walk.

    This is the Episodic and Compositional Memory of the mePS paper, and :doc:`/docs/memories`
    introduces it. The constructor declares a memory by its layers and never lists the hyperedges,
    so there may be far more of them than would fit in RAM. To list them yourself, use `from_edges`.

    A memory is immutable and holds no learned h-values, so many agents can share one.

    Args:
        layers: Two or more layers, from the percepts to the actions. Each is a list of `OneOf`
            groups, `SomeOf` groups and names of single clips.
        io: The allowed sizes of hyperedges, as a list of pairs (clips in the tail, clips in the
            head). It may also hold one such list for each pair of layers. By default all sizes are
            allowed that the groups allow. A size that no set of clips has adds nothing, so one list
            can serve layers of any width.
        walk: The rule for which hyperedges are relevant, and for what happens to excitations
            outside the chosen tail. It is "free", "feed_forward", "shallow_first",
            "discard_passive" or "standard", as :doc:`/docs/memories` describes. Under "free" a
            hyperedge may join any clips, and under the others it leads into the next layer.
        couple_out: When a walk ends. With "first" it ends once an action clip is excited, and with
            "all" once all excitations are on action clips.
        exclusive: Whether a hyperedge is irrelevant if it would put two excitations on one clip, as
            in Pauli blocking. By default the two merge (Remark 8 of the paper).

    Raises:
        ValueError: If there are fewer than two layers, if names repeat, if an option is not valid,
            or if the memory is too large to index.
        TypeError: If a layer holds anything but groups and names.

    Example:
        >>> import meps
        >>> shown = [meps.OneOf(name, range(10)) for name in "xyz"]
        >>> meps.Memory([shown, [meps.OneOf("door", range(2))]], io=[(2, 1)]).num_parameters
        600
    """

    def __init__(
        self,
        layers: Layers,
        *,
        io: IoSet | Iterable[IoSet | None] | None = None,
        walk: Walk = "feed_forward",
        couple_out: CoupleOut = "first",
        exclusive: bool = False,
    ) -> None:
        names = ClipNames(layers_in(layers))
        if len(names.layers) < 2:
            raise ValueError(
                f"layers has length {len(names.layers)}; give two layers or more, from percepts "
                "to actions"
            )
        reach = _core.Reach.elsewhere if walk == "free" else _core.Reach.next_layer
        shapes = [[_shape(group) for group in layer] for layer in names.layers]
        recipe = (shapes, _io_sets(io, 1 if walk == "free" else len(shapes) - 1), reach)
        actions = range(len(names) - names.layer_sizes[-1], len(names))
        rules = (walk, couple_out, exclusive)
        self._graph = Graph(names, _core.DeclaredEdges, recipe, actions, *rules)

    @classmethod
    def from_edges(
        cls,
        edges: Mapping[Any, float] | Iterable[Hyperedge],
        *,
        actions: Iterable[str],
        layers: Layers | None = None,
        walk: Walk = "free",
        couple_out: CoupleOut = "first",
        exclusive: bool = False,
    ) -> Self:
        """Make a memory from a list of its hyperedges.

        Args:
            edges: A dict from ``(tail, head)`` to the hyperedge's initial h-value, where tail and
                head are tuples of clip names. With a plain list of ``(tail, head)``, the agent sets
                the initial h-value. A head may equal its tail only under the walk "standard".
            actions: The names of the action clips.
            layers: The clips or groups by layer, from shallow to deep. Groups here only name clips
                for a `Coupling`, and set no cutoff. By default the clips are those that the
                hyperedges name.
            walk: The walk rule, as in `Memory`. The rules "feed_forward", "shallow_first" and
                "discard_passive" need ``layers``, and each hyperedge must then lead from one layer
                into the next.
            couple_out: When a walk ends, as in `Memory`.
            exclusive: Whether two excitations may not meet on a clip, as in `Memory`.

        Returns:
            The memory.

        Raises:
            ValueError: If a hyperedge or an action names an unknown clip, or if a hyperedge does
                not suit the walk rule.

        Example:
            >>> import meps
            >>> meps.Memory.from_edges({(("hungry",), ("cook",)): 3.0}, actions=["cook"]).clips
            ('cook', 'hungry')
        """
        checks.choice("walk", walk, _core.Walk.__members__)
        action_names = names_in("actions", actions)
        names, pairs, initial_h = edge_lists.parse(edges, layers, walk)
        numbers = [names.numbers("actions", name)[0] for name in dict.fromkeys(action_names)]
        recipe = (names.layer_sizes, pairs, initial_h)
        return cls._of(
            Graph(names, _core.ListedEdges, recipe, numbers, walk, couple_out, exclusive)
        )

    @classmethod
    def unrestricted(
        cls, clips: Iterable[str], *, actions: Iterable[str], couple_out: CoupleOut = "first"
    ) -> Self:
        """Make the memory in which every set of clips leads to every set of clips.

        This is Definition 12 of the mePS paper. Its walk rule is "standard".

        Args:
            clips: The names of all clips.
            actions: The names of those that are actions.
            couple_out: When a walk ends, as in `Memory`.

        Returns:
            The memory.

        Raises:
            ValueError: If there are no clips or too many, or if an action is not among them.

        Example:
            >>> import meps
            >>> clips = [f"c{i}" for i in range(24)]
            >>> meps.Memory.unrestricted(clips, actions=["c0"]).num_parameters
            281474943156225
        """
        names = ClipNames([names_in("clips", clips)])
        if not names:
            raise ValueError("clips is empty; give at least one name")
        numbers = [names.numbers("actions", name)[0] for name in names_in("actions", actions)]
        recipe = ([[(len(names), len(names), False)]], _io_sets(None, 1), _core.Reach.anywhere)
        return cls._of(
            Graph(names, _core.DeclaredEdges, recipe, numbers, "standard", couple_out, False)
        )

    def restrict(self, keep: Callable[[ClipSet, ClipSet], object]) -> Self:
        """Make a memory with only the hyperedges that pass a test.

        Args:
            keep: A function ``keep(tail, head)`` of two frozensets of clip names, which says
                whether to keep that hyperedge. It is called now, once for each hyperedge, and never
                during training.

        Returns:
            A new memory with the same clips and walk rules.

        Raises:
            ValueError: If this memory has more than 2,000,000 hyperedges, or if ``keep`` refuses
                all of them.
            TypeError: If ``keep`` is not a function.

        Example:
            >>> import meps
            >>> line = meps.Memory([["a0", "a1", "a2"], ["b0", "b1", "b2"]], io=[(1, 1)])
            >>> line.restrict(lambda tail, head: min(tail)[1] == min(head)[1]).num_parameters
            3
        """
        if not callable(keep):
            raise TypeError(f"keep is {checks.brief(keep)}; give a function of (tail, head)")
        if self.num_parameters > MAX_RESTRICTED:
            raise ValueError(
                f"the memory has {self.num_parameters:,} hyperedges, and restrict takes up to "
                f"{MAX_RESTRICTED:,}; narrow it with io or cutoffs first"
            )
        graph, pairs, initial_h = self._graph, [], []
        for tail, head in graph.every_edge():
            if keep(tail.names, head.names):
                pairs.append((tail.clips, head.clips))
                if (h := graph.edges.initial_h(head.number)) is not None:
                    initial_h.append(h)
        if not pairs:
            raise ValueError("keep refused every hyperedge; it must keep at least one")
        recipe = (graph.names.layer_sizes, pairs, initial_h)
        rules = (self.walk, self.couple_out, self.exclusive)
        return self._of(Graph(graph.names, _core.ListedEdges, recipe, graph.actions, *rules))

    def edges(self) -> Iterator[tuple[ClipSet, ClipSet]]:
        """Yield the hyperedges one by one, each as a pair of frozensets ``(tail, head)``."""
        return ((tail.names, head.names) for tail, head in self._graph.every_edge())

    @property
    def num_parameters(self) -> int:
        """The number of hyperedges, for each of which an agent has one h-value."""
        return self._graph.edges.num_edges

    @property
    def clips(self) -> tuple[str, ...]:
        """The names of all clips, layer by layer."""
        return tuple(self._graph.names)

    @property
    def layers(self) -> tuple[tuple[str, ...], ...]:
        """The names of the clips in each layer. A memory that was given no layers has one."""
        names = iter(self._graph.names)
        return tuple(tuple(itertools.islice(names, size)) for size in self._graph.names.layer_sizes)

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the action clips."""
        return tuple(map(self._graph.names.name, self._graph.actions))

    @property
    def walk(self) -> Walk:
        """The name of the walk rule, such as "feed_forward"."""
        return self._graph.walk

    @property
    def couple_out(self) -> CoupleOut:
        """Whether a walk ends at the "first" action clip, or once "all" excitations are on them."""
        return self._graph.couple_out

    @property
    def exclusive(self) -> bool:
        """Whether a hyperedge is irrelevant if it would put two excitations on one clip."""
        return self._graph.exclusive

    def __repr__(self) -> str:
        return (
            f"<Memory of {len(self._graph.names):,} clips and {self.num_parameters:,} hyperedges, "
            f"walk={self.walk!r}>"
        )

    @classmethod
    def _of(cls, graph: Graph) -> Self:
        self = cls.__new__(cls)
        self._graph = graph
        return self


def graph_of(memory: Memory) -> Graph:
    return memory._graph  # noqa: SLF001


def with_own_values(memory: Memory) -> Memory:
    """Return the memory itself, or if it makes clips at first sight, a copy that makes its own."""
    if not graph_of(memory).names.open_groups:
        return memory
    graph = object.__new__(Graph)
    vars(graph).update(vars(graph_of(memory)), names=graph_of(memory).names.with_own_values())
    return memory_of(graph)


def memory_of(graph: Graph) -> Memory:
    return Memory._of(graph)  # noqa: SLF001


def _shape(group: Group) -> tuple[int, int, bool]:
    """Return the group's size, its cutoff and whether it is required."""
    size = size_of(group)
    cutoff = min(group.cutoff or size, size) if isinstance(group, SomeOf) else 1
    return size, cutoff, not isinstance(group, str) and group.required


def io_set(io: object) -> list[tuple[int, int]]:
    """Return the checked pairs of one IO set."""
    pairs = ordered("io", io)
    if not pairs or not all(checks.is_list(pair) and len(pair) == 2 for pair in pairs):
        raise ValueError(
            f"io is {checks.brief(io)}; give a list of (clips in the tail, clips in the head), "
            "such as [(2, 1)]"
        )
    sizes = [
        checks.whole("a size in io", size, 1, _core.max_clips) for pair in pairs for size in pair
    ]
    return list(zip(sizes[::2], sizes[1::2], strict=True))


def _io_sets(io: object, pairs: int) -> list[list[tuple[int, int]]]:
    """Return an IO set for each pair of layers. The core takes an empty one to allow all sizes."""
    if io is None:
        return [[]] * pairs
    items = ordered("io", io)

    def is_io_set(item: Any) -> bool:
        return item is None or (isinstance(item, Iterable) and any(map(checks.is_list, item)))

    if items and all(map(is_io_set, items)):
        return [[] if item is None else io_set(item) for item in items]
    return [io_set(items)] * pairs
