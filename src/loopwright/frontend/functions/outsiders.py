"""Instances that stay outside compiled code, and members of enums; and the type of any constant."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Iterator, Sequence
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from loopwright.frontend.containers import classes
from loopwright.frontend.containers.classes import ClassType
from loopwright.frontend.functions import numba_objects
from loopwright.frontend.functions.constants import ConstantType
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.interop.rules import with_arrays
from loopwright.frontend.text import strings
from loopwright.frontend.types import operations
from loopwright.frontend.types.casts import is_index
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords, Type, type_of
from loopwright.frontend.types.values import NONE, Constant, Item
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Path
from loopwright.runtime.classes import is_compiled, is_plain_class, is_users
from loopwright.runtime.expectations import is_instance


class OutsideType(ClassType, ConstantType):
    """An instance that the code only reads. Each attribute is looked up on each call."""

    def attribute(self, b: Emitter, item: Constant, name: str) -> Item:
        if isinstance(inspect.getattr_static(self.python_class, name, None), property):
            return classes.inherited(b, item, name) or NONE
        return super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Constant, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        return operations.call(b, self.attribute(b, item, name), arguments, keywords)

    def _require_heap(self, b: Emitter) -> NoReturn:
        if is_plain_class(self.python_class):
            globals_of(b).move_to_heap(self.python_class)
        b.refuse(f"A {self.name} cannot be changed or kept", "use a plain class or a dataclass")

    def set_attribute(self, b: Emitter, item: Constant, name: str, value: Item) -> None:
        self._require_heap(b)

    def generalise(self, b: Emitter, item: Constant) -> Item:
        self._require_heap(b)

    def hashed(self, b: Emitter, item: Constant, of_part: Item) -> Item:
        self._require_heap(b)

    def by_default(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if not is_plain_class(self.python_class):
            b.refuse(f"`{op}` on a {self.name} is not supported", "work it out in the caller")
        return None


class MemberType(OutsideType):
    """A member of an enum. One that is also an int or a string is used as that."""

    def _plain(self, b: Emitter, item: Item) -> Item:
        is_mixed = isinstance(item, Constant) and isinstance(item.value, int | float | str)
        is_member = is_mixed and isinstance(type_of(item), MemberType)
        return operations.attribute(b, item, "value") if is_member else item

    def attribute(self, b: Emitter, item: Constant, name: str) -> Item:
        found = inspect.getattr_static(self.python_class, name, None)
        if name in ("name", "value") and isinstance(found, enum.property):
            name = f"_{name}_"
        if name in vars(item.value):
            return globals_of(b).attribute(b, item, name)
        return classes.inherited(b, item, name) or super().attribute(b, item, name)

    def generalise(self, b: Emitter, item: Constant) -> Item:
        return item

    def hashed(self, b: Emitter, item: Constant, of_part: Item) -> Item:
        is_by_name = inspect.getattr_static(self.python_class, "__hash__") is enum.Enum.__hash__
        key = self.attribute(b, item, "name" if is_by_name else "value")
        return operations.call(b, of_part, [key], {})

    def truth(self, b: Emitter, item: Constant) -> Value:
        is_own = classes.has_method(b, item, "__bool__")
        return super().truth(b, item) if is_own else b.boolean(bool(item.value))

    def as_array(self, b: Emitter, item: Item, dtype: np.dtype[Any] | None) -> Item | None:
        number = self._plain(b, item)
        return operations.call(b, Constant(np.int64), [number], {}) if is_index(number) else None

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        self._require_no_flag(b)
        plain = self._plain(b, item)
        return super().unary(b, op, item) if plain is item else operations.unary(b, op, plain)

    def by_default(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        if op not in ("==", "!="):
            self._require_no_flag(b)
        sides = self._plain(b, left), self._plain(b, right)
        if any(issubclass(type_of(x).python_class, np.ndarray | np.generic) for x in sides):
            sides = with_arrays(b, left), with_arrays(b, right)
        return None if sides == (left, right) else operations.binary(b, op, *sides)

    def _require_no_flag(self, b: Emitter) -> None:
        if issubclass(self.python_class, enum.Flag):
            b.refuse("Flags cannot be combined", "combine each one's `.value`")


@type_of.register(Constant)
def _type_of(item: Constant) -> Type:
    value = item.value
    if type(value) in (str, bytes):
        return strings.LiteralType(type(value), value, item)
    if isinstance(value, enum.Enum):
        return MemberType(id(value), item)
    is_known = is_compiled(value) or numba_objects.is_callable(value)
    if is_instance(value) and is_users(type(value)) and not is_known:
        return OutsideType(id(value), item)
    by_value = isinstance(value, str | np.dtype)
    return ConstantType((type(value).__name__, value) if by_value else id(value), item)


@receive.register(boundary.Constant)
def _receive(type_: boundary.Constant, b: Emitter, _: Iterator[Value], path: Path | None) -> Item:
    value, outside = type_.value, globals_of(b)
    if path:
        return outside.item(b, value, path, "argument")
    is_function = isinstance(value, FunctionType) or is_compiled(value)
    return Constant(value, outside.path_to(value) if is_function else None)
