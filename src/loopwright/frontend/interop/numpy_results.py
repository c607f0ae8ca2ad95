"""Result rules for NumPy's reductions, and for what makes, reshapes and picks from arrays."""

from __future__ import annotations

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
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType

_NONE, _BOOL = boundary.Constant(None), boundary.Scalar(bool)


def _flat_or_same(a: Any, axis: Any) -> int:
    return 1 if axis is None else max(int(a.ndim), 1)


def _of_items(sequence: Any) -> Any:
    """The dtype for a function that converts each item by itself."""
    return promoted(*sequence.items) if sequence.items else sequence.dtype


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
    """The rule for quantiles, whose dtype depends on the method, `q` and NumPy's version."""
    dtypes = (inexact(a.dtype), double(a.dtype), a.dtype)
    return either(*(value(each, q.ndim + reduced(a, axis, keepdims)) for each in dtypes))


def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    dtype = inexact(a.dtype) if weights is None else np.result_type(inexact(a.dtype), weights.dtype)
    result = value(dtype, reduced(a, axis, keepdims))
    return several(result, result) if known(returned) else result


add_rule("+sum +prod nansum nanprod", NEW, _accumulating(summed))
add_rule("+mean nanmean", NEW, _accumulating(inexact))
add_rule("+var +std nanvar nanstd", NEW, _accumulating(real))
add_rule("+min +max amin amax nanmin nanmax ptp", NEW, _reducing(lambda dtype: dtype))
add_rule("+any +all", NEW, _reducing(lambda _: bool))
add_rule("+argmin +argmax nanargmin nanargmax", NEW, _reducing(lambda _: np.intp))
add_rule("median nanmedian", NEW, _reducing(inexact))
add_rule("+cumsum +cumprod nancumsum nancumprod cumulative_sum cumulative_prod", NEW, _running)
add_rule("quantile percentile nanquantile nanpercentile", NEW, _quantile)
add_rule("average", NEW, _average)

# Element by element


def _like(dtype_of: Callable[[Any], Any]) -> Rule:
    return lambda a, *_, **__: value(dtype_of(a.dtype), a.ndim)


def _real_or_complex(*xs: Any) -> BoundaryType:
    dtype, ndim = np.result_type(common(*xs), np.float32), rank(*xs)
    return either(
        *(value(each, ndim) for each in (dtype, complex_of(dtype), double(complex_of(dtype))))
    )


_same, _truths = _like(lambda dtype: dtype), _like(lambda _: bool)
add_rule("+round around", SHARED, lambda a, decimals=0: _same(a))
add_rule("nan_to_num", SHARED, _same)
add_rule("sinc i0", NEW, _like(inexact))
add_rule(
    "unwrap",
    NEW,
    lambda p, discont=None, axis=-1, *, period=None: array(
        promoted(p, period) if period else inexact(p.dtype), p.ndim
    ),
)
add_rule("angle", NEW, _like(lambda dtype: real(np.result_type(dtype, np.float16))))
add_rule("fix", NEW, lambda x: either(_same(x), value(inexact(x.dtype), x.ndim)))
add_rule(
    "isreal iscomplex isposinf isneginf", NEW, lambda x: either(_truths(x), *[_BOOL] * (not x.ndim))
)
add_rule("isclose", NEW, lambda a, b, *_, **__: value(bool, rank(a, b)))
add_rule(
    "allclose array_equal array_equiv shares_memory may_share_memory", NEW, lambda *_, **__: _BOOL
)
add_rule(
    "+clip",
    NEW,
    lambda a, a_min=None, a_max=None, min=None, max=None: value(
        np.result_type(a.dtype, *(x.weak for x in (a_min, a_max, min, max) if x)),
        rank(a, a_min, a_max, min, max),
    ),
)
add_rule(
    "select",
    NEW,
    lambda condlist, choicelist, default=None: array(
        promoted(*choicelist.items, default), rank(condlist, choicelist) - 1
    ),
)
add_rule(
    "+choose",
    NEW,
    lambda a, choices, *, mode=None: value(_of_items(choices), max(a.ndim, choices.ndim - 1)),
)
add_rule("polyval", NEW, lambda p, x: value(common(p, x), max(x.ndim, p.ndim - 1)))
add_rule("interp", DENSE, lambda x, xp, fp, *_, **__: value(double(fp.dtype), x.ndim))
add_rule("digitize", DENSE, _like(lambda _: np.intp))
add_rule("+searchsorted", DENSE, lambda a, v, *_, **__: value(np.intp, v.ndim))
add_rule("isin", DENSE, lambda element, *_, **__: array(bool, element.ndim))
for _name in ("sqrt", "log", "log2", "log10", "logn", "arccos", "arcsin", "arctanh"):
    add_rule(f"emath.{_name}", NEW, _real_or_complex)

