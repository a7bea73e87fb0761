"""An action space as the heads of an additive memory."""

import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from meps import _core
from meps._encoding import labels, masks, numbers, spaces
from meps._graph.clips import ClipSet
from meps._util import checks
from meps._util.attributes import Immutable

Choice: TypeAlias = tuple[int, ...]
"""An action, as one head of each part."""

MAX_LISTED = 2**16
NO_MASK = np.zeros((1, 0), np.uint8)
"""For the calls of the core that take a mask for each row."""


class Factors(Immutable):
    """An action as a row of integers. Each component of a Box takes one of a few levels."""

    def __init__(self, space: gym.Space[Any], levels: int | None) -> None:
        boxes = [each for each in spaces.leaves(space) if isinstance(each, gym.spaces.Box)]
        if levels is not None and not boxes:
            raise ValueError("action_bins is given, but the actions are not continuous")
        reals = sum(box.low.size for box in boxes)
        if reals > _core.max_heads:
            raise ValueError(f"an action has {reals:,} numbers; offer fewer through a wrapper")
        count = levels or (7 if reals == 1 else 5)
        bins = [each for box in boxes for each in _bins(box, count)]
        self.flat = spaces.flatten(space, "action", bins or None)
        self.is_discrete = isinstance(space, gym.spaces.Discrete)
        if (total := sum(factor.size for factor in self.flat.factors)) > _core.max_heads:
            raise ValueError(
                f"the action space has {total:,} values, and a value agent takes up to "
                f"{_core.max_heads:,}; offer fewer, or split the choice with MultiDiscrete"
            )

    def described(self) -> list[tuple[int, int, bool]]:
        """Return what the core needs to know: start, size and is ordered."""
        return [(f.start, f.size, f.cuts is not None) for f in self.flat.factors]

    def flags(self, mask: Any, reader: labels.Labels) -> bytes:
        """Return 1 or 0 for each value of each factor, or nothing for no mask."""
        if mask is None:
            return b""
        if self.is_discrete and masks.is_valid(mask, self.flat.factors[0].size):
            return mask.tobytes()  # type: ignore[no-any-return]
        pairs = zip(self.flat.factors, map(set, reader.masked(mask)), strict=True)
        return bytes(at not in left_out for factor, left_out in pairs for at in range(factor.size))


def _bins(box: gym.spaces.Box, count: int) -> Iterator[Any]:
    """The levels are the bins' centres, and the outer ones lie on the bounds."""
    for low, high in zip(*(each.ravel().tolist() for each in spaces.bounds_of(box)), strict=True):
        if max(-low, high) >= float(np.finfo(np.float32).max):
            raise ValueError(
                f"the action space {checks.brief(box)} is unbounded, and a value agent chooses "
                "among levels between the bounds; give it bounds, as "
                "gymnasium.wrappers.TransformAction can"
            )
        is_whole = box.dtype is not None and box.dtype.kind != "f"
        if low == high or (is_whole and high - low < count):
            yield int(high - low) + 1
        else:
            half = (high - low) / (count - 1) / 2
            edges = np.linspace(low - half, high + half, count + 1)
            # A Box of integers rounds down.
            yield edges + is_whole / 2


