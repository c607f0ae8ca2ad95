"""Types, as a signature declares them and as an `overload` sees them. The names are Numba's."""

from __future__ import annotations

import ctypes
import inspect
import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Type:
    """`python_class` is what `type` gives for such a value."""

    python_class: type = field(default=object, kw_only=True)

    def __call__(self, *parameters: typing.Any) -> typing.Any:
        """The signature of a function that returns this type."""
        return Signature(self, parameters)

    def __getitem__(self, axes: typing.Any) -> Type:
        """An array of it. A step of 1 marks the contiguous axis."""
        slices = axes if isinstance(axes, tuple) else (axes,)
        if not all(isinstance(axis, slice) for axis in slices):
            raise TypeError(f"write an array type as `float64[:, :]`, not with {axes!r}")
        steps = [axis.step for axis in slices]
        return Array(self, len(steps), "C" if steps[-1:] == [1] else "F" if 1 in steps else "A")

    @property
    def name(self) -> str:
        return type(self).__name__

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Signature:
    """`return_type` is `None` if the parameters alone are declared."""

    return_type: typing.Any
    args: tuple[typing.Any, ...]

    def as_type(self) -> FunctionType:
        return FunctionType(self)

    def c_types(self) -> list[typing.Any]:
        """The classes of ctypes for the result, and then for the parameters."""
        result = None if self.return_type == void else _c_type(self.return_type)
        return [result, *map(_c_type, self.args)]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.args))}) -> {self.return_type}"


