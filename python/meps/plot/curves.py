"""Learning curves."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


def mean_and_spread(
    axes: Axes,
    x: ArrayLike,
    mean: NDArray[np.float64],
    std: NDArray[np.float64],
    *,
    label: str,
    color: str,
) -> Axes:
    """Draw a mean as a line, in a band of one standard deviation."""
    axes.fill_between(x, mean - std, mean + std, color=color, alpha=0.2, linewidth=0)
    axes.plot(x, mean, color=color, label=label, linewidth=1.5)
    axes.margins(x=0)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes
