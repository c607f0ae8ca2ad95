"""Weighted means, ranges, covariances and correlations."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import seldom
from loopwright.stdlib.numpy.axes import inexact, is_integer, is_real, normalised
from loopwright.stdlib.overloads import replaces
from loopwright.versions import COV_TURNS_ONE_ROW


@replaces(np.ptp)
def _ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    if x.dtype.kind not in "iuf":
        return NotImplemented
    return np.max(x, axis, keepdims=keepdims) - np.min(x, axis, keepdims=keepdims)


@replaces(np.average)
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    if weights is None:
        mean = np.mean(x, axis, keepdims=keepdims)
        if not mean.size:
            raise ZeroDivisionError("division by zero")
        return mean
    if isinstance(axis, tuple) and len(axis) == x.ndim and axis != tuple(range(x.ndim)):
        return NotImplemented  # The weights may have their axes in this order.
    w = np.asarray(weights)
    if w.ndim == x.ndim and w.shape != x.shape:
        if axis is None:
            raise TypeError("Axis must be specified when shapes of a and weights differ.")
        raise ValueError(
            "Shape of weights must be consistent with shape of a along specified axis."
        )
    if w.ndim != x.ndim:
        if w.ndim != 1 or not is_integer(axis):
            return NotImplemented
        along = normalised(axis, x.ndim)
        if len(w) != x.shape[along]:
            raise ValueError("Length of weights not compatible with specified axis.")
        w = w[(*(None,) * along, slice(None), *(None,) * (x.ndim - 1 - along))]
    dtype = np.result_type(inexact(x.dtype), w)
    scale = np.sum(w, axis, dtype, keepdims=keepdims)
    if np.any(scale == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    return np.sum(x.astype(dtype) * w, axis, keepdims=keepdims) / scale


def _variables(array: Any, rowvar: Any) -> Any:
    """A matrix with a row for each variable."""
    if array.ndim == 1:
        return array[None]
    return array if rowvar or (len(array) == 1 and not COV_TURNS_ONE_ROW) else array.T


def _covariances(x: Any, y: Any, rowvar: Any, ddof: Any) -> Any:
    if y is not None and x.ndim == y.ndim == 1:
        if len(x) != len(y):
            raise ValueError("the two variables have different numbers of observations")
        mean_x, mean_y = np.mean(x, dtype=np.float64), np.mean(y, dtype=np.float64)
        xx, yy = np.sum((x - mean_x) ** 2), np.sum((y - mean_y) ** 2)
        xy = np.sum((x - mean_x) * (y - mean_y))
        return np.array([[xx, xy], [xy, yy]]) * (1 / np.float64(max(len(x) - ddof, 0)))
    rows = _variables(x, rowvar)
    centred = rows - np.mean(rows, axis=1, dtype=np.float64, keepdims=True)
    return centred @ centred.T * (1 / np.float64(max(rows.shape[1] - ddof, 0)))


def _is_plain(x: Any, y: Any) -> bool:
    if y is None:
        return bool(is_real(x) and 1 <= x.ndim <= 2)
    return bool(is_real(x) and is_real(y) and x.ndim == y.ndim == 1)


@replaces(np.cov)
def _cov(m: Any, y: Any = None, rowvar: Any = True, bias: Any = False, ddof: Any = None) -> Any:
    x, other = np.asarray(m), None if y is None else np.asarray(y)
    if not _is_plain(x, other) or not (ddof is None or is_integer(ddof)):
        return NotImplemented
    result = _covariances(x, other, rowvar, int(not bias) if ddof is None else ddof)
    if other is None and (x.ndim == 1 or seldom(len(result) == 1)):
        return np.array(result[0, 0])
    return result


@replaces(np.corrcoef)
def _corrcoef(x: Any, y: Any = None, rowvar: Any = True) -> Any:
    first, other = np.asarray(x), None if y is None else np.asarray(y)
    if not _is_plain(first, other):
        return NotImplemented
    result = _covariances(first, other, rowvar, 1)
    if other is None and (first.ndim == 1 or seldom(len(result) == 1)):
        return result[0, 0] / result[0, 0]
    deviations = np.empty(len(result))
    for at in range(len(result)):
        deviations[at] = np.sqrt(result[at, at])
    return np.clip(result / deviations[:, None] / deviations, -1.0, 1.0)
