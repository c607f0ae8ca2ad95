"""Calls of the C loops of generalised ufuncs, whose operands are vectors and matrices.

One axis may stack the operands. With more, the layout of the result follows that of the operands,
and NumPy is left to find it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, layouts, lazy, views
from loopwright.frontend.arrays.arguments import array_like, kind_of, supported
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.interop.subscripts import absent_dimensions, core_dimensions
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative
from loopwright.frontend.types.values import Array, Item
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.c_loops import GufuncOp
from loopwright.ir.types import I1
from loopwright.runtime.c_loops import loop_name


def call(b: Emitter, ufunc: np.ufunc, *items: Item) -> Item:
    """`ufunc(*items)`, for one with a single result, such as `np.matmul` or `np.vecdot`."""
    if ufunc.nout > 1:
        raise NotNative
    given = [array_like(b, item) for item in items]
    require_plain_stacks(b, given)
    try:
        dtypes = ufunc.resolve_dtypes((*(array.dtype for array in given), None))
    except TypeError:
        raise NotNative from None
    loop = Gufunc(ufunc, [supported(b, dtype) for dtype in dtypes], [x.ndim for x in given])
    operands = [
        views.in_memory(b, converted(b, array, dtype))
        for array, dtype in zip(given, loop.dtypes, strict=False)
    ]
    (result,), _ = loop.run(b, operands)
    return or_scalar(b, result)


def require_plain_stacks(b: Emitter, operands: Sequence[ArrayLike]) -> None:
    """Raise `NotNative` unless stacked operands are row-major, which makes the result so."""
    if not all(lazy.layout_of(b, array).is_row_major for array in operands if array.ndim > 2):
        raise NotNative


class Gufunc:
    """A generalised ufunc's C loop for given dtypes and ranks. Raises `NotNative` if none."""

    def __init__(
        self, ufunc: np.ufunc, dtypes: Sequence[np.dtype[Any]], ranks: Sequence[int]
    ) -> None:
        self._cores = core_dimensions(str(ufunc.signature))
        self._absent = absent_dimensions(self._cores, ranks)
        stacks = {rank - len(self._present(at)) for at, rank in enumerate(ranks)}
        name = loop_name(ufunc, dtypes)
        if name is None or not stacks <= {0, 1}:
            raise NotNative
        self.dtypes, self._name = dtypes, name

    def run(
        self,
        b: Emitter,
        operands: Sequence[Array],
        sizes: Mapping[str, Value] | None = None,
        *,
        can_fail: bool = False,
        overwrites: bool = False,
    ) -> tuple[list[Array], Value]:
        """The results, and whether the loop failed. `sizes` are those that no operand has."""
        known = {name: b.constant(1) for name in self._absent} | dict(sizes or {})
        stack = self._measure(b, operands, known)
        results = [
            lazy.allocate(b, [*stack, *(known[name] for name in self._present(at))], dtype)
            for at, dtype in list(enumerate(self.dtypes))[len(operands) :]
        ]
        arrays = [*operands, *results]
        names = dict.fromkeys(name for core in self._cores for name in core)
        dimensions = [*(stack or [b.constant(1)]), *(known[name] for name in names)]
        attributes: dict[str, Attribute] = {
            "function": self._name,
            "inputs": 0 if overwrites else len(operands),
            "dimensions": len(dimensions),
        }
        numbers = [*dimensions, *self._steps(b, arrays)]
        op = GufuncOp([*(array.value for array in arrays), *numbers], [I1] * can_fail, attributes)
        b.insert(op)
        return results, op.result if can_fail else b.boolean(False)

    def _present(self, at: int) -> list[str]:
        return [name for name in self._cores[at] if name not in self._absent]

    def _measure(
        self, b: Emitter, operands: Sequence[Array], known: dict[str, Value]
    ) -> list[Value]:
        """The shape of the stack. Adds the core dimensions to `known`, and checks them."""
        stacks: list[Item] = []
        for at, array in enumerate(operands):
            shape, core = b.shape(array), self._present(at)
            for name, size in zip(core, shape[len(shape) - len(core) :], strict=True):
                if (first := known.setdefault(name, size)) is not size:
                    message = f"operand {at} has size {{}} along a core dimension of size {{}}"
                    b.check(b.compare("eq", size, first), "ValueError", message, size, first)
            if len(shape) > len(core):
                stacks.append(Computed(array.dtype, shape[:1], lazy.reader(b, array)))
        return lazy.common_shape(b, stacks)

    def _steps(self, b: Emitter, arrays: Sequence[Array]) -> list[Value]:
        """The stride of each array along the stack, and then its strides along the core."""
        zero, outer, inner = b.constant(0), list[Value](), list[Value]()
        for at, array in enumerate(arrays):
            strides = [layouts.stride(b, array, axis) for axis in range(array.ndim)]
            if array.ndim > len(self._present(at)):
                repeats = b.compare("eq", b.shape(array)[0], 1)
                outer.append(b.select(repeats, zero, strides.pop(0)))
            else:
                outer.append(zero)
            inner += [zero if name in self._absent else strides.pop(0) for name in self._cores[at]]
        return outer + inner


def converted(b: Emitter, array: ArrayLike, dtype: np.dtype[Any]) -> ArrayLike:
    if array.dtype == dtype:
        return array
    return lazy.mapped(b, lambda x: casts.cast(b, x, kind_of(dtype)), [array], dtype)


def working_copy(b: Emitter, array: ArrayLike, dtype: np.dtype[Any]) -> Array:
    """A new row-major array with these elements, for a C loop to work on.

    A loop around a call whose arrays are all made beside it can go on threads.
    """
    result = lazy.allocate(b, b.shape(array), dtype)
    read = lazy.reader(b, converted(b, array, dtype))
    with unguarded_loops(b):
        lazy.fill(b, result, read)
    return result


@contextmanager
def unguarded_loops(b: Emitter) -> Iterator[None]:
    """Leave the loops built here as they are: beside a C loop's work, a copy needs no guard."""
    with b.aside() as block:
        yield
    for loop in (op for op in block.walk() if isinstance(op, scf.ForOp)):
        if not lazy.are_small([loop.upper]):
            loop.attributes[scf.UNGUARDED] = UNIT
    b.splice(block)


def or_scalar(b: Emitter, array: Array) -> Item:
    return array if array.ndim else elements.load(b, array, [])
