"""Structured control flow. Each region has one block, but an `scf.if` may lack its second."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from loopwright.ir.constraints import (
    ANY,
    expect_block,
    expect_counts,
    expect_indices,
    expect_integers,
    expect_operand,
    expect_types,
)
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.interfaces import (
    Edge,
    Loop,
    RegionBranch,
    RegionTerminator,
    branch_edges,
    switch_edges,
)
from loopwright.ir.registry import register
from loopwright.ir.types import I1, IntegerType

#: Marks an `scf.for` that carries no values and whose iterations are tasks for the thread pool.
THREADS = "lw.threads"
#: Beside `THREADS`: an error in a task only sets the flag of the `lw.attempt` around the loop.
CATCHES = "lw.catches"
#: Marks an `scf.for` whose iterations may run in any order.
INDEPENDENT = "lw.independent"
#: Marks an `scf.for` whose carried floats are sums, to be added in any order but as accurately
#: as by pairwise summation.
PAIRWISE = "lw.pairwise"
#: Marks an `scf.for` whose carried floats, where they are sums, may be added in any fixed order.
UNORDERED = "lw.unordered"
#: Marks an `scf.for` over segments of another loop, which is optimised by itself.
SEGMENTS = "lw.segments"
#: Marks an `scf.if` that tests whether the loop inside it runs at all.
ENTRY_TEST = "lw.entry_test"
#: Marks a loop that LLVM should neither unroll nor vectorise: it is cold, or already optimised.
PLAIN = "lw.plain"
#: Marks a loop that is too small a part of its surroundings to deserve a guard and threads.
UNGUARDED = "lw.unguarded"
#: Marks a loop that runs only when a guard has failed, of which remarks say nothing.
COLD = "lw.cold"
#: In measured code, on a loop that the optimizer made: the `(file, line)` of its source loops.
SOURCES = "lw.sources"
#: What a condition or a value stands for, which a report shows instead of its formula.
MEANING = "lw.meaning"
#: On an `scf.for` of independent iterations: how many of them to run in the lanes of one vector.
LANES = "lw.lanes"
#: Beside `LANES`. The loop has that many iterations ("whole"), or at most that many ("part"), or
#: any number, of which the last few run one by one ("scalar rest") or under a mask ("masked rest").
LANE_SHAPE = "lw.lane_shape"
#: On an access in a branch: it may be made where the branch is not taken, if a store then puts
#: back what is there.
SPECULATABLE = "lw.speculatable"
#: On a load: from one lane to the next, no index rises by more than one.
CREEPS = "lw.creeps"
#: Marks an `scf.if` whose condition is seldom true.
UNLIKELY = "lw.unlikely"
#: Marks an `scf.while`, or the branch that closes a loop, whose number of iterations is finite.
FINITE = "lw.finite"
#: Marks a loop, or the branch that closes it, that polls for interrupts after each iteration.
POLLS = "lw.polls"


class Yield(RegionTerminator):
    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        parent = self.parent_op
        fits = isinstance(parent, RegionBranch) or type(parent) is Operation
        self.require(fits, "must end a region of a structured operation")


@register
class YieldOp(Yield):
    NAME = "scf.yield"


@register
class ConditionOp(RegionTerminator):
    """Operands: whether to go on, then the values for the body or the results."""

    NAME = "scf.condition"

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        return branch_edges(self.edges(), constants[0])

    def verify(self) -> None:
        expect_counts(self, ANY, 0)
        expect_types(self, "a condition", self.operands[:1], [I1])
        self.require(isinstance(self.parent_op, WhileOp), "must be directly inside 'scf.while'")


class Counted(Loop, ABC):
    """A loop over a counter. Its last operands are the initial carried values."""

    @property
    @abstractmethod
    def inits(self) -> tuple[Value, ...]: ...

    @property
    def body(self) -> Block:
        return self.regions[0].entry

    @property
    def induction_variable(self) -> Value:
        return self.body.arguments[0]

    @property
    def carried(self) -> list[Value]:
        return self.body.arguments[1:]

    @property
    def yielded(self) -> tuple[Value, ...]:
        return self.body.terminator.operands

    @property
    def always_ends(self) -> bool:
        return True

    def edges(self) -> list[Edge]:
        return self._edges_from(range(len(self.operands) - len(self.inits), len(self.operands)))

    def exit_edges(self, terminator: Operation) -> list[Edge]:
        return self._edges_from(range(len(terminator.operands)))

    def _edges_from(self, operands: range) -> list[Edge]:
        return [Edge(self.body, operands, self.carried), Edge(None, operands, self.results)]


@register
class ForOp(Counted):
    """Operands: lower bound, upper bound, positive step, then the initial carried values."""

    NAME = "scf.for"
    INHERENT = ("unsignedCmp",)

    @property
    def lower(self) -> Value:
        return self.operands[0]

    @property
    def upper(self) -> Value:
        return self.operands[1]

    @property
    def step(self) -> Value:
        return self.operands[2]

    @property
    def inits(self) -> tuple[Value, ...]:
        return self.operands[3:]

    @property
    def induction_inputs(self) -> tuple[Value, ...]:
        return (self.lower, self.step)

    def verify(self) -> None:
        expect_counts(self, ANY, ANY, regions=1)
        type_ = expect_operand(self, 2).type
        self.require(isinstance(type_, IntegerType), "needs integer bounds")
        expect_types(self, "bounds", self.operands[:3], [type_] * 3)
        body = expect_block(self, self.regions[0], YieldOp)
        expect_types(self, "an induction variable", body.arguments[:1], [type_])


@register
class WhileOp(Loop):
    """Runs `before`, which ends in `scf.condition`, then `after`, and so on."""

    NAME = "scf.while"

    @property
    def before(self) -> Block:
        return self.regions[0].entry

    @property
    def after(self) -> Block:
        return self.regions[1].entry

    @property
    def always_ends(self) -> bool:
        return FINITE in self.attributes

    def edges(self) -> list[Edge]:
        return [Edge(self.before, range(len(self.operands)), self.before.arguments)]

    def exit_edges(self, terminator: Operation) -> list[Edge]:
        count = len(terminator.operands)
        if terminator.parent is self.after:
            return [Edge(self.before, range(count), self.before.arguments)]
        passed = range(1, count)
        return [Edge(self.after, passed, self.after.arguments), Edge(None, passed, self.results)]

    def verify(self) -> None:
        expect_counts(self, ANY, ANY, regions=2)
        expect_block(self, self.regions[0], ConditionOp)
        expect_block(self, self.regions[1], YieldOp)


class Choice(RegionBranch):
    """Runs one region, which yields the results. Edge number `n` is for region `n`."""

    def edges(self) -> list[Edge]:
        return [Edge(r.entry if r.blocks else None, range(0), ()) for r in self.regions]

    def exit_edges(self, terminator: Operation) -> list[Edge]:
        return [Edge(None, range(len(terminator.operands)), self.results)]

    def expect_alternatives(self, regions: Sequence[Region], terminator: type[Yield]) -> None:
        for region in regions:
            block = expect_block(self, region, terminator)
            self.require(not block.arguments, "takes no block arguments")


@register
class IfOp(Choice):
    NAME = "scf.if"

    @property
    def condition(self) -> Value:
        return self.operands[0]

    @property
    def then_block(self) -> Block:
        return self.regions[0].entry

    @property
    def else_block(self) -> Block | None:
        return self.regions[1].entry if self.regions[1].blocks else None

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        return branch_edges(self.edges(), constants[0])

    def verify(self) -> None:
        expect_counts(self, 1, ANY, regions=2)
        expect_types(self, "a condition", self.operands, [I1])
        self.require(self.else_block or not self.results, "has results, so it needs an else region")
        self.expect_alternatives(self.regions if self.else_block else self.regions[:1], YieldOp)


@register
class IndexSwitchOp(Choice):
    """The first region is the default; the others belong to `cases`, in order."""

    NAME = "scf.index_switch"
    INHERENT = ("cases",)

    @property
    def cases(self) -> tuple[int, ...]:
        return expect_integers(self, "cases")

    def taken_edges(self, constants: Sequence[int | None]) -> list[Edge]:
        return switch_edges(self.edges(), self.cases, constants[0])

    def verify(self) -> None:
        cases = self.cases
        expect_counts(self, 1, ANY, regions=1 + len(cases))
        expect_indices(self, "an operand", self.operands, 1)
        self.require(len(set(cases)) == len(cases), "has the same case twice")
        self.expect_alternatives(self.regions, YieldOp)


def check_lanes(op: Operation) -> None:
    """Verify that `LANES`, if present, is a positive count on an `scf.for`."""
    if (count := op.attributes.get(LANES)) is not None:
        fits = isinstance(op, ForOp) and isinstance(count, int) and count > 0
        op.require(fits, f"has '{LANES}', which must be a positive count on an 'scf.for'")
