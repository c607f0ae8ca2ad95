"""Checks that IR is well formed, so that analyses and passes need not.

- Blocks, regions and results point back to their owners, and use lists match operands.
- Each operation passes its own `verify`.
- A block ends in a terminator and has no other. An unknown operation may be one.
- Successors are in the same region, and are never its entry.
- A definition dominates its uses, and no use crosses an isolated operation. A block that cannot
  be reached may use any value of the other blocks of its region.
- Forwarded operands, call arguments and returned values have the types of what receives them.
"""

from __future__ import annotations

from collections.abc import Iterable

from loopwright.ir.attributes import Attribute
from loopwright.ir.constraints import expect_types
from loopwright.ir.core import Block, Operation, Region, Value, VerificationError
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.tasks import ForkOp
from loopwright.ir.dominance import immediate_dominators
from loopwright.ir.interfaces import Call, ControlFlow, Function, Return
from loopwright.ir.types import FunctionType


def verify(root: Operation) -> None:
    """Raise `VerificationError`, naming the operation at fault, if `root` breaks a rule."""
    ops = list(root.walk())
    for op in ops:
        _check_structure(op)
        op.verify()
        scf.check_lanes(op)
    _check_use_lists(ops)
    outer = [value for op in ops for value in op.operands] if root.parent else []
    _check_uses(root, {value for value in outer if not root.defines(value)})
    _check_flow(ops)


def _check_structure(op: Operation) -> None:
    _check_definitions(op, op, op.results)
    for successor in op.successors:
        region = op.block.parent
        op.require(op.next is None, "has successors, so it must end its block")
        op.require(region and successor.parent is region, "branches out of its region")
        op.require(region and successor is not region.entry, "branches to the entry block")
    if op.IS_TERMINATOR:
        op.require(op.next is None, "must be the last operation of its block")
    for region in op.regions:
        op.require(region.parent is op, "holds a region that belongs to another operation")
        for block in region.blocks:
            op.require(block.parent is region, "holds a block that belongs to another region")
            _check_block(op, block, len(region.blocks))


def _check_block(owner: Operation, block: Block, block_count: int) -> None:
    _check_definitions(owner, block, block.arguments)
    previous = None
    for op in block:
        op.require(op.parent is block and op.previous is previous, "is not linked into its block")
        previous = op
    if block_count == 1 and (type(owner) is Operation or isinstance(owner, ModuleOp)):
        return
    if previous is None:
        raise VerificationError(owner, "has an empty block, but each needs a terminator")
    previous.require(
        previous.IS_TERMINATOR or type(previous) is Operation, "ends a block, but is no terminator"
    )


def _check_definitions(op: Operation, owner: Operation | Block, values: list[Value]) -> None:
    for index, value in enumerate(values):
        if value.owner is not owner or value.index != index:
            raise VerificationError(op, f"defines {value!r}, which has the wrong owner or position")


def _check_use_lists(ops: list[Operation]) -> None:
    """Every use is listed, and every listed user of a value defined here is still here."""
    present = set(ops)
    for op in ops:
        counts: dict[Value, int] = {}
        for operand in op.operands:
            counts[operand] = counts.get(operand, 0) + 1
        for operand, count in counts.items():
            if operand.users.get(op) != count:
                raise VerificationError(op, f"is missing from the users of {operand!r}")
        defined = [] if op is ops[0] else list(op.results)
        defined += [v for region in op.regions for block in region.blocks for v in block.arguments]
        for value in defined:
            for user in value.users:
                if user not in present:
                    raise VerificationError(user, f"uses {value!r}, but is in no block: erase it")


def _check_uses(op: Operation, visible: set[Value]) -> None:
    """Check dominance. `visible` holds the values that dominate `op`, and is restored after."""
    if not visible.issuperset(op.operands):
        position = next(at for at, value in enumerate(op.operands) if value not in visible)
        raise VerificationError(op, f"has an operand (#{position}) {_why_hidden(op, position)}")
    for region in op.regions:
        _check_region_uses(region, set() if op.IS_ISOLATED else visible)


def _check_region_uses(region: Region, visible: set[Value]) -> None:
    dominated = _dominator_tree(region)
    pending = [(block, True) for block in region.blocks[:1]]
    while pending:
        block, entering = pending.pop()
        if entering:
            _check_block_uses(block, visible)
            pending.append((block, False))
            pending.extend((child, True) for child in dominated[block])
        else:
            visible.difference_update(_definitions([block]))
    unreachable = [block for block in region.blocks if block not in dominated]
    if unreachable:
        visible.update(_definitions(region.blocks))
        for block in unreachable:
            visible.difference_update(_definitions([block]))
            _check_block_uses(block, visible)
        visible.difference_update(_definitions(region.blocks))


def _check_block_uses(block: Block, visible: set[Value]) -> None:
    visible.update(block.arguments)
    for op in block:
        _check_uses(op, visible)
        visible.update(op.results)


def _definitions(blocks: Iterable[Block]) -> list[Value]:
    return [
        value
        for block in blocks
        for values in (block.arguments, *(op.results for op in block))
        for value in values
    ]


def _dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """For each reachable block, the blocks that it immediately dominates."""
    if len(region.blocks) < 2:
        return {block: [] for block in region.blocks}
    parents = immediate_dominators(region.entry, lambda block: block.successors)
    tree: dict[Block, list[Block]] = {block: [] for block in (region.entry, *parents)}
    for block in reversed(region.blocks[1:]):
        if block in parents:
            tree[parents[block]].append(block)
    return tree


def _why_hidden(op: Operation, position: int) -> str:
    value = op.operands[position]
    if value.owner.parent is None:
        return f"whose definition was erased: {value!r}"
    isolated = next((outer for outer in op.ancestors() if outer.IS_ISOLATED), None)
    if isolated and not isolated.defines(value):
        return f"that is defined outside the '{isolated.name}' around it: {value!r}"
    return f"whose definition does not dominate this use: {value!r}"


def _check_flow(ops: list[Operation]) -> None:
    tables: dict[ModuleOp, dict[str, Function]] = {}
    for op in ops:
        if isinstance(op, ControlFlow):
            for edge in op.edges():
                forwarded = [op.operands[position] for position in edge.operands]
                expect_types(op, "forwarded operands", forwarded, (v.type for v in edge.inputs))
        elif isinstance(op, Return):
            parent = op.parent_op
            op.require(isinstance(parent, Function), "must be directly inside a function")
            if parent and (signature := _signature(parent)):
                expect_types(op, "operands", op.operands, signature.results)
        elif isinstance(op, Call) and op.callee is not None and (module := op.enclosing(ModuleOp)):
            if module not in tables:
                tables[module] = module.functions()
            _check_call(op, tables[module].get(op.callee))


def _check_call(call: Call, callee: Function | None) -> None:
    if callee is None:
        raise VerificationError(call, f"calls @{call.callee}, which is no function of its module")
    if signature := _signature(callee):
        arguments = [call.operands[position] for position in call.argument_positions]
        expect_types(call, "arguments", arguments, signature.inputs)
        if not isinstance(call, ForkOp):
            expect_types(call, "results", call.results, signature.results)


def _signature(function: Operation) -> FunctionType | None:
    type_: Attribute | None = function.attributes.get("function_type")
    return type_ if isinstance(type_, FunctionType) else None
