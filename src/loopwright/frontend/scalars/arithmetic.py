"""Operators on numbers: which type the result has, and which rules compute it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from loopwright import versions
from loopwright.frontend.scalars import (
    complexes,
    floats,
    numpy_integers,
    python_integers,
    ufunc_loops,
)
from loopwright.frontend.scalars.comparisons import COMPARISONS, MIRRORED, compare
from loopwright.frontend.types.casts import cast, operand
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import (
    canonical,
    category,
    is_bool,
    is_complex,
    is_float,
    is_inexact,
    is_integer,
    is_weak,
    part_type,
    promote,
    quietly,
)
from loopwright.frontend.types.protocol import type_name
from loopwright.frontend.types.values import Scalar

BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    **COMPARISONS,
}
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
    "abs": abs,
}
#: The stem of each operator's special method, and of the one that its right operand is asked for.
SPECIAL_NAMES = {
    **{symbol: function.__name__.rstrip("_") for symbol, function in BINARY.items()},
    **{f"unary {symbol}": function.__name__ for symbol, function in UNARY.items()},
    "@": "matmul",
}
REFLECTED = {
    symbol: SPECIAL_NAMES[MIRRORED[symbol]] if symbol in COMPARISONS else f"r{name}"
    for symbol, name in SPECIAL_NAMES.items()
}
_ON_TRUTH_VALUES = {"+": "ori", "*": "andi", "&": "andi", "|": "ori", "^": "xori"}
#: Constants are not folded if the result might have more bits than this.
_FOLDED_BITS = 2048


@cache
def result_kind(op: str, left: type, right: type) -> type | None:
    """The type of `left op right`, as Python and NumPy give it; `None` if they raise TypeError."""
    try:
        return canonical(type(quietly(BINARY[op], left(1), right(1))))
    except TypeError:
        return None


def binary(b: Emitter, op: str, left: Scalar, right: Scalar) -> Scalar:
    kind = result_kind(op, left.kind, right.kind) if op in BINARY else None
    if kind is None:
        names = f"'{type_name(left)}' and '{type_name(right)}'"
        b.fail("TypeError", f"unsupported operand types for {op}: {names}")
    if folded := _fold(op, left, right, kind):
        return folded
    if op in COMPARISONS:
        return Scalar.of(kind, compare(b, op, left, right, exact=kind is bool))
    if is_weak(kind) and not is_inexact(promote(left.kind, right.kind)) and kind is not bool:
        return python_integers.binary(b, op, cast(b, left, int), cast(b, right, int))
    is_promoted = not is_weak(kind) and kind not in (left.kind, right.kind)
    if op == "**" and is_float(kind) and is_promoted:
        return _promoted_power(b, cast(b, left, kind), cast(b, right, kind))
    if op == "**" and is_complex(kind):
        return complexes.power(b, cast(b, left, kind), right)
    if is_complex(kind):
        return complexes.binary(b, op, left, right, kind)
    if op == "**" and kind is float:
        return floats.python_power(b, left, right)
    left, right = operand(b, left, kind), operand(b, right, kind)
    if is_bool(kind):
        return Scalar.of(kind, b.binary(_ON_TRUTH_VALUES[op], b.single(left), b.single(right)))
    return (numpy_integers.binary if is_integer(kind) else floats.binary)(b, op, left, right)


def _promoted_power(b: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    """NumPy hands scalars that both need converting to its ufunc, whose `pow` may be its own."""
    if exponent.constant == 2:
        return floats.binary(b, "*", base, base)
    if exponent.constant == 0.5 and versions.POWER_TAKES_ROOTS:
        return Scalar.of(base.kind, b.math("sqrt", b.single(base)))
    return ufunc_loops.power(b, base, exponent)


def _fold(op: str, left: Scalar, right: Scalar, kind: type) -> Scalar | None:
    if left.constant is None or right.constant is None:
        return None
    # A literal in a union is not folded if the other members may share its operation.
    carriers = [side.carrier.kind for side in (left, right) if side.carrier]
    if carriers and (op in COMPARISONS or part_type(kind) in map(part_type, carriers)):
        return None
    if kind is int and op in ("**", "<<", "*"):
        bits, count = int(left.constant).bit_length(), int(right.constant)
        size = {"**": bits * count, "<<": bits + count, "*": bits + count.bit_length()}[op]
        if size > _FOLDED_BITS:
            return None
    try:
        return Scalar.literal(quietly(BINARY[op], left.constant, right.constant))
    except (ArithmeticError, ValueError):
        return None


def unary(b: Emitter, op: str, x: Scalar) -> Scalar:
    if x.kind is bool:
        x = cast(b, x, int)
    if (op == "~" and is_inexact(x.kind)) or (op in "+-" and x.kind is np.bool_):
        b.fail("TypeError", f"bad operand type for unary {op}: '{type_name(x)}'")
    shared = x.carrier and part_type(x.carrier.kind) == part_type(x.kind)
    if x.constant is not None and not shared and not is_complex(x.kind):
        return Scalar.literal(quietly(UNARY[op], x.constant))
    if op == "+" or (op == "abs" and category(x.kind) in "bu"):
        return x
    if is_complex(x.kind):
        return complexes.magnitude(b, x) if op == "abs" else complexes.negated(b, x)
    value = python_integers.value_of(b, x)
    if op == "~":
        return Scalar.of(x.kind, b.binary("xori", value, -1))
    if is_float(x.kind):
        return Scalar.of(x.kind, b.math("absf", value) if op == "abs" else floats.negated(b, value))
    negative = b.checked("subi", 0, value) if x.kind is int else b.sub(0, value)
    if op == "abs":
        return Scalar.of(x.kind, b.select(b.compare("slt", value, 0), negative, value))
    return Scalar.of(x.kind, negative)
