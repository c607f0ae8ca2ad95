"""Removes the wrapping of indices, and the bounds, overflow and domain checks, that cannot apply.

for i in range(len(a)):              for i in range(len(a)):
    j = i + len(a) if i < 0 else i       a[i] = i + 1      # unchecked
    check 0 <= j < len(a)
    a[j] = checked(i + 1)
"""

from __future__ import annotations

from collections.abc import Callable

from loopwright.analysis.context import PassContext
from loopwright.analysis.counters import counter_of
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.dataflow.ranges import Range, Ranges, exact, limits
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import ControlFlow
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1, I32, I64, FloatType
from loopwright.transforms.rewriting import defining_op, is_square

_NO_SIGNED_WRAP = {"overflowFlags": arith.NO_SIGNED_WRAP}
#: Counting from here in steps of this size would take years to overflow.
_COUNTER_START, _COUNTER_STEP = Range(-(2**61), 2**61), Range(-8, 8)
_NEVER_NEGATIVE = ("math.absf", "math.exp", "math.exp2", "math.cosh", "arith.uitofp")
_KEEP_THE_SIGN = ("arith.addf", "arith.mulf", "arith.extf", "arith.truncf", "math.sqrt")


def remove_proven_checks(module: ModuleOp, context: PassContext) -> None:
    ranges, inputs = Ranges(module).run(), Inputs(module)
    plan = [(op, _verdict(op, ranges, inputs)) for op in module.walk() if len(op.results) == 1]
    short = [op for op, _ in plan if _converts_short_integer(op, ranges)]
    for op in short:
        op.set_operand(0, Builder.before(op).convert(op.operands[0], I32))
    for op, verdict in plan:
        if verdict is None:
            continue
        b = Builder.before(op)
        if isinstance(verdict, bool):
            op.result.replace_uses(b.boolean(verdict))
        else:
            flags = _NO_SIGNED_WRAP if isinstance(op, lw.CheckedOp) else None
            op.replace_with([b.value(verdict, op.operands, op.result.type, flags)])


def _converts_short_integer(op: Operation, ranges: Ranges) -> bool:
    """Whether `op` converts to float a 64-bit integer that fits in 32 bits.

    In 32 bits, that and the arithmetic before it take half the vectors.
    """
    is_wide = op.name == "arith.sitofp" and op.operands[0].type == I64
    return is_wide and ranges.of(op.operands[0]).within(limits(I32))


def _verdict(op: Operation, ranges: Ranges, inputs: Inputs) -> bool | str | None:
    """The truth of a comparison, or the name of a cheaper operation that does the same."""
    if isinstance(op, lw.CheckedOp):
        fits = exact(op, [ranges.of(v) for v in op.operands]).within(limits(op.result.type))
        return op.unchecked if fits or _is_counter(op.result, ranges, inputs) else None
    if not isinstance(op, arith.CompareOp) or op.result.type != I1:
        return None
    left, right = op.operands
    if op.kind == "cmpf":
        is_test = op.predicate == "olt" and arith.constant_of(right) == 0
        return False if is_test and _is_never_negative(left, inputs) else None
    low, high = ranges.of(op.result)
    if low == high:
        return bool(low)
    return True if op.predicate == "ult" and _is_below(left, right, ranges) else None


def _split(value: Value, ranges: Ranges) -> tuple[Value, int]:
    """`value` as another plus a constant, with no wrapping in between."""
    op = value.op
    if op is None or len(op.operands) != 2 or (amount := arith.integer_of(op.operands[1])) is None:
        return value, 0
    sign = {"addi": 1, "subi": -1}.get(mnemonic(op))
    fits = sign and exact(op, [ranges.of(v) for v in op.operands]).within(limits(value.type))
    return (op.operands[0], sign * amount) if sign and fits else (value, 0)


def _is_below(index: Value, size: Value, ranges: Ranges) -> bool:
    """Whether `index` is a loop's counter, give or take a constant, and stays in `range(size)`."""
    while isinstance(op := index.op, arith.SelectOp) and ranges.of(op.operands[0]).high == 0:
        index = op.operands[2]
    counter, ahead = _split(index, ranges)
    loop = counter.block.parent_op
    found = counter_of(loop) if isinstance(loop, scf.WhileOp) else None
    if isinstance(loop, scf.ForOp):
        found = loop.induction_variable, loop.lower, loop.upper
    if found is None or counter is not found[0]:
        return False
    end, beyond = _split(found[2], ranges)
    return end is size and ahead + beyond <= 0 and ranges.of(index).low >= 0


def _is_merge(value: Value) -> bool:
    owner = defining_op(value)
    is_index = isinstance(owner, scf.ForOp) and value is owner.induction_variable
    return isinstance(owner, ControlFlow) and not is_index


def _holds_by_induction(value: Value, premises: Callable[[Value], list[Value] | None]) -> bool:
    """Prove a property through cycles of values.

    `premises` gives the values from which it follows for one value, or `None` if it does not.
    """
    reached = post_order([value], lambda each: premises(each) or ())
    return all(premises(each) is not None for each in reached)


def _is_counter(value: Value, ranges: Ranges, inputs: Inputs) -> bool:
    """Whether `value` starts far from overflow and only ever moves by small steps."""

    def premises(each: Value) -> list[Value] | None:
        op = each.op
        if ranges.of(each).within(_COUNTER_START) or isinstance(op, lw.UndefinedOp):
            return []
        if _is_merge(each):
            return inputs.direct[each]
        if isinstance(op, arith.SelectOp):
            return list(op.operands[1:])
        if op is None or mnemonic(op) not in ("addi", "subi"):
            return None
        return [op.operands[0]] if ranges.of(op.operands[1]).within(_COUNTER_STEP) else None

    return _holds_by_induction(value, premises)


def _is_never_negative(value: Value, inputs: Inputs) -> bool:
    """Whether a float, such as a sum of squares, is never below zero. It may be NaN."""

    def premises(each: Value) -> list[Value] | None:
        op = each.op
        if _is_merge(each):
            return inputs.direct[each]
        if op is None or not isinstance(each.type, FloatType):
            return None
        if is_square(op) or op.name in _NEVER_NEGATIVE:
            return []
        if (number := arith.constant_of(each)) is not None:
            return [] if number >= 0 else None
        if isinstance(op, arith.SelectOp):
            return list(op.operands[1:])
        return list(op.operands) if op.name in _KEEP_THE_SIGN else None

    return _holds_by_induction(value, premises)
