"""Makes the storage that was planned, and finds each access's element in it."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import byte_size
from loopwright.polyhedral.codegen.storage import Storage
from loopwright.polyhedral.model.expressions import Expressions, Span
from loopwright.polyhedral.model.linear import Linear, element_name
from loopwright.polyhedral.model.region import Access, Buffer, Region, Statement
from loopwright.polyhedral.model.sets import Set, only
from loopwright.polyhedral.model.tree import Node, Tile
from loopwright.transforms.memory.mem2reg import on_stack

#: The most bytes that one buffer may take on the stack.
_STACK_BYTES = 16 * 1024


@dataclass
class _Made:
    """An array and the index at which each whole axis starts, or else the registers so far."""

    anchor: Operation
    array: Value | None = None
    starts: dict[int, Value] = field(default_factory=dict)
    cells: dict[tuple[int, ...], Value] = field(default_factory=dict)


class Memory:
    """Allocates a region's own buffers, and turns accesses into arrays and indices.

    `arrays` holds the buffers that exist in full. `tile_sizes` are known only at run time.
    """

    def __init__(self, region: Region, plan: list[Storage], expressions: Expressions) -> None:
        self._region, self._plan, self._x = region, plan, expressions
        self.arrays: dict[Buffer, Value] = {}
        self.partials: dict[Buffer, tuple[Value, list[Value]]] = {}
        self.tile_sizes: dict[Tile, Value] = {}
        self._rooms = {
            (statement, access.op): room for room in plan for statement, access in room.uses
        }
        self._shapes = {room: self._fixed_shape(room) for room in plan}
        self._made: dict[Storage, _Made] = {}

    def make_before(self, node: Node) -> None:
        for room in self._plan:
            is_small = room.in_registers or self._shapes[room] is not None
            if node is (room.first if is_small else room.shared):
                self._made[room] = self._make(room)

    def _touched(self, room: Storage, kept: Collection[str]) -> Set:
        if room.buffer.elements is not None:
            return only(room.buffer.elements, kept)
        sets = self._region.sets
        return sets.any_of(only(access.touches(sets), kept) for _, access in room.uses)

    def _span(self, room: Storage, axis: int) -> Span:
        region, name = self._region, element_name(axis)
        return Span.overall(region, self._touched(room, {name, *region.symbols}), name)

    def _fixed_shape(self, room: Storage) -> list[int] | None:
        """Its sizes, if they are known and small. An axis without a window then starts at 0."""
        if room.in_registers:
            return None
        sets, sizes = self._region.sets, []
        for axis in room.axes:
            if window := room.windows.get(axis):
                size = window.tile.size if window.tile.has_fixed_size else None
            else:
                own = Linear.of(element_name(axis))
                touched = self._touched(room, own.names)
                most, least = sets.maximum(touched, own), sets.maximum(touched, own * -1)
                size = None if most is None or least is None or least > 0 else most + 1
            if size is None:
                return None
            sizes.append(size)
        return sizes if math.prod(sizes) * byte_size(room.buffer.element) <= _STACK_BYTES else None

    def _make(self, room: Storage) -> _Made:
        b, element = self._x.b, room.buffer.element
        anchor = b.constant(0).op
        assert anchor is not None
        made, shape = _Made(anchor), self._shapes[room]
        if shape is not None:
            made.array = on_stack(b, element, shape)
        elif not room.in_registers:
            sizes = []
            for axis in room.axes:
                if window := room.windows.get(axis):
                    sizes.append(self.tile_sizes.get(window.tile) or b.constant(window.tile.size))
                else:
                    made.starts[axis], end = self._x.bounds(self._span(room, axis))
                    sizes.append(b.binary("maxsi", b.sub(end, made.starts[axis]), 0))
            made.array = b.empty(sizes, element)
        if made.array:
            made.array.name = room.buffer.name
        return made

    def element(
        self, statement: Statement, access: Access, values: dict[Value, Value]
    ) -> tuple[Value, list[Value]]:
        """The array and the indices. `values` holds what the statement's body has computed."""
        x, buffer = self._x, access.buffer

        def index(axis: int) -> Value:
            own = access.indices[axis]
            return x.linear(own) if isinstance(own, Linear) else values.get(own.value, own.value)

        if buffer in self.partials:
            array, start = self.partials[buffer]
            axes = (at for at, own in enumerate(access.indices) if not isinstance(own, Linear))
            return array, [*start, *map(index, axes)]
        room = self._rooms.get((statement, access.op))
        if room is None:
            return self.arrays.get(buffer, buffer.value), list(
                map(index, range(len(access.indices)))
            )
        made = self._made[room]
        if made.array is None:
            key = tuple(
                self._in_window(room, access, axis).substitute(x.aliases).constant
                for axis in room.axes
            )
            if key not in made.cells:
                made.cells[key] = on_stack(Builder.before(made.anchor), buffer.element)
                made.cells[key].name = buffer.name
            return made.cells[key], []
        indices = []
        for axis in room.axes:
            if axis in room.windows:
                indices.append(x.linear(self._in_window(room, access, axis)))
            else:
                indices.append(
                    x.b.sub(index(axis), made.starts[axis]) if made.starts else index(axis)
                )
        return made.array, indices

    def _in_window(self, room: Storage, access: Access, axis: int) -> Linear:
        own, window = access.indices[axis], room.windows.get(axis)
        assert isinstance(own, Linear)
        return (own - window.origin) * own[window.tile.variable] if window else own
