"""How a string is held: as a literal, as one character, or as a dense vector of its codes.

A slice is a view of the same codes, which never change. So loops over strings are loops over
arrays, to the rest of the compiler.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, lazy
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.types import casts, iteration, operations
from loopwright.frontend.types.aggregates import BoundMethod
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.crossing import call_python, receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch, dispatch_call, dispatch_unless_number
from loopwright.frontend.types.protocol import Keywords, Slot, Steps, Type, type_of
from loopwright.frontend.types.values import (
    Aggregate,
    Array,
    Constant,
    Item,
    Scalar,
    Slice,
    is_array,
    is_declined,
)
from loopwright.ir import types as ir
from loopwright.ir.attributes import DenseArray
from loopwright.ir.core import Value
from loopwright.ir.program import machine_types
from loopwright.ir.types import I64
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType, Path
from loopwright.stdlib import intrinsics
from loopwright.stdlib import types as described
from loopwright.stdlib.overloads import Overload
from loopwright.stdlib.text import methods, operators

_OPERATORS: dict[str, Callable[..., Any]] = {
    "==": operators.equal,
    "!=": operators.unequal,
    "<": operators.less,
    ">": lambda x, y: operators.less(y, x),
    "<=": lambda x, y: not operators.less(y, x),
    ">=": lambda x, y: not operators.less(x, y),
    "+": operators.concatenated,
}


class Text(Aggregate):
    """A string that is data. The label is its class; the item its codes, or its only code."""


def class_of(item: Item) -> type | None:
    """`str` or `bytes`; `None` for what is no string."""
    kind = type(item.value) if isinstance(item, Constant) else None
    return item.label if isinstance(item, Text) else kind if kind in (str, bytes) else None


def codes(b: Emitter, string: Item) -> Array:
    kind = class_of(string)
    assert kind is not None, string
    dtype = boundary.Text(kind).codes.dtype
    if isinstance(string, Constant):
        globals_of(b).use_as_data(string)
        values = DenseArray(I64, tuple(intrinsics.codes(string.value).tolist()))
        value = b.value("lw.literal", (), TextType(kind).slots[0], {"values": values})
        size = len(values.values)
        return Array(value, dtype, (0,), (size,) if lazy.are_small([b.constant(size)]) else ())
    (held,) = string.parts
    if isinstance(held, Scalar):
        elements.store(b, vector := lazy.allocate(b, [b.constant(1)], dtype), [b.constant(0)], held)
        return vector
    assert isinstance(held, Array)
    return held


def from_codes(b: Emitter, kind: type, vector: Item) -> Text:
    held = b.force(vector)
    assert isinstance(held, Array) and held.dtype == boundary.Text(kind).codes.dtype
    assert [held.value.type] == TextType(kind).slots
    return Text((held,), kind)


def character(code: Scalar) -> Text:
    return Text((code,), str)


def only_code(b: Emitter, string: Item) -> Scalar | None:
    """The code point of a `str` whose type says that it is one character."""
    if isinstance(string, Constant) and type(string.value) is str and len(string.value) == 1:
        return Scalar.literal(np.uint32(ord(string.value)))
    held = string.parts[0] if isinstance(string, Text) else None
    return held if isinstance(held, Scalar) else None


@dataclass(frozen=True)
class StringType(Type):
    """The operations that literals, single characters and vectors of codes share."""

    kind: type

    @property
    def python_class(self) -> type:
        return self.kind

    def length(self, b: Emitter, item: Item) -> Scalar:
        if isinstance(item, Constant):
            return Scalar.literal(len(item.value))
        return Scalar.literal(1) if only_code(b, item) else Scalar.of(int, *b.shape(codes(b, item)))

    def truth(self, b: Emitter, item: Item) -> Value:
        return casts.truth(b, self.length(b, item))

    def _element(self, b: Emitter, vector: Array, at: Value) -> Item:
        code = elements.load(b, vector, [at])
        return character(code) if self.kind is str else casts.cast(b, code, int)

    def subscript(self, b: Emitter, item: Item, key: Item) -> Item:
        vector = codes(b, item)

        def part(key: Item) -> Item:
            if isinstance(key, Slice):
                taken = operations.subscript(b, vector, key)
                assert isinstance(taken, Array)
                is_dense = taken.value.type == vector.value.type
                return from_codes(
                    b, self.kind, taken if is_dense else b.inline(operators.dense, taken)
                )
            (size,) = b.shape(vector)
            message = "string index out of range" if self.kind is str else "index out of range"
            at = elements.checked_index(b, b.single(as_int(b, key)), size, message)
            return self._element(b, vector, at)

        return dispatch_unless_number(b, part, key)

    def iterate(self, b: Emitter, item: Item) -> Steps:
        vector = codes(b, item)
        return Steps(b.constant(0), b.shape(vector)[0], partial(self._element, b, vector))

    def iterate_backwards(self, b: Emitter, item: Item) -> Steps:
        return iteration.backwards(b, self.iterate(b, item))

    def contains(self, b: Emitter, item: Item, wanted: Item) -> Item:
        if (
            isinstance(item, Constant)
            and isinstance(wanted, Constant)
            and class_of(wanted) is self.kind
        ):
            return Scalar.literal(wanted.value in item.value)
        return b.inline(operators.contains, item, wanted)

    def as_array(self, b: Emitter, item: Item, dtype: np.dtype[Any] | None) -> None:
        """Refuse a string that is data. A literal may be an option, such as a dtype."""
        if isinstance(item, Text):
            b.refuse("NumPy needs this string when compiling", "write it as a constant")

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if op == "%" and class_of(left):
            result = boundary.Text(self.kind)
            return call_python(b, operator.mod, [left, right], {}, result, fresh=True)
        if is_array(left) or is_array(right):
            return None
        if op == "*":
            string, count = (left, right) if class_of(left) else (right, left)
            return b.inline(operators.repeated, string, as_int(b, count))
        if op not in _OPERATORS or class_of(left) is not class_of(right):
            return None
        if op in COMPARISONS and isinstance(left, Constant) and isinstance(right, Constant):
            return Scalar.literal(COMPARISONS[op](left.value, right.value))
        if op in COMPARISONS and (x := only_code(b, left)) and (y := only_code(b, right)):
            return Scalar.of(bool, operations.truth(b, operations.binary(b, op, x, y)))
        return b.inline(_OPERATORS[op], left, right)

    def attribute(self, b: Emitter, item: Item, name: str) -> Item:
        if name in methods.RESULTS and hasattr(self.kind, name):
            return BoundMethod((item,), name)
        return super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        """The library's method may decline, also at run time, and leave the call to Python."""
        if name not in methods.RESULTS or not hasattr(self.kind, name):
            return super().call_method(b, item, name, arguments, keywords)

        def by_python(given: Sequence[Item], named: Keywords) -> Item:
            kind = methods.RESULTS[name] or self.kind
            if kind in (list, tuple):
                b.refuse(f"`{name}` is not supported with these arguments", "pass a string")
            result = boundary.Text(kind) if kind in (str, bytes) else boundary.Scalar(kind)
            method = getattr(self.kind, name)
            return call_python(b, method, [item, *given], named, result, fresh=True)

        def natively(given: Sequence[Item], named: Keywords) -> Item:
            method = getattr(methods, name, None)
            if not (method and Overload(method, method).may_take(1 + len(given), named)):
                return by_python(given, named)
            result = b.unit.call(b, Constant(method), [item, *given], named)
            return dispatch(b, lambda x: by_python(given, named) if is_declined(x) else x, result)

        return dispatch_call(b, natively, arguments, keywords)


