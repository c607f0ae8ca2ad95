"""Simplifies latches: flags that a loop can only set, or only clear.

`best = 0.0`, then `best = max(best, a[i])`, needs one, to say whether `best` is still a Python
float. It has changed exactly if `best` has, so the loop need not carry it, and is a plain
reduction. Any other latch is spelled as one `or` or `and`, which is a reduction too.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from loopwright.analysis.context import PassContext
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import arith, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.patterns import number_of, operands_of
from loopwright.ir.types import I1
from loopwright.transforms.scalar.fold.algebra import NEGATED

_EXTREMES = {"sgt": "maxsi", "slt": "minsi", "ugt": "maxui", "ult": "minui", "ogt": "", "olt": ""}


@dataclass(frozen=True)
class _Latch:
    """A flag's update: the flag (or its negation), but `settled` once `event` is `trigger`."""

    is_negated: bool = False
    event: Value | None = None
    trigger: bool = True
    settled: bool = True

    def after(self, b: Builder, flag: Value, happened: Value) -> Value:
        if self.settled:
            return b.binary("ori", flag, happened)
        return b.binary("andi", flag, b.negate(happened))


def simplify_latches(module: ModuleOp, context: PassContext) -> None:
    gains: set[Value] = set()
    for loop in (op for op in module.walk_post_order() if isinstance(op, scf.ForOp)):
        for at in (at for at, flag in enumerate(loop.carried) if flag.type == I1):
            latch = _latch(loop.yielded[at], loop.carried[at])
            if latch and latch.event and not latch.is_negated:
                _simplify(loop, at, latch, gains)


def _latch(value: Value, flag: Value, depth: int = 5) -> _Latch | None:
    """Match `value` as an update of `flag`, through at most `depth` logical operations."""
    op = value.op
    if value is flag or op is None or not depth:
        return _Latch() if value is flag else None
    if (inner := _negated(value)) and (found := _latch(inner, flag, depth - 1)):
        return replace(found, is_negated=not found.is_negated, settled=not found.settled)
    for one, other in (
        (op.operands, op.operands[::-1]) if op.name in ("arith.ori", "arith.andi") else ()
    ):
        if (found := _latch(one, flag, depth - 1)) and not found.event:
            settled, event = op.name == "arith.ori", _negated(other)
            return _Latch(found.is_negated, event or other, settled != bool(event), settled)
    return None


def _negated(value: Value) -> Value | None:
    operands = operands_of(value, "arith.xori")
    return operands[0] if operands and number_of(operands[1]) == -1 else None


def _simplify(loop: scf.ForOp, at: int, latch: _Latch, gains: set[Value]) -> None:
    """Rewrite the latch that the loop carries at position `at`.

    `gains` are the tests of whether inner loops have improved on the extreme that they got.
    """
    assert latch.event is not None
    flag, end, b = loop.carried[at], loop.body.terminator, Builder.before(loop.body.terminator)
    found = _extreme(loop, latch, gains)
    if found is None:
        happened = latch.event if latch.trigger else b.negate(latch.event)
        end.set_operand(at, latch.after(b, flag, happened))
        return
    predicate, best = found
    end.set_operand(at, loop.inits[at])
    for b, old, now in (
        (Builder(loop.body, loop.body.first, loop.location), flag, loop.carried[best]),
        (Builder.after(loop), loop.results[at], loop.results[best]),
    ):
        gains.add(has_moved := b.compare(predicate, now, loop.inits[best]))
        old.replace_uses(latch.after(b, loop.inits[at], has_moved))


def _extreme(loop: scf.ForOp, latch: _Latch, gains: set[Value]) -> tuple[str, int] | None:
    """The test, and the position of the carried value, if the event is that this value improves."""
    test = latch.event.op if latch.event else None
    if not isinstance(test, arith.CompareOp) or test.operands[1] not in loop.carried:
        return None
    predicate = test.predicate if latch.trigger else NEGATED.get(test.predicate, "")
    (new, old), at = test.operands, loop.carried.index(test.operands[1])
    if predicate not in _EXTREMES:
        return None
    following = loop.yielded[at]
    is_picked = latch.trigger and operands_of(following, "arith.select") == (test.result, new, old)
    is_extreme = {*operands_of(following, f"arith.{_EXTREMES[predicate]}")} == {new, old}
    is_from_inside = latch.trigger and test.result in gains and following is new
    return (predicate, at) if is_picked or is_extreme or is_from_inside else None
