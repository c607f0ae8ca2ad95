"""Result rules for NumPy's products, polynomials, transforms and linear algebra."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.interop.operands import (
    Untyped,
    array,
    chosen,
    common,
    complex_of,
    count,
    double,
    either,
    inexact,
    known,
    promoted,
    rank,
    real,
    reduced,
    several,
    summed,
    value,
)
from loopwright.frontend.interop.result_rules import DENSE, NEW, SHARED, Rule, add_rule
from loopwright.frontend.interop.subscripts import parse_subscripts
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType

_LINALG = importlib.import_module("numpy.linalg._linalg")
_INT = boundary.Scalar(int)

# Products, polynomials and transforms


def _dot(a: Any, b: Any) -> BoundaryType:
    return value(common(a, b), a.ndim + b.ndim - 2 * bool(a.ndim and b.ndim))


def _tensordot(a: Any, b: Any, axes: Any = 2) -> BoundaryType:
    pairs = count(axes.items[0]) if getattr(axes, "items", ()) else known(axes)
    return array(common(a, b), a.ndim + b.ndim - 2 * pairs)


def _einsum(subscripts: Any, *xs: Any, dtype: Any = None, **_: Any) -> BoundaryType:
    if (parsed := parse_subscripts(subscripts, [x.ndim for x in xs])) is None:
        raise Untyped
    return either(*(each(chosen(dtype, common(*xs)), len(parsed[1])) for each in (value, array)))


def _covariances(
    m: Any, y: Any = None, *_: Any, dtype: Any = None, squeezed: Any, **__: Any
) -> Any:
    own = chosen(dtype, double(common(m, y)))
    ranks = [array(own, 2)] * (m.ndim == 2 or y is not None) + [squeezed(own, 0)] * (y is None)
    return either(*ranks, *[array(float, 2)] * (own.kind == "c"))


def _polyfit(x: Any, y: Any, deg: Any, *, rcond: Any = None, w: Any = None) -> BoundaryType:
    return array(double(common(x, y)), y.ndim)


def _transform(dtype_of: Callable[[Any], Any]) -> Rule:
    def rule(
        a: Any,
        n: Any = None,
        axis: Any = None,
        norm: Any = None,
        *,
        s: Any = None,
        axes: Any = None,
    ) -> BoundaryType:
        given = [each for each in (n, axis, s, axes) if getattr(each, "ndim", 0)]
        if not (a.ndim and all(each.kind is tuple and each.items for each in given)):
            raise Untyped  # Over no axes, the result is the argument itself.
        return array(dtype_of(a.dtype), a.ndim)

    return rule


add_rule("+dot inner", DENSE, _dot)
add_rule("tensordot", DENSE, _tensordot)
add_rule("einsum", SHARED, _einsum)
add_rule("kron", NEW, lambda a, b: value(common(a, b), rank(a, b)))
add_rule(
    "cross",
    NEW,
    lambda a, b, *_, **__: either(*(array(common(a, b), rank(a, b) - n) for n in (0, 1))),
)
add_rule(
    "trace",
    NEW,
    lambda a, offset=0, axis1=0, axis2=1, dtype=None: value(
        chosen(dtype, summed(a.dtype)), a.ndim - 2
    ),
)
add_rule(
    "convolve correlate polymul polyadd polysub",
    DENSE,
    lambda a, v, mode=None: array(common(a, v), 1),
)
add_rule(
    "trapezoid",
    NEW,
    lambda y, x=None, dx=None, axis=-1: value(inexact(promoted(y, x, dx)), y.ndim - 1),
)
add_rule("cov", NEW, partial(_covariances, squeezed=array))
add_rule("corrcoef", NEW, partial(_covariances, squeezed=value))
add_rule("polyfit", NEW, _polyfit)
add_rule(
    "polyder",
    SHARED,
    lambda p, m=1: either(array(np.result_type(p.dtype, int), 1), array(p.dtype, 1)),
)
add_rule(
    "roots",
    NEW,
    lambda p: either(*(array(each(p.dtype), 1) for each in (inexact, complex_of, double))),
)
for _name in ("fft", "ifft", "fft2", "ifft2", "fftn", "ifftn", "rfft", "rfft2", "rfftn", "ihfft"):
    add_rule(f"fft.{_name}", DENSE, _transform(complex_of))
add_rule("fft.irfft fft.irfft2 fft.irfftn fft.hfft", DENSE, _transform(real))

# Linear algebra


def _factors(name: str, *parts: tuple[Callable[[Any], Any], int]) -> Rule:
    """A rule for a factorisation, whose result is the named tuple `name`, or else one part.

    Each part has a dtype, and so many axes fewer than the matrices.
    """

    def rule(a: Any, *_: Any, **__: Any) -> BoundaryType:
        types = [value(dtype_of(a.dtype), a.ndim - fewer) for dtype_of, fewer in parts]
        return several(*types, kind=getattr(_LINALG, name)) if name else types[0]

    return rule


def _svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    whole = _factors("SVDResult", (inexact, 0), (real, 1), (inexact, 0))
    return whole(a) if known(compute_uv) else value(real(a.dtype), a.ndim - 1)


def _qr(a: Any, mode: Any = "reduced") -> BoundaryType:
    if mode not in ("reduced", "complete", "r"):
        raise Untyped
    return _factors("" if mode == "r" else "QRResult", (inexact, 0), (inexact, 0))(a)


def _eigen(name: str, *fewer: int) -> Rule:
    """A rule for `eig` or `eigvals`, whose result is real or complex as the data decide."""
    forms = [_factors(name, *((each, n) for n in fewer)) for each in (inexact, complex_of)]
    return lambda a: either(*(form(a) for form in forms))


def _solution(a: Any, b: Any) -> BoundaryType:
    return array(
        np.result_type(inexact(a.dtype), inexact(b.dtype)),
        a.ndim - 1 if b.ndim == 1 else rank(a, b),
    )


add_rule("linalg.inv linalg.cholesky", NEW, _factors("", (inexact, 0)))
add_rule("linalg.pinv", DENSE, _factors("", (inexact, 0)))
add_rule("linalg.det", NEW, _factors("", (inexact, 2)))
add_rule("linalg.cond", NEW, _factors("", (real, 2)))
add_rule(
    "linalg.matrix_rank",
    NEW,
    lambda A, *_, **__: either(value(np.intp, A.ndim - 2), *[_INT] * (A.ndim < 2)),
)
add_rule("linalg.eigvalsh linalg.svdvals", NEW, _factors("", (real, 1)))
add_rule("linalg.slogdet", NEW, _factors("SlogdetResult", (inexact, 2), (real, 2)))
add_rule("linalg.eigh", NEW, _factors("EighResult", (real, 1), (inexact, 0)))
add_rule("linalg.eig", NEW, _eigen("EigResult", 1, 0))
add_rule("linalg.eigvals", NEW, _eigen("", 1))
add_rule("linalg.svd", NEW, _svd)
add_rule("linalg.qr", NEW, _qr)
add_rule("linalg.solve", NEW, _solution)
add_rule(
    "linalg.matrix_power",
    SHARED,
    lambda a, n: either(array(a.dtype, a.ndim), array(inexact(a.dtype), a.ndim)),
)
add_rule(
    "linalg.multi_dot",
    DENSE,
    lambda arrays: value(arrays.dtype, arrays.items[0].ndim + arrays.items[-1].ndim - 2),
)
add_rule(
    "linalg.norm",
    NEW,
    lambda x, ord=None, axis=None, keepdims=False: value(real(x.dtype), reduced(x, axis, keepdims)),
)
add_rule(
    "linalg.vector_norm",
    NEW,
    lambda x, *, axis=None, keepdims=False, ord=2: value(real(x.dtype), reduced(x, axis, keepdims)),
)


# The power series of `np.polynomial`


def _series(*operands: Any) -> BoundaryType:
    """Each one's integers become doubles before they meet."""
    return array(np.result_type(*(inexact(each.dtype) for each in operands)), 1)


def _calculus(c: Any, m: Any = 1, *, axis: Any = 0) -> BoundaryType:
    return array(inexact(c.dtype), max(c.ndim, 1))


_SERIES = "polynomial.polynomial"
for _name in ("polyadd", "polysub", "polymul"):
    add_rule(f"{_SERIES}.{_name}", NEW, _series)
add_rule(f"{_SERIES}.polydiv", NEW, lambda c1, c2: several(*[_series(c1, c2)] * 2))
add_rule(f"{_SERIES}.polyint {_SERIES}.polyder", NEW, _calculus)
