"""How the attributes of an instance are read from its Python twin, and written to it."""

from __future__ import annotations

from types import MethodType
from typing import Any

from loopwright.stdlib import cpython
from loopwright.stdlib.intrinsics import box, external, external_status, peek, unbox

#: Where an object has its class, and a bound method its function.
_CLASS, _FUNCTION = object.__basicsize__ - 8, object.__basicsize__


def own_attribute(source: int, name: str, is_inherited: bool) -> int:
    """A new reference; 0 if there is no such attribute, or only that of the class."""
    key = box(name)
    found = external("PyObject_GenericGetAttr", source, key)
    if found and is_inherited:
        shared = external("PyObject_GetAttr", peek(int, source, _CLASS), key)
        if _unbound(found) == _unbound(shared):
            cpython.release(found)
            found = 0
        cpython.release(shared)
    cpython.release(key)
    if not found:
        external("PyErr_Clear")
    return found


def _unbound(handle: int) -> int:
    cpython.release(method := box(MethodType))
    is_method = handle and peek(int, handle, _CLASS) == method
    return peek(int, handle, _FUNCTION) if is_method else handle


def taken(type_: object, handle: int) -> tuple[bool, Any]:
    """As `unbox`. The reference is used up."""
    result = unbox(type_, handle)
    cpython.release(handle)
    return result


def create(kind: type) -> int:
    return cpython.call(box(allocate), kind)


def allocate(kind: type) -> object:
    return object.__new__(kind)


def assign(target: int, name: str, value: object) -> None:
    key, handle = box(name), cpython.checked(box(value))
    status = external_status("PyObject_GenericSetAttr", target, key, handle)
    cpython.release(key)
    cpython.release(handle)
    cpython.checked(status + 1)
