"""Named tuples, with the methods, properties, operators and `__new__` that their classes add."""

from __future__ import annotations

import inspect
from collections import namedtuple
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any

import numpy as np

from loopwright.frontend.containers.tuples import TupleType
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.scalars.arithmetic import REFLECTED, SPECIAL_NAMES
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.types import operations
from loopwright.frontend.types.crossing import receive
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.iteration import listed, unpacked
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.values import Constant, Item, NamedTuple, Tuple, is_declined
from loopwright.ir.core import Value
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Path, Step
from loopwright.runtime.classify import is_named_tuple

_FIELD: Any = type(vars(namedtuple("_Sample", "field"))["field"])


class NamedTupleType(TupleType, of=NamedTuple):
    @property
    def python_class(self) -> type:
        kind: type = self.label
        return kind

    def attribute(self, b: Emitter, item: NamedTuple, name: str) -> Item:
        found = inspect.getattr_static(self.label, name, None)
        if isinstance(found, _FIELD):
            _, (position, _) = found.__reduce__()
            return item.items[int(position)]
        if isinstance(found, property):
            getter = globals_of(b).attribute(b, _own(b, self.label, name), "fget")
            return operations.call(b, getter, [item], {})
        if found is None or hasattr(found, "__get__"):
            return super().attribute(b, item, name)
        return _of_class(b, self.label, name)

    def call_method(
        self, b: Emitter, item: Item, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if _is_written_out(self.label, name):
            return operations.call(b, _own(b, self.label, name), [item, *arguments], keywords)
        if name == "_replace" and not arguments and keywords.keys() <= set(self.label._fields):
            fields = dict(zip(self.label._fields, item.parts, strict=True)) | dict(keywords)
            return _made(b, self.label, list(fields.values()))
        if hasattr(tuple, name):
            return super().call_method(b, item, name, arguments, keywords)
        if isinstance(inspect.getattr_static(self.label, name, None), staticmethod | classmethod):
            return call_on_class(b, self.label, name, arguments, keywords)
        return operations.call(b, operations.attribute(b, item, name), arguments, keywords)

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        name = f"__{SPECIAL_NAMES['unary ' + op]}__"
        if _has_method(b, item, name):
            return self.call_method(b, item, name, [], {})
        return super().unary(b, op, item)

    def call(self, b: Emitter, item: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
        if _has_method(b, item, "__call__"):
            return self.call_method(b, item, "__call__", arguments, keywords)
        return super().call(b, item, arguments, keywords)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        """A tuple's own method counts as one of its class, so it comes before a reflected one."""
        direct, reflected = f"__{SPECIAL_NAMES[op]}__", f"__{REFLECTED[op]}__"
        tries = [(left, direct, right), (right, reflected, left)]
        kinds = type_of(left).python_class, type_of(right).python_class
        if _has_method(b, right, reflected) and issubclass(kinds[0], np.ndarray | np.generic):
            b.refuse(f"NumPy may or may not call `{reflected}` here", "convert with `float`")
        is_overridden = len({getattr(kind, reflected, None) for kind in kinds}) > 1
        is_derived = kinds[0] is not kinds[1] and issubclass(kinds[1], kinds[0])
        if is_derived and (is_overridden or op in COMPARISONS):
            tries.reverse()
        for owner, name, other in tries:
            if result := _by_method(b, owner, name, other):
                return result
            is_inherited = isinstance(owner, Tuple) and not _has_method(b, owner, name)
            if is_inherited and isinstance(other, Tuple) and hasattr(tuple, name):
                break
        if op == "!=" and any(_has_method(b, side, "__eq__") for side in (left, right)):
            b.refuse("`!=` on a class that defines `__eq__` alone", "write `not a == b`")
        return self.as_tuples(b, op, left, right)

    def in_place(self, b: Emitter, op: str, item: Item, operand: Item) -> Item | None:
        return _by_method(b, item, f"__i{SPECIAL_NAMES[op]}__", operand)


def _has_method(b: Emitter, owner: Item, name: str) -> bool:
    """The code assumes the answer, since a class may gain a method later."""
    if not isinstance(owner, NamedTuple):
        return False
    with suppress(LookupError):
        _of_class(b, owner.label, name)
    return _is_written_out(owner.label, name)


def _by_method(b: Emitter, owner: Item, name: str, operand: Item) -> Item | None:
    if not _has_method(b, owner, name):
        return None
    result = operations.call_method(b, owner, name, [operand], {})
    return None if is_declined(result) else result


def _is_written_out(kind: type, name: str) -> bool:
    """Whether this method is the user's, and not one that `namedtuple` made."""
    found = inspect.getattr_static(kind, name, None)
    function = getattr(found, "__func__", None) if name == "__new__" else found
    module = function.__globals__["__name__"] if isinstance(function, FunctionType) else ""
    return bool(module) and module != "collections" and not module.startswith("namedtuple_")


def _of_class(b: Emitter, kind: type, name: str) -> Item:
    outside = globals_of(b)
    return outside.look_up(b, kind, outside.path_to_class(kind), Step("attribute", name))


def _own(b: Emitter, kind: type, name: str) -> Constant:
    found = _of_class(b, kind, name)
    assert isinstance(found, Constant)
    return found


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
    new = _own(b, owner, "__new__")
    if _is_written_out(owner, "__new__"):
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
    found = inspect.getattr_static(kind, name, None)
    if not isinstance(found, classmethod):
        return operations.call(
            b, operations.attribute(b, Constant(kind), name), arguments, keywords
        )
    if found.__func__.__module__ == "collections" and len(arguments) == 1:
        count = len(kind._fields)
        return dispatch(
            b, lambda x: _made(b, kind, unpacked(b, x, count, "TypeError").items), *arguments
        )
    function = Constant(found.__func__, globals_of(b).pinned(found.__func__))
    return operations.call(b, function, [Constant(kind), *arguments], keywords)


@receive.register(boundary.Tuple)
def _receive(type_: boundary.Tuple, b: Emitter, values: Iterator[Value], path: Path | None) -> Item:
    paths = [path and (*path, Step("item", at)) for at in range(len(type_.items))]
    items = [receive(each, b, values, at) for each, at in zip(type_.items, paths, strict=True)]
    return Tuple(tuple(items)) if type_.kind is tuple else _made(b, type_.kind, items)
