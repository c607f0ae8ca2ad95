"""Calls for their effects alone, such as logging, within a function that is differentiated.

CPython cannot run such a function in our place, so it makes just the call. It may not change the
arrays that it is shown, since no derivative would follow that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType

from loopwright.errors import UnsupportedError
from loopwright.frontend.arrays import views
from loopwright.frontend.containers.objects import Object
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.protocol import Keywords
from loopwright.frontend.types.values import Array, Constant, Item
from loopwright.runtime.callbacks import call_method
from loopwright.runtime.classes import is_compiled, is_users


def call_or_observe(
    b: Emitter,
    call: Callable[[], Item],
    head: Item,
    method: str | None,
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    """`call()` if that compiles, and else Python's call of `head`, or of its `method`."""
    try:
        with b.aside() as block:
            result = call()
    except UnsupportedError:
        given = [b.force(item) for item in (*arguments, *keywords.values())]
        if not isinstance(head, Constant) or not _may_observe(head, given):
            raise
        shown = [views.read_only(b, x) if isinstance(x, Array) else x for x in given]
        named = dict(zip(keywords, shown[len(arguments) :], strict=True))
        items = [Constant(method or "__call__"), head, *shown[: len(arguments)]]
        return call_python(b, call_method, items, named, observes=True)
    b.splice(block)
    return result


def _may_observe(head: Constant, given: Sequence[Item]) -> bool:
    """A helper of the user's that takes arrays is more likely a part of the computation."""
    is_own = is_compiled(head.value) or is_users(
        head.value if isinstance(head.value, FunctionType) else type(head.value)
    )
    inside = [part for item in given for part in item.walk() if is_own or part is not item]
    return not any(isinstance(part, Array) for part in inside) and not any(
        isinstance(part, Object) for item in given for part in item.walk()
    )
