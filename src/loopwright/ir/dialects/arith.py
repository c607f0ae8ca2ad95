"""Integer and floating-point arithmetic, on scalars or lane by lane on vectors."""

from __future__ import annotations

from loopwright.ir.attributes import Number, Opaque
from loopwright.ir.core import PURE, Effects, Value
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register, register_family

INTEGER_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
INTEGER_BINARY = (
    *("addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrsi", "shrui"),
    *("minsi", "maxsi", "minui", "maxui", *INTEGER_DIVISIONS),
)
FLOAT_BINARY = (
    *("addf", "subf", "mulf", "divf", "remf"),
    *("minimumf", "maximumf", "minnumf", "maxnumf"),
)
CASTS = (
    *("extsi", "extui", "trunci", "extf", "truncf", "sitofp", "uitofp", "fptosi", "fptoui"),
    *("index_cast", "index_castui", "bitcast"),
)
#: A predicate's position is its number in MLIR.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
#: The `fastmath` attribute of an addition whose order is open.
REASSOCIATE = Opaque("#arith.fastmath<reassoc>")
#: Marks a select whose condition is seldom true, so that a guard may assume it false.
RARE = "lw.rare"


class Elementwise(Pure):
    """One result, each lane of which is computed from the same lane of the operands."""

    INHERENT = ("fastmath", "isExact", "overflowFlags", "predicate", "roundingmode")

    @property
    def kind(self) -> str:
        """The name without its dialect."""
        return self.name.partition(".")[2]


@register
class ConstantOp(Pure):
    NAME = "arith.constant"
    INHERENT = ("value",)


class BinaryOp(Elementwise):
    def effects(self) -> Effects:
        if self.kind in INTEGER_DIVISIONS and constant_of(self.operands[1]) in (None, 0, -1):
            return Effects(traps=True)
        return PURE


@register
class NegFOp(Elementwise):
    NAME = "arith.negf"


class CastOp(Elementwise):
    pass


class CompareOp(Elementwise):
    @property
    def predicate(self) -> str:
        number = self.attributes["predicate"]
        assert isinstance(number, int)
        return (INTEGER_PREDICATES if self.kind == "cmpi" else FLOAT_PREDICATES)[number]


@register
class SelectOp(Elementwise):
    NAME = "arith.select"

    @property
    def is_rare(self) -> bool:
        return RARE in self.attributes


register_family(BinaryOp, [f"arith.{kind}" for kind in INTEGER_BINARY + FLOAT_BINARY])
register_family(CastOp, [f"arith.{kind}" for kind in CASTS])
register_family(CompareOp, ["arith.cmpi", "arith.cmpf"])


def constant_of(value: Value) -> int | float | None:
    """The number that `value` is, if a scalar constant defines it."""
    op = value.owner
    if isinstance(op, ConstantOp) and isinstance(number := op.attributes["value"], Number):
        return number.value
    return None


def integer_of(value: Value) -> int | None:
    """The integer that `value` is, if a scalar constant defines it."""
    number = constant_of(value)
    return number if isinstance(number, int) else None
