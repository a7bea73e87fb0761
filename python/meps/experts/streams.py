"""Generated streams for trying out a hierarchy, like those of the ToyArchitecture paper."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from meps._util import checks
from meps.experts.arrays import Singles

__all__ = ["Pong", "Words", "circling_blob", "pong", "words"]


def circling_blob(*, size: int = 24, frames: int = 434, colour: bool = False) -> Singles:
    """Make a video of a soft spot that goes once around a circle.

    Args:
        size: The height and width of a frame, in pixels.
        frames: The number of frames.
        colour: Whether the frames have a last axis for red, green and blue.

    Returns:
        An array of shape (frames, size, size) or (frames, size, size, 3), with values from 0 to 1.
    """
    size, frames = checks.whole("size", size, 4, 512), checks.whole("frames", frames, 1, 4096)
    angles = np.linspace(0, 2 * np.pi, frames, endpoint=False)[:, None]
    axis = np.linspace(-1, 1, size)
    down, across = (np.exp(-(((axis - 0.6 * f(angles)) / 0.25) ** 2)) for f in (np.sin, np.cos))
    # The far tails would be subnormal numbers, which are slow to compute with.
    grey = np.round(down.astype(np.float32)[:, :, None] * across.astype(np.float32)[:, None], 6)
    if checks.flag("colour", colour):
        return grey[..., None] * np.array([1, 0.7, 0.2], np.float32)
    return grey


class Words(NamedTuple):
    """One loop of made-up words.

    You do not make one: `words` returns it.

    Attributes:
        observations: The symbol of each step as a one-hot vector.
        symbols: The number of the symbol of each step.
        onsets: The steps at which the words start.
    """

    observations: Singles
    symbols: NDArray[np.int64]
    onsets: NDArray[np.int64]


def words(*, gap: int = 2, count: int = 9, length: int = 4) -> Words:
    """Make one loop of words that share no symbols, and that each follow the same silence.

    Only a model whose memory spans the silence can know which word is next.

    Args:
        gap: The length of the silence, which consists of so many distinct symbols.
        count: The number of words.
        length: The number of symbols in a word.

    Returns:
        The loop as `Words`.

    Example:
        >>> words(gap=2, count=2, length=3).symbols.tolist()
        [0, 1, 2, 3, 4, 0, 1, 5, 6, 7]
    """
    gap, length = checks.whole("gap", gap, 0, 100), checks.whole("length", length, 1, 100)
    count = checks.whole("count", count, 1, 100)
    own = gap + np.arange(count * length).reshape(count, length)
    symbols = np.hstack([np.tile(np.arange(gap), (count, 1)), own]).ravel()
    one_hot = np.eye(gap + own.size, dtype=np.float32)[symbols]
    return Words(one_hot, symbols, gap + np.arange(count) * (gap + length))


class Pong(NamedTuple):
    """The frames of a game of Pong, with the true positions.

    You do not make one: `pong` returns it.

    Attributes:
        observations: An array of shape (steps, 7, 8), with six rows for the ball and one for the
            paddle.
        ball: The ball's cell at each step, from 0 to 47.
        paddle: The column of the paddle's left end at each step, from 0 to 5.
    """

    observations: Singles
    ball: NDArray[np.int64]
    paddle: NDArray[np.int64]


def pong(steps: int, *, seed: int | None = None) -> Pong:
    """Make a video of a bouncing ball, and of a paddle that wanders until the ball is near.

    Args:
        steps: The number of frames.
        seed: The seed of the random numbers. By default it comes from the operating system.

    Returns:
        The frames and positions as `Pong`.
    """
    steps = checks.whole("steps", steps, 0, 10**7)
    random = np.random.default_rng(checks.seed_or_entropy(seed))
    rows, columns, width = 6, 8, 3
    row, column, down, right, left_end = 0, int(random.integers(columns)), 1, 1, 0
    ball, paddle = np.zeros((2, steps), np.int64)
    for step, (wander, spin) in enumerate(random.integers([-1, 0], [2, 4], (steps, 2)).tolist()):
        ball[step], paddle[step] = row * columns + column, left_end
        down, right = (
            way if 0 <= at + way < end else -way
            for at, way, end in [(row, down, rows), (column, right, columns)]
        )
        # Now and then it leaves a wall straight, or it would keep to cells of one colour.
        column += 0 if spin == 0 and row in (0, rows - 1) else right
        row += down
        chase = int(np.sign(column - 1 - left_end))
        left_end = min(
            max(left_end + (chase if down > 0 and row > 2 else wander), 0), columns - width
        )
    pictures = np.zeros((steps, (rows + 1) * columns), np.float32)
    lit = np.column_stack([ball, rows * columns + paddle[:, None] + np.arange(width)])
    np.put_along_axis(pictures, lit, 1, axis=1)
    return Pong(pictures.reshape(steps, rows + 1, columns), ball, paddle)
