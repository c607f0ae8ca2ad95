"""Spares the C library's `hypot` where its result is only compared, as in `abs(z) > 2`.

The plain formula is as good, unless the two sides almost agree or a square leaves the range.
"""

from __future__ import annotations

import math

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import number_of
from loopwright.ir.types import F64
from loopwright.transforms.math.exact_floats import Real

#: Far more than the errors of both ways together, and far inside the range of the squares.
_NEAR, _LEAST, _MOST = 2.0**-45, 1e-140, 1e140


def spare_distances(module: ModuleOp, context: PassContext) -> None:
    for op in [each for each in module.walk() if isinstance(each, lw.LibmOp)]:
        is_distance = op.attributes["function"] == "hypot" and op.result.type == F64
        if is_distance and (limits := _limits(op.result, op)):
            context.applied(op.location, "a distance that is only compared seldom needs `hypot`")
            _spare(op, limits)


def _limits(distance: Value, call: Operation) -> list[Value] | None:
    """The values that `distance` is compared with.

    `None` if it has another use, or if one of them is not defined before the call.
    """
    limits: list[Value] = []
    for user, at in distance.uses():
        if user.name == "math.absf" and (inner := _limits(user.result, call)) is not None:
            limits += inner
        elif isinstance(user, arith.CompareOp) and _is_known_at(user.operands[1 - at], call):
            limits.append(user.operands[1 - at])
        else:
            return None
    return limits


def _is_known_at(value: Value, call: Operation) -> bool:
    around = (op for op in (call, *call.ancestors()) if op.parent is value.block)
    if (place := next(around, None)) is None:
        return False
    return value.op is None or next(x for x in value.block if x in (value.op, place)) is not place


def _spare(call: Operation, limits: list[Value]) -> None:
    b = Builder.before(call)
    x, y = (Real(b, each) for each in call.operands)
    plain = (x * x + y * y).apply("math.sqrt")
    is_zero = b.all_of([x.compare("oeq", 0.0), y.compare("oeq", 0.0)])
    reasons = [
        b.all_of([plain.compare("olt", _LEAST), b.negate(is_zero)]),
        plain.compare("ugt", _MOST),
    ]
    for limit in (each for each in limits if number_of(each) != math.inf):
        reasons.append(b.compare("olt", abs(plain - Real(b, limit)).value, (plain * _NEAR).value))
    choice = b.if_(b.any_of(reasons), lambda: b.insert(call.clone()).results, lambda: [plain.value])
    choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "the comparison is in doubt"}
    call.replace_with(choice.results)