class Heads(Immutable):
    """The core joins factors into parts, and each combination within a part is a head."""

    def __init__(self, factors: Factors, of_parts: Sequence[tuple[int, int]]) -> None:
        self._flat, self._of_parts = factors.flat, of_parts
        every, self._levels = self._flat.factors, numbers.levels(self._flat)
        self._offsets: list[tuple[int, ...]] = []
        self.parts: list[range] = []
        self.clips: list[ClipSet] = []
        names = [[self._clip(at, n) for n in range(f.size)] for at, f in enumerate(every)]
        for first, end in of_parts:
            combined = list(itertools.product(*(range(f.size) for f in every[first:end])))
            self.parts.append(range(len(self._offsets), len(self._offsets) + len(combined)))
            self._offsets += combined
            self.clips += map(frozenset, itertools.product(*names[first:end]))
        self._names = names
        self.reader = labels.Labels(self._flat, lambda at: dict(enumerate(names[at])))

    def _clip(self, at: int, offset: int) -> str:
        factor = self._flat.factors[at]
        if factor.cuts is None:
            return factor.clip(offset)
        level = self._levels[at][offset]
        span = factor.bounds[1] - factor.bounds[0]
        digits = 4 + int(math.log10(max(abs(level) / span, 1))) if span else 6
        return f"{factor.name}={level if abs(level) > 1e-9 * span else 0:.{digits}g}"

    def clip_names(self) -> list[str]:
        """In the order of the action space."""
        return list(itertools.chain.from_iterable(self._names))

    def __len__(self) -> int:
        return len(self._offsets)

    def key(self, choice: Choice) -> Hashable:
        return self._flat.key(self.row(choice))

    def named(self, choice: Choice) -> ClipSet:
        return frozenset().union(*(self.clips[head] for head in choice))

    def row(self, choice: Choice) -> list[int]:
        """Return the action as the core does: an integer for each factor."""
        return self._flat.row_at(n for head in choice for n in self._offsets[head])

    def allowed(self, flags: NDArray[np.uint8]) -> NDArray[np.bool_]:
        """Return, by row and head, what rows of `Factors.flags` allow."""
        if not flags.shape[1]:
            return np.ones((len(flags), len(self)), bool)
        starts = np.cumsum([0, *(factor.size for factor in self._flat.factors)])
        return np.hstack(
            [
                flags[:, starts[first:end] + np.array(self._offsets[part.start : part.stop])].all(2)
                for part, (first, end) in zip(self.parts, self._of_parts, strict=True)
            ]
        )

    def distances(self, actions: Sequence[Any]) -> NDArray[np.float64]:
        """Return how far each head lies from each action, from 0 to 1 for each of its factors."""
        flat = self._flat
        given = np.array([flat.numbers(action) for action in actions], float)
        by_factor = []
        for at, factor in enumerate(flat.factors):
            if factor.cuts is None:
                offsets = np.array([factor.offset(number) for number in given[:, at].tolist()])
                by_factor.append(offsets[:, None] != np.arange(factor.size))
            else:
                levels = np.array(self._levels[at])
                span = factor.bounds[1] - factor.bounds[0] or 1
                by_factor.append(abs(given[:, at, None].clip(*factor.bounds) - levels) / span)
        return np.stack(
            [
                sum(by_factor[at][:, n] for at, n in enumerate(self._offsets[head], first))
                for part, (first, _) in zip(self.parts, self._of_parts, strict=True)
                for head in part
            ],
            axis=1,
            dtype=float,
        )

    def count(self, allowed: NDArray[Any]) -> int:
        return math.prod(int(np.count_nonzero(allowed[part])) for part in self.parts)

    def choices(self, allowed: NDArray[Any]) -> Iterator[Choice]:
        if (count := self.count(allowed)) > MAX_LISTED:
            raise ValueError(
                f"there are {count:,} actions, and at most {MAX_LISTED:,} can be listed; "
                "explain() shows the best one and its neighbours"
            )
        return itertools.product(*([at for at in part if allowed[at]] for part in self.parts))

    def matching(self, action: Any) -> NDArray[np.bool_]:
        """Return which heads fit an action, its key, or the names of some of its clips."""
        if isinstance(action, str | set | frozenset | list) and (
            not action or labels.is_words(action)
        ):
            words = [action] if isinstance(action, str) else action
            wanted = dict(at for word in words for at in self.reader.places("the action", word))
        else:
            row = self._flat.encode_key(self.reader.value(action))
            wanted = dict(enumerate(map(spaces.Factor.offset, self._flat.factors, row)))
        return np.array(
            [
                all(wanted.get(at, n) == n for at, n in enumerate(self._offsets[head], first))
                for part, (first, _) in zip(self.parts, self._of_parts, strict=True)
                for head in part
            ]
        )
