"""Groups of clips, and the translation between clips' names and the core's numbers."""

import bisect
import collections
import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import KW_ONLY, dataclass, replace
from typing import TypeAlias

from meps import _core
from meps._graph.first_sight import NEW, FirstSight
from meps._util import checks

ClipSet: TypeAlias = frozenset[str]


class WalkError(ValueError):
    """A walk through a memory gave no action.

    The walk met a dead end, took more steps than the agent's ``walk_limit``, or had too many
    relevant hyperedges. The message names the clips that were excited. The h-values and the glow
    stay as they were, but after `Agent.act` the random stream has moved on.
    """

    __module__ = "meps"


@dataclass(frozen=True)
class _Named:
    name: str
    values: Sequence[object]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"a group's name is {checks.brief(self.name)}; give some text")
        what = f"the values of group {self.name!r}"
        # A range stays as it is, so that a million values cost nothing.
        is_lazy = isinstance(self.values, range | FirstSight)
        values = self.values if is_lazy else ordered(what, self.values)
        if isinstance(values, FirstSight) and type(self) is not OneOf:
            raise TypeError(f"group {self.name!r} has FirstSight for values, which needs a OneOf")
        if not values:
            raise ValueError(f"group {self.name!r} has no values; give at least one")
        if not isinstance(values, FirstSight) and values[_core.max_clips :]:
            raise ValueError(
                f"the memory is too large to index: group {self.name!r} has more than "
                f"{_core.max_clips} values. Split it into several groups"
            )
        if not is_lazy:
            require_distinct(what, map(str, values))
        object.__setattr__(self, "values", values)


@dataclass(frozen=True)
class OneOf(_Named):
    """A group of clips that exclude each other, such as the values of one observable.

    A tail or a head holds at most one clip of the group.

    Args:
        name: The name of the group. Its clips are named ``name=value``.
        values: The values, as a list, a range or a `FirstSight`.
        required: Whether every tail and head in the group's layer must hold one of its clips.

    Raises:
        ValueError: If there are no values or too many, or if two have the same name.
        TypeError: If the name is not text, or the values are not a list.

    Example:
        >>> import meps
        >>> meps.OneOf("door", range(2))
        OneOf(name='door', values=range(0, 2), required=False)
    """

    _: KW_ONLY
    required: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("required", self.required)


class Phrases(OneOf):
    """An observable whose values are whole clip names, such as ``age<30``."""


@dataclass(frozen=True)
class SomeOf(_Named):
    """A group of clips that can be excited together, such as the symptoms of a patient.

    Args:
        name: The name of the group. Its clips are named ``name=value``.
        values: The values, as a list or a range.
        cutoff: The most clips of the group that one tail or head may hold. By default there is no
            limit.
        required: Whether every tail and head in the group's layer must hold at least one of its
            clips.

    Raises:
        ValueError: If there are no values or too many, if two have the same name, or if ``cutoff``
            is less than 1.
        TypeError: If the name is not text, or the values are not a list.
    """

    _: KW_ONLY
    cutoff: int | None = None
    required: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.flag("required", self.required)
        if self.cutoff is not None:
            checks.whole(f"the cutoff of group {self.name!r}", self.cutoff, 1)


Group: TypeAlias = OneOf | SomeOf | str
"""Plain text is one clip of that name."""


def name_of(group: Group) -> str:
    return group if isinstance(group, str) else group.name


def size_of(group: Group) -> int:
    return 1 if isinstance(group, str) else len(group.values)


def ordered(what: str, items: object) -> tuple:  # type: ignore[type-arg]
    """Return the items as a tuple. Sets are sorted, as their order differs from run to run."""
    is_scalar = isinstance(items, str | bytes) or getattr(items, "ndim", None) == 0
    if is_scalar or not isinstance(items, Iterable):
        raise TypeError(f"{what}: {checks.brief(items)} is not a list; give a list")
    if isinstance(items, Set):
        return tuple(sorted(items, key=str))
    # An endless iterator must end in an error.
    taken = tuple(itertools.islice(items, _core.max_clips + 1))
    if len(taken) > _core.max_clips:
        raise ValueError(f"{what}: too large to index; give at most {_core.max_clips} items")
    return taken


def names_in(what: str, clips: object) -> tuple[str, ...]:
    """Return clip names as a tuple. One name may be given bare."""
    if isinstance(clips, Mapping):
        raise TypeError(f"{what}: {checks.brief(clips)} is a dict; give a set of clip names")
    names = (clips,) if isinstance(clips, str) else ordered(what, clips)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"{what}: {checks.brief(name)} is no clip name; give text")
    return names


def layers_in(layers: object) -> list[tuple[Group, ...]]:
    """Return the groups of each layer. A layer of one `OneOf` or `SomeOf` may be given bare."""
    result = [
        (layer,) if isinstance(layer, OneOf | SomeOf) else ordered("a layer", layer)
        for layer in ordered("layers", layers)
    ]
    for group in itertools.chain.from_iterable(result):
        if not isinstance(group, OneOf | SomeOf | str):
            raise TypeError(
                f"a layer holds {checks.brief(group)}; give meps.OneOf, meps.SomeOf or a clip name"
            )
    return result


