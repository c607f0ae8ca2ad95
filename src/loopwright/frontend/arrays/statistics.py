"""Means, deviations, counts and norms, which are made of sums."""

from __future__ import annotations

import numpy as np

from loopwright.frontend.arrays import lazy, masks, ufuncs
from loopwright.frontend.arrays.arguments import Dtype, array_like, dtype_of, kind_of, stored
from loopwright.frontend.arrays.elementwise import extreme
from loopwright.frontend.arrays.reductions import Reduction, sum_, total
from loopwright.frontend.interop.operands import inexact
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_inexact
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import FALSE, NONE, TRUE, ZERO, Item, Scalar, is_none


def _average(r: Reduction, dtype: Dtype, divisor: Scalar) -> Item:
    b, kind = r.b, kind_of(dtype)
    if not is_inexact(kind):
        raise NotNative

    def compute(term: lazy.Reader) -> Scalar:
        whole = total(b, r.sizes, term, kind, r.is_dense)
        return casts.cast(
            b, arithmetic.binary(b, "/", whole, casts.cast(b, divisor, np.float64)), kind
        )

    return r.result(dtype, compute)


@implements(np.mean, method="mean")
def _mean(
    b: Emitter,
    a: Item,
    axis: Item = NONE,
    dtype: Item = NONE,
    out: Item = NONE,
    keepdims: Item = FALSE,
) -> Item:
    r = Reduction(b, terms := masks.padded(b, a, axis, keepdims), axis, out, keepdims)
    count = a.count if isinstance(a, masks.Selected) and terms is not a else r.count
    return _average(r, dtype_of(b, dtype, inexact(r.array.dtype)), Scalar.of(int, count))


@implements(np.var, method="var")
def _variance(
    b: Emitter,
    a: Item,
    axis: Item = NONE,
    dtype: Item = NONE,
    out: Item = NONE,
    ddof: Item = ZERO,
    keepdims: Item = FALSE,
) -> Item:
    array = stored(b, a)
    if (
        array.dtype.kind == "c"
        or not array.ndim
        or not is_none(dtype)
        or not isinstance(ddof, Scalar)
    ):
        raise NotNative
    centred = ufuncs.apply(b, np.subtract, [array, _mean(b, array, axis, keepdims=TRUE)])
    r = Reduction(b, ufuncs.apply(b, np.square, [centred]), axis, out, keepdims)
    free = casts.cast(b, arithmetic.binary(b, "-", Scalar.of(int, r.count), ddof), np.float64)
    return _average(r, r.array.dtype, extreme(b, free, Scalar.literal(np.float64(0)), least=False))


@implements(np.std, method="std")
def _deviation(
    b: Emitter,
    a: Item,
    axis: Item = NONE,
    dtype: Item = NONE,
    out: Item = NONE,
    ddof: Item = ZERO,
    keepdims: Item = FALSE,
) -> Item:
    return ufuncs.apply(b, np.sqrt, [_variance(b, a, axis, dtype, out, ddof, keepdims)])


@implements(np.count_nonzero)
def _count_nonzero(b: Emitter, a: Item, axis: Item = NONE, *, keepdims: Item = FALSE) -> Item:
    truths = lazy.mapped(
        b, lambda x: casts.cast(b, x, np.bool_), [array_like(b, a)], np.dtype(bool)
    )
    count = sum_(b, truths, axis, keepdims=keepdims)
    is_plain = not hasattr(np.count_nonzero(np.zeros(1)), "dtype") and is_none(axis)
    return casts.cast(b, count, int) if is_plain and isinstance(count, Scalar) else count
