"""Attributes and operators that go through the user's class, for whatever kind of instance."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType, MappingProxyType, MemberDescriptorType
from typing import Any

import numpy as np

from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.scalars.arithmetic import REFLECTED, SPECIAL_NAMES
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.types import iteration, operations
from loopwright.frontend.types.casts import as_int
from loopwright.frontend.types.emitter import Emitter, escaped
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Iteration, Keywords, Type, type_of
from loopwright.frontend.types.values import (
    NONE,
    Constant,
    Item,
    Partial,
    Scalar,
    Tuple,
    is_declined,
    is_none,
)
from loopwright.ir.core import Value
from loopwright.runtime.boundary import Step
from loopwright.runtime.classes import HEAP_TYPE, field_names, is_compiled, is_generated, is_users
from loopwright.runtime.paths import take
from loopwright.stdlib import hashing, iterators

_ORDERINGS = {f"__{SPECIAL_NAMES[symbol]}__": symbol for symbol in COMPARISONS}


def member(b: Emitter, kind: type, name: str) -> Item | None:
    """`kind.name`. The code assumes the answer, also if there is none."""
    outside = globals_of(b)
    try:
        return outside.look_up(b, kind, outside.path_to_class(kind), Step("attribute", name))
    except LookupError:
        return None


def function_of(b: Emitter, kind: type, name: str) -> Constant:
    found = member(b, kind, name)
    assert isinstance(found, Constant)
    return found


def is_written_out(kind: type, name: str) -> bool:
    """Whether this method is the user's or a dataclass's, and not a named tuple's or an enum's."""
    found = inspect.getattr_static(kind, name, None)
    function = getattr(found, "__func__", None) if name in ("__new__", "_missing_") else found
    if not isinstance(function, FunctionType):
        return is_compiled(function)
    if is_generated(function):
        return dataclasses.is_dataclass(kind)
    return is_users(function) or function.__module__ == "functools"


def has_method(b: Emitter, owner: Item, name: str) -> bool:
    kind = type_of(owner).python_class
    if not (kind.__flags__ & HEAP_TYPE and is_users(kind)):
        return False
    member(b, kind, name)
    return is_written_out(kind, name)


def call_member(
    b: Emitter,
    kind: type,
    name: str,
    arguments: Sequence[Item],
    keywords: Keywords = MappingProxyType({}),
) -> Item:
    """`kind.name(*arguments)`, for a method that `is_written_out`."""
    function = function_of(b, kind, name)
    if not is_generated(function.value):
        return operations.call(b, function, arguments, keywords)
    owner = next(base for base in kind.__mro__ if name in vars(base))
    if name == "__init__":
        _initialise(b, owner, function, arguments, keywords)
        return NONE
    if name not in _ORDERINGS:
        b.refuse(f"`{name}` of a dataclass is not supported", "write it out")

    def compared(left: Item, right: Item) -> Item:
        if type_of(left).python_class is not type_of(right).python_class:
            return Constant(NotImplemented)
        names = [each.name for each in dataclasses.fields(owner) if each.compare]
        return operations.binary(
            b, _ORDERINGS[name], *(values_of(b, x, names) for x in (left, right))
        )

    return dispatch(b, compared, *arguments)


def call_special(b: Emitter, owner: Item, name: str, *arguments: Item) -> Item | None:
    """Call a special method, or give `None` if the class of `owner` has none."""
    if not has_method(b, owner, name):
        return None
    return call_member(b, type_of(owner).python_class, name, [owner, *arguments])


def values_of(b: Emitter, owner: Item, names: Sequence[str]) -> Tuple:
    return Tuple(tuple(operations.attribute(b, owner, name) for name in names))


def _initialise(
    b: Emitter, kind: Any, function: Constant, arguments: Sequence[Item], keywords: Keywords
) -> None:
    """What the `__init__` of a dataclass does."""
    try:
        given = inspect.signature(function.value).bind(*arguments, **keywords).arguments
    except TypeError as error:
        b.fail("TypeError", escaped(f"{kind.__name__}() {error}"))
    instance, site, names, extra = arguments[0], b.node, field_names(kind), []
    for name, field in kind.__dataclass_fields__.items():
        b.node = site, name
        value = given.get(name) or _default(b, kind, function, field)
        if value and name in names:
            type_of(instance).initialise(b, instance, name, value)
        elif value and field._field_type.name == "_FIELD_INITVAR":
            extra.append(value)
    b.node = site
    if hasattr(kind, "__post_init__"):
        operations.call_method(b, instance, "__post_init__", extra, {})


def _default(b: Emitter, kind: type, function: Constant, field: Any) -> Item | None:
    outside, code = globals_of(b), function.value.__code__
    factory = field.default_factory
    wanted = field.default if factory is dataclasses.MISSING else factory
    if wanted is dataclasses.MISSING or field._field_type.name == "_FIELD_CLASSVAR":
        return None
    if field.init and wanted is not factory:
        return outside.look_up(b, function.value, function.path, Step("default", field.name))
    steps = (Step("closure", name) for name in code.co_freevars)
    step = next((each for each in steps if take(function.value, each) is wanted), None)
    if step is None:
        return member(b, kind, field.name)
    found = outside.look_up(b, function.value, function.path, step)
    return operations.call(b, found, [], {}) if wanted is factory else found


def inherited(b: Emitter, owner: Item, name: str, kind: type | None = None) -> Item | None:
    """`owner.name`, as its class, or else its base `kind`, gives it. `None` if that lacks it."""
    own = type_of(owner).python_class
    found = inspect.getattr_static(kind or own, name, None)
    item = member(b, kind or own, name)
    if item is None or isinstance(found, staticmethod) or not hasattr(type(found), "__get__"):
        return item
    if isinstance(found, property) and isinstance(item, Constant):
        return operations.call(b, globals_of(b).attribute(b, item, "fget"), [owner], {})
    if isinstance(found, classmethod) and isinstance(item, Partial):
        return Partial((item.items[0], Constant(own)))
    if not is_written_out(kind or own, name):
        b.refuse(f"`.{name}` of a {own.__name__} is not supported", "use a method or a property")
    return Partial((item, owner))


def set_property(b: Emitter, owner: Item, name: str, value: Item) -> bool:
    """Assign through a property, if the class has one of this name. Returns whether it has."""
    kind = type_of(owner).python_class
    found, item = inspect.getattr_static(kind, name, None), member(b, kind, name)
    if not hasattr(type(found), "__set__") or isinstance(found, MemberDescriptorType):
        return False
    if not (isinstance(found, property) and isinstance(item, Constant)):
        b.refuse(f"`.{name}` of a {kind.__name__} cannot be assigned", "use a property")
    if is_none(setter := globals_of(b).attribute(b, item, "fset")):
        b.fail("AttributeError", f"property '{name}' of '{kind.__name__}' object has no setter")
    operations.call(b, setter, [owner, value], {})
    return True


def call_on_base(
    b: Emitter,
    after: type,
    receiver: Item,
    name: str,
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    """`super(after, receiver).name(...)`."""
    order = type_of(receiver).python_class.__mro__
    if after not in order:
        b.refuse("`super` needs an instance here", "name the base class")
    for skipped in order[order.index(after) + 1 : -1]:
        member(b, skipped, name)
    base = next((each for each in order[order.index(after) + 1 :] if name in vars(each)), object)
    if base is object and name == "__init__" and not (arguments or keywords):
        return NONE
    if is_written_out(base, name):
        return call_member(b, base, name, [receiver, *arguments], keywords)
    if not (found := inherited(b, receiver, name, base)):
        b.fail("AttributeError", f"'super' object has no attribute '{name}'")
    return operations.call(b, found, arguments, keywords)


def by_operator(
    b: Emitter, op: str, left: Item, right: Item, otherwise: Callable[[], Item | None]
) -> Item | None:
    """Ask the methods of both operands in Python's order. One may decline, also at run time.

    A tuple's own method counts as one of its class, so it comes before a reflected one.
    """
    direct, reflected = f"__{SPECIAL_NAMES[op]}__", f"__{REFLECTED[op]}__"
    kinds = type_of(left).python_class, type_of(right).python_class
    if has_method(b, right, reflected) and issubclass(kinds[0], np.ndarray | np.generic):
        left = _reflected_operand(b, left, kinds[1], reflected)
    tries = [(left, direct, right), (right, reflected, left)]
    is_overridden = len({getattr(kind, reflected, None) for kind in kinds}) > 1
    is_derived = kinds[0] is not kinds[1] and issubclass(kinds[1], kinds[0])
    if is_derived and (is_overridden or op in COMPARISONS):
        tries.reverse()
    if kinds[0] is kinds[1] and op not in COMPARISONS:
        del tries[1]

    def from_try(at: int) -> Item:
        if at == len(tries):
            return otherwise() or Constant(NotImplemented)
        owner, name, other = tries[at]
        if result := _try_operator(b, owner, name, other):
            return dispatch(b, lambda x: from_try(at + 1) if is_declined(x) else x, result)
        is_settled = isinstance(owner, Tuple) and isinstance(other, Tuple) and hasattr(tuple, name)
        return from_try(len(tries) if is_settled else at + 1)

    result = from_try(0)
    return None if is_declined(result) else result


def _try_operator(b: Emitter, owner: Item, name: str, other: Item) -> Item | None:
    if name != "__ne__" or has_method(b, owner, name) or isinstance(owner, Tuple):
        return call_special(b, owner, name, other)
    equal = call_special(b, owner, "__eq__", other)
    return equal and dispatch(
        b, lambda x: x if is_declined(x) else operations.logical_not(b, x), equal
    )


def _reflected_operand(b: Emitter, number: Item, kind: type, method: str) -> Item:
    """The operand that NumPy's scalar passes to a reflected method: mostly a Python number."""
    if getattr(kind, "__array_ufunc__", True) is None:
        return number
    is_like_array = any(name.startswith("__array") or name == "__getitem__" for name in dir(kind))
    if is_like_array or not isinstance(number, Scalar):
        b.refuse(f"NumPy may or may not call `{method}` here", "convert with `float`")
    return operations.call_method(b, number, "item", [], {})


