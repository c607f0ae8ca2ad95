"""Searches in sorted vectors: `searchsorted`, `digitize` and `interp`."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.derivatives.primitives import with_derivatives
from loopwright.stdlib.intrinsics import seldom, trusted
from loopwright.stdlib.numpy.axes import is_real, mapped
from loopwright.stdlib.overloads import replaces

INTP, FLOAT = np.dtype(np.intp), np.dtype(np.float64)


@trusted
def count_leading(table: Any, is_before: Any) -> Any:
    """How many of the first entries satisfy `is_before`.

    Each step tests three entries at once and keeps a quarter, with no branch on the data.
    """
    first, count = 0, len(table)
    while count > 3:
        step, passed = count >> 2, 0
        for mark in (1, 2, 3):
            passed += int(is_before(table[first + mark * step - 1]))
        first, count = first + passed * step, count - 3 * step
    passed = 0
    for offset in (0, 1, 2):
        if offset < count:
            passed += int(is_before(table[first + offset]))
    return first + passed


def position(table: Any, key: Any, is_right: Any) -> Any:
    """Where `key` belongs in a table in the order of `np.sort`, which puts NaNs last."""
    if seldom(key != key):
        return len(table) if is_right else count_leading(table, lambda x: x == x)
    if is_right:
        return count_leading(table, lambda x: type(key)(x) <= key)
    return count_leading(table, lambda x: type(key)(x) < key)


@replaces(np.searchsorted)
def _searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    table, keys = np.asarray(a), np.asarray(v)
    dtype = np.result_type(table, keys)
    if table.ndim != 1 or dtype.kind == "c" or side not in ("left", "right") or sorter is not None:
        return NotImplemented
    return mapped(lambda key: position(table, dtype.type(key), side == "right"), keys, INTP)


@trusted
def _rises(edges: Any) -> Any:
    """Whether the edges increase rather than decrease. NumPy compares them as floats."""
    first = 1
    while first < len(edges) and float(edges[first]) == float(edges[0]):
        first += 1
    rises = first >= len(edges) or float(edges[0]) < float(edges[first])
    ups = downs = False
    for at in range(first, len(edges) - 1):
        ups |= float(edges[at]) < float(edges[at + 1])
        downs |= float(edges[at]) > float(edges[at + 1])
    if downs if rises else ups:
        raise ValueError("bins must be monotonically increasing or decreasing")
    return rises


@replaces(np.digitize)
def _digitize(x: Any, bins: Any, right: Any = False) -> Any:
    keys, edges = np.asarray(x), np.asarray(bins)
    dtype = np.result_type(keys, edges)
    if edges.ndim != 1 or dtype.kind == "c":
        return NotImplemented
    if _rises(edges):
        return mapped(lambda key: position(edges, dtype.type(key), not right), keys, INTP)
    rising = edges[::-1]
    return mapped(lambda key: len(edges) - position(rising, dtype.type(key), not right), keys, INTP)


@trusted
def _interpolated(x: Any, xs: Any, ys: Any, left: Any, right: Any) -> Any:
    last = len(xs) - 1
    at = max(count_leading(xs, lambda each: np.float64(each) <= x) - 1, 0)
    following = min(at + 1, last)
    x0, x1 = np.float64(xs[at]), np.float64(xs[following])
    y0, y1 = np.float64(ys[at]), np.float64(ys[following])
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    other = slope * (x - x1) + y1
    y = y if y == y else y0 if other != other and y0 == y1 else other
    y = y0 if at == last else with_derivatives(y0, y) if x == x0 else y
    y = x if x != x and last else y
    return right if x > np.float64(xs[last]) else left if x < np.float64(xs[0]) else y


@replaces(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    keys, xs, ys = np.asarray(x), np.asarray(xp), np.asarray(fp)
    if xs.ndim != 1 or ys.ndim != 1 or not (is_real(keys) and is_real(xs) and is_real(ys)):
        return NotImplemented
    if len(xs) == 0 or len(xs) != len(ys):
        raise ValueError("fp and xp must have the same length, which is not zero")
    below = np.float64(ys[0] if left is None else left)
    above = np.float64(ys[-1] if right is None else right)
    return mapped(lambda key: _interpolated(np.float64(key), xs, ys, below, above), keys, FLOAT)
