"""Calls of Python objects by their handles, for the models that convert through them."""

from __future__ import annotations

from loopwright.stdlib.intrinsics import box, external, seldom


def checked(handle: int) -> int:
    """The result of a function that gives 0 when it fails."""
    if seldom(not handle):
        raise MemoryError
    return handle


def release(handle: int) -> None:
    external("Py_DecRef", handle)


def attribute(owner: int, name: str) -> int:
    """A new reference to an attribute of `owner`."""
    key = box(name)
    result = external("PyObject_GetAttr", owner, key)
    release(key)
    return checked(result)


def call(function: int, *arguments: object) -> int:
    """A new reference to the result. The one to `function` is used up."""
    packed = checked(box(arguments))
    result = external("PyObject_CallObject", function, packed)
    release(packed)
    release(function)
    return checked(result)
