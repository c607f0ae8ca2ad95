"""Turns a tree of loops back into IR, finding each loop's bounds from the statements under it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Location, Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.tasks import AwaitTurnOp
from loopwright.ir.types import INDEX
from loopwright.polyhedral.codegen.bodies import Bodies
from loopwright.polyhedral.codegen.memory import Memory
from loopwright.polyhedral.codegen.partials import Partial
from loopwright.polyhedral.codegen.storage import Storage
from loopwright.polyhedral.codegen.tasks import (
    STRIP_GROWTH,
    ceiling,
    first_strip,
    in_words,
    scaled_by_inner_loops,
    shares,
)
from loopwright.polyhedral.machine.costs import cost_of
from loopwright.polyhedral.machine.peeling import interior
from loopwright.polyhedral.model.expressions import Expressions, Span
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import UNKNOWN_TRIPS, Region, Statement
from loopwright.polyhedral.model.sets import Set, meets, names_in, only, without
from loopwright.polyhedral.model.tree import (
    Choice,
    Loop,
    Node,
    Order,
    Strip,
    Tile,
    accumulators,
    general_leaves,
    leaves,
    loops_in,
    source_loops,
    use_of,
)
from loopwright.transforms.memory.mem2reg import on_stack


class Generator:
    """Emits the IR for a tree of loops.

    `known` is always what holds at the place where code is being built.
    """

    def __init__(
        self, region: Region, context: PassContext, b: Builder, plan: list[Storage]
    ) -> None:
        self._region, self._sets, self._options, self._b = region, region.sets, context.options, b
        self._x = Expressions(b, region.symbols)
        self.memory = Memory(region, plan, self._x)
        self.bodies = Bodies(region, self._x, self.memory)
        #: The most iterations in each strip that commits stores.
        self.strip_limits: dict[Strip, Value] = {}
        #: Where such strips note the first iteration that they have not committed.
        self.progress: Value | None = None
        #: For tasks that take turns: the count of those that have ended, and the task's number.
        self._turn: list[Value] = []
        self._tiles: list[tuple[Tile, Set]] = []

    def sequence(self, nodes: Sequence[Node], known: Set) -> None:
        for node in nodes:
            self.memory.make_before(node)
            if isinstance(node, Statement):
                self._where(node.domain, known, partial(self._statement, node, known))
            elif isinstance(node, Choice):
                self._choice(node, known)
            elif isinstance(node, Loop) and (node.unrolled or node.shape == "whole"):
                self._whole_tile(node, known)
            else:
                self._over_range(node, known)

    def _statement(self, statement: Statement, around: Set, known: Set) -> None:
        self.bodies.emit(statement, is_conditional=known is not around)

    def _where(self, points: Set, known: Set, build: Callable[[Set], None]) -> None:
        needed = points.gist(known)
        if needed.plain_is_universe() or known.is_subset(needed):
            build(known)
        elif not (inside := known.intersect(needed)).is_empty():
            self._b.if_(self._x.condition(needed), lambda: build(inside))

    def _choice(self, node: Choice, known: Set) -> None:
        """A tile within a larger one is whole only if that leaves it room."""
        sets, condition = self._sets, node.condition
        for tile in {
            tile.variable: tile for tile, _ in self._tiles if tile.start in names_in(condition)
        }.values():
            last = {tile.variable: Linear.of(tile.start) + (tile.size - 1)}
            around = (window for other, window in self._tiles if other.variable == tile.variable)
            condition = condition.intersect(sets.substitute(sets.all_of(around), last))
        if not meets(condition, known):
            self.sequence(node.otherwise, known)
            return
        condition = condition.gist(known)
        choice = self._b.if_(
            self._x.condition(condition),
            lambda: self.sequence(node.children, known.intersect(condition)),
            lambda: self.sequence(node.otherwise, known),
        )
        choice.attributes[scf.MEANING] = "the tile is whole"

    def _span(self, statements: Sequence[Statement], variable: str, known: Set) -> tuple[Span, Set]:
        """The values of a variable that the statements need here, and the same as a set."""
        windows = self._sets.all_of(window for _, window in self._tiles)
        kept = {*self._x.values, *self._x.aliases, variable}
        # What fills a panel does not depend on the rows, and is needed only where the rest is.
        tiled = {variable, *(tile.variable for tile, _ in self._tiles)}
        statements = [s for s in statements if tiled.issubset(s.variables)] or statements
        domains = {id(statement.domain): statement.domain for statement in statements}.values()
        points = self._sets.any_of(only(domain.intersect(windows), kept) for domain in domains)
        points = points.remove_divs().intersect(known).coalesce()
        points = self._sets.nothing if points.is_empty() else points.gist(known)
        span = Span.of(points, variable)
        if len(span.pieces) > 1:
            # The range covers all pieces, also those in other tiles, so the tiles must cut it.
            own = self._sets.all_of(w for tile, w in self._tiles if tile.variable == variable)
            (edges,) = Span.of(own, variable).pieces
            span = Span(variable, [[*piece, *edges] for piece in span.pieces])
        return span, points

    def _over_range(self, node: Loop | Tile, known: Set) -> None:
        sets, variable = self._sets, node.variable
        span, points = self._span(general_leaves(node), variable, known)
        if not span.pieces:
            return
        limits = sets.everything
        if len(span.pieces) == 1:
            limits = sets.non_negative(span.pieces[0])

        def build(inside: Set) -> None:
            self._b.location = self._location(node)
            lower, upper = self._x.bounds(span)
            if node.grid:
                step = self._x.linear(node.grid.step)
                below = self._b.binary("floordivsi", self._b.sub(lower, 1), step)
                lower = self._b.mul(self._b.add(below, 1), step)
            if isinstance(node, Loop):
                build_loop = self._peeled if node.shape == "scalar rest" else self._loop
                build_loop(node, lower, upper, inside.intersect(limits))
            else:
                inside = inside.intersect(
                    sets.substitute(limits, {variable: Linear.of(node.start)})
                )
                if isinstance(node, Strip):
                    self._strips(node, lower, upper, inside)
                else:
                    (self._tasks if node.threads else self._tile)(node, lower, upper, inside)

        ahead = without(points, [variable]).gist(without(limits, [variable]))
        self._where(ahead if ahead.n_basic_set() == 1 else sets.everything, known, build)

    def _name(self, node: Loop | Tile) -> str | None:
        return next((loop.name for loop in source_loops(self._region, node) if loop.name), None)

    def _location(self, node: Loop | Tile) -> Location:
        return next((loop.location for loop in source_loops(self._region, node)), self._b.location)

    def _note_sources(self, loop: scf.ForOp, node: Loop | Tile) -> None:
        if self._options.measure:
            places = (each.location for each in source_loops(self._region, node))
            loop.attributes[scf.SOURCES] = tuple({(p.file, p.line): None for p in places})

    def _with_value(self, name: str, value: Value, nodes: Sequence[Node], known: Set) -> None:
        self._x.values[name] = value
        self.sequence(nodes, known)
        del self._x.values[name]

    def _peeled(self, node: Loop, lower: Value, upper: Value, known: Set) -> None:
        """The interior runs in vectors, and then one scalar loop runs the borders on both sides."""
        b, found = self._b, interior(self._region, leaves(node), node.variable)
        if found is None:
            self._loop(node, lower, upper, known)
            return
        first, end = lower, upper
        for bound in found.bounds:
            if bound[node.variable] > 0:
                first = b.binary("maxsi", first, self._x.end(bound, node.variable))
            else:
                end = b.binary("minsi", end, self._x.end(bound, node.variable))
        count = b.binary("maxsi", b.sub(end, first), 0)
        self.bodies.stand_ins = found.accesses
        inside = self._sets.non_negative(found.bounds)
        self._loop(node, first, end, known.intersect(inside))
        self.bodies.stand_ins = {}

        def border(at: Value, _: list[Value]) -> None:
            index = b.select(b.compare("slt", at, first), at, b.add(at, count))
            self._with_value(node.variable, index, node.children, known)

        b.for_(lower, b.sub(upper, count), border).attributes[scf.PLAIN] = UNIT

    def _loop(self, node: Loop, lower: Value, upper: Value, known: Set) -> None:
        """Emits a loop. Its lanes accumulate in registers, since only those come one for each."""
        b, memory, held = self._b, self.memory, accumulators(node) if node.lanes else []
        if not held:
            self._for(node, lower, upper, known)
            return

        def in_registers() -> None:
            places = {each: memory.element(*use_of(each, node), {}) for each in held}
            cells = {each: on_stack(b, each.element) for each in held}
            for each, cell in cells.items():
                cell.name = each.name
                b.store(b.load(*places[each]), cell, [])
            around = memory.partials
            memory.partials = around | {each: (cell, []) for each, cell in cells.items()}
            self._for(node, lower, upper, known)
            memory.partials = around
            for each, cell in cells.items():
                b.store(b.load(cell, []), *places[each])

        b.if_(b.compare("slt", lower, upper), in_registers)

    def _for(self, node: Loop, lower: Value, upper: Value, known: Set) -> None:
        around, self.bodies.lanes = (
            self.bodies.lanes,
            node.variable if node.lanes else self.bodies.lanes,
        )
        loop = self._b.for_(
            lower,
            upper,
            lambda index, _: self._with_value(node.variable, index, node.children, known),
            step=self._x.linear(node.grid.step) if node.grid else 1,
        )
        self.bodies.lanes = around
        self._note_sources(loop, node)
        loop.induction_variable.name = self._name(node)
        if node.grid:
            loop.induction_variable.name = f"{self._name(node) or 'row'}_tile"
            loop.attributes[scf.PLAIN] = UNIT
        elif node.lanes:
            loop.attributes |= {scf.LANES: node.lanes, scf.LANE_SHAPE: node.shape}
        elif any(each.is_pairwise for each in source_loops(self._region, node)):
            loop.attributes[scf.PAIRWISE] = UNIT
        elif any(other.unrolled or not other.is_short for other in loops_in(*node.children)):
            loop.attributes[scf.PLAIN] = UNIT
        if node.order is Order.PARALLEL and not node.lanes and loops_in(*node.children):
            loop.attributes[scf.INDEPENDENT] = UNIT

    def _whole_tile(self, node: Loop, known: Set) -> None:
        tile, window = next(
            pair for pair in reversed(self._tiles) if pair[0].variable == node.variable
        )
        start, known = Linear.of(tile.start), known.intersect(window)
        if not node.unrolled:
            self._b.location = self._location(node)
            self._loop(node, self._x.linear(start), self._x.linear(start + tile.size), known)
            return
        for offset in range(tile.size):
            self._x.aliases[node.variable] = start + offset
            self.sequence(node.children, known)
        del self._x.aliases[node.variable]

    def _in_tile(self, node: Tile, start: Value, size: Linear, known: Set) -> None:
        self._tiles.append((node, self._sets.within(node.variable, node.start, size + node.start)))
        if node.ahead:
            self._with_value(node.start, start, node.children[: node.ahead], known)
            self._b.insert(AwaitTurnOp(self._turn))
        self._with_value(node.start, start, node.children[node.ahead :], known)
        self._tiles.pop()

    def _tile(self, node: Tile, lower: Value, upper: Value, known: Set) -> None:
        size = Linear.of(node.size)
        loop = self._b.for_(
            lower, upper, lambda start, _: self._in_tile(node, start, size, known), step=node.size
        )
        self._note_sources(loop, node)
        loop.attributes[scf.PLAIN] = UNIT
        loop.induction_variable.name = f"{self._name(node) or 'row'}_tile"

    def _inner_iterations(self, node: Tile, known: Set) -> Value:
        """About how often the innermost statements run for one value of the tile's variable."""
        statements = sorted(general_leaves(node), key=lambda s: (len(s.variables), s.cost))
        depth = len(statements[-1].variables)
        deepest = {id(s.domain): s for s in statements if len(s.variables) == depth}
        counts = [self._iterations_of(each, node, known) for each in deepest.values()]
        # A shallower statement may outweigh them by the loops inside it.
        for each in (s for s in statements if s.loops and len(s.variables) < depth):
            count = self._iterations_of(each, node, known)
            counts.append(self._b.binary("mulf", count, each.cost / cost_of(node)))
        return reduce(partial(self._b.binary, "maxnumf"), counts)

    def _iterations_of(self, hot: Statement, node: Tile, known: Set) -> Value:
        inner = [v for v in hot.variables if v not in self._x.values and v != node.variable]
        ahead = without(known, [node.start])
        spans = (self._span([hot], variable, ahead)[0] for variable in inner)
        count = self._x.volume(span for span in spans if span.pieces)
        # The statement's cost has only a guess for the loops inside it.
        domains = [(a.domain, names_in(a.domain) & hot.inner.keys()) for a in hot.accesses]
        domain, names = max(domains, key=lambda pair: len(pair[1]), default=(None, set()))
        hidden = [Span.overall(self._region, domain, name) for name in sorted(names)]
        is_known = bool(hidden) and all(span.pieces for span in hidden)
        beyond = self._x.volume(hidden, UNKNOWN_TRIPS ** -len(hidden)) if is_known else None
        return scaled_by_inner_loops(self._b, node, count, beyond)

    def _strips(self, node: Strip, lower: Value, upper: Value, known: Set) -> None:
        b, name, most = self._b, self._region.fresh("v"), self.strip_limits.get(node)
        first = most
        if first is None or node.grows:
            first = first_strip(b, node, self._inner_iterations(node, known), self._options.stress)

        def strip(state: list[Value]) -> list[Value]:
            start, wanted = state
            size = b.binary("minsi", wanted, b.sub(upper, start))
            size = b.binary("minsi", size, most) if most and node.grows else size
            self._x.values[name] = self.memory.tile_sizes[node] = size
            self._in_tile(node, start, Linear.of(name), known.intersect(self._sets.below(0, name)))
            del self._x.values[name]
            end = b.add(start, size)
            if self.progress and node.buffers:
                b.store(end, self.progress, [])
            return [end, b.mul(size, STRIP_GROWTH) if node.grows else wanted]

        loop = b.while_([lower, first], lambda state: b.compare("slt", state[0], upper), strip)
        loop.attributes |= {scf.FINITE: UNIT, scf.PLAIN: UNIT}
        start, size = loop.results
        start.name, size.name = f"{self._name(node) or 'row'}_strip", "strip_size"

    def _tasks(self, node: Tile, lower: Value, upper: Value, known: Set) -> None:
        b, name = self._b, self._region.fresh("v")
        parts = [Partial(b, self.memory, node, buffer) for buffer in node.reductions]
        histograms = [part.sizes for part in parts if part.sizes]
        if node.grid:
            size = self._x.linear(node.grid.step)
            span = b.binary("maxsi", b.sub(upper, lower), 0)
            count = in_words(ceiling(b, span, size), "the tiles of this front")
        else:
            inner = self._inner_iterations(node, known)
            size, count = shares(b, node, (lower, upper), inner, histograms, self._options.stress)
        size.name = "share"
        self._x.values[name] = self.memory.tile_sizes[node] = size

        def share(start: Value) -> None:
            self._in_tile(node, start, Linear.of(name), known.intersect(self._sets.below(0, name)))

        def task(number: Value) -> None:
            self._turn[1:] = [number] if node.ahead else []
            for part in parts:
                part.open(number)
            share(b.add(lower, b.mul(number, size)))
            for part in parts:
                part.close(number)

        def all_tasks() -> None:
            self._turn = [on_stack(b, INDEX)] if node.ahead else []
            for turns in self._turn:
                b.store(b.constant(0), turns, [])
            for part in parts:
                part.allocate(count)
            loop = b.for_(0, count, lambda number, _: self.bodies.attempt(lambda: task(number)))
            self._note_sources(loop, node)
            loop.attributes[scf.THREADS], loop.induction_variable.name = UNIT, "task"
            if any(statement.is_sealed for statement in leaves(node)):
                loop.attributes[scf.CATCHES] = UNIT
            self.bodies.leave_if_abandoned()
            for part in parts:
                part.gather(count)

        def one_or_all() -> None:
            choice = b.if_(b.compare("eq", count, 1), lambda: share(lower), all_tasks)
            choice.attributes[scf.MEANING] = "there is too little work for copies of the histogram"

        # There is always a task, and `known` tells its code that it begins inside the range.
        b.if_(b.compare("slt", lower, upper), one_or_all if histograms else all_tasks)
        del self._x.values[name]
