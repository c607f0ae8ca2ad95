"""The built-in functions that need IR of their own. Those that loop are in `stdlib/builtins.py`."""

from __future__ import annotations

import builtins
import functools
import operator
from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Any

import numpy as np

from loopwright.frontend.arrays import constructors, views
from loopwright.frontend.arrays.arguments import constant
from loopwright.frontend.containers import classes
from loopwright.frontend.containers.errors import Caught
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.types import casts, iteration, operations
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import NUMPY_KINDS, canonical, is_complex, is_inexact
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import type_name, type_of
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    Partial,
    Scalar,
    Tuple,
    is_array,
    is_none,
    is_number,
)
from loopwright.ir.dialects.arith import constant_of
from loopwright.runtime import boundary
from loopwright.stdlib import integers, sequences

_ZERO = Scalar.literal(0)


def _require_plain(b: Emitter, x: Item, *methods: str) -> None:
    """Most built-in functions do not look for the special methods of other classes."""
    for name in () if is_number(x) or is_array(x) else methods:
        if hasattr(type_of(x).python_class, name):
            b.refuse(f"`{name}` is not called for you", f"write `.{name}()`")


@implements(tuple)
def _tuple(b: Emitter, iterable: Item | None = None, /) -> Item:
    return Tuple(tuple(iteration.listed(b, iterable)) if iterable else ())


@implements(len)
def _len(b: Emitter, x: Item, /) -> Item:
    return operations.length(b, x)


@implements(abs, operator.abs, takes_unions=True)
def _abs(b: Emitter, x: Item, /) -> Item:
    return operations.unary(b, "abs", x)


@implements(divmod, takes_unions=True)
def _divmod(b: Emitter, x: Item, y: Item, /) -> Item:
    _require_plain(b, x, "__divmod__")
    _require_plain(b, y, "__rdivmod__")
    return b.inline(integers.quotient_and_remainder, x, y)


@implements(pow)
def _pow(b: Emitter, base: Item, exp: Item, mod: Item = NONE) -> Item:
    if is_none(mod):
        return operations.binary(b, "**", base, exp)
    if not all(isinstance(x, Scalar) and x.kind is int for x in (base, exp, mod)):
        raise NotNative
    return b.inline(integers.modular_power, base, exp, mod)


def _as_operator(b: Emitter, x: Item, y: Item, /, *, symbol: str) -> Item:
    return operations.binary(b, symbol, x, y)


for _symbol, _function in arithmetic.BINARY.items():
    implements(_function, takes_unions=True)(partial(_as_operator, symbol=_symbol))


def _in_place(b: Emitter, x: Item, y: Item, /, *, symbol: str) -> Item:
    return operations.in_place(b, symbol, b.force(x), y)


for _symbol, _name in arithmetic.SPECIAL_NAMES.items():
    if hasattr(operator, f"i{_name}"):
        implements(getattr(operator, f"i{_name}"))(partial(_in_place, symbol=_symbol))


@implements(operator.setitem)
def _setitem(b: Emitter, container: Item, key: Item, value: Item, /) -> Item:
    operations.store(b, container, key, value)
    return NONE


@implements(operator.delitem)
def _delitem(b: Emitter, container: Item, key: Item, /) -> Item:
    operations.delete(b, container, key)
    return NONE


# Conversions


def number_in(b: Emitter, x: Item, wanted: str) -> Scalar:
    """The number that `float(x)` and its kin start from."""
    if isinstance(x, Array) and not x.ndim:
        return views.only_element(b, x)
    if is_array(x) or issubclass(type_of(x).python_class, str | bytes):
        raise NotNative
    if not isinstance(x, Scalar):
        _require_plain(b, x, "__float__", "__int__", "__index__", "__complex__")
        b.fail("TypeError", f"{wanted}() argument must be a number, not '{type_name(x)}'")
    return x


def _convert(b: Emitter, x: Item = _ZERO, /, *, kind: Any) -> Item:
    if kind in (int, float) and (own := classes.call_special(b, x, f"__{kind.__name__}__")):
        return operations.call(b, Constant(kind), [own], {})
    if isinstance(x, Constant) and isinstance(x.value, str | bytes | int | float):
        try:
            return Scalar.literal(kind(x.value))
        except ValueError:
            b.fail("ValueError", f"could not convert the string to {kind.__name__}")
    if issubclass(kind, np.generic) and not isinstance(x, Scalar | Constant):
        return constructors.asarray(b, x, Constant(kind))
    return casts.constructed(b, number_in(b, x, kind.__name__), canonical(kind) or kind)


for _kind in (int, float, *NUMPY_KINDS, np.longlong, np.ulonglong):
    implements(_kind)(partial(_convert, kind=_kind))


