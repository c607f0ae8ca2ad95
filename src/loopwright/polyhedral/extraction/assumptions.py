"""What a region's guard takes for granted about its symbols."""

from __future__ import annotations

from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region
from loopwright.polyhedral.model.sets import Set, only, used_names

#: A bound on a symbol from here on, such as the largest `int16`, is likely to hold.
_LARGE = 2**14


class Assumptions:
    """Adds conditions on the symbols to a region's guard.

    Each method tries to make `condition` hold in all of `domain`, and says whether it does.
    """

    def __init__(self, region: Region) -> None:
        self._region, self._sets = region, region.sets
        region.context = self._sets.everything

    def hold(self, condition: Set) -> None:
        """`condition` is convex, and of symbols alone."""
        self._region.context = self._region.context.intersect(condition)

    def if_possible(self, domain: Set, condition: Set) -> bool:
        return self._assume(domain, condition, wary=False)

    def if_plausible(self, domain: Set, condition: Set) -> bool:
        """As `if_possible`, but not if that confines a symbol to small values.

        `a[i - 1]` wraps unless `n` is 0, for example.
        """
        return self._assume(domain, condition, wary=True)

    def _assume(self, domain: Set, condition: Set, wary: bool) -> bool:
        region = self._region
        failing = domain.intersect(region.context).subtract(condition)
        if failing.is_empty():
            return True
        bad = only(failing, region.symbols).coalesce().gist(region.context)
        good = region.context.subtract(bad).coalesce()
        reached = good.intersect(domain)
        if (reached if wary else good).is_empty() or (
            wary and self._confines(reached, domain, bad)
        ):
            return False
        if good.n_basic_set() == 1 and good.is_equal(convex := good.remove_divs()):
            region.context = convex.remove_redundancies()
        elif not any(bad.is_subset(known) for known in region.forbidden):
            region.forbidden.append(bad)
        return True

    def _confines(self, reached: Set, domain: Set, bad: Set) -> bool:
        before = domain.intersect(self._region.context)
        for name in map(Linear.of, used_names(bad)):
            now = self._sets.maximum(reached, name)
            if now is not None and now < _LARGE and now != self._sets.maximum(before, name):
                return True
        return False
