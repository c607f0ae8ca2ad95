"""The type of what each of NumPy's functions gives, for the calls that stay in Python.

A rule has those of the function's parameters that bear on the type, and takes `Operand`s. Rules
never run the function.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from enum import Enum, auto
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
from loopwright.frontend.interop.subscripts import parse_subscripts
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType

Rule = Callable[..., BoundaryType]


class Memory(Enum):
    #: The result may be a view, or the call may change an argument.
    SHARED = auto()
    #: It changes nothing, and its arrays are new.
    NEW = auto()
    #: They are also row-major, if the arguments are.
    DENSE = auto()


#: By the function's name under `numpy`. An array's method is `ndarray.name`.
RULES: dict[str, tuple[Rule, Memory]] = {}
SHARED, NEW, DENSE = Memory
_LINALG = importlib.import_module("numpy.linalg._linalg")
_NONE, _BOOL, _INT = boundary.Constant(None), boundary.Scalar(bool), boundary.Scalar(int)


def _rule(names: str, memory: Memory, rule: Rule) -> None:
    """A name that starts with `+` is also a method."""
    for name in names.split():
        RULES[name.removeprefix("+")] = rule, memory
        if name.startswith("+"):
            RULES[f"ndarray.{name[1:]}"] = rule, memory


def _flat_or_same(a: Any, axis: Any) -> int:
    return 1 if axis is None else max(int(a.ndim), 1)


# Reductions


def _accumulating(default: Callable[[Any], Any]) -> Rule:
    def rule(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False, **_: Any
    ) -> Any:
        return value(chosen(dtype, default(a.dtype)), reduced(a, axis, keepdims))

    return rule


def _reducing(dtype_of: Callable[[Any], Any]) -> Rule:
    def rule(a: Any, axis: Any = None, *, keepdims: Any = False, **_: Any) -> Any:
        return value(dtype_of(a.dtype), reduced(a, axis, keepdims))

    return rule


def _running(a: Any, axis: Any = None, dtype: Any = None, **_: Any) -> BoundaryType:
    return array(chosen(dtype, summed(a.dtype)), _flat_or_same(a, axis))


def _quantile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False, **_: Any) -> Any:
    """Its dtype depends on the method, on `q` and on NumPy's version."""
    dtypes = (inexact(a.dtype), double(a.dtype), a.dtype)
    return either(*(value(each, q.ndim + reduced(a, axis, keepdims)) for each in dtypes))


def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    dtype = inexact(a.dtype) if weights is None else np.result_type(inexact(a.dtype), weights.dtype)
    result = value(dtype, reduced(a, axis, keepdims))
    return several(result, result) if known(returned) else result


_rule("+sum +prod nansum nanprod", NEW, _accumulating(summed))
_rule("+mean nanmean", NEW, _accumulating(inexact))
_rule("+var +std nanvar nanstd", NEW, _accumulating(real))
_rule("+min +max amin amax nanmin nanmax ptp", NEW, _reducing(lambda dtype: dtype))
_rule("+any +all", NEW, _reducing(lambda _: bool))
_rule("+argmin +argmax nanargmin nanargmax", NEW, _reducing(lambda _: np.intp))
_rule("median nanmedian", NEW, _reducing(inexact))
_rule("+cumsum +cumprod nancumsum nancumprod cumulative_sum cumulative_prod", NEW, _running)
_rule("quantile percentile nanquantile nanpercentile", NEW, _quantile)
_rule("average", NEW, _average)

# Element by element


def _like(dtype_of: Callable[[Any], Any]) -> Rule:
    return lambda a, *_, **__: value(dtype_of(a.dtype), a.ndim)


def _real_or_complex(*xs: Any) -> BoundaryType:
    dtype, ndim = np.result_type(common(*xs), np.float32), rank(*xs)
    return either(
        *(value(each, ndim) for each in (dtype, complex_of(dtype), double(complex_of(dtype))))
    )


