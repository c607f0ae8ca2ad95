"""Conversions between types of numbers. Python and NumPy have several, which fail differently."""

from __future__ import annotations

import math

import numpy as np

from loopwright import versions
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import (
    category,
    holds_kind,
    holds_number,
    is_bool,
    is_complex,
    is_float,
    is_inexact,
    is_integer,
    is_weak,
    level,
    limits,
    part_type,
    quietly,
    real_kind,
)
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import type_name, type_of
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    Scalar,
    integer_constant,
    is_array,
)
from loopwright.ir.core import Value
from loopwright.ir.types import F32, F64, I32, I64, INDEX, Type, byte_size
from loopwright.runtime.code import TOO_WIDE


def cast(b: Emitter, x: Scalar, kind: type) -> Scalar:
    """Convert as `astype` does: integers wrap, and nothing raises."""
    if x.kind is kind:
        return x
    if _becomes_long(x, kind):
        return Scalar.of(int, b.long(x)) if x.constant is None else Scalar.literal(int(x.constant))
    if x.kind is int and part_type(kind) == F32 and x.constant is None:
        x = cast(b, x, float)  # NumPy rounds a Python int twice.
    elif x.carrier and level(kind) >= level(x.carrier.kind) and not _becomes_long(x.carrier, kind):
        return cast(b, x.carrier, kind)  # So that the members of a union share the result.
    elif x.constant is not None and (folded := _cast_constant(x, kind)):
        return folded
    if is_bool(kind):
        return Scalar.of(kind, truth(b, x))
    source, target = real_kind(x.kind), real_kind(kind)
    count = 2 if is_complex(kind) else 1
    given = [b.long(x)] if x.is_long else b.parts(x)[:count]
    parts = [_cast_real(b, part, source, target) for part in given]
    return Scalar.of(kind, *parts, *[b.constant(0.0, part_type(kind))] * (count - len(parts)))


def _becomes_long(x: Scalar, kind: type) -> bool:
    return kind is int and x.kind is np.uint64


def _cast_constant(x: Scalar, kind: type) -> Scalar | None:
    if is_integer(kind) and not is_inexact(x.kind):
        low, high = limits(kind)
        return Scalar.literal(kind((int(x.constant) - low) % (high - low + 1) + low))
    if level(kind) < level(x.kind) or (x.kind is int and x.constant.bit_length() > 1023):
        return None
    return Scalar.literal(quietly(kind, x.constant))


def _cast_real(b: Emitter, value: Value, source: type, target: type) -> Value:
    if not is_float(source) or is_float(target):
        return b.convert(value, part_type(target), signed=category(source) != "u")
    if versions.CASTS_SATURATE:
        wide = I64 if byte_size(part_type(target)) == 8 else I32
        return b.convert(_saturate(b, value, wide, category(target) == "i"), part_type(target))
    if target is np.uint64:
        large = b.compare("oge", value, 2.0**63)
        reduced = _truncate(b, b.select(large, b.binary("subf", value, 2.0**63), value), I64)
        return b.select(large, b.binary("xori", reduced, -(2**63)), reduced)
    wide = I64 if byte_size(part_type(target)) == 8 or target is np.uint32 else I32
    return b.convert(_truncate(b, value, wide), part_type(target))


def _truncate(b: Emitter, value: Value, type_: Type) -> Value:
    """Truncate a float as x86 does: one that does not fit gives the least integer."""
    limit = 2 ** (8 * byte_size(type_) - 1)
    fits = b.compare("olt", b.math("absf", value), float(limit))
    return b.select(fits, b.convert(value, type_), -limit)


def _saturate(b: Emitter, value: Value, type_: Type, signed: bool) -> Value:
    """Truncate as Arm does: a float that does not fit gives the nearest integer, a NaN 0."""
    limit = 2 ** (8 * byte_size(type_) - signed)
    least, greatest = (-limit, limit - 1) if signed else (0, -1)
    result = b.convert(value, type_, signed=signed)
    result = b.select(b.compare("oge", value, float(limit)), greatest, result)
    result = b.select(b.compare("ole", value, float(least)), least, result)
    return b.select(b.compare("uno", value, value), 0, result)


def copied(b: Emitter, x: Scalar, kind: type, *, checks_ints: bool) -> Scalar:
    """Convert as `full` and `where` do. An unchecked Python int becomes an `np.int64` first."""
    if checks_ints:
        return operand(b, x, kind)
    if x.is_long and is_integer(kind):
        b.check(_is_between(b, x, -(2**63), 2**64 - 1), "OverflowError", "Python int too large")
    elif x.kind is int and not x.is_long:
        x = cast(b, x, np.int64)
    return cast(b, x, kind)


def operand(b: Emitter, x: Scalar, kind: type) -> Scalar:
    """Convert as NumPy's operators do: a Python int must fit."""
    if x.kind is int and is_integer(kind):
        _check_range(b, x, kind)
    return cast(b, x, kind)


def assigned(b: Emitter, x: Scalar, kind: type) -> Scalar:
    """Convert as `array[i] = x` does: for a signed array, NumPy's scalars go through `int`."""
    return _converted(b, x, kind, checked=is_weak(x.kind) or category(kind) == "i")


