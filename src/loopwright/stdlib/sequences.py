"""The operators and methods that sequences share, and those of ranges and slices."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def contains(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item == wanted:
            return True
    return False


def count(items: Any, wanted: Any, /) -> int:
    found = 0
    for item in items:
        if item == wanted:
            found += 1
    return found


def index(items: Any, wanted: Any, start: int = 0, stop: int = sys.maxsize, /) -> int:
    first, end = clamped(start, len(items)), clamped(stop, len(items))
    for at, item in enumerate(items):
        if first <= at < end and item == wanted:
            return at
    raise ValueError("the item is not in the sequence")


def clamped(position: int, size: int) -> int:
    """A position that may count from the end, moved into `0..size`."""
    return _within(position, size, 0, size)


def comparisons(kind: type) -> list[Callable[[Any, Any], Any]]:
    """The methods for `==`, `!=`, `<`, `<=`, `>` and `>=` between two sequences of this class."""

    def method(compare: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        def compared(left: Any, right: Any) -> Any:
            if not isinstance(right, kind):
                return NotImplemented
            return _lexicographic(left, right, compare)

        return compared

    return [method(getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")]


def _lexicographic(left: Any, right: Any, compare: Any) -> Any:
    """Compare two sequences by their first items that differ, or else by their lengths."""
    is_equality = compare is operator.eq or compare is operator.ne
    if not is_equality or len(left) == len(right):
        for x, y in zip(left, right, strict=False):
            if not x == y:  # noqa: SIM201
                return compare is operator.ne if is_equality else compare(x, y)
    return compare(len(left), len(right))


def split(iterable: Any, before: int, after: int) -> tuple[list[Any], list[Any]]:
    """Unpack for `a, *b, c`: all the items, and those of the starred target."""
    items = list(iterable)
    if len(items) < before + after:
        raise ValueError("not enough values to unpack")
    return items, items[before : len(items) - after]


def slice_indices(bounds: slice, length: int, /) -> tuple[int, int, int]:
    if (size := operator.index(length)) < 0:
        raise ValueError("length should not be negative")
    step = 1 if bounds.step is None else operator.index(bounds.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low, high = (0, size) if step > 0 else (-1, size - 1)
    first, last = (low, high) if step > 0 else (high, low)
    start = first if bounds.start is None else _within(bounds.start, size, low, high)
    return start, last if bounds.stop is None else _within(bounds.stop, size, low, high), step


def _within(bound: int, size: int, low: int, high: int) -> int:
    at = operator.index(bound)
    return max(at + size, low) if at < 0 else min(at, high)


def sliced_range(whole: range, bounds: slice) -> range:
    start, stop, step = bounds.indices(len(whole))
    origin, stride = whole.start, whole.step
    return range(origin + start * stride, origin + stop * stride, step * stride)


def array_contains(array: Any, wanted: Any) -> bool:
    return bool((array == wanted).any())


def range_contains(start: int, stop: int, step: int, number: Any) -> bool:
    inside = start <= number < stop if step > 0 else stop < number <= start
    return bool(inside and (int(number) - start) % step == 0)


def rounded(number: Any, digits: int) -> Any:
    return np.round(number, digits)


def mapped(function: Any, items: Any) -> list[Any]:
    return [function(item) for item in items]
