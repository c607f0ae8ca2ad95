"""Zones, and the rules by which two uses of an array element conflict."""

import json
from functools import reduce
from pathlib import Path

import islpy as isl
import pytest

from loopwright.polyhedral.scalars import zones
from loopwright.polyhedral.scalars.knowledge import Knowledge, named

CONFLICTS = Path(__file__).parents[3] / "shared" / "conformance" / "knowledge-conflicts.json"


def times(*points):
    return isl.Map("{ " + "; ".join(f"A[] -> [{t}]" for t in points) + " }")


def zone(condition):
    return isl.Set(f"{{ [A[] -> [t]] : {condition} }}")


def test_a_lifetime_and_its_timepoints():
    alive = isl.UnionSet.from_set(zones.lifetime(times(2), times(4, 5)).wrap())
    starts = zones.shift(alive)
    assert alive.is_equal(zone("3 <= t <= 5"))
    assert starts.is_equal(zone("2 <= t <= 4"))
    assert alive.union(starts).is_equal(zone("2 <= t <= 5"))
    assert alive.intersect(starts).is_equal(zone("3 <= t <= 4"))


def test_unused_gaps_and_reaching_definitions():
    assert zones.unused(times(2, 9), times(4, 5)).is_equal(zone("t <= 2 or 6 <= t <= 9"))
    assert zones.unused(times(2, 9), times(9)).is_equal(zone("t <= 2"))
    expected = isl.Map("{ [A[] -> [t]] -> [2] : 2 < t <= 9; [A[] -> [t]] -> [9] : t > 9 }")
    assert zones.reaching_definition(times(2, 9)).is_equal(expected)


def test_a_value_that_has_been_replaced_is_not_known_any_more():
    """`y = 0` at 0, then `t` lives there from 1 to 3; `s = 0` at 2 must not reuse the old zero."""
    nothing = isl.UnionMap("{ }")
    existing = Knowledge(
        None,
        isl.UnionSet("{ A[t] : t <= 3 }"),
        nothing,
        isl.UnionMap("{ A[0] -> Zero[]; A[3] -> [] }"),
    )
    first = Knowledge(isl.UnionSet("{ A[2]; A[3] }"), None, nothing, isl.UnionMap("{ A[1] -> [] }"))
    second = Knowledge(
        isl.UnionSet("{ A[3] }"),
        None,
        isl.UnionMap("{ A[3] -> Zero[] }"),
        isl.UnionMap("{ A[2] -> Zero[] }"),
    )
    assert not existing.conflicts_with(first)
    assert not existing.conflicts_with(second)
    assert existing.accepting(first).conflicts_with(second)


def knowledge_of(case):
    def values(text):
        return (
            isl.UnionMap(text)
            if case["with_values"]
            else isl.UnionMap.from_domain(isl.UnionSet(text))
        )

    sides = [case["existing"], case["proposed"]]
    mentioned = [
        values(side[key]).domain() for side in sides for key in ("occupied", "written") if side[key]
    ]
    mentioned += [isl.UnionSet(side["unused"]) for side in sides if side["unused"]]
    universe = reduce(isl.UnionSet.union, (each.universe() for each in mentioned))
    for side in sides:
        held = values(side["occupied"] or "{ }")
        unused = (
            isl.UnionSet(side["unused"]) if side["unused"] else universe.subtract(held.domain())
        )
        occupied = universe.subtract(unused) if side["unused"] else held.domain()
        yield Knowledge(occupied, unused, named(held), values(side["written"]))


@pytest.mark.skipif(not CONFLICTS.exists(), reason="needs ../shared/conformance")
def test_pollys_conflicts_hold_in_both_orders():
    cases = json.loads(CONFLICTS.read_text())
    assert len(cases) == 29
    for case in cases:
        existing, proposed = knowledge_of(case)
        assert existing.conflicts_with(proposed) == case["conflict"], case["id"]
        assert proposed.conflicts_with(existing) == case["conflict"], case["id"]
