"""Expands the loops marked `lw.pairwise` into sums as accurate as NumPy's, in a fixed order.

A float32 sum is carried as a float64 and rounded once. A float64 sum is cut into blocks:

    total, lost = start, 0
    for first in range(lower, upper, size):
        part = 0
        for i in range(first, min(first + size, upper)):
            part += term(i)
        total, error = exact_sum(total, part)
        lost += error
    result = total + lost

As in NumPy, no accumulator takes more than `RUN` terms. Unlike there, combining the blocks loses
nothing, so the error does not grow with the length. A loop that LLVM will vectorise has one
accumulator in each lane, so its blocks are longer.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import trip_count
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, math, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Pure
from loopwright.ir.types import F32, F64, FloatType, VectorType, element_of, shaped_like
from loopwright.transforms.math.exact_floats import Real, exact_sum
from loopwright.transforms.math.vector_math import is_branch_free
from loopwright.transforms.rewriting import redirect

#: The most terms that one accumulator takes.
RUN = 16
#: A body of up to this many operations is worth a second, plain copy for short sums.
_LIGHT_BODY = 48
#: The operand positions through which a sum may flow.
_ADDENDS = {"arith.addf": (0, 1), "arith.subf": (0,), "math.fma": (2,), "arith.select": (1, 2)}


def expand_sums(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        if isinstance(op, scf.ForOp) and op.attributes.pop(scf.PAIRWISE, False):
            _expand(op, context.target.vector_bytes // 8)


def _expand(loop: scf.ForOp, lanes: int) -> None:
    trips = trip_count(loop)
    if trips is not None and trips < 8:  # NumPy too adds so few terms in order.
        return
    vectorises = _llvm_vectorises(loop)
    blocked = []
    for position in range(len(loop.carried)):
        steps = _additions(loop, position)
        if steps is None:
            continue
        if element_of(loop.carried[position].type) == F32 and _is_plain(loop, position, steps):
            steps = [_widen(loop, position)]
        else:
            blocked.append(position)
        if vectorises:
            for step in steps:
                step.attributes["fastmath"] = arith.REASSOCIATE
    if blocked and (trips is None or trips > RUN):
        _cut(loop, blocked, RUN * lanes if vectorises else RUN, may_be_short=trips is None)


def _additions(loop: scf.ForOp, position: int) -> list[Operation] | None:
    """The additions to a carried value; `None` if the loop does anything else with it."""
    if not isinstance(element_of(loop.carried[position].type), FloatType):
        return None
    additions: list[Operation] = []
    partial_sums = {loop.carried[position]: None}
    pending = [loop.carried[position]]
    while pending:
        for user, at in pending.pop().uses():
            if user is loop.body.terminator and at == position:
                continue
            if at in _ADDENDS.get(user.name, ()):
                result = user.result
                additions += [user] * (not isinstance(user, arith.SelectOp))
            elif isinstance(user, scf.YieldOp) and isinstance(user.parent_op, scf.IfOp):
                result = user.parent_op.results[at]
            else:
                return None
            if result not in partial_sums:
                partial_sums[result] = None
                pending.append(result)
    merges = [value for value in partial_sums if value.op and value.op not in additions]
    closed = all(side in partial_sums for value in merges for side in _sides(value))
    once = all(sum(operand in partial_sums for operand in op.operands) == 1 for op in additions)
    return additions if closed and once and loop.yielded[position] in partial_sums else None


def _sides(merged: Value) -> Sequence[Value]:
    """The values between which a select or a branch chooses."""
    op = merged.op
    assert op is not None
    if isinstance(op, arith.SelectOp):
        return op.operands[1:]
    return [region.entry.terminator.operands[merged.index] for region in op.regions]


def _is_plain(loop: scf.ForOp, position: int, steps: list[Operation]) -> bool:
    """Whether each iteration is just `total += term`."""
    return [op.name for op in steps] == ["arith.addf"] and loop.yielded[position].op is steps[0]


def _widen(loop: scf.ForOp, position: int) -> Operation:
    """Carry a plain float32 sum as a float64. Returns its addition."""
    total, result = loop.carried[position], loop.results[position]
    addition = loop.yielded[position].op
    assert addition is not None
    narrow, wide = total.type, shaped_like(total.type, F64)
    (term,) = (operand for operand in addition.operands if operand is not total)
    addition.set_operands([total, Builder.before(addition).value("arith.extf", [term], wide)])
    start = Builder.before(loop).value("arith.extf", [loop.inits[position]], wide)
    loop.set_operand(3 + position, start)
    total.type = result.type = addition.result.type = wide
    uses = result.uses()
    redirect(uses, Builder.after(loop).value("arith.truncf", [result], narrow))
    return addition


def _llvm_vectorises(loop: scf.ForOp) -> bool:
    """Whether the body is straight scalar code that moves through memory one element at a time."""
    moving = {loop.induction_variable: True}  # Maps to whether the value goes up by one.
    for op in loop.body.without_terminator():
        if op.regions or any(isinstance(result.type, VectorType) for result in op.results):
            return False
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            unit_axis = memref.type_of(op.array).row_axis
            for axis, index in enumerate(op.indices):
                if index in moving and not (moving[index] and axis == unit_axis):
                    return False
        elif not isinstance(op, Pure) or _calls_the_library(op):
            return False
        if sources := [operand for operand in op.operands if operand in moving]:
            by_one = op.name == "arith.addi" and len(sources) == 1 and moving[sources[0]]
            moving.update(dict.fromkeys(op.results, by_one))
    return not any(isinstance(value.type, VectorType) for value in loop.carried)


def _calls_the_library(op: Operation) -> bool:
    """Whether `op` is, or may become, a call that keeps LLVM from vectorising the loop."""
    if isinstance(op, math.MathOp):
        instructions = ("absf", "absi", "sqrt", "fma", "copysign", "floor", "ceil", "roundeven")
        return op.kind not in instructions and not is_branch_free(op)
    return isinstance(op, lw.LibmOp) or op.name == "arith.remf"


def _cut(loop: scf.ForOp, sums: list[int], size: int, *, may_be_short: bool) -> None:
    builder = Builder.before(loop)
    light = sum(1 for _ in loop.body.walk()) <= _LIGHT_BODY * len(sums)
    if may_be_short and light:
        span = builder.sub(loop.upper, loop.lower)
        results = builder.if_(
            builder.compare("sle", span, builder.mul(loop.step, RUN)),
            lambda: builder.insert(_in_order(loop)).results,
            lambda: _in_blocks(builder, loop, sums, size),
        ).results
    else:
        results = _in_blocks(builder, loop, sums, size)
    loop.replace_with(results)


def _in_order(loop: scf.ForOp) -> scf.ForOp:
    """A copy of the loop for a few terms, whose additions LLVM may not reassociate."""
    copy = loop.clone()
    for op in copy.body:
        if op.attributes.get("fastmath") == arith.REASSOCIATE:
            del op.attributes["fastmath"]
    return copy


def _in_blocks(builder: Builder, loop: scf.ForOp, sums: list[int], size: int) -> list[Value]:
    count = len(loop.inits)
    stride = builder.mul(loop.step, size)
    zeros = {at: builder.constant(-0.0, loop.inits[at].type) for at in sums}

    def block(first: Value, carried: list[Value]) -> list[Value]:
        last = builder.binary("minsi", builder.add(first, stride), loop.upper)
        part = builder.insert(loop.clone())
        starts = [zeros.get(at, value) for at, value in enumerate(carried[:count])]
        part.set_operands([first, last, loop.step, *starts])
        totals, errors = list(part.results), []
        for at, lost in zip(sums, carried[count:], strict=True):
            total, error = exact_sum(Real(builder, carried[at]), Real(builder, totals[at]))
            totals[at] = total.value
            errors.append((Real(builder, lost) + error).value)
        return totals + errors

    blocks = builder.for_(loop.lower, loop.upper, block, [*loop.inits, *zeros.values()], stride)
    results = blocks.results[:count]
    for at, value in zip(sums, blocks.results[count:], strict=True):
        total, lost = Real(builder, results[at]), Real(builder, value)
        # What an infinite total has lost is NaN, which is not "ordered and unequal".
        results[at] = total.unless(lost.compare("one", 0.0), total + lost).value
    return results
