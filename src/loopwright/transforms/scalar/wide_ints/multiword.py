"""Division and conversion to float of integers of several words.

Both are slow, and the operands are often shorter than their type, so that is tested first.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.ir.types import I64, I128, Type


def plain_division(b: Builder, kind: str, x: Value, y: Value, *, signed: bool) -> Value:
    """`kind` is `floordivsi`, `remsi` or `floormod`."""
    if not signed:
        return b.binary("divui" if kind == "floordivsi" else "remui", x, y)
    if x.type == I64:
        quotient = b.binary("divsi" if kind == "remsi" else "floordivsi", x, y)
    else:
        quotient = _by_magnitudes(b, x, y, floors=kind != "remsi")
    return quotient if kind == "floordivsi" else b.sub(x, b.mul(quotient, y))


def _by_magnitudes(b: Builder, x: Value, y: Value, floors: bool) -> Value:
    """LLVM aborts on a signed division of several words by a negative power of two."""
    top, bottom = (b.select(b.compare("slt", side, 0), b.sub(0, side), side) for side in (x, y))
    magnitude = b.binary("divui", top, bottom)
    rounded_up = b.add(magnitude, b.convert(b.compare("ne", b.mul(magnitude, bottom), top), x.type))
    is_negative = b.compare("slt", b.binary("xori", x, y), 0)
    return b.select(is_negative, b.sub(0, rounded_up if floors else magnitude), magnitude)


def division(
    b: Builder, kind: str, x: Value, y: Value, signed: bool, is_seldom_negative: bool
) -> Value:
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
        lambda: b.convert(value, type_, signed=signed),
    )


def _fits(b: Builder, value: Value, type_: Type, *, signed: bool) -> Value:
    return b.compare("eq", b.convert(b.convert(value, type_), value.type, signed=signed), value)


def _usually(
    b: Builder, condition: Value, usual: Callable[[], Value], rare: Callable[[], Value]
) -> Value:
    choice = b.if_(b.negate(condition), lambda: [rare()], lambda: [usual()])
    choice.attributes[scf.UNLIKELY] = UNIT
    return choice.result
