"""Instances of plain classes on the heap. Each attribute that the program uses is a field.

Beside each lies its state: absent, as it came in, or assigned. Only the last is copied back.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from loopwright.frontend.arrays.arguments import constant
from loopwright.frontend.containers import classes, fields
from loopwright.frontend.containers.fields import Field
from loopwright.frontend.containers.objects import Object, ReferenceType
from loopwright.frontend.containers.shapes import Shape, shapes_of
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types import operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import NONE, TRUE, Constant, Item, Scalar
from loopwright.ir.core import Value
from loopwright.ir.program import machine_types
from loopwright.ir.types import INDEX
from loopwright.runtime import boundary
from loopwright.runtime.boundary import BoundaryType
from loopwright.runtime.classes import declared_names, is_generated, is_plain_class
from loopwright.stdlib import instances
from loopwright.stdlib.models import Model, open_model

ABSENT, LOADED, ASSIGNED = map(np.uint8, range(3))


class Instance(Object):
    """A reference to an instance of a user's class on the heap."""


class Outside:
    """What is known of the instances that come from Python."""

    def __init__(self) -> None:
        self.attributes: dict[tuple[type, str], BoundaryType | str] = {}
        #: The attributes that the program assigns, and those of classes that it reads.
        self.assigned: dict[tuple[type, str], None] = {}
        self.inherited: dict[tuple[type, str], None] = {}
        self._models: dict[type, Model] = {}

    def model(self, kind: type) -> Model:
        return self._models.setdefault(kind, open_model(kind))

    def add(self, b: Emitter, attributes: Sequence[boundary.Attribute]) -> None:
        for each in attributes:
            old, new = self.attributes.get((each.owner, each.name)), each.type
            if not (old is None or isinstance(new, str)):
                new = old if isinstance(old, str) else boundary.any_of([old, new])
            self.attributes[each.owner, each.name] = new
            shapes_of(b).changes += new != old


def shape_of(b: Emitter, kind: type) -> Shape:
    return shapes_of(b).at(kind, b.unit.table(Outside).model(kind))


def state_of(shape: Shape, name: str) -> Field:
    return Field(shape, f"{name}?")


def construct(b: Emitter, kind: type, arguments: Sequence[Item], keywords: Keywords) -> Item:
    if inspect.isabstract(kind):
        b.fail("TypeError", f"Can't instantiate abstract class {kind.__name__}")
    result = Instance(fields.allocate(b, shape := shape_of(b, kind)), shape)
    if classes.has_method(b, result, "__init__"):
        classes.call_member(b, kind, "__init__", [result, *arguments], keywords)
    elif arguments or keywords:
        b.fail("TypeError", f"{kind.__name__}() takes no arguments")
    return result


def is_frozen(kind: type) -> bool:
    return is_generated(kind.__setattr__)


