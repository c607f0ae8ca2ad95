"""Calls across a C prototype: of ctypes functions, and of functions that `cfunc` has made."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from loopwright.frontend.functions.pointers import address_of, at_address, dtype_at
from loopwright.frontend.interop.globals import globals_of
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category, part_type
from loopwright.frontend.types.merging import choose, dispatch, dispatch_call
from loopwright.frontend.types.protocol import Keywords, type_name
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import NONE, Constant, Item, Scalar, Tuple, is_array
from loopwright.ir.core import Value
from loopwright.ir.dialects import raw
from loopwright.ir.types import INDEX
from loopwright.runtime import boundary
from loopwright.runtime.boundary import Callout, Step
from loopwright.stdlib import pointers

#: The flags of a ctypes function that is called with no more ado, unlike one of `pythonapi`.
_PLAIN = ctypes.CFUNCTYPE(None)._flags_


def has_prototype(function: object) -> bool:
    return isinstance(function, ctypes._CFuncPtr | pointers.Callback)  # type: ignore[attr-defined]


def call(b: Emitter, callee: Constant, arguments: Sequence[Item], keywords: Keywords) -> Item:
    if keywords:
        b.refuse("A C function takes no keywords", "pass the arguments by position")
    callee = Constant(callee.value, callee.path or globals_of(b).pinned(callee.value))
    make = _call_back if isinstance(callee.value, pointers.Callback) else _call_c
    return dispatch_call(b, lambda items, _: make(b, callee, items), arguments, {})


def _call_back(b: Emitter, callee: Constant, arguments: Sequence[Item]) -> Item:
    """Its Python function is compiled in, like any helper."""
    restype, argtypes = _prototype(b, callee)
    if len(arguments) != len(argtypes):
        b.fail("TypeError", pointers.count_mismatch(len(argtypes), len(arguments)))
    function = globals_of(b).attribute(b, callee, "py_func")
    result = operations.call(b, function, [*map(partial(_from_c, b), argtypes, arguments)], {})
    return dispatch(b, partial(_from_c, b, restype), result)


def _call_c(b: Emitter, callee: Constant, arguments: Sequence[Item]) -> Item:
    """The function has a place among the call-outs, where the code finds its address."""
    function, (restype, argtypes) = callee.value, _prototype(b, callee)
    if function._flags_ != _PLAIN or _assumed(b, callee, "errcheck") is not None:
        cause = "A C function with `errcheck`, `use_errno` or the GIL is not supported"
        b.refuse(cause, "load it with a plain `ctypes.CDLL`")
    if len(arguments) != len(argtypes):
        b.refuse("The arguments differ in number from `argtypes`", "pass one for each type")
    if not function:
        b.refuse("This C function is a null pointer", "give it an address")
    callout = Callout(function, (), (), boundary.Constant(None))
    if callout not in b.unit.callouts:
        b.unit.callouts.append(callout)
    operands = [*map(partial(_operand, b), argtypes, arguments)]
    kind = restype and pointers.machine_kind(restype)
    types = [] if kind is None else [part_type(kind) if category(kind) == "f" else INDEX]
    op = b.insert(raw.ForeignOp(operands, types, {"callout": b.unit.callouts.index(callout)}))
    b.writes += 1
    return NONE if restype is None else _returned(b, restype, op.result)


def _prototype(b: Emitter, callee: Constant) -> tuple[Any, Sequence[Any]]:
    restype, argtypes = (_assumed(b, callee, name) for name in ("restype", "argtypes"))
    if argtypes is None:
        b.refuse("This C function has no `argtypes`", "set them, and its `restype`")
    for ctype in argtypes if restype is None else (*argtypes, restype):
        if not pointers.is_supported(ctype):
            cause = f"The C type `{getattr(ctype, '__name__', ctype)}` is not supported"
            b.refuse(cause, "use numbers, pointers to them, and `c_void_p`")
    return restype, argtypes


def _assumed(b: Emitter, callee: Constant, name: str) -> Any:
    assert callee.path is not None
    value = globals_of(b).assumed[*callee.path, Step("attribute", name)] = getattr(
        callee.value, name
    )
    return value


def _operand(b: Emitter, ctype: Any, item: Item) -> Value:
    """An integer fills a word. An array stands for its address, and so stays alive."""
    if pointers.is_address(ctype):
        address = _checked_address(b, ctype, item)
        return address.op.operands[0] if isinstance(address.op, raw.ExposeOp) else address
    kind = pointers.machine_kind(ctype)
    if category(kind) in "iu" and not casts.is_index(item):
        b.refuse(f"A {type_name(item)} is passed for a C integer", "convert it with `int`")
    number = _number(b, ctype, item)
    return b.single(number if category(kind) == "f" else casts.cast(b, number, np.int64))


def _returned(b: Emitter, ctype: Any, value: Value) -> Item:
    """Only as many bits of an integer count as its type has."""
    if ctype is ctypes.c_void_p:
        return choose(b, b.compare("eq", value, 0), lambda: NONE, lambda: Scalar.of(int, value))
    if pointers.is_address(ctype):
        return at_address(ctype, value)
    kind = pointers.machine_kind(ctype)
    number = Scalar.of(kind if category(kind) == "f" else int, value)
    narrow = casts.cast(b, number, np.uint8 if kind is np.bool_ else kind)
    return casts.cast(b, narrow, pointers.python_kind(kind))


def _checked_address(b: Emitter, ctype: Any, item: Item) -> Value:
    wanted, given = pointers.pointee(ctype), dtype_at(item)
    if wanted is not None and given is not None and wanted != given:
        b.refuse(f"A pointer to {given} is passed for one to {wanted}", "convert the array")
    return address_of(b, item)


def _number(b: Emitter, ctype: Any, item: Item) -> Scalar:
    if pointers.is_address(ctype):
        return casts.cast(b, Scalar.of(int, _checked_address(b, ctype, item)), np.int64)
    if not isinstance(item, Scalar) or category(item.kind) == "c":
        b.fail("TypeError", f"a {type_name(item)} cannot be converted to {ctype.__name__}")
    return casts.cast(b, item, pointers.machine_kind(ctype))


def _from_c(b: Emitter, ctype: Any, item: Item) -> Item:
    if ctype is None:
        return NONE
    if not pointers.is_address(ctype):
        return casts.cast(b, _number(b, ctype, item), pointers.parameter_kind(ctype))
    return item if is_array(item) else at_address(ctype, _checked_address(b, ctype, item))


@implements(pointers.from_c)
def _all_from_c(b: Emitter, argtypes: Tuple, arguments: Tuple, /) -> Item:
    types = [each.value for each in argtypes.items if isinstance(each, Constant)]
    return Tuple(tuple(map(partial(_from_c, b), types, arguments.items)))


@implements(pointers.to_c)
def _to_c(b: Emitter, ctype: Constant, item: Item, /) -> Item:
    return NONE if ctype.value is None else _number(b, ctype.value, item)
