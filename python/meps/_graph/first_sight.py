"""The values of an observable that are not known in advance."""

from collections.abc import Iterable, Sequence
from typing import Any

from meps._util import checks

NEW = "(new)"
"""Names a value that has not been seen, in a question or for a frozen agent."""


class FirstSight(Sequence[str]):
    """The values of a `OneOf` group that cannot be listed in advance, such as words.

    A value becomes a clip when an agent first acts on it while it learns. Each agent keeps its own
    list. In a query, or for a frozen agent, an unseen value excites the clip ``NAME=(new)``, which
    has learned nothing.

    `Agent.for_env` sets this up where it is needed. In a memory of your own, combine it with
    ``Coupling(env, first_sight=True)``.

    Such an agent can be saved, explained, drawn, edited and taught, and its file holds the text
    that it has seen. It trains in Python, and cannot be pruned, transferred or made quantum. Its
    ``num_parameters`` counts the room for all values, but only those that have learned take up
    memory.

    Args:
        max_values: The most values that the group may come to hold. The agent raises ``ValueError``
            at one more.
        seen: The values that it holds from the start, as text.

    Raises:
        ValueError: If ``seen`` repeats a value, or has more than ``max_values``.
        TypeError: If ``seen`` holds anything but text.

    Example:
        >>> import meps
        >>> meps.OneOf("colour", meps.FirstSight(1000))
        OneOf(name='colour', values=FirstSight(1000), required=False)
    """

    def __init__(self, max_values: int = 100_000, *, seen: Iterable[str] = ()) -> None:
        self._most = checks.whole("max_values", max_values, 1, 2**24 - 2)
        self._labels = [NEW, *seen]
        self._places = {label: place for place, label in enumerate(self._labels)}
        if not all(isinstance(each, str) for each in self._labels):
            raise TypeError(f"seen is {checks.brief(self.seen)}; give text")
        if len(set(self.seen)) != len(self.seen) or len(self.seen) > self._most:
            raise ValueError(f"seen must hold up to {self._most:,} different values")

    @property
    def max_values(self) -> int:
        """The most values that the group may come to hold."""
        return self._most

    @property
    def seen(self) -> tuple[str, ...]:
        """The values that have clips, oldest first."""
        return tuple(self._labels[1:])

    @property
    def used(self) -> int:
        """The number of clips that have been made, with the one for new values.

        :meta private:
        """
        return len(self._labels)

    def place(self, label: str) -> int | None:
        """Return the place of a value, or None if it has not been seen.

        :meta private:
        """
        return self._places.get(label)

    def sight(self, name: str, label: str) -> int:
        """Return the place of a value, which gets one if it is new.

        :meta private:
        """
        if not (place := self._places.get(label)):
            if len(self._labels) > self._most:
                raise ValueError(
                    f"{name} has had {self._most:,} different values, which is all that the memory "
                    "has room for; make the agent with a larger max_values or smaller tails, or "
                    "freeze it"
                )
            place = self._places[label] = len(self._labels)
            self._labels.append(label)
        return place

    def __len__(self) -> int:
        return self._most + 1

    def __getitem__(self, at: Any) -> Any:
        place = range(len(self))[at]
        if isinstance(place, range):
            return list(map(self.__getitem__, place))
        return self._labels[place] if place < len(self._labels) else f"(unused {place})"

    def __repr__(self) -> str:
        return f"FirstSight({self._most})"
