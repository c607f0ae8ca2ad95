"""Evenly spaced values, each rounded as NumPy rounds it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from loopwright.frontend.arrays.arguments import constant, dtype_of, kind_of, require_fit
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.types import casts
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category, is_complex, is_inexact, is_integer
from loopwright.frontend.types.merging import dispatch, pick
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    ONE,
    TRUE,
    ZERO,
    Item,
    Scalar,
    Slice,
    Tuple,
    is_none,
    keys_of,
)
from loopwright.ir.core import Value
from loopwright.ir.types import F64, INDEX

_FIFTY = Scalar.literal(50)
_INTEGERS = (int, np.int64, np.int32)
_DOUBLES = (*_INTEGERS, float, np.float64)


def _numbers(items: Sequence[Item]) -> list[Scalar]:
    numbers = [item for item in items if isinstance(item, Scalar) and item.kind in _DOUBLES]
    if len(numbers) < len(items):
        raise NotNative
    return numbers


def _double(b: Emitter, x: Scalar) -> Value:
    return b.single(casts.cast(b, x, float))


def _count(b: Emitter, start: Scalar, stop: Scalar, step: Scalar) -> Value:
    if not step.constant:
        error = "ValueError" if step.is_numpy else "ZeroDivisionError"
        b.check(casts.truth(b, step), error, "the step is zero")
    if all(is_integer(x.kind) for x in (start, stop, step)):
        return b.value(
            "lw.range_length", [b.single(as_int(b, x)) for x in (start, stop, step)], INDEX
        )
    span = b.binary("subf", _double(b, stop), _double(b, start))
    ratio = b.binary("divf", span, _double(b, step))
    # A step so long that the ratio underflows still gives the start, if it points the right way.
    is_ahead = b.compare("ogt", b.math("copysign", b.constant(1.0, F64), ratio), 0.0)
    underflows = b.both(b.compare("oeq", ratio, 0.0), b.compare("one", span, 0.0))
    count = b.select(b.both(underflows, is_ahead), 1.0, b.math("ceil", ratio))
    b.check(b.compare("olt", b.math("absf", count), 2.0**62), "ValueError", "cannot compute length")
    return b.binary("maxsi", b.convert(count, INDEX), 0)


@implements(np.arange)
def arange(
    b: Emitter, start: Item, stop: Item = NONE, step: Item = ONE, dtype: Item = NONE
) -> Item:
    given = (ZERO, start) if is_none(stop) else (start, stop)
    first, last, stride = numbers = _numbers([*given, ONE if is_none(step) else step])
    whole = all(is_integer(x.kind) for x in numbers)
    type_ = dtype_of(b, dtype, int if whole else float)
    kind = kind_of(type_)
    if category(kind) in "bc" or (is_integer(kind) and not whole):
        raise NotNative
    count = _count(b, first, last, stride)
    if is_integer(kind):
        if kind is not np.int64:
            # NumPy converts the first two values, and lets the others wrap.
            origin, delta = (b.single(as_int(b, x)) for x in (first, stride))
            for at, value in enumerate((origin, b.add(origin, delta))):
                require_fit(b, b.compare("sgt", count, at), Scalar.of(int, value), kind)
        begin, gap = (b.single(casts.cast(b, x, kind)) for x in (first, stride))
        return Computed(
            type_,
            [count],
            lambda at: Scalar.of(kind, b.add(begin, b.mul(b.convert(at[0], gap.type), gap))),
        )
    second = Scalar.of(float, b.binary("addf", _double(b, first), _double(b, stride)))
    begin, following = (b.single(casts.cast(b, x, kind)) for x in (first, second))
    gap = b.binary("subf", following, begin)

    def element(at: Sequence[Value]) -> Scalar:
        value = b.binary("addf", begin, b.binary("mulf", b.convert(at[0], gap.type), gap))
        early = b.select(b.compare("eq", at[0], 0), begin, following)
        return Scalar.of(kind, b.select(b.compare("slt", at[0], 2), early, value))

    return Computed(type_, [count], element)


@implements(np.linspace)
def _linspace(
    b: Emitter,
    start: Item,
    stop: Item,
    num: Item = _FIFTY,
    endpoint: Item = TRUE,
    *,
    dtype: Item = NONE,
) -> Item:
    first, last = (_double(b, x) for x in _numbers([start, stop]))
    type_, closed = dtype_of(b, dtype), bool(constant(b, endpoint, "endpoint"))
    if type_.kind != "f":
        raise NotNative
    count = b.single(as_int(b, num))
    b.check(
        b.compare("sge", count, 0), "ValueError", "the number of samples, {}, is negative", count
    )
    gaps = b.sub(count, int(closed))
    divisor, span = b.convert(b.binary("maxsi", gaps, 1), F64), b.binary("subf", last, first)
    step = b.binary("divf", span, divisor)
    underflows, end = b.compare("oeq", step, 0.0), b.select(b.compare("sgt", gaps, 0), gaps, -1)

    def element(at: Sequence[Value]) -> Scalar:
        index = b.convert(at[0], F64)
        tiny = b.binary("mulf", b.binary("divf", index, divisor), span)
        value = b.binary("addf", b.select(underflows, tiny, b.binary("mulf", index, step)), first)
        value = b.select(b.compare("eq", at[0], end), last, value) if closed else value
        return casts.cast(b, Scalar.of(float, value), kind_of(type_))

    return Computed(type_, [count], element)


def dense_grid(b: Emitter, key: Item) -> Item:
    """`np.mgrid[key]`. A bound such as `2**k` is an int or a float, as only the run decides."""
    keys, stacked = keys_of(key), isinstance(key, Tuple)
    if not all(isinstance(each, Slice) for each in keys):
        return _grid(b, keys, stacked)

    def with_bounds(*bounds: Item) -> Item:
        return _grid(b, [Slice(bounds[at : at + 3]) for at in range(0, len(bounds), 3)], stacked)

    return dispatch(b, with_bounds, *(bound for each in keys for bound in each.parts))


def _grid(b: Emitter, keys: Sequence[Item], stacked: bool) -> Item:
    try:
        lines = [_line(b, key) for key in keys]
    except NotNative:
        b.refuse("`np.mgrid` takes slices of ints and floats here", "use `np.meshgrid`")
    bounds = (x for key in keys if isinstance(key, Slice) for x in key.items)
    kind = (
        np.float64
        if any(isinstance(x, Scalar) and is_inexact(x.kind) for x in bounds)
        else np.int64
    )
    if not stacked and isinstance(keys[0], Slice) and not _is_count(keys[0].items[2]):
        start, stop, step = keys[0].items
        return arange(b, ZERO if is_none(start) else start, stop, step)

    def coordinate(axis: int, index: Value) -> Scalar:
        position, start, step = (
            b.single(casts.cast(b, x, kind)) for x in (Scalar.of(int, index), *lines[axis][1:])
        )
        suffix = "i" if kind is np.int64 else "f"
        return Scalar.of(
            kind, b.binary(f"add{suffix}", b.binary(f"mul{suffix}", position, step), start)
        )

    def element(at: Sequence[Value]) -> Scalar:
        values = [coordinate(axis, index) for axis, index in enumerate(at[stacked:])]
        chosen = pick(b, values, at[0])
        assert isinstance(chosen, Scalar)
        return chosen

    sizes = [b.constant(len(lines))] * stacked + [line[0] for line in lines]
    return Computed(np.dtype(kind), sizes, element)


def _is_count(step: Item) -> bool:
    return isinstance(step, Scalar) and is_complex(step.kind)


def _line(b: Emitter, key: Item) -> tuple[Value, Scalar, Scalar]:
    """The count, start and step. A complex step is a count that includes the end."""
    if not isinstance(key, Slice):
        raise NotNative
    start, stop, step = key.items
    first, last = _numbers([ZERO if is_none(start) else start, stop])
    if not (isinstance(step, Scalar) and _is_count(step)):
        (stride,) = _numbers([ONE if is_none(step) else step])
        return _count(b, first, last, stride), first, stride
    count = b.single(casts.float_to_integer(b, b.libm("hypot", *b.parts(step)), int))
    span = b.binary("subf", _double(b, last), _double(b, first))
    gap = b.binary("divf", span, b.convert(b.binary("maxsi", b.sub(count, 1), 1), F64))
    return count, first, Scalar.of(float, gap)
