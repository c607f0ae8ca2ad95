"""Python's built-in functions."""

from __future__ import annotations

import builtins
import operator
from functools import partial
from typing import Any

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import constructors, views
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.syntax import operators
from loopwright.frontend.syntax.generators import consume
from loopwright.frontend.types import casts, iteration
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import as_int
from loopwright.frontend.types.kinds import NUMPY_KINDS, canonical, level
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import (
    NONE,
    Array,
    Constant,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    is_array,
    is_none,
    type_name,
)
from loopwright.runtime import boundary
from loopwright.stdlib import integers, sequences

_ZERO, _ONE = Scalar.literal(0), Scalar.literal(1)


@implements(range, mixed=True)
def _range(b: Emitter, first: Item, stop: Item | None = None, step: Item = _ONE, /) -> Item:
    given = (_ZERO, first, step) if stop is None else (first, stop, step)
    bounds = [as_int(b, bound) for bound in given]
    if not bounds[2].constant:
        nonzero = b.compare("ne", b.single(bounds[2]), 0)
        b.check(nonzero, "ValueError", "range() arg 3 must not be zero")
    return Tuple(tuple(bounds), range)


@implements(slice)
def _slice(b: Emitter, first: Item, stop: Item | None = None, step: Item = NONE, /) -> Item:
    return Tuple((NONE, first, step) if stop is None else (first, stop, step), slice)


@implements(enumerate)
def _enumerate(b: Emitter, iterable: Item, start: Item = _ZERO) -> Item:
    return Tuple((b.force(iterable), as_int(b, start)), enumerate)


@implements(zip)
def _zip(b: Emitter, *iterables: Item, strict: Item = _ZERO) -> Item:
    if getattr(strict, "constant", None) != 0:
        b.refuse("`zip(strict=True)` is not supported", "assert that the lengths are equal")
    return Tuple(tuple(map(b.force, iterables)), zip)


@implements(reversed)
def _reversed(b: Emitter, sequence: Item, /) -> Item:
    if isinstance(sequence, Tuple) and sequence.kind in (enumerate, zip, reversed):
        b.fail("TypeError", f"'{type_name(sequence)}' object is not reversible")
    return Tuple((b.force(sequence),), reversed)


@implements(tuple)
def _tuple(b: Emitter, iterable: Item | None = None, /) -> Item:
    return Tuple(tuple(iteration.listed(b, iterable)) if iterable else ())


@implements(len)
def _len(b: Emitter, x: Item, /) -> Item:
    if isinstance(x, Array | LazyArray) and x.ndim:
        return Scalar.of(int, b.shape(x)[0])
    if isinstance(x, Constant) and isinstance(x.value, str):
        return Scalar.literal(len(x.value))
    if not isinstance(x, Tuple) or x.kind in (slice, enumerate, zip, reversed):
        b.fail("TypeError", f"object of type '{type_name(x)}' has no len()")
    return iteration.length(b, x) if x.kind is range else Scalar.literal(len(x.items))


@implements(abs, operator.abs, mixed=True)
def _abs(b: Emitter, x: Item, /) -> Item:
    return operators.unary(b, "abs", x)


@implements(divmod, mixed=True)
def _divmod(b: Emitter, x: Item, y: Item, /) -> Item:
    x, y = b.force(x), b.force(y)
    return Tuple((operators.binary(b, "//", x, y), operators.binary(b, "%", x, y)))


@implements(pow)
def _pow(b: Emitter, base: Item, exp: Item, mod: Item = NONE) -> Item:
    if is_none(mod):
        return operators.binary(b, "**", base, exp)
    if not all(isinstance(x, Scalar) and x.kind is int for x in (base, exp, mod)):
        raise NotNative
    return b.inline(integers.modular_power, base, exp, mod)


def _as_operator(b: Emitter, x: Item, y: Item, /, *, symbol: str) -> Item:
    return operators.binary(b, symbol, x, y)


for _symbol, _function in arithmetic.BINARY.items():
    implements(_function, mixed=True)(partial(_as_operator, symbol=_symbol))


# Conversions


def number_in(b: Emitter, x: Item, wanted: str) -> Scalar:
    """The number that `float(x)` and its kin start from."""
    if isinstance(x, Array) and not x.ndim:
        return views.only_element(b, x)
    if is_array(x) or (isinstance(x, Constant) and isinstance(x.value, str)):
        raise NotNative
    if not isinstance(x, Scalar):
        b.fail("TypeError", f"{wanted}() argument must be a number, not '{type_name(x)}'")
    return x


