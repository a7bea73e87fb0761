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
    """Joins an environment's spaces to the groups of a memory.

    A `OneOf` group takes one integer of a space, or one binned component of a Box. A `SomeOf` group
    takes as many bits as it has clips, and a clip is excited where its bit is 1. Plain clips take a
    bit each, or together the values of a space that is one integer. Groups and their values match
    a space's keys and labels by name, and by position where either side has only numbers.

    Args:
        env: Its spaces are kept, and any thought space or perceiving hierarchy around it.
        percepts: The groups that an observation excites, in the order of the space's parts.
        actions: The groups that are read out as the action, hidden ones too. For both, the default
            is the keys of a Dict space if they name groups, and else the first or the last layer.
        bins: For the Box components of the observation: a number of equal bins for all, or a list
            with a number or a list of edges for each.
        action_bins: The same for the action, which is then the centre of a bin.
        guess: Act uniformly at random if an observation excites no tail, and raise no `WalkError`.
        first_sight: Text, and without ``bins`` any Box of integers, goes to groups whose values are
            `FirstSight`. A Box of more than eight integers is one value, named by its hash.
            With "whole", a smaller one is one value too.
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
