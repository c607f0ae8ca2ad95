"""Comparing, hashing, searching and joining strings."""

from __future__ import annotations

from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import (
    call_c,
    codes,
    cold,
    extended,
    from_codes,
    is_small,
    trusted,
)

#: The constants of the hash FNV-1a.
_BASIS, _PRIME = np.uint64(14695981039346656037), np.uint64(1099511628211)


def equal(x: Any, y: Any) -> bool:
    first, second = codes(x), codes(y)
    if is_small(len(first)):
        return len(first) == len(second) and matches(second, 0, first)
    return len(first) == len(second) and matches(first, 0, second)


def unequal(x: Any, y: Any) -> bool:
    return not equal(x, y)


def matches(whole: Any, start: int, part: Any) -> bool:
    """Whether the codes from `start` on, of which there are enough, begin with `part`."""
    return (_all_match if is_small(len(part)) else _none_differs)(whole, start, part)


@trusted
def _all_match(whole: Any, start: int, part: Any) -> bool:
    result = True
    for at in range(len(part)):
        result &= bool(whole[start + at] == part[at])
    return result


@trusted
def _none_differs(whole: Any, start: int, part: Any) -> bool:
    at = 0
    while at < len(part) and whole[start + at] == part[at]:
        at += 1
    return at == len(part)


def less(x: Any, y: Any) -> bool:
    return _precedes(codes(x), codes(y))


@trusted
def _precedes(first: Any, second: Any) -> bool:
    at, common = 0, min(len(first), len(second))
    while at < common and first[at] == second[at]:
        at += 1
    return bool(first[at] < second[at]) if at < common else len(first) < len(second)


@trusted
def first_match(whole: Any, part: Any, start: int, stop: int, step: int) -> int:
    """The first of these positions at which `part` lies; -1 if there is none."""
    at = start
    while at != stop and not matches(whole, at, part):
        at += step
    return -1 if at == stop else at


def search(whole: Any, part: Any, start: int, end: int) -> int:
    return first_match(whole, part, start, max(start, end - len(part) + 1), 1)


def codes_like(string: Any, other: Any) -> Any:
    """The codes of `other`, which must be of the class of `string`, or else one byte."""
    if type(other) is type(string):
        return codes(other)
    if type(string) is str or not isinstance(other, (int, np.integer)):
        raise TypeError("the argument must be a string of the same class")
    return codes(bytes((other,)))


def contains(string: Any, wanted: Any) -> bool:
    whole, part = codes(string), codes_like(string, wanted)
    if is_small(len(whole)) and is_small(len(part)) and len(part) == 1:
        return bool((whole == part[0]).any())
    return search(whole, part, 0, len(whole)) >= 0


def dense(vector: Any) -> Any:
    return vector.copy()


@trusted
def copy_into(target: Any, start: int, part: Any) -> int:
    """Copy `part` in, and return its end. The loop is seldom long enough for lanes or threads."""
    at = 0
    while at < len(part):
        target[start + at] = part[at]
        at += 1
    return start + at


def concatenated(x: Any, y: Any) -> Any:
    """`x + y`, which extends `x` in place if it can, so that a loop of appends is linear."""
    first, second = codes(x), codes(y)
    count = len(first)
    copy_into(result := extended(first, count + len(second)), count, second)
    return from_codes(type(x), result)


def of_pieces(*pieces: Any) -> str:
    """An f-string's pieces, joined."""
    size = 0
    for piece in pieces:
        size += len(piece)
    result, at = np.empty(size, np.uint32), 0
    for piece in pieces:
        at = copy_into(result, at, codes(piece))
    joined: str = from_codes(str, result)
    return joined


def repeated(string: Any, times: int) -> Any:
    part = codes(string)
    if len(part) == 1:
        return from_codes(type(string), np.full(max(times, 0), part[0]))
    result, at = np.empty(len(part) * max(times, 0), part.dtype), 0
    while at < len(result):
        at = copy_into(result, at, part)
    return from_codes(type(string), result)


def quick_hash(string: Any) -> int:
    """A hash for a dict, whose order does not depend on it. It is never negative."""
    return _fnv(codes(string))


@trusted
def _fnv(vector: Any) -> int:
    total = _BASIS
    for code in vector:
        total = (total ^ np.uint64(code)) * _PRIME
    return int((total >> np.uint64(1)).astype(np.int64))


def pythons_hash(string: Any) -> int:
    return _hash_of_codes(codes(string))


@cold
def _hash_of_codes(vector: Any) -> int:
    """CPython hashes a string's bytes, in the narrowest encoding that holds its codes."""
    if not len(vector):
        return 0
    bits = np.uint32(0)
    for code in vector:
        bits |= code
    if bits < 256:
        number: int = call_c(int, "python:hash", vector.astype(np.uint8), len(vector))
    elif bits < 65536:
        number = call_c(int, "python:hash", vector.astype(np.uint16), 2 * len(vector))
    else:
        number = call_c(int, "python:hash", vector, 4 * len(vector))
    return -2 if number == -1 else number
