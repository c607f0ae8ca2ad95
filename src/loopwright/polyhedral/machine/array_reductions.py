"""Finds array reductions: histograms, to which a loop only adds, as in `count[label] += 1`.

Each task can then add to a copy of its own.
"""

from __future__ import annotations

from loopwright.ir.core import Operation
from loopwright.ir.dialects import arith
from loopwright.polyhedral.model.dependences import Clashes
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region
from loopwright.polyhedral.model.tree import Loop, Tile, leaves, walk


def accumulated(region: Region, loop: Loop, outer: tuple[str, ...], fastmath: bool) -> list[Buffer]:
    """The histograms and reduced scalars, if histograms exist and nothing else holds the loop."""
    statements = leaves(loop)
    accesses = [access for statement in statements for access in statement.accesses]
    histograms = [
        buffer
        for buffer in dict.fromkeys(a.buffer for a in accesses if a.is_write and a.is_scattered)
        if _is_histogram(region, [a for a in accesses if a.buffer is buffer], outer, fastmath)
    ]
    if not histograms or loop.is_short or any(isinstance(node, Tile) for node in walk([loop])):
        return []
    clashes = Clashes(region, statements, loop.variable, outer)
    held = dict.fromkeys(
        a.buffer for s in statements for a in s.accesses if clashes.follows_iteration(s, a)
    )
    return list(held) if all(each in histograms or each.reduction for each in held) else []


def _is_histogram(
    region: Region, uses: list[Access], outer: tuple[str, ...], fastmath: bool
) -> bool:
    buffer, fixed = uses[0].buffer, {*outer, *region.symbols}
    maker = buffer.value.op
    if buffer.home is Home.SCRATCH and (maker is None or maker.block is not region.cleaned):
        return False
    for axis in zip(*(access.indices for access in uses), strict=True):
        is_fixed = isinstance(axis[0], Linear) and axis[0].names <= fixed and len(set(axis)) == 1
        if not is_fixed and any(isinstance(index, Linear) or index.is_exact for index in axis):
            return False
    kinds = ("addi", "subi", *(("addf", "subf") if fastmath else ()))
    stores = {access.op: access for access in uses if access.is_write}
    loads = [access for access in uses if not access.is_write]
    updates = {user for load in loads for user in load.op.result.users}
    is_paired = len(loads) == len(updates) == len(stores)
    return is_paired and all(_is_added_to(load, stores, kinds) for load in loads)


def _is_added_to(load: Access, stores: dict[Operation, Access], kinds: tuple[str, ...]) -> bool:
    """Whether the element's only use is to be put back at once, with something added."""
    uses = load.op.result.uses()
    if len(uses) != 1 or not isinstance(update := uses[0][0], arith.BinaryOp):
        return False
    if update.kind not in kinds or (update.kind.startswith("sub") and uses[0][1]):
        return False
    (user, at), *others = update.result.uses() or [(update, 1)]
    if others or at or user not in stores or user.block is not load.op.block:
        return False
    between = load.op.next
    while between is not user and between and not (between in stores or between.regions):
        between = between.next
    places = (
        [index if isinstance(index, Linear) else index.value for index in access.indices]
        for access in (load, stores[user])
    )
    return between is user and next(places) == next(places)
