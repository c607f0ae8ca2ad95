"""The rules for `stdlib/intrinsics.py`."""

from __future__ import annotations

import numpy as np

from loopwright.frontend.arrays import lazy
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.text import strings
from loopwright.frontend.types import casts, iteration, operations
from loopwright.frontend.types.crossing import call_python, export, receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    Array,
    Constant,
    FixedSequence,
    Item,
    Range,
    Scalar,
    Tuple,
)
from loopwright.ir.attributes import Attribute
from loopwright.ir.dialects import heap, memref, raw
from loopwright.ir.program import machine_types
from loopwright.ir.types import I1, I32, I64, I128, INDEX, Type, array_type
from loopwright.runtime import boundary
from loopwright.stdlib import intrinsics, sequences


@implements(intrinsics.in_python)
def _in_python(b: Emitter, kind: Constant, function: Constant, /, *arguments: Item) -> Item:
    return call_python(b, function.value, arguments, {}, _result(kind.value), fresh=True)


@implements(intrinsics.by_python)
def _by_python(b: Emitter, kind: Constant, function: Constant, /, *arguments: Item) -> Item:
    return call_python(b, function.value, arguments, {}, _result(kind.value))


def _result(kind: type | None) -> boundary.BoundaryType:
    if kind is np.ndarray:
        return boundary.Array(np.dtype(np.int64), 1, 0, order=(0,))
    if kind is str or kind is bytes:
        return boundary.Text(kind)
    return boundary.Scalar(kind) if kind else boundary.Constant(None)


@implements(intrinsics.refuse)
def _refuse(b: Emitter, cause: Constant, rewrite: Constant, /) -> Item:
    b.refuse(cause.value, rewrite.value)


@implements(intrinsics.hash_by_type)
def _hash_by_type(b: Emitter, key: Item, of_part: Item, /) -> Item:
    return type_of(key).hashed(b, key, of_part)


def _machine_type(kind: Constant) -> Type:
    return machine_types(boundary.Scalar(kind.value))[0]


@implements(intrinsics.peek)
def _peek(b: Emitter, kind: Constant, address: Scalar, offset: Scalar, /) -> Item:
    place = b.single(address), b.single(offset)
    return Scalar.of(kind.value, b.value("lw.peek", place, _machine_type(kind)))


@implements(intrinsics.poke)
def _poke(b: Emitter, address: Scalar, offset: Scalar, number: Scalar, /) -> Item:
    b.insert(raw.PokeOp([b.single(each) for each in (address, offset, number)]))
    return NONE


@implements(intrinsics.c_address)
def _c_address(b: Emitter, name: Constant, /) -> Scalar:
    return Scalar.of(int, b.value("lw.address", (), INDEX, {"function": name.value}))


@implements(intrinsics.call_c)
def _call_c(b: Emitter, kind: Constant, function: Item, /, *numbers: Item) -> Item:
    if isinstance(function, Constant):
        function = _c_address(b, function)
    assert isinstance(function, Scalar)
    given = map(b.force, (function, *numbers))
    operands = [b.single(x) if isinstance(x, Scalar) else x.machine_values()[0] for x in given]
    return Scalar.of(kind.value, b.value("lw.indirect", operands, _machine_type(kind)))


@implements(intrinsics.seldom, takes_unions=True)
def _seldom(b: Emitter, condition: Item, /) -> Item:
    b.unlikely.add(value := operations.truth(b, condition))
    return Scalar.of(bool, value)


@implements(intrinsics.each)
def _each(b: Emitter, function: Item, items: Item, /) -> Item:
    if not isinstance(items, FixedSequence | Range):
        return b.inline(sequences.mapped, function, items)
    results = (operations.call(b, function, [item], {}) for item in iteration.listed(b, items))
    return Tuple(tuple(map(b.force, results)))


@implements(intrinsics.codes)
def _codes(b: Emitter, string: Item, /) -> Item:
    return strings.codes(b, string)