_same, _truths = _like(lambda dtype: dtype), _like(lambda _: bool)
_rule("+round around", SHARED, lambda a, decimals=0: _same(a))
_rule("nan_to_num", SHARED, _same)
_rule("sinc unwrap i0", NEW, _like(inexact))
_rule("angle", NEW, _like(lambda dtype: real(np.result_type(dtype, np.float16))))
_rule("fix", NEW, lambda x: either(_same(x), value(inexact(x.dtype), x.ndim)))
_rule(
    "isreal iscomplex isposinf isneginf", NEW, lambda x: either(_truths(x), *[_BOOL] * (not x.ndim))
)
_rule("isclose", NEW, lambda a, b, *_, **__: value(bool, rank(a, b)))
_rule(
    "allclose array_equal array_equiv shares_memory may_share_memory", NEW, lambda *_, **__: _BOOL
)
_rule(
    "+clip",
    NEW,
    lambda a, a_min=None, a_max=None, min=None, max=None: value(
        np.result_type(a.dtype, *(x.weak for x in (a_min, a_max, min, max) if x)),
        rank(a, a_min, a_max, min, max),
    ),
)
_rule(
    "select",
    NEW,
    lambda condlist, choicelist, default=None: array(
        promoted(*choicelist.items, default), rank(condlist, choicelist) - 1
    ),
)
_rule(
    "+choose",
    NEW,
    lambda a, choices, *, mode=None: value(choices.dtype, max(a.ndim, choices.ndim - 1)),
)
_rule("polyval", NEW, lambda p, x: value(common(p, x), max(x.ndim, p.ndim - 1)))
_rule("interp", DENSE, lambda x, xp, fp, *_, **__: value(double(fp.dtype), x.ndim))
_rule("digitize", DENSE, _like(lambda _: np.intp))
_rule("+searchsorted", DENSE, lambda a, v, *_, **__: value(np.intp, v.ndim))
_rule("isin", DENSE, lambda element, *_, **__: array(bool, element.ndim))
for _name in ("sqrt", "log", "log2", "log10", "logn", "arccos", "arcsin", "arctanh"):
    _rule(f"emath.{_name}", NEW, _real_or_complex)

# Copies and views


def _kept(a: Any, *_: Any, **__: Any) -> BoundaryType:
    return array(a.dtype, a.ndim)


def _converted(a: Any, dtype: Any = None, *_: Any, ndmin: Any = 0, **__: Any) -> BoundaryType:
    return array(chosen(dtype, a.dtype), max(a.ndim, known(ndmin)))


def _at_least(ndim: int, *arrays: Any) -> BoundaryType:
    types = [array(each.dtype, max(each.ndim, ndim)) for each in arrays]
    return several(*types) if types[1:] else types[0]


def _reshaped(a: Any, shape: Any, *more: Any, **_: Any) -> BoundaryType:
    return array(a.dtype, count(shape) + sum(not isinstance(each, str) for each in more))


_rule(
    "+transpose +swapaxes moveaxis rollaxis rot90 flip matrix_transpose trim_zeros", SHARED, _kept
)
_rule("ndarray.byteswap", SHARED, _kept)
_rule("+copy roll fft.fftshift fft.ifftshift pad", NEW, _kept)
_rule(
    "sort_complex",
    NEW,
    lambda a: array(
        a.dtype if a.dtype.kind == "c" else "F" if a.dtype.char in "bhBH" else "D", a.ndim
    ),
)
_rule("array asarray asanyarray astype ndarray.astype ndarray.view require", SHARED, _converted)
_rule("ascontiguousarray asfortranarray", SHARED, partial(_converted, ndmin=1))
_rule("+ravel ndarray.flatten", SHARED, lambda a, order=None: array(a.dtype, 1))
_rule("+reshape broadcast_to", SHARED, _reshaped)
_rule("resize", DENSE, lambda a, new_shape: array(a.dtype, count(new_shape)))
_rule("+diagonal", SHARED, lambda a, *_, **__: array(a.dtype, a.ndim - 1))
_rule("diag", SHARED, lambda v, k=0: array(v.dtype, 3 - v.ndim))
_rule("broadcast_arrays", SHARED, lambda *xs: several(*(array(x.dtype, rank(*xs)) for x in xs)))
for _ndim in (1, 2, 3):
    _rule(f"atleast_{_ndim}d", SHARED, partial(_at_least, _ndim))
_rule("copyto +put putmask place put_along_axis fill_diagonal", SHARED, lambda *_, **__: _NONE)
_rule("ndarray.sort ndarray.partition ndarray.fill", SHARED, lambda *_, **__: _NONE)
_rule("ndarray.item", NEW, lambda a, *_: boundary.Scalar(type(a.dtype.type(0).item())))

