"""Frees the loops of a reverse sweep from the order in which they were generated.

Adjoints are only added to, in any fixed order. So a loop that does nothing else runs forward, and
the additions that still tie its iterations together move to nests of their own:

    for i in reversed(range(n)):            for i in range(n): seed[i] = ...
        g = ...                             for i in range(n):
        for j in range(m):                      for j in range(m):
            dw[j] += g * x[i, j]                    dw[j] += seed[i] * x[i, j]

The scheduler can then turn each nest round, so that a scatter becomes a gather.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence

from loopwright.analysis.reductions import reduction_of
from loopwright.autodiff.adjoints import Mirror
from loopwright.autodiff.library import Library
from loopwright.autodiff.residuals import Node, Residuals
from loopwright.autodiff.sharing import Sharing
from loopwright.autodiff.structure import accumulate, is_allocated_in, is_within
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, heap, lw, memref, scf
from loopwright.ir.dialects.derivatives import AccumulateOp
from loopwright.ir.interfaces import Access
from loopwright.ir.types import FloatType
from loopwright.polyhedral.conflicts import Conflicts, Forms, counted_loop, is_arithmetic, rebuilt
from loopwright.transforms.memory.mem2reg import on_stack
from loopwright.transforms.rewriting import after_definition, redirect

_PLAIN = (Access, lw.EmptyOp, heap.GetOp, arith.BinaryOp, scf.ForOp, scf.IfOp, scf.YieldOp)


def inner_loops(block: Block) -> list[scf.ForOp]:
    """The outermost `for` loops in a block, including those inside branches."""
    found: list[scf.ForOp] = []
    for op in block:
        sides = (region.entry for region in op.regions)
        found += (
            [op] if isinstance(op, scf.ForOp) else [x for side in sides for x in inner_loops(side)]
        )
    return found


class Reordering:
    def __init__(
        self,
        library: Library,
        mirror: Mirror,
        sharing: Sharing,
        primal_of: Callable[[Value], Value | None],
    ) -> None:
        """`primal_of` gives the array whose shadow this is."""
        self._library, self._mirror = library, mirror
        self._sharing, self._primal_of = sharing, primal_of
        self._exact, self._usual = Conflicts(Forms()), Conflicts(Forms(usual=True))

    def run(self, loop: scf.ForOp, is_outermost: bool = True) -> None:
        ops = list(loop.body.walk())
        if all(isinstance(op, _PLAIN) or op.effects() is PURE for op in ops):
            accesses = [
                op for op in ops if isinstance(op, Access) and not is_allocated_in(op.array, loop)
            ]
            additions = self._pure_accumulations(accesses, loop)
            sums = [op for op in additions if is_outermost and self._is_fixed(op, loop)]
            if self._is_order_free(loop, accesses):
                self._mirror.backward.pop(loop, None)
                loop.attributes[scf.UNORDERED] = UNIT
                if not loop.attributes.keys() - {scf.UNORDERED} and inner_loops(loop.body):
                    self._split(loop, [op for op in additions if op not in sums], is_outermost)
            self._promote(loop, sums)
        for inner in inner_loops(loop.body):
            self.run(inner, False)

    def _may_share(self, first: Value, second: Value, loop: Operation) -> bool:
        primals = self._primal_of(first), self._primal_of(second)
        if primals[0] is None or primals[1] is None:
            return first is second
        if loop.defines(first) or loop.defines(second):
            return self._sharing.may_ever_meet(primals[0], primals[1])
        return not self._sharing.are_apart(primals[0], primals[1])

    def _pure_accumulations(self, accesses: list[Access], loop: scf.ForOp) -> list[AccumulateOp]:
        """The accumulations into arrays that the loop does nothing else with."""
        others = {op.array: None for op in accesses if not isinstance(op, AccumulateOp)}
        targets = {op.array for op in accesses if not loop.defines(op.array)}
        mere = {x for x in targets if not any(self._may_share(x, y, loop) for y in others)}
        return [op for op in accesses if isinstance(op, AccumulateOp) and op.array in mere]

    def _is_order_free(self, loop: scf.ForOp, accesses: list[Access]) -> bool:
        if not all(reduction_of(loop, at, True) == "addf" for at in range(len(loop.inits))):
            return False
        shadows = [op for op in accesses if self._primal_of(op.array)]
        for first, second in itertools.product(shadows, repeat=2):
            if type(first) is type(second) or not self._may_share(first.array, second.array, loop):
                continue
            is_same = first.array is second.array and not loop.defines(first.array)
            if not is_same or self._exact.meet(first, second, loop):
                return False
        return True

    def _is_fixed(self, op: AccumulateOp, loop: scf.ForOp) -> bool:
        return not any(self._exact.forms.varies(index, loop) for index in op.indices)

    def _promote(self, loop: scf.ForOp, additions: list[AccumulateOp]) -> None:
        """Turn accumulations into one fixed element into a scalar sum, added after the loop.

        That addition is guarded, as the loop may never have reached the element.
        """
        cells: dict[object, Value] = {}
        for op in additions:
            key = op.array, self._exact.indices(op)
            if key not in cells:
                cell = cells[key] = on_stack(Builder.before(loop), op.operands[0].type)
                b = Builder.after(loop)
                indices = [rebuilt(b, index, loop) for index in op.indices]
                is_there = is_within(b, op.array, dict(enumerate(indices)))
                b.if_(is_there, lambda: accumulate(b, b.load(cell, []), op.array, indices))  # noqa: B023
            b = Builder.before(op)
            b.store(b.binary("addf", b.load(cells[key], []), op.operands[0]), cells[key], [])
            op.erase()

    def _clash(self, first: AccumulateOp, second: AccumulateOp, loops: Sequence[Operation]) -> bool:
        meet, pairs = self._usual.meet, ((first, second), (second, first))
        return first.array is second.array and any(meet(*pair, x) for x in loops for pair in pairs)

    def _split(self, loop: scf.ForOp, additions: list[AccumulateOp], is_outermost: bool) -> None:
        """Move the accumulations that carry a dependence to nests of their own (loop fission).

        Inside another loop it pays only for a stencil, which no order of its own loops frees.
        """
        staying: list[AccumulateOp] = []
        groups: list[list[AccumulateOp]] = []
        for op in additions:
            is_sum = self._clash(op, op, [loop])
            if not is_sum and not any(self._ties(op, other, loop) for other in staying):
                staying.append(op)
                continue
            if (is_sum and not is_outermost) or not all(map(counted_loop, self._moving(op, loop))):
                return
            fits = (x for x in groups if all(self._goes_with(op, other, loop) for other in x))
            if (group := next(fits, None)) is None:
                groups.append(group := [])
            group.append(op)
        if groups:
            self._defer(loop, groups)

    def _ties(self, op: AccumulateOp, other: AccumulateOp, loop: scf.ForOp) -> bool:
        if self._usual.indices(op) == self._usual.indices(other):
            return False
        shared = [x for x in _path(op, loop) if isinstance(x, scf.ForOp) and x in other.ancestors()]
        return self._clash(op, other, shared)

    def _moving(self, op: AccumulateOp, loop: scf.ForOp) -> set[Value]:
        forms = self._usual.forms
        return {each for index in self._usual.indices(op) for each in forms.varying(index, loop)}

    def _goes_with(self, op: AccumulateOp, other: AccumulateOp, loop: scf.ForOp) -> bool:
        is_alike = op.parent is other.parent and self._moving(op, loop) == self._moving(other, loop)
        return is_alike and not self._ties(op, other, loop)

    def _defer(self, loop: scf.ForOp, groups: list[list[AccumulateOp]]) -> None:
        written = {
            op.array for op in loop.body.walk() if isinstance(op, Access) and op.effects().writes
        }
        homes = {op.block for group in groups for op in group}

        def inputs(value: Value) -> Sequence[Node] | None:
            """What `value` can be recomputed from; `None` if it must be stored.

            What an outer loop computes is stored, so that the new nest is perfect.
            """
            op = value.op
            if isinstance(op, memref.LoadOp):
                return None if op.array in written or self._primal_of(op.array) else op.operands
            if op is None or not (is_arithmetic(op) or isinstance(op, arith.BinaryOp | heap.GetOp)):
                return None
            is_outer = (
                isinstance(value.type, FloatType) and op.operands and inner_loops(value.block)
            )
            return None if is_outer and value.block not in homes else op.operands

        originals: dict[Block, Block] = {}
        b, nests = Builder.after(loop), []
        for group in groups:
            nests.append(_mirrored(b, _path(group[0], loop), group, originals))
        Residuals(self._library, originals, loop.block, inputs, sinks=True).provide(nests)


def _path(op: Operation, loop: Operation) -> list[Operation]:
    """The operations from `loop` down to `op`, both included."""
    return [loop, *reversed([*itertools.takewhile(lambda x: x is not loop, op.ancestors())]), op]


def _mirrored(
    b: Builder, path: list[Operation], group: list[AccumulateOp], originals: dict[Block, Block]
) -> Operation:
    """Copy the loops and branches along `path`, and move `group` into the innermost."""
    outer, inner, *_ = path
    b.location = outer.location
    if isinstance(outer, scf.ForOp):
        twin: Operation = b.for_(outer.lower, outer.upper, lambda *_: None, step=outer.step)
        twin.regions[0].entry.arguments[0].name = outer.induction_variable.name
    else:
        twin = b.if_(outer.operands[0], lambda: None)
    assert inner.block.parent is not None
    block = twin.regions[outer.regions.index(inner.block.parent)].entry
    originals[block] = inner.block
    with b.inside(block):
        if path[2:]:
            _mirrored(b, path[1:], group, originals)
        else:
            for op in group:
                b.insert(op.detach())
    return twin


def run_backward(loop: scf.ForOp) -> None:
    b, counter = Builder.before(loop), loop.induction_variable
    if arith.integer_of(loop.step) == 1:
        last = b.sub(loop.upper, 1)
    else:
        count = b.value("lw.range_length", loop.operands[:3], counter.type)
        last = b.add(loop.lower, b.mul(b.sub(count, 1), loop.step))
    ends, uses = b.add(loop.lower, last), counter.uses()
    redirect(uses, after_definition(counter).sub(ends, counter))
