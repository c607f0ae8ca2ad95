"""Copies a loop's body for a group of lanes, with masks where its control flow diverges."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import lw, memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.types import I1
from loopwright.transforms.vector.vectorize.accesses import LaneMemory
from loopwright.transforms.vector.vectorize.agreement import agreement, is_on_counters

#: A side of a branch with more operations than this is skipped when no lane takes it.
_WORTH_SKIPPING = 24
#: The most operations that are worth having twice, once without a mask.
_WORTH_COPYING = 150


class Widener(LaneMemory):
    #: Whether this is the seldom used, masked copy of code that also exists without a mask.
    _is_at_border = False

    def _and(self, mask: Value | None, condition: Value) -> Value:
        return self.b.binary("andi", mask, condition) if mask else condition

    def block(self, block: Block, mask: Value | None) -> None:
        """Copy a block under `mask`.

        Some lane of `mask` is on, or else nothing in `block` needs that.
        """
        for op in block.without_terminator():
            self.b.location = op.location
            if isinstance(op, scf.IfOp):
                self._branch(op, mask)
            elif isinstance(op, scf.ForOp):
                self._for(op, mask)
            elif isinstance(op, scf.WhileOp):
                self._while(op, mask)
            elif isinstance(op, memref.LoadOp | memref.StoreOp) and self.shape.in_lanes(op):
                self.access(op, mask)
            elif isinstance(op, lw.AbandonOp):
                self.b.insert(
                    lw.AbandonOp([self.any_lane(self._and(mask, self.vector(op.condition)))])
                )
            elif any(map(self.shape.varies, op.results)):
                self.elementwise(op, mask)
            else:
                copy = self.b.insert(op.clone({v: self.scalar(v) for v in op.operands}))
                self.bind(op.results, copy.results)

    def _loop_block(self, block: Block, mask: Value | None) -> None:
        around, self.present = self.present, mask
        self.block(block, mask)
        self.present = around

    def _side(self, op: scf.IfOp, block: Block | None, mask: Value | None) -> list[Value]:
        if block is None:
            return []
        self.block(block, mask)
        return self.like(op.results, block.terminator.operands)

    def _branch(self, op: scf.IfOp, mask: Value | None) -> None:
        b = self.b

        def together(condition: Value) -> list[Value]:
            sides = [partial(self._side, op, s, mask) for s in (op.then_block, op.else_block)]
            choice = b.if_(condition, *sides)
            choice.attributes = dict(op.attributes)
            return choice.results

        if not self.shape.varies(op.condition):
            self.bind(op.results, together(self.scalar(op.condition)))
        elif is_on_counters(op.condition, self.shape) and self._is_worth_copying(op):
            all_true, all_false = agreement(op.condition, self)
            choice = b.if_(
                b.negate(b.any_of([all_true, all_false])),
                lambda: self._at_border(lambda: self._masked_sides(op, mask, afresh=True)),
                lambda: together(all_true),
            )
            choice.attributes |= {scf.UNLIKELY: UNIT, scf.MEANING: "the lanes disagree"}
            self.bind(op.results, choice.results)
        else:
            self.bind(op.results, self._masked_sides(op, mask))

    def _is_worth_copying(self, op: Operation) -> bool:
        return not self._is_at_border and sum(1 for _ in op.walk()) <= _WORTH_COPYING

    def _at_border(self, build: Callable[[], list[Value]]) -> list[Value]:
        around, self._is_at_border = self._is_at_border, True
        results = build()
        self._is_at_border = around
        return results

    def _masked_sides(self, op: scf.IfOp, mask: Value | None, afresh: bool = False) -> list[Value]:
        """Run each side of a branch under its mask, and blend the results.

        A condition that is computed `afresh`, here, costs nothing on the other paths.
        """
        b, results = self.b, []
        condition = self.afresh(op.condition) if afresh else self.vector(op.condition)
        for block, taken in ((op.then_block, condition), (op.else_block, b.negate(condition))):
            inner = self._and(mask, taken)
            if block and self._needs_a_lane(block):
                choice = b.if_(
                    self.any_lane(inner),
                    partial(self._side, op, block, inner),
                    lambda: [b.constant(0, self.type_of(result.type)) for result in op.results],
                )
                results.append(choice.results)
            else:
                results.append(self._side(op, block, inner))
        return [b.select(condition, *pair) for pair in zip(*results, strict=False)]

    def _needs_a_lane(self, block: Block) -> bool:
        """Whether the block is unsafe or too costly to run when its mask is empty."""
        ops = block.without_terminator()
        return len(ops) > _WORTH_SKIPPING or any(
            op.regions
            or isinstance(op, lw.LibmOp)
            or (
                op.effects().traps
                and not (self.shape.in_lanes(op) or scf.SPECULATABLE in op.attributes)
            )
            for op in ops
        )

    def _for(self, loop: scf.ForOp, mask: Value | None) -> None:
        """Widen a `for` loop, under a mask if its bounds differ between lanes."""
        b, inits = self.b, self.like(loop.carried, loop.inits)

        def iteration(
            index: Value, carried: list[Value], active: Value | None = mask
        ) -> list[Value]:
            self.bind(loop.body.arguments, [index, *carried])
            self._loop_block(loop.body, active)
            return self.like(loop.carried, loop.yielded)

        def together(end: Value) -> list[Value]:
            new = b.for_(self.scalar(loop.lower), end, iteration, inits, self.scalar(loop.step))
            new.attributes = loop.attributes | {scf.PLAIN: UNIT}
            return new.results

        if not self.shape.diverges(loop):
            self.bind(loop.results, together(self.scalar(loop.upper)))
            return
        upper, is_shared = self.vector(loop.upper), not self.shape.varies(loop.induction_variable)

        def active(index: Value) -> Value:
            return self._and(
                mask, b.compare("slt", self.splat(index) if is_shared else index, upper)
            )

        def step_all(state: list[Value]) -> list[Value]:
            on = active(state[0])
            news = iteration(state[0], state[1:], on)
            kept = [b.select(on, new, old) for new, old in zip(news, state[1:], strict=True)]
            following = b.add(state[0], self.like([loop.induction_variable], [loop.step])[0])
            # A lane that has ended keeps its counter, which could otherwise wrap into range.
            return [following if is_shared else b.select(on, following, state[0]), *kept]

        first = self.like([loop.induction_variable], [loop.lower])

        def rest() -> list[Value]:
            repeat = b.while_([*first, *inits], lambda s: self.any_lane(active(s[0])), step_all)
            repeat.attributes = {scf.FINITE: UNIT, scf.PLAIN: UNIT}
            return repeat.results[1:]

        if is_shared and integer_of(loop.step) == 1 and self._is_worth_copying(loop):
            # Until the first lane ends, none needs a mask.
            shortest = b.value("lw.reduce_lanes", [upper], loop.upper.type, {"kind": "minsi"})
            first, inits = [b.binary("maxsi", first[0], shortest)], together(shortest)
            self.bind(loop.results, self._at_border(rest))
        else:
            self.bind(loop.results, rest())

    def _while(self, loop: scf.WhileOp, mask: Value | None) -> None:
        """Widen a `while` loop, which runs until its last lane has left.

        Lanes that have left keep the results with which they did.
        """
        b, test = self.b, loop.before.terminator
        everyone = mask or b.constant(1, self.type_of(I1))
        nothing = [b.constant(0, self.type_of(result.type)) for result in loop.results]
        inits = [everyone, *nothing, *self.like(loop.before.arguments, loop.operands)]
        count, before, after = 1 + len(nothing), Block(v.type for v in inits), Block()
        with b.inside(before):
            active, *results = before.arguments[:count]
            self.bind(loop.before.arguments, before.arguments[count:])
            self._loop_block(loop.before, active)
            passed = self.like(loop.after.arguments, test.operands[1:])
            pairs = zip(test.operands[1:], results, strict=True)
            results = [b.select(active, self.vector(new), old) for new, old in pairs]
            active = b.binary("andi", active, self.vector(test.operands[0]))
            handed = [active, *results, *passed]
            b.insert(scf.ConditionOp([self.any_lane(active), *handed]))
        with b.inside(after):
            state = [after.add_argument(value.type) for value in handed]
            self.bind(loop.after.arguments, state[count:])
            self._loop_block(loop.after, state[0])
            b.yield_(
                [*state[:count], *self.like(loop.before.arguments, loop.after.terminator.operands)]
            )
        regions, types = [Region([before]), Region([after])], [value.type for value in handed]
        new = b.insert(
            scf.WhileOp(inits, types, loop.attributes | {scf.PLAIN: UNIT}, regions=regions)
        )
        self.bind(loop.results, new.results[1:count])