# New arrays


def _shaped_like(a: Any, dtype: Any = None, *_: Any, shape: Any = None, **__: Any) -> BoundaryType:
    return array(chosen(dtype, a.dtype), a.ndim if shape is None else count(shape))


def _spaced(
    start: Any,
    stop: Any,
    num: Any = 0,
    endpoint: Any = True,
    *,
    dtype: Any = None,
    retstep: Any = False,
    **_: Any,
) -> Any:
    own = inexact(promoted(start, stop))
    result = array(chosen(dtype, own), rank(start, stop) + 1)
    return (
        several(result, either(value(own, rank(start, stop)), boundary.Scalar(float)))
        if known(retstep)
        else result
    )


def _meshgrid(*xi: Any, **_: Any) -> BoundaryType:
    return several(*(array(each.dtype, len(xi)) for each in xi))


_rule(
    "zeros ones empty",
    NEW,
    lambda shape, dtype=None, *_, **__: array(chosen(dtype, float), count(shape)),
)
_rule("zeros_like ones_like empty_like", NEW, _shaped_like)
_rule("eye", NEW, lambda N, M=None, k=0, dtype=None, order=None: array(chosen(dtype, float), 2))
_rule(
    "arange",
    DENSE,
    lambda *xs, dtype=None, **named: array(
        chosen(dtype, np.result_type(np.intp, common(*xs, *named.values()))), 1
    ),
)
_rule("linspace", NEW, _spaced)
_rule(
    "logspace geomspace",
    NEW,
    lambda start, stop, *_, dtype=None, **__: either(
        *(
            array(chosen(dtype, each(common(start, stop))), rank(start, stop) + 1)
            for each in (double, inexact)
        )
    ),
)
_rule(
    "hanning hamming blackman bartlett kaiser fft.fftfreq fft.rfftfreq",
    DENSE,
    lambda *_, **__: array(float, 1),
)
_rule("indices", DENSE, lambda dimensions, dtype=int: array(dtype, count(dimensions) + 1))
_rule("meshgrid", NEW, _meshgrid)
_rule(
    "ix_",
    SHARED,
    lambda *xs: several(*(array(np.intp if x.dtype == bool else x.dtype, len(xs)) for x in xs)),
)
_rule("diag_indices", SHARED, lambda n, ndim=2: several(*[array(np.intp, 1)] * known(ndim)))
_rule("diag_indices_from", SHARED, lambda arr: several(*[array(np.intp, 1)] * arr.ndim))
_rule(
    "tril_indices_from triu_indices_from", DENSE, lambda arr, k=0: several(*[array(np.intp, 1)] * 2)
)
_rule("tril triu", NEW, lambda m, k=0: array(m.dtype, max(m.ndim, 2)))

# Joining, picking, sorting and counting


def _joined(least: int, added: int = 0) -> Rule:
    def rule(tup: Any, axis: Any = 0, *, dtype: Any = None, **_: Any) -> BoundaryType:
        return array(
            chosen(dtype, tup.dtype), 1 if axis is None else max(tup.ndim - 1 + added, least)
        )

    return rule


def _unique(ar: Any, *flags: Any, axis: Any = None, **named: Any) -> BoundaryType:
    names = ("return_index", "return_inverse", "return_counts")
    wanted = dict(zip(names, flags, strict=bool(flags[3:]))) | named
    ranks = (1, ar.ndim if axis is None else 1, 1)
    extra = [
        array(np.intp, n) for name, n in zip(names, ranks, strict=True) if known(wanted.get(name))
    ]
    values = array(ar.dtype, _flat_or_same(ar, axis))
    return several(values, *extra) if extra else values


