"""Adds marks that tell the stopwatch which lines are running.

A mark is one store. It goes before each loop, call and allocation, and before each run of plain
operations between those. An innermost loop that has no call, or has vectors, gets none inside, so
it keeps its speed, and its lines share its time by their estimated cost.

    before                      after
    for i in range(n):          for i in range(n):
        x = f(i)                    mark; x = f(i)
        for j in range(m):          mark; for j in range(m):
            a[j] += x                   a[j] += x
                                tick

A tick reads the clock after each outermost loop or call, for calls too brief to be sampled.
"""

from __future__ import annotations

from itertools import groupby

from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import calls_library, trip_count
from loopwright.ir.attributes import Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation
from loopwright.ir.dialects import lw, marks, tasks
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, Function, Loop
from loopwright.runtime.meters import Activity, Meter
from loopwright.transforms.measuring.costs import (
    Loops,
    activity_of,
    costs_of,
    inside,
    is_vector_loop,
)
from loopwright.transforms.rewriting import blocks_of

#: LLVM may unroll a loop of up to so many iterations, and then vectorise the loop around it.
_FEW_ITERATIONS = 16


def place_marks(meter: Meter, entry: Function, module: ModuleOp, context: PassContext) -> None:
    _Marker(meter, context.analysis(CallGraph)).run(entry)


class _Marker:
    def __init__(self, meter: Meter, calls: CallGraph) -> None:
        self._meter, self._calls = meter, calls

    def run(self, entry: Function) -> None:
        """Mark `entry` and its callees.

        Library functions serve many lines, so they get no marks: their time goes to their callers'.
        """
        is_clocked = not self._calls.is_recursive(entry)
        around: dict[Function, Loops] = {}
        library: set[Function] = set()
        for function in reversed(self._calls.order):
            calls, callers = self._calls.calls_to[function], self._calls.callers(function)
            is_part = any(function.symbol.startswith(f"{x.symbol}.") for x in library & {*callers})
            if lw.LIBRARY in function.attributes or is_part:
                library.add(function)
                continue
            sites = [_around(call, around) for call in calls] or [()]
            around[function] = tuple(x for x in sites[0] if all(x in each for each in sites))
            self._regions(function, around[function], is_clocked and function is entry)
            if any(isinstance(call, tasks.ForkOp) for call in calls):
                self._mark_waits(function, around[function])
        if is_clocked:
            body = entry.regions[0].entry
            self._tick(next(iter(body)), self._meter.own_tally)
            self._mark(body.terminator, self._meter.own_tally)

    def _mark_waits(self, task: Function, loops: Loops) -> None:
        """Charge a task's waits, and the join after it, to the task's own lines.

        While the caller waits for other threads, those are somewhere in the same task.
        """
        if costs := costs_of([task], loops, self._calls):
            tally, end = self._meter.tally(costs), task.regions[0].entry.terminator
            for op in (*(each for each in task.walk() if isinstance(each, tasks.AwaitTurnOp)), end):
                self._mark(op, tally)

    def _regions(self, op: Operation, loops: Loops, is_clocked: bool) -> None:
        for block in blocks_of(op):
            self._block(block, inside(op, loops), is_clocked and not isinstance(op, Loop))

    def _block(self, block: Block, loops: Loops, is_clocked: bool) -> None:
        for is_alone, group in groupby(block.without_terminator(), _is_timed_alone):
            ops = list(group)
            for run in [[op] for op in ops] if is_alone else [ops]:
                self._run(run, loops, is_clocked)

    def _run(self, ops: list[Operation], loops: Loops, is_clocked: bool) -> None:
        """Mark a run of plain operations, or a single operation that is timed alone."""
        first, following = ops[0], ops[-1].next
        costs = costs_of(ops, loops, self._calls)
        tally = self._meter.tally(costs) if costs else 0
        has_inner_marks = _has_inner_marks(first)
        if has_inner_marks:
            self._regions(first, loops, is_clocked)
        elif tally:
            self._mark(first, tally)
        if is_clocked and tally and (isinstance(first, Loop) or not has_inner_marks):
            assert following is not None
            self._tick(following, tally)

    def _mark(self, place: Operation, tally: int) -> None:
        cursor = self._meter.stopwatch.address
        Builder.before(place).insert(marks.MarkOp(attributes={"cursor": cursor, "tally": tally}))

    def _tick(self, place: Operation, tally: int) -> None:
        stopwatch = self._meter.stopwatch
        addresses: dict[str, Attribute] = {"cursor": stopwatch.address, "tally": tally}
        addresses |= {"enabled": self._meter.clock_switch, "ticker": stopwatch.ticker}
        Builder.before(place).insert(marks.TickOp(attributes=addresses))


def _around(call: Operation, of_functions: dict[Function, Loops]) -> Loops:
    """The source loops around a call, with those around every call of its function."""
    loops: Loops = ()
    for op in (*reversed(list(call.ancestors())), call):
        loops = of_functions.get(op, ()) if isinstance(op, Function) else inside(op, loops)
    return loops


def _is_timed_alone(op: Operation) -> bool:
    """Whether `op` may take long enough to deserve marks of its own."""
    if isinstance(op, Loop) and (trip_count(op) or _FEW_ITERATIONS + 1) > _FEW_ITERATIONS:
        return True
    return _is_call(op) or _has_inner_marks(op)


def _has_inner_marks(op: Operation) -> bool:
    """Whether marks go inside `op`, rather than one before it."""
    if is_vector_loop(op) or (isinstance(op, Loop) and _is_one_loop(op)):
        return False
    return any(map(_is_timed_alone, op.children()))


def _is_one_loop(loop: Operation) -> bool:
    """Whether it has no call, and the loops inside are only pieces of it, such as strips."""
    ops = list(loop.walk())
    lines = {(op.location.file, op.location.line) for op in ops if isinstance(op, Loop)}
    return len(lines) == 1 and not any(map(_is_call, ops))


def _is_call(op: Operation) -> bool:
    return isinstance(op, Call) or calls_library(op) or activity_of(op) is not Activity.SCALAR_CODE
