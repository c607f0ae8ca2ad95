"""`enumerate`, `zip` and `reversed`. Over counted loops they stay counted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import iteration
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Cursor, Iteration, Steps, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import Aggregate, Item, Scalar, Tuple
from loopwright.ir.core import Value

_ZERO = Scalar.literal(0)


class Iterator(Aggregate):
    """An iterator that has not begun. It has no state, so it is used where it is written."""

    @property
    def is_temporary(self) -> bool:
        return True


class IteratorType(AggregateType):
    def keep(self, b: Emitter, item: Item) -> Item:
        b.refuse("An iterator cannot be kept in a variable", "write it where it is looped over")


class Enumerate(Iterator):
    """Its items are the iterable and the first number."""


class Zip(Iterator):
    pass


class Reversed(Iterator):
    pass


class EnumerateType(IteratorType, of=Enumerate, python=enumerate):
    def iterate(self, b: Emitter, item: Enumerate) -> Iteration:
        iterable, start = item.items
        assert isinstance(start, Scalar)

        def shifted(number: Scalar) -> Item:
            return number if start.constant == 0 else arithmetic.binary(b, "+", number, start)

        inner = iteration.iterate(b, iterable)
        if not isinstance(inner, Steps | Cursor):
            return [Tuple((shifted(Scalar.literal(at)), each)) for at, each in enumerate(inner)]
        if isinstance(inner, Cursor):
            numbers = iteration.counting(
                b, b.constant(0), lambda k: shifted(Scalar.of(int, k)), lambda _: b.boolean(True)
            )
            return _in_step(b, [numbers, inner])
        steps = iteration.from_zero(b, inner)
        return Steps(
            steps.lower, steps.upper, lambda k: Tuple((shifted(Scalar.of(int, k)), steps.item(k)))
        )


class ZipType(IteratorType, of=Zip, python=zip):
    def iterate(self, b: Emitter, item: Zip) -> Iteration:
        parts = [iteration.iterate(b, iterable) for iterable in item.items]
        bounded = [part for part in parts if not isinstance(part, Cursor)]
        if len(bounded) < len(parts):
            return _in_step(b, [iteration.as_cursor(b, part) for part in parts])
        listed = [part for part in bounded if not isinstance(part, Steps)]
        if len(listed) == len(parts):
            return [Tuple(items) for items in zip(*listed, strict=False)]
        steps = [iteration.from_zero(b, part) for part in bounded]
        count = reduce(lambda x, y: b.binary("minsi", x, y), (part.upper for part in steps))
        return Steps(b.constant(0), count, lambda k: Tuple(tuple(part.item(k) for part in steps)))


class ReversedType(IteratorType, of=Reversed, python=reversed):
    def iterate(self, b: Emitter, item: Reversed) -> Iteration:
        (sequence,) = item.items
        return type_of(sequence).iterate_backwards(b, sequence)


def _in_step(b: Emitter, cursors: Sequence[Cursor]) -> Cursor:
    def has_next(state: Item) -> Value:
        return b.both(*(each.has_next(own) for each, own in zip(cursors, state.parts, strict=True)))

    def advance(state: Item) -> tuple[Item, Item]:
        pairs = zip(cursors, state.parts, strict=True)
        items, states = zip(*(each.advance(own) for each, own in pairs), strict=True)
        return Tuple(items), Tuple(states)

    return Cursor(Tuple(tuple(each.start for each in cursors)), has_next, advance)


@implements(enumerate)
def _enumerate(b: Emitter, iterable: Item, start: Item = _ZERO) -> Item:
    return Enumerate((b.force(iterable), as_int(b, start)))


@implements(zip)
def _zip(b: Emitter, *iterables: Item, strict: Item = _ZERO) -> Item:
    if getattr(strict, "constant", None) != 0:
        b.refuse("`zip(strict=True)` is not supported", "assert that the lengths are equal")
    return Zip(tuple(map(b.force, iterables)))


@implements(reversed)
def _reversed(b: Emitter, sequence: Item, /) -> Item:
    return Reversed((b.force(sequence),))
