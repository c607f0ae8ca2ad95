"""The one or two floats that the C library can return for a call.

Its functions are within a little over half a unit in the last place of the exact result. So they
give the nearest float, unless the exact result lies almost midway between two. Computing that
result in pairs of floats tells which is the case.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects.math import APPROXIMATE
from loopwright.ir.patterns import number_of
from loopwright.ir.types import F32, F64, element_of
from loopwright.runtime.target import Target
from loopwright.transforms.math.exact_floats import Pair, Real, exact_product
from loopwright.transforms.math.vector_math import exponential, logarithm, trigonometric

#: For double and single precision: the powers for which glibc states an error of at most
#: 0.514 and 0.56 units, and by how much the error of the nearest float may grow and still vanish.
_ORDINARY = {True: (1e-27, 1e27, 0.5 / 0.485), False: (2e-7, 5e6, 0.5 / 0.435)}
#: By how many units beyond half a unit glibc states that it may be wrong, rounded up.
_EXP_EXCESS, _LOG_EXCESS, _SINE_EXCESS = 0.012, 0.022, 0.051
#: The error of our own pairs is within this share of their low part.
_OWN_ERROR = 10 * 2.0**-53
_LARGEST_EXPONENT = 12
_NAMES = {"math.powf": "pow", "arith.remf": "fmod"}


class Bracket(NamedTuple):
    """The library gives `one` or `other`, unless the operand is `unusual`."""

    one: Real
    other: Real
    unusual: Value


def exponent_of(op: Operation) -> float | None:
    """The exponent of an exact power, if it is a small constant: a whole number or half of one."""
    if op.name != "math.powf" or APPROXIMATE in op.attributes:
        return None
    number = number_of(op.operands[1]) or 0
    is_small = 0 < abs(number) <= _LARGEST_EXPONENT and number != 1
    return float(number) if is_small and float(2 * number).is_integer() else None


def has_bracket(op: Operation, target: Target) -> bool:
    if not target.fuses or APPROXIMATE in op.attributes or len(op.results) != 1:
        return False
    element = element_of(op.result.type)
    if (exponent := exponent_of(op)) is not None:
        is_covered = element == F64 or (element == F32 and exponent == 2)
    else:
        is_covered = op.name in _FUNCTIONS and element == F64
    # A remainder is exact in every library.
    return op.name == "arith.remf" or (is_covered and library_name(op) in target.glibc_functions)


def library_name(op: Operation) -> str:
    """The C function that `op` stands for."""
    name = _NAMES.get(op.name, op.name.removeprefix("math."))
    return name + "f" * (element_of(op.result.type) == F32)


def bracket(b: Builder, op: Operation) -> Bracket:
    x, exponent = Real(b, op.operands[0]), exponent_of(op)
    if op.name == "arith.remf":
        return _remainder(x, Real(b, op.operands[1]))
    return _FUNCTIONS[op.name](x) if exponent is None else _power(x, exponent)


def multiplied_out(op: Operation, exponent: int) -> Value:
    return reduce(partial(Builder.before(op).binary, "mulf"), [op.operands[0]] * exponent)


def _power(x: Real, exponent: float) -> Bracket:
    b, (least, most, margin) = x.builder, _ORDINARY[x.is_double]
    factors = [_whole_power(x, int(abs(exponent)))] if abs(exponent) >= 1 else []
    factors += [] if exponent.is_integer() else [_root(x)]
    exact = reduce(_product, factors)
    if exponent < 0:
        exact = Pair.of(x.like(1.0)).over(exact).normalised()
    size = exact.high if exponent == 2 else abs(exact.high)
    if exponent > 0 and exponent.is_integer():
        # Without its sign and less one, a zero is the largest of all, and so not too small.
        own, first = (
            b.sub(b.binary("shli", each.bits(), 1), 1)
            for each in (x, x.like(least ** (1 / exponent)))
        )
        unusual = b.any_of([b.compare("ult", own, first), size.compare("uge", most)])
    else:
        unusual = b.any_of([size.compare("ult", least), size.compare("uge", most)])
    return Bracket(exact.high, exact.low.fma(margin, exact.high), unusual)


def _whole_power(x: Real, exponent: int) -> Pair:
    if exponent < 3:
        return exact_product(x, x) if exponent == 2 else Pair.of(x)
    left = _whole_power(x, exponent - 1 if exponent % 2 else exponent // 2)
    if exponent % 2:
        return _rounded_product(left.high, x, left.low * x)
    return _rounded_product(left.high, left.high, left.low * (left.high + left.high))


def _product(left: Pair, right: Pair) -> Pair:
    return _rounded_product(left.high, right.high, left.low.fma(right.high, left.high * right.low))


def _rounded_product(x: Real, y: Real, rest: Real) -> Pair:
    """`x * y + rest`, for a tiny rest. Its high part, which later work waits for, comes first."""
    high = x.fma(y, rest)
    return Pair(high, x.fma(y, -high) + rest)


def _root(x: Real) -> Pair:
    root = x.apply("math.sqrt")
    return Pair(root, root.fma(-root, x) / (root + root))


def _remainder(x: Real, y: Real) -> Bracket:
    """The exact `fmod`. The rounded quotient may be one too large, which leaves a negative rest."""
    top, bottom = abs(x), abs(y)
    quotient = top / bottom
    rest = (-quotient.apply("math.trunc")).fma(bottom, top)
    rest = rest.unless(rest.compare("olt", 0.0), rest + bottom).with_sign_of(x)
    reasons = [quotient.compare("uge", 2.0**x.fraction_bits), bottom.compare("oeq", math.inf)]
    return Bracket(rest, rest, x.builder.any_of(reasons))


def _around(exact: Pair, excess: float) -> tuple[Real, Real]:
    """The floats nearest to the two ends of what the library may have rounded."""
    high, low = exact
    binade = high.from_bits(high.builder.binary("andi", (high + low).bits(), 0x7FF << 52))
    doubt = abs(low).fma(_OWN_ERROR, binade * (excess * 2.0**-52))
    return high + (low - doubt), high + (low + doubt)


def _exp(x: Real) -> Bracket:
    """The bracket of `exp`.

    Below the first limit the result is zero, and within the second it is a normal number.
    """
    b, vanishes = x.builder, x.compare("olt", -746.0)
    x = x.unless(vanishes, 0.0)
    exact, scale = exponential.scaled_pair(x)
    one, other = (each * scale.unless(vanishes, 0.0) for each in _around(exact, _EXP_EXCESS))
    return Bracket(one, other, b.negate(abs(x).compare("olt", 700.0)))


def _log(x: Real) -> Bracket:
    unusual = x.builder.any_of([x.compare("ule", 0.0), x.compare("oeq", math.inf)])
    return Bracket(*_around(logarithm.log_pair(x), _LOG_EXCESS), unusual)


def _sine(x: Real, quarter_turns: int) -> Bracket:
    """The bracket of `sin` or `cos`.

    The square of a tiny angle would underflow, and a huge one is not reduced well enough.
    """
    exact, with_sign = trigonometric.sine_pair(x, quarter_turns)
    is_tiny = x.builder.all_of([abs(x).compare("olt", 1e-60), x.builder.compare("ne", x.bits(), 0)])
    one, other = map(with_sign, _around(exact, _SINE_EXCESS))
    return Bracket(one, other, x.builder.any_of([is_tiny, abs(x).compare("ugt", 2.0**26)]))


_FUNCTIONS: dict[str, Callable[[Real], Bracket]] = {
    "math.exp": _exp,
    "math.log": _log,
    "math.sin": partial(_sine, quarter_turns=0),
    "math.cos": partial(_sine, quarter_turns=1),
}
