"""The operations that vector code needs beyond lane-wise arithmetic."""

from __future__ import annotations

from loopwright.ir.constraints import (
    ANY,
    expect_array,
    expect_attribute,
    expect_counts,
    expect_integers,
    expect_kind,
    expect_operand,
    expect_types,
)
from loopwright.ir.core import Effects, Operation, Value, VerificationError
from loopwright.ir.dialects.arith import ASSOCIATIVE
from loopwright.ir.dialects.lw import dense_values
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.interfaces import Access, Pure
from loopwright.ir.registry import register
from loopwright.ir.types import I1, INDEX, FloatType, IntegerType, VectorType, shaped_like


@register
class SplatOp(Pure):
    """Its scalar operand in every lane."""

    NAME = "lw.splat"

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        expect_types(self, "an operand", self.operands, [_expect_vector(self, self.result).element])


@register
class IotaOp(Pure):
    """The vector 0, 1, 2, ... of `index`."""

    NAME = "lw.iota"

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        self.require(_expect_vector(self, self.result).element == INDEX, "needs lanes of index")


@register
class AnyLaneOp(Pure):
    """Whether any lane of a mask is true."""

    NAME = "lw.any_lane"

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        self.require(_expect_vector(self, self.operands[0]).element == I1, "needs a mask")
        expect_types(self, "a result", self.results, [I1])


@register
class ReduceLanesOp(Pure):
    """All lanes combined, in any order, by the operation `arith.<kind>`."""

    NAME = "lw.reduce_lanes"
    KINDS = (*ASSOCIATIVE, "addf", "mulf")

    @property
    def kind(self) -> str:
        return expect_attribute(self, "kind", str)

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        element = _expect_vector(self, self.operands[0]).element
        expect_types(self, "a result", self.results, [element])
        self.require(self.kind in self.KINDS, "has no such 'kind'")
        expect_kind(self, self.result, FloatType if self.kind.endswith("f") else IntegerType)


class LaneAccess(Access):
    """An access to one element per lane.

    Operands end with the array, one index per axis and, optionally, a mask. Along axis `a`, lane
    `l` uses its own lane of a vector index, or `index + l * steps[a]` for a scalar one. Lanes whose
    mask is false touch no memory, and may be out of bounds.
    """

    ARRAY_POSITION = 0

    @property
    def array(self) -> Value:
        return self.operands[self.ARRAY_POSITION]

    @property
    def indices(self) -> tuple[Value, ...]:
        return self.operands[self.ARRAY_POSITION + 1 :][: type_of(self.array).rank]

    @property
    def mask(self) -> Value | None:
        rest = self.operands[self.ARRAY_POSITION + 1 + type_of(self.array).rank :]
        return rest[0] if rest else None

    @property
    def steps(self) -> tuple[int, ...]:
        return dense_values(self, "steps")

    def expect_access(self, data: Value) -> None:
        array = expect_array(self, expect_operand(self, self.ARRAY_POSITION))
        vector = _expect_vector(self, data)
        self.require(vector.element == array.element, "needs lanes of its array's element type")
        expect_integers(self, "steps", array.rank)
        expect_operand(self, self.ARRAY_POSITION + array.rank)
        indices = [INDEX if at.type == INDEX else shaped_like(vector, INDEX) for at in self.indices]
        mask = [shaped_like(vector, I1)] if self.mask else []
        rest = self.operands[self.ARRAY_POSITION + 1 :]
        expect_types(self, "indices and a mask", rest, indices + mask)


@register
class LoadLanesOp(LaneAccess):
    """Loads one element per lane. Masked-off lanes are zero."""

    NAME = "lw.load_lanes"

    def effects(self) -> Effects:
        return Effects(reads=(self.array,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        self.expect_access(self.result)


@register
class StoreLanesOp(LaneAccess):
    """Stores its first operand, one element per lane. Where lanes collide, the highest wins."""

    NAME = "lw.store_lanes"
    ARRAY_POSITION = 1

    @property
    def value(self) -> Value:
        return self.operands[0]

    def effects(self) -> Effects:
        return Effects(writes=(self.array,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        self.expect_access(expect_operand(self, 0))


def _expect_vector(op: Operation, value: Value) -> VectorType:
    if not isinstance(value.type, VectorType):
        raise VerificationError(op, f"needs a vector, but has {value.type}")
    return value.type
