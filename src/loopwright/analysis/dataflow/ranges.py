"""For each integer, an interval that holds it. Values are signed, but an `i1` is 0 or 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from loopwright.analysis.dataflow.forward import ForwardSolver
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, memref
from loopwright.ir.interfaces import ControlFlow, Edge, Loop
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1, INDEX, LONG, FloatType, IntegerType, MemRefType, Type, byte_size


class Range(NamedTuple):
    low: int
    high: int

    def within(self, other: Range) -> bool:
        return other.low <= self.low and self.high <= other.high

    @property
    def magnitude_bits(self) -> int:
        """The most bits that a member has besides its sign, in two's complement."""
        return max((~end if end < 0 else end).bit_length() for end in self)


NOTHING = Range(1 << 512, -(1 << 512))
ANYTHING = Range(-(1 << 512), 1 << 512)
#: A merged value that grows more often than this is widened to a threshold, or its type's end.
_WIDENING_DELAY = 3
_WIDENING_THRESHOLDS = (-(2**127), -(2**63), 2**63 - 1, 2**64 - 1, 2**127 - 1, 2**128 - 1)
_SHIFT_COUNTS = Range(0, LONG.width - 1)
#: Besides checked operations, these get more bits where an operand does.
_WIDEN_WITH_OPERANDS = frozenset(
    f"arith.{kind}" for kind in ("andi", "ori", "xori", "select", "remsi", "floordivsi", "shrsi")
)


def limits(type_: Type) -> Range:
    if not isinstance(type_, IntegerType):
        return ANYTHING
    half = 1 << (type_.width - 1)
    return Range(0, 1) if type_ == I1 else Range(-half, half - 1)


def _clamped(x: Range, bounds: Range) -> Range:
    return Range(*(min(max(end, bounds.low), bounds.high) for end in x))


def _corners(function: Callable[[int, int], int], x: Range, y: Range) -> Range:
    values = [function(a, b) for a in x for b in y]
    return Range(min(values), max(values))


def _bitwise_and(x: Range, y: Range) -> Range:
    highs = [side.high for side in (x, y) if side.low >= 0]
    return Range(0, min(highs)) if highs else _bitwise_or(x, y)


def _bitwise_or(x: Range, y: Range) -> Range:
    size = 1 << max(x.magnitude_bits, y.magnitude_bits)
    return Range(0 if min(x.low, y.low) >= 0 else -size, size - 1)


def _remainder(x: Range, y: Range) -> Range:
    most = max(abs(y.low), abs(y.high), 1) - 1
    return Range(max(-most, min(x.low, 0)), min(most, max(x.high, 0)))


def _quotient(x: Range, y: Range) -> Range:
    if y.low >= 0:
        return _corners(int.__floordiv__, x, Range(max(y.low, 1), max(y.high, 1)))
    most = max(abs(x.low), abs(x.high))
    return Range(-most, most)


def _right_shift(x: Range, y: Range) -> Range:
    if y.within(_SHIFT_COUNTS):
        return _corners(int.__rshift__, x, y)
    return Range(min(x.low, 0), max(x.high, 0))


_BINARY: dict[str, Callable[[Range, Range], Range]] = {
    "addi": lambda x, y: Range(x.low + y.low, x.high + y.high),
    "subi": lambda x, y: Range(x.low - y.high, x.high - y.low),
    "muli": lambda x, y: _corners(int.__mul__, x, y),
    "minsi": lambda x, y: _corners(min, x, y),
    "maxsi": lambda x, y: _corners(max, x, y),
    "shli": lambda x, y: _corners(int.__lshift__, x, y) if y.within(_SHIFT_COUNTS) else ANYTHING,
    "shrsi": _right_shift,
    "andi": _bitwise_and,
    "ori": _bitwise_or,
    "xori": _bitwise_or,
    "remsi": _remainder,
    "floormod": lambda x, y: Range(min(y.low + 1, 0), max(y.high - 1, 0)),
    "floordivsi": _quotient,
}
_TRUE, _FALSE, _EITHER = Range(1, 1), Range(0, 0), Range(0, 1)


def _compare(predicate: str, x: Range, y: Range) -> Range:
    if predicate[0] == "u" and min(x.low, y.low) < 0:
        return _EITHER
    if predicate in ("eq", "ne"):
        always, never = x.low == x.high == y.low == y.high, x.high < y.low or y.high < x.low
    elif predicate[1:] in ("lt", "ge"):
        always, never = x.high < y.low, x.low >= y.high
    else:
        always, never = x.high <= y.low, x.low > y.high
    if predicate == "ne" or predicate[1] == "g":
        always, never = never, always
    return _TRUE if always else _FALSE if never else _EITHER


