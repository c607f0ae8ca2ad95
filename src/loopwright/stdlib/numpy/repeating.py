"""Arrays made by repeating the elements of another: `repeat`, `tile`, `pad` and `meshgrid`."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import each, is_row_major, trusted
from loopwright.stdlib.numpy.axes import flat_if_no_axis, is_integer, with_item
from loopwright.stdlib.overloads import replaces

_COPYING_MODES = ("edge", "wrap", "reflect", "symmetric")
_NOT_GIVEN = object()


@trusted
def _repeat_each(result: Any, source: Any, counts: Any, axis: Any) -> None:
    for at in np.ndindex(source.shape[:axis]):
        start = 0
        for which in range(len(counts)):
            for place in range(start, start + int(counts[which])):
                for rest in np.ndindex(source.shape[axis + 1 :]):
                    result[*at, place, *rest] = source[*at, which, *rest]
            start += int(counts[which])


@replaces(np.repeat)
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    source, along = flat_if_no_axis(np.atleast_1d(a), axis)
    counts, shape = np.asarray(repeats), source.shape
    if counts.ndim > 1 or not np.can_cast(counts.dtype, np.intp):
        return NotImplemented
    if not counts.ndim:
        count = int(repeats)
        if count < 0 and shape[along]:
            raise ValueError("repeats may not contain negative values.")
        copies = np.empty((*shape[: along + 1], max(count, 0), *shape[along + 1 :]), source.dtype)
        copies[...] = np.expand_dims(source, along + 1)
        return copies.reshape(with_item(shape, along, shape[along] * count))
    counts, total = np.broadcast_to(counts, (shape[along],)), 0
    for count in counts:
        if count < 0:
            raise ValueError("repeats may not contain negative values.")
        total += int(count)
    result = np.empty(with_item(shape, along, total), source.dtype)
    _repeat_each(result, source, counts, along)
    return result


def _interleaved(first: Any, second: Any) -> Any:
    return (first[0], second[0], *_interleaved(first[1:], second[1:])) if first else ()


@replaces(np.tile)
def _tile(A: Any, reps: Any) -> Any:
    given = np.asarray(A)
    counts = each(operator.index, (reps,) if is_integer(reps) else reps)
    if not isinstance(counts, tuple) or not is_row_major(given):
        return NotImplemented
    ndim = max(given.ndim, len(counts))
    source, counts = (
        given[(*(None,) * (ndim - given.ndim), ...)],
        (1,) * (ndim - len(counts)) + counts,
    )
    copies = np.empty(_interleaved(counts, source.shape), source.dtype)
    copies[...] = source[(*(None, slice(None)) * ndim, ...)]
    return copies.reshape(each(lambda at: counts[at] * source.shape[at], range(ndim)))


def _source_of(at: int, size: int, mode: str) -> int:
    """Which element stands at a place beyond the ends."""
    if mode == "edge":
        return min(max(at, 0), size - 1)
    if mode == "wrap":
        return at % size
    if mode == "symmetric":
        return min(at % (2 * size), (-1 - at) % (2 * size))
    period = max(2 * size - 2, 1)
    return min(at % period, -at % period)


@trusted
def _fill_border(result: Any, axis: Any, start: int, size: int, mode: str, values: Any) -> None:
    shape = result.shape
    for at in np.ndindex(with_item(shape, axis, shape[axis] - size)):
        place = at[axis] if at[axis] < start else at[axis] + size
        if mode == "constant":
            result[with_item(at, axis, place)] = values[0] if place < start else values[1]
        else:
            source = start + _source_of(place - start, size, mode)
            result[with_item(at, axis, place)] = result[with_item(at, axis, source)]


@trusted
def _fill_middle(result: Any, source: Any, starts: Any) -> None:
    for at in np.ndindex(source.shape):
        result[each(lambda axis: starts[axis] + at[axis], range(source.ndim))] = source[at]  # noqa: B023


@replaces(np.pad)
def _pad(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = _NOT_GIVEN
) -> Any:
    source, given = np.asarray(array), np.asarray(pad_width)
    is_known = mode == "constant" or (mode in _COPYING_MODES and constant_values is _NOT_GIVEN)
    if not (is_known and source.ndim and is_row_major(source)) or given.dtype.kind != "i":
        return NotImplemented
    if constant_values is None:
        return NotImplemented
    fill = np.asarray(0 if constant_values is _NOT_GIVEN else constant_values)
    widths, values = (
        np.broadcast_to(given, (source.ndim, 2)),
        np.broadcast_to(fill, (source.ndim, 2)),
    )
    axes = tuple(range(source.ndim))
    starts, ends = (
        each(lambda at: int(widths[at, 0]), axes),
        each(lambda at: int(widths[at, 1]), axes),
    )
    if min(starts + ends) < 0:
        raise ValueError("index can't contain negative values")
    result = np.empty(each(lambda at: starts[at] + source.shape[at] + ends[at], axes), source.dtype)
    _fill_middle(result, source, starts)
    for axis in axes:
        if mode != "constant" and not source.shape[axis] and result.shape[axis]:
            raise ValueError("can't extend an empty axis using modes other than 'constant'")
        _fill_border(result, axis, starts[axis], source.shape[axis], mode, values[axis])
    return result


@replaces(np.meshgrid)
def _meshgrid(*xi: Any, indexing: Any = "xy") -> Any:
    vectors, count = each(np.ravel, xi), len(xi)
    if indexing not in ("xy", "ij") or count < 2:
        return NotImplemented
    axes = (1, 0, *range(2, count)) if indexing == "xy" else tuple(range(count))
    shape = each(lambda at: len(vectors[at]), axes)

    def grid(at: int) -> Any:
        result = np.empty(shape, vectors[at].dtype)
        result[...] = vectors[at][(slice(None), *(None,) * (count - 1 - axes[at]))]
        return result

    return each(grid, range(count))
