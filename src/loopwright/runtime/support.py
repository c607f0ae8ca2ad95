"""Whether this process can run compiled code at all."""

from __future__ import annotations

import ctypes
import platform
import sys
from functools import cache
from typing import Any

import numpy as np

from loopwright.runtime.layout import OBJECT_OFFSETS
from loopwright.runtime.systems import SYSTEMS, System


@cache
def obstacle() -> str | None:
    """A sentence that says why nothing can be compiled here; `None` if it can."""
    system = SYSTEMS.get(sys.platform)
    if system is None or platform.machine() not in system.machines:
        known = (f"{each.title} ({' or '.join(each.machines)})" for each in SYSTEMS.values())
        here = f"{sys.platform} ({platform.machine()})"
        return f"Loopwright compiles for {' and '.join(known)}, not for {here}"
    if sys.implementation.name != "cpython" or sys.maxsize < 2**32 or "t" in sys.abiflags:
        return "Loopwright needs a 64-bit CPython with the GIL"
    if not _has_known_layouts():
        return f"Loopwright cannot read the objects of this Python with NumPy {np.__version__}"
    return _missing_library(system)


def _missing_library(system: System) -> str | None:
    try:
        ctypes.CDLL(system.arithmetic_library)
        ctypes.CDLL(system.math_library)[system.get_float_mode]
    except (OSError, AttributeError) as error:
        return f"Loopwright needs a library that this system lacks: {error}"
    return None


def _has_known_layouts() -> bool:
    """Whether the objects of CPython and NumPy are laid out as the runtime reads them."""

    def field(owner: object, name: str, kind: Any = ctypes.c_int64) -> Any:
        return kind.from_address(id(owner) + OBJECT_OFFSETS[name]).value

    def first_word(owner: object, name: str) -> int:
        return ctypes.c_int64.from_address(field(owner, name)).value

    def sample(first: int = 0, *, second: int = 0) -> object:
        return items

    array, items = np.empty((3, 5), ">u2"), [None]
    return bool(
        field(array, "Object.type") == id(np.ndarray)
        and field(np.int64(7), "Object.value") == 7
        and field(2j, "Object.imaginary", ctypes.c_double) == 2
        and field(array, "Array.data") == array.ctypes.data
        and field(array, "Array.ndim", ctypes.c_int32) == 2
        and field(array, "Array.dtype") == id(array.dtype)
        and field(array, "Array.flags", ctypes.c_int32) == array.flags.num
        and field(array.dtype, "Dtype.kind", ctypes.c_char) == b"u"
        and field(array.dtype, "Dtype.byte_order", ctypes.c_char) == b">"
        and field(array.dtype, "Dtype.itemsize") == 2
        and field(array, "Array.memory_handler") != 0
        and field(array[1:], "Array.memory_handler") == 0
        and first_word(array, "Array.shape") == 3
        and first_word(array, "Array.strides") == 10
        and first_word(items, "List.items") == id(None)
        and all(
            field(sample, f"Function.{name}") == id(getattr(sample, f"__{name}__"))
            for name in ("globals", "code", "defaults", "kwdefaults", "closure")
        )
    )
