"""When array elements hold something that is still needed.

A *timepoint* is a vector, in lexicographic order; within one, reads come before writes. A *zone* is
a set of gaps between timepoints, where `t` names the gap just before timepoint `t`. The relations
here map an element to timepoints, and the zones are sets of `[element -> gap]`.
"""

from __future__ import annotations

import islpy as isl

from loopwright.polyhedral.model.sets import Map, Set


def shift(zone: Set) -> Set:
    """The timepoint at which each gap starts: one less in the last coordinate."""
    result = isl.UnionSet.empty(zone.get_space().params())
    for index in range((parts := zone.get_set_list()).n_set()):
        part = parts.get_at(index)
        last = part.dim(isl.dim_type.set) - 1
        following = isl.MultiAff.identity(part.get_space().map_from_set())
        following = following.set_aff(last, following.get_aff(last).add_constant_val(1))
        result = result.union(isl.UnionSet.from_set(part.preimage_multi_aff(following)))
    return result


def shift_domain(known: Map) -> Map:
    """`shift`, for a map from a zone."""
    result = isl.UnionMap.empty(known.get_space().params())
    for index in range((parts := known.get_map_list()).n_map()):
        part = parts.get_at(index)
        last = part.dim(isl.dim_type.in_) - 1
        following = isl.MultiAff.identity(part.get_space().domain().map_from_set())
        following = following.set_aff(last, following.get_aff(last).add_constant_val(1))
        result = result.union(isl.UnionMap.from_map(part.preimage_domain_multi_aff(following)))
    return result


def _events_from_gaps(events: Map, order: str) -> Map:
    """`[element -> gap] -> timepoint`, for the element's events on one side of the gap."""
    time = events.get_space().range()
    gaps = isl.Map.universe(events.get_space())
    side = gaps.range_map().apply_range(getattr(isl.Map, order)(time))
    return gaps.domain_map().apply_range(events).intersect(side)


def reaching_definition(writes: Map) -> Map:
    """`[element -> gap] -> timepoint` of the latest write strictly before the gap's name."""
    return _events_from_gaps(writes, "lex_gt").lexmax()


def unused(must_writes: Map, reads: Map) -> Set:
    """The gaps after which an element is overwritten before it is read.

    After its last write nothing is unused, since the caller can look.
    """
    following = _events_from_gaps(must_writes.union(reads).coalesce(), "lex_le").lexmin()
    overwrites = _events_from_gaps(must_writes.subtract(reads), "lex_le")
    return following.intersect(overwrites).domain().coalesce()


def lifetime(writes: Map, reads: Map) -> Map:
    """For each instance of a scalar, the gaps from its first write to its last read."""
    time = writes.get_space().range()
    after, until = writes.apply_range(isl.Map.lex_lt(time)), reads.apply_range(isl.Map.lex_ge(time))
    return after.intersect(until).coalesce()
