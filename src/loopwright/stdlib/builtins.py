"""The built-in functions that loop over their argument."""

from __future__ import annotations

import math
import operator
from typing import Any

from loopwright.stdlib.overloads import overload, replaces
from loopwright.versions import COMPENSATED_IN_COMPLEX, COMPENSATED_IN_FLOAT

_NO_DEFAULT = object()


@overload(sum)
def _choose_sum(items: object, /, start: Any = None) -> Any:
    if start is not None and start.python_class in (str, bytes):
        return _sum_of_strings
    return _compensated_sum if COMPENSATED_IN_FLOAT else _plain_sum


def _sum_of_strings(items: Any, /, start: Any) -> Any:
    raise TypeError("sum() can't sum strings [use ''.join(seq) instead]")


def _plain_sum(items: Any, /, start: Any = 0) -> Any:
    total = start
    for item in items:
        total = total + item
    return total


def _compensated_sum(items: Any, /, start: Any = 0) -> Any:
    """Neumaier's summation, for as long as the total stays a Python float, or a Python complex."""
    total, compensates, lost, lost_imaginary = start, type(start) is not bool, 0.0, 0.0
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


@replaces(math.prod)
def _product(items: Any, /, *, start: Any = 1) -> Any:
    total = start
    for item in items:
        total = total * item
    return total


def _extreme(items: Any, beats: Any, key: Any, default: Any) -> Any:
    """`min` or `max`. The earlier of two items is kept unless the later one strictly `beats` it."""
    is_empty = True
    for item in items:
        measure = item if key is None else key(item)
        if is_empty or beats(measure, record):  # type: ignore[has-type] # noqa: F821
            best, record, is_empty = item, measure, False  # noqa: F841
    if not is_empty:
        return best
    if default is _NO_DEFAULT:
        raise ValueError("the sequence is empty")
    return default


def _overload_extreme(function: Any, beats: Any) -> None:
    @replaces(function)
    def of_iterable(items: Any, /, *, key: Any = None, default: Any = _NO_DEFAULT) -> Any:
        return _extreme(items, beats, key, default)

    @replaces(function)
    def by_key(first: Any, second: Any, /, *others: Any, key: Any) -> Any:
        return _extreme((first, second, *others), beats, key, _NO_DEFAULT)


_overload_extreme(min, operator.lt)
_overload_extreme(max, operator.gt)


@replaces(any)
def _any(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@replaces(all)
def _all(items: Any, /) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True
