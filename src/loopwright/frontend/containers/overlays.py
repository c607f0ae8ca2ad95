"""What structured arrays and times share: NumPy's handling of shapes, done on their bits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from loopwright.frontend.arrays.arguments import dtype_spelling
from loopwright.frontend.interop.rules import apply_rule
from loopwright.frontend.types import operations
from loopwright.frontend.types.aggregates import AggregateType
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import is_overlaid
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.values import (
    Constant,
    FixedSequence,
    Item,
    Overlay,
    Records,
    Scalar,
    Times,
    Tuple,
)
from loopwright.ir.core import Value
from loopwright.runtime.callbacks import call_method
from loopwright.stdlib import types

_NEW = (np.zeros, np.empty)
_LIKE = (np.zeros_like, np.empty_like, np.copy)
#: The functions and methods that Python may call on them: their result rules hold for any dtype.
IN_PYTHON = frozenset(
    {"reshape", "ravel", "flatten", "transpose", "flip", "roll", "repeat", "tile", "take", "full"}
    | {"concatenate", "hstack", "vstack", "stack", "append", "delete", "array", "tobytes", "view"}
    | {"sort", "argsort", "unique", "argmin", "argmax", "cumsum", "fill", "ascontiguousarray"}
    | {"minimum", "maximum", "fmin", "fmax", "sign"}
)
_SPELLINGS = (str, np.dtype, types.Record)
_BYTE = np.dtype(np.uint8)


def refuse(b: Emitter, what: str, dtype: np.dtype[Any]) -> NoReturn:
    rewrite = "do this in the caller, and pass the result"
    b.refuse(f"{what} is not supported for the dtype {dtype}", rewrite)


class OverlayType(AggregateType):
    def rewrapped(self, item: Overlay, bits: Item) -> Overlay:
        return replace(item, items=(bits,))

    def attribute(self, b: Emitter, item: Overlay, name: str) -> Item:
        if name == "dtype":
            return Constant(self.label)
        if name == "itemsize":
            return Scalar.literal(self.label.itemsize)
        return super().attribute(b, item, name)

    def call_method(
        self, b: Emitter, item: Overlay, name: str, arguments: Sequence[Item], keywords: Keywords
    ) -> Item:
        if name == "copy" and not (arguments or keywords) and len(item.items) == 1:
            return self.rewrapped(item, operations.call_method(b, item.items[0], name, [], {}))
        if name in IN_PYTHON and self.python_class is np.ndarray:
            return apply_rule(b, None, call_method, [Constant(name), item, *arguments], keywords)
        return super().call_method(b, item, name, arguments, keywords)

    def as_array(self, b: Emitter, item: Item, dtype: np.dtype[Any] | None) -> NoReturn:
        refuse(b, "This", self.label)

    def unary(self, b: Emitter, op: str, item: Item) -> Item:
        refuse(b, f"`{op}`", self.label)

    def binary(self, b: Emitter, op: str, left: Item, right: Item) -> Item | None:
        refuse(b, f"`{op}`", self.label)

    def truth(self, b: Emitter, item: Item) -> Value:
        refuse(b, "A truth value", self.label)


def dtype_named(b: Emitter, item: Item | None) -> np.dtype[Any] | None:
    """The structured dtype or the dtype of times that an argument spells, if it does."""
    is_spelling = isinstance(item, Constant) and isinstance(item.value, _SPELLINGS)
    if item is None or not (is_spelling or isinstance(item, FixedSequence)):
        return None
    try:
        dtype: np.dtype[Any] = np.dtype(dtype_spelling(b, item))
    except TypeError:
        return None
    return dtype if is_overlaid(dtype) else None


def new_array(
    b: Emitter, function: Any, arguments: Sequence[Item], keywords: Keywords
) -> Item | None:
    """`np.zeros` or the like, if it is asked for such a dtype."""
    first = arguments[0] if arguments else None
    is_alone = len(arguments) + len(keywords) == 1 and any(function is each for each in _LIKE)
    if is_alone and isinstance(first, Overlay) and type_of(first).python_class is np.ndarray:
        return replace(first, items=(operations.call(b, Constant(function), first.items, {}),))
    if not (
        any(function is each for each in _NEW) and len(arguments) + len(keywords) == 2 and first
    ):
        return None
    dtype = dtype_named(b, arguments[1] if arguments[1:] else keywords.get("dtype"))
    if dtype is None:
        return None
    if dtype.kind in "mM":
        return Times(
            (operations.call(b, Constant(function), [first, Constant(np.int64)], {}),), dtype
        )
    sizes = [
        *(first.items if isinstance(first, FixedSequence) else [first]),
        Scalar.literal(dtype.itemsize),
    ]
    return Records(
        (operations.call(b, Constant(function), [Tuple(tuple(sizes)), Constant(_BYTE)], {}),), dtype
    )
