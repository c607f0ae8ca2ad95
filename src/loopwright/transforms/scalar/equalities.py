"""Uses what assertions, `==` branches and shape checks say, in the code that they dominate.

    assert a == b            assert a == b
    if b == 3:               if a == 3:
        y = a + 1                y = 3 + 1

A constant is preferred, and then the value that is defined first.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.derivatives import RequestOp
from loopwright.ir.interfaces import Function
from loopwright.ir.types import I1
from loopwright.transforms.scalar.scoped_walk import (
    ScopedWalk,
    defined_functions,
    implied_conditions,
)

_SAYS_EQUAL = {("eq", True), ("ne", False), ("oeq", True), ("une", False)}


def propagate_equalities(module: ModuleOp, context: PassContext) -> None:
    # A float that equals a constant at one point still has a derivative there, so it must stay.
    has_requests = any(isinstance(op, RequestOp) for op in module.walk())
    for function in defined_functions(module):
        _Propagator(function, not has_requests).run()


class _Propagator(ScopedWalk):
    def __init__(self, function: Function, replaces_floats: bool) -> None:
        super().__init__(function)
        self._replaces_floats = replaces_floats
        self._better: dict[Value, Value] = {}
        self._rank: dict[Value, int] = {}

    def enter(self, block: Block) -> None:
        self._number(block.arguments)

    def visit(self, op: Operation) -> Sequence[Operation]:
        self._number(op.results)
        if any(map(self._better.__contains__, op.operands)):
            op.set_operands(map(self._best, op.operands))
        return ()

    def assume(self, condition: Value, truth: bool, cause: Operation) -> None:
        for value, holds in implied_conditions(condition, truth):
            test = value.op
            if not isinstance(test, arith.CompareOp) or value.type != I1:
                continue
            if (test.predicate, holds) in _SAYS_EQUAL:
                first, second = sorted(map(self._best, test.operands), key=self._preference)
                number, other = arith.constant_of(first), arith.constant_of(second)
                if other is not None and number != other:
                    cause.set_operand(0, Builder.before(cause).boolean(not truth))
                elif first is not second and (
                    test.kind == "cmpi" or (self._replaces_floats and _is_unique(number))
                ):
                    self.learn(self._better, second, first)

    def _number(self, values: Sequence[Value]) -> None:
        for value in values:
            self._rank[value] = len(self._rank)

    def _preference(self, value: Value) -> tuple[bool, int]:
        return arith.constant_of(value) is None, self._rank.get(value, 0)

    def _best(self, value: Value) -> Value:
        while value in self._better:
            value = self._better[value]
        return value


def _is_unique(number: float | None) -> bool:
    """Whether only this very float equals it: `0.0 == -0.0`."""
    return bool(number) and not math.isnan(number or 0)
