"""`heapq` and `bisect`. A heap's items lie where CPython's would."""

from __future__ import annotations

import bisect
import heapq
import operator
from typing import Any

from loopwright.stdlib.overloads import replaces


def _items_of(heap: Any) -> Any:
    if not isinstance(heap, list):
        raise TypeError("a heap must be a list")
    return heap._items  # type: ignore[attr-defined]


def _raise(items: Any, top: int, at: int) -> None:
    """Move the item at `at` towards `top`, while it is less than its parent."""
    item = items[at]
    while at > top and item < items[(at - 1) >> 1]:
        items[at], at = items[(at - 1) >> 1], (at - 1) >> 1
        items[at] = item


def _sink(items: Any, top: int, size: int) -> None:
    """Take the item at `top` down to a leaf by way of the lesser children, then back up."""
    item, at = items[top], top
    while at < size >> 1:
        child = 2 * at + 1
        if child + 1 < size:
            child += not items[child] < items[child + 1]
        items[at], items[child], at = items[child], item, child
    _raise(items, top, at)


@replaces(heapq.heappush)
def _push(heap: Any, item: Any, /) -> None:
    items = _items_of(heap)
    heap.append(item)
    _raise(items, 0, len(heap) - 1)


@replaces(heapq.heappop)
def _pop(heap: Any, /) -> Any:
    _items_of(heap)
    last = heap.pop()
    return _replace(heap, last) if heap else last


@replaces(heapq.heapreplace)
def _replace(heap: Any, item: Any, /) -> Any:
    items, least = _items_of(heap), heap[0]
    items[0] = item
    _sink(items, 0, len(heap))
    return least


@replaces(heapq.heappushpop)
def _push_and_pop(heap: Any, item: Any, /) -> Any:
    _items_of(heap)
    return _replace(heap, item) if heap and heap[0] < item else item


@replaces(heapq.heapify)
def _heapify(heap: Any, /) -> None:
    items = _items_of(heap)
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(items, top, len(heap))


def _overload_search(search: Any, insert: Any, is_right: bool) -> None:
    @replaces(search)
    def place(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
        low, high = operator.index(lo), -1 if hi is None else operator.index(hi)
        if low < 0:
            raise ValueError("lo must be non-negative")
        high = len(a) if high == -1 else high
        while low < high:
            middle = (low + high) >> 1
            item = a[middle] if key is None else key(a[middle])
            if not x < item if is_right else item < x:
                low = middle + 1
            else:
                high = middle
        return low

    @replaces(insert)
    def inserted(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
        a.insert(place(a, x if key is None else key(x), lo, hi, key=key), x)


_overload_search(bisect.bisect_left, bisect.insort_left, False)
_overload_search(bisect.bisect_right, bisect.insort_right, True)


def _overload_extremes(function: Any, is_largest: bool) -> None:
    @replaces(function)
    def first_in_order(n: int, iterable: Any, key: Any = None) -> list[Any]:
        return sorted(iterable, key=key, reverse=is_largest)[:n] if n > 0 else []


_overload_extremes(heapq.nsmallest, False)
_overload_extremes(heapq.nlargest, True)
