"""Index-set splitting, at the row or column that all other iterations of a statement read.

In `P[i, j] = min(P[i, j], P[i, k] + P[k, j])`, only the iteration `i == k` ties the others
together. Those before it, and those after it, are parallel.
"""

from __future__ import annotations

from dataclasses import replace

from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region, Statement
from loopwright.polyhedral.model.sets import meets


def split_at_pivots(region: Region, dependences: Dependences) -> None:
    for statement in list(region.statements):
        alone = sum(each.position[0] == statement.position[0] for each in region.statements) == 1
        parts = [statement]
        for variable, pivot in _pivots(statement) if alone else ():
            if not all({variable, pivot} <= {*part.variables} for part in parts):
                continue  # An earlier split has replaced one of them in its middle part.
            sets = region.sets
            sides = (
                sets.below(variable, pivot),
                sets.equal(variable, pivot),
                sets.below(pivot, variable),
            )
            outer = statement.variables[: statement.variables.index(pivot) + 1]
            is_held = dependences.carried(dependences.among([statement], outer), variable)
            if is_held and all(meets(statement.domain, side) for side in sides):
                parts = [part.restricted(side) for part in parts for side in sides]
                for part in parts:
                    _separate_scratch(part, variable)
                for part in parts[1::3]:
                    part.substitute(sets, {variable: Linear.of(pivot)}, {})
                    part.variables.remove(variable)
        at = region.statements.index(statement)
        region.statements[at : at + 1] = parts


def _separate_scratch(part: Statement, variable: str) -> None:
    """Gives a part its own copy of the arrays that are private to iterations of the split loop."""
    own = Linear.of(variable)
    twins = {a.buffer: replace(a.buffer) for a in part.accesses if own in a.scope}
    part.redirect(lambda access: replace(access, buffer=twins.get(access.buffer, access.buffer)))


def _pivots(statement: Statement) -> list[tuple[str, str]]:
    """Each variable that indexes a write, with an outer one that indexes a read there."""
    plain = {Linear.of(name): name for name in statement.variables}
    order, found = statement.variables.index, set()
    for write in statement.writes:
        for read in (a for a in statement.accesses if a.buffer is write.buffer and not a.is_write):
            if write.linear is not None and read.linear is not None:
                pairs = [(x, y) for x, y in zip(write.linear, read.linear, strict=True) if x != y]
                if len(pairs) == 1 and all(index in plain for index in pairs[0]):
                    found.add((plain[pairs[0][0]], plain[pairs[0][1]]))
    nested = [(variable, pivot) for variable, pivot in found if order(pivot) < order(variable)]
    return sorted(nested, key=lambda pair: [*map(order, pair)])[:2]
