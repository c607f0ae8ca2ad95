"""Turns counting `while` loops into `for` loops, and hand-kept counters into closed forms.

i = k = 0                        for i in range(n):
while i < n:                         b[2 * i] = a[i]
    b[k] = a[i]; i += 1; k += 2
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Loop
from loopwright.ir.patterns import mnemonic, operands_of
from loopwright.ir.types import INDEX
from loopwright.runtime.code import TOO_WIDE
from loopwright.transforms.scalar.fold.algebra import SWAPPED

#: For each test of a counter: the sign of its step, and how far beyond the bound a `range` stops.
_TESTS = {"slt": (1, 0), "sle": (1, 1), "sgt": (-1, 0), "sge": (-1, -1)}
_LARGEST_INDEX = 2**63 - 1
_SIGNS = {"addi": 1, "subi": -1}


def find_counters(module: ModuleOp, context: PassContext) -> None:
    for op in module.walk_post_order():
        loop = _while_as_for(op, context) if isinstance(op, scf.WhileOp) else op
        if isinstance(loop, scf.ForOp) and arith.integer_of(loop.step) == 1:
            for at in range(len(loop.inits)):
                _to_closed_form(loop, at)


def _invariant_ops(value: Value, loop: Loop) -> list[Operation] | None:
    """The pure operations that compute `value` in the loop; `None` if it is not invariant."""
    inside = post_order([value], lambda v: v.op.operands if v.op and loop.defines(v) else ())
    ops = [each.op for each in inside if loop.defines(each)]
    pure = [op for op in ops if op and not op.regions and op.effects() is PURE]
    return pure if len(pure) == len(ops) else None


def _hoist(value: Value, loop: Loop) -> None:
    for op in _invariant_ops(value, loop) or ():
        op.move_before(loop)


def _step_of(counter: Value, following: Value) -> tuple[int, Value] | None:
    """The sign and the size of what is added to the counter."""
    op = following.op
    if op is None or mnemonic(op) not in _SIGNS or counter.type != INDEX:
        return None
    return (_SIGNS[mnemonic(op)], op.operands[1]) if op.operands[0] is counter else None


def _while_as_for(loop: scf.WhileOp, context: PassContext) -> scf.ForOp | None:
    """Replace a `while` that only counts by a `for`, and return that."""
    going_on, *passed = loop.before.terminator.operands
    test, arguments = going_on.op, loop.before.arguments
    is_pure = all(op.effects() is PURE and not op.regions for op in list(loop.before)[:-1])
    if not (isinstance(test, arith.CompareOp) and test.predicate in _TESTS and is_pure):
        return None
    if not set(passed) <= set(arguments):
        return None
    left, right = test.operands
    for side, bound, order in (
        (left, right, test.predicate),
        (right, left, SWAPPED[test.predicate]),
    ):
        (counter,) = operands_of(side, "arith.index_cast") or (side,)
        if counter not in passed or _invariant_ops(bound, loop) is None:
            continue
        following = loop.after.terminator.operands[counter.index]
        found = _step_of(loop.after.arguments[passed.index(counter)], following)
        step = found[0] * (arith.integer_of(found[1]) or 0) if found else 0
        sign, beyond = _TESTS[order]
        if step * sign > 0:
            _hoist(bound, loop)
            b = Builder.before(loop)
            stop = b.convert(bound, INDEX)
            context.applied(loop.location, "the `while` only counts, so it is taken as a `for`")
            if not beyond:
                return _as_for(loop, counter, stop, step)[0]
            # Only a counter that is about to overflow gets to the very last integer.
            kept = (
                b.binary("minsi", stop, _LARGEST_INDEX - 1)
                if step > 0
                else b.binary("maxsi", stop, -_LARGEST_INDEX)
            )
            new, last = _as_for(loop, counter, b.add(kept, beyond), step)
            b = Builder.after(new)
            has_ended = b.compare("sgt" if step > 0 else "slt", last, stop)
            b.check(has_ended, TOO_WIDE, "the result does not fit in a 64-bit integer")
            return new
    return None


def _as_for(loop: scf.WhileOp, counter: Value, stop: Value, step: int) -> tuple[scf.ForOp, Value]:
    """Replace the loop. Returns the new one, and the counter's value after it."""
    b, start = Builder.before(loop), loop.operands[counter.index]
    passed = loop.before.terminator.operands[1:]
    others = [each for each in loop.before.arguments if each is not counter]

    def body(index: Value, carried: list[Value]) -> list[Value]:
        index.name = counter.name
        now = {counter: index if step == 1 else b.add(start, b.mul(index, step))}
        for old, new in zip(others, carried, strict=True):
            now[old], new.name = new, old.name
        for argument, given in zip(loop.after.arguments, passed, strict=True):
            argument.replace_uses(now[given])
        for op in loop.after.without_terminator():
            b.insert(op.detach())
        return [loop.after.terminator.operands[each.index] for each in others]

    inits = [loop.operands[each.index] for each in others]
    if step == 1:
        last, new = b.binary("maxsi", start, stop), b.for_(start, stop, body, inits)
    else:
        count = b.value("lw.range_length", (start, stop, b.constant(step)), INDEX)
        last, new = b.add(start, b.mul(count, step)), b.for_(0, count, body, inits)
    final = {counter: last} | dict(zip(others, new.results, strict=True))
    for old, given in zip(loop.results, passed, strict=True):
        final[given].name = old.name
    loop.replace_with([final[given] for given in passed])
    return new, last


def _to_closed_form(loop: scf.ForOp, at: int) -> None:
    """Replace carried value `at` by its closed form, if it has an invariant step.

    The addition must wrap, or be known not to overflow: the product then has the same bits.
    """
    counter, following = loop.carried[at], loop.yielded[at]
    found = _step_of(counter, following)
    if not found or following.op is None or following.op.effects() is not PURE:
        return
    sign, size = found
    if loop.lower.type != INDEX or _invariant_ops(size, loop) is None:
        return
    _hoist(size, loop)

    def after(b: Builder, count: Value) -> Value:
        return (b.add if sign > 0 else b.sub)(loop.inits[at], b.mul(count, size))

    b = Builder(loop.body, loop.body.first, loop.location)
    loop.body.terminator.set_operand(at, loop.inits[at])
    counter.replace_uses(after(b, b.sub(loop.induction_variable, loop.lower)))
    b = Builder.before(loop)
    loop.results[at].replace_uses(
        after(b, b.sub(b.binary("maxsi", loop.upper, loop.lower), loop.lower))
    )