class InstanceType(classes.ClassType, ReferenceType):
    _of = Instance

    def _field(self, b: Emitter, name: str) -> Field:
        """The field of an attribute. A new one starts with its type in Python, to spare a pass."""
        shape, key = self.shape, (self.python_class, name)
        outside = b.unit.table(Outside).attributes.get(key)
        if isinstance(outside, str):
            b.refuse(outside, "keep it in another object, which compiled code does not change")
        is_new = name not in shape.root.record
        shape.declare(name, name)
        shape.declare(state_of(shape, name).name, np.uint8)
        if is_new and outside:
            with b.aside(), b.unit.converting():
                found = receive(outside, b, map(b.undefined, machine_types(outside)), None)
                shape.widen(name, type_of(operations.generalise(b, found)))
        return Field(shape, name)

    def attribute(self, b: Emitter, item: Instance, name: str) -> Item:
        kind, outside = self.python_class, b.unit.table(Outside)
        found = inspect.getattr_static(kind, name, None)
        is_declared = name in declared_names(kind)
        if hasattr(type(found), "__set__") and not is_declared:
            return self._inherited(b, item, name)
        if hasattr(kind, name) and not is_declared:
            is_shadowed = (kind, name) in outside.assigned or (kind, name) in outside.attributes
            if not is_shadowed:
                outside.inherited[kind, name] = None
                return self._inherited(b, item, name)
        field = self._field(b, name)
        state = state_of(self.shape, name).load(b, item.value)

        def absent() -> Item:
            return self._missing(b, name) if is_declared else self._inherited(b, item, name)

        present = partial(field.load, b, item.value)
        return choose(b, operations.truth(b, state), present, absent) if field.type else absent()

    def has_attribute(self, b: Emitter, item: Instance, name: str) -> Value:
        if classes.member(b, self.python_class, name) and name not in declared_names(
            self.python_class
        ):
            return b.boolean(True)
        self._field(b, name)
        return operations.truth(b, state_of(self.shape, name).load(b, item.value))

    def _inherited(self, b: Emitter, item: Instance, name: str) -> Item:
        return classes.inherited(b, item, name) or self._missing(b, name)

    def _missing(self, b: Emitter, name: str) -> NoReturn:
        self._fail(b, f"'{self.name}' object has no attribute '{name}'", "AttributeError")

    def set_attribute(self, b: Emitter, item: Instance, name: str, value: Item) -> None:
        if is_frozen(self.python_class):
            b.fail("dataclasses.FrozenInstanceError", f"cannot assign to field '{name}'")
        self.initialise(b, item, name, value)

    def initialise(self, b: Emitter, item: Instance, name: str, value: Item) -> None:
        kind, assigned = self.python_class, b.unit.table(Outside).assigned
        if name in ("__class__", "__dict__"):
            b.refuse(f"`{name}` cannot be assigned", "make a new object")
        if classes.set_property(b, item, name, value):
            return
        if not kind.__dictoffset__ and name not in declared_names(kind):
            self._missing(b, name)
        shapes_of(b).changes += (kind, name) not in assigned
        assigned[kind, name] = None
        self._field(b, name).store(b, item.value, value)
        state_of(self.shape, name).store(b, item.value, Scalar.literal(ASSIGNED))

    def call_method(
        self, b: Emitter, item: Instance, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if is_generated(inspect.getattr_static(self.python_class, name, None)):
            return classes.call_member(b, self.python_class, name, [item, *arguments], keywords)
        return operations.call(b, self.attribute(b, item, name), arguments, keywords)

    def as_array(self, b: Emitter, item: Item, dtype: np.dtype[Any] | None) -> None:
        b.refuse(f"NumPy cannot be given a {self.name}", "pass the array that it holds")

    def hashed(self, b: Emitter, item: Instance, of_part: Item) -> Item:
        if classes.has_method(b, item, "__hash__"):
            return super().hashed(b, item, of_part)
        return Scalar.of(int, b.value("lw.identity", [item.value], INDEX))


type_of.register(Instance, lambda item: InstanceType(item.shape))


@implements(object.__setattr__)
def _initialise(b: Emitter, owner: Item, name: Constant, value: Item, /) -> Item:
    type_of(owner).initialise(b, owner, constant(b, name, "name"), value)
    return NONE


@implements(dataclasses.replace)
def _replace(b: Emitter, instance: Item, /, **changes: Item) -> Item:
    kind: Any = type_of(instance).python_class
    if not (dataclasses.is_dataclass(kind) and is_plain_class(kind)):
        b.refuse("`replace` needs a plain dataclass", "call the class")
    kept = [x.name for x in dataclasses.fields(kind) if x.init and x.name not in changes]
    values = classes.values_of(b, instance, kept).items
    return construct(b, kind, [], dict(zip(kept, values, strict=True)) | changes)


# Conversion


def fill(b: Emitter, shape: Shape, owner: Value, source: Item) -> Item:
    """Load the attributes that the program uses, and say whether they have their types."""
    kind, outside = shape.model.python_class, b.unit.table(Outside)
    names = [name for name, declared in shape.root.record.items() if declared == name]
    unshadowed = [name for of, name in outside.inherited if of is kind and kind.__dictoffset__]
    fits = b.boolean(True)
    for name in dict.fromkeys([*names, *unshadowed]):
        type_ = outside.attributes.get((kind, name), boundary.Either(()))
        is_inherited = Scalar.literal(hasattr(kind, name) and name not in declared_names(kind))
        handle = b.inline(instances.own_attribute, source, Constant(name), is_inherited)

        def load(name: str = name, type_: Any = type_, handle: Item = handle) -> Item:
            has_type, value = b.inline(instances.taken, Constant(type_), handle).parts
            if type_ != boundary.Either(()):
                Field(shape, name).store(b, owner, value)
                state_of(shape, name).store(b, owner, Scalar.literal(LOADED))
            return has_type

        loaded = choose(b, operations.truth(b, handle), load, lambda: TRUE, flatten=False)
        fits = b.both(fits, operations.truth(b, loaded))
    return Scalar.of(bool, fits)


def create(b: Emitter, shape: Shape, owner: Value) -> Item:
    """Make the Python object. One with its own `__hash__` is filled at once, to be hashable."""
    kind = shape.model.python_class
    globals_of(b).path_to_class(kind)
    twin = b.inline(instances.create, Constant(kind))
    if classes.is_written_out(kind, "__hash__"):
        store(b, shape, owner, twin)
    return twin


def store(b: Emitter, shape: Shape, owner: Value, target: Item) -> None:
    def assign(name: str) -> Item:
        value = Field(shape, name).load(b, owner)
        return b.inline(instances.assign, target, Constant(name), value)

    for kind, name in b.unit.table(Outside).assigned:
        if kind is shape.model.python_class and Field(shape, name).type:
            state = state_of(shape, name).load(b, owner)
            is_due = operations.truth(
                b, operations.binary(b, "==", state, Scalar.literal(ASSIGNED))
            )
            choose(b, is_due, partial(assign, name), lambda: NONE, flatten=False)
