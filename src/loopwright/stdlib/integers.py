"""Functions and methods of integers."""

from __future__ import annotations

import math
import operator
from typing import Any

from loopwright.stdlib.intrinsics import c_trunc, count_bits, in_python, product_modulo, seldom
from loopwright.stdlib.overloads import is_number, replaces


def _common_divisor(x: int, y: int) -> int:
    while y:
        x, y = y, x % y
    return abs(x)


@replaces(math.gcd, is_number)
def gcd(*numbers: int) -> int:
    result = 0
    for number in numbers:
        result = _common_divisor(operator.index(number), result)
    return result


@replaces(math.lcm, is_number)
def lcm(*numbers: int) -> int:
    result = 1
    for given in numbers:
        number = operator.index(given)
        result = abs(result // _common_divisor(number, result) * number) if number else 0
    return result


@replaces(math.isqrt, is_number)
def isqrt(n: int, /) -> int:
    n = operator.index(n)
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = int(math.sqrt(n))
    if seldom(root >= 2**48):
        root = (root + n // root) >> 1
    return root - 1 if root * root > n else root


@replaces(math.factorial, is_number)
def factorial(n: int, /) -> int:
    n = operator.index(n)
    if n < 0:
        raise ValueError("factorial() not defined for negative values")
    result = 1
    for factor in range(2, n + 1):
        result *= factor
    return result


@replaces(math.comb, is_number)
def comb(n: int, k: int, /) -> int:
    n, k = operator.index(n), operator.index(k)
    if n < 0 or k < 0:
        raise ValueError("n and k must be non-negative integers")
    result = 1 if k <= n else 0
    for chosen in range(1, min(k, n - k) + 1):
        # Dividing first keeps every product below the result.
        shared = _common_divisor(result, chosen)
        result = result // shared * ((n - chosen + 1) // (chosen // shared))
    return result


def modular_power(base: int, exponent: int, modulus: int) -> int:
    if seldom(exponent < 0 or modulus <= 0):
        return in_python(int, pow, base, exponent, modulus)
    result, square = 1 % modulus, base % modulus
    while exponent:
        if exponent & 1:
            result = product_modulo(result, square, modulus)
        square, exponent = product_modulo(square, square, modulus), exponent >> 1
    return result


def quotient_and_remainder(x: Any, y: Any) -> tuple[Any, Any]:
    return x // y, x % y


def bit_length(n: int) -> int:
    rest, length = abs(int(n)), 64
    while rest >> 64:
        rest, length = rest >> 64, length + 64
    return length - count_bits("ctlz", rest)


def bit_count(n: int) -> int:
    rest, count = abs(int(n)), 0
    while rest >> 64:
        rest, count = rest >> 64, count + count_bits("ctpop", rest)
    return count + count_bits("ctpop", rest)


def is_integer(x: float) -> bool:
    return math.isfinite(x) and c_trunc(x) == float(x)


def conjugate(z: Any) -> Any:
    if isinstance(z.real, type(z)):
        return z
    return int(z) if isinstance(z, bool) else type(z)(complex(z.real, -z.imag))
