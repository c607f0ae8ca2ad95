"""The probe of a loop: whether one iteration would raise, store, stop or change what it carries."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from loopwright.analysis.counters import counter_of
from loopwright.analysis.effects import calls_library
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1
from loopwright.transforms.vector.vectorize import can_widen

#: What is known when compiling is a `bool`.
_Truth = Value | bool
_MOST_OPERATIONS = 400
_EXTREMES = ("maxsi", "minsi", "maxui", "minui")


class _NotSpeculatable(Exception):
    """A value that the probe needs cannot be computed speculatively."""


def probe_of(b: Builder, loop: scf.ForOp | scf.WhileOp, state: Sequence[Value]) -> scf.ForOp | None:
    """A loop whose body yields whether its iteration is busy; `None` if that is a constant."""
    if sum(1 for _ in loop.walk()) > _MOST_OPERATIONS:
        return None
    probe = b.for_(0, 0, lambda _, carried: carried, [b.boolean(False)])
    with b.inside(probe.body):
        try:
            is_busy = _Prober(b, loop).run(probe.induction_variable, state)
        except _NotSpeculatable:
            return None
    if isinstance(is_busy, bool):
        return None
    probe.body.terminator.set_operand(0, is_busy)
    return probe


class _Prober:
    """Builds the probe of one loop, by if-conversion.

    Both sides of a branch are computed, and only loads keep their conditions.
    """

    def __init__(self, b: Builder, loop: scf.ForOp | scf.WhileOp) -> None:
        self._b, self._loop = b, loop
        self._values: dict[Value, Value] = {}
        #: The sides of branches that are busy whenever they are taken.
        self._events: set[Block] = set()

    def run(self, index: Value, state: Sequence[Value]) -> _Truth:
        loop, parts = self._loop, list[_Truth]()
        if isinstance(loop, scf.ForOp):
            body, counter, carried = loop.body, loop.induction_variable, loop.carried
        else:
            found = counter_of(loop)
            assert found is not None
            body, counter, carried = loop.after, found[0], loop.after.arguments
            self._values |= zip(loop.before.arguments, state, strict=True)
            self._values[loop.before.arguments[counter.index]] = index
        self._values |= zip(carried, state, strict=True)
        self._values[counter] = index
        if any(map(self._has_effect, body.without_terminator())):
            return True
        for old, new in zip(carried, body.terminator.operands, strict=True):
            parts += [self._changes(old, new)] if old is not counter and self._is_read(old) else []
            if True in parts:
                return True
        if isinstance(loop, scf.WhileOp):
            stops = self._b.negate(self._value(loop.before.terminator.operands[0]))
            parts.append(stops)
        return self._either([*parts, self._is_busy(body)])

    def _is_read(self, carried: Value) -> bool:
        loop = self._loop
        is_while = isinstance(loop, scf.WhileOp)
        tests = loop.regions[0].entry.arguments[carried.index].uses()[1:] if is_while else ()
        return bool(carried.users or tests)

    def _either(self, parts: list[_Truth]) -> _Truth:
        values = list(dict.fromkeys(part for part in parts if isinstance(part, Value)))
        return True in parts or (bool(values) and self._b.any_of(values))

    def _chosen(self, condition: Value, then: _Truth, otherwise: _Truth) -> _Truth:
        if then is otherwise:
            return then
        b, test = self._b, self._value(condition)
        if isinstance(then, bool) and isinstance(otherwise, bool):
            return test if then else b.negate(test)
        return b.select(test, b.operand(then, I1), b.operand(otherwise, I1))

    def _changes(self, old: Value, new: Value) -> _Truth:
        op = new.op if self._loop.defines(new) else None
        if new is old:
            return False
        if isinstance(op, arith.SelectOp):
            return self._chosen(op.operands[0], *(self._changes(old, v) for v in op.operands[1:]))
        if isinstance(op, scf.IfOp):
            sides = [region.entry for region in op.regions]
            found = [self._changes(old, side.terminator.operands[new.index]) for side in sides]
            self._events.update(s for s, each in zip(sides, found, strict=True) if each is True)
            return self._chosen(op.condition, *found)
        # An extreme that is not compared for its place is a reduction, which vectors do whole.
        is_extreme = op and mnemonic(op) in _EXTREMES and old in op.operands and len(old.users) > 1
        try:
            return (old.type != I1 and not is_extreme) or self._b.compare(
                "ne", self._value(new), self._value(old)
            )
        except _NotSpeculatable:
            return True

    def _has_effect(self, op: Operation) -> bool:
        is_plain = isinstance(op, scf.IfOp | lw.CheckOp | memref.LoadOp)
        return not is_plain and bool(op.regions or op.effects() is not PURE)

    def _is_busy(self, block: Block | None) -> _Truth:
        ops = block.without_terminator() if block else []
        if block in self._events or any(map(self._has_effect, ops)):
            return True
        parts: list[_Truth] = []
        try:
            for op in ops:
                if isinstance(op, lw.CheckOp):
                    parts.append(self._b.negate(self._value(op.condition)))
                elif isinstance(op, scf.IfOp):
                    sides = self._is_busy(op.then_block), self._is_busy(op.else_block)
                    parts.append(self._chosen(op.condition, *sides))
        except _NotSpeculatable:
            return True
        return self._either(parts)

    def _value(self, value: Value) -> Value:
        if value not in self._values and self._loop.defines(value):
            assert value.op is not None
            self._values[value] = self._computed(value.op, value.index)
        return self._values.get(value, value)

    def _computed(self, op: Operation, at: int) -> Value:
        b = self._b
        if not can_widen(op) or self._has_effect(op) or calls_library(op):
            raise _NotSpeculatable
        if isinstance(op, scf.IfOp):
            sides = (self._value(region.entry.terminator.operands[at]) for region in op.regions)
            return b.select(self._value(op.condition), *sides)
        guards = self._guards(op) if isinstance(op, memref.LoadOp) else []
        copy = op.clone({each: self._value(each) for each in op.operands})
        copy.attributes.pop("overflowFlags", None)
        if not guards:
            return b.insert(copy).result
        nothing = b.constant(0, op.result.type)
        return b.if_(b.all_of(guards), lambda: b.insert(copy).results, lambda: [nothing]).result

    def _guards(self, op: Operation) -> list[Value]:
        """The branches that lead to `op`, and the checks of integers that come before it."""
        found, parent = [], op.parent_op
        if any(map(self._has_effect, op.block.without_terminator())):
            raise _NotSpeculatable
        for earlier in takewhile(lambda each: each is not op, op.block):
            if isinstance(earlier, lw.CheckOp) and not _is_of_floats(earlier.condition):
                found.append(self._value(earlier.condition))
        if isinstance(parent, scf.IfOp):
            test = self._value(parent.condition)
            found += [test if op.block is parent.then_block else self._b.negate(test)]
            found += self._guards(parent)
        return found


def _is_of_floats(condition: Value) -> bool:
    op = condition.op
    if op is None or op.name not in ("arith.cmpf", "arith.andi"):
        return False
    return op.name == "arith.cmpf" or all(map(_is_of_floats, op.operands))
