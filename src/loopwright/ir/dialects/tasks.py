"""The operations on the thread pool."""

from __future__ import annotations

from loopwright.ir.attributes import SymbolRef
from loopwright.ir.constraints import (
    ANY,
    expect_array,
    expect_attribute,
    expect_counts,
    expect_indices,
)
from loopwright.ir.core import ANYTHING, Effects, Operation
from loopwright.ir.interfaces import Call, Pure
from loopwright.ir.registry import register

#: On an `lw.fork` whose tasks take turns: the position of the operand that counts those.
TURNS = "turns"


@register
class ThreadCountOp(Pure):
    """How many threads the pool has, the caller included."""

    NAME = "lw.thread_count"

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        expect_indices(self, "a result", self.results, 1)


@register
class ForkOp(Call):
    """Calls `callee(task, *operands[1:])` for each task below the first operand, on the pool.

    If it has a result, that says whether a task failed, and only an interrupt is passed on.
    """

    NAME = "lw.fork"

    def verify(self) -> None:
        expect_counts(self, ANY, min(len(self.results), 1))
        expect_indices(self, "a task count", self.operands[:1], 1)
        expect_attribute(self, "callee", SymbolRef)


@register
class AwaitTurnOp(Operation):
    """Waits until the tasks before this one have ended. Operands: their count, and its number.

    The pool hands out such tasks in order, and counts each as it ends, in whichever way.
    """

    NAME = "lw.await_turn"

    def effects(self) -> Effects:
        return ANYTHING

    def verify(self) -> None:
        expect_counts(self, 2, 0)
        expect_array(self, self.operands[0])
        expect_indices(self, "a task's number", self.operands[1:], 1)
