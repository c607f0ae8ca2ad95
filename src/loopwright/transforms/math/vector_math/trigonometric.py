"""The circular functions, by `x = k * pi / 2 + r`, and their inverses, by octants."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from loopwright.ir.core import Value
from loopwright.transforms.math.exact_floats import (
    Pair,
    Real,
    exact_product,
    exact_sum,
    ordered_sum,
)
from loopwright.transforms.math.vector_math.series import PI, Series, parts

#: (sin(r) / r - 1 + r**2 / 6) / r**4 and (cos(r) - 1 + r**2 / 2) / r**4, in powers of r**2
_SINE = Series(lambda n: Fraction((-1) ** n, math.factorial(2 * n + 5)), 0.0, 0.63, 2, 5)
_COSINE = Series(lambda n: Fraction((-1) ** n, math.factorial(2 * n + 4)), 0.0, 0.63, 2, 5)
#: (atan(t) - t) / t**3, in powers of t**2
_ARCTANGENT = Series(lambda n: Fraction(-((-1) ** n), 2 * n + 3), 0.0, 0.1716, 5, 11)


def sin(x: Real) -> Real:
    size, with_sign = sine_pair(x, 0)
    return with_sign(size.rounded()).unless(x.compare("oeq", 0.0), x)


def cos(x: Real) -> Real:
    size, with_sign = sine_pair(x, 1)
    return with_sign(size.rounded())


def sine_pair(x: Real, quarter_turns: int) -> tuple[Pair, Callable[[Real], Real]]:
    """`sin(x + quarter_turns * pi / 2)` up to its sign, and a function that applies the sign."""
    builder, (quadrant, r) = x.builder, _reduce(x)
    quadrant = builder.add(quadrant, quarter_turns)
    sign = builder.binary("shli", builder.binary("andi", quadrant, 2), 62 if x.is_double else 30)

    def with_sign(size: Real) -> Real:
        return size.from_bits(builder.binary("xori", size.bits(), sign))

    return _near_zero(r, _is_odd(quadrant, x)), with_sign


def tan(x: Real) -> Real:
    quadrant, r = _reduce(x)
    builder, odd = x.builder, _is_odd(quadrant, x)
    sine, cosine = (_near_zero(r, builder.boolean(kind)).normalised() for kind in (False, True))
    result = sine.unless(odd, cosine.negated()).over(cosine.unless(odd, sine)).rounded()
    return result.unless(x.compare("oeq", 0.0), x)


def is_huge_angle(x: Real) -> Value:
    """Whether three floats hold too few digits of pi to reduce `x`."""
    return abs(x).compare("ogt", 2.0 ** (30 if x.is_double else 15))


def atan(x: Real) -> Real:
    size, ceiling = abs(x), 2.0 ** (2 * x.fraction_bits)
    size = size.unless(size.compare("ogt", ceiling), ceiling)
    return _angle(Pair.of(size), Pair.of(x.like(1.0))).with_sign_of(x)


def atan2(y: Real, x: Real) -> Real:
    """The angle of the point `(x, y)`. Valid unless `is_unusual_slope`."""
    return _angle(Pair.of(abs(y)), Pair.of(abs(x)), x.compare("olt", 0.0)).with_sign_of(y)


def is_unusual_slope(y: Real, x: Real) -> Value:
    """Whether a product or a quotient of the two could leave the normal numbers."""
    builder, limit = x.builder, 2.0 ** (x.bias // 3)
    length = abs(x) + abs(y)
    tiny = builder.all_of([abs(y).compare("olt", 1 / limit), y.compare("one", 0.0)])
    return builder.any_of([length.compare("ugt", limit), length.compare("olt", 1 / limit), tiny])


def asin(x: Real) -> Real:
    return _angle(Pair.of(abs(x)), _other_side(x)).with_sign_of(x)


def acos(x: Real) -> Real:
    return _angle(_other_side(x), Pair.of(abs(x)), x.compare("olt", 0.0))


def _reduce(x: Real) -> tuple[Value, Pair]:
    """An integer whose last bits are those of `k`, and `r`."""
    shifted = x.fma(float(2 / PI), x.shifter)
    k = shifted - x.shifter
    first, second, third = parts(-PI / 2, x, 3)
    product, lost = exact_product(k, second)
    r, error = ordered_sum(k.fma(first, x), product)
    return shifted.bits(), Pair(r, k.fma(third, error + lost))


def _is_odd(quadrant: Value, model: Real) -> Value:
    return model.builder.compare("ne", model.builder.binary("andi", quadrant, 1), 0)


def _near_zero(angle: Pair, cosine: Value) -> Pair:
    """The sine of a reduced angle, or its cosine where `cosine` holds.

    Both the sine and the cosine are `a + a * r**2 * (c + r**2 * series)`.
    """
    r, r_low = angle
    sixth, sixth_low = parts(Fraction(-1, 6), r)
    a, c = r.unless(cosine, 1.0), r.like(sixth).unless(cosine, -0.5)
    square, square_low = exact_product(r, r)
    second, second_low = exact_product(a, square)
    high = second.fma(c, a)
    error = a.fma(square_low, second_low).fma(c, second.fma(c, a - high))
    slope = square.fma(-0.5, 1.0).unless(cosine, r * square.fma(1 / 6, -1.0))
    rest = square.fma(_SINE.at(square), sixth_low).unless(cosine, square * _COSINE.at(square))
    return Pair(high, second.fma(rest, r_low.fma(slope, error)))


def _other_side(x: Real) -> Pair:
    """`sqrt(1 - x**2)`."""
    square, lost = exact_product(x, -x)
    high, error = ordered_sum(x.like(1.0), square)
    high, low = ordered_sum(high, error + lost)
    root = high.apply("math.sqrt")
    correction = (root.fma(-root, high) + low) / (root + root)
    return Pair(root, correction.unless(root.compare("oeq", 0.0), 0.0))


def _angle(rise: Pair, run: Pair, leftward: Value | None = None) -> Real:
    """The direction of two lengths, as a multiple of `pi / 4` and a small arctangent."""
    model = rise.high
    steep = model.compare("ogt", run.high)
    short, long = rise.unless(steep, run), run.unless(steep, rise)
    diagonal = short.high.compare("ogt", long.high * math.tan(math.pi / 8))
    t, t_low = short.unless(diagonal, short.plus(long.negated()).normalised()).over(
        long.unless(diagonal, long.plus(short))
    )
    eighths = model.like(0.0).unless(diagonal, 1.0)
    for mirrored, mirror in ((steep, 2.0), (leftward, 4.0)):
        if mirrored is not None:
            eighths = eighths.unless(mirrored, mirror - eighths)
            t, t_low = Pair(t, t_low).unless(mirrored, Pair(-t, -t_low))
    square = t * t
    quarter, quarter_low = parts(PI / 4, model)
    whole, lost = exact_product(eighths, quarter)
    high, error = exact_sum(whole, t)
    low = t_low.fma(square.fma(square - 1.0, 1.0), eighths.fma(quarter_low, error + lost))
    return high + (square * t).fma(_ARCTANGENT.at(square), low)
