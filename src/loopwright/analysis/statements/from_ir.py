"""The statements of a function in the IR: what touches memory, may raise, or returns."""

from __future__ import annotations

from collections.abc import Hashable

from loopwright.analysis.aliases import Memory, arrays_in
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.dominators import Dominators
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.loops import LoopNest
from loopwright.analysis.orders import post_order
from loopwright.analysis.statements.dependence import Occurrence, Scope
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import memref
from loopwright.ir.interfaces import Function, Loop, Return


def occurrences_of(function: Function, effects: EffectAnalysis) -> dict[Operation, Occurrence]:
    """What each statement of a function reads and writes.

    The variables are the roots of arrays, and the statements whose results are used.
    Different parameters are taken to be different memory.
    """
    inputs = Inputs(function, control=True, interprocedural=False)
    scopes = _Scopes(function)
    statements = [op for op in function.walk() if is_statement(op, effects)]
    known = set(statements)

    def direct(value: Value) -> list[Value]:
        return [] if value.op in known else inputs.direct.get(value, [])

    def roots(memory: Memory) -> tuple[Hashable, ...]:
        return tuple(value for value in order if value in memory.roots or memory.anywhere)

    order = arrays_in([*function.parameters, *(r for op in statements for r in op.results)])
    result = {}
    for op in statements:
        summary = effects.of(op)
        used = post_order([*op.operands, *inputs.conditions_of(op)], direct)
        reads = [v.op for v in used if v.op in known and not arrays_in([v])]
        returned = arrays_in(op.operands) if isinstance(op, Return) else []
        whole = isinstance(op, memref.StoreOp) and not op.indices and len(summary.writes.roots) == 1
        is_seen = summary.writes.shared or bool(summary.writes.resources)
        made = (op, *arrays_in(op.results))
        result[op] = Occurrence(
            statement=(op.name, op.operands) if isinstance(op, memref.StoreOp) else op,
            reads=(
                *reads,
                *roots(summary.reads),
                *(r for a in returned for r in roots(effects.aliases.memory(a))),
            ),
            writes=(*made, *roots(summary.writes)),
            kills=(*made, *(roots(summary.writes) if whole else ())),
            scopes=scopes.around(op.block),
            is_output=isinstance(op, Return) or summary.raises or is_seen,
        )
    return result


def is_statement(op: Operation, effects: EffectAnalysis) -> bool:
    if op.regions:
        return False
    summary = effects.of(op)
    touches = summary.reads or summary.writes or summary.allocates or summary.raises
    return bool(touches) or isinstance(op, Return)


class _Scopes:
    def __init__(self, function: Function) -> None:
        self._region = function.regions[0]
        self._nest = LoopNest(Dominators(self._region))

    def around(self, block: Block) -> tuple[Scope, ...]:
        found: list[Scope] = []
        while block.parent is not self._region and (parent := block.parent_op):
            if not isinstance(parent, Loop) or len(parent.regions) > 1:
                found.append(Scope(block, False))
            if isinstance(parent, Loop):
                found.append(Scope(parent))
            block = parent.block
        if block is not self._region.entry:
            found.append(Scope(block, False))
        loop = self._nest.innermost(block)
        while loop:
            found.append(Scope(loop))
            loop = loop.parent
        return tuple(reversed(found))