def _convert(b: Emitter, x: Item = _ZERO, /, *, kind: Any) -> Item:
    if isinstance(x, Constant) and isinstance(x.value, str):
        try:
            return Scalar.literal(kind(x.value))
        except ValueError:
            b.fail("ValueError", f"could not convert the string to {kind.__name__}")
    if issubclass(kind, np.generic) and (is_array(x) or isinstance(x, Tuple)):
        return constructors.asarray(b, x, Constant(kind))
    return casts.constructed(b, number_in(b, x, kind.__name__), canonical(kind) or kind)


for _kind in (int, float, *NUMPY_KINDS, np.longlong, np.ulonglong):
    implements(_kind)(partial(_convert, kind=_kind))


@implements(bool, mixed=True)
def _bool(b: Emitter, x: Item = _ZERO, /) -> Item:
    return Scalar.of(bool, operators.truth(b, x))


@implements(operator.index, mixed=True)
def _index(b: Emitter, x: Item, /) -> Item:
    return as_int(b, x)


@implements(complex)
def _complex(b: Emitter, real: Item = _ZERO, imag: Item | None = None) -> Item:
    if imag is None:
        return _convert(b, real, kind=complex)
    parts = [number_in(b, part, "complex") for part in (real, imag)]
    if any(level(part.kind) == 3 for part in parts):
        raise NotNative
    return Scalar.of(complex, *(b.single(casts.cast(b, part, float)) for part in parts))


@implements(round)
def _round(b: Emitter, number: Item, ndigits: Item = NONE) -> Item:
    if not isinstance(number, Scalar) or level(number.kind) == 3 or number.kind is np.bool_:
        raise NotNative
    if not is_none(ndigits):
        if not number.is_numpy:
            raise NotNative
        return b.inline(sequences.rounded, number, ndigits)
    if level(number.kind) < 2:
        return casts.constructed(b, number, int)
    return casts.float_to_integer(b, b.math("roundeven", b.single(number)), int)


# Types


def _type_of(x: Item) -> Any:
    if isinstance(x, Constant):
        return type(x.value)
    return x.kind if isinstance(x, Scalar | Tuple) else np.ndarray


@implements(type)
def _type(b: Emitter, x: Item, /) -> Item:
    return Constant(_type_of(x))


@implements(isinstance)
def _isinstance(b: Emitter, x: Item, kinds: Item, /) -> Item:
    classes = [
        getattr(k, "value", None) for k in (kinds.items if isinstance(kinds, Tuple) else [kinds])
    ]
    if not all(isinstance(each, type) for each in classes):
        b.refuse("`isinstance` needs classes known when compiling", "pass a tuple of classes")
    return Scalar.literal(issubclass(_type_of(x), tuple(classes)))  # type: ignore[arg-type]


@implements(print, mixed=True)
def _print(b: Emitter, *items: Item, **keywords: Item) -> Item:
    return b.callout(builtins.print, items, keywords, boundary.Constant(None), fresh=False)


# Reductions


def _extreme(b: Emitter, first: Item, /, *others: Item, op: str, key: Item = NONE) -> Item:
    """Python keeps the earlier of two values unless the later one is strictly beyond it."""
    if not is_none(key):
        b.refuse("`key=` is not supported", "use `np.argmin` or `np.argmax`, or write the loop")
    if not others:
        return consume(b, first, sequences.least if op == "<" else sequences.greatest)
    best = b.force(first)
    for other in map(b.force, others):
        beyond = operators.truth(b, operators.binary(b, op, other, best))
        best = choose(b, beyond, partial(b.force, other), partial(b.force, best))
    return best


implements(min, mixed=True)(partial(_extreme, op="<"))
implements(max, mixed=True)(partial(_extreme, op=">"))


@implements(sum, mixed=True)
def _sum(b: Emitter, iterable: Item, /, start: Item = _ZERO) -> Item:
    adding = sequences.compensated_sum if versions.COMPENSATED_IN_FLOAT else sequences.plain_sum
    return consume(b, iterable, adding, start)


@implements(any)
def _any(b: Emitter, iterable: Item, /) -> Item:
    return consume(b, iterable, sequences.any_true)


@implements(all)
def _all(b: Emitter, iterable: Item, /) -> Item:
    return consume(b, iterable, sequences.all_true)
