"""Cuts loops that must run in order into tiles, of which each diagonal can run on threads.

The sweeps of a stencil get diamonds, in rows and time, each of which stays in the cache for several
steps. A recurrence over a grid gets parallelograms. Within a tile, the loops run as they did.

    time ^   3   3   3          rows |  1 2 3 4
         | 2   2   2   2             |  2 3 4 5
         |   1   1   1               v  3 4 5 6

The size of the tiles is chosen at run time. Where they would not pay, one tile takes everything.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from loopwright.analysis.context import PassContext
from loopwright.polyhedral.machine.costs import outwardness
from loopwright.polyhedral.machine.tile_sizes import ASPECT, TileSizes
from loopwright.polyhedral.model.dependences import Dependence, Dependences
from loopwright.polyhedral.model.linear import Linear, in_later, later
from loopwright.polyhedral.model.region import Access, Buffer, Region, Statement, uses_of
from loopwright.polyhedral.model.tree import (
    Grid,
    Loop,
    Node,
    Order,
    Tile,
    copied,
    hottest,
    leaves,
    loops_in,
    moves,
    rebuilt,
    use_of,
    walk,
)
from loopwright.polyhedral.schedule.bands import Row, crossing, in_tile, keep_in_tiles, never_falls
from loopwright.polyhedral.schedule.fusing import remark_on_fusion

#: The most rows by which a step, or a sweep, may trail the one before.
_MOST_LAG = 12
_MOST_STATEMENTS = 24


class Wavefronts:
    """Finds the permutable bands in the tree of loops, and tiles them."""

    def __init__(self, region: Region, dependences: Dependences, context: PassContext) -> None:
        self._region, self._sets, self._dependences = region, region.sets, dependences
        self._context = context

    def run(self, nodes: list[Node], fixed: tuple[str, ...] = ()) -> list[Node]:
        result: list[Node] = []
        sweeps: list[Node] = []
        for node in nodes:
            if not _is_sweep(node):
                result += [*self._together(sweeps, fixed), self._steps(node, fixed)]
                sweeps = []
            elif sweeps and not self._band([*sweeps, node], None, fixed):
                result += self._together(sweeps, fixed)
                sweeps = [node]
            else:
                sweeps.append(node)
        return result + self._together(sweeps, fixed)

    def _together(self, sweeps: list[Node], fixed: tuple[str, ...]) -> list[Node]:
        """Sweeps with no loop around them are the stages of a single step."""
        band = self._band(sweeps, None, fixed) if len(sweeps) > 1 else None
        if band is None:
            return sweeps
        for each in sweeps[1:]:
            assert isinstance(sweeps[0], Loop) and isinstance(each, Loop)
            remark_on_fusion(self._region, sweeps[0], each, self._context)
        return [self._tiled(sweeps, band, fixed)]

    def _steps(self, node: Node, fixed: tuple[str, ...]) -> Node:
        if not isinstance(node, Loop | Tile) or node.grid:
            return node
        if isinstance(node, Loop) and node.order is not Order.SEQUENTIAL:
            return node
        if self._is_candidate(node):
            # In a strip, one stage takes several steps before the next, so they can share nothing.
            shared = self._with_shared_temporaries(node) if isinstance(node, Loop) else node
            band = self._band(shared.children, node.variable, fixed)
            if band and not self._would_expand_a_row(band, fixed):
                return self._tiled([shared], band, fixed)
        if isinstance(node, Loop):
            node.children = self.run(node.children, (*fixed, node.variable))
        return node

    def _is_candidate(self, node: Loop | Tile) -> bool:
        statements = leaves(node)
        hot, inner = hottest(statements), loops_in(*node.children)
        is_plain = all(not s.loops and node.variable in s.variables for s in statements)
        is_short = isinstance(node, Loop) and node.is_short
        if is_short or not inner or not is_plain or len(statements) > _MOST_STATEMENTS:
            return False
        around = [loop for loop in inner if hot in leaves(loop)]
        if not around or around[0].is_short or any(loop.grid for loop in inner):
            return False
        if around[0].order is Order.PARALLEL:
            return True
        # A recurrence gains only threads, and should get them in its rows and columns.
        indices = (index for access in hot.writes for index in access.own_indices)
        is_space = len(around) == 1 or any(moves(index, node.variable) for index in indices)
        is_serial = all(loop.order is Order.SEQUENTIAL for loop in around)
        has_threads = self._context.options.parallel and not self._region.is_speculative
        return is_space and is_serial and has_threads

    def _would_expand_a_row(self, band: _Band, fixed: tuple[str, ...]) -> bool:
        """Whether a row that each step has for itself would have to be kept for all steps."""
        leaving = crossing(self._dependences, band.found, band.rows)
        for write in (each.pairs[0][0] for each in band.found if each.buffer in leaving):
            moving = [i for i in write.indices if not isinstance(i, Linear) or i.names - {*fixed}]
            if len(moving) > 1 and any(moves(index, band.time or "") for index in moving):
                return True
        return False

    def _with_shared_temporaries(self, node: Loop) -> Loop:
        """A copy in which all steps use the same array, where one sweep passes it to another.

        One that another nest uses too must keep the value of each step.
        """
        own = {statement.body for statement in leaves(node)}
        elsewhere = {b for s in self._region.statements if s.body not in own for b in s.buffers}
        users = [{b for s in leaves(child) for b in s.buffers} for child in node.children]
        step = Linear.of(node.variable)

        def shared(access: Access) -> Access:
            buffer = access.buffer
            is_passed = buffer not in elsewhere and sum(buffer in each for each in users) > 1
            if not buffer.private or buffer.reduction or not is_passed:
                return access
            scope = (Linear() if index == step else index for index in access.scope)
            return replace(access, indices=(*scope, *access.own_indices))

        if len(users) < 2 or not any(buffer.private for each in users for buffer in each):
            return node
        result = replace(node, children=copied(node.children, self._sets.everything))
        for statement in leaves(result):
            statement.redirect(shared)
        return result

    def _band(self, stages: list[Node], time: str | None, fixed: tuple[str, ...]) -> _Band | None:
        places = _places(stages, {*fixed, *self._region.symbols})
        if places is None:
            return None
        region, statements = self._region, leaves(*stages)
        found = self._dependences.among(statements, fixed)
        buffers = dict.fromkeys(each.buffer for each in found)
        totals = [buffer for buffer in buffers if _is_total(region, buffer, stages, fixed)]
        strict = [each for each in found if each.buffer not in totals]
        rising = self._row(stages, places, time, strict)
        if rising is None:
            return None
        outermost = next(
            n for n in walk(stages) if isinstance(n, Loop) and hottest(statements) in leaves(n)
        )
        if outermost.order is not Order.PARALLEL:
            steps = dict.fromkeys(statements, Linear.of(time or 0) * ASPECT)
            is_band = never_falls(self._dependences, strict, steps)
            return _Band((rising, steps), time, outermost, strict, totals) if is_band else None
        falling = self._row(stages, [place * -1 for place in places], time, strict)
        if falling is None or totals or not any(rising[s] + falling[s] != Linear() for s in rising):
            return None
        return _Band((rising, falling), time, outermost, strict, totals)

    def _row(
        self, stages: list[Node], places: list[Linear], time: str | None, found: list[Dependence]
    ) -> Row | None:
        """Each stage's place, plus the least lags behind the others that keep the dependences."""
        stage = {s: at for at, node in enumerate(stages) for s in leaves(node)}
        lags = [0] * len(stages)

        def needed(dependence: Dependence, steps: int) -> int:
            """By how much the target's row would fall short, that many steps later."""
            source, target = stage[dependence.source], stage[dependence.target]
            points = dependence.points
            if time:
                points = points.intersect(self._sets.equal(Linear.of(time) + steps, later(time)))
            if points.is_empty():
                return 0
            fall = places[source] - in_later(places[target], dependence.target.variables)
            most = self._sets.maximum(points, fall)
            return _MOST_LAG + 1 if most is None else most + lags[source] - lags[target]

        for each in sorted(found, key=lambda each: stage[each.target]):
            if stage[each.source] < stage[each.target]:
                lags[stage[each.target]] += max(needed(each, 0), 0)
                if lags[stage[each.target]] > _MOST_LAG:
                    return None
        slope = max([0, *(needed(each, 1) for each in found if time)])
        row = {s: places[at] + Linear.of(time or 0) * slope + lags[at] for s, at in stage.items()}
        return row if slope <= _MOST_LAG and never_falls(self._dependences, found, row) else None

    def _tiled(self, nodes: list[Node], band: _Band, fixed: tuple[str, ...]) -> Loop:
        """A tile is a square about its centre, and the centres of a front have the same sum."""
        region, sets, statements = self._region, self._sets, leaves(*nodes)
        front, centre, half = region.fresh("v"), region.fresh("v"), region.fresh("p")
        sizes = TileSizes(region, self._context, statements, band.time, band.across.variable, fixed)
        is_stencil = band.across.order is Order.PARALLEL
        region.symbols[half] = sizes.half_diamond() if is_stencil else sizes.half_parallelogram()
        region.context = region.context.intersect(sets.below(0, half))

        def confined(statement: Statement) -> Statement:
            first, second = (row[statement] for row in band.rows)
            offsets = first - centre, second - front + centre
            tile = sets.all_of(sets.within(each, Linear.of(half) * -1, half) for each in offsets)
            return in_tile(statement, [front, centre], tile)

        keep_in_tiles(self._dependences, band.found, band.rows, [front, centre])
        inner = {name for row in band.rows for value in row.values() for name in value.names}
        across, all_ = (
            _counters(statements, names)
            for names in (inner - {band.time, *fixed}, inner - {*fixed})
        )
        step, order = Linear.of(half) * 2, Order.REDUCING if band.totals else Order.PARALLEL
        tiles = Loop(
            centre, rebuilt(nodes, confined), order, grid=Grid(step, across, (*band.totals,))
        )
        return Loop(front, [tiles], grid=Grid(step, all_))


