"""Chooses the loops that poll for interrupts, so that no call runs long without a poll.

A loop polls after each iteration, with three exceptions that keep innermost loops fast:

- One that is known to be brief does not poll.
- Nor does an inner loop that walks along an array. The loop around it polls.
- Any other counted loop with a brief body is strip-mined, and polls between its strips:

      before                     after
      for i in range(a, b):      while True:
          body                       end = min(b, a + STRIP)
                                     for i in range(a, end):
                                         body
                                     if end == b: break
                                     a = end; poll
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.counters import is_bounded_by_array
from loopwright.analysis.effects import EffectAnalysis, calls_library
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region
from loopwright.ir.dialects import lw, memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import I1, INDEX

#: About how many operations may run between two polls: a millisecond's worth.
_INTERVAL = 1 << 20
#: Beside a body of more operations than this, a poll costs nothing.
_BRIEF_BODY = 1 << 10
_LARGEST_INDEX = 2**63 - 1


def place_polls(module: ModuleOp, context: PassContext) -> None:
    if context.options.c_entry:
        return  # Nothing interrupts a call from C.
    effects = context.analysis(EffectAnalysis)
    ops = [op for each in module.body if lw.HOLDS_GIL not in each.attributes for op in each.walk()]
    loops = [op for op in ops if isinstance(op, scf.ForOp | scf.WhileOp)]
    for loop in loops:
        if effects.of(loop).cost <= _INTERVAL or scf.THREADS in loop.attributes:
            continue
        cost = sum(effects.of(op).cost for op in loop.children())
        if cost > _BRIEF_BODY:
            _poll(loop)
        elif _is_quick_row(loop):
            continue
        elif isinstance(loop, scf.ForOp) and (span := _strip_span(loop, int(cost))):
            _poll(_strip_mine(loop, span))
        else:
            _poll(loop)


def _poll(loop: Operation) -> None:
    """Make the loop poll after each iteration.

    A speculative task also stops once another has given up, since its work is then lost.
    """
    loop.attributes[scf.POLLS] = UNIT
    attempt = loop.enclosing(lw.AttemptOp)
    if attempt and _is_task_loop(attempt.parent_op):
        b = Builder.before(loop.regions[-1].entry.terminator)
        given_up = b.insert(memref.LoadOp([attempt.flag], [I1], {memref.VOLATILE: UNIT}))
        b.insert(lw.AbandonOp(given_up.results))


def _is_task_loop(op: Operation | None) -> bool:
    return op is not None and scf.THREADS in op.attributes


def _is_quick_row(loop: scf.ForOp | scf.WhileOp) -> bool:
    """Whether it is an inner loop along an array, so that the loop around it can poll instead."""
    return (
        any(isinstance(op, Loop) and not _is_task_loop(op) for op in loop.ancestors())
        and is_bounded_by_array(loop)
        and not any(map(calls_library, loop.walk()))
    )


def _strip_span(loop: scf.ForOp, cost: int) -> int:
    """How far the counter moves in one strip; 0 if strips are impossible or do not pay."""
    if loop.step.type != INDEX or {"unsignedCmp", scf.COLD} & loop.attributes.keys():
        return 0
    span = (integer_of(loop.step) or 0) * (_INTERVAL >> cost.bit_length())
    return span if span <= _LARGEST_INDEX else 0


def _strip_mine(loop: scf.ForOp, span: int) -> scf.WhileOp:
    b, (lower, upper, step, *inits) = Builder.before(loop), loop.operands
    types = [value.type for value in (lower, *inits)]
    regions = [Region([Block(types)]), Region([Block(types)])]
    strips = b.insert(scf.WhileOp((lower, *inits), types, {scf.FINITE: UNIT}, regions=regions))
    for old, new in zip(loop.results, strips.results[1:], strict=True):
        old.replace_uses(new)
    with b.inside(strips.before):
        start, *carried = strips.before.arguments
        reach = b.add(b.binary("minsi", start, _LARGEST_INDEX - span), span)
        end = b.binary("minsi", reach, upper)
        # The maximum changes nothing, but tells LLVM the counter's range.
        loop.set_operands((b.binary("maxsi", start, lower), end, step, *carried))
        b.insert(loop.detach())
        b.insert(scf.ConditionOp((b.compare("slt", end, upper), end, *loop.results)))
    with b.inside(strips.after):
        b.yield_(strips.after.arguments)
    return strips
