"""The functions of `math` that CPython computes itself, rounded as there for ordinary arguments."""

from __future__ import annotations

import math

from loopwright.stdlib.intrinsics import c_pow, c_trunc, fma, in_python, seldom
from loopwright.stdlib.overloads import is_number, replaces

#: Lanczos's approximation with 13 terms, as a ratio of polynomials, lowest power first.
_G = 6.024680040776729583740234375
_NUMERATOR = (
    *(23531376880.41076, 42919803642.6491, 35711959237.35567, 17921034426.03721),
    *(6039542586.352028, 1439720407.3117216, 248874557.86205417, 31426415.585400194),
    *(2876370.6289353725, 186056.26539522348, 8071.672002365816, 210.82427775157936),
    2.5066282746310002,
)
_DENOMINATOR = (
    *(0.0, 39916800.0, 120543840.0, 150917976.0, 105258076.0, 45995730.0, 13339535.0),
    *(2637558.0, 357423.0, 32670.0, 1925.0, 66.0, 1.0),
)


@replaces(math.hypot, is_number)
def hypot(*sides: float) -> float:
    """The correctly rounded length, from a sum in twice the precision and one Newton step."""
    total = lost = 0.0
    for given in sides:
        side = float(given)
        square = side * side
        both = total + square
        part = both - total
        lost += fma(side, side, -square) + ((total - (both - part)) + (square - part))
        total = both
    if seldom(not 1e-280 < total < 1e280 and _any_nonzero(sides)):
        return in_python(float, math.hypot, *sides)
    root = math.sqrt(total)
    return root + (fma(-root, root, total) + lost) / (2.0 * root) if total else 0.0


def _any_nonzero(numbers: tuple[float, ...]) -> bool:
    found = False
    for number in numbers:
        found |= bool(number)
    return found


def _lanczos(x: float) -> float:
    top = bottom = 0.0
    if x < 5.0:
        for above, below in zip(_NUMERATOR[::-1], _DENOMINATOR[::-1], strict=False):
            top, bottom = top * x + above, bottom * x + below
    else:
        for above, below in zip(_NUMERATOR, _DENOMINATOR, strict=False):
            top, bottom = top / x + above, bottom / x + below
    return top / bottom


@replaces(math.gamma, is_number)
def gamma(x: float, /) -> float:
    x = float(x)
    if seldom(not 1e-20 < x < 140.0):
        return in_python(float, math.gamma, x)
    if x <= 23.0 and x == c_trunc(x):
        product = 1.0
        for factor in range(2, int(x)):
            product *= factor
        return product
    shift = _G - 0.5
    shifted = x + shift
    error = shifted - x - shift if x > shift else shifted - shift - x
    result = _lanczos(x) / math.exp(shifted)
    return (result + error * _G / shifted * result) * c_pow(shifted, x - 0.5)


@replaces(math.lgamma, is_number)
def lgamma(x: float, /) -> float:
    x = float(x)
    if seldom(not 1e-20 < x < 1e300):
        return in_python(float, math.lgamma, x)
    if x in (1.0, 2.0):
        return 0.0
    return math.log(_lanczos(x)) - _G + (x - 0.5) * (math.log(x + _G - 0.5) - 1.0)


@replaces(math.modf, is_number)
def modf(x: float, /) -> tuple[float, float]:
    x = float(x)
    whole = c_trunc(x)
    return math.copysign(0.0 if math.isinf(x) else x - whole, x), whole


@replaces(math.ldexp, is_number)
def ldexp(x: float, exponent: int, /) -> float:
    if not isinstance(exponent, int):
        raise TypeError("Expected an int as second argument to ldexp.")
    x, exponent = float(x), int(exponent)
    result = x * c_pow(2.0, exponent)
    if seldom(not (-1000 < exponent < 1000 and math.isfinite(result))):
        return in_python(float, math.ldexp, x, exponent)
    return result


@replaces(math.isclose, is_number)
def isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    x, y, relative, absolute = float(a), float(b), float(rel_tol), float(abs_tol)
    if relative < 0.0 or absolute < 0.0:
        raise ValueError("tolerances must be non-negative")
    gap = abs(y - x)
    near = gap <= abs(relative * y) or gap <= abs(relative * x) or gap <= absolute
    return x == y or (near and not (math.isinf(x) or math.isinf(y)))
