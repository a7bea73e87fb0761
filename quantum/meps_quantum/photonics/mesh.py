"""A programmable interferometer."""

import functools
import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from meps import _core
from meps._util import checks
from meps._util.attributes import Checked
from meps_quantum import arrays
from meps_quantum.arrays import Complexes, Floats
from meps_quantum.photonics import programs
from meps_quantum.photonics.matrices import MAX_MODES

_ANGLE_NOISE = 0.3
_BALANCED_MODES = 30


class Mesh(Checked):
    """A programmable interferometer, made of two-mode cells in as many layers as it has modes.

    Even layers have a cell on the modes (m, m + 1) for each even m, and odd layers for each odd m.
    In Strawberry Fields' terms, a cell is ``Rgate(phase)`` on mode m and then ``BSgate(angle, 0)``.
    A mesh cannot be changed.

    Args:
        parameters: A pair (angle, phase) in radians for each cell, layer by layer. A mesh of n
            modes has n (n - 1) / 2 cells.

    Raises:
        ValueError: If the number of pairs fits no mesh of 2 to 1,024 modes.
        TypeError: If the parameters are complex. Give a unitary straight to `PhotonWalk`.

    Example:
        >>> Mesh([(np.pi / 4, 0)]).unitary.real.round(3)
        array([[ 0.707, -0.707],
               [ 0.707,  0.707]])
    """

    def __init__(self, parameters: ArrayLike) -> None:
        if isinstance(parameters, np.ndarray) and parameters.dtype.kind == "c":
            raise TypeError("parameters is complex; a unitary goes straight to PhotonWalk")
        self._parameters = array = arrays.finite("parameters", parameters)
        self._modes = (1 + math.isqrt(1 + 4 * array.size)) // 2
        if array.shape != (math.comb(self._modes, 2), 2) or not 2 <= self._modes <= MAX_MODES:
            raise ValueError(
                f"parameters has the shape {array.shape}; give (angle, phase) for each of the "
                f"m (m - 1) / 2 cells of a mesh with m modes, from 2 to {MAX_MODES:,}"
            )

    @classmethod
    def random(cls, modes: int, *, seed: int | None = None) -> Self:
        """Make a mesh of roughly balanced beam splitters with uniformly random phases.

        Past 30 modes they lean towards crossing, so that light from the edges reaches the middle.

        Args:
            modes: The number of modes, from 2 to 1,024.
            seed: The seed of the random numbers. By default it comes from the operating system.

        Returns:
            The mesh.
        """
        cells = math.comb(checks.whole("modes", modes, 2, MAX_MODES), 2)
        # An environment with an equal seed must not get the same stream.
        random = np.random.default_rng(_core.member_seeds(checks.seed_or_entropy(seed), 0))
        # Light diffuses by tan(angle) sqrt(depth), which this keeps in step with the width.
        lean = math.sqrt(max(modes / _BALANCED_MODES, 1))
        angles = random.normal(math.atan(lean), _ANGLE_NOISE / lean, cells)
        return cls(np.column_stack([angles, random.uniform(0, 2 * np.pi, cells)]))

    @property
    def modes(self) -> int:
        """The number of modes."""
        return self._modes

    @property
    def parameters(self) -> Floats:
        """An array with the angle and the phase of each cell."""
        return self._parameters

    @functools.cached_property
    def unitary(self) -> Complexes:
        """The matrix whose entry [m, j] is a photon's amplitude from input j to output m."""
        rows = _core.Mesh(self._modes, self._parameters).rows(range(self._modes))
        return arrays.frozen(rows.reshape(self._modes, -1))

    def program(self) -> Any:
        """Return the gates alone as a Strawberry Fields program, at any size.

        `PhotonWalk.program` adds the photons.
        """
        return programs.circuit(self._modes, programs.mesh(self._parameters))

    def blackbird(self) -> str:
        """Return the gates alone in Blackbird, the circuit language of Strawberry Fields."""
        return programs.blackbird(self.program())

    def __repr__(self) -> str:
        return f"<Mesh of {self._modes:,} modes and {self._parameters.size:,} parameters>"
