"""The arguments that NumPy's functions share: arrays, shapes, axes, dtypes and switches."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, lazy, views
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types import casts, iteration
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import canonical, is_integer
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.protocol import Steps
from loopwright.frontend.types.table import NotNative
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    FixedSequence,
    Item,
    LazyArray,
    Range,
    Scalar,
    Tuple,
    dtype_of_elements,
    is_none,
    is_number,
    members_of,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of

Dtype = np.dtype[Any]


def constant(b: Emitter, item: Item, what: str) -> Any:
    """The Python value of an argument that decides the type of the result."""
    if isinstance(item, FixedSequence):
        return tuple(constant(b, part, what) for part in item.items)
    if isinstance(item, Constant):
        return item.value
    if not isinstance(item, Scalar) or item.constant is None:
        b.refuse(
            f"`{what}` must be known when compiling",
            f"write it as a constant, or branch on it: `f(a, {what}=0) if {what} == 0 else ...`",
        )
    return item.constant


def dtype_spelling(b: Emitter, item: Item) -> Any:
    """As `constant`, but a list stays a list: `np.dtype` reads it differently from a tuple."""
    if not isinstance(item, FixedSequence):
        return constant(b, item, "dtype")
    parts = [dtype_spelling(b, part) for part in item.items]
    return tuple(parts) if isinstance(item, Tuple) else parts


def supported(b: Emitter, dtype: Dtype) -> Dtype:
    kind = canonical(dtype.type)
    if kind is None or not dtype.isnative:
        b.refuse(f"The dtype {dtype} is not supported", "convert with `astype(np.float32)` first")
    return np.dtype(kind)


def dtype_of(b: Emitter, item: Item, default: Any = None) -> Dtype:
    try:
        return supported(b, np.dtype(default if is_none(item) else dtype_spelling(b, item)))
    except TypeError as error:
        if type(error) is not TypeError:
            raise
        raise NotNative from None


def kind_of(dtype: Dtype) -> type:
    kind: type = dtype.type
    return kind


def axes_of(b: Emitter, item: Item, ndim: int) -> tuple[int, ...]:
    """The axes that an argument names; all for `None`. Variables and bad ones go to NumPy."""
    if any(isinstance(part, Scalar) and part.constant is None for part in item.walk()):
        raise NotNative
    given = constant(b, item, "axis")
    axes = range(ndim) if given is None else given if isinstance(given, tuple) else [given]
    if not all(isinstance(axis, int | np.integer) and -ndim <= axis < ndim for axis in axes):
        raise NotNative
    if len({axis % ndim for axis in axes}) != len(axes):
        b.fail("ValueError", "duplicate value in 'axis'")
    return tuple(int(axis) % ndim for axis in axes)


def axis_of(b: Emitter, item: Item, ndim: int) -> int:
    """An argument that must name one axis. NumPy is left to raise for `None` or a tuple."""
    if is_none(item) or isinstance(item, FixedSequence):
        raise NotNative
    (axis,) = axes_of(b, item, ndim)
    return axis


def integers_of(b: Emitter, item: Item) -> list[Value]:
    if isinstance(item, Array | LazyArray) and item.ndim:
        b.refuse("The length of a shape must be known when compiling", "write it as a tuple")
    parts = iteration.listed(b, item) if isinstance(item, FixedSequence | Range) else [item]
    return [b.single(casts.as_int(b, part)) for part in parts]


def shape_of(b: Emitter, item: Item) -> list[Value]:
    sizes = integers_of(b, item)
    for size in sizes:
        if (integer_of(size) or 0) <= 0:
            b.check(b.compare("sge", size, 0), "ValueError", "negative dimensions are not allowed")
    return sizes


def converted(b: Emitter, number: Item, kind: type, how: Callable[..., Scalar]) -> Scalar:
    """A number, whose own type may be decided at run time, as `kind`."""
    result = dispatch(b, lambda member: how(b, member, kind), number)
    assert isinstance(result, Scalar)
    return result


def array_like(b: Emitter, item: Item, dtype: Dtype | None = None) -> ArrayLike:
    """`np.asarray(item)`. `dtype` is used for numbers and sequences only."""
    if isinstance(item, Array | LazyArray):
        return item
    if isinstance(item, Range):
        return _range_as_array(b, item, kind_of(dtype or np.dtype(int)))
    leaves = _leaves(item)
    if dtype is None:
        dtype = _inferred_dtype(b, leaves)
    result = lazy.allocate(b, _shape(b, item), dtype)
    _store(b, result, [], b.force(item))
    return result


def _inferred_dtype(b: Emitter, leaves: Sequence[Item]) -> Dtype:
    """The dtype of an array of `leaves`. It must be the same for every member of their unions."""
    if not leaves:
        return np.dtype(float)
    found = [[_dtype(member) for member in members_of(leaf)] for leaf in leaves]
    # NumPy promotes in pairs from the left here, which `result_type` does not.
    dtype: Dtype = reduce(np.promote_types, (each for some in found for each in some))
    narrowest = [min(some, key=lambda each: (each.kind in "fc", each.itemsize)) for some in found]
    if reduce(np.promote_types, narrowest) != dtype:
        b.refuse(
            "The dtype of this array would depend on which values the variables hold",
            "give `dtype=`, or start the variables as floats, as in `s = 0.0`",
        )
    return dtype


def _range_as_array(b: Emitter, item: Range, kind: type) -> Computed:
    counted = iteration.iterate(b, item)
    assert isinstance(counted, Steps)
    steps = iteration.from_zero(b, counted)
    if is_integer(kind) and kind is not np.int64:
        for end in (steps.lower, b.sub(steps.upper, 1)):
            require_fit(b, b.compare("sgt", steps.upper, 0), steps.item(end), kind)
    return Computed(
        np.dtype(kind), [steps.upper], lambda at: converted(b, steps.item(at[0]), kind, casts.cast)
    )


def require_fit(b: Emitter, condition: Value, integer: Item, kind: type) -> None:
    """Where `condition` holds, raise `OverflowError` unless the Python int fits in `kind`."""

    def check() -> Item:
        converted(b, integer, kind, casts.operand)
        return NONE

    choose(b, condition, check, lambda: NONE)


def stored(b: Emitter, item: Item) -> Array:
    return views.in_memory(b, array_like(b, item))


def _dtype(leaf: Item) -> Dtype:
    if (dtype := dtype_of_elements(leaf)) is None:
        raise NotNative
    return dtype


def _leaves(item: Item) -> list[Item]:
    if isinstance(item, FixedSequence):
        return [leaf for part in item.items for leaf in _leaves(part)]
    if not (is_number(item) or isinstance(item, Array | LazyArray)):
        raise NotNative
    return [item]


def _shape(b: Emitter, item: Item) -> list[Value]:
    if not isinstance(item, FixedSequence):
        return b.shape(item) if isinstance(item, Array | LazyArray) else []
    shapes = [_shape(b, part) for part in item.items]
    message = "setting an array element with a sequence: the shape is inhomogeneous"
    for shape in shapes[1:]:
        if len(shape) != len(shapes[0]):
            b.fail("ValueError", message)
        for size, first in zip(shape, shapes[0], strict=True):
            b.check(b.compare("eq", size, first), "ValueError", message)
    return [b.constant(len(shapes)), *(shapes[0] if shapes else ())]


def _store(b: Emitter, result: Array, at: Sequence[Value], item: Item) -> None:
    kind = kind_of(result.dtype)
    if isinstance(item, FixedSequence):
        for position, part in enumerate(item.items):
            _store(b, result, [*at, b.constant(position)], part)
    elif isinstance(item, Array):
        axes = views.whole_axes(b, result)[len(at) :]
        place = views.view(b, result, axes, [*at, *[b.constant(0)] * item.ndim])
        lazy.fill(b, place, lambda inner: casts.cast(b, elements.load(b, item, inner), kind))
    else:
        how = casts.assigned if at else casts.constructed
        elements.store(b, result, at, converted(b, item, kind, how))


def one_type(items: Sequence[Item], resolve: Callable[..., Any]) -> Any:
    """`resolve(*members)`, if that is the same whichever members the items are; else `None`."""
    results = {resolve(*chosen) for chosen in itertools.product(*map(members_of, items))}
    return results.pop() if len(results) == 1 else None
