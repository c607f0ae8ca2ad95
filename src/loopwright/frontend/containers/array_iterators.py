"""`np.ndindex`, `np.ndenumerate` and `.flat`. A loop over one is a nest of counted loops."""

from __future__ import annotations

from typing import NoReturn

import numpy as np

from loopwright.frontend.arrays import elements, reshaping
from loopwright.frontend.arrays.arguments import shape_of, stored
from loopwright.frontend.containers.iterators import Iterator, IteratorType
from loopwright.frontend.types import casts, iteration, operations
from loopwright.frontend.types.aggregates import WrapperType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Iteration
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import Array, Flat, Item, Scalar, Tuple, is_number
from loopwright.ir.core import Value


class Indices(Iterator):
    """An `np.ndindex`. The items are the sizes."""


class IndexedElements(Iterator):
    """An `np.ndenumerate`. The item is the array."""


def _array_of(item: Item) -> Array:
    (array,) = item.parts
    assert isinstance(array, Array)
    return array


class IndicesType(IteratorType, of=Indices, python=np.ndindex):
    def iterate(self, b: Emitter, item: Indices) -> Iteration:
        return iteration.nest(
            b, [b.single(casts.as_int(b, size)) for size in item.items], Tuple.of_ints
        )


class IndexedElementsType(IteratorType, WrapperType, of=IndexedElements, python=np.ndenumerate):
    def iterate(self, b: Emitter, item: IndexedElements) -> Iteration:
        array = _array_of(item)
        return iteration.nest(
            b, b.shape(array), lambda at: Tuple((Tuple.of_ints(at), elements.load(b, array, at)))
        )


class FlatType(IteratorType, WrapperType, of=Flat, python=np.flatiter):
    def iterate(self, b: Emitter, item: Flat) -> Iteration:
        array = _array_of(item)
        return iteration.nest(b, b.shape(array), lambda at: elements.load(b, array, at))

    def length(self, b: Emitter, item: Flat) -> Scalar:
        return Scalar.of(int, b.product(b.shape(_array_of(item))))

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> NoReturn:
        b.refuse(f"`{op}` on `.flat` is not supported", "use `.ravel()`")

    def _place(self, b: Emitter, item: Flat, key: Item) -> list[Value]:
        index = b.single(casts.as_int(b, key, "IndexError"))
        at = elements.position(b, index, b.single(self.length(b, item)), 0)
        return iteration.unravelled(b, at, b.shape(_array_of(item)))

    def subscript(self, b: Emitter, item: Flat, key: Item) -> Item:
        if is_number(key):
            return elements.load(b, _array_of(item), self._place(b, item, key))
        part = operations.subscript(b, reshaping.flattened(b, _array_of(item)), key)
        return operations.call_method(b, part, "copy", [], {})

    def store(self, b: Emitter, item: Flat, key: Item, value: Item) -> None:
        if not (is_number(key) and is_number(value)):
            b.refuse("Only one element at a time can be assigned through `.flat`", "use `np.put`")
        operations.store(b, _array_of(item), Tuple.of_ints(self._place(b, item, key)), value)


@implements(np.ndindex)
def _ndindex(b: Emitter, *shape: Item) -> Item:
    is_whole = len(shape) == 1 and isinstance(shape[0], Tuple)
    return Indices(Tuple.of_ints(shape_of(b, shape[0] if is_whole else Tuple(shape))).items)


@implements(np.ndenumerate)
def _ndenumerate(b: Emitter, arr: Item) -> Item:
    return IndexedElements((stored(b, arr),))
