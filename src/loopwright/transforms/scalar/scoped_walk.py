"""A walk in which what is learnt at one point holds in exactly the code that it dominates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from loopwright.analysis.dominators import Dominators
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dialects import cf, lw, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.interfaces import Function, RegionBranch

_Key = TypeVar("_Key")
_Fact = TypeVar("_Fact")
_ABSENT = object()

#: A step of the walk. Each step that it yields runs to its end before this one goes on.
_Step = Iterator["_Step"]


class ScopedWalk:
    """Visits a function's reachable operations, definitions before uses.

    `visit` and `leave` may replace their operation, and return the operations that they moved into
    its block, which are visited next. The regions of unknown operations are not entered.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self._undo: list[tuple[dict[Any, Any], Any, Any]] = []

    def assume(self, condition: Value, truth: bool, cause: Operation) -> None:
        """From here on `condition` has this value, because `cause` checked it or branched on it."""

    def enter(self, block: Block) -> None:
        """The operations of `block` come next."""

    def exit(self, block: Block) -> None:
        """The block, and all that it dominates, is done."""

    def visit(self, op: Operation) -> Sequence[Operation]:
        """Called before the regions of `op` are walked."""
        return ()

    def leave(self, op: Operation) -> Sequence[Operation]:
        """Called after the regions of `op` are walked."""
        return ()

    def learn(self, table: dict[_Key, _Fact], key: _Key, fact: _Fact) -> None:
        """Set `table[key]` for the code that the present point dominates."""
        self._undo.append((table, key, table.get(key, _ABSENT)))
        table[key] = fact

    def run(self) -> None:
        steps = [self._region(self.function.regions[0])]
        while steps:
            if (step := next(steps[-1], None)) is None:
                steps.pop()
            else:
                steps.append(step)

    def _region(self, region: Region) -> _Step:
        if region.blocks:
            tree = _DominatorTree(region) if len(region.blocks) > 1 else None
            yield self._block(region.entry, tree)

    def _block(self, block: Block, tree: _DominatorTree | None) -> _Step:
        mark = len(self._undo)
        self._assume_way_in(block, tree)
        self.enter(block)
        pending = list(block)[::-1]
        while pending:
            op = pending.pop()
            moved = self.visit(op)
            if op.regions and isinstance(op, RegionBranch):
                yield from map(self._region, op.regions)
                moved = self.leave(op)
            elif isinstance(op, lw.CheckOp | cf.AssertOp) and op.parent is not None:
                self.assume(op.operands[0], True, op)
            if moved:
                pending.extend(reversed(moved))
        for child in tree.children[block] if tree else ():
            yield self._block(child, tree)
        self.exit(block)
        self._forget(mark)

    def _assume_way_in(self, block: Block, tree: _DominatorTree | None) -> None:
        parent = block.parent_op
        if isinstance(parent, scf.IfOp):
            self.assume(parent.condition, block is parent.then_block, parent)
        elif tree and len(sources := tree.predecessors[block]) == 1:
            branch = sources[0].terminator
            if isinstance(branch, cf.CondBranchOp):
                self.assume(branch.operands[0], block is branch.successors[0], branch)

    def _forget(self, mark: int) -> None:
        while len(self._undo) > mark:
            table, key, old = self._undo.pop()
            if old is _ABSENT:
                del table[key]
            else:
                table[key] = old


class _DominatorTree:
    """The dominator tree of a region, and for each edge into a block, its source."""

    def __init__(self, region: Region) -> None:
        dominators = Dominators(region)
        self.predecessors = dominators.predecessors
        self.children: dict[Block, list[Block]] = {block: [] for block in dominators.order}
        for block in dominators.order:
            if parent := dominators.immediate(block):
                self.children[parent].append(block)


def defined_functions(root: Operation) -> list[Function]:
    """The functions with a body in `root` and in the modules nested in it."""
    functions, pending = [], [root]
    while pending:
        op = pending.pop()
        if not isinstance(op, Function):
            pending.extend(reversed(op.children()))
        elif not op.is_external:
            functions.append(op)
    return functions


def implied_conditions(condition: Value, truth: bool) -> Iterator[tuple[Value, bool]]:
    """`condition` itself, and the parts of it whose truth follows from its own."""
    pending, seen = [(condition, truth)], set()
    while pending:
        value, holds = pending.pop()
        if value in seen:
            continue
        seen.add(value)
        yield value, holds
        op = value.op
        if op is not None and op.name == ("arith.andi" if holds else "arith.ori"):
            pending.extend((operand, holds) for operand in reversed(op.operands))
        elif op is not None and op.name == "arith.xori" and integer_of(op.operands[1]) == 1:
            pending.append((op.operands[0], not holds))
        elif isinstance(op, scf.IfOp) and op.else_block:
            for side, is_taken in ((op.then_block, False), (op.else_block, True)):
                if integer_of(side.terminator.operands[value.index]) == int(not holds):
                    pending.append((op.condition, is_taken))
