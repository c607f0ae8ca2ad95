"""Moves scalars into array elements whose contents are dead at the time. After Polly's DeLICM.

    for i in range(n):                for i in range(n):
        s = 0.0                           y[i] = 0.0
        for j in range(m):                for j in range(m):
            s += A[i, j] * x[j]               y[i] += A[i, j] * x[j]
        y[i] = s

The statements can then be separated and reordered without any extra memory. Each value and each
loop-carried value is a scalar of its own, and is mapped or kept by itself. In speculative code the
element is the shadow's, so a failed check leaves no temporary behind.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial, reduce

import islpy as isl

from loopwright.analysis.context import PassContext
from loopwright.ir.core import Value
from loopwright.polyhedral.model.linear import Linear, element_name
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement, Use, uses_of
from loopwright.polyhedral.model.sets import Map, without
from loopwright.polyhedral.reasons import name_of, place_of
from loopwright.polyhedral.scalars import zones
from loopwright.polyhedral.scalars.knowledge import Knowledge, named
from loopwright.polyhedral.scalars.simplifying import simplify
from loopwright.polyhedral.schedule.speculation import may_be_read_back

_NEEDED = "that element holds something that is still needed"


def map_scalars(region: Region, context: PassContext) -> None:
    for statement in region.statements:
        for op in [access.op for access in statement.writes]:
            store = next(access for access in statement.writes if access.op is op)
            if _is_target(statement, store):
                _ScalarMapper(region, statement, store, context).run()
    simplify(region)


def _is_target(statement: Statement, store: Access) -> bool:
    moves = store.linear is not None and any(
        not index.names.isdisjoint(statement.variables) for index in store.linear
    )
    is_array = store.buffer.home is not Home.SCALAR and not store.is_logged
    return moves and is_array and not statement.inner


class _ScalarMapper:
    """Offers the element that one store writes to the scalars from which its value comes.

    All that matters happens within one iteration of the loops around the store, so their counters
    are symbols here, and time runs from the start of that iteration.
    """

    def __init__(
        self, region: Region, statement: Statement, store: Access, context: PassContext
    ) -> None:
        self._region, self._context = region, context
        self._statement, self._store = statement, store
        self._level = len(statement.origin)
        self._nest = [s for s in region.statements if statement.origin.keys() <= s.origin.keys()]
        self._depth = max(len(s.origin) for s in self._nest) - self._level
        self._invariants: dict[Value, int] = {}

    def run(self) -> None:
        pending, tried = _scalars_read(self._statement), set()
        while pending:
            scalar = pending.pop()
            uses = self._region.uses(scalar)
            if scalar in tried or not self._is_candidate(scalar, uses):
                continue
            tried.add(scalar)
            where, element = self._store.op.location, place_of(self._store)
            differs = "their types differ" * (scalar.element != self._store.buffer.element)
            if reason := differs or self._obstacle or self._propose(uses):
                self._context.declined(
                    where, f"{name_of(scalar)} cannot live in {element}: {reason}"
                )
                continue
            self._context.applied(where, f"{name_of(scalar)} now lives in {element}")
            for owner in dict(uses):
                owner.redirect(partial(self._moved, scalar=scalar))
            pending += [each for owner, a in uses if a.is_write for each in _scalars_read(owner)]

    def _moved(self, access: Access, scalar: Buffer | None = None) -> Access:
        if scalar is not None and access.buffer is not scalar:
            return access
        return replace(access, buffer=self._store.buffer, indices=self._store.indices)

    def _is_candidate(self, scalar: Buffer, uses: list[Use]) -> bool:
        """A value, or a loop-carried one, that has an instance for each of the store's."""
        own = tuple(map(Linear.of, self._statement.variables))
        return uses[0][1].indices == own and not scalar.is_token

    @cached_property
    def _obstacle(self) -> str:
        """Found before the first scalar moves in, whose accesses would count as the array's."""
        store = self._store
        if not store.is_exact or store.domain is not self._statement.domain:
            return "that is not stored in every iteration"
        if self._region.is_speculative and not may_be_read_back(self._region, store.buffer):
            return "the loops may raise, so all of the array would have to be copied first"
        loads = (a for a in self._statement.accesses if a.buffer is store.buffer and not a.is_write)
        if any(access.linear == store.linear for access in loads):
            return _NEEDED
        for owner in self._nest:
            own = [access for access in owner.accesses if access.buffer is store.buffer]
            ops = list(owner.body.walk())
            own.sort(key=lambda access: ops.index(access.op))
            if any(access.is_write for access in own[:-1]):
                return f"line {owner.location.line} uses the array again after writing to it"
        return ""

    def _propose(self, uses: list[Use]) -> str:
        instances = self._region.sets.any_of(
            without(a.domain, s.variables[len(a.indices) :]) for s, a in uses
        )
        if not instances.intersect(self._region.context).is_subset(self._store.domain):
            return "that is not stored in every iteration"
        writes, reads = ([use for use in uses if use[1].is_write is kind] for kind in (True, False))
        moved = [
            [(owner, self._moved(access)) for owner, access in some] for some in (writes, reads)
        ]
        occupied = zones.lifetime(self._times(moved[0]), self._times(moved[1]))
        written = self._values(moved[0])
        zone = isl.UnionSet.from_set(occupied.wrap())
        known = self._contents(written).intersect_domain(zone)
        proposal = Knowledge(zone, None, known, written)
        if self._existing.conflicts_with(proposal):
            return _NEEDED
        self._existing = self._existing.accepting(proposal)
        return ""

    @cached_property
    def _existing(self) -> Knowledge:
        uses = uses_of(self._store.buffer, self._nest)
        sure = [
            (s, a)
            for s, a in uses
            if a.is_write and a.is_exact and a.linear is not None and not s.inner
        ]
        must, others = self._times(sure), [use for use in uses if use not in sure]
        reads = self._times(others) if others else must.subtract(must)
        unused = isl.UnionSet.from_set(zones.unused(must, reads))
        written = self._values([use for use in uses if use[1].is_write])
        # What is unused is about to be overwritten by scalars, so it must not count as known.
        return Knowledge(None, unused, self._contents(written).subtract_domain(unused), written)

    def _times(self, uses: Iterable[Use]) -> Map:
        """From each element to the timepoints at which these accesses touch it."""
        sets, level, maps = self._region.sets, self._level, []
        times = [f"t{at}" for at in range(2 * self._depth + 1)]
        axes = [element_name(axis) for axis in range(len(self._store.indices))]
        here = self._store.touches(sets)
        for owner, access in uses:
            pairs = zip(owner.variables[level:], owner.position[level + 1 :], strict=True)
            time: list[str | int] = [
                owner.position[level],
                *(part for pair in pairs for part in pair),
            ]
            now = sets.all_of(map(sets.equal, times, time + [0] * (len(times) - len(time))))
            points = access.touches(sets).intersect(here).intersect(now)
            points = without(points, [*owner.variables[level:], *owner.inner])
            maps.append(sets.as_map(points.gist(self._region.context), "element", axes, times))
        return reduce(isl.Map.union, maps).coalesce()

    def _values(self, writes: list[Use]) -> Map:
        """`[element -> timepoint] -> value`.

        An invariant has one name everywhere. A value that is stored twice is named by its time.
        """
        maps = []
        for owner, access in writes:
            events, value = self._times([(owner, access)]), access.op.operands[0]
            twins = [a for a in owner.writes if a.op.operands[0] is value and a.is_exact]
            if access.is_exact and value.block is not owner.body:
                name = f"invariant_{self._invariants.setdefault(value, len(self._invariants))}"
                anonymous = isl.Map.from_domain(events.wrap())
                maps.append(anonymous.set_tuple_name(isl.dim_type.out, name))
            elif len(twins) > 1 and access.is_exact:
                name = f"value_{owner.position[-1]}_{owner.writes.index(twins[0])}"
                maps.append(events.range_map().set_tuple_name(isl.dim_type.out, name))
            else:
                maps.append(isl.Map.from_domain(events.wrap()))
        return reduce(isl.UnionMap.union, map(isl.UnionMap.from_map, maps))

    def _contents(self, written: Map) -> Map:
        """`[element -> gap] -> value`, from the latest write before each gap."""
        values = named(written)
        if values.is_empty():
            return values
        latest = zones.reaching_definition(isl.Set.from_union_set(written.domain()).unwrap())
        element = latest.domain().unwrap().domain_map()
        return isl.UnionMap.from_map(element.range_product(latest)).apply_range(values)


def _scalars_read(statement: Statement) -> list[Buffer]:
    reads = (
        a.buffer for a in statement.accesses if not a.is_write and a.buffer.home is Home.SCALAR
    )
    return list(dict.fromkeys(reads))[::-1]
