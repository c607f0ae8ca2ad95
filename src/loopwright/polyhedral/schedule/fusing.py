"""Joins loops that work on the same data, so that it stays in the cache or is never stored."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence

from loopwright.analysis.context import PassContext
from loopwright.analysis.statements.graph import lifted
from loopwright.analysis.statements.groups import GroupCycle, schedule_groups
from loopwright.polyhedral.model.dependences import Dependences, statement_graph
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Home, Region, Statement
from loopwright.polyhedral.model.sets import Set, inequalities, only
from loopwright.polyhedral.model.tree import Loop, Node, Order, Tile, leaves, loops_in, source_loops

#: A fused innermost loop with more operations than this runs out of registers.
_LARGEST_BODY = 160
#: A producer that costs more than this is better vectorised than fused with a recurrence.
_CHEAP = 20
#: By how many iterations the ranges of two outer loops may differ.
_SLACK = 4


def merge_temporaries(region: Region, context: PassContext) -> None:
    """Join the two nests of `a[...] = expression`, before loops around them are moved."""
    dependences, sets = Dependences(region), region.sets
    for first, second in itertools.pairwise(list(region.statements)):
        passed = [
            (write.linear, read.linear)
            for write in first.writes
            for read in second.accesses
            if read.buffer is write.buffer
            and write.buffer.home is Home.SCRATCH
            and write.buffer.private
        ]
        if not passed or len(first.variables) != len(second.variables) or None in passed[0]:
            continue
        names = {b: a for a, b in zip(first.variables, second.variables, strict=True) if a != b}
        values = {old: Linear.of(new) for old, new in names.items()}
        group = [s for s in region.statements if not set(names.values()).isdisjoint(s.variables)]
        is_alone = all(
            names.keys().isdisjoint(s.variables) for s in region.statements if s is not second
        )
        if not names or not is_alone or any(s.variables != first.variables for s in group):
            continue
        same = [name for name in first.variables if name in second.variables]
        found = dependences.between(group, [second], same)
        apart = (
            dependences.differs(d, new, Linear.of(old))
            for d in found
            for old, new in values.items()
        )
        moved = sets.substitute(second.domain, values).intersect(region.context)
        if moved.is_equal(first.domain.intersect(region.context)) and not any(apart):
            second.substitute(sets, values, names)
            context.applied(
                second.location,
                "the result is stored as it is computed, since the two sides do not overlap",
            )


class Fuser:
    """Fuses sibling loops of the tree, from the outermost inwards."""

    def __init__(self, region: Region, dependences: Dependences, context: PassContext) -> None:
        self._region, self._dependences, self._context = region, dependences, context
        self._parallel: set[str] = set()

    def run(
        self, nodes: list[Node], fixed: tuple[str, ...] = (), tiled: tuple[str, ...] = ()
    ) -> list[Node]:
        if sum(isinstance(node, Loop) for node in nodes) > 1:
            nodes = self._siblings(nodes, fixed, tiled)
        for node in nodes:
            if isinstance(node, Loop):
                self._parallel.update([node.variable] * (node.order is Order.PARALLEL))
                node.children = self.run(node.children, (*fixed, node.variable), tiled)
            elif isinstance(node, Tile):
                node.children = self.run(node.children, fixed, (*tiled, node.variable))
        return nodes

    def _siblings(
        self, nodes: list[Node], fixed: tuple[str, ...], tiled: tuple[str, ...]
    ) -> list[Node]:
        """Greedily, first along the temporaries that fusion would shrink."""
        statements = [leaves(node) for node in nodes]
        pairs = list(itertools.combinations(range(len(nodes)), 2))
        found = [
            each
            for a, b in pairs
            for each in self._dependences.between(statements[a], statements[b], fixed)
        ]
        members = leaves(*nodes)
        graph = statement_graph(members, found)
        edges = sorted(lifted(graph, (map(members.index, part) for part in statements)))
        group_of: dict[Hashable, Hashable] = {at: ("group", at) for at in range(len(nodes))}
        fused: dict[Hashable, Node] = {("group", at): node for at, node in enumerate(nodes)}
        related = [(a, b) for a, b in pairs if _shared(statements[a], statements[b])]
        related.sort(
            key=lambda pair: (
                not _is_fed(statements[pair[0]], statements[pair[1]]),
                pair[1] - pair[0],
            )
        )
        refused: set[tuple[Node, int, Node, int]] = set()
        for a, b in related:
            if group_of[a] == group_of[b]:
                continue
            order = [group_of[at] for at in schedule_groups(range(len(nodes)), edges, group_of)]
            early, late = sorted((group_of[a], group_of[b]), key=order.index)
            first, second = fused[early], fused[late]
            key = first, order.count(early), second, order.count(late)
            if key in refused or not (isinstance(first, Loop) and isinstance(second, Loop)):
                continue
            joined = {at: early if group == late else group for at, group in group_of.items()}
            if _keeps_order(len(nodes), edges, joined) and self._fuse(first, second, fixed, tiled):
                group_of = joined
            else:
                refused.add(key)
        order = [group_of[at] for at in schedule_groups(range(len(nodes)), edges, group_of)]
        return [fused[group] for group in dict.fromkeys(order)]

    def _fuse(
        self, first: Loop, second: Loop, fixed: tuple[str, ...], tiled: tuple[str, ...]
    ) -> bool:
        early, late, own = leaves(first), leaves(second), first.variable
        order = _joint_order(first, second)
        offset = None if order is None else self._offset(first, second, fixed)
        if order is None or offset is None:
            return False
        sources = (each for loop in (first, second) for each in source_loops(self._region, loop))
        if order is Order.SEQUENTIAL and any(each.is_pairwise for each in sources):
            return False  # All the sums in the loop would be added in blocks, as NumPy's is.
        is_same = second.variable == own and offset == Linear()
        clashes = second.variable != own and any(own in statement.variables for statement in late)
        if not is_same and (clashes or own in tiled or second.variable in tiled):
            return False
        values = {second.variable: Linear.of(own) + offset}
        if not self._have_like_ranges(first, second, values, fixed, order):
            return False
        dependences, rows = self._dependences, (Linear.of(own), Linear.of(second.variable) - offset)
        breaks = dependences.falls if order is Order.SEQUENTIAL else dependences.differs
        if any(breaks(each, *rows) for each in dependences.between(early, late, fixed)):
            return False
        remark_on_fusion(self._region, first, second, self._context)
        for statement in () if is_same else late:
            statement.substitute(self._region.sets, values, {second.variable: own})
        first.children, first.order = first.children + second.children, order
        return True

    def _offset(self, first: Loop, second: Loop, fixed: tuple[str, ...]) -> Linear | None:
        """By how much the second variable exceeds the first where both touch the same element."""
        outer = {*fixed, *self._region.symbols}
        accesses = [
            [a for statement in leaves(loop) for a in statement.accesses]
            for loop in (first, second)
        ]
        pairs = [(x, y) for x in accesses[0] for y in accesses[1] if x.buffer is y.buffer]
        pairs.sort(key=lambda pair: (not pair[0].buffer.is_ours, -sum(a.is_write for a in pair)))
        for x, y in pairs:
            for left, right in zip(x.indices, y.indices, strict=True):
                if isinstance(left, Linear) and isinstance(right, Linear):
                    sign = left[first.variable]
                    if abs(sign) == 1 and sign == right[second.variable]:
                        gap = (left * sign - first.variable) - (right * sign - second.variable)
                        if gap.names <= outer:
                            return gap
        return None

    def _range(self, loop: Loop, fixed: tuple[str, ...]) -> Set:
        region = self._region
        kept = {*fixed, loop.variable, *region.symbols}
        return region.sets.any_of(only(s.domain, kept) for s in leaves(loop)).intersect(
            region.context
        )

    def _have_like_ranges(
        self,
        first: Loop,
        second: Loop,
        values: dict[str, Linear],
        fixed: tuple[str, ...],
        order: Order,
    ) -> bool:
        """Whether the ranges are close enough: an innermost parallel loop would mask a gap."""
        sets, own = self._region.sets, first.variable
        ranges = self._range(first, fixed), sets.substitute(self._range(second, fixed), values)
        if ranges[0].is_equal(ranges[1]):
            return True
        if order is Order.SEQUENTIAL:
            return True
        if not (loops_in(*first.children) or loops_in(*second.children)):
            return False
        if not (self._parallel.isdisjoint(fixed) or _is_fed(leaves(first), leaves(second))):
            return False  # The loop around them keeps the data near already.
        for one, other in (ranges, ranges[::-1]):
            bounds = [each for each in inequalities(one.simple_hull()) if each[own]]
            if not other.is_subset(sets.non_negative(each + _SLACK for each in bounds)):
                return False
        return True


def remark_on_fusion(region: Region, first: Loop, second: Loop, context: PassContext) -> None:
    early, late = (
        [each.location for each in source_loops(region, loop)] for loop in (first, second)
    )
    if late[0] not in early:
        context.applied(late[0], f"this is fused with the loop on line {early[0].line}", "fused")


def _keeps_order(
    count: int, edges: list[tuple[int, int]], groups: dict[Hashable, Hashable]
) -> bool:
    try:
        schedule_groups(range(count), edges, groups)
    except GroupCycle:
        return False
    return True


def _shared(early: Sequence[Statement], late: Sequence[Statement]) -> bool:
    return not {b for s in early for b in s.buffers}.isdisjoint(b for s in late for b in s.buffers)


def _is_fed(early: Sequence[Statement], late: Sequence[Statement]) -> bool:
    """Whether a temporary passes from the one to the other."""
    written = {a.buffer for s in early for a in s.writes if a.buffer.is_ours}
    return any(a.buffer in written and not a.is_write for s in late for a in s.accesses)


def is_cheap(producers: Sequence[Statement]) -> bool:
    """Whether a recurrence has the time to compute them as it goes."""
    return sum(statement.cost for statement in producers) <= _CHEAP


def _joint_order(first: Loop, second: Loop) -> Order | None:
    """What the fused loop would be; `None` if fusing would lose more than it gains."""
    early, late = leaves(first), leaves(second)
    is_flat = not (loops_in(*first.children) or loops_in(*second.children))
    if (
        is_flat
        and sum(statement.cost for statement in early + late if not statement.loops) > _LARGEST_BODY
    ):
        return None
    if first.order is second.order is not Order.SEQUENTIAL:
        return first.order
    if not _is_fed(early, late):
        return None
    if Order.SEQUENTIAL not in (first.order, second.order):
        return Order.REDUCING
    feeds_only = all(a.buffer.is_ours for statement in early for a in statement.writes)
    if (
        is_flat
        and second.order is Order.SEQUENTIAL
        and (first.order is Order.SEQUENTIAL or (is_cheap(early) and feeds_only))
    ):
        return Order.SEQUENTIAL
    return None
