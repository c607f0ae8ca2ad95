"""The methods of `str` and `bytes`. CPython runs those that are not here, or that decline."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from loopwright.stdlib.intrinsics import call_c, codes, from_codes, seldom, trusted
from loopwright.stdlib.sequences import clamped
from loopwright.stdlib.text.operators import codes_like, copy_into, first_match, matches, search

#: The class of what each method gives; `None` for the string's own.
RESULTS: dict[str, type | None] = {
    name: kind
    for kind, names in {
        None: "capitalize casefold center expandtabs format join ljust lower lstrip removeprefix "
        "removesuffix replace rjust rstrip strip swapcase title translate upper zfill",
        bool: "endswith isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric "
        "isprintable isspace istitle isupper startswith",
        int: "count find index rfind rindex",
        list: "rsplit split splitlines",
        tuple: "partition rpartition",
        str: "decode hex",
        bytes: "encode",
    }.items()
    for name in names.split()
}
_ASCII, _CASE = 128, ord("a") - ord("A")


def _between(code: Any, first: str, last: str) -> bool:
    return bool((code >= ord(first)) & (code <= ord(last)))


def _beyond_ascii(test: str, code: Any) -> bool:
    """CPython's `test` of a code beyond ASCII. No byte there passes any."""
    return (
        isinstance(code, np.uint32)
        and seldom(bool(code >= _ASCII))
        and bool(call_c(np.int32, test, code))
    )


def _is_space(code: Any) -> bool:
    is_separator = isinstance(code, np.uint32) and _between(code, "\x1c", "\x1f")
    is_blank = code == ord(" ") or _between(code, "\t", "\r")
    return is_blank or is_separator or _beyond_ascii("python:IsWhitespace", code)


def _is_letter(code: Any) -> bool:
    return _between(code | _CASE, "a", "z") or _beyond_ascii("python:IsAlpha", code)


def _is_digit(code: Any) -> bool:
    return _between(code, "0", "9") or _beyond_ascii("python:IsDigit", code)


def _is_alphanumeric(code: Any) -> bool:
    return _is_letter(code) or _is_digit(code) or _beyond_ascii("python:IsNumeric", code)


def _ends_line(code: Any) -> bool:
    if isinstance(code, np.uint8):
        return bool(code == ord("\n") or code == ord("\r"))
    is_control = _between(code, "\n", "\r") or _between(code, "\x1c", "\x1e")
    return is_control or _beyond_ascii("python:IsLinebreak", code)


