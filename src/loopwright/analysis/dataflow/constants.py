"""Constants and dead branches, and the forward analyses that build on them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import TypeAlias

from loopwright.analysis.dataflow.evaluate import evaluate
from loopwright.analysis.dataflow.forward import ForwardSolver
from loopwright.analysis.dataflow.solver import State
from loopwright.ir.attributes import Number
from loopwright.ir.core import Operation, Value
from loopwright.ir.interfaces import ControlFlow, Edge


class NoConstant(Enum):
    UNSEEN = "no value reaches it"
    VARYING = "several values may reach it"


Constant: TypeAlias = Number | NoConstant
_UNSEEN, _VARYING = NoConstant.UNSEEN, NoConstant.VARYING


class Constants(ForwardSolver[Constant]):
    """Sparse conditional constant propagation.

    Invariant: a value whose state is a `Number` has that value whenever it is computed.
    """

    bottom = _UNSEEN
    top = _VARYING

    def join(self, left: Constant, right: Constant) -> Constant:
        if left is _UNSEEN:
            return right
        return left if right is _UNSEEN or left == right else _VARYING

    def transfer(self, op: Operation, operands: Sequence[Constant]) -> Sequence[Constant]:
        numbers: list[Number | None] = []
        for state in operands:
            if state is _UNSEEN:
                return [_UNSEEN] * len(op.results)
            numbers.append(state if isinstance(state, Number) else None)
        return [evaluate(op, numbers) or _VARYING] * len(op.results)

    def taken_edges(self, op: ControlFlow) -> list[Edge]:
        constants: list[int | None] = [None] * len(op.operands)
        for position in op.steering_operands():
            if self[op.operands[position]] is _UNSEEN:
                return []
            constants[position] = self.integer(op.operands[position])
        return op.taken_edges(constants)

    def integer(self, value: Value) -> int | None:
        state = self[value]
        return state.value if isinstance(state, Number) and isinstance(state.value, int) else None


class ForwardAnalysis(ForwardSolver[State]):
    """The base of a forward analysis.

    Supply `bottom`, `top`, `join` and `transfer`. Dead branches are skipped.
    """

    def __init__(self, root: Operation, *, interprocedural: bool = True) -> None:
        super().__init__(root, interprocedural=interprocedural)
        self.constants = Constants(root, interprocedural=interprocedural).run()

    def taken_edges(self, op: ControlFlow) -> list[Edge]:
        return self.constants.taken_edges(op)
