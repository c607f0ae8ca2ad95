"""Values that a loop carries and updates in a way whose order does not matter."""

from __future__ import annotations

import math

from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, scf
from loopwright.ir.types import IntegerType, Type

#: `x if x > best else best`, as Python's `max` and `min` do it: of equal values, the first stays.
_FIRST_WINS = ("ogt", "olt", "sgt", "slt")


def reduction_of(loop: scf.ForOp, position: int, fastmath: bool) -> str:
    """The one operation that updates a carried value, if the loop does nothing else with it."""
    kinds: set[str] = set()
    web, merges = [loop.carried[position]], []
    for value in web:
        for user, at in value.uses():
            if user is loop.body.terminator and at == position:
                continue
            kind, reached = _reduction_step(user, at)
            if reached is None:
                return ""
            kinds.update(filter(None, [kind]))
            merges += [] if kind else [(user, reached)]
            web += [each for each in reached if each not in web]
    inside = set(web)
    updates = [v.op for v in web if isinstance(v.op, arith.BinaryOp)]
    is_closed = all(
        source in inside for _, reached in merges for v in reached for source in _sources(v)
    )
    is_single = all(sum(operand in inside for operand in op.operands) == 1 for op in updates)
    if len(kinds) != 1 or not (is_closed and is_single) or loop.yielded[position] not in inside:
        return ""
    (kind,) = kinds
    may_reassociate = fastmath or not {scf.PAIRWISE, scf.UNORDERED}.isdisjoint(loop.attributes)
    is_exact = kind in arith.ASSOCIATIVE or kind in _FIRST_WINS
    return kind if is_exact or (may_reassociate and kind in ("addf", "mulf")) else ""


def _reduction_step(user: Operation, at: int) -> tuple[str, list[Value] | None]:
    """What an operation does to a partial result, and the partial results that it gives."""
    parent = user.parent_op
    if isinstance(user, arith.BinaryOp):
        is_sum = user.kind in ("subi", "subf") and at == 0
        return (f"add{user.kind[-1]}" if is_sum else user.kind), user.results
    if isinstance(user, arith.CompareOp):
        picks = len(user.result.users) == 1 and _is_min_or_max(next(iter(user.result.users)))
        return user.predicate, [] if picks and at == 1 else None
    if isinstance(user, arith.SelectOp) and at:
        test = user.operands[0].op
        if isinstance(test, arith.CompareOp) and _is_min_or_max(user):
            return test.predicate, user.results if at == 2 else None
        return "", user.results
    if isinstance(user, scf.ForOp) and at >= 3:
        return "", [user.carried[at - 3], user.results[at - 3]]
    if isinstance(user, scf.YieldOp) and isinstance(parent, scf.IfOp):
        return "", [parent.results[at]]
    if isinstance(user, scf.YieldOp) and isinstance(parent, scf.ForOp):
        return "", [parent.carried[at], parent.results[at]]
    return "", None


def _is_min_or_max(op: Operation) -> bool:
    """Whether it is the select of one of the `_FIRST_WINS` forms."""
    test = op.operands[0].op if isinstance(op, arith.SelectOp) else None
    is_order = isinstance(test, arith.CompareOp) and test.predicate in _FIRST_WINS
    return test is not None and is_order and test.operands == op.operands[1:]


def _sources(merged: Value) -> list[Value]:
    """The values that a loop, a branch or a select merges into this one."""
    op = merged.op or merged.block.parent_op
    if isinstance(op, scf.ForOp):
        at = merged.index - (merged.op is None)
        return [op.inits[at], op.yielded[at]]
    assert op is not None
    if isinstance(op, arith.SelectOp):
        return list(op.operands[1:])
    return [region.entry.terminator.operands[merged.index] for region in op.regions]


def identity(b: Builder, kind: str, type_: Type) -> Value:
    """The neutral element of a reduction."""
    half = 1 << (type_.width - 1) if isinstance(type_, IntegerType) else 0
    numbers = {
        "addf": -0.0,
        "mulf": 1,
        "muli": 1,
        "andi": -1,
        "minui": -1,
        "minsi": half - 1,
        "slt": half - 1,
        "maxsi": -half,
        "sgt": -half,
        "minimumf": math.inf,
        "olt": math.inf,
        "maximumf": -math.inf,
        "ogt": -math.inf,
    }
    return b.constant(numbers.get(kind, 0), type_)


def combine(b: Builder, kind: str, earlier: Value, later: Value) -> Value:
    if kind in _FIRST_WINS:
        return b.select(b.compare(kind, later, earlier), later, earlier)
    return b.binary(kind, earlier, later)


def ties_are_alike(update: Value) -> bool:
    """Whether this is Python's `max` or `min` of floats whose terms are never a negative zero.

    Equal terms then have the same bits, so it does not matter which of them comes first.
    """
    op = update.op
    return op is not None and _is_min_or_max(op) and _is_never_negative(op.operands[1], depth=6)


def _is_never_negative(value: Value, depth: int) -> bool:
    op = value.op
    if op is None or not depth:
        return False
    if op.name == "math.absf" or (op.name == "arith.mulf" and op.operands[0] is op.operands[1]):
        return True
    keeps = op.name in ("arith.addf", "arith.extf", "math.sqrt")
    return keeps and all(_is_never_negative(operand, depth - 1) for operand in op.operands)
