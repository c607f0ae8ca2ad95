"""Division, and conversion to and from float, of integers of several words.

They are slow, and the operands are often shorter than their type, so that is tested first.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.ir.types import F64, I64, I128, IntegerType, Type

#: The bias of a double's exponent, and the bits of its mantissa.
_BIAS, _MANTISSA = 1023, 52


def plain_division(b: Builder, kind: str, x: Value, y: Value, *, signed: bool) -> Value:
    """Divide in the operands' own type. `kind` is `floordivsi`, `remsi` or `floormod`."""
    if not signed:
        return b.binary("divui" if kind == "floordivsi" else "remui", x, y)
    if x.type == I64:
        quotient = b.binary("divsi" if kind == "remsi" else "floordivsi", x, y)
    else:
        quotient = _by_magnitudes(b, x, y, floors=kind != "remsi")
    return quotient if kind == "floordivsi" else b.sub(x, b.mul(quotient, y))


def _by_magnitudes(b: Builder, x: Value, y: Value, floors: bool) -> Value:
    """The signed quotient, from an unsigned division.

    LLVM aborts on a signed division of several words by a negative power of two.
    """
    top, bottom = (b.select(b.compare("slt", side, 0), b.sub(0, side), side) for side in (x, y))
    magnitude = b.binary("divui", top, bottom)
    rounded_up = b.add(magnitude, b.convert(b.compare("ne", b.mul(magnitude, bottom), top), x.type))
    is_negative = b.compare("slt", b.binary("xori", x, y), 0)
    return b.select(is_negative, b.sub(0, rounded_up if floors else magnitude), magnitude)


def division(
    b: Builder, kind: str, x: Value, y: Value, signed: bool, is_seldom_negative: bool
) -> Value:
    """Divide, in a shorter type wherever both operands turn out to fit in one."""
    if x.type == I64:
        return plain_division(b, kind, x, y, signed=signed)
    short = I64 if x.type == I128 else I128
    keeps_sign = short == I64 and not is_seldom_negative
    tests = [_fits(b, side, short, signed=keeps_sign) for side in (x, y)]
    if keeps_sign:
        tests.append(b.compare("ne", b.convert(x, short), -(2**63)))

    def in_short() -> Value:
        result = division(b, kind, b.convert(x, short), b.convert(y, short), keeps_sign, True)
        return b.convert(result, x.type, signed=keeps_sign)

    return _usually(
        b, b.all_of(tests), in_short, lambda: plain_division(b, kind, x, y, signed=signed)
    )


def to_float(b: Builder, value: Value, type_: Type, *, signed: bool) -> Value:
    if value.type == I64:
        return b.convert(value, type_, signed=signed)
    return _usually(
        b,
        _fits(b, value, I64, signed=False),
        lambda: b.convert(b.convert(value, I64), type_, signed=False),
        lambda: _rounded(b, value, type_, signed),
    )


def _rounded(b: Builder, value: Value, type_: Type, signed: bool) -> Value:
    """Convert to float from the leading word, with a sticky bit for the rest.

    LLVM has no such conversion for Arm.
    """
    assert isinstance(value.type, IntegerType)
    is_negative = b.compare("slt", value, 0) if signed else b.boolean(False)
    magnitude = b.select(is_negative, b.sub(0, value), value)
    shift = b.binary("maxsi", b.sub(value.type.width - 64, b.math("ctlz", magnitude)), 0)
    top = b.binary("shrui", magnitude, shift)
    is_inexact = b.compare("ne", b.binary("shli", top, shift), magnitude)
    word = b.binary("ori", b.convert(top, I64), b.convert(is_inexact, I64))
    power = b.binary("shli", b.add(b.convert(shift, I64), _BIAS), _MANTISSA)
    leading = b.convert(b.convert(word, type_, signed=False), F64)
    result = b.binary("mulf", leading, b.value("arith.bitcast", [power], F64))
    return b.convert(b.select(is_negative, b.binary("mulf", result, -1.0), result), type_)


def from_float(b: Builder, value: Value, type_: Type) -> Value:
    """Truncate a float to a long int. One beyond a word is its mantissa, shifted."""
    double = b.convert(value, F64)
    bits = b.value("arith.bitcast", [double], I64)
    shift = b.sub(b.binary("andi", b.binary("shrui", bits, _MANTISSA), 0x7FF), _BIAS + _MANTISSA)
    mantissa = b.binary("ori", b.binary("andi", bits, 2**_MANTISSA - 1), 2**_MANTISSA)
    bounded = b.convert(b.binary("andi", shift, 255), type_)
    large = b.binary("shli", b.convert(mantissa, type_), bounded)
    large = b.select(b.compare("slt", bits, 0), b.sub(0, large), large)
    return b.select(b.compare("sgt", shift, 0), large, b.convert(b.convert(double, I64), type_))


def _fits(b: Builder, value: Value, type_: Type, *, signed: bool) -> Value:
    return b.compare("eq", b.convert(b.convert(value, type_), value.type, signed=signed), value)


def _usually(
    b: Builder, condition: Value, usual: Callable[[], Value], rare: Callable[[], Value]
) -> Value:
    choice = b.if_(b.negate(condition), lambda: [rare()], lambda: [usual()])
    choice.attributes[scf.UNLIKELY] = UNIT
    return choice.result
