"""Unrolls a loop that passes its buffers round, so that each copy of the body has fixed arrays.

    for t in range(steps):              for pair in range((steps + 1) // 2):
        sweep(u, v)                         sweep(u, v)
        u, v = v, u                         if 2 * pair + 1 < steps: sweep(v, u)

The whole loop can then be one region, and be tiled in time.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.aliases import arrays_in
from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import mnemonic, unwrapped
from loopwright.transforms.rewriting import copy_body

#: The most operations, checks included, that the body may become.
_MOST_OPERATIONS = 900
_LONGEST_PERIOD = 3
_PLAIN = (scf.ForOp, scf.IfOp, memref.LoadOp, memref.StoreOp, lw.CheckOp, lw.CheckedOp)


def unroll_rotations(module: ModuleOp, context: PassContext) -> None:
    for loop in module.walk_post_order():
        if isinstance(loop, scf.ForOp) and (orders := _orders(loop)) and _is_stencil(loop, orders):
            names = ", ".join(f"`{each.name}`" for each in arrays_in(loop.results))
            context.applied(loop.location, f"{names} take turns, so {len(orders)} steps run as one")
            _unroll(loop, orders)


def _orders(loop: scf.ForOp) -> list[list[Value]] | None:
    """The arrays that the loop carries in each iteration of a period, if that is all it does."""
    if not loop.inits or len(arrays_in(loop.inits)) < len(loop.inits):
        return None
    if set(loop.yielded) != set(loop.carried) or len(set(loop.inits)) < len(loop.inits):
        return None
    orders = [list(loop.inits)]
    for _ in range(_LONGEST_PERIOD):
        following = [orders[-1][loop.carried.index(value)] for value in loop.yielded]
        if following == orders[0]:
            return orders if len(orders) > 1 else None
        orders.append(following)
    return None


def _is_stencil(loop: scf.ForOp, orders: Sequence[object]) -> bool:
    """Whether the body is only sweeps that reach a few neighbours, so that tiles may come of it."""
    ops = list(loop.body.walk())
    is_plain = all(isinstance(op, _PLAIN) or op.effects() is PURE for op in ops)
    if not is_plain or any(arrays_in(op.results) or isinstance(op, scf.WhileOp) for op in ops):
        return False
    accesses = [op for op in ops if isinstance(op, memref.LoadOp | memref.StoreOp)]
    indices = [index for op in accesses if op.array in loop.carried for index in op.indices]
    is_counted = arith.integer_of(loop.step) == 1 and not loop.attributes
    has_sweep = any(isinstance(op, scf.ForOp) for op in ops)
    is_small = len(ops) * len(orders) <= _MOST_OPERATIONS
    return is_counted and has_sweep and is_small and all(map(_is_stencil_index, indices))


def _is_stencil_index(index: Value) -> bool:
    """Whether the index is a sum of counters, sizes and constants, as in a stencil."""
    op: Operation | None = unwrapped(index).op
    if op is None or isinstance(op, arith.ConstantOp | memref.DimOp):
        return True
    is_sum = mnemonic(op) in ("addi", "subi")
    return is_sum and all(map(_is_stencil_index, op.operands))


def _unroll(loop: scf.ForOp, orders: list[list[Value]]) -> None:
    b, period = Builder.before(loop), len(orders)
    trips = b.value("lw.range_length", loop.operands[:3], loop.lower.type)

    def step(index: Value, arrays: list[Value]) -> None:
        copy_body(b, loop.body, [index, *arrays])

    def whole_period(number: Value, _: list[Value]) -> None:
        first = b.add(loop.lower, b.mul(number, period))
        step(first, orders[0])
        for at, arrays in enumerate(orders[1:], start=1):
            is_left = b.compare("slt", first, b.sub(loop.upper, at))
            b.if_(is_left, lambda at=at, arrays=arrays: step(b.add(first, at), arrays))  # type: ignore[misc]

    periods = b.add(b.binary("floordivsi", b.sub(trips, 1), period), 1)
    b.for_(0, periods, whole_period).induction_variable.name = loop.induction_variable.name
    rest, results = b.binary("remsi", trips, period), orders[0]
    for at, arrays in enumerate(orders[1:], start=1):
        sides = (lambda each=each: each for each in (arrays, results))
        results = b.if_(b.compare("eq", rest, at), *sides).results
    loop.replace_with(results)
