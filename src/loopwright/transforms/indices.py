"""Takes the wrapping of a negative index off the usual path through a bounds check that remains.

j = i + n if i < 0 else i          if not 0 <= i < n:      # one comparison, seldom true
check 0 <= j < n                       i += n
                                       check 0 <= i < n
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.transforms.fold.algebra import operands_of


def branch_on_negative_indices(module: ModuleOp, context: PassContext) -> None:
    for check in [op for op in module.walk() if isinstance(op, lw.CheckOp)]:
        test = check.condition.op
        if isinstance(test, arith.CompareOp) and test.kind == "cmpi" and test.predicate == "ult":
            wrapped, size = test.operands
            if _is_wrapped(wrapped) and _is_checked_at_once(wrapped, test, check):
                _branch(check, test, wrapped, size)


def _is_wrapped(value: Value) -> bool:
    sign, _, index = operands_of(value, "arith.select") or (None, None, None)
    test = sign and sign.op
    if not isinstance(test, arith.CompareOp) or test.predicate != "slt":
        return False
    return test.operands[0] is index and arith.integer_of(test.operands[1]) == 0


def _is_checked_at_once(wrapped: Value, test: Operation, check: Operation) -> bool:
    return test.previous is wrapped.op and check.previous is test and len(test.result.users) == 1


def _branch(check: lw.CheckOp, test: Operation, wrapped: Value, size: Value) -> None:
    select = wrapped.op
    assert select is not None
    b, index, uses = Builder.before(select), select.operands[2], wrapped.uses()
    choice = b.if_(b.compare("uge", index, size), lambda: [wrapped], lambda: [index])
    choice.attributes[scf.UNLIKELY] = UNIT
    for op in (select, test, check):
        op.move_before(choice.then_block.terminator)
    for user, position in uses:
        if user is not test and user is not check:
            user.set_operand(position, choice.result)
