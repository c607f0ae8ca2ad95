"""`min`, `max`, `argmin` and `argmax`, along any axes.

A float is compared by a *key*: an integer in the same order, at one end of which are the NaNs.
Processors find the largest integer several times faster than the largest float or NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from loopwright.frontend.arrays import layouts, lazy, reshaping, views
from loopwright.frontend.arrays.arguments import array_like, kind_of
from loopwright.frontend.arrays.elementwise import held_constant
from loopwright.frontend.arrays.gufuncs import unguarded_loops
from loopwright.frontend.arrays.reductions import Reduction, Step, fold
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category, is_complex, is_float, limits
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    Array,
    FixedSequence,
    Item,
    Scalar,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.memref import type_of

#: A search finds the best element of each block in vectors, and then its place in the best block.
_BLOCK = 256

_Key = Callable[[list[Value]], Scalar]


class _Order:
    """The keys of one type of number. The least or else the greatest is the best."""

    def __init__(self, b: Emitter, kind: type, least: bool) -> None:
        if is_complex(kind):
            raise NotNative
        self._b, self._kind, self._least = b, kind, least
        self.key_kind = kind_of(np.dtype(f"i{np.dtype(kind).itemsize}")) if is_float(kind) else kind
        self._sign = "s" if category(self.key_kind) == "i" else "u"
        self.worst, self._best = (
            Scalar.literal(self.key_kind(limits(self.key_kind)[end])) for end in (least, not least)
        )

    def key(self, x: Scalar, zeros_tie: bool = False) -> Scalar:
        b, value = self._b, self._b.single(x)
        if not is_float(self._kind):
            return x
        best, signless = b.single(self._best), b.binary("addf", value, 0.0) if zeros_tie else value
        bits = self._flipped(b.value("arith.bitcast", [signless], best.type))
        return Scalar.of(self.key_kind, b.select(b.compare("uno", value, value), best, bits))

    def number(self, key: Scalar) -> Scalar:
        if not is_float(self._kind):
            return key
        type_ = self._b.single(Scalar.literal(self._kind(0))).type
        bits = self._flipped(self._b.single(key))
        return Scalar.of(self._kind, self._b.value("arith.bitcast", [bits], type_))

    def _flipped(self, bits: Value) -> Value:
        """Invert the magnitude bits of a negative float, so that integer order is float order."""
        b, width = self._b, 8 * np.dtype(self._kind).itemsize
        return b.binary("xori", bits, b.binary("shrui", b.binary("shrsi", bits, width - 1), 1))

    def better(self, first: Scalar, second: Scalar) -> Scalar:
        name = f"{'min' if self._least else 'max'}{self._sign}i"
        return Scalar.of(self.key_kind, self._b.binary(name, *map(self._b.single, (first, second))))

    def beats(self, key: Value, other: Value) -> Value:
        return self._b.compare(self._sign + ("lt" if self._least else "gt"), key, other)


def _extreme(
    b: Emitter, a: Item, axis: Item = NONE, out: Item = NONE, keepdims: Item = FALSE, *, least: bool
) -> Item:
    r = Reduction(b, a, axis, out, keepdims)
    order = _Order(b, kind_of(r.array.dtype), least)
    r.require_elements("minimum" if least else "maximum")

    def compute(term: lazy.Reader) -> Scalar:
        best = order.number(
            fold(b, r.sizes, lambda at: order.key(term(at)), order.worst, order.better)
        )
        is_active = b.unit.is_differentiated and is_float(best.kind)
        return _shared_by_ties(b, best, r.sizes, term) if is_active else best

    return r.result(r.array.dtype, compute)


def _shared_by_ties(b: Emitter, best: Scalar, sizes: list[Value], term: lazy.Reader) -> Scalar:
    """The extreme, with the derivatives of the mean of the elements that equal it."""
    value = held_constant(b, b.single(best))

    def over_ties(part: Callable[[Value], Value]) -> Value:
        def if_tied(at: list[Value]) -> Scalar:
            x = b.single(term(at))
            return Scalar.of(best.kind, b.select(b.compare("oeq", x, value), part(x), 0.0))

        zero = Scalar.literal(best.kind(0))
        return b.single(fold(b, sizes, if_tied, zero, partial(arithmetic.binary, b, "+")))

    one = b.constant(1.0, value.type)
    mean = b.binary("divf", over_ties(lambda x: x), over_ties(lambda _: one))
    return Scalar.of(best.kind, b.derived(value, mean))


implements(np.min, np.amin, method="min")(partial(_extreme, least=True))
implements(np.max, np.amax, method="max")(partial(_extreme, least=False))


def _arg_extreme(
    b: Emitter, a: Item, axis: Item = NONE, out: Item = NONE, *, keepdims: Item = FALSE, least: bool
) -> Item:
    """`argmin` or `argmax`. The first of equal elements wins, and a NaN beats all numbers."""
    if isinstance(axis, FixedSequence):
        raise NotNative
    array = array_like(b, a)
    is_long = array.ndim > 0 and not lazy.are_small(b.shape(array)[-1:])
    is_blocked = is_long and keepdims is FALSE and (array.ndim == 1 or is_none(axis))
    # A costly expression is stored first, since the search cannot use threads.
    if is_blocked and not (lazy.is_shallow(array) and array.ndim == 1):
        array = views.in_memory(b, array)
    if is_blocked and isinstance(array, Array) and array.ndim > 1:
        array = array_like(b, reshaping.ravel(b, array))
    is_blocked = is_blocked and not (
        isinstance(array, Array) and type_of(array.value).row_axis is None
    )
    r = Reduction(b, array, axis, out, keepdims)
    order = _Order(b, kind_of(array.dtype), least)
    r.require_elements("argmin" if least else "argmax")
    r.axes.sort()
    r.layout = layouts.row_major(array.ndim)
    sizes = [r.shape[each] for each in r.axes]

    def compute(term: lazy.Reader) -> Scalar:
        def key(at: list[Value]) -> Scalar:
            return order.key(term(at), zeros_tie=True)

        place = (
            _by_blocks(b, order, key, sizes[0])
            if is_blocked
            else _first_best(b, order, key, sizes)[1]
        )
        return casts.cast(b, Scalar.of(int, place), np.int64)

    return r.result(np.dtype(int), compute)


def _first_best(b: Emitter, order: _Order, key: _Key, sizes: list[Value]) -> list[Value]:
    """The best key of a nest, and its number in row-major order."""

    def nest(at: list[Value], flat: Value, carried: list[Value]) -> list[Value]:
        if len(at) < len(sizes):
            size = sizes[len(at)]
            loop = b.for_(
                0, size, lambda i, c: nest([*at, i], b.add(b.mul(flat, size), i), c), carried
            )
            return loop.results
        (best, place), x = carried, b.single(key(at))
        beats = order.beats(x, best)
        return [b.select(beats, x, best), b.select(beats, flat, place)]

    return nest([], b.constant(0), [b.single(order.worst), b.constant(0)])


def _by_blocks(b: Emitter, order: _Order, key: _Key, size: Value) -> Value:
    def over(block: Value, term: _Key, start: Scalar, step: Step) -> Scalar:
        first = b.mul(block, _BLOCK)
        count = b.binary("minsi", b.sub(size, first), _BLOCK)
        return fold(b, [count], lambda at: term([b.add(first, at[0])]), start, step)

    def place_if_best(at: list[Value]) -> Scalar:
        return Scalar.of(int, b.select(b.compare("eq", b.single(key(at)), best), at[0], size))

    def earlier(first: Scalar, second: Scalar) -> Scalar:
        return Scalar.of(int, b.binary("minsi", b.single(first), b.single(second)))

    with unguarded_loops(b):
        blocks = b.binary("shrui", b.add(size, _BLOCK - 1), _BLOCK.bit_length() - 1)
        best, block = _first_best(
            b, order, lambda at: over(at[0], key, order.worst, order.better), [blocks]
        )
        return b.single(over(block, place_if_best, Scalar.of(int, size), earlier))


implements(np.argmin, method="argmin")(partial(_arg_extreme, least=True))
implements(np.argmax, method="argmax")(partial(_arg_extreme, least=False))
