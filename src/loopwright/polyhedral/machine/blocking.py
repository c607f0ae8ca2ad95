"""Runs neighbouring iterations of parallel loops side by side through the loops inside them.

One loop gives the lanes of a few vectors. In a contraction, such as a matrix product, a second one
is unrolled too, so that each operand that is loaded serves several results, all held in registers.
An operand that is reused is first packed, in the order in which the lanes read it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from loopwright.ir.types import FloatType, IntegerType, byte_size
from loopwright.polyhedral.machine.costs import LIGHT, is_along
from loopwright.polyhedral.machine.promoting import promote_within
from loopwright.polyhedral.model.dependences import Clashes
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Home, Region, Statement, Use
from loopwright.polyhedral.model.sets import Set, in_just_one, inequalities, meets, only
from loopwright.polyhedral.model.tree import (
    Choice,
    Loop,
    Node,
    Order,
    Tile,
    copied,
    hottest,
    leaves,
    loops_in,
)
from loopwright.runtime.target import Target

_MOST_ROWS, _SWEEP_ROWS = 6, 4
#: Domains with more pieces than this are too irregular to compare with their neighbours.
_MOST_PIECES = 3


def _sunk(nodes: Sequence[Node], wrap: Callable[[list[Node]], Node]) -> list[Node]:
    """The same loops, with each run of statements in them wrapped."""
    result: list[Node] = []
    for is_statement, run in itertools.groupby(nodes, key=lambda node: isinstance(node, Statement)):
        if is_statement:
            result.append(wrap(list(run)))
        else:
            result += [
                replace(n, children=_sunk(n.children, wrap))
                for n in run
                if not isinstance(n, Statement)
            ]
    return result


class Blocker:
    """Builds the loops for outer-loop vectorisation, unroll-and-jam and packing."""

    def __init__(self, region: Region, target: Target, stress: bool) -> None:
        self._region, self._sets, self._target, self._stress = region, region.sets, target, stress

    def lanes(self, statements: Sequence[Statement], vectors: int) -> int:
        """How many lanes fill that many vectors, with the widest type that is stored."""
        types = [a.buffer.element for s in statements for a in s.accesses]
        size = max(
            (byte_size(t) for t in types if isinstance(t, FloatType | IntegerType)), default=8
        )
        return 4 if self._stress else min(vectors * self._target.vector_bytes // size, 64)

    def sweep(
        self,
        variable: str,
        nodes: list[Node],
        outer: tuple[str, ...],
        vectorised: Callable[[Loop], Loop],
    ) -> list[Node]:
        """The loops, with one over `variable` inside them. Light ones take rows in fours."""
        region, result = self._region, list[Node]()

        def across(body: list[Node]) -> Node:
            return vectorised(Loop(variable, body, Order.PARALLEL))

        for is_statement, run in itertools.groupby(
            nodes, key=lambda node: isinstance(node, Statement)
        ):
            if is_statement:
                result.append(across(list(run)))
                continue
            for loop in (node for node in run if isinstance(node, Loop)):
                rows, body, inside = loop.variable, loop.children, (*outer, loop.variable)
                is_light = sum(statement.cost for statement in leaves(loop)) < LIGHT // 2
                if loops_in(*body) or not (
                    is_light and self._is_steady(rows, body, inside, always=True)
                ):
                    result.append(
                        replace(loop, children=self.sweep(variable, body, inside, vectorised))
                    )
                    continue
                tile = Tile(rows, region.fresh("v"), 2 if self._stress else _SWEEP_ROWS, [])
                condition, whole = self._versions(body, [tile], outer)
                fast = across([Loop(rows, whole, unrolled=True)])
                tile.children = [Choice(condition, [fast], [Loop(rows, [across(body)])])]
                result.append(tile)
        return result

    def is_contraction(self, rows: str, loop: Loop, outer: tuple[str, ...]) -> bool:
        """Whether some operand moves with the lanes and an inner loop, but not with the rows."""
        inner, statements = loops_in(*loop.children), leaves(loop)
        if loop.order is not Order.PARALLEL or not inner or any(s.loops for s in statements):
            return False
        if any(each.order is Order.PARALLEL for each in inner):
            return False
        is_shared = any(self._packable(loop.children, loop.variable, outer, rows))
        return is_shared and all(
            self._is_steady(variable, loop.children, (*outer, rows, loop.variable), always=True)
            for variable in (rows, loop.variable)
        )

    def can_run_side_by_side(
        self, variable: str, nodes: list[Node], outer: tuple[str, ...]
    ) -> bool:
        return self._is_steady(variable, nodes, (*outer, variable), always=False)

    def _is_steady(
        self, variable: str, nodes: list[Node], fixed: tuple[str, ...], always: bool
    ) -> bool:
        """Whether neighbouring iterations run the same inner iterations: all do, or most."""
        sets, region = self._sets, self._region
        for statement in leaves(*nodes):
            domain = statement.domain.intersect(region.context_of(statement.domain))
            if domain.n_basic_set() > _MOST_PIECES or not domain.is_equal(domain.remove_divs()):
                return False
            around = only(domain, {*fixed, *region.symbols})
            following = {variable: Linear.of(variable) + (1 if always else 64)}
            both = around.intersect(sets.substitute(around, following))
            moved = sets.substitute(domain, following)
            differ = in_just_one(domain, moved).intersect(both)
            if (
                meets(differ, both)
                if always
                else both.is_subset(only(differ, {*fixed, *region.symbols}))
            ):
                return False
        return True

    def _packable(
        self, nodes: list[Node], lanes: str, outer: tuple[str, ...], rows: str | None
    ) -> list[Use]:
        statements, inner, found = leaves(*nodes), loops_in(*nodes), []
        clashes = Clashes(self._region, statements, lanes, outer)
        for statement, access in ((s, a) for s in statements for a in s.accesses):
            if access.is_write or access.linear is None or not access.is_exact or statement.inner:
                continue
            names = {name for index in access.linear for name in index.names}
            around = {loop.variable for loop in inner if loop.variable in statement.variables}
            axes = [axis for axis, index in enumerate(access.linear) if index[lanes]]
            is_dense = axes == [access.buffer.unit_axis(len(access.linear))]
            is_reused = rows not in names if rows else not is_dense and not around <= names
            if axes and is_reused and names & around and access.buffer.home is not Home.SCALAR:
                found.append((statement, access))
        return [use for use in found if not clashes.meets_any(*use)]

    def _packs(
        self, nodes: list[Node], lanes: str, outer: tuple[str, ...], rows: str | None
    ) -> list[Node]:
        """Redirect the reused operands to panels, and return the loops that fill those."""
        region, inner, fills = self._region, loops_in(*nodes), list[Node]()
        for statement, access in self._packable(nodes, lanes, outer, rows):
            assert access.linear is not None
            names = {name for index in access.linear for name in index.names}
            axes = [
                *dict.fromkeys(loop.variable for loop in inner if loop.variable in names),
                lanes,
            ]
            panel = region.new_buffer(access.buffer.element, access.buffer.name, Home.SCRATCH)
            panel.transient = True
            packed = replace(access, buffer=panel, indices=tuple(map(Linear.of, axes)))
            domain = only(access.domain, {*outer, *axes, *region.symbols})
            node: Node = region.copy(access, packed, [*outer, *axes], domain)
            width = self.lanes([statement], 2)
            node = Loop(lanes, [node], Order.PARALLEL, width, "scalar rest")
            for variable in reversed(axes[:-1]):
                node = Loop(variable, [node])
            fills.append(node)
            statement.accesses = [packed if a is access else a for a in statement.accesses]
        return fills

    def _whole(self, nodes: list[Node], tiles: Sequence[Tile], outer: tuple[str, ...]) -> Set:
        """Where every point of the tiles has the same statements to run as their first."""
        sets, region = self._sets, self._region
        kept = {*outer, *(tile.start for tile in tiles), *region.symbols}
        starts = {tile.variable: Linear.of(tile.start) for tile in tiles}
        windows = sets.all_of(
            sets.within(t.variable, t.start, Linear.of(t.start) + t.size) for t in tiles
        )
        result, somewhere = sets.everything, []
        for domain in {id(s.domain): s.domain for s in leaves(*nodes)}.values():
            first = sets.substitute(domain, starts).intersect(windows)
            differ = first.subtract(domain).union(domain.intersect(windows).subtract(first))
            context = region.context_of(domain)
            differ = only(differ.intersect(context), kept).gist(only(context, kept))
            result = result.subtract(differ).coalesce()
            somewhere.append(only(first, kept))
        return result.intersect(sets.any_of(somewhere)).coalesce()

    def _versions(
        self, body: list[Node], tiles: Sequence[Tile], outer: tuple[str, ...]
    ) -> tuple[Set, list[Node]]:
        """The condition for whole tiles, and a copy of the body whose bounds ignore the points."""
        sets = self._sets
        starts = {tile.variable: Linear.of(tile.start) for tile in tiles}
        whole = copied(body, sets.everything)
        for statement in leaves(*whole):
            statement.domain = sets.substitute(statement.domain, starts)
        return self._whole(body, tiles, outer), whole

    def side_by_side(self, variable: str, nodes: list[Node], outer: tuple[str, ...]) -> Tile:
        body = promote_within(self._region, nodes, (*outer, variable))
        fills = self._packs(body, variable, outer, None)
        statements = leaves(*body)
        is_dense = all(
            is_along(a, variable)
            for s in statements
            for a in s.accesses
            if s.variables[len(outer) + 1 :]
        )
        hot = hottest(statements)
        held = max(1, len(hot.writes))
        is_light = hot.cost < LIGHT and not hot.loops and is_dense
        vectors = (8 if held == 1 else 4 if held == 2 else 2) if is_light else 2
        count = max(self.lanes(statements, vectors), 4 if self._stress else 8)
        count = count if is_dense or self._stress else 8
        tile = Tile(variable, self._region.fresh("v"), count, [])
        condition, whole = self._versions(body, [tile], outer)
        rest = Loop(variable, body, Order.PARALLEL)
        if is_light and not fills:
            rest.lanes, rest.shape = self.lanes(statements, 2), "masked rest"
        fast = Loop(variable, whole, Order.PARALLEL, count, "whole")
        tile.children = [*fills, Choice(condition, [fast], [rest])]
        return tile

    def only_ends_differ(self, variable: str, node: Node) -> bool:
        """Whether the inner loops start alike in neighbouring lanes, and read side by side."""
        inner = [loop.variable for loop in loops_in(node)]
        for statement in leaves(node):
            bounds = (b for p in statement.domain.get_basic_sets() for b in inequalities(p))
            if any(bound[variable] and any(bound[name] > 0 for name in inner) for bound in bounds):
                return False
        return all(is_along(a, variable) for s in leaves(node) for a in s.accesses)

    def ragged(self, variable: str, nodes: list[Node], outer: tuple[str, ...]) -> Loop:
        body = promote_within(self._region, nodes, (*outer, variable))
        return Loop(variable, body, Order.PARALLEL, self.lanes(leaves(*body), 4), "masked rest")

    def block(self, rows: str, loop: Loop, outer: tuple[str, ...]) -> tuple[Node, int]:
        region, lanes = self._region, loop.variable
        body = promote_within(region, loop.children, (*outer, rows, lanes))
        fills = self._packs(body, lanes, outer, rows)
        statements = leaves(*body)
        hot = hottest(statements)
        registers = self._target.vector_registers
        vectors = 2 if registers < 32 else 4
        spare = registers - 2 - vectors * len(fills)
        height = spare // (vectors * max(1, len(hot.writes))) if hot.cost < LIGHT else 2
        height = 2 if self._stress else max(1, min(_MOST_ROWS, height))
        columns = Tile(lanes, region.fresh("v"), self.lanes(statements, vectors), [])
        strip = Tile(rows, region.fresh("v"), height, [])
        condition, whole = self._versions(body, [strip, columns], outer)
        unrolled = _sunk(whole, lambda run: Loop(rows, run, Order.PARALLEL, unrolled=True))
        fast = Loop(lanes, unrolled, Order.PARALLEL, columns.size, "whole")
        rest = Loop(rows, [Loop(lanes, body, Order.PARALLEL, columns.size, "part")], Order.PARALLEL)
        strip.children = [Choice(condition, [fast], [rest])]
        columns.children = [*fills, strip]
        return columns, height
