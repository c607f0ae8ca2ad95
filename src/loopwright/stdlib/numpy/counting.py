"""Distinct values and how often they occur: `unique`, `isin`, `bincount` and `histogram`."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import seldom, trusted
from loopwright.stdlib.numpy.axes import as_vector, inexact, is_integer, is_real, mapped
from loopwright.stdlib.numpy.searching import count_leading
from loopwright.stdlib.overloads import replaces
from loopwright.versions import BINS_MUST_DIFFER

_BOOL = np.dtype(bool)
#: Up to this many candidates are all compared.
_FEW = 32
#: Integers are looked up in a table, if it has at most this many entries for each element.
_SPARSEST = 6
#: In a larger table, searches in no order wait for memory.
_CACHED_BYTES = 2**22
#: NumPy adds up the weights of so many values at a time, which decides their rounding.
_WEIGHED_BLOCK = 65536


@trusted
def _starts(ordered: Any) -> Any:
    """Where each run of equal elements begins, and then their number. NaNs are equal here."""
    starts, count = np.empty(len(ordered) + 1, np.intp), min(len(ordered), 1)
    starts[0] = 0
    for at in range(1, len(ordered)):
        starts[count] = at
        count += int((ordered[at] != ordered[at - 1]) & (ordered[at - 1] == ordered[at - 1]))
    starts[count] = len(ordered)
    return starts, count


@trusted
def _gathered(source: Any, places: Any, count: int) -> Any:
    result = np.empty(count, source.dtype)
    for at in range(count):
        result[at] = source[places[at]]
    return result


@trusted
def _groups(order: Any, starts: Any) -> Any:
    result, group = np.empty(len(order), np.intp), -1
    for at in range(len(order)):
        group += int(starts[group + 1] == at)
        result[order[at]] = group
    return result


@replaces(np.unique)
def _unique(
    ar: Any, return_index: Any = False, return_inverse: Any = False, return_counts: Any = False
) -> Any:
    array = np.asarray(ar)
    if not is_real(array):
        return NotImplemented
    vector = as_vector(array)
    if return_index or return_inverse:
        order = np.argsort(vector, kind="stable") if return_index else np.argsort(vector)
        ordered = _gathered(vector, order, len(order))
    else:
        ordered = np.sort(vector)
    starts, count = _starts(ordered)
    results: Any = (_gathered(ordered, starts, count),)
    if return_index:
        results = (*results, _gathered(order, starts, count))
    if return_inverse:
        results = (*results, _groups(order, starts).reshape(array.shape))
    if return_counts:
        results = (*results, np.diff(starts[: count + 1]))
    return results if len(results) > 1 else results[0]


@trusted
def _is_among(key: Any, candidates: Any) -> Any:
    found = 0
    for candidate in candidates:
        found |= int(candidate == key)
    return found != 0


@trusted
def _is_in_order(key: Any, ordered: Any) -> Any:
    return ordered[min(count_leading(ordered, lambda x: x < key), len(ordered) - 1)] == key


@trusted
def _by_table(keys: Any, candidates: Any, low: int, span: int, invert: Any) -> Any:
    table = np.zeros(span + 2, np.uint8)
    for candidate in candidates:
        table[int(candidate) - low] = 1
    past = np.uint64(span + 1)

    def look_up(key: Any) -> Any:
        return table[min((np.int64(key) - low).astype(np.uint64), past).astype(np.int64)] != invert

    return mapped(look_up, keys, _BOOL)


@trusted
def _in_rising_order(test: Any, keys: Any) -> Any:
    """`test` of each key. Neighbouring keys find the same part of a table still in the cache."""
    vector, found = as_vector(keys), np.empty(keys.size, _BOOL)
    order = np.argsort(vector)
    found[order] = mapped(test, _gathered(vector, order, len(order)), _BOOL)
    return found.reshape(keys.shape)


@replaces(np.isin)
def _isin(element: Any, test_elements: Any, assume_unique: Any = False, invert: Any = False) -> Any:
    keys, candidates, flips = np.asarray(element), as_vector(test_elements), bool(invert)
    dtype = np.result_type(keys, candidates)
    if dtype.kind == "c" or np.dtype(np.uint64) in (keys.dtype, candidates.dtype):
        return NotImplemented
    if not keys.ndim:
        return np.array(_is_among(keys[()], candidates) != flips)
    if len(candidates) <= _FEW:
        return mapped(lambda key: _is_among(key, candidates) != flips, keys, _BOOL)
    if dtype.kind in "iu":
        low, high = int(candidates.min()), int(candidates.max())
        if (
            float(high) - float(low) <= _SPARSEST * (keys.size + len(candidates))
            and low > -(2**53)
            and high < 2**53
        ):
            return _by_table(keys, candidates, low, high - low, flips)
    ordered = np.sort(candidates.astype(dtype))

    def look_up(key: Any) -> Any:
        return _is_in_order(dtype.type(key), ordered) != flips

    if seldom(ordered.nbytes > _CACHED_BYTES):
        return _in_rising_order(look_up, keys)
    return mapped(look_up, keys, _BOOL)


replaces(np.union1d)(lambda ar1, ar2: np.unique(np.append(ar1, ar2)))


def _replace_filter(function: Any, invert: bool) -> None:
    @replaces(function)
    def filtered(ar1: Any, ar2: Any) -> Any:
        first, second = np.unique(ar1), as_vector(ar2)
        if first.dtype != second.dtype or first.dtype.kind not in "iu":
            return NotImplemented
        return first[np.isin(first, second, invert=invert)]


_replace_filter(np.intersect1d, False)
_replace_filter(np.setdiff1d, True)


@trusted
def _added_up(places: Any, weights: Any, result: Any) -> Any:
    for at in range(len(places)):
        result[places[at]] += 1 if weights is None else weights[at]
    return result


@replaces(np.bincount)
def _bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    places, shares = np.asarray(x), None if weights is None else np.asarray(weights)
    is_known = places.ndim == 1 and places.dtype.kind in "iu" and places.dtype != np.uint64
    if not is_known or not (shares is None or (shares.ndim == 1 and is_real(shares))):
        return NotImplemented
    if minlength is None:
        return NotImplemented
    least = operator.index(minlength)
    if least < 0 or (shares is not None and len(places) and len(shares) != len(places)):
        raise ValueError("minlength is negative, or the weights have another length")
    low, high = np.int64(0), np.int64(-1)
    for place in places:
        low, high = np.minimum(low, np.int64(place)), np.maximum(high, np.int64(place))
    if low < 0:
        raise ValueError("'list' argument must have no negative elements")
    size = max(int(high) + 1, least)
    if shares is not None and seldom(len(places) == 0):
        return np.zeros(size, np.intp)
    return _added_up(places, shares, np.zeros(size, np.intp if shares is None else np.float64))


@trusted
def _in_even_bins(vector: Any, weights: Any, edges: Any, bounds: Any, is_inside: Any) -> Any:
    """Counts in bins of equal width. Each bin is estimated, and then corrected by the edges."""
    count, kind = len(edges) - 1, edges.dtype.type
    counts = np.zeros(count, np.intp if weights is None else np.float64)
    first, width = np.float64(bounds[0]), np.float64(bounds[1]) - np.float64(bounds[0])
    scale = count / width
    for place, element in enumerate(vector):
        if is_inside(element):
            x = kind(element)
            offset = np.float64(x) - first
            guess = offset / width * count if seldom(scale == np.inf) else offset * scale
            at = min(max(int(guess.astype(np.int64)), 0), count - 1)
            if seldom((x < edges[at]) | (x >= edges[at + 1])):
                at = max(at - 1, 0) if x < edges[at] else min(at + 1, count - 1)
            counts[at] += 1 if weights is None else weights[place]
    return counts


@trusted
def _in_bins(vector: Any, edges: Any) -> Any:
    counts, kind = np.zeros(max(len(edges) - 1, 0), np.intp), np.result_type(vector, edges).type
    for element in vector:
        x = kind(element)
        if kind(edges[0]) <= x <= kind(edges[-1]):
            counts[min(count_leading(edges, lambda edge: kind(edge) <= x), len(counts)) - 1] += 1  # noqa: B023
    return counts


def _even_histogram(vector: Any, weights: Any, count: Any, bounds: Any) -> Any:
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if bounds is not None:
        first, last = bounds
    elif len(vector):
        first, last = vector.min(), vector.max()
    elif vector.dtype == np.float32:
        return _even_histogram(vector, weights, count, (0, 1))
    else:
        first, last = vector.dtype.type(0), vector.dtype.type(1)
    if not (first <= last and math.isfinite(first) and math.isfinite(last)):
        raise ValueError("the range of a histogram must be finite, and must not fall")
    low, high = (first - 0.5, last + 0.5) if first == last else (first + 0.0, last + 0.0)
    edges = np.linspace(low, high, count + 1, dtype=inexact(np.result_type(low, high, vector)))
    if BINS_MUST_DIFFER and np.any(edges[:-1] >= edges[1:]):
        raise ValueError("Too many bins for data range.")

    def is_inside(x: Any) -> Any:
        if bounds is not None and is_integer(x) and first != last:
            return first <= x <= last  # As floats, integers beyond 2**53 would be rounded.
        return low <= x <= high

    if weights is None:
        return _in_even_bins(vector, None, edges, (low, high), is_inside), edges
    totals = np.zeros(count)
    for start in range(0, len(vector), _WEIGHED_BLOCK):
        block = slice(start, start + _WEIGHED_BLOCK)
        totals += _in_even_bins(vector[block], weights[block], edges, (low, high), is_inside)
    return totals, edges


def _has_narrow_integer(bounds: Any) -> bool:
    narrow = (np.int8, np.uint8, np.int16, np.uint16)
    return isinstance(bounds[0], narrow) or isinstance(bounds[1], narrow)


@replaces(np.histogram)
def _histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    vector, shares = as_vector(a), None if weights is None else as_vector(weights)
    if vector.dtype.kind not in "iuf" or isinstance(bins, str):
        return NotImplemented
    if shares is not None:
        given, other = np.asarray(a), np.asarray(weights)
        if shares.dtype != np.float64 or not is_integer(bins) or given.ndim != other.ndim:
            return NotImplemented
        if given.shape != other.shape:
            raise ValueError("the weights must have the shape of the values")
    if is_integer(bins):
        if vector.dtype == np.float32 and range is not None and _has_narrow_integer(range):
            return NotImplemented  # The dtype of the edges depends on whether the two are equal.
        counts, edges = _even_histogram(vector, shares, int(bins), range)
    else:
        edges = np.asarray(bins)
        if edges.ndim != 1 or edges.dtype.kind not in "iuf":
            return NotImplemented
        if np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        counts = _in_bins(vector if len(edges) > 1 else vector[:0], edges)
    return (counts / np.diff(edges).astype(float) / counts.sum() if density else counts), edges
