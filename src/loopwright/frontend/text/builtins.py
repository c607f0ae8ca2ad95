"""The built-in functions that make strings or take them apart."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.text import strings
from loopwright.frontend.types import casts
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_integer, quietly
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import Constant, Item, Scalar
from loopwright.runtime import boundary
from loopwright.stdlib.text import conversions, operators

_EMPTY = Constant("")


def _by_python(b: Emitter, function: Callable[..., object], *arguments: Item) -> Item:
    return call_python(b, function, arguments, {}, boundary.Text(str), fresh=True)


def _is_plain_integer(item: Item) -> bool:
    return isinstance(item, Scalar) and is_integer(item.kind) and not item.is_long


@implements(str)
def _str(b: Emitter, x: Item = _EMPTY, /, *encoding: Item) -> Item:
    if encoding:
        return _by_python(b, str, x, *encoding)
    if strings.class_of(x) is str:
        return x
    return b.inline(conversions.decimal, x) if _is_plain_integer(x) else _by_python(b, str, x)


@implements(format)
def _format(b: Emitter, value: Item, spec: Item = _EMPTY, /) -> Item:
    is_bare = isinstance(spec, Constant) and spec.value == ""
    if is_bare and (strings.class_of(value) or _is_plain_integer(value)):
        return _str(b, value)
    return _by_python(b, format, value, spec)


def _spelling(function: Callable[[Any], str]) -> None:
    implements(function)(lambda b, x, /: _by_python(b, function, x))


for _function in (repr, ascii, bin, oct, hex):
    _spelling(_function)


@implements(ord)
def _ord(b: Emitter, string: Item, /) -> Item:
    if not strings.class_of(string):
        b.fail("TypeError", "ord() expected a string of length 1")
    code = strings.only_code(b, string)
    return casts.cast(b, code, int) if code else b.inline(conversions.only_code, string)


@implements(chr)
def _chr(b: Emitter, code: Item, /) -> Item:
    number = b.inline(conversions.code_point, as_int(b, code))
    assert isinstance(number, Scalar)
    return strings.character(number)


@implements(operators.quick_hash)
def _quick_hash(b: Emitter, string: Item, /) -> Item:
    if isinstance(string, Constant):
        globals_of(b).use_as_data(string)
        return Scalar.literal(quietly(operators.quick_hash, string.value))
    return b.inline(operators.quick_hash, string)
