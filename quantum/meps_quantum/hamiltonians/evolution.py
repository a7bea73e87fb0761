"""A state over time, read by the names of clips."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from meps._graph.clips import names_in
from meps_quantum.arrays import Complexes, Floats
from meps_quantum.hamiltonians.sectors import Sector

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_LINES = 7


@dataclass(frozen=True, eq=False, repr=False)
class Evolution:
    """A quantum state over time, which you can read by the names of clips.

    You do not make one: `Hamiltonian.evolve` and `Hamiltonian.read` return it.

    Attributes:
        times: The times at which the state is known.
        probabilities: The probabilities, by time and state of `Hamiltonian.basis`.
        states: The amplitudes in the same shape, or None if the states are mixed.
    """

    _index: Callable[[Any], int]
    _sector: Sector
    times: Floats
    probabilities: Floats
    states: Complexes | None

    def __repr__(self) -> str:
        times, states = self.probabilities.shape
        return f"<Evolution of {states:,} states at {times:,} times>"

    def probability(self, configuration: Any) -> Floats:
        """Return the probability of finding exactly one configuration.

        Args:
            configuration: The excited clips, as `Hamiltonian.index` takes them.

        Returns:
            An array with one probability for each time.
        """
        return self.probabilities[:, self._index(configuration)]

    def occupation(self, clip: str) -> Floats:
        """Return the mean number of excitations on a clip.

        Args:
            clip: The clip's name.

        Returns:
            An array with one number for each time.
        """
        return self.probabilities @ self._sector.occupation(clip)

    def plot(self, clips: Iterable[str] | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the occupation of some clips over time.

        Args:
            clips: The names of the clips. The default is the seven most occupied.
            ax: The Matplotlib axes to draw on. By default new ones are made.

        Returns:
            The axes.
        """
        # Imported late: Matplotlib is slow to load.
        from meps.plot.curves import named_lines

        chosen = self._most_occupied() if clips is None else names_in("clips", clips)
        lines = {clip: self.occupation(clip) for clip in chosen}
        return named_lines(self.times, lines, "Time", "Mean occupation", ax)

    def _most_occupied(self) -> list[str]:
        clips, starts = self._sector.core.excitations()
        shares = np.repeat(self.probabilities.sum(axis=0), np.diff(starts).astype(np.intp))
        totals = np.bincount(clips, shares)
        most = np.argsort(-totals, kind="stable")[:_DEFAULT_LINES]
        name = self._sector.graph.names.name
        return [name(int(clip)) for clip in sorted(most) if totals[clip] > 1e-6 * totals.max()]
