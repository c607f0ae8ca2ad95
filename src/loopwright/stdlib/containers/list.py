"""`list`: a table of items, of which the first `_size` are in use."""

from __future__ import annotations

import operator
import sys
from typing import Any, Generic

from loopwright.stdlib import arrays, cpython, sequences, sorting
from loopwright.stdlib.intrinsics import box, external, external_status, seldom, unbox
from loopwright.stdlib.models import T, Table, models

_LEAST_CAPACITY = 4
_LAST = object()


@models(list)
class List(Generic[T]):
    _size: int
    #: Its size while it is being sorted.
    _hidden: int
    _items: Table[T]

    def __init__(self, items: Any = (), /) -> None:
        self.extend(items)

    def _start_with(self, items: Any) -> None:
        """Fill a new list with the items of a display."""
        if items:
            self._items.grow(len(items))
            for at, item in enumerate(items):
                self._items[at] = item
            self._size = len(items)

    def _reserve(self, count: int) -> None:
        if seldom(count > len(self._items)):
            self._items.grow(max(count, 2 * len(self._items), _LEAST_CAPACITY))

    def _position(self, key: Any) -> int:
        at = operator.index(key)
        if seldom(at < 0):
            at += self._size
        if not 0 <= at < self._size:
            raise IndexError("list index out of range")
        return at

    def _resize_gap(self, start: int, old: int, new: int) -> None:
        """Move the items from `start + old` on, so that they begin at `start + new`."""
        size = self._size
        self._reserve(size - old + new)
        if new > old:
            for at in range(size - 1, start + old - 1, -1):
                self._items[at - old + new] = self._items[at]
        elif new < old:
            for at in range(start + old, size):
                self._items[at - old + new] = self._items[at]
            for at in range(size - old + new, size):
                del self._items[at]
        self._size = size - old + new

    # Items and slices

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice):
            return self._items[self._position(key)]
        places = range(*key.indices(self._size))
        part: Any = []
        part._reserve(len(places))
        for at, place in enumerate(places):
            part._items[at] = self._items[place]
        part._size = len(places)
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, slice):
            self._assign(range(*key.indices(self._size)), list(value))
        else:
            self._items[self._position(key)] = value

    def _assign(self, places: range, values: list[Any]) -> None:
        if places.step == 1:
            self._resize_gap(places.start, len(places), len(values))
        elif len(places) != len(values):
            raise ValueError("an extended slice needs as many items as it has")
        for at, value in enumerate(values):
            self._items[places.start + at * places.step] = value

    def __delitem__(self, key: Any) -> None:
        if isinstance(key, slice):
            self._delete(range(*key.indices(self._size)))
        else:
            self._resize_gap(self._position(key), 1, 0)

    def _delete(self, places: range) -> None:
        if places:
            kept = min(places[0], places[-1])
            for at in range(kept, self._size):
                if at not in places:
                    self._items[kept] = self._items[at]
                    kept += 1
            self._resize_gap(kept, self._size - kept, 0)

    def _first(self) -> int:
        return 0

    def _has_next(self, at: int) -> bool:
        return at < self._size

    def _next(self, at: int) -> tuple[T, int]:
        return self._items[at], at + 1

    def _last(self) -> int:
        return self._size - 1

    def _has_previous(self, at: int) -> bool:
        return 0 <= at < self._size

    def _previous(self, at: int) -> tuple[T, int]:
        return self._items[at], at - 1

    # Methods

    def append(self, item: T, /) -> None:
        size = self._size
        self._reserve(size + 1)
        self._items[size] = item
        self._size = size + 1

    def extend(self, items: Any, /) -> None:
        if isinstance(items, list):
            # It may be this very list.
            count = len(items)
            self._reserve(self._size + count)
            for _, item in zip(range(count), items, strict=False):
                self.append(item)
        else:
            for item in items:
                self.append(item)

    def insert(self, index: int, item: T, /) -> None:
        at = sequences.clamped(index, self._size)
        self._resize_gap(at, 0, 1)
        self._items[at] = item

    def pop(self, index: Any = _LAST, /) -> T:
        if not self._size:
            raise IndexError("pop from empty list")
        at = self._size - 1 if index is _LAST else self._position(index)
        item = self._items[at]
        if index is _LAST:
            del self._items[at]
            self._size = at
        else:
            self._resize_gap(at, 1, 0)
        return item

    def remove(self, item: object, /) -> None:
        del self[self.index(item)]

    def clear(self) -> None:
        self._resize_gap(0, self._size, 0)

    def copy(self) -> Any:
        return self[:]

    def reverse(self) -> None:
        last = self._size - 1
        for at in range(self._size // 2):
            self._items[at], self._items[last - at] = self._items[last - at], self._items[at]

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        """As in CPython, `key` finds the list empty. If it raises, the items are still there."""
        items = self[:]
        self._hidden, self._size = self._size, 0
        items = sorting.in_order(items, key=key, reverse=reverse)
        was_changed, self._size, self._hidden = self._size > 0, max(self._size, self._hidden), 0
        self[:] = items
        if was_changed:
            raise ValueError("list modified during sort")

    count = sequences.count
    index = sequences.index
    __array__ = arrays.from_sequence

    # Operators

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, list):
            return NotImplemented
        result = self[:]
        result.extend(other)
        return result

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def __mul__(self, times: Any) -> Any:
        result = self[:]
        result *= times
        return result

    __rmul__ = __mul__

    def __imul__(self, times: Any) -> Any:
        size, count = self._size, operator.index(times)
        if count <= 0 or not size:
            self.clear()
            return self
        if count > sys.maxsize // size:
            raise MemoryError
        self._reserve(size * count)
        if size == 1:
            item = self._items[0]
            for at in range(1, count):
                self._items[at] = item
        else:
            for at in range(size, size * count):
                self._items[at] = self._items[at - size]
        self._size = size * count
        return self

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = sequences.comparisons(list)

    # Conversion

    def _load(self, source: int, item_type: object) -> bool:
        count = external("PyList_Size", source)
        self._items.grow(count)
        for at in range(count):
            fits, item = unbox(item_type, external("PyList_GetItem", source, at))
            if not fits:
                return False
            self._items[at] = item
        self._size = count
        return True

    def _create(self) -> int:
        return cpython.checked(external("PyList_New", self._size))

    def _store(self, target: int) -> None:
        room, size = external("PyList_Size", target), max(self._size, self._hidden)
        for at in range(size):
            item = cpython.checked(box(self._items[at]))
            if at < room:
                status = external_status("PyList_SetItem", target, at, item)
            else:
                status = external_status("PyList_Append", target, item)
                cpython.release(item)
            cpython.checked(status + 1)
        if room > size:
            external_status("PyList_SetSlice", target, size, room, 0)
