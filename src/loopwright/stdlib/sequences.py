"""Built-in functions and operators that loop over their argument."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.versions import COMPENSATED_IN_COMPLEX, COMPENSATED_IN_FLOAT


def plain_sum(items: Any, total: Any) -> Any:
    for item in items:
        total = total + item
    return total


def compensated_sum(items: Any, total: Any) -> Any:
    """Neumaier's summation, for as long as the total stays a Python float, or a Python complex."""
    compensates, lost, lost_imaginary = type(total) is not bool, 0.0, 0.0
    for item in items:
        if type(total) is float and type(item) in COMPENSATED_IN_FLOAT and compensates:
            total, lost = _added(total, float(item), lost)
        elif type(total) is complex and type(item) in COMPENSATED_IN_COMPLEX and compensates:
            (real, lost), imaginary = _added(total.real, float(item.real), lost), total.imag
            if type(item) is complex:
                imaginary, lost_imaginary = _added(imaginary, item.imag, lost_imaginary)
            total = complex(real, imaginary)
        elif type(item) in (int, bool):
            total = total + item
        else:
            total, lost, lost_imaginary = _corrected(total, lost, lost_imaginary) + item, 0.0, 0.0
    return _corrected(total, lost, lost_imaginary)


def _added(total: float, item: float, lost: float) -> tuple[float, float]:
    both = total + item
    return both, lost + (
        (total - both) + item if abs(total) >= abs(item) else (item - both) + total
    )


def _corrected(total: Any, lost: float, lost_imaginary: float) -> Any:
    if type(total) is complex:
        return complex(_restored(total.real, lost), _restored(total.imag, lost_imaginary))
    return _restored(total, lost) if type(total) is float else total


def _restored(total: float, lost: float) -> float:
    return total + lost if lost and math.isfinite(lost) else total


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
