"""Chooses among lists of rules, and tunes their thresholds, by what they earn."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from meps._additive.design import Design
from meps._additive.lines import Line, Lines, as_core
from meps._base.runs import Floats
from meps._distillation.episodes import Episodes
from meps._distillation.fitting import tidied

_PAIRS = 8
"""Of opposite changes, in each generation."""
_SPREAD = 0.2
"""Of the first changes, in standard deviations of the observable."""
_GENERATIONS = 12


class Race:
    """Each method gets the number of steps that it may spend."""

    def __init__(self, design: Design, episodes: Episodes, steps_of_a_seed: float) -> None:
        self._design, self._episodes, self._steps_of_a_seed = design, episodes, steps_of_a_seed
        self._heats = 0

    def _heat(self, field: Sequence[Lines], steps: float) -> Floats:
        """Return the returns by list and episode, on seeds that are new and the same for all."""
        self._heats += 1
        seeds = max(round(steps / len(field) / self._steps_of_a_seed), 1)
        before, stream = self._episodes.steps, f"heat {self._heats}"
        cores = (as_core(self._design, each) for each in field)
        returns = np.array([self._episodes.play(core, stream, seeds).returns for core in cores])
        self._steps_of_a_seed = (self._episodes.steps - before) / len(field) / seeds
        return returns

    def best(self, field: Sequence[Lines], steps: float) -> Lines:
        """Halve the field until one is left. Of equals, the shortest wins."""
        field = sorted(dict.fromkeys(field), key=size)
        heats, sums = math.ceil(math.log2(len(field))), np.zeros(len(field))
        for _ in range(heats):
            sums += self._heat(field, steps / heats).sum(1)
            kept = np.sort(np.argsort(-sums, kind="stable")[: (len(field) + 1) // 2])
            field, sums = [field[at] for at in kept], sums[kept]
        return field[0]

    def tuned(self, lines: Lines, scales: Floats, steps: float, seed: int) -> list[Lines]:
        """Return the stations of an evolution strategy on the thresholds.

        It moves to a weighted mean of the better half, and so averages out what luck has added.
        """
        movable = list(self._thresholds(lines))
        if not movable:
            return []
        random, stations = np.random.default_rng(seed), []
        units = np.array([scales[lines[line].tail[at].observable] for line, at, _ in movable])
        shift = np.zeros(len(movable))
        generations = int(min(_GENERATIONS, steps / (2 * _PAIRS * self._steps_of_a_seed)))
        weights = np.log(_PAIRS + 0.5) - np.log(np.arange(1, _PAIRS + 1))
        for generation in range(generations):
            spread = _SPREAD * 0.4 ** (generation / generations)
            changes = random.normal(0, spread, (_PAIRS, len(movable)))
            changes = np.concatenate([changes, -changes])
            field = [_moved(lines, movable, (shift + each) * units, units) for each in changes]
            means = self._heat(field, steps / generations).mean(1)
            # Equals share their weights, so that a plateau gives no drift.
            by_rank = np.concatenate([weights / weights.sum(), np.zeros(_PAIRS)])
            ranked = np.sort(means)[::-1]
            shift += np.array([by_rank[ranked == each].mean() for each in means]) @ changes
            stations.append(_moved(lines, movable, shift * units, units))
        return stations

    def _thresholds(self, lines: Lines) -> Iterator[tuple[int, int, str]]:
        for number, line in enumerate(lines):
            for at, each in enumerate(line.tail):
                if self._design.observations.factors[each.observable].cuts is not None:
                    sides = ("low", "high")
                    yield from ((number, at, s) for s in sides if math.isfinite(getattr(each, s)))


def size(lines: Lines) -> int:
    return len(lines) + sum(len(line.tail) for line in lines)


def _moved(
    lines: Lines, movable: Sequence[tuple[int, int, str]], changes: Floats, units: Floats
) -> Lines:
    tails = [list(line.tail) for line in lines]
    for (number, at, side), change, unit in zip(movable, changes.tolist(), units, strict=True):
        if abs(change) > unit / 100:
            digits = -math.floor(math.log10(unit / 10))
            moved = round(getattr(tails[number][at], side) + change, digits) + 0.0
            tails[number][at] = tails[number][at]._replace(**{side: moved})
    return tidied(
        Line(tuple(tail), line.choice)
        for tail, line in zip(tails, lines, strict=True)
        if all(new.low < new.high or new == old for new, old in zip(tail, line.tail, strict=True))
    )
