"""Comparisons of numbers. Integers always compare exactly; with floats, only Python's do."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from loopwright.frontend.types.casts import cast
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import (
    category,
    holds_number,
    is_complex,
    is_float,
    is_inexact,
    is_integer,
    limits,
    promote,
)
from loopwright.frontend.types.values import Scalar
from loopwright.ir.core import Value
from loopwright.ir.types import F64, INDEX, LONG

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_PREDICATES = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def compare(b: Emitter, op: str, left: Scalar, right: Scalar, *, exact: bool) -> Value:
    """`left op right`. With `exact`, as in Python, an int is not rounded to meet a float."""
    is_long = left.is_long or right.is_long
    if is_long and not (is_inexact(left.kind) or is_inexact(right.kind)):
        return _long_integers(b, op, left, right)
    kind = None if is_long else _shared_kind(left, right) or _shared_kind(right, left)
    if kind is None and not (is_inexact(left.kind) or is_inexact(right.kind)):
        return _integers(b, op, left, right)
    if kind is None and exact and right.kind is int and not _is_exact_float(right):
        return _integer_with_float(b, MIRRORED[op], right, left)
    if kind is None and exact and left.kind is int and not _is_exact_float(left):
        return _integer_with_float(b, op, left, right)
    kind = kind or promote(left.kind, right.kind)
    first, second = b.parts(cast(b, left, kind)), b.parts(cast(b, right, kind))
    if is_complex(kind):
        return _complex(b, op, first, second)
    return b.compare(_predicate(op, kind), first[0], second[0])


def _shared_kind(member: Scalar, other: Scalar) -> type | None:
    """The carrier's type, if comparing there is exact: then all members compare alike."""
    if member.carrier is None or is_complex(member.carrier.kind):
        return None
    kind = member.carrier.kind
    if other.carrier and other.carrier.kind is kind and is_integer(kind):
        return kind
    exact = other.constant is not None and holds_number(kind, other.constant)
    # The comparison that it replaces must not round either side.
    sides = (member, other)
    promoted = promote(member.kind, other.kind)
    rounds = any(s.constant is not None and not holds_number(promoted, s.constant) for s in sides)
    return kind if exact and not rounds else None


def _is_exact_float(x: Scalar) -> bool:
    return x.constant is not None and holds_number(float, x.constant)


def _predicate(op: str, kind: type) -> str:
    if is_float(kind):
        return "une" if op == "!=" else f"o{_PREDICATES[op]}"
    if op in ("==", "!="):
        return _PREDICATES[op]
    return ("s" if category(kind) == "i" else "u") + _PREDICATES[op]


def _long_integers(b: Emitter, op: str, left: Scalar, right: Scalar) -> Value:
    numbers = [side.constant or 0 for side in (left, right)]
    if any(abs(number) >= 2 ** (LONG.width - 1) for number in numbers):
        # The other side is computed all the same, since it may overflow.
        other = b.long(min(left, right, key=lambda side: abs(side.constant or 0)))
        holds = COMPARISONS[op](*numbers)
        return b.compare("sge" if holds else "slt", other, -(2 ** (LONG.width - 1)))
    return b.compare(_predicate(op, int), b.long(left), b.long(right))


def _integers(b: Emitter, op: str, left: Scalar, right: Scalar) -> Value:
    if left.constant is not None and (right.constant is None or left.carrier is None):
        op, left, right = MIRRORED[op], right, left
    kind = left.kind
    if right.constant is not None:
        low, high = limits(kind)
        if left.constant is not None:
            return b.boolean(COMPARISONS[op](int(left.constant), int(right.constant)))
        if not low <= int(right.constant) <= high:
            return b.boolean(COMPARISONS[op](low, int(right.constant)))
    elif right.kind is not kind:
        kinds = [np.dtype(side.kind).type for side in (left, right)]
        if is_float(promote(*kinds)):
            return _signed_with_unsigned(b, op, left, right)
        kind = promote(*kinds)
    first, second = (b.single(cast(b, side, kind)) for side in (left, right))
    return b.compare(_predicate(op, kind), first, second)


def _signed_with_unsigned(b: Emitter, op: str, left: Scalar, right: Scalar) -> Value:
    if left.kind is np.uint64:
        op, left, right = MIRRORED[op], right, left
    signed = b.single(cast(b, left, np.int64))
    usual = b.compare(_predicate(op, np.uint64), signed, b.single(right))
    return b.choose(b.compare("slt", signed, 0), b.boolean(COMPARISONS[op](-1, 0)), usual)


def _integer_with_float(b: Emitter, op: str, integer: Scalar, number: Scalar) -> Value:
    """Compare exactly. Rounding is monotonic, so it only misleads if it makes the sides equal."""
    real, *imaginary = b.parts(number)
    predicate = _predicate(op, float)
    if integer.constant is not None:
        nearest = _nearest_float(integer.constant)
        rounded, tie = (
            b.constant(nearest, F64),
            b.boolean(COMPARISONS[op](integer.constant, nearest)),
        )
        result = b.choose(b.compare("oeq", rounded, real), tie, b.compare(predicate, rounded, real))
    elif isinstance(number.constant, float) and not abs(number.constant) >= 2**53:
        result = b.compare(predicate, b.single(cast(b, integer, float)), real)
    elif integer.is_long:
        value = b.long(integer)
        rounded = b.convert(value, F64)
        # Only the power of two just beyond the type does not convert back.
        is_beyond = b.compare("oge", rounded, 2.0 ** (LONG.width - 1))
        back = b.convert(b.select(is_beyond, 0.0, rounded), LONG)
        tie = b.compare(_predicate(op, int), value, back)
        tie = b.choose(is_beyond, b.boolean(COMPARISONS[op](0, 1)), tie)
        result = b.choose(b.compare("oeq", rounded, real), tie, b.compare(predicate, rounded, real))
    else:
        value = b.single(integer)
        # Both halves are floats exactly, and so is the difference whenever its sign is in doubt.
        high = b.convert(b.binary("andi", value, -(2**32)), F64)
        low = b.convert(b.binary("andi", value, b.constant(2**32 - 1, INDEX)), F64)
        exact = b.compare(predicate, low, b.binary("subf", real, high))
        rounded = b.convert(value, F64)
        result = b.select(
            b.compare("oeq", rounded, real), exact, b.compare(predicate, rounded, real)
        )
    if not imaginary:
        return result
    same = b.compare(predicate, imaginary[0], 0.0)
    return b.both(result, same) if op == "==" else b.either(result, same)


def _nearest_float(integer: int) -> float:
    try:
        return float(integer)
    except OverflowError:
        return math.inf if integer > 0 else -math.inf


def _complex(b: Emitter, op: str, first: tuple[Value, ...], second: tuple[Value, ...]) -> Value:
    """NumPy orders complex numbers by their real parts, and then by their imaginary parts."""
    predicate = _predicate(op, float)
    if op in ("==", "!="):
        tests = [b.compare(predicate, x, y) for x, y in zip(first, second, strict=True)]
        return b.both(*tests) if op == "==" else b.either(*tests)
    ahead = b.compare(_predicate(op[0], float), first[0], second[0])
    tied = b.both(b.compare("oeq", first[0], second[0]), b.compare(predicate, first[1], second[1]))
    return b.either(b.both(ahead, b.compare("ord", first[1], second[1])), tied)
