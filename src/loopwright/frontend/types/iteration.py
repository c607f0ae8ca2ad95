"""The three forms of an iteration, counted, open-ended and listed, and how one becomes another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import pick
from loopwright.frontend.types.protocol import Cursor, Iteration, Steps, type_of
from loopwright.frontend.types.values import Item, Scalar, Tuple
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import INDEX


def iterate(b: Emitter, iterable: Item) -> Iteration:
    return type_of(iterable).iterate(b, iterable)


def from_zero(b: Emitter, steps: Steps | Sequence[Item]) -> Steps:
    if not isinstance(steps, Steps):
        return Steps(b.constant(0), b.constant(len(steps)), lambda k: pick(b, steps, k))
    if integer_of(steps.lower) == 0 and not steps.is_range:
        return steps
    count = b.value("lw.range_length", (steps.lower, steps.upper, b.constant(1)), INDEX)
    return Steps(b.constant(0), count, lambda k: steps.item(b.add(steps.lower, k)), steps.is_range)


def backwards(b: Emitter, steps: Steps) -> Steps:
    counted = from_zero(b, steps)
    last = b.sub(counted.upper, 1)
    return replace(counted, item=lambda k: counted.item(b.sub(last, k)))


def as_cursor(b: Emitter, iteration: Iteration) -> Cursor:
    if isinstance(iteration, Cursor):
        return iteration
    steps = from_zero(b, iteration)
    return counting(b, steps.lower, steps.item, lambda k: b.compare("slt", k, steps.upper))


def counting(
    b: Emitter, start: Value, item: Callable[[Value], Item], has_next: Callable[[Value], Value]
) -> Cursor:
    """A cursor whose state is a number that goes up by one."""

    def advance(state: Item) -> tuple[Item, Item]:
        (number,) = state.machine_values()
        return item(number), Scalar.of(int, b.add(number, 1))

    return Cursor(Scalar.of(int, start), lambda state: has_next(*state.machine_values()), advance)


def unpacked(b: Emitter, iterable: Item, count: int, error: str = "ValueError") -> Tuple:
    iteration, message = iterate(b, iterable), f"expected {count} values to unpack"
    if isinstance(iteration, Cursor):
        state, items = iteration.start, []
        for _ in range(count):
            b.check(iteration.has_next(state), error, f"{message}, got fewer")
            item, state = iteration.advance(state)
            items.append(item)
        b.check(b.invert(iteration.has_next(state)), error, f"{message}, got more")
        return Tuple(tuple(items))
    if not isinstance(iteration, Steps):
        if len(iteration) != count:
            b.fail(error, f"{message}, got {len(iteration)}")
        return Tuple(tuple(iteration))
    steps = from_zero(b, iteration)
    b.check(b.compare("eq", steps.upper, count), error, message + ", got {}", steps.upper)
    return Tuple(tuple(steps.item(b.constant(at)) for at in range(count)))


def listed(b: Emitter, iterable: Item) -> Sequence[Item]:
    """The items of something whose length is known when compiling."""
    iteration = iterate(b, b.force(iterable))
    if isinstance(iteration, Steps | Cursor):
        b.refuse("The length of this is not known when compiling", "use a tuple, or index it")
    return iteration
