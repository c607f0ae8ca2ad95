"""The `math` and `cmath` modules: the C library's results, and Python's errors.

What has no rule here is called in Python.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.scalars import arithmetic, floats
from loopwright.frontend.syntax.builtin_functions import number_in
from loopwright.frontend.syntax.generators import consume
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import as_int
from loopwright.frontend.types.kinds import level
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import Constant, Item, Scalar, Tuple
from loopwright.ir.core import Value
from loopwright.ir.types import I128, INDEX
from loopwright.runtime import boundary
from loopwright.stdlib import complex_math, integers, intrinsics, reals, sequences

_Test = Callable[[Emitter, Value], Value]
#: The largest number whose `exp` is finite. A result that is not looked at is quicker to get.
_LOG_MAX = 709.782712893384
_DOMAIN = "math domain error"


def _below(limit: float, *, strictly: bool = True) -> _Test:
    return lambda b, x: b.compare("olt" if strictly else "ole", x, limit)


def _beyond_one(predicate: str) -> _Test:
    return lambda b, x: b.compare(predicate, b.math("absf", x), 1.0)


#: For each function of one float, where it raises `ValueError`.
_OUTSIDE: dict[str, _Test | None] = {
    **dict.fromkeys(("atan", "tanh", "asinh", "erf", "erfc", "cbrt")),
    **dict.fromkeys(("exp", "exp2", "expm1", "sinh", "cosh")),
    **dict.fromkeys(("sin", "cos", "tan"), floats.is_infinite),
    **dict.fromkeys(("asin", "acos"), _beyond_one("ogt")),
    **dict.fromkeys(("log", "log2", "log10"), _below(0.0, strictly=False)),
    "sqrt": _below(0.0),
    "acosh": _below(1.0),
    "log1p": _below(-1.0, strictly=False),
    "atanh": _beyond_one("oge"),
}
_MAY_OVERFLOW = ("exp", "exp2", "expm1", "sinh", "cosh")


def _real(b: Emitter, x: Item) -> Value:
    return b.single(casts.constructed(b, number_in(b, x, "float"), float))


def _float(value: Value) -> Scalar:
    return Scalar.of(float, value)


def _unary(b: Emitter, x: Item, /, *, name: str) -> Scalar:
    value, outside = _real(b, x), _OUTSIDE[name]
    if outside:
        b.check(b.invert(outside(b, value)), "ValueError", _DOMAIN)
    result = b.math(name, value)
    if name in _MAY_OVERFLOW:
        is_large = (
            b.compare("ogt", value, _LOG_MAX) if name == "exp" else floats.is_infinite(b, result)
        )
        overflows = b.both(is_large, floats.is_finite(b, value))
        b.check(b.invert(overflows), "OverflowError", "math range error")
    return _float(result)


for _name in _OUTSIDE:
    implements(getattr(math, _name))(partial(_unary, name=_name))


@implements(math.log)
def _log(b: Emitter, x: Item, base: Item | None = None, /) -> Item:
    logarithm = _unary(b, x, name="log")
    return floats.binary(b, "/", logarithm, _unary(b, base, name="log")) if base else logarithm


def _to_integer(b: Emitter, x: Item, /, *, name: str) -> Item:
    number = number_in(b, x, name)
    if number.kind in (int, bool):
        return casts.cast(b, number, int)
    if name == "trunc" and not issubclass(number.kind, float):
        raise NotNative
    return casts.float_to_integer(b, b.math(name, _real(b, number)), int)


for _name in ("floor", "ceil", "trunc"):
    implements(getattr(math, _name))(partial(_to_integer, name=_name))


def _simple(
    function: Callable[..., Any], count: int, build: Callable[..., Value], kind: type
) -> None:
    def rule(b: Emitter, *items: Item) -> Item:
        if len(items) != count:
            raise NotNative
        return Scalar.of(kind, build(b, *(_real(b, item) for item in items)))

    implements(function)(rule)


_simple(math.fabs, 1, lambda b, x: b.math("absf", x), float)
_simple(math.degrees, 1, lambda b, x: b.binary("mulf", x, 180 / math.pi), float)
_simple(math.radians, 1, lambda b, x: b.binary("mulf", x, math.pi / 180), float)
_simple(math.copysign, 2, lambda b, x, y: b.math("copysign", x, y), float)
_simple(math.atan2, 2, lambda b, y, x: b.math("atan2", y, x), float)
_simple(math.nextafter, 2, lambda b, x, y: b.libm("nextafter", x, y), float)
_simple(math.isnan, 1, lambda b, x: b.compare("uno", x, x), bool)
_simple(math.isinf, 1, floats.is_infinite, bool)
_simple(math.isfinite, 1, floats.is_finite, bool)
_simple(intrinsics.fma, 3, lambda b, *xs: b.math("fma", *xs), float)
_simple(intrinsics.c_hypot, 2, lambda b, x, y: b.libm("hypot", x, y), float)
_simple(intrinsics.c_pow, 2, lambda b, x, y: b.math("powf", x, y), float)
_simple(intrinsics.c_trunc, 1, lambda b, x: b.math("trunc", x), float)


def _no_new_nan(b: Emitter, result: Value, x: Value, y: Value) -> Value:
    valid = b.either(b.compare("ord", result, result), b.compare("uno", x, y))
    b.check(valid, "ValueError", _DOMAIN)
    return result


def _power(b: Emitter, x: Value, y: Value) -> Value:
    result = _no_new_nan(b, b.math("powf", x, y), x, y)
    ordinary = b.both(floats.is_finite(b, x), floats.is_finite(b, y))
    fits = b.invert(b.both(ordinary, floats.is_infinite(b, result)))
    b.check(b.either(fits, b.compare("une", x, 0.0)), "ValueError", _DOMAIN)
    b.check(fits, "OverflowError", "math range error")
    return result


_simple(math.pow, 2, _power, float)
_simple(math.fmod, 2, lambda b, x, y: _no_new_nan(b, b.binary("remf", x, y), x, y), float)
_simple(math.remainder, 2, lambda b, x, y: _no_new_nan(b, b.libm("remainder", x, y), x, y), float)


def _in_library(function: object, body: Callable[..., Any], *kinds: type) -> None:
    """`body` takes arguments of these kinds; a last `tuple` means any number of the first."""

    def rule(b: Emitter, *items: Item) -> Item:
        is_variadic = kinds[-1] is tuple
        wanted = kinds[:1] * len(items) if is_variadic else kinds
        if len(wanted) != len(items) or not all(isinstance(item, Scalar) for item in items):
            raise NotNative
        given = [
            as_int(b, item) if kind is int else casts.constructed(b, number_in(b, item, ""), kind)
            for item, kind in zip(items, wanted, strict=True)
        ]
        return b.inline(body, *([Tuple(tuple(given))] if is_variadic else given))

    implements(function)(rule)


_in_library(math.gcd, integers.gcd, int, tuple)
_in_library(math.lcm, integers.lcm, int, tuple)
_in_library(math.isqrt, integers.isqrt, int)
_in_library(math.factorial, integers.factorial, int)
_in_library(math.comb, integers.comb, int, int)
_in_library(math.hypot, reals.hypot, float, tuple)
_in_library(math.gamma, reals.gamma, float)
_in_library(math.lgamma, reals.lgamma, float)
_in_library(math.modf, reals.modf, float)
_in_library(math.ldexp, reals.ldexp, float, int)
_in_library(cmath.rect, complex_math.rect, float, float)
for _name in complex_math.OF_ONE_NUMBER:
    _in_library(getattr(cmath, _name), getattr(complex_math, _name), complex)


@implements(math.isclose)
def _isclose(
    b: Emitter,
    x: Item,
    y: Item,
    /,
    *,
    rel_tol: Item = Scalar.literal(1e-9),  # noqa: B008
    abs_tol: Item = Scalar.literal(0.0),  # noqa: B008
) -> Item:
    return b.inline(reals.isclose, *(_float(_real(b, item)) for item in (x, y, rel_tol, abs_tol)))


@implements(math.prod, mixed=True)
def _product(b: Emitter, iterable: Item, /, *, start: Item | None = None) -> Item:
    return consume(b, iterable, sequences.product, start or Scalar.literal(1))


@implements(intrinsics.in_python)
def _in_python(b: Emitter, kind: Item, function: Item, /, *arguments: Item) -> Item:
    assert isinstance(kind, Constant) and isinstance(function, Constant)
    return b.callout(function.value, arguments, {}, boundary.Scalar(kind.value))


@implements(intrinsics.seldom)
def _seldom(b: Emitter, condition: Item, /) -> Item:
    assert isinstance(condition, Scalar) and level(condition.kind) == 0
    b.unlikely.add(value := b.single(condition))
    return Scalar.of(bool, value)


@implements(intrinsics.product_modulo)
def _product_modulo(b: Emitter, *numbers: Scalar) -> Item:
    if any(number.is_long for number in numbers):
        return arithmetic.binary(b, "%", arithmetic.binary(b, "*", *numbers[:2]), numbers[2])
    x, y, modulus = (b.convert(b.single(number), I128) for number in numbers)
    return Scalar.of(int, b.convert(b.binary("remui", b.mul(x, y), modulus), INDEX))


@implements(intrinsics.count_bits)
def _count_bits(b: Emitter, how: Constant, x: Scalar, /) -> Item:
    word = b.single(casts.cast(b, x, np.uint64))
    return Scalar.of(int, b.convert(b.math(how.value, word), INDEX))
