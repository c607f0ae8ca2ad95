"""An `axis` that is a variable: the call is compiled for each value that it can have."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import cache

from loopwright.frontend.types.casts import as_int, is_index
from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.values import Item, Scalar
from loopwright.stdlib import types as described

#: Their result has one axis more, and `axis` counts among those.
_ADDING = ("_stack", "_expand_dims")

Parameters = tuple[str, tuple[str, ...]]


@cache
def parameters_of(function: Callable[..., object], skipped: int = 0) -> Parameters:
    """The function's name, and those of its positional parameters after the first `skipped`."""
    parameters = inspect.signature(function).parameters.values()
    names = tuple(each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD)
    return getattr(function, "__name__", ""), names[skipped:]


def for_each_axis(
    b: Emitter,
    parameters: Parameters,
    call: Callable[[Sequence[Item], Keywords], Item],
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    """`call(arguments, keywords)`, with a literal in the place of the axis."""
    name, names = parameters
    given = dict(zip(names, arguments, strict=False)) | dict(keywords)
    axis = given.get("axis")
    if not (isinstance(axis, Scalar) and axis.constant is None and is_index(axis)):
        return call(arguments, keywords)
    rank = max(_rank(type_of(item).describe()) for item in given.values()) + (name in _ADDING)
    number = b.single(as_int(b, axis))
    at = b.select(b.compare("slt", number, 0), b.add(number, rank), number)
    source = f"raise np.exceptions.AxisError(details[0], {rank})"
    b.check_or_run(b.compare("ult", at, rank), "ValueError", source, number)

    def starting_at(first: int) -> Item:
        def this() -> Item:
            literal = Scalar.literal(first)
            if "axis" in keywords:
                return call(arguments, {**keywords, "axis": literal})
            place = names.index("axis")
            return call([*arguments[:place], literal, *arguments[place + 1 :]], keywords)

        if first >= rank - 1:
            return this()
        return choose(
            b, b.compare("eq", at, first), this, lambda: starting_at(first + 1), flatten=False
        )

    return starting_at(0)


def _rank(type_: described.Type | None) -> int:
    """The most axes that an array among these has."""
    if isinstance(type_, described.BaseTuple):
        return max((max(_rank(each), 1) for each in type_), default=0)
    if isinstance(type_, described.List):
        return max(_rank(type_.dtype), 1)
    return type_.ndim if isinstance(type_, described.Array) else 0
