"""Elements read or written by their positions, or by a condition: `take`, `put` and their kin."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from loopwright.stdlib.arrays import require_writable
from loopwright.stdlib.intrinsics import each, is_row_major, may_overlap, seldom
from loopwright.stdlib.numpy.axes import (
    as_vector,
    flat_if_no_axis,
    normalised,
    require_in_bounds,
    weak_or_array,
)
from loopwright.stdlib.overloads import replaces

_MODES = ("raise", "wrap", "clip")


@replaces(np.flatnonzero)
def _flatnonzero(a: Any) -> Any:
    return np.nonzero(as_vector(a))[0]


@replaces(np.argwhere)
def _argwhere(a: Any) -> Any:
    x = np.asarray(a)
    if x.ndim == 1:
        return np.nonzero(x)[0][:, None]
    return np.stack(np.nonzero(x)).T if x.ndim else NotImplemented


def _position(index: Any, size: int, mode: str) -> Any:
    """An index after `wrap` or `clip`. With `raise`, the subscript that uses it checks it."""
    at = int(index.astype(np.intp))
    return at if mode == "raise" else at % size if mode == "wrap" else min(max(at, 0), size - 1)


def _indices(indices: Any) -> Any:
    """The indices as an array of integers, or `None` for an array of another kind."""
    if isinstance(indices, np.ndarray):
        return indices if indices.dtype.kind in "iu" else None
    return np.asarray(indices, np.intp)


@replaces(np.take)
def _take(a: Any, indices: Any, axis: Any = None, *, mode: Any = "raise") -> Any:
    source, along = flat_if_no_axis(np.atleast_1d(a), axis)
    places, size = _indices(indices), source.shape[along]
    if places is None or mode not in _MODES:
        return NotImplemented
    before, after = source.shape[:along], source.shape[along + 1 :]
    result = np.empty((*before, *places.shape, *after), source.dtype)
    if size == 0 and result.size:
        raise IndexError("cannot do a non-empty take from an empty axes.")
    if size == 0 and mode != "raise":
        return result if result.ndim else result[()]
    for head in np.ndindex(before):
        for middle in np.ndindex(places.shape):
            place = _position(places[middle], max(size, 1), mode)
            result[*head, *middle] = source[*head, place]
    return result if result.ndim else result[()]


def _is_contiguous(array: Any) -> bool:
    """`flags.c_contiguous` of an array that is not empty."""
    step = array.itemsize
    for size, stride in zip(array.shape[::-1], array.strides[::-1], strict=False):
        if size != 1 and stride != step:
            return False
        step *= size
    return True


@replaces(np.put)
def _put(a: Any, ind: Any, v: Any, mode: Any = "raise") -> Any:
    given = _indices(ind)
    if given is None or mode not in _MODES or not isinstance(a, np.ndarray):
        return NotImplemented
    if given.dtype == np.uint64:
        return NotImplemented
    require_writable(a)
    if a.size == 0 and given.size:
        raise IndexError("cannot replace elements of an empty array")
    new = np.asarray(v, a.dtype)
    places, values, which = given.flatten(), new.flatten(), 0
    # NumPy then stores into a copy, which it discards at the first bad index.
    is_atomic = not _is_contiguous(a) or may_overlap(a, new) or may_overlap(a, given)
    if mode == "raise" and seldom(is_atomic) and len(values):
        require_in_bounds(places, a.size)
    for place in places[: len(places) if len(values) else 0]:
        a.flat[_position(place, a.size, mode)] = values[which]
        which = which + 1 if which + 1 < len(values) else 0
    return None


def _key_along_axis(shape: Any, indices: Any, axis: Any) -> Any:
    def part(at: int) -> Any:
        if at == axis:
            return indices
        return np.arange(shape[at])[(slice(None), *(None,) * (len(shape) - 1 - at))]

    return each(part, range(len(shape)))


@replaces(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: Any) -> Any:
    source, along = flat_if_no_axis(arr, axis)
    if indices.ndim != source.ndim or indices.dtype.kind not in "iu":
        return NotImplemented
    return source[_key_along_axis(source.shape, indices, along)]


@replaces(np.put_along_axis)
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> Any:
    if axis is None or indices.ndim != arr.ndim or indices.dtype.kind not in "iu":
        return NotImplemented
    arr[_key_along_axis(arr.shape, indices, normalised(axis, arr.ndim))] = values
    return None


@replaces(np.compress)
def _compress(condition: Any, a: Any, axis: Any = None) -> Any:
    mask = np.asarray(condition)
    return np.take(a, np.nonzero(mask)[0], axis) if mask.ndim == 1 else NotImplemented


replaces(np.extract)(lambda condition, arr: np.take(arr, np.flatnonzero(condition)))


@replaces(np.putmask)
def _putmask(a: Any, /, mask: Any, values: Any) -> Any:
    chosen, given = np.asarray(mask), np.asarray(values)
    if not isinstance(a, np.ndarray):
        return NotImplemented
    if chosen.ndim != a.ndim or not np.can_cast(given.dtype, a.dtype) or given.ndim:
        return NotImplemented
    if chosen.size != a.size:
        raise ValueError("putmask: mask and data must be the same size")
    a[chosen.reshape(a.shape) != 0] = given[()]
    return None


@replaces(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    masks, choices = each(np.asarray, condlist), each(weak_or_array, choicelist)
    if not (
        isinstance(masks, tuple) and isinstance(choices, tuple) and 0 < len(masks) == len(choices)
    ):
        return NotImplemented
    # Python's numbers are weak in choosing the dtype, but are then cast as arrays, and so wrap.
    dtype = np.result_type(*choices, weak_or_array(default))
    result = np.asarray(default).astype(dtype)
    for mask, choice in zip(masks[::-1], each(np.asarray, choices[::-1]), strict=False):
        if mask.dtype != bool or not (is_row_major(mask) and is_row_major(choice)):
            return NotImplemented
        if dtype.kind == "u" and choice.dtype.kind == "i":
            raise TypeError("cannot cast a signed choice to an unsigned dtype")
        result = np.where(mask, choice.astype(dtype, copy=False), result)
    return result


@replaces(np.unravel_index)
def _unravel_index(indices: Any, shape: Any) -> Any:
    if not isinstance(indices, (int, np.integer)) or not isinstance(shape, tuple):
        return NotImplemented
    rest, places = int(indices), ()
    for size in each(operator.index, shape[::-1]):
        if size <= 0:
            raise ValueError("the shape has no elements")
        rest, places = rest // size, (np.intp(rest % size), *places)  # type: ignore[assignment]
    if rest:
        raise ValueError("index is out of bounds for the shape")
    return places
