"""Masks as subscripts. Most uses of `a[mask]` need not pack the chosen elements together."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from loopwright.frontend.arrays import elements, lazy, views
from loopwright.frontend.arrays.arguments import Dtype, array_like, kind_of
from loopwright.frontend.arrays.layouts import Layout
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import FALSE, Array, Item, LazyArray, Scalar, is_none
from loopwright.ir.core import Value
from loopwright.ir.patterns import are_apart
from loopwright.ir.types import INDEX


@dataclass(eq=False)
class Selected(LazyArray):
    """The `count` elements of `whole` where `mask` is true. Equal `key`s mean equal masks."""

    whole: ArrayLike
    mask: ArrayLike
    count: Value
    key: object

    def __post_init__(self) -> None:
        self.dtype = self.whole.dtype

    @property
    def ndim(self) -> int:
        return 1

    def sizes(self, b: Emitter) -> list[Value]:
        return [self.count]

    def force(self, b: Emitter) -> Array:
        result, read = lazy.allocate(b, [self.count], self.dtype), lazy.reader(b, self.whole)
        total = self.count if isinstance(self.whole, Array) else None
        _each_true(b, self.mask, lambda at, n: elements.store(b, result, [n], read(at)), total)
        return result


def select(b: Emitter, array: Array, mask: ArrayLike) -> Selected:
    """`array[mask]`, where the shapes are equal."""
    key = _mask_key(b, mask)
    mask = mask if lazy.is_shallow(mask) else views.in_memory(b, mask)
    return Selected(array, mask, _each_true(b, mask, None), key)


def _mask_key(b: Emitter, mask: Item) -> object:
    return lazy.formula_of(mask), b.writes


def mapped(
    b: Emitter, function: Callable[..., Scalar], items: Sequence[Item], dtype: Dtype
) -> Selected | None:
    """As `lazy.mapped`, if all arrays among the items are chosen by one mask."""
    arrays = [item for item in items if not isinstance(item, Scalar)]
    chosen = [item for item in arrays if isinstance(item, Selected)]
    if not chosen or len(chosen) < len(arrays) or any(c.key != chosen[0].key for c in chosen):
        return None
    wholes = [item.whole if isinstance(item, Selected) else item for item in items]
    return replace(chosen[0], whole=lazy.mapped(b, function, wholes, dtype))


def padded(b: Emitter, item: Item, axis: Item, keepdims: Item) -> Item:
    """For a sum of all elements: a selection in place, with zeros for what it leaves out."""
    if not (isinstance(item, Selected) and is_none(axis) and keepdims is FALSE):
        return item
    zero = Scalar.literal(item.dtype.type(0))

    def element(is_chosen: Scalar, x: Scalar) -> Scalar:
        truth, pairs = casts.truth(b, is_chosen), zip(b.parts(x), b.parts(zero), strict=True)
        return Scalar.of(x.kind, *(b.select(truth, *pair) for pair in pairs))

    return lazy.mapped(b, element, [item.mask, item.whole], item.dtype)


def is_chosen_by(b: Emitter, value: Item, mask: Item) -> bool:
    return isinstance(value, Selected) and value.key == _mask_key(b, mask)


def fill_where(b: Emitter, array: Array, mask: ArrayLike, value: Item) -> None:
    """`value` is a number, or has the array's shape. All is read before anything is written."""
    sizes, order, kind = b.shape(array), lazy.order_of(b, array), kind_of(array.dtype)

    def reader(item: Item) -> lazy.Reader:
        read, sources = lazy.reader(b, item), lazy.sources_of(item)
        if isinstance(item, Scalar) or all(are_apart(array.value, each) for each in sources):
            return read
        copy = Computed(array_like(b, item).dtype, sizes, read, (), Layout(order))
        return lazy.reader(b, copy.force(b))

    is_chosen, element = reader(mask), reader(value)

    def store(at: list[Value]) -> None:
        b.if_(
            casts.truth(b, is_chosen(at)),
            lambda: elements.store(b, array, at, casts.cast(b, element(at), kind)),
        )

    lazy.for_each(b, sizes, order, store)


def _each_true(
    b: Emitter,
    mask: ArrayLike,
    action: Callable[[list[Value], Value], None] | None,
    total: Value | None = None,
) -> Value:
    """Run `action(indices, number)` on each true element, in row-major order. Returns the count.

    Given that count, `total`, it also runs on the false ones before each, which the true one then
    overwrites. That leaves no branch for the data to decide.
    """
    sizes, read = b.shape(mask), lazy.reader(b, mask)

    def nest(at: list[Value], count: Value) -> Value:
        if len(at) < len(sizes):
            loop = b.for_(0, sizes[len(at)], lambda i, c: [nest([*at, i], c[0])], [count])
            return loop.result
        is_true = casts.truth(b, read(at))
        if action:
            b.if_(b.compare("slt", count, total) if total else is_true, lambda: action(at, count))
        return b.add(count, b.convert(is_true, INDEX))

    return nest([], b.constant(0))


def true_places(b: Emitter, mask: Array) -> list[Array]:
    count = _each_true(b, mask, None)
    results = [lazy.allocate(b, [count], np.dtype(int)) for _ in range(mask.ndim)]

    def record(at: list[Value], number: Value) -> None:
        for result, index in zip(results, at, strict=True):
            elements.store(b, result, [number], casts.cast(b, Scalar.of(int, index), np.int64))

    _each_true(b, mask, record, count)
    return results


def true_rows(b: Emitter, mask: Array) -> Array:
    """A row of indices for each true element."""
    count = _each_true(b, mask, None)
    result = lazy.allocate(b, [count, b.constant(mask.ndim)], np.dtype(int))

    def record(at: list[Value], number: Value) -> None:
        for axis, index in enumerate(at):
            place = [number, b.constant(axis)]
            elements.store(b, result, place, casts.cast(b, Scalar.of(int, index), np.int64))

    _each_true(b, mask, record, count)
    return result
