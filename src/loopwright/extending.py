"""Teach compiled code a function. See `docs/extending.md`."""

from loopwright.compat.extending import intrinsic, is_jitted, overload, register_jitable, types

__all__ = ["intrinsic", "is_jitted", "overload", "register_jitable", "types"]
