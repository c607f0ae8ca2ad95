"""Conversions between arrays and sequences whose lengths are known only at run time."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import refuse

_NUMBERS = (int, float, complex, np.generic)


def from_sequence(items: Any, dtype: Any) -> Any:
    """`np.array(items, dtype)`. With no `dtype`, an empty list gives floats."""
    if not len(items):
        return np.empty(0, dtype)
    shape = _shape(items[0])
    result = np.empty((len(items), *shape), common_zero(items).dtype if dtype is None else dtype)
    for at, item in enumerate(items):
        if _shape(item) != shape:
            raise ValueError("setting an array element with a sequence: the shape is inhomogeneous")
        result[at] = item
    return result


def from_items(items: Any, count: int, dtype: Any) -> Any:
    if dtype != np.float64 and not count:
        return np.empty(0)
    result, at = np.empty(count, dtype), 0
    for item in items:
        result[at] = item
        at += 1  # noqa: SIM113
    return result


def last_of(items: Any) -> Any:
    """The last item in a tuple, or `None`. Its inferred type covers all the items."""
    last = None
    for item in items:
        last = (item,)
    return last


def _shape(item: Any) -> Any:
    if isinstance(item, _NUMBERS):
        return ()
    if isinstance(item, np.ndarray):
        return item.shape
    if not isinstance(item, (list, tuple, range, deque)):
        refuse("An array can only be made of numbers", "keep these in a list")
    return (len(item), *_shape(item[0])) if len(item) else (0,)


def common_zero(item: Any) -> Any:
    """A NumPy scalar of the type to which all the numbers in `item` are promoted."""
    if isinstance(item, _NUMBERS):
        return np.dtype(type(item)).type(0)
    if isinstance(item, np.ndarray):
        return item.dtype.type(0)
    if not len(item):
        return np.float64(0)
    zero = common_zero(item[0])
    for part in item:
        zero = zero + common_zero(part)
    return zero


def require_writable(array: Any) -> None:
    """Raise NumPy's `ValueError` for a read-only array, by storing into none of its elements."""
    array[None][:0] = 0


def as_index(array: Any) -> Any:
    if array.dtype != np.float64:
        return array
    if array.size:
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return array.astype(np.int64)


def as_list(array: Any) -> Any:
    return [as_list(part) for part in array] if array.ndim else array.item()
