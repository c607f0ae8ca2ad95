"""`set` and `frozenset`. Each key lies in the slot where CPython would put it, so the order is its.

That takes the same probes, the same sizes, and the same choices of which operand to go through.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, Generic

import numpy as np

from loopwright.stdlib import cpython
from loopwright.stdlib.hashing import has_pythons_hash, hash_of
from loopwright.stdlib.intrinsics import (
    box,
    cold,
    external,
    external_status,
    peek,
    poke,
    seldom,
    unbox,
)
from loopwright.stdlib.models import T, Table, models
from loopwright.versions import LITERAL_SETS_ARE_REBUILT

_LEAST_SLOTS, _NEIGHBOURS, _LARGE = 8, 9, 50_000
#: The hashes of a slot that has never had a key, and of one whose key was removed.
_UNUSED, _REMOVED = -(2**63), -1
#: Stands for a key that is known not to be there, and spares the comparisons.
_NEW = ...
_SETS = (set, frozenset)
#: The fields of a `PySetObject`. Its table has a key and a hash for each slot.
_FILL, _USED, _MASK, _TABLE, _HASH, _FINGER, _SMALL_TABLE = (
    object.__basicsize__ + ctypes.sizeof(ctypes.c_void_p) * at for at in range(7)
)
_ENTRY, _ENTRY_HASH = 16, 8


def of_literals(items: Any) -> Any:
    keys = frozenset(items)
    return set(frozenset(key for key in keys) if LITERAL_SETS_ARE_REBUILT else keys)


def _has_key(code: int) -> bool:
    return (code != _UNUSED) & (code != _REMOVED)


def _hash_to_find(key: Any) -> int:
    return hash_of(frozenset(key) if isinstance(key, set) else key)


def _between_sets(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(left: Any, right: Any) -> Any:
        return operation(left, right) if isinstance(right, _SETS) else NotImplemented

    return method


@models(frozenset)
class FrozenSet(Generic[T]):
    _size: int
    #: The slots that are not unused.
    _fill: int
    _mask: int
    #: Where `pop` looks first.
    _finger: int
    _hashes: Table[int]
    _keys: Table[T]

    def __init__(self, items: Any = (), /) -> None:
        self._empty(_LEAST_SLOTS)
        self._merge(items)

    @cold
    def _empty(self, count: int) -> None:
        for slot in range(self._mask + 1 if self._size else 0):
            del self._keys[slot]
        self._reserve(count)
        for slot in range(count):
            self._hashes[slot] = _UNUSED
        self._size, self._fill, self._mask = 0, 0, count - 1

    def _reserve(self, count: int) -> None:
        if count > len(self._hashes):
            self._hashes.grow(count)
            self._keys.grow(count)

    def _find(self, key: Any, code: int) -> int:
        """The slot of `key`, or else the complement of the slot that it would be given."""
        mask, free = self._mask, -1
        start, rest = code & mask, np.int64(code).astype(np.uint64)
        slot = start
        while True:
            found = self._hashes[slot]
            if found == _UNUSED:
                return ~(slot if free < 0 else free)
            if key is not _NEW and found == code and self._keys[slot] == key:
                return slot
            free = slot if found == _REMOVED else free
            if slot < start + _NEIGHBOURS <= mask:
                slot += 1
            else:
                rest >>= 5
                slot = start = (start * 5 + 1 + int(rest.astype(np.int64))) & mask

    def _put(self, slot: int, key: Any, code: int) -> None:
        self._fill += self._hashes[slot] == _UNUSED
        self._hashes[slot], self._keys[slot] = code, key
        self._size += 1

    def _add(self, key: Any, code: int) -> None:
        if (slot := ~self._find(key, code)) >= 0:
            was_unused = self._hashes[slot] == _UNUSED
            self._put(slot, key, code)
            if seldom(was_unused and self._fill * 5 >= self._mask * 3):
                self._resize(self._size * (2 if self._size > _LARGE else 4))

    def _remove(self, slot: int) -> None:
        self._hashes[slot] = _REMOVED
        del self._keys[slot]
        self._size -= 1

    def _entries(self) -> list[tuple[T, int]]:
        hashes = self._hashes
        return [
            (self._keys[at], hashes[at]) for at in range(self._mask + 1) if _has_key(hashes[at])
        ]

    @cold
    def _resize(self, beyond: int) -> None:
        count = max(1 << beyond.bit_length(), _LEAST_SLOTS)
        if count > _LEAST_SLOTS or self._mask >= _LEAST_SLOTS or self._fill > self._size:
            # The entries wait behind the slots, in the order that they had.
            first = end = max(count, self._mask + 1)
            self._reserve(first + self._size + 1)
            for slot in range(self._mask + 1):
                self._hashes[end] = slot
                end += _has_key(self._hashes[slot])
            for at in range(first, end):
                slot = self._hashes[at]
                self._hashes[at], self._keys[at] = self._hashes[slot], self._keys[slot]
            self._empty(count)
            for at in range(first, end):
                self._put(~self._find(_NEW, self._hashes[at]), self._keys[at], self._hashes[at])
                del self._keys[at]

    @cold
    def _merge(self, items: Any) -> None:
        if isinstance(items, _SETS) and (items is self or not items):
            return
        has_hashes = isinstance(items, _SETS) or type(items) is dict
        if has_hashes and (self._fill + len(items)) * 5 >= self._mask * 3:
            self._resize((self._size + len(items)) * 2)
        if isinstance(items, _SETS) and not self._fill:
            self._copy_from(items)
        else:
            for key in items:
                self._add(key, hash_of(key))

    @cold
    def _copy_from(self, other: Any) -> None:
        is_alike = other._mask == self._mask and other._fill == other._size
        for at in range(other._mask + 1):
            if _has_key(code := other._hashes[at]):
                key = other._keys[at]
                self._put(at if is_alike else ~self._find(_NEW, code), key, code)

    @cold
    def _subtract(self, items: Any) -> None:
        if isinstance(items, _SETS) and items is self:
            self._empty(_LEAST_SLOTS)
            return
        is_huge = isinstance(items, _SETS) and len(items) >> 3 > self._size
        for key in self._common(items) if isinstance(items, _SETS) and is_huge else items:
            if (slot := self._find(key, hash_of(key))) >= 0:
                self._remove(slot)
        if self._fill - self._size > self._mask // 4:
            self._resize(self._size * (2 if self._size > _LARGE else 4))

    @cold
    def _toggle(self, items: Any) -> None:
        if isinstance(items, _SETS) and items is self:
            self._empty(_LEAST_SLOTS)
            return
        for key in items if isinstance(items, _SETS) or type(items) is dict else set(items):
            if (slot := self._find(key, hash_of(key))) >= 0:
                self._remove(slot)
            else:
                self._add(key, hash_of(key))

    # Items

    def __len__(self) -> int:
        return self._size

    def __contains__(self, key: Any) -> bool:
        return self._find(key, _hash_to_find(key)) >= 0

    def _hash(self) -> int:
        """CPython's hash of a frozenset, which does not depend on the order of the keys."""
        total = np.uint64(0)
        for _, code in self._entries():
            word = np.int64(code).astype(np.uint64)
            total ^= (word ^ 89869747 ^ word << 16) * 3644798167
        total ^= np.uint64(self._size + 1) * 1927868237
        total = (total ^ total >> 11 ^ total >> 25) * 69069 + 907133923
        return 590923713 if total.astype(np.int64) == -1 else int(total.astype(np.int64))

    def _first(self) -> tuple[int, int]:
        return self._after(0), self._size

    def _after(self, slot: int) -> int:
        while slot <= self._mask and not _has_key(self._hashes[slot]):
            slot += 1
        return slot

    def _has_next(self, place: tuple[int, int]) -> bool:
        if place[1] != self._size:
            raise RuntimeError("Set changed size during iteration")
        return self._after(place[0]) <= self._mask

    def _next(self, place: tuple[int, int]) -> tuple[T, tuple[int, int]]:
        slot = self._after(place[0])
        return self._keys[slot], (slot + 1, place[1])

    # Methods and operators

    def copy(self) -> Any:
        return self

    def _copy(self: Any) -> Any:
        return type(self)(self)

    def union(self: Any, *others: Any) -> Any:
        result = self._copy()
        for other in others:
            if not (isinstance(other, _SETS) and other is self):
                result._merge(other)
        return result

    @cold
    def _common(self: Any, other: Any) -> Any:
        if not isinstance(other, _SETS):
            return self._common_with_iterable(other)
        if other is self:
            return type(self)(self)
        if len(other) > len(self):
            return type(self)(key for key in self if key in other)
        return type(self)(key for key in other if key in self)

    def _common_with_iterable(self: Any, items: Any) -> Any:
        """Like CPython, this takes no more items once it has found every key."""
        result = type(self)()
        for key in items:
            if key in self:
                result._add(key, hash_of(key))
                if len(result) == len(self):
                    break
        return result

    def intersection(self, *others: Any) -> Any:
        result = self if others else self._copy()
        for other in others:
            result = result._common(other)
        return result

    @cold
    def difference(self: Any, *others: Any) -> Any:
        first = others[0] if others else ()
        if (isinstance(first, _SETS) or type(first) is dict) and len(self) >> 2 <= len(first):
            result = type(self)(key for key in self if key not in first)
        else:
            result = self._copy()
            result._subtract(first)
        for other in others[1:]:
            result._subtract(other)
        return result

    def symmetric_difference(self: Any, other: Any, /) -> Any:
        result = type(self)(other)
        result._toggle(self)
        return result

    def isdisjoint(self, other: Any, /) -> bool:
        return not any(key in self for key in other)

    def issuperset(self, other: Any, /) -> bool:
        return all(key in self for key in other)

    def issubset(self, other: Any, /) -> bool:
        return (other if isinstance(other, _SETS) else set(other)).issuperset(self)  # type: ignore[arg-type]

    __or__ = _between_sets(lambda x, y: x.union(y))
    __and__ = _between_sets(lambda x, y: x._common(y))
    __sub__ = _between_sets(lambda x, y: x.difference(y))
    __xor__ = _between_sets(lambda x, y: x.symmetric_difference(y))
    __eq__ = _between_sets(lambda x, y: len(x) == len(y) and x.issubset(y))
    __ne__ = _between_sets(lambda x, y: len(x) != len(y) or not x.issubset(y))
    __le__ = _between_sets(lambda x, y: len(x) <= len(y) and x.issubset(y))
    __lt__ = _between_sets(lambda x, y: len(x) < len(y) and x.issubset(y))
    __ge__ = _between_sets(lambda x, y: y <= x)
    __gt__ = _between_sets(lambda x, y: y < x)

    # Conversion

    def _load(self, source: int, key_type: object) -> bool:
        table = peek(int, source, _TABLE)
        self._empty(peek(int, source, _MASK) + 1)
        for slot in range(self._mask + 1):
            handle = peek(int, table, _ENTRY * slot)
            if peek(int, table, _ENTRY * slot + _ENTRY_HASH) == _REMOVED:
                self._hashes[slot], self._fill = _REMOVED, self._fill + 1
            elif handle:
                fits, key = unbox(key_type, handle)
                if not fits:
                    return False
                self._put(slot, key, hash_of(key))
        self._finger = peek(int, source, _FINGER)
        return True

    def _create(self) -> int:
        """A new frozenset, filled at once, since it may be about to be hashed."""
        self._store_keys(target := cpython.checked(external("PyFrozenSet_New", 0)))
        return target

    def _store(self, target: int) -> None:
        """A frozenset has no changes to store."""

    def _store_keys(self, target: int) -> None:
        """Write the slots of an empty Python set. No function of CPython's takes a given slot."""
        if not all(has_pythons_hash(key) for key in self):  # type: ignore[attr-defined]
            for key in self:  # type: ignore[attr-defined]
                handle = cpython.checked(box(key))
                status = external_status("PySet_Add", target, handle)
                cpython.release(handle)
                cpython.checked(status + 1)
            return
        table, removed = target + _SMALL_TABLE, _removed_key() if self._fill > self._size else 0
        if self._mask >= _LEAST_SLOTS:
            table = cpython.checked(external("PyMem_Calloc", self._mask + 1, _ENTRY))
        poke(target, _TABLE, table)
        poke(target, _MASK, self._mask)
        poke(target, _FINGER, self._finger)
        for slot in range(self._mask + 1):
            if (code := self._hashes[slot]) != _UNUSED:
                handle = removed if code == _REMOVED else cpython.checked(box(self._keys[slot]))
                poke(table, _ENTRY * slot, handle)
                poke(table, _ENTRY * slot + _ENTRY_HASH, code)
                poke(target, _FILL, peek(int, target, _FILL) + 1)
                poke(target, _USED, peek(int, target, _USED) + (code != _REMOVED))


