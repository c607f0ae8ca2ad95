"""Products of matrices and vectors.

Those with a vector or a small matrix are bound by memory, so they are loops, and fuse.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from loopwright.frontend.arrays import lazy, reshaping, ufuncs, views
from loopwright.frontend.arrays.arguments import array_like, kind_of
from loopwright.frontend.arrays.lazy import ArrayLike, Computed
from loopwright.frontend.arrays.reductions import total
from loopwright.frontend.interop import callouts
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import Array, Item, Scalar, is_array
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf

#: Up to this many multiplications, a product of float matrices is quicker than BLAS.
_SMALL_PRODUCT = 2048
#: The same for each of a stack of them, whose loops are too short for vectors.
_SMALL_ITEM = 216


@implements(np.matmul)
def matmul(b: Emitter, x1: Item, x2: Item, /) -> Item:
    if isinstance(x1, Scalar) and isinstance(x2, Scalar):
        b.fail("TypeError", "unsupported operand types for @")
    if not (is_array(x1) and is_array(x2)):
        if isinstance(x1, Scalar) or isinstance(x2, Scalar):
            b.fail("ValueError", "matmul: an operand does not have enough dimensions")
        return callouts.call_out(b, np.matmul, [x1, x2], {})
    left, right = array_like(b, x1), array_like(b, x2)
    if not (left.ndim and right.ndim):
        b.fail("ValueError", "matmul: an operand does not have enough dimensions")
    if {left.ndim, right.ndim} in ({3}, {2, 3}):
        return _stacked(b, views.in_memory(b, left), views.in_memory(b, right))
    if max(left.ndim, right.ndim) > 2:
        return ufuncs.apply(b, np.matmul, [left, right])
    # What is read many times is computed once.
    left = views.in_memory(b, left) if right.ndim == 2 else left
    right = views.in_memory(b, right) if left.ndim == 2 else right
    inner, other = b.shape(left)[-1], b.shape(right)[0]
    message = "matmul: the inner sizes differ ({} and {})"
    b.check(b.compare("eq", inner, other), "ValueError", message, inner, other)
    product = _as_loops(b, left, right)
    if (
        product.ndim < 2
        or product.dtype.kind not in "fc"
        or lazy.are_small([inner, product.shape[-1]])
    ):
        return lazy.or_scalar(product)

    def small() -> Item:
        with b.aside() as block:
            result = product.force(b)
        for loop in (op for op in block.walk() if isinstance(op, scf.ForOp)):
            loop.attributes = {} if lazy.are_small([loop.upper]) else {scf.PLAIN: UNIT}
        b.splice(block)
        return result

    work = b.mul(b.mul(product.shape[0], product.shape[1]), inner)
    is_small = b.compare("ule", work, _SMALL_PRODUCT)
    return choose(b, is_small, small, lambda: ufuncs.apply(b, np.matmul, [left, right]))


def _stacked(b: Emitter, left: Array, right: Array) -> Item:
    """`matmul` of stacks. Small matrices use loops, since a call of BLAS for each costs more."""

    def by_numpy() -> Item:
        return ufuncs.apply(b, np.matmul, [left, right])

    if not all(lazy.layout_of(b, each).is_row_major for each in (left, right)):
        return by_numpy()
    (*stack, rows, inner), (*others, other, columns) = b.shape(left), b.shape(right)
    count, work = (stack + others)[0], b.mul(b.mul(rows, inner), columns)
    tests = [b.compare("eq", inner, other), b.compare("eq", count, (stack + others)[-1])]
    tests += [b.compare("ule", size, _SMALL_ITEM) for size in (rows, inner, columns, work)]

    def in_loops() -> Item:
        result = lazy.allocate(b, [count, rows, columns], np.result_type(left.dtype, right.dtype))

        def one(at: Value, _: list[Value]) -> None:
            x, y, target = (_item(b, each, at) for each in (left, right, result))
            lazy.fill(b, target, _as_loops(b, x, y, pairwise=False).element)

        b.for_(0, count, one).induction_variable.name = "matrix"
        return result

    return choose(b, b.all_of(tests), in_loops, by_numpy)


def _item(b: Emitter, stack: Array, at: Value) -> Array:
    if stack.ndim == 2:
        return stack
    return views.view(b, stack, views.whole_axes(b, stack)[1:], [at, *[b.constant(0)] * 2])


def _as_loops(b: Emitter, left: ArrayLike, right: ArrayLike, pairwise: bool = True) -> Computed:
    dtype, rows = np.result_type(left.dtype, right.dtype), left.ndim - 1
    kind, location = kind_of(dtype), b.location
    read_left, read_right = lazy.reader(b, left), lazy.reader(b, right)
    dense = lazy.order_of(b, left)[-1] == rows and lazy.order_of(b, right)[-1] == 0

    def element(at: Sequence[Value]) -> Scalar:
        def term(inner: list[Value]) -> Scalar:
            factors = read_left([*at[:rows], *inner]), read_right([*inner, *at[rows:]])
            return arithmetic.binary(b, "*", *(casts.cast(b, x, kind) for x in factors))

        with b.at(location):
            return total(b, b.shape(left)[-1:], term, kind, dense and pairwise)

    sizes = [*b.shape(left)[:-1], *b.shape(right)[1:]]
    return Computed(
        dtype, sizes, element, lazy.sources_of(left, right), depth=lazy.CONTRACTION_DEPTH
    )


@implements(np.dot, method="dot")
def _dot(b: Emitter, x: Item, y: Item, /) -> Item:
    left, right = array_like(b, x), array_like(b, y)
    if not (0 < left.ndim <= 2 and 0 < right.ndim <= 2):
        raise NotNative
    return matmul(b, left, right)


@implements(np.outer)
def _outer(b: Emitter, x: Item, y: Item, /) -> Item:
    vectors = [v if isinstance(v, Array) and v.ndim == 1 else reshaping.ravel(b, v) for v in (x, y)]
    return ufuncs.outer(b, np.multiply, *vectors)
