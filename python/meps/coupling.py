"""The coupling functions of Definition 4: observations to clips, and clips to actions."""

import copy
import itertools
from collections.abc import Iterable
from typing import Any, Self

import gymnasium as gym

from meps import _core, checks, spaces
from meps.bins import Bins
from meps.cases.spaces import CaseSpace, require_few_tails
from meps.clips import Group, OneOf, Phrases, SomeOf, name_of, names_in, size_of
from meps.memory import IoSet, Memory, io_set


class Coupling:
    """Joins an environment's spaces to the groups of a memory.

    A `OneOf` group takes one integer of a space, or one binned component of a Box. A `SomeOf` group
    takes as many bits as it has clips, and a clip is excited where its bit is 1. Plain clips take a
    bit each, or together the values of a space that is one integer.

    Args:
        env: Only its observation and action spaces are kept.
        percepts: The groups that an observation excites, in the order of the space's parts.
        actions: The groups that are read out as the action, hidden ones too. For both, the default
            is the keys of a Dict space if they name groups, and else the first or the last layer.
        bins: For the Box components of the observation: a number of equal bins for all, or a list
            with a number or a list of edges for each.
        action_bins: The same for the action, which is then the centre of a bin.
        guess: Act uniformly at random if an observation excites no tail, and raise no `WalkError`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        percepts: Iterable[str] | None = None,
        actions: Iterable[str] | None = None,
        bins: Bins | None = None,
        action_bins: Bins | None = None,
        guess: bool = False,
    ) -> None:
        checks.instance("env", env, gym.Env)
        self._spaces = (env.observation_space, env.action_space)
        self._observation = spaces.flatten(env.observation_space, "obs", bins)
        self._action = spaces.flatten(env.action_space, "action", action_bins)
        self._percept_groups = None if percepts is None else names_in("percepts", percepts)
        self._action_groups = None if actions is None else names_in("actions", actions)
        self._guesses = checks.flag("guess", guess)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _factors(self, memory: Memory) -> tuple[list[_core.Factor], list[_core.Factor]]:
        """Return the core's percept factors and action factors."""
        percepts = _group_names(memory, self._percept_groups, self._spaces[0], layer=0)
        actions = _group_names(memory, self._action_groups, self._spaces[1], layer=-1)
        return (
            _matched("percepts", memory, percepts, self._observation),
            _matched("actions", memory, actions, self._action),
        )

    def _unseen_groups(self, memory: Memory) -> list[str]:
        """Return the hidden groups that get their meaning from no reward and no listed edge."""
        if not isinstance(memory._edges, _core.DeclaredEdges):
            return []
        read = _group_names(memory, self._action_groups, self._spaces[1], layer=-1)
        hidden = itertools.chain(*memory._names.layers[1:-1])
        return [name for name in map(name_of, hidden) if name not in read]


def two_layers(coupling: Coupling, io: IoSet | None) -> tuple[Memory, Coupling]:
    """Return the memory that leads straight from observations to actions, and its coupling."""
    coupling = copy.copy(coupling)
    coupling._guesses = True
    shown = coupling._observation.factors
    heads: list[Group] = [OneOf(f.name, f.labels, required=True) for f in coupling._action.factors]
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
        if isinstance(coupling._spaces[0], CaseSpace):
            require_few_tails(len(shown), {size for size, _ in pairs})
        memory = Memory([tails, heads], io=[(size, len(heads)) for size, _ in pairs])
    coupling._percept_groups = _layer_groups(memory, 0)
    coupling._action_groups = _layer_groups(memory, -1)
    return memory, coupling


def _observable(factor: spaces.Factor, *, required: bool) -> OneOf:
    return (Phrases if factor.is_column else OneOf)(factor.name, factor.labels, required=required)


def _layer_groups(memory: Memory, layer: int) -> tuple[str, ...]:
    return tuple(map(name_of, memory._names.layers[layer]))


def _group_names(
    memory: Memory, given: tuple[str, ...] | None, space: gym.Space[Any], layer: int
) -> tuple[str, ...]:
    # A Dict may have sorted its keys, so groups that bear their names go by name, not by order.
    keys = tuple(space.spaces) if isinstance(space, gym.spaces.Dict) else None
    if given is not None:
        return keys if keys and set(keys) == set(given) else given
    # If only some keys match, the others are likely misspelt, and must not pair up by order.
    if keys and not memory._names.groups.keys().isdisjoint(keys):
        return keys
    return _layer_groups(memory, layer)


def _matched(
    option: str, memory: Memory, names: tuple[str, ...], flat: spaces.Flat
) -> list[_core.Factor]:
    groups = memory._names.groups
    slots: list[tuple[str, int, int, bool]] = []
    for name in names:
        if name not in groups:
            advice = checks.suggestion(name, groups)
            raise ValueError(f"{option} needs {name!r} to be a group of the memory. {advice}")
        group, first = groups[name]
        if isinstance(group, OneOf):
            slots.append((name, len(group.values), first, False))
        else:
            slots += [(name, 2, first + i, True) for i in range(size_of(group))]
    if len(flat.factors) == 1 < len(names) and all(isinstance(groups[n][0], str) for n in names):
        first = slots[0][2]
        if [slot[2] for slot in slots] != list(range(first, first + len(slots))):
            raise ValueError(
                f"{option} are {checks.brief(names)}; to stand for the values of {flat.name}, "
                "list them next to each other and in this order in the memory's layers"
            )
        slots = [(f"{names[0]}, ...", len(names), first, False)]
    if len(slots) != len(flat.factors):
        raise ValueError(
            f"the groups {checks.brief(names)} take {len(slots)} numbers, but {flat.name} has "
            f"{len(flat.factors)}; name groups that fit with {option}="
        )
    factors = []
    for (name, size, first, is_flag), factor in zip(slots, flat.factors, strict=True):
        if len(factor.labels) != size or (is_flag and factor.start != 0):
            raise ValueError(
                f"group {name!r} takes {'a bit' if is_flag else f'{size} values'}, but "
                f"{factor.name} has the values {checks.brief(factor.labels)}; make them match"
            )
        optional = is_flag or factor.is_column
        factors.append(_core.Factor(factor.name, factor.start, factor.size, first, optional))
    return factors
