"""The processor's floating-point mode: its rounding direction, and whether it flushes to zero."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_LIBM = ctypes.PyDLL("libm.so.6")
_FE_DFL_MODE = ctypes.c_void_p(-1)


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
