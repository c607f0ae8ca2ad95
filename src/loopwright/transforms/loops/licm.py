"""Loop-invariant code motion, on structured loops and on the natural loops of a region.

    before                          after
    for i in range(n):              t = x * y
        A[i] = x * y + p // q       if n > 0:
                                        u = t + p // q
                                        for i in range(n):
                                            A[i] = u

Inner loops go first and each is read in execution order, so chains and nests need one pass. This
file finds the loops and what their first iteration is certain to run; `hoisting` decides and moves.
"""

from __future__ import annotations

from loopwright.analysis.aliases import Memory, union
from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.loops import NaturalLoop
from loopwright.ir.core import Block, Operation, Region
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Function
from loopwright.transforms.loops.hoisting import Hoister
from loopwright.transforms.loops.loop_entries import NaturalEntry, StructuredEntry
from loopwright.transforms.loops.preheaders import LoopEditor


def hoist_invariants(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        if isinstance(op, scf.ForOp | scf.WhileOp):
            _hoist_from_structured(op, context)
        elif isinstance(op, Function) and len(op.regions[0].blocks) > 1:
            _hoist_from_region(op.regions[0], context)


def _hoist_from_structured(loop: scf.ForOp | scf.WhileOp, context: PassContext) -> None:
    effects = context.analysis(EffectAnalysis)
    entry = StructuredEntry(loop, effects.aliases)
    hoister = Hoister(entry, _writes_of(loop.children(), effects), context)
    if isinstance(loop, scf.WhileOp):
        hoister.visit(loop.before, certain=True)
    testable = hoister.can_replay
    if testable:
        hoister.pass_test()
    hoister.visit(loop.regions[-1].entry, certain=testable)
    hoister.finish()


def _hoist_from_region(region: Region, context: PassContext) -> None:
    editor = LoopEditor(region)
    writes: dict[NaturalLoop, Memory] = {}
    for loop in editor.nest.loops:
        effects = context.analysis(EffectAnalysis)
        own = _writes_of([op for block in loop.own_blocks for op in block], effects)
        writes[loop] = union([own, *(writes[inner] for inner in loop.children)])
        entry = NaturalEntry(loop, editor, effects.aliases)
        hoister = Hoister(entry, writes[loop], context)
        _offer_natural_loop(sorted(loop.own_blocks, key=editor.rank), entry.body, hoister)
        hoister.finish()
    for cycle in editor.nest.irreducible_cycles():
        context.declined(cycle[0].terminator.location, "this cycle has more than one way in")
    editor.finish()


def _offer_natural_loop(blocks: list[Block], body: Block | None, hoister: Hoister) -> None:
    """`blocks` are in reverse post-order, and `body` follows the header's test if it has one.

    A block is certain to run if it is the only one to which the blocks before it lead. An edge to
    an exit, a header or an inner loop is never followed, so nothing after it is certain.
    """
    header, *others = blocks
    hoister.visit(header, certain=True)
    ahead = set(header.successors)
    if body is not None and hoister.can_replay:
        hoister.pass_test()
        ahead = {body}
    hoister.forbid_replay()
    for block in others:
        hoister.visit(block, certain=ahead == {block})
        ahead.discard(block)
        ahead.update(block.successors)


def _writes_of(ops: list[Operation], effects: EffectAnalysis) -> Memory:
    return union(effects.of(op).writes for op in ops)
