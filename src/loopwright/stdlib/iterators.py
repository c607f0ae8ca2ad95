"""The built-in functions that make and step iterators.

One that returns a generator expression fuses with the loop over it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

from loopwright.stdlib.intrinsics import each
from loopwright.stdlib.overloads import replaces

_NOTHING: Any = object()
_END = object()


def drain(items: Any) -> Iterator[Any]:
    """A generator over `items`, which unlike a fused loop can be kept and resumed."""
    yield from items


def started(items: Any) -> Any:
    """An `iter(items)` that can be kept. It notes their number now, not at its first step."""
    if isinstance(items, (dict, set, deque)):
        return _unchanged(items, len(items))
    return drain(items)


def _unchanged(items: Any, count: int) -> Iterator[Any]:
    if len(items) != count:
        raise RuntimeError("the container changed size during iteration")
    yield from items


def started_backwards(items: Any) -> Any:
    return _back_from(items, len(items)) if isinstance(items, list) else drain(reversed(items))


def _back_from(items: list[Any], count: int) -> Iterator[Any]:
    while 0 < count <= len(items):
        count -= 1
        yield items[count]


def by_next(iterator: Any) -> Iterator[Any]:
    """A generator over an instance that has a `__next__` of its own."""
    while True:
        try:
            item = iterator.__next__()
        except StopIteration:
            return
        yield item


@replaces(next)
def _next(iterator: Any, default: Any = _NOTHING, /) -> Any:
    if not hasattr(iterator, "__next__"):
        raise TypeError("the object is not an iterator")
    for item in iterator if hasattr(iterator, "__iter__") else by_next(iterator):
        return item
    if default is _NOTHING:
        raise StopIteration
    return default


@replaces(map)
def _map(function: Any, first: Any, /, *others: Any) -> Any:
    if others:
        return (function(*items) for items in zip(iter(first), *each(iter, others), strict=False))
    return (function(item) for item in iter(first))


@replaces(filter)
def _filter(test: Any, items: Any, /) -> Any:
    return (item for item in iter(items) if (item if test is None else test(item)))


def zip_strictly(strict: bool, *iterables: Any) -> Any:
    """`zip(..., strict=strict)`. Over sized iterables, the loop stays counted."""
    if _all_sized(iterables):
        return _zip_sized(iterables, strict)
    return _zip_pulled(each(iter, iterables), strict)


def _all_sized(iterables: Any) -> bool:
    return not iterables or (hasattr(iterables[0], "__len__") and _all_sized(iterables[1:]))


def _zip_sized(iterables: Any, strict: bool) -> Any:
    return (
        items
        for is_first in (True, False)
        for items in (
            zip(*iterables, strict=False) if is_first else _same_lengths(iterables, strict)
        )
    )


def _same_lengths(iterables: Any, strict: bool) -> tuple[()]:
    if strict and any(len(each) != len(iterables[0]) for each in iterables):
        raise ValueError("zip() has arguments of different lengths")
    return ()


def _zip_pulled(iterators: Any, strict: bool) -> Iterator[Any]:
    for first in iterators[0]:
        for others in zip(*iterators[1:], strict=False) if iterators[1:] else ((),):
            items = (first, *others)
            break
        else:
            if strict:
                raise ValueError("zip() has arguments of different lengths")
            return
        yield items
    for iterator in iterators[1:]:
        if strict and next(iterator, _END) is not _END:
            raise ValueError("zip() has arguments of different lengths")
