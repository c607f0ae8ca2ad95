"""Compile-time data attached to operations.

Python values stand for the common attributes: `bool`, `int` (an `i64`), `str`, a `Type`, a tuple
(an array attribute) and a dict.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import TypeAlias

from loopwright.ir.affine_maps import AffineMap, AffineSet
from loopwright.ir.types import Type


@dataclass(frozen=True)
class Unit:
    """An attribute that says something by being present."""


@dataclass(frozen=True, eq=False)
class Number:
    """A typed constant. Integers are stored signed, except that an `i1` is 0 or 1."""

    value: int | float
    type: Type

    def __eq__(self, other: object) -> bool:
        """Equal means interchangeable: `0.0` differs from `-0.0`, and a NaN equals itself."""
        return isinstance(other, Number) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[int | bytes, Type]:
        value = self.value
        return (struct.pack("d", value) if isinstance(value, float) else value), self.type


@dataclass(frozen=True)
class SymbolRef:
    name: str


@dataclass(frozen=True)
class DenseArray:
    """`array<i32: 1, 2>`."""

    element: Type
    values: tuple[int, ...]


@dataclass(frozen=True)
class Opaque:
    """An attribute that we do not model, kept as it was written, with its `: type` if any."""

    text: str
    type: Type | None = None


UNIT = Unit()

Attribute: TypeAlias = (
    "bool | int | str | Unit | Number | SymbolRef | DenseArray | Opaque | Type"
    " | AffineMap | AffineSet"
    " | tuple[Attribute, ...] | dict[str, Attribute]"
)


def wrap_integer(value: int, width: int) -> int:
    """`value` cut to `width` bits, as a `Number` stores it."""
    if width == 1:
        return value & 1
    half = 1 << (width - 1)
    return (value + half) % (2 * half) - half
