"""The types of IR values. `str(type)` is the type's MLIR spelling."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Type:
    """Base of all types. Types are immutable and compare by value."""


@dataclass(frozen=True)
class IntegerType(Type):
    """A signless integer: operations say whether they read it as signed."""

    width: int

    def __str__(self) -> str:
        return f"i{self.width}"


@dataclass(frozen=True)
class IndexType(IntegerType):
    """Subscripts, sizes and Python's `int`. Always 64 bits wide."""

    width: int = 64

    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True)
class FloatType(Type):
    width: int

    def __str__(self) -> str:
        return f"f{self.width}"


@dataclass(frozen=True)
class VectorType(Type):
    lanes: int
    element: Type

    def __str__(self) -> str:
        return f"vector<{self.lanes}x{self.element}>"


@dataclass(frozen=True)
class MemRefType(Type):
    """An array. `None` stands for a size, stride or offset known only at run time.

    Without `strides` the layout is row-major and dense, and `offset` is unused. Any other
    `layout`, and a memory `space`, are kept as they were written.
    """

    shape: tuple[int | None, ...]
    element: Type
    strides: tuple[int | None, ...] | None = None
    offset: int | None = None
    layout: str = ""
    space: str = ""

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def unit_axis(self) -> int | None:
        """The axis along which neighbouring elements are known to be adjacent in memory."""
        if self.strides is None:
            return self.rank - 1 if self.rank and not self.layout else None
        return self.strides.index(1) if 1 in self.strides else None

    @property
    def pair_axis(self) -> int | None:
        """The axis along which pairs, such as the parts of complex numbers, are adjacent."""
        strides = self.strides or ()
        return strides.index(2) if 2 in strides and strides[-1] == 1 else None

    @property
    def row_axis(self) -> int | None:
        """The axis along which a loop walks straight through memory."""
        return self.unit_axis if self.pair_axis is None else self.pair_axis

    def __str__(self) -> str:
        text = "".join(f"{_extent(size)}x" for size in self.shape) + str(self.element)
        if self.strides is not None:
            offset = "" if self.offset == 0 else f", offset: {_extent(self.offset)}"
            text += f", strided<[{', '.join(map(_extent, self.strides))}]{offset}>"
        return f"memref<{', '.join(filter(None, (text, self.layout, self.space)))}>"


@dataclass(frozen=True)
class ShapedType(Type):
    """A tensor, a vector that is not one fixed row of lanes, or a memref of unknown rank.

    Only the element is modelled. `shape` (`"4x?x"`) and `trailer` are kept as they were written.
    """

    container: str
    shape: str
    element: Type
    trailer: str = ""

    def __str__(self) -> str:
        trailer = f", {self.trailer}" if self.trailer else ""
        return f"{self.container}<{self.shape}{self.element}{trailer}>"


@dataclass(frozen=True)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({type_list(self.inputs)}) -> {result_list(self.results)}"


@dataclass(frozen=True)
class OpaqueType(Type):
    """A type that we do not model, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


I1 = IntegerType(1)
I32 = IntegerType(32)
I64 = IntegerType(64)
I128 = IntegerType(128)
INDEX = IndexType()
#: A Python int that may be beyond 64 bits. An `index_cast` to it takes an int's exact value.
LONG = IntegerType(256)
F32 = FloatType(32)
F64 = FloatType(64)
#: A counted reference to an object on the heap, or null.
REF = OpaqueType("!lw.ref")


def is_managed(type_: Type) -> bool:
    """Whether values of this type keep memory alive, and have an identity."""
    return isinstance(type_, MemRefType) or type_ == REF


def is_memref(type_: Type) -> bool:
    """Whether it is a memref, of known or unknown rank."""
    return isinstance(type_, MemRefType) or (
        isinstance(type_, ShapedType) and type_.container == "memref"
    )


def array_type(rank: int, element: Type, unit_axis: int | None) -> MemRefType:
    """The type of a NumPy array in compiled code: all is dynamic but one unit stride."""
    strides = tuple(1 if axis == unit_axis else None for axis in range(rank))
    return MemRefType((None,) * rank, element, strides)


def pairs_type(rank: int, element: Type, pair_axis: int | None) -> MemRefType:
    """The type of a complex array, which has a last axis for the two parts."""
    strides = tuple(2 if axis == pair_axis else None for axis in range(rank))
    return MemRefType((None,) * (rank + 1), element, (*strides, 1))


def element_of(type_: Type) -> Type:
    """The type of one lane of a vector; a scalar type itself."""
    return type_.element if isinstance(type_, VectorType) else type_


def shaped_like(model: Type, element: Type) -> Type:
    """`element`, in as many lanes as `model` has."""
    return (
        replace(model, element=element) if isinstance(model, VectorType | ShapedType) else element
    )


def byte_size(type_: Type) -> int:
    """The bytes that one array element of this type takes."""
    assert isinstance(type_, IntegerType | FloatType), type_
    return (type_.width + 7) // 8


def is_machine_number(type_: Type) -> bool:
    """Whether it is a number that lies in an array as it does in the lanes of a vector."""
    return isinstance(type_, IntegerType | FloatType) and (
        type_.width == 1 or (type_.width >= 8 and type_.width.bit_count() == 1)
    )


def type_list(types: Iterable[Type]) -> str:
    return ", ".join(map(str, types))


def result_list(types: Sequence[Type]) -> str:
    """Result types as they are written after an arrow."""
    bare = len(types) == 1 and not isinstance(types[0], FunctionType)
    return type_list(types) if bare else f"({type_list(types)})"


def _extent(size: int | None) -> str:
    return "?" if size is None else str(size)
