"""The functions of `math` that are the C library's, with Python's errors.

Others are in `stdlib/`, and the rest are called in Python.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from loopwright.frontend.functions.builtins import number_in
from loopwright.frontend.scalars import floats
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.table import NotNative, implements
from loopwright.frontend.types.values import Item, Scalar
from loopwright.ir.core import Value
from loopwright.stdlib import intrinsics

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
