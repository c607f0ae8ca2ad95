"""Arithmetic on complex numbers, rounded step by step as CPython or as NumPy does it."""

from __future__ import annotations

import operator

from loopwright.frontend.scalars import floats
from loopwright.frontend.types.casts import cast, truth
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import level, real_kind
from loopwright.frontend.types.values import Scalar
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.stdlib import complex_math

#: Up to this size, both compute whole powers by multiplying.
_SMALL_POWER = 99


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    """Both sides have the result's type."""
    if op == "/":
        return _quotient(b, left, right)
    (p, q), (r, s) = b.parts(left), b.parts(right)
    if op == "*":
        real = b.binary("subf", b.binary("mulf", p, r), b.binary("mulf", q, s))
        imaginary = b.binary("addf", b.binary("mulf", p, s), b.binary("mulf", q, r))
        return Scalar.of(left.kind, real, imaginary)
    kind = "addf" if op == "+" else "subf"
    return Scalar.of(left.kind, b.binary(kind, p, r), b.binary(kind, q, s))


def _quotient(b: Emitter, left: Scalar, right: Scalar) -> Scalar:
    """Smith's method: scale by the larger part of the divisor."""
    (p, q), (r, s) = b.parts(left), b.parts(right)
    nonzero = truth(b, right)
    wide = b.compare("oge", b.math("absf", r), b.math("absf", s))
    larger, smaller = b.select(wide, r, s), b.select(wide, s, r)
    ratio = b.binary("divf", smaller, larger)
    denominator = b.binary("addf", larger, b.binary("mulf", smaller, ratio))
    p_scaled, q_scaled = b.binary("mulf", p, ratio), b.binary("mulf", q, ratio)
    numerators = (
        b.select(wide, b.binary("addf", p, q_scaled), b.binary("addf", p_scaled, q)),
        b.select(wide, b.binary("subf", q, p_scaled), b.binary("subf", q_scaled, p)),
    )
    if left.kind is complex:
        b.ensure(nonzero, "ZeroDivisionError", "complex division by zero")
        return Scalar.of(complex, *(b.binary("divf", top, denominator) for top in numerators))
    scale = b.binary("divf", 1.0, denominator)
    parts = [
        b.choose(nonzero, b.binary("mulf", top, scale), b.binary("divf", part, 0.0))
        for top, part in zip(numerators, (p, q), strict=True)
    ]
    return Scalar.of(left.kind, *parts)


def power(b: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    known, kind = exponent.constant, base.kind
    small = level(exponent.kind) < 3 and known is not None and 1 <= known <= _SMALL_POWER
    if small and known == int(known):
        return _whole_power(b, base, int(known))
    exponent = cast(b, exponent, kind)
    if kind is complex:
        result = b.inline(complex_math.power, base, exponent)
    else:
        result = b.callout(operator.pow, [base, exponent], {}, boundary.Scalar(kind))
    assert isinstance(result, Scalar)
    return result


def _whole_power(b: Emitter, base: Scalar, count: int) -> Scalar:
    kind = base.kind
    if kind is not complex and count <= 3:
        result = base
        for _ in range(count - 1):
            result = binary(b, "*", base, result)
    else:
        result, square = Scalar.literal(kind(1)), base
        for bit in reversed(bin(count)[2:]):
            result = binary(b, "*", result, square) if bit == "1" else result
            square = binary(b, "*", square, square)
    if kind is complex:
        b.check(b.invert(_any_infinite(b, result)), "OverflowError", "complex exponentiation")
        return result
    nonzero = truth(b, base)
    return Scalar.of(kind, *(b.select(nonzero, part, 0.0) for part in b.parts(result)))


def _any_infinite(b: Emitter, z: Scalar) -> Value:
    return b.either(*(floats.is_infinite(b, part) for part in b.parts(z)))


def negated(b: Emitter, z: Scalar) -> Scalar:
    return Scalar.of(z.kind, *(floats.negated(b, part) for part in b.parts(z)))


def conjugate(b: Emitter, z: Scalar) -> Scalar:
    real, imaginary = b.parts(z)
    return Scalar.of(z.kind, real, floats.negated(b, imaginary))


def magnitude(b: Emitter, z: Scalar) -> Scalar:
    result = b.libm("hypot", *b.parts(z))
    if z.kind is complex:
        fits = b.either(b.invert(floats.is_infinite(b, result)), _any_infinite(b, z))
        b.check(fits, "OverflowError", "absolute value too large")
    return Scalar.of(real_kind(z.kind), result)
