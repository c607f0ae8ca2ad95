"""`sorted`: a merge sort. All stable sorts agree, provided that the keys have an order."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import in_python, seldom
from loopwright.stdlib.overloads import replaces

#: The length of the runs that are sorted by insertion.
_RUN = 16


@replaces(sorted)
def in_order(iterable: Any, /, *, key: Any = None, reverse: bool = False) -> list[Any]:
    items = list(iterable)
    if key is None:
        return _sorted(items, _itself, bool(reverse))
    pairs = _sorted([(key(item), item) for item in items], _key_of_pair, bool(reverse))
    return [pair[1] for pair in pairs]


def _itself(item: Any) -> Any:
    return item


def _key_of_pair(pair: Any) -> Any:
    return pair[0]


def _sorted(items: Any, key: Any, reverse: bool) -> list[Any]:
    """A stable sort that uses up `items`. With a NaN the algorithm matters, so CPython runs it."""
    if reverse:
        items.reverse()
    if seldom(bool(len(items) > 1 and any(_holds_nan(key(item)) for item in items))):
        order = in_python(np.ndarray, _order_in_python, [key(item) for item in items])
        result = [items[at] for at in order]
    else:
        result = _merge_sort(items, key)
    if reverse:
        result.reverse()
    return result


def _holds_nan(key: Any) -> bool:
    if isinstance(key, (tuple, list)):
        return any(_holds_nan(part) for part in key)
    return isinstance(key, (float, np.floating)) and bool(key != key)


def _order_in_python(keys: list[Any]) -> Any:
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def _merge_sort(items: Any, key: Any) -> Any:
    count = len(items)
    for start in range(0, count, _RUN):
        _insertion_sort(items._items, start, min(start + _RUN, count), key)
    if count <= _RUN:
        return items
    spare, width = items[:], _RUN
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            _merge(items._items, spare._items, start, middle, end, key)
        items, spare, width = spare, items, 2 * width
    return items


def _insertion_sort(items: Any, start: int, end: int, key: Any) -> None:
    for taken in range(start + 1, end):
        item, at = items[taken], taken
        while at > start and key(item) < key(items[at - 1]):
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


def _merge(source: Any, target: Any, start: int, middle: int, end: int, key: Any) -> None:
    left, right, at = start, middle, start
    while left < middle and right < end:
        first, second = source[left], source[right]
        overtakes = bool(key(second) < key(first))
        target[at] = second if overtakes else first
        left, right, at = left + (not overtakes), right + overtakes, at + 1
    rest = left if left < middle else right
    for offset in range(end - at):
        target[at + offset] = source[rest + offset]
