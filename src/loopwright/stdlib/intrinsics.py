"""What the library needs and Python lacks. Each has a rule, and its body says what that does."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NoReturn, TypeVar

import numpy as np

from loopwright.errors import UnsupportedError

_Number = TypeVar("_Number")
_Function = TypeVar("_Function", bound=Callable[..., Any])
TRUSTED: set[object] = set()
COLD: set[object] = set()


def trusted(function: _Function) -> _Function:
    """Compile it without checks: its indices are in range, its ints fit, and its loops end.

    Only a literal index may be negative.
    """
    TRUSTED.add(function)
    return function


def cold(function: _Function) -> _Function:
    """Do not inline it: it runs seldom or long, so its callers share one copy."""
    COLD.add(function)
    return function


def in_python(kind: type[_Number], function: Callable[..., Any], *arguments: object) -> _Number:
    """Leave a rare case to Python itself. An `np.ndarray` is a new vector of `int64`."""
    result: _Number = function(*arguments)
    return result


def by_python(kind: Any, function: Callable[..., Any], *arguments: object) -> Any:
    """As `in_python`, for a call that changes or makes something. `kind` may be `None`."""
    return function(*arguments)


def refuse(cause: str, rewrite: str) -> NoReturn:
    """Refuse to compile the function, if the compiler reaches this call."""
    raise UnsupportedError(cause, rewrite)


def hash_by_type(key: object, of_part: Callable[[Any], int]) -> int:
    """The hash of a key that is no number, string or tuple. It is never -1."""
    return hash(key)


def seldom(condition: bool) -> bool:
    return condition


def each(function: Callable[..., Any], items: Any) -> Any:
    """`function` of each item: in a tuple if their number is known when compiling, else a list."""
    return tuple(map(function, items))


def codes(string: Any) -> Any:
    """The code points of a `str`, or the bytes of a `bytes`, as a vector that must not change."""
    return (
        np.array([*map(ord, string)], np.uint32)
        if type(string) is str
        else np.array([*string], np.uint8)
    )


def from_codes(kind: type, codes: Any) -> Any:
    """The string that takes over this dense vector."""
    return "".join(map(chr, codes)) if kind is str else bytes(codes)


def is_row_major(array: Any) -> bool:
    """Whether its type says that its axes lie in this order in memory, gaps allowed."""
    return bool(array.flags.c_contiguous)


def may_overlap(first: Any, second: Any) -> bool:
    return bool(np.may_share_memory(first, second))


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
    """`x * y % modulus` without overflow, for operands that are not negative."""
    return x * y % modulus


def high_product(x: Any, y: Any) -> Any:
    """The upper half of the product of two unsigned words."""
    return np.uint64(int(x) * int(y) >> 64)


def count_bits(how: str, x: int) -> int:
    """Of a 64-bit word: `ctlz`, the zeros before the first one; `ctpop`, the ones."""
    word = x % 2**64
    return 64 - word.bit_length() if how == "ctlz" else word.bit_count()


def peek(kind: Any, address: int, offset: int) -> Any:
    """The number of this class that lies `offset` bytes into an object."""
    return kind(_cell(kind, address + offset).value)


def poke(address: int, offset: int, number: Any) -> None:
    _cell(type(number), address + offset).value = number


def _cell(kind: type, address: int) -> Any:
    return _c_type(kind).from_address(address)


def _c_type(kind: type) -> Any:
    return np.ctypeslib.as_ctypes_type(np.dtype(kind))


def c_address(name: str) -> int:
    """The address of the C function with this name in `runtime.c_loops`."""
    raise NotImplementedError("only the loader of compiled code resolves these names")


def call_c(kind: Any, function: int | str, *numbers: Any) -> Any:
    """Call the C function at an address, or with a name from `runtime.c_loops`."""

    def argument(x: Any) -> Any:
        return x.ctypes if isinstance(x, np.ndarray) else _c_type(type(x))(x)

    address = c_address(function) if isinstance(function, str) else function
    return kind(ctypes.PYFUNCTYPE(_c_type(kind))(address)(*map(argument, numbers)))


# Only the methods that convert objects may use the rest, since they need the GIL. A handle is the
# address of a Python object.


def external(name: str, *words: int) -> int:
    """Call a function of CPython's C API that gives a handle or a size."""
    return _call(ctypes.c_ssize_t, name, words)


def external_status(name: str, *words: int) -> int:
    """Call a function of CPython's C API that gives a C `int`."""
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
