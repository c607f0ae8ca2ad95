"""Which of the user's classes compiled code can take apart, and what their instances hold."""

from __future__ import annotations

import dataclasses
import inspect
import os
import sys
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any, TypeGuard

#: The flag of a class that was made at run time, as by a `class` statement.
HEAP_TYPE = 1 << 9
_LIBRARY = os.path.dirname(os.__file__)
#: A class that defines one of these makes instances or finds attributes in its own way.
_HOOKS = ("__new__", "__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__del__")
_OF_FROZEN_DATACLASS = ("__setattr__", "__delattr__")
_FOREIGN = frozenset({*sys.stdlib_module_names, "numpy", "scipy", "loopwright"} - {"__main__"})
_TUPLE_BASICS = (
    *("__init__", "__getattr__", "__getattribute__", "__getitem__", "__iter__", "__len__"),
    *("__bool__", "__contains__", "__reversed__", "__array__", "__array_ufunc__"),
)


def is_users(owner: object) -> bool:
    """Whether a class or a function is from outside the standard library, NumPy and SciPy.

    A script may have the name of one of their modules, but is not in their folders.
    """
    package = str(getattr(owner, "__module__", "")).partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None)
    is_script = package in sys.stdlib_module_names and file and not file.startswith(_LIBRARY)
    return package not in _FOREIGN or bool(is_script)


def is_generated(function: object) -> bool:
    """Whether `dataclass` or `namedtuple` wrote this method, and not a user's own `exec`."""
    if not isinstance(function, FunctionType):
        return False
    code: CodeType = inspect.unwrap(function).__code__
    is_theirs = code.co_qualname.startswith(("__create_fn__.", "<lambda>"))
    return is_theirs and code.co_filename == "<string>"


def is_plain_class(kind: object) -> TypeGuard[type]:
    """Whether its instances are made by `__init__`, and are no more than their attributes."""
    if not (isinstance(kind, type) and kind.__flags__ & HEAP_TYPE and is_users(kind)):
        return False
    hooks = ((name, vars(base).get(name)) for base in kind.__mro__[:-1] for name in _HOOKS)
    return type(kind).__call__ is type.__call__ and all(
        hook is None or (name in _OF_FROZEN_DATACLASS and is_generated(hook))
        for name, hook in hooks
    )


def is_named_tuple(kind: object) -> TypeGuard[type]:
    """Whether this is the class of a named tuple that is built, indexed and iterated as one."""
    if not (isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return False
    return all(getattr(kind, name, None) is getattr(tuple, name, None) for name in _TUPLE_BASICS)


def is_plain_tuple(value: object) -> TypeGuard[tuple[object, ...]]:
    return type(value) is tuple or is_named_tuple(type(value))


def is_compiled(value: object) -> bool:
    """Whether `value` is a function that `jit`, ours or Numba's, has decorated."""
    is_function = callable(value) and not isinstance(value, MethodType)
    return is_function and isinstance(getattr(value, "py_func", None), FunctionType)


def is_users_method(value: object) -> TypeGuard[MethodType]:
    """Whether this is a function of the user's that is bound to an object or to a class."""
    return isinstance(value, MethodType) and is_users(value.__func__)


def field_names(kind: type) -> list[str]:
    """The attributes that a dataclass declares; none for another class."""
    return (
        [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    )


def declared_names(kind: type) -> list[str]:
    """The names of a class's dataclass fields and slots."""
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    slots = [name for name, member in members if isinstance(member, MemberDescriptorType)]
    return [*field_names(kind), *slots]


def numbas_signatures(value: Any) -> list[Any]:
    """The signatures that Numba's decorator was given for this function; otherwise none."""
    is_numbas = is_compiled(value) and type(value).__module__.startswith("numba.")
    is_declared = is_numbas and not getattr(value, "_can_compile", True)
    return list(value.nopython_signatures) if is_declared else []
