"""Computes each long int in the fewest machine words that hold its range or its demanded bits.

    x = (long(a) * K) & (2**64 - 1)         x = a * K           in i64, which wraps
    y = x >> 11                             y = x >> 11         in i64, unsigned

A narrowed result is extended again for its users, which look through that extension when their
turn comes. So the IR is valid at every step, and what is not understood here keeps all its bits.
"""

from __future__ import annotations

from loopwright.analysis.dataflow.demanded_bits import ALL, DemandedBits
from loopwright.analysis.dataflow.ranges import Range, Ranges, exact, limits
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, lw
from loopwright.ir.interfaces import ControlFlow
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I64, INDEX, LONG, IntegerType, byte_size
from loopwright.transforms.rewriting import redirect
from loopwright.transforms.scalar.wide_ints import multiword

_LOW_BITS_ONLY = ("addi", "subi", "muli", "andi", "ori", "xori", "shli", "select")


def narrow_long_ints(root: Operation, ranges: Ranges) -> None:
    """Run the pass. `ranges` must be up to date, and allow for wrapping."""
    _Narrower(root, ranges).run()


def shifted_left(b: Builder, value: Value, count: Value) -> Value:
    """The low bits of `value << count`, however large the count."""
    is_short = b.compare("ult", count, 8 * byte_size(value.type))
    return b.select(is_short, b.binary("shli", value, b.convert(count, value.type)), 0)