@implements(bool, takes_unions=True)
def _bool(b: Emitter, x: Item = _ZERO, /) -> Item:
    return Scalar.of(bool, operations.truth(b, x))


@implements(operator.index, takes_unions=True)
def _index(b: Emitter, x: Item, /) -> Item:
    return as_int(b, x)


@implements(complex)
def _complex(b: Emitter, real: Item = _ZERO, imag: Item | None = None) -> Item:
    if imag is None:
        return _convert(b, real, kind=complex)
    parts = [number_in(b, part, "complex") for part in (real, imag)]
    if any(is_complex(part.kind) for part in parts):
        raise NotNative
    return Scalar.of(complex, *(b.single(casts.cast(b, part, float)) for part in parts))


@implements(round)
def _round(b: Emitter, number: Item, ndigits: Item = NONE) -> Item:
    _require_plain(b, number, "__round__")
    if not isinstance(number, Scalar) or is_complex(number.kind) or number.kind is np.bool_:
        raise NotNative
    if not is_none(ndigits):
        if not number.is_numpy:
            raise NotNative
        return b.inline(sequences.rounded, number, ndigits)
    if not is_inexact(number.kind):
        return casts.constructed(b, number, int)
    return casts.float_to_integer(b, b.math("roundeven", b.single(number)), int)


# Types


def _for_class(b: Emitter, x: Item, answer: Callable[[type], Item]) -> Item:
    """An array that came from Python may be a memmap, which only its object tells."""
    kind = type_of(x).python_class
    if isinstance(x, Caught):
        b.refuse("The class of a caught error is not known", "give each class its own `except`")
    usual = answer(kind)
    if not isinstance(x, Array) or type_of(usual) == type_of(answer(np.memmap)):
        return usual
    is_mapped = call_python(
        b, isinstance, [x, Constant(np.memmap)], {}, boundary.Scalar(bool), True
    )
    return choose(b, operations.truth(b, is_mapped), lambda: answer(np.memmap), lambda: usual)


@implements(type)
def _type(b: Emitter, x: Item, /) -> Item:
    return Constant(type_of(x).python_class) if b.is_in_library else _for_class(b, x, Constant)


def _classes_in(b: Emitter, kinds: Item) -> Any:
    leaves = [part for part in kinds.walk() if not isinstance(part, Tuple)]
    wanted = tuple(getattr(leaf, "value", None) for leaf in leaves)
    if not all(isinstance(each, type | UnionType) for each in wanted):
        b.refuse("`isinstance` needs classes known when compiling", "pass a tuple of classes")
    return wanted


@implements(isinstance)
def _isinstance(b: Emitter, x: Item, kinds: Item, /) -> Item:
    return _for_class(b, x, lambda kind: Scalar.literal(issubclass(kind, _classes_in(b, kinds))))


@implements(issubclass)
def _issubclass(b: Emitter, kind: Item, kinds: Item, /) -> Item:
    return Scalar.literal(issubclass(_classes_in(b, kind)[0], _classes_in(b, kinds)))


@implements(getattr)
def _getattr(b: Emitter, x: Item, name: Item, default: Item | None = None, /) -> Item:
    found = partial(operations.attribute, b, x, constant(b, name, "name"))
    if default is None:
        return found()
    return choose(b, operations.truth(b, _hasattr(b, x, name)), found, lambda: default)


@implements(hasattr)
def _hasattr(b: Emitter, x: Item, name: Item, /) -> Item:
    answer = type_of(x).has_attribute(b, x, constant(b, name, "name"))
    known = constant_of(answer)
    return Scalar.of(bool, answer) if known is None else Scalar.literal(bool(known))


@implements(setattr)
def _setattr(b: Emitter, x: Item, name: Item, value: Item, /) -> Item:
    operations.set_attribute(b, x, constant(b, name, "name"), value)
    return NONE


@implements(functools.partial)
def _partial(b: Emitter, function: Item, /, *arguments: Item, **keywords: Item) -> Item:
    given = (operations.keep(b, each) for each in (*arguments, *keywords.values()))
    return Partial((function, *given), tuple(keywords))


@implements(print, takes_unions=True)
def _print(b: Emitter, *items: Item, **keywords: Item) -> Item:
    return call_python(b, builtins.print, items, keywords, observes=True)


def _extreme(b: Emitter, first: Item, second: Item, /, *others: Item, op: str) -> Item:
    """Python keeps the earlier of two values unless the later one is strictly beyond it."""
    best = b.force(first)
    for other in map(b.force, (second, *others)):
        beyond = operations.truth(b, operations.binary(b, op, other, best))
        best = choose(b, beyond, partial(b.force, other), partial(b.force, best))
    return best


implements(min, takes_unions=True)(partial(_extreme, op="<"))
implements(max, takes_unions=True)(partial(_extreme, op=">"))
