"""Puts the fast code in place, behind one test of all that it assumes.

if the assumptions hold, and the loops are long enough to gain:
    run fast; if a check depends on data, make it first, or else store to shadows until it passes
if either went wrong:
    run the loops as they were written
"""

from __future__ import annotations

import itertools
from functools import partial, reduce

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT, DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Value
from loopwright.ir.dialects import lw, memref, scf
from loopwright.ir.interfaces import Loop as LoopOp
from loopwright.ir.types import I1, I64, INDEX
from loopwright.polyhedral.codegen.codegen import Generator
from loopwright.polyhedral.codegen.shadows import Shadows
from loopwright.polyhedral.codegen.storage import Storage, plan_storage
from loopwright.polyhedral.extraction.affine import SYMBOL_LIMIT
from loopwright.polyhedral.machine.gains import Gains
from loopwright.polyhedral.machine.mapping import Mapper
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.expressions import Expressions
from loopwright.polyhedral.model.region import Buffer, Home, Region
from loopwright.polyhedral.model.tree import Node, leaves
from loopwright.polyhedral.schedule.scheduling import Scheduler
from loopwright.polyhedral.schedule.speculation import resumed_loop
from loopwright.transforms.memory.mem2reg import on_stack


class Installer:
    """Replaces one region by its guard, fast code and fallback. `number` is unique in a module."""

    def __init__(
        self, region: Region, dependences: Dependences, context: PassContext, number: int
    ) -> None:
        self._region, self._context, self._number = region, context, number
        self._shadows = Shadows(region, dependences, context)
        self._scheduler = Scheduler(region, dependences, context.options.stress)
        #: The iteration of the outermost loop at which a replay begins, if that can vary.
        self._progress: Value | None = None
        self._escaping = list(region.results)
        self._written = {a.buffer for statement in region.statements for a in statement.writes}
        buffers = [*region.buffers, *(b for each in region.inspectors for b in each.buffers)]
        self._arrays = [each for each in dict.fromkeys(buffers) if each.home is not Home.SCALAR]
        self.plan: list[Storage] = []

    def install(self, nodes: list[Node] | None) -> None:
        """Without `nodes`, the fast code is the loops as written, less their checks."""
        region = self._region
        b = Builder(region.new_block(), location=region.location)
        if nodes is not None and (loop := resumed_loop(region, nodes)):
            self._progress = on_stack(b, INDEX)
            b.store(loop.lower, self._progress, [])
        pays, fast = b.boolean(True), region.new_block()
        if nodes is not None and not self._context.options.stress:
            pays = Gains(region, nodes).test(Expressions(b, region.symbols))
        with b.inside(fast):
            results, abandoned = (
                self._without_checks(b) if nodes is None else self._transformed(b, nodes)
            )
        b.location = region.location
        holds, first = self._guard(b), region.ops[0]
        for op in (*region.preamble, *b.block):
            op.move_before(first)
        b = Builder(first.block, first, region.location)
        goes_fast = b.all_of([holds, pays])

        def slow() -> list[Value]:
            b.if_(b.negate(holds), lambda: b.insert(lw.GuardFailedOp()).results)
            if abandoned is None:
                return self._as_written(b)
            return [b.boolean(True), *(b.value("lw.undefined", (), each.type) for each in results)]

        outputs = results if abandoned is None else [abandoned, *results]
        choice = tried = b.if_(goes_fast, lambda: _moved(b, fast, outputs), slow)
        if abandoned is not None:
            choice = b.if_(tried.results[0], lambda: self._as_written(b), lambda: tried.results[1:])
            choice.attributes[scf.UNLIKELY] = UNIT
        for old, new in zip(self._escaping, choice.results, strict=True):
            new.name = old.name
            old.replace_uses(new)
            region.effects.aliases.inherit(new, old)
        for op in reversed(region.ops):
            op.erase()

    def _as_written(self, b: Builder) -> list[Value]:
        values: dict[Value, Value] = {}
        for op in self._region.ops:
            copy = b.insert(op.clone(values))
            if self._progress and isinstance(copy, scf.ForOp):
                # The strips also cover their shadows, whose box may begin before the loop does.
                ahead = Builder.before(copy)
                resumed = ahead.load(self._progress, [])
                copy.set_operand(0, ahead.binary("maxsi", copy.lower, resumed))
            for inner in copy.walk():
                if isinstance(inner, LoopOp):
                    inner.attributes |= {scf.PLAIN: UNIT, scf.COLD: UNIT}
        return [values[value] for value in self._escaping]

    def _guard(self, b: Builder) -> Value:
        region, x = self._region, Expressions(b, self._region.symbols)
        tests = [*region.required, x.condition(region.context)]
        tests += [b.negate(x.condition(points)) for points in region.forbidden]
        shifted = [b.add(symbol, SYMBOL_LIMIT) for symbol in dict.fromkeys(region.symbols.values())]
        bits = reduce(partial(b.binary, "ori"), shifted, b.constant(0))
        tests.append(b.compare("ult", bits, 2 * SYMBOL_LIMIT))
        arrays = dict.fromkeys([*self._arrays, *region.restored])
        outside = [buffer for buffer in arrays if buffer.home is Home.OUTSIDE]
        aliases = region.effects.aliases
        for first, second in itertools.combinations(outside, 2):
            if self._written & {first, second} and aliases.may_overlap(first.value, second.value):
                tests.append(b.negate(b.value("lw.overlap", (first.value, second.value), I1)))
                region.note_assumption("no array that it writes overlaps another")
        for buffer in filter(self._written.__contains__, outside):
            tests.append(b.negate(b.value("lw.self_overlap", [buffer.value], I1)))
        return b.all_of([*tests, *self._shadows.tests(x)])

    def _alias_classes(
        self, b: Builder, buffers: list[Buffer], written: set[Buffer]
    ) -> dict[Buffer, DenseArray]:
        """One class for each array that is written, and one for all the others."""
        apart = [buffer for buffer in buffers if buffer in written]
        scope = self._number, len(apart) + 1
        b.insert(lw.ScopeOp(attributes={"classes": DenseArray(I64, scope)}))
        return {
            each: DenseArray(I64, (*scope, apart.index(each) + 1 if each in apart else 0))
            for each in buffers
        }

    def _without_checks(self, b: Builder) -> tuple[list[Value], None]:
        region = self._region
        classes = {
            buffer.value: own
            for buffer, own in self._alias_classes(b, self._arrays, self._written).items()
        }
        for op in region.cleaned:
            for inner in b.insert(op.detach()).walk():
                if isinstance(inner, memref.LoadOp | memref.StoreOp) and inner.array in classes:
                    inner.attributes[lw.ALIAS_CLASS] = classes[inner.array]
        return [region.copies[value] for value in self._escaping], None

    def _transformed(self, b: Builder, nodes: list[Node]) -> tuple[list[Value], Value | None]:
        region, shadows = self._region, self._shadows
        inspectors = Mapper(region, self._context).run(self._scheduler.inspectors())
        everything = shadows.redirect(nodes) if region.is_speculative else [*inspectors, *nodes]
        self.plan = plan_storage(region, everything)
        generator = Generator(region, self._context, b, self.plan)
        statements, arrays = leaves(*everything), generator.memory.arrays
        buffers = list(
            dict.fromkeys(b for s in statements for b in s.buffers if b.home is not Home.SCALAR)
        )
        generator.bodies.classes = self._alias_classes(
            b, buffers, {a.buffer for s in statements for a in s.writes}
        )
        for buffer in dict.fromkeys(
            each for each in region.results.values() if isinstance(each, Buffer)
        ):
            maker = buffer.value.op if buffer.home is Home.SCRATCH else None
            arrays[buffer] = (
                b.insert(maker.clone()).result if maker else on_stack(b, buffer.element)
            )
        abandoned = None
        if region.may_abandon:
            flag = generator.bodies.flag = on_stack(b, I1)
            b.store(b.boolean(False), flag, [])
            generator.strip_limits = shadows.strip_limits(Expressions(b, region.symbols))
            generator.progress = self._progress
            generator.bodies.attempt(lambda: generator.sequence(everything, region.context))
            abandoned = b.load(flag, [])
        else:
            generator.sequence(nodes, region.context)

        def final(place: Value | Buffer) -> Value:
            if isinstance(place, Value):
                return place
            return b.load(arrays[place], []) if place.home is Home.SCALAR else arrays[place]

        return [final(region.results[value]) for value in self._escaping], abandoned


def _moved(b: Builder, block: Block, results: list[Value]) -> list[Value]:
    for op in block:
        b.insert(op.detach())
    return results
