"""Arithmetic on complex numbers, rounded step by step as CPython or as NumPy does it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from loopwright import versions
from loopwright.frontend.scalars import floats, ufunc_loops
from loopwright.frontend.types.casts import cast, truth
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_complex, real_kind
from loopwright.frontend.types.values import Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.stdlib import complex_math

#: Up to this size, both compute whole powers by multiplying.
_SMALL_POWER = 99

#: A real and an imaginary part, or the one part of an operand that stays real.
Parts = Sequence[Value]


def binary(b: Emitter, op: str, left: Scalar, right: Scalar, kind: type) -> Scalar:
    """`left op right`, which is of the complex type `kind`."""
    annex_g = kind is complex and versions.ANNEX_G_COMPLEX
    left, right = (
        cast(b, z, float if annex_g and not is_complex(z.kind) else kind) for z in (left, right)
    )
    x, y = b.parts(left), b.parts(right)
    if op in "+-":
        return Scalar.of(kind, *_sum(b, op, x, y))
    if op == "*":
        result = _product(b, x, y)
        if annex_g and len(x) == len(y):
            result = _recovered(b, result, partial(_infinite_product, b, x, y))
    elif kind is complex:
        b.ensure(truth(b, right), "ZeroDivisionError", "complex division by zero")
        numerators, denominator = _smith(b, x, y) if y[1:] else (x, y[0])
        result = [b.binary("divf", top, denominator) for top in numerators]
        if annex_g and y[1:]:
            result = _recovered(b, result, partial(_limit_of_quotient, b, x, y))
    else:
        nonzero, (numerators, denominator) = truth(b, right), _smith(b, x, y)
        scale = b.binary("divf", 1.0, denominator)
        result = [
            b.choose(nonzero, b.binary("mulf", top, scale), b.binary("divf", part, 0.0))
            for top, part in zip(numerators, x, strict=True)
        ]
    return Scalar.of(kind, *result)


def _sum(b: Emitter, op: str, x: Parts, y: Parts) -> Parts:
    shared = [b.binary("addf" if op == "+" else "subf", *pair) for pair in zip(x, y, strict=False)]
    if len(x) == len(y):
        return shared
    return [*shared, x[1] if x[1:] else y[1] if op == "+" else floats.negated(b, y[1])]


def _product(b: Emitter, x: Parts, y: Parts) -> Parts:
    terms = [b.binary("mulf", one, other) for one in x for other in y]
    if len(x) != len(y):
        return terms
    return b.binary("subf", terms[0], terms[3]), b.binary("addf", terms[1], terms[2])


def _smith(b: Emitter, x: Parts, y: Parts) -> tuple[Parts, Value]:
    """The numerators and the denominator of `x / y` by Smith's algorithm."""
    r, s = y
    wide = b.compare("oge", b.math("absf", r), b.math("absf", s))
    larger, smaller = b.select(wide, r, s), b.select(wide, s, r)
    ratio = b.binary("divf", smaller, larger)
    denominator = b.binary("addf", larger, b.binary("mulf", smaller, ratio))
    p, p_scaled = x[0], b.binary("mulf", x[0], ratio)
    if not x[1:]:
        imaginary = floats.negated(b, b.select(wide, p_scaled, p))
        return (b.select(wide, p, p_scaled), imaginary), denominator
    q, q_scaled = x[1], b.binary("mulf", x[1], ratio)
    return (
        b.select(wide, b.binary("addf", p, q_scaled), b.binary("addf", p_scaled, q)),
        b.select(wide, b.binary("subf", q, p_scaled), b.binary("subf", q_scaled, p)),
    ), denominator


def _recovered(b: Emitter, result: Parts, limit: Callable[[], Parts]) -> Parts:
    """`result`, or `limit()` where both of its parts are NaNs."""
    is_lost = b.both(*(b.compare("uno", part, part) for part in result))
    choice = b.if_(is_lost, limit, lambda: result)
    choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "both parts are NaNs"}
    return choice.results


