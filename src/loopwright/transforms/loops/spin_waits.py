"""Keeps a loop that may wait for another thread reading the array elements that it tests.

Other passes assume that only the loop itself changes memory, and would read `flag[0]` once:

    before                      after
    while not flag[0]:          while True:
        work()                      stop = flag[0]; fence
                                    if stop: break
                                    work()

A test that only another thread can change gets a fence, which also keeps the reads that follow the
wait behind it. Where the loop may well end by itself, as in `while i < limit[0]`, the load is only
made volatile, which costs next to nothing. One quick pass over an array is left alone.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from loopwright.analysis.aliases import union
from loopwright.analysis.context import PassContext
from loopwright.analysis.counters import is_bounded_by_array, traversals
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.effects import EffectAnalysis, calls_library
from loopwright.analysis.orders import post_order
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Call, ControlFlow, Loop, RegionBranch
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1
from loopwright.transforms.loops.hoisting import describe
from loopwright.transforms.rewriting import defining_op, loop_around

#: The arithmetic through which a tested element is followed. Anything else makes it mere data.
_FOLLOWED = ("addi", "subi", "addf", "subf", "andi", "ori", "xori", "absf", "absi")
#: The source text of a check that the user wrote.
_RAISING = re.compile(r"(raise|assert)\b")


def protect_spin_waits(module: ModuleOp, context: PassContext) -> None:
    for loop in [op for op in module.walk() if isinstance(op, scf.ForOp | scf.WhileOp)]:
        if (exits := list(_exit_conditions(loop))) and not _is_one_pass(loop):
            _Exits(loop, context).protect(exits)


def _exit_conditions(loop: scf.ForOp | scf.WhileOp) -> Iterator[Value]:
    """The loop's own test, and those that lead to a `raise` or fail an `assert`."""
    if isinstance(loop, scf.WhileOp):
        yield loop.before.terminator.operands[0]
    for check in loop.walk():
        is_own = isinstance(check, lw.CheckOp) and loop_around(check) is loop
        if is_own and _RAISING.match(check.location.text):
            branches = takewhile(lambda op: op is not loop, check.ancestors())
            yield from (op.operands[0] for op in (check, *branches))


def _is_one_pass(loop: scf.ForOp | scf.WhileOp) -> bool:
    if isinstance(loop, scf.ForOp):
        return bool(traversals(loop))
    inner = (op for child in loop.children() for op in child.walk())
    is_quick = not any(isinstance(op, Loop | Call) or calls_library(op) for op in inner)
    return is_quick and is_bounded_by_array(loop)


class _Exits:
    """What one loop's exit conditions are computed from, within that loop."""

    def __init__(self, loop: scf.ForOp | scf.WhileOp, context: PassContext) -> None:
        self._loop, self._context = loop, context
        self._effects = context.analysis(EffectAnalysis)
        self._direct = Inputs(loop, interprocedural=False).direct
        users = defaultdict(list)
        for value in list(self._direct):
            for source in self._sources(value):
                users[source].append(value)
        arguments = [value for region in loop.regions for value in region.entry.arguments]
        acting = [v for op in loop.walk() if self._effects.of(op).writes for v in op.results]
        self._varying = set(post_order([*arguments, *acting], users.__getitem__))

    def protect(self, exits: list[Value]) -> None:
        conditions = set(self._tests(exits, only_logic=True))
        for test in self._tests(exits, only_logic=False):
            steps = post_order([test], self._sources)
            ops = [value.op for value in steps if value.op and self._loop.defines(value)]
            reads = union(self._effects.of(op).reads for op in ops)
            if not (reads.shared or reads.anywhere):
                continue
            is_condition, is_per_item = test in conditions, _varies_further_out(steps, self._loop)
            is_own = not reads.roots.isdisjoint(self._effects.of(self._loop).writes.roots)
            excuses = [self._loop.always_ends, is_per_item]
            is_nested = loop_around(ops[-1]) is not self._loop
            if is_condition and not (is_own or (any(excuses) if is_nested else all(excuses))):
                Builder.after(ops[-1]).insert(lw.FenceOp())
                self._note(ops[-1], "the loop may wait for another thread, so it reads memory anew")
            elif is_condition or not is_per_item:
                self._make_volatile(test)

    def _make_volatile(self, test: Value) -> None:
        for op in (value.op for value in post_order([test], self._followed_sources)):
            is_load = isinstance(op, memref.LoadOp) and loop_around(op) is self._loop
            if op and is_load and not self._effects.aliases.is_local(op.operands[0]):
                op.attributes[memref.VOLATILE] = UNIT
                self._note(op, f"{describe(op)} is read anew, in case another thread changes it")

    def _note(self, op: Operation, message: str) -> None:
        self._context.applied(op.location, message)

    def _tests(self, exits: list[Value], *, only_logic: bool) -> list[Value]:
        """The largest parts of the conditions that are the same in each iteration if memory is."""

        def parts(value: Value) -> list[Value]:
            sources = self._followed_sources(value) if value in self._varying else []
            return [source for source in sources if source.type == I1 or not only_logic]

        return [value for value in post_order(exits, parts) if value not in self._varying]

    def _sources(self, value: Value) -> list[Value]:
        if not self._loop.defines(value):
            return []
        sources, maker = self._direct.get(value, []), defining_op(value)
        if maker is self._loop or not isinstance(maker, RegionBranch):
            return sources
        decider = maker.before.terminator if isinstance(maker, scf.WhileOp) else maker
        assert isinstance(decider, ControlFlow)
        return [*sources, *(decider.operands[at] for at in decider.steering_operands())]

    def _followed_sources(self, value: Value) -> list[Value]:
        op = value.op
        is_plain = isinstance(op, arith.CompareOp | arith.CastOp | arith.SelectOp)
        is_followed = op is None or op.regions or is_plain or mnemonic(op) in _FOLLOWED
        return self._sources(value) if is_followed else []


def _varies_further_out(values: Iterable[Value], loop: Operation) -> bool:
    """Whether any of these is computed from what a loop around `loop` changes."""
    around = {op for op in loop.ancestors() if isinstance(op, Loop)}
    origins = post_order(values, lambda value: value.op.operands if value.op else ())
    return any(value.op is None and value.block.parent_op in around for value in origins)