@dataclass(frozen=True)
class LiteralType(StringType):
    """The type of one string literal, since NumPy's functions need their options known."""

    value: str | bytes
    known: Constant = field(compare=False)

    def describe(self) -> described.Type:
        return described.constant(self.value)

    def unpack(self, values: Iterator[Value]) -> Item:
        return self.known

    def generalise(self, b: Emitter, item: Constant) -> Item:
        globals_of(b).use_as_data(item)
        code = only_code(b, item)
        return character(code) if code else from_codes(b, self.kind, codes(b, item))

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.Constant(self.value)

    def identical(self, b: Emitter, left: Constant, right: Item) -> Item:
        if not isinstance(right, Constant):
            return super().identical(b, left, right)
        return Scalar.literal(left.value is right.value)


@dataclass(frozen=True)
class TextType(StringType):
    is_character: bool = False

    @property
    def family(self) -> Hashable:
        return Text, self.kind

    def join(self, other: TextType) -> Type:
        return TextType(self.kind)

    def covers(self, other: Type) -> bool:
        if not isinstance(other, LiteralType) or other.kind is not self.kind:
            return False
        return not self.is_character or len(other.value) == 1

    @property
    def slots(self) -> list[ir.Type]:
        return [ir.I32] if self.is_character else machine_types(boundary.Text(self.kind))

    def pack(self, b: Emitter, item: Item) -> list[Slot]:
        def held(member: Item) -> Item:
            return (self.is_character and only_code(b, member)) or codes(b, member)

        whole = dispatch(b, held, item)
        return [b.single(whole)] if isinstance(whole, Scalar) else [*whole.machine_values()]

    def unpack(self, values: Iterator[Value]) -> Item:
        if self.is_character:
            return character(Scalar.of(np.uint32, next(values)))
        return Text((Array(next(values), boundary.Text(self.kind).codes.dtype, (0,)),), self.kind)

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.Text(self.kind)

    def export(self, b: Emitter, item: Item) -> list[Value]:
        return [codes(b, item).value]


type_of.register(Text, lambda item: TextType(item.label, isinstance(item.items[0], Scalar)))


@receive.register(boundary.Text)
def _receive(type_: boundary.Text, b: Emitter, values: Iterator[Value], _: Path | None) -> Item:
    return TextType(type_.kind).unpack(values)
