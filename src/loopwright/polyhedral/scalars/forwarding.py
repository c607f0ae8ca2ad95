"""Removes a scalar by computing it again where it is used, which unties the two statements.

for i in range(n):                for i in range(n):
    t = 2 * a[i]                      for j in range(m):
    for j in range(m):                    B[i, j] = 2 * a[i]
        B[i, j] = t

A scalar that an array element is known to hold is loaded from there instead.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.analysis.context import PassContext
from loopwright.analysis.statements.graph import Kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import memref
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.region import (
    Access,
    Buffer,
    Home,
    Region,
    Statement,
    operation_cost,
)
from loopwright.polyhedral.reasons import name_of, place_of
from loopwright.polyhedral.scalars.simplifying import simplify

#: The names of the operations that are never computed twice begin with one of these.
_COSTLY = ("math.", "lw.libm", "arith.div", "arith.rem", "arith.floordiv")


class _Refused(Exception):
    """The message says why a value cannot be computed again."""


def forward_scalars(region: Region, context: PassContext) -> None:
    for buffer in region.buffers:
        if buffer.home is Home.SCALAR:
            _reload(region, buffer, context)
        uses = region.uses(buffer)
        writes = [use for use in uses if use[1].is_write]
        reads = [use for use in uses if not use[1].is_write]
        if buffer.home is not Home.SCALAR or len(writes) != 1 or not writes[0][0].origin:
            continue
        writer, store = writes[0]
        if not reads or not all(
            r.position > writer.position and a.op.result.users for r, a in reads
        ):
            continue
        if len(store.indices) != len(writer.origin):
            continue
        tree = _OperandTree(region, writer)
        try:
            tree.assess(store.op.operands[0])
            if tree.cost > min(reader.cost for reader, _ in reads):
                raise _Refused("it costs more than the statement that uses it")
        except _Refused as refusal:
            if buffer.name:
                context.declined(store.op.location, f"{name_of(buffer)} is kept: {refusal}")
            continue
        for reader, read in reads:
            tree.rebuild(store.op.operands[0], reader, read)
        source = tree.steps.get(store.op.operands[0])
        how = f"read from {place_of(source)}" if isinstance(source, Access) else "computed"
        context.applied(store.op.location, f"{name_of(buffer)} is {how} where it is used")
    simplify(region)


def _reload(region: Region, scalar: Buffer, context: PassContext) -> None:
    """After `y[i] = s` has copied the scalar's last value, its readers use `y[i]`."""
    uses = region.uses(scalar)
    last = max((owner.position for owner, access in uses if access.is_write), default=())
    reads = [(owner, access) for owner, access in uses if owner.position > last]
    for keeper, load in reads:
        stores = (a for a in keeper.writes if a.op.operands[0] is load.op.result)
        readers = [(owner, access) for owner, access in reads if owner.position > keeper.position]
        if not readers or len(keeper.origin) != len(load.indices):
            continue
        store = next((a for a in stores if _keeps_its_value(region, keeper, a)), None)
        if store and all(access.domain.is_subset(store.domain) for _, access in readers):
            moved = {a: replace(a, buffer=store.buffer, indices=store.indices) for _, a in readers}
            for owner in dict(readers):
                owner.accesses = [moved.get(access, access) for access in owner.accesses]
            how = f"read from {place_of(store)}"
            context.applied(store.op.location, f"{name_of(scalar)} is {how} where it is used")
            return


def _keeps_its_value(region: Region, owner: Statement, access: Access) -> bool:
    """Whether nothing else writes the element during the rest of its statement's iteration."""
    if access.op.block is not owner.body or access.linear is None:
        return False
    if access.is_logged and region.is_speculative:
        return False  # An array that is read back needs a shadow.
    if access.buffer.home is Home.SCALAR and access.is_write:
        return False
    if any(other.buffer is access.buffer and other is not access for other in owner.writes):
        return False
    peers = [s for s in region.statements if owner.origin.keys() <= s.origin.keys()]
    found = Dependences(region).between([owner], peers, owner.variables)
    return not any(d.buffer is access.buffer and d.kind is not Kind.RAW for d in found)


class _OperandTree:
    """The operations behind a value, down to counters, fixed values and elements that keep it."""

    def __init__(self, region: Region, writer: Statement) -> None:
        self._region, self._writer = region, writer
        self.steps: dict[Value, Operation | Access] = {}

    @property
    def cost(self) -> int:
        steps = self.steps.values()
        return sum(operation_cost(step) if isinstance(step, Operation) else 1 for step in steps)

    def assess(self, value: Value) -> None:
        op = value.op
        if op is None or op.block is not self._writer.body or value in self.steps:
            return
        keepers = [a for a in self._writer.accesses if a.op is op or a.op.operands[0] is value]
        if keeper := next(
            (a for a in keepers if _keeps_its_value(self._region, self._writer, a)), None
        ):
            self.steps[value] = keeper
        elif isinstance(op, memref.LoadOp):
            raise _Refused(f"`{op.location.text}` may change before it is used")
        elif op.regions or op.effects() is not PURE or op.name.startswith(_COSTLY):
            raise _Refused("it takes too long to compute again")
        else:
            for operand in op.operands:
                self.assess(operand)
            self.steps[value] = op

    def rebuild(self, root: Value, reader: Statement, read: Access) -> None:
        b, added = Builder.before(read.op), []
        values = dict(zip(self._writer.body.arguments, reader.body.arguments, strict=False))
        for value, step in self.steps.items():
            if isinstance(step, Operation):
                b.insert(step.clone(values))
            else:
                load = b.insert(
                    memref.LoadOp([step.buffer.value], [value.type], location=step.op.location)
                )
                values[value] = load.result
                added.append(Access(load, step.buffer, step.indices, reader.domain))
        new, old = values.get(root, root), read.op.result
        read.op.replace_with([new])
        kept = (access for access in reader.accesses if access.op is not read.op)
        reader.accesses = added + [access.with_values({old: new}) for access in kept]
