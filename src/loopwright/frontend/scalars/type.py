"""The type of numbers, Python's and NumPy's."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loopwright.frontend.interop.rules import apply_method
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import (
    canonical,
    holds_kind,
    holds_number,
    is_bool,
    is_complex,
    is_float,
    part_type,
    promote,
    real_kind,
)
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import Keywords, Slot, Type, type_of
from loopwright.frontend.types.values import Array, Constant, Item, Scalar, Tuple
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.ir.program import machine_types
from loopwright.runtime import boundary
from loopwright.runtime.boundary import LONG_WORDS, BoundaryType, Path
from loopwright.stdlib import integers
from loopwright.stdlib import types as described

_METHODS: dict[str, Callable[..., object]] = {
    "bit_length": integers.bit_length,
    "bit_count": integers.bit_count,
    "is_integer": integers.is_integer,
    "conjugate": integers.conjugate,
}


@dataclass(frozen=True)
class ScalarType(Type):
    """The type of a number, or of one literal.

    `spelling` tells literals apart where `==` does not: `0.0` from `-0.0`, NaN from itself.
    """

    kind: type
    is_long: bool = False
    spelling: str = ""
    constant: Any = field(default=None, compare=False)

    @property
    def python_class(self) -> type:
        return self.kind

    def describe(self) -> described.Type:
        return described.number_of_class(self.kind)

    @property
    def family(self) -> Hashable:
        return self.kind

    def join(self, other: ScalarType) -> Type:
        return ScalarType(self.kind, self.is_long or other.is_long)

    def without_literals(self) -> Type:
        return ScalarType(self.kind, self.is_long)

    @property
    def slots(self) -> list[ir.Type]:
        if self.spelling:
            return []
        return [ir.LONG] if self.is_long else machine_types(boundary.Scalar(self.kind))

    def pack(self, b: Emitter, item: Scalar) -> list[Slot]:
        if self.spelling:
            return []
        return [b.long(item)] if self.is_long else list(b.parts(item))

    def unpack(self, values: Iterator[Value]) -> Item:
        return Scalar(self.kind, tuple(next(values) for _ in self.slots), self.constant)

    def holds(self, other: Type) -> bool:
        if not isinstance(other, ScalarType) or self.spelling or self.is_long or other.is_long:
            return False
        if other.spelling:
            return holds_number(self.kind, other.constant)
        return holds_kind(self.kind, other.kind)

    def as_carrier(self, b: Emitter, item: Scalar) -> Sequence[Value]:
        return b.parts(casts.cast(b, item, self.kind))

    def within(self, carrier: Scalar) -> Item:
        return Scalar(self.kind, (), self.constant, carrier)

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.LongInt(LONG_WORDS) if self.is_long else boundary.Scalar(self.kind)

    def export(self, b: Emitter, item: Scalar) -> list[Value]:
        if not self.is_long:
            return list(b.parts(item))
        *low, top = (b.binary("shrsi", b.long(item), 64 * at) for at in range(LONG_WORDS))
        # Without the test of the top word, only as many bits as there are would seem to matter.
        return [*(b.convert(word, ir.I64) for word in low), b.fitted(top, ir.I64)]

    def attribute(self, b: Emitter, item: Scalar, name: str) -> Item:
        if name in ("real", "imag"):
            x = casts.cast(b, item, int) if item.kind is bool else item
            if is_complex(x.kind):
                return Scalar.of(real_kind(x.kind), b.parts(x)[name == "imag"])
            return x if name == "real" else Scalar.literal(x.kind(0))
        as_array: dict[str, Item] = {
            "dtype": Constant(np.dtype(self.kind)),
            "shape": Tuple(()),
            "ndim": Scalar.literal(0),
            "size": Scalar.literal(1),
            "T": item,
        }
        is_known = item.is_numpy and name in as_array
        return as_array[name] if is_known else super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Scalar, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if not hasattr(self.kind, name):
            return super().attribute(b, item, name)
        if name in _METHODS and not arguments:
            return b.inline(_METHODS[name], item)
        if name == "view":
            return _viewed(b, item, [*arguments, *keywords.values()])
        result = apply_method(b, item, name, arguments, keywords)
        is_single = isinstance(result, Array) and not result.ndim and name != "__array__"
        return operations.subscript(b, result, Tuple(())) if is_single else result

    def truth(self, b: Emitter, item: Scalar) -> Value:
        return casts.truth(b, item)

    def unary(self, b: Emitter, op: str, item: Scalar) -> Item:
        return arithmetic.unary(b, op, item)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if not (isinstance(left, Scalar) and isinstance(right, Scalar)):
            return None
        if op != "**" or promote(left.kind, right.kind) is not int or right.constant is not None:
            return arithmetic.binary(b, op, left, right)
        return choose(
            b,
            b.single(arithmetic.binary(b, "<", right, Scalar.literal(0))),
            lambda: arithmetic.binary(b, op, casts.cast(b, left, float), right),
            lambda: arithmetic.binary(b, op, left, right),
            flatten=False,
        )

    def identical(self, b: Emitter, left: Scalar, right: Scalar) -> Item:
        if not is_bool(self.kind):
            return super().identical(b, left, right)
        return Scalar.of(bool, b.compare("eq", b.single(left), b.single(right)))


def _viewed(b: Emitter, x: Scalar, arguments: Sequence[Item]) -> Scalar:
    """The number of another type that has the same bits."""
    match arguments:
        case [Constant(str() | type() | np.dtype() as given)] if _is_same_size(given, x.kind):
            kind: type = np.dtype(np.dtype(given).name).type
            if is_float(kind) == is_float(x.kind):
                return casts.cast(b, x, kind)
            return Scalar.of(kind, b.value("arith.bitcast", [b.single(x)], part_type(kind)))
    b.refuse(
        "A number can only be viewed as an integer or a float of its own size",
        "write `np.array([x]).view(dtype)[0]`",
    )


def _is_same_size(given: Any, kind: type) -> bool:
    try:
        own, other = np.dtype(kind), np.dtype(given)
    except (TypeError, ValueError):
        return False
    is_plain = all(each.kind in "iuf" and each.isnative for each in (own, other))
    return is_plain and own.itemsize == other.itemsize and canonical(other.type) is not None


@type_of.register(Scalar)
def _type_of(item: Scalar) -> Type:
    number = item.constant
    spelling = "" if number is None else hex(number) if item.kind is int else repr(number)
    return ScalarType(item.kind, item.is_long, spelling, number)


@receive.register(boundary.Scalar)
def _number(type_: boundary.Scalar, b: Emitter, values: Iterator[Value], _: Path | None) -> Item:
    return ScalarType(type_.kind).unpack(values)


@receive.register(boundary.LongInt)
def _long(type_: boundary.LongInt, b: Emitter, values: Iterator[Value], _: Path | None) -> Item:
    total = b.convert(next(values), ir.LONG, signed=False)
    for at in range(1, type_.words):
        word = b.convert(next(values), ir.LONG, signed=at == type_.words - 1)
        total = b.binary("ori", total, b.binary("shli", word, 64 * at))
    return Scalar.of(int, total)
