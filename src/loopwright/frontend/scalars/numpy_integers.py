"""Arithmetic on two NumPy integers of one type: it wraps, and dividing by zero gives zero."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category
from loopwright.frontend.types.values import Scalar
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import byte_size

_PLAIN = {"+": "addi", "-": "subi", "*": "muli", "&": "andi", "|": "ori", "^": "xori"}


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    x, y, signed = b.single(left), b.single(right), category(left.kind) == "i"
    if op in _PLAIN:
        return Scalar.of(left.kind, b.binary(_PLAIN[op], x, y))
    return Scalar.of(left.kind, _RULES[op](b, x, y, signed))


def _safe_divisor(b: Emitter, y: Value, signed: bool) -> Value:
    """`y`, or 1 where the machine's division would trap."""
    if integer_of(y) not in (None, 0, -1):
        return y
    traps = b.compare("ule", b.add(y, 1), 1) if signed else b.compare("eq", y, 0)
    return b.select(traps, 1, y)


def _quotient(b: Emitter, x: Value, y: Value, signed: bool) -> Value:
    safe = _safe_divisor(b, y, signed)
    quotient = b.binary("floordivsi" if signed else "divui", x, safe)
    # Where the divisor was replaced it is 0 or -1, and the product is NumPy's answer.
    return quotient if safe is y else b.select(b.compare("eq", safe, y), quotient, b.mul(x, y))


def _remainder(b: Emitter, x: Value, y: Value, signed: bool) -> Value:
    known = integer_of(y)
    if known and known > 0 and known & (known - 1) == 0:
        return b.binary("andi", x, known - 1)
    safe = _safe_divisor(b, y, signed)
    if not signed:
        return b.binary("remui", x, safe)
    return floored_remainder(b, b.binary("remsi", x, safe), y)


def floored_remainder(b: Emitter, remainder: Value, divisor: Value) -> Value:
    """Give a truncated division's remainder the sign of the divisor."""
    if (integer_of(divisor) or 0) > 0:
        wrong_sign = b.compare("slt", remainder, 0)
    else:
        differ = b.compare("slt", b.binary("xori", remainder, divisor), 0)
        wrong_sign = b.both(b.compare("ne", remainder, 0), differ)
    return b.select(wrong_sign, b.add(remainder, divisor), remainder)


def _shift(b: Emitter, kind: str, x: Value, count: Value) -> Value:
    """A count that is negative or too large shifts everything out."""
    width, known = 8 * byte_size(x.type), integer_of(count)
    if known is not None and 0 <= known < width:
        return b.binary(kind, x, count)
    shifted = b.binary(kind, x, b.binary("minui", count, width - 1))
    return shifted if kind == "shrsi" else b.select(b.compare("ult", count, width), shifted, 0)


def _power(b: Emitter, x: Value, y: Value, signed: bool) -> Value:
    if signed and (integer_of(y) is None or (integer_of(y) or 0) < 0):
        message = "Integers to negative integer powers are not allowed."
        b.check(b.compare("sge", y, 0), "ValueError", message)
    return repeated_squaring(b, x, y, b.mul)


def repeated_squaring(
    b: Emitter, base: Value, exponent: Value, multiply: Callable[[Value, Value], Value]
) -> Value:
    """`base` to an unsigned power. No product is larger than the result."""
    known = integer_of(exponent)
    if known is not None and known >= 0:
        result = base if known else b.constant(1, base.type)
        for bit in bin(known)[3:]:
            result = multiply(result, result)
            result = multiply(result, base) if bit == "1" else result
        return result

    def step(carried: list[Value]) -> list[Value]:
        result, square, rest = carried
        odd = b.compare("ne", b.binary("andi", rest, 1), 0)
        rest = b.binary("shrui", rest, 1)
        factor = b.select(b.compare("ne", rest, 0), square, 1)
        return [multiply(result, b.select(odd, square, 1)), multiply(square, factor), rest]

    inits = [b.constant(1, base.type), base, exponent]
    return b.while_(inits, lambda carried: b.compare("ne", carried[2], 0), step).results[0]


_RULES: dict[str, Callable[[Emitter, Value, Value, bool], Value]] = {
    "//": _quotient,
    "%": _remainder,
    "<<": lambda b, x, y, signed: _shift(b, "shli", x, y),
    ">>": lambda b, x, y, signed: _shift(b, "shrsi" if signed else "shrui", x, y),
    "**": _power,
}
