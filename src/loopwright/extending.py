"""Teach compiled code a function. See `docs/extending.md`."""

from loopwright.compat.extending import (
    get_cython_function_address,
    intrinsic,
    is_jitted,
    overload,
    register_jitable,
    types,
)

__all__ = [
    "get_cython_function_address",
    "intrinsic",
    "is_jitted",
    "overload",
    "register_jitable",
    "types",
]
