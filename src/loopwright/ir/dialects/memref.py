"""Arrays: elements, sizes and MLIR's own allocations."""

from __future__ import annotations

from loopwright.ir.constraints import (
    ANY,
    expect_any_array,
    expect_array,
    expect_counts,
    expect_indices,
    expect_operand,
    expect_segments,
    expect_types,
)
from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.interfaces import Access, Pure, View
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import MemRefType

#: On a load: another thread may change the element, so each iteration must read it again.
VOLATILE = "lw.volatile"
#: On a store: the array is our own log for much later, which should not stand in for a scalar.
LOGGED = "lw.logged"
#: How an atomic update or a reduction may combine two values, in the order of MLIR's numbers.
COMBINERS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


@register
class LoadOp(Access):
    """Operands: the array, then one index per axis. The indices must be in bounds."""

    NAME = "memref.load"
    INHERENT = ("alignment", "nontemporal")

    @property
    def array(self) -> Value:
        return self.operands[0]

    @property
    def indices(self) -> tuple[Value, ...]:
        return self.operands[1:]

    def effects(self) -> Effects:
        return Effects(reads=(self.array,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        array = expect_array(self, expect_operand(self, 0))
        expect_indices(self, "indices", self.indices, array.rank)
        expect_types(self, "a result", self.results, [array.element])


@register
class StoreOp(Access):
    """Operands: the value, the array, then one index per axis."""

    NAME = "memref.store"
    INHERENT = ("alignment", "nontemporal")

    @property
    def value(self) -> Value:
        return self.operands[0]

    @property
    def array(self) -> Value:
        return self.operands[1]

    @property
    def indices(self) -> tuple[Value, ...]:
        return self.operands[2:]

    def effects(self) -> Effects:
        return Effects(writes=(self.array,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        array = expect_array(self, expect_operand(self, 1))
        expect_indices(self, "indices", self.indices, array.rank)
        expect_types(self, "a value", [self.value], [array.element])


@register
class DimOp(Pure):
    """Operands: the array and the axis."""

    NAME = "memref.dim"

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        expect_any_array(self, self.operands[0])
        expect_indices(self, "an axis and a result", [self.operands[1], self.result], 2)


@register
class CastOp(View):
    """The same array, under a type that says less about its layout."""

    NAME = "memref.cast"

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        expect_any_array(self, self.base)
        expect_any_array(self, self.result)
        source, target = self.base.type, self.result.type
        if isinstance(source, MemRefType) and isinstance(target, MemRefType):
            alike = (source.rank, source.element) == (target.rank, target.element)
            self.require(alike, "may change neither the rank nor the element type")


class ReshapingOp(View):
    """MLIR's other views. Nothing is assumed of where their elements lie in the base."""

    INHERENT = (
        *("alignment", "operandSegmentSizes", "permutation", "reassociation", "static_offsets"),
        *("static_output_shape", "static_sizes", "static_strides"),
    )

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        expect_any_array(self, expect_operand(self, 0))
        expect_any_array(self, self.result)


class AllocOp(Operation):
    INHERENT = ("alignment", "operandSegmentSizes")

    def effects(self) -> Effects:
        return Effects(allocates=True)

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        dynamic = expect_array(self, self.result).shape.count(None)
        sizes, symbols = expect_segments(self, 2)
        self.require(sizes == dynamic, "needs one operand for each '?' in its shape")
        expect_indices(self, "operands", self.operands, sizes + symbols)


@register
class DeallocOp(Operation):
    NAME = "memref.dealloc"

    def effects(self) -> Effects:
        return Effects(writes=self.operands)

    def verify(self) -> None:
        expect_counts(self, 1, 0)
        expect_any_array(self, self.operands[0])


@register
class CopyOp(Operation):
    NAME = "memref.copy"

    def effects(self) -> Effects:
        return Effects(reads=self.operands[:1], writes=self.operands[1:])

    def verify(self) -> None:
        expect_counts(self, 2, 0)
        for operand in self.operands:
            expect_any_array(self, operand)


_VIEWS = ("subview", "collapse_shape", "expand_shape", "transpose", "reinterpret_cast", "view")
register_family(ReshapingOp, [f"memref.{name}" for name in (*_VIEWS, "assume_alignment")])
register_family(AllocOp, ["memref.alloc", "memref.alloca"])


def type_of(array: Value) -> MemRefType:
    assert isinstance(array.type, MemRefType), array
    return array.type


def array_operands(op: Operation) -> tuple[Value, ...]:
    """The operands that are memrefs of known rank."""
    return tuple(value for value in op.operands if isinstance(value.type, MemRefType))
