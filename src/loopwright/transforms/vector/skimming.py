"""Skips, a vector at a time, the iterations of a sequential loop that would do nothing.

    for i in range(n):            while i < n:
        if x[i] < least:              run the loop as written, for a few iterations
            least = x[i]              while not any(x[i : i + 32] < least): i += 32

That serves searches, running extremes and rare events alike. Where events turn out to be common,
the runs between two probes grow, so that probing costs next to nothing. The last iteration is
never skipped, so a variable that each one overwrites ends up right.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.analysis.counters import counter_of
from loopwright.analysis.effects import trip_count
from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Value
from loopwright.ir.dialects import arith, memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import INDEX, FloatType, IntegerType
from loopwright.runtime.target import Target
from loopwright.transforms.rewriting import any_lane, redirect
from loopwright.transforms.vector.probes import probe_of
from loopwright.transforms.vector.vectorize.widening import Widener

_EXCLUDING_MARKS = {scf.PLAIN, scf.LANES, scf.PAIRWISE, scf.THREADS, scf.UNGUARDED, "unsignedCmp"}
#: A probe of up to so many operations takes four vectors of floats, and a longer one two.
_LIGHT, _MOST_OPERATIONS = 24, 160
#: A load that is not along a row costs as much as lanes save on so many operations.
_GATHER = 8
_LONGEST_RUN = 4096
_Loop = scf.ForOp | scf.WhileOp


def skim_loops(module: ModuleOp, context: PassContext) -> None:
    for loop in [op for op in module.walk() if isinstance(op, _Loop) and _is_candidate(op)]:
        if isinstance(loop, scf.WhileOp):
            _pass_all_on(loop)
        aside = Block()
        standing = [aside.add_argument(value.type) for value in loop.results]
        probe = probe_of(Builder(aside, location=loop.location), loop, standing)
        if probe and (count := _lanes(probe, context.target)):
            message = f"{count} iterations at a time are tested, and skipped if they do nothing"
            context.applied(loop.location, message, "partly vectorised")
            _skim(loop, probe, standing, 2 if context.options.stress else count, context.target)
        for op in reversed(list(aside)):
            op.erase()


def _is_candidate(loop: _Loop) -> bool:
    is_in_lanes = any(scf.LANES in op.attributes for op in loop.ancestors())
    if is_in_lanes or _EXCLUDING_MARKS & loop.attributes.keys():
        return False
    carried = loop.regions[0].entry.arguments
    if not all(isinstance(value.type, IntegerType | FloatType) for value in carried):
        return False
    if isinstance(loop, scf.WhileOp):
        passes_on = set(loop.before.terminator.operands[1:]) <= set(loop.before.arguments)
        is_pure = all(op.effects() is PURE for op in loop.before.walk())
        found = counter_of(loop) if passes_on and is_pure else None
        return found is not None and found[0].type == INDEX and _only_ends_it(loop, found[0])
    is_long = (trip_count(loop) or _LONGEST_RUN) > 64
    return is_long and loop.lower.type == INDEX and arith.integer_of(loop.step) == 1


def _pass_all_on(loop: scf.WhileOp) -> None:
    """Make the body's arguments, and the results, the same list as the arguments of the test."""
    test, arguments = loop.before.terminator, loop.before.arguments
    going_on, *passed = test.operands
    inside = [loop.after.add_argument(each.type) for each in arguments]
    results = [loop.add_result(each.type) for each in arguments]
    for at, given in enumerate(passed):
        for old, new in ((loop.after.arguments, inside), (loop.results, results)):
            old[at].replace_uses(new[given.index])
            new[given.index].name = old[at].name
    test.set_operands((going_on, *arguments))
    loop.after.erase_arguments(range(len(passed)))
    loop.erase_results(range(len(passed)))


def _only_ends_it(loop: scf.WhileOp, counter: Value) -> bool:
    """Whether the loop's test uses the counter only to compare it and to pass it on."""
    return len(loop.before.arguments[counter.index].uses()) == 2


