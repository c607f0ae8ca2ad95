"""The natural loops of a region, and how they nest.

An edge is a back edge if its target, the header, dominates its source, the latch. A loop is a
header with every block that reaches one of its latches without crossing it. Cycles that have no
such header are irreducible, and are not loops. Blocks that cannot be reached are in no loop.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from loopwright.analysis.dominators import Dominators
from loopwright.analysis.orders import components, post_order, subtree_spans
from loopwright.ir.core import Block


@dataclass(eq=False)
class NaturalLoop:
    """A loop of blocks. `own_blocks` are those that no inner loop holds."""

    header: Block
    latches: list[Block]
    parent: NaturalLoop | None = None
    children: list[NaturalLoop] = field(default_factory=list)
    own_blocks: list[Block] = field(default_factory=list)

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        depth, loop = 1, self
        while loop.parent is not None:
            depth, loop = depth + 1, loop.parent
        return depth

    def blocks(self) -> list[Block]:
        loops = post_order([self], lambda loop: loop.children)
        return [block for loop in reversed(loops) for block in loop.own_blocks]

    def exit_edges(self) -> list[tuple[Block, Block]]:
        """(exiting block, exit block) for each edge that leaves the loop."""
        blocks = self.blocks()
        inside = set(blocks)
        return [(block, to) for block in blocks for to in block.successors if to not in inside]


class LoopNest:
    """The forest of natural loops. `loops` lists every loop before those around it."""

    def __init__(self, dominators: Dominators) -> None:
        self._dominators = dominators
        self._innermost: dict[Block, NaturalLoop] = {}
        #: For each loop, one around it; following these leads to the outermost found so far.
        self._shortcuts: dict[NaturalLoop, NaturalLoop] = {}
        found = []
        for header in reversed(dominators.order):
            sources = dict.fromkeys(dominators.predecessors[header])
            if latches := [block for block in sources if dominators.dominates(header, block)]:
                found.append(self._discover(NaturalLoop(header, latches)))
        for block in dominators.order:
            if block in self._innermost:
                self._innermost[block].own_blocks.append(block)
        for loop in reversed(found):
            if loop.parent is not None:
                loop.parent.children.append(loop)
        roots = [loop for loop in reversed(found) if loop.parent is None]
        self._spans = subtree_spans(roots, lambda loop: loop.children)
        self.loops = list(self._spans)

    def innermost(self, block: Block) -> NaturalLoop | None:
        return self._innermost.get(block)

    def contains(self, loop: NaturalLoop, block: Block) -> bool:
        inner = self._innermost.get(block)
        return inner is not None and self._spans[inner][-1] in self._spans[loop]

    def entering_blocks(self, loop: NaturalLoop) -> list[Block]:
        """The source of each edge that enters the loop."""
        sources = self._dominators.predecessors[loop.header]
        return [block for block in sources if not self.contains(loop, block)]

    def add_before(self, loop: NaturalLoop, block: Block) -> None:
        """Take note of a new block on the way into `loop`: it is in all the loops around that."""
        if loop.parent is not None:
            self._innermost[block] = loop.parent
            loop.parent.own_blocks.append(block)

    def irreducible_cycles(self) -> list[list[Block]]:
        """The groups of blocks that still form cycles once the back edges are removed."""
        dominates, sources = self._dominators.dominates, self._dominators.predecessors
        groups = components(
            sources,
            lambda block: [to for to in block.successors if not dominates(to, block)],
            lambda block: [source for source in sources[block] if not dominates(block, source)],
        )
        return [group for group in reversed(groups) if len(group) > 1]

    def _discover(self, loop: NaturalLoop) -> NaturalLoop:
        """Walk back from the latches, stepping over the inner loops, which are known already."""
        self._innermost[loop.header] = loop
        pending = list(loop.latches)
        while pending:
            block = pending.pop()
            if block not in self._innermost:
                self._innermost[block] = loop
                pending.extend(self._dominators.predecessors[block])
            elif (inner := self._outermost(self._innermost[block])) is not loop:
                inner.parent = self._shortcuts[inner] = loop
                pending.extend(self._dominators.predecessors[inner.header])
        return loop

    def _outermost(self, loop: NaturalLoop) -> NaturalLoop:
        passed = []
        while loop in self._shortcuts:
            passed.append(loop)
            loop = self._shortcuts[loop]
        self._shortcuts.update(dict.fromkeys(passed, loop))
        return loop
