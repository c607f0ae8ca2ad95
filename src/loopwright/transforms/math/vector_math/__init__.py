"""Replaces the functions marked `lw.approximate` by plain arithmetic, which vectorises.

A lane's result depends on that lane's operands alone, and is the same for a scalar, so neither
tiles nor threads change it. Operands that a formula does not cover go to the C library. So
do all calls of a place that is never in lanes, since its tables are quicker for a single number.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, math, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import FloatType, VectorType
from loopwright.transforms.math.exact_floats import Real
from loopwright.transforms.math.vector_math import exponential, logarithm, trigonometric
from loopwright.transforms.rewriting import any_lane, loop_around


@dataclass(frozen=True)
class _Formula:
    compute: Callable[..., Real]
    #: True of the operands for which `compute` is wrong.
    unusual: Callable[..., Value] | None = None


_FORMULAS = {
    "math.exp": _Formula(exponential.exp),
    "math.exp2": _Formula(exponential.exp2),
    "math.expm1": _Formula(exponential.expm1, exponential.nears_overflow),
    "math.tanh": _Formula(exponential.tanh),
    "math.sinh": _Formula(exponential.sinh, lambda x: exponential.nears_overflow(abs(x))),
    "math.cosh": _Formula(exponential.cosh, lambda x: exponential.nears_overflow(abs(x))),
    "math.log": _Formula(logarithm.log),
    "math.log2": _Formula(logarithm.log2),
    "math.log10": _Formula(logarithm.log10),
    "math.log1p": _Formula(logarithm.log1p),
    "math.powf": _Formula(logarithm.power, logarithm.is_unusual_power),
    "math.sin": _Formula(trigonometric.sin, trigonometric.is_huge_angle),
    "math.cos": _Formula(trigonometric.cos, trigonometric.is_huge_angle),
    "math.tan": _Formula(trigonometric.tan, trigonometric.is_huge_angle),
    "math.asin": _Formula(trigonometric.asin),
    "math.acos": _Formula(trigonometric.acos),
    "math.atan": _Formula(trigonometric.atan),
    "math.atan2": _Formula(trigonometric.atan2, trigonometric.is_unusual_slope),
}


def has_formula(op: Operation) -> bool:
    """Whether `expand_approximate` turns `op` into arithmetic."""
    return math.APPROXIMATE in op.attributes and op.name in _FORMULAS


def is_branch_free(op: Operation) -> bool:
    return has_formula(op) and _FORMULAS[op.name].unusual is None


def expand_approximate(module: ModuleOp, context: PassContext) -> None:
    ops = [op for op in module.walk() if has_formula(op)]
    in_lanes = {op.location for op in ops if context.options.fastmath or not _is_one_by_one(op)}
    for op in (each for each in ops if each.location in in_lanes):
        if not context.target.fuses:
            reason = "this processor has no fused multiply-add, so the C library computes it"
            context.declined(op.location, f"`{op.location.text}` is not vectorised: {reason}")
        else:
            op.replace_with([_expand(op, _FORMULAS[op.name])])


def _is_one_by_one(op: Operation) -> bool:
    """Whether it is in a loop that LLVM will not vectorise either."""
    loop = loop_around(op)
    if loop is None or isinstance(op.result.type, VectorType):
        return False
    is_sum = any(each.attributes.get("fastmath") == arith.REASSOCIATE for each in loop.walk())
    carries = any(isinstance(each.type, FloatType) for each in loop.results)
    return isinstance(loop, scf.WhileOp) or (carries and not is_sum)


def _expand(op: Operation, formula: _Formula) -> Value:
    builder = Builder.before(op)
    operands = [Real(builder, operand) for operand in op.operands]
    result = formula.compute(*operands).value
    if formula.unusual is None:
        return result
    unusual = formula.unusual(*operands)
    needed = any_lane(builder, unusual)

    def from_library() -> list[Value]:
        return [builder.select(unusual, builder.value(op.name, op.operands, result.type), result)]

    return builder.if_(needed, from_library, lambda: [result]).result
