"""Confidence intervals of a mean over runs."""

import numpy as np
from numpy.typing import NDArray


def margin(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return half the width of Student's 95% interval for the mean over the first axis.

    It needs at least two values.

    >>> float(margin(np.array([1.0, 2.0, 3.0, 4.0, 5.0])).round(3))
    1.963
    """
    # Imported late, as it is slow to load.
    from scipy.special import stdtrit

    count = len(values)
    return np.asarray(stdtrit(count - 1, 0.975) * values.std(axis=0, ddof=1) / np.sqrt(count))
