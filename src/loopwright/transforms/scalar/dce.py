"""Dead code elimination: keeps what can change a result, an array, an exception or termination.

%sum, %count = scf.for ... iter_args(%s, %c)       %sum = scf.for ... iter_args(%s)
return %sum                                   ->   return %sum
"""

from __future__ import annotations

from functools import cached_property

from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.linkage import Linkage
from loopwright.analysis.dataflow.liveness import Liveness
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.ir.core import PURE, Block, Operation, Region, Value
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, ControlFlow, Function, Loop


def eliminate_dead_code(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk():
        for region in op.regions:
            erase_unreachable_blocks(region)
    needed = Needed(module).run()
    survivors = _erase_operations(module, needed, context)
    _erase_inputs([op for op in survivors if isinstance(op, ControlFlow)], needed)
    _erase_unused_functions(module, survivors)


def erase_unreachable_blocks(region: Region) -> None:
    if len(region.blocks) < 2:
        return
    reachable = set(post_order([region.entry], lambda block: block.successors))
    for block in region.blocks:
        if block not in reachable:
            for op in block:
                op.erase()
    region.blocks = [block for block in region.blocks if block in reachable]


class Needed(Liveness):
    """Liveness, where raising, trapping and not ending count as effects.

    Invariant: the inputs that share a forwarded operand are all live or all dead.
    """

    def __init__(self, module: ModuleOp, *, interprocedural: bool = False) -> None:
        super().__init__(module, interprocedural=interprocedural, prune=False)
        self._module = module

    @cached_property
    def _summaries(self) -> EffectAnalysis:
        return EffectAnalysis(self._module)

    def has_effect(self, op: Operation) -> bool:
        effects = op.effects()
        if effects is PURE:
            return op.IS_ISOLATED or (isinstance(op, Loop) and not op.always_ends)
        if isinstance(op, Call):
            return not self._summaries.of(op).removable
        return super().has_effect(op) or (effects.traps and not effects.reads)

    def transfer(self, op: Operation) -> None:
        super().transfer(op)
        for block in op.successors:
            for argument in block.arguments:
                self.update(argument, True)

    def call_operand(self, call: Call, position: int) -> None:
        self.update(call.operands[position], self.is_needed(call))

    def visit_control(self, op: ControlFlow) -> None:
        super().visit_control(op)
        pairs = [pair for e in op.edges() for pair in zip(e.operands, e.inputs, strict=True)]
        live = {position for position, receiver in pairs if self[receiver]}
        for position, receiver in pairs:
            self.update(receiver, position in live)


def _erase_operations(module: ModuleOp, needed: Needed, context: PassContext) -> list[Operation]:
    survivors = []
    for op in module.walk():
        if op.IS_TERMINATOR or needed.is_needed(op):
            survivors.append(op)
            continue
        variable = op.induction_variable if isinstance(op, Loop) else None
        if variable is not None and variable.name:
            message = f"removed the loop over `{variable.name}`: nothing uses what it computes"
            context.applied(op.location, message)
        op.erase()
    return survivors


def _erase_inputs(ops: list[ControlFlow], needed: Needed) -> None:
    """Erase dead block arguments and region results, and the operands that fed them."""
    dead: dict[Operation | Block, list[Value]] = {}
    for op in ops:
        positions = set()
        for edge in op.edges():
            for position, receiver in zip(edge.operands, edge.inputs, strict=True):
                if not needed[receiver]:
                    positions.add(position)
                    dead.setdefault(receiver.owner, []).append(receiver)
        if positions:
            op.erase_operands(positions)
    for owner, values in dead.items():
        erase = owner.erase_arguments if isinstance(owner, Block) else owner.erase_results
        erase([value.index for value in values])


def _erase_unused_functions(module: ModuleOp, ops: list[Operation]) -> None:
    private = [op for op in module.body if isinstance(op, Function) and not op.is_public]
    if not private:
        return
    linkage = Linkage(ops, interprocedural=False)

    def referenced(holder: Operation) -> list[Operation]:
        return [function for op in holder.walk() for function in linkage.referenced(op)]

    roots = [op for op in module.body if not isinstance(op, Function) or op.is_public]
    used = set(post_order(roots, referenced))
    for function in private:
        if function not in used:
            function.erase()
