"""Which instances of statements touch the same element, at least one of them writing it.

A dependence relates an earlier instance to a later one, whose variables have their `later` names.
It follows memory, not values, so the order that it demands is always enough.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from loopwright.analysis.statements.graph import Graph, Kind, add_edge, add_node
from loopwright.polyhedral.model.linear import Linear, element_name, in_later, later
from loopwright.polyhedral.model.region import Access, Buffer, Region, Statement, under
from loopwright.polyhedral.model.sets import Set, meets, renamed, without


@dataclass(frozen=True, eq=False)
class Dependence:
    """The pairs of instances, `points`, that must keep their order. `pairs` are the accesses."""

    source: Statement
    target: Statement
    kind: Kind
    buffer: Buffer
    points: Set
    pairs: Sequence[tuple[Access, Access]]
    _signs: dict[tuple[str, bool], bool] = field(default_factory=dict)


class Dependences:
    """Computes a region's dependences on demand.

    Results are kept for as long as both statements keep their list of accesses.
    """

    def __init__(self, region: Region) -> None:
        self._sets = region.sets
        self._known: dict[tuple[int, int], tuple[object, list[Dependence]]] = {}

    def among(self, statements: Sequence[Statement], same: Iterable[str] = ()) -> list[Dependence]:
        return self.between(statements, statements, same)

    def between(
        self, sources: Iterable[Statement], targets: Sequence[Statement], same: Iterable[str] = ()
    ) -> list[Dependence]:
        """The dependences within one iteration of the loops over `same`."""
        found = [
            each for source in sources for target in targets for each in self._of(source, target)
        ]
        return self.within(found, same)

    def within(self, found: Iterable[Dependence], same: Iterable[str]) -> list[Dependence]:
        names = list(same)
        if not names:
            return list(found)
        level = self._sets.same_iteration(names)
        narrowed = (replace(each, points=each.points.intersect(level), _signs={}) for each in found)
        return [each for each in narrowed if not each.points.is_empty()]

    def goes(self, dependence: Dependence, variable: str, forward: bool) -> bool:
        """Whether it ever leads to a later iteration of the loop, or else to an earlier one."""
        if (variable, forward) not in dependence._signs:
            ends = (variable, later(variable))[:: 1 if forward else -1]
            dependence._signs[variable, forward] = meets(dependence.points, self._sets.below(*ends))
        return dependence._signs[variable, forward]

    def carried(self, found: Iterable[Dependence], variable: str) -> list[Dependence]:
        return [d for d in found if self.goes(d, variable, True) or self.goes(d, variable, False)]

    def carried_by(self, statements: Sequence[Statement], counter: str) -> list[Dependence]:
        """What a source loop carries, in the order as written."""
        return [
            each
            for each in self.among(under(statements, counter))
            if meets(each.points, self.first_apart(each, counter))
        ]

    def first_apart(self, dependence: Dependence, counter: str) -> Set:
        """Where this is the outermost source loop in which the two instances differ."""
        sets, source, target = self._sets, dependence.source, dependence.target
        tests: list[Set] = []
        for name, value in source.origin.items():
            other = in_later(target.origin[name], target.variables)
            if name == counter:
                return sets.all_of([*tests, sets.below(value, other)])
            tests.append(sets.equal(value, other))
        raise AssertionError(counter)

    def _of(self, source: Statement, target: Statement) -> list[Dependence]:
        key = id(source.accesses), id(target.accesses)
        if key not in self._known:
            self._known[key] = (source.accesses, target.accesses), self._compute(source, target)
        return self._known[key][1]

    def _compute(self, source: Statement, target: Statement) -> list[Dependence]:
        groups: dict[tuple[Buffer, Kind], list[tuple[Access, Access]]] = {}
        for first in _distinct(source.accesses):
            for second in _distinct(target.accesses):
                if (first.is_write or second.is_write) and _may_meet(first, second):
                    groups.setdefault((first.buffer, _kind(first, second)), []).append(
                        (first, second)
                    )
        order = self.in_order(source, target) if groups else self._sets.nothing
        result = []
        for (buffer, kind), pairs in groups.items() if not order.plain_is_empty() else ():
            clashes = [self.clash(source, target, *pair).intersect(order) for pair in pairs]
            real = [
                (points, pair)
                for points, pair in zip(clashes, pairs, strict=True)
                if not points.is_empty()
            ]
            if real:
                points = self._sets.any_of(points for points, _ in real)
                result.append(
                    Dependence(source, target, kind, buffer, points, [pair for _, pair in real])
                )
        return result

    def clash(self, source: Statement, target: Statement, first: Access, second: Access) -> Set:
        """The instances that may touch the same element, in whichever order."""
        sets, moved = self._sets, [*target.variables, *target.inner]
        names = {name: later(name) for name in moved}
        if first.linear is not None and second.linear is not None:
            pairs = zip(first.linear, second.linear, strict=True)
            points = sets.all_of(sets.equal(x, in_later(y, moved)) for x, y in pairs)
            points = points.intersect(first.domain).intersect(renamed(second.domain, names))
        else:
            points = first.touches(sets).intersect(renamed(second.touches(sets), names))
            points = without(points, [element_name(axis) for axis in range(len(first.indices))])
        return without(points, [*source.inner, *map(later, target.inner)])

    def in_order(self, source: Statement, target: Statement) -> Set:
        """Where an instance of `source` comes before one of `target` in the code as written."""
        sets, equal, ways = self._sets, self._sets.everything, []
        for counter in (name for name in source.origin if name in target.origin):
            ends = source.origin[counter], in_later(target.origin[counter], target.variables)
            ways.append(equal.intersect(sets.below(*ends)))
            equal = equal.intersect(sets.equal(*ends))
        return sets.any_of([*ways, *([equal] if source.position < target.position else [])])

    def falls(self, dependence: Dependence, row: Linear, other: Linear) -> bool:
        """Whether the target's `other` is ever below the source's `row`."""
        end = in_later(other, dependence.target.variables)
        return meets(dependence.points, self._sets.below(end, row))

    def differs(self, dependence: Dependence, row: Linear, other: Linear) -> bool:
        return self.falls(dependence, row, other) or self.falls(dependence, row * -1, other * -1)


class Clashes:
    """Conflict tests for the accesses in one loop of the new code, in one iteration of `outer`."""

    def __init__(
        self, region: Region, statements: list[Statement], variable: str, outer: tuple[str, ...]
    ) -> None:
        sets, self._statements = region.sets, statements
        self._dependences = Dependences(region)
        self._same = sets.same_iteration(outer)
        self._earlier = self._same.intersect(sets.below(variable, later(variable)))
        self._level = self._same.intersect(sets.equal(variable, later(variable)))

    def meets_any(self, statement: Statement, access: Access) -> bool:
        """Whether the access conflicts with any in the loop, in whichever iteration."""
        return self._follows(statement, access, self._statements, self._same)

    def follows_iteration(self, statement: Statement, access: Access) -> bool:
        """Whether the access conflicts with one of an earlier iteration."""
        return self._follows(statement, access, self._statements, self._earlier)

    def follows_statements(
        self, statement: Statement, access: Access, sources: list[Statement]
    ) -> bool:
        """Whether the access conflicts with one of `sources` in its own iteration."""
        return self._follows(statement, access, sources, self._level)

    def _follows(
        self, statement: Statement, access: Access, sources: list[Statement], when: Set
    ) -> bool:
        return any(
            meets(self._dependences.clash(source, statement, other, access), when)
            for source in sources
            for other in source.accesses
            if other.buffer is access.buffer and (other.is_write or access.is_write)
        )


def _kind(first: Access, second: Access) -> Kind:
    if not first.is_write:
        return Kind.WAR
    return Kind.WAW if second.is_write else Kind.RAW


def _may_meet(first: Access, second: Access) -> bool:
    """Not if two different constants index the same axis, which needs no integer sets."""
    return first.buffer is second.buffer and not any(
        isinstance(x, Linear) and isinstance(y, Linear) and not (x.terms or y.terms) and x != y
        for x, y in zip(first.indices, second.indices, strict=True)
    )


def _distinct(accesses: Sequence[Access]) -> list[Access]:
    return list(
        {(a.buffer, a.is_write, a.linear or a.op, id(a.domain)): a for a in accesses}.values()
    )


def statement_graph(statements: Sequence[Statement], found: Iterable[Dependence]) -> Graph:
    graph = Graph()
    nodes = {statement: add_node(graph, statement=statement) for statement in statements}
    for each in found:
        add_edge(graph, nodes[each.source], nodes[each.target], kind=each.kind, dependence=each)
    return graph
