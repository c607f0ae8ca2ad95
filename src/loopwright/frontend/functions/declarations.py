"""The rules for declared types, for kernels of single elements, and for the thread count."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from loopwright.frontend.arrays import lazy
from loopwright.frontend.interop.rules import with_arrays
from loopwright.frontend.types import casts, operations
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords, type_name, type_of
from loopwright.frontend.types.table import implements
from loopwright.frontend.types.values import FALSE, Constant, Item, Scalar, Tuple, is_array
from loopwright.runtime import boundary, threads
from loopwright.stdlib import declarations, kernels, types


def value_of(item: Item) -> Any:
    """The object that an item of constants stands for. Raises `LookupError` for any other."""
    if isinstance(item, Constant):
        return item.value
    if isinstance(item, Scalar) and item.constant is not None:
        return item.constant
    if isinstance(item, Tuple):
        return tuple(map(value_of, item.items))
    raise LookupError(item)


def item_of(value: object) -> Item:
    return Tuple(tuple(map(item_of, value))) if isinstance(value, tuple) else Constant(value)


def new_type(b: Emitter, kind: type, arguments: Sequence[Item], keywords: Keywords) -> Item:
    """Such as `types.UniTuple(int64, 2)`, for a typed container."""
    try:
        named = {name: value_of(item) for name, item in keywords.items()}
        return Constant(kind(*map(value_of, arguments), **named))
    except (LookupError, TypeError):
        b.refuse(f"This `{kind.__name__}` is not made of constants", "define it as a global")


@implements(types.cast)
def cast(b: Emitter, number: Item, dtype: Constant, /) -> Item:
    kind = np.dtype(dtype.value).type
    if not isinstance(number, Scalar):
        return operations.call(b, Constant(kind), [number], {})
    if category(number.kind) == "c" and category(kind) in "iuf":
        b.fail("TypeError", f"cannot convert a complex number to {dtype.value}")
    return casts.cast(b, number, kind)


@implements(declarations.converted)
def _converted(b: Emitter, value: Item, declared: Item, by_python: Scalar = FALSE, /) -> Item:
    if isinstance(value, Tuple) and isinstance(declared, Tuple):
        if len(value.items) != len(declared.items):
            return value
        items = [
            dispatch(b, lambda x, each=each: _converted(b, x, each, by_python), item)
            for item, each in zip(value.items, declared.items, strict=True)
        ]
        return replace(value, items=tuple(items))
    if not (isinstance(value, Scalar) and declarations.is_number(name := value_of(declared))):
        return value
    holder = declarations.holder(name, by_python.constant)
    if value.kind is holder and np.dtype(holder) == name and not value.is_long:
        return value
    number = cast(b, value, Constant(name))
    assert isinstance(number, Scalar)
    return casts.cast(b, number, holder)


@implements(declarations.chosen)
def _chosen(b: Emitter, rows: Item, /, *values: Item) -> Item:
    return item_of(declarations.best(value_of(rows), [type_of(x).describe() for x in values]))


@implements(declarations.loop_for)
def _loop_for(b: Emitter, rows: Item, /, *values: Item) -> Item:
    operands: list[Any] = [_operand(b, value) for value in values]
    given = [x.kind if isinstance(x, Scalar) else x.dtype.type for x in operands]
    try:
        return item_of(declarations.first_safe(value_of(rows), given))
    except TypeError as error:
        b.fail("TypeError", str(error))


def _operand(b: Emitter, item: Item) -> Item:
    item = with_arrays(b, item)
    if not (isinstance(item, Scalar) or is_array(item)):
        b.refuse(f"A vectorized function cannot take a {type_name(item)}", "pass an array")
    return item


def _some(b: Emitter, kind: type) -> Scalar:
    """A number of which only the type matters."""
    return casts.cast(b, Scalar.of(bool, b.boolean(False)), kind)


def _dtype_of_call(b: Emitter, kernel: Item, arguments: Sequence[Item]) -> np.dtype[Any]:
    result = b.unit.outline(b, kernel, arguments).result
    kinds = [member.python_class for member in getattr(result, "members", [result])]
    for kind in kinds:
        if not issubclass(kind, int | float | complex | np.number | np.bool_):
            b.refuse(f"The kernel may return a {kind.__name__}", "return a number on every path")
    return np.result_type(*kinds)


@implements(kernels.mapped)
def _mapped(b: Emitter, kernel: Item, loop: Item, /, *given: Item) -> Item:
    operands: list[Any] = [_operand(b, item) for item in given]
    kinds = [(np.dtype(x.kind) if isinstance(x, Scalar) else x.dtype).type for x in operands]
    dtype = _dtype_of_call(b, kernel, [loop, *(_some(b, kind) for kind in kinds)])
    to_dtype: Callable[..., Item] = lambda x: casts.cast(b, x, dtype.type)  # noqa: E731

    def take(x: Scalar, kind: type) -> Scalar:
        """A signature converts an `int` of any size. Without one, it must fit."""
        return x if x.is_long and isinstance(loop, Tuple) else casts.operand(b, x, kind)

    def element(*numbers: Scalar) -> Scalar:
        taken = [take(x, kind) for x, kind in zip(numbers, kinds, strict=True)]
        result = dispatch(b, to_dtype, operations.call(b, kernel, [loop, *taken], {}))
        assert isinstance(result, Scalar)
        return result

    # The kernel may raise or print, so it runs here and once.
    return b.force(lazy.or_scalar(lazy.mapped(b, element, operands, dtype)))


@implements(kernels.result_dtype)
def _result_dtype(b: Emitter, kernel: Item, ranges: Tuple, /, *arguments: Item) -> Item:
    index = Tuple(tuple(_some(b, int) for _ in ranges.items))
    return Constant(_dtype_of_call(b, kernel, [index, *arguments]))


@implements(threads.thread_count)
def _thread_count(b: Emitter, /) -> Item:
    return call_python(b, threads.thread_count, [], {}, boundary.Scalar(int), fresh=True)


@implements(threads.set_thread_count)
def _set_thread_count(b: Emitter, count: Item, /) -> Item:
    return call_python(b, threads.set_thread_count, [count], {})
