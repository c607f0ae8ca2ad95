"""`exp` and its relatives: `x = k * ln(2) + r`, and a polynomial in `r`."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

from loopwright.ir.core import Value
from loopwright.transforms.math.exact_floats import (
    Pair,
    Real,
    exact_product,
    exact_sum,
    ordered_sum,
)
from loopwright.transforms.math.vector_math.series import LN2, Series, parts

#: (exp(r) - 1 - r - r**2 / 2) / r**3
_CUBIC = Series(lambda n: Fraction(1, math.factorial(n + 3)), -0.3466, 0.3466, 4, 9)


class _Reduced(NamedTuple):
    """`exp(x)` is `2**k * (1 + r + tail)`. The last bits of `exponent` are `k` plus two biases."""

    exponent: Value
    r: Real
    tail: Real


def exp(x: Real) -> Real:
    return _scaled(_reduce(_clamped(x, math.log(2))))


def exp_of_pair(x: Pair) -> Real:
    """`exp` of a normalised pair."""
    high = _clamped(x.high, math.log(2))
    return _scaled(_reduce(high, x.low.unless(high.compare("one", x.high), 0.0)))


def scaled_pair(x: Real) -> tuple[Pair, Real]:
    """`exp(x)` as a pair and a power of two, where it is a normal number."""
    shifted, r, r_low = _split(x)
    half_square, lost = exact_product(r * 0.5, r)
    linear, first_error = ordered_sum(x.like(1.0), r)
    high, second_error = ordered_sum(linear, half_square)
    cubic = (half_square * (r + r)) * _CUBIC.at(r)
    low = r_low.fma(high + cubic, (first_error + second_error) + lost) + cubic
    return Pair(high, low), _power_of_two(shifted.bits(), x)


def exp2(x: Real) -> Real:
    x = _clamped(x, 1.0)
    shifted = x + _shifter(x)
    fraction = x - (shifted - _shifter(x))
    ln2, ln2_low = parts(LN2, x)
    r, error = exact_product(fraction, ln2)
    return _scaled(_Reduced(shifted.bits(), r, _tail(r, fraction.fma(ln2_low, error))))


def expm1(x: Real) -> Real:
    """`exp(x) - 1`. Valid while `exp(x)` is far from overflow."""
    floor = -(x.fraction_bits + 4) * math.log(2)
    return _less_one(x.unless(x.compare("olt", floor), floor)).rounded().with_sign_of(x)


def tanh(x: Real) -> Real:
    """`t / (t + 2)`, where `t` is `expm1(2 * x)`."""
    size, ceiling = abs(x), (x.fraction_bits + 4) * math.log(2) / 2
    size = size.unless(size.compare("ogt", ceiling), ceiling)
    t = _less_one(size + size).normalised()
    high, error = exact_sum(t.high, 2.0)
    return t.over(Pair(high, error + t.low)).rounded().with_sign_of(x)


def sinh(x: Real) -> Real:
    """`(t + t / (t + 1)) / 2`, where `t` is `expm1(x)`. Right while that is far from overflow."""
    t = _less_one(abs(x)).normalised()
    high, error = exact_sum(t.high, 1.0)
    return (t.plus(t.over(Pair(high, error + t.low))).rounded() * 0.5).with_sign_of(x)


def cosh(x: Real) -> Real:
    """`(t + 1 / t) / 2`, where `t` is `exp(abs(x))`. Valid while that is far from overflow."""
    exponent, r, tail = _reduce(abs(x))
    scale, one = _power_of_two(exponent, x), x.like(1.0)
    high, error = ordered_sum(one, r)
    high, low = ordered_sum(high, error + tail)
    grown = Pair(high * scale, low * scale)
    return grown.plus(Pair.of(one).over(grown)).rounded() * 0.5


def nears_overflow(x: Real) -> Value:
    return x.compare("ogt", (x.bias - 3) * math.log(2))


def _shifter(x: Real) -> float:
    """Adding this rounds to a whole number, and leaves that, biased twice, in the last bits."""
    return x.shifter + 2 * x.bias


def _clamped(x: Real, doubling: float) -> Real:
    """`x` within the range that the formula covers. `doubling` is the step that doubles `exp`.

    Where the result is zero, so is the scale: processors are slow to underflow.
    """
    lowest, highest = -(x.bias + x.fraction_bits + 1) * doubling, (x.bias + 2) * doubling
    x = x.unless(x.compare("ogt", highest), highest)
    return x.unless(x.compare("olt", lowest), -2 * x.bias * doubling)


def _split(x: Real, low: Real | None = None) -> tuple[Real, Real, Real]:
    """`k` plus the shifter, and `r` in two parts."""
    shifted = x.fma(float(1 / LN2), _shifter(x))
    k = shifted - _shifter(x)
    high_part, low_part = parts(-LN2, x)
    return shifted, k.fma(high_part, x), k.fma(low_part, low) if low else k * low_part


def _reduce(x: Real, low: Real | None = None) -> _Reduced:
    shifted, r, r_low = _split(x, low)
    return _Reduced(shifted.bits(), r, _tail(r, r_low))


def _tail(r: Real, low: Real) -> Real:
    """`exp(r + low) - 1 - r`, for a tiny `low`."""
    near = r + low
    cubic = (near * near * near).fma(_CUBIC.at(near), low.fma(r, low))
    return (r * 0.5).fma(r, cubic)


def _scaled(reduced: _Reduced) -> Real:
    """`exp(x)` from its reduced form.

    Two factors of about `2**(k / 2)` reach both infinity and the subnormal numbers.
    """
    exponent, r, tail = reduced
    builder = r.builder
    high, error = ordered_sum(r.like(1.0), r)
    result = high + (error + tail)
    half = builder.binary("shrui", exponent, 1)
    for part in (half, builder.sub(exponent, half)):
        result *= r.from_bits(builder.binary("shli", part, r.fraction_bits))
    return result


def _power_of_two(exponent: Value, model: Real) -> Real:
    biased = model.builder.sub(exponent, model.bias)
    return model.from_bits(model.builder.binary("shli", biased, model.fraction_bits))


def _less_one(x: Real) -> Pair:
    """`exp(x) - 1`, where `exp(x)` is a normal number."""
    exponent, r, tail = _reduce(x)
    scale = _power_of_two(exponent, x)
    whole, lost = exact_sum(scale, -1.0)
    high, error = ordered_sum(whole, scale * r)
    return Pair(high, scale.fma(tail, error + lost))
