"""The conditions that decide whether a block runs."""

from __future__ import annotations

from collections import defaultdict

from loopwright.analysis.orders import post_order
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.dominance import immediate_dominators
from loopwright.ir.interfaces import ControlFlow, Loop


class ControlDependence:
    """The conditions on which each block is control dependent.

    They are those of the branches in its iterated post-dominance frontier, and the operands that
    steer the structured operations around it, up to its function.
    """

    def __init__(self) -> None:
        self._found: dict[Block, list[Value]] = {}
        self._frontiers: dict[Region, dict[Block, list[Block]]] = {}

    def of(self, block: Block) -> list[Value]:
        unknown = []
        current: Block | None = block
        while current is not None and current not in self._found:
            unknown.append(current)
            current = current.parent_op.parent if current.parent_op else None
        for each in reversed(unknown):
            parent = each.parent_op
            outer = [] if parent is None or parent.IS_ISOLATED else self._found[parent.block]
            self._found[each] = list(dict.fromkeys([*self._own(each), *outer]))
        return self._found[block]

    def _own(self, block: Block) -> list[Value]:
        region, parent = block.parent, block.parent_op
        if region is None or parent is None:
            return []
        deciders: list[Operation] = [parent]
        if isinstance(parent, Loop):
            deciders += [each.entry.terminator for each in parent.regions]
        if len(region.blocks) > 1:
            if region not in self._frontiers:
                self._frontiers[region] = _frontiers(region)
            frontier = self._frontiers[region].__getitem__
            deciders += [source.terminator for source in post_order(frontier(block), frontier)]
        steering = [op for op in deciders if isinstance(op, ControlFlow)]
        return [op.operands[at] for op in steering for at in op.steering_operands()]


def _frontiers(region: Region) -> dict[Block, list[Block]]:
    """The post-dominance frontier of each block.

    `None` is the exit. A cycle that never ends is given an edge to it from its last block.
    """
    sources: dict[Block | None, list[Block | None]] = defaultdict(list)
    for block in region.blocks:
        targets: list[Block | None] = [*block.successors] or [None]
        for target in targets:
            sources[target].append(block)
    reached: set[Block | None] = set()
    post_order([None], sources.__getitem__, reached)
    for block in reversed(region.blocks):
        if post_order([block], sources.__getitem__, reached):
            sources[None].append(block)
    after = immediate_dominators(None, sources.__getitem__)
    frontiers: dict[Block, list[Block]] = defaultdict(list)
    for block in region.blocks:
        for runner in dict.fromkeys(block.successors):
            current: Block | None = runner
            while current is not None and current is not after[block]:
                frontiers[current].append(block)
                current = after[current]
    return frontiers
