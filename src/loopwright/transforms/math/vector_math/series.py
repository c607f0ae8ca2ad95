"""Constants and polynomial coefficients, derived in decimal arithmetic when first needed.

A polynomial is a Taylor series shortened by Chebyshev economisation, which comes within a small
factor of the best approximation of its degree.
"""

from __future__ import annotations

import ctypes
import decimal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache

from loopwright.transforms.math.exact_floats import Real

_CONTEXT = decimal.Context(prec=60)

PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")
LN2 = Fraction(_CONTEXT.ln(2))
LN10 = Fraction(_CONTEXT.ln(10))


def parts(number: Fraction, model: Real, count: int = 2) -> list[float]:
    """Floats of the precision of `model`, largest first, whose sum is nearest to `number`."""
    found = []
    for _ in range(count):
        part = float(number) if model.is_double else ctypes.c_float(float(number)).value
        found.append(part)
        number -= Fraction(part)
    return found


@dataclass(frozen=True)
class Series:
    """The sum of `term(n) * x**n` on an interval, with a degree for each precision."""

    term: Callable[[int], Fraction]
    start: float
    end: float
    single_degree: int
    double_degree: int

    def at(self, x: Real) -> Real:
        """Evaluate the polynomial. Separate chains for odd and even terms halve the latency."""
        degree = self.double_degree if x.is_double else self.single_degree
        coefficients = _economised(self, degree)
        if degree < 6:
            return _horner(coefficients, x)
        square = x * x
        higher = _horner(coefficients[2::2], square).fma(x, _horner(coefficients[1::2], square))
        return higher.fma(x, coefficients[0])


def _horner(coefficients: Sequence[float], x: Real) -> Real:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.fma(x, coefficient)
    return total


@cache
def _economised(series: Series, degree: int) -> list[float]:
    """Cancel the highest term with a multiple of a Chebyshev polynomial, again and again."""
    with decimal.localcontext(_CONTEXT):
        terms = [series.term(power) for power in range(2 * degree + 8)]
        coefficients = [Decimal(term.numerator) / term.denominator for term in terms]
        basis = _chebyshev(len(terms), Decimal(series.start), Decimal(series.end))
        for polynomial in reversed(basis[degree + 1 :]):
            multiple = coefficients.pop() / polynomial[-1]
            coefficients = [
                c - multiple * p for c, p in zip(coefficients, polynomial, strict=False)
            ]
        return [float(coefficient) for coefficient in coefficients]


def _chebyshev(count: int, start: Decimal, end: Decimal) -> list[list[Decimal]]:
    """The coefficients of the first Chebyshev polynomials, moved to an interval."""
    zero, shift, scale = Decimal(0), (start + end) / (start - end), 2 / (end - start)
    basis = [[Decimal(1)], [shift, scale]]
    while len(basis) < count:
        columns = zip([*basis[-1], zero], [zero, *basis[-1]], [*basis[-2], zero, zero], strict=True)
        basis.append([2 * (shift * same + scale * lower) - older for same, lower, older in columns])
    return basis