def _lanes(probe: scf.ForOp, target: Target) -> int:
    """How many iterations one probe should test; 0 if vectors would gain nothing."""
    ops, shapes = list(probe.body.walk()), Uniformity(probe)
    loads = [op for op in ops if isinstance(op, memref.LoadOp) and shapes.in_lanes(op)]
    if not loads or any(shapes.varies(index) for op in loads for index in op.indices):
        return 0
    gathers = sum(
        any(
            shapes.step(index) not in (0, axis == memref.type_of(op.array).row_axis)
            for axis, index in enumerate(op.indices)
        )
        for op in loads
    )
    work = sum(any(map(shapes.varies, op.results)) for op in ops)
    is_worth_it = _GATHER * gathers < work <= _MOST_OPERATIONS
    return is_worth_it * target.vector_bytes // 8 * (4 if work <= _LIGHT else 2)


def _skim(loop: _Loop, probe: scf.ForOp, standing: list[Value], count: int, target: Target) -> None:
    b, is_for = Builder.before(loop), isinstance(loop, scf.ForOp)
    if isinstance(loop, scf.ForOp):
        lower, upper, inits, at = loop.lower, loop.upper, loop.inits, 0
    else:
        found = counter_of(loop)
        assert found is not None
        counter, lower, upper = found
        inits, at = loop.operands, counter.index

    def is_idle(first: Value, state: Sequence[Value]) -> list[Value]:
        """Whether the `count` iterations from `first` on all do nothing, given this state."""
        copy = probe.clone(dict(zip(standing, state, strict=True)))
        widener = Widener(b, Uniformity(copy), count, target)
        widener.bind(copy.body.arguments[:1], [first])
        widener.block(copy.body, widener.present)
        is_busy = any_lane(b, widener.vector(copy.yielded[0]))
        b.insert(copy).erase()
        return [b.negate(is_busy)]

    def round_(carried: list[Value]) -> list[Value]:
        first, last, run, *state = carried
        end = b.add(first, b.binary("minui", run, b.sub(last, first)))
        if is_for:
            loop.set_operands((first, end, loop.operands[2], *state))
        else:
            loop.set_operands((*state[:at], first, *state[at + 1 :]))
            _end_at(loop, at, end)
        state = b.insert(loop.detach()).results
        if not is_for:
            last = b.select(b.compare("eq", state[at], end), last, lower)

        def goes_on(place: list[Value]) -> Value:
            is_before = b.compare("slt", place[0], last)
            fits = b.all_of([is_before, b.compare("ugt", b.sub(last, place[0]), count)])
            return b.if_(fits, lambda: is_idle(place[0], state), lambda: [b.boolean(False)]).result

        skipping = b.while_([end], goes_on, lambda place: [b.add(place[0], count)])
        skipping.attributes |= {scf.FINITE: UNIT, scf.PLAIN: UNIT}
        longer = b.binary("minsi", b.add(run, run), _LONGEST_RUN)
        run = b.select(b.compare("eq", skipping.result, end), longer, count)
        if not is_for:
            reached = b.select(b.compare("eq", state[at], end), skipping.result, state[at])
            state = [*state[:at], reached, *state[at + 1 :]]
        return [skipping.result, last, run, *state]

    uses = [result.uses() for result in loop.results]
    b.anchor = loop.next
    starts = [lower, upper, b.constant(count), *inits]
    rounds = b.while_(starts, lambda carried: b.compare("slt", carried[0], carried[1]), round_)
    rounds.attributes[scf.FINITE] = UNIT
    for new, places in zip(rounds.results[3:], uses, strict=True):
        redirect(places, new)


def _end_at(loop: _Loop, at: int, end: Value) -> None:
    test = loop.regions[0].entry.terminator
    b = Builder.before(test)
    is_before = b.compare("slt", loop.regions[0].entry.arguments[at], end)
    test.set_operand(0, b.all_of([is_before, test.operands[0]]))