def exact(op: Operation, operands: Sequence[Range]) -> Range:
    """The range of the result, were integers unbounded."""
    kind = mnemonic(op)
    if isinstance(op, arith.BinaryOp | lw.CheckedOp | lw.FloorModOp) and kind in _BINARY:
        if op.result.type == I1 and kind not in ("andi", "ori", "xori"):
            return ANYTHING
        return _BINARY[kind](*operands)
    if isinstance(op, arith.CompareOp) and kind == "cmpi" and op.operands[0].type != I1:
        return _compare(op.predicate, *operands)
    if isinstance(op, arith.SelectOp):
        sides = [
            side for side, truth in zip(operands[1:], (1, 0), strict=True) if truth in operands[0]
        ]
        sides = sides or list(operands[1:])
        return Range(min(side.low for side in sides), max(side.high for side in sides))
    if isinstance(op, arith.CastOp) and isinstance(source := op.operands[0].type, IntegerType):
        if kind == "extui" and operands[0].low < 0:
            return Range(0, (1 << source.width) - 1)
        keeps = kind == "extui" or (kind in ("extsi", "trunci", "index_cast") and source != I1)
        return operands[0] if keeps else ANYTHING
    if isinstance(op, memref.DimOp) and isinstance(array := op.operands[0].type, MemRefType):
        size = byte_size(array.element) if isinstance(array.element, IntegerType | FloatType) else 1
        return Range(0, (2**63 - 1) // size)
    if isinstance(op, lw.RangeLengthOp):
        start, stop, _ = operands
        return Range(0, min(max(stop.high - start.low, start.high - stop.low, 0), 2**63 - 1))
    if isinstance(op, lw.UndefinedOp) and op.result.type == LONG:
        return Range(0, 0)  # Any value will do, and this one widens nothing that it joins.
    number = arith.integer_of(op.results[0])
    return ANYTHING if number is None else Range(number, number)


class Ranges(ForwardSolver[Range]):
    """Interval analysis, with widening at thresholds.

    Invariant: whenever an integer is computed, it lies in `of(value)`.
    With `wrapping`, that stays true if any checked operations are made to wrap instead, or are
    given more bits.
    """

    bottom, top = NOTHING, ANYTHING

    def __init__(self, root: Operation, *, wrapping: bool = False) -> None:
        super().__init__(root)
        self._wrapping = wrapping
        self._rises: Counter[Value] = Counter()

    def of(self, value: Value) -> Range:
        """The range of `value`, which is all of its type if it is never computed."""
        state, whole = self[value], limits(value.type)
        return state if state is not NOTHING and state.within(whole) else whole

    def join(self, left: Range, right: Range) -> Range:
        return (
            left
            if right.within(left)
            else Range(min(left.low, right.low), max(left.high, right.high))
        )

    def transfer(self, op: Operation, operands: Sequence[Range]) -> Sequence[Range]:
        if NOTHING in operands:
            return [NOTHING] * len(op.results)
        if len(op.results) != 1 or not isinstance(op.result.type, IntegerType):
            return [ANYTHING] * len(op.results)
        whole, found = limits(op.result.type), exact(op, [*map(self._if_widened, op.operands)])
        never_wraps = op.attributes.get("overflowFlags") == arith.NO_SIGNED_WRAP
        if (never_wraps or isinstance(op, lw.CheckedOp)) and not self._wrapping:
            found = _clamped(found, whole)
        elif not found.within(whole):
            is_open = self._may_be_widened(op.result)
            found = self.join(whole, _clamped(found, limits(LONG))) if is_open else whole
        return [self.join(self.states.get(op.result, NOTHING), found)]

    def _may_be_widened(self, value: Value) -> bool:
        if not self._wrapping or value.type != INDEX or value.op is None:
            return False
        return isinstance(value.op, lw.CheckedOp) or value.op.name in _WIDEN_WITH_OPERANDS

    def _if_widened(self, value: Value) -> Range:
        """The range of `value`, which exceeds its type if it may overflow and get more bits."""
        return self[value] if self._may_be_widened(value) else self.of(value)

    def taken_edges(self, op: ControlFlow) -> list[Edge]:
        return op.edges()

    def induction_state(self, loop: Loop) -> Range:
        lower, upper = loop.operands[:2]
        if "unsignedCmp" in loop.attributes:
            return ANYTHING
        if NOTHING in (self[lower], self[upper]):
            return NOTHING
        return Range(self.of(lower).low, max(self.of(lower).low, self.of(upper).high - 1))

    def arrive(self, value: Value, state: Range, source: Operation) -> None:
        old, whole = self.states.get(value, NOTHING), limits(value.type)
        if state is NOTHING or state.within(old):
            return
        self._rises[value] += 1
        if self._rises[value] > _WIDENING_DELAY:
            stops = [
                *whole,
                *(mark for mark in _WIDENING_THRESHOLDS if whole.low < mark < whole.high),
            ]
            low = max((stop for stop in stops if stop <= min(state.low, 0)), default=state.low)
            high = min((stop for stop in stops if stop >= max(state.high, 0)), default=state.high)
            state = Range(
                low if state.low < old.low else old.low, high if state.high > old.high else old.high
            )
        self.update(value, state)
