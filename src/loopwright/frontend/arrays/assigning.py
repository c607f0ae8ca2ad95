"""Storing an array expression into an existing array."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from loopwright.frontend.arrays import elements, lazy
from loopwright.frontend.arrays.arguments import array_like, converted, kind_of
from loopwright.frontend.arrays.layouts import Layout
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.types import casts
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    Scalar,
    is_number,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects import arith, lw, memref
from loopwright.ir.patterns import are_apart
from loopwright.ir.types import I1


def prepared(
    b: Emitter, target: Array, value: Item, how: Callable[..., Scalar] = casts.assigned
) -> Item:
    """A number converted to an element of `target`, or else an array expression."""
    if is_number(value):
        return converted(b, value, kind_of(target.dtype), how)
    return array_like(b, value, target.dtype)


def assign(b: Emitter, target: Array, value: Item) -> None:
    """`target[...] = value`, where the target is writable.

    NumPy reads all before it writes. So does this, through a temporary array, which `fuse` removes
    wherever the dependences show that it is not needed.
    """
    value, sizes, kind = prepared(b, target, value), b.shape(target), kind_of(target.dtype)
    if not is_number(value):
        lazy.require_stretches(b, array_like(b, value), sizes)
    value, read = lazy.stretched(b, value, sizes)
    layout = Layout(lazy.order_of(b, target))
    result = Computed(target.dtype, sizes, lambda at: casts.cast(b, read(at), kind), (), layout)
    if not all(are_apart(target.value, source) for source in lazy.sources_of(value)):
        lazy.fill(b, target, lazy.reader(b, result.force(b)))
    else:
        lazy.fill(b, target, result.element)
    b.writes += 1


@implements(method="fill")
def _fill(b: Emitter, a: Item, value: Item) -> Item:
    if not (isinstance(a, Array) and isinstance(value, Scalar)):
        raise NotNative
    elements.require_writable(b, a)
    assign(b, a, value)
    return NONE


def assign_to_slice(b: Emitter, target: Array, value: Item) -> None:
    """`target[...] = value`, for a view that may overlap `value`.

    Between vectors that overlap with unlike strides, NumPy may read what it has just written.
    What comes out then depends on its version, so NumPy itself does that copy.
    """
    if not (isinstance(value, Array) and _may_be_misread(target, value)):
        assign(b, target, value)
        return

    def by_numpy() -> None:
        keywords = {"casting": Constant("unsafe")}
        call_python(b, np.copyto, [target, value], keywords)

    meet = b.value("lw.overlap", (target.value, value.value), I1)
    b.if_(meet, by_numpy, lambda: assign(b, target, value))


def _may_be_misread(target: Array, source: Array) -> bool:
    if target.ndim != 1 or source.ndim == 0 or are_apart(target.value, source.value):
        return False
    are_dense = all(memref.type_of(each.value).unit_axis == 0 for each in (target, source))
    is_alike = are_dense or _stride(target.value) == _stride(source.value)
    return source.ndim > 1 or target.dtype.itemsize != source.dtype.itemsize or not is_alike


def _stride(line: Value) -> tuple[Value, int, list[Value | int]]:
    """The array that a line is cut from, its axis there, and the steps, whichever way they go."""
    axis, steps = 0, list[Value | int]()
    while isinstance(view := line.owner, lw.ViewOp) and axis != lw.NEW_AXIS:
        step = arith.integer_of(view.steps[axis])
        steps += [view.steps[axis]] if step is None else [abs(step)] * (abs(step) != 1)
        axis, line = view.axes[axis], view.base
    return line, axis, steps
