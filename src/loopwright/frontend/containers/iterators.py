"""`iter`, `enumerate`, `zip` and `reversed`. Over counted loops they stay counted."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from loopwright.frontend.containers import classes
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import iteration
from loopwright.frontend.types.aggregates import AggregateType, WrapperType
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Cursor, Iteration, Pull, Steps, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import ZERO, Aggregate, Item, Scalar, Tuple, is_none
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import constant_of
from loopwright.stdlib import iterators


class Iterator(Aggregate):
    """An iterator that has not begun. It has no state, until it is kept as a generator."""

    @property
    def is_temporary(self) -> bool:
        return True


class IteratorType(AggregateType):
    def keep(self, b: Emitter, item: Item) -> Item:
        return b.inline(iterators.drain, item)

    def has_attribute(self, b: Emitter, item: Item, name: str) -> Value:
        return b.boolean(name == "__next__" or hasattr(self.python_class, name))


class Iter(Iterator):
    """The result of `iter`. The item is the iterable."""


class IterType(IteratorType, of=Iter, python=type(iter(()))):
    def keep(self, b: Emitter, item: Item) -> Item:
        return b.inline(iterators.started, *item.parts)

    def iterate(self, b: Emitter, item: Iter) -> Iteration:
        return iteration.iterate(b, *item.items)


class Enumerate(Iterator):
    """An `enumerate`. The items are the iterable and the first number."""


class Zip(Iterator):
    """A `zip`. The items are the iterables."""


class Reversed(Iterator):
    """A `reversed`. The item is the sequence."""


class EnumerateType(IteratorType, of=Enumerate, python=enumerate):
    def iterate(self, b: Emitter, item: Enumerate) -> Iteration:
        iterable, start = item.items
        assert isinstance(start, Scalar)

        def shifted(number: Scalar) -> Item:
            return number if start.constant == 0 else arithmetic.binary(b, "+", number, start)

        inner = iteration.iterate(b, iterable)
        if not isinstance(inner, Steps | Cursor | Pull):
            return [Tuple((shifted(Scalar.literal(at)), each)) for at, each in enumerate(inner)]
        if not isinstance(inner, Steps):
            numbers = iteration.counting(
                b, b.constant(0), lambda k: shifted(Scalar.of(int, k)), lambda _: b.boolean(True)
            )
            return _zipped(b, [numbers, inner])
        steps = iteration.from_zero(b, inner)
        return Steps(
            steps.lower, steps.upper, lambda k: Tuple((shifted(Scalar.of(int, k)), steps.item(k)))
        )


class ZipType(IteratorType, of=Zip, python=zip):
    def iterate(self, b: Emitter, item: Zip) -> Iteration:
        parts = [iteration.iterate(b, iterable) for iterable in item.items]
        bounded = [part for part in parts if not isinstance(part, Cursor | Pull)]
        if len(bounded) < len(parts):
            return _zipped(b, parts)
        listed = [part for part in bounded if not isinstance(part, Steps)]
        if len(listed) == len(parts):
            return [Tuple(items) for items in zip(*listed, strict=False)]
        steps = [iteration.from_zero(b, part) for part in bounded]
        count = reduce(lambda x, y: b.binary("minsi", x, y), (part.upper for part in steps))
        return Steps(b.constant(0), count, lambda k: Tuple(tuple(part.item(k) for part in steps)))


class ReversedType(IteratorType, WrapperType, of=Reversed, python=reversed):
    def keep(self, b: Emitter, item: Item) -> Item:
        return b.inline(iterators.started_backwards, *item.parts)

    def iterate(self, b: Emitter, item: Reversed) -> Iteration:
        (sequence,) = item.items
        return type_of(sequence).iterate_backwards(b, sequence)


def _zipped_pulls(b: Emitter, pulls: Sequence[Pull]) -> Pull:
    """Zip `pulls`. The first that ends leaves those after it unadvanced."""

    def step(states: Item, taken: tuple[Item, ...] = ()) -> Item:
        if len(taken) == len(pulls):
            return Tuple(tuple(map(Tuple, zip(*(each.parts for each in taken), strict=True))))
        result = pulls[len(taken)].step(states.parts[len(taken)])
        return dispatch(b, lambda x: x if is_none(x) else step(states, (*taken, x)), result)

    return Pull(Tuple(tuple(each.start for each in pulls)), step)


def _zipped(b: Emitter, parts: Sequence[Iteration]) -> Cursor | Pull:
    cursors = [iteration.as_cursor(b, part) for part in parts if not isinstance(part, Pull)]
    if len(cursors) < len(parts):
        return _zipped_pulls(b, [iteration.as_pull(b, part) for part in parts])

    def has_next(state: Item) -> Value:
        return b.both(*(each.has_next(own) for each, own in zip(cursors, state.parts, strict=True)))

    def advance(state: Item) -> tuple[Item, Item]:
        pairs = zip(cursors, state.parts, strict=True)
        items, states = zip(*(each.advance(own) for each, own in pairs), strict=True)
        return Tuple(items), Tuple(states)

    return Cursor(Tuple(tuple(each.start for each in cursors)), has_next, advance)


@implements(enumerate)
def _enumerate(b: Emitter, iterable: Item, start: Item = ZERO) -> Item:
    return Enumerate((iteration.source(b, iterable), as_int(b, start)))


@implements(zip)
def _zip(b: Emitter, *iterables: Item, strict: Item = ZERO) -> Item:
    if getattr(strict, "constant", None) != 0:
        return b.inline(iterators.zip_strictly, strict, *iterables)
    return Zip(tuple(iteration.source(b, each) for each in iterables))


@implements(iter)
def _iter(b: Emitter, iterable: Item, /) -> Item:
    source = iteration.source(b, iterable)
    is_iterator = constant_of(type_of(source).has_attribute(b, source, "__next__"))
    return source if is_iterator else Iter((source,))


@implements(reversed)
def _reversed(b: Emitter, sequence: Item, /) -> Item:
    return classes.call_special(b, sequence, "__reversed__") or Reversed((b.force(sequence),))
