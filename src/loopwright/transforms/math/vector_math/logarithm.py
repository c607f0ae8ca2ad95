"""Logarithms and powers: `x = 2**k * (1 + f)`, and `log(1 + f) = 2 * atanh(f / (2 + f))`."""

from __future__ import annotations

import math
import struct
from fractions import Fraction

from loopwright.ir.core import Value
from loopwright.transforms.math.exact_floats import Pair, Real, exact_product, exact_sum
from loopwright.transforms.math.vector_math.exponential import exp_of_pair
from loopwright.transforms.math.vector_math.series import LN2, LN10, Series, parts

#: (2 * atanh(u / 2) - u) / u**3, in powers of u**2
_CUBIC = Series(lambda n: Fraction(1, (2 * n + 3) * 4 ** (n + 1)), 0.0, 0.1178, 3, 7)
#: A power multiplies the error of its logarithm by the exponent.
_LARGEST_EXPONENT = 16.0


def log(x: Real) -> Real:
    return _with_special_values(log_pair(x).rounded(), x)


def log_pair(x: Real) -> Pair:
    """`log(x)` as a pair, for a positive, finite `x`."""
    return _logarithm(*_split(x))


def log2(x: Real) -> Real:
    return _in_base(x, LN2)


def log10(x: Real) -> Real:
    return _in_base(x, LN10)


def log1p(x: Real) -> Real:
    whole, lost = exact_sum(x, 1.0)
    k, f = _split(whole)
    unscaled = k.compare("oeq", 0.0)
    high, low = _logarithm(k, f.unless(unscaled, x))
    result = high + (low + (lost / whole).unless(unscaled, 0.0))
    return _with_special_values(result.with_sign_of(x), whole)


def power(x: Real, y: Real) -> Real:
    """`x ** y`, as `exp(y * log(x))`. Valid unless `is_unusual_power`."""
    logarithm = log_pair(abs(x)).normalised()
    high, error = exact_product(logarithm.high, y)
    size = exp_of_pair(Pair(high, logarithm.low.fma(y, error)))
    size = size.unless(x.compare("oeq", 0.0), 0.0)
    builder, shifted = x.builder, y + x.shifter
    whole = (shifted - x.shifter).compare("oeq", y)
    odd = builder.compare("ne", builder.binary("andi", shifted.bits(), 1), 0)
    signed = size.unless(builder.all_of([whole, odd]), size.with_sign_of(x))
    return signed.unless(builder.all_of([builder.negate(whole), x.compare("olt", 0.0)]), math.nan)


def is_unusual_power(x: Real, y: Real) -> Value:
    builder = x.builder
    pole = builder.all_of([x.compare("oeq", 0.0), y.compare("ole", 0.0)])
    return builder.any_of(
        [pole, abs(x).compare("ueq", math.inf), abs(y).compare("ugt", _LARGEST_EXPONENT)]
    )


def _in_base(x: Real, logarithm_of_base: Fraction) -> Real:
    high, low = log_pair(x)
    factor, factor_low = parts(1 / logarithm_of_base, x)
    return _with_special_values(high.fma(factor, high.fma(factor_low, low * factor)), x)


def _split(x: Real) -> tuple[Real, Real]:
    """`k` and `f` of a positive `x`, with `1 + f` between `sqrt(1/2)` and `sqrt(2)`."""
    builder, places = x.builder, x.fraction_bits
    subnormal = x.compare("olt", 2.0 ** (1 - x.bias))
    x = x.unless(subnormal, x * 2.0**places)
    root = _bits_of(math.sqrt(0.5), x)
    moved = builder.add(x.bits(), _bits_of(1.0, x) - root)
    mantissa = x.from_bits(builder.add(builder.binary("andi", moved, (1 << places) - 1), root))
    exponent = builder.binary("shrui", moved, places)
    shifted = x.from_bits(builder.binary("ori", exponent, _bits_of(2.0**places, x)))
    offset = 2.0**places + x.bias
    return shifted - x.like(offset).unless(subnormal, offset + places), mantissa - 1.0


def _bits_of(number: float, model: Real) -> int:
    return int.from_bytes(struct.pack(">d" if model.is_double else ">f", number), "big")


def _logarithm(k: Real, f: Real) -> Pair:
    u = f / f.fma(0.5, 1.0)
    minus_half = u * -0.5
    remainder = minus_half.fma(f, f - u)
    square = u * u
    # What the division lost, times the slope of the series.
    lost = remainder * minus_half.fma(minus_half + 1.0, 1.0)
    ln2, ln2_low = _short_ln2(k)
    whole = k * ln2
    high = whole + u
    low = k.fma(ln2_low, ((whole - high) + u) + lost)
    return Pair(high, (square * u).fma(_CUBIC.at(square), low))


def _short_ln2(model: Real) -> tuple[float, float]:
    """`ln(2)` in two parts, the first so short that its product with any exponent is exact."""
    scale = 1 << (model.fraction_bits - model.bias.bit_length() - 1)
    high = Fraction(round(LN2 * scale), scale)
    return float(high), float(LN2 - high)


def _with_special_values(result: Real, x: Real) -> Real:
    result = result.unless(x.compare("ueq", math.inf), x)
    return result.unless(x.compare("oeq", 0.0), -math.inf).unless(x.compare("olt", 0.0), math.nan)
