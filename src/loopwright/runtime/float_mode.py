"""The processor's floating-point mode: its rounding direction, and whether it flushes to zero."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_LIBM = ctypes.PyDLL("libm.so.6")
_FE_DFL_MODE = ctypes.c_void_p(-1)


def is_subnormal(number: object) -> bool:
    """Whether flush-to-zero would change this number, or a part of it."""
    if not isinstance(number, float | complex | np.inexact):
        return False
    least = np.finfo(type(number)).smallest_normal
    return any(0 < abs(float(part)) < float(least) for part in (number.real, number.imag))


@contextmanager
def default_float_mode() -> Iterator[None]:
    """Compute as IEEE 754 does by default, whatever mode a library has left this thread in."""
    saved = ctypes.byref(ctypes.c_int64())
    _LIBM.fegetmode(saved)
    _LIBM.fesetmode(_FE_DFL_MODE)
    try:
        yield
    finally:
        _LIBM.fesetmode(saved)
