"""Values that cross between compiled code and Python: arguments, results and call-outs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import singledispatch

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.merging import pick
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.values import Item
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.core import Value
from loopwright.ir.dialects import lw
from loopwright.ir.program import machine_types
from loopwright.runtime.boundary import BoundaryType, Callout, Constant, Either, Path

_NOTHING = Constant(None)


@singledispatch
def receive(type_: BoundaryType, b: Emitter, values: Iterator[Value], path: Path | None) -> Item:
    """The value that Python hands over in the next `values`. `path` is where it was found.

    The module of each type registers its boundary type here.
    """
    raise NotImplementedError(type_)


@receive.register(Either)
def _(type_: Either, b: Emitter, values: Iterator[Value], path: Path | None) -> Item:
    position = next(values)
    return pick(b, [receive(member, b, values, None) for member in type_.members], position)


def export(b: Emitter, item: Item) -> tuple[BoundaryType, list[Value]]:
    """The type and the machine values with which `item` is handed to Python."""
    item = b.force(item)
    type_ = type_of(item)
    return type_.boundary(b), type_.export(b, item)


def call_python(
    b: Emitter,
    function: Callable[..., object],
    arguments: Sequence[Item],
    keywords: Keywords,
    result: BoundaryType = _NOTHING,
    fresh: bool = False,
    name: str = "",
    observes: bool = False,
    arbitrary: bool = False,
) -> Item:
    """Have Python call `function` at run time. If `fresh`, it only computes a new result.

    A report mentions the call if it has a `name`. See `lw.OBSERVES` for `observes`. An `arbitrary`
    function is the user's, which may reach any array.
    """
    exported = [export(b, item) for item in (*arguments, *keywords.values())]
    callout = Callout(function, tuple(type_ for type_, _ in exported), tuple(keywords), result)
    if callout not in b.unit.callouts:
        b.unit.callouts.append(callout)
    attributes: dict[str, Attribute] = {"callout": b.unit.callouts.index(callout)}
    flags = {"fresh": fresh, lw.OBSERVES: observes, "arbitrary": arbitrary}
    attributes |= {flag: UNIT for flag, is_set in flags.items() if is_set}
    if name:
        attributes["function"] = name
    b.writes += not fresh
    operands = [value for _, values in exported for value in values]
    op = b.insert(lw.CalloutOp(operands, machine_types(result), attributes))
    return receive(result, b, iter(op.results), None)