@dataclass(frozen=True)
class Scalar(Type):
    """A Python number has the NumPy type that holds it. `number` makes one object for each."""

    dtype: np.dtype[typing.Any]
    python_class: type = field(default=object, kw_only=True, compare=False)

    @property
    def bitwidth(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def name(self) -> str:
        return str(self.dtype.name)

    def __reduce__(self) -> tuple[typing.Any, ...]:
        return number, (self.dtype,)

    def __call__(self, *given: typing.Any) -> typing.Any:
        """A cast, or a signature if it is given types."""
        if len(given) == 1 and not isinstance(given[0], Type):
            return cast(given[0], self.dtype.name)
        return Signature(self, given)


class Boolean(Scalar):
    pass


class Number(Scalar):
    def __lt__(self, other: Number) -> bool:
        return self.bitwidth < other.bitwidth


class Integer(Number):
    @property
    def signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def minval(self) -> int:
        return int(np.iinfo(self.dtype).min)

    @property
    def maxval(self) -> int:
        return int(np.iinfo(self.dtype).max)

    @staticmethod
    def from_bitwidth(bitwidth: int, signed: bool = True) -> Scalar:
        return number(f"{'int' if signed else 'uint'}{bitwidth}")


class Float(Number):
    pass


class Complex(Number):
    @property
    def underlying_float(self) -> Scalar:
        return number(np.finfo(self.dtype).dtype)


@dataclass(frozen=True)
class NPDatetime(Type):
    unit: str


@dataclass(frozen=True)
class NPTimedelta(Type):
    unit: str


@dataclass(frozen=True)
class Record(Type):
    dtype: np.dtype[typing.Any]


@dataclass(frozen=True)
class CharSeq(Type):
    count: int


@dataclass(frozen=True)
class UnicodeCharSeq(Type):
    count: int


@dataclass(frozen=True)
class Array(Type):
    """Any array may be passed whatever its layout, which therefore does not count."""

    dtype: Type
    ndim: int
    layout: str = field(default="A", compare=False)
    readonly: bool = field(default=False, compare=False)
    aligned: bool = field(default=True, compare=False)
    python_class: type = field(default=np.ndarray, kw_only=True)

    @property
    def name(self) -> str:
        return f"{'readonly ' * self.readonly}array({self.dtype}, {self.ndim}d, {self.layout})"

    @property
    def mutable(self) -> bool:
        return not self.readonly

    @property
    def is_contig(self) -> bool:
        return self.layout != "A"

    def copy(self, **changes: typing.Any) -> Array:
        return replace(self, **{name: x for name, x in changes.items() if x is not None})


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

    @property
    def count(self) -> int:
        return len(self)

    @staticmethod
    def from_types(types: Iterable[Type]) -> BaseTuple:
        return tuple_of(tuple, types)


class Tuple(BaseTuple):
    """Its items differ in type, or it has none. Equal types make a `UniTuple`."""

    def __new__(cls, types: typing.Any = (), *, python_class: type = tuple) -> Self:
        is_uniform = isinstance(types, tuple | list) and len(set(types)) == 1
        new: typing.Any = tuple_of(python_class, types) if is_uniform else super().__new__(cls)
        return new  # type: ignore[no-any-return]


class UniTuple(BaseTuple):
    def __init__(self, dtype: Type, count: int, *, python_class: type = tuple) -> None:
        super().__init__((dtype,) * count, python_class=python_class)

    @property
    def dtype(self) -> Type:
        return self.types[0]


def NamedTuple(types: Iterable[Type], kind: type) -> BaseTuple:
    return tuple_of(kind, types)


def NamedUniTuple(dtype: Type, count: int, kind: type) -> BaseTuple:
    return tuple_of(kind, [dtype] * count)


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


class WrapperAddressProtocol:
    """A C function. A subclass gives its `__wrapper_address__()` and its `signature()`."""

    @cached_property
    def c_function(self: typing.Any) -> typing.Any:
        return ctypes.CFUNCTYPE(*self.signature().c_types())(self.__wrapper_address__())

    def __call__(self, *arguments: object) -> typing.Any:
        return self.c_function(*arguments)


class NoneType(Type):
    pass


class UnicodeType(Type):
    pass


class Opaque(Type):
    """The base of types that only Numba has, which no argument here is an instance of."""


class Literal(Type):
    """Of an overload's arguments, only strings are literals."""


@dataclass(frozen=True)
class IntegerLiteral(Literal):
    literal_value: int


@dataclass(frozen=True)
class BooleanLiteral(Literal):
    literal_value: bool


@dataclass(frozen=True)
class StringLiteral(UnicodeType, Literal):
    literal_value: str
    python_class: type = field(default=str, kw_only=True)


def cast(number: typing.Any, dtype: str) -> typing.Any:
    """The NumPy scalar, as C makes it: an integer wraps, and a float loses its fraction."""
    kind = np.dtype(dtype).kind
    if isinstance(number, complex | np.complexfloating) and kind in "iuf":
        raise TypeError(f"cannot convert a complex number to {dtype}")
    if isinstance(number, int) and kind != "b":
        number = np.uint64(number % 2**64) if kind in "iu" else float(number)
    with np.errstate(all="ignore"):
        return np.asarray(number).astype(dtype)[()]


def number(kind: typing.Any) -> Scalar:
    """Always the same object, since overloads compare types with `is`."""
    return _number(np.dtype(kind).name)


@cache
def _number(name: str) -> Scalar:
    dtype = np.dtype(name)
    classes = {"b": Boolean, "f": Float, "c": Complex}
    return classes.get(dtype.kind, Integer)(dtype, python_class=dtype.type)


def number_of_class(kind: type) -> Scalar:
    """An equal type, whose `python_class` tells Python's numbers from NumPy's."""
    return replace(number(kind), python_class=kind)


def interned(type_: Type) -> Type:
    """With the objects that `number` gives."""
    match type_:
        case Scalar(dtype):
            return number(dtype)
        case BaseTuple(items):
            return tuple_of(type_.python_class, map(interned, items))
        case List(Type() as item):
            return replace(type_, dtype=interned(item))
    return type_


def tuple_of(kind: type, items: Iterable[Type]) -> BaseTuple:
    parts = tuple(items)
    if len(set(parts)) == 1:
        return UniTuple(parts[0], len(parts), python_class=kind)
    return Tuple(parts, python_class=kind)


def constant(value: object) -> Type:
    if isinstance(value, str):
        return StringLiteral(value)
    return none if value is None else Type(python_class=type(value))


def from_dtype(dtype: typing.Any) -> Type:
    """The type of an element of an array with this dtype."""
    match (dtype := np.dtype(dtype)).kind:
        case "M" | "m":
            return (NPDatetime if dtype.kind == "M" else NPTimedelta)(np.datetime_data(dtype)[0])
        case "S":
            return CharSeq(dtype.itemsize)
        case "U":
            return UnicodeCharSeq(dtype.itemsize // 4)
        case "V":
            return Record(dtype)
    return number(dtype) if dtype.kind in "biufc" else pyobject


def as_dtype(type_: typing.Any) -> np.dtype[typing.Any]:
    """The dtype of an array of this type of number."""
    found: np.dtype[typing.Any] = np.dtype(type_)
    return found


def typeof(value: typing.Any) -> Type:
    """The type of a value, for use in a signature."""
    if isinstance(value, np.datetime64 | np.timedelta64 | np.void):
        return from_dtype(value.dtype)
    if isinstance(value, bool | int | float | complex | np.number | np.bool_):
        return number(type(value))
    if isinstance(value, np.ndarray):
        layout = "C" if value.flags.c_contiguous else "F" if value.flags.f_contiguous else "A"
        return Array(from_dtype(value.dtype), value.ndim, layout, not value.flags.writeable)
    if isinstance(value, tuple):
        return tuple_of(type(value), map(typeof, value))
    if isinstance(value, list):
        return List(typeof(value[0]) if value else None)
    if isinstance(value, dict) and value:
        return DictType(*map(typeof, next(iter(value.items()))))
    return string if isinstance(value, str) else constant(value)


def _c_type(type_: Type) -> typing.Any:
    if type_ == voidptr:
        return ctypes.c_void_p
    element = type_.dtype if isinstance(type_, CPointer) else type_
    if not isinstance(element, Scalar) or element.dtype.kind not in "biuf":
        raise TypeError(f"a cfunc takes and gives real numbers and pointers to them, not {type_}")
    ctype = np.ctypeslib.as_ctypes_type(element.dtype)
    return ctype if element is type_ else ctypes.POINTER(ctype)


def unliteral(type_: Type) -> Type:
    return string if isinstance(type_, StringLiteral) else type_


def is_nonelike(type_: object) -> bool:
    return type_ is None or isinstance(type_, NoneType | Omitted)


def is_constructor(value: object) -> bool:
    return inspect.isclass(value) and issubclass(value, Type)


ListType, optional, ArrayCompatible = List, Optional, Array
StructRef = Dummy = DType = NumberClass = Bytes = Function = Dispatcher = Opaque
none = void = NoneType(python_class=type(None))
string = unicode_type = UnicodeType(python_class=str)
pyobject = Any = Type()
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
float16 = number(np.float16)
float32 = f4 = number(np.float32)
float64 = f8 = double = number(np.float64)
complex64 = c8 = number(np.complex64)
complex128 = c16 = number(np.complex128)
npy_rng = Type(python_class=np.random.Generator)
signed_domain = frozenset({int8, int16, int32, int64})
unsigned_domain = frozenset({uint8, uint16, uint32, uint64})
integer_domain = signed_domain | unsigned_domain
real_domain = frozenset({float32, float64})
complex_domain = frozenset({complex64, complex128})
number_domain = integer_domain | real_domain | complex_domain
