"""The type protocol: all that the compiler asks of a type, with the answers that most give.

A type is the compile-time part of a value. Types make a lattice: a number rises from a literal to
any number of its class, an array forgets its layout, and types of different families make a union.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, NoReturn, TypeAlias

import numpy as np

from loopwright.frontend.types.emitter import Emitter, escaped
from loopwright.frontend.types.values import Item
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.runtime.boundary import BoundaryType
from loopwright.stdlib import types as described

#: A machine value, or `None` where any will do.
Slot: TypeAlias = Value | None
Keywords: TypeAlias = Mapping[str, Item]


@dataclass(frozen=True)
class Steps:
    """A counted iteration. The items are `item(k)` for `k` from `lower` up to `upper`."""

    lower: Value
    upper: Value
    item: Callable[[Value], Item]
    is_range: bool = False


@dataclass(frozen=True)
class Cursor:
    """An iteration with a loop test, as in `while`. `advance` gives an item and a new state."""

    start: Item
    has_next: Callable[[Item], Value]
    advance: Callable[[Item], tuple[Item, Item]]


@dataclass(frozen=True)
class Nest(Cursor):
    """An iteration that a `for` statement runs as a counted loop for each of the `sizes`."""

    sizes: Sequence[Value]
    item: Callable[[Sequence[Value]], Item]


@dataclass(frozen=True)
class Pull:
    """An iteration that must run code to find out whether it goes on, as a generator's must.

    `step` takes a state. It gives `None` at the end, and else a tuple of an item and a new state.
    """

    start: Item
    step: Callable[[Item], Item]


#: The items themselves where their number is known. They may then differ in type.
Iteration: TypeAlias = Steps | Cursor | Pull | Sequence[Item]


class Type(ABC):
    """The compile-time type of a value, with the operations on it.

    Equal types are interchangeable. Each operation is given a value of exactly this type.
    """

    @property
    @abstractmethod
    def python_class(self) -> type: ...

    @property
    def name(self) -> str:
        """What Python's own messages call it."""
        kind = self.python_class
        return f"numpy.{kind.__name__}" if kind.__module__ == "numpy" else kind.__name__

    def describe(self) -> described.Type:
        """What an `overload` is told."""
        return described.Type(python_class=self.python_class)

    def walk(self) -> Iterator[Type]:
        """This type, and those that are laid out in it."""
        yield self

    # The lattice

    @property
    def family(self) -> Hashable:
        """Equal for types that join without making a union."""
        return self

    def join(self, other: Any) -> Type:
        """The least type above this one and another of its family."""
        return self

    def covers(self, other: Type) -> bool:
        """Whether it subsumes a type of another family, so that a union can drop that one."""
        return False

    def without_literals(self) -> Type:
        return self

    # Layout, where control flow meets and in memory

    @property
    def slots(self) -> list[ir.Type]:
        return []

    def pack(self, b: Emitter, item: Any) -> list[Slot]:
        """The slots for a value whose own type is this one, or one below it."""
        return []

    @abstractmethod
    def unpack(self, values: Iterator[Value]) -> Item:
        """The value whose slots come next."""

    def holds(self, other: Type) -> bool:
        """Whether, in a union, a value of `other` can be kept in this type's slots."""
        return False

    def as_carrier(self, b: Emitter, item: Any) -> Sequence[Value]:
        """The slots for a value that this type `holds`."""
        raise NotImplementedError

    def within(self, carrier: Any) -> Item:
        """The value that is kept in the slots of `carrier`."""
        raise NotImplementedError

    def keep(self, b: Emitter, item: Any) -> Item:
        """A temporary value in the form that a variable or an object can hold."""
        kept: Item = item
        return kept

    def generalise(self, b: Emitter, item: Any) -> Item:
        """A value in the form in which a container holds it, beside many others like it."""
        general: Item = item
        return general

    def detach(self, b: Emitter, item: Any) -> Item:
        """A value that `is_local`, made independent of its enclosing call if that is possible."""
        same: Item = item
        return same

    # Boxing. `crossing.receive` goes the other way.

    def boundary(self, b: Emitter) -> BoundaryType:
        b.refuse(f"A {self.name} cannot be handed to Python", "hand over numbers and arrays")

    def export(self, b: Emitter, item: Any) -> list[Value]:
        """The machine values of the `boundary` type."""
        return [slot for slot in self.pack(b, item) if slot]

    # Attributes and calls

    def attribute(self, b: Emitter, item: Any, name: str) -> Item:
        """Refuses an attribute that Python has, and fails like Python for one that it has not."""
        if hasattr(self.python_class, name):
            cause = f"`.{name}` of a {self.name} is not supported"
            b.refuse(cause, "do this in the caller, and pass the result")
        self._fail(b, f"'{self.name}' object has no attribute '{name}'", "AttributeError")

    def has_attribute(self, b: Emitter, item: Any, name: str) -> Value:
        return b.boolean(hasattr(self.python_class, name))

    def set_attribute(self, b: Emitter, item: Any, name: str, value: Item) -> None:
        if self.python_class is type(None):
            self._fail(b, f"'NoneType' object has no attribute '{name}'", "AttributeError")
        b.refuse("Attributes cannot be assigned", "return the value, or store it in an array")

    def initialise(self, b: Emitter, item: Any, name: str, value: Item) -> None:
        """As `object.__setattr__`, which a frozen dataclass does not hinder."""
        self.set_attribute(b, item, name, value)

    def call(self, b: Emitter, item: Any, arguments: Sequence[Item], keywords: Keywords) -> Item:
        self._fail(b, f"'{self.name}' object is not callable")

    def call_method(
        self, b: Emitter, item: Any, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        return Type.attribute(self, b, item, name)

    # Subscripts and iteration

    def subscript(self, b: Emitter, item: Any, key: Item) -> Item:
        self._fail(b, f"'{self.name}' object is not subscriptable")

    def store(self, b: Emitter, item: Any, key: Item, value: Item) -> None:
        self._fail(b, f"'{self.name}' object does not support item assignment")

    def delete(self, b: Emitter, item: Any, key: Item) -> None:
        self._fail(b, f"'{self.name}' object doesn't support item deletion")

    def gives_view(self, key: Item) -> bool:
        """Whether storing `item[key]` back under `key` would change nothing."""
        return False

    def length(self, b: Emitter, item: Any) -> Item:
        self._fail(b, f"object of type '{self.name}' has no len()")

    def source(self, b: Emitter, item: Any) -> Item:
        """The iterable that a loop over `item` runs through. Its `iterate` has no side effects."""
        same: Item = item
        return same

    def iterate(self, b: Emitter, item: Any) -> Iteration:
        self._fail(b, f"'{self.name}' object is not iterable")

    def iterate_backwards(self, b: Emitter, item: Any) -> Iteration:
        self._fail(b, f"'{self.name}' object is not reversible")

    def contains(self, b: Emitter, item: Any, wanted: Item) -> Item | None:
        """`wanted in item`; `None` to find that out by iterating."""
        return None

    def as_array(self, b: Emitter, item: Any, dtype: np.dtype[Any] | None) -> Item | None:
        """A new array, for a sequence whose length is only known at run time; else `None`."""
        return None

    # Operators

    def truth(self, b: Emitter, item: Any) -> Value:
        return b.boolean(True)

    def unary(self, b: Emitter, op: str, item: Any) -> Item:
        self._fail(b, f"bad operand type for unary {op}: '{self.name}'")

    def binary(self, b: Emitter, op: str, left: Any, right: Any) -> Item | None:
        """At least one operand has this type. `None` leaves the operation to the other's."""
        return None

    def in_place(self, b: Emitter, op: str, item: Any, operand: Item) -> Item | None:
        """`None` if `item op= operand` is `item = item op operand`."""
        return None

    def hashed(self, b: Emitter, item: Any, of_part: Item) -> Item:
        """The hash of a key that is no number, string or tuple. `of_part` hashes its parts."""
        b.refuse(f"A {self.name} cannot be a key", "use numbers, strings or tuples of them")

    def identical(self, b: Emitter, left: Any, right: Any) -> Item:
        """`left is right`, for two values of the same Python class."""
        cause = f"`is` compares objects, and compiled code has none for a {self.name}"
        b.refuse(cause, "use `==` or `np.shares_memory`")

    def _fail(self, b: Emitter, message: str, error: str = "TypeError") -> NoReturn:
        b.fail(error, escaped(message))


@singledispatch
def type_of(item: Item) -> Type:
    """The module of each type registers the class of its values here."""
    raise NotImplementedError(item)


def type_name(item: Item) -> str:
    return type_of(item).name
