"""What the library needs and Python lacks. Each has a rule, and its body says what that does."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

_Number = TypeVar("_Number")


def in_python(kind: type[_Number], function: Callable[..., Any], *arguments: object) -> _Number:
    """Leave a rare case to Python itself."""
    result: _Number = function(*arguments)
    return result


def seldom(condition: bool) -> bool:
    return condition


def fma(x: float, y: float, z: float) -> float:
    return float(Fraction(x) * Fraction(y) + Fraction(z))


def c_hypot(x: float, y: float) -> float:
    return float(np.hypot(x, y))


def c_pow(x: float, y: float) -> float:
    return float(np.float64(x) ** y)


def c_trunc(x: float) -> float:
    return float(np.trunc(x))


def product_modulo(x: int, y: int, modulus: int) -> int:
    """None of them is negative."""
    return x * y % modulus


def count_bits(how: str, x: int) -> int:
    """Of a 64-bit word: `ctlz`, the zeros before the first one; `ctpop`, the ones."""
    word = x % 2**64
    return 64 - word.bit_length() if how == "ctlz" else word.bit_count()
