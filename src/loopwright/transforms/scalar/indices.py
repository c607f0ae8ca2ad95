"""Makes the bounds checks that remain cheap.

A loop whose bounds depend on data tests its counter's first and last value, and then runs a copy
without those checks. Any other check takes the wrapping of a negative index off the usual path:

    j = i + n if i < 0 else i          if not 0 <= i < n:      # one comparison, seldom true
    check 0 <= j < n                       i += n
                                           check 0 <= i < n
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.patterns import operands_of, unwrapped
from loopwright.ir.types import INDEX

#: The most operations of a loop that are worth having twice.
_SHORT_BODY = 120


@dataclass(frozen=True)
class _BoundsCheck:
    """A bounds check, which fails unless `0 <= wrapped < size`.

    `wrapped` is `index`, or `index + size` if that is negative.
    """

    check: Operation
    test: Operation
    index: Value
    wrapped: Value
    size: Value


def cheapen_checks(module: ModuleOp, context: PassContext) -> None:
    for loop in [op for op in module.walk() if isinstance(op, scf.ForOp)]:
        _check_ahead(loop)
    for bounds in _checks_in(module):
        if bounds.wrapped is not bounds.index and _is_checked_at_once(bounds):
            _branch(bounds)


def _checks_in(root: Operation) -> list[_BoundsCheck]:
    found = []
    for op in (each for each in root.walk() if isinstance(each, lw.CheckOp | lw.AbandonOp)):
        test, predicate = op.condition.op, "ult" if isinstance(op, lw.CheckOp) else "uge"
        if isinstance(test, arith.CompareOp) and (test.kind, test.predicate) == ("cmpi", predicate):
            wrapped, size = test.operands
            if size.type == INDEX:
                found.append(_BoundsCheck(op, test, unwrapped(wrapped), wrapped, size))
    return found


def _offsets(bounds: _BoundsCheck, loop: scf.ForOp) -> list[Value] | None:
    """What the index adds to the loop's counter, if neither that nor the size changes."""
    index, added = bounds.index, []
    while terms := operands_of(index, "arith.addi") or operands_of(index, "lw.checked_addi"):
        index, fixed = sorted(terms, key=loop.defines, reverse=True)
        added.append(fixed)
    is_steady = not any(map(loop.defines, [bounds.size, *added]))
    return added if is_steady and index is loop.induction_variable else None


def _check_ahead(loop: scf.ForOp) -> None:
    """Version the loop on a test of its first and last indices, with one copy free of checks."""
    ops = list(loop.body.walk())
    if len(ops) > _SHORT_BODY or any(isinstance(op, Loop) for op in ops):
        return
    if scf.PLAIN in loop.attributes or "unsignedCmp" in loop.attributes:
        return
    b, tests = Builder.before(loop), []
    for bounds in _checks_in(loop):
        if (added := _offsets(bounds, loop)) is not None:
            first, last = (reduce(b.add, added, end) for end in (loop.lower, b.sub(loop.upper, 1)))
            tests += [b.compare("ule", first, last), b.compare("ult", last, bounds.size)]
    if not tests:
        return
    checked, unchecked = loop.clone(), loop.clone()
    checked.attributes |= {scf.PLAIN: UNIT, scf.COLD: UNIT}
    choice = b.if_(
        b.negate(b.all_of(tests)),
        lambda: b.insert(checked).results,
        lambda: b.insert(unchecked).results,
    )
    choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "an index may be out of bounds"}
    for bounds in [each for each in _checks_in(unchecked) if _offsets(each, unchecked) is not None]:
        bounds.check.erase()
        if unchecked.defines(bounds.wrapped) and bounds.wrapped is not bounds.index:
            bounds.wrapped.replace_uses(bounds.index)
    loop.replace_with(choice.results)


def _is_checked_at_once(bounds: _BoundsCheck) -> bool:
    test = bounds.test
    is_adjacent = test.previous is bounds.wrapped.op and bounds.check.previous is test
    return is_adjacent and len(test.result.users) == 1


def _branch(bounds: _BoundsCheck) -> None:
    """Move the wrapping and the check into an unlikely branch."""
    wrapped, select = bounds.wrapped, bounds.wrapped.op
    assert select is not None
    b, index, uses = Builder.before(select), select.operands[2], wrapped.uses()
    choice = b.if_(b.compare("uge", index, bounds.size), lambda: [wrapped], lambda: [index])
    choice.attributes[scf.UNLIKELY] = UNIT
    for op in (select, bounds.test, bounds.check):
        op.move_before(choice.then_block.terminator)
    for user, position in uses:
        if user is not bounds.test and user is not bounds.check:
            user.set_operand(position, choice.result)
