"""Finds the arrays that stay inside one statement, where the model need not look at them.

These are the ones that it could not describe: their size or their place depends on data, or they
are passed to a C loop. Each lives for less than an iteration, so it ties none to another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from loopwright.analysis.aliases import arrays_in, forwarded_arrays
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.ir.core import Block, Effects, Operation, Value
from loopwright.ir.dialects import lw, memref
from loopwright.ir.interfaces import Call, ControlFlow
from loopwright.ir.patterns import origin_of
from loopwright.polyhedral.extraction.cleaning import Cleaner
from loopwright.polyhedral.model.region import Region, Unsuitable


def glued_operations(region: Region, cleaner: Cleaner) -> set[Operation]:
    """The operations that must share a statement: from making such an array to its last use."""
    bodies = (inner for op in region.cleaned for inner in op.children())
    glued = set(bodies if region.is_sealed else ())
    for block in cleaner.places:
        ops = list(block)
        order = {op: at for at, op in enumerate(ops)}
        for first, op in enumerate(ops):
            for array in (each for each in arrays_in(op.results) if is_opaque(each, cleaner)):
                if block is region.cleaned:
                    raise Unsuitable(f"it passes on an array from line {op.location.line}")
                last = max((order[_inside(block, user)] for user in array.users), default=first)
                glued.update(ops[first : last + 1])
    return glued


def is_opaque(array: Value, cleaner: Cleaner) -> bool:
    if not isinstance(op := array.op, lw.EmptyOp):
        return not cleaner.affine.is_fixed(array)
    is_plain = all(isinstance(user, memref.LoadOp | memref.StoreOp) for user in array.users)
    return not is_plain or any(cleaner.affine.form(size) is None for size in op.operands)


def _inside(block: Block, op: Operation) -> Operation:
    return next(each for each in (op, *op.ancestors()) if each.parent is block)


def require_steady_sources(
    ops: list[Operation], cleaner: Cleaner, analysis: EffectAnalysis
) -> None:
    """An outside array that these `ops` use behind the model's back must not change meanwhile."""
    sources: dict[Value, list[Value]] = defaultdict(list)
    for op in ops:
        for source, receiver in forwarded_arrays(op) if isinstance(op, ControlFlow) else ():
            sources[receiver].append(source)
        for result in arrays_in(op.results) if isinstance(op, Call) else ():
            sources[result] += arrays_in(op.operands)

    def outside(array: Value) -> Iterator[Value]:
        origins = post_order([origin_of(array)], lambda each: map(origin_of, sources[each]))
        return (each for each in origins if each not in cleaner.affine.inside and not sources[each])

    for op in ops:
        if isinstance(op, memref.LoadOp | memref.StoreOp) and cleaner.affine.is_fixed(op.array):
            continue
        effects, line = op.effects(), op.location.line
        if isinstance(op, Call):
            callee = next(each for each in analysis.calls.functions if each.symbol == op.callee)
            changed = (at for at in analysis.of_function(callee).writes if isinstance(at, int))
            effects = Effects((*arrays_in(op.operands),), (*(op.operands[at] for at in changed),))
        read, written = (
            [each for array in used if isinstance(array, Value) for each in outside(array)]
            for used in (effects.reads, effects.writes)
        )
        if written or not all(map(cleaner.affine.is_steady, read)):
            raise Unsuitable(
                f"line {line} uses an array that changes, in a way that is not modelled"
            )
        for array in read:
            cleaner.affine.require_steady(array)
