"""Decides whether a loop whose body has calls or containers may still be shared among threads.

The model cannot look into such a body, so it is *sealed*: one statement, which runs as written and
may raise. That needs each iteration to keep its objects to itself, and Python out of it.
"""

from __future__ import annotations

from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.ir.core import INTERPRETER, Operation
from loopwright.ir.dialects import errors, heap, lw, scf
from loopwright.ir.interfaces import Call, Function
from loopwright.ir.types import REF

#: What a sealed body may hold besides all that the model knows.
SEALED = (heap.NewOp, heap.FieldOp, lw.ExtendOp, lw.ClearOp)
_ON_ONE_THREAD = (lw.CalloutOp, lw.FenceOp, errors.InvokeOp, errors.CatchOp, errors.RethrowOp)


def needs_seal(op: Operation, effects: EffectAnalysis) -> bool:
    if isinstance(op, Call):
        summary = effects.of(op)
        is_pure = summary.no_throw and summary.terminates and not (summary.reads or summary.writes)
        if not is_pure:
            return True
    return any(value.type == REF for value in (*op.operands, *op.results))


def obstacle_to_sealing(loop: Operation, cause: Operation, effects: EffectAnalysis) -> str:
    """Why the loop's body cannot be sealed; empty if it can. `cause` is what first needs it."""
    line, ops = cause.location.line, list(loop.walk())
    what = f"the call on line {line} was not inlined"
    what = what if isinstance(cause, Call) else f"line {line} uses a container"
    given = (v for op in ops for v in op.operands if not isinstance(v.op, lw.UndefinedOp))
    is_shared = any(value.type == REF and not loop.defines(value) for value in given)
    if is_shared or any(value.type == REF for value in loop.results):
        return f"{what}, and an object outlives the iteration"
    callees = [effects.calls.callee(op) for op in ops if isinstance(op, Call)]
    reached = post_order(filter(None, callees), effects.calls.callees)
    if not isinstance(loop, scf.ForOp) or None in callees or any(map(_needs_python, reached)):
        return what
    is_unknown = any(isinstance(op, Call) and effects.of(op).unknown for op in ops)
    if is_unknown or any(_is_on_one_thread(op) and not is_seldom(op) for op in ops):
        return what
    is_nest = (isinstance(op, scf.ForOp) and isinstance(op.parent_op, scf.ForOp) for op in ops)
    nests = [op.parent_op for op, is_inner in zip(ops, is_nest, strict=True) if is_inner]
    is_plain = (nest and not any(needs_seal(op, effects) for op in nest.walk()) for nest in nests)
    return f"{what}, and the loops inside gain more by themselves" if any(is_plain) else ""


def is_seldom(op: Operation) -> bool:
    """Whether it is a rare call into Python, at which the fast code can give up instead."""
    parent = op.parent_op
    is_rare = isinstance(parent, scf.IfOp) and scf.UNLIKELY in parent.attributes
    return is_rare and isinstance(op, lw.CalloutOp) and "fresh" in op.attributes


def _needs_python(function: Function) -> bool:
    is_held = function.is_external or lw.HOLDS_GIL in function.attributes
    return is_held or any(map(_is_on_one_thread, function.walk()))


def _is_on_one_thread(op: Operation) -> bool:
    if isinstance(op, Call | Function):
        return isinstance(op, _ON_ONE_THREAD)
    own = op.effects()
    return isinstance(op, _ON_ONE_THREAD) or own.unknown or INTERPRETER in own.reads + own.writes
