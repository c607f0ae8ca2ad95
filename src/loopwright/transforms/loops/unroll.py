"""Writes out inner loops of a few iterations, such as those over a 3 by 3 window or x, y and z.

The loop around them is then straight code, whose ranges are known and which vectors can take.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import trip_count
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access, Call, Loop
from loopwright.ir.patterns import unwrapped
from loopwright.ir.types import IntegerType
from loopwright.transforms.memory.small_arrays import small_shape
from loopwright.transforms.rewriting import copy_body

_MOST_TRIPS = 9
#: The most operations, checks included, that one loop may become, without and with inner loops.
_MOST_OPERATIONS, _MOST_WITH_SEARCHES = 320, 900


def unroll_short_loops(module: ModuleOp, context: PassContext) -> None:
    for loop in module.walk_post_order():
        trips = trip_count(loop)
        if isinstance(loop, scf.ForOp) and trips and _is_worth_it(loop, trips):
            if name := loop.induction_variable.name:
                message = f"the loop over `{name}` is written out, as it has {trips} iterations"
                context.applied(loop.location, message, "unrolled")
            _unroll(loop, trips)


def _is_worth_it(loop: scf.ForOp, trips: int) -> bool:
    if trips > _MOST_TRIPS or loop.attributes or not loop.is_inside(Loop):
        return False
    ops = list(loop.body.walk())
    if any(isinstance(op, Call | lw.CalloutOp | lw.EmptyOp | lw.ExtendOp) for op in ops):
        return False
    if inner := [op for op in ops if isinstance(op, Loop)]:
        is_bounded = all(_starts_from_counters(each, loop) for each in inner)
        return is_bounded and trips * len(ops) <= _MOST_WITH_SEARCHES
    accesses = [op for op in ops if isinstance(op, memref.LoadOp | memref.StoreOp)]
    is_wanted = any(small_shape(op.array) for op in accesses) or not _runs_along_rows(
        loop, accesses
    )
    return trips * len(ops) <= _MOST_OPERATIONS and is_wanted


def _starts_from_counters(inner: Loop, loop: scf.ForOp) -> bool:
    """Whether `inner` is a `while` that starts from the loop's counters, as in insertion sort.

    Each unrolled copy then has a known range, and no checks.
    """

    def sources(value: Value) -> Sequence[Value]:
        return value.op.operands if isinstance(value.op, arith.Elementwise | lw.CheckedOp) else ()

    starts = inner.operands if isinstance(inner, scf.WhileOp) else ()
    counters = {each for each in loop.body.arguments if isinstance(each.type, IntegerType)}
    for start in starts:
        roots = [value for value in post_order([start], sources) if not sources(value)]
        unknown = {value for value in roots if arith.integer_of(value) is None}
        if unknown and unknown <= counters:
            return True
    return False


def _runs_along_rows(loop: scf.ForOp, accesses: Sequence[Access]) -> bool:
    """Whether the loop only walks the last axis of matrices, which `collapse` serves better."""
    counter = loop.induction_variable
    along = (len(op.indices) > 1 and unwrapped(op.indices[-1]) is counter for op in accesses)
    return not loop.inits and all(along)


def _unroll(loop: scf.ForOp, trips: int) -> None:
    b, carried = Builder.before(loop), list(loop.inits)
    first, step = (arith.integer_of(value) or 0 for value in (loop.lower, loop.step))
    for index in range(first, first + trips * step, step):
        carried = copy_body(b, loop.body, [b.constant(index, loop.lower.type), *carried])
    loop.replace_with(carried)