def constructed(b: Emitter, x: Scalar, kind: type) -> Scalar:
    """Convert as `kind(x)` does."""
    return _converted(b, x, kind, checked=is_weak(x.kind) or kind is int)


def _converted(b: Emitter, x: Scalar, kind: type, *, checked: bool) -> Scalar:
    if x.kind is complex and category(kind) in "iuf":
        b.check(b.boolean(False), "TypeError", f"cannot convert complex to {kind.__name__}")
    if not is_integer(kind) or not checked or x.kind is kind:
        return cast(b, x, kind)
    if not is_inexact(x.kind):
        if kind is not int:
            _check_range(b, x, kind)
        return cast(b, x, kind)
    if isinstance(x.constant, float | np.floating) and math.isfinite(x.constant):
        whole = Scalar.literal(int(x.constant))
        return whole if kind is int else operand(b, whole, kind)
    return float_to_integer(b, b.parts(x)[0], kind)


def float_to_integer(b: Emitter, value: Value, kind: type) -> Scalar:
    """Drop the fraction, and raise as `int` does, or if the result is no `kind`."""
    low, high = limits(kind)
    wide = b.convert(value, F64)
    b.check(b.compare("ord", value, value), "ValueError", "cannot convert float NaN to integer")
    above = (
        b.compare("oge", wide, float(low)) if low < -(2**53) else b.compare("ogt", wide, low - 1)
    )
    if kind is int and b.unit.catches:
        is_finite = b.compare("one", b.math("absf", wide), math.inf)
        b.check(is_finite, "OverflowError", "cannot convert float infinity to integer")
    b.check(
        b.both(above, b.compare("olt", wide, float(high + 1))),
        TOO_WIDE if kind is int else "OverflowError",
        f"cannot convert float {{}} to {'a 64-bit integer' if kind is int else kind.__name__}",
        wide,
    )
    return Scalar.of(kind, b.convert(value, part_type(kind), signed=low < 0))


def _check_range(b: Emitter, x: Scalar, kind: type) -> None:
    name = kind.__name__
    if x.is_long:
        fits = _is_between(b, x, *limits(kind))
        b.check(fits, "OverflowError", f"Python integer out of bounds for {name}")
        return
    if x.constant is not None:
        if not holds_number(kind, x.constant):
            message = f"Python integer {x.constant} out of bounds for {name}"
            b.check(b.boolean(False), "OverflowError", message)
        return
    if holds_kind(kind, x.kind):
        return
    (low, high), (least, greatest) = limits(kind), limits(x.kind)
    value, tests = b.single(x), []
    if least < low:
        tests.append(b.compare("sge", value, low))
    if greatest > high:
        tests.append(b.compare("sle" if least < 0 else "ule", value, high))
    shown = b.convert(value, F64 if x.kind is np.uint64 else INDEX, signed=least < 0)
    b.check(b.both(*tests), "OverflowError", f"Python integer {{}} out of bounds for {name}", shown)


def _is_between(b: Emitter, x: Scalar, low: int, high: int) -> Value:
    return b.both(b.compare("sge", b.long(x), low), b.compare("sle", b.long(x), high))


def is_index(item: Item) -> bool:
    """Whether Python accepts `item` where it needs an integer."""
    truths = (bool, np.bool_) if versions.BOOL_IS_INDEX else (bool,)
    return isinstance(item, Scalar) and (is_integer(item.kind) or item.kind in truths)


def as_int(b: Emitter, item: Item, error: str = "TypeError") -> Scalar:
    """`operator.index(item)`, raising `error` if it is no integer."""

    def convert(member: Item) -> Item:
        if isinstance(member, Array) and not member.ndim and member.dtype.kind in "biu":
            member = Scalar.of(member.dtype.type, b.load(member.value, []))
        if isinstance(member, Constant) and isinstance(member.value, int):
            member = Scalar.literal(int(member.value))
        if not (isinstance(member, Scalar | Array) or is_array(member)) and hasattr(
            type_of(member).python_class, "__index__"
        ):
            b.refuse("`__index__` is not called for you", "write `.__index__()`")
        if not (isinstance(member, Scalar) and is_index(member)):
            b.fail(error, f"'{type_name(member)}' object cannot be interpreted as an integer")
        known = integer_constant(member)
        if known is not None and not member.carrier:
            return Scalar.literal(known)
        return member if member.is_long else Scalar.of(int, b.single(cast(b, member, int)))

    result = dispatch(b, convert, item)
    assert isinstance(result, Scalar)
    return result


def truth(b: Emitter, x: Scalar) -> Value:
    if x.constant is not None and not x.carrier:
        return b.boolean(bool(x.constant))
    if x.is_long:
        return b.compare("ne", b.long(x), 0)
    x = x.carrier or x
    if is_bool(x.kind):
        return b.single(x)
    predicate = "ne" if is_integer(x.kind) else "une"
    return b.either(*(b.compare(predicate, part, 0) for part in b.parts(x)))
