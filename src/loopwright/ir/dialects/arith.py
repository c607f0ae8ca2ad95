"""Integer and floating-point arithmetic, on scalars or lane by lane on vectors."""

from __future__ import annotations

from loopwright.ir.attributes import Number, Opaque
from loopwright.ir.constraints import expect_attribute, expect_counts, expect_kind, expect_types
from loopwright.ir.core import PURE, Effects, Value, VerificationError
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import (
    I1,
    INDEX,
    FloatType,
    IndexType,
    IntegerType,
    Type,
    element_of,
    shaped_like,
)

INTEGER_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")
DIVISIONS = (*INTEGER_DIVISIONS, "divf", "remf")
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
#: The associative and commutative operations: any order of their terms gives the same bits.
ASSOCIATIVE = (
    *("addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"),
    *("minimumf", "maximumf"),
)
#: A predicate's position is its number in MLIR.
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
#: The `fastmath` attribute of an addition whose order is open.
REASSOCIATE = Opaque("#arith.fastmath<reassoc>")
#: The `overflowFlags` of an operation that is known not to overflow.
NO_SIGNED_WRAP = Opaque("#arith.overflow<nsw>")
#: Marks a select whose condition is seldom true, so that a guard may assume it false.
RARE = "lw.rare"


class Elementwise(Pure):
    """One result, each lane of which is computed from the same lane of the operands."""

    INHERENT = ("fastmath", "isExact", "overflowFlags", "predicate", "roundingmode")

    @property
    def kind(self) -> str:
        """The name without its dialect."""
        return self.name.partition(".")[2]

    def expect_uniform(self, count: int, kind: type[IntegerType | FloatType]) -> None:
        """There are `count` operands, and they and the result have one type, of this kind."""
        expect_counts(self, count, 1)
        expect_types(self, "operands", self.operands, [self.result.type] * count)
        expect_kind(self, self.result, kind)


@register
class ConstantOp(Pure):
    NAME = "arith.constant"
    INHERENT = ("value",)

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        value = self.attributes.get("value")
        self.require(
            isinstance(value, Number | Opaque) and value.type == self.result.type,
            "needs a 'value' of its result's type",
        )
        if isinstance(value, Number):
            expect_kind(
                self, self.result, FloatType if isinstance(value.value, float) else IntegerType
            )


class BinaryOp(Elementwise):
    def effects(self) -> Effects:
        if self.kind in INTEGER_DIVISIONS and constant_of(self.operands[1]) in (None, 0, -1):
            return Effects(traps=True)
        return PURE

    def verify(self) -> None:
        self.expect_uniform(2, FloatType if self.kind in FLOAT_BINARY else IntegerType)


@register
class NegFOp(Elementwise):
    NAME = "arith.negf"

    def verify(self) -> None:
        self.expect_uniform(1, FloatType)


class CastOp(Elementwise):
    def verify(self) -> None:
        expect_counts(self, 1, 1)
        source, target = self.operands[0].type, self.result.type
        if shaped_like(source, I1) != shaped_like(target, I1) or not _converts(
            self.kind, element_of(source), element_of(target)
        ):
            raise VerificationError(self, f"cannot convert {source} to {target}")


class CompareOp(Elementwise):
    @property
    def predicate(self) -> str:
        number = self.attributes["predicate"]
        assert isinstance(number, int)
        return (INTEGER_PREDICATES if self.kind == "cmpi" else FLOAT_PREDICATES)[number]

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        type_, on_integers = self.operands[0].type, self.kind == "cmpi"
        expect_types(self, "operands", self.operands, [type_, type_])
        expect_types(self, "a result", self.results, [shaped_like(type_, I1)])
        expect_kind(self, self.operands[0], IntegerType if on_integers else FloatType)
        count = len(INTEGER_PREDICATES if on_integers else FLOAT_PREDICATES)
        self.require(0 <= expect_attribute(self, "predicate", int) < count, "has no such predicate")


@register
class SelectOp(Elementwise):
    NAME = "arith.select"

    @property
    def is_rare(self) -> bool:
        return RARE in self.attributes

    def verify(self) -> None:
        expect_counts(self, 3, 1)
        type_ = self.result.type
        condition = I1 if self.operands[0].type == I1 else shaped_like(type_, I1)
        expect_types(self, "operands", self.operands, [condition, type_, type_])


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


def _converts(kind: str, source: Type, target: Type) -> bool:
    """Whether the cast fits these types. Those that we do not model are taken to fit."""
    if not (
        isinstance(source, IntegerType | FloatType) and isinstance(target, IntegerType | FloatType)
    ):
        return True
    if kind.startswith("index_cast"):
        return {type(source), type(target)} == {IndexType, IntegerType}
    if INDEX in (source, target):
        return False
    if kind == "bitcast":
        return source.width == target.width
    from_float, to_float = isinstance(source, FloatType), isinstance(target, FloatType)
    if "to" in kind:
        return (from_float, to_float) == (kind.startswith("fp"), kind.endswith("fp"))
    resized = target.width > source.width if kind.startswith("ext") else target.width < source.width
    return resized and from_float == to_float == kind.endswith("f")
