"""What the functions share: tests of their arguments, and loops over any number of axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import is_row_major, trusted


def normalised(axis: Any, ndim: int) -> Any:
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def is_integer(x: Any) -> bool:
    """A `bool` is not: NumPy takes it as a mask, as a number or not at all."""
    return isinstance(x, (int, np.integer)) and not isinstance(x, bool)


def weak_or_array(x: Any) -> Any:
    """A Python number, which adapts to the dtype of other operands, or else NumPy's form of `x`."""
    return x if type(x) in (bool, int, float, complex) else np.asarray(x)[()]


def as_vector(a: Any) -> Any:
    """Like `np.ravel`, but a strided vector is not copied."""
    return flat_if_no_axis(np.atleast_1d(a), None)[0]


def require_in_bounds(indices: Any, size: int) -> None:
    if np.count_nonzero((indices < -size) | (indices >= size)):
        raise IndexError(f"an index is out of bounds for an axis of size {size}")


def with_item(items: Any, position: Any, item: Any) -> Any:
    return (*items[:position], item, *items[position + 1 :])


def key_along(axis: Any, key: Any) -> Any:
    """The subscript that applies `key` to one axis."""
    return (*(slice(None),) * axis, key)


def flat_if_no_axis(array: Any, axis: Any) -> tuple[Any, Any]:
    if axis is None:
        return (array if array.ndim == 1 else array.ravel()), 0
    return array, normalised(axis, array.ndim)


def inexact(dtype: Any) -> Any:
    return dtype if dtype.kind in "fc" else np.dtype(np.float64)


def is_real(array: Any) -> bool:
    return bool(array.dtype.kind != "c")


@trusted
def mapped(function: Any, array: Any, dtype: Any) -> Any:
    """`function` of each element, in a new row-major array, or else of the only one."""
    if array.ndim == 0:
        return dtype.type(function(array[()]))
    result = np.empty(array.shape, dtype)
    for at in np.ndindex(array.shape):
        result[at] = function(array[at])
    return result


def can_reduce(array: Any, axis: Any) -> bool:
    """Whether `reduced` gives its result the layout that NumPy does."""
    return axis is None or (is_integer(axis) and (array.ndim < 3 or is_row_major(array)))


@trusted
def reduced(function: Any, array: Any, axis: Any, dtype: Any, keepdims: Any) -> Any:
    """`function` of each vector along `axis`."""
    source, along = flat_if_no_axis(array, axis)
    if source.ndim == 1:
        value = dtype.type(function(source))
        return np.full((1,) * array.ndim, value) if keepdims else value
    vectors = np.moveaxis(source, along, -1)
    result = np.empty(vectors.shape[:-1], dtype)
    for at in np.ndindex(result.shape):
        result[at] = function(vectors[at])
    return np.expand_dims(result, along) if keepdims else result
