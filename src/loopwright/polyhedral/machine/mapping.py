"""Fits the loops to the machine: threads, tiles and vector lanes.

Only parallel loops are cut up, and each element's own operations keep their order. A parallel loop
goes into the lanes in one of three ways, by what is inside it:

- straight code: it is simply vectorised;
- a sequential loop that sweeps down columns: a wide tile of it moves inside that loop;
- any other sequential loop: the lanes run that loop side by side (see `blocking`), under a mask
  if it is longer in some lanes than in others.

A sequential loop may still have work that can run ahead (`running_ahead`), or be held only by
counts that each task can keep for itself (`array_reductions`).
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from loopwright.analysis.context import PassContext
from loopwright.polyhedral.machine import costs
from loopwright.polyhedral.machine.array_reductions import accumulated
from loopwright.polyhedral.machine.blocking import Blocker
from loopwright.polyhedral.machine.costs import outwardness
from loopwright.polyhedral.machine.peeling import interior
from loopwright.polyhedral.machine.promoting import promote
from loopwright.polyhedral.machine.running_ahead import (
    only_reads_ahead,
    split_off_parallel_work,
    split_off_recurrences,
)
from loopwright.polyhedral.model.dependences import Clashes, Dependences
from loopwright.polyhedral.model.region import Home, Region, Statement
from loopwright.polyhedral.model.tree import (
    Loop,
    Node,
    Order,
    Tile,
    accumulators,
    leaves,
    loops_in,
    moves,
    source_loops,
    walk,
)

#: A sweep covers as many columns as fit the first-level cache, with this much room for each.
_COLUMN_BYTES = 16
#: The most rows that share one packed panel.
_PANEL_ROWS = 192
#: The most terms of a sum for which an operand is packed at a time.
_SUMMED = 1024
#: Tasks that take turns have a multiple of this many rows.
_TURN_ROWS = 8
#: How far work runs ahead: if it has inner loops, if threads share it, and otherwise. The last is
#: so near that the processor overlaps it with the rest.
_DEEP_STRIP, _SHARED_STRIP, _NEAR_STRIP = 256, 8192, 64


class _Strategy(Enum):
    """How a parallel loop with inner loops goes into lanes; `PLAIN` if it does not."""

    PLAIN = auto()
    SWEEP = auto()
    SIDE_BY_SIDE = auto()
    RAGGED = auto()
    BLOCK = auto()


class Mapper:
    """Rewrites a tree of loops with tasks, tiles and lanes."""

    def __init__(self, region: Region, context: PassContext) -> None:
        self._region, self._options, self._target = region, context.options, context.target
        self._blocker = Blocker(region, context.target, context.options.stress)

    def run(
        self, nodes: Sequence[Node], outer: tuple[str, ...] = (), threaded: bool = False
    ) -> list[Node]:
        threaded = threaded or not self._options.parallel
        return [mapped for node in nodes for mapped in self._node(node, outer, threaded)]

    def _node(self, node: Node, outer: tuple[str, ...], threaded: bool) -> list[Node]:
        if (
            isinstance(node, Tile)
            and not threaded
            and (count := self._parallel_prefix(node, outer))
        ):
            ahead, rest = node.children[:count], node.children[count:]
            _mark_contended(leaves(*ahead), leaves(*rest), node.variable)
            ahead, rest = self.run(ahead, outer, True), self.run(rest, outer, True)
            size = 1 if self._options.stress else _TURN_ROWS
            return [Tile(node.variable, node.start, size, ahead + rest, True, ahead=len(ahead))]
        if isinstance(node, Tile):
            node.children = self.run(node.children, outer, threaded)
        if not isinstance(node, Loop):
            return [node]
        if node.grid:
            is_shared = node.order is not Order.SEQUENTIAL and not threaded
            node.children = self.run(node.children, (*outer, node.variable), threaded or is_shared)
            return [replace(self._tasks(node, [node], 1, 1), grid=node.grid) if is_shared else node]
        is_flat = not loops_in(*node.children)
        if node.order is Order.PARALLEL or (
            node.order is Order.REDUCING and not (threaded and is_flat)
        ):
            nodes, granule, least = self._parallel(node, outer)
            return nodes if threaded else [self._tasks(node, nodes, granule, least)]
        return self._sequential(node, outer, threaded)

    def _parallel_prefix(self, strip: Tile, outer: tuple[str, ...]) -> int:
        """How many children are parallel, if the rest then only pass over the same rows again."""
        rows = strip.variable

        def is_parallel(node: Node) -> bool:
            return isinstance(node, Loop) and (node.variable, node.order) == (rows, Order.PARALLEL)

        ahead = list(itertools.takewhile(is_parallel, strip.children))
        early, late = leaves(*ahead), leaves(*strip.children[len(ahead) :])
        if not costs.share_rows(early, late, rows, len(outer)):
            return 0
        dependences = Dependences(self._region)
        return 0 if dependences.carried(dependences.among(early, outer), rows) else len(ahead)

    def _sequential(self, loop: Loop, outer: tuple[str, ...], threaded: bool) -> list[Node]:
        region, fastmath = self._region, self._options.fastmath
        allows_lanes = loop.order is Order.REDUCING or only_reads_ahead(region, loop, outer)
        if allows_lanes and self._vectorised(loop).lanes:
            return [loop]
        if not threaded and (parts := accumulated(region, loop, outer, fastmath)):
            # No element is promoted out of this loop: the tasks would all write it back.
            inside = self._in_order(loop, outer, threaded=True)
            return [Tile(loop.variable, region.fresh("v"), 1, [inside], True, parts)]
        before, after = promote(region, loop, outer)
        return [*before, self._in_order(loop, outer, threaded), *after]

    def _in_order(self, loop: Loop, outer: tuple[str, ...], threaded: bool) -> Node:
        strips = self._strips(loop, outer, threaded)
        loop.children = self.run(loop.children, (*outer, loop.variable), threaded)
        return strips or loop

    def _strips(self, loop: Loop, outer: tuple[str, ...], threaded: bool) -> Tile | None:
        """Takes out of `loop` what can run ahead of it, and returns the tile that holds both."""
        nodes, size = self._ahead(loop, outer, threaded)
        if parts := split_off_recurrences(self._region, loop):
            rest = Loop(loop.variable, parts[1], loop.order)
            if between := self._ahead(rest, outer, threaded=True)[0]:
                nodes += [Loop(loop.variable, parts[0], Order.SEQUENTIAL), *between]
                loop.children, size = rest.children, size or _NEAR_STRIP
        size = 9 if self._options.stress else size
        return (
            self._tile(loop.variable, size, nodes + [loop] * bool(loop.children)) if nodes else None
        )

    def _ahead(self, loop: Loop, outer: tuple[str, ...], threaded: bool) -> tuple[list[Node], int]:
        """The work that waits for no iteration, taken out of `loop`, and how far ahead it runs."""
        parts = split_off_parallel_work(self._region, loop, outer)
        if parts is None:
            return [], 0
        ahead = Loop(loop.variable, parts[0], Order.PARALLEL)
        is_deep = bool(loops_in(*ahead.children))
        is_heavy = not threaded and (is_deep or costs.is_worth_threads(leaves(ahead)))
        nodes = self._node(ahead, outer, threaded=not is_heavy)
        if not is_heavy and not any(each.lanes for each in loops_in(*nodes)):
            return [], 0
        loop.children = parts[1]
        return nodes, _DEEP_STRIP if is_deep else _SHARED_STRIP if is_heavy else _NEAR_STRIP

    def _tasks(self, loop: Loop, nodes: list[Node], granule: int, least: int) -> Tile:
        size, least = (1, 1) if self._options.stress else (granule, least)
        return Tile(
            loop.variable, self._region.fresh("v"), size, nodes, True, accumulators(loop), least
        )

    def _tile(self, variable: str, size: int, nodes: list[Node]) -> Tile:
        return Tile(variable, self._region.fresh("v"), size, nodes)

    def _parallel(self, loop: Loop, outer: tuple[str, ...]) -> tuple[list[Node], int, int]:
        """The nodes for a parallel loop, what its tasks' sizes are a multiple of, and the least."""
        variable = loop.variable
        is_straight = loop.order is Order.REDUCING or not any(s.loops for s in leaves(loop))
        if is_straight and not loops_in(*loop.children):
            return [self._vectorised(loop)], 64, 1
        if (row := self._short_row(loop, outer)) is not None:
            row.order, row.is_short = Order.PARALLEL, False
            return [Loop(variable, [self._vectorised(row)], Order.PARALLEL)], 16, 1
        runs = self._runs(loop, outer)
        nodes: list[Node] = []
        granule = least = span = 1
        for way, children in runs:
            if way is _Strategy.PLAIN:
                nodes.append(
                    Loop(variable, self.run(children, (*outer, variable), True), loop.order)
                )
            elif way is _Strategy.SWEEP:
                size = 5 if self._options.stress else self._target.level1 // _COLUMN_BYTES
                inner = self._blocker.sweep(variable, children, outer, self._vectorised)
                nodes.append(self._tile(variable, size, inner))
                granule, least = max(granule, 64), max(least, size)
                buffers = (buffer for statement in leaves(loop) for buffer in statement.buffers)
                span = max(span, 64 if any(b.home is Home.SCRATCH for b in buffers) else size)
            elif way is _Strategy.SIDE_BY_SIDE:
                nodes.append(tile := self._blocker.side_by_side(variable, children, outer))
                granule, span = max(granule, tile.size), max(span, tile.size)
            elif way is _Strategy.RAGGED:
                nodes.append(lanes := self._blocker.ragged(variable, children, outer))
                granule, span = max(granule, lanes.lanes), max(span, lanes.lanes)
            else:
                block, rows = self._blocks(variable, children, outer)
                size = rows * (2 if self._options.stress else _PANEL_ROWS // rows)
                nodes.append(self._tile(variable, size, block))
                granule, least, span = max(granule, rows), max(least, size // 4), max(span, size)
        return ([self._tile(variable, span, nodes)] if len(nodes) > 1 else nodes), granule, least

    def _blocks(
        self, rows: str, loops: list[Node], outer: tuple[str, ...]
    ) -> tuple[list[Node], int]:
        """The code for a panel of rows, and how many of them are unrolled.

        A sum is cut into tiles, so that the panel and the packed operand stay in the cache.
        """
        nodes: list[Node] = []
        for loop in (each for each in loops if isinstance(each, Loop)):
            sums = [child for child in loop.children if isinstance(child, Loop)]
            if len(sums) > 1 or loops_in(*sums[0].children):
                node, height = self._blocker.block(rows, loop, outer)
                nodes.append(node)
                continue
            at = loop.children.index(sums[0])
            before, after = (
                [Loop(rows, [self._vectorised(replace(loop, children=part))], Order.PARALLEL)]
                if part
                else []
                for part in (loop.children[:at], loop.children[at + 1 :])
            )
            node, height = self._blocker.block(rows, replace(loop, children=[*sums]), outer)
            size = 5 if self._options.stress else _SUMMED
            nodes += [*before, self._tile(sums[0].variable, size, [node]), *after]
        return nodes, height

    def _short_row(self, loop: Loop, outer: tuple[str, ...]) -> Loop | None:
        """A short inner loop that gets lanes all the same, since `collapse` may lengthen it."""
        (row, *others), statements = loop.children, leaves(loop)
        if others or loop.order is not Order.PARALLEL or not isinstance(row, Loop):
            return None
        if not row.is_short or loops_in(*row.children):
            return None
        if not costs.walks_whole_rows(statements, loop.variable, row.variable):
            return None
        clashes = Clashes(self._region, statements, row.variable, (*outer, loop.variable))
        is_held = any(clashes.follows_iteration(s, a) for s in statements for a in s.accesses)
        return None if is_held else row

    def _runs(self, loop: Loop, outer: tuple[str, ...]) -> list[tuple[_Strategy, list[Node]]]:
        """The loop's children, in runs that share a strategy.

        A statement beside inner loops goes with the next of them, or else with the last.
        """
        ways: list[_Strategy | None] = [
            None
            if isinstance(child, Statement) and not child.loops
            else self._strategy(loop, child, outer)
            for child in loop.children
        ]
        chosen = [next(filter(None, [*ways[at:], *ways[::-1]])) for at in range(len(ways))]
        shared = set(accumulators(loop))
        adding = [
            at
            for at, child in enumerate(loop.children)
            if any(not shared.isdisjoint(statement.buffers) for statement in leaves(child))
        ]
        for at, child in enumerate(loop.children):
            is_unfit = chosen[at] is _Strategy.BLOCK or not costs.can_vectorise(leaves(child))
            # A total may be read in one statement and written in a later one of its iteration.
            is_under_way = bool(adding) and adding[0] <= at <= adding[-1]
            if is_under_way or (ways[at] is None and is_unfit):
                chosen[at] = _Strategy.PLAIN
        pairs = itertools.groupby(zip(chosen, loop.children, strict=True), key=lambda pair: pair[0])
        return [(way, [child for _, child in run]) for way, run in pairs]

    def _strategy(self, loop: Loop, child: Node, outer: tuple[str, ...]) -> _Strategy:
        statements, variable = leaves(child), loop.variable
        inner = loops_in(child)
        own = outwardness(statements, variable)
        if any(isinstance(node, Tile) for node in walk([child])):
            return _Strategy.PLAIN
        can_vectorise = costs.can_vectorise(statements)
        if any(
            each.order is Order.PARALLEL and outwardness(leaves(each), each.variable) <= own
            for each in inner
        ):
            is_block = (
                can_vectorise
                and isinstance(child, Loop)
                and self._blocker.is_contraction(variable, child, outer)
            )
            return _Strategy.BLOCK if is_block else _Strategy.PLAIN
        if own < 0 and costs.streams_down_columns(statements, variable, inner):
            return _Strategy.SWEEP
        if not can_vectorise:
            return _Strategy.PLAIN
        if not self._blocker.can_run_side_by_side(variable, [child], outer):
            is_ragged = costs.waits_on_itself(statements, inner) and self._blocker.only_ends_differ(
                variable, child
            )
            return _Strategy.RAGGED if is_ragged else _Strategy.PLAIN
        is_better = own < 0 or costs.waits_on_itself(statements, inner)
        is_better = is_better or costs.is_light_in_lanes(statements, variable, inner, self._target)
        return _Strategy.SIDE_BY_SIDE if is_better else _Strategy.PLAIN

    def _vectorised(self, loop: Loop) -> Loop:
        """Marks a flat loop for lanes if that pays. NumPy's sums are left to the pass `sums`."""
        statements, shared = leaves(loop), accumulators(loop)
        ties_matter = not all(map(self._region.is_order_free, shared))
        if ties_matter or (shared and any(s.is_pairwise for s in source_loops(self._region, loop))):
            return loop
        is_peeled = interior(self._region, statements, loop.variable) is not None
        if costs.can_vectorise(statements, loop.variable) and costs.is_worth_lanes(
            statements, loop.variable, is_peeled, self._target
        ):
            vectors = costs.vectors_for(statements, shared, self._target)
            loop.lanes = self._blocker.lanes(statements, vectors)
            loop.shape = "scalar rest"
        return loop


def _mark_contended(early: list[Statement], late: list[Statement], rows: str) -> None:
    """Marks what tasks write both ahead of their turn and, at the same place for all, in it."""
    written = {access.buffer for statement in early for access in statement.writes}
    for access in (each for statement in late for each in statement.writes):
        if access.buffer in written and not any(moves(index, rows) for index in access.indices):
            access.buffer.is_contended = True
