"""C's values as Python code sees them. Each public function has a rule that does what it does.

A C type is named by its ctypes class. A `void *` is an `int`, and any other pointer is indexed.
"""

from __future__ import annotations

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from loopwright.stdlib.types import cast

_NUMBERS = frozenset(np.ctypeslib.as_ctypes_type(np.dtype(code)) for code in "?bBhHiIlLfd")


class Callback:
    """A Python function with a C prototype. A call converts its arguments and its result."""

    def __init__(self, function: Callable[..., Any], restype: Any, argtypes: tuple[Any, ...]):
        self.py_func, self.restype, self.argtypes = function, restype, argtypes

    def __call__(self, *arguments: Any) -> Any:
        if len(arguments) != len(self.argtypes):
            raise TypeError(count_mismatch(len(self.argtypes), len(arguments)))
        return _from_c(self.restype, serve(self.py_func, self.restype, self.argtypes, arguments))


def count_mismatch(wanted: int, given: int) -> str:
    return f"the prototype has {wanted} parameters, but the call has {given} arguments"


def pointee(ctype: Any) -> np.dtype[Any] | None:
    """The dtype that a pointer to numbers points at."""
    is_pointer = isinstance(ctype, type) and issubclass(ctype, ctypes._Pointer)
    return np.dtype(ctype._type_) if is_pointer and ctype._type_ in _NUMBERS else None


def is_address(ctype: Any) -> bool:
    return ctype is ctypes.c_void_p or pointee(ctype) is not None


def is_supported(ctype: Any) -> bool:
    return isinstance(ctype, type) and (ctype in _NUMBERS or is_address(ctype))


def machine_kind(ctype: Any) -> type:
    """NumPy's class for the bits of such a value."""
    kind: type = np.int64 if is_address(ctype) else np.dtype(ctype).type
    return kind


def python_kind(kind: type) -> type:
    """The class that ctypes gives for a number of NumPy's class `kind`."""
    return type(kind(0).item())


def parameter_kind(ctype: Any) -> type:
    """As ctypes gives it, but a `uint64` stays one, so that arithmetic on it wraps."""
    kind = machine_kind(ctype)
    return kind if kind is np.uint64 else python_kind(kind)


def serve(function: Any, restype: Any, argtypes: Any, arguments: Any) -> Any:
    """One call from C."""
    return to_c(restype, function(*from_c(argtypes, arguments)))


def from_c(argtypes: Any, arguments: Any) -> tuple[Any, ...]:
    return tuple(map(_from_c, argtypes, arguments))


def _from_c(ctype: Any, value: Any) -> Any:
    if ctype is None or (is_address(ctype) and isinstance(value, np.ndarray)):
        return value
    number = to_c(ctype, value)
    return ctypes.cast(int(number), ctype) if pointee(ctype) else parameter_kind(ctype)(number)


def to_c(ctype: Any, value: Any) -> Any:
    """A number of the `machine_kind`. Integers wrap, and floats lose their fractions."""
    if ctype is None:
        return None
    if is_address(ctype):
        return np.int64(_address_of(value))
    if not isinstance(value, int | float | np.integer | np.floating | np.bool_):
        raise TypeError(f"a {type(value).__name__} cannot be converted to {ctype.__name__}")
    return cast(value, np.dtype(ctype).name)


def _address_of(pointer: Any) -> int:
    given = int(pointer) if isinstance(pointer, np.integer) else pointer
    return ctypes.cast(given, ctypes.c_void_p).value or 0


def carray(pointer: Any, shape: Any, dtype: Any = None) -> Any:
    """A row-major array in the memory at `pointer`, which it neither owns nor keeps alive.

    A `void *` needs a `dtype`. A pointer to numbers has its own.
    """
    return _array_at(pointer, shape, dtype, "C")


def farray(pointer: Any, shape: Any, dtype: Any = None) -> Any:
    """As `carray`, but column-major."""
    return _array_at(pointer, shape, dtype, "F")


def element_dtype(own: np.dtype[Any] | None, given: Any) -> np.dtype[Any]:
    """The dtype of an array at a pointer, from the pointer's `own` and the one that is `given`."""
    if given is None:
        if own is None:
            raise TypeError("an array at a `void *` needs a dtype")
        return own
    dtype: np.dtype[Any] = np.dtype(given)
    if own is not None and own != dtype:
        raise TypeError(f"the pointer is to {own}, not to {dtype}")
    return dtype


def _array_at(pointer: Any, shape: Any, dtype: Any, order: Any) -> Any:
    # An array's `.ctypes` has no public way back to the array.
    own = pointer._arr.dtype if hasattr(pointer, "_arr") else pointee(type(pointer))
    element = element_dtype(own, dtype)
    sizes = tuple(map(operator.index, shape if isinstance(shape, tuple | list) else [shape]))
    if any(size < 0 for size in sizes):
        raise ValueError("negative dimensions are not allowed")
    room: Any = ctypes.c_char * (math.prod(sizes) * element.itemsize)
    return np.ndarray(sizes, element, room.from_address(_address_of(pointer)), order=order)
