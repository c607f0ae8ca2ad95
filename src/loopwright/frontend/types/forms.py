"""The compile-time types of values, and how a value is laid out where control flow meets.

Forms make a lattice. A number rises from a literal to any number of its type, an array forgets
its layout, and values of different types make a union. The numbers of a union share one
machine value, the carrier, as far as it holds them exactly.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from loopwright.frontend.types.casts import cast
from loopwright.frontend.types.kinds import holds_kind, holds_number, is_weak
from loopwright.frontend.types.values import Array, Constant, Item, Scalar, Tuple, Union, members_of
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import constant_of
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.program import machine_types, memref_type
from loopwright.ir.types import I1, LONG, Type
from loopwright.runtime import boundary

if TYPE_CHECKING:
    from loopwright.frontend.types.emitter import Emitter


@dataclass(frozen=True)
class ScalarForm:
    """`spelling` tells literals apart where `==` does not: `0.0` from `-0.0`, NaN from itself."""

    kind: type
    spelling: str = ""
    constant: Any = field(default=None, compare=False)
    is_long: bool = False


@dataclass(frozen=True)
class TupleForm:
    items: tuple[Form, ...]
    kind: Any


@dataclass(frozen=True)
class ConstantForm:
    identity: Hashable
    known: Constant = field(compare=False)


@dataclass(frozen=True)
class UnionForm:
    members: tuple[Form, ...]

    @cached_property
    def carrier(self) -> type | None:
        """The type of the member that holds most of the others; NumPy's, if there is a choice."""
        numbers = [m for m in self.members if isinstance(m, ScalarForm)]
        kinds = [m.kind for m in numbers if not (m.spelling or m.is_long)]
        return max(
            kinds,
            key=lambda kind: (sum(_held(kind, m) for m in self.members), not is_weak(kind)),
            default=None,
        )

    def carries(self, member: Form) -> bool:
        return self.carrier is not None and _held(self.carrier, member)


Form: TypeAlias = ScalarForm | boundary.Array | TupleForm | ConstantForm | UnionForm

#: A machine value, or `None` where any will do.
Slot: TypeAlias = Value | None


def form_of(item: Item) -> Form:
    match item:
        case Scalar(kind, _, None):
            return ScalarForm(kind, is_long=item.is_long)
        case Scalar(kind, _, constant):
            spelling = hex(constant) if kind is int else repr(constant)
            return ScalarForm(kind, spelling, constant, item.is_long)
        case Array(value, dtype):
            unit_axis = None if dtype.kind == "c" else type_of(value).unit_axis
            return boundary.Array(dtype, item.ndim, unit_axis, order=item.order)
        case Tuple(items, kind):
            return TupleForm(tuple(map(form_of, items)), kind)
        case Constant(value):
            by_value = isinstance(value, str | np.dtype)
            return ConstantForm((type(value).__name__, value) if by_value else id(value), item)
        case Union(members):
            return UnionForm(tuple(map(form_of, members)))
    raise AssertionError(f"{item} must be computed first")


def alternatives(form: Form) -> tuple[Form, ...]:
    return form.members if isinstance(form, UnionForm) else (form,)


def family(form: Form) -> Hashable:
    """Equal for forms that join without making a union."""
    match form:
        case ScalarForm(kind):
            return kind
        case boundary.Array(dtype, ndim, _):
            return dtype.str, ndim
        case TupleForm(items, kind):
            return kind, len(items)
    return form


def join(first: Form, second: Form) -> Form:
    """The least form above both. It equals `first` if that is above `second`."""
    if first == second:
        return first
    members = {family(member): member for member in alternatives(first)}
    for member in alternatives(second):
        key = family(member)
        members[key] = _join_family(members.get(key, member), member)
    joined = tuple(members.values())
    return joined[0] if len(joined) == 1 else UnionForm(joined)


def _join_family(first: Form, second: Form) -> Form:
    if first == second:
        return first
    match first, second:
        case ScalarForm(kind), ScalarForm():
            return ScalarForm(kind, is_long=first.is_long or second.is_long)
        case boundary.Array(dtype, ndim, unit_axis), boundary.Array() as other:
            shared = unit_axis if unit_axis == other.unit_axis else None
            return boundary.Array(dtype, ndim, shared, order=_join_orders(first.order, other.order))
        case TupleForm(items, kind), TupleForm(others, _):
            return TupleForm(tuple(map(join, items, others)), kind)
    raise AssertionError(f"{first} and {second} are of different families")


def _join_orders(
    first: tuple[int, ...] | None, second: tuple[int, ...] | None
) -> tuple[int, ...] | None:
    """An order of axes that holds both, which may each leave some out."""
    if first is None or second is None:
        return None
    for order in (first, second, tuple(sorted({*first, *second}))):
        if all(tuple(filter(each.__contains__, order)) == each for each in (first, second)):
            return order
    return None


def without_literals(form: Form) -> Form:
    match form:
        case ScalarForm(kind):
            return ScalarForm(kind, is_long=form.is_long)
        case TupleForm(items, kind):
            return TupleForm(tuple(map(without_literals, items)), kind)
        case UnionForm(members):
            return UnionForm(tuple(map(without_literals, members)))
    return form


def _held(kind: type, form: Form) -> bool:
    if not isinstance(form, ScalarForm) or form.is_long:
        return False
    return holds_number(kind, form.constant) if form.spelling else holds_kind(kind, form.kind)


