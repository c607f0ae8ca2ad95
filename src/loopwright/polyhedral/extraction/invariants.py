"""The values that do not change while a region runs, which its preamble computes instead."""

from __future__ import annotations

from functools import cached_property

from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, memref, scf
from loopwright.ir.patterns import origin_of
from loopwright.ir.types import I1, INDEX, IntegerType
from loopwright.polyhedral.model.region import Region
from loopwright.transforms.loops.hoisting import is_noteworthy


class Invariants:
    """Finds the values that are invariant in a region, and hoists them into its preamble.

    `inside` holds the values of the cleaned copy that have been met so far.
    """

    def __init__(self, region: Region) -> None:
        self._region = region
        self.inside: set[Value] = set()
        self._outside: dict[Value, Value | None] = {}
        self._steady: set[Value] = set()

    def _maker(self, value: Value) -> Operation | None:
        """An earlier region is about to be replaced, and keeps only the values already in use."""
        return None if value.op in self._region.earlier else value.op

    def is_fixed(self, value: Value) -> bool:
        if value not in self.inside:
            return True
        if value not in self._outside:
            op = value.op
            can_move = op is not None and (is_movable(op) or self._is_steady_load(op))
            fixed = op is not None and can_move and all(map(self.is_fixed, op.operands))
            self._outside[value] = value if fixed else None
        return self._outside[value] is not None

    def _is_steady_load(self, op: Operation) -> bool:
        """An integer, such as an offset, from an array that nothing here writes."""
        if not isinstance(op, memref.LoadOp) or op.array in self.inside:
            return False
        return isinstance(op.result.type, IntegerType) and self.is_steady(op.array)

    def is_steady(self, array: Value) -> bool:
        """Whether a guard can make sure that the region does not write to this outside array."""
        return not any(
            other in self._region.copies or origin_of(other) is origin_of(array)
            for other in self._rivals(array)
        )

    def require_steady(self, array: Value) -> None:
        if array not in self._steady:
            self._steady.add(array)
            b = Builder(self._region.preamble)
            overlaps = [b.value("lw.overlap", (array, each), I1) for each in self._rivals(array)]
            self._region.required.append(b.negate(b.any_of(overlaps)))

    @cached_property
    def _stored_to(self) -> list[Value]:
        ops = (op for each in self._region.ops for op in each.walk())
        return list(dict.fromkeys(op.array for op in ops if isinstance(op, memref.StoreOp)))

    def _rivals(self, array: Value) -> list[Value]:
        """The arrays that the region writes, if they may overlap this one."""
        aliases = self._region.effects.aliases
        return [each for each in self._stored_to if aliases.may_overlap(array, each)]

    def fixed(self, value: Value) -> Value:
        """The same value, ahead of the region."""
        op = value.op
        if op is None or value not in self.inside:
            return value
        if self._outside.get(value, value) is value:
            b, operands = Builder(self._region.preamble), {v: self.fixed(v) for v in op.operands}
            copy = op.clone(operands)
            if (loop := op.enclosing(scf.ForOp)) and is_noteworthy(op):
                self._region.hoisted[op] = loop.location
            if isinstance(copy, memref.LoadOp):
                self.require_steady(copy.array)
                self._outside[value] = _if_in_bounds(b, copy)
                return self.fixed(value)
            if op.effects().traps:
                divisor = copy.operands[1]
                self._region.required.append(b.compare("sgt", divisor, 0))
                copy.set_operand(1, b.binary("maxsi", divisor, 1))
            self._outside[value] = b.insert(copy).result
        result = self._outside[value]
        assert result is not None
        return result


def is_movable(op: Operation) -> bool:
    """Whether `op` may run ahead of the region: it is pure, or a division that can be made safe."""
    is_pure = op.effects() is PURE or (isinstance(op, arith.BinaryOp) and op.result.type == INDEX)
    return is_pure and not op.regions and len(op.results) == 1


def _if_in_bounds(b: Builder, load: memref.LoadOp) -> Value:
    """Where it is not, the check of its index fails before anything uses it."""
    pairs = zip(load.indices, b.sizes(load.array), strict=True)
    inside = b.all_of([b.compare("ult", index, size) for index, size in pairs])
    return b.if_(
        inside, lambda: b.insert(load).results, lambda: [b.constant(0, load.result.type)]
    ).result
