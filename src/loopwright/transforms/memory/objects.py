"""Takes objects out of the way of the loop optimizer.

An object that is only read and written where it is made becomes scalars (scalar replacement of
aggregates). A field that a loop does not change is read once, ahead of it:

    for i in range(n):              u = self.u
        self.u[i] *= 2        ->    for i in range(n):
                                        u[i] *= 2
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import EffectAnalysis
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import heap, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.transforms.memory.mem2reg import on_stack, promote_to_registers
from loopwright.transforms.rewriting import slot_value


def simplify_objects(module: ModuleOp, context: PassContext) -> None:
    if not any(isinstance(op, heap.SlotOp) for op in module.walk()):
        return
    while dissolved := [op for op in module.walk() if _stays_local(op)]:
        for op in dissolved:
            if name := op.result.name:
                context.applied(op.location, f"`{name}` is kept in registers")
            _dissolve(op)
        promote_to_registers(module, context)
    effects = EffectAnalysis(module)
    for op in module.walk_post_order():
        if isinstance(op, scf.ForOp | scf.WhileOp):
            _hoist_reads(op, effects)


def _stays_local(op: Operation) -> bool:
    return (
        isinstance(op, heap.NewOp)
        and not op.tables
        and all(isinstance(user, heap.SlotOp) and at == 0 for user, at in op.result.uses())
        and not any(
            isinstance(outer, scf.IfOp) and not outer.else_block
            for user in op.result.users
            for outer in user.ancestors()
        )
    )


def _dissolve(new: Operation) -> None:
    cells: dict[int, Value] = {}
    for user in list(new.result.users):
        assert isinstance(user, heap.SlotOp)
        held, offset = slot_value(user), user.number("offset")
        if offset not in cells:
            cells[offset] = on_stack(Builder.before(new), held.type)
        if isinstance(user, heap.SetOp):
            Builder.before(user).store(held, cells[offset], [])
            user.erase()
        else:
            user.replace_with([Builder.before(user).load(cells[offset], [])])
    new.erase()


def _hoist_reads(loop: scf.ForOp | scf.WhileOp, effects: EffectAnalysis) -> None:
    """Move reads of fields that the loop does not write ahead of it.

    Ahead of the loop the object may be absent, which such a read then allows for.
    """
    writes, moved = effects.of(loop).writes, dict[tuple[Value, int], Operation]()
    for op in list(loop.walk()):
        if not isinstance(op, heap.GetOp) or op.position is not None or loop.defines(op.object):
            continue
        if not effects.of(op).reads.meets(writes):
            first = moved.setdefault((op.object, op.number("offset")), op)
            if first is op:
                op.attributes[heap.SPECULATIVE] = UNIT
                op.move_before(loop)
            else:
                op.replace_with(first.results)
