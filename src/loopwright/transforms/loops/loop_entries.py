"""The places where hoisted code lands: ahead of a loop, or behind a test that the loop runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from loopwright.analysis.aliases import Aliases
from loopwright.analysis.effects import trip_count
from loopwright.analysis.loops import NaturalLoop
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Location, Operation, Value
from loopwright.ir.dialects import arith, cf, scf
from loopwright.transforms.loops.preheaders import LoopEditor
from loopwright.transforms.rewriting import less_than, redirect


class Entry(ABC):
    """The way into one loop. Nothing changes until a place is asked for."""

    location: Location
    is_cold: bool

    @abstractmethod
    def holds(self, block: Block) -> bool:
        """Whether the block is one of the loop's, not counting those inside operations."""

    @abstractmethod
    def ahead(self) -> Operation:
        """Code put before this operation runs whenever the loop is reached."""

    @abstractmethod
    def initial_values(self) -> dict[Value, Value]:
        """What the arguments of the loop's first block are on entry."""

    @abstractmethod
    def add_test(self, first: dict[Value, Value]) -> Operation:
        """Code put before the operation returned runs only if the loop's body does.

        `first` maps the values of the loop's own test to copies ahead of the loop. The arguments
        of the body are added to it.
        """

    @abstractmethod
    def finish(self) -> None:
        """Make what has landed available to the loop."""


class StructuredEntry(Entry):
    """The test is an `scf.if {lw.entry_test}` around the loop."""

    def __init__(self, loop: scf.ForOp | scf.WhileOp, aliases: Aliases) -> None:
        self.location, self.is_cold = loop.location, scf.COLD in loop.attributes
        self._loop = loop
        self._aliases = aliases
        self._outermost: Operation = loop

    def holds(self, block: Block) -> bool:
        return block.parent_op is self._loop

    def ahead(self) -> Operation:
        return self._outermost

    def initial_values(self) -> dict[Value, Value]:
        loop = self._loop
        values = (loop.lower, *loop.inits) if isinstance(loop, scf.ForOp) else loop.operands
        return dict(zip(loop.regions[0].entry.arguments, values, strict=True))

    def add_test(self, first: dict[Value, Value]) -> Operation:
        loop = self._loop
        if isinstance(loop, scf.WhileOp):
            going_on, *passed = (first.get(v, v) for v in loop.before.terminator.operands)
            first.update(zip(loop.after.arguments, passed, strict=True))
            if arith.integer_of(going_on) != 1:
                self._wrap(going_on, passed)
        elif not _is_known_to_run(loop):
            runs = Builder.before(loop).compare(less_than(loop), loop.lower, loop.upper)
            self._wrap(runs, loop.inits)
        return loop

    def finish(self) -> None:
        """What lands dominates the loop already."""

    def _wrap(self, runs: Value, results_otherwise: Sequence[Value]) -> None:
        loop = self._loop
        test = Builder.before(loop).if_(runs, lambda: results_otherwise, lambda: results_otherwise)
        test.attributes[scf.ENTRY_TEST] = UNIT
        for inner, outer in zip(loop.results, test.results, strict=True):
            outer.name = inner.name
            inner.replace_uses(outer)
            self._aliases.inherit(outer, inner)
        test.then_block.terminator.set_operands(loop.results)
        loop.move_before(test.then_block.terminator)
        self._outermost = test


def _is_known_to_run(loop: scf.ForOp) -> bool:
    """Whether its bounds are constants, or it stands behind its entry test already."""
    parent = loop.parent_op
    if isinstance(parent, scf.IfOp) and loop.block is parent.then_block:
        test = parent.condition.op
        if isinstance(test, arith.CompareOp) and test.operands == (loop.lower, loop.upper):
            return test.predicate == less_than(loop)
    return bool(trip_count(loop))


class NaturalEntry(Entry):
    """The test is a copy of the header's, which takes a detour on the way to the preheader.

    The header still runs either way, so the values that it hands to the exits need no repair.
    """

    def __init__(self, loop: NaturalLoop, editor: LoopEditor, aliases: Aliases) -> None:
        closer = loop.latches[0].terminator
        self.location, self.is_cold = closer.location, scf.COLD in closer.attributes
        self._loop = loop
        self._editor = editor
        self._aliases = aliases
        self._preheader: Block | None = None
        self._detour: Block | None = None

    @property
    def body(self) -> Block | None:
        """Where the header goes on to, if it is a test that chooses between that and an exit."""
        test = self._loop.header.terminator
        inside = [block for block in test.successors if self.holds(block)]
        return inside[0] if isinstance(test, cf.CondBranchOp) and len(inside) == 1 else None

    def holds(self, block: Block) -> bool:
        return self._editor.nest.contains(self._loop, block)

    def ahead(self) -> Operation:
        self._preheader = self._preheader or self._editor.preheader(self._loop)
        return self._preheader.terminator

    def initial_values(self) -> dict[Value, Value]:
        return dict(zip(self._loop.header.arguments, self.ahead().operands, strict=True))

    def add_test(self, first: dict[Value, Value]) -> Operation:
        test = self._loop.header.terminator
        runs = first.get(test.operands[0], test.operands[0])
        if test.successors[0] is not self.body:
            runs = Builder.before(self.ahead()).negate(runs)
        self._detour = self._editor.add_detour(self._loop, runs)
        return self._detour.terminator

    def finish(self) -> None:
        """Values from the detour become arguments of the preheader; undefined if it is skipped."""
        if self._detour is None:
            return
        fork, jump = self.ahead(), self._detour.terminator
        assert isinstance(fork, cf.CondBranchOp)
        within, handed = set(self._detour.walk()), []
        for value in (result for op in self._detour for result in op.results):
            if uses := [(user, at) for user, at in value.uses() if user not in within]:
                handed.append(value)
                merged = jump.successors[0].add_argument(value.type)
                merged.name = value.name
                self._aliases.inherit(merged, value)
                redirect(uses, merged)
        jump.set_operands(handed)
        missing = [Builder.before(fork).value("lw.undefined", (), v.type) for v in handed]
        fork.set_operands((*fork.operands, *missing))
        fork.set_segment_sizes((0, len(missing)))
