"""Gives arithmetic on Python's ints as many bits as its answer needs, and no more.

    (h * k + 1) & mask      only the low bits matter, so the arithmetic wraps
    a * b % m               the product gets 128 bits
    x ^ x >> 7              a long int that stays below 2**64 is one machine word

This runs before `fold`, which takes every checked result to fit in 64 bits. The front end does
not: wherever its code relies on that, it leaves a use that demands all of the value.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.demanded_bits import ALL, DemandedBits
from loopwright.analysis.dataflow.ranges import Ranges
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.dialects import lw
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import INDEX, LONG
from loopwright.transforms.scalar.wide_ints.narrowing import narrow_long_ints, shifted_left
from loopwright.transforms.scalar.wide_ints.widening import BITWISE, REDUCING, widen_overflows


def widen_integers(module: ModuleOp, context: PassContext) -> None:
    ops = list(module.walk())
    has_long = any(result.type == LONG for op in ops for result in op.results)
    checked = [op for op in ops if isinstance(op, lw.CheckedOp) and op.result.type == INDEX]
    if not (has_long or (checked and any(map(_drops_bits, ops)))):
        return
    ranges = Ranges(module, wrapping=True).run()
    demanded = DemandedBits(module, ranges).run()
    for op in checked:
        if demanded[op.result] < ALL:
            _wrap(op)
    if widen_overflows(module, ranges) or has_long:
        # A reduced product is a short int again, which may be a factor of the next product.
        while widen_overflows(module, ranges := Ranges(module, wrapping=True).run()):
            pass
        narrow_long_ints(module, ranges)


def _drops_bits(op: Operation) -> bool:
    """Whether `op` may bring a result that overflowed back into range."""
    if op.name in BITWISE:
        return op.result.type == INDEX
    return op.name in REDUCING and any(isinstance(v.op, lw.CheckedOp) for v in op.operands)


def _wrap(op: lw.CheckedOp) -> None:
    b = Builder.before(op)
    if op.unchecked == "arith.shli":
        op.replace_with([shifted_left(b, *op.operands)])
    else:
        op.replace_with([b.value(op.unchecked, op.operands, INDEX)])
