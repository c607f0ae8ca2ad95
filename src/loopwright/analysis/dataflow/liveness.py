"""Which values can matter to what a program does."""

from __future__ import annotations

from loopwright.analysis.dataflow.backward import BackwardAnalysis
from loopwright.ir.core import Operation, Value
from loopwright.ir.interfaces import Branch, Call, ControlFlow, Loop


class Liveness(BackwardAnalysis[bool]):
    """A value is live if an effect, a caller's result or another live value needs it.

    These are MLIR's answers, for which neither a trap nor an endless loop is an effect. Code may
    only be deleted with a stricter `has_effect`.
    """

    bottom = False
    exit_state = True

    def join(self, left: bool, right: bool) -> bool:
        return left or right

    def has_effect(self, op: Operation) -> bool:
        """Whether `op` itself, not counting its regions, must run even if nothing uses it."""
        effects = op.effects()
        return effects.unknown or effects.raises or bool(effects.writes)

    def is_needed(self, op: Operation) -> bool:
        return op in self._effectful or any(self[result] for result in op.results)

    def start(self) -> None:
        self._effectful: set[Operation] = set()
        for op in self.root.walk():
            if self.has_effect(op):
                holder: Operation | None = op
                while holder is not None and holder not in self._effectful:
                    self._effectful.add(holder)
                    holder = holder.parent_op
        super().start()

    def transfer(self, op: Operation) -> None:
        if op.IS_TERMINATOR or self.is_needed(op):
            for operand in op.operands:
                self.update(operand, True)

    def branch_operand(self, op: ControlFlow, position: int) -> None:
        steered = op.parent_op if op.IS_TERMINATOR else op
        if isinstance(op, Branch) or steered is None or self.is_needed(steered):
            self.update(op.operands[position], True)

    def induction_variable(self, loop: Loop, variable: Value) -> None:
        self.update(variable, self.is_needed(loop))

    def call_operand(self, call: Call, position: int) -> None:
        self.update(call.operands[position], True)
