"""Finds the work of a sequential loop that waits for no earlier iteration.

That can run ahead, a strip at a time, in vectors and on threads. Only what must stay in order is
left in the loop: the additions of a sum, say, or the updates of a histogram.
"""

from __future__ import annotations

from loopwright.polyhedral.cleaving import cleave
from loopwright.polyhedral.dependences import Dependences
from loopwright.polyhedral.linear import later
from loopwright.polyhedral.model import Access, Region, Statement
from loopwright.polyhedral.sets import Set, meets
from loopwright.polyhedral.tree import Loop, Node, Tile, copied, leaves, loops_in, walk

#: The least work that is worth a loop of its own, beyond that of passing its results on.
_WORTH, _PASSING = 7, 3


def separate(
    region: Region, loop: Loop, outer: tuple[str, ...]
) -> tuple[list[Node], list[Node]] | None:
    """Copies of what can run ahead and of the rest, if the first is worth it."""
    if loop.is_short or any(isinstance(node, Tile) for node in walk([loop])):
        return None
    children = copied(loop.children, region.sets.everything)
    clashes = _Clashes(region, leaves(*children), loop.variable, outer)
    ahead: list[Node] = []
    rest: list[Node] = []
    waiting: list[Statement] = []
    for child in children:
        held = [a for s in leaves(child) for a in s.accesses if clashes.hold(s, a, waiting)]
        if not held:
            ahead.append(child)
            continue
        waiting += leaves(child)
        if isinstance(child, Statement) and child.cost > _WORTH:
            early, late = cleave(region, child, held)
            ahead += [early] * bool(early.writes or early.must_run)
            rest.append(late)
        else:
            rest.append(child)
    passed = {a.buffer for s in leaves(*ahead) for a in s.writes if not a.buffer.rank}
    is_deep = any(not each.is_short for each in loops_in(*ahead))
    work = sum(statement.cost for statement in leaves(*ahead)) - _PASSING * len(passed)
    return (ahead, rest) if ahead and rest and (is_deep or work >= _WORTH) else None


class _Clashes:
    def __init__(
        self, region: Region, statements: list[Statement], variable: str, outer: tuple[str, ...]
    ) -> None:
        sets, self._statements = region.sets, statements
        self._dependences = Dependences(region)
        same = sets.all_of(sets.equal(name, later(name)) for name in outer)
        self._earlier = same.intersect(sets.below(variable, later(variable)))
        self._level = same.intersect(sets.equal(variable, later(variable)))

    def hold(self, statement: Statement, access: Access, waiting: list[Statement]) -> bool:
        """Whether it must follow an earlier iteration, or a `waiting` statement of its own."""
        if access.buffer.private and access.buffer.rank:
            return True  # There would have to be a copy for each iteration of the strip.

        def follows(sources: list[Statement], when: Set) -> bool:
            return any(
                meets(self._dependences.clash(source, statement, other, access), when)
                for source in sources
                for other in source.accesses
                if other.buffer is access.buffer and (other.is_write or access.is_write)
            )

        return follows(self._statements, self._earlier) or follows(waiting, self._level)
