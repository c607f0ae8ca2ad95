"""What each ufunc does to one element. Operands already have the types of NumPy's own loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from loopwright import versions
from loopwright.frontend.scalars import arithmetic, complexes, floats
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category, is_complex, is_float, is_inexact
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.values import Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Value
from loopwright.ir.dialects.math import APPROXIMATE
from loopwright.stdlib import complex_math

Rule = Callable[..., Scalar]

BINARY: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "**": np.power,
    "//": np.floor_divide,
    "%": np.remainder,
    "<<": np.left_shift,
    ">>": np.right_shift,
    "&": np.bitwise_and,
    "|": np.bitwise_or,
    "^": np.bitwise_xor,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}
UNARY: dict[str, np.ufunc] = {"-": np.negative, "+": np.positive, "~": np.invert, "abs": np.abs}

#: For each ufunc, the categories of operand that it covers (see `kinds.category`), and its rule.
RULES: dict[np.ufunc, tuple[str, Rule]] = {}


def _real(function: Callable[..., Value], kind: type | None = None) -> Rule:
    """A rule from a function of machine values."""
    return lambda b, *xs: Scalar.of(kind or xs[0].kind, function(b, *map(b.single, xs)))


def _approximate(b: Emitter, *operands: Value, name: str) -> Value:
    return b.value(f"math.{name}", operands, operands[0].type, {APPROXIMATE: UNIT})


def _operator(b: Emitter, x: Scalar, y: Scalar, *, symbol: str) -> Scalar:
    return arithmetic.binary(b, symbol, x, y)


def _unary(b: Emitter, x: Scalar, *, symbol: str) -> Scalar:
    if x.kind is np.bool_ and symbol == "~":
        return Scalar.of(np.bool_, b.invert(b.single(x)))
    return arithmetic.unary(b, symbol, x)


for _symbol, _ufunc in BINARY.items():
    RULES[_ufunc] = "biufc", partial(_operator, symbol=_symbol)
for _symbol, _ufunc in UNARY.items():
    RULES[_ufunc] = "biufc", partial(_unary, symbol=_symbol)
for _name in (
    *("exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "sin", "cos", "tan", "sinh"),
    *("cosh", "tanh", "arcsin", "arccos", "arctan", "arctan2", "arcsinh", "arccosh", "arctanh"),
):
    RULES[getattr(np, _name)] = "f", _real(partial(_approximate, name=_name.replace("arc", "a")))


def _rule(categories: str, *ufuncs: np.ufunc) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(ufuncs, (categories, rule)))
        return rule

    return register


@_rule("fc", np.exp)
def _exp(b: Emitter, x: Scalar) -> Scalar:
    if is_float(x.kind):
        return Scalar.of(x.kind, _approximate(b, b.single(x), name="exp"))
    result = b.inline(complex_math.numpy_exp, x)
    assert isinstance(result, Scalar)
    return result


@_rule("iufc", np.power, np.float_power)
def _power(b: Emitter, x: Scalar, y: Scalar) -> Scalar:
    """`np.power`, with NumPy's exact shortcuts for a few exponents."""
    if y.constant == 2:
        return arithmetic.binary(b, "*", x, x)
    if not is_float(x.kind):
        return arithmetic.binary(b, "**", x, y)
    if y.constant == 1:
        return x
    if y.constant == -1:
        return _reciprocal(b, x)
    return Scalar.of(x.kind, _approximate(b, b.single(x), b.single(y), name="powf"))


def power_or_root(b: Emitter, x: Scalar, y: Scalar) -> Scalar:
    """`np.power` where an exponent of 0.5 is a square root, which keeps -0.0 and rejects -inf."""
    if not is_float(x.kind):
        return _power(b, x, y)
    is_half = casts.truth(b, arithmetic.binary(b, "==", y, Scalar.literal(0.5)))
    result = choose(b, is_half, lambda: _exact_function(b, x, name="sqrt"), lambda: _power(b, x, y))
    assert isinstance(result, Scalar)
    if y.constant is not None or not b.unit.is_differentiated:
        return result
    return Scalar.of(x.kind, b.derived(b.single(result), b.single(_power(b, x, y))))


@_rule("f", np.reciprocal)
def _reciprocal(b: Emitter, x: Scalar) -> Scalar:
    return arithmetic.binary(b, "/", Scalar.literal(x.kind(1)), x)


@_rule("iufc", np.square)
def _square(b: Emitter, x: Scalar) -> Scalar:
    return arithmetic.binary(b, "*", x, x)


@_rule("iufc", np.conjugate)
def _conjugate(b: Emitter, x: Scalar) -> Scalar:
    return complexes.conjugate(b, x) if is_complex(x.kind) else x


def _exact_function(b: Emitter, x: Scalar, *, name: str) -> Scalar:
    return Scalar.of(x.kind, b.math(name, b.single(x))) if is_float(x.kind) else x


for _ufunc, _name in ((np.floor, "floor"), (np.ceil, "ceil"), (np.trunc, "trunc")):
    RULES[_ufunc] = "biuf", partial(_exact_function, name=_name)


def held_constant(b: Emitter, value: Value) -> Value:
    """`value` with a derivative of zero.

    It needs no rule, even where a tape keeps it among values that are differentiated again.
    """
    return b.derived(value, b.constant(0.0, value.type))


