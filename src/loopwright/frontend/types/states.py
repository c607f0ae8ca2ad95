"""Several variables laid out as one list of machine values, as branches, loops and calls need."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.protocol import Slot, Type
from loopwright.frontend.types.values import Item
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import constant_of

#: Values by name. Where a name is missing, nothing will read it.
State = dict[str, Item]
Layout = dict[str, Type]


def slots_of(layout: Layout) -> list[ir.Type]:
    return [slot for type_ in layout.values() for slot in type_.slots]


def filled(b: Emitter, item: Item | None, type_: Type) -> list[Value]:
    """As `Type.pack`, with a value in every slot.

    They may hold anything if there is no item, or if converting it raises, as a huge int's does.
    """
    slots: Sequence[Slot] = [None] * len(type_.slots)
    with suppress(Diverges):
        slots = type_.pack(b, item) if item else slots
    return [slot or b.undefined(each) for slot, each in zip(slots, type_.slots, strict=True)]


def pack(b: Emitter, state: Mapping[str, Item], layout: Layout) -> list[Value]:
    return [value for name, type_ in layout.items() for value in filled(b, state.get(name), type_)]


def unpack(layout: Layout, values: Iterable[Value]) -> State:
    rest = iter(values)
    state = {name: type_.unpack(rest) for name, type_ in layout.items()}
    for name, item in state.items():
        give_name(item, name)
    return state


def give_name(item: Item, name: str) -> None:
    """Name the values of `item` that have none yet. Our own variables start with a `$`."""
    if name.isidentifier():
        for value in item.machine_values():
            if constant_of(value) is None:
                value.name = value.name or name
