"""Which elements a slice takes. That a bound is cut back to the axis is taken as rare."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.frontend.arrays import elements
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch_unless_number
from loopwright.frontend.types.values import (
    Item,
    Scalar,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of


def sliced(b: Emitter, bounds: Sequence[Item], size: Value) -> tuple[Value, Value, Value]:
    """The first index, the length and the step."""
    step = _number(b, bounds[2], b.constant(1), lambda value: value)
    known = integer_of(step)
    if not known:
        b.check(b.compare("ne", step, 0), "ValueError", "slice step cannot be zero")
    if known is not None and known > 0:
        first, last = low, high = b.constant(0), size
    elif known is not None:
        last, first = low, high = b.constant(-1), b.sub(size, 1)
    else:
        rises = b.compare("sgt", step, 0)
        low, high = b.select(rises, 0, -1), b.select(rises, size, b.sub(size, 1))
        first, last = b.select(rises, low, high), b.select(rises, high, low)

    def clamped(bound: Value) -> Value:
        at, literal = elements.wrapped(b, bound, size), integer_of(bound)
        if literal is None or literal < 0:
            at = b.rarely(b.compare("slt", at, low), low, at)
        if literal is None or literal > 0 or (literal == 0 and integer_of(low) != 0):
            at = b.rarely(b.compare("sgt", at, high), high, at)
        return at

    start, stop = _number(b, bounds[0], first, clamped), _number(b, bounds[1], last, clamped)
    if known in (1, -1):
        if is_none(bounds[0]) and is_none(bounds[1]):
            return start, size, step
        length = b.sub(stop, start) if known == 1 else b.sub(start, stop)
        return start, b.rarely(b.compare("slt", length, 0), 0, length), step
    return start, b.range_length(start, stop, step), step


def _number(b: Emitter, bound: Item, default: Value, finish: Callable[[Value], Value]) -> Value:
    def one(member: Item) -> Item:
        return Scalar.of(int, default if is_none(member) else finish(b.single(as_int(b, member))))

    result = dispatch_unless_number(b, one, bound)
    assert isinstance(result, Scalar)
    return b.single(result)