def extreme(b: Emitter, x: Scalar, y: Scalar, *, least: bool, skip_nan: bool = False) -> Scalar:
    """The minimum or maximum. Of two equal operands, each gets half the derivative."""
    result = _extreme(b, x, y, least, skip_nan)
    if not (b.unit.is_differentiated and is_float(x.kind)):
        return result
    first, second, value = b.single(x), b.single(y), held_constant(b, b.single(result))
    mean = b.binary("mulf", b.binary("addf", first, second), 0.5)
    chosen = b.select(b.compare("oeq", value, first), first, second)
    return Scalar.of(
        x.kind, b.derived(value, b.select(b.compare("oeq", first, second), mean, chosen))
    )


def _extreme(b: Emitter, x: Scalar, y: Scalar, least: bool, skip_nan: bool) -> Scalar:
    first, second = b.single(x), b.single(y)
    if not is_inexact(x.kind):
        sign = "si" if category(x.kind) == "i" else "ui"
        return Scalar.of(x.kind, b.binary(("min" if least else "max") + sign, first, second))
    if versions.ZEROS_ARE_ORDERED:
        name = ("min" if least else "max") + ("numf" if skip_nan else "imumf")
        return Scalar.of(x.kind, b.binary(name, first, second))
    other = second if skip_nan else first
    keeps = b.compare("olt" if least else "ogt", first, second)
    return Scalar.of(
        x.kind, b.select(b.either(keeps, b.compare("uno", other, other)), first, second)
    )


@_rule("iuf", np.sign)
def _sign(b: Emitter, x: Scalar) -> Scalar:
    value = b.single(x)
    if is_float(x.kind):
        unit = b.math("copysign", b.constant(1.0, value.type), value)
        zero_or_nan = b.binary("addf", value, 0.0)
        sign = b.select(b.compare("one", value, 0.0), unit, zero_or_nan)
        return Scalar.of(x.kind, b.derived(sign, unit))
    if category(x.kind) == "u":
        return Scalar.of(x.kind, b.binary("minui", value, 1))
    return Scalar.of(x.kind, b.binary("maxsi", b.binary("minsi", value, 1), -1))


def _test(b: Emitter, x: Scalar, *, test: Callable[[Emitter, Value], Value], every: bool) -> Scalar:
    parts = [test(b, part) for part in b.parts(x)] if is_inexact(x.kind) else []
    return Scalar.of(np.bool_, b.both(*parts) if every else b.either(*parts))


def _logical(b: Emitter, *xs: Scalar, kind: str) -> Scalar:
    truths = [casts.truth(b, x) for x in xs]
    return Scalar.of(np.bool_, b.binary(kind, *truths) if truths[1:] else b.invert(truths[0]))


def _is_negative(b: Emitter, x: Value) -> Value:
    return b.compare("olt", b.math("copysign", b.constant(1.0, x.type), x), 0.0)


def _heaviside(b: Emitter, x: Value, middle: Value) -> Value:
    side = b.select(b.compare("olt", x, 0.0), b.constant(0.0, x.type), 1.0)
    return b.select(b.compare("oeq", x, 0.0), middle, b.select(b.compare("uno", x, x), x, side))


def _scaled(b: Emitter, x: Scalar, *, top: float, bottom: float) -> Scalar:
    return arithmetic.binary(b, "*", x, Scalar.literal(x.kind(top) / x.kind(bottom)))


RULES |= {
    np.minimum: ("biuf", partial(extreme, least=True)),
    np.maximum: ("biuf", partial(extreme, least=False)),
    np.fmin: ("biuf", partial(extreme, least=True, skip_nan=True)),
    np.fmax: ("biuf", partial(extreme, least=False, skip_nan=True)),
    np.isnan: ("biufc", partial(_test, test=lambda b, x: b.compare("uno", x, x), every=False)),
    np.isinf: ("biufc", partial(_test, test=floats.is_infinite, every=False)),
    np.isfinite: ("biufc", partial(_test, test=floats.is_finite, every=True)),
    np.logical_and: ("biufc", partial(_logical, kind="andi")),
    np.logical_or: ("biufc", partial(_logical, kind="ori")),
    np.logical_xor: ("biufc", partial(_logical, kind="xori")),
    np.logical_not: ("biufc", partial(_logical, kind="")),
    np.rint: ("f", partial(_exact_function, name="roundeven")),
    np.sqrt: ("f", partial(_exact_function, name="sqrt")),
    np.fabs: ("f", partial(_exact_function, name="absf")),
    np.copysign: ("f", _real(lambda b, x, y: b.math("copysign", x, y))),
    np.hypot: ("f", _real(lambda b, x, y: b.libm("hypot", x, y))),
    np.nextafter: ("f", _real(lambda b, x, y: b.libm("nextafter", x, y))),
    np.fmod: ("f", _real(lambda b, x, y: b.binary("remf", x, y))),
    np.signbit: ("f", _real(_is_negative, np.bool_)),
    np.heaviside: ("f", _real(_heaviside)),
}
_rule("f", np.degrees, np.rad2deg)(partial(_scaled, top=180, bottom=math.pi))
_rule("f", np.radians, np.deg2rad)(partial(_scaled, top=math.pi, bottom=180))
