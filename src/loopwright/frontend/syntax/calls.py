"""Calls: a rule from the table, a Python function to translate, or a call-out to Python."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType

import numpy as np

from loopwright.frontend.arrays import ufuncs
from loopwright.frontend.interop import callouts
from loopwright.frontend.syntax import attributes
from loopwright.frontend.syntax.frames import LocalFunction
from loopwright.frontend.syntax.refusals import refuse_list, require_storable
from loopwright.frontend.syntax.rules import FUNCTIONS, METHODS
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.table import NotNative, Row
from loopwright.frontend.types.values import (
    Constant,
    Item,
    Scalar,
    Tuple,
    is_array,
    is_number,
    type_name,
)
from loopwright.runtime.callbacks import call_method as python_method
from loopwright.runtime.classify import is_compiled
from loopwright.stdlib import integers

Keywords = Mapping[str, Item]
_NUMBER_METHODS: dict[str, Callable[..., object]] = {
    "bit_length": integers.bit_length,
    "bit_count": integers.bit_count,
    "is_integer": integers.is_integer,
    "conjugate": integers.conjugate,
}


def call(b: Emitter, callee: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
    return dispatch(b, lambda one: _call(b, one, arguments, keywords), callee)


def _is_numbas_prange(value: object) -> bool:
    return (
        isinstance(value, type)
        and value.__name__ == "prange"
        and value.__module__.startswith("numba.")
    )


def _call(b: Emitter, callee: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
    if not isinstance(callee, Constant) or callee.value is None:
        b.fail("TypeError", f"'{type_name(callee)}' object is not callable")
    function = range if _is_numbas_prange(callee.value) else callee.value
    if id(function) in FUNCTIONS:
        return _by_row(b, FUNCTIONS[id(function)], function, (), arguments, keywords)
    if isinstance(function, np.ufunc):
        row = Row(lambda b, *items, **named: ufuncs.call(b, function, *items, **named), mixed=True)
        return _by_row(b, row, function, (), arguments, keywords)
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
        return _named_tuple(b, function, arguments, keywords)
    if callouts.is_foreign(function):
        return _each(b, lambda a, k: callouts.call_out(b, function, a, k), arguments, keywords)
    if isinstance(function, FunctionType | LocalFunction) or is_compiled(function):
        for item in (*arguments, *keywords.values()) if callee.path is not None else ():
            require_storable(b, item)
        return b.unit.call(b, callee, arguments, keywords)
    if function is list:
        refuse_list(b)
    b.refuse(
        f"`{getattr(function, '__name__', type_name(callee))}` cannot be called in compiled code",
        "call it outside the compiled function, and pass in the numbers or arrays that it gives",
    )


def call_method(
    b: Emitter, receiver: Item, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    def one(owner: Item) -> Item:
        if isinstance(owner, Constant) and isinstance(owner.value, np.ufunc):
            return _ufunc_method(b, owner, name, arguments, keywords)
        if isinstance(owner, Constant) and owner.value is not None and type(owner.value) is not str:
            return call(b, attributes.read(b, owner, name), arguments, keywords)
        if isinstance(owner, Tuple) and owner.kind is list:
            refuse_list(b)
        kind = owner.kind if isinstance(owner, Scalar) else np.ndarray
        if not (is_array(owner) or isinstance(owner, Scalar)) or not hasattr(kind, name):
            attributes.missing(b, owner, name)
        if name in _NUMBER_METHODS and is_number(owner) and not arguments:
            return b.inline(_NUMBER_METHODS[name], owner)
        prefix, given = [Constant(name)], [owner, *arguments]
        if name in METHODS:
            return _by_row(b, METHODS[name], python_method, prefix, given, keywords)
        return callouts.call_out(b, python_method, [*prefix, *given], keywords)

    return dispatch(b, one, receiver)


def _ufunc_method(
    b: Emitter, ufunc: Constant, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    if name == "outer" and len(arguments) == 2 and not keywords:
        return dispatch(b, lambda x, y: ufuncs.outer(b, ufunc.value, x, y), *arguments)
    given = [Constant(name), ufunc, *arguments]
    return _each(b, lambda a, k: callouts.call_out(b, python_method, a, k), given, keywords)


def _each(
    b: Emitter,
    function: Callable[[Sequence[Item], Keywords], Item],
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    def one(*items: Item) -> Item:
        count = len(arguments)
        return function(items[:count], dict(zip(keywords, items[count:], strict=True)))

    return dispatch(b, one, *arguments, *keywords.values())


def _by_row(
    b: Emitter,
    row: Row,
    function: Callable[..., object],
    prefix: Sequence[Item],
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    """What the rule does not cover is left to `function(*prefix, *arguments, **keywords)`."""

    def in_python(items: Sequence[Item], named: Keywords) -> Item:
        return callouts.call_out(b, function, [*prefix, *items], named)

    def natively(items: Sequence[Item], named: Keywords) -> Item:
        try:
            return row.rule(b, *items, **named)
        except NotNative:
            return _each(b, in_python, items, named)

    try:
        row.signature.bind(b, *arguments, **keywords)
    except TypeError:
        return _each(b, in_python, arguments, keywords)
    takes_mixed = row.mixed and all(is_number(x) or not hasattr(x, "members") for x in arguments)
    return natively(arguments, keywords) if takes_mixed else _each(b, natively, arguments, keywords)


def _named_tuple(b: Emitter, kind: type, arguments: Sequence[Item], keywords: Keywords) -> Item:
    fields = operator.attrgetter("_fields")(kind)
    given = dict(zip(fields, arguments, strict=False)) | dict(keywords)
    if len(arguments) + len(keywords) != len(fields) or set(given) != set(fields):
        b.refuse(f"`{kind.__name__}` needs all its fields here", f"give {', '.join(fields)}")
    return Tuple(tuple(b.force(given[name]) for name in fields), kind)
