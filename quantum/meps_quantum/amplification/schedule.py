"""How many Grover iterations each try takes, and what comes of them.

A state is prepared in which the wanted outcomes have the probability Q. After k iterations they
have sin²((2k + 1) asin √Q), and keep their ratios, as do the others. Each iteration depolarises
with some probability, and the outcome is then uniform.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meps._util import checks
from meps_quantum.amplification import circuit
from meps_quantum.arrays import Floats
from meps_quantum.photonics.programs import BACKENDS, Backend

ScheduleName: TypeAlias = Literal["random", "best"]
MAX_ITERATIONS = 2**16 - 1
_GROWTH = 1.2
"""Boyer, Brassard, Høyer and Tapp's factor. Any between 1 and 4/3 keeps the square root."""
_LIFETIMES = 1.5
"""With k uniform below m, the successes for each iteration peak near m = 1.5 coherence times."""


class Odds(NamedTuple):
    """How likely a wanted outcome is."""

    prepared: float
    depolarised: float


class Search(NamedTuple):
    """Tries, up to the first that succeeds or the last that is allowed."""

    tries: int
    iterations: int
    """Of all tries together."""
    succeeded: bool
    depolarised: bool
    """Whether the last try was."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schedule:
    schedule: ScheduleName
    max_iterations: int | None
    noise: float
    backend: Backend = "native"
    iteration_cost: int
    """Relative to a try with no iteration."""

    def checked(self) -> Self:
        checks.choice("schedule", self.schedule, ("random", "best"))
        checks.choice("backend", self.backend, BACKENDS)
        most = self.max_iterations
        most = None if most is None else checks.whole("max_iterations", most, 0, MAX_ITERATIONS)
        noise = checks.number("noise", self.noise, 0, 1)
        result = dataclasses.replace(self, max_iterations=most, noise=noise)
        if self.backend != "native" and (most is None or most > circuit.MAX_ON_ENGINE):
            raise ValueError(
                "Strawberry Fields runs one program for each number of iterations; give "
                f'max_iterations of up to {circuit.MAX_ON_ENGINE}, or use backend="native"'
            )
        return result

    @functools.cached_property
    def _bounds(self) -> NDArray[np.int64]:
        """By the failures so far, what k is drawn below. The last holds from then on."""
        most = MAX_ITERATIONS if self.max_iterations is None else self.max_iterations
        if self.noise > 0:
            lifetime = 0.0 if self.noise == 1 else -1 / math.log1p(-self.noise)
            most = int(min(most, _LIFETIMES * lifetime))
        count = math.ceil(math.log(most + 1, _GROWTH)) + 1
        return np.array([min(math.ceil(_GROWTH**n), most + 1) for n in range(count)])

    def iterations(self, odds: Odds, failures: int, uniform: float) -> int:
        """Return the k of the next try, given a number that is uniform on [0, 1)."""
        if self.schedule == "best":
            return self._best(odds)
        return int(uniform * self._bounds[min(failures, len(self._bounds) - 1)])

    def coherent(self, iterations: Any) -> Any:
        """Return the probability that none of the iterations depolarises."""
        return (1 - self.noise) ** iterations

    def amplified(self, prepared: float, iterations: Any) -> Any:
        """Return the probability of a wanted outcome, if none does."""
        if self.backend != "native":
            return np.vectorize(circuit.run_on_engine)(prepared, iterations)
        return np.sin((2 * iterations + 1) * math.asin(math.sqrt(prepared))) ** 2

    def success(self, odds: Odds, iterations: Any) -> Any:
        kept = self.coherent(iterations)
        return kept * self.amplified(odds.prepared, iterations) + (1 - kept) * odds.depolarised

    def attempt(self, odds: Odds, failures: int, uniform: Callable[[], float]) -> Search:
        """Draw one try."""
        iterations = self.iterations(odds, failures, uniform())
        depolarised = bool(uniform() >= self.coherent(iterations))
        chance = odds.depolarised if depolarised else self.amplified(odds.prepared, iterations)
        return Search(1, iterations, bool(uniform() < chance), depolarised)

    def search(
        self, odds: Odds, uniform: Callable[[], float], *, max_tries: int, failures: int = 0
    ) -> Search:
        """Draw a whole search. The first try mostly ends it, and is far quicker alone."""
        first = self.attempt(odds, failures, uniform)
        if first.succeeded or max_tries == 1:
            return first
        rest = self._search_in_bulk(odds, uniform, max_tries - 1, failures + 1)
        return rest._replace(tries=rest.tries + 1, iterations=rest.iterations + first.iterations)

    def _search_in_bulk(
        self, odds: Odds, uniform: Callable[[], float], max_tries: int, failures: int
    ) -> Search:
        random = np.random.default_rng(int(uniform() * 2**53))
        if self.schedule == "best" or self._bounds[-1] == 1:
            last = self.iterations(odds, failures, 0.0)
            waited = _geometric(float(self.success(odds, last)), random.random())
            tries = int(min(waited, max_tries))
            iterations, succeeded = tries * last, waited <= max_tries
        else:
            tries, iterations, succeeded = 0, 0, False
            while tries < max_tries and not succeeded:
                numbers = np.arange(tries, min(tries + min(64 + 4 * tries, 2**18), max_tries))
                drawn = random.integers(self._bounds.take(numbers + failures, mode="clip"))
                hits = random.random(len(drawn)) < self.success(odds, drawn)
                succeeded = bool(hits.any())
                drawn = drawn[: hits.argmax() + 1] if succeeded else drawn
                tries, iterations, last = tries + len(drawn), iterations + drawn.sum(), drawn[-1]
        ways = self._ways(odds, np.array([last]))[0, :, int(succeeded)]
        depolarised = bool(random.random() * ways.sum() < ways[1])
        return Search(tries, int(iterations), succeeded, depolarised)

    def endings(self, odds: Odds, max_tries: int) -> Floats:
        """Return the exact probabilities of a search's [depolarised, succeeded]."""
        ways = self._ways_by_try(odds)[:max_tries]
        successes = np.minimum(ways[:, :, 1].sum(axis=1), 1)
        visits = np.append(1.0, np.cumprod(1 - successes[:-1]))
        # The last kind of try repeats until the search ends, which is a geometric series.
        repeats, chance = max_tries - len(ways), float(successes[-1])
        reaches_last = visits[-1] * (1 - chance) ** repeats
        if 0 < chance < 1:
            visits[-1] *= -math.expm1((repeats + 1) * math.log1p(-chance)) / chance
        return np.column_stack([reaches_last * ways[-1, :, 0], visits @ ways[:, :, 1]])

    def _best(self, odds: Odds) -> int:
        """Return the k with the most successes for its cost. It lies before the first peak."""
        peak = math.pi / 4 / max(math.asin(math.sqrt(odds.prepared)), 1e-9)
        tried = np.arange(min(self._bounds[-1], int(peak) + 2))
        return int(np.argmax(self.success(odds, tried) / (1 + self.iteration_cost * tried)))

    def _ways(self, odds: Odds, iterations: NDArray[np.int64]) -> Floats:
        """Return for each k the probabilities of one try's [depolarised, succeeded]."""
        kept, hit = self.coherent(iterations), self.amplified(odds.prepared, iterations)
        ways = [kept * (1 - hit), kept * hit]
        ways += [(1 - kept) * (1 - odds.depolarised), (1 - kept) * odds.depolarised]
        return np.stack(ways, axis=-1).reshape(-1, 2, 2)

    def _ways_by_try(self, odds: Odds) -> Floats:
        """Return the same for each try of a search. The last holds from then on."""
        if self.schedule == "best":
            return self._ways(odds, np.array([self._best(odds)]))
        sums = self._ways(odds, np.arange(self._bounds[-1])).cumsum(axis=0)
        return np.asarray(sums[self._bounds - 1] / self._bounds[:, None, None])


def _geometric(chance: float, uniform: float) -> float:
    """Return the number of tries up to the first success, which may be infinite."""
    if not 1e-300 < chance < 1:
        return 1.0 if chance >= 1 else math.inf
    return float(np.floor(math.log1p(-uniform) / math.log1p(-chance))) + 1
