"""Objects on the heap: the one managed reference type, and the operations on its fields.

An object is a *record* of slots, and any number of *tables*, which are growable rows of entries
that it owns. A slot holds a number, an array or a reference. It keeps what it holds alive, and the
object's destructor, which is generated from the slots' types, lets go of it.

Every access names a `field`. That is a resource: accesses to different fields never alias.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import cast

from loopwright.ir.constraints import ANY, expect_attribute, expect_counts, expect_indices
from loopwright.ir.core import INTERPRETER, Effects, Operation, Resource, Value
from loopwright.ir.interfaces import Pure
from loopwright.ir.registry import register
from loopwright.ir.types import I1, REF, MemRefType, Type, byte_size, is_managed

_WORD = 8
#: On a read of a record: its reference may be undefined, and then so is its result.
SPECULATIVE = "lw.speculative"
#: On a new object: its type can be part of a cycle, so garbage may have to be collected first.
CYCLIC = "lw.cyclic"


def slot_size(type_: Type) -> int:
    """In bytes. An array is its data, owner and flags, then its sizes and strides."""
    if isinstance(type_, MemRefType):
        return _WORD * (3 + 2 * type_.rank)
    return _WORD if type_ == REF else byte_size(type_)


def slot_offsets(types: Sequence[Type]) -> list[int]:
    """Where each slot of a record or an entry starts, and last where they end. None is padded."""
    return list(accumulate(map(slot_size, types), initial=0))


@register
class NewOp(Operation):
    """A new object whose slots are zero and whose tables are empty.

    `record` lists the types of its slots, and `tables` those of one entry of each table. `kind`
    numbers the object's type in the program.
    """

    NAME = "lw.new"

    @property
    def kind(self) -> int:
        return cast(int, self.attributes["kind"])

    @property
    def record(self) -> tuple[Type, ...]:
        return cast(tuple[Type, ...], self.attributes["record"])

    @property
    def tables(self) -> tuple[tuple[Type, ...], ...]:
        return cast(tuple[tuple[Type, ...], ...], self.attributes["tables"])

    def effects(self) -> Effects:
        return Effects(allocates=True)

    def verify(self) -> None:
        expect_counts(self, 0, 1)
        self.require(self.result.type == REF, "gives a reference")
        for name, kind in (("kind", int), ("record", tuple), ("tables", tuple)):
            expect_attribute(self, name, kind)


class FieldOp(Operation):
    """An operation on one field of the object that is its first operand."""

    @property
    def object(self) -> Value:
        return self.operands[0]

    @property
    def field(self) -> Resource:
        return Resource(str(self.attributes["field"]))

    def number(self, name: str) -> int:
        return cast(int, self.attributes[name])

    def _verify(self, operands: int, results: int, *numbers: str) -> None:
        expect_counts(self, operands, results)
        self.require(self.object.type == REF, "needs a reference")
        expect_attribute(self, "field", str)
        for name in numbers:
            expect_attribute(self, name, int)


class SlotOp(FieldOp):
    """An access to the slot that lies `offset` bytes into the record.

    `tables` says how many tables precede the record. With a `table` instead, the second operand is
    the position of an entry, which is within the table's capacity. Entries are `stride` bytes
    apart, and `offset` counts from the entry's start.
    """

    @property
    def position(self) -> Value | None:
        return self.operands[1] if "table" in self.attributes else None

    def _verify_slot(self, stored: int) -> None:
        in_table = "table" in self.attributes
        numbers = ["table", "stride"] if in_table else ["tables"]
        self._verify(1 + in_table + stored, 1 - stored, "offset", *numbers)
        expect_indices(self, "a position", self.operands[1 : 1 + in_table], in_table)


@register
class GetOp(SlotOp):
    NAME = "lw.get"

    def effects(self) -> Effects:
        return Effects(reads=(self.field,), traps=True)

    def verify(self) -> None:
        self._verify_slot(0)


@register
class SetOp(SlotOp):
    """Stores its last operand. An array that is stored escapes, so counts as used and changed."""

    NAME = "lw.set"

    @property
    def value(self) -> Value:
        return self.operands[-1]

    def effects(self) -> Effects:
        escaping = (self.value,) if isinstance(self.value.type, MemRefType) else ()
        return Effects(reads=escaping, writes=(self.field, *escaping), traps=True)

    def verify(self) -> None:
        self._verify_slot(1)


@register
class CapacityOp(FieldOp):
    """How many entries a `table` has room for."""

    NAME = "lw.capacity"

    def effects(self) -> Effects:
        return Effects(reads=(self.field,), traps=True)

    def verify(self) -> None:
        self._verify(1, 1, "table")


@register
class GrowOp(FieldOp):
    """Raises the capacity of a `table` to the second operand, or raises `MemoryError`.

    `entry` lists the types of an entry's slots. New entries hold nothing that needs releasing, and
    are otherwise unspecified.
    """

    NAME = "lw.grow"

    @property
    def entry(self) -> tuple[Type, ...]:
        return cast(tuple[Type, ...], self.attributes["entry"])

    def effects(self) -> Effects:
        return Effects(writes=(self.field,), raises=True)

    def verify(self) -> None:
        self._verify(2, 0, "table")
        expect_attribute(self, "entry", tuple)


@register
class IsOp(Pure):
    """Whether two references lead to one object."""

    NAME = "lw.is"

    def verify(self) -> None:
        expect_counts(self, 2, 1)
        self.require(all(value.type == REF for value in self.operands), "needs references")
        self.require(self.result.type == I1, "gives a truth value")


@register
class IdentityOp(Pure):
    """A number that is not negative, and that no other living object has."""

    NAME = "lw.identity"

    def verify(self) -> None:
        expect_counts(self, 1, 1)
        self.require(self.operands[0].type == REF, "needs a reference")


class InterpreterOp(Operation):
    """Uses CPython's own objects, by their addresses, and so needs the GIL."""

    def effects(self) -> Effects:
        sees_all = any(is_managed(value.type) for value in (*self.operands, *self.results))
        return Effects(writes=(INTERPRETER,), allocates=True, unknown=sees_all)


@register
class ExternOp(InterpreterOp):
    """Calls the C function named `function`, with integers and addresses."""

    NAME = "lw.extern"

    def verify(self) -> None:
        expect_counts(self, ANY, ANY)
        expect_attribute(self, "function", str)


class ConversionOp(InterpreterOp):
    @property
    def position(self) -> int:
        """The position of its type in the program's `Interface.converted`."""
        return cast(int, self.attributes["type"])


@register
class BoxOp(ConversionOp):
    """A new reference to the Python object for its operands; 0, with an error set, on failure."""

    NAME = "lw.box"

    def verify(self) -> None:
        expect_counts(self, ANY, 1)
        expect_attribute(self, "type", int)


@register
class UnboxOp(ConversionOp):
    """Whether the Python object at its operand has the `type`, and if so its values."""

    NAME = "lw.unbox"

    def verify(self) -> None:
        expect_counts(self, 1, ANY)
        expect_attribute(self, "type", int)
