"""Analyses whose facts flow from operands to results, through executable code only."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from loopwright.analysis.dataflow.linkage import Linkage, returns_of
from loopwright.analysis.dataflow.solver import Solver, State
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.interfaces import Call, ControlFlow, Edge, Function, Loop, Return


class ForwardSolver(Solver[State]):
    """Finds states and executable blocks together, as in Wegman and Zadeck's SCCP (1991).

    A value that is never computed stays at `bottom`. `top` is the state of which nothing is known.
    """

    top: State

    def __init__(self, root: Operation, *, interprocedural: bool = True) -> None:
        super().__init__(list(root.walk()))
        self.linkage = Linkage(self.ops, interprocedural=interprocedural)
        self.executable: set[Block] = set()

    @abstractmethod
    def transfer(self, op: Operation, operands: Sequence[State]) -> Sequence[State]:
        """The states of an ordinary operation's results. They must rise with the operands'."""

    @abstractmethod
    def taken_edges(self, op: ControlFlow) -> list[Edge]:
        """The edges along which control is known, so far, to be able to leave."""

    def induction_state(self, loop: Loop) -> State:
        return self.top

    def arrive(self, value: Value, state: State, source: Operation) -> None:
        """`source` hands a value in this state to a block argument, parameter or result."""
        self.update(value, state)

    def start(self) -> None:
        self.schedule(self.ops[:1])

    def visit(self, op: Operation) -> None:
        kind: type = type(op)
        _visitor(kind)(self, op)

    def _enter(self, block: Block, unknown: Iterable[Value] = ()) -> None:
        for value in unknown:
            self.update(value, self.top)
        if block not in self.executable:
            self.executable.add(block)
            self.schedule(block)

    def _forward_operands(
        self, source: Operation, positions: Iterable[int], inputs: Iterable[Value]
    ) -> None:
        for position, value in zip(positions, inputs, strict=True):
            self.arrive(value, self[source.operands[position]], source)

    def _visit_ordinary(self, op: Operation) -> None:
        if op.regions or op.successors:
            entries = [region.entry for region in op.regions if region.blocks]
            for block in entries + op.successors:
                self._enter(block, block.arguments)
        if not op.results:
            return
        states = self.transfer(op, [self[operand] for operand in op.operands])
        for result, state in zip(op.results, states, strict=True):
            self.update(result, state)
            assert self.states.get(result, self.bottom) == state, (
                f"{type(self).__name__}.transfer is not monotone: "
                f"{result!r} fell from {self.states[result]!r} to {state!r}"
            )

    def _visit_control(self, op: ControlFlow) -> None:
        if isinstance(op, Loop) and op.induction_variable is not None:
            self.update(op.induction_variable, self.induction_state(op))
        for edge in self.taken_edges(op):
            self._forward_operands(op, edge.operands, edge.inputs)
            if edge.target is not None:
                self._enter(edge.target)

    def _visit_function(self, function: Function) -> None:
        if not function.is_external and self.linkage.has_unknown_callers(function):
            self._enter(function.regions[0].entry, function.parameters)

    def _visit_call(self, call: Call) -> None:
        callee = self.linkage.callees.get(call)
        if callee is None:
            for result in call.results:
                self.update(result, self.top)
            return
        self._forward_operands(call, call.argument_positions, callee.parameters)
        self._enter(callee.regions[0].entry)
        for op in returns_of(callee):
            if op.block in self.executable:
                self._forward_operands(op, range(len(op.operands)), call.results)

    def _visit_return(self, op: Return) -> None:
        sites = self.linkage.call_sites.get(op.parent_op or op, ())
        self.schedule(call for call in sites if call.block in self.executable)


@cache
def _visitor(kind: type[Operation]) -> Callable[..., None]:
    if issubclass(kind, ControlFlow):
        return ForwardSolver._visit_control
    if issubclass(kind, Function):
        return ForwardSolver._visit_function
    if issubclass(kind, Call):
        return ForwardSolver._visit_call
    return (
        ForwardSolver._visit_return if issubclass(kind, Return) else ForwardSolver._visit_ordinary
    )
