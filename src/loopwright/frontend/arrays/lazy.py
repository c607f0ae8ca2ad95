"""Array expressions whose elements are computed only by the loops that use them.

Shapes are checked when an expression is made, and computing an element never raises, so putting
it off changes nothing that can be seen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loopwright.frontend.arrays import elements, layouts
from loopwright.frontend.arrays.layouts import Layout
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Array, Item, LazyArray, Scalar
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.program import element_type
from loopwright.ir.types import array_type, pairs_type
from loopwright.runtime.boundary import SMALL_SIZES

Reader = Callable[[Sequence[Value]], Scalar]
ArrayLike = Array | LazyArray
#: Deeper expressions are cut in two, which bounds the recursion that reads an element.
_DEEPEST = 40
#: What a reduction adds to the depth of an expression, and the depth of a sum of products.
REDUCTION_DEPTH, CONTRACTION_DEPTH = 8, 16
#: Up to this depth, computing an element again costs less than storing the expression.
_SHALLOW = 3


@dataclass(eq=False)
class Computed(LazyArray):
    """An array expression, given by a function from indices to an element.

    `sources` are the arrays that `element` reads. Without a `layout`, it is row-major.
    """

    dtype: np.dtype[Any]
    shape: Sequence[Value]
    element: Reader
    sources: tuple[Value, ...] = ()
    layout: Layout | None = None
    #: The levels of operations in `element`, as a measure of its cost.
    depth: int = 1
    #: If given, two expressions with equal formulas have equal elements.
    formula: object = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def sizes(self, b: Emitter) -> list[Value]:
        return list(self.shape)

    def force(self, b: Emitter) -> Array:
        result = allocate(b, self.shape, self.dtype, self.layout)
        fill(b, result, self.element, order_of(b, self))
        return result


def allocate(
    b: Emitter, sizes: Sequence[Value], dtype: np.dtype[Any], layout: Layout | None = None
) -> Array:
    layout = layout or layouts.row_major(len(sizes))
    if layout.ranks:
        return _allocate_by_ranks(b, sizes, dtype, layout)
    axes, order = layout.all_axes(len(sizes)), _without_single_axes(layout.order, sizes)
    if dtype.kind != "c":
        return Array(b.empty(sizes, element_type(dtype), axes), dtype, order)
    pairs = b.empty([*sizes, b.constant(2)], element_type(dtype), (*axes, len(axes)))
    pairs.type = pairs_type(len(axes), element_type(dtype), axes[-1] if axes else None)
    return Array(pairs, dtype, order)


def _allocate_by_ranks(
    b: Emitter, sizes: Sequence[Value], dtype: np.dtype[Any], layout: Layout
) -> Array:
    strides = layouts.dense_strides(b, layout, sizes, dtype.itemsize)
    unit_axis = layout.order[-1] if layout.ends_fastest else None
    return restrided(b, allocate(b, sizes, dtype), sizes, strides, unit_axis, None)


def restrided(
    b: Emitter,
    array: Array,
    sizes: Sequence[Value],
    strides: Sequence[Value],
    unit_axis: int | None,
    order: Sequence[int] | None,
) -> Array:
    """A view from the first element of `array`, with these strides in bytes."""
    kept = None if order is None else _without_single_axes(order, sizes)
    is_complex = array.dtype.kind == "c"
    make = pairs_type if is_complex else array_type
    type_ = make(len(sizes), type_of(array.value).element, unit_axis)
    if is_complex:
        sizes, strides = [*sizes, b.constant(2)], [*strides, b.constant(array.dtype.itemsize // 2)]
    return Array(b.value("lw.restride", (array.value, *sizes, *strides), type_), array.dtype, kept)


def _without_single_axes(order: Sequence[int], sizes: Sequence[Value]) -> tuple[int, ...]:
    return tuple(axis for axis in order if integer_of(sizes[axis]) != 1)


def are_small(sizes: Sequence[Value]) -> bool:
    """Whether they are known when compiling, and few enough for loops over them to be unrolled."""
    return all((integer_of(size) or 0) in (1, *SMALL_SIZES) for size in sizes)


def is_shallow(array: ArrayLike) -> bool:
    """Whether it is an expression that is cheap to compute more than once."""
    return isinstance(array, Computed) and array.depth <= _SHALLOW


def layout_of(b: Emitter, array: ArrayLike) -> Layout:
    if isinstance(array, Array):
        return layouts.of_array(b, array)
    if isinstance(array, Computed) and array.layout:
        return array.layout
    return Layout(_without_single_axes(range(array.ndim), b.shape(array)))


def layout_of_copy(b: Emitter, array: ArrayLike) -> Layout:
    return layouts.of_copy(b, array) if isinstance(array, Array) else layout_of(b, array)


def layout_of_ufunc(b: Emitter, items: Sequence[Item]) -> Layout:
    arrays = [item for item in items if isinstance(item, Array | LazyArray)]
    operands = [(layout_of(b, array), b.shape(array)) for array in arrays]
    return layouts.of_ufunc(b, operands, max((array.ndim for array in arrays), default=0))


def order_of(b: Emitter, array: ArrayLike) -> tuple[int, ...]:
    """Its axes from the slowest in memory to the fastest, as far as its type tells."""
    return layout_of(b, array).all_axes(array.ndim)


def for_each(
    b: Emitter, sizes: Sequence[Value], order: Sequence[int], body: Callable[[list[Value]], None]
) -> None:
    indices = [b.constant(0)] * len(sizes)
    looped = [axis for axis in order if integer_of(sizes[axis]) != 1]

    def nest(depth: int) -> None:
        if depth == len(looped):
            body(list(indices))
            return

        def iteration(index: Value, _: list[Value]) -> None:
            indices[looped[depth]] = index
            nest(depth + 1)

        b.for_(0, sizes[looped[depth]], iteration)

    nest(0)


def fill(b: Emitter, target: Array, element: Reader, order: Sequence[int] = ()) -> None:
    def store(at: list[Value]) -> None:
        elements.store(b, target, at, element(at))

    for_each(b, b.shape(target), order or order_of(b, target), store)


def reader(b: Emitter, item: Item) -> Reader:
    if isinstance(item, Scalar):
        return lambda _: item
    if isinstance(item, Array):
        return lambda at: elements.load(b, item, at)
    assert isinstance(item, LazyArray), item
    return item.element if isinstance(item, Computed) else reader(b, item.force(b))


def formula_of(item: Item) -> object:
    """A key that is equal for items whose elements are known to be equal."""
    if isinstance(item, Array):
        return item.value, item.dtype
    if isinstance(item, Scalar):
        return item.kind, repr(item.constant), item.values, item.carrier
    return item.formula or item if isinstance(item, Computed) else item


def sources_of(*items: Item) -> tuple[Value, ...]:
    arrays = [item.value for item in items if isinstance(item, Array)]
    return (*arrays, *(v for item in items if isinstance(item, Computed) for v in item.sources))


def common_shape(b: Emitter, items: Sequence[Item], error: str = "ValueError") -> list[Value]:
    return broadcast(b, [b.shape(x) for x in items if isinstance(x, Array | LazyArray)], error)


def broadcast(b: Emitter, shapes: Sequence[list[Value]], error: str = "ValueError") -> list[Value]:
    """The shape to which these broadcast. That sizes differ at run time is taken as rare."""
    result = max([[], *shapes], key=len).copy()
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            other = result[axis]
            if integer_of(other) == 1:
                result[axis] = size
            elif size is not other and integer_of(size) != 1:
                differ, is_one = b.compare("ne", size, other), b.compare("eq", other, 1)
                fits = b.rarely(differ, b.either(is_one, b.compare("eq", size, 1)), 1)
                message = "operands could not be broadcast together: their sizes are {} and {}"
                b.check(fits, error, message, other, size)
                known = [each for each in (other, size) if integer_of(each) is not None]
                either = b.select(is_one, size, other)
                result[axis] = known[0] if known else b.rarely(differ, either, other)
    return result


def require_stretches(b: Emitter, item: ArrayLike, sizes: Sequence[Value]) -> None:
    """Raise unless `item` broadcasts to exactly `sizes`, leading axes of size 1 aside."""
    own = b.shape(item)
    padded = [b.constant(1)] * (len(own) - len(sizes)) + list(sizes)
    for size, wanted in zip(reversed(own), reversed(padded), strict=False):
        if size is not wanted and integer_of(size) != 1:
            fits = b.rarely(b.compare("ne", size, wanted), b.compare("eq", size, 1), 1)
            message = "could not broadcast an axis of size {} into one of size {}"
            b.check(fits, "ValueError", message, size, wanted)


def stretched(b: Emitter, item: Item, sizes: Sequence[Value]) -> tuple[Item, Reader]:
    """`item`, computed first if its elements would be needed many times, and how to read it."""
    if not isinstance(item, Array | LazyArray):
        return item, reader(b, item)
    own = b.shape(item)
    wanted = ([b.constant(1)] * len(own) + list(sizes))[len(sizes) :]

    def moving(shape: Sequence[Value]) -> int:
        return sum(integer_of(size) != 1 for size in shape)

    if isinstance(item, Computed) and (moving(own) < moving(sizes) or item.depth > _DEEPEST):
        item = item.force(b)
    read, zero = reader(b, item), b.constant(0)
    repeats = [None if x is y else b.compare("ne", x, y) for x, y in zip(own, wanted, strict=True)]

    def element(at: Sequence[Value]) -> Scalar:
        indices = ([zero] * len(own) + list(at))[len(at) :]
        return read(
            [
                zero if integer_of(size) == 1 else b.rarely(rare, zero, index) if rare else index
                for size, rare, index in zip(own, repeats, indices, strict=True)
            ]
        )

    return item, element


def mapped(
    b: Emitter, function: Callable[..., Scalar], items: Sequence[Item], dtype: np.dtype[Any]
) -> Computed:
    """`function` of the broadcast items, element by element."""
    sizes, location = common_shape(b, items), b.location
    kept, readers = zip(*(stretched(b, item, sizes) for item in items), strict=True)

    def element(at: Sequence[Value]) -> Scalar:
        with b.at(location):
            return function(*(read(at) for read in readers))

    depth = 1 + max((item.depth for item in kept if isinstance(item, Computed)), default=0)
    return Computed(dtype, sizes, element, sources_of(*kept), layout_of_ufunc(b, kept), depth)


def or_scalar(array: Computed) -> Item:
    """`array`, or its only element if it has no axes, as NumPy's functions give it."""
    return array if array.ndim else array.element([])
