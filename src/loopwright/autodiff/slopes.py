"""How each operation on numbers varies with each operand. Both modes use this one table.

A slope is a linear map of one number, and so is its own transpose, but for `outer_slopes`.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from loopwright.autodiff.library import Library
from loopwright.autodiff.structure import ops_between, refuse
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, c_loops, lw
from loopwright.ir.dialects.math import APPROXIMATE, MathOp
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import F32, FloatType
from loopwright.runtime import boundary
from loopwright.stdlib.derivatives.slopes import SLOPES

Slope = Callable[[Builder, Value], Value]

_NUMPY_NAMES = {
    "powf": "power",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
}
#: Up to this exponent, the slope of a whole power is a product.
_SMALL_POWER = 16


def no_rule(op: Operation) -> NoReturn:
    what = f"`{op.location.text}`" if op.location.text else "this"
    refuse(
        op,
        f"There is no rule for the derivative of {what}, and the result depends on it",
        "write it with loops and arithmetic, or put it in a function with a `custom_jvp`",
    )


def _same(b: Builder, change: Value) -> Value:
    return change


def negated(b: Builder, value: Value) -> Value:
    return b.value("arith.negf", [value], value.type)


def times(factor: Value, either: bool = False) -> Slope:
    number = arith.constant_of(factor)
    if number is not None and np.isfinite(number) and not either:
        return lambda b, change: b.binary("mulf", change, factor)
    attributes = {"either": UNIT} if either else {}
    return lambda b, change: b.value("lw.scale", (change, factor), change.type, attributes)


def _where(condition: Value, holds: bool) -> Slope:
    return lambda b, change: b.select(condition, *(change, 0.0)[:: 1 if holds else -1])


def _sign(b: Builder, x: Value) -> Value:
    return b.select(b.compare("oeq", x, 0.0), 0.0, b.math("copysign", b.constant(1, x.type), x))


def _name_of(op: Operation) -> str:
    """Its mnemonic, or for a call of the C library the name of the double-precision function."""
    if isinstance(op, lw.LibmOp):
        return str(op.attributes["function"]).removesuffix("f")
    return mnemonic(op)


def _arithmetic(b: Builder, op: Operation, at: int) -> Slope | None:
    operands, result = op.operands, op.result
    match _name_of(op), at:
        case ("addf" | "extf" | "truncf" | "derived", _) | ("fma", 2):
            return _same
        case "subf" | "remf" | "remainder" | "nextafter", 0:
            return _same
        case "subf" | "negf", _:
            return negated
        case "mulf" | "fma", _:
            return times(operands[1 - at])
        case "scale", _:
            return times(operands[1 - at], either=at == 1 or "either" in op.attributes)
        case "divf", _:
            inverse = b.binary("divf", 1.0, operands[1])
            return times(negated(b, b.binary("mulf", result, inverse)) if at else inverse)
        case "remf" | "remainder", _:
            quotient = b.binary("divf", b.binary("subf", result, operands[0]), operands[1])
            return times(b.math("roundeven", quotient))
        case "select", _:
            return _where(operands[0], at == 1)
        case "absf", _:
            return times(_sign(b, operands[0]))
        case "copysign", _:
            return times(b.binary("mulf", _sign(b, operands[0]), _sign(b, result)))
        case "powf", 0 if (power := arith.constant_of(operands[1]) or 0) in range(2, _SMALL_POWER):
            factor = b.constant(power, result.type)
            for _ in range(int(power) - 1):
                factor = b.binary("mulf", factor, operands[0])
            return times(factor)
    return None


def _function(op: Operation) -> tuple[Sequence[Any], list[type]]:
    """The rules for its operands, and the types of those and of its result."""
    if isinstance(op, c_loops.UfuncOp):
        path, types = op.function.split(":")
        is_special = path.startswith("scipy")
        table = (
            importlib.import_module("loopwright.stdlib.derivatives.special").SLOPES
            if is_special
            else SLOPES
        )
        kinds = [np.dtype(code).type for code in types.replace("->", "")]
        return table.get(path.rpartition(".")[2], ()), kinds
    name = _name_of(op) if isinstance(op, MathOp | lw.LibmOp) else ""
    kind = np.float32 if op.results[0].type == F32 else np.float64
    return SLOPES.get(_NUMPY_NAMES.get(name, name), ()), [kind] * (len(op.operands) + 1)


def slopes(op: Operation, at: int, library: Library) -> list[tuple[Value, Slope]]:
    """For each result, its slope by operand `at`. What that needs is computed after `op`."""
    b = Builder.after(op)
    if not all(isinstance(each.type, FloatType) for each in (op.operands[at], *op.results)):
        no_rule(op)
    if isinstance(op, arith.Elementwise) and (slope := _arithmetic(b, op, at)):
        return [(op.result, slope)]
    rules, kinds = _function(op)
    places = [(n, part) for n, kind in enumerate(kinds) for part in range(1 + _is_complex(kind))]
    if not rules or rules[places[at][0]] is None:
        no_rule(op)
    which, part = places[at]
    types, first = [boundary.Scalar(kind) for kind in kinds], op.next
    factors = library.call(b, rules[which], types, [*op.operands, *op.results], in_place=True)
    _share_calls(op, first)
    factors = [b.convert(each, op.results[0].type) for each in factors]
    if len(factors) != len(op.results):
        no_rule(op)
    if part:  # Times the imaginary unit.
        factors = [negated(b, factors[1]), factors[0]]
    return list(zip(op.results, map(times, factors), strict=True))


def outer_slopes(op: Operation, at: int, is_adjoint: bool) -> list[tuple[Value, Slope]]:
    """As `slopes`, for an `lw.derived` that is meant for an outer request.

    To that request each number is a pair, of a value and a tangent. The operation takes the value
    of its first operand and the tangents of the others, and so must its own tangent. A product
    pairs each factor's value with the other's tangent, so the transpose exchanges the two.
    """

    def slope(b: Builder, change: Value) -> Value:
        keeps_value = (at == 0) != is_adjoint
        operands = [change] if keeps_value else [b.constant(0, change.type), change]
        return b.value(op.name, operands, change.type, dict(op.attributes))

    return [(op.result, slope)]


def _is_complex(kind: type) -> bool:
    return issubclass(kind, np.complexfloating)


def _share_calls(op: Operation, end: Operation | None) -> None:
    """Make the calls that a rule has built exact, where the program has the same call.

    `fold` can then merge the two.
    """
    for call in ops_between(op.next, end):
        if APPROXIMATE not in call.attributes or len(call.operands) != 1:
            continue
        twins = (
            x for x in call.operands[0].users if x.name == call.name and x.parent is call.parent
        )
        if twin := next((x for x in twins if APPROXIMATE not in x.attributes), None):
            call.attributes = dict(twin.attributes)
