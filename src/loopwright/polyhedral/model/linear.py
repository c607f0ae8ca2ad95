"""Integer linear expressions over named symbols and loop variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Linear:
    """A constant plus multiples of names. `terms` are sorted, and have no zero coefficient."""

    terms: tuple[tuple[str, int], ...] = ()
    constant: int = 0

    @classmethod
    def of(cls, item: Linear | str | int) -> Linear:
        if isinstance(item, Linear):
            return item
        return cls(((item, 1),)) if isinstance(item, str) else cls((), item)

    @classmethod
    def sum(cls, terms: Iterable[tuple[str, int]], constant: int = 0) -> Linear:
        totals: dict[str, int] = {}
        for name, factor in terms:
            totals[name] = totals.get(name, 0) + factor
        return cls(tuple(sorted(term for term in totals.items() if term[1])), constant)

    @property
    def names(self) -> set[str]:
        return {name for name, _ in self.terms}

    def __getitem__(self, name: str) -> int:
        return next((factor for own, factor in self.terms if own == name), 0)

    def __add__(self, item: Linear | str | int) -> Linear:
        other = Linear.of(item)
        return Linear.sum(self.terms + other.terms, self.constant + other.constant)

    def __sub__(self, item: Linear | str | int) -> Linear:
        return self + Linear.of(item) * -1

    def __mul__(self, factor: int) -> Linear:
        return Linear.sum(
            ((name, own * factor) for name, own in self.terms), self.constant * factor
        )

    def substitute(self, values: Mapping[str, Linear]) -> Linear:
        result = Linear(tuple(term for term in self.terms if term[0] not in values), self.constant)
        for name, factor in self.terms:
            if name in values:
                result += values[name] * factor
        return result

    def __str__(self) -> str:
        return " + ".join(
            [*(f"{factor}*{name}" for name, factor in self.terms), str(self.constant)]
        )


def later(name: str) -> str:
    """What a variable is called in the second of two statement instances."""
    return f"{name}_"


def in_later(linear: Linear, variables: Iterable[str]) -> Linear:
    return linear.substitute({name: Linear.of(later(name)) for name in variables})


def element_name(axis: int) -> str:
    """What an element's index along an axis is called in sets."""
    return f"e{axis}"
