"""Replaces structured control flow by branches between blocks, which stay in source order.

before                          after
scf.for %i = %a to %b step %s   cf.br ^test(%a)
  body                          ^test(%i): cf.cond_br %i < %b, ^body, ^rest
rest                            ^body: body; cf.br ^test(%i + %s) {lw.finite}
                                ^rest: rest
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import arith, cf, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Function
from loopwright.ir.types import I64
from loopwright.transforms.rewriting import blocks_of, less_than


def lower_to_branches(module: ModuleOp, context: PassContext) -> None:
    for function in [op for op in module.walk() if isinstance(op, Function)]:
        _lower_region(function.regions[0])


def _lower_region(region: Region) -> None:
    pending = region.blocks[::-1]
    region.blocks = []
    while pending:
        block = pending.pop()
        # Going backwards moves each operation to a new block only once.
        for op in reversed(list(block)):
            if lower := _LOWERINGS.get(type(op)):
                rest = _split_after(op)
                pending.append(rest)
                pending.extend(reversed(lower(op, rest)))
                op.regions = []
                op.erase()
        region.append(block)


def _split_after(op: Operation) -> Block:
    """Move what follows `op` to a new block, whose arguments stand for its results."""
    rest = Block(result.type for result in op.results)
    _take_over(op.results, rest.arguments)
    while op.next is not None:
        rest.insert(op.next.detach())
    return rest


def _take_over(old: list[Value], new: list[Value]) -> None:
    for value, successor in zip(old, new, strict=True):
        successor.name = value.name
        value.replace_uses(successor)


def _jump_instead(terminator: Operation, target: Block, *leading: Value) -> cf.BranchOp:
    jump = cf.BranchOp((*leading, *terminator.operands), successors=[target])
    Builder.before(terminator).insert(jump)
    terminator.erase()
    return jump


def _close_loop(loop: Operation, jump: cf.BranchOp) -> None:
    """Give the loop's location and attributes to its back edge."""
    jump.location = loop.location
    jump.attributes.update({k: v for k, v in loop.attributes.items() if k.startswith("lw.")})


def _lower_for(loop: scf.ForOp, rest: Block) -> list[Block]:
    body, unsigned = loop.body, "unsignedCmp" in loop.attributes
    header = Block(argument.type for argument in body.arguments)
    _take_over(body.arguments, header.arguments)
    body.erase_arguments(range(len(body.arguments)))
    index, *carried = header.arguments
    Builder.before(loop).insert(cf.BranchOp((loop.lower, *loop.inits), successors=[header]))

    test = Builder(header, location=loop.location)
    going_on = test.compare(less_than(loop), index, loop.upper)
    test.insert(cf.CondBranchOp.between(going_on, (body, ()), (rest, carried)))

    flags = {} if unsigned else {"overflowFlags": arith.NO_SIGNED_WRAP}
    latch = Builder(body, body.terminator, loop.location)
    following = latch.value("arith.addi", (index, loop.step), index.type, flags)
    jump = _jump_instead(body.terminator, header, following)
    jump.attributes[scf.FINITE] = UNIT
    _close_loop(loop, jump)
    return [header, body]


def _lower_while(loop: scf.WhileOp, rest: Block) -> list[Block]:
    before, after = loop.before, loop.after
    Builder.before(loop).insert(cf.BranchOp(loop.operands, successors=[before]))
    test = before.terminator
    going_on, *passed = test.operands
    Builder.before(test).insert(cf.CondBranchOp.between(going_on, (after, passed), (rest, passed)))
    test.erase()
    _close_loop(loop, _jump_instead(after.terminator, before))
    return [before, after]


def _lower_if(op: scf.IfOp, rest: Block) -> list[Block]:
    sides = (op.then_block, ()), (op.else_block or rest, ())
    branch = Builder.before(op).insert(cf.CondBranchOp.between(op.condition, *sides))
    if scf.UNLIKELY in op.attributes:
        branch.attributes[scf.UNLIKELY] = UNIT
    return _join_alternatives(op, rest)


def _lower_attempt(op: lw.AttemptOp, rest: Block) -> list[Block]:
    """Lower an attempt, and point its `lw.abandon_if`s at the block that sets its flag.

    Each of those becomes a branch when its own block is lowered.
    """
    abandoned = Builder(Block(), location=op.location)
    abandoned.store(abandoned.boolean(True), op.flag, [])
    abandoned.insert(cf.BranchOp(successors=[rest]))
    for inner in op.body.walk():
        if isinstance(inner, lw.AbandonOp):
            inner.successors = [abandoned.block]
    Builder.before(op).insert(cf.BranchOp(successors=[op.body]))
    _jump_instead(op.body.terminator, rest)
    return [op.body, abandoned.block]


def _lower_abandon(op: lw.AbandonOp, rest: Block) -> list[Block]:
    branch = cf.CondBranchOp.between(op.condition, (op.successors[0], ()), (rest, ()))
    Builder.before(op).insert(branch).attributes[scf.UNLIKELY] = UNIT
    return []


def _lower_switch(op: scf.IndexSwitchOp, rest: Block) -> list[Block]:
    builder = Builder.before(op)
    switch = cf.SwitchOp(
        [builder.convert(op.operands[0], I64)],
        attributes={"case_values": DenseArray(I64, op.cases)} if op.cases else {},
        successors=[region.entry for region in op.regions],
    )
    switch.set_segment_sizes([0] * len(op.regions))
    builder.insert(switch)
    return _join_alternatives(op, rest)


def _join_alternatives(op: scf.Choice, rest: Block) -> list[Block]:
    blocks = blocks_of(op)
    for block in blocks:
        _jump_instead(block.terminator, rest)
    return blocks


#: Each puts a branch before its operation, and returns the blocks between that and the rest.
_LOWERINGS: dict[type[Operation], Callable[[Any, Block], list[Block]]] = {
    scf.ForOp: _lower_for,
    scf.WhileOp: _lower_while,
    scf.IfOp: _lower_if,
    scf.IndexSwitchOp: _lower_switch,
    lw.AttemptOp: _lower_attempt,
    lw.AbandonOp: _lower_abandon,
}
