"""Numba's private door to LAPACK, which some packages use to solve small systems in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from loopwright.stdlib.pointers import farray


class _LAPACK:
    def numba_xgesv(self, dtype: Any) -> Callable[..., int]:
        """A function like LAPACK's `gesv`, for compiled code to call with arrays' `.ctypes`."""
        if np.dtype(dtype).char not in "fdFD":
            raise TypeError(f"LAPACK solves systems of floats and complex numbers, not of {dtype}")
        return _gesv


def _gesv(kind: int, n: int, nrhs: int, a: Any, lda: int, ipiv: Any, b: Any, ldb: int) -> int:
    """Overwrites `a` with its LU factors, and `b` with the solution. Both are column-major.

    The result is 0, or else the position of the first zero pivot, and then `b` is unchanged.
    Positions count from 1, also in `ipiv`. The arrays' dtype makes the letter `kind` redundant.
    """
    factors, pivots, sides = farray(a, (lda, n)), farray(ipiv, n), farray(b, (ldb, nrhs))
    singular = _factorise(factors, pivots, n)
    if not singular:
        for column in range(nrhs):
            _substitute(factors, pivots, sides[:, column], n)
    return singular


def _factorise(a: Any, pivots: Any, n: int) -> int:
    singular = 0
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if _magnitude(a[i, k]) > _magnitude(a[best, k]):
                best = i
        pivots[k] = best + 1
        if a[best, k] == 0:
            singular = singular or k + 1
            continue
        for j in range(n):
            a[k, j], a[best, j] = a[best, j], a[k, j]
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
        for j in range(k + 1, n):
            above = a[k, j]
            for i in range(k + 1, n):
                a[i, j] -= a[i, k] * above
    return singular


def _magnitude(x: Any) -> Any:
    return abs(x.real) + abs(x.imag)


def _substitute(a: Any, pivots: Any, x: Any, n: int) -> None:
    for k in range(n):
        other = pivots[k] - 1
        x[k], x[other] = x[other], x[k]
    for k in range(n):
        known = x[k]
        for i in range(k + 1, n):
            x[i] -= a[i, k] * known
    for k in range(n - 1, -1, -1):
        x[k] = known = x[k] / a[k, k]
        for i in range(k):
            x[i] -= a[i, k] * known
