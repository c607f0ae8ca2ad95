"""Finds the runs of loops that can be modelled together, as large as they come."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.aliases import arrays_in
from loopwright.analysis.context import LEFT_ALONE, PassContext
from loopwright.analysis.effects import EffectAnalysis, trip_count
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, c_loops, lw, memref, scf
from loopwright.ir.interfaces import Access, Call, Loop
from loopwright.ir.patterns import origin_of
from loopwright.ir.types import I64, INDEX, IntegerType, is_machine_number
from loopwright.polyhedral.extraction.cleaning import Cleaner
from loopwright.polyhedral.extraction.invariants import is_movable
from loopwright.polyhedral.extraction.sealing import (
    SEALED,
    is_seldom,
    needs_seal,
    obstacle_to_sealing,
)
from loopwright.polyhedral.extraction.statements import Cutter
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.region import Home, Region, Statement, Unsuitable
from loopwright.polyhedral.model.sets import GivenUp, Sets
from loopwright.polyhedral.reasons import obstacle
from loopwright.polyhedral.scalars.privatising import privatise
from loopwright.runtime.boundary import SMALL_SIZES

#: The most nests in one region, which keeps the time to compile linear in their number.
MAX_NESTS = 8
#: A nest with fewer iterations than this in all is not worth a guard.
_FEW_ITERATIONS = 32
_MODELLED = (
    *(memref.LoadOp, memref.StoreOp, arith.BinaryOp, Call),
    *(lw.CheckOp, lw.CheckedOp, lw.EmptyOp, lw.CalloutOp, c_loops.CLoopOp),
)


class Finder:
    """Finds the regions of a function and builds their models, or says why a loop has none."""

    def __init__(self, context: PassContext) -> None:
        self._context, self._sets = context, Sets(context.options.verify)
        self._effects = EffectAnalysis(context.module)
        self._taken: frozenset[Operation] = frozenset()

    def regions(self, block: Block) -> Iterator[Region]:
        run: list[Operation] = []
        for op in (*block.without_terminator(), None):
            reason = self._obstacle(op) if op else "the block ends"
            is_apart = op and run and not reason and (self._seal(op) or self._seal(run[0]))
            if reason or is_apart or (op and not _continues(run, op)):
                yield from self._modelled(_trimmed(run))
                run = []
            if op and reason:
                yield from self._inside(op, reason)
            elif op and (run or isinstance(op, scf.ForOp)):
                run.append(op)

    def _inside(self, op: Operation, reason: str, advice: str = "") -> Iterator[Region]:
        if _is_marked_plain(op):
            return
        if isinstance(op, Loop):
            self._context.declined(op.location, reason, LEFT_ALONE, advice)
        for region in op.regions[scf.UNLIKELY in op.attributes :]:
            yield from self.regions(region.entry) if len(region.blocks) == 1 else ()

    def _obstacle(self, op: Operation) -> str:
        """Why `op` cannot be part of a region; empty if it can."""
        if isinstance(op, scf.WhileOp):
            how = "it may end early" if op.always_ends else "it is a `while`"
            return f"{how}, so each iteration decides whether there is a next"
        if scf.SEGMENTS in op.attributes:
            return "it runs in segments, between checkpoints"
        is_loop = isinstance(op, scf.ForOp)
        if _is_marked_plain(op) or (
            is_loop and _iterations(op) < _FEW_ITERATIONS and not self._context.options.stress
        ):
            return "it has only a few iterations"
        if cause := self._seal(op):
            if reason := obstacle_to_sealing(op, cause, self._effects):
                return reason
            if not self._context.options.parallel:
                return "only threads could speed it up"
        for inner in op.walk():
            if isinstance(inner, Loop | c_loops.ArrayLoopOp) and not is_loop:
                return "it holds loops"
            if isinstance(inner, arith.SelectOp) and arrays_in(inner.results):
                return f"line {inner.location.line} chooses between arrays"
            if isinstance(inner, Access) and not _has_numbers(inner.array):
                return f"line {inner.location.line} has elements of a type that is not modelled"
            has_arrays = not cause and arrays_in([*inner.operands, *inner.results])
            if isinstance(inner, lw.CalloutOp) and (has_arrays or not is_seldom(inner)):
                return f"line {inner.location.line} calls into Python"
            is_known = isinstance(inner, _MODELLED) or (cause and isinstance(inner, SEALED))
            if not is_known and inner.effects() is not PURE:
                return f"line {inner.location.line} has effects that are not modelled"
            if inner.regions and not isinstance(inner, scf.ForOp | scf.WhileOp | scf.IfOp):
                return f"line {inner.location.line} has control flow that is not modelled"
        if is_loop and (carried := arrays_in(op.results)):
            return f"`{carried[0].name}` is another array in each iteration"
        is_view = bool(arrays_in(op.results)) and not isinstance(op, lw.EmptyOp)
        return "it is a view" if is_view else ""

    def _seal(self, op: Operation) -> Operation | None:
        return next((inner for inner in op.walk() if needs_seal(inner, self._effects)), None)

    def _modelled(self, run: list[Operation]) -> Iterator[Region]:
        if not run:
            return
        run = _without_fixed_sizes(run)
        region = Region(_with_allocations(run), self._sets, self._effects, self._taken)
        region.is_sealed = self._seal(run[0]) is not None
        try:
            with self._sets.budget():
                self._extract(region)
        except (Unsuitable, GivenUp) as problem:
            region.discard()
            loops = [at for at, op in enumerate(run) if isinstance(op, scf.ForOp)]
            if len(loops) == 1:
                yield from self._inside(run[0], str(problem), getattr(problem, "advice", ""))
            else:
                middle = loops[len(loops) // 2]
                yield from self._modelled(_trimmed(run[:middle]))
                yield from self._modelled(run[middle:])
        else:
            self._taken |= frozenset(region.ops)
            yield region

    def _extract(self, region: Region) -> None:
        cleaner = Cleaner(region)
        cleaner.copy()
        for callout in [op for op in region.cleaned.walk() if isinstance(op, lw.CalloutOp)]:
            b, region.may_retry = Builder.before(callout), True
            b.check(b.boolean(False), "RuntimeError", "only Python can do this")
            callout.replace_with([b.value("lw.undefined", (), v.type) for v in callout.results])
        cleaner.run()
        inside = {inner for op in region.ops for inner in op.walk()}
        escaping = [v for op in region.ops for v in op.results if not inside.issuperset(v.users)]
        Cutter(region, cleaner, self._context.options.fastmath).run(escaping)
        _require_separate_arrays(region)
        _require_gain_around_inner_loops(region)


def _is_marked_plain(op: Operation) -> bool:
    """Whether an earlier pass has asked that the loop run as it is."""
    return not {scf.PLAIN, scf.UNGUARDED}.isdisjoint(op.attributes)


def _has_numbers(array: Value) -> bool:
    return is_machine_number(memref.type_of(array).element)


def _iterations(op: Operation) -> float:
    inner = sum(_iterations(child) for child in op.children() if child.regions)
    if not isinstance(op, Loop):
        return inner
    trips = trip_count(op)
    if trips is None:
        return float("inf")
    # However they nest, the loops over small arrays are LLVM's to unroll.
    return max(inner, trips) if trips < SMALL_SIZES.stop else trips * max(inner, 1)


def _continues(run: list[Operation], op: Operation) -> bool:
    """An integer that the run computes from data must be a symbol for what uses it."""
    if isinstance(op, scf.ForOp) and sum(isinstance(each, scf.ForOp) for each in run) == MAX_NESTS:
        return False
    varying: set[Value] = set()
    for each in run:
        if not (
            is_movable(each) or isinstance(each, lw.CheckedOp | lw.EmptyOp)
        ) or not varying.isdisjoint(each.operands):
            varying.update(each.results)
    used = (value for inner in op.walk() for value in inner.operands)
    is_shaping = isinstance(op, scf.ForOp | lw.EmptyOp)
    return not is_shaping or not any(
        v in varying and isinstance(v.type, IntegerType) and v.type.width > 1 for v in used
    )


def _trimmed(run: list[Operation]) -> list[Operation]:
    last = max((at for at, op in enumerate(run) if isinstance(op, scf.ForOp)), default=-1)
    return run[: last + 1]


def _without_fixed_sizes(run: list[Operation]) -> list[Operation]:
    """Move ahead of the run what does not depend on it, so that later regions can see into it."""
    kept: dict[Operation, None] = {}
    for op in run:
        is_size = is_movable(op) and op.effects() is PURE and op.result.type in (INDEX, I64)
        if kept and is_size and not any(value.op in kept for value in op.operands):
            op.move_before(run[0])
        else:
            kept[op] = None
    return list(kept)


def _with_allocations(run: list[Operation]) -> list[Operation]:
    """Move down to the run the arrays that are made before it, and used nowhere else."""
    inside = {inner for op in run for inner in op.walk()}
    arrays = dict.fromkeys(
        v for op in run for inner in op.walk() for v in arrays_in(inner.operands)
    )
    made = [
        op
        for value in arrays
        if isinstance(op := value.op, lw.EmptyOp) and op not in inside and op.block is run[0].block
        if inside.issuperset(value.users)
    ]
    for op in made:
        op.move_before(run[0])
    return [*made, *run]


def _require_separate_arrays(region: Region) -> None:
    """The guard would always fail for a view and its base."""
    origins: dict[Value, list[bool]] = {}
    for buffer in region.buffers:
        origins.setdefault(origin_of(buffer.value), []).append(
            any(access.is_write for _, access in region.uses(buffer))
        )
    if any(len(written) > 1 and any(written) for written in origins.values()):
        raise Unsuitable("it uses one array in two shapes")
    if any(b.escapes and b.private and b.home is Home.SCRATCH for b in region.buffers):
        raise Unsuitable("an array outlives the iteration that makes it")


def _require_gain_around_inner_loops(region: Region) -> None:
    """A `for` inside a statement is better off in a region of its own, unless threads share it."""
    holders = [
        statement
        for statement in region.statements
        if statement.is_sealed
        or any(
            isinstance(loop, scf.ForOp)
            and scf.PAIRWISE not in loop.attributes
            and _iterations(loop) >= _FEW_ITERATIONS
            for loop in statement.loops
        )
    ]
    if not holders:
        return
    if any(map(_holds_a_block, holders)):
        raise Unsuitable("it steps from block to block, and each block is optimised by itself")
    before = {statement: statement.accesses for statement in region.statements}
    changed = privatise(region, may_guess=False)
    dependences = Dependences(region)
    for statement in holders:
        if not any(
            all(
                each.buffer.reduction for each in dependences.carried_by(region.statements, counter)
            )
            for counter in statement.origin
        ):
            raise Unsuitable(*obstacle(region, dependences, next(iter(statement.origin), None)))
    for statement, accesses in before.items():
        statement.accesses = accesses
    for buffer in changed:
        buffer.private = False


def _holds_a_block(statement: Statement) -> bool:
    """Whether three of its loops would be affine in a smaller region, as if tiled by hand."""
    loads = (op for op in statement.body.walk() if isinstance(op, memref.LoadOp))
    loops = statement.loops
    is_counted = loops and all(
        isinstance(loop, scf.ForOp) and not loop.attributes for loop in loops
    )
    if not is_counted or any(isinstance(op.result.type, IntegerType) for op in loads):
        return False
    bounds = [bound for loop in loops for bound in loop.operands[:3]]
    sources = post_order(bounds, lambda value: value.op.operands if value.op else ())
    counters = statement.body.arguments[::-1]
    free = next((at for at, each in enumerate(counters) if each in sources), len(counters))
    depth = max(1 + sum(op in loops for op in loop.ancestors()) for loop in loops)
    return free < len(counters) and depth + free >= 3
