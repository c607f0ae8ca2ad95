"""The operations that will make one statement, and how its body is built from them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from loopwright.analysis.aliases import arrays_in
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, memref
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Buffer, Irregular, Statement, copy_operations
from loopwright.polyhedral.model.sets import Set

if TYPE_CHECKING:
    from loopwright.polyhedral.extraction.statements import Cutter


@dataclass(frozen=True)
class Slot:
    """A scalar buffer, and the counters that index it."""

    buffer: Buffer
    scope: tuple[str, ...]


@dataclass
class Piece:
    """Operations that will become one statement. After them, `stores` put values into slots."""

    counters: dict[str, Value]
    domain: Set
    position: tuple[int, ...]
    ops: list[Operation] = field(default_factory=list)
    stores: list[tuple[Value, Slot]] = field(default_factory=list)
    #: Written by the earlier pieces whose checks may be what makes this one safe to run.
    tokens: list[Slot] = field(default_factory=list)
    token: Slot | None = None


class Writer:
    """Builds the body of one statement, which reads all its slots before it does anything else."""

    def __init__(self, cutter: Cutter, piece: Piece) -> None:
        self._cutter, self._piece, self._cleaner = cutter, piece, cutter.cleaner
        self._b = Builder(
            cutter.region.new_block(len(piece.counters)), location=cutter.region.location
        )
        self._values = dict(zip(piece.counters.values(), self._b.block.arguments, strict=True))
        self._accesses: list[Access] = []

    def statement(self) -> Statement:
        piece, b, cutter = self._piece, self._b, self._cutter
        everything = [inner for op in piece.ops for inner in op.walk()]
        own = {v for op in everything for v in op.results}
        own.update(
            v for op in everything for r in op.regions for k in r.blocks for v in k.arguments
        )
        for op in everything:
            b.location = op.location
            for value in op.operands:
                if value not in own:
                    self._fetch(value)
        for value, _ in piece.stores:
            if value not in own:
                self._fetch(value)
        if any(op.effects().traps and not self._is_safe(op) for op in everything):
            for token in piece.tokens:
                self._load(token)
        for old, new in copy_operations(b, piece.ops, self._values).items():
            if isinstance(old, memref.LoadOp | memref.StoreOp) and cutter.is_modelled(old.array):
                self._record(old, new)
        for value, slot in piece.stores:
            if value.op and not isinstance(value.op, arith.ConstantOp):
                b.location = value.op.location
            self._store(self._values[value], slot)
        if piece.token:
            self._store(b.boolean(True), piece.token)
        counters = self._cleaner.counters
        inner = {counters[v]: self._values[v] for v in counters if v in own}
        origin = {name: Linear.of(name) for name in piece.counters}
        return Statement(
            b.block, origin, list(origin), piece.domain, self._accesses, piece.position, inner
        )

    def _is_safe(self, op: Operation) -> bool:
        indices = self._cleaner.indices.get(op)
        is_exact = self._cleaner.places[op.block].is_exact
        return (
            indices is not None and is_exact and all(isinstance(each, Linear) for each in indices)
        )

    def _fetch(self, value: Value) -> None:
        cutter, op = self._cutter, value.op
        if value in self._values:
            return
        if value in cutter.slots:
            self._values[value] = self._load(cutter.slots[value])
            self._values[value].name = value.name
        elif arrays_in([value]):
            self._values[value] = cutter.array(value).buffer.value
        elif self._cleaner.affine.is_fixed(value):
            self._values[value] = self._cleaner.affine.fixed(value)
        else:
            assert op is not None and cutter.is_recomputed(value), value
            for operand in op.operands:
                self._fetch(operand)
            self._b.insert(op.clone(self._values))

    def _note(self, op: Operation, slot: Slot) -> None:
        indices = tuple(map(Linear.of, slot.scope))
        self._accesses.append(Access(op, slot.buffer, indices, self._piece.domain))

    def _load(self, slot: Slot) -> Value:
        load = self._b.insert(memref.LoadOp([slot.buffer.value], [slot.buffer.element]))
        load.location = replace(load.location, text=slot.buffer.name or "a value")
        self._note(load, slot)
        return load.result

    def _store(self, value: Value, slot: Slot) -> None:
        self._note(self._b.store(value, slot.buffer.value, []), slot)

    def _record(self, old: memref.LoadOp | memref.StoreOp, new: Operation) -> None:
        slot, place = self._cutter.array(old.array), self._cleaner.places[old.block]
        indices = tuple(
            replace(index, value=self._values[value]) if isinstance(index, Irregular) else index
            for index, value in zip(self._cleaner.indices[old], old.indices, strict=True)
        )
        scope = tuple(map(Linear.of, slot.scope))
        domain = self._cleaner.domains.get(old, place.domain)
        self._accesses.append(Access(new, slot.buffer, scope + indices, domain, place.is_exact))
