"""The operations that vector code needs beyond lane-wise arithmetic."""

from __future__ import annotations

from loopwright.ir.core import Effects, Value
from loopwright.ir.dialects.lw import dense_values
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.interfaces import Access, Pure
from loopwright.ir.registry import register


@register
class SplatOp(Pure):
    """Its scalar operand in every lane."""

    NAME = "lw.splat"


@register
class IotaOp(Pure):
    """The vector 0, 1, 2, ... of `index`."""

    NAME = "lw.iota"


@register
class AnyLaneOp(Pure):
    """Whether any lane of a mask is true."""

    NAME = "lw.any_lane"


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


@register
class LoadLanesOp(LaneAccess):
    """Masked-off lanes are zero."""

    NAME = "lw.load_lanes"

    def effects(self) -> Effects:
        return Effects(reads=(self.array,), traps=True)


@register
class StoreLanesOp(LaneAccess):
    """The first operand is the vector to store. Where lanes collide, the highest wins."""

    NAME = "lw.store_lanes"
    ARRAY_POSITION = 1

    @property
    def value(self) -> Value:
        return self.operands[0]

    def effects(self) -> Effects:
        return Effects(writes=(self.array,), traps=True)
