"""The coupling functions of Definition 4: observations to clips, and clips to actions."""

import copy
import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import gymnasium as gym

from meps._cases.spaces import CaseSpace, require_few_tails
from meps._encoding import groups, sighting, sources, spaces, vectors
from meps._encoding.bins import Bins
from meps._encoding.sources import Sources
from meps._encoding.spaces import Flat
from meps._encoding.text import without_text
from meps._graph.clips import Group, OneOf, Phrases, SomeOf, name_of, names_in
from meps._graph.first_sight import FirstSight
from meps._graph.graph import Graph
from meps._graph.memory import IoSet, Memory, graph_of, io_set
from meps._util import checks
from meps._util.attributes import Checked, Immutable


class Coupling(Checked, Immutable):
    """The mapping between an environment's spaces and the clips of a memory.

    It turns an observation into excited clips, and the clips that a walk reaches into an action.
    Each part of a space is paired with a group of the memory:

    - A `OneOf` group takes one integer, or one binned component of a ``Box``.
    - A `SomeOf` group takes one bit for each of its clips, and a clip is excited where its bit is
      1.
    - Plain clips take one bit each, or together the values of one ``Discrete`` space.

    Parts are paired with groups by name where the keys of a ``Dict`` or the columns of a table name
    groups. Otherwise they are paired in order. The labels of a `Labelled` space must match their
    group's values by name, but where either side has only numbers or bins, values match by
    position. A mismatch raises ``ValueError`` when you make the `Agent`.

    For any other coupling function (Definition 4 of the mePS paper), wrap the environment.

    Args:
        env: The environment. The coupling keeps its spaces, and any thought space or perceiving
            hierarchy that wraps it.
        percepts: The names of the groups that an observation excites, in the order of the space's
            parts. The default is the keys of a ``Dict`` if they name groups, and otherwise the
            first layer.
        actions: The names of the groups that make up the action. The default is found likewise,
            with the last layer. A hidden group may be among them, and gives the clips that any head
            along the path held.
        bins: How to cut the components of a ``Box`` observation into bins. Give one number of equal
            bins for all components, or a list with a number or a list of edges for each. From n + 1
            edges come n bins, and the outer two take whatever lies beyond them, infinity included.
            An unbounded component needs edges, and a single bin ignores a component.
        action_bins: The same for a ``Box`` action, which is then the centre of a bin.
        guess: Whether to act uniformly at random when an observation excites no tail. By default
            that raises `WalkError`.
        first_sight: Whether text goes to groups whose values are a `FirstSight`. Without ``bins``,
            so does any ``Box`` of integers. A ``Box`` of more than eight integers is one value,
            which is named by its hash. With "whole", a smaller one is one value too.

    Raises:
        ValueError: If the bins do not suit a ``Box``.
    """

    def __init__(
        self,
        env: vectors.AnyEnv,
        *,
        percepts: Iterable[str] | None = None,
        actions: Iterable[str] | None = None,
        bins: Bins | None = None,
        action_bins: Bins | None = None,
        guess: bool = False,
        first_sight: bool | Literal["whole"] = False,
    ) -> None:
        env = vectors.single(env)
        observed = env.observation_space
        is_whole = isinstance(first_sight, str) and bool(
            checks.choice("first_sight", first_sight, ["whole"])
        )
        if is_whole or checks.flag("first_sight", first_sight):
            observed, _ = without_text(observed)

        def opened(part: gym.Space[Any], name: str) -> Flat | None:
            is_open = first_sight and sighting.is_open(part, has_bins=bins is not None)
            return sighting.Open(part, name, is_whole=is_whole) if is_open else None

        self._encoding = Encoding(
            Spaces(observed, env.action_space),
            spaces.flatten(observed, "obs", bins, opened),
            spaces.flatten(env.action_space, "action", action_bins),
            None if percepts is None else names_in("percepts", percepts),
            None if actions is None else names_in("actions", actions),
            checks.flag("guess", guess),
            sources.of(env),
            first_sight=first_sight,
        )


def encoding_of(coupling: Coupling) -> "Encoding":
    return coupling._encoding  # noqa: SLF001


def changed(coupling: Coupling, **fields: Any) -> Coupling:
    """Return a coupling whose `Encoding` has other values in these fields."""
    twin = copy.copy(coupling)
    twin._encoding = dataclasses.replace(encoding_of(coupling), **fields)  # noqa: SLF001
    return twin


