"""Views with their axes exchanged, reversed, added or dropped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from loopwright.frontend.arrays import lazy, views
from loopwright.frontend.arrays.arguments import axes_of, axis_of, shape_of, stored
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    Array,
    FixedSequence,
    Item,
    Scalar,
    Tuple,
    is_none,
)
from loopwright.runtime import boundary


def _permuted(b: Emitter, array: Array, order: Sequence[int]) -> Array:
    axes = views.whole_axes(b, array)
    return views.view(b, array, [axes[axis] for axis in order])


@implements(method="transpose")
def _transpose_method(b: Emitter, a: Item, axes: Item = NONE, *more: Item) -> Item:
    return transpose(b, a, Tuple((axes, *more)) if more else axes)


@implements(np.transpose)
def transpose(b: Emitter, a: Item, axes: Item = NONE) -> Item:
    array = stored(b, a)
    order = axes_of(b, axes, array.ndim)
    if len(order) != array.ndim:
        b.fail("ValueError", "axes don't match array")
    return _permuted(b, array, order[::-1] if is_none(axes) else order)


@implements(np.swapaxes, method="swapaxes")
def _swap_axes(b: Emitter, a: Item, axis1: Item, axis2: Item) -> Item:
    array = stored(b, a)
    first, second = axis_of(b, axis1, array.ndim), axis_of(b, axis2, array.ndim)
    swapped = {first: second, second: first}
    return _permuted(b, array, [swapped.get(axis, axis) for axis in range(array.ndim)])


@implements(np.moveaxis)
def _move_axes(b: Emitter, a: Item, source: Item, destination: Item) -> Item:
    array = stored(b, a)
    moved, places = axes_of(b, source, array.ndim), axes_of(b, destination, array.ndim)
    if len(moved) != len(places) or is_none(source) or is_none(destination):
        raise NotNative
    order = [axis for axis in range(array.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _permuted(b, array, order)


@implements(np.flip)
def _flip(b: Emitter, m: Item, axis: Item = NONE) -> Item:
    array = stored(b, m)
    axes, offsets = views.whole_axes(b, array), [b.constant(0)] * array.ndim
    for flipped in axes_of(b, axis, array.ndim):
        offsets[flipped] = b.sub(axes[flipped].size, 1)
        axes[flipped] = replace(axes[flipped], step=b.constant(-1))
    return views.view(b, array, axes, offsets) if array.ndim else views.only_element(b, array)


implements(np.flipud)(lambda b, m: _flip(b, m, Scalar.literal(0)))
implements(np.fliplr)(lambda b, m: _flip(b, m, Scalar.literal(1)))


@implements(np.expand_dims)
def _expand_dims(b: Emitter, a: Item, axis: Item) -> Item:
    if is_none(axis):
        raise NotNative
    array = stored(b, a)
    axes = views.whole_axes(b, array)
    added = len(axis.items) if isinstance(axis, FixedSequence) else 1
    for position in sorted(axes_of(b, axis, array.ndim + added)):
        axes.insert(position, views.new_axis(b))
    return views.view(b, array, axes)


@implements(np.squeeze, method="squeeze")
def _squeeze(b: Emitter, a: Item, axis: Item) -> Item:
    array = stored(b, a)
    if is_none(axis):
        raise NotNative
    dropped, axes = axes_of(b, axis, array.ndim), views.whole_axes(b, array)
    for each in dropped:
        message = "cannot select an axis to squeeze out which has size not equal to one"
        b.check(b.compare("eq", axes[each].size, 1), "ValueError", message)
    return views.view(b, array, [each for each in axes if each.along not in dropped])


@implements(np.broadcast_to)
def _broadcast_to(b: Emitter, array: Item, shape: Item) -> Item:
    source, sizes = stored(b, array), shape_of(b, shape)
    if source.ndim > len(sizes):
        b.fail("ValueError", "input operand has more dimensions than allowed")
    lazy.require_stretches(b, source, sizes)
    added = len(sizes) - source.ndim
    axes = [views.new_axis(b, size) for size in sizes[:added]]
    for axis, size in zip(views.whole_axes(b, source), sizes[added:], strict=True):
        axes.append(views.Axis(axis.along, size, b.rarely(b.compare("ne", axis.size, size), 0, 1)))
    return views.read_only(b, replace(views.view(b, source, axes), order=None))


@implements(np.broadcast_shapes)
def _broadcast_shapes(b: Emitter, *shapes: Item) -> Item:
    return Tuple.of_ints(lazy.broadcast(b, [shape_of(b, shape) for shape in shapes]))


def part(b: Emitter, item: ArrayLike, imaginary: bool) -> Item:
    """`.real` or `.imag`."""
    if item.dtype.kind != "c":
        return _zero_part(b, item) if imaginary else item
    array = views.in_memory(b, item)
    parts = replace(array, dtype=np.finfo(item.dtype).dtype)
    offsets = [*[b.constant(0)] * item.ndim, b.constant(int(imaginary))]
    return views.view(b, parts, views.whole_axes(b, parts)[:-1], offsets)


def _zero_part(b: Emitter, real: ArrayLike) -> Item:
    """New, read-only zeros. NumPy is left to choose their layout, unless that is plain."""
    if not lazy.layout_of(b, real).is_row_major:
        return call_python(
            b, np.imag, [real], {}, boundary.Array(real.dtype, real.ndim, None), fresh=True
        )
    zero = Scalar.literal(real.dtype.type(0))
    return views.read_only(b, Computed(real.dtype, b.shape(real), lambda _: zero).force(b))
