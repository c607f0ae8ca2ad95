"""What stands for each value of a loop's body in one group of lanes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith
from loopwright.ir.types import INDEX, Type, VectorType
from loopwright.transforms.rewriting import any_lane


class Lanes:
    """The mapping from a loop's values to their copies for one group of lanes.

    `scalars` holds lane 0 of the uniform and linear values, and `vectors` the others.
    """

    def __init__(self, b: Builder, uniformity: Uniformity, count: int) -> None:
        self.b, self.shape, self.count = b, uniformity, count
        self.scalars: dict[Value, Value] = {}
        self._vectors: dict[Value, Value] = {}
        #: The mask at the start of the innermost loop's body.
        self.present: Value | None = None

    def type_of(self, element: Type) -> VectorType:
        return VectorType(self.count, element)

    def splat(self, scalar: Value) -> Value:
        return self.b.value("lw.splat", [scalar], self.type_of(scalar.type))

    def scalar(self, value: Value) -> Value:
        return self.scalars.get(value, value)

    def vector(self, value: Value) -> Value:
        if value in self._vectors:
            return self._vectors[value]
        b, result = self.b, self.splat(self.scalar(value))
        if step := self.shape.step(value):
            steps = b.mul(b.value("lw.iota", (), self.type_of(INDEX)), step)
            if value.type != INDEX:
                steps = b.value("arith.index_cast", [steps], result.type)
            result = b.add(result, steps)
        return result

    def like(self, models: Iterable[Value], values: Iterable[Value]) -> list[Value]:
        """The copies of `values`: a vector where the matching model varies, or else a scalar."""
        pairs = zip(models, values, strict=True)
        return [self.vector(v) if self.shape.varies(m) else self.scalar(v) for m, v in pairs]

    def bind(self, olds: Sequence[Value], news: Sequence[Value]) -> None:
        for old, new in zip(olds, news, strict=True):
            new.name = new.name or old.name
            (self._vectors if isinstance(new.type, VectorType) else self.scalars)[old] = new

    def any_lane(self, mask: Value) -> Value:
        return any_lane(self.b, mask)

    def elementwise(self, op: Operation, mask: Value | None) -> None:
        operands = [self.vector(operand) for operand in op.operands]
        if isinstance(op, arith.SelectOp) and self.shape.step(op.operands[0]) == 0:
            operands[0] = self.scalar(op.operands[0])
        if mask and op.effects().traps:
            operands[1] = self.b.select(mask, operands[1], 1)
        attributes = {k: v for k, v in op.attributes.items() if k != "overflowFlags"}
        self.bind(
            op.results, [self.b.value(op.name, operands, self.type_of(op.result.type), attributes)]
        )

    def in_lane(self, value: Value, lane: int) -> Value:
        """A uniform or linear value, as it is in one lane."""
        shift = lane * (self.shape.step(value) or 0)
        return self.b.add(self.scalar(value), shift) if shift else self.scalar(value)

    def afresh(self, value: Value) -> Value:
        """A vector that has a `recipe`, computed once more at this place."""
        again = Lanes(self.b, self.shape, self.count)
        again.scalars = self.scalars
        for step in self.shape.recipe(value) or ():
            again.elementwise(step, None)
        return again.vector(value)
