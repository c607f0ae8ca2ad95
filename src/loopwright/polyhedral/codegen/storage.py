"""Finds the least memory that each of a region's own buffers needs under the final loops.

Going down the loops around all uses: an axis that follows a loop's variable is dropped, and one
that follows a tile shrinks to the tile. What has only constant indices left lives in registers.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Buffer, Home, Region, Use, uses_of
from loopwright.polyhedral.model.tree import Choice, Loop, Node, Tile, leaves, loops_in


@dataclass(frozen=True)
class Window:
    """An axis that covers one tile: `origin` is its first index, and `tile` gives its size."""

    origin: Linear
    tile: Tile


@dataclass(eq=False)
class Storage:
    """Room for a buffer's `axes`, with the fastest last. An axis without a window is whole.

    It is made before `first`. If it is too large for the stack, that is done before `shared`
    instead, which runs less often but on the same thread.
    """

    buffer: Buffer
    uses: list[Use]
    axes: list[int]
    windows: dict[int, Window] = field(default_factory=dict)
    in_registers: bool = False
    first: Node | None = None
    shared: Node | None = None


def plan_storage(region: Region, nodes: list[Node]) -> list[Storage]:
    planner = _Planner(region)
    buffers = dict.fromkeys(
        b for statement in leaves(*nodes) for b in statement.buffers if b.is_ours
    )
    for buffer in buffers:
        uses = uses_of(buffer, leaves(*nodes))
        planner.place(Storage(buffer, uses, list(range(len(uses[0][1].indices)))), nodes, (), None)
    return planner.found


class _Planner:
    def __init__(self, region: Region) -> None:
        self._symbols = region.symbols
        self.found: list[Storage] = []

    def place(
        self, room: Storage, nodes: list[Node], outer: tuple[str, ...], shared: Node | None
    ) -> None:
        users = [node for node in nodes if uses_of(room.buffer, leaves(node))]
        if not users:
            return
        node, shared = users[0], shared or users[0]
        room = replace(room, uses=uses_of(room.buffer, leaves(*users)))
        if len(users) == 1 and isinstance(node, Choice):
            self.place(room, node.children, outer, shared)
            self.place(room, node.otherwise, outer, shared)
        elif (
            len(users) == 1
            and isinstance(node, Loop | Tile)
            and (inner := self._inside(room, node, outer))
        ):
            is_resized = isinstance(node, Tile) and not node.has_fixed_size
            bound = (*outer, node.variable) if isinstance(node, Loop) else outer
            count = len(self.found)
            self.place(inner, node.children, bound, None if is_resized else shared)
            is_per_lane = isinstance(node, Loop) and node.lanes and inner is not room
            if is_per_lane and not all(each.in_registers for each in self.found[count:]):
                # Only registers come in a copy for each lane.
                self.found[count:] = [self._finished(room, users, shared)]
        else:
            self.found.append(self._finished(room, users, shared))

    def _inside(self, room: Storage, node: Loop | Tile, outer: tuple[str, ...]) -> Storage | None:
        """The storage that one iteration of `node` needs, if no value passes to another."""
        variable, fixed = node.variable, {*outer, *self._symbols}
        following = {}
        for axis in room.axes:
            index = room.uses[0][1].indices[axis]
            is_same = all(access.indices[axis] == index for _, access in room.uses)
            if (
                is_same
                and isinstance(index, Linear)
                and abs(index[variable]) == 1
                and index.names - {variable} <= fixed
            ):
                following[axis] = index
        if not following:
            return room if room.buffer.transient or variable in room.buffer.local_to else None
        if isinstance(node, Tile):
            first, *others = following
            origin = following[first].substitute({variable: Linear.of(node.start)})
            axes = [axis for axis in room.axes if axis not in others]
            return replace(room, axes=axes, windows=room.windows | {first: Window(origin, node)})
        return replace(room, axes=[axis for axis in room.axes if axis not in following])

    def _finished(self, room: Storage, users: list[Node], shared: Node) -> Storage:
        lanes = {loop.variable for loop in loops_in(*users) if loop.lanes}
        rank = len(room.uses[0][1].indices)

        def speed(axis: int) -> int:
            is_lanes = axis in room.windows and room.windows[axis].tile.variable in lanes
            is_lanes = is_lanes and room.buffer.home is not Home.SHADOW
            return 2 if is_lanes else axis == room.buffer.unit_axis(rank)

        axes, in_registers = sorted(room.axes, key=speed), _fits_registers(room, users)
        return replace(room, axes=axes, in_registers=in_registers, first=users[0], shared=shared)


def _fits_registers(room: Storage, nodes: list[Node]) -> bool:
    """Whether all indices are constants, once the loops are unrolled."""
    for axis in room.axes:
        indices = [access.indices[axis] for _, access in room.uses]
        if axis in room.windows:
            variable = room.windows[axis].tile.variable
            covering = [loop for loop in loops_in(*nodes) if loop.variable == variable]
            if not covering or not all(loop.unrolled for loop in covering):
                return False
        elif not all(isinstance(index, Linear) and not index.terms for index in indices):
            return False
    return True
