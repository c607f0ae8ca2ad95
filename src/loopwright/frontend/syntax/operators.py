"""Operators on any values: numbers, arrays, tuples, and objects known when compiling."""

from __future__ import annotations

import ast
import enum
from collections.abc import Sequence
from types import FunctionType, ModuleType, NoneType

import numpy as np

from loopwright import versions
from loopwright.frontend.arrays import products, ufuncs, views
from loopwright.frontend.scalars import arithmetic
from loopwright.frontend.scalars.comparisons import COMPARISONS
from loopwright.frontend.syntax.refusals import refuse_list
from loopwright.frontend.types import casts
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import promote
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.values import (
    FALSE,
    TRUE,
    Array,
    Constant,
    Item,
    LazyArray,
    Scalar,
    Tuple,
    integer_constant,
    is_array,
    is_number,
    type_name,
)
from loopwright.ir.core import Value
from loopwright.runtime.classify import MAX_TUPLE_VALUES
from loopwright.stdlib import sequences

SYMBOLS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}
#: Objects whose equality cannot change between compiling and running.
_COMPARABLE = (NoneType, str, np.dtype, type, enum.Enum, FunctionType, ModuleType, np.ufunc)


def binary(b: Emitter, op: str, left: Item, right: Item) -> Item:
    if op in ("is not", "not in"):
        return _boolean(b.invert(truth(b, binary(b, op.replace("not", "").strip(), left, right))))
    if op in ufuncs.BINARY and _has_array(left, right):
        return ufuncs.operator(b, op, left, right)
    return dispatch(b, lambda x, y: _binary(b, op, x, y), left, right)


def _has_array(left: Item, right: Item) -> bool:
    sides = left, right
    return any(map(is_array, sides)) and all(is_array(side) or is_number(side) for side in sides)


def _binary(b: Emitter, op: str, left: Item, right: Item) -> Item:
    if op == "is":
        return _identical(b, left, right)
    if op == "in":
        return _contains(b, right, left)
    if op == "@":
        return products.matmul(b, left, right)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        return _numbers(b, op, left, right)
    sides = left, right
    is_numpy = any(is_array(s) or (isinstance(s, Scalar) and s.is_numpy) for s in sides)
    if any(isinstance(side, Constant) for side in sides):
        return _with_known(b, op, left, right)
    if is_numpy and not (op == "*" and not any(map(is_array, sides))):
        return ufuncs.operator(b, op, left, right)
    return _tuples(b, op, left, right)


def _numbers(b: Emitter, op: str, left: Scalar, right: Scalar) -> Item:
    if op != "**" or promote(left.kind, right.kind) is not int or right.constant is not None:
        return arithmetic.binary(b, op, left, right)
    negative = arithmetic.binary(b, "<", right, Scalar.literal(0))
    return choose(
        b,
        b.single(negative),
        lambda: arithmetic.binary(b, op, casts.cast(b, left, float), right),
        lambda: arithmetic.binary(b, op, left, right),
        flatten=False,
    )


def _unsupported(b: Emitter, op: str, left: Item, right: Item) -> Item:
    names = f"'{type_name(left)}' and '{type_name(right)}'"
    b.fail("TypeError", f"unsupported operand types for {op}: {names}")


def _with_known(b: Emitter, op: str, left: Item, right: Item) -> Item:
    knowns = [side.value for side in (left, right) if isinstance(side, Constant)]
    if op not in ("==", "!=") and None in knowns:
        return _unsupported(b, op, left, right)
    comparable = all(isinstance(value, _COMPARABLE) for value in knowns)
    if op not in ("==", "!=") or not comparable or is_array(left) or is_array(right):
        cause = f"`{op}` on a {type_name(left)} and a {type_name(right)} is not supported"
        b.refuse(cause, "work it out in the caller, and pass the result")
    return Scalar.literal(bool(COMPARISONS[op](*knowns)) if knowns[1:] else op == "!=")


def _tuples(b: Emitter, op: str, left: Item, right: Item) -> Item:
    kinds = [side.kind for side in (left, right) if isinstance(side, Tuple)]
    if list in kinds:
        refuse_list(b)
    if not all(isinstance(kind, type) and issubclass(kind, tuple) for kind in kinds):
        b.refuse(f"`{op}` on a {type_name(left)} is not supported", "use its bounds")
    if isinstance(left, Tuple) and isinstance(right, Tuple):
        if op == "+":
            return Tuple(left.items + right.items)
        if op in COMPARISONS:
            return _compare_tuples(b, op, left.items, right.items)
    elif op in ("==", "!="):
        return Scalar.literal(op == "!=")
    elif op == "*":
        repeated, count = (left, right) if isinstance(left, Tuple) else (right, left)
        times = integer_constant(count)
        assert isinstance(repeated, Tuple)
        if times is None or times * len(repeated.items) > MAX_TUPLE_VALUES:
            b.refuse("A tuple needs a small length known when compiling", "use `np.full`")
        return Tuple(repeated.items * times)
    return _unsupported(b, op, left, right)


