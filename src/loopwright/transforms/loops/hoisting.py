"""Decides which operations leave one loop, and moves them.

An operation is *invariant* if its operands are, it writes nothing, it returns nothing new, and
the loop writes nothing that it reads. Then:

- If it cannot fail and is brief, it moves from anywhere in the loop.
- Otherwise the first iteration must be certain to reach it, and it lands behind the entry test.
- If it may fail or not end, nothing before it in that iteration may write, or fail and stay. A
  costly one may still pass checks: copies of them, for the first iteration, go ahead of it.
"""

from __future__ import annotations

from loopwright.analysis.aliases import Memory, managed_in
from loopwright.analysis.context import PassContext
from loopwright.analysis.effects import LIBRARY_COST, EffectAnalysis, Summary
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, errors, lw, memref, scf
from loopwright.ir.interfaces import Access, Call, Function, Loop
from loopwright.ir.types import FloatType, element_of
from loopwright.transforms.loops.loop_entries import Entry
from loopwright.transforms.rewriting import blocks_of, defining_op

#: The most operations that may run in vain, where the loop would not have reached them.
SPECULATION_LIMIT = 10_000
#: The most operations of the first iteration that may be copied ahead of the loop.
REPLAY_LIMIT = 400


class Hoister:
    """Hoists from one loop, whose operations it visits in the order of the first iteration."""

    def __init__(self, entry: Entry, writes: Memory, context: PassContext) -> None:
        self._entry = entry
        self._writes = writes
        self._context = context
        self._effects = context.analysis(EffectAnalysis)
        self._branches: set[Block] = set()
        self._moved: list[Operation] = []
        self._calls: dict[tuple[object, ...], Operation] = {}
        #: The operations that the first iteration has met and that are still in the loop. Those
        #: of the loop's own test are set apart once it is passed, until they are copied.
        self._met: list[Operation] = []
        self._test: list[Operation] | None = None
        self._behind_test: Operation | None = None
        #: Invariant, but held back by checks that are not worth copying so far.
        self._deferred: set[Operation] = set()
        self._copies: list[Operation] = []
        self._first: dict[Value, Value] | None = None
        self._replay_cost = 0.0
        self._may_have_failed = self._may_have_written = self._left_invariant_check = False

    @property
    def can_replay(self) -> bool:
        return not self._may_have_written and self._replay_cost <= REPLAY_LIMIT

    def forbid_replay(self) -> None:
        self._replay_cost = REPLAY_LIMIT + 1

    def pass_test(self) -> None:
        """Note that what is visited next runs only if the entry test holds. Needs `can_replay`."""
        self._test, self._met = self._met, []
        self._may_have_failed = False

    def visit(self, block: Block, *, certain: bool) -> None:
        """Move what may go. `certain`: the first iteration reaches the block, or fails earlier."""
        for op in block:
            stays = not self._offer(op, certain)
            if stays and isinstance(op, scf.Choice) and op not in self._deferred:
                self._visit_branches(op)

    def finish(self) -> None:
        for copy in reversed(self._copies):
            if not any(r.users for r in copy.results) and self._effects.of(copy).removable:
                copy.erase()
        moved = set(self._moved)
        for op in self._moved:
            last = not op.results or any(u not in moved for r in op.results for u in r.users)
            if last and self._deserves_remark(op):
                self._context.applied(op.location, f"{describe(op)} moved out of {self._loop}")
        self._entry.finish()

    def _visit_branches(self, branch: scf.Choice) -> None:
        """Offer what is inside, but for the inner loops, which have had their turn."""
        pending = self._enter(branch)
        while pending:
            op = pending.pop()
            if not self._offer(op, False) and isinstance(op, scf.Choice):
                pending.extend(self._enter(op))

    def _enter(self, branch: scf.Choice) -> list[Operation]:
        self._branches.update(blocks_of(branch))
        return branch.children()[::-1]

    def _offer(self, op: Operation, certain: bool) -> bool:
        """Hoist `op` if possible, or else record what it does. Returns whether it moved."""
        summary = self._effects.of(op)
        if self._is_invariant(op, summary):
            if self._try_to_move(op, summary, certain):
                return True
            self._left_invariant_check |= summary.raises
        if summary.writes or summary.allocates:
            self._may_have_written = True
        self._may_have_failed |= summary.raises or summary.diverges
        if certain and not op.IS_TERMINATOR:
            self._met.append(op)
            self._replay_cost += 0 if op in self._deferred else summary.cost
        return False

    @property
    def _loop(self) -> str:
        return f"the loop on line {self._entry.location.line}"

    def _is_invariant(self, op: Operation, summary: Summary) -> bool:
        if op.IS_TERMINATOR or summary.writes or (summary.allocates and managed_in(op.results)):
            return False
        if isinstance(op, errors.UnwindOp):
            return False  # It belongs to the operation that follows it.
        for inner in op.walk() if op.regions else (op,):
            if memref.VOLATILE in inner.attributes:
                return self._decline(op, "the loop may be waiting for another thread to change it")
            for value in inner.operands:
                inside = value.block in self._branches or self._entry.holds(value.block)
                if inside and value.owner not in self._deferred:
                    return False
        if summary.reads.meets(self._writes):
            return self._decline(op, "the loop may write to the memory that it reads")
        return True

    def _try_to_move(self, op: Operation, summary: Summary, certain: bool) -> bool:
        safe = (summary.no_throw and summary.terminates) or _is_load_in_bounds(op)
        is_deferred = bool(self._deferred) and any(v.owner in self._deferred for v in _inputs(op))
        if safe and not is_deferred and summary.cost <= SPECULATION_LIMIT:
            self._move(op, self._earliest_place(op))
            return True
        if not certain:
            risk = "take long" if safe and not is_deferred else "fail"
            return self._decline(op, f"it may {risk}, and not every iteration runs it")
        if safe and not is_deferred and not self._left_invariant_check:
            self._move(op, self._certain_place())
            return True
        if self._may_have_written:
            return self._decline(op, "it may fail, and the loop changes memory before it")
        if is_deferred or self._may_have_failed:
            if not self.can_replay:
                return self._decline(op, "it may fail, and so may the code before it")
            if summary.cost < LIBRARY_COST:
                self._deferred.add(op)
                return False
            self._replay(self._met, self._certain_place())
            self._may_have_failed = self._left_invariant_check = False
        self._move(op, self._certain_place())
        return True

    def _earliest_place(self, op: Operation) -> Operation:
        behind = self._behind_test
        if behind is not None and any(value.block is behind.block for value in _inputs(op)):
            return behind
        return self._entry.ahead()

    def _certain_place(self) -> Operation:
        """Where code runs exactly if the first iteration gets as far as it has been shown."""
        if self._test is not None and self._behind_test is None:
            self._replay(self._test, self._entry.ahead())
            self._behind_test = self._entry.add_test(self._first_values())
        return self._behind_test or self._entry.ahead()

    def _first_values(self) -> dict[Value, Value]:
        if self._first is None:
            self._first = self._entry.initial_values()
        return self._first

    def _replay(self, ops: list[Operation], anchor: Operation) -> None:
        """Do before `anchor` what `ops` do in the first iteration, and empty the list."""
        for op in ops:
            if op in self._deferred:
                self._deferred.remove(op)
                self._move(op, anchor)
            else:
                self._copies.append(anchor.block.insert(op.clone(self._first_values()), anchor))
                for original, copy in zip(op.results, self._copies[-1].results, strict=True):
                    self._effects.aliases.inherit(copy, original)
        ops.clear()

    def _move(self, op: Operation, anchor: Operation) -> None:
        if isinstance(op, Call):
            twin = self._calls.setdefault((op.name, op.callee, *op.operands), op)
            if twin is not op:
                op.replace_with(twin.results)
                return
        op.move_before(anchor)
        self._moved.append(op)

    def _deserves_remark(self, op: Operation) -> bool:
        """Whether `op` deserves a remark. Generated loop control, at the loop's line, does not."""
        is_steering = op.location == self._entry.location and bool(op.location.text)
        is_steering |= op.location.text.endswith(":") and not isinstance(op, Loop)
        return is_noteworthy(op) and not (self._entry.is_cold or is_steering)

    def _decline(self, op: Operation, reason: str) -> bool:
        # LLVM still moves a load that a guard keeps apart from the loop's stores.
        if self._deserves_remark(op) and lw.ALIAS_CLASS not in op.attributes:
            self._context.declined(op.location, f"{describe(op)} stays in {self._loop}: {reason}")
        return False


