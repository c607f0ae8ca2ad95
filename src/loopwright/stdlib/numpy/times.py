"""Arithmetic on the ticks of times, for scalars and arrays alike. The least int64 is NaT."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

_NAT = np.int64(-(2**63))
#: By NumPy's function: its body, whether that gives times, and whether it takes only spans.
FUNCTIONS: dict[int, tuple[Any, bool, bool]] = {}
METHODS = ("min", "max", "sum", "searchsorted")


def _where(condition: Any, chosen: Any, other: Any) -> Any:
    if isinstance(condition, np.ndarray) or isinstance(other, np.ndarray):
        return np.where(condition, chosen, other)
    return chosen if condition else other


def _has_nat(x: Any, y: Any) -> Any:
    return (x == _NAT) | (y == _NAT)


def as_ticks(numbers: Any) -> Any:
    return numbers.astype(np.int64) if isinstance(numbers, np.ndarray) else np.int64(numbers)


def rescaled(x: Any, up: int, down: int) -> Any:
    return _where(x == _NAT, _NAT, x * up // down)


def compared(compare: Any, x: Any, y: Any) -> Any:
    if compare is operator.ne:
        return (x != y) | (x == _NAT)
    return compare(x, y) & ~_has_nat(x, y)


def _minus(x: Any, y: Any) -> Any:
    return _where(_has_nat(x, y), _NAT, x - y)


def _truncated(x: Any, real: Any) -> Any:
    return _where((x == _NAT) | ~np.isfinite(real), _NAT, real.astype(np.int64))


def _by_integer(x: Any, count: Any) -> Any:
    """As in C, the quotient is rounded towards zero."""
    y = as_ticks(count)
    return _where((x == _NAT) | (y == 0), _NAT, (x - np.fmod(x, y)) // y)


def _by_real(x: Any, y: Any) -> Any:
    return _truncated(x, x / y)


#: By the symbol and the kinds of the operands, where a date counts as a span.
OPERATORS: dict[tuple[str, str], Callable[[Any, Any], Any]] = {
    ("+", "mm"): lambda x, y: _where(_has_nat(x, y), _NAT, x + y),
    ("-", "mm"): _minus,
    ("*", "mi"): lambda x, y: _where(x == _NAT, _NAT, x * as_ticks(y)),
    ("*", "mf"): lambda x, y: _truncated(x, x * y),
    ("/", "mi"): _by_integer,
    ("//", "mi"): _by_integer,
    ("/", "mf"): _by_real,
    ("//", "mf"): _by_real,
    ("/", "mm"): lambda x, y: _where(_has_nat(x, y), np.float64(np.nan), x / y),
    ("//", "mm"): lambda x, y: _where(_has_nat(x, y), np.int64(0), x // y),
    ("%", "mm"): lambda x, y: _where(_has_nat(x, y) | (y == 0), _NAT, x % y),
}


def _for(function: Any, body: Any, *, gives_times: bool = True, for_spans: bool = False) -> None:
    FUNCTIONS[id(function)] = body, gives_times, for_spans


def _nat_last(x: Any) -> Any:
    """Ticks in the order in which NumPy sorts them."""
    return x - 1


_for(np.isnat, lambda x, /: x == _NAT, gives_times=False)
_for(np.abs, lambda x, /: np.abs(x), for_spans=True)
_for(np.min, lambda a, /: a.min())
_for(np.max, lambda a, /: _nat_last(a).max() + 1)
_for(np.sum, lambda a, /: _NAT if (a == _NAT).any() else a.sum(), for_spans=True)
_for(np.diff, lambda a, /: _minus(a[..., 1:], a[..., :-1]))
_for(np.sort, lambda a, /: np.sort(_nat_last(a)) + 1)
_for(np.concatenate, lambda arrays, /: np.concatenate(arrays))
_for(np.where, lambda condition, x, y, /: np.where(condition, x, y))
_for(
    np.searchsorted,
    lambda a, v, /, side="left": _place(a, v, side),
    gives_times=False,
)


def _place(a: Any, v: Any, side: Any) -> Any:
    """The table is copied only if it ends in NaT."""
    if len(a) and a[-1] == _NAT:
        return np.searchsorted(_nat_last(a), _nat_last(v), side=side)
    return _where(v == _NAT, np.int64(len(a)), np.searchsorted(a, v, side=side))
