"""Numba's ways to build a tuple whose length is known when compiling."""

from __future__ import annotations

from typing import Any

from loopwright.stdlib.intrinsics import each


def tuple_setitem(items: tuple[Any, ...], index: int, value: Any) -> Any:
    """A copy with `value` at `index`."""
    return each(lambda at: value if at == index else items[at], range(len(items)))


def to_fixed_tuple(array: Any, length: int) -> Any:
    """The first elements of a vector."""
    return each(lambda at: array[at], range(length))
