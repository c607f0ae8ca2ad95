"""What the library needs and Python lacks. Each has a rule, and its body says what that does."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

_Number = TypeVar("_Number")
_Function = TypeVar("_Function", bound=Callable[..., Any])
TRUSTED: set[object] = set()


def trusted(function: _Function) -> _Function:
    """Compile it without checks: its indices are in range, its ints fit, and its loops end.

    Only a literal index may be negative.
    """
    TRUSTED.add(function)
    return function


def in_python(kind: type[_Number], function: Callable[..., Any], *arguments: object) -> _Number:
    """Leave a rare case to Python itself. An `np.ndarray` is a new vector of `int64`."""
    result: _Number = function(*arguments)
    return result


def seldom(condition: bool) -> bool:
    return condition


def each(function: Callable[..., Any], items: Any) -> Any:
    """`function` of each item: in a tuple if their number is known when compiling, else a list."""
    return tuple(map(function, items))


def is_row_major(array: Any) -> bool:
    """Whether its type says that its axes lie in this order in memory, gaps allowed."""
    return bool(array.flags.c_contiguous)


def is_carried(array: Any) -> bool:
    """Whether a loop hands it from one iteration to the next."""
    return False


def extended(array: Any, length: int) -> Any:
    """A longer array that begins with this dense, row-major one."""
    return np.resize(array, (length, *array.shape[1:]))


def is_small(size: int) -> bool:
    """Whether it is known when compiling, and a loop of this length will be unrolled."""
    return False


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


# Only the methods that convert objects may use the rest, since they need the GIL. A handle is the
# address of a Python object.


def external(name: str, *words: int) -> int:
    """Call a function of CPython's C API that gives a handle or a size."""
    return _call(ctypes.c_ssize_t, name, words)


def external_status(name: str, *words: int) -> int:
    """Call one that gives a C `int`."""
    return _call(ctypes.c_int, name, words)


def _call(result: Any, name: str, words: tuple[int, ...]) -> int:
    prototype = ctypes.PYFUNCTYPE(result, *[ctypes.c_ssize_t] * len(words))
    return int(prototype((name, ctypes.pythonapi))(*words))


def box(value: object) -> int:
    """A new reference to the Python object for `value`; 0 if there is no memory."""
    external("Py_IncRef", id(value))
    return id(value)


def unbox(type_: Any, handle: int) -> tuple[bool, Any]:
    """Whether the object has this boundary type, as all have in CPython, and if so its value."""
    return True, ctypes.cast(handle, ctypes.py_object).value
