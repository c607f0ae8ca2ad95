"""A list comprehension that goes straight to NumPy fills an array, and makes no list.

Its loop is then like any other, and may run on threads and in vectors.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from loopwright.frontend.syntax.closures import GeneratorExpression
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.iteration import from_zero, iterate
from loopwright.frontend.types.protocol import Steps
from loopwright.frontend.types.values import Constant, Item, Scalar, Union, is_none, members_of
from loopwright.stdlib import arrays

#: These begin by making an array of their first argument.
_CONVERTING = (
    *(np.array, np.asarray, np.sum, np.prod, np.mean, np.std, np.var, np.median, np.cumsum),
    *(np.min, np.max, np.argmin, np.argmax),
)


def converted_by(call: ast.Call, head: Item, method: str | None) -> ast.expr | None:
    """The call's only argument, if it becomes an array and has an item for each of its source's."""
    if not isinstance(head, Constant) or (method and head.value is not np):
        return None
    function = getattr(np, method, None) if method else head.value
    match call:
        case ast.Call(args=[ast.ListComp(generators=[ast.comprehension(ifs=[])])], keywords=[]):
            return call.args[0] if any(function is each for each in _CONVERTING) else None
    return None


def filled(b: Emitter, items: GeneratorExpression) -> Item | None:
    """`None` unless their number is known ahead, and they are numbers of one dtype."""
    if isinstance(items.items[0], Union):
        return None
    last: Sequence[Item] = ()
    with b.aside() as trial, suppress(Diverges):
        if isinstance(iterate(b, items.items[0]), Steps):
            last = members_of(b.inline(arrays.last_of, items))
    for op in reversed(list(trial)):
        op.erase()
    numbers = [x for each in last if not is_none(each) for x in members_of(each.parts[0])]
    dtypes = {np.dtype(each.kind) if isinstance(each, Scalar) else None for each in numbers}
    if len(dtypes) != 1 or None in dtypes:
        return None
    steps = iterate(b, items.items[0])
    assert isinstance(steps, Steps)
    count = Scalar.of(int, from_zero(b, steps).upper)
    return b.inline(arrays.from_items, items, count, Constant(dtypes.pop()))
