"""Values that cross between compiled code and Python: arguments, results and call-outs."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from typing import TYPE_CHECKING

from loopwright.frontend.types import forms
from loopwright.frontend.types.values import (
    Array,
    Constant,
    Item,
    Scalar,
    Tuple,
    Union,
    members_of,
    type_name,
)
from loopwright.ir.core import Value
from loopwright.ir.program import machine_types
from loopwright.ir.types import I64, LONG
from loopwright.runtime import boundary
from loopwright.runtime.boundary import LONG_WORDS, BoundaryType, Path, Step

if TYPE_CHECKING:
    from loopwright.frontend.types.emitter import Emitter


def boundary_type(form: forms.Form) -> BoundaryType:
    match form:
        case forms.ScalarForm(kind):
            return boundary.LongInt(LONG_WORDS) if form.is_long else boundary.Scalar(kind)
        case forms.TupleForm(items, _):
            return boundary.Tuple(tuple(map(boundary_type, items)))
        case forms.ConstantForm(_, known):
            return boundary.Constant(known.value)
        case forms.UnionForm(members):
            return boundary.Either(tuple(map(boundary_type, members)))
    return form


def result_type(b: Emitter, item: Item) -> BoundaryType:
    """The type with which the compiled function's result is handed to its caller."""
    pending = [item]
    for part in pending:
        pending += part.members if isinstance(part, Union) else getattr(part, "items", ())
        is_local = isinstance(part, Constant) and type(part.value).__module__.startswith(
            "loopwright.frontend"
        )
        if is_local or (isinstance(part, Tuple) and part.kind is not tuple):
            what = "local function" if is_local else type_name(part)
            b.refuse(f"A {what} cannot be returned", "return numbers, arrays or a plain tuple")
    return boundary_type(forms.form_of(item))


def receive(
    b: Emitter, type_: BoundaryType, values: Iterator[Value], path: Path | None = None
) -> Item:
    """The value that Python hands over in the next `values`. `path` is where it was found."""
    match type_:
        case boundary.Scalar(kind):
            return Scalar(kind, tuple(next(values) for _ in machine_types(type_)))
        case boundary.LongInt(words):
            total = b.convert(next(values), LONG, signed=False)
            for at in range(1, words):
                word = b.convert(next(values), LONG, signed=at == words - 1)
                total = b.binary("ori", total, b.binary("shli", word, 64 * at))
            return Scalar.of(int, total)
        case boundary.Array(dtype, ndim, _, single_axes, order):
            array = Array(next(values), dtype, order)
            if path and ndim > 1 and (order is None or list(order) != sorted(order)):
                b.unit.is_row_major = False
            for axis in (axis for axis in range(ndim) if single_axes >> axis & 1):
                # This cannot fail. It tells `equalities` the size, also in inlined helpers.
                is_single = b.compare("eq", b.dim(array.value, axis), 1)
                b.check(is_single, "RuntimeError", "the array's shape has changed")
            return array
        case boundary.Tuple(items):
            paths = [path and (*path, Step("item", at)) for at in range(len(items))]
            return Tuple(tuple(map(lambda t, p: receive(b, t, values, p), items, paths)))
        case boundary.Either(members):
            position = next(values)
            tests = tuple(b.compare("eq", position, at) for at in range(len(members) - 1))
            return Union(tuple(receive(b, member, values) for member in members), tests)
    return Constant(type_.value, path)


def export(b: Emitter, item: Item, type_: BoundaryType) -> list[Value]:
    """The values that hand `item` to Python, where `type_` is its own boundary type."""
    match type_, item:
        case boundary.Either(members), Union(_, tests):
            position = reduce(
                lambda rest, at: b.select(tests[at], at, rest),
                range(len(tests)),
                b.constant(len(tests)),
            )
            pairs = zip(members_of(item), members, strict=True)
            return [position, *(value for pair in pairs for value in export(b, *pair))]
        case boundary.Tuple(types), Tuple(items, _):
            return [value for pair in zip(items, types, strict=True) for value in export(b, *pair)]
        case boundary.Scalar(), Scalar():
            return list(b.parts(item))
        case boundary.LongInt(words), Scalar():
            *low, top = (b.binary("shrsi", b.long(item), 64 * at) for at in range(words))
            # Without this test, only as many bits as there are would seem to matter.
            return [*(b.convert(word, I64) for word in low), b.fitted(top, I64)]
        case boundary.Array(), _:
            return forms.filled(b, item, type_)
    return []
