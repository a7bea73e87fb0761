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
    """A hypergraph of clips, declared by its layers. It is immutable and holds no h-values.

    Hyperedges are never listed, so a memory may have far more of them than would fit in RAM.

    Args:
        layers: Lists of groups or clip names, from percepts to actions.
        io: The allowed (clips in the tail, clips in the head), or one such list for each pair of
            layers. None allows all that the groups allow.
        walk: Which hyperedges are relevant, and what becomes of passive excitations. Under "free"
            a hyperedge may join any clips; under the others it leads into the next layer.
        couple_out: End a walk at its "first" action clip, or when "all" excitations are on them.
        exclusive: Make a hyperedge irrelevant where it would put two excitations on one clip.
            Otherwise they merge.

    >>> shown = [OneOf(name, range(10)) for name in "xyz"]
    >>> Memory([shown, [OneOf("door", range(2))]], io=[(2, 1)]).num_parameters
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
        """Make a memory from {(tail, head): initial h}, or from a list of (tail, head).

        ``layers`` lists the clips from shallow to deep. The walks "feed_forward", "shallow_first"
        and "discard_passive" need it. Groups in it name clips for a `Coupling`, and set no cutoff.

        >>> Memory.from_edges({(("hungry",), ("cook",)): 3.0}, actions=["cook"]).clips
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
        """Make the standard memory in which every set of clips leads to every set (Definition 12).

        >>> Memory.unrestricted([f"c{i}" for i in range(24)], actions=["c0"]).num_parameters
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
        """Return a memory with only the hyperedges for which ``keep(tail, head)`` is true.

        The predicate is called once for each hyperedge, now, and never during training.

        >>> line = Memory([["a0", "a1", "a2"], ["b0", "b1", "b2"]], io=[(1, 1)])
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
        """Yield every hyperedge as (tail, head), lazily."""
        return ((tail.names, head.names) for tail, head in self._graph.every_edge())

    @property
    def num_parameters(self) -> int:
        """The number of hyperedges, each of which has one h-value."""
        return self._graph.edges.num_edges

    @property
    def clips(self) -> tuple[str, ...]:
        return tuple(self._graph.names)

    @property
    def layers(self) -> tuple[tuple[str, ...], ...]:
        """The clips by layer. A memory that was given none has one."""
        names = iter(self._graph.names)
        return tuple(tuple(itertools.islice(names, size)) for size in self._graph.names.layer_sizes)

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(map(self._graph.names.name, self._graph.actions))

    @property
    def walk(self) -> Walk:
        return self._graph.walk

    @property
    def couple_out(self) -> CoupleOut:
        return self._graph.couple_out

    @property
    def exclusive(self) -> bool:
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
