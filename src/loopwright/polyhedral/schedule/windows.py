"""Counts a loop over a sliding window from the window's own position.

    for j in range(max(0, i - r), min(n, i + r)):       for d in range(-r, r):
        s += a[j]                                           if 0 <= i + d < n: s += a[i + d]

Neighbouring values of `i` then run the same inner iterations, and can do so side by side. For the
same reason, a loop over the slices `a[i:]` is counted from the start of `a`.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Region, Statement
from loopwright.polyhedral.model.sets import inequalities, only
from loopwright.polyhedral.model.tree import moves


def anchor_windows(region: Region) -> None:
    for counter in region.loops:
        inside = [statement for statement in region.statements if counter in statement.variables]
        if inside and (anchor := _anchor(region, inside, counter)):
            name = region.fresh("v")
            for statement in inside:
                statement.redirect(partial(_by_distance, region, inside, counter, anchor))
            for statement in inside:
                values = {counter: anchor + name}
                statement.substitute(region.sets, values, {counter: name})


def _anchor(region: Region, statements: list[Statement], counter: str) -> Linear | None:
    """The outer variable that both ends of the loop follow, or less one that all indices add."""
    variables = statements[0].variables
    outer = variables[: variables.index(counter)]
    if not outer or any(s.variables[: len(outer)] != outer for s in statements):
        return None
    kept = {*outer, counter, *region.symbols}
    points = region.sets.any_of(only(statement.domain, kept) for statement in statements)
    bounds = inequalities(points.simple_hull())
    indices = [
        i for s in statements for a in s.accesses for i in a.own_indices if moves(i, counter)
    ]
    for name in reversed(outer):
        slopes = {(bound[counter], bound[name]) for bound in bounds}
        if {(1, -1), (-1, 1)} <= slopes:
            return Linear.of(name)
        is_sum = (isinstance(i, Linear) and i[counter] == i[name] == 1 for i in indices)
        if (-1, -1) in slopes and indices and all(is_sum):
            return Linear.of(name) * -1
    return None


def _by_distance(
    region: Region, inside: list[Statement], counter: str, anchor: Linear, access: Access
) -> Access:
    """What each iteration has for itself may as well be indexed by the distance."""
    buffer, scope, own = access.buffer, access.scope, Linear.of(counter)
    if not buffer.private or own not in scope or Linear.of(*anchor.names) not in scope:
        return access
    at = scope.index(own)
    uses = region.uses(buffer)
    if any(s not in inside or a.indices[at] not in (own, own - anchor) for s, a in uses):
        return access
    return replace(access, indices=(*scope[:at], own - anchor, *access.indices[at + 1 :]))
