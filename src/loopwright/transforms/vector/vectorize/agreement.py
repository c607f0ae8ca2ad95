"""Tests on counters, such as `0 < j < n - 1`, on which the lanes agree except near a border.

A linear value is monotone, so its first and last lanes tell all, with no vector work.
"""

from __future__ import annotations

from typing import NamedTuple

from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.core import Value
from loopwright.ir.dialects import arith
from loopwright.transforms.scalar.fold.algebra import NEGATED
from loopwright.transforms.vector.vectorize.values import Lanes

_LOGIC = ("arith.andi", "arith.ori", "arith.xori", "arith.select")
#: Deeper conditions are not worth taking apart.
_DEPTH = 8


class Agreement(NamedTuple):
    """Scalar tests that prove a condition true, or false, in all lanes. Both may fail."""

    all_true: Value
    all_false: Value


def is_on_counters(condition: Value, shape: Uniformity, depth: int = _DEPTH) -> bool:
    op = condition.op
    if not shape.varies(condition):
        return True
    if isinstance(op, arith.CompareOp):
        is_signed = op.kind == "cmpi" and op.predicate[0] != "u"
        return is_signed and not any(map(shape.varies, op.operands)) and _moves(op, shape) == 1
    if op is None or op.name not in _LOGIC or not depth:
        return False
    return all(is_on_counters(v, shape, depth - 1) for v in op.operands)


def _moves(op: arith.CompareOp, shape: Uniformity) -> int:
    return sum(shape.step(operand) != 0 for operand in op.operands)


def agreement(condition: Value, lanes: Lanes) -> Agreement:
    b, op = lanes.b, condition.op
    if op is None or not lanes.shape.varies(condition):
        return Agreement(lanes.scalar(condition), b.negate(lanes.scalar(condition)))
    if isinstance(op, arith.CompareOp):
        return _of_comparison(op, lanes)

    def either(one: tuple[Value, Value], other: tuple[Value, Value]) -> Value:
        return b.any_of([b.all_of(one), b.all_of(other)])

    (x, not_x), (y, not_y), *third = (agreement(operand, lanes) for operand in op.operands)
    if op.name == "arith.andi":
        return Agreement(b.all_of([x, y]), b.any_of([not_x, not_y]))
    if op.name == "arith.ori":
        return Agreement(b.any_of([x, y]), b.all_of([not_x, not_y]))
    if op.name == "arith.xori":
        return Agreement(either((x, not_y), (not_x, y)), either((x, y), (not_x, not_y)))
    ((z, not_z),) = third
    return Agreement(either((x, y), (not_x, z)), either((x, not_y), (not_x, not_z)))


def _of_comparison(op: arith.CompareOp, lanes: Lanes) -> Agreement:
    b = lanes.b
    first, last = ([lanes.in_lane(v, lane) for v in op.operands] for lane in (0, lanes.count - 1))
    at, step = next((at, s) for at, v in enumerate(op.operands) if (s := lanes.shape.step(v)))
    has_not_wrapped = b.compare("slt" if step > 0 else "sgt", first[at], last[at])

    def throughout(predicate: str) -> Value:
        return b.all_of(
            [b.compare(predicate, *first), b.compare(predicate, *last), has_not_wrapped]
        )

    if op.predicate not in ("eq", "ne"):
        return Agreement(throughout(op.predicate), throughout(NEGATED[op.predicate]))
    apart, never = b.any_of([throughout("slt"), throughout("sgt")]), b.boolean(False)
    return Agreement(never, apart) if op.predicate == "eq" else Agreement(apart, never)
