"""Arithmetic on Python's `int`: exact, or an `OverflowError` if the result leaves 64 bits."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontend.scalars.floats import python_power
from loopwright.frontend.scalars.numpy_integers import floored_remainder, repeated_squaring
from loopwright.frontend.types.casts import cast
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import EXACT_IN_FLOAT, INT_MAX, INT_MIN
from loopwright.frontend.types.values import Scalar
from loopwright.ir.core import Value
from loopwright.ir.types import F64, I64, I128

_CHECKED = {"+": "addi", "-": "subi", "*": "muli"}
_BITWISE = {"&": "andi", "|": "ori", "^": "xori"}
_OVERFLOW = "the result does not fit in a 64-bit integer"


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    """`**` gives an int here, so the caller deals with exponents that may be negative."""
    if op == "/":
        return Scalar.of(float, _true_quotient(b, left, right))
    if op == "**" and right.constant is not None and right.constant < 0:
        return python_power(b, left, right)
    if op == "&" and left.constant is not None:
        left, right = right, left
    if op in ("&", "%", "//") and right.constant is not None and right.constant > INT_MAX:
        return Scalar.of(int, _with_huge(b, op, b.single(left), right.constant))
    if op in _CHECKED:
        return Scalar.of(int, b.checked(_CHECKED[op], b.single(left), b.single(right)))
    if op in _BITWISE:
        return Scalar.of(int, b.binary(_BITWISE[op], b.single(left), b.single(right)))
    return Scalar.of(int, _RULES[op](b, left, right))


def _with_huge(b: Emitter, op: str, x: Value, huge: int) -> Value:
    if op == "//":
        return b.binary("shrsi", x, 63)
    if op == "%" and huge == 2**63:
        return b.binary("andi", x, INT_MAX)
    b.check(b.compare("sge", x, 0), "OverflowError", _OVERFLOW)
    return x if op == "%" else b.binary("andi", x, huge & INT_MAX)


def _divisor(b: Emitter, right: Scalar, message: str) -> Value:
    value = b.single(right)
    if not right.constant:
        b.check(b.compare("ne", value, 0), "ZeroDivisionError", message)
    return value


def _quotient(b: Emitter, left: Scalar, right: Scalar) -> Value:
    x, divisor = b.single(left), _divisor(b, right, "integer division or modulo by zero")
    if right.constant in (None, -1) and left.constant in (None, INT_MIN):
        fits = b.either(b.compare("ne", x, INT_MIN), b.compare("ne", divisor, -1))
        b.check(fits, "OverflowError", _OVERFLOW)
    return b.binary("floordivsi", x, divisor)


def _remainder(b: Emitter, left: Scalar, right: Scalar) -> Value:
    x, known = b.single(left), right.constant
    if known and known > 0 and known & (known - 1) == 0:
        return b.binary("andi", x, known - 1)
    divisor = safe = _divisor(b, right, "integer modulo by zero")
    if known in (None, -1):
        safe = b.rarely(b.compare("eq", divisor, -1), 1, divisor)
    return floored_remainder(b, b.binary("remsi", x, safe), divisor)


def _count(b: Emitter, right: Scalar) -> Value:
    count = b.single(right)
    if right.constant is None or right.constant < 0:
        b.check(b.compare("sge", count, 0), "ValueError", "negative shift count")
    return count


def _left_shift(b: Emitter, left: Scalar, right: Scalar) -> Value:
    return b.checked("shli", b.single(left), _count(b, right))


def _right_shift(b: Emitter, left: Scalar, right: Scalar) -> Value:
    count = _count(b, right)
    if right.constant is None or right.constant > 63:
        count = b.binary("minsi", count, 63)
    return b.binary("shrsi", b.single(left), count)


def _power(b: Emitter, left: Scalar, right: Scalar) -> Value:
    exponent = b.single(right)
    if left.constant == 2:
        return b.checked("shli", 1, exponent)
    if left.constant == -1:
        return b.sub(1, b.mul(b.binary("andi", exponent, 1), 2))
    return repeated_squaring(b, b.single(left), exponent, lambda x, y: b.checked("muli", x, y))


def _true_quotient(b: Emitter, left: Scalar, right: Scalar) -> Value:
    """Python rounds the exact quotient once. Dividing floats does, if both sides are exact."""
    known = right.constant
    if not known:
        b.check(b.compare("ne", b.single(right), 0), "ZeroDivisionError", "division by zero")
    fast = b.binary("divf", b.single(cast(b, left, float)), b.single(cast(b, right, float)))
    if known and abs(known) & (abs(known) - 1) == 0:
        return fast
    small = [x.constant is not None and abs(x.constant) <= EXACT_IN_FLOAT for x in (left, right)]
    if all(small) or left.constant == 0:
        return fast
    tests = []
    for side, is_small in zip((left, right), small, strict=True):
        if not is_small:
            tests.append(b.compare("sgt", b.single(side), EXACT_IN_FLOAT))
            tests.append(b.compare("slt", b.single(side), -EXACT_IN_FLOAT))
    large = b.either(*tests)
    slow = b.if_(
        large,
        lambda: [_exact_quotient(b, b.single(left), b.single(right))],
        lambda: [b.undefined(F64)],
    )
    return b.rarely(large, slow.result, fast)


def _exact_quotient(b: Emitter, x: Value, y: Value) -> Value:
    """Divide in 128 bits, to 62 or 63 bits of quotient whose last records any remainder."""
    top, bottom = (b.math("absi", b.convert(side, I128)) for side in (x, y))
    lengths = [b.math("ctlz", b.convert(side, I64)) for side in (top, bottom)]
    shift = b.binary("maxsi", b.add(b.sub(lengths[0], lengths[1]), 62), 0)
    scaled = b.binary("shli", top, b.convert(shift, I128))
    quotient = b.binary("divui", scaled, bottom)
    inexact = b.convert(b.compare("ne", b.mul(quotient, bottom), scaled), I64)
    rounded = b.convert(b.binary("ori", b.convert(quotient, I64), inexact), F64, signed=False)
    scale = b.value("arith.bitcast", [b.binary("shli", b.sub(1023, shift), 52)], F64)
    sign = b.binary("divf", b.convert(x, F64), b.convert(y, F64))
    return b.math("copysign", b.binary("mulf", rounded, scale), sign)


_RULES: dict[str, Callable[[Emitter, Scalar, Scalar], Value]] = {
    "//": _quotient,
    "%": _remainder,
    "<<": _left_shift,
    ">>": _right_shift,
    "**": _power,
}
