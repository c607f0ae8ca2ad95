"""Rules for branches and loops. They return the operations that they moved out of a region."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.analysis.effects import trip_count
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import cf, lw, scf
from loopwright.ir.dialects.arith import ConstantOp, integer_of
from loopwright.ir.patterns import operands_of
from loopwright.transforms.rewriting import is_number, less_than

#: How many operations may run needlessly to save a branch, or move to expose an invariant.
_MOST_SPECULATED = 8
_CHEAP_MATH = ("math.absf", "math.absi", "math.copysign")
_COSTLY = ("math.", "lw.libm", "arith.remf")


def before_regions(op: Operation, b: Builder) -> Sequence[Operation]:
    """Remove control flow whose course is known."""
    if isinstance(op, cf.MultiwayBranch | scf.Choice):
        flag = integer_of(op.operands[0])
        if flag is None:
            return _raise_as_check(op, b) if isinstance(op, scf.IfOp) else ()
        (edge,) = op.taken_edges([flag])
        if isinstance(op, scf.Choice):
            return _inline(op, edge.target)
        assert edge.target is not None
        b.insert(cf.BranchOp([op.operands[at] for at in edge.operands], successors=[edge.target]))
        op.erase()
    elif isinstance(op, scf.ForOp):
        trips = 0 if op.lower is op.upper else trip_count(op)
        if trips == 0:
            _replace(op, op.inits)
        elif trips == 1:
            return _inline(op, op.body, (op.lower, *op.inits))
    return ()


def after_regions(op: Operation, b: Builder) -> Sequence[Operation]:
    """Remove control flow that is not worth having, now that its regions are simplified."""
    if isinstance(op, scf.IfOp):
        return _if_as_select(op)
    if isinstance(op, scf.WhileOp) and integer_of(op.before.terminator.operands[0]) == 0:
        return _inline(op, op.before, op.operands, steering=1)
    return ()


def equivalents(op: Operation, b: Builder) -> Iterator[tuple[Value, Value]]:
    """Pairs of a result or region argument that is in use, and a simpler value for it."""
    if isinstance(op, scf.ForOp):
        yield from _for_equivalents(op, b)
    elif isinstance(op, scf.WhileOp):
        yield from _while_equivalents(op)
    elif isinstance(op, scf.IfOp) and op.else_block:
        for result in op.results:
            sides = [
                side.terminator.operands[result.index] for side in (op.then_block, op.else_block)
            ]
            if result.users and not any(map(op.defines, sides)):
                if sides[0] is sides[1]:
                    yield result, sides[0]
                elif is_number(result):
                    yield result, b.select(op.condition, *sides)


def _replace(op: Operation, values: Sequence[Value]) -> None:
    for result, value in zip(op.results, values, strict=True):
        if not isinstance(value.owner, ConstantOp):
            value.name = value.name or result.name
        result.replace_uses(value)
    op.erase()


def _inline(
    op: Operation, block: Block | None, arguments: Sequence[Value] = (), steering: int = 0
) -> list[Operation]:
    """Run `block` once in place of `op`. The results follow `steering` operands of its end."""
    if block is None:
        op.erase()
        return []
    for argument, value in zip(block.arguments, arguments, strict=True):
        argument.replace_uses(value)
    moved = _move_before(block.without_terminator(), op)
    _replace(op, block.terminator.operands[steering:])
    return moved


def _move_before(ops: list[Operation], anchor: Operation) -> list[Operation]:
    for op in ops:
        op.move_before(anchor)
    return ops


def _is_cheap(op: Operation) -> bool:
    if op.regions or op.IS_TERMINATOR or op.effects() is not PURE:
        return False
    return op.name in _CHEAP_MATH or not op.name.startswith(_COSTLY)


def _cheap_prefix(block: Block) -> tuple[list[Operation], Operation]:
    """The first few operations, as far as they may run needlessly, and the one after them."""
    prefix: list[Operation] = []
    op = block.first
    while op is not None and _is_cheap(op) and len(prefix) < _MOST_SPECULATED:
        prefix.append(op)
        op = op.next
    assert op is not None
    return prefix, op


def _raise_as_check(op: scf.IfOp, b: Builder) -> list[Operation]:
    """`if c: raise` and its other side become `check(not c)`, followed by that side."""
    for side, other in ((op.then_block, op.else_block), (op.else_block, op.then_block)):
        if side is None:
            continue
        prefix, check = _cheap_prefix(side)
        if isinstance(check, lw.CheckOp) and integer_of(check.condition) == 0:
            check.set_operand(0, b.negate(op.condition) if side is op.then_block else op.condition)
            return _move_before([*prefix, check], op) + _inline(op, other)
    return []


def _if_as_select(op: scf.IfOp) -> list[Operation]:
    sides = [region.entry for region in op.regions if region.blocks]
    prefixes, ends = zip(*map(_cheap_prefix, sides), strict=True)
    speculated = [each for prefix in prefixes for each in prefix]
    if len(speculated) > _MOST_SPECULATED or not all(end.IS_TERMINATOR for end in ends):
        return []
    if not all(map(is_number, op.results)):
        return []
    moved, plain = _move_before(speculated, op), Builder.before(op)
    selects = [
        plain.select(op.condition, *(end.operands[result.index] for end in ends))
        for result in op.results
    ]
    _replace(op, selects)
    return moved + [value.op for value in selects if value.op]


def _for_equivalents(loop: scf.ForOp, b: Builder) -> Iterator[tuple[Value, Value]]:
    """Carried values that never change, or that change in the first iteration only."""
    for position, (carried, result) in enumerate(zip(loop.carried, loop.results, strict=True)):
        init, yielded = loop.inits[position], loop.yielded[position]
        if not (carried.users or result.users):
            continue
        if yielded is carried or yielded is init:
            yield from ((old, init) for old in (carried, result) if old.users)
        elif is_number(init) and (settled := _settled(loop, position, b)):
            if result.users:
                runs = b.compare(less_than(loop), loop.lower, loop.upper)
                yield result, b.select(runs, settled, init)
            loop.body.terminator.set_operand(position, settled)
            if any(user is not yielded.owner or yielded.users for user in carried.users):
                inside = Builder(loop.body, loop.body.first, loop.location)
                first = inside.compare("eq", loop.induction_variable, loop.lower)
                yield carried, inside.select(first, init, settled)


def _settled(loop: scf.ForOp, position: int, b: Builder) -> Value | None:
    """What a carried value is after one iteration, if further ones leave it so."""
    carried, init, yielded = loop.carried[position], loop.inits[position], loop.yielded[position]
    if _hoist(loop, [yielded]):
        return yielded
    op = yielded.op
    updates = operands_of(yielded, "arith.select")[1:]
    updates = updates or operands_of(yielded, "arith.ori") or operands_of(yielded, "arith.andi")
    if op is None or carried not in updates or op.operands.count(carried) != 1:
        return None
    if not _hoist(loop, [operand for operand in op.operands if operand is not carried]):
        return None
    operands = [init if operand is carried else operand for operand in op.operands]
    return b.value(op.name, operands, yielded.type, op.attributes)


def _hoist(loop: scf.ForOp, values: Sequence[Value]) -> bool:
    """Make `values` available before `loop`, if a few cheap operations compute them."""
    needed: dict[Operation, None] = {}
    pending = list(values)
    while pending:
        value = pending.pop()
        if value.block is not loop.body or value.op in needed:
            continue
        if value.op is None or not _is_cheap(value.op) or len(needed) == _MOST_SPECULATED:
            return False
        needed[value.op] = None
        pending.extend(value.op.operands)
    if needed:
        _move_before([op for op in loop.body if op in needed], loop)
    return True


def _while_equivalents(loop: scf.WhileOp) -> Iterator[tuple[Value, Value]]:
    """Values that go round unchanged, and values from outside that the condition passes on."""
    condition = loop.before.terminator
    for carried, init in zip(loop.before.arguments, loop.operands, strict=True):
        yielded = loop.after.terminator.operands[carried.index]
        if yielded.owner is loop.after:
            yielded = condition.operands[1 + yielded.index]
        if carried.users and (yielded is carried or yielded is init):
            yield carried, init
    for argument, result in zip(loop.after.arguments, loop.results, strict=True):
        passed = condition.operands[1 + argument.index]
        if not loop.defines(passed):
            yield from ((old, passed) for old in (argument, result) if old.users)
