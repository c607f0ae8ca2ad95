"""Chooses the implementation that an `@overload` gives for the types of a call's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from types import FunctionType

from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.values import Constant, Item
from loopwright.runtime.classes import is_compiled
from loopwright.runtime.expectations import is_builtin
from loopwright.stdlib.overloads import overloads_of
from loopwright.stdlib.types import interned


class _Chosen(dict[object, Constant | None]):
    """By function and signature, so that each chooser is asked once."""


def choose(
    b: Emitter, function: object, arguments: Sequence[Item], keywords: Keywords
) -> Constant | None:
    """The latest overload that accepts these types wins."""
    positional = [interned(type_of(item).describe()) for item in arguments]
    named = {name: interned(type_of(item).describe()) for name, item in keywords.items()}
    key = id(function), repr(positional), repr(named), *(t.python_class for t in positional)
    chosen = b.unit.table(_Chosen)
    if key not in chosen:
        suitable = (each for each in overloads_of(function) if each.may_take(len(arguments), named))
        offers = (each.chooser(*positional, **named) for each in suitable)
        found = next((offer for offer in offers if offer is not None), None)
        chosen[key] = None if found is None else _reached(b, found)
    return chosen[key]


def _reached(b: Emitter, implementation: object) -> Constant:
    if not (isinstance(implementation, FunctionType) or is_compiled(implementation)):
        cause = f"An overload gave a {type(implementation).__name__}"
        b.refuse(cause, "return a Python function from it, or `None` for types that it declines")
    path = None if is_builtin(implementation) else globals_of(b).pinned(implementation)
    return Constant(implementation, path)
