"""Adds blocks ahead of natural loops, keeping dominators and loops up to date."""

from __future__ import annotations

import math

from loopwright.analysis.dominators import Dominators
from loopwright.analysis.loops import LoopNest, NaturalLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.dialects import cf


class LoopEditor:
    """A region with its dominators and loops, which stay right through the edits made here.

    New blocks wait at the end of the region until `finish` puts each before its loop's header.
    """

    def __init__(self, region: Region) -> None:
        self.region = region
        self.dominators = Dominators(region)
        self.nest = LoopNest(self.dominators)
        self._ranks = {block: rank for rank, block in enumerate(self.dominators.order)}
        #: For each new block, the header that it leads to and its place among the new blocks.
        self._added: dict[Block, tuple[Block, int]] = {}

    def rank(self, block: Block) -> tuple[int, float]:
        """Sorts the reachable blocks into a reverse post-order."""
        return self._place(block, self._ranks)

    def preheader(self, loop: NaturalLoop) -> Block:
        """The one block from which the loop is entered, and which leads nowhere else."""
        header, entering = loop.header, self.nest.entering_blocks(loop)
        if len(entering) == 1 and isinstance(entering[0].terminator, cf.BranchOp):
            return entering[0]
        block = self._new_block(loop)
        for argument in header.arguments:
            block.add_argument(argument.type).name = argument.name
        location = header.terminator.location
        block.insert(cf.BranchOp(block.arguments, successors=[header], location=location))
        for source in entering:
            branch = source.terminator
            branch.successors = [block if to is header else to for to in branch.successors]
        self._put_before_header(loop, block, entering)
        return block

    def add_detour(self, loop: NaturalLoop, condition: Value) -> Block:
        """A new block that runs, if `condition` holds, just before a new preheader.

        before                  after
        ^pre: cf.br ^header     ^pre: cf.cond_br %condition, ^detour, ^new
                                ^detour: cf.br ^new
                                ^new: cf.br ^header
        """
        fork = self.preheader(loop)
        detour, join = self._new_block(loop), self._new_block(loop)
        jump = join.insert(fork.terminator.detach())
        sides = (detour, ()), (join, ())
        fork.insert(cf.CondBranchOp.between(condition, *sides, location=jump.location))
        Builder(detour, location=jump.location).insert(cf.BranchOp(successors=[join]))
        self.dominators.record(detour, fork, [fork])
        self._put_before_header(loop, join, [fork, detour])
        return detour

    def finish(self) -> None:
        if self._added:
            positions = {block: position for position, block in enumerate(self.region.blocks)}
            self.region.blocks.sort(key=lambda block: self._place(block, positions))

    def _place(self, block: Block, positions: dict[Block, int]) -> tuple[int, float]:
        header, number = self._added.get(block, (block, math.inf))
        return positions[header], number

    def _new_block(self, loop: NaturalLoop) -> Block:
        block = self.region.append(Block())
        self._added[block] = (loop.header, len(self._added))
        self.nest.add_before(loop, block)
        return block

    def _put_before_header(self, loop: NaturalLoop, block: Block, sources: list[Block]) -> None:
        """`block` takes over the header's immediate dominator, and becomes the header's."""
        dominators, header = self.dominators, loop.header
        above = dominators.immediate(header)
        assert above is not None, "an entry block is never branched to"
        latches = [p for p in dominators.predecessors[header] if self.nest.contains(loop, p)]
        dominators.record(block, above, sources)
        dominators.record(header, block, [block, *latches])
