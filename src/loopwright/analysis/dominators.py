"""The dominator tree of a region.

The algorithm is that of Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001).
A block that cannot be reached is in no table here: it dominates nothing and nothing dominates it.
"""

from __future__ import annotations

from loopwright.analysis.orders import post_order
from loopwright.ir.core import Block, Region


class Dominators:
    """`order` is the reverse post-order that the region had when this was computed.

    `predecessors` has one entry for each edge from a reachable block.
    """

    def __init__(self, region: Region) -> None:
        self.entry = region.entry
        self.order = post_order([self.entry], lambda block: reversed(block.successors))[::-1]
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in block.successors:
                self.predecessors[successor].append(block)
        self._parents = self._solve()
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

    def _solve(self) -> dict[Block, Block]:
        rank = {block: position for position, block in enumerate(self.order)}
        # With late predecessors first, meeting those of a shared exit climbs the tree only once.
        inputs = [[rank[p] for p in reversed(self.predecessors[block])] for block in self.order]
        parents = {0: 0}
        changed = True
        while changed:
            changed = False
            for node in range(1, len(self.order)):
                meeting, *others = (p for p in inputs[node] if p in parents)
                for other in others:
                    while meeting != other:
                        meeting, other = min(meeting, other), parents[max(meeting, other)]
                if parents.get(node) != meeting:
                    parents[node], changed = meeting, True
        return {self.order[node]: self.order[parent] for node, parent in parents.items() if node}

    def _number(self) -> None:
        """Give each block the span of its subtree in a post-order of the tree."""
        children: dict[Block, list[Block]] = {block: [] for block in self.predecessors}
        for block, parent in self._parents.items():
            children[parent].append(block)
        for position, block in enumerate(post_order([self.entry], children.__getitem__)):
            start = self._spans[children[block][0]].start if children[block] else position
            self._spans[block] = range(start, position + 1)
