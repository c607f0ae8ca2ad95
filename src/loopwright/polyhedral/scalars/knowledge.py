"""What array elements hold over time, and whether two uses can share them."""

from __future__ import annotations

from dataclasses import dataclass

import islpy as isl

from loopwright.polyhedral.model.sets import Map, Set
from loopwright.polyhedral.scalars.zones import shift, shift_domain


@dataclass(frozen=True)
class Knowledge:
    """The lifetimes and contents of array elements, as in Polly.

    The program as it is has `unused`; a proposal has `occupied`, which is the complement.

    `known` maps a zone to values, and `written` maps `[element -> timepoint]` to values. The value
    `[]` is unknown: it equals nothing, and is never in `known`.
    """

    occupied: Set | None
    unused: Set | None
    known: Map
    written: Map

    def conflicts_with(self, proposed: Knowledge) -> bool:
        assert self.unused is not None and proposed.occupied is not None
        agreed = self.known.intersect(proposed.known).domain()
        if not proposed.occupied.is_subset(self.unused.union(agreed)):
            return True
        disturbing = self.written.intersect_domain(shift(proposed.occupied))
        if not _writes_known_values(disturbing, proposed.known):
            return True
        if not _writes_known_values(
            proposed.written.subtract_domain(shift(self.unused)), self.known
        ):
            return True
        both = self.written.domain().intersect(proposed.written.domain())
        return not both.is_subset(named(self.written).intersect(named(proposed.written)).domain())

    def accepting(self, proposed: Knowledge) -> Knowledge:
        assert self.unused is not None
        unused = self.unused.subtract(proposed.occupied)
        return Knowledge(
            None, unused, self.known.union(proposed.known), self.written.union(proposed.written)
        )


def _writes_known_values(written: Map, known: Map) -> bool:
    return bool(written.domain().is_subset(written.intersect(shift_domain(known)).domain()))


def named(values: Map) -> Map:
    """`values` without the unknown value."""
    anonymous = isl.UnionSet.read_from_str(values.get_ctx(), "{ [] }")
    return values.subtract_range(anonymous)
