"""Finds the interior of a loop: where its wrapped and clamped indices are plain linear ones.

`a[(i + 1) % n]` is `a[i + 1]` in all iterations but the last. Only the rest need gathers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import (
    INDEX_VALUE,
    Access,
    Index,
    Irregular,
    Region,
    Statement,
)
from loopwright.polyhedral.model.sets import Set, inequalities, meets, without
from loopwright.polyhedral.model.tree import moves

#: A piece of an index is a border if it never covers two iterations this far apart.
_BORDER = 64


@dataclass(frozen=True)
class Interior:
    """Wherever all `bounds` are non-negative, each access may stand in for its key."""

    bounds: list[Linear]
    accesses: dict[Access, Access]


def interior(region: Region, statements: Sequence[Statement], variable: str) -> Interior | None:
    bounds: list[Linear] = []
    accesses = {}
    for statement in statements:
        for access in (each for each in statement.accesses if each.linear is None):
            found = [_main_piece(region, statement, index, variable) for index in access.indices]
            if any(found):
                bounds += [bound for piece in found if piece for bound in piece[1]]
                pairs = zip(found, access.indices, strict=True)
                indices = tuple(piece[0] if piece else index for piece, index in pairs)
                accesses[access] = replace(access, indices=indices)
    return Interior(list(dict.fromkeys(bounds)), accesses) if accesses else None


def _main_piece(
    region: Region, statement: Statement, index: Index, variable: str
) -> tuple[Linear, list[Linear]] | None:
    """The value of the index in its only long piece, and the bounds of that on the variable."""
    if not (isinstance(index, Irregular) and index.is_exact and moves(index, variable)):
        return None
    sets = region.sets
    domain = statement.domain.intersect(region.context_of(index.relation))
    long = [p for p in index.relation.get_basic_sets() if _is_long(region, p, domain, variable)]
    sides = inequalities(long[0]) if len(long) == 1 else []
    for side in (each for each in sides if each[INDEX_VALUE] == -1 and each * -1 in sides):
        value = side + INDEX_VALUE
        bounds = [each.substitute({INDEX_VALUE: value}) for each in sides]
        bounds = [bound for bound in bounds if bound[variable]]
        inside = sets.non_negative(bounds).intersect(domain)
        is_there = inside.intersect(sets.equal(INDEX_VALUE, value)).is_subset(index.relation)
        if is_there and not any(each.names & statement.inner.keys() for each in (value, *bounds)):
            return value, bounds
    return None


def _is_long(region: Region, piece: Set, domain: Set, variable: str) -> bool:
    points = without(domain.intersect(piece), [INDEX_VALUE])
    return meets(points, region.sets.substitute(points, {variable: Linear.of(variable) + _BORDER}))
