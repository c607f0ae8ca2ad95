"""Keeps Python's answer where a product leaves 64 bits but the result does not.

(h * k + 1) & mask      only the low bits matter, so the arithmetic wraps
a * b % m               the product gets 128 bits
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.demanded_bits import ALL, DemandedBits
from loopwright.analysis.dataflow.ranges import Range, Ranges, exact, limits
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import I128, INDEX

_NARROWING = ("arith.remsi", "arith.floordivsi", "arith.shrsi", "arith.andi")
#: A product with a factor this small is taken for a subscript, and left to raise if it overflows.
_SMALL_FACTOR = Range(-(2**16), 2**16)
_OVERFLOW = "the result does not fit in a 64-bit integer"


def widen_integers(module: ModuleOp, context: PassContext) -> None:
    checked = [op for op in module.walk() if isinstance(op, lw.CheckedOp)]
    if not any(user.name in _NARROWING for op in checked for user in op.result.users):
        return
    ranges = Ranges(module).run()
    demanded = DemandedBits(module, ranges).run()
    wrapping = [op for op in checked if demanded[op.result] < ALL]
    for op in wrapping:
        _wrap(op)
    _Widener([op for op in checked if op.parent], Ranges(module).run()).run()


def _wrap(op: lw.CheckedOp) -> None:
    b = Builder.before(op)
    result = b.value(op.unchecked, op.operands, INDEX)
    if op.unchecked == "arith.shli":
        result = b.select(b.compare("ult", op.operands[1], 64), result, 0)
    op.replace_with([result])


class _Widener:
    def __init__(self, checked: list[lw.CheckedOp], ranges: Ranges) -> None:
        self._checked, self._ranges = checked, ranges
        self._exact: dict[Value, Range] = {}
        self._wide: dict[Value, Value] = {}

    def run(self) -> None:
        for op in self._checked:
            self._consider(op)
        kept = dict(self._exact)
        for op in reversed(self._checked):
            users = op.result.users
            narrows = any(u.name in _NARROWING or u.results[0] in kept for u in users if u.results)
            if op.result in kept and not narrows:
                del kept[op.result]
        chosen = [op for op in self._checked if op.result in kept]
        for op in chosen:
            b = Builder.before(op)
            operands = [self._widened(b, operand) for operand in op.operands]
            self._wide[op.result] = b.value(op.unchecked, operands, I128)
        for op in reversed(chosen):
            self._replace(op)

    def _consider(self, op: lw.CheckedOp) -> None:
        operands = [self._exact.get(v) or self._ranges.of(v) for v in op.operands]
        result = exact(op, operands)
        is_product = op.unchecked == "arith.shli" or (
            op.unchecked == "arith.muli" and not any(x.within(_SMALL_FACTOR) for x in operands)
        )
        grows = is_product or any(operand in self._exact for operand in op.operands)
        if grows and result.within(limits(I128)) and not result.within(limits(INDEX)):
            self._exact[op.result] = result

    def _widened(self, b: Builder, value: Value) -> Value:
        return self._wide.get(value) or b.convert(value, I128)

    def _replace(self, op: lw.CheckedOp) -> None:
        """Its users that are not wide themselves get a result that is checked to fit."""
        for user in list(op.result.users):
            b = Builder.before(user)
            if user.name in _NARROWING:
                user.replace_with([self._narrowed(b, user)])
            elif isinstance(user, arith.CompareOp):
                operands = [self._widened(b, operand) for operand in user.operands]
                user.replace_with([b.compare(user.predicate, *operands)])
        if op.result.users:
            op.result.replace_uses(_fitted(Builder.before(op), self._wide[op.result]))
        op.erase()

    def _narrowed(self, b: Builder, user: Operation) -> Value:
        left, right = (self._widened(b, operand) for operand in user.operands)
        if user.name not in ("arith.remsi", "arith.floordivsi"):
            return _fitted(b, b.value(user.name, (left, right), I128))
        # Dividing 128 bits is slow, and seldom needed.
        short = [b.convert(side, INDEX) for side in (left, right)]
        is_long = b.any_of([b.negate(_fits(b, side)) for side in (left, right)])
        choice = b.if_(
            is_long,
            lambda: [_fitted(b, b.value(user.name, (left, right), I128))],
            lambda: [b.value(user.name, short, INDEX)],
        )
        choice.attributes[scf.UNLIKELY] = UNIT
        return choice.result


def _fits(b: Builder, wide: Value) -> Value:
    return b.compare("eq", b.convert(b.convert(wide, INDEX), I128), wide)


def _fitted(b: Builder, wide: Value) -> Value:
    b.check(_fits(b, wide), "OverflowError", _OVERFLOW)
    return b.convert(wide, INDEX)
