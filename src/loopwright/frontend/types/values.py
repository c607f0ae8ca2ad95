"""What an expression stands for while a function is being translated."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from loopwright.frontend.types.kinds import INT_MAX, INT_MIN
from loopwright.ir.core import Value
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.types import LONG
from loopwright.runtime.boundary import Path

if TYPE_CHECKING:
    from loopwright.frontend.types.emitter import Emitter


@dataclass(frozen=True, eq=False)
class Scalar:
    """A number of exactly one type: `bool`, `int`, `float`, `complex` or a NumPy scalar type.

    Read it with `Emitter.parts` or `Emitter.single`, since it has no `values` if it is a
    `constant`, or if it is a member of a `Union` and lives in the `carrier` that all share.
    """

    kind: type
    values: tuple[Value, ...] = ()
    constant: Any = None
    carrier: Scalar | None = None

    @property
    def is_numpy(self) -> bool:
        return issubclass(self.kind, np.generic)

    @property
    def is_long(self) -> bool:
        """Whether this is a Python int that may be beyond 64 bits. Read it with `Emitter.long`."""
        if self.kind is int and self.constant is not None:
            return not INT_MIN <= self.constant <= INT_MAX
        return bool(self.values) and self.values[0].type == LONG

    @classmethod
    def of(cls, kind: type, *values: Value) -> Scalar:
        return cls(kind, values)

    @classmethod
    def literal(cls, number: Any) -> Scalar:
        return cls(
            np.dtype(type(number)).type if isinstance(number, np.generic) else type(number),
            constant=number,
        )


@dataclass(frozen=True, eq=False)
class Array:
    """An array in memory. The IR value of a complex array has one more axis, for the two parts.

    `order` is as in `boundary.Array`.
    """

    value: Value
    dtype: np.dtype[Any]
    order: tuple[int, ...] | None = None

    @property
    def ndim(self) -> int:
        return type_of(self.value).rank - (self.dtype.kind == "c")


class LazyArray(ABC):
    """An array expression whose elements are not computed yet. It never outlives its statement."""

    dtype: np.dtype[Any]

    @property
    @abstractmethod
    def ndim(self) -> int: ...

    @abstractmethod
    def sizes(self, b: Emitter) -> list[Value]: ...

    @abstractmethod
    def force(self, b: Emitter) -> Array:
        """Compute the elements into a new array."""


@dataclass(frozen=True)
class Keywords:
    """The kind of a `Tuple` that stands for `**keywords`."""

    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Tuple:
    """A tuple, or a `slice` or `range` (start, stop, step), or a `list` that is never changed.

    `kind` may also be a named tuple's class, `Keywords`, or an iterator such as `zip`, whose
    arguments are then the items.
    """

    items: tuple[Item, ...]
    kind: Any = tuple


@dataclass(frozen=True, eq=False)
class Constant:
    """An object known when compiling that is no number: `None`, a string, a function, a dtype.

    `path` leads to it from the compiled function, if it was found outside.
    """

    value: Any
    path: Path | None = None


@dataclass(frozen=True, eq=False)
class Union:
    """A value whose type is decided at run time.

    `tests[n]` is true exactly when it is `members[n]`; the last member has no test. No member is
    itself `Union` or lazy.
    """

    members: tuple[Item, ...]
    tests: tuple[Value, ...]


Item: TypeAlias = Scalar | Array | LazyArray | Tuple | Constant | Union

NONE = Constant(None)
FALSE, TRUE = Scalar.literal(False), Scalar.literal(True)


class _Unbound:
    """The value of a variable that was never assigned."""


UNBOUND = Constant(_Unbound())


def is_array(item: Item) -> bool:
    return isinstance(item, Array | LazyArray)


def is_number(item: Item) -> bool:
    return all(isinstance(member, Scalar) for member in members_of(item))


def is_none(item: Item) -> bool:
    return isinstance(item, Constant) and item.value is None


def members_of(item: Item) -> tuple[Item, ...]:
    return item.members if isinstance(item, Union) else (item,)


def integer_constant(item: Item) -> int | None:
    """The integer that `item` is known to be when compiling."""
    if isinstance(item, Scalar) and isinstance(item.constant, int | np.integer):
        return int(item.constant)
    return None


def type_name(item: Item) -> str:
    """What Python's own messages call the type of `item`."""
    match item:
        case Tuple(_, Keywords()):
            return "dict"
        case Scalar(kind) | Tuple(_, kind):
            return f"numpy.{kind.__name__}" if issubclass(kind, np.generic) else kind.__name__
        case Constant(value):
            return type(value).__name__
        case Union(members):
            return " or ".join(map(type_name, members))
    return "numpy.ndarray"
