"""Products, traces, norms and special matrices."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from loopwright.stdlib.arrays import require_writable
from loopwright.stdlib.intrinsics import is_row_major, seldom, trusted
from loopwright.stdlib.numpy.axes import inexact, is_integer
from loopwright.stdlib.overloads import replaces
from loopwright.versions import CROSS_TAKES_PLANES, EMPTY_NORM_IS_ZERO


def _components(vectors: Any, dtype: Any) -> Any:
    """The first, second and last components. One vector is copied, to compile its length in."""
    if vectors.ndim == 1:
        copy = vectors.astype(dtype)
        return copy[0], copy[1], copy[-1]
    return vectors[..., 0], vectors[..., 1], vectors[..., -1]


@replaces(np.cross)
def _cross(a: Any, b: Any) -> Any:
    u, v = np.asarray(a), np.asarray(b)
    dtype = np.result_type(u, v)
    if not (u.ndim and v.ndim) or dtype.kind == "b":
        return NotImplemented
    m, n, least = u.shape[-1], v.shape[-1], 2 if CROSS_TAKES_PLANES else 3
    if not (least <= m <= 3 and least <= n <= 3):
        raise ValueError("incompatible dimensions for cross product")
    (u0, u1, u2), (v0, v1, v2) = _components(u, dtype), _components(v, dtype)
    if CROSS_TAKES_PLANES and seldom(m == 2 and n == 2):
        return np.asarray(u0 * v1 - u1 * v0).copy()
    if u.ndim == v.ndim == 1:
        x = -(u2 * v1) if n == 2 else u1 * v2 if m == 2 else u1 * v2 - u2 * v1
        y = u2 * v0 if n == 2 else -(u0 * v2) if m == 2 else u2 * v0 - u0 * v2
        return np.array([x, y, u0 * v1 - u1 * v0])
    return _crosses(u, v, (u0 * v1).shape, dtype)


@trusted
def _crosses(u: Any, v: Any, shape: Any, dtype: Any) -> Any:
    us, vs = np.broadcast_to(u, (*shape, u.shape[-1])), np.broadcast_to(v, (*shape, v.shape[-1]))
    result = np.empty((*shape, 3), dtype)
    for at in np.ndindex(shape):
        result[at] = _cross(us[at], vs[at])
    return result


@replaces(np.trace)
@trusted
def _trace(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    x = np.asarray(a)
    if x.ndim != 2 or (axis1, axis2) != (0, 1) or not _is_offset(offset):
        return np.diagonal(x, offset, axis1, axis2).sum(-1)
    row, column = _corner(x.shape, offset)
    zero = np.zeros(0, x.dtype).sum()
    total = zero + np.float64(0) if x.dtype.kind in "fc" else zero
    for at in range(min(x.shape[0] - row, x.shape[1] - column)):
        total += x[row + at, column + at]
    return total.astype(zero.dtype)


def _is_offset(k: Any) -> bool:
    """Whether it names a diagonal. NumPy's own arithmetic wraps on narrow and unsigned types."""
    return isinstance(k, (int, np.int32, np.int64))


def _corner(shape: Any, offset: Any) -> Any:
    """Where a diagonal begins."""
    return min(max(-int(offset), 0), shape[0]), min(max(int(offset), 0), shape[1])


@replaces(np.diag)
def _diag(v: Any, k: Any = 0) -> Any:
    x = np.asarray(v)
    if x.ndim != 1:
        return np.diagonal(x, k) if x.ndim == 2 else NotImplemented
    if not _is_offset(k):
        return NotImplemented
    size = len(x) + abs(int(k))
    result = np.zeros((size, size), x.dtype)
    row, column = _corner(result.shape, k)
    for at in range(len(x)):
        result[row + at, column + at] = x[at]
    return result


replaces(np.diagflat)(lambda v, k=0: _diag(np.ravel(v), k))


@replaces(np.fill_diagonal)
def _fill_diagonal(a: Any, val: Any) -> Any:
    values = np.asarray(val)
    if not isinstance(a, np.ndarray) or a.ndim != 2 or not np.can_cast(values.dtype, a.dtype):
        return NotImplemented
    if values.ndim > 1:
        return NotImplemented
    require_writable(a)
    # Like NumPy, this makes no copy of values that lie in `a`.
    for at in range(min(a.shape) if values.size else 0):
        a[at, at] = values[at % values.size] if values.ndim else values[()]
    return None


@replaces(np.tri)
def _tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    if not _is_offset(k):
        return NotImplemented
    return (np.arange(N)[:, None] >= np.arange(N if M is None else M) - k).astype(dtype)