def require_distinct(what: str, names: Iterable[str]) -> None:
    for name, count in collections.Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{what} hold {name!r} {count} times; make each name distinct")


def _clip(group: OneOf | SomeOf, value: object) -> str:
    return str(value) if isinstance(group, Phrases) else f"{group.name}={value}"


def _clips(group: Group) -> Iterator[str]:
    if isinstance(group, str):
        return iter([group])
    values = (NEW, *group.values.seen) if isinstance(group.values, FirstSight) else group.values
    return (_clip(group, value) for value in values)


def braced(names: Iterable[str]) -> str:
    listed = [repr(name) for name in itertools.islice(names, 31)]
    return "{" + ", ".join(listed[:30]) + (", ...}" if listed[30:] else "}")


class ClipNames:
    """Numbers clips layer by layer. Names are made on demand, since most are never read."""

    def __init__(self, layers: Sequence[Sequence[Group]]) -> None:
        self.layers = layers
        self._groups = [group for layer in layers for group in layer]
        self._starts = list(itertools.accumulate(map(size_of, self._groups), initial=0))
        self.layer_sizes = [sum(map(size_of, layer)) for layer in layers]
        if self._starts[-1] > _core.max_clips:
            raise ValueError(
                f"the memory is too large to index: it may have {_core.max_clips} clips, not "
                f"{self._starts[-1]}. Split large observables into several"
            )
        named = [group for group in self._groups if not isinstance(group, str)]
        require_distinct("the groups' names", (group.name for group in named))
        plain = [group for group in self._groups if isinstance(group, str)]
        # Other groups can make the same name only if some name holds the separator.
        may_collide = any(isinstance(group, Phrases) for group in named) or (
            named and any("=" in name for name in [*plain, *map(name_of, named)])
        )
        require_distinct("the layers", self if may_collide else plain)

    @functools.cached_property
    def groups(self) -> dict[str, tuple[Group, int]]:
        """By name: the group or plain clip, and the number of its first clip."""
        placed = zip(self._groups, self._starts, strict=False)
        # A group takes precedence over a plain clip of its name.
        ranked = sorted(placed, key=lambda each: not isinstance(each[0], str))
        return {name_of(group): (group, start) for group, start in ranked}

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[str]:
        """Of an open group it yields only the clips that have been made."""
        return itertools.chain.from_iterable(map(_clips, self._groups))

    def name(self, number: int) -> str:
        position = bisect.bisect_right(self._starts, number) - 1
        group = self._groups[position]
        if isinstance(group, str):
            return group
        return _clip(group, group.values[number - self._starts[position]])

    def names(self, numbers: Iterable[int]) -> ClipSet:
        return frozenset(map(self.name, numbers))

    @functools.cached_property
    def _number_of(self) -> dict[str, int]:
        return {
            name: number
            for group, start in zip(self._groups, self._starts, strict=False)
            if not isinstance(getattr(group, "values", None), FirstSight)
            for number, name in enumerate(_clips(group), start)
        }

    @functools.cached_property
    def open_groups(self) -> dict[str, tuple[FirstSight, int]]:
        """By name: the values of each group that has them at first sight, and its first clip."""
        return {
            name: (group.values, start)
            for name, (group, start) in self.groups.items()
            if isinstance(group, OneOf) and isinstance(group.values, FirstSight)
        }

    def is_made(self, clip: int) -> bool:
        """False for the room that an open group has left."""
        spans = ((values, clip - start) for values, start in self.open_groups.values())
        return not any(values.used <= place < len(values) for values, place in spans)

    def with_own_values(self) -> "ClipNames":
        """Return a copy whose open groups grow apart from these."""

        def own(group: Group) -> Group:
            if isinstance(group, OneOf) and isinstance(values := group.values, FirstSight):
                return replace(group, values=FirstSight(values.max_values, seen=values.seen))
            return group

        return ClipNames([tuple(map(own, layer)) for layer in self.layers])

    def number(self, name: str) -> int | None:
        if (found := self._number_of.get(name)) is not None:
            return found
        for group, (values, start) in self.open_groups.items():
            place = values.place(name[len(group) + 1 :]) if name.startswith(f"{group}=") else None
            if place is not None:
                return start + place
        return None

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self.number(name) is not None

    def numbers(self, what: str, clips: object) -> list[int]:
        """Return the clips' numbers, ascending. `what` names their source in an error."""
        found = set()
        for name in names_in(what, clips):
            if (number := self.number(name)) is not None:
                found.add(number)
                continue
            raise ValueError(
                f"{what} names the clip {checks.brief(name)}, which is not in the memory. "
                + checks.suggestion(name, self)
            )
        return sorted(found)

    @contextlib.contextmanager
    def in_errors(self) -> Iterator[None]:
        """Put names in the error of a walk that fails."""
        try:
            yield
        except _core.WalkError as error:
            raise self.walk_error(error) from None

    def walk_error(self, error: _core.WalkError) -> WalkError:
        message, numbers = error.args
        return WalkError(message.replace("{}", braced(map(self.name, numbers)), 1))
