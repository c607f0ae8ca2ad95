"""Python's operations on any values. Each asks the operand's type, member by member in a union."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch
from loopwright.frontend.types.protocol import Keywords, Type, type_name, type_of
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    Array,
    Constant,
    Item,
    Scalar,
    Tuple,
    Union,
    is_array,
    is_none,
    is_number,
)
from loopwright.ir.core import Value
from loopwright.runtime.classes import is_plain_class
from loopwright.stdlib import sequences


def _ask(b: Emitter, item: Item, question: Callable[[Type, Item], Item | None]) -> Item:
    return dispatch(b, lambda member: question(type_of(member), member) or NONE, item)


def keep(b: Emitter, item: Item) -> Item:
    """`item` in the form that a variable, a parameter or an object can hold."""
    item = b.force(item)
    if not item.is_temporary:
        return item
    return _ask(b, item, lambda type_, x: type_.keep(b, x))


def generalise(b: Emitter, item: Item) -> Item:
    if all(isinstance(x, Scalar | Array | Tuple | Union) or is_none(x) for x in item.walk()):
        return item
    return _ask(b, item, lambda type_, x: type_.generalise(b, x))


def detach(b: Emitter, item: Item) -> Item:
    is_local = any(part.is_local for part in item.walk())
    return _ask(b, item, lambda type_, x: type_.detach(b, x)) if is_local else item


def attribute(b: Emitter, owner: Item, name: str) -> Item:
    if name == "__class__":
        return call(b, Constant(type), [owner], {})
    return _ask(b, owner, lambda type_, x: type_.attribute(b, x, name))


def set_attribute(b: Emitter, owner: Item, name: str, value: Item) -> None:
    _ask(b, owner, lambda type_, x: type_.set_attribute(b, x, name, value))


def call(b: Emitter, callee: Item, arguments: Sequence[Item], keywords: Keywords) -> Item:
    return _ask(b, callee, lambda type_, x: type_.call(b, x, arguments, keywords))


def call_method(
    b: Emitter, owner: Item, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    if name == "__class__":
        return call(b, attribute(b, owner, name), arguments, keywords)
    return _ask(b, owner, lambda type_, x: type_.call_method(b, x, name, arguments, keywords))


def subscript(b: Emitter, container: Item, key: Item) -> Item:
    return _ask(b, b.force(container), lambda type_, x: type_.subscript(b, x, key))


def store(b: Emitter, container: Item, key: Item, value: Item) -> None:
    _ask(b, b.force(container), lambda type_, x: type_.store(b, x, key, value))


def delete(b: Emitter, container: Item, key: Item) -> None:
    _ask(b, container, lambda type_, x: type_.delete(b, x, key))


def length(b: Emitter, item: Item) -> Item:
    return _ask(b, item, lambda type_, x: type_.length(b, x))


def truth(b: Emitter, item: Item) -> Value:
    result = _ask(b, item, lambda type_, x: Scalar.of(bool, type_.truth(b, x)))
    assert isinstance(result, Scalar)
    return b.single(result)


def logical_not(b: Emitter, item: Item) -> Scalar:
    return Scalar.of(bool, b.invert(truth(b, item)))


def unary(b: Emitter, op: str, item: Item) -> Item:
    return _ask(b, item, lambda type_, x: type_.unary(b, op, x))


def binary(b: Emitter, op: str, left: Item, right: Item) -> Item:
    """An array deals with a union of numbers by itself, so that its loop is built once."""
    if op in ("is not", "not in"):
        return logical_not(b, binary(b, op.replace("not", "").strip(), left, right))
    sides = left, right
    is_elementwise = any(map(is_array, sides)) and any(map(is_number, sides))
    if is_elementwise and op not in ("is", "in", "@"):
        return _binary(b, op, left, right)
    return dispatch(b, lambda x, y: _binary(b, op, x, y), left, right)


def _binary(b: Emitter, op: str, left: Item, right: Item) -> Item:
    first, second = type_of(left), type_of(right)
    if op == "is":
        is_alike = first.python_class is second.python_class
        return first.identical(b, left, right) if is_alike else FALSE
    if op == "in":
        return second.contains(b, right, left) or b.inline(sequences.contains, right, left)
    if _is_asked_first(op, first, second):
        first, second = second, first
    if result := first.binary(b, op, left, right) or second.binary(b, op, left, right):
        return result
    if op in ("==", "!="):
        same = _binary(b, "is", left, right)
        return same if op == "==" else logical_not(b, same)
    names = f"'{type_name(left)}' and '{type_name(right)}'"
    b.fail("TypeError", f"unsupported operand types for {op}: {names}")


def in_place(b: Emitter, op: str, target: Item, operand: Item) -> Item:
    if is_number(target):
        return binary(b, op, target, operand)

    def update(type_: Type, item: Item) -> Item:
        other = type_of(operand)
        reflected = _is_asked_first(op, type_, other) and other.binary(b, op, item, operand)
        return reflected or type_.in_place(b, op, item, operand) or binary(b, op, item, operand)

    return _ask(b, target, update)


def _is_asked_first(op: str, left: Type, right: Type) -> bool:
    """Whether the right operand's reflected method comes before a built-in sequence's own."""
    is_sequence = left.python_class in (str, bytes, list, deque)
    return op in ("+", "*") and is_sequence and is_plain_class(right.python_class)
