"""Which calls reach which functions, and which functions may be entered in other ways."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.ir.attributes import Attribute, SymbolRef
from loopwright.ir.core import Operation
from loopwright.ir.dialects.tasks import ForkOp
from loopwright.ir.interfaces import Call, Function, Return


class Linkage:
    """The call sites and callees that the data-flow solver may follow.

    Without `interprocedural`, all callees are external and all callers unknown.
    """

    def __init__(self, ops: Sequence[Operation], *, interprocedural: bool = True) -> None:
        functions = [op for op in ops if op.IS_ISOLATED and isinstance(op, Function)]
        self._symbols = {(function.parent_op, function.symbol): function for function in functions}
        #: For each call that hands its arguments to a known body, that function.
        self.callees: dict[Operation, Function] = {}
        self.call_sites: dict[Operation, list[Operation]] = {function: [] for function in functions}
        self._open: set[Operation] = {
            f for f in functions if f.is_public or f is ops[0] or not interprocedural
        }
        if interprocedural and functions:
            for op in ops:
                if op.attributes:
                    self._link(op)

    def has_unknown_callers(self, function: Operation) -> bool:
        """Whether it is public, or its address is taken."""
        return function in self._open

    def referenced(self, op: Operation) -> Iterator[Function]:
        """The functions that the attributes of `op` name."""
        pending: list[Attribute] = list(op.attributes.values())
        while pending:
            attribute = pending.pop()
            if isinstance(attribute, SymbolRef):
                keys = ((scope, attribute.name) for scope in op.ancestors())
                if key := next((key for key in keys if key in self._symbols), None):
                    yield self._symbols[key]
            elif isinstance(attribute, tuple):
                pending.extend(attribute)
            elif isinstance(attribute, dict):
                pending.extend(attribute.values())

    def _link(self, op: Operation) -> None:
        for function in self.referenced(op):
            if not _calls_directly(op, function):
                self._open.add(function)
            elif not function.is_external:
                self.callees[op] = function
                self.call_sites[function].append(op)


def returns_of(function: Operation) -> list[Operation]:
    lasts = (block.last for block in function.regions[0].blocks)
    return [op for op in lasts if isinstance(op, Return)]


def _calls_directly(op: Operation, function: Function) -> bool:
    """Whether `op` passes its operands to `function`. A fork does not: it passes task numbers."""
    return isinstance(op, Call) and op.callee == function.symbol and not isinstance(op, ForkOp)
