"""The same elements in row-major order, under another shape."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from loopwright.frontend.arrays import layouts, lazy
from loopwright.frontend.arrays.arguments import array_like, constant, integers_of, stored
from loopwright.frontend.arrays.lazy import ArrayLike
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    Tuple,
    is_ascending,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw, memref
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.interfaces import Access, View
from loopwright.ir.types import INDEX
from loopwright.runtime import boundary
from loopwright.runtime.callbacks import strides_of_view


def is_contiguous(b: Emitter, array: Array) -> Value:
    """Whether the array is dense and row-major."""
    op = array.value.op
    if isinstance(op, lw.EmptyOp) and is_ascending(op.order):
        return b.boolean(True)
    if array.ndim == 1 and array.dtype.kind != "c" and type_of(array.value).unit_axis == 0:
        return b.boolean(True)
    expected, tests = b.constant(array.dtype.itemsize), []
    for axis, size in reversed(list(enumerate(b.shape(array)))):
        fits = b.compare("eq", layouts.stride(b, array, axis), expected)
        tests.append(b.either(fits, b.compare("eq", size, 1)))
        expected = b.mul(expected, size)
    return b.either(b.both(*tests), b.compare("eq", expected, 0))


def is_private(array: Array) -> bool:
    """Whether it is a new row-major array that has so far only been read and written."""
    op, users = array.value.op, array.value.users
    is_new = isinstance(op, lw.EmptyOp) and is_ascending(op.order)
    return is_new and all(
        isinstance(user, Access | View | memref.DimOp | lw.WritableOp) for user in users
    )


def _restrided(
    b: Emitter, array: Array, sizes: Sequence[Value], step: Value | None = None
) -> Array:
    """A row-major view of elements that lie `step` bytes apart, or else next to each other."""
    strides = [step or b.constant(array.dtype.itemsize)]
    for size in reversed(sizes):
        strides.insert(0, b.mul(strides[0], size))
    unit_axis = len(sizes) - 1 if sizes and step is None else None
    return lazy.restrided(b, array, sizes, strides[1:], unit_axis, range(len(sizes)))


def flattened(b: Emitter, item: ArrayLike) -> Array:
    """A new vector of the elements, in row-major order."""
    sizes, read = b.shape(item), lazy.reader(b, item)
    result = lazy.allocate(b, [b.product(sizes)], item.dtype)
    lazy.fill(b, _restrided(b, result, sizes), read)
    return result


def _require_row_major(b: Emitter, order: Item) -> None:
    if constant(b, order, "order") != "C":
        raise NotNative


_ROW_MAJOR = Constant("C")


@implements(method="flatten")
def _flatten(b: Emitter, a: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    return flattened(b, array_like(b, a))


@implements(np.ravel, method="ravel")
def ravel(b: Emitter, a: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    array = stored(b, a)
    count = b.product(b.shape(array))
    sides = (lambda: _restrided(b, array, [count])), (lambda: flattened(b, array))
    return choose(b, is_contiguous(b, array), *sides)


def _with_inferred_size(b: Emitter, sizes: list[Value], count: Value) -> list[Value]:
    """`sizes`, with the one that is negative worked out."""
    unknown = [b.compare("slt", size, 0) for size in sizes]
    known = b.constant(1)
    for size, is_unknown in zip(sizes, unknown, strict=True):
        known = b.checked("muli", known, b.select(is_unknown, 1, size))
    missing = b.binary("divsi", count, b.binary("maxsi", known, 1))
    result = [
        size if (integer_of(size) or -1) > 0 else b.select(is_unknown, missing, size)
        for size, is_unknown in zip(sizes, unknown, strict=True)
    ]
    unknowns = reduce(b.add, (b.convert(each, INDEX) for each in unknown), b.constant(0))
    fits = b.compare("eq", b.product(result), count)
    solvable = b.compare("sle", unknowns, b.binary("minsi", known, 1))
    b.check(b.both(fits, solvable), "ValueError", "cannot reshape an array of size {} so", count)
    return result


@implements(method="reshape")
def _reshape_method(
    b: Emitter, a: Item, shape: Item, *more: Item, order: Item = _ROW_MAJOR
) -> Item:
    return _reshape(b, a, Tuple((shape, *more)) if more else shape, order)


@implements(np.reshape)
def _reshape(b: Emitter, a: Item, shape: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    array = stored(b, a)
    count = b.product(b.shape(array))
    sizes = _with_inferred_size(b, integers_of(b, shape), count)
    contiguous = is_contiguous(b, array)
    if array.ndim == 1 and integer_of(contiguous) is None:
        return _restrided(b, array, sizes, layouts.stride(b, array, 0))

    def by_numpy() -> Item:
        """Only NumPy's own rule says whether this is a view or a copy."""
        wanted = Tuple.of_ints(sizes)
        order = tuple(range(len(sizes))) if lazy.layout_of(b, array).is_row_major else None
        if b.unit.is_differentiated:
            return _differentiable_reshape(b, array, wanted, order)
        type_ = boundary.Array(array.dtype, len(sizes), None, order=order)
        return call_python(b, np.reshape, [array, wanted], {}, type_, fresh=False)

    return choose(b, contiguous, lambda: _restrided(b, array, sizes), by_numpy)


def _differentiable_reshape(
    b: Emitter, array: Array, shape: Tuple, order: tuple[int, ...] | None
) -> Item:
    """Reshape by strides that NumPy finds, but in compiled code, so that derivatives follow."""
    vector = boundary.Array(np.dtype(np.int64), 1, 0, order=(0,))
    (found,) = call_python(b, strides_of_view, [array, shape], {}, vector, True).machine_values()
    sizes = integers_of(b, shape)

    def view() -> Item:
        strides = [b.convert(b.load(found, [b.constant(at)]), INDEX) for at in range(len(sizes))]
        return lazy.restrided(b, array, sizes, strides, None, order)

    is_view = b.compare("ne", b.dim(found, 0), 0)
    return choose(b, is_view, view, lambda: _restrided(b, flattened(b, array), sizes))
