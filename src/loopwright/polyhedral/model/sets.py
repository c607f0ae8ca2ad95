"""Sets of integer points, in which every symbol and loop variable is one of isl's parameters.

isl matches parameters by name, so sets from different loops combine with no bookkeeping.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeAlias

import islpy as isl

from loopwright.polyhedral.model.linear import Linear, later

#: islpy's own annotations lack many of its methods. Its set of all points is false in an `if`.
Set: TypeAlias = Any
Map: TypeAlias = Any
Aff: TypeAlias = Any
Piecewise: TypeAlias = Any
Term: TypeAlias = Linear | str | int

_PARAMETER = isl.dim_type.param
#: How many of its own operations isl may spend on one step for one region.
BUDGET = 2_000_000


class GivenUp(Exception):
    """A step on a region was abandoned. The message is the reason that the user is given."""


class Sets:
    """One isl context, which only one thread at a time may use.

    With `strict`, an error of isl's other than a spent budget is not caught.
    """

    def __init__(self, strict: bool = True) -> None:
        self._strict = strict
        self.context = isl.Context()
        self._parsed: dict[str, Set] = {}
        self.everything = self._set(Linear(), ">=")
        self.nothing = self._set(Linear.of(-1), ">=")

    @contextmanager
    def budget(self, share: float = 1) -> Iterator[None]:
        self.context.reset_operations()
        self.context.set_max_operations(int(BUDGET * share))
        try:
            yield
        except (isl.Error, RecursionError) as error:
            if isinstance(error, RecursionError) or self._is_spent():
                raise GivenUp("it is too complex to analyse") from error
            if self._strict:
                raise
            reason = f"Loopwright failed on it, which is a fault of its own ({error})"
            raise GivenUp(reason) from error
        finally:
            self.context.set_max_operations(0)

    def _is_spent(self) -> bool:
        """The error does not always say so, but then even the least operation fails."""
        try:
            isl.Space.params_alloc(self.context, 0)
        except isl.Error:
            return True
        return False

    def _set(self, linear: Linear, relation: str) -> Set:
        text = f"[{', '.join(sorted(linear.names))}] -> {{ : {linear} {relation} 0 }}"
        if text not in self._parsed:
            self._parsed[text] = isl.Set.read_from_str(self.context, text)
        return self._parsed[text]

    def at_most(self, low: Term, high: Term) -> Set:
        return self._set(Linear.of(high) - low, ">=")

    def below(self, low: Term, high: Term) -> Set:
        return self.at_most(Linear.of(low) + 1, high)

    def equal(self, left: Term, right: Term) -> Set:
        return self._set(Linear.of(left) - right, "=")

    def within(self, item: Term, low: Term, end: Term) -> Set:
        return self.at_most(low, item).intersect(self.below(item, end))

    def non_negative(self, bounds: Iterable[Linear]) -> Set:
        return self.all_of(self.at_most(0, bound) for bound in bounds)

    def same_iteration(self, variables: Iterable[str]) -> Set:
        """Where two statement instances agree in these loop variables."""
        return self.all_of(self.equal(name, later(name)) for name in variables)

    def all_of(self, sets: Iterable[Set]) -> Set:
        return reduce(isl.Set.intersect, sets, self.everything)

    def any_of(self, sets: Iterable[Set]) -> Set:
        parts = list(sets)
        return (
            parts[0] if len(parts) == 1 else reduce(isl.Set.union, parts, self.nothing).coalesce()
        )

    def piecewise(self, form: Linear | Piecewise) -> Piecewise:
        if not isinstance(form, Linear):
            return form
        text = f"[{', '.join(sorted(form.names))}] -> {{ [({form})] }}"
        return isl.PwAff.read_from_str(self.context, text)

    def substitute(self, points: Set, values: Mapping[str, Linear]) -> Set:
        """The points at which `points` holds once each name is replaced by its expression."""
        present = [name for name in values if points.find_dim_by_name(_PARAMETER, name) >= 0]
        points = renamed(points, {name: f"old_{name}" for name in present})
        links = self.all_of(self.equal(f"old_{name}", values[name]) for name in present)
        return without(points.intersect(links), [f"old_{name}" for name in present])

    def maximum(self, points: Set, linear: Linear) -> int | None:
        """The largest value of `linear` in `points`; `None` if there is none."""
        (piece,) = self.piecewise(linear).get_pieces()
        value = points.max_val(piece[1])
        return int(value.to_python()) if value.is_int() else None

    def as_map(self, points: Set, name: str, inputs: Sequence[str], outputs: Sequence[str]) -> Map:
        """`name[inputs] -> [outputs]`, for the algorithms that need an order on points."""
        result = isl.Map.from_range(isl.Set.from_params(points))
        for kind, names in ((isl.dim_type.in_, inputs), (isl.dim_type.out, outputs)):
            for place, each in enumerate(names):
                at = result.find_dim_by_name(_PARAMETER, each)
                if at < 0:
                    result = result.insert_dims(kind, place, 1)
                else:
                    result = result.move_dims(kind, place, _PARAMETER, at, 1)
        return result.set_tuple_name(isl.dim_type.in_, name)


def names_in(item: Set) -> list[str]:
    return [item.get_dim_name(_PARAMETER, at) for at in range(item.dim(_PARAMETER))]


def used_names(points: Set) -> list[str]:
    return names_in(points.drop_unused_params())


def without(points: Set, names: Iterable[str]) -> Set:
    """The points of the other variables for which some values of these exist."""
    for name in names:
        if (at := points.find_dim_by_name(_PARAMETER, name)) >= 0:
            points = points.project_out(_PARAMETER, at, 1)
    return points


def only(points: Set, names: Collection[str]) -> Set:
    return without(points, [name for name in names_in(points) if name not in names])


def renamed(points: Set, names: Mapping[str, str]) -> Set:
    for old, new in names.items():
        if (at := points.find_dim_by_name(_PARAMETER, old)) >= 0:
            points = points.set_dim_name(_PARAMETER, at, new)
    return points


def meets(first: Set, second: Set) -> bool:
    return not first.intersect(second).is_empty()


def in_just_one(first: Set, second: Set) -> Set:
    return first.union(second).subtract(first.intersect(second))


def as_linear(expression: Aff) -> Linear | None:
    """An `isl.Aff` that has no division."""
    divisions = range(expression.dim(isl.dim_type.div))
    if not expression.get_denominator_val().is_one() or any(
        not expression.get_coefficient_val(isl.dim_type.div, at).is_zero() for at in divisions
    ):
        return None
    return _linear_part(expression)


def _linear_part(expression: Aff) -> Linear:
    factors = (
        expression.get_coefficient_val(_PARAMETER, at) for at in range(expression.dim(_PARAMETER))
    )
    pairs = zip(names_in(expression), factors, strict=True)
    terms = [(name, factor.to_python()) for name, factor in pairs if not factor.is_zero()]
    return Linear.sum(terms, expression.get_constant_val().to_python())


def as_fraction(expression: Aff) -> tuple[Linear, list[tuple[int, Aff]], int]:
    """The parts of `(linear + sum(factor * floor(inner))) / divisor`, in that order."""
    divisor = expression.get_denominator_val().to_python()
    top = expression.scale_val(divisor)
    floors = [
        (factor, top.get_div(at))
        for at in range(top.dim(isl.dim_type.div))
        if (factor := top.get_coefficient_val(isl.dim_type.div, at).to_python())
    ]
    return _linear_part(top), floors, divisor


def inequalities(piece: Any) -> list[Linear]:
    """Expressions that are all non-negative in a convex set, and nearly only there."""
    result = []
    for constraint in piece.remove_divs().get_constraints():
        linear = _linear_part(constraint.get_aff())
        result += [linear, linear * -1] if constraint.is_equality() else [linear]
    return result
