"""What a specialisation takes for granted about the objects around it, and whether it still may."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import FunctionType

import numpy as np

from loopwright.runtime.boundary import BoundaryType, Constant, Interface, Path, Step, Tuple
from loopwright.runtime.classify import Refusal, classify
from loopwright.runtime.paths import follow

_CODE = Step("attribute", "__code__")
_GONE = object()


def watch_code(interface: Interface, function: FunctionType) -> Interface:
    """`interface`, also assuming its constant arguments and the code of every function.

    A reloader such as IPython's redefines a function by replacing its code.
    """
    assumed = dict(_constants(interface.parameters)) | interface.assumed
    functions = [((), function), *assumed.items()]
    for path, value in functions:
        if isinstance(value, FunctionType) and not _is_numpy(value):
            assumed[(*path, _CODE)] = value.__code__
    return replace(interface, assumed=assumed)


def _constants(parameters: tuple[BoundaryType, ...]) -> Iterator[tuple[Path, object]]:
    pending: list[tuple[Path, BoundaryType]]
    pending = [((Step("argument", at),), type_) for at, type_ in enumerate(parameters)]
    for path, type_ in pending:
        if isinstance(type_, Tuple):
            pending += [((*path, Step("item", at)), item) for at, item in enumerate(type_.items)]
        elif isinstance(type_, Constant) and not is_value(type_.value):
            yield path, type_.value


def is_value(constant: object) -> bool:
    """Whether any equal object will do in place of this constant."""
    return constant is None or constant is ... or isinstance(constant, str | np.dtype)


def holds(interface: Interface, function: FunctionType, arguments: Sequence[object]) -> bool:
    """Whether code with this interface is right for a call whose arguments have its types."""
    if any(broken(interface, function, arguments)):
        return False
    try:
        inputs = interface.inputs.items()
        return all(classify(follow(function, path, arguments)) == type_ for path, type_ in inputs)
    except (LookupError, Refusal, OverflowError):
        return False


def broken(
    interface: Interface, function: FunctionType, arguments: Sequence[object]
) -> Iterator[tuple[Path, object, object]]:
    """Each assumed path that leads elsewhere now, with the old object and the new."""
    for path, old in interface.assumed.items():
        try:
            new = follow(function, path, arguments)
        except LookupError:
            new = _GONE
        if new is not old:
            yield path, old, new


def _is_numpy(function: FunctionType) -> bool:
    return str(function.__module__).partition(".")[0] == "numpy"
