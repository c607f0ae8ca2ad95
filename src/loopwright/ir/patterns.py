"""Pattern matchers on how a value is computed, for rewrite rules."""

from __future__ import annotations

from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lanes, lw
from loopwright.ir.interfaces import Function, View
from loopwright.ir.types import I1


def number_of(value: Value) -> int | float | None:
    """The constant in every lane of `value`, read as signed."""
    if isinstance(value.owner, lanes.SplatOp):
        value = value.owner.operands[0]
    number = arith.constant_of(value)
    return -number if number is not None and value.type == I1 else number


def operands_of(value: Value, name: str) -> tuple[Value, ...]:
    """The operands of the operation that defines `value`, if it has this name."""
    op = value.owner
    return op.operands if isinstance(op, Operation) and op.name == name else ()


def origin_of(array: Value) -> Value:
    """The array of which this one is a view, however indirectly."""
    while isinstance(array.owner, View):
        array = array.owner.base
    return array


def unwrapped(value: Value) -> Value:
    """`i`, if `value` is the wrap of a negative index, `i < 0 ? i + n : i`; otherwise `value`."""
    sign, _, index = operands_of(value, "arith.select") or (value, value, value)
    test = sign.op
    if not isinstance(test, arith.CompareOp) or test.predicate != "slt":
        return value
    return index if test.operands[0] is index and arith.integer_of(test.operands[1]) == 0 else value


def are_apart(first: Value, second: Value) -> bool:
    """Whether two arrays cannot alias: one is in an allocation, one in another or a parameter."""
    origins = origin_of(first), origin_of(second)
    fresh = sum(isinstance(each.owner, lw.EmptyOp) for each in origins)
    given = sum(map(_is_parameter, origins))
    return origins[0] is not origins[1] and fresh > 0 and fresh + given == 2


def _is_parameter(value: Value) -> bool:
    function = value.block.parent_op
    return isinstance(function, Function) and value in function.parameters


def mnemonic(op: Operation) -> str:
    """Its name without the dialect. Checked arithmetic counts as the plain kind."""
    return op.name.rpartition(".")[2].removeprefix("checked_")
