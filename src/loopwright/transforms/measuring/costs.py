"""Estimates how the time of some operations divides among their source lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import cast

from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.effects import LIBRARY_COST, calls_library, trip_count
from loopwright.ir.core import UNKNOWN_LOCATION, Operation
from loopwright.ir.dialects import arith, c_loops, heap, lw, memref, scf, tasks
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import INDEX, VectorType
from loopwright.runtime.meters import Activity, SourceLine, Work

Loops = tuple[SourceLine, ...]

#: How often a loop is taken to run, and the rare side of a branch.
_TRIPS, _SELDOM = 32, 1e-3
_ALLOCATING = (lw.EmptyOp, lw.ExtendOp, lw.ReleaseOp, heap.NewOp, heap.GrowOp)
_SLOW_INSTRUCTIONS = frozenset(
    ("arith.divf", "arith.divsi", "arith.floordivsi", "arith.remsi", "math.sqrt")
)


def sources_of(loop: Operation) -> Loops:
    """The lines of the source loops whose iterations this loop runs."""
    own = ((loop.location.file, loop.location.line),)
    return cast(Loops, loop.attributes.get(scf.SOURCES) or own)


def inside(op: Operation, loops: Loops) -> Loops:
    """The source loops around the regions of `op`, given those around itself."""
    return tuple(dict.fromkeys(loops + sources_of(op))) if isinstance(op, Loop) else loops


def activity_of(op: Operation) -> Activity:
    if isinstance(op, lw.CalloutOp):
        return Activity.CALLOUT
    if isinstance(op, c_loops.ArrayLoopOp):
        return Activity.LIBRARY
    if isinstance(op, _ALLOCATING):
        return Activity.ALLOCATION
    is_wide = any(isinstance(value.type, VectorType) for value in (*op.operands, *op.results))
    return Activity.VECTOR_CODE if is_wide else Activity.SCALAR_CODE


def costs_of(ops: Iterable[Operation], loops: Loops, calls: CallGraph) -> dict[Work, float]:
    """All are above zero. `loops` are around the operations."""
    costs: dict[Work, float] = defaultdict(float)
    for op in ops:
        for work, cost in _weighed(op, loops, 1.0, calls):
            costs[work] += cost
    return costs


def _weighed(
    op: Operation, loops: Loops, times: float, calls: CallGraph
) -> Iterator[tuple[Work, float]]:
    loops = inside(op, loops)
    if (cost := _own_cost(op)) and op.location != UNKNOWN_LOCATION:
        yield Work((op.location.file, op.location.line), activity_of(op), loops), times * cost
    task = calls.callee(op) if isinstance(op, tasks.ForkOp) else None
    for at, region in enumerate((task or op).regions):
        for inner in (each for block in region.blocks for each in block):
            yield from _weighed(inner, loops, times * _frequency(op, at), calls)


def _frequency(op: Operation, region: int) -> float:
    """How often one of its regions runs when `op` does."""
    if isinstance(op, Loop):
        return trip_count(op) or _TRIPS
    if isinstance(op, scf.IfOp) and scf.UNLIKELY in op.attributes:
        return 1.0 if region else _SELDOM
    return 1 / max(len(op.regions), 1)


def _own_cost(op: Operation) -> float:
    """In plain operations. LLVM folds most arithmetic on indices into the accesses."""
    if op.IS_TERMINATOR or isinstance(op, arith.ConstantOp | lw.Marker | lw.UndefinedOp):
        return 0
    if calls_library(op) or isinstance(op, (lw.CalloutOp, *_ALLOCATING)):
        return LIBRARY_COST
    if op.name in _SLOW_INSTRUCTIONS:
        return 8
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return 2
    return 0.25 if any(value.type == INDEX for value in op.operands) else 1
