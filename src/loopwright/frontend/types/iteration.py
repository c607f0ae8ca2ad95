"""What a loop or an unpacking sees in a range, an array, a tuple and the built-in iterators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from loopwright.frontend.arrays import views
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    Keywords,
    Scalar,
    Tuple,
    integer_constant,
    type_name,
)
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import INDEX


@dataclass(frozen=True)
class Steps:
    """The items are `item(k)` for `k` from `lower` up to `upper`."""

    lower: Value
    upper: Value
    item: Callable[[Value], Item]
    is_range: bool = False


def steps_of(b: Emitter, iterable: Item) -> Steps | Sequence[Item]:
    """The items themselves where their number is known: they may then differ in type."""
    if isinstance(iterable, Array):
        if not iterable.ndim:
            b.fail("TypeError", "iteration over a 0-d array")
        return Steps(b.constant(0), b.shape(iterable)[0], lambda k: views.row(b, iterable, k))
    if isinstance(iterable, Constant) and iterable.value is not None:
        b.refuse(f"A loop over a {type_name(iterable)}", "loop over a range, an array or a tuple")
    if isinstance(iterable, Tuple) and isinstance(iterable.kind, Keywords):
        b.refuse("A loop over a dict", "name the keywords as parameters")
    if not isinstance(iterable, Tuple) or iterable.kind is slice:
        b.fail("TypeError", f"'{type_name(iterable)}' object is not iterable")
    rule = _ITERATORS.get(iterable.kind)
    return rule(b, *iterable.items) if rule else iterable.items


def _range(b: Emitter, *bounds: Item) -> Steps:
    start, stop, step = (casts.index(b, bound) for bound in bounds)
    if integer_constant(bounds[2]) == 1:
        # Between bounds this far apart, a count would not fit; the loop itself needs none.
        return Steps(start, stop, lambda k: Scalar.of(int, k), is_range=True)
    count = b.value("lw.range_length", (start, stop, step), INDEX)
    return Steps(b.constant(0), count, lambda k: Scalar.of(int, b.add(start, b.mul(k, step))), True)


def from_zero(b: Emitter, steps: Steps | Sequence[Item]) -> Steps:
    if not isinstance(steps, Steps):
        return Steps(b.constant(0), b.constant(len(steps)), lambda k: pick(b, steps, k))
    if integer_of(steps.lower) == 0 and not steps.is_range:
        return steps
    count = b.value("lw.range_length", (steps.lower, steps.upper, b.constant(1)), INDEX)
    return Steps(b.constant(0), count, lambda k: steps.item(b.add(steps.lower, k)), steps.is_range)


def pick(b: Emitter, items: Sequence[Item], position: Value, start: int = 0) -> Item:
    """`items[position - start]`, which is in range."""
    if not items:
        b.fail("IndexError", "tuple index out of range")
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return choose(
        b,
        b.compare("slt", position, start + half),
        lambda: pick(b, items[:half], position, start),
        lambda: pick(b, items[half:], position, start + half),
    )


def _enumerate(b: Emitter, iterable: Item, start: Item) -> Steps | Sequence[Item]:
    assert isinstance(start, Scalar)

    def pair(number: Scalar, item: Item) -> Item:
        shifted = number if start.constant == 0 else arithmetic.binary(b, "+", number, start)
        return Tuple((shifted, item))

    steps = steps_of(b, iterable)
    if not isinstance(steps, Steps):
        return [pair(Scalar.literal(at), item) for at, item in enumerate(steps)]
    counted = from_zero(b, steps)
    return Steps(counted.lower, counted.upper, lambda k: pair(Scalar.of(int, k), counted.item(k)))


def _zip(b: Emitter, *iterables: Item) -> Steps | Sequence[Item]:
    parts = [steps_of(b, iterable) for iterable in iterables]
    listed = [part for part in parts if not isinstance(part, Steps)]
    if len(listed) == len(parts):
        return [Tuple(items) for items in zip(*listed, strict=False)]
    counted = [from_zero(b, part) for part in parts]
    count = reduce(lambda x, y: b.binary("minsi", x, y), (part.upper for part in counted))
    return Steps(b.constant(0), count, lambda k: Tuple(tuple(part.item(k) for part in counted)))


def _reversed(b: Emitter, iterable: Item) -> Steps | Sequence[Item]:
    steps = steps_of(b, iterable)
    if not isinstance(steps, Steps):
        return steps[::-1]
    counted = from_zero(b, steps)
    last = b.sub(counted.upper, 1)
    return replace(counted, item=lambda k: counted.item(b.sub(last, k)))


_ITERATORS: dict[object, Callable[..., Steps | Sequence[Item]]] = {
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    reversed: _reversed,
}


def length(b: Emitter, iterable: Item) -> Scalar:
    steps = steps_of(b, iterable)
    if not isinstance(steps, Steps):
        return Scalar.literal(len(steps))
    return Scalar.of(int, from_zero(b, steps).upper)


def unpacked(b: Emitter, iterable: Item, count: int) -> Tuple:
    steps, message = steps_of(b, iterable), f"expected {count} values to unpack, got {{}}"
    if not isinstance(steps, Steps):
        if len(steps) != count:
            b.fail("ValueError", message, b.constant(len(steps)))
        return Tuple(tuple(steps))
    steps = from_zero(b, steps)
    b.check(b.compare("eq", steps.upper, count), "ValueError", message, steps.upper)
    return Tuple(tuple(steps.item(b.constant(at)) for at in range(count)))


def listed(b: Emitter, iterable: Item) -> Sequence[Item]:
    """The items of something whose length is known when compiling."""
    steps = steps_of(b, b.force(iterable))
    if isinstance(steps, Steps):
        b.refuse("The length of this is not known when compiling", "use a tuple, or index it")
    return steps


def as_int(b: Emitter, item: Item, error: str = "TypeError") -> Scalar:
    """`operator.index(item)`."""

    def convert(member: Item) -> Item:
        if isinstance(member, Array) and not member.ndim:
            member = views.only_element(b, member)
        known = integer_constant(member)
        if known is not None and isinstance(member, Scalar) and not member.carrier:
            return Scalar.literal(known)
        if isinstance(member, Scalar) and member.is_long:
            return member
        return Scalar.of(int, casts.index(b, member, error))

    result = dispatch(b, convert, item)
    assert isinstance(result, Scalar)
    return result
