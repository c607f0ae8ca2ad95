"""The processor's floating-point mode: its rounding direction, and whether it flushes to zero."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from loopwright.runtime.layout import FloatMode
from loopwright.runtime.systems import this_system


@cache
def _library() -> tuple[Any, Any, ctypes.c_void_p]:
    """The functions that read and set the mode, and the address of the default one."""
    system = this_system()
    library, variable = ctypes.PyDLL(system.math_library), system.default_float_mode
    default = ctypes.addressof(FloatMode.in_dll(library, variable)) if variable else -1
    return library[system.get_float_mode], library[system.set_float_mode], ctypes.c_void_p(default)


@contextmanager
def default_float_mode() -> Iterator[None]:
    """Compute as IEEE 754 does by default, whatever mode a library has left this thread in."""
    get_mode, set_mode, default = _library()
    saved = FloatMode()
    get_mode(saved)
    set_mode(default)
    try:
        yield
    finally:
        set_mode(saved)
