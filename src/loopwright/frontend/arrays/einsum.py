"""`np.einsum` with a constant string: a sum of products for each element of the result."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from loopwright.frontend.arrays import layouts, lazy
from loopwright.frontend.arrays.arguments import kind_of, stored
from loopwright.frontend.arrays.lazy import Computed
from loopwright.frontend.arrays.reductions import total
from loopwright.frontend.interop.subscripts import parse_subscripts
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import Array, Constant, Item, Scalar
from loopwright.ir.core import Value


@implements(np.einsum)
def _einsum(b: Emitter, subscripts: Item, /, *operands: Item) -> Item:
    arrays = [stored(b, operand) for operand in operands]
    text = subscripts.value if isinstance(subscripts, Constant) else None
    parsed = parse_subscripts(text, [array.ndim for array in arrays])
    if parsed is None or any(array.order is None for array in arrays):
        raise NotNative
    inputs, output = parsed
    summed = sorted({label for labels in inputs for label in labels} - set(output))
    if len(arrays) == 1 and not summed:
        raise NotNative  # The result is a view.
    dtype, location = np.result_type(*(array.dtype for array in arrays)), b.location
    kind, labels = kind_of(dtype), [*output, *summed]
    sizes = _sizes(b, arrays, inputs)
    readers = [
        lazy.stretched(b, array, [sizes[label] for label in own])[1]
        for array, own in zip(arrays, inputs, strict=True)
    ]
    orders = [
        [labels.index(own[axis]) for axis in array.order or ()]
        for array, own in zip(arrays, inputs, strict=True)
    ]
    order = layouts.agreed_order(b, range(len(labels)), orders)
    inner = [labels[axis] for axis in order if axis >= len(output)]

    def element(at: Sequence[Value]) -> Scalar:
        def term(rest: list[Value]) -> Scalar:
            index = dict(zip([*output, *inner], [*at, *rest], strict=True))
            pairs = zip(readers, inputs, strict=True)
            factors = [
                casts.cast(b, read([index[each] for each in own]), kind) for read, own in pairs
            ]
            return reduce(partial(arithmetic.binary, b, "*"), factors)

        with b.at(location):
            is_dense = bool(inner) and order[-1] >= len(output)
            return total(b, [sizes[label] for label in inner], term, kind, is_dense)

    layout = layouts.Layout(tuple(axis for axis in order if axis < len(output)))
    shape, sources = [sizes[label] for label in output], lazy.sources_of(*arrays)
    return lazy.or_scalar(
        Computed(dtype, shape, element, sources, layout, depth=lazy.CONTRACTION_DEPTH)
    )


def _sizes(b: Emitter, arrays: Sequence[Array], inputs: Sequence[str]) -> dict[str, Value]:
    """A label's axes broadcast between operands, and must be equal within one."""
    axes: dict[str, list[Item]] = {}
    for array, labels in zip(arrays, inputs, strict=True):
        own: dict[str, Value] = {}
        for label, size in zip(labels, b.shape(array), strict=True):
            is_same = b.compare("eq", size, own.setdefault(label, size))
            b.ensure(is_same, "ValueError", "the axes of a repeated subscript differ in size")
            axes.setdefault(label, []).append(Computed(array.dtype, [size], lazy.reader(b, array)))
    return {label: lazy.common_shape(b, items)[0] for label, items in axes.items()}
