"""Convolutions, polynomials, and integrals and derivatives of sampled values."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.derivatives.primitives import is_differentiated, with_derivatives
from loopwright.stdlib.intrinsics import seldom, trusted
from loopwright.stdlib.numpy.axes import inexact, is_integer, is_real, key_along, mapped, normalised
from loopwright.stdlib.overloads import replaces

_MODES = ("full", "same", "valid")
_TINY = 1e-20


@trusted
def _convolved(signal: Any, kernel: Any, first: int, count: int, dtype: Any) -> Any:
    """`count` elements of the full convolution, from number `first` on."""
    result, width = np.empty(count, dtype), len(kernel)
    start = min(max(width - 1 - first, 0), count)
    stop = max(min(len(signal) - first, count), start)
    weights = kernel[::-1].astype(dtype)
    for at in range(start, stop):
        total = dtype.type(0)
        for k in range(width):
            total += weights[k] * dtype.type(signal[at + first - width + 1 + k])
        result[at] = total
    for edge in range(count - (stop - start)):
        at = edge if edge < start else edge + stop - start
        total, corner = dtype.type(0), at + first - width + 1
        for k in range(max(-corner, 0), min(len(signal) - corner, width)):
            total += weights[k] * dtype.type(signal[corner + k])
        result[at] = total
    return result


def _convolution(a: Any, v: Any, mode: Any, is_correlation: bool) -> Any:
    x, y = np.asarray(a), np.asarray(v)
    dtype = np.result_type(x, y)
    if x.ndim != 1 or y.ndim != 1 or mode not in _MODES or dtype.kind == "b":
        return NotImplemented
    most, least = max(len(x), len(y)), min(len(x), len(y))
    if not least:
        raise ValueError("neither array can be empty")
    if mode == "same":
        first, count = (least - 1 + (is_correlation and len(x) < len(y))) // 2, most
    else:
        first, count = (0, most + least - 1) if mode == "full" else (least - 1, most - least + 1)
    kernel = y[::-1].conj() if is_correlation else y
    return _convolved(x, kernel, first, count, dtype)


replaces(np.convolve)(lambda a, v, mode="full": _convolution(a, v, mode, False))
replaces(np.correlate)(lambda a, v, mode="valid": _convolution(a, v, mode, True))


@replaces(np.polyval)
@trusted
def _polyval(p: Any, x: Any) -> Any:
    coefficients, points = np.asarray(p), np.asarray(x)
    if coefficients.ndim != 1:
        return NotImplemented
    if seldom(len(coefficients) == 0) and (
        points.dtype != np.result_type(points, coefficients) or not points.ndim
    ):
        return np.zeros_like(points)
    result = np.empty_like(points, np.result_type(points, coefficients))
    for at in np.ndindex(points.shape):
        point, value = points[at], result.dtype.type(0)
        for coefficient in coefficients:
            value = value * point + coefficient
        result[at] = value
    return result if result.ndim else result[()]


@replaces(np.trapezoid)
def _trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    heights = np.asarray(y)
    if not -heights.ndim <= axis < heights.ndim:
        return NotImplemented
    along = axis % heights.ndim
    later, earlier = key_along(along, slice(1, None)), key_along(along, slice(-1))
    if x is None:
        return np.sum(dx * (heights[later] + heights[earlier]) / 2.0, along)
    places = np.asarray(x)
    if places.ndim == 1:
        places = places[(*(None,) * along, slice(None), *(None,) * (heights.ndim - 1 - along))]
    if places.ndim != heights.ndim or places.dtype.kind == "b":
        return NotImplemented
    return np.sum(
        (places[later] - places[earlier]) * (heights[later] + heights[earlier]) / 2.0, along
    )


def _slopes(values: Any, step: Any, axis: Any) -> Any:
    if values.shape[axis] < 2:
        raise ValueError("Shape of array too small to calculate a numerical gradient.")
    result = np.empty_like(values)
    slopes, f = np.moveaxis(result, axis, 0), np.moveaxis(values, axis, 0)
    slopes[1:-1] = (f[2:] - f[:-2]) / (2.0 * step)
    slopes[0], slopes[-1] = (f[1] - f[0]) / step, (f[-1] - f[-2]) / step
    return result


@replaces(np.gradient)
def _gradient(f: Any, step: Any = 1.0, /, *, axis: Any = None) -> Any:
    given = np.asarray(f)
    has_one_axis = given.ndim == 1 if axis is None else is_integer(axis)
    if np.ndim(step) or given.dtype.kind == "b" or not has_one_axis:
        return NotImplemented
    values = given.astype(inexact(given.dtype), copy=False)
    return _slopes(values, step, 0 if axis is None else normalised(axis, given.ndim))


@replaces(np.ediff1d)
def _ediff1d(ary: Any) -> Any:
    vector = np.ravel(ary)
    return vector[1:] - vector[:-1]


@replaces(np.angle)
def _angle(z: Any, deg: Any = False) -> Any:
    x = np.asarray(z)
    if is_real(x) and x.dtype.kind != "f":
        return NotImplemented
    radians = np.arctan2(0, x) if is_real(x) else np.arctan2(x.imag, x.real)
    return radians * (180 / np.pi) if deg else radians


@replaces(np.sinc)
def _sinc(x: Any) -> Any:
    array = np.asarray(x)
    if inexact(array.dtype) != np.float64:
        return NotImplemented
    if is_differentiated():
        return mapped(lambda each: _smooth_sinc(np.float64(each)), array, np.dtype(np.float64))
    angle = np.pi * np.where(array == 0, _TINY, array)
    return np.sin(angle) / angle


def _smooth_sinc(x: Any) -> Any:
    """`sinc`, differentiated by its series near zero, where the quotient's derivatives cancel."""
    angle = np.pi * (np.float64(_TINY) if x == 0 else x)
    value, square, series = np.sin(angle) / angle, (np.pi * x) ** 2, np.float64(1)
    for k in (10, 8, 6, 4, 2):
        series = 1 - series * square / (k * (k + 1))
    return with_derivatives(value, series) if abs(x) < 0.03 else value
