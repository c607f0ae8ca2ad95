"""`np.nditer` without options."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import each, is_row_major
from loopwright.stdlib.numpy.axes import with_item
from loopwright.stdlib.overloads import replaces


@replaces(np.nditer)
def _nditer(op: Any, /) -> Any:
    """NumPy walks in the order of memory, so the operands must agree on that of their axes."""
    if isinstance(op, list):
        return NotImplemented
    arrays = each(np.asarray, op if isinstance(op, tuple) else (op,))
    if len(arrays) == 1 and not is_row_major(arrays[0]):
        arrays = (arrays[0].T,)
    for array in arrays:
        if not is_row_major(array):
            return NotImplemented
    shape = np.broadcast_shapes(*each(np.shape, arrays))
    views = each(lambda array: np.broadcast_to(array, shape), arrays)
    if not views[0].size:
        raise ValueError("np.nditer cannot iterate over an empty array")
    for axis in each(int, range(len(shape))):
        views = _upwards(views, axis)
    return (_elements(views, at) for at in np.ndindex(shape))


def _upwards(views: Any, axis: int) -> Any:
    """With the axis reversed, if no operand goes up in memory along it."""
    step = 1 if max(each(lambda view: view.strides[axis], views)) > 0 else -1
    key = with_item((slice(None),) * views[0].ndim, axis, slice(None, None, step))
    return each(lambda view: view[key], views)


def _elements(views: Any, at: Any) -> Any:
    found = each(lambda view: view[*at, ...], views)
    return found if len(found) > 1 else found[0]
