"""Removes a scalar by computing it again where it is used, which unties the two statements.

for i in range(n):                for i in range(n):
    t = 2 * a[i]                      for j in range(m):
    for j in range(m):                    B[i, j] = 2 * a[i]
        B[i, j] = t
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.statements.graph import Kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import memref
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.region import Access, Home, Region, Statement
from loopwright.polyhedral.reasons import name_of, place_of
from loopwright.polyhedral.scalars.simplifying import simplify

#: The most operations on floats or memory that are worth repeating.
_LARGEST_TREE = 6
_COSTLY = ("math.", "lw.libm", "arith.div", "arith.rem", "arith.floordiv")


class _Refused(Exception):
    """The message says why a value cannot be computed again."""


def forward_scalars(region: Region, context: PassContext) -> None:
    for buffer in region.buffers:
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
        tree = _Tree(region, writer)
        try:
            tree.assess(store.op.operands[0])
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


class _Tree:
    """The operations behind a value, down to counters, fixed values and elements that keep it."""

    def __init__(self, region: Region, writer: Statement) -> None:
        self._region, self._writer = region, writer
        self.steps: dict[Value, Operation | Access] = {}

    def assess(self, value: Value) -> None:
        op = value.op
        if op is None or op.block is not self._writer.body or value in self.steps:
            return
        keepers = [a for a in self._writer.accesses if a.op is op or a.op.operands[0] is value]
        if keeper := next(filter(self._stays, keepers), None):
            self.steps[value] = keeper
        elif isinstance(op, memref.LoadOp):
            raise _Refused(f"`{op.location.text}` may change before it is used")
        elif op.regions or op.effects() is not PURE or op.name.startswith(_COSTLY):
            raise _Refused("it takes too long to compute again")
        else:
            for operand in op.operands:
                self.assess(operand)
            self.steps[value] = op
        if sum(str(each.type) != "index" for each in self.steps) > _LARGEST_TREE:
            raise _Refused("it takes too long to compute again")

    def _stays(self, access: Access) -> bool:
        """Whether nothing else writes the element during the rest of the writer's iteration."""
        region, writer = self._region, self._writer
        if access.op.block is not writer.body or access.linear is None:
            return False
        if access.buffer.home is Home.SCALAR and access.is_write:
            return False
        if any(other.buffer is access.buffer and other is not access for other in writer.writes):
            return False
        peers = [s for s in region.statements if writer.origin.keys() <= s.origin.keys()]
        found = Dependences(region).between([writer], peers, writer.variables)
        return not any(d.buffer is access.buffer and d.kind is not Kind.RAW for d in found)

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
