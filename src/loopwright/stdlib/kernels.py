"""What `vectorize` and `stencil` do with a function of single elements."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np


def mapped(kernel: Callable[..., Any], loop: object, *operands: Any) -> Any:
    """`kernel(loop, ...)` of each element of the broadcast operands, in a dtype that holds all."""
    elements = np.broadcast(*operands)
    results = [kernel(loop, *each) for each in elements]
    dtype = np.result_type(*set(map(type, results)) or [float])
    return np.array(results, dtype).reshape(elements.shape)[()]


def result_dtype(
    kernel: Callable[..., Any], ranges: tuple[range, ...], *arguments: Any
) -> np.dtype[Any]:
    """One that holds `kernel(index, ...)` for all indices. Compiled code makes no call."""
    kinds = {type(kernel(index, *arguments)) for index in itertools.product(*ranges)}
    return np.result_type(*kinds or [float])
