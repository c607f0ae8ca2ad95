"""Pointers, an array's `.ctypes`, and the arrays that `carray` and `farray` lay over them."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, lazy
from loopwright.frontend.arrays.arguments import constant, converted, shape_of, supported
from loopwright.frontend.types import casts
from loopwright.frontend.types.aggregates import AggregateType, WrapperType
from loopwright.frontend.types.emitter import Emitter, escaped
from loopwright.frontend.types.protocol import Keywords, type_name
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import (
    NONE,
    Aggregate,
    Array,
    ArrayHandle,
    Constant,
    Item,
    Scalar,
    Slice,
    is_none,
    is_number,
)
from loopwright.ir.core import Value
from loopwright.ir.program import memref_type
from loopwright.ir.types import INDEX
from loopwright.runtime import boundary
from loopwright.runtime.c_loops import FOREIGN_OWNER
from loopwright.stdlib import pointers


class Pointer(Aggregate):
    """Its item is its address, and its label the dtype that it points at."""


class PointerType(AggregateType, of=Pointer, python=ctypes._Pointer):
    def _element(self, b: Emitter, item: Pointer, key: Item) -> Array:
        if isinstance(key, Slice):
            b.refuse("A pointer cannot be sliced", "make an array of it with `carray`")
        offset = b.mul(b.single(casts.as_int(b, key)), self.label.itemsize)
        return _wrapped(b, address_of(b, item), offset, self.label, [], [])

    def subscript(self, b: Emitter, item: Pointer, key: Item) -> Item:
        number = elements.load(b, self._element(b, item, key), [])
        return casts.cast(b, number, pointers.python_kind(number.kind))

    def store(self, b: Emitter, item: Pointer, key: Item, value: Item) -> None:
        if not is_number(value):
            b.fail("TypeError", f"a {type_name(value)} cannot be stored through a pointer")
        number = converted(b, value, self.label.type, casts.cast)
        elements.store(b, self._element(b, item, key), [], number)
        b.writes += 1

    def truth(self, b: Emitter, item: Pointer) -> Value:
        return b.compare("ne", address_of(b, item), 0)

    def attribute(self, b: Emitter, item: Item, name: str) -> Item:
        b.refuse(f"`.{name}` of a pointer is not supported", "index it, or use `carray`")

    def iterate(self, b: Emitter, item: Item) -> Sequence[Item]:
        b.refuse("A pointer has no end to loop to", "make an array of it with `carray`")


class ArrayHandleType(WrapperType, of=ArrayHandle, python=type(np.empty(0).ctypes)):
    def attribute(self, b: Emitter, item: Item, name: str) -> Item:
        if name == "data":
            return Scalar.of(int, address_of(b, item))
        return super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        match name, arguments:
            case "data_as", [Constant(ctype)] if pointers.is_address(ctype):
                return at_address(ctype, address_of(b, item))
        return super().call_method(b, item, name, arguments, keywords)


def _require_no_derivative(b: Emitter) -> None:
    if b.unit.is_differentiated:
        b.refuse("A derivative cannot follow an address", "use the array itself")


def at_address(ctype: Any, address: Value) -> Item:
    """A pointer of this C type."""
    dtype = pointers.pointee(ctype)
    number = Scalar.of(int, address)
    return number if dtype is None else Pointer((number,), dtype)


def dtype_at(pointer: Item) -> np.dtype[Any] | None:
    """`None` for a `void *`."""
    if isinstance(pointer, ArrayHandle):
        return pointer.array.dtype
    return pointer.label if isinstance(pointer, Pointer) else None


def address_of(b: Emitter, pointer: Item) -> Value:
    if isinstance(pointer, ArrayHandle):
        _require_no_derivative(b)
        return b.value("lw.expose", [pointer.array.value], INDEX)
    if is_none(pointer):
        return b.constant(0)
    number = pointer.items[0] if isinstance(pointer, Pointer) else pointer
    if not (isinstance(number, Scalar) and casts.is_index(number)):
        cause = f"A {type_name(pointer)} is not supported as a pointer"
        b.refuse(cause, "use an array's `.ctypes`, or an address")
    is_word = number.kind is int and not number.is_long
    return b.single(number if is_word else casts.cast(b, casts.cast(b, number, np.int64), int))


def _wrapped(
    b: Emitter,
    address: Value,
    offset: Value,
    dtype: np.dtype[Any],
    sizes: list[Value],
    strides: list[Value],
    order: tuple[int, ...] = (),
) -> Array:
    _require_no_derivative(b)
    type_ = memref_type(boundary.Array(dtype, len(sizes), order[-1] if order else None))
    if dtype.kind == "c":
        sizes, strides = [*sizes, b.constant(2)], [*strides, b.constant(dtype.itemsize // 2)]
    owner = b.value("lw.address", (), INDEX, {"function": FOREIGN_OWNER})
    return Array(
        b.value("lw.wrap", (owner, address, offset, *sizes, *strides), type_), dtype, order
    )


def _array_at(b: Emitter, pointer: Item, shape: Item, dtype: Item = NONE, *, step: int) -> Item:
    """`step` is 1 for a row-major array, and -1 for a column-major one."""
    try:
        element = pointers.element_dtype(dtype_at(pointer), constant(b, dtype, "dtype"))
    except TypeError as error:
        if type(error) is not TypeError:
            raise
        b.fail("TypeError", escaped(str(error)))
    element, sizes = supported(b, element), shape_of(b, shape)
    order = tuple(range(len(sizes)))[::step]
    strides, span = sizes[:], b.constant(element.itemsize)
    for axis in reversed(order):
        strides[axis], span = span, b.mul(span, sizes[axis])
    if isinstance(pointer, ArrayHandle):
        unit_axis = order[-1] if order else None
        return replace(
            lazy.restrided(b, pointer.array, sizes, strides, unit_axis, None), order=order
        )
    return _wrapped(b, address_of(b, pointer), b.constant(0), element, sizes, strides, order)


implements(pointers.carray)(partial(_array_at, step=1))
implements(pointers.farray)(partial(_array_at, step=-1))
