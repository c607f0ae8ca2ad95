"""Writes out inner loops of a few iterations, such as those over a 3 by 3 window or x, y and z.

The loop around them is then straight code, whose ranges are known and which vectors can take.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import trip_count
from loopwright.ir.builder import Builder
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, Loop
from loopwright.ir.patterns import unwrapped

_MOST_TRIPS = 9
#: The most operations, checks included, that one loop may become.
_MOST_OPERATIONS = 320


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
    if any(isinstance(op, Loop | Call | lw.CalloutOp | lw.EmptyOp) for op in ops):
        return False
    return trips * len(ops) <= _MOST_OPERATIONS and not _runs_along_rows(loop)


def _runs_along_rows(loop: scf.ForOp) -> bool:
    """Such a loop does better joined with the one around it: see `collapse`."""
    accesses = [op for op in loop.body.walk() if isinstance(op, memref.LoadOp | memref.StoreOp)]
    counter = loop.induction_variable
    along = (len(op.indices) > 1 and unwrapped(op.indices[-1]) is counter for op in accesses)
    return not loop.inits and all(along)


def _unroll(loop: scf.ForOp, trips: int) -> None:
    b, carried = Builder.before(loop), list(loop.inits)
    first, step = (arith.integer_of(value) or 0 for value in (loop.lower, loop.step))
    for index in range(first, first + trips * step, step):
        given = [b.constant(index, loop.lower.type), *carried]
        values = dict(zip(loop.body.arguments, given, strict=True))
        for op in loop.body.without_terminator():
            b.insert(op.clone(values))
        carried = [values.get(value, value) for value in loop.yielded]
    loop.replace_with(carried)
