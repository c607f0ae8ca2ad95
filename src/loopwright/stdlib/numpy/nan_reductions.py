"""The reductions that pass over NaNs. Each puts a neutral value in their place."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import seldom
from loopwright.stdlib.numpy.axes import is_real
from loopwright.stdlib.overloads import replaces


def _replace_sum(function: Any, plain: Any, neutral: int) -> None:
    @replaces(function)
    def reduction(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
        x = np.asarray(a)
        if x.dtype.kind not in "fc":
            return plain(x, axis, dtype, keepdims=keepdims)
        return plain(np.where(np.isnan(x), neutral, x), axis, dtype, keepdims=keepdims)


def _replace_running(function: Any, plain: Any, neutral: int) -> None:
    @replaces(function)
    def running(a: Any, axis: Any = None, dtype: Any = None) -> Any:
        x = np.asarray(a)
        if x.dtype.kind not in "fc":
            return plain(x, axis, dtype)
        return plain(np.where(np.isnan(x), neutral, x), axis, dtype)


def _replace_extreme(
    function: Any, place_function: Any, plain: Any, place: Any, worst: float
) -> None:
    @replaces(function)
    def extreme(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
        x = np.asarray(a)
        if x.dtype.kind != "f":
            return plain(x, axis, keepdims=keepdims) if is_real(x) else NotImplemented
        best = plain(np.where(np.isnan(x), worst, x), axis, keepdims=keepdims)
        if isinstance(best, np.ndarray):
            return np.where(np.all(np.isnan(x), axis, keepdims=keepdims), np.nan, best)
        return x.dtype.type(np.nan) if seldom(best == worst) and np.all(np.isnan(x)) else best

    @replaces(place_function)
    def place_of_extreme(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
        x = np.asarray(a)
        if x.dtype.kind != "f":
            return place(x, axis, keepdims=keepdims) if is_real(x) else NotImplemented
        if np.any(np.all(np.isnan(x), axis)):
            raise ValueError("All-NaN slice encountered")
        return place(np.where(np.isnan(x), worst, x), axis, keepdims=keepdims)


_replace_sum(np.nansum, np.sum, 0)
_replace_sum(np.nanprod, np.prod, 1)
_replace_running(np.nancumsum, np.cumsum, 0)
_replace_running(np.nancumprod, np.cumprod, 1)
_replace_extreme(np.nanmin, np.nanargmin, np.min, np.argmin, np.inf)
_replace_extreme(np.nanmax, np.nanargmax, np.max, np.argmax, -np.inf)


@replaces(np.nanmean)
def _nanmean(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    if x.dtype.kind not in "fc":
        return np.mean(x, axis, keepdims=keepdims)
    count = np.sum(x == x, axis, keepdims=keepdims)
    return (np.nansum(x, axis, keepdims=keepdims) / count).astype(x.dtype)


@replaces(np.nanvar)
def _nanvar(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    if x.dtype.kind != "f" or not x.ndim:
        return (
            NotImplemented
            if x.dtype.kind in "fc"
            else np.var(x, axis, ddof=ddof, keepdims=keepdims)
        )
    mean = np.nanmean(x) if axis is None else np.nanmean(x, axis, keepdims=True)
    squares = np.sum(np.where(np.isnan(x), 0, x - mean) ** 2, axis, keepdims=keepdims)
    free = np.sum(x == x, axis, keepdims=keepdims) - ddof
    return (squares / np.where(free > 0, free, np.nan)).astype(x.dtype)


@replaces(np.nanstd)
def _nanstd(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(np.nanvar(a, axis, ddof=ddof, keepdims=keepdims))
