"""MLIR's affine loops, branches and accesses. Their bounds and indices are results of maps."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.ir.affine_maps import AffineMap, AffineSet
from loopwright.ir.attributes import Number
from loopwright.ir.constraints import (
    ANY,
    expect_array,
    expect_attribute,
    expect_block,
    expect_counts,
    expect_indices,
    expect_operand,
    expect_segments,
    expect_types,
)
from loopwright.ir.core import Effects, Operation, Value
from loopwright.ir.dialects.scf import Choice, Counted, Yield
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register, register_family
from loopwright.ir.types import INDEX

#: A map, and the operands to which it is applied.
Applied = tuple[AffineMap, Sequence[Value]]


def _expect_applied(op: Operation, applied: Applied, results: int = ANY) -> None:
    """The operands fit the map, which has `results` results, or at least one for `ANY`."""
    map_, operands = applied
    expect_indices(op, "operands of its map", operands, len(map_.inputs))
    count = len(map_.results)
    op.require(count > 0 if results == ANY else count == results, f"has a map of {count} results")


@register
class YieldOp(Yield):
    NAME = "affine.yield"


@register
class ForOp(Counted):
    """A loop from the greatest result of one map to the least result of another.

    Operands: those of the lower map, those of the upper map, then the initial carried values.
    """

    NAME = "affine.for"
    INHERENT = ("lowerBoundMap", "operandSegmentSizes", "step", "upperBoundMap")

    @property
    def lower(self) -> Applied:
        map_ = expect_attribute(self, "lowerBoundMap", AffineMap)
        return map_, self.operands[: len(map_.inputs)]

    @property
    def upper(self) -> Applied:
        map_ = expect_attribute(self, "upperBoundMap", AffineMap)
        return map_, self.operands[len(self.lower[1]) :][: len(map_.inputs)]

    @property
    def step(self) -> int:
        return int(expect_attribute(self, "step", Number).value)

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.operands[len(self.lower[1]) + len(self.upper[1]) :]

    @property
    def induction_inputs(self) -> tuple[Value, ...]:
        return tuple(self.lower[1])

    def verify(self) -> None:
        expect_counts(self, ANY, ANY, regions=1)
        _expect_applied(self, self.lower)
        _expect_applied(self, self.upper)
        sizes = len(self.lower[1]), len(self.upper[1]), len(self.inits)
        self.require(expect_segments(self, 3) == sizes, "has operands that do not fit its maps")
        self.require(self.step > 0, "needs a positive step")
        body = expect_block(self, self.regions[0], YieldOp)
        expect_types(self, "an induction variable", body.arguments[:1], [INDEX])


@register
class IfOp(Choice):
    """Branches on whether its operands are in the affine set `condition`."""

    NAME = "affine.if"
    INHERENT = ("condition",)

    @property
    def condition(self) -> AffineSet:
        return expect_attribute(self, "condition", AffineSet)

    def verify(self) -> None:
        expect_counts(self, ANY, ANY, regions=2)
        sides = self.condition.sides
        _expect_applied(self, (sides, self.operands), len(sides.results))
        has_else = bool(self.regions[1].blocks)
        self.require(has_else or not self.results, "has results, so it needs an else")
        self.expect_alternatives(self.regions if has_else else self.regions[:1], YieldOp)


class MapOp(Pure):
    """The one result of a map, or the least or greatest of several."""

    INHERENT = ("map",)

    @property
    def applied(self) -> Applied:
        return expect_attribute(self, "map", AffineMap), self.operands

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        expect_indices(self, "a result", self.results, 1)
        _expect_applied(self, self.applied, 1 if self.name == "affine.apply" else ANY)


class AccessOp(Operation):
    """Operands: for a store the value, then the array, then those of the map of its indices."""

    INHERENT = ("map",)

    @property
    def is_store(self) -> bool:
        return self.name == "affine.store"

    @property
    def array(self) -> Value:
        return expect_operand(self, self.is_store)

    @property
    def applied(self) -> Applied:
        return expect_attribute(self, "map", AffineMap), self.operands[1 + self.is_store :]

    def effects(self) -> Effects:
        if self.is_store:
            return Effects(writes=(self.array,), traps=True)
        return Effects(reads=(self.array,), traps=True)

    def verify(self) -> None:
        expect_counts(self, ANY, int(not self.is_store))
        array = expect_array(self, self.array)
        _expect_applied(self, self.applied, array.rank)
        expect_types(self, "an element", self.results or self.operands[:1], [array.element])


register_family(MapOp, ["affine.apply", "affine.min", "affine.max"])
register_family(AccessOp, ["affine.load", "affine.store"])