class ClassType(Type):
    """The operations that a class may define by special methods. Others are the next base's."""

    def call(self, b: Emitter, item: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
        if not has_method(b, item, "__call__"):
            return super().call(b, item, arguments, keywords)
        return call_member(b, self.python_class, "__call__", [item, *arguments], keywords)

    def subscript(self, b: Emitter, item: Item, key: Item) -> Item:
        return call_special(b, item, "__getitem__", key) or super().subscript(b, item, key)

    def store(self, b: Emitter, item: Item, key: Item, value: Item) -> None:
        if not call_special(b, item, "__setitem__", key, value):
            super().store(b, item, key, value)

    def delete(self, b: Emitter, item: Item, key: Item) -> None:
        if not call_special(b, item, "__delitem__", key):
            super().delete(b, item, key)

    def length(self, b: Emitter, item: Item) -> Item:
        if not (result := call_special(b, item, "__len__")):
            return super().length(b, item)
        count = as_int(b, result)
        is_valid = b.compare("sge", b.single(count), 0)
        b.check(is_valid, "ValueError", "__len__() should return >= 0")
        return count

    def source(self, b: Emitter, item: Item) -> Item:
        if not (result := call_special(b, item, "__iter__")):
            self._require_no_subscripts(b, item)
            return item

        def stepped(x: Item) -> Item:
            is_own = has_method(b, x, "__next__")
            return b.inline(iterators.by_next, x) if is_own else iteration.source(b, x)

        return dispatch(b, stepped, result)

    def iterate(self, b: Emitter, item: Item) -> Iteration:
        source = self.source(b, item)
        return super().iterate(b, item) if source is item else iteration.iterate(b, source)

    def iterate_backwards(self, b: Emitter, item: Item) -> Iteration:
        self._require_no_subscripts(b, item)
        return super().iterate_backwards(b, item)

    def _require_no_subscripts(self, b: Emitter, item: Item) -> None:
        if has_method(b, item, "__getitem__"):
            b.refuse("A loop by `__getitem__` is not supported", "give the class an `__iter__`")

    def contains(self, b: Emitter, item: Item, wanted: Item) -> Item | None:
        result = call_special(b, item, "__contains__", wanted)
        return Scalar.of(bool, operations.truth(b, result)) if result else None

    def truth(self, b: Emitter, item: Any) -> Value:
        result = call_special(b, item, "__bool__")
        result = result or (self.length(b, item) if has_method(b, item, "__len__") else None)
        return operations.truth(b, result) if result else super().truth(b, item)

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        name = f"__{SPECIAL_NAMES['unary ' + op]}__"
        return call_special(b, item, name) or super().unary(b, op, item)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        return by_operator(b, op, left, right, partial(self.by_default, b, op, left, right))

    def by_default(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        """The operator, where no method of the user's takes it."""
        return None

    def in_place(self, b: Emitter, op: str, item: Item, operand: Item) -> Item | None:
        result = call_special(b, item, f"__i{SPECIAL_NAMES[op]}__", operand)
        plainly = partial(operations.binary, b, op, item, operand)
        return result and dispatch(b, lambda x: plainly() if is_declined(x) else x, result)

    def hashed(self, b: Emitter, item: Any, of_part: Item) -> Item:
        kind: Any = self.python_class
        if not has_method(b, item, "__hash__"):
            return super().hashed(b, item, of_part)
        if not is_generated(kind.__hash__):
            return b.inline(hashing.of_result, call_member(b, kind, "__hash__", [item]))
        fields = dataclasses.fields(kind)
        names = [x.name for x in fields if (x.compare if x.hash is None else x.hash)]
        return operations.call(b, of_part, [values_of(b, item, names)], {})
