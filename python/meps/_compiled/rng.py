"""The `rng` that a user's functions get. The same code runs compiled and in Python.

It draws from the task's own xoshiro256++ stream, whose four words it changes in place.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import (
    intrinsic,
    models,
    overload_attribute,
    overload_method,
    register_jitable,
    register_model,
)
from numpy import uint64

_LAYERS, _TAIL, _AREA = 256, 3.6541528853610088, 0.00492867323399
"""Of Marsaglia and Tsang's ziggurat: where its tail begins, and the area of a layer."""


def _layer_ends() -> Any:
    ends = [_AREA * math.exp(_TAIL**2 / 2), _TAIL]
    while len(ends) < _LAYERS:
        ends.append(math.sqrt(-2 * math.log(_AREA / ends[-1] + math.exp(-(ends[-1] ** 2) / 2))))
    return np.array([*ends, 0.0])


_ENDS = _layer_ends()
_HEIGHTS = np.exp(-(_ENDS**2) / 2)


@register_jitable(forceinline=True)
def _bits(words: Any) -> Any:
    a, b, c, d = words[0], words[1], words[2] ^ words[0], words[3] ^ words[1]
    total = a + words[3]
    words[0], words[1] = a ^ d, b ^ c
    words[2], words[3] = c ^ (b << uint64(17)), (d << uint64(45)) | (d >> uint64(19))
    return ((total << uint64(23)) | (total >> uint64(41))) + a


@register_jitable
def _uniform(words: Any) -> float:
    return float(np.int64(_bits(words) >> uint64(11))) * 2.0**-53


@register_jitable(forceinline=True)
def _below(words: Any, bound: Any) -> int:
    """Lemire's method on the upper half of a word, which serves all usual bounds."""
    count = uint64(bound)
    if bound < 2**32:
        while True:
            product = (_bits(words) >> uint64(32)) * count
            low = product & uint64(0xFFFFFFFF)
            if low >= count or low >= (uint64(2**32) - count) % count:
                return int(np.int64(product >> uint64(32)))
    while True:
        word = _bits(words)
        if word >= (uint64(0) - count) % count:
            return int(np.int64(word % count))


@register_jitable
def _normal(words: Any) -> float:
    while True:
        word = _bits(words)
        layer = np.int64(word & uint64(_LAYERS - 1))
        x = (float(np.int64(word >> uint64(11))) * 2.0**-52 - 1) * float(_ENDS[layer])
        if abs(x) < _ENDS[layer + 1]:
            return x
        if layer > 0:
            height = _HEIGHTS[layer] + _uniform(words) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
            if height < math.exp(-x * x / 2):
                return x
            continue
        while True:
            beyond = -math.log(1 - _uniform(words)) / _TAIL
            if -2 * math.log(1 - _uniform(words)) > beyond * beyond:
                return math.copysign(_TAIL + beyond, x)


class Rng:
    """The methods give one number each, and take the arguments of NumPy's `Generator`."""

    def __init__(self, words: Sequence[int]) -> None:
        self.words = np.array(words, uint64)

    def random(self) -> float:
        return _uniform(self.words)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * _uniform(self.words)

    def standard_normal(self) -> float:
        return _normal(self.words)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * _normal(self.words)

    def exponential(self, scale: float = 1.0) -> float:
        return -scale * math.log(1 - _uniform(self.words))

    def integers(self, low: int, high: int | None = None) -> int:
        first = 0 if high is None else int(low)
        end = int(low) if high is None else int(high)
        if end - first <= 0:
            raise ValueError("rng.integers has no number to draw")
        return first + _below(self.words, end - first)


METHODS = [name for name in vars(Rng) if name[0] != "_"]


class _RngType(types.Type):  # type: ignore[misc]
    """Compiled, it is only the address of the words, so that passing it costs nothing."""


RNG, WORDS = _RngType("rng"), types.CPointer(types.uint64)
register_model(_RngType)(models.OpaqueModel)


def _cast(source: Any, target: Any) -> Any:
    def typed(context: Any, value: Any) -> Any:
        def lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), lowered

    return intrinsic(typed)


as_rng, _as_words = _cast(WORDS, RNG), _cast(RNG, WORDS)
overload_attribute(_RngType, "words")(lambda self: lambda self: _as_words(self))


def _compile_method(name: str) -> None:
    method = getattr(Rng, name)

    # numba reads the defaults from this one's signature.
    @functools.wraps(method)
    def implementation(*arguments: Any, **options: Any) -> Any:
        return method

    overload_method(_RngType, name, jit_options={"forceinline": True})(implementation)


for _name in METHODS:
    _compile_method(_name)
