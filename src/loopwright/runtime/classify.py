"""The type with which a Python value enters compiled code."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Collection
from types import BuiltinFunctionType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, TypeGuard

import numpy as np

from loopwright.runtime.boundary import (
    LONG_WORDS,
    SMALL_SIZES,
    Array,
    BoundaryType,
    Constant,
    Either,
    LongInt,
    Object,
    Scalar,
    Text,
    Tuple,
    sized_only,
)
from loopwright.runtime.layout import SHAPED_ELEMENTS
from loopwright.stdlib.models import model_of

#: The most values, nested ones included, that a tuple may hold.
MAX_TUPLE_VALUES = 256
#: The most types that the items of one container may have, and how deep containers may nest.
MAX_ALTERNATIVES, MAX_DEPTH = 64, 16
_TUPLE_BASICS = (
    *("__init__", "__getattr__", "__getattribute__", "__getitem__", "__iter__", "__len__"),
    *("__bool__", "__contains__", "__reversed__", "__array__", "__array_ufunc__"),
)

#: NumPy's type codes for bool, the integers, float32, float64, complex64 and complex128.
_DTYPE_CODES = "?bBhHiIlLqQfdFD"
_SCALARS = frozenset({bool, int, float, complex, *(np.dtype(code).type for code in _DTYPE_CODES)})
_CONSTANTS = (
    NoneType,
    EllipsisType,
    FunctionType,
    BuiltinFunctionType,
    ModuleType,
    type,
    np.dtype,
    np.ufunc,
    type(np.sum),
)

#: By qualified class name, so that nothing is imported just to be refused.
_REFUSALS = {
    "builtins.list": ("a subclass of list", "pass `list({0})`"),
    "builtins.dict": ("a subclass of dict", "pass `dict({0})`"),
    "builtins.set": ("a subclass of set", "pass `set({0})`"),
    "builtins.range": ("a range", "pass its bounds, and write the `range` in the function"),
    "builtins.slice": ("a slice", "pass its bounds, or slice the array before the call"),
    "builtins.method": ("a bound method", "pass a plain function and the values that it needs"),
    "builtins.tuple": ("a subclass of tuple", "pass `tuple({0})`"),
    "builtins.int": ("a subclass of int", "pass `int({0})`"),
    "builtins.float": ("a subclass of float", "pass `float({0})`"),
    "numpy.ma.MaskedArray": (
        "a masked array, whose mask would be lost",
        "pass `{0}.filled(value)`, or `{0}.data` and `np.ma.getmaskarray({0})`",
    ),
    "numpy.matrix": ("an np.matrix, which indexes and multiplies its own way", "pass `{0}.A`"),
    "numpy.ndarray": (
        "a subclass of ndarray, whose meaning would be lost",
        "pass `np.asarray({0})`",
    ),
}


class Refusal(Exception):
    """A value that compiled code cannot take."""

    def __init__(self, cause: str, rewrite: str) -> None:
        super().__init__(cause, rewrite)
        self.cause = cause
        self.rewrite = rewrite


def classify(value: object, name: str = "value", depth: int = 0) -> BoundaryType:
    """The type of `value`, which messages call `name`, and which lies in `depth` containers.

    Raises `Refusal`, or `OverflowError` for an `int` past 256 bits.
    """
    kind = type(value)
    if type(value) is int and not -(2**63) <= value < 2**63:
        return _long_int(value, name)
    if kind in _SCALARS:
        return Scalar(kind)
    if isinstance(value, np.ndarray) and kind in (np.ndarray, np.memmap):
        dtype = _native(value.dtype, name, "an array")
        singles = 0 if depth else _single_axes(value)
        small = () if depth else tuple(size * (size in SMALL_SIZES) for size in value.shape)
        return Array(dtype, value.ndim, unit_axis(value), singles, _order(value, singles), small)
    if is_plain_tuple(value):
        _check_size(value, name)
        if getattr(value, "__dict__", None):
            raise Refusal(f"`{name}` has attributes beside its fields", "make them fields")
        items = (classify(item, f"{name}[{at}]", depth) for at, item in enumerate(value))
        return Tuple(tuple(items), kind)
    is_label = isinstance(value, enum.Enum) and not isinstance(value, int | float)
    if kind in (str, bytes):
        return Text(kind) if depth else Constant(value)
    if is_label or isinstance(value, _CONSTANTS) or is_compiled(value):
        if depth and value is not None:
            raise Refusal(f"`{name}` is a {kind.__name__} in a container", "pass them in a tuple")
        return Constant(value)
    if (model := model_of(kind)) and "_load" in model.members:
        return Object(kind, _cells(value, name, depth + 1))
    if isinstance(value, np.generic):
        _native(value.dtype, name, "a scalar")
    raise _refusal(value, name)


def classify_input(value: object, name: str = "value") -> BoundaryType:
    """As `classify`, for what compiled code fetches on each call. Nothing of it is compiled in."""
    if type(value) in (str, bytes):
        return Text(type(value))
    return sized_only((classify(value, name),), ())[0]


def _has_constant(type_: BoundaryType) -> bool:
    """Its hash, and so its place in a set, is not known when compiling."""
    parts = getattr(type_, "items", None) or getattr(type_, "members", ())
    return isinstance(type_, Constant) or any(map(_has_constant, parts))


def _cells(value: Any, name: str, depth: int) -> tuple[BoundaryType, ...]:
    """The types that the `_load` of its model is given."""
    if not isinstance(value, dict):
        items = (_contents(value, name, depth),) if isinstance(value, Collection) else ()
        if isinstance(value, set | frozenset) and _has_constant(*items):
            raise Refusal(f"`{name}` is a set with `None` in it", f"pass `tuple({name})`")
        return items
    cells = _contents(value, f"{name}.keys()", depth), _contents(value.values(), name, depth)
    if not isinstance(value, defaultdict):
        return cells
    if not any(value.default_factory is each for each in (None, int, float, list, set, dict)):
        raise Refusal(f"`{name}` has a factory of its own", f"pass `dict({name})`")
    return *cells, Constant(value.default_factory)


def _contents(container: Any, name: str, depth: int) -> BoundaryType:
    """The type of a container's items. It has a member for each type that one of them has."""
    if depth > MAX_DEPTH:
        cause = f"`{name.partition('[')[0]}` holds itself, or is nested over {MAX_DEPTH} deep"
        raise Refusal(cause, "link the parts by their positions in one list")
    kinds = set(map(type, container))
    if len(kinds) == 1 and kinds <= _SCALARS:
        ends = (min(container), max(container)) if int in kinds else (next(iter(container)),)
        if all(isinstance(classify(end, f"an item of {name}"), Scalar) for end in ends):
            return Scalar(*kinds)
    if kinds in ({str}, {bytes}):
        return Text(*kinds)
    members: dict[BoundaryType, None] = {}
    for at, item in {id(item): (at, item) for at, item in enumerate(container)}.values():
        members[classify(item, f"{name}[{at}]", depth)] = None
        if len(members) > MAX_ALTERNATIVES:
            cause = f"`{name}` holds over {MAX_ALTERNATIVES} different types"
            raise Refusal(cause, "pass numbers that stand for them")
    return next(iter(members)) if len(members) == 1 else Either(tuple(sorted(members, key=repr)))


