"""What `vectorize` and `stencil` do with a function of single elements."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from loopwright.stdlib.declarations import Row, chosen, converted, loop_for
from loopwright.stdlib.types import cast


def mapped(kernel: Callable[..., Any], loop: object, *operands: Any) -> Any:
    """`kernel(loop, ...)` of each element of the broadcast operands, in a dtype that holds all."""
    elements = np.broadcast(*operands)
    results = [kernel(loop, *each) for each in elements]
    dtype = np.result_type(*set(map(type, results)) or [float])
    return np.array(results, dtype).reshape(elements.shape)[()]


def widened(x: Any) -> Any:
    """An operand of arithmetic in a stencil, where sums of small integers do not wrap."""
    if isinstance(x, (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32, np.bool_)):
        return np.int64(x)
    return x


def result_dtype(
    kernel: Callable[..., Any], ranges: tuple[range, ...], *arguments: Any
) -> np.dtype[Any]:
    """A dtype that holds `kernel(index, ...)` for all indices. Compiled code makes no call."""
    kinds = {type(kernel(index, *arguments)) for index in itertools.product(*ranges)}
    return np.result_type(*kinds or [float])


def vectorized(kernel: Callable[..., Any], rows: tuple[Row, ...] | None, *operands: Any) -> Any:
    """A call of a ufunc that has these signatures, or else takes any types."""
    return mapped(
        _element, (kernel, None if rows is None else loop_for(rows, *operands)), *operands
    )


def _element(loop: tuple[Callable[..., Any], Any], *numbers: Any) -> Any:
    kernel, row = loop
    if row is None:
        return kernel(*numbers)
    return cast(kernel(*converted(numbers, row[:-1])), row[-1])


def with_signatures(
    function: Callable[..., Any], rows: tuple[Row, ...], by_python: bool, *arguments: Any
) -> Any:
    """A call from Python of a function that Numba compiled for these signatures."""
    row = chosen(rows, *arguments)
    result = converted(function(*converted(arguments, row[:-1], by_python)), row[-1], True)
    return float(result) if isinstance(result, np.float32) else result


class Vectorized:
    """What the compiler may ask of the results of `vectorize` and `guvectorize`."""

    signature: str | None = None

    @property
    def nin(self) -> int:
        raise NotImplementedError

    @property
    def nout(self) -> int:
        raise NotImplementedError

    def ufunc_for(self, method: str, operands: Sequence[Any]) -> np.ufunc:
        """NumPy's own object, to which this method hands operands of these dtypes."""
        raise NotImplementedError