# Copies and views


def _kept(a: Any, *_: Any, **__: Any) -> BoundaryType:
    return array(a.dtype, a.ndim)


def _trimmed(filt: Any, *_: Any, **__: Any) -> BoundaryType:
    """A list or a tuple stays one."""
    if filt.kind is not np.ndarray:
        raise Untyped
    return _kept(filt)


def _converted(a: Any, dtype: Any = None, *_: Any, ndmin: Any = 0, **__: Any) -> BoundaryType:
    return array(chosen(dtype, a.dtype), max(a.ndim, known(ndmin)))


def _at_least(ndim: int, *arrays: Any) -> BoundaryType:
    types = [array(each.dtype, max(each.ndim, ndim)) for each in arrays]
    return several(*types) if types[1:] else types[0]


def _reshaped(a: Any, shape: Any, *more: Any, **_: Any) -> BoundaryType:
    return array(a.dtype, count(shape) + sum(not isinstance(each, str) for each in more))


add_rule("+transpose +swapaxes moveaxis rollaxis rot90 flip matrix_transpose", SHARED, _kept)
add_rule("trim_zeros", SHARED, _trimmed)
add_rule("ndarray.byteswap", SHARED, _kept)
add_rule("+copy roll fft.fftshift fft.ifftshift pad", NEW, _kept)
add_rule(
    "sort_complex",
    NEW,
    lambda a: array(
        a.dtype if a.dtype.kind == "c" else "F" if a.dtype.char in "bhBH" else "D", a.ndim
    ),
)
add_rule("array asarray asanyarray astype ndarray.astype ndarray.view require", SHARED, _converted)
add_rule("asarray_chkfinite", SHARED, _converted)
add_rule("frombuffer", SHARED, lambda buffer, dtype=float, *_, **__: array(dtype, 1))
add_rule("ndarray.tobytes", NEW, lambda a, order=None: boundary.Text(bytes))
add_rule("size", NEW, lambda a, axis: boundary.Scalar(int))
add_rule("ascontiguousarray asfortranarray", SHARED, partial(_converted, ndmin=1))
add_rule("+ravel ndarray.flatten", SHARED, lambda a, order=None: array(a.dtype, 1))
add_rule("+reshape broadcast_to", SHARED, _reshaped)
add_rule("resize", DENSE, lambda a, new_shape: array(a.dtype, count(new_shape)))
add_rule("+diagonal", SHARED, lambda a, *_, **__: array(a.dtype, a.ndim - 1))
add_rule("diag", SHARED, lambda v, k=0: array(v.dtype, 3 - v.ndim))
add_rule("broadcast_arrays", SHARED, lambda *xs: several(*(array(x.dtype, rank(*xs)) for x in xs)))
for _ndim in (1, 2, 3):
    add_rule(f"atleast_{_ndim}d", SHARED, partial(_at_least, _ndim))
add_rule("copyto +put putmask place put_along_axis fill_diagonal", SHARED, lambda *_, **__: _NONE)
add_rule("ndarray.sort ndarray.partition ndarray.fill", SHARED, lambda *_, **__: _NONE)
add_rule("ndarray.item", NEW, lambda a, *_: boundary.Scalar(type(a.dtype.type(0).item())))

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


add_rule(
    "zeros ones empty",
    NEW,
    lambda shape, dtype=None, *_, **__: array(chosen(dtype, float), count(shape)),
)
add_rule(
    "full",
    DENSE,
    lambda shape, fill_value, dtype=None: array(chosen(dtype, fill_value.dtype), count(shape)),
)
add_rule("zeros_like ones_like empty_like", NEW, _shaped_like)
add_rule("eye", NEW, lambda N, M=None, k=0, dtype=None, order=None: array(chosen(dtype, float), 2))
add_rule(
    "arange",
    DENSE,
    lambda *xs, dtype=None, **named: array(
        chosen(dtype, np.result_type(np.intp, common(*xs, *named.values()))), 1
    ),
)
add_rule("linspace", NEW, _spaced)
add_rule(
    "logspace geomspace",
    NEW,
    lambda start, stop, *_, dtype=None, **__: either(
        *(
            array(chosen(dtype, each), rank(start, stop) + 1)
            for each in (double(common(start, stop)), inexact(promoted(start, stop)))
        )
    ),
)
add_rule(
    "hanning hamming blackman bartlett kaiser fft.fftfreq fft.rfftfreq",
    DENSE,
    lambda *_, **__: array(float, 1),
)
add_rule("indices", DENSE, lambda dimensions, dtype=int: array(dtype, count(dimensions) + 1))
add_rule("meshgrid", NEW, _meshgrid)
add_rule(
    "ix_",
    SHARED,
    lambda *xs: several(*(array(np.intp if x.dtype == bool else x.dtype, len(xs)) for x in xs)),
)
add_rule("diag_indices", SHARED, lambda n, ndim=2: several(*[array(np.intp, 1)] * known(ndim)))
add_rule("diag_indices_from", SHARED, lambda arr: several(*[array(np.intp, 1)] * arr.ndim))
add_rule(
    "tril_indices_from triu_indices_from", DENSE, lambda arr, k=0: several(*[array(np.intp, 1)] * 2)
)
add_rule("tril triu", NEW, lambda m, k=0: array(m.dtype, max(m.ndim, 2)))

