"""Loads and stores that each lane makes for itself."""

from __future__ import annotations

from functools import partial

from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import lanes, memref, scf
from loopwright.ir.types import I64
from loopwright.runtime.target import Target
from loopwright.transforms.vector.vectorize.values import Lanes


class LaneMemory(Lanes):
    def __init__(self, b: Builder, uniformity: Uniformity, count: int, target: Target) -> None:
        super().__init__(b, uniformity, count)
        self.target = target

    def access(self, op: memref.LoadOp | memref.StoreOp, mask: Value | None) -> None:
        indices = self.like(op.indices, op.indices)
        stored = self.vector(op.value) if isinstance(op, memref.StoreOp) else None
        if mask and mask is not self.present and scf.SPECULATABLE in op.attributes:
            if stored:
                stored = self.b.select(mask, stored, *self._lane_access(op, indices, self.present))
            mask = self.present
        if stored and mask and mask is not self.present and not self._masks_cheaply(op):
            self._masked_store(op, indices, mask, stored)
        elif mask or not (isinstance(op, memref.LoadOp) and self._creeping_load(op)):
            self.bind(op.results, self._lane_access(op, indices, mask, stored))

    def _masks_cheaply(self, op: memref.LoadOp | memref.StoreOp) -> bool:
        """Whether a masked store is as quick as a plain one: along a row, with AVX-512.

        The two stores of a pair stay side by side anyway, since the back end makes them one.
        """
        type_ = memref.type_of(op.array)
        steps = [self.shape.step(index) for index in op.indices]
        is_along = all(step == (axis == type_.row_axis) for axis, step in enumerate(steps))
        is_quick = self.target.has("avx512bw") or type_.pair_axis is not None
        return is_along and type_.row_axis is not None and is_quick

    def _masked_store(
        self, op: memref.LoadOp | memref.StoreOp, indices: list[Value], mask: Value, stored: Value
    ) -> None:
        """Store under a mask only if the lanes disagree, as that is slow on many processors."""
        b, store = self.b, partial(self._lane_access, op, indices, stored=stored)

        def some() -> None:
            b.if_(self.any_lane(mask), lambda: store(mask))

        b.if_(self.any_lane(b.negate(mask)), some, lambda: store(None))

    def _lane_access(
        self,
        op: memref.LoadOp | memref.StoreOp,
        indices: list[Value],
        mask: Value | None,
        stored: Value | None = None,
        creeps: int = -1,
    ) -> list[Value]:
        """Build a vector load, or a store of `stored`. The index on axis `creeps` is linear."""
        steps = [1 if at == creeps else self.shape.step(v) or 0 for at, v in enumerate(op.indices)]
        attributes = op.attributes | {"steps": DenseArray(I64, tuple(steps))}
        operands = [self.scalar(op.array), *indices, *([mask] if mask else [])]
        if stored:
            self.b.insert(lanes.StoreLanesOp([stored, *operands], (), attributes))
            return []
        type_ = self.type_of(memref.type_of(op.array).element)
        return [self.b.value("lw.load_lanes", operands, type_, attributes)]

    def _creeping_load(self, op: memref.LoadOp) -> bool:
        """Load at a clamped or wrapping index, as one run wherever its two ends allow that.

        Returns whether it applied.
        """
        varying = [at for at, index in enumerate(op.indices) if self.shape.varies(index)]
        chain = self.shape.recipe(op.indices[varying[0]]) if len(varying) == 1 else None
        if scf.CREEPS not in op.attributes or chain is None:
            return False
        b, axis = self.b, varying[0]

        def in_lane(lane: int) -> Value:
            known: dict[Value, Value] = {}
            for step in chain:
                for v in step.operands:
                    if v not in known:
                        known[v] = self.in_lane(v, lane)
                b.insert(step.clone(known))
            return known[op.indices[axis]]

        def gathered() -> list[Value]:
            each = [self.afresh(v) if self.shape.varies(v) else self.scalar(v) for v in op.indices]
            return self._lane_access(op, each, None)

        first = in_lane(0)
        indices = [first if at == axis else self.scalar(v) for at, v in enumerate(op.indices)]
        jumps = b.compare("ne", b.sub(in_lane(self.count - 1), first), self.count - 1)
        choice = b.if_(jumps, gathered, lambda: self._lane_access(op, indices, None, creeps=axis))
        choice.attributes[scf.UNLIKELY] = UNIT
        self.bind(op.results, choice.results)
        return True
