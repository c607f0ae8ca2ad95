"""Small queries and edits of the IR that several passes share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, heap, scf
from loopwright.ir.interfaces import Loop, View
from loopwright.ir.types import I1, FloatType, IntegerType, element_of


def blocks_of(op: Operation) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def defining_op(value: Value) -> Operation | None:
    """The operation that has `value` as a result, or as an argument of one of its blocks."""
    return value.op or value.block.parent_op


def loop_around(op: Operation) -> Operation | None:
    """The innermost loop that contains `op`."""
    return next((each for each in op.ancestors() if isinstance(each, Loop)), None)


def less_than(loop: scf.ForOp) -> str:
    """The predicate with which the loop compares its counter and its upper bound."""
    return "ult" if "unsignedCmp" in loop.attributes else "slt"


def is_number(value: Value) -> bool:
    """Whether it is an integer or a float, or a vector of those."""
    return isinstance(element_of(value.type), IntegerType | FloatType)


def is_square(op: Operation) -> bool:
    """Whether it computes `x * x` or `x ** 2` of a float."""
    if op.name == "arith.mulf":
        return op.operands[0] is op.operands[1]
    return op.name == "math.powf" and arith.constant_of(op.operands[1]) == 2


def slot_value(op: heap.SlotOp) -> Value:
    """The value that is written to the slot, or read from it."""
    return op.value if isinstance(op, heap.SetOp) else op.result


def with_views(array: Value) -> list[Value]:
    """The array and all the views of it, however indirect."""
    return post_order([array], lambda x: [op.result for op in x.users if isinstance(op, View)])


def after_definition(value: Value) -> Builder:
    """A builder at the first point where `value` is in scope."""
    if value.op:
        return Builder.after(value.op)
    assert value.block.first is not None
    return Builder.before(value.block.first)


def any_lane(b: Builder, condition: Value) -> Value:
    """Whether a condition holds in some lane. A scalar one is returned as it is."""
    return condition if condition.type == I1 else b.value("lw.any_lane", [condition], I1)


def copy_body(b: Builder, block: Block, arguments: Sequence[Value]) -> list[Value]:
    """Insert a copy of `block` for these arguments, and return its terminator's operands."""
    values = dict(zip(block.arguments, arguments, strict=True))
    for op in block.without_terminator():
        b.insert(op.clone(values))
    return [values.get(value, value) for value in block.terminator.operands]


def redirect(uses: Iterable[tuple[Operation, int]], new: Value) -> None:
    """Make these uses read `new`. They are listed beforehand, so `new` may use the old value."""
    for user, position in uses:
        user.set_operand(position, new)
