"""Named tuples, with the methods, properties, operators and `__new__` that their classes add."""

from __future__ import annotations

import inspect
from collections import namedtuple
from collections.abc import Iterator, Sequence
from typing import Any

from loopwright.frontend.containers import classes, records
from loopwright.frontend.containers.classes import ClassType
from loopwright.frontend.containers.tuples import TupleType
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types import operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import listed, unpacked
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords
from loopwright.frontend.types.values import Constant, Item, NamedTuple, Tuple
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Path, Step
from loopwright.runtime.classes import is_named_tuple, is_users
from loopwright.runtime.records import Structured

_FIELD: Any = type(vars(namedtuple("_Sample", "field"))["field"])


class NamedTupleType(ClassType, TupleType, of=NamedTuple):
    @property
    def python_class(self) -> type:
        kind: type = self.label
        return kind

    def attribute(self, b: Emitter, item: NamedTuple, name: str) -> Item:
        found = inspect.getattr_static(self.label, name, None)
        if isinstance(found, _FIELD):
            _, (position, _) = found.__reduce__()
            return item.items[int(position)]
        return classes.inherited(b, item, name) or super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if classes.has_method(b, item, name):
            return classes.call_member(b, self.label, name, [item, *arguments], keywords)
        if name == "_replace" and not arguments and keywords.keys() <= set(self.label._fields):
            fields = dict(zip(self.label._fields, item.parts, strict=True)) | dict(keywords)
            return _made(b, self.label, list(fields.values()))
        if hasattr(tuple, name):
            return super().call_method(b, item, name, arguments, keywords)
        if name == "_make":
            return call_on_class(b, self.label, name, arguments, keywords)
        return operations.call(b, operations.attribute(b, item, name), arguments, keywords)

    def by_default(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        return self.as_tuples(b, op, left, right)


def _made(b: Emitter, kind: type, items: Sequence[Item]) -> NamedTuple:
    return NamedTuple(tuple(map(b.force, items)), kind)


def construct(b: Emitter, kind: type, arguments: Sequence[Item], keywords: Keywords) -> Item:
    return call_new(b, kind, [Constant(kind), *arguments], keywords)


def call_new(b: Emitter, owner: Any, arguments: Sequence[Item], keywords: Keywords) -> Item:
    """`owner.__new__(cls, ...)`, where `owner` is `tuple` or the class of a named tuple."""
    wanted, *given = arguments
    if not (isinstance(wanted, Constant) and is_named_tuple(wanted.value)):
        b.refuse("`__new__` needs the class of a named tuple here", "call the class")
    if owner is tuple:
        return _made(b, wanted.value, listed(b, *given))
    new = classes.function_of(b, owner, "__new__")
    if classes.is_written_out(owner, "__new__"):
        return operations.call(b, new, arguments, keywords)
    fields = dict(zip(owner._fields, given, strict=False))
    if len(fields) < len(given) or not keywords.keys() <= set(owner._fields) - fields.keys():
        b.fail("TypeError", f"{owner.__name__}() got arguments that are not its fields")
    fields.update(keywords)
    for name in (name for name in owner._fields if name not in fields):
        try:
            fields[name] = globals_of(b).look_up(b, new.value, new.path, Step("default", name))
        except LookupError:
            b.fail("TypeError", f"{owner.__name__}() missing a required argument: {name!r}")
    return _made(b, wanted.value, [fields[name] for name in owner._fields])


def call_on_class(
    b: Emitter, kind: Any, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    """`kind.name(...)`."""
    if name == "__new__":
        return call_new(b, kind, arguments, keywords)
    if name == "_make" and not is_users(kind._make.__func__) and len(arguments) == 1:
        count = len(kind._fields)
        return dispatch(
            b, lambda x: _made(b, kind, unpacked(b, x, count, "TypeError").items), *arguments
        )
    return operations.call(b, operations.attribute(b, Constant(kind), name), arguments, keywords)


@receive.register(boundary.Tuple)
def _receive(type_: boundary.Tuple, b: Emitter, values: Iterator[Value], path: Path | None) -> Item:
    paths = [path and (*path, Step("item", at)) for at in range(len(type_.items))]
    items = [receive(each, b, values, at) for each, at in zip(type_.items, paths, strict=True)]
    if type_.kind is Structured:
        return records.from_view(*items)
    return Tuple(tuple(items)) if type_.kind is tuple else _made(b, type_.kind, items)
