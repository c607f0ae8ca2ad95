"""The dominator tree of a region.

A block that cannot be reached is in no table here: it dominates nothing and nothing dominates it.
"""

from __future__ import annotations

from loopwright.analysis.orders import post_order, subtree_spans
from loopwright.ir.core import Block, Region
from loopwright.ir.dominance import immediate_dominators


class Dominators:
    """Dominance among the blocks of a region.

    `order` is the reverse post-order that the region had when this was computed.
    `predecessors` has one entry for each edge from a reachable block.
    """

    def __init__(self, region: Region) -> None:
        self.entry = region.entry
        self.order = post_order([self.entry], lambda block: reversed(block.successors))[::-1]
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in block.successors:
                self.predecessors[successor].append(block)
        self._parents = immediate_dominators(self.entry, lambda block: block.successors)
        self._spans: dict[Block, range] = {}

    def immediate(self, block: Block) -> Block | None:
        """The closest block that strictly dominates `block`."""
        return self._parents.get(block)

    def dominates(self, first: Block, second: Block) -> bool:
        """Whether every path to `second` goes through `first`. A block dominates itself."""
        if not self._spans:
            self._number()
        return second in self._spans and self._spans[second][-1] in self._spans.get(first, ())

    def record(self, block: Block, immediate: Block, predecessors: list[Block]) -> None:
        """Take note of a block that is new, or is now entered in another way."""
        self._parents[block] = immediate
        self.predecessors[block] = predecessors
        self._spans = {}

    def _number(self) -> None:
        """Give each block the span of its subtree in a post-order of the tree."""
        children: dict[Block, list[Block]] = {block: [] for block in self.predecessors}
        for block, parent in self._parents.items():
            children[parent].append(block)
        self._spans = subtree_spans([self.entry], children.__getitem__)
