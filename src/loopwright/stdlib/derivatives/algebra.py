"""The derivatives of matrix functions and of sorting: for each, a tangent rule and an adjoint rule.

A rule takes the operands as they were, the results, and then the shadows of both. That of an array
which is not active is `None`. A tangent rule fills the results' shadows, and an adjoint rule adds
to the operands'.
"""

from __future__ import annotations

from typing import Any

import numpy as np

#: A matrix is nearly singular if a term of its determinant is this many times the whole.
_CANCELLING = 1e3


def _h(matrix: Any) -> Any:
    """The conjugate transpose."""
    return np.conj(matrix.T) if matrix.dtype.kind == "c" else matrix.T


def _lower_half(matrix: Any) -> Any:
    """Its lower triangle, with half of the diagonal."""
    half = np.zeros(matrix.shape, matrix.dtype)
    for i in range(len(half)):
        half[i, :i] = matrix[i, :i]
        half[i, i] = 0.5 * matrix[i, i]
    return half


def _product_tangent(a: Any, b: Any, c: Any, da: Any, db: Any, dc: Any) -> None:
    if da is not None:
        dc += da @ b
    if db is not None:
        dc += a @ db


def _product_adjoint(a: Any, b: Any, c: Any, da: Any, db: Any, dc: Any) -> None:
    if da is not None:
        da += np.outer(dc, np.conj(b)) if b.ndim == 1 else dc @ _h(b)
    if db is not None:
        db += np.outer(np.conj(a), dc) if a.ndim == 1 else _h(a) @ dc


def _solve_tangent(a: Any, b: Any, x: Any, da: Any, db: Any, dx: Any) -> None:
    if db is not None:
        dx += db
    if da is not None:
        dx -= da @ x
    dx[:] = np.linalg.solve(a, dx)


def _solve_adjoint(a: Any, b: Any, x: Any, da: Any, db: Any, dx: Any) -> None:
    back = np.linalg.solve(_h(a), dx)
    if db is not None:
        db += back
    if da is not None:
        da -= np.outer(back, np.conj(x)) if x.ndim == 1 else back @ _h(x)


def _inverse_tangent(a: Any, y: Any, da: Any, dy: Any) -> None:
    dy -= y @ da @ y


def _inverse_adjoint(a: Any, y: Any, da: Any, dy: Any) -> None:
    da -= _h(y) @ dy @ _h(y)


def _cofactors(a: Any, determinant: Any) -> Any:
    """The matrix of cofactors, which is the gradient of the determinant.

    A singular matrix has no inverse to take them from.
    """
    n = len(a)
    result, other = np.empty((n, n), a.dtype), np.empty((n, n), a.dtype)
    if determinant != 0:
        result[:] = determinant * np.linalg.inv(a).T
        return _steadied(a, determinant, result) if n else result
    for at in range(n * n):
        other[:] = a
        other[at // n] = 0
        other[at // n, at % n] = 1
        result[at // n, at % n] = np.linalg.det(other)
    return result


def _steadied(a: Any, determinant: Any, cofactors: Any) -> Any:
    """The same cofactors, by a formula whose derivatives do not cancel if `a` is nearly singular.

    They are affine in each element. So they are the mean of those of two regular matrices, in which
    the element that matters most to the determinant is taken out, and doubled.
    """
    n, shares = len(a), np.abs(a * cofactors)
    at = np.argmax(shares)
    if not shares[at // n, at % n] > _CANCELLING * abs(determinant):
        return cofactors
    mean, other = np.zeros((n, n), a.dtype), np.empty((n, n), a.dtype)
    for factor in range(0, 4, 2):
        other[:] = a
        other[at // n, at % n] *= factor
        if (volume := np.linalg.det(other)) == 0:
            return cofactors
        mean += 0.5 * volume * np.linalg.inv(other).T
    return mean


def _determinant_tangent(a: Any, y: Any, da: Any, dy: Any) -> None:
    dy[()] = np.sum(_cofactors(a, y[()]) * da)


def _determinant_adjoint(a: Any, y: Any, da: Any, dy: Any) -> None:
    da += dy[()] * np.conj(_cofactors(a, y[()]))


def _log_determinant_tangent(a: Any, sign: Any, y: Any, da: Any, dsign: Any, dy: Any) -> None:
    change = np.sum(np.linalg.inv(a).T * da)
    if dy is not None:
        dy[()] = change.real
    if dsign is not None and a.dtype.kind == "c":
        dsign[()] = 1j * change.imag * sign[()]


def _log_determinant_adjoint(a: Any, sign: Any, y: Any, da: Any, dsign: Any, dy: Any) -> None:
    inverse = _h(np.linalg.inv(a))
    if dy is not None:
        da += dy[()] * inverse
    if dsign is not None and a.dtype.kind == "c":
        da += 1j * (np.conj(sign[()]) * dsign[()]).imag * inverse


def _cholesky_tangent(a: Any, factor: Any, da: Any, dfactor: Any) -> None:
    """The tangent of the Cholesky factor. Like NumPy, this reads only the lower triangle."""
    half = _lower_half(da)
    inner = np.linalg.solve(factor, _h(np.linalg.solve(factor, half + _h(half))))
    dfactor += factor @ _lower_half(inner)


def _cholesky_adjoint(a: Any, factor: Any, da: Any, dfactor: Any) -> None:
    half = _lower_half(_h(factor) @ dfactor)
    inner = np.linalg.solve(_h(factor), _h(np.linalg.solve(_h(factor), half + _h(half))))
    da += _lower_half(inner)


def _upper_cholesky_tangent(a: Any, factor: Any, da: Any, dfactor: Any) -> None:
    _cholesky_tangent(a.T, factor.T, da.T, dfactor.T)


def _upper_cholesky_adjoint(a: Any, factor: Any, da: Any, dfactor: Any) -> None:
    _cholesky_adjoint(a.T, factor.T, da.T, dfactor.T)


def _sort_tangent(unsorted: Any, shadow: Any) -> None:
    shadow[:] = shadow[np.argsort(unsorted, kind="stable")]


def _sort_adjoint(unsorted: Any, shadow: Any) -> None:
    shadow[np.argsort(unsorted, kind="stable")] = shadow.copy()


#: By the name of the C loop.
RULES: dict[str, tuple[Any, Any]] = {
    "matmul": (_product_tangent, _product_adjoint),
    "solve": (_solve_tangent, _solve_adjoint),
    "solve1": (_solve_tangent, _solve_adjoint),
    "inv": (_inverse_tangent, _inverse_adjoint),
    "det": (_determinant_tangent, _determinant_adjoint),
    "slogdet": (_log_determinant_tangent, _log_determinant_adjoint),
    "cholesky_lo": (_cholesky_tangent, _cholesky_adjoint),
    "cholesky_up": (_upper_cholesky_tangent, _upper_cholesky_adjoint),
    "sort": (_sort_tangent, _sort_adjoint),
}
