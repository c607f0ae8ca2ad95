"""What a rule for a result's type is told of an argument, and the types that it builds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.values import Constant, FixedSequence, Item, Overlay, Records, Scalar
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.stdlib import types as described

Dtype = np.dtype[Any]


class Untyped(Exception):
    """The types of the arguments do not settle that of the result."""


@dataclass(frozen=True)
class Operand:
    """Anything that NumPy makes an array of.

    `kind` is its Python class, `constant` its value if that is known, and `items` those of a
    sequence: all of a tuple's, or one that stands for all of a list's.
    """

    kind: type
    dtype: Dtype
    ndim: int
    constant: Any = None
    items: tuple[Any, ...] = ()

    @property
    def weak(self) -> Any:
        """What stands for it in `np.result_type`."""
        return self.kind(0) if self.kind in (bool, int, float, complex) else self.dtype


def operand_of(item: Item) -> Any:
    """The `Operand` that describes `item`, or its Python value if it is a `Constant`."""
    if isinstance(item, Constant):
        return item.value
    if isinstance(item, Scalar):
        return Operand(item.kind, np.dtype(item.kind), 0, item.constant)
    if isinstance(item, FixedSequence):
        return _sequence(tuple, tuple(map(operand_of, item.items)))
    kind = type_of(item).python_class
    if isinstance(item, Overlay):
        ndim = operand_of(item.items[0]).ndim - isinstance(item, Records)
        return Operand(kind, item.label, ndim if kind is np.ndarray else 0)
    if kind is bytes:
        return Operand(kind, np.dtype(kind), 0)
    return _described(type_of(item).describe())


def forms_of(item: Item) -> list[Any]:
    """What NumPy may make of `item`. A list of numbers gives floats if it is empty."""
    usual = operand_of(item)
    is_list = isinstance(usual, Operand) and usual.kind is list and usual.ndim == 1
    return [usual, _sequence(list, ())] if is_list else [usual]


def _described(type_: described.Type | None) -> Operand:
    if isinstance(type_, described.Scalar):
        return Operand(type_.python_class, type_.dtype, 0)
    if isinstance(type_, described.Array):
        return Operand(np.ndarray, described.as_dtype(type_.dtype), type_.ndim)
    if isinstance(type_, described.BaseTuple):
        return _sequence(tuple, tuple(map(_described, type_)))
    if isinstance(type_, described.List):
        return _sequence(list, (_described(type_.dtype),))
    if type_ and type_.python_class in (range, slice):
        return Operand(type_.python_class, np.dtype(int), 1)
    raise Untyped


def _sequence(kind: type, items: tuple[Any, ...]) -> Operand:
    arrays = [item for item in items if isinstance(item, Operand)]
    dtype = np.result_type(*map(_dtype_of_item, items)) if items else np.dtype(float)
    return Operand(kind, dtype, 1 + max((each.ndim for each in arrays), default=0), None, items)


def _dtype_of_item(item: Any) -> Dtype:
    """The only constants that NumPy takes for numbers are members of an `IntEnum`."""
    if isinstance(item, Operand):
        return item.dtype
    return np.dtype(int if isinstance(item, int) else str if isinstance(item, str) else object)


def known(given: Any) -> Any:
    """The value of an argument that decides the type of the result."""
    if not isinstance(given, Operand):
        return given
    if given.constant is None:
        raise Untyped
    return given.constant


def count(given: Any) -> int:
    """How many numbers a shape, or a choice of axes, has."""
    if not isinstance(given, Operand) or (given.ndim and given.kind is not tuple):
        raise Untyped
    return len(given.items) if given.ndim else 1


def common(*operands: Any) -> Dtype:
    return np.result_type(*(each.dtype for each in operands if each is not None))


def promoted(*operands: Any) -> Dtype:
    """The result dtype of an operator, where Python's numbers are weak."""
    return np.result_type(*(each.weak for each in operands if each is not None))


def rank(*operands: Any) -> int:
    return max(int(each.ndim) for each in operands if each is not None)


def inexact(dtype: Dtype) -> Dtype:
    return dtype if dtype.kind in "fc" else np.dtype(float)


def real(dtype: Dtype) -> Dtype:
    part: Dtype = np.finfo(inexact(dtype)).dtype
    return part


def complex_of(dtype: Dtype) -> Dtype:
    return np.result_type(inexact(dtype), 1j)


def double(dtype: Dtype) -> Dtype:
    return np.result_type(dtype, np.float64)


def summed(dtype: Dtype) -> Dtype:
    return np.dtype({"b": np.intp, "i": np.intp, "u": np.uintp}.get(dtype.kind, dtype))


def chosen(dtype: Any, default: Any) -> Dtype:
    result: Dtype = np.dtype(default if dtype is None else dtype)
    return result


def reduced(a: Operand, axis: Any, keepdims: Any = False) -> int:
    return a.ndim if known(keepdims) else 0 if axis is None else max(a.ndim - count(axis), 0)


def array(dtype: Any, ndim: int) -> boundary.Array:
    return boundary.Array(np.dtype(dtype), max(ndim, 0), None)


def value(dtype: Any, ndim: int = 0) -> BoundaryType:
    """An array type, or a scalar type if there are no axes."""
    if ndim > 0:
        return array(dtype, ndim)
    own = np.dtype(dtype)
    return boundary.Time(own) if own.kind in "mM" else boundary.Scalar(own.type)


def several(*types: BoundaryType, kind: type = tuple) -> BoundaryType:
    return boundary.Tuple(types, kind)


def either(*types: BoundaryType) -> BoundaryType:
    members = tuple(dict.fromkeys(types))
    return boundary.Either(members) if members[1:] else members[0]
