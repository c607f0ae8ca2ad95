"""Arithmetic on Python's `int`: exact, or an `OverflowError` if the result leaves its type.

That type is 64 bits wide, unless an operand is a long int: a constant or an argument beyond 64
bits, or what was computed from one. Those are `LONG`, and `wide-ints` finds the bits they need.
It may also give a short product more bits, so no rule may assume that its operands fit.
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.frontend.scalars.floats import python_power
from loopwright.frontend.scalars.numpy_integers import floored_remainder, repeated_squaring
from loopwright.frontend.types.casts import cast, truth
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import EXACT_IN_FLOAT, INT_MAX, INT_MIN
from loopwright.frontend.types.values import Scalar
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import F64, I64, I128, INDEX, LONG
from loopwright.runtime.code import TOO_WIDE

_CHECKED = {"+": "addi", "-": "subi", "*": "muli"}
_BITWISE = {"&": "andi", "|": "ori", "^": "xori"}
_OVERFLOW = "the result does not fit in a 64-bit integer"


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    """`left op right`. The caller deals with a variable exponent that may be negative."""
    if op == "/":
        return Scalar.of(float, _true_quotient(b, left, right))
    if op == "**" and right.constant is not None and right.constant < 0:
        return python_power(b, left, right)
    if op in _CHECKED:
        return Scalar.of(int, b.checked(_CHECKED[op], *_alike(b, left, right)))
    if op in _BITWISE:
        result = b.binary(_BITWISE[op], *_alike(b, left, right))
        is_short = op == "&" and any(map(_is_short_mask, (left, right)))
        return Scalar.of(int, b.convert(result, INDEX) if is_short else result)
    return Scalar.of(int, _RULES[op](b, left, right))


def value_of(b: Emitter, x: Scalar) -> Value:
    """The machine value of a real number, at full width if it is a long int."""
    return b.long(x) if x.is_long else b.single(x)


def _alike(b: Emitter, left: Scalar, right: Scalar) -> tuple[Value, Value]:
    read = b.long if left.is_long or right.is_long else b.single
    return read(left), read(right)


def _is_short_mask(x: Scalar) -> bool:
    return x.constant is not None and 0 <= x.constant <= INT_MAX


def _check_divisor(b: Emitter, right: Scalar, message: str) -> None:
    if not right.constant:
        b.check(truth(b, right), "ZeroDivisionError", message)


def _quotient(b: Emitter, left: Scalar, right: Scalar) -> Value:
    x, divisor = _alike(b, left, right)
    _check_divisor(b, right, "integer division or modulo by zero")
    if x.type == INDEX and right.constant in (None, -1) and left.constant in (None, INT_MIN):
        fits = b.either(b.compare("ne", x, INT_MIN), b.compare("ne", divisor, -1))
        b.check(fits, TOO_WIDE, _OVERFLOW)
    return b.binary("floordivsi", x, divisor)


def _remainder(b: Emitter, left: Scalar, right: Scalar) -> Value:
    known = right.constant
    if known and known > 0 and known & (known - 1) == 0:
        return value_of(b, binary(b, "&", left, Scalar.literal(known - 1)))
    x, divisor = _alike(b, left, right)
    _check_divisor(b, right, "integer modulo by zero")
    if x.type == LONG:
        result = b.value("lw.floormod", [x, divisor], LONG)
        return result if right.is_long else b.convert(result, INDEX)
    safe = b.rarely(b.compare("eq", divisor, -1), 1, divisor) if known in (None, -1) else divisor
    return floored_remainder(b, b.binary("remsi", x, safe), divisor)


def _shift_count(b: Emitter, right: Scalar, value: Value) -> Value:
    """How far `value` is shifted, in its type."""
    count = b.long(right) if value.type == LONG else b.single(right)
    if right.constant is None or right.constant < 0:
        b.check(b.compare("sge", count, 0), "ValueError", "negative shift count")
    return count


def _left_shift(b: Emitter, left: Scalar, right: Scalar) -> Value:
    x = value_of(b, left)
    return b.checked("shli", x, _shift_count(b, right, x))


def _right_shift(b: Emitter, left: Scalar, right: Scalar) -> Value:
    """`wide-ints` limits a long int's count itself, and lifts this limit where it widens."""
    x = value_of(b, left)
    count = _shift_count(b, right, x)
    if x.type == INDEX and (right.constant is None or right.constant > 63):
        # `wide-ints` finds the whole count behind this minimum, so it must not be folded.
        count = Builder.binary(b, "minsi", count, 63)
    return b.binary("shrsi", x, count)


def _power(b: Emitter, left: Scalar, right: Scalar) -> Value:
    exponent = b.single(right)
    if left.constant == 2:
        return b.checked("shli", 1, exponent)
    if left.constant == -1:
        return b.sub(1, b.mul(b.binary("andi", exponent, 1), 2))
    return repeated_squaring(b, value_of(b, left), exponent, lambda x, y: b.checked("muli", x, y))


def _true_quotient(b: Emitter, left: Scalar, right: Scalar) -> Value:
    """Python rounds the exact quotient once. Dividing floats does, if both sides are exact."""
    _check_divisor(b, right, "division by zero")
    fast = b.binary("divf", b.single(cast(b, left, float)), b.single(cast(b, right, float)))
    if right.constant and abs(right.constant).bit_count() == 1:
        return fast
    small = [x.constant is not None and abs(x.constant) <= EXACT_IN_FLOAT for x in (left, right)]
    if all(small) or left.constant == 0:
        return fast
    tests = []
    for side, is_small in zip((left, right), small, strict=True):
        if not is_small:
            tests.append(b.compare("sgt", value_of(b, side), EXACT_IN_FLOAT))
            tests.append(b.compare("slt", value_of(b, side), -EXACT_IN_FLOAT))
    large = b.either(*tests)
    slow = b.if_(
        large,
        lambda: [b.math("copysign", _exact_quotient(b, left, right), fast)],
        lambda: [b.undefined(F64)],
    )
    return b.rarely(large, slow.result, fast)


def _magnitude(b: Emitter, x: Scalar) -> Value:
    """`abs(x)` as an unsigned word."""
    value = value_of(b, x)
    if not x.is_long:
        return b.math("absi", b.convert(value, I64))
    positive = b.select(b.compare("slt", value, 0), b.checked("subi", 0, value), value)
    return b.fitted(positive, I64, signed=False)


def _exact_quotient(b: Emitter, left: Scalar, right: Scalar) -> Value:
    """Divide magnitudes in 128 bits, to 62 or more of quotient whose last records any remainder."""
    words = [_magnitude(b, side) for side in (left, right)]
    top, bottom = (b.convert(word, I128, signed=False) for word in words)
    lengths = [b.math("ctlz", word) for word in words]
    shift = b.binary("maxsi", b.add(b.sub(lengths[0], lengths[1]), 62), 0)
    scaled = b.binary("shli", top, b.convert(shift, I128))
    quotient = b.binary("divui", scaled, bottom)
    inexact = b.convert(b.compare("ne", b.mul(quotient, bottom), scaled), I64)
    rounded = b.convert(b.binary("ori", b.convert(quotient, I64), inexact), F64, signed=False)
    scale = b.value("arith.bitcast", [b.binary("shli", b.sub(1023, shift), 52)], F64)
    return b.binary("mulf", rounded, scale)


_RULES: dict[str, Callable[[Emitter, Scalar, Scalar], Value]] = {
    "//": _quotient,
    "%": _remainder,
    "<<": _left_shift,
    ">>": _right_shift,
    "**": _power,
}
