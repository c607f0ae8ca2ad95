"""Smooth formulas for the library's functions that take shortcuts, or leave rare cases to Python.

A function keeps its own value, and gets the derivatives of its formula, of every order.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib import complex_math, reals
from loopwright.stdlib.derivatives.primitives import is_differentiated, with_derivatives
from loopwright.stdlib.intrinsics import c_pow, in_python, trusted
from loopwright.stdlib.overloads import replaces

#: Stirling's series, from the highest power of `1 / x**2`. It is exact enough from `_LARGE` on.
_STIRLING = (1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_LARGE = 14


def _hypot(*sides: Any) -> Any:
    """The scaled root of the sum of squares.

    A chain of two-sided calls would have kinks where the whole has none.
    """
    largest = total = 0.0
    for side in sides:
        largest = max(largest, abs(float(side)))
    scale = with_derivatives(largest, 0.0) if largest else 1.0
    for side in sides:
        total += (float(side) / scale) ** 2
    return scale * math.sqrt(total) if largest else 0.0


@trusted
def _log_gamma(given: Any) -> Any:
    x = np.float64(given)
    y, product, series = x if x > 0 else 1 - x, np.float64(1), np.float64(0)
    for _ in range(_LARGE):
        product, y = (product * y, y + 1) if y < _LARGE else (product, y)
    for coefficient in _STIRLING:
        series = series / (y * y) + coefficient
    total = (y - 0.5) * np.log(y) - y + series / y + 0.5 * math.log(2 * math.pi) - np.log(product)
    return total if x > 0 else math.log(math.pi) - np.log(abs(np.sin(math.pi * x))) - total


def _gamma(x: Any) -> Any:
    return np.exp(_log_gamma(x)) * (1.0 if x > 0 or np.floor(np.float64(x)) % 2 == 0 else -1.0)


def _ldexp(x: Any, exponent: Any) -> Any:
    return x * c_pow(2.0, exponent // 2) * c_pow(2.0, exponent - exponent // 2)


def _rect(length: Any, angle: Any) -> Any:
    return complex(length * np.cos(np.float64(angle)), length * np.sin(np.float64(angle)))


def _exp(z: Any) -> Any:
    return _rect(np.exp(np.float64(z.real)), z.imag)


def _log(z: Any) -> Any:
    x, y = np.float64(z.real), np.float64(z.imag)
    return complex(np.log(np.hypot(x, y)), np.arctan2(y, x))


def _sqrt(z: Any) -> Any:
    return _exp(0.5 * _log(z))


def _sinh(z: Any) -> Any:
    x, y = np.float64(z.real), np.float64(z.imag)
    return complex(np.cos(y) * np.sinh(x), np.sin(y) * np.cosh(x))


def _cosh(z: Any) -> Any:
    x, y = np.float64(z.real), np.float64(z.imag)
    return complex(np.cos(y) * np.cosh(x), np.sin(y) * np.sinh(x))


def _power(base: Any, exponent: Any) -> Any:
    if base == 0:
        return base if exponent == 1 else base * base if exponent == 2 else 0j
    return _exp(exponent * _log(base))


@replaces(math.fsum)
def _fsum(terms: Any, /) -> Any:
    if not is_differentiated():
        return NotImplemented
    numbers = np.array([float(each) for each in terms])
    return with_derivatives(in_python(float, math.fsum, numbers), numbers.sum())


@replaces(math.dist)
def _dist(first: Any, second: Any, /) -> Any:
    if not is_differentiated():
        return NotImplemented
    p, q = np.asarray(first, np.float64), np.asarray(second, np.float64)
    length = in_python(float, math.dist, p, q)
    return with_derivatives(length, np.sqrt(np.sum((p - q) ** 2)) if length else np.float64(0))


FORMULAS: dict[object, Any] = {
    reals.hypot: _hypot,
    reals.gamma: _gamma,
    reals.lgamma: _log_gamma,
    reals.ldexp: _ldexp,
    complex_math.exp: _exp,
    complex_math.numpy_exp: _exp,
    complex_math.log: _log,
    complex_math.sqrt: _sqrt,
    complex_math.sinh: _sinh,
    complex_math.cosh: _cosh,
    complex_math.rect: _rect,
    complex_math.power: _power,
}
