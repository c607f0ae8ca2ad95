"""Between strings and numbers. CPython itself reads and writes floats."""

from __future__ import annotations

import operator
import sys
from typing import Any

import numpy as np

from loopwright.stdlib import types
from loopwright.stdlib.intrinsics import codes, cold, from_codes, in_python, seldom, trusted
from loopwright.stdlib.overloads import replaces

#: So many digits always fit in 64 bits.
_SAFE_DIGITS = 18
_LONGEST_DECIMAL = 20
_ZERO, _MINUS = ord("0"), ord("-")


def _is_text(type_: types.Type) -> bool:
    return type_.python_class in (str, bytes) and not isinstance(type_, types.StringLiteral)


def only_code(string: Any) -> int:
    if len(string) != 1:
        raise TypeError("ord() expected a character")
    return int(codes(string)[0])


def code_point(number: int) -> Any:
    if not 0 <= number <= sys.maxunicode:
        return np.uint32(ord(in_python(str, chr, number)))
    return np.uint32(number)


def decimal(number: Any) -> str:
    """`str` of an integer of up to 64 bits."""
    word = number if isinstance(number, np.uint64) else np.int64(number).astype(np.uint64)
    return _digits(-word if number < 0 else word, bool(number < 0))


@cold
@trusted
def _digits(size: Any, is_negative: bool) -> str:
    room, at, ten = np.empty(_LONGEST_DECIMAL, np.uint32), _LONGEST_DECIMAL, np.uint64(10)
    while size or at == _LONGEST_DECIMAL:
        at -= 1
        room[at], size = size % ten + _ZERO, size // ten
    if is_negative:
        at -= 1
        room[at] = _MINUS
    result: str = from_codes(str, room[at:])
    return result


@replaces(int, when=_is_text)
def _integer(string: Any, /) -> int:
    digits, total = codes(string), 0
    start = int(len(digits) > 1 and digits[0] == _MINUS)
    is_plain = 0 < len(digits) <= _SAFE_DIGITS
    while is_plain and start < len(digits):
        digit = int(digits[start]) - _ZERO
        total, is_plain, start = 10 * total + digit, 0 <= digit <= 9, start + 1
    if seldom(not is_plain):
        return in_python(int, int, string)
    return -total if digits[0] == _MINUS else total


@replaces(int)
def _integer_in_base(string: Any, /, base: Any) -> int:
    return in_python(int, int, string, base)


def _overload_parser(kind: type) -> None:
    replaces(kind, when=_is_text)(lambda string, /: in_python(kind, kind, string))


for _kind in (float, complex, np.float64, np.float32):
    _overload_parser(_kind)


@replaces(bytes)
def _bytes(source: Any = b"", /, *encoding: Any) -> Any:
    if encoding or isinstance(source, (str, bytes, int, np.generic, np.ndarray)):
        return in_python(bytes, bytes, source, *encoding)
    numbers = [operator.index(number) for number in source]
    result = np.empty(len(numbers), np.uint8)
    for at, number in enumerate(numbers):
        if not 0 <= number < 256:
            raise ValueError("bytes must be in range(0, 256)")
        result[at] = number
    return from_codes(bytes, result)


@replaces(np.frombuffer)
def _from_buffer(buffer: Any, dtype: Any = float) -> Any:
    if not (isinstance(buffer, bytes) and np.dtype(dtype) == np.uint8):
        return NotImplemented
    return np.broadcast_to(codes(buffer).copy(), len(buffer))
