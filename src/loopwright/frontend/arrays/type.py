"""The type of arrays."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import indexing, layouts, products, shapes, ufuncs, views
from loopwright.frontend.arrays.elementwise import UNARY
from loopwright.frontend.arrays.lazy import ArrayLike
from loopwright.frontend.interop.rules import apply_method, with_arrays
from loopwright.frontend.types import casts, iteration, operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose, dispatch, dispatch_unless_number
from loopwright.frontend.types.protocol import Keywords, Slot, Steps, Type, type_name, type_of
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    Array,
    ArrayHandle,
    Constant,
    Flags,
    Flat,
    Item,
    LazyArray,
    Overlay,
    Records,
    Scalar,
    Slice,
    Times,
    Tuple,
    Union,
    is_ascending,
    is_none,
    is_number,
    keys_of,
)
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.ir.dialects import memref
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.program import memref_type
from loopwright.runtime import boundary
from loopwright.runtime.boundary import SMALL_SIZES, BoundaryType, Path
from loopwright.stdlib import arrays, sequences
from loopwright.stdlib import types as described

_Order = tuple[int, ...] | None
#: Methods that are NumPy's function of the same name, which `stdlib` has.
_LIKE_FUNCTIONS = ("put", "repeat", "searchsorted", "take", "trace")


@dataclass(frozen=True)
class ArrayType(Type):
    """`unit_axis`, `order` and `small` are as in `boundary.Array`."""

    dtype: np.dtype[Any]
    ndim: int
    unit_axis: int | None
    order: _Order
    small: tuple[int, ...] = ()

    @property
    def python_class(self) -> type:
        return np.ndarray

    def describe(self) -> described.Type:
        return described.Array(described.number(self.dtype.type), self.ndim)

    @property
    def family(self) -> Hashable:
        return self.dtype.str, self.ndim

    def join(self, other: ArrayType) -> Type:
        unit_axis = self.unit_axis if self.unit_axis == other.unit_axis else None
        order = _common_order(self.order, other.order)
        small = (x * (x == y) for x, y in zip(self.small, other.small, strict=False))
        return ArrayType(self.dtype, self.ndim, unit_axis, order, _small_sizes(small))

    def without_literals(self) -> Type:
        return replace(self, small=())

    @property
    def slots(self) -> list[ir.Type]:
        return [memref_type(boundary.Array(self.dtype, self.ndim, self.unit_axis))]

    def pack(self, b: Emitter, item: Array) -> list[Slot]:
        (type_,), value = self.slots, item.value
        return [value if value.type == type_ else b.value("memref.cast", [value], type_)]

    def unpack(self, values: Iterator[Value]) -> Item:
        return Array(next(values), self.dtype, self.order, self.small)

    def boundary(self, b: Emitter) -> BoundaryType:
        return boundary.Array(self.dtype, self.ndim, self.unit_axis, order=self.order)

    def attribute(self, b: Emitter, item: ArrayLike, name: str) -> Item:
        match name:
            case "shape":
                return Tuple.of_ints(b.shape(item))
            case "size" | "nbytes":
                unit = b.constant(1 if name == "size" else self.dtype.itemsize)
                return Scalar.of(int, reduce(b.mul, b.shape(item), unit))
            case "ndim":
                return Scalar.literal(self.ndim)
            case "dtype":
                return Constant(self.dtype)
            case "itemsize":
                return Scalar.literal(self.dtype.itemsize)
            case "strides":
                array = views.in_memory(b, item)
                return Tuple.of_ints([layouts.stride(b, array, axis) for axis in range(self.ndim)])
            case "flat":
                return Flat((views.in_memory(b, item),))
            case "flags":
                return Flags((views.in_memory(b, item),))
            case "ctypes":
                return ArrayHandle((views.in_memory(b, item),))
            case "T":
                return shapes.transpose(b, item)
            case "real" | "imag":
                return shapes.part(b, item, name == "imag")
        return super().attribute(b, item, name)

    def set_attribute(self, b: Emitter, item: Array, name: str, value: Item) -> None:
        if name == "imag" and self.dtype.kind != "c":
            b.fail("TypeError", "array does not have imaginary part to set")
        if name not in ("real", "imag"):
            return super().set_attribute(b, item, name, value)
        part = shapes.part(b, views.in_memory(b, item), name == "imag")
        return operations.store(b, part, Constant(...), value)

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if not hasattr(np.ndarray, name):
            return super().attribute(b, item, name)
        if name == "tolist":
            return b.inline(arrays.as_list, item, *arguments)
        if name in _LIKE_FUNCTIONS:
            return operations.call(b, Constant(getattr(np, name)), [item, *arguments], keywords)
        return apply_method(b, item, name, arguments, keywords)

    def subscript(self, b: Emitter, item: Array, key: Item) -> Item:
        return _for_keys(b, key, lambda keys: indexing.read(b, item, keys))

    def store(self, b: Emitter, item: Array, key: Item, value: Item) -> None:
        def write(member: Item) -> Item:
            member = type_of(member).as_array(b, member, self.dtype) or member
            return _for_keys(b, key, lambda keys: indexing.write(b, item, keys, member))

        dispatch_unless_number(b, write, value)

    def delete(self, b: Emitter, item: Item, key: Item) -> None:
        b.fail("ValueError", "cannot delete array elements")

    def gives_view(self, key: Item) -> bool:
        parts = keys_of(key)
        return all(is_number(part) or isinstance(part, Slice | Constant) for part in parts)

    def length(self, b: Emitter, item: ArrayLike) -> Item:
        return Scalar.of(int, b.shape(item)[0]) if self.ndim else super().length(b, item)

    def iterate(self, b: Emitter, item: ArrayLike) -> Steps:
        if not self.ndim:
            b.fail("TypeError", "iteration over a 0-d array")
        array = views.in_memory(b, item)
        return Steps(b.constant(0), b.shape(array)[0], lambda k: views.row(b, array, k))

    def iterate_backwards(self, b: Emitter, item: ArrayLike) -> Steps:
        return iteration.backwards(b, self.iterate(b, item))

    def contains(self, b: Emitter, item: Item, wanted: Item) -> Item:
        return b.inline(sequences.array_contains, item, wanted)

    def truth(self, b: Emitter, item: ArrayLike) -> Value:
        def of_element() -> Item:
            message = "the truth value of an array of {} elements is ambiguous"
            element = views.only_element(b, item, "ValueError", message)
            return Scalar.of(bool, casts.truth(b, element))

        sizes = b.shape(item) if versions.EMPTY_IS_FALSE else []
        is_empty = b.either(*(b.compare("eq", size, 0) for size in sizes))
        return operations.truth(b, choose(b, is_empty, lambda: FALSE, of_element, flatten=False))

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        return ufuncs.apply(b, UNARY[op], [item])

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        return None if isinstance(right, Overlay) else elementwise(b, op, left, right)

    def in_place(self, b: Emitter, op: str, item: Array, operand: Item) -> Item:
        operand = with_arrays(b, operand)
        if op != "@":
            return ufuncs.operator(b, op, item, operand, out=item)
        return dispatch(b, lambda x: ufuncs.into(b, item, products.matmul(b, item, x)), operand)


def elementwise(b: Emitter, op: str, left: Item, right: Item) -> Item | None:
    """An operator on an array or a NumPy scalar, and anything that NumPy makes an array of."""
    sides = left, right
    if op not in ("==", "!=") and any(map(is_none, sides)):
        return None
    left, right = (with_arrays(b, side) for side in sides)
    if isinstance(left, Constant) or isinstance(right, Constant):
        cause = f"`{op}` on a {type_name(left)} and a {type_name(right)} is not supported"
        b.refuse(cause, "work it out in the caller, and pass the result")
    if op == "@":
        return dispatch(b, lambda x, y: products.matmul(b, x, y), left, right)
    return ufuncs.operator(b, op, left, right)


def _for_keys(b: Emitter, key: Item, access: Callable[[Sequence[Item]], Item | None]) -> Item:
    """An integer whose type is decided at run time becomes a plain one, so one access serves."""

    def plain(part: Item) -> Item:
        if isinstance(part, Union) and is_number(part):
            return casts.as_int(b, part, "IndexError")
        return dispatch(b, lambda x: _as_index(b, x), part)

    def one(member: Item) -> Item:
        parts = keys_of(member)
        return dispatch(b, lambda *keys: access(keys) or NONE, *map(plain, parts))

    return dispatch_unless_number(b, one, key)


def _as_index(b: Emitter, key: Item) -> Item:
    """An empty list is an array of floats to NumPy, except as an index."""
    is_plain = isinstance(key, Scalar | Slice) or type_of(key).python_class in (str, bytes)
    array = None if is_plain else type_of(key).as_array(b, key, None)
    return dispatch(b, lambda x: b.inline(arrays.as_index, x), array) if array else key


def _small_sizes(small: Iterable[int]) -> tuple[int, ...]:
    sizes = tuple(small)
    return sizes if any(sizes) else ()


def _common_order(first: _Order, second: _Order) -> _Order:
    """An order of axes that holds both, which may each leave some out."""
    if first is None or second is None:
        return None
    for order in (first, second, tuple(sorted({*first, *second}))):
        if all(tuple(filter(each.__contains__, order)) == each for each in (first, second)):
            return order
    return None


@type_of.register(Array)
def _type_of(item: Array) -> Type:
    type_ = memref.type_of(item.value)
    unit_axis = type_.pair_axis if item.dtype.kind == "c" else type_.unit_axis
    known = [integer_of(size) or 0 for size in item.given_sizes or ()] or item.small
    small = (size * (size in SMALL_SIZES) for size in known)
    return ArrayType(item.dtype, item.ndim, unit_axis, item.order, _small_sizes(small))


type_of.register(LazyArray, lambda item: ArrayType(item.dtype, item.ndim, item.ndim - 1, None))


@receive.register(boundary.Array)
def _receive(type_: boundary.Array, b: Emitter, values: Iterator[Value], path: Path | None) -> Item:
    if type_.dtype.kind == "V":
        in_bytes = None if type_.order is None else (*type_.order, type_.ndim)
        return Records((Array(next(values), np.dtype(np.uint8), in_bytes),), type_.dtype)
    if type_.dtype.kind in "mM":
        return Times(
            (_receive(replace(type_, dtype=np.dtype(np.int64)), b, values, path),), type_.dtype
        )
    array, order = Array(next(values), type_.dtype, type_.order, type_.small), type_.order
    if path and type_.ndim > 1 and not is_ascending(order):
        b.unit.is_row_major = False
    for axis in (axis for axis in range(type_.ndim) if type_.single_axes >> axis & 1):
        # This cannot fail. It tells `equalities` the size, also in inlined helpers.
        is_single = b.compare("eq", b.dim(array.value, axis), 1)
        b.check(is_single, "RuntimeError", "the array's shape has changed")
    return array