def _histogram(
    a: Any, bins: Any = None, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    dtype = float if known(density) else np.intp if weights is None else weights.dtype
    edges = [bins.dtype] if getattr(bins, "ndim", 0) else [inexact(a.dtype), double(a.dtype)]
    return several(array(dtype, 1), either(*(array(each, 1) for each in edges)))


def _histogram2d(x: Any, y: Any, bins: Any = None, *_: Any, **__: Any) -> BoundaryType:
    parts = getattr(bins, "items", ()) or [bins]
    dtypes = [inexact(common(x, y)), float, *(part.dtype for part in parts if part and part.ndim)]
    edges = either(*(array(each, 1) for each in dtypes))
    return several(array(float, 2), edges, edges)


def _difference(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    return array(common(a, prepend, append), a.ndim)


def _gradient(f: Any, *_: Any, axis: Any = None, **__: Any) -> BoundaryType:
    slopes = [array(inexact(f.dtype), f.ndim)] * (f.ndim if axis is None else count(axis))
    return several(*slopes) if slopes[1:] else slopes[0]


_rule("concatenate concat hstack", DENSE, _joined(1))
_rule("vstack column_stack", DENSE, _joined(2))
_rule("dstack", NEW, _joined(3))
_rule("stack", NEW, _joined(1, added=1))
_rule("block", NEW, lambda arrays: array(arrays.dtype, max(_depth(arrays))))
_rule(
    "append",
    DENSE,
    lambda arr, values, axis=None: array(common(arr, values), _flat_or_same(arr, axis)),
)
_rule("insert", NEW, lambda arr, obj, values, axis=None: array(arr.dtype, _flat_or_same(arr, axis)))
_rule("delete +repeat", NEW, lambda arr, obj, axis=None: array(arr.dtype, _flat_or_same(arr, axis)))
_rule("tile", NEW, lambda A, reps: array(A.dtype, max(A.ndim, count(reps))))
_rule(
    "+take",
    DENSE,
    lambda a, indices, axis=None, *, mode=None: value(
        a.dtype, indices.ndim + _flat_or_same(a, axis) - 1
    ),
)
_rule("take_along_axis", NEW, lambda arr, indices, axis=-1: array(arr.dtype, indices.ndim))
_rule(
    "ndarray.compress", NEW, lambda a, condition, axis=None: array(a.dtype, _flat_or_same(a, axis))
)
_rule("sort", NEW, lambda a, axis=-1, *_, **__: array(a.dtype, _flat_or_same(a, axis)))
_rule("+argsort", DENSE, lambda a, axis=-1, *_, **__: array(np.intp, _flat_or_same(a, axis)))
_rule("partition", NEW, lambda a, kth, axis=-1, *_, **__: array(a.dtype, _flat_or_same(a, axis)))
_rule(
    "+argpartition", DENSE, lambda a, kth, axis=-1, *_, **__: array(np.intp, _flat_or_same(a, axis))
)
_rule("lexsort", DENSE, lambda keys, axis=-1: value(np.intp, keys.ndim - 1))
_rule("unique", NEW, _unique)
_rule(
    "intersect1d setxor1d", DENSE, lambda ar1, ar2, assume_unique=False: array(common(ar1, ar2), 1)
)
_rule("setdiff1d", DENSE, lambda ar1, ar2, assume_unique=False: array(ar1.dtype, 1))
_rule(
    "bincount",
    DENSE,
    lambda x, weights=None, minlength=0: either(
        array(np.intp, 1), *[array(float, 1)] * (weights is not None)
    ),
)
_rule("histogram", SHARED, _histogram)
_rule("histogram2d", SHARED, _histogram2d)
_rule(
    "unravel_index",
    NEW,
    lambda indices, shape, order=None: several(*[value(np.intp, indices.ndim)] * count(shape)),
)
_rule("ravel_multi_index", NEW, lambda multi_index, *_, **__: value(np.intp, multi_index.ndim - 1))
_rule(
    "packbits unpackbits",
    NEW,
    lambda a, axis=None, *_, **__: array(np.uint8, _flat_or_same(a, axis)),
)
_rule("diff", SHARED, _difference)
_rule("ediff1d", NEW, lambda ary, *_, **__: array(ary.dtype, 1))
_rule("gradient", NEW, _gradient)


def _depth(nested: Any) -> tuple[int, int]:
    """Of lists inside lists, and the most axes of what they hold."""
    inner = [_depth(item) for item in nested.items]
    return (1 + max(inner)[0], max(ndim for _, ndim in inner)) if inner else (0, nested.ndim)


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
    return lambda a, n=None, axis=None, norm=None, *, s=None, axes=None: array(
        dtype_of(a.dtype), a.ndim
    )


_rule("+dot inner", DENSE, _dot)
_rule("tensordot", DENSE, _tensordot)
_rule("einsum", SHARED, _einsum)
_rule("kron", NEW, lambda a, b: value(common(a, b), rank(a, b)))
_rule(
    "cross",
    NEW,
    lambda a, b, *_, **__: either(*(array(common(a, b), rank(a, b) - n) for n in (0, 1))),
)
_rule(
    "trace",
    NEW,
    lambda a, offset=0, axis1=0, axis2=1, dtype=None: value(
        chosen(dtype, summed(a.dtype)), a.ndim - 2
    ),
)
_rule(
    "convolve correlate polymul polyadd polysub",
    DENSE,
    lambda a, v, mode=None: array(common(a, v), 1),
)
_rule(
    "trapezoid",
    NEW,
    lambda y, x=None, dx=None, axis=-1: value(inexact(promoted(y, x, dx)), y.ndim - 1),
)
_rule("cov", NEW, partial(_covariances, squeezed=array))
_rule("corrcoef", NEW, partial(_covariances, squeezed=value))
_rule("polyfit", NEW, _polyfit)
_rule(
    "polyder",
    SHARED,
    lambda p, m=1: either(array(np.result_type(p.dtype, int), 1), array(p.dtype, 1)),
)
_rule(
    "roots",
    NEW,
    lambda p: either(*(array(each(p.dtype), 1) for each in (inexact, complex_of, double))),
)
for _name in ("fft", "ifft", "fft2", "ifft2", "fftn", "ifftn", "rfft", "rfft2", "rfftn", "ihfft"):
    _rule(f"fft.{_name}", DENSE, _transform(complex_of))
_rule("fft.irfft fft.irfft2 fft.irfftn fft.hfft", DENSE, _transform(real))

# Linear algebra


def _factors(name: str, *parts: tuple[Callable[[Any], Any], int]) -> Rule:
    """Each part has a dtype, and so many axes fewer than the matrices."""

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
    """Complex only if the data make it so."""
    forms = [_factors(name, *((each, n) for n in fewer)) for each in (inexact, complex_of)]
    return lambda a: either(*(form(a) for form in forms))


def _solution(a: Any, b: Any) -> BoundaryType:
    return array(
        np.result_type(inexact(a.dtype), inexact(b.dtype)),
        a.ndim - 1 if b.ndim == 1 else rank(a, b),
    )


_rule("linalg.inv linalg.cholesky", NEW, _factors("", (inexact, 0)))
_rule("linalg.pinv", DENSE, _factors("", (inexact, 0)))
_rule("linalg.det", NEW, _factors("", (inexact, 2)))
_rule("linalg.cond", NEW, _factors("", (real, 2)))
_rule(
    "linalg.matrix_rank",
    NEW,
    lambda A, *_, **__: either(value(np.intp, A.ndim - 2), *[_INT] * (A.ndim < 2)),
)
_rule("linalg.eigvalsh linalg.svdvals", NEW, _factors("", (real, 1)))
_rule("linalg.slogdet", NEW, _factors("SlogdetResult", (inexact, 2), (real, 2)))
_rule("linalg.eigh", NEW, _factors("EighResult", (real, 1), (inexact, 0)))
_rule("linalg.eig", NEW, _eigen("EigResult", 1, 0))
_rule("linalg.eigvals", NEW, _eigen("", 1))
_rule("linalg.svd", NEW, _svd)
_rule("linalg.qr", NEW, _qr)
_rule("linalg.solve", NEW, _solution)
_rule("linalg.matrix_power", SHARED, lambda a, n: either(_kept(a), array(inexact(a.dtype), a.ndim)))
_rule(
    "linalg.multi_dot",
    DENSE,
    lambda arrays: value(arrays.dtype, arrays.items[0].ndim + arrays.items[-1].ndim - 2),
)
_rule(
    "linalg.norm",
    NEW,
    lambda x, ord=None, axis=None, keepdims=False: value(real(x.dtype), reduced(x, axis, keepdims)),
)
_rule(
    "linalg.vector_norm",
    NEW,
    lambda x, *, axis=None, keepdims=False, ord=2: value(real(x.dtype), reduced(x, axis, keepdims)),
)
