"""Types, as a signature declares them and as an `overload` sees them. The names are Numba's."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Type:
    """`python_class` is what `type` gives for such a value."""

    python_class: type = field(default=object, kw_only=True)

    def __call__(self, *parameters: Any) -> Any:
        """The signature of a function that returns this type."""
        return Signature(self, parameters)


@dataclass(frozen=True)
class Signature:
    """`return_type` is `None` if the parameters alone are declared."""

    return_type: Any
    args: tuple[Any, ...]


@dataclass(frozen=True)
class Scalar(Type):
    """A Python number equals the NumPy type that holds it: `int` is `int64`."""

    dtype: np.dtype[Any]
    python_class: type = field(default=object, kw_only=True, compare=False)

    @property
    def bitwidth(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def name(self) -> str:
        return str(self.dtype.name)

    def __str__(self) -> str:
        return self.name

    def __call__(self, *given: Any) -> Any:
        """A cast, or a signature if it is given types."""
        if len(given) == 1 and not isinstance(given[0], Type):
            return cast(given[0], self.dtype.name)
        return Signature(self, given)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        steps = [axis.step for axis in (axes if isinstance(axes, tuple) else (axes,))]
        return Array(self, len(steps), "C" if steps[-1:] == [1] else "F" if 1 in steps else "A")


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
    """Any array may be passed whatever its layout, which therefore does not count."""

    dtype: Scalar
    ndim: int
    layout: str = field(default="A", compare=False)
    readonly: bool = field(default=False, compare=False)
    aligned: bool = field(default=True, compare=False)
    python_class: type = field(default=np.ndarray, kw_only=True)


@dataclass(frozen=True)
class BaseTuple(Type):
    types: tuple[Type, ...]
    python_class: type = field(default=tuple, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "types", tuple(self.types))

    def __len__(self) -> int:
        return len(self.types)

    def __iter__(self) -> Iterator[Type]:
        return iter(self.types)

    def __getitem__(self, position: int) -> Type:
        return self.types[position]


class Tuple(BaseTuple):
    """Its items differ in type, or it has none."""


class UniTuple(BaseTuple):
    def __init__(self, dtype: Type, count: int, *, python_class: type = tuple) -> None:
        super().__init__((dtype,) * count, python_class=python_class)

    @property
    def dtype(self) -> Type:
        return self.types[0]

    @property
    def count(self) -> int:
        return len(self)


@dataclass(frozen=True)
class List(Type):
    """`dtype` is the type of its items, where that is known and no container."""

    dtype: Type | None
    reflected: bool = field(default=False, compare=False)
    python_class: type = field(default=list, kw_only=True)


@dataclass(frozen=True)
class Set(Type):
    dtype: Type


@dataclass(frozen=True)
class DictType(Type):
    key_type: Type
    value_type: Type


@dataclass(frozen=True)
class Optional(Type):
    type: Type


@dataclass(frozen=True)
class Omitted(Type):
    value: object


@dataclass(frozen=True)
class FunctionType(Type):
    signature: Signature


@dataclass(frozen=True)
class CPointer(Type):
    dtype: Type


class NoneType(Type):
    pass


class UnicodeType(Type):
    pass


@dataclass(frozen=True)
class StringLiteral(UnicodeType):
    literal_value: str
    python_class: type = field(default=str, kw_only=True)


def cast(number: Any, dtype: str) -> Any:
    """The NumPy scalar, as C makes it: an integer wraps, and a float loses its fraction."""
    kind = np.dtype(dtype).kind
    if isinstance(number, complex | np.complexfloating) and kind in "iuf":
        raise TypeError(f"cannot convert a complex number to {dtype}")
    if isinstance(number, int) and kind != "b":
        number = np.uint64(number % 2**64) if kind in "iu" else float(number)
    with np.errstate(all="ignore"):
        return np.asarray(number).astype(dtype)[()]


def number(kind: type) -> Scalar:
    dtype: np.dtype[Any] = np.dtype(kind)
    classes = {"b": Boolean, "f": Float, "c": Complex}
    return classes.get(dtype.kind, Integer)(dtype, python_class=kind)


def tuple_of(kind: type, items: Iterable[Type]) -> BaseTuple:
    parts = tuple(items)
    if len(set(parts)) == 1:
        return UniTuple(parts[0], len(parts), python_class=kind)
    return Tuple(parts, python_class=kind)


def constant(value: object) -> Type:
    if isinstance(value, str):
        return StringLiteral(value)
    return none if value is None else Type(python_class=type(value))


def from_dtype(dtype: Any) -> Type:
    """The type of an element of an array with this dtype."""
    kind = np.dtype(dtype).type
    return number(kind) if np.dtype(dtype).kind in "biufc" else Type(python_class=kind)


def as_dtype(type_: Any) -> np.dtype[Any]:
    """The dtype of an array of this type of number."""
    found: np.dtype[Any] = np.dtype(type_)
    return found


def typeof(value: Any) -> Type:
    """The type of a value, for use in a signature."""
    if isinstance(value, bool | int | float | complex | np.number | np.bool_):
        return number(type(value))
    if isinstance(value, np.ndarray) and isinstance(element := from_dtype(value.dtype), Scalar):
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return Array(element, value.ndim, layout, not value.flags.writeable)
    if isinstance(value, tuple):
        return tuple_of(type(value), map(typeof, value))
    if isinstance(value, list):
        return List(typeof(value[0]) if value else None)
    if isinstance(value, dict) and value:
        return DictType(*map(typeof, next(iter(value.items()))))
    return string if isinstance(value, str) else constant(value)


def is_constructor(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, Type)


ListType, optional = List, Optional
none = void = NoneType(python_class=type(None))
string = unicode_type = UnicodeType(python_class=str)
pyobject = Type()
voidptr = CPointer(void)
boolean = bool_ = b1 = number(np.bool_)
int8 = i1 = char = number(np.int8)
int16 = i2 = short = number(np.int16)
int32 = i4 = intc = number(np.int32)
int64 = i8 = intp = int_ = long_ = longlong = ssize_t = number(np.int64)
uint8 = u1 = byte = uchar = number(np.uint8)
uint16 = u2 = ushort = number(np.uint16)
uint32 = u4 = uintc = number(np.uint32)
uint64 = u8 = uintp = uint = ulong = ulonglong = size_t = number(np.uint64)
float32 = f4 = number(np.float32)
float64 = f8 = double = number(np.float64)
complex64 = c8 = number(np.complex64)
complex128 = c16 = number(np.complex128)
