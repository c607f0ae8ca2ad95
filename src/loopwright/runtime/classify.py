"""The type with which a Python value enters compiled code."""

from __future__ import annotations

import ctypes
import enum
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from loopwright.runtime.boundary import (
    LONG_WORDS,
    SMALL_SIZES,
    Array,
    Attribute,
    BoundaryType,
    Constant,
    LongInt,
    Object,
    Scalar,
    Text,
    Time,
    Tuple,
    any_of,
    parts_of,
    sized_only,
)
from loopwright.runtime.classes import (
    declared_names,
    is_compiled,
    is_plain_class,
    is_plain_tuple,
    is_users_method,
)
from loopwright.runtime.layout import SHAPED_ELEMENTS
from loopwright.stdlib import types
from loopwright.stdlib.kernels import Vectorized
from loopwright.stdlib.models import model_of

#: The most values, nested ones included, that a tuple may hold.
MAX_TUPLE_VALUES = 256
#: The most types that the items of one container may have, and how deep containers may nest.
MAX_ALTERNATIVES, MAX_DEPTH = 64, 16
#: NumPy's type codes for bool, the integers, float32, float64, complex64 and complex128.
_DTYPE_CODES = "?bBhHiIlLqQfdFD"
_SCALARS = frozenset({bool, int, float, complex, *(np.dtype(code).type for code in _DTYPE_CODES)})
_CONSTANTS = (
    NoneType,
    enum.Enum,
    EllipsisType,
    FunctionType,
    BuiltinFunctionType,
    ModuleType,
    type,
    np.dtype,
    types.Type,
    np.ufunc,
    Vectorized,
    type(np.sum),
    ctypes._CFuncPtr,  # type: ignore[attr-defined]
)

