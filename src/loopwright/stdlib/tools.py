"""`itertools`, `functools` and `operator`."""

from __future__ import annotations

import functools
import itertools
import operator
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import each, refuse
from loopwright.stdlib.overloads import is_number, replaces

_NOTHING: Any = object()


@replaces(functools.reduce)
def _reduce(function: Any, items: Any, initial: Any = _NOTHING, /) -> Any:
    total = initial
    for item in items:
        total = item if total is _NOTHING else function(total, item)
    if total is _NOTHING:
        raise TypeError("reduce() of empty iterable with no initial value")
    return total


# Operators. The binary ones have rules.

replaces(operator.neg)(lambda x, /: -x)
replaces(operator.pos)(lambda x, /: +x)
replaces(operator.invert)(lambda x, /: ~x)
replaces(operator.not_)(lambda x, /: not x)
replaces(operator.truth)(lambda x, /: bool(x))
replaces(operator.getitem)(lambda x, key, /: x[key])
replaces(operator.contains)(lambda x, item, /: item in x)
replaces(operator.matmul)(lambda x, y, /: x @ y)


def _getter(get: Any, keys: Any) -> Any:
    if len(keys) == 1:
        return lambda owner: get(owner, keys[0])
    return lambda owner: each(lambda key: get(owner, key), keys)


@replaces(operator.itemgetter)
def _itemgetter(first: Any, /, *others: Any) -> Any:
    return _getter(operator.getitem, (first, *others))


@replaces(operator.attrgetter)
def _attrgetter(first: Any, /, *others: Any) -> Any:
    for name in (first, *others):
        if "." in name:
            refuse("`attrgetter` with a dotted name is not supported", "write a lambda")
    return _getter(getattr, (first, *others))


# Iterators that fuse with the loop over them


@replaces(itertools.chain)
def _chain(*iterables: Any) -> Any:
    return (item for items in iterables for item in items)


def flattened(iterables: Any, /) -> Any:
    return (item for items in iterables for item in items)


@replaces(itertools.starmap)
def _starmap(function: Any, items: Any, /) -> Any:
    return (function(*arguments) for arguments in items)


@replaces(itertools.compress)
def _compress(data: Any, selectors: Any) -> Any:
    return (item for item, is_chosen in zip(data, selectors, strict=False) if is_chosen)


@replaces(itertools.filterfalse)
def _filterfalse(test: Any, items: Any, /) -> Any:
    return (item for item in items if not (item if test is None else test(item)))


def _pool(items: Any) -> Any:
    """The items as they are now, in a form that can be indexed."""
    return items if isinstance(items, (range, str, bytes)) else list(items)


@replaces(itertools.product)
def _product(*iterables: Any, repeat: int = 1) -> Any:
    if repeat < 0:
        raise ValueError("repeat argument cannot be negative")
    return _tuples(each(_pool, iterables) * repeat, ())


def _tuples(pools: Any, head: Any) -> Any:
    if not pools:
        return iter((head,))
    return (result for item in pools[0] for result in _tuples(pools[1:], (*head, item)))


def _choices(pool: Any, left: Any, chosen: Any, positions: Any) -> Any:
    """One loop for each item of the tuple `left`. `positions` says what may follow the `chosen`."""
    if not left:
        return iter((each(lambda at: pool[at], chosen),))
    return (
        result
        for at in positions(len(pool), chosen, len(left))
        for result in _choices(pool, left[1:], (*chosen, at), positions)
    )


def _rising(size: int, chosen: Any, left: int) -> Any:
    return range(chosen[-1] + 1 if chosen else 0, size - left + 1)


def _not_falling(size: int, chosen: Any, left: int) -> Any:
    return range(chosen[-1] if chosen else 0, size)


def _unused(size: int, chosen: Any, left: int) -> Any:
    return (at for at in range(size) if at not in chosen)


def _places(count: int) -> Any:
    if count < 0:
        raise ValueError("r must be non-negative")
    return (None,) * count


@replaces(itertools.combinations)
def _combinations(iterable: Any, r: int) -> Any:
    return _choices(_pool(iterable), _places(r), (), _rising)


@replaces(itertools.combinations_with_replacement)
def _with_replacement(iterable: Any, r: int) -> Any:
    return _choices(_pool(iterable), _places(r), (), _not_falling)


@replaces(itertools.permutations)
def _permutations(iterable: Any, r: int | None = None) -> Any:
    return _choices(_pool(iterable), tuple(iterable) if r is None else _places(r), (), _unused)


# Iterators with a state


@replaces(itertools.count, is_number)
def _count(start: Any = 0, step: Any = 1) -> Iterator[Any]:
    if isinstance(start, bool) and isinstance(step, int) and step == 1:
        start = int(start)
    while True:
        yield start
        start = start + step


@replaces(itertools.repeat)
def _repeat(object: Any, times: Any = _NOTHING) -> Any:
    return (object for _ in (itertools.count() if times is _NOTHING else range(times)))


@replaces(itertools.cycle)
def _cycle(items: Any, /) -> Iterator[Any]:
    seen = []
    for item in items:
        seen.append(item)
        yield item
    while seen:
        yield from seen


@replaces(itertools.accumulate)
def _accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Any]:
    total = _NOTHING
    if initial is not None:
        total = initial
        yield total
    for item in iterable:
        total = item if total is _NOTHING else total + item if func is None else func(total, item)
        yield total


@replaces(itertools.pairwise)
def _pairwise(items: Any, /) -> Iterator[Any]:
    last = _NOTHING
    for item in items:
        if last is not _NOTHING:
            yield last, item
        last = item


@replaces(itertools.takewhile)
def _takewhile(test: Any, items: Any, /) -> Iterator[Any]:
    for item in items:
        if not test(item):
            return
        yield item


@replaces(itertools.dropwhile)
def _dropwhile(test: Any, items: Any, /) -> Iterator[Any]:
    is_dropping = True
    for item in items:
        is_dropping = is_dropping and bool(test(item))
        if not is_dropping:
            yield item


def _bound(given: Any, default: int) -> int:
    if not (given is None or isinstance(given, (int, np.integer))):
        raise ValueError("the bounds of islice() must be None or integers")
    return default if given is None else int(given)


@replaces(itertools.islice)
def _islice(items: Any, first: Any, /, *others: Any) -> Any:
    bounds = slice(first, *others)
    start, step = _bound(bounds.start, 0), _bound(bounds.step, 1)
    stop = _bound(bounds.stop, sys.maxsize)
    if start < 0 or stop < 0 or step < 1:
        raise ValueError("the bounds of islice() must not be negative")
    numbered = zip(range(max(start, stop)), items, strict=False)
    return (item for at, item in numbered if at >= start and (at - start) % step == 0)


@replaces(itertools.zip_longest)
def _zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    return _longest(each(iter, iterables), fillvalue)


def _longest(iterators: Any, fill: Any) -> Iterator[Any]:
    while True:
        items = each(lambda iterator: next(iterator, _NOTHING), iterators)
        if all(item is _NOTHING for item in items):
            return
        yield each(lambda item: fill if item is _NOTHING else item, items)
