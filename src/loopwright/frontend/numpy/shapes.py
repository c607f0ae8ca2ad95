"""The same elements in another shape or order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from loopwright.frontend import casts, elements
from loopwright.frontend.emitter import Emitter
from loopwright.frontend.merging import choose
from loopwright.frontend.numpy import assigning, lazy, views
from loopwright.frontend.numpy.arguments import array_like, axes_of, constant, integers_of, shape_of
from loopwright.frontend.numpy.lazy import ArrayLike, Computed
from loopwright.frontend.table import NotNative, implements
from loopwright.frontend.values import NONE, Array, Item, Known, Scalar, Tuple, is_none
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.types import INDEX, array_type
from loopwright.runtime import boundary


def _stored(b: Emitter, item: Item) -> Array:
    return views.in_memory(b, array_like(b, item))


def _permuted(b: Emitter, array: Array, order: Sequence[int]) -> Array:
    axes = views.whole_axes(b, array)
    return views.view(b, array, [axes[axis] for axis in order])


@implements(np.transpose, method="transpose")
def transpose(b: Emitter, a: Item, axes: Item = NONE, *more: Item) -> Item:
    array = _stored(b, a)
    order = axes_of(b, Tuple((axes, *more)) if more else axes, array.ndim)
    if len(order) != array.ndim:
        b.fail("ValueError", "axes don't match array")
    return _permuted(b, array, order[::-1] if is_none(axes) else order)


@implements(np.swapaxes, method="swapaxes")
def _swap_axes(b: Emitter, a: Item, axis1: Item, axis2: Item) -> Item:
    array = _stored(b, a)
    (first,), (second,) = axes_of(b, axis1, array.ndim), axes_of(b, axis2, array.ndim)
    swapped = {first: second, second: first}
    return _permuted(b, array, [swapped.get(axis, axis) for axis in range(array.ndim)])


@implements(np.flip)
def _flip(b: Emitter, m: Item, axis: Item = NONE) -> Item:
    array = _stored(b, m)
    axes, offsets = views.whole_axes(b, array), [b.constant(0)] * array.ndim
    for flipped in axes_of(b, axis, array.ndim):
        offsets[flipped] = b.sub(axes[flipped].size, 1)
        axes[flipped] = replace(axes[flipped], step=b.constant(-1))
    return views.view(b, array, axes, offsets) if array.ndim else views.only_element(b, array)


implements(np.flipud)(lambda b, m: _flip(b, m, Scalar.literal(0)))
implements(np.fliplr)(lambda b, m: _flip(b, m, Scalar.literal(1)))


@implements(np.expand_dims)
def _expand_dims(b: Emitter, a: Item, axis: Item) -> Item:
    array = _stored(b, a)
    axes = views.whole_axes(b, array)
    added = len(axis.items) if isinstance(axis, Tuple) else 1
    for position in sorted(axes_of(b, axis, array.ndim + added)):
        axes.insert(position, views.new_axis(b))
    return views.view(b, array, axes)


@implements(np.squeeze, method="squeeze")
def _squeeze(b: Emitter, a: Item, axis: Item) -> Item:
    array = _stored(b, a)
    if is_none(axis):
        raise NotNative
    dropped, axes = axes_of(b, axis, array.ndim), views.whole_axes(b, array)
    for each in dropped:
        message = "cannot select an axis to squeeze out which has size not equal to one"
        b.check(b.compare("eq", axes[each].size, 1), "ValueError", message)
    return views.view(b, array, [each for each in axes if each.along not in dropped])


@implements(np.broadcast_to)
def _broadcast_to(b: Emitter, array: Item, shape: Item) -> Item:
    source, sizes = _stored(b, array), shape_of(b, shape)
    if source.ndim > len(sizes):
        b.fail("ValueError", "input operand has more dimensions than allowed")
    lazy.require_stretches(b, source, sizes)
    added = len(sizes) - source.ndim
    axes = [views.new_axis(b, size) for size in sizes[:added]]
    for axis, size in zip(views.whole_axes(b, source), sizes[added:], strict=True):
        axes.append(views.Axis(axis.along, size, b.rarely(b.compare("ne", axis.size, size), 0, 1)))
    result = views.view(b, source, axes)
    assert result.value.op is not None
    result.value.op.attributes["read_only"] = UNIT
    return result


def part(b: Emitter, item: ArrayLike, imaginary: bool) -> Item:
    """`.real` or `.imag`."""
    if item.dtype.kind != "c":
        zero = Scalar.literal(item.dtype.type(0))
        return Computed(item.dtype, b.shape(item), lambda _: zero) if imaginary else item
    parts = Array(views.in_memory(b, item).value, np.finfo(item.dtype).dtype)
    offsets = [*[b.constant(0)] * item.ndim, b.constant(int(imaginary))]
    return views.view(b, parts, views.whole_axes(b, parts)[:-1], offsets)


# Reshaping


def _stride(b: Emitter, array: Array, axis: int) -> Value:
    return b.value("lw.stride", [array.value], INDEX, {"axis": axis})


def is_contiguous(b: Emitter, array: Array) -> Value:
    """Whether the array is dense and row-major."""
    op = array.value.op
    if isinstance(op, lw.EmptyOp) and list(op.order) == sorted(op.order):
        return b.boolean(True)
    if array.ndim == 1 and array.dtype.kind != "c" and type_of(array.value).unit_axis == 0:
        return b.boolean(True)
    expected, tests = b.constant(array.dtype.itemsize), []
    for axis, size in reversed(list(enumerate(b.shape(array)))):
        fits = b.compare("eq", _stride(b, array, axis), expected)
        tests.append(b.either(fits, b.compare("eq", size, 1)))
        expected = b.mul(expected, size)
    return b.either(b.both(*tests), b.compare("eq", expected, 0))


def _restrided(
    b: Emitter, array: Array, sizes: Sequence[Value], step: Value | None = None
) -> Array:
    """A row-major view of elements that lie `step` bytes apart, or else next to each other."""
    strides = [step or b.constant(array.dtype.itemsize)]
    for size in reversed(sizes):
        strides.insert(0, b.mul(strides[0], size))
    sizes, strides = list(sizes), strides[1:]
    if array.dtype.kind == "c":
        sizes, strides = [*sizes, b.constant(2)], [*strides, b.constant(array.dtype.itemsize // 2)]
    is_dense = bool(sizes) and (step is None or array.dtype.kind == "c")
    type_ = array_type(
        len(sizes), type_of(array.value).element, len(sizes) - 1 if is_dense else None
    )
    return Array(b.value("lw.restride", (array.value, *sizes, *strides), type_), array.dtype)


def flattened(b: Emitter, item: ArrayLike) -> Array:
    """A new vector of the elements, in row-major order."""
    sizes, read = b.shape(item), lazy.reader(b, item)
    result = lazy.allocate(b, [reduce(b.mul, sizes, b.constant(1))], item.dtype)
    lazy.fill(b, _restrided(b, result, sizes), read)
    return result


def _require_row_major(b: Emitter, order: Item) -> None:
    if constant(b, order, "order") != "C":
        raise NotNative


_ROW_MAJOR = Known("C")


@implements(method="flatten")
def _flatten(b: Emitter, a: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    return flattened(b, array_like(b, a))


@implements(np.ravel, method="ravel")
def ravel(b: Emitter, a: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    array = _stored(b, a)
    count = reduce(b.mul, b.shape(array), b.constant(1))
    sides = (lambda: _restrided(b, array, [count])), (lambda: flattened(b, array))
    return choose(b, is_contiguous(b, array), *sides)


def _with_unknown(b: Emitter, sizes: list[Value], count: Value) -> list[Value]:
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
    fits = b.compare("eq", reduce(b.mul, result, b.constant(1)), count)
    solvable = b.compare("sle", unknowns, b.binary("minsi", known, 1))
    b.check(b.both(fits, solvable), "ValueError", "cannot reshape an array of size {} so", count)
    return result


@implements(np.reshape, method="reshape")
def _reshape(b: Emitter, a: Item, shape: Item, *more: Item, order: Item = _ROW_MAJOR) -> Item:
    _require_row_major(b, order)
    array = _stored(b, a)
    count = reduce(b.mul, b.shape(array), b.constant(1))
    sizes = _with_unknown(b, integers_of(b, Tuple((shape, *more)) if more else shape), count)
    contiguous = is_contiguous(b, array)
    if array.ndim == 1 and integer_of(contiguous) is None:
        return _restrided(b, array, sizes, _stride(b, array, 0))

    def by_numpy() -> Item:
        """Only NumPy's own rule says whether this is a view or a copy."""
        wanted = Tuple(tuple(Scalar.of(int, size) for size in sizes))
        type_ = boundary.Array(array.dtype, len(sizes), None)
        return b.callout(np.reshape, [array, wanted], {}, type_, fresh=False)

    return choose(b, contiguous, lambda: _restrided(b, array, sizes), by_numpy)


@implements(method="item")
def _item(b: Emitter, a: Item) -> Item:
    x = a if isinstance(a, Scalar) else views.only_element(b, array_like(b, a))
    return casts.constructed(b, x, type(x.kind(0).item()))


@implements(method="fill")
def _fill(b: Emitter, a: Item, value: Item) -> Item:
    if not (isinstance(a, Array) and isinstance(value, Scalar)):
        raise NotNative
    elements.require_writable(b, a)
    assigning.assign(b, a, value)
    return NONE