@trusted
def _triangle(m: Any, k: Any, keeps: Any) -> Any:
    x = np.asarray(m)
    if x.ndim < 2 or not (is_row_major(x) and _is_offset(k)):
        return NotImplemented
    result, zero = np.empty(x.shape, x.dtype), x.dtype.type(0)
    for at in np.ndindex(x.shape):
        element = x[at]
        result[at] = element if keeps(at[-1] - at[-2], k) else zero
    return result


replaces(np.tril)(lambda m, k=0: _triangle(m, k, operator.le))
replaces(np.triu)(lambda m, k=0: _triangle(m, k, operator.ge))


def _places(mask: Any) -> Any:
    rows, columns = np.nonzero(mask)
    return rows.copy(), columns.copy()


replaces(np.tril_indices)(lambda n, k=0, m=None: _places(np.tri(n, m, k, bool)))
replaces(np.triu_indices)(lambda n, k=0, m=None: _places(~np.tri(n, m, k - 1, bool)))


@replaces(np.inner)
def _inner(a: Any, b: Any, /) -> Any:
    x, y = np.asarray(a), np.asarray(b)
    return x @ y.T if 1 <= x.ndim <= 2 and 1 <= y.ndim <= 2 else NotImplemented


@replaces(np.vdot)
def _vdot(a: Any, b: Any, /) -> Any:
    x, y = np.asarray(a), np.asarray(b)
    return x.conj() @ y if x.ndim == y.ndim == 1 else x.ravel().conj() @ y.ravel()


@replaces(np.kron)
def _kron(a: Any, b: Any) -> Any:
    x, y = np.asarray(a), np.asarray(b)
    if x.ndim == y.ndim == 1:
        return (x[:, None] * y).ravel()
    if not (x.ndim == y.ndim == 2 and is_row_major(x) and is_row_major(y)):
        return NotImplemented
    blocks = x[:, None, :, None] * y[None, :, None, :]
    return blocks.reshape(len(x) * len(y), x.shape[1] * y.shape[1])


@replaces(np.vander)
def _vander(x: Any, N: Any = None, increasing: Any = False) -> Any:
    bases = np.asarray(x)
    if bases.ndim != 1:
        return NotImplemented
    result = np.empty(
        (len(bases), len(bases) if N is None else N), np.promote_types(bases.dtype, int)
    )
    for row in range(len(result)):
        base, power = result.dtype.type(bases[row]), result.dtype.type(1)
        for at in range(result.shape[1]):
            result[row, at if increasing else -1 - at] = power
            power = power * base if at else base
    return result


@replaces(np.linalg.matrix_power)
def _matrix_power(a: Any, n: Any) -> Any:
    x = np.asarray(a)
    if x.ndim != 2 or not is_integer(n) or x.dtype.kind not in "fc" or not is_row_major(x):
        return NotImplemented
    if x.shape[0] != x.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    if n == 0:
        return np.eye(len(x), dtype=x.dtype)
    square, left = np.linalg.inv(x) if n < 0 else x, abs(int(n))
    while not left & 1:
        square, left = square @ square, left >> 1
    result = square
    while left > 1:
        square, left = square @ square, left >> 1
        if left & 1:
            result = result @ square
    return result


def _vector_norm(x: Any, order: Any, axis: Any, keepdims: Any) -> Any:
    if order is None or order == 2:
        if x.dtype.kind == "c":
            return np.sqrt(np.sum(x.real**2 + x.imag**2, axis, keepdims=keepdims))
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if order == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    real = np.finfo(x.dtype).dtype
    if order == 0:
        return np.sum(x != 0, axis, real, keepdims=keepdims)
    if order == np.inf:
        if EMPTY_NORM_IS_ZERO and seldom(x.size == 0):
            return np.sum(np.abs(x), axis, keepdims=keepdims)
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if order == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    return np.sum(np.abs(x) ** real.type(order), axis, keepdims=keepdims) ** real.type(1 / order)


@replaces(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    given = np.asarray(x)
    array = given.astype(inexact(given.dtype), copy=False)
    is_vector = is_integer(axis) or (axis is None and array.ndim == 1)
    if (axis is None and ord is None) or (is_vector and not isinstance(ord, str)):
        return _vector_norm(array, ord, axis, keepdims)
    if axis is not None or array.ndim != 2 or keepdims is not False:
        return NotImplemented
    if isinstance(ord, str):
        return _vector_norm(array, None, None, False) if ord == "fro" else NotImplemented
    if abs(ord) == 2:
        values = np.linalg.svdvals(array)
    elif abs(ord) == 1 or abs(ord) == np.inf:
        values = np.abs(array).sum(0) if abs(ord) == 1 else np.abs(array).sum(1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    if EMPTY_NORM_IS_ZERO and seldom(len(values) == 0) and ord > 0:
        return values.sum()
    return values.max() if ord > 0 else values.min()
