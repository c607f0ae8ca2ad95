"""What a user's variable depends on, through arrays too.

A load depends on the stores to its array that may come before it. Different parameters are taken
to be different memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from loopwright.analysis.aliases import arrays_in
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.effects import EffectAnalysis
from loopwright.analysis.orders import post_order
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import lw
from loopwright.ir.interfaces import Loop
from loopwright.ir.program import Program


class Slices:
    """Backward program slices of the entry function.

    `program` has an `lw.variable` for each variable at each return.
    """

    def __init__(self, program: Program, *, control: bool) -> None:
        self._entry = program.entry
        self._inputs = Inputs(program.entry, control=control, interprocedural=False)
        self._effects = EffectAnalysis(program.module)
        self._rank = {op: rank for rank, op in enumerate(self._inputs.ops)}
        self._writers: dict[Value, list[Operation]] = defaultdict(list)
        self.variables: dict[str, list[Value]] = defaultdict(list)
        for op in self._inputs.ops:
            if isinstance(op, lw.VariableOp):
                self.variables[str(op.attributes["name"])] += op.operands
            elif not op.regions:
                for root in self._effects.of(op).writes.roots:
                    self._writers[root].append(op)

    def of(self, variable: str | None) -> list[Value | Operation]:
        """The values and stores behind a variable's final value, or behind the result."""
        values = self.variables[variable] if variable else self._entry.entry.terminator.operands
        roots = [root for array in arrays_in(values) for root in self._effects.aliases.roots(array)]
        stores = [op for root in roots for op in self._writers[root]]
        start: list[Value | Operation] = [*values, *stores]
        return post_order(start, self._direct)

    def parameters(self, variable: str | None) -> set[str]:
        found = set(self.of(variable))
        return {value.name for value in self._entry.parameters if value in found and value.name}

    def _direct(self, node: Value | Operation) -> Iterable[Value | Operation]:
        if isinstance(node, Operation):
            return [*node.operands, *self._inputs.conditions_of(node), *self._reaching(node)]
        stores = self._reaching(node.op) if node.op and not node.op.regions else []
        return [*self._inputs.direct.get(node, ()), *stores]

    def _reaching(self, reader: Operation) -> list[Operation]:
        loops = [op for op in reader.ancestors() if isinstance(op, Loop)]
        return [
            store
            for root in self._effects.of(reader).reads.roots
            for store in self._writers[root]
            if self._rank[store] < self._rank[reader] or (loops and loops[-1] in store.ancestors())
        ]
