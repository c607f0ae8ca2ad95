"""`collections.deque`: a ring of entries, whose number is a power of two."""

from __future__ import annotations

import collections
import operator
from typing import Any, Generic

from loopwright.stdlib import arrays, cpython, sequences
from loopwright.stdlib.intrinsics import box, external, external_status, seldom, unbox
from loopwright.stdlib.models import T, Table, models

_LEAST_CAPACITY = 8
_UNBOUNDED = -1
#: Storing by position into a longer deque of Python's would take quadratic time.
_MOST_IN_PLACE = 20_000
#: Where an iteration is, and the `_changes` that it expects.
_Place = tuple[int, int]


@models(collections.deque)
class Deque(Generic[T]):
    _head: int
    _size: int
    _limit: int
    _changes: int
    _ring: Table[T]

    def __init__(self, iterable: Any = (), maxlen: int | None = None) -> None:
        if not (maxlen is None or isinstance(maxlen, int)):
            raise TypeError("an integer is required")
        self._limit = _UNBOUNDED if maxlen is None else int(maxlen)
        if maxlen is not None and maxlen < 0:
            raise ValueError("maxlen must be non-negative")
        for item in iterable:
            self.append(item)

    @property
    def maxlen(self) -> int | None:
        return None if self._limit == _UNBOUNDED else self._limit

    def _slot(self, at: int) -> int:
        return (self._head + at) & (len(self._ring) - 1)

    def _position(self, key: Any) -> int:
        at = operator.index(key)
        if seldom(at < 0):
            at += self._size
        if not 0 <= at < self._size:
            raise IndexError("deque index out of range")
        return at

    def _widen(self) -> None:
        """Double a full ring. The items before the head move to just after the others."""
        old = len(self._ring)
        self._ring.grow(max(2 * old, _LEAST_CAPACITY))
        for slot in range(self._head):
            self._ring[old + slot] = self._ring[slot]
            del self._ring[slot]

    def _add(self, item: T, on_left: bool) -> None:
        if seldom(self._size == len(self._ring)):
            self._widen()
        slot = self._slot(-1 if on_left else self._size)
        self._ring[slot] = item
        if on_left:
            self._head = slot
        self._size += 1
        self._changes += 1
        if self._size > self._limit != _UNBOUNDED:
            self._take(not on_left)

    def _take(self, on_left: bool) -> T:
        if not self._size:
            raise IndexError("pop from an empty deque")
        slot = self._head if on_left else self._slot(self._size - 1)
        item = self._ring[slot]
        del self._ring[slot]
        if on_left:
            self._head = self._slot(1)
        self._size -= 1
        self._changes += 1
        return item

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, key: Any) -> T:
        return self._ring[self._slot(self._position(key))]

    def __setitem__(self, key: Any, item: T) -> None:
        self._ring[self._slot(self._position(key))] = item

    def __delitem__(self, key: Any) -> None:
        for at in range(self._position(key) + 1, self._size):
            self[at - 1] = self[at]
        self._take(False)

    def _first(self) -> _Place:
        return 0, self._changes

    def _last(self) -> _Place:
        return self._size - 1, self._changes

    def _has_next(self, place: _Place) -> bool:
        if place[1] != self._changes:
            raise RuntimeError("deque mutated during iteration")
        return place[0] < self._size

    def _has_previous(self, place: _Place) -> bool:
        return place[0] >= 0 and self._has_next(place)

    def _next(self, place: _Place) -> tuple[T, _Place]:
        return self._ring[self._slot(place[0])], (place[0] + 1, place[1])

    def _previous(self, place: _Place) -> tuple[T, _Place]:
        return self._ring[self._slot(place[0])], (place[0] - 1, place[1])

    # Methods

    def append(self, item: T, /) -> None:
        self._add(item, False)

    def appendleft(self, item: T, /) -> None:
        self._add(item, True)

    def pop(self) -> T:
        return self._take(False)

    def popleft(self) -> T:
        return self._take(True)

    def extend(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, collections.deque) else items:
            self._add(item, False)

    def extendleft(self, items: Any, /) -> None:
        for item in list(items) if isinstance(items, collections.deque) else items:
            self._add(item, True)

    def insert(self, index: int, item: T, /) -> None:
        if self._size == self._limit:
            raise IndexError("deque already at its maximum size")
        place = sequences.clamped(index, self._size)
        self._add(item, False)
        for at in range(self._size - 1, place, -1):
            self[at], self[at - 1] = self[at - 1], self[at]

    def remove(self, item: object, /) -> None:
        del self[self.index(item)]

    def rotate(self, n: int = 1, /) -> None:
        steps, size = operator.index(n), self._size
        if size > 1:
            steps %= size
            self._changes += 1
            leftwards = steps > size // 2
            for _ in range(size - steps if leftwards else steps):
                self._add(self._take(leftwards), not leftwards)

    def reverse(self) -> None:
        for at in range(self._size // 2):
            self[at], self[-1 - at] = self[-1 - at], self[at]
        self._changes += 1

    def clear(self) -> None:
        while self._size:
            self._take(False)

    def copy(self) -> Any:
        return collections.deque(self, self.maxlen)  # type: ignore[call-overload]

    def __iadd__(self, other: Any) -> Any:
        self.extend(other)
        return self

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, collections.deque):
            return NotImplemented
        return self.copy().__iadd__(other)

    def __imul__(self, times: Any) -> Any:
        count = operator.index(times)
        if self._size and self._limit != _UNBOUNDED:
            count = min(count, self._limit // self._size + 1)
        items = list(self) * count  # type: ignore[call-overload]
        self.clear()
        return self.__iadd__(items)

    def __mul__(self, times: Any) -> Any:
        return self.copy().__imul__(times)

    __rmul__ = __mul__
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = sequences.comparisons(collections.deque)
    __array__ = arrays.from_sequence
    count = sequences.count
    index = sequences.index

    # Conversion

    def _load(self, source: int, item_type: object) -> bool:
        limit = cpython.attribute(source, "maxlen")
        is_bounded = not external_status("Py_IsNone", limit)
        self._limit = external("PyLong_AsSsize_t", limit) if is_bounded else _UNBOUNDED
        cpython.release(limit)
        items, fits = cpython.checked(external("PySequence_List", source)), True
        for at in range(external("PyList_Size", items)):
            fits, item = unbox(item_type, external("PyList_GetItem", items, at))
            if not fits:
                break
            self._add(item, False)
        cpython.release(items)
        return fits

    def _create(self) -> int:
        return cpython.call(box(collections.deque), (), self.maxlen)

    def _store(self, target: int) -> None:
        """Write the items back. Replaced items alone must not disturb a loop over `target`."""
        if self._changes == self._size == external("PyObject_Size", target) <= _MOST_IN_PLACE:
            for at in range(self._size):
                cpython.release(
                    cpython.call(cpython.attribute(target, "__setitem__"), at, self[at])
                )
            return
        cpython.release(cpython.call(cpython.attribute(target, "clear")))
        for at in range(self._size):
            cpython.release(cpython.call(cpython.attribute(target, "append"), self[at]))
