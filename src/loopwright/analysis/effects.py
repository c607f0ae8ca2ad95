"""What an operation may do, counting its regions and the functions that it calls.

Functions are summarised callees first. A recursion is iterated until no summary changes; it may
not end, and may raise `RecursionError`. An unknown callee may do anything.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from loopwright.analysis.aliases import (
    ANYWHERE,
    NOWHERE,
    Aliases,
    Memory,
    arrays_in,
    returned_values,
    union,
)
from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.orders import post_order
from loopwright.ir.core import PURE, Block, Operation, Region, Resource, Value
from loopwright.ir.dialects import c_loops, errors, lw, scf, tasks
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.math import MathOp
from loopwright.ir.interfaces import Call, Function, Loop
from loopwright.ir.types import REF

#: A function of the C library takes about as long as this many plain operations.
LIBRARY_COST = 40
#: The functions of the math dialect that are machine instructions, and not calls.
_INSTRUCTIONS = frozenset(
    ("absf", "absi", "ceil", "floor", "round", "roundeven", "trunc", "sqrt", "copysign", "fma")
)


@dataclass(frozen=True, kw_only=True)
class Hazards:
    """The flags of `Effects`, and `diverges`: it may never end.

    `cost` bounds the number of operations that it runs; it is infinite where no bound is known.
    """

    allocates: bool = False
    raises: bool = False
    traps: bool = False
    diverges: bool = False
    unknown: bool = False
    cost: float = 1

    @property
    def no_throw(self) -> bool:
        return not (self.raises or self.traps or self.allocates)

    @property
    def terminates(self) -> bool:
        return not self.diverges


@dataclass(frozen=True, kw_only=True)
class Summary(Hazards):
    """What running an operation may do. If `unknown` is set, so is everything else."""

    reads: Memory = NOWHERE
    writes: Memory = NOWHERE

    @property
    def removable(self) -> bool:
        """Whether only its results show that it ran."""
        return not (self.raises or self.diverges or self.writes)


@dataclass(frozen=True, kw_only=True)
class FunctionSummary(Hazards):
    """What a caller can see. `reads` and `writes` hold resources and positions of parameters."""

    reads: frozenset[int | Resource] = frozenset()
    writes: frozenset[int | Resource] = frozenset()
    returns_new: bool = False

    @property
    def consistent(self) -> bool:
        """Whether equal arguments give the identical result, whatever arrays hold."""
        return not (self.reads or self.returns_new or self.unknown)

    @property
    def effect_free(self) -> bool:
        return not (self.writes or self.unknown)


_WORST = Hazards(
    allocates=True, raises=True, traps=True, diverges=True, unknown=True, cost=math.inf
)
SPECULATABLE = Summary()
_LIBRARY_CALL = Summary(cost=LIBRARY_COST)
_UNKNOWN = Summary(reads=ANYWHERE, writes=ANYWHERE, **vars(_WORST))
_UNKNOWN_FUNCTION = FunctionSummary(**vars(_WORST))
_RECURSION = FunctionSummary(raises=True, diverges=True, cost=math.inf)


def combine(summaries: Iterable[Summary]) -> Summary:
    """The summary of running all of these."""
    everything = list(summaries)
    parts = [part for part in everything if part is not SPECULATABLE]
    return Summary(
        reads=union(part.reads for part in parts),
        writes=union(part.writes for part in parts),
        allocates=any(part.allocates for part in parts),
        raises=any(part.raises for part in parts),
        traps=any(part.traps for part in parts),
        diverges=any(part.diverges for part in parts),
        unknown=any(part.unknown for part in parts),
        cost=sum(part.cost for part in everything),
    )


def trip_count(loop: Operation) -> int | None:
    """How often an `scf.for` with constant bounds runs."""
    if not isinstance(loop, scf.ForOp) or "unsignedCmp" in loop.attributes:
        return None
    lower, upper, step = map(integer_of, loop.operands[:3])
    if lower is None or upper is None or step is None or step <= 0:
        return None
    return max(0, -((lower - upper) // step))


class EffectAnalysis:
    """The effects of each operation and function of a module.

    Summaries are cached. They stay true, if less sharp, when operations move out or go.
    """

    def __init__(self, module: ModuleOp) -> None:
        self.calls = CallGraph(module)
        self.aliases = Aliases(module, self.calls)
        self._operations: dict[Operation, Summary] = {}
        self._functions: dict[Function, FunctionSummary] = {}
        for members in self.calls.components:
            if self.calls.is_recursive(members[0]):
                self._solve_recursion(members)
            elif self.calls.calls_to[members[0]]:
                self.of_function(members[0])

    def of(self, op: Operation) -> Summary:
        summary = self._operations.get(op)
        if summary is None:
            if op.regions:
                for nested in post_order([op], self._unsummarised_children):
                    summary = self._operations[nested] = self._with_regions(nested)
            else:
                summary = self._operations[op] = self._own(op)
        assert summary is not None
        return summary

    def of_function(self, function: Function) -> FunctionSummary:
        if function not in self._functions:
            self._functions[function] = self._summarise(function)
        return self._functions[function]

    def _unsummarised_children(self, op: Operation) -> list[Operation]:
        return [c for c in op.children() if c.regions and c not in self._operations]

    def _solve_recursion(self, members: list[Function]) -> None:
        self._functions.update(dict.fromkeys(members, _RECURSION))
        group, pending = set(members), dict.fromkeys(reversed(members))
        while pending:
            function, _ = pending.popitem()
            for op in function.walk():
                self._operations.pop(op, None)
            summary = self._summarise(function)
            if summary != self._functions[function]:
                self._functions[function] = summary
                pending.update({f: None for f in self.calls.callers(function) if f in group})

    def _summarise(self, function: Function) -> FunctionSummary:
        if function.is_external:
            return _UNKNOWN_FUNCTION
        body = self.of(function)
        if body.reads.anywhere or body.writes.anywhere:
            return _UNKNOWN_FUNCTION
        parameters = function.parameters
        returned = [value for values in returned_values(function) for value in values]
        results = self._memory_of(arrays_in(returned))
        gives_object = any(value.type == REF for value in returned)
        return FunctionSummary(
            reads=_seen_outside(body.reads, parameters),
            writes=_seen_outside(body.writes, parameters),
            returns_new=gives_object or results.anywhere or not results.roots <= set(parameters),
            allocates=body.allocates,
            raises=body.raises,
            traps=body.traps,
            diverges=body.diverges,
            cost=body.cost,
        )

    def _with_regions(self, op: Operation) -> Summary:
        summary = combine([self._own(op), *map(self.of, op.children())])
        if isinstance(op, Loop):
            trips = trip_count(op)
            cost = math.inf if trips is None else max(trips, 1) * float(summary.cost)
            return replace(summary, cost=cost, diverges=summary.diverges or not op.always_ends)
        retreating = [branch for region in op.regions for branch in _retreating_branches(region)]
        if retreating:
            endless = any(scf.FINITE not in branch.attributes for branch in retreating)
            return replace(summary, cost=math.inf, diverges=summary.diverges or endless)
        return summary

    def _own(self, op: Operation) -> Summary:
        if isinstance(op, Call):
            return self._of_call(op)
        effects = op.effects()
        if effects is PURE:
            return _LIBRARY_CALL if calls_library(op) else SPECULATABLE
        if effects.unknown:
            return _UNKNOWN
        return Summary(
            reads=self._memory_of(effects.reads),
            writes=self._memory_of(effects.writes),
            allocates=effects.allocates,
            raises=effects.raises,
            traps=effects.traps,
            cost=_cost(op),
        )

    def _of_call(self, call: Call) -> Summary:
        callee = self.calls.callee(call)
        if callee is None or (summary := self.of_function(callee)).unknown:
            return _UNKNOWN
        arguments = [call.operands[position] for position in call.argument_positions]
        reads, writes = (
            self._memory_of(arguments[each] if isinstance(each, int) else each for each in places)
            for places in (summary.reads, summary.writes)
        )
        if isinstance(call, errors.InvokeOp):
            writes = union([writes, self.aliases.memory(errors.LAST_ERROR)])
        return Summary(
            reads=reads,
            writes=writes,
            allocates=summary.allocates,
            raises=summary.raises,
            traps=summary.traps,
            diverges=summary.diverges,
            cost=math.inf if isinstance(call, tasks.ForkOp) else summary.cost,
        )

    def _memory_of(self, places: Iterable[Value | Resource]) -> Memory:
        return union(map(self.aliases.memory, places))


def _seen_outside(memory: Memory, parameters: list[Value]) -> frozenset[int | Resource]:
    return frozenset(p.index for p in parameters if p in memory.roots) | memory.resources


def _cost(op: Operation) -> float:
    if isinstance(op, lw.CalloutOp | c_loops.ArrayLoopOp):
        return math.inf
    return LIBRARY_COST if calls_library(op) else 1


def calls_library(op: Operation) -> bool:
    if isinstance(op, MathOp):
        return op.kind not in _INSTRUCTIONS
    return isinstance(op, lw.LibmOp | c_loops.CLoopOp)


def _retreating_branches(region: Region) -> list[Operation]:
    """Branches such that every reachable cycle of blocks passes through one of them."""
    if len(region.blocks) < 2:
        return []
    order: list[Block] = post_order([region.entry], lambda block: block.successors)
    rank = {block: position for position, block in enumerate(order)}
    return [b.terminator for b in order if any(rank[s] >= rank[b] for s in b.successors)]
