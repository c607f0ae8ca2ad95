"""Ranges and slices."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from loopwright.frontend.arrays import elements
from loopwright.frontend.arrays.arguments import Dtype, array_like
from loopwright.frontend.arrays.type import elementwise
from loopwright.frontend.containers.tuples import meets_numpy
from loopwright.frontend.types import casts, iteration
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import Keywords, Steps
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import (
    NONE,
    ONE,
    ZERO,
    Aggregate,
    Item,
    Range,
    Scalar,
    Slice,
    Tuple,
    integer_constant,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.runtime.boundary import BoundaryType
from loopwright.stdlib import sequences

_BOUNDS = ("start", "stop", "step")


class _BoundsType(AggregateType):
    def boundary(self, b: Emitter) -> BoundaryType:
        return self.boxed_as_tuple(b)

    def attribute(self, b: Emitter, item: Aggregate, name: str) -> Item:
        if name in _BOUNDS:
            return item.items[_BOUNDS.index(name)]
        return super().attribute(b, item, name)


class SliceType(_BoundsType, of=Slice, python=slice):
    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if name == "indices" and not keywords:
            return b.inline(sequences.slice_indices, item, *arguments)
        return super().call_method(b, item, name, arguments, keywords)


class RangeType(_BoundsType, of=Range, python=range):
    def iterate(self, b: Emitter, item: Range) -> Steps:
        start, stop, step = (b.single(as_int(b, bound)) for bound in item.items)
        if integer_constant(item.items[2]) == 1:
            # Between bounds this far apart, a count would not fit; the loop itself needs none.
            return Steps(start, stop, lambda k: Scalar.of(int, k), is_range=True)
        count = b.range_length(start, stop, step)
        return Steps(
            b.constant(0), count, lambda k: Scalar.of(int, b.add(start, b.mul(k, step))), True
        )

    def iterate_backwards(self, b: Emitter, item: Range) -> Steps:
        return iteration.backwards(b, self.iterate(b, item))

    def length(self, b: Emitter, item: Range) -> Scalar:
        count = iteration.from_zero(b, self.iterate(b, item)).upper
        if not b.is_in_library:
            # The count saturates. If it does so also without the first item, it was too large.
            start, stop, step = (b.single(as_int(b, bound)) for bound in item.items)
            rest = b.range_length(b.add(start, step), stop, step)
            fits = b.either(*(b.compare("ne", each, sys.maxsize) for each in (count, rest)))
            b.check(fits, "OverflowError", "the range has too many items")
        return Scalar.of(int, count)

    def subscript(self, b: Emitter, item: Range, key: Item) -> Item:
        if isinstance(key, Slice):
            return b.inline(sequences.sliced_range, item, key)
        steps = iteration.from_zero(b, self.iterate(b, item))
        message = "range object index out of range"
        return steps.item(elements.checked_index(b, b.single(as_int(b, key)), steps.upper, message))

    def contains(self, b: Emitter, item: Range, wanted: Item) -> Item | None:
        if not casts.is_index(wanted):
            return None
        return b.inline(sequences.range_contains, *item.items, wanted)

    def truth(self, b: Emitter, item: Range) -> Value:
        return b.compare("sgt", iteration.from_zero(b, self.iterate(b, item)).upper, 0)

    def as_array(self, b: Emitter, item: Range, dtype: Dtype | None) -> Item | None:
        """NumPy makes floats of an empty one, as of an empty list."""
        count = iteration.from_zero(b, self.iterate(b, item)).upper
        if dtype is not None or integer_of(count):
            return None
        is_filled = b.compare("sgt", count, 0)
        return choose(b, is_filled, lambda: array_like(b, item), lambda: array_like(b, Tuple(())))

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        return elementwise(b, op, left, right) if meets_numpy(op, left, right) else None


@implements(range, takes_unions=True)
def _range(b: Emitter, first: Item, stop: Item | None = None, step: Item = ONE, /) -> Item:
    given = (ZERO, first, step) if stop is None else (first, stop, step)
    bounds = [as_int(b, bound) for bound in given]
    if not bounds[2].constant:
        b.check(casts.truth(b, bounds[2]), "ValueError", "range() arg 3 must not be zero")
    return Range(tuple(bounds))


@implements(slice)
def _slice(b: Emitter, first: Item, stop: Item | None = None, step: Item = NONE, /) -> Item:
    return Slice((NONE, first, step) if stop is None else (first, stop, step))