# Joining, picking, sorting and counting


def _joined(least: int, added: int = 0) -> Rule:
    def rule(tup: Any, axis: Any = 0, *, dtype: Any = None, **_: Any) -> BoundaryType:
        if axis is None:
            return array(chosen(dtype, _of_items(tup)), 1)
        return array(chosen(dtype, tup.dtype), max(tup.ndim - 1 + added, least))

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
    dtype = np.intp if weights is None else weights.dtype
    dtype = np.result_type(dtype, float) if known(density) else dtype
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


add_rule("concatenate concat hstack", DENSE, _joined(1))
add_rule("vstack row_stack column_stack", DENSE, _joined(2))
add_rule("dstack", NEW, _joined(3))
add_rule("stack", NEW, _joined(1, added=1))
add_rule("block", NEW, lambda arrays: array(arrays.dtype, max(_depth(arrays))))
add_rule(
    "append",
    DENSE,
    lambda arr, values, axis=None: array(common(arr, values), _flat_or_same(arr, axis)),
)
add_rule(
    "insert", NEW, lambda arr, obj, values, axis=None: array(arr.dtype, _flat_or_same(arr, axis))
)
add_rule(
    "delete +repeat", NEW, lambda arr, obj, axis=None: array(arr.dtype, _flat_or_same(arr, axis))
)
add_rule("tile", NEW, lambda A, reps: array(A.dtype, max(A.ndim, count(reps))))
add_rule(
    "+take",
    DENSE,
    lambda a, indices, axis=None, *, mode=None: value(
        a.dtype, indices.ndim + _flat_or_same(a, axis) - 1
    ),
)
add_rule("take_along_axis", NEW, lambda arr, indices, axis=-1: array(arr.dtype, indices.ndim))
add_rule(
    "ndarray.compress", NEW, lambda a, condition, axis=None: array(a.dtype, _flat_or_same(a, axis))
)
add_rule("sort", NEW, lambda a, axis=-1, *_, **__: array(a.dtype, _flat_or_same(a, axis)))
add_rule("+argsort", DENSE, lambda a, axis=-1, *_, **__: array(np.intp, _flat_or_same(a, axis)))
add_rule("partition", NEW, lambda a, kth, axis=-1, *_, **__: array(a.dtype, _flat_or_same(a, axis)))
add_rule(
    "+argpartition", DENSE, lambda a, kth, axis=-1, *_, **__: array(np.intp, _flat_or_same(a, axis))
)
add_rule("lexsort", DENSE, lambda keys, axis=-1: value(np.intp, keys.ndim - 1))
add_rule("unique", NEW, _unique)
add_rule(
    "intersect1d setxor1d", DENSE, lambda ar1, ar2, assume_unique=False: array(common(ar1, ar2), 1)
)
add_rule("setdiff1d", DENSE, lambda ar1, ar2, assume_unique=False: array(ar1.dtype, 1))
add_rule(
    "bincount",
    DENSE,
    lambda x, weights=None, minlength=0: either(
        array(np.intp, 1), *[array(float, 1)] * (weights is not None)
    ),
)
add_rule("histogram", SHARED, _histogram)
add_rule("histogram2d", SHARED, _histogram2d)
add_rule(
    "unravel_index",
    NEW,
    lambda indices, shape, order=None: several(*[value(np.intp, indices.ndim)] * count(shape)),
)
add_rule(
    "ravel_multi_index", NEW, lambda multi_index, *_, **__: value(np.intp, multi_index.ndim - 1)
)
add_rule(
    "packbits unpackbits",
    NEW,
    lambda a, axis=None, *_, **__: array(np.uint8, _flat_or_same(a, axis)),
)
add_rule("diff", SHARED, _difference)
add_rule("ediff1d", NEW, lambda ary, *_, **__: array(ary.dtype, 1))
add_rule("gradient", NEW, _gradient)


def _depth(nested: Any) -> tuple[int, int]:
    """How deeply lists are nested, and the highest rank of the arrays in them."""
    inner = [_depth(item) for item in nested.items]
    return (1 + max(inner)[0], max(ndim for _, ndim in inner)) if inner else (0, nested.ndim)