def slot_types(form: Form) -> list[Type]:
    """A union is its carrier, then its other members, then its tests."""
    match form:
        case ScalarForm(kind, ""):
            return [LONG] if form.is_long else machine_types(boundary.Scalar(kind))
        case boundary.Array():
            return [memref_type(form)]
        case TupleForm(items, _):
            return [type_ for item in items for type_ in slot_types(item)]
        case UnionForm(members):
            stored = [ScalarForm(form.carrier)] if form.carrier else []
            others = [member for member in members if not form.carries(member)]
            return slot_types(TupleForm((*stored, *others), tuple)) + [I1] * (len(members) - 1)
    return []


def pack(b: Emitter, item: Item, form: Form) -> list[Slot]:
    """The machine values of `item` in the layout of `form`, which is at or above its own."""
    match form, item:
        case UnionForm(), _:
            return _pack_union(b, item, form)
        case ScalarForm(_, ""), Scalar():
            return [b.long(item)] if form.is_long else list(b.parts(item))
        case boundary.Array(), Array(value, _):
            type_ = memref_type(form)
            return [value if value.type == type_ else b.value("memref.cast", [value], type_)]
        case TupleForm(forms, _), Tuple(items, _):
            return [slot for pair in zip(items, forms, strict=True) for slot in pack(b, *pair)]
    return []


def filled(b: Emitter, item: Item, form: Form) -> list[Value]:
    """As `pack`, with a value in every slot."""
    slots = zip(pack(b, item, form), slot_types(form), strict=True)
    return [slot or b.undefined(type_) for slot, type_ in slots]


def tests_of(b: Emitter, item: Item) -> list[Value]:
    """One test for each member, the last included."""
    tests = item.tests if isinstance(item, Union) else ()
    return [*tests, b.invert(b.either(*tests))]


def _pack_union(b: Emitter, item: Item, form: UnionForm) -> list[Slot]:
    present = {
        family(form_of(member)): (member, test)
        for member, test in zip(members_of(item), tests_of(b, item), strict=True)
    }
    found = [present.get(family(member)) for member in form.members]
    pairs = list(zip(form.members, found, strict=True))
    slots: list[Slot] = []
    if form.carrier:
        carried = [entry for member, entry in pairs if entry and form.carries(member)]
        slots += _pack_carrier(b, carried, form.carrier)
    for member, entry in pairs:
        if not form.carries(member):
            slots += pack(b, entry[0], member) if entry else [None] * len(slot_types(member))
    return slots + [entry[1] if entry else b.boolean(False) for entry in found[:-1]]


def _pack_carrier(b: Emitter, carried: list[tuple[Item, Value]], kind: type) -> list[Slot]:
    result: tuple[Value, ...] = ()
    converted: dict[Scalar, tuple[Value, ...]] = {}
    for member, test in reversed(carried):
        assert isinstance(member, Scalar)
        source = member.carrier or member
        if source not in converted:
            converted[source] = b.parts(cast(b, member, kind))
        parts = converted[source]
        result = tuple(b.choose(test, *pair) for pair in zip(parts, result or parts, strict=True))
    return list(result) or [None] * len(slot_types(ScalarForm(kind)))


def unpack(form: Form, values: Iterator[Value]) -> Item:
    """The value whose slots come next in `values`."""
    match form:
        case ScalarForm(kind, ""):
            return Scalar(kind, tuple(next(values) for _ in slot_types(form)))
        case ScalarForm(kind, _, constant):
            return Scalar(kind, constant=constant)
        case boundary.Array(dtype, _, _):
            return Array(next(values), dtype, form.order)
        case TupleForm(items, kind):
            return Tuple(tuple(unpack(item, values) for item in items), kind)
        case UnionForm():
            return _unpack_union(form, values)
    assert isinstance(form, ConstantForm)
    return form.known


def _unpack_union(form: UnionForm, values: Iterator[Value]) -> Union:
    carrier = unpack(ScalarForm(form.carrier), values) if form.carrier else None
    assert carrier is None or isinstance(carrier, Scalar)
    members = tuple(
        Scalar(member.kind, (), member.constant, carrier)
        if isinstance(member, ScalarForm) and form.carries(member)
        else unpack(member, values)
        for member in form.members
    )
    return Union(members, tuple(next(values) for _ in members[1:]))


def values_in(item: Item) -> list[Value]:
    """The IR values that `item` is made of, without the tests of its type."""
    match item:
        case Scalar(_, values, _, carrier):
            return list(carrier.values if carrier else values)
        case Array(value, _):
            return [value]
        case Tuple(items, _) | Union(items, _):
            return list(dict.fromkeys(value for part in items for value in values_in(part)))
    return []


def filled_state(b: Emitter, state: Mapping[str, Item], layout: Mapping[str, Form]) -> list[Value]:
    """The machine values of several variables. One that is missing may hold anything."""
    return [
        value
        for name, form in layout.items()
        for value in (
            filled(b, state[name], form) if name in state else map(b.undefined, slot_types(form))
        )
    ]


def unpack_state(layout: Mapping[str, Form], values: Iterable[Value]) -> dict[str, Item]:
    rest = iter(values)
    state = {name: unpack(form, rest) for name, form in layout.items()}
    for name, item in state.items():
        give_name(item, name)
    return state


def give_name(item: Item, name: str) -> None:
    """Name the values of `item` that have none yet. Our own variables start with a `$`."""
    if name.isidentifier():
        for value in values_in(item):
            if constant_of(value) is None:
                value.name = value.name or name
