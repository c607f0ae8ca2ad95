"""Clears a sparsely written result lazily, with zero pages from the operating system.

The pages of a large one cost nothing until they are touched, as with NumPy's `zeros`.
"""

from __future__ import annotations

import math

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.dialects import arith, func, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop


def clear_lazily(module: ModuleOp, context: PassContext) -> None:
    for made in [op for op in module.walk() if isinstance(op, lw.EmptyOp)]:
        users = made.result.users
        is_returned = any(isinstance(op, func.ReturnOp) for op in users)
        if made.is_inside(Loop) or not is_returned or all(map(arith.integer_of, made.operands)):
            continue
        dense = [op for op in users if _may_touch_all(op, len(made.operands))]
        if len(dense) == 1 and (nest := _zero_fill(dense[0], made)):
            context.applied(nest.location, "the pages of a large array are cleared when touched")
            Builder.before(nest).insert(lw.ClearOp([made.result]))
            nest.erase()


def _may_touch_all(op: Operation, rank: int) -> bool:
    if isinstance(op, memref.LoadOp | memref.StoreOp):
        return sum(isinstance(each, Loop) for each in op.ancestors()) >= rank
    return not isinstance(op, memref.DimOp | func.ReturnOp)


def _zero_fill(store: Operation, made: lw.EmptyOp) -> Operation | None:
    """The loop nest around `store`, if all that it does is zero each element of `made`."""
    number = arith.constant_of(store.operands[0]) if isinstance(store, memref.StoreOp) else None
    if number is None or number != 0 or math.copysign(1, number) < 0:
        return None
    nest, sizes = store, dict(zip(store.operands[2:], made.operands, strict=True))
    for _ in made.operands:
        loop = nest.parent_op
        if (
            not isinstance(loop, scf.ForOp)
            or loop.inits
            or loop.body.without_terminator() != [nest]
        ):
            return None
        starts = arith.integer_of(loop.lower), arith.integer_of(loop.step)
        if starts != (0, 1) or loop.upper is not sizes.get(loop.induction_variable):
            return None
        nest = loop
    return nest
