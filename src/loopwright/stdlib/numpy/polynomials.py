"""The power series of `np.polynomial`, whose coefficients begin with the constant."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.polynomial import polynomial

from loopwright.stdlib.overloads import replaces


@replaces(polynomial.polyval)
def _polyval(x: Any, c: Any) -> Any:
    given = np.asarray(c)
    if given.ndim != 1:
        return NotImplemented
    series = given if given.dtype.kind in "fc" else given.astype(float)
    points = np.asarray(x) if isinstance(x, (tuple, list)) else x
    value = series[-1] + points * 0
    for coefficient in series[-2::-1]:
        value = coefficient + value * points
    return value
