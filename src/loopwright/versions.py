"""Behaviour that differs between versions and builds of Python and NumPy, found by trying it.

Compiled code follows those that are running. The disk cache is keyed by both, and by the processor.
"""

from __future__ import annotations

import cmath
import math
import operator
import warnings
from collections.abc import Callable

import numpy as np


def _raises(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except (OverflowError, TypeError, ValueError):
        return True
    return False


def _is_negative(number: float) -> bool:
    return math.copysign(1.0, number) < 0


def _sum_compensates(large: complex, small: complex) -> bool:
    return sum((large, small, -large)) != 0


_KEYS = 64, 8, 0, 16, 3, 40
_ZERO, _BYTE = np.zeros(2), np.zeros(1, np.uint8)

with warnings.catch_warnings(), np.errstate(all="ignore"):
    warnings.simplefilter("ignore")

    #: Since Python 3.14 complex arithmetic follows Annex G of the C standard: a real operand is
    #: not made complex first, and an infinity survives a product or a quotient.
    ANNEX_G_COMPLEX = _is_negative((complex(0.0, -0.0) + 1.0).imag)
    #: The items whose rounding errors `sum` makes up for, while its total is a float (since
    #: Python 3.12) and while it is a complex number (since 3.14).
    COMPENSATED_IN_FLOAT = tuple(k for k in (float, int, bool) if _sum_compensates(1e20, k(1)))
    COMPENSATED_IN_COMPLEX = tuple(
        k for k in (complex, float, np.float64, int, bool) if _sum_compensates(1e20 + 0j, k(1))
    )
    #: CPython's compiler makes a frozenset of a display of constants. Older ones then make a
    #: second from the first, which may change the order.
    LITERAL_SETS_ARE_REBUILT = [*eval(f"{{{str(_KEYS)[1:-1]}}}")] != [*set(frozenset(_KEYS))]
    #: `cmath.phase` reports an angle that underflows as an overflow.
    TINY_PHASE_RAISES = _raises(lambda: cmath.phase(1e300 + 1e-300j))

    #: These take a Python int as an operator does, so that it must fit the array's type: `full`
    #: since NumPy 2.1, `where` since 2.5, and `clip` before 2.1.
    FULL_CHECKS_INTS = _raises(lambda: np.full_like(_BYTE, -1))
    WHERE_CHECKS_INTS = _raises(lambda: np.where(_BYTE, _BYTE, -1))
    CLIP_CHECKS_INTS = _raises(lambda: np.clip(_BYTE, -1, 1))
    #: Since NumPy 2.1, `clip` keeps a zero that equals a scalar bound of the other sign.
    CLIP_KEEPS_ZEROS = _is_negative(np.clip(-_ZERO, 0.0, 1.0)[0])
    #: Since NumPy 2.3, `np.power` with a scalar exponent of 0.5 is `np.sqrt`.
    POWER_TAKES_ROOTS = _is_negative(np.power(-_ZERO, 0.5)[0])
    #: Before NumPy 2.2 an empty array is false, and before 2.3 its `bool` serves as an integer.
    EMPTY_IS_FALSE = not _raises(lambda: bool(_ZERO[:0]))
    BOOL_IS_INDEX = not _raises(lambda: operator.index(np.True_))  # type: ignore[arg-type]

    #: Before NumPy 2.5, `cross` takes vectors of two components.
    CROSS_TAKES_PLANES = not _raises(lambda: np.cross(_ZERO, _ZERO))
    #: Since NumPy 2.2, `cov` with `rowvar=False` takes a single row as several variables.
    COV_TURNS_ONE_ROW = np.cov(_ZERO[None], rowvar=False).ndim == 2
    #: Since NumPy 2.3, the largest magnitude in an empty vector is zero.
    EMPTY_NORM_IS_ZERO = not _raises(lambda: np.linalg.norm(_ZERO[:0], np.inf))
    #: Later versions refuse a histogram whose edges round to equal numbers.
    BINS_MUST_DIFFER = _raises(lambda: np.histogram([1.0, 1.0 + 2e-16]))
    #: Later versions find the place of a float32 quantile in double precision.
    QUANTILES_ARE_DOUBLE = np.quantile(_ZERO.astype(np.float32), np.float64(0)).itemsize == 8

    #: A float that is too large for an integer type gives the nearest integer on Arm, and the
    #: least one on x86.
    CASTS_SATURATE = bool(np.float64(math.inf).astype(np.int64) > 0)
    #: For `maximum` and `minimum`, -0.0 is below 0.0 on Arm. On x86 the second operand wins a tie.
    ZEROS_ARE_ORDERED = not _is_negative(np.maximum(0.0, -0.0))