def _of_each(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    def method(self: Any, /) -> bool:
        return len(self) > 0 and all(test(code) for code in codes(self))

    return method


isspace, isalpha, isdigit, isalnum = map(
    _of_each, (_is_space, _is_letter, _is_digit, _is_alphanumeric)
)


def isascii(self: Any, /) -> bool:
    return all(code < _ASCII for code in codes(self))


# Case


def _has(self: Any, first: str, last: str) -> bool:
    return any(_between(code, first, last) for code in codes(self))


def islower(self: Any, /) -> Any:
    return _has(self, "a", "z") and not _has(self, "A", "Z") if isascii(self) else NotImplemented


def isupper(self: Any, /) -> Any:
    return _has(self, "A", "Z") and not _has(self, "a", "z") if isascii(self) else NotImplemented


@trusted
def _other_case(self: Any, first: str, last: str) -> Any:
    if not isascii(self):
        return NotImplemented
    result = codes(self).copy()
    for at, code in enumerate(result):
        result[at] = code ^ _CASE if _between(code, first, last) else code
    return from_codes(type(self), result)


def lower(self: Any, /) -> Any:
    return _other_case(self, "A", "Z")


def upper(self: Any, /) -> Any:
    return _other_case(self, "a", "z")


def encode(self: Any, /) -> Any:
    return from_codes(bytes, codes(self).astype(np.uint8)) if isascii(self) else NotImplemented


def decode(self: Any, /) -> Any:
    return from_codes(str, codes(self).astype(np.uint32)) if isascii(self) else NotImplemented


# Searching


def _span(size: int, start: Any, end: Any) -> tuple[int, int]:
    """The bounds of a search. Unlike in a slice, a start past the end stays, and finds nothing."""
    first = 0 if start is None else operator.index(start)
    return max(first + size, 0) if first < 0 else first, size if end is None else clamped(end, size)


def find(self: Any, sub: Any, start: Any = None, end: Any = None, /) -> int:
    return search(codes(self), codes_like(self, sub), *_span(len(self), start, end))


def rfind(self: Any, sub: Any, start: Any = None, end: Any = None, /) -> int:
    part, (first, last) = codes_like(self, sub), _span(len(self), start, end)
    return first_match(codes(self), part, max(last - len(part), first - 1), first - 1, -1)


def _found(position: int) -> int:
    if position < 0:
        raise ValueError("substring not found")
    return position


def index(self: Any, sub: Any, start: Any = None, end: Any = None, /) -> int:
    return _found(find(self, sub, start, end))


def rindex(self: Any, sub: Any, start: Any = None, end: Any = None, /) -> int:
    return _found(rfind(self, sub, start, end))


def count(self: Any, sub: Any, start: Any = None, end: Any = None, /) -> int:
    whole, part, (at, last), total = (
        codes(self),
        codes_like(self, sub),
        _span(len(self), start, end),
        0,
    )
    if len(part) == 1:
        return int(np.count_nonzero(whole[at:last] == part[0]))
    at = search(whole, part, at, last)
    while at >= 0:
        at, total = search(whole, part, at + max(len(part), 1), last), total + 1
    return total


def _same_class(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        raise TypeError("the argument must be a string of the same class")
    return codes(other)


def _has_at_end(self: Any, affix: Any, start: Any, end: Any, is_last: bool) -> bool:
    first, last = _span(len(self), start, end)
    for each in affix if isinstance(affix, tuple) else (affix,):
        part = _same_class(self, each)
        at = last - len(part) if is_last else first
        if last - len(part) >= first and matches(codes(self), at, part):
            return True
    return False


def startswith(self: Any, prefix: Any, start: Any = None, end: Any = None, /) -> bool:
    return _has_at_end(self, prefix, start, end, False)


def endswith(self: Any, suffix: Any, start: Any = None, end: Any = None, /) -> bool:
    return _has_at_end(self, suffix, start, end, True)


# Taking apart


def _stripped_by(self: Any, chars: Any) -> Callable[[Any], bool]:
    """The test for the codes that `strip(chars)` removes."""
    if chars is None:
        return _is_space
    listed = _same_class(self, chars)
    return lambda code: any(code == x for x in listed)


def lstrip(self: Any, chars: Any = None, /) -> Any:
    at, is_stripped = 0, _stripped_by(self, chars)
    while at < len(self) and is_stripped(codes(self)[at]):
        at += 1
    return self[at:]


def rstrip(self: Any, chars: Any = None, /) -> Any:
    end, is_stripped = len(self), _stripped_by(self, chars)
    while end and is_stripped(codes(self)[end - 1]):
        end -= 1
    return self[:end]


def strip(self: Any, chars: Any = None, /) -> Any:
    return rstrip(lstrip(self, chars), chars)


def _separator(self: Any, sep: Any) -> Any:
    if not len(part := _same_class(self, sep)):
        raise ValueError("empty separator")
    return part


def partition(self: Any, sep: Any, /) -> Any:
    at = search(codes(self), _separator(self, sep), 0, len(self))
    start, end = (len(self), len(self)) if at < 0 else (at, at + len(sep))
    return self[:start], self[start:end], self[end:]


def rpartition(self: Any, sep: Any, /) -> Any:
    size, at = len(_separator(self, sep)), rfind(self, sep)
    start, end = (0, 0) if at < 0 else (at, at + size)
    return self[:start], self[start:end], self[end:]


def split(self: Any, /, sep: Any = None, maxsplit: int = -1) -> list[Any]:
    most = operator.index(maxsplit)
    if sep is None:
        return _words(self, most)
    whole, part, start = codes(self), _separator(self, sep), 0
    pieces: list[Any] = []
    at = search(whole, part, 0, len(whole))
    while at >= 0 and len(pieces) != most:
        pieces.append(self[start:at])
        start = at + len(part)
        at = search(whole, part, start, len(whole))
    pieces.append(self[start:])
    return pieces


def _words(self: Any, most: int) -> list[Any]:
    whole, end = codes(self), 0
    words: list[Any] = []
    while end < len(whole):
        start, end = end, end + 1
        if not _is_space(whole[start]):
            while end < len(whole) and (len(words) == most or not _is_space(whole[end])):
                end += 1
            words.append(self[start:end])
    return words


def rsplit(self: Any, /, sep: Any = None, maxsplit: int = -1) -> list[Any]:
    pieces = split(self[::-1], None if sep is None else sep[::-1], maxsplit)
    return [piece[::-1] for piece in reversed(pieces)]


def splitlines(self: Any, /, keepends: bool = False) -> list[Any]:
    whole, lines, start = codes(self), [], 0
    while start < len(whole):
        end = start
        while end < len(whole) and not _ends_line(whole[end]):
            end += 1
        is_pair = end + 1 < len(whole) and whole[end] == ord("\r") and whole[end + 1] == ord("\n")
        following = end + (2 if is_pair else 1)
        lines.append(self[start : following if keepends else end])
        start = following
    return lines


# Putting together


def join(self: Any, pieces: Any, /) -> Any:
    listed = pieces if isinstance(pieces, (list, tuple)) else list(pieces)
    glue, size = codes(self), 0
    for piece in listed:
        size += len(_same_class(self, piece)) + len(glue)
    result, at = np.empty(size, glue.dtype), 0
    for piece in listed:
        at = copy_into(result, copy_into(result, at, _same_class(self, piece)), glue)
    return from_codes(type(self), result[: max(size - len(glue), 0)])


def replace(self: Any, old: Any, new: Any, most: int = -1, /) -> Any:
    _same_class(self, new)
    return join(new, split(self, old, most)) if len(_same_class(self, old)) else NotImplemented
