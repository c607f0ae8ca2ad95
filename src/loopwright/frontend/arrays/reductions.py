"""Sums, products and their kin, along any axes. Each element of the result is a small loop nest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.arrays import layouts, lazy, masks
from loopwright.frontend.arrays.arguments import (
    Dtype,
    array_like,
    axes_of,
    constant,
    dtype_of,
    kind_of,
)
from loopwright.frontend.arrays.lazy import ArrayLike, Computed, are_small
from loopwright.frontend.interop.operands import summed
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_inexact
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import FALSE, NONE, Item, Scalar, is_none
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw, scf

Step = Callable[[Scalar, Scalar], Scalar]
#: The first block that `any` and `all` look at, and by what factor each exceeds the last.
_FIRST_ROWS, _FIRST_ELEMENTS, _GROWTH = 4, 256, 8


def fold(
    b: Emitter,
    sizes: Sequence[Value],
    term: Callable[[list[Value]], Scalar],
    start: Scalar,
    step: Step,
    pairwise: bool = False,
) -> Scalar:
    """Combine `term(indices)` over a nest. A pairwise nest adds up the sums of its rows."""

    def nest(at: list[Value], total: Scalar) -> Scalar:
        if len(at) == len(sizes):
            return step(total, term(at))

        def iteration(index: Value, carried: list[Value]) -> Sequence[Value]:
            so_far = Scalar.of(start.kind, *carried)
            if pairwise and len(at) + 1 < len(sizes):
                return b.parts(step(so_far, nest([*at, index], start)))
            return b.parts(nest([*at, index], so_far))

        loop = b.for_(0, sizes[len(at)], iteration, b.parts(total))
        if pairwise:
            loop.attributes[scf.PAIRWISE] = UNIT
        return Scalar.of(start.kind, *loop.results)

    return nest([], start)


def total(
    b: Emitter,
    sizes: Sequence[Value],
    term: Callable[[list[Value]], Scalar],
    kind: type,
    dense: bool,
) -> Scalar:
    """A sum of type `kind`. Like NumPy's, it is pairwise only if it runs along memory."""
    wide = {np.float32: np.float64, np.complex64: np.complex128}.get(kind, kind)
    add = partial(arithmetic.binary, b, "+")
    pairwise = dense and is_inexact(kind) and not are_small(sizes)

    def widened(at: list[Value]) -> Scalar:
        return casts.cast(b, casts.cast(b, term(at), kind), wide)

    return casts.cast(b, fold(b, sizes, widened, Scalar.literal(wide(0)), add, pairwise), kind)


class Reduction:
    """The arguments of a reduction. `axes` are the reduced ones, in the order of memory."""

    def __init__(self, b: Emitter, a: Item, axis: Item, out: Item, keepdims: Item) -> None:
        self.b, self.array = b, array_like(b, a)
        if not is_none(out):
            raise NotNative
        chosen, order = axes_of(b, axis, self.array.ndim), lazy.order_of(b, self.array)
        self.axes = [each for each in order if each in chosen]
        self.is_dense = bool(order) and order[-1] in chosen
        self.keepdims = bool(constant(b, keepdims, "keepdims"))
        self.shape = b.shape(self.array)
        self.sizes = [self.shape[each] for each in self.axes]
        self.layout = lazy.layout_of_ufunc(b, [self.array])

    @property
    def count(self) -> Value:
        return self.b.product(self.sizes)

    def require_elements(self, name: str) -> None:
        for size in self.sizes:
            message = f"zero-size array to the reduction {name}, which has no identity"
            self.b.check(self.b.compare("ne", size, 0), "ValueError", message)

    def result(self, dtype: Dtype, compute: Callable[[lazy.Reader], Scalar]) -> Item:
        """`compute(term)` gives one element, from the terms at the reduced indices."""
        b, read, location = self.b, lazy.reader(self.b, self.array), self.b.location
        shown = [at for at in range(self.array.ndim) if self.keepdims or at not in self.axes]

        def element(at: Sequence[Value]) -> Scalar:
            def term(inner: Sequence[Value]) -> Scalar:
                indices = dict(zip(shown, at, strict=True)) | dict(
                    zip(self.axes, inner, strict=True)
                )
                return read([indices[axis] for axis in range(self.array.ndim)])

            with b.at(location):
                return compute(term)

        sizes = [b.constant(1) if at in self.axes else self.shape[at] for at in shown]
        places = {at: place for place, at in enumerate(shown) if at not in self.axes}
        layout = layouts.rearranged(b, self.layout, places)
        depth = getattr(self.array, "depth", 0) + lazy.REDUCTION_DEPTH
        return lazy.or_scalar(
            Computed(dtype, sizes, element, lazy.sources_of(self.array), layout, depth)
        )


