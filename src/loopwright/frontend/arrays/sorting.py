"""`sort` and `argsort`, by each dtype's own C function, which alone gives NumPy's order of ties."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from loopwright.frontend.arrays import elements, lazy, reshaping, views
from loopwright.frontend.arrays.arguments import array_like, stored
from loopwright.frontend.arrays.gufuncs import unguarded_loops, working_copy
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    Scalar,
    integer_constant,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.dialects.c_loops import SortOp
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.interfaces import View
from loopwright.ir.patterns import origin_of
from loopwright.runtime.c_loops import sort_name

_LAST = Scalar.literal(-1)
_INDICES = np.dtype(np.intp)
_KINDS = {None: "quicksort", "quicksort": "quicksort", "stable": "stable", "mergesort": "stable"}


@implements(np.sort)
def _sort(
    b: Emitter, a: Item, axis: Item = _LAST, kind: Item = NONE, *, stable: Item = NONE
) -> Item:
    array, along = _operand(b, a, axis)
    name = _function("sort", array, kind, stable)
    if array.ndim == 1:
        return _sorted(b, name, array)
    result = lazy.allocate(b, b.shape(array), array.dtype, lazy.layout_of_copy(b, array))
    _for_each_vector(b, array, along, result, lambda vector: _sorted(b, name, vector))
    return result


@implements(method="sort")
def _sort_in_place(
    b: Emitter, a: Item, /, axis: Item = _LAST, kind: Item = NONE, *, stable: Item = NONE
) -> Item:
    if isinstance(a, Scalar) or is_none(axis):
        raise NotNative
    array, along = _operand(b, a, axis)
    name = _function("sort", array, kind, stable)
    elements.require_writable(b, array)
    b.writes += 1
    is_dense = array.dtype.kind != "c" and type_of(array.value).unit_axis == 0
    # A row is copied all the same, so that a loop over rows can go on threads.
    is_own = isinstance(origin_of(array.value).op, lw.EmptyOp) or b.is_trusted
    if array.ndim == 1 and is_dense and (is_own or not isinstance(array.value.op, View)):
        _run(b, name, [array])
    else:
        _for_each_vector(b, array, along, array, lambda vector: _sorted(b, name, vector))
    return NONE


@implements(np.argsort, method="argsort")
def _argsort(
    b: Emitter, a: Item, axis: Item = _LAST, kind: Item = NONE, *, stable: Item = NONE
) -> Item:
    array, along = _operand(b, a, axis)
    name = _function("argsort", array, kind, stable)

    def order(vector: ArrayLike) -> Array:
        keys = working_copy(b, vector, vector.dtype)
        positions = Computed(
            _INDICES, b.shape(vector), lambda at: casts.cast(b, Scalar.of(int, *at), np.intp)
        )
        indices = working_copy(b, positions, _INDICES)
        _run(b, name, [keys, indices])
        return indices

    if array.ndim == 1:
        return order(array)
    result = lazy.allocate(b, b.shape(array), _INDICES)
    _for_each_vector(b, array, along, result, order)
    return result


def _operand(b: Emitter, a: Item, axis: Item) -> tuple[Array, int]:
    if is_none(axis):
        return stored(b, reshaping.ravel(b, a)), 0
    array, along = array_like(b, a), integer_constant(axis)
    if array.ndim == 0 or along is None or not -array.ndim <= along < array.ndim:
        raise NotNative
    return views.in_memory(b, array), along % array.ndim


def _function(how: str, array: ArrayLike, kind: Item, stable: Item) -> str:
    if isinstance(stable, Scalar) and stable.constant is not None and is_none(kind):
        kind, stable = Constant("stable" if stable.constant else None), NONE
    is_known = isinstance(kind, Constant) and isinstance(kind.value, str | None) and is_none(stable)
    algorithm = _KINDS.get(kind.value) if is_known and isinstance(kind, Constant) else None
    if not algorithm or (name := sort_name(how, array.dtype, algorithm)) is None:
        raise NotNative
    return name


def _run(b: Emitter, name: str, arrays: Sequence[Array]) -> None:
    operands = [*(array.value for array in arrays), *b.shape(arrays[0])]
    b.insert(SortOp(operands, (), {"function": name, "inputs": len(arrays) - 1}))


def _sorted(b: Emitter, name: str, vector: ArrayLike) -> Array:
    result = working_copy(b, vector, vector.dtype)
    _run(b, name, [result])
    return result


def _for_each_vector(
    b: Emitter, array: ArrayLike, axis: int, target: Array, work: Callable[[ArrayLike], Array]
) -> None:
    """Store `work(vector)` in `target`, for each vector of `array` that lies along `axis`."""
    shape, read = b.shape(array), lazy.reader(b, array)

    def one(others: list[Value]) -> None:
        def place(at: Sequence[Value]) -> list[Value]:
            return [*others[:axis], *at, *others[axis + 1 :]]

        done = work(Computed(array.dtype, [shape[axis]], lambda at: read(place(at))))
        with unguarded_loops(b):
            lazy.for_each(
                b,
                [shape[axis]],
                [0],
                lambda at: elements.store(b, target, place(at), elements.load(b, done, at)),
            )

    lazy.for_each(b, shape, [each for each in lazy.order_of(b, target) if each != axis], one)
