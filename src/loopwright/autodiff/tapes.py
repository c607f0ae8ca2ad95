"""Where a value of a loop is kept for later: in a place that the loops' counters index.

Numbers in loops of known length go into one array, so that the code which reads them stays affine.
Anything else goes into a table of its innermost loop. If the array or the table is made within
another loop, it is kept in turn.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from loopwright.autodiff.library import Library
from loopwright.autodiff.structure import append, undefined
from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, heap, memref, scf
from loopwright.ir.types import INDEX, REF, Type, is_managed
from loopwright.polyhedral.conflicts import Forms, loops_around
from loopwright.transforms.rewriting import after_definition, blocks_of

_LEAST_CAPACITY = 16


def counter_of(loop: Operation) -> Value:
    """The loop's counter. A `while` has been given one by `preparing.counted`."""
    return loop.regions[0].entry.arguments[0]


def position(
    b: Builder, loop: Operation, translate: Callable[[Value], Value] = lambda x: x
) -> Value:
    """How many iterations came before this one."""
    counter = translate(counter_of(loop))
    if not isinstance(loop, scf.ForOp):
        return counter
    offset = b.sub(counter, translate(loop.lower))
    is_dense = arith.integer_of(loop.step) == 1
    return offset if is_dense else b.binary("floordivsi", offset, translate(loop.step))


def trips(b: Builder, loop: scf.ForOp) -> Value:
    if arith.integer_of(loop.step) == 1:
        return b.binary("maxsi", b.sub(loop.upper, loop.lower), 0)
    return b.value("lw.range_length", loop.operands[:3], INDEX)


def exported(value: Value) -> Value:
    """The value as a result of the branches around it, up to its loop or its function."""
    while isinstance(branch := value.block.parent_op, scf.IfOp):
        for side in blocks_of(branch):
            end = side.terminator
            append(end, value if side is value.block else undefined(Builder.before(end), value))
        value, name = branch.add_result(value.type), value.name
        value.name = name
    return value


class Table:
    """An object on the heap with one entry for each iteration. Its slots are added one by one."""

    def __init__(self, b: Builder, library: Library) -> None:
        kind, self._types = library.fresh(), list[Type]()
        self._place: dict[str, Attribute] = {"field": f"tape{kind}", "table": 0}
        self._ops: list[Operation] = []
        self.object = self._note(b, heap.NewOp((), [REF], {"kind": kind, "record": ()})).result

    def _note(self, b: Builder, op: Operation) -> Operation:
        self._ops.append(b.insert(op))
        self._lay_out(op)
        return op

    def _lay_out(self, op: Operation) -> None:
        entry = tuple(self._types)
        if isinstance(op, heap.NewOp):
            op.attributes["tables"] = (entry,)
        elif isinstance(op, heap.GrowOp):
            op.attributes["entry"] = entry
        else:
            op.attributes["stride"] = heap.slot_offsets(entry)[-1]

    def grow(self, b: Builder, capacity: Value) -> Operation:
        return self._note(b, heap.GrowOp((self.object, b.add(capacity, 1)), (), self._place))

    def make_room(self, b: Builder, entry: Value) -> None:
        def grow() -> None:
            self.grow(b, b.add(b.mul(entry, 2), _LEAST_CAPACITY))

        is_full = b.compare("sge", entry, b.value("lw.capacity", [self.object], INDEX, self._place))
        b.if_(is_full, grow).attributes[scf.UNLIKELY] = UNIT

    def put(
        self, b: Builder, entry: Value, value: Value
    ) -> Callable[[Builder, Value, Value], Value]:
        """Store `value` in a new slot. Returns a reader, which takes the object and an entry."""
        place = self._place | {"offset": heap.slot_offsets(self._types)[-1]}
        self._types.append(value.type)
        for op in self._ops:
            self._lay_out(op)
        self._note(b, heap.SetOp((self.object, entry, value), (), place))
        return lambda b, table, at: (
            self._note(b, heap.GetOp((table, at), [value.type], place)).result
        )


@dataclass(frozen=True)
class Tape:
    """Where one value is stored.

    `read` takes a builder, what stands for `holder` there, and a position in each of `loops`.
    """

    holder: Value
    loops: Sequence[Operation]
    read: Callable[..., Value]


class Tapes:
    def __init__(self, library: Library, is_within: Callable[[Operation], bool]) -> None:
        """`is_within` tells the loops that tapes must span from those around all the code."""
        self._library, self._is_within, self._forms = library, is_within, Forms()
        self._tables: dict[Operation, Table] = {}
        self._arrays: dict[tuple[object, ...], Operation] = {}
        self.kept: dict[Value, Tape] = {}
        #: For a loop, the allocations of its tapes, and which operand is its trip count.
        self.allocations: dict[Operation, list[tuple[Operation, int]]] = defaultdict(list)

    def loops_of(self, value: Value) -> list[Operation]:
        return [*filter(self._is_within, loops_around(value.block.terminator))]

    def keep(self, value: Value) -> Tape:
        if value not in self.kept:
            loops, outer = self.loops_of(value), exported(value)
            is_plain = loops and isinstance(loops[-1], scf.ForOp) and not is_managed(value.type)
            make = self._in_array if is_plain else self._in_table
            self.kept[value] = (
                make(outer, loops) if loops else Tape(outer, (), lambda b, same: same)
            )
        return self.kept[value]

    def _in_array(self, value: Value, around: list[Operation]) -> Tape:
        loops: list[scf.ForOp] = []
        for loop in reversed(around):
            if not isinstance(loop, scf.ForOp) or not all(
                self._forms.longest(x, loop) for x in loops
            ):
                break
            loops.insert(0, loop)
        key = (*loops, value.type)
        if key not in self._arrays:
            b = Builder.before(loops[0])
            sizes = [trips(b, loops[0]), *(self._longest(b, each, loops[0]) for each in loops[1:])]
            made = b.empty([b.constant(0), *sizes], value.type).op
            assert made is not None
            self._arrays[key] = made
            self.allocations[loops[0]].append((made, 1))
        made = self._arrays[key]
        slot = arith.integer_of(made.operands[0]) or 0
        made.set_operand(0, Builder.before(made).constant(slot + 1))
        b = after_definition(value)
        place = [b.constant(slot), *(position(b, loop) for loop in loops)]
        b.store(value, made.result, place).attributes[memref.LOGGED] = UNIT
        return Tape(
            made.result, loops, lambda b, array, *at: b.load(array, [b.constant(slot), *at])
        )

    def _longest(self, b: Builder, loop: scf.ForOp, outer: Operation) -> Value:
        spans = (self._forms.build(b, form, outer) for form in self._forms.longest(loop, outer))
        span, step = reduce(partial(b.binary, "minsi"), spans), arith.integer_of(loop.step) or 1
        return b.binary("maxsi", b.binary("floordivsi", b.add(span, step - 1), step), 0)

    def _in_table(self, value: Value, around: list[Operation]) -> Tape:
        loop = around[-1]
        if loop not in self._tables:
            table = self._tables[loop] = Table(before := Builder.before(loop), self._library)
            if isinstance(loop, scf.ForOp):
                self.allocations[loop].append((table.grow(before, trips(before, loop)), 1))
            else:
                table.make_room(after_definition(counter_of(loop)), counter_of(loop))
        table, b = self._tables[loop], Builder.before(value.block.terminator)
        return Tape(table.object, [loop], table.put(b, position(b, loop), value))
