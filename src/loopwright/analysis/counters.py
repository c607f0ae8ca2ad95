"""Induction variables, and the loops that they limit to the size of an array."""

from __future__ import annotations

from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lanes, memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.interfaces import Access
from loopwright.ir.patterns import mnemonic


def traversals(loop: scf.ForOp | scf.WhileOp) -> list[Access]:
    """The accesses, at any depth in the loop, that have an induction variable as an index."""
    moving = set(_counters(loop))
    accesses = []
    for op in loop.walk_post_order():
        if isinstance(op, Access) and not moving.isdisjoint(op.indices):
            accesses.append(op)
        elif isinstance(op, arith.SelectOp) and moving.issuperset(op.operands[1:]):
            moving.add(op.result)
        elif isinstance(op, scf.IfOp):
            sides = [region.entry.terminator.operands for region in op.regions if op.results]
            moving.update(v for v in op.results if all(side[v.index] in moving for side in sides))
        elif mnemonic(op) in ("addi", "subi", "muli") and not moving.isdisjoint(op.operands):
            others = [value for value in op.operands if value not in moving]
            if others and _is_offset(others[0], loop):
                moving.add(op.result)
    return accesses


def is_bounded_by_array(loop: scf.ForOp | scf.WhileOp) -> bool:
    """Whether every iteration moves on to another element of an array."""
    return any(
        access.parent_op is loop and not (isinstance(access, lanes.LaneAccess) and access.mask)
        for access in traversals(loop)
    )


def _is_offset(value: Value, loop: Operation) -> bool:
    return isinstance(value.op, arith.ConstantOp | memref.DimOp) or not loop.defines(value)


def _counters(loop: scf.ForOp | scf.WhileOp) -> list[Value]:
    """The block arguments that change by a constant in each iteration."""
    if isinstance(loop, scf.ForOp):
        return [loop.induction_variable]
    counters = []
    passed = dict(zip(loop.after.arguments, loop.before.terminator.operands[1:], strict=True))
    for argument, last in zip(loop.before.arguments, loop.after.terminator.operands, strict=True):
        if last.op and mnemonic(last.op) in ("addi", "subi"):
            current, step = last.op.operands
            if passed.get(current) is argument and integer_of(step):
                counters += [argument, current]
    return counters


def counter_of(loop: scf.WhileOp) -> tuple[Value, Value, Value] | None:
    """For a `for` that may end early: its counter in the body, and its bounds."""
    going_on, *passed = loop.before.terminator.operands
    test = going_on.op
    test = test.operands[0].op if test and test.name == "arith.andi" else test
    if not isinstance(test, arith.CompareOp) or test.predicate != "slt":
        return None
    carried, upper = test.operands
    if carried.owner is not loop.before or carried not in passed or loop.defines(upper):
        return None
    counter = loop.after.arguments[passed.index(carried)]
    step = loop.after.terminator.operands[carried.index].op
    adds = step is not None and step.name in ("arith.addi", "lw.checked_addi")
    if step and adds and step.operands[0] is counter and arith.integer_of(step.operands[1]) == 1:
        return counter, loop.operands[carried.index], upper
    return None
