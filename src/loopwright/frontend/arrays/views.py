"""Views that keep, slice, fix and add axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from loopwright.frontend.arrays import elements
from loopwright.frontend.arrays.lazy import ArrayLike, reader
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Array, Item, Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.dialects.arith import integer_of


@dataclass(frozen=True)
class Axis:
    """Each of its `size` steps moves by `step` along axis `along` of the base."""

    along: int
    size: Value
    step: Value


def in_memory(b: Emitter, array: ArrayLike) -> Array:
    return array if isinstance(array, Array) else array.force(b)


def whole_axes(b: Emitter, array: Array) -> list[Axis]:
    one = b.constant(1)
    return [Axis(axis, size, one) for axis, size in enumerate(b.shape(array))]


def new_axis(b: Emitter, size: Value | None = None) -> Axis:
    return Axis(lw.NEW_AXIS, size or b.constant(1), b.constant(0))


def view(
    b: Emitter, array: Array, axes: Sequence[Axis], offsets: Sequence[Value] | None = None
) -> Array:
    starts = [b.constant(0)] * array.ndim if offsets is None else list(offsets)
    order = _order(array, axes)
    if array.dtype.kind == "c":
        starts, axes = (
            [*starts, b.constant(0)],
            [*axes, Axis(array.ndim, b.constant(2), b.constant(1))],
        )
    sizes, steps = [axis.size for axis in axes], [axis.step for axis in axes]
    value = b.view(array.value, starts, sizes, steps, [axis.along for axis in axes])
    return Array(value, array.dtype, order)


def _order(array: Array, axes: Sequence[Axis]) -> tuple[int, ...] | None:
    """The order in memory of a view's axes. A new axis that repeats elements leaves it unknown."""
    moving = {at: axis.along for at, axis in enumerate(axes) if integer_of(axis.size) != 1}
    if array.order is None or lw.NEW_AXIS in moving.values():
        return None
    return tuple(at for wanted in array.order for at, along in moving.items() if along == wanted)


def read_only(b: Emitter, array: Array) -> Array:
    result = view(b, array, whole_axes(b, array))
    assert result.value.op is not None
    result.value.op.attributes["read_only"] = UNIT
    return result


def row(b: Emitter, array: Array, index: Value) -> Item:
    """`array[index]`, which is in bounds."""
    if array.ndim == 1:
        return elements.load(b, array, [index])
    offsets = [index, *[b.constant(0)] * (array.ndim - 1)]
    return view(b, array, whole_axes(b, array)[1:], offsets)


def only_element(
    b: Emitter,
    array: ArrayLike,
    error: str = "ValueError",
    message: str = "an array of {} elements is no scalar",
) -> Scalar:
    if array.ndim:
        size = reduce(b.mul, b.shape(array))
        b.check(b.compare("eq", size, 1), error, message, size)
    return reader(b, array)([b.constant(0)] * array.ndim)
