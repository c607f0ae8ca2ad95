"""Estimates how the time of some operations divides among their source lines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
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
_TRIPS, _UNLIKELY_SHARE = 32, 1e-3
_ALLOCATING = (lw.EmptyOp, lw.ExtendOp, heap.NewOp, heap.GrowOp)
_SLOW_INSTRUCTIONS = frozenset(
    ("arith.divf", "arith.divsi", "arith.floordivsi", "arith.remsi", "math.sqrt")
)


def sources_of(loop: Operation) -> Loops:
    """The lines of the source loops whose iterations this loop runs."""
    own = ((loop.location.file, loop.location.line),)
    return cast(Loops, loop.attributes.get(scf.SOURCES) or own)


def inside(op: Operation, loops: Loops) -> Loops:
    """The source loops around the regions of `op`, given those around itself."""
    is_loop = isinstance(op, Loop | tasks.ForkOp)
    return tuple(dict.fromkeys(loops + sources_of(op))) if is_loop else loops


def is_vector_loop(op: Operation) -> bool:
    """Whether it is an innermost loop that has vectors, or a sum that LLVM will give some."""
    ops = list(op.walk())[1:] if isinstance(op, Loop) else []
    return any(map(_is_wide, ops)) and not any(isinstance(each, Loop) for each in ops)


def _is_wide(op: Operation) -> bool:
    is_free_sum = op.attributes.get("fastmath") == arith.REASSOCIATE
    return is_free_sum or any(isinstance(x.type, VectorType) for x in (*op.operands, *op.results))


def _charged_op(op: Operation) -> Operation:
    """The allocation that `op` releases, which is charged for that; or else `op` itself."""
    made = op.operands[0].op if isinstance(op, lw.ReleaseOp) else None
    return made if isinstance(made, _ALLOCATING) else op


def activity_of(op: Operation) -> Activity:
    if isinstance(op, lw.CalloutOp):
        return Activity.CALLOUT
    if isinstance(op, c_loops.ArrayLoopOp):
        return Activity.LIBRARY
    return Activity.ALLOCATION if isinstance(_charged_op(op), _ALLOCATING) else Activity.SCALAR_CODE


def costs_of(ops: Iterable[Operation], loops: Loops, calls: CallGraph) -> dict[Work, float]:
    """The estimated, positive cost of each line and activity in `ops`, which lie in `loops`."""
    costs: dict[Work, float] = defaultdict(float)
    for op in ops:
        for work, cost in _weighed(op, loops, 1.0, calls):
            costs[work] += cost
    return costs


def _weighed(
    op: Operation, loops: Loops, times: float, calls: CallGraph
) -> Iterator[tuple[Work, float]]:
    """The cost of `op` and of each operation inside it, if it runs so many `times`."""
    loops, place, is_wide = inside(op, loops), _charged_op(op).location, is_vector_loop(op)
    if (cost := _own_cost(op)) and place != UNKNOWN_LOCATION:
        activity = activity_of(op)
        is_cold = any(scf.COLD in each.attributes for each in (op, *op.ancestors()))
        activity = Activity.AS_WRITTEN if is_cold and activity is Activity.SCALAR_CODE else activity
        yield Work((place.file, place.line), activity, loops), times * cost
    task = calls.callee(op) if isinstance(op, tasks.ForkOp) else None
    for at, region in enumerate((task or op).regions):
        for inner in (each for block in region.blocks for each in block):
            for work, cost in _weighed(inner, loops, times * _frequency(op, at), calls):
                yield replace(work, activity=Activity.VECTOR_CODE) if is_wide else work, cost


def _frequency(op: Operation, region: int) -> float:
    """How often one of its regions runs when `op` does."""
    if isinstance(op, Loop):
        return trip_count(op) or _TRIPS
    if isinstance(op, scf.IfOp) and scf.UNLIKELY in op.attributes:
        return 1.0 if region else _UNLIKELY_SHARE
    return 1 / max(len(op.regions), 1)


def _own_cost(op: Operation) -> float:
    """The cost of `op` without its regions, in simple instructions.

    LLVM folds most arithmetic on indices into the accesses.
    """
    if op.IS_TERMINATOR or isinstance(op, arith.ConstantOp | lw.Marker | lw.UndefinedOp):
        return 0
    if calls_library(op) or activity_of(op) is not Activity.SCALAR_CODE:
        return LIBRARY_COST
    if op.name in _SLOW_INSTRUCTIONS:
        return 8
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return 1
    return 0.1 if any(value.type == INDEX for value in op.operands) else 1
