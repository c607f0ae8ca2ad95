"""Arrays put together from others, and cut apart: `concatenate`, the stacks, `insert`, `split`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from loopwright.stdlib.arrays import common_zero
from loopwright.stdlib.intrinsics import each, extended, is_carried, is_row_major, trusted
from loopwright.stdlib.numpy.axes import (
    as_vector,
    flat_if_no_axis,
    is_integer,
    key_along,
    normalised,
    with_item,
)
from loopwright.stdlib.overloads import replaces


@trusted
def copy_into(target: Any, source: Any, axis: Any, start: Any) -> None:
    for at in np.ndindex(source.shape):
        target[with_item(at, axis, start + at[axis])] = source[at]


def _joined(parts: Any, axis: Any) -> Any:
    """The concatenation of a tuple or a list of arrays."""
    return _copied(
        parts, axis, isinstance(parts, tuple) and len(parts) > 1 and is_carried(parts[0])
    )


def _copied(parts: Any, axis: Any, may_grow: bool) -> Any:
    if not len(parts):
        raise ValueError("need at least one array to concatenate")
    first, length, start = parts[0], 0, 0
    if not first.ndim:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    along = normalised(axis, first.ndim)
    for part in parts:
        if not is_row_major(part):
            return NotImplemented
    for part in parts:
        if part.ndim != first.ndim or with_item(part.shape, along, 0) != with_item(
            first.shape, along, 0
        ):
            raise ValueError("the arrays must have equal sizes, except along the axis of joining")
        length += part.shape[along]
    # Promotion is not associative: int8, uint16 and float32 together give float32.
    dtype = np.result_type(*parts) if isinstance(parts, tuple) else common_zero(parts).dtype
    if may_grow and along == 0 and dtype == first.dtype:
        result, start, parts = extended(np.ascontiguousarray(first), length), len(first), parts[1:]
    else:
        result = np.empty(with_item(first.shape, along, length), dtype)
    for part in parts:
        if part.ndim == result.ndim:
            copy_into(result, part, along, start)
            start += part.shape[along]
    return result


def _is_sequence(arrays: Any) -> bool:
    return isinstance(arrays, (tuple, list))


@replaces(np.concatenate)
def _concatenate(arrays: Any, /, axis: Any = 0) -> Any:
    if not _is_sequence(arrays):
        return NotImplemented
    if axis is not None:
        return _joined(each(np.asarray, arrays), axis)
    for part in arrays:
        if not isinstance(part, (np.ndarray, np.generic, list, tuple)):
            return NotImplemented  # Python's numbers adapt to the dtype of the others.
    return _joined(each(np.ravel, arrays), 0)


@replaces(np.append)
def _append(arr: Any, values: Any, axis: Any = None) -> Any:
    if axis is None:
        return _joined((as_vector(arr), as_vector(values)), 0)
    return _joined((np.asarray(arr), np.asarray(values)), axis)


@replaces(np.atleast_1d)
def _atleast_1d(a: Any, /) -> Any:
    x = np.asarray(a)
    return x if x.ndim else x[None]


@replaces(np.atleast_2d)
def _atleast_2d(a: Any, /) -> Any:
    x = _atleast_1d(a)
    return x if x.ndim > 1 else x[None]


@replaces(np.atleast_3d)
def _atleast_3d(a: Any, /) -> Any:
    x = _atleast_2d(a)
    return x if x.ndim > 2 else x[:, :, None]


def _as_columns(a: Any) -> Any:
    x = _atleast_1d(a)
    return x if x.ndim > 1 else x[:, None]


def _stacked(arrays: Any, shaped: Any, axis: Any) -> Any:
    return _joined(each(shaped, arrays), axis) if _is_sequence(arrays) else NotImplemented


replaces(np.vstack)(lambda tup: _stacked(tup, _atleast_2d, 0))
replaces(np.dstack)(lambda tup: _stacked(tup, _atleast_3d, 2))
replaces(np.column_stack)(lambda tup: _stacked(tup, _as_columns, 1))


@replaces(np.stack)
def _stack(arrays: Any, axis: Any = 0) -> Any:
    return _stacked(arrays, lambda a: np.expand_dims(np.asarray(a), axis), axis)


@replaces(np.hstack)
def _hstack(tup: Any) -> Any:
    if not _is_sequence(tup):
        return NotImplemented
    parts = each(_atleast_1d, tup)
    if not len(parts):
        raise ValueError("need at least one array to concatenate")
    return _joined(parts, 0) if parts[0].ndim == 1 else _joined(parts, 1)


def _place(index: Any, size: int, room: int) -> int:
    at = operator.index(index)
    if not -size <= at < size + room:
        raise IndexError(f"index {at} is out of bounds for an axis of size {size}")
    return at + size if at < 0 else at


@replaces(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    source, along = flat_if_no_axis(np.asarray(arr), axis)
    if not is_integer(obj) or not is_row_major(source):
        return NotImplemented
    at, given = _place(obj, source.shape[along], 1), np.asarray(values, source.dtype)
    new = np.moveaxis(given[(*(None,) * max(source.ndim - given.ndim, 0), ...)], 0, along)
    count = new.shape[along]
    result = np.empty(with_item(source.shape, along, source.shape[along] + count), source.dtype)
    result[key_along(along, slice(at, at + count))] = new
    copy_into(result, source[key_along(along, slice(at))], along, 0)
    copy_into(result, source[key_along(along, slice(at, None))], along, at + count)
    return result


def _is_mask(items: list[Any]) -> bool:
    return all(isinstance(item, (bool, np.bool_)) for item in items)


@replaces(np.delete)
def _delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    source, along = flat_if_no_axis(np.asarray(arr), axis)
    size = source.shape[along]
    if is_integer(obj) and is_row_major(source):
        at = _place(obj, size, 0)
        result = np.empty(with_item(source.shape, along, size - 1), source.dtype)
        copy_into(result, source[key_along(along, slice(at))], along, 0)
        copy_into(result, source[key_along(along, slice(at + 1, None))], along, at)
        return result
    if along or not is_row_major(source) or not isinstance(obj, (list, slice, np.ndarray)):
        return NotImplemented
    if isinstance(obj, np.ndarray) and (obj.dtype.kind not in "iu" or not obj.ndim):
        return NotImplemented
    if isinstance(obj, list) and 0 < len(obj) != size and _is_mask(obj):
        raise ValueError("a mask must have the length of the axis")
    keeps = np.ones(size, bool)
    keeps[obj] = False
    return source[keeps]


@replaces(np.array_split)
def _array_split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if not isinstance(ary, np.ndarray) or not -ary.ndim <= axis < ary.ndim:
        return NotImplemented
    along, parts, start = axis % ary.ndim, [], 0
    if np.ndim(indices_or_sections) == 0:
        count = int(indices_or_sections)
        if count <= 0:
            raise ValueError("number sections must be larger than 0.")
        size, longer = divmod(ary.shape[along], count)
        ends = [size * at + min(at, longer) for at in range(1, count)]
    else:
        ends = [operator.index(end) for end in indices_or_sections]
    for end in [*ends, ary.shape[along]]:
        parts.append(ary[key_along(along, slice(start, end))])
        start = end
    return parts


@replaces(np.split)
def _split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if not isinstance(ary, np.ndarray) or not -ary.ndim <= axis < ary.ndim:
        return NotImplemented
    if np.ndim(indices_or_sections) == 0 and ary.shape[axis] % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return _array_split(ary, indices_or_sections, axis)


def _replace_split(function: Any, axis: int, least_ndim: int) -> None:
    @replaces(function)
    def split(ary: Any, indices_or_sections: Any) -> Any:
        if not isinstance(ary, np.ndarray) or ary.ndim < least_ndim:
            return NotImplemented
        return _split(ary, indices_or_sections, axis if ary.ndim > 1 else 0)


_replace_split(np.hsplit, axis=1, least_ndim=1)
_replace_split(np.vsplit, axis=0, least_ndim=2)
_replace_split(np.dsplit, axis=2, least_ndim=3)