def _infinite_product(b: Emitter, x: Parts, y: Parts) -> Parts:
    """An infinity in the product's direction, if a factor or a term is infinite. Else NaNs."""

    def direction(z: Parts) -> Parts:
        is_infinite, numbers = _any_infinite(b, z), [b.compare("ord", part, part) for part in z]
        return [
            b.select(is_infinite, _sign_if_infinite(b, part), b.select(is_number, part, 0.0))
            for part, is_number in zip(z, numbers, strict=True)
        ]

    terms = [b.binary("mulf", one, other) for one in x for other in y]
    scale = b.select(_any_infinite(b, [*x, *y, *terms]), b.constant(math.inf, x[0].type), math.nan)
    return _product(b, [scale], _product(b, direction(x), direction(y)))


def _limit_of_quotient(b: Emitter, x: Parts, y: Parts) -> Parts:
    """An infinity over a finite number is infinite, and the reverse is zero. Else NaNs."""
    x_is_finite, y_is_finite = (b.both(*(floats.is_finite(b, p) for p in z)) for z in (x, y))
    grows = b.both(_any_infinite(b, x), y_is_finite, b.boolean(len(x) == 2))
    vanishes = b.both(_any_infinite(b, y), x_is_finite)
    top = [b.select(grows, _sign_if_infinite(b, part), part) for part in x]
    r, s = (b.select(vanishes, _sign_if_infinite(b, part), part) for part in y)
    scale = b.select(grows, math.inf, b.select(vanishes, b.constant(0.0, r.type), math.nan))
    return _product(b, [scale], _product(b, top, [r, floats.negated(b, s)]))


def _sign_if_infinite(b: Emitter, part: Value) -> Value:
    """1 for an infinity and 0 for all else, with the sign of `part`."""
    size = b.select(floats.is_infinite(b, part), b.constant(1.0, part.type), 0.0)
    return b.math("copysign", size, part)


def power(b: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    known, kind = exponent.constant, base.kind
    small = not is_complex(exponent.kind) and known is not None and 1 <= known <= _SMALL_POWER
    if small and known == int(known):
        return _whole_power(b, base, int(known))
    exponent = cast(b, exponent, kind)
    if kind is not complex:
        return ufunc_loops.power(b, base, exponent, strided=True)
    result = b.inline(complex_math.power, base, exponent)
    assert isinstance(result, Scalar)
    return result


def _whole_power(b: Emitter, base: Scalar, count: int) -> Scalar:
    kind = base.kind
    if kind is not complex and count <= 3:
        result = base
        for _ in range(count - 1):
            result = binary(b, "*", base, result, kind)
    else:
        result, square = Scalar.literal(kind(1)), base
        for bit in reversed(bin(count)[2:]):
            result = binary(b, "*", result, square, kind) if bit == "1" else result
            square = binary(b, "*", square, square, kind)
    if kind is complex:
        fits = b.invert(_any_infinite(b, b.parts(result)))
        b.check(fits, "OverflowError", "complex exponentiation")
        return result
    nonzero = truth(b, base)
    parts = b.parts(result)
    return Scalar.of(kind, *(b.derived(b.select(nonzero, part, 0.0), part) for part in parts))


def _any_infinite(b: Emitter, parts: Parts) -> Value:
    return b.either(*(floats.is_infinite(b, part) for part in parts))


def negated(b: Emitter, z: Scalar) -> Scalar:
    return Scalar.of(z.kind, *(floats.negated(b, part) for part in b.parts(z)))


def conjugate(b: Emitter, z: Scalar) -> Scalar:
    real, imaginary = b.parts(z)
    return Scalar.of(z.kind, real, floats.negated(b, imaginary))


def magnitude(b: Emitter, z: Scalar) -> Scalar:
    result = b.libm("hypot", *b.parts(z))
    if z.kind is complex:
        fits = b.either(b.invert(floats.is_infinite(b, result)), _any_infinite(b, b.parts(z)))
        b.check(fits, "OverflowError", "absolute value too large")
    return Scalar.of(real_kind(z.kind), result)
