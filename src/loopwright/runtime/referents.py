"""The Python objects that generated boxing code refers to, since it may hold no addresses.

Each part of each type in `Interface.crossings` has `PER_TYPE` places in one table.
"""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from loopwright.runtime.boundary import (
    ARGUMENTS,
    Array,
    BoundaryType,
    Constant,
    Interface,
    LongInt,
    Object,
    Scalar,
    Text,
    Time,
    Tuple,
    parts_of,
)
from loopwright.runtime.layout import ARRAY_HEADER_WORDS, ArrayShape

PER_TYPE = 2


class Addresses:
    """Gives the addresses of objects and records, and keeps them alive."""

    def __init__(self) -> None:
        self.kept: list[object] = []

    def of(self, target: object) -> int:
        self.kept.append(target)
        return ctypes.addressof(target) if isinstance(target, ArrayShape) else id(target)

    def array(self, kind: type[ctypes.Structure | ctypes.c_void_p], items: Sequence[Any]) -> int:
        """The address of a C array of these items."""
        array = (kind * len(items))(*items)
        self.kept.append(array)
        return ctypes.addressof(array)


def referent_table(interface: Interface, addresses: Addresses) -> int:
    """The address of a new table. It omits constant arguments, so as not to keep them alive."""
    table: list[int] = []
    for position, crossing in enumerate(interface.crossings()):
        for part in parts_of(crossing):
            is_left_out = position == ARGUMENTS and isinstance(part, Constant)
            objects = () if is_left_out else _referents(part)
            table += [*map(addresses.of, objects), *[0] * (PER_TYPE - len(objects))]
    return addresses.array(ctypes.c_void_p, table)


def _referents(type_: BoundaryType) -> tuple[object, ...]:
    match type_:
        case Scalar(kind) if kind in (bool, np.bool_):
            return kind(1), kind(0)
        case Scalar(kind) | Object(kind) | Text(kind):
            return (kind,)
        case Time(dtype):
            return dtype.type, np.zeros(1, dtype)[0]
        case LongInt():
            return (int,)
        case Tuple(_, kind):
            return kind, partial(_from_tuple, kind)
        case Constant(value):
            return (sys.intern(value) if type(value) is str and value.isidentifier() else value,)
        case Array(dtype, ndim, unit_axis, single_axes, order):
            words = ARRAY_HEADER_WORDS + 2 * (ndim + bool(type_.last_axis))
            direction = 0 if order is None else 1 if list(order) == sorted(order) else -1
            layout = -1 if unit_axis is None else unit_axis, single_axes, direction
            return ArrayShape(
                id(dtype), words, ndim, ord(dtype.kind), dtype.itemsize, *layout
            ), dtype
    return ()


def _from_tuple(kind: type, items: tuple[object, ...]) -> object:
    """The object of class `kind` with these parts. A named tuple's `__new__` is not run again."""
    if issubclass(kind, tuple):
        return tuple.__new__(kind, items)
    if kind is np.void:
        return items[0][items[1:]]  # type: ignore[index]
    return list(items) if kind is list else kind(*items)
