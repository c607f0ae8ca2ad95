"""The exponents for which `array ** number` is not `np.power`, in the NumPy that is running.

For some it calls another ufunc, which may give another type or another sign of zero.
"""

from __future__ import annotations

import operator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from loopwright.frontend.types.kinds import category, quietly


class Shortcut(NamedTuple):
    """`array ** exponent` is `ufunc(array, *others)`."""

    exponent: float
    ufunc: np.ufunc
    others: tuple[float, ...] = ()


#: As a Python number, an exponent leaves the array's type alone.
_CANDIDATES = (
    *(Shortcut(0.5, np.sqrt), Shortcut(2, np.square), Shortcut(2, np.power, (2.0,))),
    Shortcut(-1, np.reciprocal),
    *(Shortcut(whole, np.power, (whole,)) for whole in (-1, 0, 1)),
)


@cache
def shortcuts(dtype: np.dtype[Any], kind: type) -> tuple[Shortcut, ...]:
    """The shortcuts that differ from `np.power`, for an array of `dtype` and a `kind` exponent."""
    sample = np.array([-0.0, -4.0] if dtype.kind in "fc" else [0, 4], dtype)
    sample = np.append(sample, dtype.type(complex(np.inf, 1))) if dtype.kind == "c" else sample

    def outcome(function: Any, *others: object) -> object:
        try:
            result = quietly(function, sample, *others)
        except (OverflowError, ValueError):
            return None
        return result.dtype, repr(result.tolist())

    found: dict[float, Shortcut] = {}
    for each in _CANDIDATES if category(kind) in "iuf" else ():
        exponent: float = np.array(each.exponent).astype(kind).item()
        wanted = outcome(operator.pow, kind(exponent))
        departs = exponent == each.exponent and wanted != outcome(np.power, kind(exponent))
        if departs and wanted == outcome(each.ufunc, *each.others):
            found.setdefault(each.exponent, each)
    return tuple(found.values())
