"""Views whose strides are no slice's: diagonals, sliding windows and `as_strided`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.lib import stride_tricks

from loopwright.frontend.arrays import layouts, lazy, views
from loopwright.frontend.arrays.arguments import (
    axes_of,
    axis_of,
    constant,
    integers_of,
    shape_of,
    stored,
)
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    ONE,
    TRUE,
    ZERO,
    FixedSequence,
    Item,
    is_none,
)


@implements(np.diagonal, method="diagonal")
def _diagonal(
    b: Emitter, a: Item, offset: Item = ZERO, axis1: Item = ZERO, axis2: Item = ONE
) -> Item:
    array = stored(b, a)
    if array.ndim < 2:
        raise NotNative
    down, across = axis_of(b, axis1, array.ndim), axis_of(b, axis2, array.ndim)
    if down == across:
        raise NotNative
    sizes, shift = b.shape(array), b.single(as_int(b, offset))
    starts, axes = [b.constant(0)] * array.ndim, views.whole_axes(b, array)
    for axis, start in (
        (down, b.sub(0, b.binary("maxsi", shift, b.sub(0, sizes[down])))),
        (across, shift),
    ):
        starts[axis] = b.binary("minsi", b.binary("maxsi", start, 0), sizes[axis])
        axes[axis] = replace(axes[axis], size=b.sub(sizes[axis], starts[axis]))
    others = [axis for axis in range(array.ndim) if axis not in (down, across)]
    shape = [
        *(sizes[axis] for axis in others),
        b.binary("minsi", axes[down].size, axes[across].size),
    ]
    strides = [layouts.stride(b, array, axis) for axis in (*others, down, across)]
    strides[-2:] = [b.add(*strides[-2:])]
    corner = views.view(b, array, axes, starts)
    order = (0,) if array.ndim == 2 else None
    return views.read_only(b, lazy.restrided(b, corner, shape, strides, None, order))


@implements(stride_tricks.sliding_window_view)
def _windows(
    b: Emitter, x: Item, window_shape: Item, axis: Item = NONE, *, writeable: Item = FALSE
) -> Item:
    array, widths = stored(b, x), shape_of(b, window_shape)
    given = axis.items if isinstance(axis, FixedSequence) else [axis]
    along = [each for part in given for each in axes_of(b, part, array.ndim)]
    if len(along) != len(widths):
        raise NotNative
    axes = views.whole_axes(b, array)
    for at, width in zip(along, widths, strict=True):
        message = "window shape cannot be larger than input array shape"
        b.check(b.compare("sle", width, axes[at].size), "ValueError", message)
        axes[at] = replace(axes[at], size=b.add(b.sub(axes[at].size, width), 1))
        axes.append(views.Axis(at, width, b.constant(1)))
    windows = replace(views.view(b, array, axes), order=None)
    if not constant(b, writeable, "writeable"):
        return views.read_only(b, windows)
    # Stores are reordered on the understanding that a `lw.view` names each element once.
    strides = [layouts.stride(b, windows, at) for at in range(windows.ndim)]
    return lazy.restrided(b, windows, b.shape(windows), strides, None, None)


@implements(stride_tricks.as_strided)
def _as_strided(
    b: Emitter, x: Item, shape: Item = NONE, strides: Item = NONE, *, writeable: Item = TRUE
) -> Item:
    array = stored(b, x)
    if is_none(strides):
        raise NotNative
    sizes, steps = b.shape(array) if is_none(shape) else shape_of(b, shape), integers_of(b, strides)
    if len(sizes) != len(steps):
        b.fail("ValueError", "mismatch in length of strides and shape")
    view = lazy.restrided(b, array, sizes, steps, None, None)
    return view if constant(b, writeable, "writeable") else views.read_only(b, view)
