"""The types of numbers, and how they combine. Python's own types are weak, as in NumPy 2."""

from __future__ import annotations

import warnings
from functools import cache
from typing import Any

import numpy as np

from loopwright.ir.program import element_type
from loopwright.ir.types import INDEX, Type

PYTHON_KINDS = (bool, int, float, complex)
NUMPY_KINDS = (
    *(np.bool_, np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64),
    *(np.float32, np.float64, np.complex64, np.complex128),
)
INT_MIN, INT_MAX = -(2**63), 2**63 - 1
#: Every integer up to this size is exactly a `float`.
EXACT_IN_FLOAT = 2**53


def is_weak(kind: type) -> bool:
    return kind in PYTHON_KINDS


def canonical(kind: type) -> type | None:
    """The supported type that `kind` is, if any. `np.longlong` is `np.int64`, for example."""
    if is_weak(kind) or kind in NUMPY_KINDS:
        return kind
    if not issubclass(kind, np.number | np.bool_) or issubclass(kind, np.timedelta64):
        return None
    try:
        dtype = np.dtype(kind)
    except TypeError:
        return None
    return next((known for known in NUMPY_KINDS if np.dtype(known) == dtype), None)


@cache
def category(kind: type) -> str:
    """`b`, `i`, `u`, `f` or `c`."""
    return str(np.dtype(kind).kind)


def level(kind: type) -> int:
    """Its place in the numeric tower, which rises from truth values to complex numbers."""
    return {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}[category(kind)]


def is_bool(kind: type) -> bool:
    return category(kind) == "b"


def is_integer(kind: type) -> bool:
    return category(kind) in "iu"


def is_float(kind: type) -> bool:
    return category(kind) == "f"


def is_complex(kind: type) -> bool:
    return category(kind) == "c"


def is_inexact(kind: type) -> bool:
    return category(kind) in "fc"


@cache
def part_type(kind: type) -> Type:
    """The IR type of the number, or of each part of a complex one."""
    return INDEX if kind is int else element_type(np.dtype(kind))


def real_kind(kind: type) -> type:
    """The type of `x.real`."""
    parts: dict[type, type] = {complex: float, np.complex64: np.float32, np.complex128: np.float64}
    return parts.get(kind, kind)


def promote(*kinds: type) -> type:
    if all(map(is_weak, kinds)):
        return max(kinds, key=level)
    kind: type = np.result_type(*(kind() if is_weak(kind) else kind for kind in kinds)).type
    return kind


@cache
def limits(kind: type) -> tuple[int, int]:
    """The least and the greatest value of an integer or truth type."""
    if is_bool(kind):
        return 0, 1
    info: np.iinfo[Any] = np.iinfo(kind)
    return int(info.min), int(info.max)


def holds_kind(wide: type, narrow: type) -> bool:
    """Whether every `narrow` value is exactly a `wide` one, with as many parts."""
    if level(wide) == level(narrow):
        return bool(np.can_cast(narrow, wide))
    return is_bool(narrow) and is_integer(wide)


def holds_number(kind: type, number: Any) -> bool:
    """Whether `kind` has exactly this value."""
    if level(kind) < level(type(number)):
        return False
    plain = number.item() if isinstance(number, np.generic) else number
    if not is_inexact(kind):
        return bool(limits(kind)[0] <= plain <= limits(kind)[1])
    if isinstance(plain, int) and abs(plain) > EXACT_IN_FLOAT:
        return False
    converted = complex(quietly(kind, plain))
    return bool(converted == plain or repr(converted) == repr(complex(plain)))


def quietly(function: Any, *arguments: Any) -> Any:
    """Call a function of numbers when compiling, without NumPy's warnings."""
    if (
        all(type(argument) in PYTHON_KINDS for argument in arguments)
        and function not in NUMPY_KINDS
    ):
        return function(*arguments)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return function(*arguments)


def is_overlaid(dtype: np.dtype[Any]) -> bool:
    """Whether it is a dtype of records or times, whose arrays compiled code holds as numbers."""
    is_records = dtype.names and dtype.itemsize and not dtype.hasobject
    return bool(is_records or (dtype.kind in "mM" and dtype.isnative))
