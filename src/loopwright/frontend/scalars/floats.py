"""Arithmetic on floats. Python's raise where NumPy's give an infinity or a NaN."""

from __future__ import annotations

import math

from loopwright.frontend.types.casts import cast
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_inexact
from loopwright.frontend.types.values import Scalar
from loopwright.ir.core import Value
from loopwright.runtime.code import UNCATCHABLE

_PLAIN = {"+": "addf", "-": "subf", "*": "mulf", "/": "divf"}
_BY_ZERO = {"/": "division", "//": "floor division", "%": "modulo"}


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    """Both sides have the result's type."""
    x, y = b.single(left), b.single(right)
    if left.kind is float and op in _BY_ZERO and not right.constant:
        b.check(_nonzero(b, y), "ZeroDivisionError", f"float {_BY_ZERO[op]} by zero")
    if op in _PLAIN:
        return Scalar.of(left.kind, b.binary(_PLAIN[op], x, y))
    if op == "**":
        return Scalar.of(left.kind, b.math("powf", x, y))
    return Scalar.of(left.kind, _floored_division(b, op, x, y))


def _nonzero(b: Emitter, y: Value) -> Value:
    """A converted integer is tested as an integer, which ranges and guards understand."""
    if y.op is None or y.op.name != "arith.sitofp":
        return b.compare("une", y, 0.0)
    (integer,) = y.op.operands
    if integer.op and integer.op.name == "arith.index_cast":
        (integer,) = integer.op.operands
    return b.compare("ne", integer, 0)


def _floored_division(b: Emitter, op: str, x: Value, y: Value) -> Value:
    remainder, zero = b.binary("remf", x, y), b.constant(0.0, x.type)
    inexact = b.compare("une", remainder, 0.0)
    signs = b.binary("xori", b.compare("olt", y, 0.0), b.compare("olt", remainder, 0.0))
    adjust = b.both(inexact, signs)
    if op == "%":
        adjusted = b.select(adjust, b.binary("addf", remainder, y), remainder)
        return b.derived(b.select(inexact, adjusted, b.math("copysign", zero, y)), adjusted)
    quotient = b.binary("divf", b.binary("subf", x, remainder), y)
    quotient = b.select(adjust, b.binary("subf", quotient, 1.0), quotient)
    floor = b.math("floor", quotient)
    too_low = b.compare("ogt", b.binary("subf", quotient, floor), 0.5)
    floor = b.select(too_low, b.binary("addf", floor, 1.0), floor)
    ratio = b.binary("divf", x, y)
    result = b.select(b.compare("une", quotient, 0.0), floor, b.math("copysign", zero, ratio))
    return b.select(b.compare("oeq", y, 0.0), ratio, result)


def python_power(b: Emitter, left: Scalar, right: Scalar) -> Scalar:
    """Where Python would give a complex number, this raises `ValueError`."""
    x, y = b.single(cast(b, left, float)), b.single(cast(b, right, float))
    base, exponent = left.constant, right.constant
    ordinary = b.both(*(is_finite(b, v) for v, c in ((x, base), (y, exponent)) if not _finite(c)))
    if not base and (exponent is None or exponent < 0):
        pole = b.both(ordinary, b.compare("oeq", x, 0.0), b.compare("olt", y, 0.0))
        b.check(b.invert(pole), "ZeroDivisionError", "0.0 cannot be raised to a negative power")
    whole = not is_inexact(right.kind) or (exponent is not None and exponent.is_integer())
    if not whole and (base is None or base < 0):
        fraction = b.compare("one", b.math("floor", y), y)
        b.check(
            b.invert(b.both(ordinary, b.compare("olt", x, 0.0), fraction)),
            f"{UNCATCHABLE}ValueError",
            "a negative number to a fractional power is complex: write complex(x) ** y",
        )
    result = b.math("powf", x, y)
    harmless = exponent is not None and (0 <= exponent <= 1 or (_finite(base) and base == 0))
    if not harmless:
        # A square that is not looked at can often do without its last bit.
        overflow = b.both(
            ordinary, is_infinite(b, b.binary("mulf", x, x) if exponent == 2 else result)
        )
        b.check(b.invert(overflow), "OverflowError", "Numerical result out of range")
    return Scalar.of(float, result)


def _finite(constant: float | None) -> bool:
    return constant is not None and abs(constant) < math.inf


def negated(b: Emitter, value: Value) -> Value:
    return b.value("arith.negf", [value], value.type)


def is_finite(b: Emitter, value: Value) -> Value:
    return b.compare("olt", b.math("absf", value), math.inf)


def is_infinite(b: Emitter, value: Value) -> Value:
    return b.compare("oeq", b.math("absf", value), math.inf)
