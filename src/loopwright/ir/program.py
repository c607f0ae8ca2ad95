"""A module together with the way in which Python calls it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.dialects.func import FuncOp
from loopwright.ir.types import (
    I1,
    I64,
    INDEX,
    REF,
    FloatType,
    IntegerType,
    MemRefType,
    Type,
    array_type,
    pairs_type,
)
from loopwright.runtime.boundary import (
    Array,
    BoundaryType,
    Either,
    Interface,
    LongInt,
    Object,
    Scalar,
    Text,
    Time,
    Tuple,
)


@dataclass(frozen=True)
class Loader:
    """The function that makes an object of this `kind` from a Python object, if that fits."""

    symbol: str
    kind: int


@dataclass(frozen=True)
class Boxer:
    """The functions that make and fill the Python twins of the objects of one kind."""

    create: str
    store: str
    is_changed: bool


@dataclass
class Program:
    """The module's public functions are `entry`, and those that the three tables name."""

    module: ModuleOp
    entry: FuncOp
    interface: Interface
    #: For each kind of instance that comes in, the function that fills one from its twin.
    fillers: dict[int, str] = field(default_factory=dict)
    loaders: dict[Object, Loader] = field(default_factory=dict)
    boxers: dict[int, Boxer] = field(default_factory=dict)


def machine_types(boundary: BoundaryType) -> list[Type]:
    """The IR values that stand for a Python value of this type.

    A complex number is its two parts. `Either` is the position of the member that is present,
    followed by the values of every member. A constant needs none.
    """
    match boundary:
        case Scalar(kind) if kind is int:
            return [INDEX]
        case Scalar(kind):
            dtype = np.dtype(kind)
            return [element_type(dtype)] * (2 if dtype.kind == "c" else 1)
        case Time():
            return [I64]
        case LongInt(words):
            return [I64] * words
        case Object():
            return [REF]
        case Array():
            return [memref_type(boundary)]
        case Text():
            return [memref_type(boundary.codes)]
        case Tuple(items):
            return [type_ for item in items for type_ in machine_types(item)]
        case Either(members):
            return [INDEX, *machine_types(Tuple(members))]
    return []


def element_type(dtype: np.dtype[Any]) -> Type:
    """The IR type of an element, or of one part of a complex element."""
    if dtype.kind == "b":
        return I1
    if dtype.kind == "V":
        return IntegerType(8)
    if dtype.kind in "iumM":
        return IntegerType(8 * dtype.itemsize)
    return FloatType((4 if dtype.kind == "c" else 8) * dtype.itemsize)


def memref_type(array: Array) -> MemRefType:
    if array.dtype.kind == "c":
        return pairs_type(array.ndim, element_type(array.dtype), array.unit_axis)
    if array.last_axis:
        return array_type(array.ndim + 1, element_type(array.dtype), array.ndim)
    return array_type(array.ndim, element_type(array.dtype), array.unit_axis)
