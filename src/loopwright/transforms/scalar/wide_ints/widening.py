"""Recomputes as long ints the 64-bit results that may overflow before they are reduced.

    p = checked(a * b)              p = long(a) * long(b)
    r = p % m                       r = short(p % long(m))

That is done for whatever meets a long int. Among short ones it is done only for products, so that
subscripts and counters stay as they are.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from loopwright.analysis.dataflow.ranges import Range, Ranges, exact, limits
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw
from loopwright.ir.interfaces import Loop, RegionBranch
from loopwright.ir.patterns import operands_of
from loopwright.ir.types import I128, INDEX, LONG
from loopwright.transforms.rewriting import defining_op

BITWISE = ("arith.andi", "arith.ori", "arith.xori")
REDUCING = ("arith.remsi", "arith.floordivsi", "arith.shrsi", "arith.andi")
#: A loop's counter times a factor this small is taken for a subscript, and raises if it overflows.
_SMALL_FACTOR = Range(-(2**16), 2**16)
#: So is a fixed int times one this small, as in `(i + 2 * n) % n`.
_TINY_FACTOR = Range(-16, 16)


class _Cause(IntEnum):
    """Why a value may overflow. `ROLLING` is a small multiple of no counter, as in a hash."""

    SUM = 0
    ROLLING = 1
    PRODUCT = 2


class _Overflow(NamedTuple):
    exact: Range
    cause: _Cause


def widen_overflows(root: Operation, ranges: Ranges) -> bool:
    """Run the pass, and return whether anything was widened."""
    return _Widener(ranges).run(list(root.walk()))


class _Widener:
    def __init__(self, ranges: Ranges) -> None:
        self._ranges = ranges
        self._overflows: dict[Value, _Overflow] = {}
        self._long: dict[Value, Value] = {}

    def run(self, ops: list[Operation]) -> bool:
        ops = [op for op in ops if len(op.results) == 1]
        for op in ops:
            if op.result.type == INDEX:
                self._consider(op)
        for op in reversed(ops):
            if op.name == "arith.index_cast" and op.result.type == LONG:
                if op.operands[0] in self._overflows:
                    _check_remainders(op.result)
                    op.replace_with([self._widened(op.operands[0])])
            elif self._reduces_product(op) or op.result in self._long:
                self._retire(op)
        return bool(self._long)

    def _consider(self, op: Operation) -> None:
        found = [self._overflows[v] for v in op.operands if v in self._overflows]
        passes_on = op.name in (*BITWISE, "arith.select") or self._reduces_product(op)
        if not (isinstance(op, lw.CheckedOp) or (found and passes_on)):
            return
        operands = [
            self._overflows[v].exact if v in self._overflows else self._ranges.of(v)
            for v in op.operands
        ]
        if not (result := exact(op, operands)).within(limits(INDEX)):
            cause = max([_own_cause(op, operands), *(each.cause for each in found)])
            self._overflows[op.result] = _Overflow(result, cause)

    def _reduces_product(self, op: Operation) -> bool:
        if op.name not in REDUCING:
            return False
        found = [self._overflows[v] for v in op.operands if v in self._overflows]
        least = _Cause.ROLLING if op.name == "arith.remsi" else _Cause.PRODUCT
        is_cheap = all(each.exact.within(limits(I128)) for each in found)
        return is_cheap and any(each.cause >= least for each in found)

    def _retire(self, op: Operation) -> None:
        """Delete `op`, unless it is still needed to raise for users that cannot take more bits."""
        users = list(op.result.users)
        if self._reduces_product(op):
            if users:
                long = self._widened(op.result)
                op.result.replace_uses(Builder.before(op).fitted(long, INDEX))
        elif all(isinstance(user, arith.CompareOp) for user in users):
            for user in users:
                b = Builder.before(user)
                user.set_operands([self._operand(b, value) for value in user.operands])
        else:
            return
        op.erase()

    def _widened(self, root: Value) -> Value:
        def inputs(value: Value) -> list[Value]:
            assert value.op is not None
            return [v for v in value.op.operands if v in self._overflows and v not in self._long]

        if root not in self._long:
            for value in post_order([root], inputs):
                assert value.op is not None
                self._long[value] = self._copy(value.op)
        return self._long[root]

    def _copy(self, op: Operation) -> Value:
        b = Builder.before(op)
        operands = [self._operand(b, v) if v.type == INDEX else v for v in op.operands]
        if op.name == "arith.shrsi" and (limited := operands_of(op.operands[1], "arith.minsi")):
            # The front end has limited the count to what a word can be shifted by.
            operands[1] = b.convert(limited[0], LONG)
        return b.value(op.name, operands, LONG, op.attributes)

    def _operand(self, b: Builder, value: Value) -> Value:
        return self._long.get(value) or b.convert(value, LONG)


def _check_remainders(divisor: Value) -> None:
    """A remainder by a short int is cut to a word, which it may not fit once that int is long."""
    remainders = [op for op in divisor.users if isinstance(op, lw.FloorModOp)]
    for remainder in (op.result for op in remainders if op.operands[1] is divisor):
        for cut in [op for op in remainder.users if op.name == "arith.index_cast"]:
            cut.replace_with([Builder.before(cut).fitted(remainder, INDEX)])


def _own_cause(op: Operation, operands: list[Range]) -> _Cause:
    if op.name == "lw.checked_shli":
        return _Cause.PRODUCT
    if op.name != "lw.checked_muli":
        return _Cause.SUM
    if not any(factor.within(_SMALL_FACTOR) for factor in operands):
        return _Cause.PRODUCT
    return _Cause.SUM if _is_subscript(op.result, operands) else _Cause.ROLLING


def _is_subscript(product: Value, factors: list[Range]) -> bool:
    """Whether a small multiple looks like a subscript rather than a step of a hash.

    It never does if it depends on a merged value other than a loop's counter.
    """

    def terms(value: Value) -> tuple[Value, ...]:
        return value.op.operands if value.op and not value.op.regions else ()

    merged = [v for v in post_order([product], terms) if isinstance(defining_op(v), RegionBranch)]
    loops = (defining_op(value) for value in merged)
    counters = {loop.induction_variable for loop in loops if isinstance(loop, Loop)}
    is_small = merged or any(factor.within(_TINY_FACTOR) for factor in factors)
    return bool(is_small) and counters.issuperset(merged)