def _inputs(op: Operation) -> list[Value]:
    return [value for inner in op.walk() for value in inner.operands]


def _is_load_in_bounds(op: Operation) -> bool:
    """Whether `op` reads, at constant indices, an array of fixed shape that certainly exists.

    The parameter of a private function may not: it is undefined for `None` or an unbound variable.
    """
    if not isinstance(op, memref.LoadOp):
        return False
    origin = defining_op(op.array)
    is_given = isinstance(origin, Function) and origin.is_public and op.array in origin.parameters
    places = zip(map(arith.integer_of, op.indices), memref.type_of(op.array).shape, strict=True)
    return (is_given or isinstance(origin, memref.AllocOp)) and all(
        index is not None and size is not None and 0 <= index < size for index, size in places
    )


def is_noteworthy(op: Operation) -> bool:
    """Whether `op` is work that the user wrote, rather than a constant, a subscript or a check."""
    if isinstance(op, Access):
        # An array expression reads its operands' elements, but does not move when they do.
        return not op.location.text or op.location.is_subscript
    if isinstance(op, Call | Loop | lw.CheckedOp | lw.CalloutOp):
        return True
    if not isinstance(op, arith.Elementwise) or isinstance(op, arith.CastOp | arith.SelectOp):
        return False
    is_float = isinstance(element_of(op.result.type), FloatType)
    return is_float or op.kind in arith.INTEGER_DIVISIONS


def describe(op: Operation) -> str:
    if isinstance(op, Loop):
        return f"the loop on line {op.location.line}"
    name = op.location.text or next((result.name for result in op.results if result.name), "")
    return f"`{name}`" if name else "a computation"
