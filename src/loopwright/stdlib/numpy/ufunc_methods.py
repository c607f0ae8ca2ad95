"""The methods `at`, `reduce` and `accumulate` of a ufunc, which is their first argument."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.arrays import require_writable
from loopwright.stdlib.intrinsics import each, is_row_major, may_overlap, seldom, trusted
from loopwright.stdlib.numpy.axes import is_integer, normalised, require_in_bounds, with_item


def _is_binary(ufunc: Any) -> bool:
    return bool(ufunc.nin == 2 and ufunc.nout == 1 and ufunc.signature is None)


def _keeps_type(ufunc: Any, array: Any) -> bool:
    """Whether it takes two elements to a third, and works in their own type."""
    is_binary = _is_binary(ufunc) and array.ndim > 0 and is_row_major(array)
    return bool(is_binary and array.dtype.kind in "iuf" and _result_of(ufunc, array) == array.dtype)


def _result_of(ufunc: Any, array: Any) -> Any:
    if array.dtype.kind == "f" and ufunc in _BITWISE:
        return None
    return ufunc(array[(slice(0),) * array.ndim], array[(slice(0),) * array.ndim]).dtype


_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.gcd, np.lcm)
#: NumPy's vector loops do not reduce these one element after another.
_SPECIAL = (np.power, np.arctan2)


def reduce(
    ufunc: Any, /, array: Any, axis: Any = 0, dtype: Any = None, *, keepdims: Any = False
) -> Any:
    x = np.asarray(array)
    if ufunc is np.add or ufunc is np.multiply:
        return (np.sum if ufunc is np.add else np.prod)(x, axis, dtype, keepdims=keepdims)
    if dtype is not None:
        return NotImplemented
    if ufunc is np.maximum or ufunc is np.minimum:
        return (np.max if ufunc is np.maximum else np.min)(x, axis, keepdims=keepdims)
    if ufunc is np.logical_and or ufunc is np.logical_or:
        return (np.all if ufunc is np.logical_and else np.any)(x, axis, keepdims=keepdims)
    if (
        ufunc in _SPECIAL
        or not (is_integer(axis) and _keeps_type(ufunc, x))
        or keepdims is not False
    ):
        return NotImplemented
    return folded(ufunc, np.moveaxis(x, axis, -1), ufunc.identity)


@trusted
def folded(ufunc: Any, vectors: Any, identity: Any) -> Any:
    """The reduction along the last axis, from left to right."""
    result = np.empty(vectors.shape[:-1], vectors.dtype)
    has_identity = identity is not None
    if has_identity:
        result[...] = np.array(identity).astype(vectors.dtype)
    elif not vectors.shape[-1]:
        raise ValueError("zero-size array to a reduction which has no identity")
    for at in np.ndindex(result.shape):
        total = result[at] if has_identity else vectors[*at, 0]
        for place in range(0 if has_identity else 1, vectors.shape[-1]):
            total = ufunc(total, vectors[*at, place])
        result[at] = total
    return result if result.ndim else result[()]


@trusted
def accumulate(ufunc: Any, /, array: Any, axis: Any = 0, dtype: Any = None) -> Any:
    x = np.asarray(array)
    if not (is_integer(axis) and x.ndim):
        return NotImplemented
    if ufunc is np.add or ufunc is np.multiply:
        return (np.cumsum if ufunc is np.add else np.cumprod)(x, axis, dtype)
    if dtype is not None or ufunc in _SPECIAL or not _keeps_type(ufunc, x):
        return NotImplemented
    along, result = normalised(axis, x.ndim), np.empty(x.shape, x.dtype)
    for start in np.ndindex(with_item(x.shape, along, min(x.shape[along], 1))):
        result[start] = total = x[start]
        for place in range(1, x.shape[along]):
            result[with_item(start, along, place)] = total = ufunc(
                total, x[with_item(start, along, place)]
            )
    return result


def _apart(given: Any, target: Any) -> Any:
    """`given` as an array, copied if the updates of `target` could change it."""
    array = np.asarray(given)
    return array.copy() if seldom(may_overlap(array, target)) else array


def _checked(index: Any, target: Any, axis: int) -> Any:
    """The indices for one axis. NumPy checks all their bounds before the first update."""
    places = _apart(np.asarray(index, np.intp), target)
    require_in_bounds(places, target.shape[axis])
    return places


def _common_shape(places: Any) -> Any:
    total = places[0]
    for indices in places[1:]:
        for m, n in zip(total.shape[::-1], indices.shape[::-1], strict=False):
            if m != n and m != 1 and n != 1:
                raise IndexError("shape mismatch: indexing arrays could not be broadcast together")
        total = total + indices
    return total.shape


def at(ufunc: Any, a: Any, indices: Any, b: Any = None, /) -> Any:
    keys = indices if isinstance(indices, tuple) else (indices,)
    if not isinstance(a, np.ndarray) or b is None or not 0 < len(keys) <= a.ndim:
        return NotImplemented
    if not _is_binary(ufunc):
        return NotImplemented
    if ufunc is np.power and a.dtype.kind == "i":
        return NotImplemented  # What a negative exponent leaves behind is up to NumPy.
    for key in keys:
        if not (is_integer(key) or (isinstance(key, np.ndarray) and key.dtype.kind in "iu")):
            return NotImplemented
    values, rest = _apart(b, a), a.shape[len(keys) :]
    if values.ndim > np.ndim(keys[0]) + len(rest) or np.result_type(a, values).kind != a.dtype.kind:
        return NotImplemented
    places = each(lambda axis: _checked(keys[axis], a, axis), range(len(keys)))
    shape = _common_shape(places)
    stretched = each(lambda each: np.broadcast_to(each, shape), places) if places[1:] else places
    require_writable(a)
    _update(ufunc, a, stretched, np.broadcast_to(values, (*shape, *rest)))
    return None


@trusted
def _wrapped(index: Any, size: int) -> int:
    return int(index) + (size if index < 0 else 0)


@trusted
def _update(ufunc: Any, a: Any, places: Any, values: Any) -> None:
    axes = range(len(places))
    for which in np.ndindex(places[0].shape):
        head = each(lambda axis: _wrapped(places[axis][which], a.shape[axis]), axes)  # noqa: B023
        for rest in np.ndindex(a.shape[len(places) :]):
            a[*head, *rest] = ufunc(a[*head, *rest], values[*which, *rest]).astype(a.dtype)
