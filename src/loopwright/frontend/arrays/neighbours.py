"""Functions that combine or move elements along an axis: running totals, differences, rolls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from loopwright.frontend.arrays import elements, lazy, reshaping, ufuncs, views
from loopwright.frontend.arrays.arguments import array_like, axes_of, axis_of, integers_of, kind_of
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.arrays.reductions import accumulator
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_complex
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    ONE,
    Constant,
    FixedSequence,
    Item,
    Scalar,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of

_LAST = Scalar.literal(-1)
#: A constant shift below this is left as it is, so that only the ends of a loop wrap round.
_FAR = 16


def _running(b: Emitter, a: Item, axis: Item = NONE, dtype: Item = NONE, *, op: str) -> Item:
    array = array_like(b, a)
    if is_none(axis):
        array, axis = array if array.ndim == 1 else reshaping.flattened(b, array), Constant(0)
    along, type_ = axis_of(b, axis, array.ndim), accumulator(b, array, dtype)
    sizes, read, kind = b.shape(array), lazy.reader(b, array), kind_of(type_)
    if is_complex(kind) and op == "*":
        raise NotNative
    result = lazy.allocate(b, sizes, type_, lazy.layout_of_ufunc(b, [array]))
    # Adding anything to a negative zero gives that thing, a zero of either sign included.
    start = Scalar.literal(
        kind(1 if op == "*" else {"f": -0.0, "c": complex(-0.0, -0.0)}.get(type_.kind, 0))
    )

    def line(at: list[Value]) -> None:
        def iteration(index: Value, carried: list[Value]) -> Sequence[Value]:
            at[along] = index
            new = arithmetic.binary(b, op, Scalar.of(kind, *carried), casts.cast(b, read(at), kind))
            elements.store(b, result, at, new)
            return b.parts(new)

        b.for_(0, sizes[along], iteration, b.parts(start))

    lazy.for_each(b, sizes, [each for each in lazy.order_of(b, array) if each != along], line)
    return result


implements(np.cumsum, method="cumsum")(partial(_running, op="+"))
implements(np.cumprod, method="cumprod")(partial(_running, op="*"))


@implements(np.diff)
def _difference(b: Emitter, a: Item, n: Item = ONE, axis: Item = _LAST) -> Item:
    array = array_like(b, a)
    is_first = isinstance(n, Scalar) and n.kind is int and n.constant == 1
    if not is_first:
        raise NotNative
    along, stored = axis_of(b, axis, array.ndim), views.in_memory(b, array)
    axes, starts = views.whole_axes(b, stored), [b.constant(0)] * array.ndim
    axes[along] = replace(axes[along], size=b.binary("maxsi", b.sub(axes[along].size, 1), 0))
    earlier = views.view(b, stored, axes, starts)
    starts[along] = b.constant(1)
    ufunc = np.not_equal if array.dtype.kind == "b" else np.subtract
    return ufuncs.apply(b, ufunc, [views.view(b, stored, axes, starts), earlier])


@implements(np.roll)
def _roll(b: Emitter, a: Item, shift: Item, axis: Item = NONE) -> Item:
    array = array_like(b, a)
    is_plain = isinstance(shift, Scalar) and shift.kind in (int, np.int64, np.int32)
    if not is_plain or isinstance(axis, FixedSequence) or (is_none(axis) and array.ndim != 1):
        raise NotNative
    (along,), stored = axes_of(b, axis, array.ndim), views.in_memory(b, array)
    (amount,), sizes = integers_of(b, shift), b.shape(stored)
    if abs(integer_of(amount) or _FAR) >= _FAR:
        amount = b.binary("remsi", amount, b.binary("maxsi", sizes[along], 1))

    def element(at: Sequence[Value]) -> Scalar:
        rest = b.binary("remsi", b.sub(at[along], amount), sizes[along])
        source = b.select(b.compare("slt", rest, 0), b.add(rest, sizes[along]), rest)
        return elements.load(b, stored, [*at[:along], source, *at[along + 1 :]])

    return Computed(array.dtype, sizes, element, (stored.value,), lazy.layout_of_copy(b, stored))