def is_named_tuple(kind: object) -> TypeGuard[type]:
    """Whether this is the class of a named tuple that is built, indexed and iterated as one."""
    if not (isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return False
    return all(getattr(kind, name, None) is getattr(tuple, name, None) for name in _TUPLE_BASICS)


def is_plain_tuple(value: object) -> TypeGuard[tuple[object, ...]]:
    return type(value) is tuple or is_named_tuple(type(value))


def _long_int(value: int, name: str) -> LongInt:
    if (~value if value < 0 else value).bit_length() >= 64 * LONG_WORDS:
        raise OverflowError(f"`{name}` is a Python int that does not fit in 256 bits")
    return LongInt(1 if 0 < value < 2**64 else LONG_WORDS)


def is_compiled(value: object) -> bool:
    """Whether `value` is a function that `jit`, ours or Numba's, has decorated."""
    return callable(value) and isinstance(getattr(value, "py_func", None), FunctionType)


def unit_axis(array: np.ndarray[Any, Any]) -> int | None:
    """The last axis if its elements are adjacent, or else the first such axis.

    No stride is ever taken along an axis of one element, or in an empty array.
    """
    last = array.ndim - 1
    if last < 0:
        return None
    if array.shape[last] == 1 or array.size == 0:
        return last
    axes = (last, *range(last))
    return next((axis for axis in axes if array.strides[axis] == array.itemsize), None)


def _single_axes(array: np.ndarray[Any, Any]) -> int:
    """A row or a column is compiled for as such, since it is mostly there to be broadcast."""
    bits = (1 << axis for axis, size in enumerate(array.shape) if size == 1)
    return sum(bits) if array.size >= SHAPED_ELEMENTS else 0


def _order(array: np.ndarray[Any, Any], singles: int) -> tuple[int, ...] | None:
    """Row-major or else column-major, gaps and reversals allowed. Other orders are not noted."""
    axes = tuple(axis for axis in range(array.ndim) if not singles >> axis & 1)

    def nests(order: tuple[int, ...]) -> bool:
        reach = 0
        for axis in reversed(order):
            if array.shape[axis] > 1 and abs(array.strides[axis]) <= reach:
                return False
            reach += (array.shape[axis] - 1) * abs(array.strides[axis])
        return True

    return next(filter(nests, (axes, axes[::-1])), None) if array.size else axes


def _native(dtype: np.dtype[Any], name: str, noun: str) -> np.dtype[Any]:
    """NumPy's own instance of `dtype`."""
    if dtype.char not in _DTYPE_CODES:
        closest = {"e": "float32", "G": "complex128", "m": "int64", "M": "int64"}
        rewrite = f"pass `{name}.astype(np.{closest.get(dtype.char, 'float64')})`"
        if dtype.names:
            rewrite = f"pass each field by itself, as in `{name}[{dtype.names[0]!r}]`"
        elif dtype.kind in "SUT":
            rewrite = f"pass codes, as from `np.unique({name}, return_inverse=True)[1]`"
        raise Refusal(f"`{name}` is {noun} of dtype {dtype}, which is not supported", rewrite)
    if not dtype.isnative:
        raise Refusal(
            f"`{name}` is {noun} in a foreign byte order ({dtype.str})",
            f"pass `{name}.astype(np.{dtype.name})`",
        )
    return np.dtype(dtype.name)


def _check_size(items: tuple[object, ...], name: str) -> None:
    pending, count = [items], 0
    while pending and count <= MAX_TUPLE_VALUES:
        inner = pending.pop()
        count += len(inner)
        pending += [item for item in inner if isinstance(item, tuple)]
    if count > MAX_TUPLE_VALUES:
        raise Refusal(
            f"`{name}` is a tuple of more than {MAX_TUPLE_VALUES} values",
            f"pass `np.array({name})`",
        )


def _refusal(value: object, name: str) -> Refusal:
    kind = type(value)
    for base in kind.__mro__:
        if known := _REFUSALS.get(f"{base.__module__}.{base.__name__}"):
            what, rewrite = known
            own = f" ({kind.__name__})" if what.startswith("a subclass") else ""
            return Refusal(f"`{name}` is {what}{own}", rewrite.format(name))
    rewrite = "pass the numbers and arrays that it holds"
    if hasattr(kind, "__array__"):
        rewrite = f"pass `np.asarray({name})`"
    return Refusal(f"`{name}` is a {kind.__name__} object, which is not supported", rewrite)
