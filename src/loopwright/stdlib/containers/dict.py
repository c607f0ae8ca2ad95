"""`dict`: its entries in the order of their coming, and an open-addressed index of them."""

from __future__ import annotations

from typing import Any, Generic

import numpy as np

from loopwright.stdlib import cpython
from loopwright.stdlib.hashing import any_hash_of
from loopwright.stdlib.intrinsics import (
    box,
    cold,
    external,
    external_status,
    refuse,
    seldom,
    trusted,
    unbox,
)
from loopwright.stdlib.models import K, T, Table, models

_LEAST_SLOTS = 8
#: The hash of an entry that has been deleted, and what a slot without an entry holds.
_NOTHING = -1
#: 2**64 over the golden ratio. The high bits of a product with it are well mixed.
_SPREAD = np.int64(-7046029254386353131)
_ABSENT: Any = object()
Keys: Any = type({}.keys())
Values: Any = type({}.values())
Items: Any = type({}.items())
#: Where an iteration is, the size that it expects, and how many entries it has still to give.
Place = tuple[int, int, int]


def mapping(other: Any) -> Any:
    if not isinstance(other, dict):
        raise TypeError("`**` needs a mapping")
    return other


def from_keys(keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}  # noqa: C420


@models(dict)
class Dict(Generic[K, T]):
    _size: int
    #: The number of entries, deleted ones included. There is room for half as many as slots.
    _end: int
    _shift: int
    _has_lost_keys: bool
    _slots: Table[int]
    #: For each entry, its slot.
    _places: Table[int]
    _hashes: Table[int]
    _keys: Table[K]
    _values: Table[T]

    def __init__(self, other: Any = (), /, **named: Any) -> None:
        self.update(other, **named)

    @trusted
    def _home(self, code: int) -> int:
        return int((np.int64(code) * _SPREAD).astype(np.uint64) >> np.uint64(self._shift))

    def _find(self, key: Any, code: int) -> int:
        """The position of the entry for `key`, or `_NOTHING`."""
        if not self._size:
            return _NOTHING
        slot = self._home(code)
        at = self._slots[slot]
        while at != _NOTHING and not (self._hashes[at] == code and self._keys[at] == key):
            slot = (slot + 1) & (len(self._slots) - 1)
            at = self._slots[slot]
        return at

    @trusted
    def _enter(self, at: int) -> None:
        slot = self._home(self._hashes[at])
        while self._slots[slot] != _NOTHING:
            slot = (slot + 1) & (len(self._slots) - 1)
        self._slots[slot], self._places[at] = at, slot

    def _add(self, key: Any, code: int, value: Any) -> None:
        if seldom(self._end == len(self._hashes)):
            self._rebuild()
        at = self._end
        self._hashes[at], self._keys[at], self._values[at] = code, key, value
        self._enter(at)
        self._end, self._size = at + 1, self._size + 1

    @cold
    def _rebuild(self) -> None:
        """Close the gaps, and make room for at least as many entries again."""
        kept, count = 0, max(len(self._slots), _LEAST_SLOTS)
        for at in range(self._end if self._size < self._end else 0):
            if self._hashes[at] != _NOTHING:
                if kept < at:
                    self._hashes[kept] = self._hashes[at]
                    self._keys[kept], self._values[kept] = self._keys[at], self._values[at]
                    del self._keys[at], self._values[at]
                kept += 1
        if 4 * self._size > count or not len(self._slots):
            count *= 2
            self._slots.grow(count)
            self._places.grow(count // 2)
            self._hashes.grow(count // 2)
            self._keys.grow(count // 2)
            self._values.grow(count // 2)
        self._end, self._shift = self._size, 65 - count.bit_length()
        for slot in range(count):
            self._slots[slot] = _NOTHING
        for at in range(self._size):
            self._enter(at)

    def _remove(self, at: int) -> T:
        value = self._values[at]
        self._hashes[at] = _NOTHING
        del self._keys[at], self._values[at]
        self._size, self._has_lost_keys = self._size - 1, True
        return value

    def _missing(self, key: Any) -> Any:
        raise KeyError(key)

    # Items

    def __len__(self) -> int:
        return self._size

    def __contains__(self, key: Any) -> bool:
        return self._find(key, any_hash_of(key)) != _NOTHING

    def __getitem__(self, key: Any) -> Any:
        at = self._find(key, any_hash_of(key))
        return self._missing(key) if seldom(at == _NOTHING) else self._values[at]

    def __setitem__(self, key: Any, value: Any) -> None:
        code = any_hash_of(key)
        if (at := self._find(key, code)) == _NOTHING:
            self._add(key, code, value)
        else:
            self._values[at] = value

    def __delitem__(self, key: Any) -> None:
        self.pop(key)

    def _first(self) -> Place:
        return 0, self._size, self._size

    def _last(self) -> Place:
        return self._end - 1, self._size, self._size

    def _entry(self, place: Place, step: int) -> int:
        """The position of the next entry in this direction, which may be past an end."""
        at = place[0]
        while 0 <= at < self._end and self._hashes[at] == _NOTHING:
            at += step
        return at

    def _goes_on(self, place: Place, step: int) -> bool:
        if place[1] != self._size:
            raise RuntimeError("dictionary changed size during iteration")
        is_entry = 0 <= self._entry(place, step) < self._end
        if is_entry and not place[2]:
            raise RuntimeError("dictionary keys changed during iteration")
        return is_entry

    def _step(self, place: Place, step: int) -> tuple[int, Place]:
        at = self._entry(place, step)
        return at, (at + step, place[1], place[2] - 1)

    def _has_next(self, place: Place) -> bool:
        return self._goes_on(place, 1)

    def _has_previous(self, place: Place) -> bool:
        return self._goes_on(place, -1)

    def _next(self, place: Place) -> tuple[K, Place]:
        at, following = self._step(place, 1)
        return self._keys[at], following

    def _previous(self, place: Place) -> tuple[K, Place]:
        at, following = self._step(place, -1)
        return self._keys[at], following

    # Methods

    def keys(self) -> Any:
        return Keys(self)

    def values(self) -> Any:
        return Values(self)

    def items(self) -> Any:
        return Items(self)

    def get(self, key: Any, default: Any = None, /) -> Any:
        at = self._find(key, any_hash_of(key))
        return default if at == _NOTHING else self._values[at]

    def setdefault(self, key: Any, default: Any = None, /) -> Any:
        code = any_hash_of(key)
        if (at := self._find(key, code)) != _NOTHING:
            return self._values[at]
        self._add(key, code, default)
        return default

    def pop(self, key: Any, default: Any = _ABSENT, /) -> Any:
        if self._size and (at := self._find(key, any_hash_of(key))) != _NOTHING:
            return self._remove(at)
        if default is _ABSENT:
            raise KeyError(key)
        return default

    def popitem(self) -> tuple[K, T]:
        if not self._size:
            raise KeyError("popitem(): dictionary is empty")
        at = self._entry(self._last(), -1)
        # The latest entries can be taken out of the index, since no search passes through them.
        for last in range(self._end - 1, at - 1, -1):
            self._slots[self._places[last]] = _NOTHING
        self._end = at
        return self._keys[at], self._remove(at)

    def update(self, other: Any = (), /, **named: Any) -> None:
        for key, value in other.items() if isinstance(other, dict) else other:
            self[key] = value
        for key, value in named.items():
            self[key] = value

    def clear(self) -> None:
        for at in range(self._end):
            if self._hashes[at] != _NOTHING:
                self._remove(at)

    def copy(self) -> Any:
        return dict(self)

    # Operators

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        is_equal = len(self) == len(other)
        return is_equal and all(k in other and other.get(k) == v for k, v in self.items())

    def __ne__(self, other: Any) -> Any:
        return not self == other if isinstance(other, dict) else NotImplemented

    def __or__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        if type(other) is not dict:
            refuse("`|` with a subclass of dict is not supported", "use `update`")
        return self.copy().__ior__(other)

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        return self

    # Conversion

    def _load(self, source: int, key_type: object, value_type: object) -> bool:
        keys = cpython.checked(external("PyDict_Keys", source))
        values, fits = cpython.checked(external("PyDict_Values", source)), True
        for at in range(external("PyList_Size", keys)):
            fits, key = unbox(key_type, external("PyList_GetItem", keys, at))
            if not fits:
                break
            fits, value = unbox(value_type, external("PyList_GetItem", values, at))
            if not fits:
                break
            self._add(key, any_hash_of(key), value)
        cpython.release(keys)
        cpython.release(values)
        return fits

    def _create(self) -> int:
        return cpython.checked(external("PyDict_New"))

    def _store(self, target: int) -> None:
        """Write the entries back. New values alone must not disturb a loop over `target`."""
        if self._has_lost_keys:
            external("PyDict_Clear", target)
        for at in range(self._end):
            if self._hashes[at] != _NOTHING:
                key = cpython.checked(box(self._keys[at]))
                value = cpython.checked(box(self._values[at]))
                status = external_status("PyDict_SetItem", target, key, value)
                cpython.release(key)
                cpython.release(value)
                cpython.checked(status + 1)
