"""How each value inside a loop differs between neighbouring iterations, which become lanes."""

from __future__ import annotations

from loopwright.analysis.orders import post_order
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.interfaces import ControlFlow
from loopwright.ir.types import I64, INDEX


class Uniformity:
    """Classifies values as uniform (step 0), linear (another step) or varying (`None`).

    Invariant: if `step(v)` is a number, `v` rises by it from each lane to the next.
    """

    def __init__(self, loop: scf.ForOp) -> None:
        self._steps: dict[Value, int | None] = {loop.induction_variable: 1}
        self._steps.update(dict.fromkeys(loop.carried))
        ops = list(loop.body.walk())[:-1]
        settled = None
        while settled != self._steps:
            settled = dict(self._steps)
            for op in ops:
                self._visit(op)

    def step(self, value: Value) -> int | None:
        return self._steps.get(value, 0)

    def varies(self, value: Value) -> bool:
        return self.step(value) is None

    def in_lanes(self, op: Operation) -> bool:
        """Whether `op` is an access that each lane makes for itself."""
        is_access = isinstance(op, memref.LoadOp | memref.StoreOp)
        return is_access and (not op.results or any(self.step(v) != 0 for v in op.operands))

    def diverges(self, op: Operation) -> bool:
        """Whether lanes may take different ways through a branch or a loop."""
        if isinstance(op, scf.WhileOp):
            return True
        return isinstance(op, ControlFlow) and any(
            self.step(op.operands[at]) != 0 for at in op.steering_operands()
        )

    def recipe(self, value: Value) -> list[Operation] | None:
        """The operations that compute a vector from uniform and linear values, if pure ones do."""
        chain = post_order([value], lambda v: filter(self.varies, v.op.operands) if v.op else ())
        ops = [v.op for v in chain if v.op and not v.op.regions and v.op.effects() is PURE]
        return ops if len(ops) == len(chain) else None

    def _visit(self, op: Operation) -> None:
        if not isinstance(op, ControlFlow):
            for result in op.results:
                self._set(result, self._of_ordinary(op))
            return
        for edge in op.edges():
            for at, value in zip(edge.operands, edge.inputs, strict=True):
                self._set(value, 0 if self.step(op.operands[at]) == 0 else None)
        if isinstance(op, scf.ForOp):
            self._set(
                op.induction_variable, 0 if self.step(op.lower) == self.step(op.step) == 0 else None
            )
        if op.regions and self.diverges(op):
            for value in (*op.results, *(op.carried if isinstance(op, scf.ForOp) else ())):
                self._set(value, None)

    def _set(self, value: Value, step: int | None) -> None:
        if step != 0:
            self._steps[value] = step if self._steps.get(value, step) == step else None

    def _of_ordinary(self, op: Operation) -> int | None:
        steps = [self.step(operand) for operand in op.operands]
        known = [step for step in steps if step is not None]
        if len(known) < len(steps) or not any(known):
            return 0 if len(known) == len(steps) else None
        if op.results[0].type not in (INDEX, I64):
            return None
        if op.name in ("arith.addi", "arith.subi"):
            return known[0] + (known[1] if op.name == "arith.addi" else -known[1])
        if op.name == "arith.muli" and (factor := integer_of(op.operands[1])) is not None:
            return known[0] * factor if abs(known[0] * factor) < 2**31 else None
        return known[0] if op.name == "arith.index_cast" else None
