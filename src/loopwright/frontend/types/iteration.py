"""The forms of an iteration, and how one becomes another."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from types import NoneType

import numpy as np

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose, dispatch, pick
from loopwright.frontend.types.protocol import Cursor, Iteration, Nest, Pull, Steps, type_of
from loopwright.frontend.types.values import NONE, Item, Scalar, Tuple, Union, is_none
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.runtime.classify import MAX_TUPLE_VALUES

_OF_FIXED_LENGTH = (np.ndarray, tuple, range, NoneType)


def iterate(b: Emitter, iterable: Item) -> Iteration:
    if isinstance(iterable, Union) and all(
        type_of(member).python_class in _OF_FIXED_LENGTH for member in iterable.members
    ):
        return _steps_of_any(b, iterable)
    return type_of(iterable).iterate(b, iterable)


def _steps_of_any(b: Emitter, sequences: Union) -> Steps:
    """One counted loop, whose every step reads whichever member is there."""

    def steps(member: Item) -> Steps:
        found = iterate(b, member)
        assert not isinstance(found, Cursor | Pull)
        return from_zero(b, found)

    (count,) = dispatch(b, lambda x: Scalar.of(int, steps(x).upper), sequences).machine_values()
    return Steps(b.constant(0), count, lambda k: dispatch(b, lambda x: steps(x).item(k), sequences))


def from_zero(b: Emitter, steps: Steps | Sequence[Item]) -> Steps:
    if not isinstance(steps, Steps):
        return Steps(b.constant(0), b.constant(len(steps)), lambda k: pick(b, steps, k))
    if integer_of(steps.lower) == 0 and not steps.is_range:
        return steps
    count = b.range_length(steps.lower, steps.upper, b.constant(1))
    return Steps(b.constant(0), count, lambda k: steps.item(b.add(steps.lower, k)), steps.is_range)


def backwards(b: Emitter, steps: Steps) -> Steps:
    counted = from_zero(b, steps)
    last = b.sub(counted.upper, 1)
    return replace(counted, item=lambda k: counted.item(b.sub(last, k)))


def source(b: Emitter, iterable: Item) -> Item:
    return dispatch(b, lambda member: type_of(member).source(b, member), b.force(iterable))


def as_pull(b: Emitter, iteration: Iteration) -> Pull:
    if isinstance(iteration, Pull):
        return iteration
    cursor = as_cursor(b, iteration)

    def step(state: Item) -> Item:
        return choose(b, cursor.has_next(state), lambda: Tuple(cursor.advance(state)), lambda: NONE)

    return Pull(cursor.start, step)


def as_cursor(b: Emitter, iteration: Steps | Cursor | Sequence[Item]) -> Cursor:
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


def nest(b: Emitter, sizes: Sequence[Value], item: Callable[[Sequence[Value]], Item]) -> Iteration:
    """`item(indices)` for all indices below `sizes`, in row-major order."""
    if len(sizes) < 2:
        return Steps(b.constant(0), sizes[0], lambda k: item([k])) if sizes else [item([])]
    count = reduce(b.mul, sizes)
    flat = counting(
        b,
        b.constant(0),
        lambda k: item(unravelled(b, k, sizes)),
        lambda k: b.compare("slt", k, count),
    )
    return Nest(flat.start, flat.has_next, flat.advance, sizes, item)


def unravelled(b: Emitter, number: Value, sizes: Sequence[Value]) -> list[Value]:
    """The indices of an element that exists, from its `number` in row-major order."""
    indices: list[Value] = []
    for size in reversed(sizes[1:]):
        indices.insert(0, b.binary("remsi", number, size))
        number = b.binary("divsi", number, size)
    return [number, *indices] if sizes else []


def unpacked(b: Emitter, iterable: Item, count: int, error: str = "ValueError") -> Tuple:
    iteration, message = iterate(b, iterable), f"expected {count} values to unpack"
    if isinstance(iteration, Cursor | Pull):
        pull = as_pull(b, iteration)
        state, items = pull.start, []

        def required(step: Item, is_end: bool) -> Item:
            if is_none(step) != is_end:
                b.fail(error, f"{message}, got {'more' if is_end else 'fewer'}")
            return step

        for _ in range(count):
            item, state = dispatch(b, partial(required, is_end=False), pull.step(state)).parts
            items.append(item)
        dispatch(b, partial(required, is_end=True), pull.step(state))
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
    if isinstance(iteration, Steps):
        count = integer_of(from_zero(b, iteration).upper)
        if count is not None and count <= MAX_TUPLE_VALUES:
            steps = from_zero(b, iteration)
            return [_as_literal(steps.item(b.constant(at))) for at in range(count)]
    if isinstance(iteration, Steps | Cursor | Pull):
        b.refuse("The length of this is not known when compiling", "use a tuple, or index it")
    return iteration


def _as_literal(item: Item) -> Item:
    is_int = isinstance(item, Scalar) and item.kind is int and item.values
    number = integer_of(*item.machine_values()) if is_int else None
    return item if number is None else Scalar.literal(number)
