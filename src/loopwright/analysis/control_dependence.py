"""The conditions that decide whether a block runs."""

from __future__ import annotations

from collections import defaultdict

import networkx as nx

from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.interfaces import ControlFlow, Loop

_EXIT = "exit"


class ControlDependence:
    """Among blocks, the post-dominance frontier; in a structured operation, what steers it.

    Only the nearest conditions are given: those further out govern these in turn, unless these are
    computed outside, so the enclosing operations' are added as well.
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
            pending = list(self._frontiers[region][block])
            for source in pending:
                pending += [b for b in self._frontiers[region][source] if b not in pending]
            deciders += [source.terminator for source in pending]
        steering = [op for op in deciders if isinstance(op, ControlFlow)]
        return [op.operands[at] for op in steering for at in op.steering_operands()]


def _frontiers(region: Region) -> dict[Block, list[Block]]:
    """A cycle that never ends is given a way out at its last block."""
    backwards: nx.DiGraph[object] = nx.DiGraph()
    backwards.add_node(_EXIT)
    for block in region.blocks:
        targets: list[object] = [*block.successors] or [_EXIT]
        backwards.add_edges_from((to, block) for to in targets)
    reached = nx.descendants(backwards, _EXIT)
    for block in reversed(region.blocks):
        if block not in reached:
            backwards.add_edge(_EXIT, block)
            reached |= {block} | nx.descendants(backwards, block)
    after = nx.immediate_dominators(backwards, _EXIT)
    frontiers: dict[Block, list[Block]] = defaultdict(list)
    for block in region.blocks:
        for runner in dict.fromkeys(block.successors):
            current: object = runner
            while isinstance(current, Block) and current is not after[block]:
                frontiers[current].append(block)
                current = after[current]
    return frontiers
