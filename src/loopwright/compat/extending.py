"""The names of `loopwright.extending`."""

from __future__ import annotations

from typing import Any

from loopwright.runtime.classes import is_compiled as is_jitted
from loopwright.stdlib import types
from loopwright.stdlib.hints import Intrinsic
from loopwright.stdlib.overloads import overload

__all__ = ["intrinsic", "is_jitted", "overload", "register_jitable", "types"]


def register_jitable(function: Any = None, /, **options: object) -> Any:
    """The function itself: any helper can be called from compiled code."""
    return function or register_jitable


def intrinsic(function: Any = None, /, **options: object) -> Any:
    """Accepted, so that a module imports. Calling the result is refused."""
    return Intrinsic(function) if function else intrinsic
