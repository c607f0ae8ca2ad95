"""Analyses whose facts flow from results to operands."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from functools import cache

from loopwright.analysis.dataflow.constants import Constants
from loopwright.analysis.dataflow.linkage import Linkage
from loopwright.analysis.dataflow.solver import Solver, State
from loopwright.ir.core import Operation, Value
from loopwright.ir.interfaces import Call, ControlFlow, Loop, Return


class BackwardAnalysis(Solver[State]):
    """A sparse backward analysis: a forwarded operand joins the states of its receivers.

    Operands that are not forwarded go to the hooks, by position. Unless `prune` is false, code
    that constants show to be dead is not visited, and asks nothing of its operands.
    """

    #: The state of what is returned to callers that cannot be seen.
    exit_state: State

    def __init__(
        self, root: Operation, *, interprocedural: bool = True, prune: bool = True
    ) -> None:
        self.root = root
        ops = list(root.walk())
        self.linkage = Linkage(ops, interprocedural=interprocedural)
        if prune:
            executable = Constants(root, interprocedural=interprocedural).run().executable
            ops = [op for op in ops if op.parent in executable]
        super().__init__(ops[::-1])

    @abstractmethod
    def transfer(self, op: Operation) -> None:
        """Update the operands of an ordinary operation from its results."""

    @abstractmethod
    def branch_operand(self, op: ControlFlow, position: int) -> None:
        """Update an operand that steers control."""

    @abstractmethod
    def call_operand(self, call: Call, position: int) -> None:
        """Update an operand that reaches no parameter, or none whose uses can be seen."""

    def induction_variable(self, loop: Loop, variable: Value) -> None:
        """Update a loop's induction variable, or pass its state on."""

    def external_call(self, call: Call) -> None:
        for position in range(len(call.operands)):
            self.call_operand(call, position)

    def visit_control(self, op: ControlFlow) -> None:
        for edge in op.edges():
            self._absorb(op, edge.operands, edge.inputs)
        for position in op.steering_operands():
            self.branch_operand(op, position)
        if isinstance(op, Loop) and op.induction_variable is not None:
            self.induction_variable(op, op.induction_variable)

    def visit_return(self, op: Return) -> None:
        function = op.parent_op or op
        if self.linkage.has_unknown_callers(function):
            for operand in op.operands:
                self.update(operand, self.exit_state)
        for call in self.linkage.call_sites.get(function, ()):
            self._absorb(op, range(len(op.operands)), call.results)

    def visit_call(self, call: Call) -> None:
        callee = self.linkage.callees.get(call)
        if callee is None:
            self.external_call(call)
            return
        self._absorb(call, call.argument_positions, callee.parameters)
        for position in range(len(call.operands)):
            if position not in call.argument_positions:
                self.call_operand(call, position)

    def start(self) -> None:
        self.schedule(op for op in self.ops if op.operands or op.successors)

    def visit(self, op: Operation) -> None:
        kind: type = type(op)
        getattr(self, _visitor_name(kind))(op)

    def _absorb(self, op: Operation, positions: Iterable[int], inputs: Iterable[Value]) -> None:
        for position, value in zip(positions, inputs, strict=True):
            self.update(op.operands[position], self[value])


@cache
def _visitor_name(kind: type[Operation]) -> str:
    if issubclass(kind, ControlFlow):
        return "visit_control"
    if issubclass(kind, Call):
        return "visit_call"
    return "visit_return" if issubclass(kind, Return) else "transfer"
