"""The base of the types whose values are a fixed number of others, such as tuples and slices."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from types import MethodType
from typing import Any, ClassVar

from loopwright.frontend.types import operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords, Slot, Type, type_of
from loopwright.frontend.types.unions import join
from loopwright.frontend.types.values import Aggregate, Item, Partial
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.runtime import boundary


@dataclass(frozen=True)
class AggregateType(Type):
    """A type with a fixed number of items, which is joined, laid out and boxed item by item.

    A subclass names the class of its values and their Python class, as in
    `class SliceType(AggregateType, of=Slice, python=slice)`.
    """

    items: tuple[Type, ...]
    label: Any = None
    _of: ClassVar[type[Aggregate]]
    _python: ClassVar[type]

    def __init_subclass__(cls, of: type[Aggregate] | None = None, python: type = object) -> None:
        if of:
            cls._of, cls._python = of, python
            type_of.register(of, lambda item: cls(tuple(map(type_of, item.items)), item.label))

    @property
    def python_class(self) -> type:
        return self._python

    def walk(self) -> Iterator[Type]:
        return chain([self], *(item.walk() for item in self.items))

    @property
    def family(self) -> Hashable:
        return type(self), self.label, len(self.items)

    def join(self, other: AggregateType) -> Type:
        return replace(self, items=tuple(map(join, self.items, other.items)))

    def without_literals(self) -> Type:
        return replace(self, items=tuple(item.without_literals() for item in self.items))

    @property
    def slots(self) -> list[ir.Type]:
        return [slot for item in self.items for slot in item.slots]

    def pack(self, b: Emitter, item: Aggregate) -> list[Slot]:
        pairs = zip(self.items, item.items, strict=True)
        return [slot for type_, part in pairs for slot in type_.pack(b, part)]

    def unpack(self, values: Iterator[Value]) -> Item:
        return self._of(tuple(item.unpack(values) for item in self.items), self.label)

    def keep(self, b: Emitter, item: Aggregate) -> Item:
        return replace(item, items=tuple(operations.keep(b, part) for part in item.items))

    def generalise(self, b: Emitter, item: Aggregate) -> Item:
        return replace(item, items=tuple(operations.generalise(b, part) for part in item.items))

    def detach(self, b: Emitter, item: Aggregate) -> Item:
        return replace(item, items=tuple(operations.detach(b, part) for part in item.items))

    def boxed_as_tuple(self, b: Emitter) -> boundary.BoundaryType:
        return boundary.Tuple(tuple(item.boundary(b) for item in self.items), self.python_class)

    def export(self, b: Emitter, item: Aggregate) -> list[Value]:
        pairs = zip(self.items, item.items, strict=True)
        return [value for type_, part in pairs for value in type_.export(b, part)]


class WrapperType(AggregateType):
    """A type whose only item is never a union: wrappers of unlike items are not joined."""

    @property
    def family(self) -> Hashable:
        return type(self), self.items[0].family


class BoundMethod(Aggregate):
    """A method bound to its receiver, which is the only item. The label is the method's name."""


class BoundMethodType(AggregateType, of=BoundMethod, python=MethodType):
    def call(self, b: Emitter, item: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
        return operations.call_method(b, item.parts[0], self.label, arguments, keywords)


class PartialType(AggregateType, of=Partial, python=functools.partial):
    def call(self, b: Emitter, item: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
        function, *given = item.parts
        count = len(given) - len(self.label or ())
        named = dict(zip(self.label or (), given[count:], strict=True)) | dict(keywords)
        return operations.call(b, function, [*given[:count], *arguments], named)
