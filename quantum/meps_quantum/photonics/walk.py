"""Several photons through one interferometer."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meps import _core
from meps._util import checks
from meps._util.attributes import Checked
from meps_quantum import arrays
from meps_quantum.arrays import Counts, Floats
from meps_quantum.photonics import matrices, programs
from meps_quantum.photonics.mesh import Mesh
from meps_quantum.photonics.programs import BACKENDS, Backend, Pattern

NEVER = 1e-14
"""A probability that rounding cannot tell from 0."""
MAX_WORK = 10**12
"""Multiplications of one call: some minutes."""
MAX_COUNTS = 2**30
"""In one array of patterns or samples."""
MAX_DICT = 2**20
_QUICK = 10**8
_MAX_COEFFICIENTS = 2**18


class PhotonWalk(Checked):
    """Photons that enter an interferometer together, and are counted at its outputs.

    A *pattern* is the number of photons in each mode.

    Args:
        interferometer: A `Mesh`, or a unitary whose entry [m, j] leads from input j to output m.
        inputs: The pattern that enters.
        loss: The probability that a photon is lost, which is the same for all paths.
        overlap: The inner product of the internal states of photons from different modes. It is 1
            if they are indistinguishable, and its square is the Hong-Ou-Mandel visibility.
        herald: A dictionary from some output modes to the count that each must show. All
            probabilities and samples are conditional on it. By default there is no condition.
        backend: ``"native"``, or ``"strawberryfields"`` to take every probability from its Fock
            engine.

    Raises:
        ValueError: If the matrix is not unitary, the pattern does not fit it, the herald asks for
            more photons than enter, or the walk is too large for the backend.

    Example:
        >>> splitter = Mesh([(np.pi / 4, 0)])
        >>> PhotonWalk(splitter, [1, 1], overlap=0.5).distribution()
        {(2, 0): 0.312..., (1, 1): 0.37..., (0, 2): 0.312...}
    """

    def __init__(
        self,
        interferometer: Mesh | ArrayLike,
        inputs: Sequence[int],
        *,
        loss: float = 0.0,
        overlap: float = 1.0,
        herald: Mapping[int, int] | None = None,
        backend: Backend = "native",
    ) -> None:
        self._mesh = interferometer if isinstance(interferometer, Mesh) else None
        if self._mesh:
            self._unitary = self._mesh.unitary
        else:
            self._unitary = matrices.unitary("the interferometer", interferometer)
        self._modes = len(self._unitary)
        self._inputs = self._pattern("inputs", inputs)
        self._count = sum(self._inputs)
        if self._count > _core.max_photons:
            raise ValueError(
                f"inputs has {self._count:,} photons; the limit is {_core.max_photons}"
            )
        self._loss = checks.number("loss", loss, 0, 1)
        self._overlap = checks.number("overlap", overlap, 0, 1)
        if not isinstance(herald, Mapping | None):
            raise TypeError(f"herald is {checks.brief(herald)}; give a dict from mode to count")
        self._herald = {
            checks.whole("a mode of the herald", mode, 0, self._modes - 1): checks.whole(
                "a count of the herald", count, 0
            )
            for mode, count in (herald or {}).items()
        }
        if sum(self._herald.values()) > self._count:
            raise self._never_fires(f"it asks for more than the {self._count} photons that enter")
        self._backend = checks.choice("backend", backend, BACKENDS)
        if backend == "strawberryfields":
            programs.require_small(self._modes, self._count, 'use backend="native"')

    def __repr__(self) -> str:
        return f"<PhotonWalk of {self._count} photons in {self._modes:,} modes>"

    def probabilities(self) -> Floats:
        """Return an array with the probability of each of the `patterns`.

        Raises:
            ValueError: If the patterns are too many to list, or the herald never fires.
        """
        if not self._herald:
            return self._listed
        kept = self._listed[self._heralded]
        return kept / self._firing(float(kept.sum()))

    def patterns(self) -> Counts:
        """Return all possible output patterns, as an array of shape (patterns, modes).

        They ascend by the photons lost, then by the last mode's count, and so on to the first.

        Raises:
            ValueError: If they are too many to list.
        """
        return self._all_patterns[self._heralded] if self._herald else self._all_patterns

    def distribution(self) -> dict[Pattern, float]:
        """Return a dictionary from each output pattern to its probability.

        Raises:
            ValueError: If there are more than :math:`2^{20}` patterns, or the herald never fires.
        """
        self._require_listable(_core.max_patterns)
        if (size := len(self.patterns()) if self._herald else self._size) > MAX_DICT:
            raise ValueError(
                f"{size:,} patterns are too many for a dict; use probabilities() and patterns(), "
                "or sample()"
            )
        patterns = map(tuple, self.patterns().tolist())
        return dict(zip(patterns, self.probabilities().tolist(), strict=True))

    def probability(self, pattern: Sequence[int]) -> float:
        """Compute the exact probability of one pattern, even where all would be too many to list.

        For n photons the cost is :math:`2^n` or more, and up to :math:`4^n` if ``overlap`` is below
        1.

        Args:
            pattern: The number of photons in each output mode.

        Returns:
            The probability, given the herald.

        Raises:
            ValueError: If the herald never fires, or the work would exceed 1e12 multiplications.
        """
        counts = self._pattern("pattern", pattern)
        firing = self._firing(self.herald_probability())
        if sum(counts) > self._count or any(counts[m] != n for m, n in self._herald.items()):
            return 0.0
        lost = self._count - sum(counts)
        # A call from Python costs as much as some ten thousand multiplications.
        work = math.comb(self._count, lost) * (sum(counts) * 2 ** sum(counts) + 10**4)
        if self._overlap < 1 or self._lists_sooner(work):
            return self._detected(dict(enumerate(counts))) / firing
        if not (chance := self._loss**lost * (1 - self._loss) ** sum(counts)):
            return 0.0
        self._require_work("this probability", work, "estimate it from samples")
        return chance * self._from_any_survivors(counts) / firing

    def herald_probability(self) -> float:
        """Return the probability that a shot passes the herald. Its inverse is a sample's cost."""
        return self._herald_probability

    def sample(self, shots: int, *, seed: int | None = None) -> Counts:
        """Draw output patterns from the exact distribution, even where they are too many to list.

        For n photons, each draw then costs :math:`2^n` or more.

        Args:
            shots: The number of patterns to draw, all of which pass the herald.
            seed: The seed of the random numbers. By default it comes from the operating system.

        Returns:
            An array of shape (shots, modes).

        Raises:
            ValueError: If the herald never fires, or the work would exceed 1e12 multiplications.
        """
        shots = checks.whole("shots", shots, 0, MAX_COUNTS // self._modes)
        seed = checks.seed_or_entropy(seed)
        tries = 1 / self._firing(self.herald_probability())
        interfering = self._count if self._overlap else 1
        work = tries * (interfering * 2**interfering + self._modes * self._count**2)
        if self._lists_sooner(max(work, _QUICK) if self._herald else work):
            chances = self.probabilities()
            drawn = np.random.default_rng(seed).choice(
                len(chances), shots, p=chances / chances.sum()
            )
            return self.patterns()[drawn]
        self._require_work(f"{shots:,} samples", shots * work, "ask for fewer")
        counts = self._photons().sample(list(self._herald.items()), shots, seed)
        return counts.view(np.int8).reshape(shots, self._modes)

    def program(self) -> Any:
        """Return a Strawberry Fields program for its Fock engine, with no measurement.

        The engine's ``cutoff_dim`` must be the number of photons plus 1. The herald is not part of
        the program, so select its outcomes afterwards.

        Raises:
            ValueError: If ``overlap`` is below 1, or the walk is too large for the engine.
        """
        self._require_indistinguishable()
        advice = "blackbird() and Mesh.program() export any size"
        programs.require_small(self._modes, self._count, advice, mixed=self._loss > 0)
        stages = (programs.ket(self._inputs), self._gates(), programs.losses(self._loss))
        return programs.circuit(self._modes, *stages)

    def blackbird(self) -> str:
        """Return the sources, gates, loss and detectors as Blackbird text, at any size.

        The herald is not part of it, so select its outcomes afterwards.

        Raises:
            ValueError: If ``overlap`` is below 1.
        """
        self._require_indistinguishable()
        stages = (programs.sources(self._inputs), self._gates(), programs.losses(self._loss))
        return programs.blackbird(programs.circuit(self._modes, *stages, programs.detectors))

    def _pattern(self, name: str, counts: Any) -> Pattern:
        if not checks.is_list(counts) or len(counts) != self._modes:
            raise ValueError(
                f"{name} is {checks.brief(counts)}; give the number of photons in each of the "
                f"{self._modes:,} modes"
            )
        return tuple(checks.whole(f"a count in {name}", count, 0) for count in counts)

    def _photons(self, rows: Any = slice(None)) -> _core.Photons:
        inputs = np.repeat(range(self._modes), self._inputs).tolist()
        return _core.Photons(self._unitary[rows], inputs, self._loss, self._overlap)

    def _from_any_survivors(self, counts: Pattern) -> float:
        """Sum the pattern's probability over each set of so many indistinguishable photons."""
        rows, photons = (np.repeat(range(self._modes), each) for each in (counts, self._inputs))
        matrix, total = self._unitary[rows], 0.0
        for columns in itertools.combinations(photons.tolist(), len(rows)):
            norm = math.prod(math.factorial(columns.count(mode)) for mode in set(columns))
            total += abs(_core.permanent(matrix[:, list(columns)])) ** 2 / norm
        return total / math.prod(map(math.factorial, counts))

    def _gates(self) -> programs.Gates:
        return (
            programs.mesh(self._mesh.parameters)
            if self._mesh
            else programs.interferometer(self._unitary)
        )

    @property
    def _size(self) -> int:
        return math.comb(self._modes + (self._loss > 0) + self._count - 1, self._count)

    @functools.cached_property
    def _listing_work(self) -> float:
        """One product of polynomials for each set of photons that may be in the shared state."""
        sets = np.ones(self._count + 1)
        if 0 < (1 - self._loss) * self._overlap < 1:
            parts = (np.ones(count + 1) for count in self._inputs if count)
            sets = functools.reduce(np.convolve, parts, np.ones(1))
        return sum(n * (k + 1) * math.comb(self._modes + k, k) for k, n in enumerate(sets.tolist()))

    def _lists_sooner(self, work: float) -> bool:
        """Whether to read an answer off the whole distribution, rather than do this work."""
        fits = self._size <= min(_core.max_patterns, MAX_COUNTS // self._modes)
        return self._backend == "strawberryfields" or (fits and self._listing_work <= work)

    def _require_listable(self, limit: int) -> None:
        if self._size > limit:
            raise ValueError(
                f"{self._count} photons in {self._modes:,} modes have {self._size:,} patterns, and "
                f"no backend lists more than {limit:,}; the native sample() and probability() "
                "need no list"
            )

    def _require_work(self, what: str, work: float, advice: str) -> None:
        if work > MAX_WORK:
            raise ValueError(
                f"{what} of {self._count} photons in {self._modes:,} modes would take more than "
                f"{MAX_WORK:.0e} multiplications; {advice}"
            )

    @functools.cached_property
    def _all_patterns(self) -> Counts:
        self._require_listable(min(_core.max_patterns, MAX_COUNTS // self._modes))
        flat = _core.patterns(self._modes, self._count, self._loss > 0)
        return arrays.frozen(flat.view(np.int8).reshape(-1, self._modes))

    @functools.cached_property
    def _listed(self) -> Floats:
        """With no herald."""
        if self._backend == "strawberryfields":
            found = programs.distribution(self._gates(), self._inputs, self._loss, self._overlap)
            patterns = map(tuple, self._all_patterns.tolist())
            return arrays.frozen(np.array([found.get(pattern, 0.0) for pattern in patterns]))
        self._require_listable(_core.max_patterns)
        self._require_work("the distribution", self._listing_work, "use sample()")
        return arrays.frozen(self._photons().distribution())

    def _showing(self, counts: Mapping[int, int]) -> NDArray[np.bool_]:
        return np.asarray((self._all_patterns[:, list(counts)] == list(counts.values())).all(1))

    @functools.cached_property
    def _heralded(self) -> NDArray[np.bool_]:
        return self._showing(self._herald)

    @functools.cached_property
    def _herald_probability(self) -> float:
        return self._detected(self._herald) if self._herald else 1.0

    def _detected(self, counts: Mapping[int, int]) -> float:
        """Return the probability that these modes show these counts, whatever the others do."""
        coefficients = math.prod(count + 1 for count in counts.values())
        terms = 1 + sum(map(bool, counts.values()))
        work = 2**self._count * self._count * terms * (self._count + coefficients)
        if self._lists_sooner(work):
            return float(self._listed[self._showing(counts)].sum())
        work = work if coefficients <= _MAX_COEFFICIENTS else max(work, 2 * MAX_WORK)
        advice = f"estimate it from samples{' with no herald' if self._herald else ''}"
        self._require_work("this probability", work, advice)
        detection = _core.Detection(range(len(counts)), list(counts.values()))
        return self._photons(list(counts)).probabilities([detection])[0]

    def _firing(self, probability: float) -> float:
        if probability < NEVER:
            raise self._never_fires(f"its probability is below {NEVER:g}; ask for other counts")
        return probability

    def _never_fires(self, cause: str) -> ValueError:
        return ValueError(f"the herald {checks.brief(self._herald)} never fires: {cause}")

    def _require_indistinguishable(self) -> None:
        if self._overlap < 1:
            raise ValueError(
                f"overlap is {self._overlap:g}, but the photons of one Strawberry Fields program "
                "are indistinguishable; export a walk with overlap=1, or the mesh alone"
            )
