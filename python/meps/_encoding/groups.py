"""Pairs the factors of a space with the groups of a memory: by name where both have names."""

import itertools
from typing import NamedTuple

from meps import _core
from meps._encoding import spaces, translation
from meps._graph.clips import ClipNames, OneOf, size_of
from meps._util import checks


class Pairing(NamedTuple):
    """One space, joined to a memory."""

    factors: list[_core.Factor]
    orders: dict[int, list[int]]
    """By factor whose group has its labels in another order: each clip's place among them."""


class _Slot(NamedTuple):
    """The clips that take one factor."""

    name: str
    size: int
    first_clip: int
    is_bit: bool


def in_order_of(flat: spaces.Flat, names: tuple[str, ...]) -> tuple[str, ...]:
    """Move each group that bears the name of a factor to that factor's place."""
    owners = [factor.name for factor in flat.factors]
    if len(owners) != len(names):
        owners = list(dict.fromkeys(factor.bit_of or factor.name for factor in flat.factors))
    if len(owners) != len(names):
        return names
    left = dict.fromkeys(names)
    found: dict[int, str] = {}
    # A nested key may stand alone, but a whole name has the first claim.
    for dropped in range(1 + max(owner.count(".") for owner in owners)):
        for at, owner in enumerate(owners):
            if at not in found and (name := owner.split(".", dropped)[-1]) in left:
                found[at] = name
                del left[name]
    folded = {name.casefold(): name for name in left}
    for at, owner in enumerate(owners):
        if at not in found and (name := folded.pop(owner.rpartition(".")[2].casefold(), "")):
            found[at] = name
            del left[name]
    if len(found) + len(left) != len(names):
        return names
    rest = iter(left)
    return tuple(found[at] if at in found else next(rest) for at in range(len(owners)))


def paired(
    option: str, clips: ClipNames, names: tuple[str, ...], flat: spaces.Flat, *, by_name: bool
) -> Pairing:
    """`option` is "percepts" or "actions", and `names` has its groups in the order of `flat`."""
    slots = _slots(option, clips, names, flat)
    if len(slots) != len(flat.factors):
        raise ValueError(
            f"the groups {checks.brief(names)} take {len(slots)} numbers, but {flat.name} has "
            f"{len(flat.factors)}; name groups that fit with {option}="
        )
    pairing = Pairing([], {})
    for at, (slot, factor) in enumerate(zip(slots, flat.factors, strict=True)):
        if factor.is_open != (slot.name in clips.open_groups):
            raise ValueError(
                f"group {slot.name!r} and {factor.name} must both be open, or neither; give the "
                "group meps.FirstSight() for values, and the coupling first_sight=True"
            )
        if factor.is_open:
            pairing.factors.append(_core.Factor(factor.name, 0, slot.size, slot.first_clip, False))
            continue
        if len(factor.labels) != slot.size or (slot.is_bit and factor.start != 0):
            raise ValueError(
                f"group {slot.name!r} takes {'a bit' if slot.is_bit else f'{slot.size} values'}, "
                f"but {factor.name} has the values {checks.brief(factor.labels)}; make them match"
            )
        optional = slot.is_bit or factor.is_column
        core = _core.Factor(factor.name, factor.start, factor.size, slot.first_clip, optional)
        if factor.cuts is not None and option == "percepts":
            core.bins = _core.Bins(factor.cuts, factor.bounds)
        pairing.factors.append(core)
        if by_name and not slot.is_bit and (order := _order(clips, slot, factor)) is not None:
            pairing.orders[at] = order
    return pairing


def _slots(option: str, clips: ClipNames, names: tuple[str, ...], flat: spaces.Flat) -> list[_Slot]:
    groups, slots = clips.groups, list[_Slot]()
    for name in names:
        if name not in groups:
            advice = checks.suggestion(name, groups)
            raise ValueError(f"{option} needs {name!r} to be a group of the memory. {advice}")
        group, first = groups[name]
        if isinstance(group, OneOf):
            slots.append(_Slot(name, len(group.values), first, False))
        else:
            slots += [_Slot(name, 2, first + i, True) for i in range(size_of(group))]
    if len(flat.factors) == 1 < len(names) and all(isinstance(groups[n][0], str) for n in names):
        firsts = [slot.first_clip for slot in slots]
        # Labels say which clip is which, so these may be named in any order.
        labels = flat.factors[0].labels
        if not isinstance(labels, range) and translation.places(names, labels):
            firsts.sort()
        if any(b != a + 1 for a, b in itertools.pairwise(firsts)):
            raise ValueError(
                f"{option} are {checks.brief(names)}; to stand for the values of {flat.name}, "
                "list them next to each other and in this order in the memory's layers"
            )
        return [_Slot(f"{names[0]}, ...", len(names), firsts[0], False)]
    return slots


def _order(clips: ClipNames, slot: _Slot, factor: spaces.Factor) -> list[int] | None:
    """Return each clip's place among the factor's labels, or None if that is its own."""
    labels = factor.labels
    group = clips.groups[slot.name][0] if slot.name in clips.groups else None
    if isinstance(labels, range) or (isinstance(group, OneOf) and group.values == labels):
        return None
    whole = list(map(clips.name, range(slot.first_clip, slot.first_clip + slot.size)))
    values = [name.removeprefix(f"{slot.name if group else factor.name}=") for name in whole]
    if factor.is_column:
        labels = [str(label).removeprefix(f"{factor.name}=") for label in labels]
    if (order := translation.places(values, labels)) is not None:
        return None if order == sorted(order) else order
    # Bins have no names of their own, so a group may call them "low" and "high".
    is_binned = factor.cuts is not None or (factor.is_column and "<" in str(labels[0]))
    ours, theirs = (all(map(translation.is_numeral, each)) for each in (values, labels))
    # Where both have numbers, these are names too, unless the group only counts.
    is_numbered = ours != theirs or values == list(map(str, range(len(values))))
    if is_binned or is_numbered or translation.only_fill_in(values, labels):
        return None
    raise ValueError(
        f"group {slot.name!r} has the values {checks.brief(values)}, but {factor.name} has the "
        f"labels {checks.brief(labels)}; give the group those labels, in any order, or numbers"
    )
