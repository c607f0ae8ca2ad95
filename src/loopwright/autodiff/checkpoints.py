"""Runs a long loop in segments, so that its tapes need only hold one segment.

    for each segment:                       for each segment, last first:
        save the state                          restore its state, and run it again
        run it, filling the tapes               reverse it

With tapes that fit the budget there is one segment, and nothing is saved or run twice. Otherwise a
segment is as long as makes the saved states and the tapes equally large.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from loopwright.analysis.aliases import arrays_in
from loopwright.autodiff.library import Library
from loopwright.autodiff.structure import accumulate, bytes_of, copy, each_element, like, undefined
from loopwright.autodiff.tapes import Table, trips
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import func, lw, scf
from loopwright.ir.types import F64, I1, INDEX, Type
from loopwright.transforms.lowering.outline import Outlined
from loopwright.transforms.rewriting import redirect

#: The most bytes that the tapes of one loop take before it is cut into segments.
BUDGET = 128 * 2**20
#: A segment's tapes need be no smaller than this, which fits the cache.
_LEAST_BYTES = 2 * 2**20
#: What is guessed for each entry of a table, and at least for an array that it holds.
_ENTRY_BYTES, _HELD_BYTES = 64, 1024

_Reader = Callable[[Builder, Value, Value], Value]


@dataclass(frozen=True)
class Plan:
    """What checkpointing needs to know of one loop.

    `reverse` is the twin of `loop`, among the `group` of operations that are for its range.

    `state` are the arrays, from outside or carried, that must be saved. `renewed` are the positions
    of the carried shadows that an iteration may allocate. `allocations` are as in `Tapes`, and an
    iteration adds `held` arrays to those.
    """

    loop: scf.ForOp
    reverse: scf.ForOp
    group: Sequence[Operation]
    state: Sequence[Value]
    renewed: Sequence[int]
    allocations: Sequence[tuple[Operation, int]]
    held: int


class Checkpoints:
    def __init__(self, plan: Plan, library: Library) -> None:
        self._plan, self._library = plan, library
        self._loop = loop = plan.loop
        self._lower, self._upper, self._inits = loop.lower, loop.upper, loop.inits
        b = Builder.before(loop)
        count = trips(b, loop)
        self._length = (
            b.constant(2) if library.context.options.stress else self._segment_length(b, count)
        )
        self._count = b.binary("floordivsi", b.add(count, b.sub(self._length, 1)), self._length)
        self._is_cut = b.compare("sgt", self._count, 1)
        for op, at in plan.allocations:
            op.set_operand(at, self._length)
            op.move_before(loop)
        self._table = Table(b, library)
        self._table.grow(b, self._count)
        self._carried: list[_Reader] = []
        self._contents: list[_Reader] = []
        self._ends: list[_Reader] = []
        self._copiers: dict[Type, func.FuncOp] = {}

    def _arrays(self, carried: Sequence[Value]) -> list[Value]:
        own = dict(zip(self._loop.carried, carried, strict=True))
        return [own.get(array, array) for array in self._plan.state]

    def _segment_length(self, b: Builder, count: Value) -> Value:
        """The number of iterations in a segment, from the sizes of the state and the tapes."""

        def total(terms: Sequence[Value], start: float) -> Value:
            return reduce(partial(b.binary, "addf"), terms, b.constant(start, F64))

        states = [
            bytes_of(b, x)
            for x in dict.fromkeys([*self._arrays(self._inits), *arrays_in(self._inits)])
        ]
        largest = reduce(partial(b.binary, "maxnumf"), states, b.constant(_HELD_BYTES, F64))
        made = [op for op, _ in self._plan.allocations if isinstance(op, lw.EmptyOp)]
        each = [bytes_of(b, op.result, [op.operands[0], *op.operands[2:]]) for op in made]
        each.append(b.binary("mulf", largest, self._plan.held))
        step = total(each, 1 + _ENTRY_BYTES * (len(self._plan.allocations) - len(made)))
        steps = b.convert(count, F64)
        balanced = b.math(
            "sqrt", b.binary("divf", b.binary("mulf", steps, total(states, _ENTRY_BYTES)), step)
        )
        short = b.binary("maxnumf", balanced, b.binary("divf", _LEAST_BYTES, step))
        fits = b.compare("ole", b.binary("mulf", steps, step), BUDGET)
        length = b.select(fits, steps, b.binary("minnumf", short, steps))
        return b.binary("maxsi", b.convert(length, INDEX), 1)

    def _bounds(self, b: Builder, segment: Value) -> tuple[Value, Value]:
        first = b.add(self._lower, b.mul(segment, self._length))
        return first, b.binary("minsi", b.add(first, self._length), self._upper)

    def _segments(
        self, b: Builder, body: Callable[[Value, list[Value]], Sequence[Value]], inner: scf.ForOp
    ) -> scf.ForOp:
        """A loop that takes the place of `inner`, and carries what that does."""
        uses = [each.uses() for each in inner.results]
        outer = b.for_(0, self._count, body, inner.inits)
        outer.attributes[scf.SEGMENTS] = UNIT
        for old, new, places in zip(inner.results, outer.results, uses, strict=True):
            new.name = old.name
            redirect(places, new)
        return outer

    def run(self) -> scf.ForOp:
        """Cut both sweeps into segments. Returns the reverse sweep's loop over them."""
        b = Builder.after(self._loop)
        self._segments(b, partial(self._forward, b), self._loop)
        b = Builder.after(self._plan.group[-1])
        return self._segments(b, partial(self._reverse, b), self._plan.reverse)

    def _forward(self, b: Builder, segment: Value, carried: list[Value]) -> Sequence[Value]:
        loop, put = self._loop, partial(self._table.put, b, segment)

        def save() -> None:
            self._carried = [*map(put, carried)]
            self._contents = [put(self._copied(b, array)) for array in self._arrays(carried)]

        def save_ends() -> None:
            self._ends = [put(results[at]) for at in self._plan.renewed]

        b.if_(self._is_cut, save)
        bounds = self._bounds(b, segment)
        _replace([loop], dict(zip((self._lower, self._upper), bounds, strict=True)))
        loop.set_operands((*loop.operands[:3], *carried))
        self._starts = [*bounds, *carried]
        self._outline(loop)
        results = self._call(b, self._starts, is_first=True)
        b.if_(self._is_cut, save_ends)
        return results

    def _outline(self, loop: scf.ForOp) -> None:
        """Make the loop a function, so that it is compiled once for both of its runs.

        A first parameter says whether it may print.
        """
        self._work = work = Outlined(self._library.define("segment", [I1], loop.location))
        (is_first,), body = work.function.parameters, Builder(Block())
        body.yield_(body.insert(loop.detach()).results)
        for op in [op for op in loop.walk() if lw.OBSERVES in op.attributes]:
            op.move_before(Builder.before(op).if_(is_first, lambda: None).then_block.terminator)
        work.take_over(body.block, is_first)
        body.block.terminator.erase()

    def _call(self, b: Builder, starts: Sequence[Value], is_first: bool) -> list[Value]:
        own = dict(zip(self._starts, starts, strict=True))
        operands = [own.get(each, each) for each in self._work.passed]
        return b.call(self._work.function, [b.boolean(is_first), *operands])

    def _assign(self, b: Builder, source: Value, target: Value) -> None:
        """Copy an array, by one function for each type so that the code stays short.

        A read-only target is skipped, as it cannot have changed.
        """
        if target.type not in self._copiers:
            function = self._library.define("copy", [target.type] * 2, b.location)
            inner, (old, new) = Builder(function.entry, location=b.location), function.parameters
            is_writable = inner.value("lw.writable", [new], I1)
            with inner.inside(inner.if_(is_writable, lambda: None).then_block):
                copy(inner, old, new, is_cold=True)
            inner.insert(func.ReturnOp())
            self._copiers[target.type] = function
        b.call(self._copiers[target.type], [source, target])

    def _copied(self, b: Builder, array: Value) -> Value:
        self._assign(b, array, made := like(b, array))
        return made

    def _restore(self, b: Builder, contents: Sequence[Value], arrays: Sequence[Value]) -> None:
        for saved, array in zip(contents, arrays, strict=True):
            self._assign(b, saved, array)

    def _reverse(self, b: Builder, segment: Value, carried: list[Value]) -> Sequence[Value]:
        plan, bounds = self._plan, self._bounds(b, segment)
        models = [*self._arrays(self._inits)] * 2
        displaced = b.if_(
            self._is_cut,
            partial(self._replay, b, segment, bounds),
            lambda: [undefined(b, each) for each in models],
        ).results
        for op in plan.group:
            b.insert(op.detach())
        _replace(plan.group, dict(zip(plan.reverse.operands, bounds, strict=False)))
        plan.reverse.set_operands((*plan.reverse.operands[:3], *carried))
        count = len(plan.state)
        b.if_(self._is_cut, partial(self._restore, b, displaced[count:], displaced[:count]))
        return plan.reverse.results

    def _replay(self, b: Builder, segment: Value, bounds: Sequence[Value]) -> list[Value]:
        """Run a segment again from its checkpoint.

        Returns the arrays of the state, and then copies of what they held before.
        """
        table = self._table.object
        carried, contents, ends = (
            [read(b, table, segment) for read in readers]
            for readers in (self._carried, self._contents, self._ends)
        )
        arrays = self._arrays(carried)
        present = [self._copied(b, array) for array in arrays]
        self._restore(b, contents, arrays)
        results = self._call(b, [*bounds, *carried], is_first=False)
        for at, old in zip(self._plan.renewed, ends, strict=True):
            _move_adjoint(b, old, results[at])
        return [*arrays, *present]


def _move_adjoint(b: Builder, source: Value, target: Value) -> None:
    """Move it one element at a time, so that one which a view shows twice is counted once."""

    def move(at: list[Value]) -> None:
        adjoint = b.load(source, at)
        b.store(b.constant(0, adjoint.type), source, at)
        accumulate(b, adjoint, target, at)

    each_element(b, source, move, is_cold=True)


def _replace(ops: Sequence[Operation], values: dict[Value, Value]) -> None:
    for op in (inner for each in ops for inner in each.walk()):
        op.set_operands([values.get(each, each) for each in op.operands])
