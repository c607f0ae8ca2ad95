"""Built-in functions and operators that loop over their argument."""

from __future__ import annotations

import math
from typing import Any

import numpy as np


def plain_sum(items: Any, total: Any) -> Any:
    for item in items:
        total = total + item
    return total


def careful_sum(items: Any, total: Any) -> Any:
    """From Python 3.12 on, a leading run of plain floats is added with Neumaier's correction."""
    lost, careful = 0.0, True
    for item in items:
        if type(total) is float and type(item) is float and careful:
            both = total + item
            lost += (total - both) + item if abs(total) >= abs(item) else (item - both) + total
            total = both
        elif type(item) in (int, bool, float):
            total = total + item
        else:
            total, lost, careful = _corrected(total, lost) + item, 0.0, False
    return _corrected(total, lost)


def _corrected(total: Any, lost: float) -> Any:
    return total + lost if type(total) is float and lost and math.isfinite(lost) else total


def product(items: Any, total: Any) -> Any:
    for item in items:
        total = total * item
    return total


def least(items: Any) -> Any:
    best = None
    for item in items:
        if best is None or item < best:
            best = item
    return _found(best)


def greatest(items: Any) -> Any:
    best = None
    for item in items:
        if best is None or item > best:
            best = item
    return _found(best)


def _found(best: Any) -> Any:
    if best is None:
        raise ValueError("the sequence is empty")
    return best


def any_true(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_true(items: Any) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def contains(items: Any, wanted: Any) -> bool:
    for item in items:  # noqa: SIM110
        if item == wanted:
            return True
    return False


def array_contains(array: Any, wanted: Any) -> bool:
    return bool((array == wanted).any())


def range_contains(start: int, stop: int, step: int, number: Any) -> bool:
    inside = start <= number < stop if step > 0 else stop < number <= start
    return bool(inside and (int(number) - start) % step == 0)


def has_items(items: range) -> bool:
    return len(items) > 0


def rounded(number: Any, digits: int) -> Any:
    return np.round(number, digits)
