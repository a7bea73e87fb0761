"""Numbers that are easy to read."""

import math


def roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits in (low, high], and of those the most central.

    >>> roundest(0.0123, 0.031), roundest(-0.2, 0.7), roundest(0.0, 1.0)
    (0.02, 0.0, 1.0)
    """
    if low < 0 <= high or not low < high:
        return min(max(0.0, low), high)
    first = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(first, first + 16):
        for near in (round(low / 2 + high / 2, digits), round(high, digits)):
            if low < near <= high:
                return near
    return high