def _words(bits: int) -> IntegerType:
    return IntegerType(64 * max(1, -(-bits // 64)))


def _holding(*ranges: Range) -> tuple[IntegerType, bool]:
    """The shortest type for all of these, and whether it must be read as signed."""
    low, high = min(each.low for each in ranges), max(each.high for each in ranges)
    return _words(Range(low, high).magnitude_bits + (low < 0)), low < 0


def _resized(b: Builder, value: Value, type_: IntegerType) -> Value:
    if value.op and value.op.name in ("arith.extsi", "arith.extui"):
        return b.convert(value.op.operands[0], type_, signed=value.op.name == "arith.extsi")
    return b.convert(value, type_)


class _Narrower:
    def __init__(self, root: Operation, ranges: Ranges) -> None:
        self._ops = list(root.walk())
        self._demanded = DemandedBits(root, ranges).run()
        self._ranges = {v: ranges.of(v) for op in self._ops for v in (*op.operands, *op.results)}

    def run(self) -> None:
        self._narrow_merges()
        for op in self._ops:
            if isinstance(op, ControlFlow):
                self._forward(op)
            elif any(value.type == LONG for value in (*op.operands, *op.results)):
                b = Builder.before(op)
                if (result := self._narrowed(b, op)) is not None:
                    if op.result.type == LONG:
                        result.name = result.name or op.result.name
                        result = self._extended(b, result, op.result)
                    self._ranges[result] = self._ranges[op.result]
                    op.replace_with([result])

    def _range(self, value: Value) -> Range:
        return self._ranges.get(value) or limits(value.type)

    def _type(self, value: Value) -> IntegerType:
        return _words(min(_holding(self._range(value))[0].width, self._demanded[value]))

    def _extended(self, b: Builder, short: Value, model: Value) -> Value:
        return b.convert(short, LONG, signed=self._range(model).low < 0)

    # Values that control flow hands on

    def _narrow_merges(self) -> None:
        """Narrow block arguments and region results. Those fed by one operand share a type."""
        receivers: dict[tuple[Operation, int], list[Value]] = {}
        for op in self._ops:
            for edge in op.edges() if isinstance(op, ControlFlow) else ():
                for position, value in zip(edge.operands, edge.inputs, strict=True):
                    if value.type == LONG:
                        receivers.setdefault((op, position), []).append(value)
        widths: dict[Value, int] = {}
        for values in receivers.values():
            width = max(self._type(value).width for value in values)
            widths |= {value: max(width, widths.get(value, 0)) for value in values}
        for value, width in widths.items():
            if width < LONG.width:
                self._retype(value, IntegerType(width))

    def _retype(self, value: Value, type_: IntegerType) -> None:
        owner, uses = value.owner, value.uses()
        b = Builder(owner, owner.first) if isinstance(owner, Block) else Builder.after(owner)
        value.type = type_
        extended = self._extended(b, value, value)
        self._ranges[extended] = self._range(value)
        redirect(uses, extended)

    def _forward(self, op: ControlFlow) -> None:
        for edge in op.edges():
            for position, value in zip(edge.operands, edge.inputs, strict=True):
                if isinstance(value.type, IntegerType) and op.operands[position].type != value.type:
                    short = _resized(Builder.before(op), op.operands[position], value.type)
                    op.set_operand(position, short)

    # Operations

    def _narrowed(self, b: Builder, op: Operation) -> Value | None:
        """The result of `op`, in any type if that is a long int. `None` leaves `op` alone."""
        kind = mnemonic(op)
        if isinstance(op, lw.UndefinedOp):
            return b.value(op.name, (), I64)
        if isinstance(op, arith.CastOp):
            return self._cast(b, op)
        if isinstance(op, arith.CompareOp):
            return self._comparison(b, op)
        if kind in ("floordivsi", "remsi", "floormod"):
            return self._division(b, op, kind)
        if kind == "shrsi":
            return self._right_shift(b, op)
        return self._arithmetic(b, op, kind) if kind in _LOW_BITS_ONLY else None

    def _arithmetic(self, b: Builder, op: Operation, kind: str) -> Value:
        type_ = self._type(op.result)
        if isinstance(op, lw.CheckedOp) and self._may_overflow(op):
            type_ = _words(2 * LONG.width) if kind == "shli" else _holding(self._exact(op))[0]
        if kind == "shli":
            count = self._count(b, op.operands[1], LONG.width)
            result = shifted_left(b, _resized(b, op.operands[0], type_), count)
        else:
            operands = [_resized(b, v, type_) if v.type == LONG else v for v in op.operands]
            result = b.value(f"arith.{kind}", operands, type_, op.attributes)
        return b.fitted(result, LONG) if type_.width > LONG.width else result

    def _exact(self, op: Operation) -> Range:
        """The range of the exact result, widened to -1 so that a type for it is signed."""
        low, high = exact(op, [self._range(value) for value in op.operands])
        return Range(min(low, -1), high)

    def _may_overflow(self, op: Operation) -> bool:
        return self._demanded[op.result] == ALL and not self._exact(op).within(limits(LONG))

    def _count(self, b: Builder, count: Value, most: int) -> Value:
        """The lesser of a shift count and `most`, as one word."""
        known = self._range(count)
        short = _resized(b, count, _holding(known)[0])
        if not known.within(Range(0, most)):
            short = b.binary("minui", short, most)
        return b.convert(short, I64)

    def _right_shift(self, b: Builder, op: Operation) -> Value:
        value, count = op.operands
        type_, signed = _holding(self._range(value))
        if (known := self._range(count)).low == known.high:
            type_ = _words(min(type_.width, self._demanded[op.result] + known.high))
        limited = b.convert(self._count(b, count, type_.width - 1), type_)
        result = b.binary("shrsi" if signed else "shrui", _resized(b, value, type_), limited)
        if not signed and not known.within(Range(0, type_.width - 1)):
            is_short = b.compare("ult", self._count(b, count, type_.width), type_.width)
            result = b.select(is_short, result, 0)
        return result

    def _division(self, b: Builder, op: Operation, kind: str) -> Value:
        dividend, divisor = map(self._range, op.operands)
        negated = [Range(0, -dividend.low)] if dividend.low < 0 and divisor.low < 0 else []
        type_, signed = _holding(dividend, divisor, *negated)
        x, y = (_resized(b, value, type_) for value in op.operands)
        if divisor.low == divisor.high > 0 and divisor.low.bit_count() == 1:
            result = multiword.plain_division(b, kind, x, y, signed=signed)
        else:
            is_seldom_negative = dividend.low >= limits(I64).low
            result = multiword.division(b, kind, x, y, signed, is_seldom_negative)
        if type_.width > LONG.width:
            return b.fitted(result, LONG)
        return result

    def _comparison(self, b: Builder, op: arith.CompareOp) -> Value:
        low, high = self._ranges[op.result]
        if low == high:
            return b.boolean(bool(low))
        type_, signed = _holding(*map(self._range, op.operands))
        predicate = op.predicate if signed else op.predicate.replace("s", "u")
        return b.compare(predicate, *(_resized(b, value, type_) for value in op.operands))

    def _cast(self, b: Builder, op: arith.CastOp) -> Value | None:
        (source,), target = op.operands, op.result.type
        if source.type == INDEX:
            return b.convert(source, I64)
        if op.kind == "fptosi":
            return multiword.from_float(b, source, target) if target == LONG else None
        if source.type != LONG:
            return None
        if op.kind == "sitofp":
            type_, signed = _holding(self._range(source))
            is_signed = signed or self._range(source).within(limits(type_))
            return multiword.to_float(b, _resized(b, source, type_), target, signed=is_signed)
        if op.kind in ("index_cast", "trunci") and isinstance(target, IntegerType):
            return b.convert(_resized(b, source, _words(target.width)), target)
        return None
