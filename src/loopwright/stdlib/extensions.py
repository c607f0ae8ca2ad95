"""The small functions that Numba adds to those of NumPy and Python."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import count_bits, each


def cross2d(a: Any, b: Any) -> Any:
    """The scalar cross products of vectors in the plane, which lie along the last axis."""
    u, v = np.asarray(a), np.asarray(b)
    if u.shape[-1] != 2 or v.shape[-1] != 2:
        raise ValueError("`cross2d` takes vectors of two elements")
    return np.asarray(u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0])


def _width(x: Any) -> int:
    return int(8 * np.dtype(type(x)).itemsize)


def _word(x: Any) -> int:
    return int(np.asarray(x).astype(np.int64)[()])


def leading_zeros(x: Any) -> Any:
    """Within the width of the integer's type, which is also that of the result."""
    return type(x)(0 if x < 0 else count_bits("ctlz", _word(x)) - 64 + _width(x))


def trailing_zeros(x: Any) -> Any:
    word = np.int64(_word(x))
    return type(x)(min(count_bits("ctpop", int(~word & (word - 1))), _width(x)))


def tuple_setitem(items: tuple[Any, ...], index: int, value: Any) -> Any:
    """A copy with `value` at `index`."""
    return each(lambda at: value if at == index else items[at], range(len(items)))


def to_fixed_tuple(array: Any, length: int) -> Any:
    """The first elements of a vector."""
    return each(lambda at: array[at], range(length))
