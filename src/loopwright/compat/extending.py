"""The names of `loopwright.extending`."""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import Any

from loopwright.runtime.c_loops import pointer_in
from loopwright.runtime.classes import is_compiled as is_jitted
from loopwright.stdlib import types
from loopwright.stdlib.hints import Intrinsic
from loopwright.stdlib.overloads import overload
from loopwright.stdlib.unavailable import unavailable, without_effect

# fmt: off
__all__ = [
    "NativeValue", "as_numba_type", "box", "get_cython_function_address", "infer_getattr",
    "intrinsic", "is_jitted", "lower_builtin", "lower_cast", "lower_getattr",
    "make_attribute_wrapper", "models", "overload", "overload_attribute", "overload_classmethod",
    "overload_method", "register_jitable", "register_model", "type_callable", "typeof_impl",
    "types", "unbox",
]
# fmt: on

box = unbox = register_model = make_attribute_wrapper = type_callable = without_effect
lower_builtin = lower_cast = lower_getattr = infer_getattr = without_effect
overload_method = overload_classmethod = overload_attribute = without_effect
typeof_impl = as_numba_type = SimpleNamespace(register=without_effect)
models, NativeValue = unavailable("models"), unavailable("NativeValue")


def register_jitable(function: Any = None, /, **options: object) -> Any:
    """The function itself: any helper can be called from compiled code."""
    return function or register_jitable


def get_cython_function_address(module_name: str, function_name: str) -> int:
    """The address of a `cdef` function that a Cython module exports, to give to ctypes."""
    capsule = getattr(importlib.import_module(module_name), "__pyx_capi__", {}).get(function_name)
    if capsule is None:
        raise ValueError(f"{module_name} exports no C function `{function_name}`")
    return pointer_in(capsule)


def intrinsic(function: Any = None, /, **options: object) -> Any:
    """Accepted, so that a module imports. Calling the result is refused."""
    return Intrinsic(function) if function else intrinsic
