"""Catching errors.

The body of a `try` becomes a function, so that an error leaves it as it leaves any other, and no
pass need know of a second way out of a region.
"""

from __future__ import annotations

from loopwright.ir.attributes import SymbolRef
from loopwright.ir.constraints import ANY, expect_attribute, expect_block, expect_counts
from loopwright.ir.core import INTERPRETER, Block, Effects, Operation, Resource
from loopwright.ir.dialects.lw import Marker
from loopwright.ir.dialects.scf import YieldOp
from loopwright.ir.interfaces import Call, Edge, RegionBranch
from loopwright.ir.registry import register

#: Whether the latest `lw.invoke` failed, and how.
LAST_ERROR = Resource("the last error")


@register
class TryOp(RegionBranch):
    """Runs its region as `lw.invoke` runs a function. The pass `try` makes it one."""

    NAME = "lw.try"

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    def effects(self) -> Effects:
        return Effects(writes=(LAST_ERROR,))

    def edges(self) -> list[Edge]:
        return [Edge(self.body, range(0), ())]

    def exit_edges(self, terminator: Operation) -> list[Edge]:
        return [Edge(None, range(len(terminator.operands)), self.results)]

    def verify(self) -> None:
        expect_counts(self, 0, ANY, regions=1)
        expect_block(self, self.regions[0], YieldOp)


@register
class InvokeOp(Call):
    """A call after which the caller goes on, also if it fails. Its results are then undefined."""

    NAME = "lw.invoke"

    def verify(self) -> None:
        expect_attribute(self, "callee", SymbolRef)


@register
class FailedOp(Operation):
    """Whether the latest `lw.invoke` of this function failed."""

    NAME = "lw.failed"

    def effects(self) -> Effects:
        return Effects(reads=(LAST_ERROR,))

    def verify(self) -> None:
        expect_counts(self, 0, 1)


@register
class CatchOp(Operation):
    """A new object that takes over the error with which the latest `lw.invoke` failed."""

    NAME = "lw.catch"

    def effects(self) -> Effects:
        return Effects(writes=(LAST_ERROR, INTERPRETER), allocates=True)

    def verify(self) -> None:
        expect_counts(self, 0, 1)


@register
class MatchesOp(Operation):
    """Whether a caught error is Python's; and if not, whether it is one of these `errors`.

    They are named as in `lw.check`.
    """

    NAME = "lw.matches"

    def effects(self) -> Effects:
        return Effects(reads=(LAST_ERROR,), traps=True)

    def verify(self) -> None:
        expect_counts(self, 1, 2)
        expect_attribute(self, "errors", tuple)


@register
class RethrowOp(Operation):
    """Raises a caught error again."""

    NAME = "lw.rethrow"

    def effects(self) -> Effects:
        return Effects(raises=True)

    def verify(self) -> None:
        expect_counts(self, 1, 0)


@register
class UnwindOp(Marker):
    """If the next operation that is not pure fails, its operands are released."""

    NAME = "lw.unwind"

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