def accumulator(b: Emitter, array: ArrayLike, dtype: Item) -> Dtype:
    return dtype_of(b, dtype, summed(array.dtype))


@implements(np.sum, method="sum")
def sum_(
    b: Emitter,
    a: Item,
    axis: Item = NONE,
    dtype: Item = NONE,
    out: Item = NONE,
    keepdims: Item = FALSE,
) -> Item:
    r = Reduction(b, masks.padded(b, a, axis, keepdims), axis, out, keepdims)
    type_ = accumulator(b, r.array, dtype)
    return r.result(type_, lambda term: total(b, r.sizes, term, kind_of(type_), r.is_dense))


def _folded(r: Reduction, start: Any, step: Step) -> Item:
    b, first = r.b, Scalar.literal(start)

    def compute(term: lazy.Reader) -> Scalar:
        return fold(b, r.sizes, lambda at: casts.cast(b, term(at), first.kind), first, step)

    return r.result(np.dtype(first.kind), compute)


@implements(np.prod, method="prod")
def _product(
    b: Emitter,
    a: Item,
    axis: Item = NONE,
    dtype: Item = NONE,
    out: Item = NONE,
    keepdims: Item = FALSE,
) -> Item:
    r = Reduction(b, a, axis, out, keepdims)
    return _folded(r, accumulator(b, r.array, dtype).type(1), partial(arithmetic.binary, b, "*"))


def _logical(
    b: Emitter, a: Item, axis: Item = NONE, out: Item = NONE, keepdims: Item = FALSE, *, op: str
) -> Item:
    r = Reduction(b, a, axis, out, keepdims)
    start, step = np.bool_(op == "&"), partial(arithmetic.binary, b, op)
    if len(r.axes) < r.array.ndim or are_small(r.sizes):
        return _folded(r, start, step)
    return r.result(np.dtype(bool), partial(_until_settled, r, Scalar.literal(start), step))


def _until_settled(r: Reduction, start: Scalar, step: Step, term: lazy.Reader) -> Scalar:
    """`any` or `all` with an early exit, over ever longer blocks of the outermost axis."""
    b, (length, *inner) = r.b, r.sizes

    def goes_on(state: list[Value]) -> Value:
        is_open = b.compare("eq", state[2], b.single(start))
        return b.all_of([b.compare("slt", state[0], length), is_open])

    def block(state: list[Value]) -> list[Value]:
        first, size, _ = state
        count = b.binary("minsi", size, b.sub(length, first))

        def shifted(at: list[Value]) -> Scalar:
            return casts.cast(b, term([b.add(first, at[0]), *at[1:]]), np.bool_)

        answer = fold(b, [count, *inner], shifted, start, step)
        return [b.add(first, count), b.mul(count, _GROWTH), b.single(answer)]

    size = b.constant(_FIRST_ROWS if inner else _FIRST_ELEMENTS)
    loop = b.while_([b.constant(0), size, b.single(start)], goes_on, block)
    loop.attributes |= {scf.FINITE: UNIT, lw.LIBRARY: UNIT}
    return Scalar.of(np.bool_, loop.results[2])


implements(np.any, method="any")(partial(_logical, op="|"))
implements(np.all, method="all")(partial(_logical, op="&"))
