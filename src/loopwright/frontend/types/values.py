"""What an expression stands for while a function is being translated."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from loopwright.frontend.types.kinds import INT_MAX, INT_MIN
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.types import LONG
from loopwright.runtime.boundary import Path

if TYPE_CHECKING:
    from loopwright.frontend.types.emitter import Emitter


class Item:
    """A Python value while its function is translated. `protocol.type_of` gives its type."""

    @property
    def parts(self) -> tuple[Item, ...]:
        """The values that it is made of."""
        return ()

    @property
    def is_temporary(self) -> bool:
        """Whether it must go through `Type.keep` before a variable may hold it."""
        return any(part.is_temporary for part in self.parts)

    @property
    def is_local(self) -> bool:
        """Whether it reads the variables of a call that is still being translated."""
        return False

    def machine_values(self) -> list[Value]:
        """The IR values that it is made of, without the tests of its type."""
        return list(dict.fromkeys(v for part in self.parts for v in part.machine_values()))

    def walk(self) -> Iterator[Item]:
        yield self
        for part in self.parts:
            yield from part.walk()


@dataclass(frozen=True, eq=False)
class Scalar(Item):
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

    def machine_values(self) -> list[Value]:
        return list((self.carrier or self).values)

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
class Array(Item):
    """An array in memory. The IR value of a complex array has one more axis, for the two parts.

    `order` and `small` are as in `boundary.Array`. Read its sizes with `Emitter.shape`.
    """

    value: Value
    dtype: np.dtype[Any]
    order: tuple[int, ...] | None = None
    small: tuple[int, ...] = ()

    @property
    def given_sizes(self) -> list[Value] | None:
        """The size operands of the allocation or view that defines it, if one does."""
        if isinstance(op := self.value.op, lw.EmptyOp | lw.ViewOp | lw.RestrideOp):
            return list(op.operands if isinstance(op, lw.EmptyOp) else op.sizes)[: self.ndim]
        return None

    @property
    def ndim(self) -> int:
        return type_of(self.value).rank - (self.dtype.kind == "c")

    def machine_values(self) -> list[Value]:
        return [self.value]


class LazyArray(Item, ABC):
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


@dataclass(frozen=True, eq=False)
class Aggregate(Item):
    """A fixed number of other values, with nothing on the heap.

    `label` is whatever else is known of it when compiling.
    """

    items: tuple[Item, ...]
    label: Any = None

    @property
    def parts(self) -> tuple[Item, ...]:
        return self.items


class FixedSequence(Aggregate):
    """A sequence whose length is known when compiling."""


class Tuple(FixedSequence):
    @staticmethod
    def of_ints(values: Iterable[Value]) -> Tuple:
        return Tuple(tuple(Scalar.of(int, value) for value in values))


class NamedTuple(Tuple):
    """An instance of a named tuple. The label is its class."""


class Flat(Aggregate):
    """An array's `.flat`. Its item is the array."""

    @property
    def is_temporary(self) -> bool:
        return True


class Flags(Aggregate):
    """An array's `.flags`. Its item is the array."""


class ArrayHandle(Aggregate):
    """An array's `.ctypes`. Its item is the array."""

    @property
    def array(self) -> Array:
        (array,) = self.items
        assert isinstance(array, Array)
        return array


class Overlay(Aggregate):
    """Times or records, held as numbers.

    The label is their dtype, and the first item holds their bits.
    """

    label: np.dtype[Any]


class Times(Overlay):
    """A `datetime64`, a `timedelta64` or an array of them. Its item holds their ticks, as int64."""


class Records(Overlay):
    """A structured array. Its item has one more axis, for the bytes of each record."""


class Partial(Aggregate):
    """A `functools.partial` or a bound method of a user's class.

    The items are the function and its first arguments. The label names the last of those, which are
    keywords.
    """


class Slice(Aggregate):
    """A `slice`. The items are its start, stop and step."""


class Range(Aggregate):
    """A `range`. The items are its start, stop and step, which are Python ints."""


@dataclass(frozen=True, eq=False)
class Constant(Item):
    """An object known when compiling that is no number: `None`, a string, a function, a dtype.

    `path` leads to it from the compiled function, if it was found outside.
    """

    value: Any
    path: Path | None = None


@dataclass(frozen=True, eq=False)
class Union(Item):
    """A value whose type is decided at run time.

    `tests[n]` is true exactly when it is `members[n]`; the last member has no test. No member is
    itself `Union` or lazy.
    """

    members: tuple[Item, ...]
    tests: tuple[Value, ...]

    @property
    def parts(self) -> tuple[Item, ...]:
        return self.members


NONE = Constant(None)
FALSE, TRUE = Scalar.literal(False), Scalar.literal(True)
ZERO, ONE = Scalar.literal(0), Scalar.literal(1)


class _Unbound:
    """The value of a variable that was never assigned."""


UNBOUND = Constant(_Unbound())


def is_ascending(order: Sequence[int] | None) -> bool:
    """Whether an order of axes in memory is known, and row-major."""
    return order is not None and list(order) == sorted(order)


def is_array(item: Item) -> bool:
    return isinstance(item, Array | LazyArray)


def is_number(item: Item) -> bool:
    return all(isinstance(member, Scalar) for member in members_of(item))


def is_none(item: Item) -> bool:
    return isinstance(item, Constant) and item.value is None


def members_of(item: Item) -> tuple[Item, ...]:
    return item.members if isinstance(item, Union) else (item,)


def keys_of(key: Item) -> tuple[Item, ...]:
    """The comma-separated parts of a subscript."""
    return key.items if isinstance(key, Tuple) else (key,)


def dtype_of_elements(item: Item) -> np.dtype[Any] | None:
    """The dtype of a number or an array; `None` for any other value."""
    if isinstance(item, Scalar):
        return np.dtype(item.kind)
    return item.dtype if isinstance(item, Array | LazyArray) else None


def integer_constant(item: Item) -> int | None:
    """The integer that `item` is known to be when compiling."""
    if isinstance(item, Scalar) and isinstance(item.constant, int | np.integer):
        return int(item.constant)
    return None


def is_declined(item: Item) -> bool:
    """Whether an operator's method gave `NotImplemented`."""
    return isinstance(item, Constant) and item.value is NotImplemented
