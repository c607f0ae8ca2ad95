"""Fits the loops to the machine: threads, tiles and vector lanes.

Only parallel loops are cut up, and each element's own operations keep their order. A parallel loop
goes into the lanes in one of three ways, by what is inside it:

- straight code: it is simply vectorised;
- a sequential loop that sweeps down columns: a wide tile of it moves inside that loop;
- any other sequential loop: the lanes run that loop side by side (see `blocking`).
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from enum import Enum, auto

from loopwright.analysis.context import PassContext
from loopwright.ir.dialects import lw, scf
from loopwright.ir.types import FloatType
from loopwright.polyhedral.blocking import Blocker, sunk
from loopwright.polyhedral.model import Home, Irregular, Region, Statement
from loopwright.polyhedral.promoting import promote
from loopwright.polyhedral.tree import (
    Loop,
    Node,
    Order,
    Tile,
    leaves,
    loops_in,
    moves,
    outwardness,
    walk,
)
from loopwright.transforms.vector_math import has_formula
from loopwright.transforms.vectorize import can_widen

#: The most columns that one sweep covers: their partial results stay in the first-level cache.
_SWEEP_COLUMNS = 2048
#: The most rows that share one packed panel.
_PANEL_ROWS = 192


class _Way(Enum):
    PLAIN = auto()
    SWEEP = auto()
    SIDE_BY_SIDE = auto()
    BLOCK = auto()


class Mapper:
    def __init__(self, region: Region, context: PassContext) -> None:
        self._region, self._options, self._target = region, context.options, context.target
        self._blocker = Blocker(region, context.target, context.options.stress)

    def run(
        self, nodes: Sequence[Node], outer: tuple[str, ...] = (), threaded: bool = False
    ) -> list[Node]:
        threaded = threaded or not self._options.parallel
        return [mapped for node in nodes for mapped in self._node(node, outer, threaded)]

    def _node(self, node: Node, outer: tuple[str, ...], threaded: bool) -> list[Node]:
        if isinstance(node, Tile):
            node.children = self.run(node.children, outer, threaded)
        if not isinstance(node, Loop):
            return [node]
        if node.order is Order.PARALLEL:
            nodes, granule, least = self._parallel(node, outer)
            return nodes if threaded else [self._tasks(node, nodes, granule, least)]
        if node.order is Order.REDUCING and not threaded:
            reductions = self._blocker.reductions_of(node)
            node.children = self.run(node.children, (*outer, node.variable), True)
            tasks = self._tasks(node, [node], 1 if loops_in(*node.children) else 64, 1)
            tasks.reductions = reductions
            return [tasks]
        before, after = promote(self._region, node, outer)
        node.children = self.run(node.children, (*outer, node.variable), threaded)
        return [*before, node, *after]

    def _tasks(self, loop: Loop, nodes: list[Node], granule: int, least: int) -> Tile:
        size, least = (1, 1) if self._options.stress else (granule, least)
        return Tile(loop.variable, self._region.fresh("v"), size, nodes, threads=True, least=least)

    def _tile(self, variable: str, size: int, nodes: list[Node]) -> Tile:
        return Tile(variable, self._region.fresh("v"), size, nodes)

    def _parallel(self, loop: Loop, outer: tuple[str, ...]) -> tuple[list[Node], int, int]:
        """Also what its tasks' sizes must be a multiple of, and the least size that they want."""
        variable = loop.variable
        if not loops_in(*loop.children) and not any(s.loops for s in leaves(loop)):
            return [self._vectorised(loop)], 64, 1
        runs = self._runs(loop, outer)
        nodes: list[Node] = []
        granule = least = span = 1
        for way, children in runs:
            if way is _Way.PLAIN:
                nodes.append(
                    Loop(variable, self.run(children, (*outer, variable), True), loop.order)
                )
            elif way is _Way.SWEEP:
                size = 5 if self._options.stress else _SWEEP_COLUMNS
                inner = sunk(
                    children, lambda body: self._vectorised(Loop(variable, body, loop.order))
                )
                nodes.append(self._tile(variable, size, inner))
                granule, least = max(granule, 16), max(least, size)
                span = max(span, 64)
            elif way is _Way.SIDE_BY_SIDE:
                nodes.append(tile := self._blocker.side_by_side(variable, children, outer))
                granule, span = max(granule, tile.size), max(span, tile.size)
            else:
                block, rows = self._blocker.block(variable, children, outer)
                size = rows * (2 if self._options.stress else _PANEL_ROWS // rows)
                nodes.append(self._tile(variable, size, block))
                granule, least, span = max(granule, rows), max(least, size // 4), max(span, size)
        return ([self._tile(variable, span, nodes)] if len(nodes) > 1 else nodes), granule, least

    def _runs(self, loop: Loop, outer: tuple[str, ...]) -> list[tuple[_Way, list[Node]]]:
        """A statement beside inner loops goes with the next of them, or else with the last."""
        ways: list[_Way | None] = [
            None
            if isinstance(child, Statement) and not child.loops
            else self._way(loop, child, outer)
            for child in loop.children
        ]
        chosen = [next(filter(None, [*ways[at:], *ways[::-1]])) for at in range(len(ways))]
        for at, child in enumerate(loop.children):
            is_loose = ways[at] is None
            if is_loose and (chosen[at] is _Way.BLOCK or not _can_vectorise(leaves(child))):
                chosen[at] = _Way.PLAIN
        pairs = itertools.groupby(zip(chosen, loop.children, strict=True), key=lambda pair: pair[0])
        return [(way, [child for _, child in run]) for way, run in pairs]

    def _way(self, loop: Loop, child: Node, outer: tuple[str, ...]) -> _Way:
        statements, variable = leaves(child), loop.variable
        inner = loops_in(child)
        own = outwardness(statements, variable)
        if not _can_vectorise(statements) or any(isinstance(node, Tile) for node in walk([child])):
            return _Way.PLAIN
        if any(
            each.order is Order.PARALLEL and outwardness(leaves(each), each.variable) <= own
            for each in inner
        ):
            is_block = isinstance(child, Loop) and self._blocker.is_contraction(
                variable, child, outer
            )
            return _Way.BLOCK if is_block else _Way.PLAIN
        if own < 0 and _streams_down_columns(statements, variable, inner):
            return _Way.SWEEP
        if not self._blocker.can_run_side_by_side(variable, [child], outer):
            return _Way.PLAIN
        return _Way.SIDE_BY_SIDE if own < 0 or _waits_on_itself(statements, inner) else _Way.PLAIN

    def _vectorised(self, loop: Loop) -> Loop:
        statements = leaves(loop)
        if _can_vectorise(statements) and _is_worth_lanes(statements, loop.variable):
            is_light = sum(statement.cost for statement in statements) < 24
            loop.lanes = self._blocker.lanes(statements, 2 if is_light else 1)
            loop.shape = "scalar rest"
        return loop


def _can_vectorise(statements: Sequence[Statement]) -> bool:
    """Not an inner sum of NumPy's, which LLVM vectorises, nor an inner loop over scattered data."""
    for statement in statements:
        ops = list(statement.body.walk())
        if not all(map(can_widen, ops)) or any(scf.PAIRWISE in op.attributes for op in ops):
            return False
        for access in statement.accesses:
            is_scattered = any(isinstance(i, Irregular) and not i.is_exact for i in access.indices)
            in_loop = any(isinstance(op, scf.ForOp | scf.WhileOp) for op in access.op.ancestors())
            if is_scattered and (in_loop or access.is_write):
                return False
    return True


def _is_worth_lanes(statements: Sequence[Statement], variable: str) -> bool:
    """Gathers, and calls of the C library, are no quicker in lanes."""
    ops = [op for statement in statements for op in statement.body.walk()]
    accesses = [a for s in statements for a in s.accesses if a.buffer.home is not Home.SCALAR]
    apart = 0
    for access in accesses:
        axes = [at for at, index in enumerate(access.indices) if moves(index, variable)]
        is_scattered = any(isinstance(i, Irregular) and not i.is_exact for i in access.indices)
        is_along = access.buffer.private or axes in (
            [],
            [access.buffer.unit_axis(len(access.indices))],
        )
        apart += is_scattered or not is_along
    slow = sum(
        op.name in ("arith.remsi", "arith.remui", "arith.floordivsi", "arith.divui") for op in ops
    )
    slow += sum(
        isinstance(op, lw.LibmOp) or (op.name in _LIBRARY and not has_formula(op)) for op in ops
    )
    work = sum(statement.cost for statement in statements) - 24 * slow
    return work > 4 * (apart + slow)


_LIBRARY = tuple(
    f"math.{name}" for name in ("exp", "log", "sin", "cos", "tan", "tanh", "atan2", "erf")
)


def _streams_down_columns(
    statements: Sequence[Statement], variable: str, inner: Sequence[Loop]
) -> bool:
    """Whether some array is walked once, with the variable along its rows and no element reused."""
    for statement in statements:
        around = [loop.variable for loop in inner if loop.variable in statement.variables]
        for access in statement.accesses if around else ():
            unit = access.buffer.unit_axis(len(access.indices))
            if unit is None or access.linear is None or not access.linear[unit][variable]:
                continue
            others = [index for axis, index in enumerate(access.linear) if axis != unit]
            if all(any(index[name] for index in others) for name in around):
                return True
    return False


def _waits_on_itself(statements: Sequence[Statement], inner: Sequence[Loop]) -> bool:
    """Whether inner loops carry floats, so that alone they leave the processor mostly idle."""
    carried = [v for s in statements for loop in s.loops for v in loop.results]
    stored = [
        access.buffer
        for loop in inner
        for statement in leaves(loop)
        for access in statement.writes
        if access.buffer.reduction in ("", "ogt", "olt")
    ]
    types = [*(value.type for value in carried), *(buffer.element for buffer in stored)]
    return any(isinstance(type_, FloatType) for type_ in types)