class Spaces(NamedTuple):
    observation: gym.Space[Any]
    action: gym.Space[Any]

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclasses.dataclass(frozen=True, eq=False)
class Encoding(Immutable):
    """A coupling as the rest of the package sees it."""

    spaces: Spaces
    observation: Flat
    action: Flat
    percept_groups: tuple[str, ...] | None
    action_groups: tuple[str, ...] | None
    guesses: bool
    sources: Sources
    by_name: bool = True
    """False for an agent from a file that was trained with its groups paired by position."""
    first_sight: bool | str = False

    def pairings(self, graph: Graph) -> tuple[groups.Pairing, groups.Pairing]:
        """Return that of the observation, and that of the action."""
        percepts = self._groups(graph, self.percept_groups, self.spaces[0], self.observation, 0)
        actions = self._groups(graph, self.action_groups, self.spaces[1], self.action, -1)
        return (
            groups.paired(
                "percepts", graph.names, percepts, self.observation, by_name=self.by_name
            ),
            groups.paired("actions", graph.names, actions, self.action, by_name=self.by_name),
        )

    def _groups(
        self,
        graph: Graph,
        given: tuple[str, ...] | None,
        space: gym.Space[Any],
        flat: Flat,
        layer: int,
    ) -> tuple[str, ...]:
        """Return the names of the groups that take a space's factors, in their order."""
        known = graph.names.groups.keys()
        # A Dict may have sorted its keys, so groups that bear their names go by name, not by order.
        keys = tuple(space.spaces) if isinstance(space, gym.spaces.Dict) else ()
        if keys and given is not None and set(keys) == set(given):
            return keys
        if keys and given is None and not known.isdisjoint(keys):
            nested = tuple(dict.fromkeys(f.bit_of or f.name for f in flat.factors))
            # If only some keys match, the others are likely misspelt, and must not pair by order.
            return nested if not known >= set(keys) and known >= set(nested) else keys
        names = _layer_groups(graph, layer) if given is None else given
        # Where parts have only numbers, the order in which groups are given is the user's choice.
        has_names = given is None or spaces.key_order(space) or isinstance(space, CaseSpace)
        return groups.in_order_of(flat, names) if self.by_name and has_names else names


def two_layers(
    coupling: Coupling, io: IoSet | None, max_values: int | None = None
) -> tuple[Memory, Coupling]:
    """Return the memory that leads straight from observations to actions, and its coupling."""
    encoding, io = encoding_of(coupling), io if io is None else io_set(io)
    shown = _with_room(encoding.observation.factors, io, max_values)
    heads: list[Group] = [OneOf(f.name, f.labels, required=True) for f in encoding.action.factors]
    tails: list[Group] = []
    if io is None:
        tails += [_observable(factor, required=not factor.is_column) for factor in shown]
        memory = Memory([tails, heads], walk="standard")
    else:
        for bit_of, factors in itertools.groupby(shown, lambda factor: factor.bit_of):
            if bit_of is None:
                tails += [_observable(factor, required=False) for factor in factors]
            else:
                tails.append(SomeOf(bit_of, range(len(list(factors)))))
        pairs = io_set(io)
        for pair in pairs:
            if pair[1] not in (1, len(heads)):
                raise ValueError(
                    f"io holds {pair}, but a head is one whole action here; write ({pair[0]}, 1)"
                )
        if isinstance(encoding.spaces.observation, CaseSpace):
            require_few_tails(len(shown), {size for size, _ in pairs})
        memory = Memory([tails, heads], io=[(size, len(heads)) for size, _ in pairs])
    percepts, actions = (_layer_groups(graph_of(memory), layer) for layer in (0, -1))
    return memory, changed(coupling, guesses=True, percept_groups=percepts, action_groups=actions)


def _with_room(
    factors: list[spaces.Factor], io: IoSet | None, max_values: int | None
) -> list[spaces.Factor]:
    """Give the open factors their values, by default as many as the core can number."""
    count = sum(factor.is_open for factor in factors)
    if max_values is not None and not count:
        raise ValueError("max_values is given, but the observation has no part that needs it")
    if max_values is None and count:
        bodies = count if io is None else min(count, max(size for size, _ in io_set(io)))
        others = math.prod(factor.size for factor in factors) if io is None else 2**16
        fitting = int((2**56 / others) ** (1 / bodies))
        max_values = max(min(100_000, fitting, 2**23 // count), 1)
    return [
        dataclasses.replace(each, labels=FirstSight(max_values or 0)) if each.is_open else each
        for each in factors
    ]


def _observable(factor: spaces.Factor, *, required: bool) -> OneOf:
    return (Phrases if factor.is_column else OneOf)(factor.name, factor.labels, required=required)


def _layer_groups(graph: Graph, layer: int) -> tuple[str, ...]:
    return tuple(map(name_of, graph.names.layers[layer]))