def _removed_key() -> int:
    """The object that CPython leaves in the slot of a removed key."""
    scratch, zero = cpython.checked(external("PySet_New", 0)), box(0)
    external_status("PySet_Add", scratch, zero)
    external_status("PySet_Discard", scratch, zero)
    result: int = peek(int, scratch, _SMALL_TABLE)
    cpython.release(scratch)
    cpython.release(zero)
    return result


@models(set)
class Set(FrozenSet[T]):
    def add(self, key: Any, /) -> None:
        self._add(key, hash_of(key))

    def discard(self, key: Any, /) -> None:
        if (slot := self._find(key, _hash_to_find(key))) >= 0:
            self._remove(slot)

    def remove(self, key: Any, /) -> None:
        if (slot := self._find(key, _hash_to_find(key))) < 0:
            raise KeyError(key)
        self._remove(slot)

    def pop(self) -> T:
        if not self._size:
            raise KeyError("pop from an empty set")
        slot = self._after(self._finger & self._mask)
        slot = slot if slot <= self._mask else self._after(0)
        key, self._finger = self._keys[slot], slot + 1
        self._remove(slot)
        return key

    def clear(self) -> None:
        self._empty(_LEAST_SLOTS)

    def copy(self) -> Any:
        return self._copy()

    def update(self, *others: Any) -> None:
        for other in others:
            self._merge(other)

    def difference_update(self, *others: Any) -> None:
        for other in others:
            self._subtract(other)

    def symmetric_difference_update(self, other: Any, /) -> None:
        self._toggle(other)

    def intersection_update(self, *others: Any) -> None:
        common = self.intersection(*others)
        self._empty(common._mask + 1)
        for slot in range(common._mask + 1):
            if _has_key(code := common._hashes[slot]):
                self._put(slot, common._keys[slot], code)

    __ior__ = _between_sets(lambda x, y: (x.update(y), x)[1])
    __iand__ = _between_sets(lambda x, y: (x.intersection_update(y), x)[1])
    __isub__ = _between_sets(lambda x, y: (x.difference_update(y), x)[1])
    __ixor__ = _between_sets(lambda x, y: (x.symmetric_difference_update(y), x)[1])

    def _create(self) -> int:
        return cpython.checked(external("PySet_New", 0))

    def _store(self, target: int) -> None:
        external_status("PySet_Clear", target)
        self._store_keys(target)