@implements(intrinsics.from_codes)
def _from_codes(b: Emitter, kind: Constant, codes: Item, /) -> Item:
    return strings.from_codes(b, kind.value, codes)


@implements(intrinsics.is_row_major)
def _is_row_major(b: Emitter, array: Array, /) -> Item:
    return Scalar.literal(lazy.layout_of(b, array).is_row_major)


@implements(intrinsics.may_overlap)
def _may_overlap(b: Emitter, first: Array, second: Array, /) -> Item:
    return Scalar.of(bool, b.value("lw.overlap", (first.value, second.value), I1))


@implements(intrinsics.is_carried)
def _is_carried(b: Emitter, array: Array, /) -> Item:
    """While a loop's body is translated it has no parent, whereas a function's has."""
    is_argument = array.value.op is None and array.value.block.parent_op is None
    return Scalar.literal(is_argument and not any(array.small[:1]) and not b.unit.is_differentiated)


@implements(intrinsics.extended)
def _extended(b: Emitter, array: Array, length: Scalar, /) -> Item:
    type_ = memref.type_of(array.value)
    result = array_type(type_.rank, type_.element, type_.rank - 1)
    value = b.value("lw.extend", (array.value, b.single(length)), result)
    small = array.small and (0, *array.small[1:])
    return Array(value, array.dtype, tuple(range(array.ndim)), small)


@implements(intrinsics.is_small)
def _is_small(b: Emitter, size: Scalar, /) -> Item:
    return Scalar.literal(lazy.are_small([b.single(size)]))


@implements(intrinsics.product_modulo)
def _product_modulo(b: Emitter, *numbers: Scalar) -> Item:
    if any(number.is_long for number in numbers):
        return arithmetic.binary(b, "%", arithmetic.binary(b, "*", *numbers[:2]), numbers[2])
    x, y, modulus = (b.convert(b.single(number), I128) for number in numbers)
    return Scalar.of(int, b.convert(b.binary("remui", b.mul(x, y), modulus), INDEX))


@implements(intrinsics.high_product)
def _high_product(b: Emitter, *words: Scalar) -> Item:
    x, y = (b.convert(b.single(word), I128, signed=False) for word in words)
    return Scalar.of(np.uint64, b.convert(b.binary("shrui", b.mul(x, y), 64), I64))


@implements(intrinsics.count_bits)
def _count_bits(b: Emitter, how: Constant, x: Scalar, /) -> Item:
    word = b.single(casts.cast(b, x, np.uint64))
    return Scalar.of(int, b.convert(b.math(how.value, word), INDEX))


@implements(intrinsics.external)
def _external(b: Emitter, name: Constant, /, *words: Scalar) -> Item:
    operands = [b.single(word) for word in words]
    return Scalar.of(int, b.value("lw.extern", operands, INDEX, {"function": name.value}))


@implements(intrinsics.external_status)
def _external_status(b: Emitter, name: Constant, /, *words: Scalar) -> Item:
    status = b.value("lw.extern", [b.single(word) for word in words], I32, {"function": name.value})
    return Scalar.of(int, b.convert(status, INDEX))


def _converted(b: Emitter, type_: boundary.BoundaryType) -> dict[str, Attribute]:
    b.unit.converted.append(type_)
    return {"type": len(b.unit.converted) - 1}


@implements(intrinsics.box, takes_unions=True)
def _box(b: Emitter, item: Item, /) -> Item:
    type_, values = export(b, item)
    return Scalar.of(int, b.value("lw.box", values, INDEX, _converted(b, type_)))


@implements(intrinsics.unbox)
def _unbox(b: Emitter, wanted: Constant, handle: Scalar, /) -> Item:
    type_ = wanted.value
    if type_ == boundary.Either(()):
        return Tuple((FALSE, NONE))
    op = heap.UnboxOp([b.single(handle)], [I1, *machine_types(type_)], _converted(b, type_))
    fits, *values = b.insert(op).results
    return Tuple((Scalar.of(bool, fits), receive(type_, b, iter(values), None)))
