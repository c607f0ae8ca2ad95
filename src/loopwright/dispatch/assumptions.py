"""What a specialisation takes for granted about the objects around it, and whether it still may."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType, MethodType

from loopwright.dispatch.fingerprints import is_value, of_value
from loopwright.runtime.boundary import Interface, Path, Step
from loopwright.runtime.classify import Refusal, classify_input
from loopwright.runtime.expectations import is_builtin
from loopwright.runtime.paths import follow

_CODE = Step("attribute", "__code__")


def watch_code(interface: Interface, function: FunctionType) -> Interface:
    """`interface`, also assuming the code of every function.

    A reloader such as IPython's redefines a function by replacing its code.
    """
    assumed = dict(interface.assumed)
    functions = [((), function), *assumed.items()]
    for path, value in functions:
        if isinstance(value, FunctionType) and not is_builtin(value):
            assumed[(*path, _CODE)] = value.__code__
    return replace(interface, assumed=assumed)


def holds(interface: Interface, function: FunctionType, arguments: Sequence[object]) -> bool:
    """Whether every path leads to the same object as it did, or to an input of the same type."""

    def found(path: Path) -> object:
        return follow(function, path, arguments)

    try:
        return all(is_same(found(path), old) for path, old in interface.assumed.items()) and all(
            classify_input(found(path)) == type_ for path, type_ in interface.inputs.items()
        )
    except (Refusal, OverflowError):
        return False


def is_same(new: object, old: object) -> bool:
    """A number or a string counts by its value, since an attribute may make a new one each time."""
    if type(new) is not type(old):
        return False
    if isinstance(new, MethodType):
        return new == old
    return new is old or (is_value(new) and of_value(new) == of_value(old))
