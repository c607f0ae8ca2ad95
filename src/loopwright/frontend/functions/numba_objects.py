"""Calls of Numba's own objects, in code that still imports it. They are known by their names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from loopwright.frontend.functions.declarations import item_of
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types import operations
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords
from loopwright.frontend.types.values import NONE, Constant, Item, Scalar, is_number
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Step
from loopwright.runtime.classes import numbas_signatures
from loopwright.stdlib import declarations, hints, kernels, typed, types

_EQUIVALENTS: dict[str, Any] = {
    "prange": range,
    "pndindex": np.ndindex,
    "literally": hints.literally,
    "literal_unroll": hints.literal_unroll,
    "get_thread_id": hints.get_thread_id,
    "List": typed.List,
    "Dict": typed.Dict,
    "Set": typed.Set,
    **{
        name: getattr(types, name)
        for name in ("Tuple", "UniTuple", "ListType", "DictType", "Array")
    },
}
_NUMBERS = ("Boolean", "Integer", "Float", "Complex")


def _name(value: object) -> str:
    """That of a function or a class of Numba's, and else nothing."""
    is_numbas = str(getattr(value, "__module__", "")).startswith("numba.")
    return str(getattr(value, "__qualname__", "")) if is_numbas else ""


def equivalent(known: Constant) -> Constant:
    """Ours, if this is a function or a class of Numba's that has one."""
    ours = _EQUIVALENTS.get(_name(known.value))
    return known if ours is None else Constant(ours)


def number_type(b: Emitter, known: Constant) -> types.Scalar | None:
    """Ours, if this is one of Numba's types of numbers."""
    if _name(type(known.value)) not in _NUMBERS:
        return None
    return types.number(np.dtype(_attribute(b, known, "name").value).type)


def is_callable(instance: object) -> bool:
    """Whether `call` knows it, so that its class need not be compiled."""
    is_numbas = _name(type(instance)) in (*_NUMBERS, "DUFunc", "_Intrinsic")
    return is_numbas or isinstance(instance, types.WrapperAddressProtocol)


def call(
    b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords
) -> Item | None:
    """The result, unless the call needs nothing more than any other does."""
    function, kind = callee.value, _name(type(callee.value))
    if _name(function) == "get_num_threads":
        return call_python(b, function, arguments, keywords, boundary.Scalar(int), fresh=True)
    if _name(function) == "set_num_threads":
        return call_python(b, function, arguments, keywords)
    if isinstance(function, types.WrapperAddressProtocol):
        return operations.call(b, _attribute(b, callee, "c_function"), arguments, keywords)
    if kind == "_Intrinsic":
        b.refuse(*hints.Intrinsic(function).refusal)
    if (number := number_type(b, callee)) and len(arguments) == 1 and is_number(arguments[0]):
        maker = bool if isinstance(number, types.Boolean) else number.dtype.type
        return operations.call(b, Constant(maker), arguments, keywords)
    if kind == "DUFunc":
        if keywords or len(arguments) != function.nin:
            b.refuse(f"`{function.__name__}` can only be given its inputs", "assign its result")
        kernel = _attribute(b, _attribute(b, callee, "_dispatcher"), "py_func")
        return b.inline(kernels.vectorized, kernel, _loops(b, callee), *arguments)
    return _with_signatures(b, callee, arguments, keywords)


def _with_signatures(
    b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords
) -> Item | None:
    """Numba's function converts its arguments and its result, so the call of its source must."""
    signatures = numbas_signatures(callee.value)
    declared = ((*each.args, each.return_type) for each in signatures)
    rows = tuple(tuple(map(declarations.declared_by, each)) for each in declared)
    if not declarations.converts(rows):
        return None
    source = _attribute(b, callee, "py_func")
    names = source.value.__code__.co_varnames[len(arguments) : len(rows[0]) - 1]
    if set(names) != set(keywords):
        b.refuse(f"`{callee.value.__name__}` has a signature", "pass each of its arguments")
    by_python = Scalar.literal(declarations.suits_python(rows))
    given = [*arguments, *(keywords[name] for name in names)]
    return b.inline(kernels.with_signatures, source, item_of(rows), by_python, *given)


def _attribute(b: Emitter, owner: Constant, name: str) -> Constant:
    """It is looked up again by each call, and is part of the cache's key."""
    found = globals_of(b).look_up(b, owner.value, owner.path, Step("attribute", name))
    if not isinstance(found, Constant):
        b.refuse("This object of Numba's differs from call to call", "make it a global")
    return found


def _loops(b: Emitter, ufunc: Constant) -> Item:
    """The dtypes of each of its signatures, or `None` if it takes any types."""
    globals_of(b).look_up(b, ufunc.value, ufunc.path, Step("attribute", "_frozen"))
    if not ufunc.value._frozen:
        return NONE
    codes = (each.replace("->", "") for each in _attribute(b, ufunc, "ufunc").value.types)
    return item_of(tuple(tuple(np.dtype(code).name for code in each) for each in codes))
