"""The common functions of `cmath`, rounded as in CPython for ordinary arguments."""

from __future__ import annotations

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from loopwright.stdlib.intrinsics import c_hypot, c_trunc, in_python, seldom
from loopwright.stdlib.overloads import is_number, replaces
from loopwright.versions import TINY_PHASE_RAISES

_Body = TypeVar("_Body", bound=Callable[[complex], object])


def _in_cmath(body: _Body) -> _Body:
    """Overload the function of this name, for one number of any type."""
    replaces(getattr(cmath, body.__name__), is_number)(lambda z, /: body(complex(z)))
    return body


def _is_extreme(z: complex) -> bool:
    """Whether its magnitude needs scaling, or is no positive number."""
    return not 1e-290 < abs(z.real) + abs(z.imag) < 1e290


def _may_overflow(exponent: float, angle: float) -> bool:
    return not (abs(exponent) < 700.0 and math.isfinite(angle))


@_in_cmath
def exp(z: complex) -> complex:
    if seldom(_may_overflow(z.real, z.imag)):
        return in_python(complex, cmath.exp, z)
    length = math.exp(z.real)
    return complex(length * math.cos(z.imag), length * math.sin(z.imag))


def numpy_exp(z: Any) -> Any:
    if seldom(not (abs(z.real) < 80.0 and math.isfinite(z.imag))):
        return in_python(type(z), np.exp, z)
    length, angle = np.exp(np.float64(z.real)), np.float64(z.imag)
    return type(z)(complex(length * np.cos(angle), length * np.sin(angle)))


@_in_cmath
def log(z: complex) -> complex:
    if seldom(_is_extreme(z)):
        return in_python(complex, cmath.log, z)
    x, y = abs(z.real), abs(z.imag)
    length = c_hypot(x, y)
    if 0.71 <= length <= 1.73:
        large, small = max(x, y), min(x, y)
        return complex(math.log1p((large - 1) * (large + 1) + small * small) / 2.0, _angle(z))
    return complex(math.log(length), _angle(z))


@_in_cmath
def sqrt(z: complex) -> complex:
    if seldom(_is_extreme(z)):
        return in_python(complex, cmath.sqrt, z)
    x, y = abs(z.real) / 8.0, abs(z.imag)
    large = 2.0 * math.sqrt(x + c_hypot(x, y / 8.0))
    small = y / (2.0 * large)
    if z.real >= 0.0:
        return complex(large, math.copysign(small, z.imag))
    return complex(small, math.copysign(large, z.imag))


@_in_cmath
def sinh(z: complex) -> complex:
    if seldom(_may_overflow(z.real, z.imag)):
        return in_python(complex, cmath.sinh, z)
    return complex(math.cos(z.imag) * math.sinh(z.real), math.sin(z.imag) * math.cosh(z.real))


@_in_cmath
def cosh(z: complex) -> complex:
    if seldom(_may_overflow(z.real, z.imag)):
        return in_python(complex, cmath.cosh, z)
    return complex(math.cos(z.imag) * math.cosh(z.real), math.sin(z.imag) * math.sinh(z.real))


@_in_cmath
def sin(z: complex) -> complex:
    turned = sinh(complex(-z.imag, z.real))
    return complex(turned.imag, -turned.real)


@_in_cmath
def cos(z: complex) -> complex:
    return cosh(complex(-z.imag, z.real))


def _angle(z: complex) -> float:
    return math.atan2(z.imag, z.real)


@_in_cmath
def phase(z: complex) -> float:
    angle = _angle(z)
    if TINY_PHASE_RAISES and angle == 0.0 and z.imag != 0.0 and math.isfinite(z.real):
        raise OverflowError("math range error")
    return angle


@_in_cmath
def polar(z: complex) -> tuple[float, float]:
    return abs(z), _angle(z)


@replaces(cmath.rect, is_number)
def rect(length: float, angle: float, /) -> complex:
    length, angle = float(length), float(angle)
    if seldom(not (math.isfinite(length) and math.isfinite(angle))):
        return in_python(complex, cmath.rect, length, angle)
    return complex(length * math.cos(angle), length * math.sin(angle))


@_in_cmath
def isnan(z: complex) -> bool:
    return math.isnan(z.real) or math.isnan(z.imag)


@_in_cmath
def isinf(z: complex) -> bool:
    return math.isinf(z.real) or math.isinf(z.imag)


@_in_cmath
def isfinite(z: complex) -> bool:
    return math.isfinite(z.real) and math.isfinite(z.imag)


def power(base: complex, exponent: complex) -> complex:
    count = exponent.real
    if seldom(exponent.imag != 0.0 or count != c_trunc(count) or not 0.0 < count <= 100.0):
        return in_python(complex, operator.pow, base, exponent)
    result, bits = 1 + 0j, int(count)
    while bits:
        if bits & 1:
            result *= base
        base, bits = base * base, bits >> 1
    if isinf(result):
        raise OverflowError("complex exponentiation")
    return result
