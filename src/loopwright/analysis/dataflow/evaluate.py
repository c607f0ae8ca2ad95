"""What an operation gives for constant operands, bit for bit as it would at run time.

Nothing is evaluated that would raise or trap, whose result is unspecified or a NaN (its sign and
payload are the machine's), or whose rounding belongs to the C library.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

from loopwright.ir.attributes import Number
from loopwright.ir.builder import typed_number
from loopwright.ir.core import Operation
from loopwright.ir.dialects.arith import CompareOp
from loopwright.ir.types import F32, F64, FloatType, IntegerType, Type

_LARGEST_INDEX = 2**63 - 1
#: Integers up to this size are exact as `f64`, so converting them rounds at most once.
_EXACT_IN_F64 = 2**53

_Rule = Callable[..., int | float | None]


def signed(number: Number) -> int:
    assert isinstance(number.type, IntegerType)
    return -int(number.value) if number.type.width == 1 else int(number.value)


def unsigned(number: Number) -> int:
    assert isinstance(number.type, IntegerType)
    return int(number.value) & ((1 << number.type.width) - 1)


def _truncated_quotient(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def _range_length(start: int, stop: int, step: int) -> int:
    return min(max(0, -((start - stop) // step)), _LARGEST_INDEX) if step else 0


_SIGNED: dict[str, _Rule] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.index_cast": int,
    "arith.sitofp": lambda a: a if abs(a) <= _EXACT_IN_F64 else None,
    "math.absi": abs,
    "lw.range_length": _range_length,
}
#: These raise or trap unless the exact result fits the type.
_SIGNED_EXACT: dict[str, _Rule] = {
    "arith.divsi": lambda a, b: _truncated_quotient(a, b) if b else None,
    "arith.remsi": lambda a, b: a - b * _truncated_quotient(a, b) if b else None,
    "arith.floordivsi": lambda a, b: a // b if b else None,
    "arith.ceildivsi": lambda a, b: -(-a // b) if b else None,
    "lw.checked_addi": operator.add,
    "lw.checked_subi": operator.sub,
    "lw.checked_muli": operator.mul,
    "lw.checked_shli": lambda a, b: a << b if 0 <= b < 64 else None,
}
_UNSIGNED: dict[str, _Rule] = {
    "arith.divui": lambda a, b: a // b if b else None,
    "arith.remui": lambda a, b: a % b if b else None,
    "arith.ceildivui": lambda a, b: -(-a // b) if b else None,
    "arith.minui": min,
    "arith.maxui": max,
    "arith.extui": int,
    "arith.index_castui": int,
    "arith.uitofp": lambda a: a if a <= _EXACT_IN_F64 else None,
}
_SHIFTS: dict[str, Callable[[Number, int], int]] = {
    "arith.shli": lambda a, count: signed(a) << count,
    "arith.shrsi": lambda a, count: signed(a) >> count,
    "arith.shrui": lambda a, count: unsigned(a) >> count,
}
#: Computing these in `f64` and rounding again gives the correctly rounded `f32` too.
_FLOAT: dict[str, _Rule] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.divf": lambda a, b: a / b if b else None,
    "arith.negf": operator.neg,
    "arith.extf": float,
    "arith.truncf": float,
    "math.absf": abs,
    "math.copysign": math.copysign,
    "math.sqrt": lambda a: math.sqrt(a) if a >= 0 else None,
}
_FLOAT_EXACT: dict[str, _Rule] = {
    "arith.fptosi": lambda a: int(a) if math.isfinite(a) else None,
}
_ORDERS: dict[str, Callable[[float, float], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def evaluate(op: Operation, operands: Sequence[Number | None]) -> Number | None:
    """The one result of `op`, or `None` if it is not known. An unknown operand is `None`."""
    if op.name == "arith.constant":
        value = op.attributes["value"]
        return value if isinstance(value, Number) else None
    if op.name == "arith.select":
        condition, if_true, if_false = operands
        if condition is None:
            return if_true if if_true == if_false else None
        return if_true if condition.value else if_false
    numbers = [number for number in operands if number is not None]
    if len(numbers) < len(operands) or len(op.results) != 1 or "roundingmode" in op.attributes:
        return None
    type_ = op.result.type
    if not all(_is_modelled(each) for each in (type_, *(number.type for number in numbers))):
        return None
    result = _compute(op, numbers)
    if result is None or (isinstance(result, float) and math.isnan(result)):
        return None
    number = typed_number(result, type_)
    must_fit = op.name in _SIGNED_EXACT or op.name in _FLOAT_EXACT
    return None if must_fit and signed(number) != result else number


def _is_modelled(type_: Type) -> bool:
    return isinstance(type_, IntegerType) or type_ in (F32, F64)


def _compute(op: Operation, numbers: list[Number]) -> int | float | None:
    if rule := _SIGNED.get(op.name) or _SIGNED_EXACT.get(op.name):
        return rule(*map(signed, numbers))
    if rule := _UNSIGNED.get(op.name):
        return rule(*map(unsigned, numbers))
    if shift := _SHIFTS.get(op.name):
        type_, count = op.result.type, unsigned(numbers[1])
        assert isinstance(type_, IntegerType)
        return shift(numbers[0], count) if count < type_.width else None
    if rule := _FLOAT.get(op.name) or _FLOAT_EXACT.get(op.name):
        values = [number.value for number in numbers]
        return None if any(map(math.isnan, values)) else rule(*values)
    return _compare(op.predicate, *numbers) if isinstance(op, CompareOp) else None


def _compare(predicate: str, left: Number, right: Number) -> bool:
    if not isinstance(left.type, FloatType):
        read = unsigned if predicate[0] == "u" else signed
        return _ORDERS[predicate[-2:]](read(left), read(right))
    if math.isnan(left.value) or math.isnan(right.value):
        return predicate[0] == "u" or predicate == "true"
    if predicate in ("true", "ord", "false", "uno"):
        return predicate in ("true", "ord")
    return _ORDERS[predicate[1:]](left.value, right.value)
