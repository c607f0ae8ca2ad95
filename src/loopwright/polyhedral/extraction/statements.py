"""Cuts the cleaned copy of a region into statements.

A value that passes between statements, or round a loop, becomes a scalar buffer with an element
for each iteration of the loops around it, so that it ties no iterations together needlessly.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.aliases import arrays_in
from loopwright.analysis.reductions import reduction_of
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import I1, IntegerType
from loopwright.polyhedral.extraction.cleaning import Cleaner
from loopwright.polyhedral.extraction.pieces import Piece, Slot, Writer
from loopwright.polyhedral.extraction.temporaries import (
    glued_operations,
    is_opaque,
    require_steady_sources,
)
from loopwright.polyhedral.model.region import Buffer, Home, Region, Unsuitable

#: The most statements in one region. Their dependences grow with the square of this.
MAX_STATEMENTS = 48


class Cutter:
    """Partitions the operations of a cleaned region into statements."""

    def __init__(self, region: Region, cleaner: Cleaner, fastmath: bool) -> None:
        self.region, self.cleaner, self._fastmath = region, cleaner, fastmath
        self._affine = cleaner.affine
        self._pieces: list[Piece] = []
        self.slots: dict[Value, Slot] = {}
        self._arrays: dict[Value, Slot] = {}
        self._makers: dict[Value, Piece] = {}
        self._recomputed: dict[Value, bool] = {}
        self._serial = 0
        self._glued = glued_operations(region, cleaner)

    def run(self, escaping: Sequence[Value]) -> None:
        region = self.region
        self._block(region.cleaned, {}, (), [], [])
        inner = [each for piece in self._pieces for op in piece.ops for each in op.walk()]
        require_steady_sources(inner, self.cleaner, region.effects)
        copies = [region.copies[value] for value in escaping]
        for piece in self._pieces:
            used = [v for op in piece.ops for inner in op.walk() for v in inner.operands]
            for value in (*used, *(value for value, _ in piece.stores)):
                self._export(value, piece)
        for value, copy in zip(escaping, copies, strict=True):
            self._export(copy, None)
            slot = self.slots.get(copy) or self._arrays.get(copy)
            region.results[value] = slot.buffer if slot else self._affine.fixed(copy)
            if slot:
                slot.buffer.escapes = True
        if len(self._pieces) > MAX_STATEMENTS:
            raise Unsuitable(f"it has over {MAX_STATEMENTS} statements")
        region.statements = [Writer(self, piece).statement() for piece in self._pieces]
        for statement in region.statements:
            statement.is_sealed = region.is_sealed and bool(statement.origin)
        if region.is_sealed and not any(each.is_sealed for each in region.statements):
            raise Unsuitable("its bounds depend on data")

    def is_recomputed(self, value: Value) -> bool:
        """Whether it is an integer made of counters alone, which each statement computes anew."""
        if value not in self._recomputed:
            op = value.op
            is_simple = isinstance(op, arith.Elementwise | lw.RangeLengthOp)
            is_safe = op is not None and (op.effects() is PURE or self._affine.is_known(value))
            self._recomputed[value] = (
                op is not None
                and is_simple
                and is_safe
                and isinstance(value.type, IntegerType)
                and all(self._is_free(operand) for operand in op.operands)
            )
        return self._recomputed[value]

    def _is_free(self, value: Value) -> bool:
        owner = value.block.parent_op
        is_counter = value in self.cleaner.counters and self._is_open(owner)
        return self._affine.is_fixed(value) or is_counter or self.is_recomputed(value)

    def _is_open(self, op: Operation | None) -> bool:
        """Whether the model looks into this loop or branch, given that it sees it at all."""
        places = self.cleaner.places
        if op is None or op in self._glued or scf.UNGUARDED in op.attributes:
            return False
        if isinstance(op, scf.ForOp):
            is_inner_sum = scf.PAIRWISE in op.attributes and op.parent_op is not None
            return places[op.body].is_exact and not is_inner_sum
        if isinstance(op, scf.IfOp) and places[op.then_block].is_exact:
            return any(self._is_open(inner) for inner in op.children())
        return False

    def _slot(self, value: Value, counters: dict[str, Value]) -> Slot:
        return Slot(self.region.new_buffer(value.type, value.name), tuple(counters))

    def _export(self, value: Value, reader: Piece | None) -> None:
        maker = self._makers.get(value)
        if maker is not None and maker is not reader and value not in self.slots:
            self.slots[value] = self._slot(value, maker.counters)
            maker.stores.append((value, self.slots[value]))

    # Finding the pieces

    def _block(
        self,
        block: Block,
        counters: dict[str, Value],
        position: tuple[int, ...],
        ends: list[tuple[Value, Slot]],
        tokens: list[Slot],
    ) -> None:
        """`ends` are stored when the block ends."""
        tokens, run = list(tokens), list[Operation]()
        is_sealed = self.region.is_sealed and bool(counters)

        def flush(stores: list[tuple[Value, Slot]]) -> None:
            for ops in [run[:]] if is_sealed else _cut(run, [value for value, _ in stores]):
                is_last = not ops or ops[-1] is run[-1]
                self._serial += 1
                domain = self.cleaner.places[block].domain
                piece = Piece(counters, domain, (*position, self._serial), ops)
                piece.stores, piece.tokens = list(stores) if is_last else [], list(tokens)
                self._add(piece, tokens)
            run.clear()

        for op in block.without_terminator():
            if isinstance(op, lw.EmptyOp) and not (is_sealed or is_opaque(op.result, self.cleaner)):
                self._allocate(op, counters)
            elif isinstance(op, scf.ForOp) and self._is_open(op):
                slots = [self._carrier(op, at, counters) for at in range(len(op.inits))]
                flush(
                    [
                        p
                        for p in zip(op.inits, slots, strict=True)
                        if self.slots.get(p[0]) is not p[1]
                    ]
                )
                self._loop(op, slots, counters, position, tokens)
            elif isinstance(op, scf.IfOp) and self._is_open(op):
                flush([])
                slots = [self._slot(result, counters) for result in op.results]
                self.slots.update(zip(op.results, slots, strict=True))
                for side in (side for region in op.regions for side in region.blocks):
                    stores = list(zip(side.terminator.operands, slots, strict=True))
                    self._block(side, counters, position, stores, tokens)
            elif not op.results or not all(map(self._is_free, op.results)):
                run.append(op)
        flush(ends)

    def _add(self, piece: Piece, tokens: list[Slot]) -> None:
        inner = [each for op in piece.ops for each in op.walk()]
        self._pieces.append(piece)
        self._makers.update({result: piece for op in piece.ops for result in op.results})
        if any(isinstance(op, lw.CheckOp) for op in inner):
            piece.token = Slot(self.region.new_buffer(I1, None), tuple(piece.counters))
            piece.token.buffer.is_token = True
            tokens.append(piece.token)

    def _allocate(self, op: lw.EmptyOp, counters: dict[str, Value]) -> None:
        buffer = Buffer(op.result, Home.SCRATCH, op.result.name, private=bool(counters))
        self._arrays[op.result] = Slot(buffer, tuple(counters))
        if not counters and op.block is self.region.cleaned:
            op.set_operands([self._affine.fixed(size) for size in op.operands])

    def _carrier(self, loop: scf.ForOp, at: int, counters: dict[str, Value]) -> Slot:
        """A value that only passes through to an inner loop and back shares its slot with it."""
        init, result, outer = loop.inits[at], loop.results[at], loop.parent_op
        if arrays_in([init]):
            raise Unsuitable(f"`{result.name}` is another array in each iteration")
        if isinstance(outer, scf.ForOp) and init in outer.carried:
            returns = result.uses() == [(outer.body.terminator, init.index - 1)]
            if returns and init.uses() == [(loop, 3 + at)]:
                return self.slots[init]
        slot = self._slot(loop.carried[at], counters)
        slot.buffer.name = slot.buffer.name or result.name
        slot.buffer.reduction = reduction_of(loop, at, self._fastmath)
        return slot

    def _loop(
        self,
        loop: scf.ForOp,
        slots: list[Slot],
        counters: dict[str, Value],
        position: tuple[int, ...],
        tokens: list[Slot],
    ) -> None:
        self._serial += 1
        self.slots.update(zip(loop.carried, slots, strict=True))
        self.slots.update(zip(loop.results, slots, strict=True))
        inner = counters | {self.cleaner.counters[loop.induction_variable]: loop.induction_variable}
        ends = [
            (value, slot)
            for at, (value, slot) in enumerate(zip(loop.yielded, slots, strict=True))
            if not self._passes_through(loop, at, value)
        ]
        self._block(loop.body, inner, (*position, self._serial), ends, tokens)

    def _passes_through(self, loop: scf.ForOp, at: int, yielded: Value) -> bool:
        inner, carried = yielded.op, loop.carried[at]
        if (
            not isinstance(inner, scf.ForOp)
            or inner.block is not loop.body
            or not self._is_open(inner)
        ):
            return False
        return carried.uses() == [(inner, 3 + yielded.index)] and len(yielded.uses()) == 1

    def is_modelled(self, array: Value) -> bool:
        return array in self._arrays or self._affine.is_fixed(array)

    def array(self, value: Value) -> Slot:
        if value not in self._arrays:
            if not self._affine.is_fixed(value):
                raise Unsuitable("it chooses between arrays")
            outer = self._affine.fixed(value)
            slot = self._arrays.get(outer) or Slot(Buffer(outer, Home.OUTSIDE, outer.name), ())
            self._arrays[value] = self._arrays[outer] = slot
        return self._arrays[value]


def _cut(ops: list[Operation], stored: list[Value]) -> list[list[Operation]]:
    """Split wherever no value is alive. What is `stored` goes with the last part."""
    place = {result: at for at, op in enumerate(ops) for result in op.results}
    reach = list(range(len(ops)))
    for at, op in enumerate(ops):
        for value in (v for inner in op.walk() for v in inner.operands if v in place):
            reach[place[value]] = at
    for value in filter(place.__contains__, stored):
        reach[place[value]] = len(ops) - 1
    parts: list[list[Operation]] = [[]]
    furthest = 0
    for at, op in enumerate(ops):
        if at > furthest and isinstance(parts[-1][-1], memref.StoreOp | scf.IfOp | Loop):
            parts.append([])
        parts[-1].append(op)
        furthest = max(furthest, reach[at])
    return parts if ops or stored else []
