"""Arrays: elements, sizes and MLIR's own allocations."""

from __future__ import annotations

from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.interfaces import Access, Pure, View
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import MemRefType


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


@register
class DimOp(Pure):
    """Operands: the array and the axis."""

    NAME = "memref.dim"


@register
class CastOp(View):
    """The same array, under a type that says less about its layout."""

    NAME = "memref.cast"


class AllocOp(Operation):
    INHERENT = ("alignment", "operandSegmentSizes")

    def effects(self) -> Effects:
        return Effects(allocates=True)


@register
class DeallocOp(Operation):
    NAME = "memref.dealloc"

    def effects(self) -> Effects:
        return Effects(writes=self.operands)


@register
class CopyOp(Operation):
    NAME = "memref.copy"

    def effects(self) -> Effects:
        return Effects(reads=self.operands[:1], writes=self.operands[1:])


register_family(AllocOp, ["memref.alloc", "memref.alloca"])


def type_of(array: Value) -> MemRefType:
    assert isinstance(array.type, MemRefType), array
    return array.type
