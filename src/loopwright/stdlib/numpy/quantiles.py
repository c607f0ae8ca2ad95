"""Medians and quantiles, with and without the NaNs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import is_small, seldom, trusted
from loopwright.stdlib.numpy.axes import can_reduce, flat_if_no_axis, inexact, reduced
from loopwright.stdlib.overloads import replaces
from loopwright.versions import QUANTILES_ARE_DOUBLE

#: From this length on, a sample tells which few elements need sorting.
_SAMPLED = 2048
#: For more quantiles than this, one sort is quicker than a selection for each.
_FEW_SHARES = 8
#: Along a shorter axis, `nanmedian` averages a lone middle element with itself, which may overflow.
_MASKED_MEDIAN = 600


@trusted
def _nan_count(vector: Any) -> Any:
    count = 0
    for x in vector:
        count += int(x != x)
    return count


@trusted
def _by_network(vector: Any, rank: Any, following: Any) -> Any:
    """A bubble sort without branches, which stays in registers."""
    work = vector.copy()
    for _ in range(len(work) - 1):
        for at in range(len(work) - 1):
            x, y = work[at], work[at + 1]
            swaps = (y < x) | (x != x)
            work[at], work[at + 1] = y if swaps else x, x if swaps else y
    low = high = work[0]
    for at in range(1, len(work)):
        low, high = work[at] if at == rank else low, work[at] if at == following else high
    return low, high


@trusted
def _narrowed(vector: Any, rank: Any, following: Any, work: Any) -> Any:
    """Floyd and Rivest's selection: keeps in `work` what lies between two elements of a sample.

    Returns how many elements lie below those, and how many they are. That is 0 if they miss.
    """
    step = int(math.cbrt(len(vector)))
    size = len(vector) // step
    for at in range(size):
        work[at] = vector[at * step]
    work[:size].sort()
    middle, margin = rank // step, int(1.75 * math.sqrt(size))
    is_first, is_last = middle < margin, middle + margin >= size
    low, high = work[max(middle - margin, 0)], work[min(middle + margin, size - 1)]
    below = count = 0
    for x in vector:
        is_below = (x < low) & (not is_first)
        work[count] = x
        count += int(~is_below & ((x <= high) | is_last))
        below += int(is_below)
    return (below, count) if below <= rank and following < below + count else (0, 0)


@trusted
def _ranked(vector: Any, rank: Any, following: Any) -> Any:
    """The elements that a sort would put at these two places."""
    if is_small(len(vector)):
        return _by_network(vector, rank, following)
    work, below, count = np.empty(len(vector), vector.dtype), 0, 0
    if len(vector) >= _SAMPLED:
        below, count = _narrowed(vector, rank, following, work)
    if not count:
        count = len(vector)
        for at in range(count):
            work[at] = vector[at]
    work[:count].sort()
    return work[rank - below], work[following - below]


@trusted
def _median_of(vector: Any, skips_nan: bool, is_slice: bool) -> Any:
    kind, nans = inexact(vector.dtype).type, _nan_count(vector)
    count = len(vector) - nans
    if not count or (nans and not skips_nan):
        return kind(np.nan)
    low, high = _ranked(vector, (count - 1) >> 1, count >> 1)
    is_masked = skips_nan and is_slice and len(vector) < _MASKED_MEDIAN
    return 0 + kind(low) if count & 1 and not is_masked else (0 + kind(low) + kind(high)) / 2


def _median(a: Any, axis: Any, keepdims: Any, skips_nan: bool) -> Any:
    array = np.asarray(a)
    if array.dtype.kind not in "iuf" or not can_reduce(array, axis):
        return NotImplemented
    is_slice, dtype = axis is not None and array.ndim > 1, inexact(array.dtype)
    return reduced(lambda x: _median_of(x, skips_nan, is_slice), array, axis, dtype, keepdims)


@replaces(np.median)
def _plain_median(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _median(a, axis, keepdims, False)


@replaces(np.nanmedian)
def _nanmedian(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _median(a, axis, keepdims, True)


@trusted
def _quantile_of(vector: Any, q: Any, skips_nan: bool, is_sorted: bool) -> Any:
    """NumPy's default method, which interpolates from the nearer neighbour."""
    nans = _nan_count(vector)
    count = len(vector) - nans
    if not count or (nans and not skips_nan):
        return np.float32(np.nan) * (vector.dtype.type(1) * q)
    place = (count - 1) * q
    rank = int(np.float64(place).astype(np.int64))
    following, share = min(rank + 1, count - 1), place - rank
    low, high = (vector[rank], vector[following]) if is_sorted else _ranked(vector, rank, following)
    gap = high - low
    return high - gap * (1 - share) if share >= 0.5 else low + gap * share


@trusted
def _several(array: Any, shares: Any, axis: Any, skips_nan: bool) -> Any:
    source, along = flat_if_no_axis(array, axis)
    vectors = np.moveaxis(source, along, -1)
    if skips_nan:
        # NumPy's `nan` forms keep the quantiles of each vector together in memory.
        result = np.moveaxis(np.empty((*vectors.shape[:-1], len(shares))), -1, 0)
    else:
        result = np.empty((len(shares), *vectors.shape[:-1]))
    for at in np.ndindex(vectors.shape[:-1]):
        vector = vectors[at].copy()
        if sorts := len(vector) < _SAMPLED or len(shares) > _FEW_SHARES:
            vector.sort()
        for which in range(len(shares)):
            result[which, *at] = _quantile_of(vector, shares[which], skips_nan, sorts)
    return result


def _quantile(a: Any, q: Any, axis: Any, keepdims: Any, skips_nan: bool) -> Any:
    array, shares = np.asarray(a), np.asarray(q)
    is_known = array.dtype.kind in "iuf" and (array.dtype != np.float32 or QUANTILES_ARE_DOUBLE)
    if not (is_known and can_reduce(array, axis)) or shares.dtype != np.float64 or shares.ndim > 1:
        return NotImplemented
    if shares.ndim and keepdims is not False:
        return NotImplemented
    if not np.all((shares >= 0) & (shares <= 1)):
        raise ValueError("a quantile must be in the range [0, 1], and a percentile in [0, 100]")
    if (
        not skips_nan
        and (array.size if axis is None else np.moveaxis(array, axis, 0).shape[0]) == 0
    ):
        raise IndexError("an empty array has no quantile")
    if shares.ndim:
        if skips_nan and seldom(array.size == 0):
            return np.nanmean(array, axis)  # As in NumPy, it has no axis for the quantiles.
        return _several(array, shares, axis, skips_nan)
    share = q if isinstance(q, float) else shares[()]
    dtype = np.result_type(inexact(array.dtype), share)
    return reduced(lambda x: _quantile_of(x, share, skips_nan, False), array, axis, dtype, keepdims)


def _hundredth(q: Any) -> Any:
    return q / 100 if type(q) in (int, float) else np.asarray(q) / 100


@replaces(np.quantile)
def _plain_quantile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _quantile(a, q, axis, keepdims, False)


@replaces(np.nanquantile)
def _nanquantile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _quantile(a, q, axis, keepdims, True)


@replaces(np.percentile)
def _percentile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _quantile(a, _hundredth(q), axis, keepdims, False)


@replaces(np.nanpercentile)
def _nanpercentile(a: Any, q: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _quantile(a, _hundredth(q), axis, keepdims, True)
