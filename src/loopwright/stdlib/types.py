"""The types of arguments, as an `overload` sees them. The names are Numba's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Type:
    """`python_class` is what `type` gives for such a value."""

    python_class: type


@dataclass(frozen=True)
class Scalar(Type):
    """A Python number equals the NumPy type that holds it: `int` is `int64`."""

    python_class: type = field(compare=False)
    dtype: np.dtype[Any]

    @property
    def bitwidth(self) -> int:
        return 8 * self.dtype.itemsize


class Boolean(Scalar):
    pass


class Number(Scalar):
    pass


class Integer(Number):
    @property
    def signed(self) -> bool:
        return self.dtype.kind == "i"


class Float(Number):
    pass


class Complex(Number):
    pass


@dataclass(frozen=True)
class Array(Type):
    dtype: Scalar
    ndim: int


@dataclass(frozen=True)
class BaseTuple(Type):
    types: tuple[Type, ...]

    def __len__(self) -> int:
        return len(self.types)

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __getitem__(self, position: int) -> Type:
        return self.types[position]


class Tuple(BaseTuple):
    """Its items differ in type, or it has none."""


class UniTuple(BaseTuple):
    @property
    def dtype(self) -> Type:
        return self.types[0]


@dataclass(frozen=True)
class List(Type):
    """`dtype` is the type of its items, where that is known and no container."""

    dtype: Type | None


class NoneType(Type):
    pass


@dataclass(frozen=True)
class StringLiteral(Type):
    literal_value: str


def number(kind: type) -> Scalar:
    dtype: np.dtype[Any] = np.dtype(kind)
    return {"b": Boolean, "f": Float, "c": Complex}.get(dtype.kind, Integer)(kind, dtype)


def tuple_of(kind: type, items: Sequence[Type]) -> BaseTuple:
    return (UniTuple if len(set(items)) == 1 else Tuple)(kind, tuple(items))


def constant(value: object) -> Type:
    if isinstance(value, str):
        return StringLiteral(str, value)
    return none if value is None else Type(type(value))


none = NoneType(type(None))
boolean = number(np.bool_)
int8, int16, int32, int64 = map(number, (np.int8, np.int16, np.int32, np.int64))
uint8, uint16, uint32, uint64 = map(number, (np.uint8, np.uint16, np.uint32, np.uint64))
float32, float64 = map(number, (np.float32, np.float64))
complex64, complex128 = map(number, (np.complex64, np.complex128))
