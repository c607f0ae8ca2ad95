"""For each value, the labels of the stores, branches and calls into which it may flow."""

from __future__ import annotations

from loopwright.analysis.dataflow.backward import BackwardAnalysis
from loopwright.analysis.dataflow.linkage import Linkage
from loopwright.ir.core import Operation
from loopwright.ir.interfaces import Access, Call, ControlFlow, Return


class WrittenTo(BackwardAnalysis[frozenset[str]]):
    """MLIR's written-to analysis.

    A store's label is its `tag_name`, and goes to the stored value alone.
    """

    bottom = exit_state = frozenset[str]()

    def __init__(
        self, root: Operation, *, interprocedural: bool = True, assume_func_writes: bool = False
    ) -> None:
        super().__init__(root, interprocedural=interprocedural)
        self._assume_func_writes = assume_func_writes

    def join(self, left: frozenset[str], right: frozenset[str]) -> frozenset[str]:
        return left | right

    def transfer(self, op: Operation) -> None:
        if isinstance(op, Access) and op.effects().writes:
            if isinstance(label := op.attributes.get("tag_name"), str):
                self.update(op.operands[0], frozenset([label]))
            return
        for result in op.results:
            for operand in op.operands:
                self.update(operand, self[result])

    def branch_operand(self, op: ControlFlow, position: int) -> None:
        self.update(op.operands[position], frozenset([f"brancharg{position}"]))

    def call_operand(self, call: Call, position: int) -> None:
        self.update(call.operands[position], frozenset([f"callarg{position}"]))

    def external_call(self, call: Call) -> None:
        if not self._assume_func_writes:
            super().external_call(call)
            return
        label = call.attributes.get("tag_name")
        for operand in call.operands:
            self.update(operand, frozenset([label if isinstance(label, str) else call.name]))


class UpstreamWrittenTo(WrittenTo):
    """MLIR's test pass, which loses labels at the return of a function with unknown callers.

    At that of any other function it follows the calls, `interprocedural` or not.
    """

    def start(self) -> None:
        self._whole = Linkage(list(self.root.walk()))
        super().start()

    def visit_return(self, op: Return) -> None:
        function = op.parent_op or op
        if not self._whole.has_unknown_callers(function):
            for call in self._whole.call_sites.get(function, ()):
                self._absorb(op, range(len(op.operands)), call.results)
