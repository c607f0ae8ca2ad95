"""Teach compiled code a function. See `docs/extending.md`."""

from loopwright.stdlib import types
from loopwright.stdlib.overloads import overload

__all__ = ["overload", "types"]
