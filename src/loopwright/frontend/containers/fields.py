"""The fields of objects in memory: how a model's annotations become a record and tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from loopwright.analysis.orders import post_order
from loopwright.frontend.containers.shapes import Cell, Shape, require_few_alternatives
from loopwright.frontend.scalars.type import ScalarType
from loopwright.frontend.types import operations, states
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Type, type_of
from loopwright.frontend.types.values import Item
from loopwright.ir import types as ir
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.core import Value
from loopwright.ir.dialects import heap

#: The most values, nested ones and members of unions included, in what one field holds.
_MOST_PARTS = 2048


def allocate(b: Emitter, shape: Shape) -> Value:
    model = shape.model
    attributes: dict[str, Attribute] = {
        "kind": shape.root.number,
        "record": tuple(slot for name in shape.root.record for slot in Field(shape, name).slots),
        "tables": tuple(tuple(Field(shape, name).slots) for name in model.tables),
    }
    if not b.unit.is_converting and _is_cyclic(shape.root):
        attributes[heap.CYCLIC] = UNIT
    return b.value("lw.new", (), ir.REF, attributes)


def _is_cyclic(shape: Shape) -> bool:
    def held(holder: Shape) -> list[Shape]:
        parts = (part for each in holder.cells.values() for part in each.walk())
        return [part.shape.root for part in parts if hasattr(part, "shape")]

    return shape in post_order(held(shape), held)


@dataclass(frozen=True)
class Field:
    """One field of the objects of a shape. Those of a table take the position of an entry."""

    shape: Shape
    name: str

    @property
    def _declared(self) -> type | Cell:
        return self.shape.root.record.get(self.name) or self.shape.model.tables[self.name]

    @property
    def type(self) -> Type | None:
        """`None` while nothing is known to be stored there."""
        declared = self._declared
        if isinstance(declared, type):
            return ScalarType(declared)
        return self.shape.root.cells.get(declared)

    @property
    def slots(self) -> list[ir.Type]:
        return self.type.slots if self.type else []

    def load(self, b: Emitter, owner: Value, position: Sequence[Value] = ()) -> Item:
        if self.type is None:
            b.fail("SystemError", "nothing was ever stored here")
        places = zip(self.slots, self._places(), strict=True)
        values = [b.value("lw.get", (owner, *position), *place) for place in places]
        return self.type.unpack(iter(values))

    def store(self, b: Emitter, owner: Value, item: Item, position: Sequence[Value] = ()) -> None:
        item, holder = operations.keep(b, item), self.shape.model.python_class.__name__
        if len(list(islice(item.walk(), _MOST_PARTS + 1))) > _MOST_PARTS:
            b.refuse(
                f"What this {holder} holds is nested without end", "keep its tuples one length"
            )
        item = operations.detach(b, item)
        if any(part.is_local for part in item.walk()):
            cause = f"A function that reads changing variables cannot be kept in a {holder}"
            b.refuse(cause, "make it in a helper that takes those variables and returns it")
        if not isinstance(self._declared, type):
            item = item if self.shape.model.holds_variables else operations.generalise(b, item)
            require_few_alternatives(b, self.shape.widen(self._declared, type_of(item)), holder)
        self.shape.root.is_changed |= not b.unit.is_converting
        assert self.type is not None
        for value, place in zip(states.filled(b, item, self.type), self._places(), strict=True):
            b.insert(heap.SetOp((owner, *position, value), (), place))

    def clear(self, b: Emitter, owner: Value, position: Value) -> None:
        """Let go of what an entry holds."""
        for slot, place in zip(self.slots, self._places(), strict=True):
            if ir.is_managed(slot):
                b.insert(heap.SetOp((owner, position, b.undefined(slot)), (), place))

    def capacity(self, b: Emitter, owner: Value) -> Value:
        return b.value("lw.capacity", [owner], ir.INDEX, self._of_table())

    def grow(self, b: Emitter, owner: Value, capacity: Value) -> None:
        b.insert(heap.GrowOp((owner, capacity), (), self._of_table() | {"entry": (*self.slots,)}))

    def _of_table(self) -> dict[str, Attribute]:
        return {"field": self._resource, "table": list(self.shape.model.tables).index(self.name)}

    @property
    def _resource(self) -> str:
        return f"{self.shape.model.python_class.__name__}{self.shape.root.number}.{self.name}"

    def _places(self) -> list[dict[str, Attribute]]:
        """The attributes of an access to each slot."""
        model = self.shape.model
        *offsets, size = heap.slot_offsets(self.slots)
        if self.name in model.tables:
            return [self._of_table() | {"stride": size, "offset": offset} for offset in offsets]
        earlier = takewhile(self.name.__ne__, self.shape.root.record)
        before = [slot for name in earlier for slot in Field(self.shape, name).slots]
        start, tables = heap.slot_offsets(before)[-1], len(model.tables)
        return [{"field": self._resource, "tables": tables, "offset": start + at} for at in offsets]
