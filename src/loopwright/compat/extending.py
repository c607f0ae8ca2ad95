"""The names of `loopwright.extending`."""

from __future__ import annotations

import ctypes
import importlib
from typing import Any

from loopwright.runtime.classes import is_compiled as is_jitted
from loopwright.stdlib import types
from loopwright.stdlib.hints import Intrinsic
from loopwright.stdlib.overloads import overload

__all__ = [
    "get_cython_function_address",
    "intrinsic",
    "is_jitted",
    "overload",
    "register_jitable",
    "types",
]


def register_jitable(function: Any = None, /, **options: object) -> Any:
    """The function itself: any helper can be called from compiled code."""
    return function or register_jitable


def get_cython_function_address(module_name: str, function_name: str) -> int:
    """The address of a `cdef` function that a Cython module exports, to give to ctypes."""
    capsule = getattr(importlib.import_module(module_name), "__pyx_capi__", {}).get(function_name)
    if capsule is None:
        raise ValueError(f"{module_name} exports no C function `{function_name}`")
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    return int(pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name))


def intrinsic(function: Any = None, /, **options: object) -> Any:
    """Accepted, so that a module imports. Calling the result is refused."""
    return Intrinsic(function) if function else intrinsic
