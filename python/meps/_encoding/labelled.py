"""A Discrete space whose values have names."""

import functools
from collections.abc import Iterable

import numpy as np
from gymnasium import spaces

from meps._util import checks


class Labelled(spaces.Discrete[np.int64]):
    """A ``Discrete`` space whose values have names.

    An agent names its clips by the labels. It also matches the labels by name, in whatever order a
    memory or another environment lists them. Other libraries take the space for plain integers.

    Args:
        labels: The name of each value, in order. They are kept as the attribute ``labels``.
        start: The integer that the first label stands for.

    Example:
        >>> import meps
        >>> meps.Labelled(["left", "right"]).values
        {'left': 0, 'right': 1}
    """

    def __init__(self, labels: Iterable[str], *, start: int = 0) -> None:
        self.labels = tuple(labels)
        super().__init__(len(self.labels), start=start)

    @functools.cached_property
    def values(self) -> dict[str, int]:
        """A dict from each label to the integer that it stands for."""
        return {label: value for value, label in enumerate(self.labels, int(self.start))}

    def __repr__(self) -> str:
        start = f", start={self.start}" if self.start else ""
        return f"Discrete({self.n}{start}) labelled {checks.brief(self.labels)}"
