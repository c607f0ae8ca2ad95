"""Applies a row of the table of rules, and leaves to Python what its rule does not cover."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.frontend.interop import callouts
from loopwright.frontend.interop.axes import for_each_axis, parameters_of
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import dispatch, dispatch_call
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.table import METHODS, NotNative, Row
from loopwright.frontend.types.values import Constant, Item, Union, is_number
from loopwright.runtime.callbacks import call_method


def apply_rule(
    b: Emitter,
    row: Row | None,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Keywords,
    prefix: Sequence[Item] = (),
) -> Item:
    """Build a call by its rule, or else call out to `function(*prefix, *arguments, **keywords)`."""

    def in_python(items: Sequence[Item], named: Keywords) -> Item:
        return callouts.call_out(b, function, [*prefix, *items], named)

    def natively(items: Sequence[Item], named: Keywords) -> Item:
        assert row is not None
        return for_each_axis(b, parameters_of(row.rule, 1), attempt, items, named)

    def attempt(items: Sequence[Item], named: Keywords) -> Item:
        assert row is not None
        try:
            return row.rule(b, *items, **named)
        except NotNative:
            return dispatch_call(b, in_python, items, named)

    if row is None or not _binds(row, arguments, keywords):
        return dispatch_call(b, in_python, arguments, keywords)
    if row.takes_unions and all(is_number(x) or not isinstance(x, Union) for x in arguments):
        return natively(arguments, keywords)
    return dispatch_call(b, natively, arguments, keywords)


def _binds(row: Row, arguments: Sequence[Item], keywords: Keywords) -> bool:
    try:
        row.signature.bind(None, *arguments, **keywords)
    except TypeError:
        return False
    return True


def apply_method(
    b: Emitter, owner: Item, name: str, arguments: Sequence[Item], keywords: Keywords
) -> Item:
    """A method of an array or of a number."""
    if row := METHODS.get(name):
        arguments = [with_arrays(b, item) for item in arguments]
    return apply_rule(b, row, call_method, [owner, *arguments], keywords, [Constant(name)])


def with_arrays(b: Emitter, item: Item) -> Item:
    """`item`, or the array that NumPy would make of it if it is a list or the like."""
    if is_number(item):
        return item
    return dispatch(b, lambda x: type_of(x).as_array(b, x, None) or x, item)