#: By qualified class name, so that nothing is imported just to be refused.
_REFUSALS = {
    "builtins.list": ("a subclass of list", "pass `list({0})`"),
    "builtins.dict": ("a subclass of dict", "pass `dict({0})`"),
    "builtins.set": ("a subclass of set", "pass `set({0})`"),
    "builtins.range": ("a range in a container", "pass `list({0})`"),
    "builtins.slice": (
        "a slice in a container",
        "pass its bounds, or slice the array before the call",
    ),
    "builtins.method": ("a bound method", "pass the object, and call the method inside"),
    "builtins.bytearray": ("a bytearray", "pass `np.frombuffer({0}, np.uint8)`"),
    "builtins.tuple": ("a subclass of tuple", "pass `tuple({0})`"),
    "builtins.int": ("a subclass of int", "pass `int({0})`"),
    "builtins.float": ("a subclass of float", "pass `float({0})`"),
    "numpy.ma.MaskedArray": (
        "a masked array, whose mask would be lost",
        "pass `{0}.data` and `np.ma.getmaskarray({0})`, and skip the masked elements",
    ),
    "numpy.matrix": (
        "an np.matrix, which indexes and multiplies its own way",
        "pass `{0}.A`, and write `@` for `*` and `a[i : i + 1]` for `a[i]`",
    ),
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


def classify(value: object, name: str = "value") -> BoundaryType:
    """The type of an argument, which messages call `name`. An instance is a constant.

    Raises `Refusal`, or `OverflowError` for an `int` past 256 bits.
    """
    classifier = _Classifier()
    return classifier.completed(classifier.type_of(value, name, 0))


def classify_input(value: object, name: str = "value") -> BoundaryType:
    """As `classify`, for what compiled code fetches on each call. Nothing of it is compiled in."""
    if type(value) in (str, bytes) or is_plain_class(type(value)):
        classifier = _Classifier()
        return classifier.completed(classifier.type_of(value, name, 1))
    return sized_only((classify(value, name),), ())[0]


class _Classifier:
    """Types one value and all that it holds. An item lies in `depth` containers."""

    def __init__(self) -> None:
        self._is_plain: Callable[[type], bool] = cache(is_plain_class)
        self._seen: set[int] = set()
        self._instances: list[object] = []

    def type_of(self, value: object, name: str, depth: int) -> BoundaryType:
        kind = type(value)
        if type(value) is int and not -(2**63) <= value < 2**63:
            return _long_int(value, name)
        if kind in _SCALARS:
            return Scalar(kind)
        if isinstance(value, np.ndarray) and kind in (np.ndarray, np.memmap):
            dtype = _supported_dtype(value.dtype, name, "an array")
            singles = 0 if depth else _single_axes(value)
            small = () if depth else tuple(size * (size in SMALL_SIZES) for size in value.shape)
            order = _order(value, singles)
            return Array(dtype, value.ndim, unit_axis(value), singles, order, small)
        if isinstance(value, np.datetime64 | np.timedelta64):
            return Time(value.dtype)
        if kind in (str, bytes):
            return Text(kind) if depth else Constant(value)
        if isinstance(value, _CONSTANTS) or is_compiled(value):
            return Constant(value)
        if self._is_plain(kind) and depth:
            if id(value) not in self._seen:
                self._seen.add(id(value))
                self._instances.append(value)
            return Object(kind)
        if not depth and (
            self._is_plain(kind)
            or kind in (SimpleNamespace, range, slice)
            or is_users_method(value)
        ):
            return Constant(value)
        if is_plain_tuple(value):
            _check_size(value, name)
            if getattr(value, "__dict__", None):
                raise Refusal(f"`{name}` has attributes beside its fields", "make them fields")
            items = (self.type_of(item, f"{name}[{at}]", depth) for at, item in enumerate(value))
            return Tuple(tuple(items), kind)
        if (model := model_of(kind)) and "_load" in model.members:
            return Object(kind, self._cells(value, name, depth + 1))
        if isinstance(value, np.generic):
            _supported_dtype(value.dtype, name, "a scalar")
        raise _refusal(value, name)

    def completed(self, type_: BoundaryType) -> BoundaryType:
        """`type_`, with the attributes of the instances that were met, and of those in them."""
        found: dict[tuple[type, str], dict[BoundaryType | str, None]] = defaultdict(dict)
        declared: Callable[[type], list[str]] = cache(declared_names)
        for instance in self._instances:
            owner: type = type(instance)
            for name in (*getattr(instance, "__dict__", ()), *declared(owner)):
                if (value := getattr(instance, name, found)) is not found:
                    found[owner, name][self._attribute(value, f"{owner.__name__}.{name}")] = None
        attributes = tuple(Attribute(*key, _of_attribute(types)) for key, types in found.items())

        def with_attributes(part: BoundaryType) -> BoundaryType:
            if isinstance(part, Tuple):
                return replace(part, items=tuple(map(with_attributes, part.items)))
            return replace(part, attributes=attributes) if isinstance(part, Object) else part

        return with_attributes(type_) if attributes else type_

    def _attribute(self, value: object, name: str) -> BoundaryType | str:
        """An attribute's type, or why it has none, which matters only to code that uses it."""
        try:
            return self.type_of(value, name, 1)
        except Refusal as refusal:
            return refusal.cause
        except OverflowError as error:
            return str(error)

    def _cells(self, value: Any, name: str, depth: int) -> tuple[BoundaryType, ...]:
        """The types that the `_load` of its model is given."""
        if not isinstance(value, dict):
            items = (self._contents(value, name, depth),) if isinstance(value, Collection) else ()
            if isinstance(value, set | frozenset) and not _has_known_hash(*items):
                cause = f"`{name}` is a set with `None` or objects in it"
                raise Refusal(cause, f"pass `tuple({name})`")
            return items
        keys = self._contents(value, f"{name}.keys()", depth)
        cells = keys, self._contents(value.values(), name, depth)
        if not isinstance(value, defaultdict):
            return cells
        return *cells, self.type_of(value.default_factory, f"{name}.default_factory", depth)

    def _contents(self, container: Any, name: str, depth: int) -> BoundaryType:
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
            members[self.type_of(item, f"{name}[{at}]", depth)] = None
            if len(members) > MAX_ALTERNATIVES:
                cause = f"`{name}` holds over {MAX_ALTERNATIVES} different types"
                raise Refusal(cause, "pass numbers that stand for them")
        return any_of(members)


def _of_attribute(found: Collection[BoundaryType | str]) -> BoundaryType | str:
    if len(found) > MAX_ALTERNATIVES:
        return f"An attribute has over {MAX_ALTERNATIVES} different types"
    causes = [each for each in found if isinstance(each, str)]
    return causes[0] if causes else any_of(each for each in found if not isinstance(each, str))


def _has_known_hash(type_: BoundaryType) -> bool:
    """Whether its hash, and so its place in a set, is independent of any address."""
    return not any(
        isinstance(part, Constant) or (isinstance(part, Object) and part.kind is not frozenset)
        for part in parts_of(type_)
    )


def _long_int(value: int, name: str) -> LongInt:
    if (~value if value < 0 else value).bit_length() >= 64 * LONG_WORDS:
        raise OverflowError(f"`{name}` is a Python int that does not fit in 256 bits")
    return LongInt(1 if 0 < value < 2**64 else LONG_WORDS)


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
    """A bit for each axis of length 1. Those are compiled in, as they are mostly broadcast."""
    bits = (1 << axis for axis, size in enumerate(array.shape) if size == 1)
    return sum(bits) if array.size >= SHAPED_ELEMENTS else 0


def _order(array: np.ndarray[Any, Any], singles: int) -> tuple[int, ...] | None:
    """The axes' order in memory, if it is row- or column-major, gaps and reversals allowed."""
    axes = tuple(axis for axis in range(array.ndim) if not singles >> axis & 1)

    def nests(order: tuple[int, ...]) -> bool:
        reach = 0
        for axis in reversed(order):
            if array.shape[axis] > 1 and abs(array.strides[axis]) <= reach:
                return False
            reach += (array.shape[axis] - 1) * abs(array.strides[axis])
        return True

    return next(filter(nests, (axes, axes[::-1])), None) if array.size else axes


def _supported_dtype(dtype: np.dtype[Any], name: str, noun: str) -> np.dtype[Any]:
    """NumPy's own instance of `dtype`. Raises `Refusal` if compiled code cannot take it."""
    if dtype.names and noun == "an array" and dtype.itemsize and not dtype.hasobject:
        return dtype
    if dtype.char not in _DTYPE_CODES + "mM":
        rewrite = "compute with it in the caller, since another dtype would round differently"
        if dtype.kind in "SUTO" or dtype.names:
            rewrite = f"pass `{name}.tolist()`"
        raise Refusal(f"`{name}` is {noun} of dtype {dtype}, which is not supported", rewrite)
    if not dtype.isnative:
        raise Refusal(
            f"`{name}` is {noun} in a foreign byte order ({dtype.str})",
            f"pass `{name}.astype({dtype.name!r})`",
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
