"""Divides vectors of integers as floats, since processors divide integers one by one.

Below 2**51 that is exact: a quotient that is not whole is too far from a whole number to be rounded
to one. If any lane is larger, all are divided as integers.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import number_of
from loopwright.ir.types import (
    F64,
    I64,
    INDEX,
    IntegerType,
    Type,
    VectorType,
    element_of,
    shaped_like,
)
from loopwright.transforms.math.exact_floats import Real
from loopwright.transforms.rewriting import any_lane

_KINDS = ("divsi", "divui", "floordivsi", "remsi", "remui")
_LIMIT = 2**50
#: Added to a small whole number, this float leaves that number in its last bits.
_SHIFTER = 1.5 * 2.0**52


def expand_quotients(module: ModuleOp, context: PassContext) -> None:
    for op in [each for each in module.walk() if _is_slow(each)]:
        assert isinstance(op, arith.BinaryOp)
        _expand(op)


def _is_slow(op: Operation) -> bool:
    """Whether it is a division of integer vectors that LLVM would do lane by lane.

    LLVM shifts for a power of two, and multiplies short integers for any constant.
    """
    if not isinstance(op, arith.BinaryOp) or op.kind not in _KINDS:
        return False
    type_, divisor = op.result.type, int(number_of(op.operands[1]) or 0)
    if not isinstance(type_, VectorType) or not isinstance(type_.element, IntegerType):
        return False
    return not divisor or (type_.element.width == 64 and divisor.bit_count() > 1)


def _expand(op: arith.BinaryOp) -> None:
    b, is_signed = Builder.before(op), op.kind.endswith("si")
    own, wide = op.result.type, shaped_like(op.result.type, I64)
    is_long = element_of(own) in (I64, INDEX)

    def cast(value: Value, to: Type, kind: str) -> Value:
        name = "arith.index_cast" if is_long else f"arith.{kind}"
        return value if value.type == to else b.value(name, [value], to)

    operands = [cast(each, wide, "extsi" if is_signed else "extui") for each in op.operands]

    def as_floats() -> list[Value]:
        shifter = Real(b, b.constant(_SHIFTER, shaped_like(own, F64)))
        x, y = (shifter.from_bits(b.add(each, shifter.bits())) - shifter for each in operands)
        quotient = (x / y).apply("math.floor" if op.kind == "floordivsi" else "math.trunc")
        result = x - quotient * y if op.kind.startswith("rem") else quotient
        return [cast(b.sub((result + shifter).bits(), shifter.bits()), own, "trunci")]

    if not is_long:
        op.replace_with(as_floats())
        return
    bits = b.binary("ori", *(b.add(each, _LIMIT * is_signed) for each in operands))
    is_large = any_lane(b, b.compare("uge", bits, 2 * _LIMIT))
    choice = b.if_(is_large, lambda: b.insert(op.clone()).results, as_floats)
    choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "an integer is too long for a float"}
    op.replace_with(choice.results)
