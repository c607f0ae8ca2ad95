"""The values from which each value is computed, directly and transitively.

With `control`, a value also depends on the conditions under which it is computed, and a merged
value on those that choose the way by which it arrives.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from loopwright.analysis.control_dependence import ControlDependence
from loopwright.analysis.dataflow.linkage import Linkage, returns_of
from loopwright.analysis.dataflow.solver import Solver
from loopwright.analysis.orders import post_order
from loopwright.ir.core import LimitError, Operation, Value
from loopwright.ir.interfaces import Branch, Call, ControlFlow, Loop

#: How many dependencies the solver may pass along: this many, and some more for each operation.
BUDGET, BUDGET_PER_OPERATION = 5_000_000, 200


class Inputs:
    """The graph of direct value dependencies.

    `direct[value]` lists what a value is computed from. `made_by[op]` lists what `op` feeds.
    """

    def __init__(
        self, root: Operation, *, control: bool = False, interprocedural: bool = True
    ) -> None:
        self.ops = list(root.walk())
        self.direct: dict[Value, list[Value]] = defaultdict(list)
        self.made_by: dict[Operation, list[Value]] = defaultdict(list)
        self._control = ControlDependence() if control else None
        linkage = Linkage(self.ops, interprocedural=interprocedural)
        for op in self.ops:
            for value, inputs in self._edges(op, linkage):
                self.direct[value] += inputs
                self.made_by[op].append(value)

    def conditions_of(self, op: Operation) -> list[Value]:
        """The conditions that decide whether `op` runs; none without `control`."""
        return self._control.of(op.block) if self._control and op.parent else []

    def closure(self, values: Iterable[Value]) -> list[Value]:
        """These and all that they depend on, in time linear in the program."""
        return post_order(values, lambda value: self.direct.get(value, ()))

    def _edges(self, op: Operation, linkage: Linkage) -> Iterator[tuple[Value, list[Value]]]:
        around = self.conditions_of(op)
        if isinstance(op, ControlFlow):
            own = [op.operands[at] for at in op.steering_operands()] if self._control else []
            is_choice = not isinstance(op, Branch) or len(op.successors) > 1
            for edge in op.edges():
                for at, value in zip(edge.operands, edge.inputs, strict=True):
                    yield value, [op.operands[at], *around, *(own if is_choice else ())]
            if isinstance(op, Loop) and op.induction_variable:
                yield op.induction_variable, [*op.induction_inputs, *around, *own]
        elif isinstance(op, Call) and (callee := linkage.callees.get(op)):
            for at, parameter in zip(op.argument_positions, callee.parameters, strict=True):
                yield parameter, [op.operands[at], *around]
            for end in returns_of(callee):
                for result, value in zip(op.results, end.operands, strict=True):
                    yield result, [value, *around, *self.conditions_of(end)]
        else:
            inner = [v for r in op.regions for b in r.blocks if b.last for v in b.last.operands]
            for result in op.results:
                yield result, [*op.operands, *inner, *around]


class Dependencies(Solver[frozenset[Value]]):
    """Every value's transitive dependencies. For one value, `Inputs.closure` is quicker."""

    bottom: frozenset[Value] = frozenset()

    def __init__(self, root: Operation, *, control: bool = False) -> None:
        self._inputs = Inputs(root, control=control)
        self._budget = BUDGET + BUDGET_PER_OPERATION * len(self._inputs.ops)
        super().__init__(self._inputs.ops)

    def of(self, value: Value) -> frozenset[Value]:
        return self[value] - {value}

    def join(self, left: frozenset[Value], right: frozenset[Value]) -> frozenset[Value]:
        return left | right

    def start(self) -> None:
        self.schedule(self._inputs.made_by)

    def visit(self, op: Operation) -> None:
        for value in self._inputs.made_by[op]:
            direct = self._inputs.direct[value]
            inherited = [self[each] for each in direct]
            self._budget -= len(direct) + sum(map(len, inherited))
            if self._budget < 0:
                raise LimitError(op, f"takes the dependencies past the limit of {BUDGET:,}")
            self.update(value, frozenset(direct).union(*inherited))
