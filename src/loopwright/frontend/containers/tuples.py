"""Tuples, and what they share with other sequences whose length is known when compiling."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.frontend.arrays import elements
from loopwright.frontend.arrays.type import elementwise
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.types import operations
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose, dispatch_unless_number, pick
from loopwright.frontend.types.protocol import Iteration, Keywords
from loopwright.frontend.types.values import (
    FixedSequence,
    Item,
    NamedTuple,
    Scalar,
    Slice,
    Tuple,
    integer_constant,
    is_array,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.runtime.boundary import BoundaryType
from loopwright.runtime.classify import MAX_TUPLE_VALUES
from loopwright.stdlib import sequences
from loopwright.stdlib import types as described

_METHODS = {"count": sequences.count, "index": sequences.index}


class FixedSequenceType(AggregateType):
    def boundary(self, b: Emitter) -> BoundaryType:
        return self.boxed_as_tuple(b)

    def subscript(self, b: Emitter, item: FixedSequence, key: Item) -> Item:
        return dispatch_unless_number(b, lambda each: self._subscript(b, item, each), key)

    def _subscript(self, b: Emitter, item: FixedSequence, key: Item) -> Item:
        if isinstance(key, Slice):
            return self.sliced(b, item, key)
        index, count = as_int(b, key), len(item.items)
        message = f"{self.name} index out of range"
        if index.constant is not None:
            if not -count <= index.constant < count:
                b.fail("IndexError", message)
            return item.items[int(index.constant)]
        at = elements.checked_index(b, b.single(index), b.constant(count), message)
        return pick(b, item.items, at)

    def sliced(self, b: Emitter, item: FixedSequence, key: Slice) -> Item:
        bounds = [integer_constant(bound) for bound in key.items]
        if bounds.count(None) != sum(map(is_none, key.items)) or bounds[2] == 0:
            b.refuse("Only a tuple with constant bounds can be sliced", "use a list or an array")
        return Tuple(item.items[slice(*bounds)])

    def length(self, b: Emitter, item: Item) -> Item:
        return Scalar.literal(len(self.items))

    def iterate(self, b: Emitter, item: FixedSequence) -> Iteration:
        return item.items

    def iterate_backwards(self, b: Emitter, item: FixedSequence) -> Iteration:
        return item.items[::-1]

    def truth(self, b: Emitter, item: Item) -> Value:
        return b.boolean(bool(self.items))


class TupleType(FixedSequenceType, of=Tuple, python=tuple):
    def describe(self) -> described.Type:
        return described.tuple_of(self.python_class, [item.describe() for item in self.items])

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if name in _METHODS and not keywords:
            return b.inline(_METHODS[name], item, *arguments)
        return super().call_method(b, item, name, arguments, keywords)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        """The class of a named tuple may have a say."""
        return None if isinstance(right, NamedTuple) else self.as_tuples(b, op, left, right)

    def as_tuples(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if meets_numpy(op, left, right):
            return elementwise(b, op, left, right)
        if isinstance(left, Tuple) and isinstance(right, Tuple):
            if op == "+":
                return Tuple(left.items + right.items)
            return _compared(b, op, left.items, right.items) if op in COMPARISONS else None
        repeated, count = (left, right) if isinstance(left, Tuple) else (right, left)
        if op != "*" or not isinstance(count, Scalar):
            return None
        times = as_int(b, count).constant
        if times is None or times * len(repeated.parts) > MAX_TUPLE_VALUES:
            b.refuse("A tuple needs a small length known when compiling", "use a list")
        return Tuple(operations.keep(b, repeated).parts * times)


def meets_numpy(op: str, left: Item, right: Item) -> bool:
    """Whether NumPy makes an array of the operand that is a sequence. Its scalars repeat one."""
    sides = left, right
    has_scalar = any(isinstance(side, Scalar) and side.is_numpy for side in sides)
    return any(map(is_array, sides)) or (has_scalar and op != "*")


def _compared(b: Emitter, op: str, left: Sequence[Item], right: Sequence[Item]) -> Item:
    """Compare lexicographically: the first items that differ decide."""
    is_equality = op in ("==", "!=")
    if not (left and right) or (is_equality and len(left) != len(right)):
        return Scalar.literal(COMPARISONS[op](len(left), len(right)))

    def decided() -> Item:
        if is_equality:
            return Scalar.literal(op == "!=")
        return operations.binary(b, op, left[0], right[0])

    are_equal = operations.truth(b, operations.binary(b, "==", left[0], right[0]))
    return choose(b, are_equal, lambda: _compared(b, op, left[1:], right[1:]), decided)
