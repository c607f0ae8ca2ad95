"""Tests of whole arrays and of their elements: `isclose`, `array_equal`, `nan_to_num`."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import is_small, trusted
from loopwright.stdlib.numpy.axes import weak_or_array
from loopwright.stdlib.overloads import replaces

#: A search for a difference tests a block of elements at a time, each this many times the last.
_GROWTH, _LARGEST_BLOCK = 16, 4096


def _inexact(x: Any) -> Any:
    if type(x) in (bool, int):
        return float(x)
    return x if type(x) in (float, complex) or x.dtype.kind in "fc" else x.astype(np.float64)


@replaces(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    x, y = weak_or_array(a), _inexact(weak_or_array(b))
    if not equal_nan:
        allowed = weak_or_array(atol) + weak_or_array(rtol) * abs(y)
        return (abs(x - y) <= allowed) & np.isfinite(y) | (x == y)
    return _isclose(x, y, rtol, atol) | (np.isnan(x) & np.isnan(y))


@trusted
def _holds_for(test: Any, x: Any, y: Any, start: int, stop: int) -> bool:
    misses = 0
    for at in range(start, stop):
        misses |= int(not test(x[at], y[at]))
    return not misses


@trusted
def _holds_everywhere(test: Any, x: Any, y: Any) -> bool:
    """Whether `test` holds elementwise for arrays of one shape. It stops soon after a failure."""
    if not x.ndim:
        return bool(test(x[()], y[()]))
    for row in np.ndindex(x.shape[:-1]):
        start, size, length = 0, 1, x.shape[-1]
        if is_small(length):
            if not _holds_for(test, x[row], y[row], 0, length):
                return False
            continue
        while start < length:
            stop = length if length - start < 4 * size else start + size
            if not _holds_for(test, x[row], y[row], start, stop):
                return False
            start, size = stop, min(size * _GROWTH, _LARGEST_BLOCK)
    return True


@replaces(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    x, y = weak_or_array(a), weak_or_array(b)
    if np.ndim(x) == np.ndim(y) > 0 == np.ndim(rtol) == np.ndim(atol) and x.shape == y.shape:
        return _holds_everywhere(lambda u, v: _isclose(u, v, rtol, atol, equal_nan), x, y)
    return bool(np.all(_isclose(x, y, rtol, atol, equal_nan)))


@replaces(np.array_equal)
def _array_equal(a1: Any, a2: Any, equal_nan: Any = False) -> Any:
    x, y = np.asarray(a1), np.asarray(a2)
    if x.ndim != y.ndim or x.shape != y.shape:
        return False
    return _holds_everywhere(lambda u, v: (u == v) | (bool(equal_nan) & (u != u) & (v != v)), x, y)


@replaces(np.nan_to_num)
def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    array = np.asarray(x)
    if array.dtype.kind != "f" or np.ndim(nan):
        return NotImplemented
    kind, limits = array.dtype.type, np.finfo(array.dtype)
    top, bottom = (
        limits.max if posinf is None else kind(posinf),
        limits.min if neginf is None else kind(neginf),
    )
    result = np.where(
        np.isnan(array),
        kind(nan),
        np.where(np.isinf(array), np.where(array > 0, top, bottom), array),
    )
    return result if array.ndim else result[()]


def _replace_infinity_test(function: Any, infinity: float) -> None:
    replaces(function)(lambda x: NotImplemented if np.iscomplexobj(x) else np.equal(x, infinity))


_replace_infinity_test(np.isposinf, np.inf)
_replace_infinity_test(np.isneginf, -np.inf)