@dataclass(frozen=True)
class _Band:
    """Two rows along which the statements of a nest may be tiled.

    `across` is the main loop of a step. `totals` are reduced in any order, and not `found`.
    """

    rows: tuple[Row, Row]
    time: str | None
    across: Loop
    found: list[Dependence]
    totals: list[Buffer]


def _counters(statements: Sequence[Statement], variables: set[str]) -> tuple[str, ...]:
    origins = (pair for statement in statements for pair in statement.origin.items())
    return (*dict.fromkeys(counter for counter, value in origins if value.names & variables),)


def _is_total(region: Region, buffer: Buffer, stages: list[Node], fixed: tuple[str, ...]) -> bool:
    """Whether each tile may accumulate a part of its own.

    Not if one stage loads the scalar and another stores it, since they may lie in different tiles.
    """
    users = [stage for stage in stages if uses_of(buffer, leaves(stage))]
    if not buffer.reduction or len(users) > 1 or not region.is_order_free(buffer):
        return False
    _, access = use_of(buffer, users[0])
    return all(isinstance(index, Linear) and index.names <= {*fixed} for index in access.indices)


def _places(stages: list[Node], fixed: set[str]) -> list[Linear] | None:
    """For each stage, where it works along the axis that the main loop runs down."""
    written = {access.buffer for statement in leaves(*stages) for access in statement.writes}

    def main_access(statements: list[Statement]) -> Access | None:
        accesses = (a for s in statements for a in s.accesses if a.buffer in written and a.linear)
        ranked = (a for a in accesses if a.buffer.rank)
        return max(ranked, key=lambda a: (a.is_write, a.buffer.rank), default=None)

    hot = hottest(leaves(*stages))
    main = next(stage for stage in stages if hot in leaves(stage))
    if not isinstance(main, Loop) or (model := main_access(leaves(main))) is None:
        return None
    axes = [at for at in range(-model.buffer.rank, 0) if moves(model.indices[at], main.variable)]
    places = []
    for statements in map(leaves, stages):
        access = main_access(statements)
        if not axes or access is None or access.buffer.rank < -axes[0]:
            return None
        place = access.indices[axes[0]]
        assert isinstance(place, Linear)
        if not all(place.names <= {*fixed, *each.variables} for each in statements):
            return None
        places.append(place)
    sign = model.indices[axes[0]]
    assert isinstance(sign, Linear)
    return (
        [place * sign[main.variable] for place in places] if abs(sign[main.variable]) == 1 else None
    )


def _is_sweep(node: Node) -> bool:
    """A parallel loop over rows, with only parallel loops inside, the last of them along rows."""
    if not isinstance(node, Loop) or node.order is not Order.PARALLEL:
        return False
    inner, statements = loops_in(*node.children), leaves(node)
    is_plain = all(a.linear is not None and not s.loops for s in statements for a in s.accesses)
    flat = [each for each in inner if not loops_in(*each.children)]
    is_along = all(outwardness(leaves(each), each.variable) < 0 for each in flat)
    return bool(inner) and is_plain and is_along and all(e.order is Order.PARALLEL for e in inner)