def _compare_tuples(b: Emitter, op: str, left: Sequence[Item], right: Sequence[Item]) -> Item:
    """The first items that differ decide."""
    is_equality = op in ("==", "!=")
    if not (left and right) or (is_equality and len(left) != len(right)):
        return Scalar.literal(COMPARISONS[op](len(left), len(right)))
    return choose(
        b,
        truth(b, binary(b, "==", left[0], right[0])),
        lambda: _compare_tuples(b, op, left[1:], right[1:]),
        lambda: Scalar.literal(op == "!=") if is_equality else binary(b, op, left[0], right[0]),
    )


def _identical(b: Emitter, left: Item, right: Item) -> Item:
    if isinstance(left, Constant) and isinstance(right, Constant):
        return Scalar.literal(left.value is right.value)
    if isinstance(left, Scalar) and isinstance(right, Scalar):
        if left.kind is not right.kind:
            return FALSE
        if left.kind in (bool, np.bool_):
            return _boolean(b.compare("eq", b.single(left), b.single(right)))
    elif type_name(left) != type_name(right):
        return FALSE
    b.refuse("`is` compares objects, which compiled code has not", "use `==` or `np.shares_memory`")


def _contains(b: Emitter, container: Item, item: Item) -> Item:
    if is_array(container):
        return b.inline(sequences.array_contains, container, item)
    if isinstance(container, Tuple) and container.kind is range and casts.is_index(item):
        return b.inline(sequences.range_contains, *container.items, item)
    return b.inline(sequences.contains, _as_tuple(container), item)


def _as_tuple(item: Item) -> Item:
    return Tuple(item.items) if isinstance(item, Tuple) and item.kind is list else item


def in_place(b: Emitter, op: str, target: Item, operand: Item) -> Item:
    if isinstance(target, Array):
        if op == "@":
            return ufuncs.into(b, target, products.matmul(b, target, operand))
        return ufuncs.operator(b, op, target, operand, out=target)
    if is_number(target):
        return binary(b, op, target, operand)
    return dispatch(
        b, lambda x: (in_place if isinstance(x, Array) else binary)(b, op, x, operand), target
    )


def unary(b: Emitter, op: str, item: Item) -> Item:
    def apply(x: Item) -> Item:
        if isinstance(x, Scalar):
            return arithmetic.unary(b, op, x)
        if is_array(x):
            return ufuncs.apply(b, ufuncs.UNARY[op], [x])
        b.fail("TypeError", f"bad operand type for unary {op}: '{type_name(x)}'")

    return dispatch(b, apply, item)


def truth(b: Emitter, item: Item) -> Value:
    def of_element(array: Array | LazyArray) -> Item:
        message = "the truth value of an array of {} elements is ambiguous"
        return test(views.only_element(b, array, "ValueError", message))

    def test(x: Item) -> Item:
        if isinstance(x, Array | LazyArray):
            sizes = b.shape(x) if versions.EMPTY_IS_FALSE else []
            is_empty = b.either(*(b.compare("eq", size, 0) for size in sizes))
            return choose(b, is_empty, lambda: FALSE, lambda: of_element(x), flatten=False)
        if isinstance(x, Scalar):
            return _boolean(casts.truth(b, x))
        if isinstance(x, Tuple) and x.kind is range:
            return b.inline(sequences.has_items, x)
        may_vary = any(hasattr(type(getattr(x, "value", 0)), m) for m in ("__bool__", "__len__"))
        if isinstance(x, Constant) and may_vary and not isinstance(x.value, _COMPARABLE):
            b.refuse(f"The truth of a {type_name(x)} is not supported", "test `is not None`")
        return TRUE if (x.items if isinstance(x, Tuple) else getattr(x, "value", 1)) else FALSE

    result = dispatch(b, test, item)
    assert isinstance(result, Scalar)
    return b.single(result)


def _boolean(value: Value) -> Scalar:
    return Scalar.of(bool, value)
