"""Union types, and the join of any two types.

The numbers of a union share one machine value, the carrier, as far as it holds them exactly.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from typing import NoReturn

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.kinds import category
from loopwright.frontend.types.protocol import Slot, Type, type_of
from loopwright.frontend.types.values import Item, Scalar, Union, members_of
from loopwright.ir import types as ir
from loopwright.ir.core import Value
from loopwright.runtime import boundary


@dataclass(frozen=True)
class UnionType(Type):
    """The type of a value that has one of several types, no two of one family.

    `merging.dispatch` hands operations to the members.
    """

    members: tuple[Type, ...]

    @property
    def python_class(self) -> type:
        return object

    @property
    def name(self) -> str:
        return " or ".join(member.name for member in self.members)

    @cached_property
    def carrier(self) -> Type | None:
        """The member that holds most of the others; NumPy's, if there is a choice."""

        def merit(member: Type) -> tuple[int, bool]:
            return sum(map(member.holds, self.members)), member.python_class.__module__ == "numpy"

        return max((each for each in self.members if each.holds(each)), key=merit, default=None)

    def _carries(self, member: Type) -> bool:
        return self.carrier is not None and self.carrier.holds(member)

    def walk(self) -> Iterator[Type]:
        return chain([self], *(member.walk() for member in self.members))

    def iterate(self, b: Emitter, item: Item) -> NoReturn:
        b.refuse(f"This may be a {self.name}, which only `for` allows", "convert it with `list`")

    def without_literals(self) -> Type:
        return UnionType(tuple(member.without_literals() for member in self.members))

    @property
    def slots(self) -> list[ir.Type]:
        """The carrier, then the other members, then the tests."""
        stored = [self.carrier] if self.carrier else []
        stored += [member for member in self.members if not self._carries(member)]
        return [slot for each in stored for slot in each.slots] + [ir.I1] * (len(self.members) - 1)

    def pack(self, b: Emitter, item: Item) -> list[Slot]:
        present: dict[Hashable, list[tuple[Item, Value]]] = defaultdict(list)
        families = {member.family for member in self.members}
        for value, test in zip(members_of(item), tests_of(b, item), strict=True):
            if (type_ := type_of(value)).family not in families:
                type_ = next(each for each in self.members if each.covers(type_))
            present[type_.family].append((value, test))
        found = [_together(b, present[member.family]) for member in self.members]
        pairs = list(zip(self.members, found, strict=True))
        slots: list[Slot] = []
        if self.carrier:
            carried = [entry for member, entry in pairs if entry and self._carries(member)]
            slots += _carried(b, self.carrier, carried)
        for member, entry in pairs:
            if not self._carries(member):
                slots += member.pack(b, entry[0]) if entry else [None] * len(member.slots)
        return slots + [entry[1] if entry else b.boolean(False) for entry in found[:-1]]

    def unpack(self, values: Iterator[Value]) -> Item:
        carrier = self.carrier and self.carrier.unpack(values)
        members = tuple(
            member.within(carrier) if self._carries(member) else member.unpack(values)
            for member in self.members
        )
        return Union(members, tuple(next(values) for _ in members[1:]))

    def boundary(self, b: Emitter) -> boundary.BoundaryType:
        return boundary.Either(tuple(member.boundary(b) for member in self.members))

    def export(self, b: Emitter, item: Union) -> list[Value]:
        count = len(item.tests)
        position = reduce(
            lambda rest, at: b.select(item.tests[at], at, rest), range(count), b.constant(count)
        )
        pairs = zip(self.members, item.members, strict=True)
        return [position, *(value for type_, member in pairs for value in type_.export(b, member))]


type_of.register(Union, lambda item: UnionType(tuple(map(type_of, item.members))))


def _together(b: Emitter, pairs: Sequence[tuple[Item, Value]]) -> tuple[Item, Value] | None:
    """Some members of a union as one value, and the test for any of them."""
    if not pairs:
        return None
    members, tests = zip(*pairs, strict=True)
    return (Union(members, tests[:-1]), b.either(*tests)) if members[1:] else pairs[0]


def _carried(b: Emitter, carrier: Type, members: Sequence[tuple[Item, Value]]) -> list[Slot]:
    """Members that already share machine values of one meaning are converted once."""
    result: Sequence[Value] = ()
    converted: dict[object, Sequence[Value]] = {}
    for member, test in reversed(members):
        source = _source(carrier, member)
        if source not in converted:
            converted[source] = carrier.as_carrier(b, member)
        parts = converted[source]
        result = [b.choose(test, *pair) for pair in zip(parts, result or parts, strict=True)]
    return list(result) or [None] * len(carrier.slots)


def _source(carrier: Type, member: Item) -> Hashable:
    """Equal for members that become the same values in `carrier`."""
    if not (isinstance(member, Scalar) and member.machine_values()):
        return member
    holder = member.carrier or member
    return (category(holder.kind), holder.values) if carrier.holds(type_of(holder)) else member


def alternatives(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, UnionType) else (type_,)


def join(first: Type, second: Type) -> Type:
    """The least type above both. It equals `first` if that is above `second`."""
    if first == second:
        return first
    members = {member.family: member for member in alternatives(first)}
    for member in alternatives(second):
        known = members.get(key := member.family, member)
        members[key] = known if known == member else known.join(member)
    wide = [each for each in members.values() if type(each).covers is not Type.covers]
    joined = tuple(each for each in members.values() if not any(x.covers(each) for x in wide))
    return joined[0] if len(joined) == 1 else UnionType(joined)


def tests_of(b: Emitter, item: Item) -> list[Value]:
    """One test for each member, the last included."""
    tests = item.tests if isinstance(item, Union) else ()
    return [*tests, b.invert(b.either(*tests))]
