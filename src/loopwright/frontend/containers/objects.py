"""The type of objects on the heap. Each operation calls a method of the object's model.

A model is a Python class in `stdlib/containers/`; see `stdlib/models.py`.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, ClassVar

import numpy as np

from loopwright.frontend.arrays.type import elementwise
from loopwright.frontend.containers import fields
from loopwright.frontend.containers.fields import Field
from loopwright.frontend.containers.shapes import Shape, shapes_of
from loopwright.frontend.containers.tuples import meets_numpy
from loopwright.frontend.scalars.arithmetic import REFLECTED, SPECIAL_NAMES
from loopwright.frontend.types import operations
from loopwright.frontend.types.aggregates import AggregateType, BoundMethod
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Cursor, Iteration, Keywords, Slot, Type, type_of
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    Aggregate,
    Constant,
    Item,
    Scalar,
    is_declined,
)
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.stdlib import models
from loopwright.stdlib import types as described
from loopwright.stdlib.overloads import Overload


@dataclass(frozen=True, eq=False)
class Object(Item):
    """A reference to an object on the heap."""

    value: Value
    shape: Shape

    def machine_values(self) -> list[Value]:
        return [self.value]


def allocate(b: Emitter, python_class: type, site: Hashable) -> Object:
    """An object whose `__init__` has not run: its numbers are zero and its tables empty."""
    model = models.model_of(python_class)
    assert model is not None, python_class
    shape = shapes_of(b).at(site, model)
    return Object(fields.allocate(b, shape), shape)


def construct(
    b: Emitter, python_class: type, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    result = allocate(b, python_class, (b.calls, b.node))
    call_own(b, result, "__init__", *arguments, **keywords)
    return result


def call_own(b: Emitter, owner: Object, name: str, /, *arguments: Item, **keywords: Item) -> Item:
    method = getattr(owner.shape.model.source, name)
    return b.unit.call(b, Constant(method), [owner, *arguments], keywords)


@dataclass(frozen=True, eq=False)
class ReferenceType(Type):
    """What the types of all objects on the heap share."""

    shape: Shape

    _of: ClassVar[type[Object]] = Object

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReferenceType) and self.shape.root is other.shape.root

    def __hash__(self) -> int:
        return hash(self.family)

    @property
    def python_class(self) -> type:
        return self.shape.model.python_class

    @property
    def family(self) -> Hashable:
        return self.shape.model

    def join(self, other: ReferenceType) -> Type:
        self.shape.unite(other.shape)
        return self

    @property
    def slots(self) -> list[ir.Type]:
        return [ir.REF]

    def pack(self, b: Emitter, item: Object) -> list[Slot]:
        return [item.value]

    def unpack(self, values: Iterator[Value]) -> Item:
        return self._of(next(values), self.shape)

    def boundary(self, b: Emitter) -> BoundaryType:
        self.shape.root.is_boxed = True
        return boundary.Object(self.python_class)

    def identical(self, b: Emitter, left: Object, right: Item) -> Item:
        if not isinstance(right, Object):
            return FALSE
        return Scalar.of(bool, b.value("lw.is", (left.value, right.value), ir.I1))


class ObjectType(ReferenceType):
    def describe(self) -> described.Type:
        if self.python_class is not list:
            return super().describe()
        cells = [each for each in self.shape.root.cells.values() if not _holds_objects(each)]
        return described.List(cells[0].describe() if cells else None)

    def hashed(self, b: Emitter, item: Object, of_part: Item) -> Item:
        if not self._has("_hash"):
            return super().hashed(b, item, of_part)
        return call_own(b, item, "_hash")

    def _member(self, b: Emitter, name: str) -> object:
        """The model's member, if visible: users' code sees only the names of Python's class."""
        is_visible = b.is_in_library or hasattr(self.python_class, name)
        return self.shape.model.members.get(name) if is_visible else None

    def _has(self, name: str) -> bool:
        return name in self.shape.model.members

    def attribute(self, b: Emitter, item: Object, name: str) -> Item:
        if b.is_in_library and name in self.shape.model.record:
            return Field(self.shape, name).load(b, item.value)
        if b.is_in_library and name in self.shape.model.tables:
            return Table((item,), name)
        if isinstance(member := self._member(b, name), property):
            return b.unit.call(b, Constant(member.fget), [item], {})
        if isinstance(member, FunctionType):
            return BoundMethod((item,), name)
        return super().attribute(b, item, name)

    def set_attribute(self, b: Emitter, item: Object, name: str, value: Item) -> None:
        if not b.is_in_library:
            self._fail(b, f"cannot set '{name}' of a '{self.name}' object", "AttributeError")
        Field(self.shape, name).store(b, item.value, value)

    def call_method(
        self, b: Emitter, item: Object, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if b.is_in_library and name in self.shape.model.record:
            return operations.call(b, self.attribute(b, item, name), arguments, keywords)
        if not isinstance(member := self._member(b, name), FunctionType):
            return super().call_method(b, item, name, arguments, keywords)
        fits = Overload(member, member).may_take(1 + len(arguments), keywords)
        if not fits and self._has("_takes_fewer_arguments"):
            b.refuse(f"`{name}` is not supported with these arguments", "call it in the caller")
        return call_own(b, item, name, *arguments, **keywords)

    def subscript(self, b: Emitter, item: Object, key: Item) -> Item:
        if not self._has("__getitem__"):
            return super().subscript(b, item, key)
        return call_own(b, item, "__getitem__", key)

    def store(self, b: Emitter, item: Object, key: Item, value: Item) -> None:
        if not self._has("__setitem__"):
            super().store(b, item, key, value)
        call_own(b, item, "__setitem__", key, value)

    def delete(self, b: Emitter, item: Object, key: Item) -> None:
        if not self._has("__delitem__"):
            super().delete(b, item, key)
        call_own(b, item, "__delitem__", key)

    def length(self, b: Emitter, item: Object) -> Item:
        return call_own(b, item, "__len__") if self._has("__len__") else super().length(b, item)

    def truth(self, b: Emitter, item: Object) -> Value:
        if not self._has("__len__"):
            return super().truth(b, item)
        return operations.truth(b, self.length(b, item))

    def iterate(self, b: Emitter, item: Object) -> Iteration:
        if not self._has("_first"):
            return super().iterate(b, item)
        return _cursor(b, item, "_first", "_has_next", "_next")

    def iterate_backwards(self, b: Emitter, item: Object) -> Iteration:
        if not self._has("_last"):
            self._refuse_if_unmodelled(b, "__reversed__")
            return super().iterate_backwards(b, item)
        return _cursor(b, item, "_last", "_has_previous", "_previous")

    def contains(self, b: Emitter, item: Object, wanted: Item) -> Item | None:
        return call_own(b, item, "__contains__", wanted) if self._has("__contains__") else None

    def as_array(self, b: Emitter, item: Object, dtype: np.dtype[Any] | None) -> Item | None:
        return call_own(b, item, "__array__", Constant(dtype)) if self._has("__array__") else None

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if meets_numpy(op, left, right):
            return elementwise(b, op, left, right)
        owner, other, names = left, right, SPECIAL_NAMES
        if not (isinstance(left, Object) and left.shape is self.shape):
            owner, other, names = right, left, REFLECTED
        return self._operator(b, f"__{names[op]}__", owner, other)

    def in_place(self, b: Emitter, op: str, item: Object, operand: Item) -> Item | None:
        name = f"__i{SPECIAL_NAMES[op]}__"
        if not self._has(name):
            self._refuse_if_unmodelled(b, name)
            return None

        def update(each: Item) -> Item:
            """NumPy's operators come before those of a sequence."""
            result = meets_numpy(op, item, each) and elementwise(b, op, item, each)
            result = result or call_own(b, item, name, each)
            return operations.binary(b, op, item, each) if is_declined(result) else result

        return dispatch(b, update, operand)

    def _operator(self, b: Emitter, name: str, owner: Item, other: Item) -> Item | None:
        assert isinstance(owner, Object)
        if not self._has(name):
            self._refuse_if_unmodelled(b, name)
            return None
        return None if is_declined(result := call_own(b, owner, name, other)) else result

    def _refuse_if_unmodelled(self, b: Emitter, name: str) -> None:
        """Refuse a special method that Python's class has and the model lacks."""
        if any(name in vars(base) for base in self.python_class.__mro__[:-1]):
            b.refuse(f"`{name}` of a {self.name} is not supported", "write it out as a loop")

    def unary(self, b: Emitter, op: str, item: Object) -> Item:
        self._refuse_if_unmodelled(b, f"__{SPECIAL_NAMES['unary ' + op]}__")
        return super().unary(b, op, item)


def _holds_objects(type_: Type) -> bool:
    return ir.REF in type_.slots


def _cursor(b: Emitter, owner: Object, first: str, has_next: str, advance: str) -> Cursor:
    def advanced(state: Item) -> tuple[Item, Item]:
        item, following = call_own(b, owner, advance, state).parts
        return item, following

    return Cursor(
        call_own(b, owner, first),
        lambda state: operations.truth(b, call_own(b, owner, has_next, state)),
        advanced,
    )


type_of.register(Object, lambda item: ObjectType(item.shape))


class Table(Aggregate):
    """A table of an object, as its model sees it. Its label is the field's name."""


class TableType(AggregateType, of=Table, python=models.Table):
    def _field(self, item: Table) -> tuple[Field, Value]:
        (owner,) = item.items
        assert isinstance(owner, Object)
        return Field(owner.shape, self.label), owner.value

    def subscript(self, b: Emitter, item: Table, key: Item) -> Item:
        field, owner = self._field(item)
        return field.load(b, owner, [b.single(as_int(b, key))])

    def store(self, b: Emitter, item: Table, key: Item, value: Item) -> None:
        field, owner = self._field(item)
        field.store(b, owner, value, [b.single(as_int(b, key))])

    def delete(self, b: Emitter, item: Table, key: Item) -> None:
        field, owner = self._field(item)
        field.clear(b, owner, b.single(as_int(b, key)))

    def length(self, b: Emitter, item: Table) -> Item:
        field, owner = self._field(item)
        return Scalar.of(int, field.capacity(b, owner))

    def call_method(
        self, b: Emitter, item: Table, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        assert name == "grow", name
        field, owner = self._field(item)
        field.grow(b, owner, b.single(as_int(b, arguments[0])))
        return NONE
