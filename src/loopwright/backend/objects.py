"""LLVM instructions for objects on the heap, and the destructor of each type of object.

An object is a `Header`, then a `Table` for each of its tables, then its record.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from ctypes import c_void_p, sizeof
from functools import partial
from itertools import chain

from loopwright.backend.body import BodyWriter
from loopwright.backend.symbols import Symbols
from loopwright.backend.text import FALSE, NULL, THREAD, Lines, Term, listed, term_types, word
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import heap, lw
from loopwright.ir.program import Boxer
from loopwright.ir.types import REF, MemRefType, Type, is_managed
from loopwright.runtime.layout import WORD, Header, Kind, Table

#: The offset of an array's owner in its slot: it follows the data.
_OWNER = WORD
_OBJECT = Term("ptr", "%object")


def kind_symbol(kind: int) -> Term:
    return Term("ptr", f"@kind.{kind}")


def _table_offset(table: int) -> int:
    return sizeof(Header) + table * sizeof(Table)


def new(w: BodyWriter, op: heap.NewOp) -> None:
    size = _table_offset(len(op.tables)) + heap.slot_offsets(op.record)[-1]
    _define_kind(w.module, op)
    if heap.CYCLIC in op.attributes:
        w.add(f"call void @lw_collect_if_due({THREAD})")
    made = w.call("ptr", "lw_new_object", THREAD, kind_symbol(op.kind), word(size))
    w.raise_if(w.compare("eq", made, NULL), op, "MemoryError", "")
    w.zero(w.offset(made, Header.twin.offset), word(size - Header.twin.offset))
    w.add(f"store i64 1, {w.offset(made, Header.references.offset)}")
    w.define(op.result, made)


def _define_kind(module: Symbols, op: heap.NewOp) -> None:
    symbol = kind_symbol(op.kind).name
    if symbol in module.definitions:
        return
    holds_objects = REF in chain(op.record, *op.tables)
    functions = [_destructor(module, op, f"{symbol}.clear")]
    functions += [_traverser(module, op, f"{symbol}.traverse")] if holds_objects else []
    boxer, filler = module.program.boxers.get(op.kind), module.program.fillers.get(op.kind)
    functions += _converters(module, boxer, symbol) if boxer else []
    functions += [_filler(module, filler, symbol)] if filler else []
    names = ["clear", *["create", "store"] * bool(boxer), *["fill"] * bool(filler)]
    names += ["traverse"] * holds_objects
    numbers = {"tables": len(op.tables), "is_changed": int(bool(boxer and boxer.is_changed))}
    module.add(symbol, "\n".join([_kind_record(symbol, names, numbers), *functions]))


def _kind_record(symbol: str, functions: Collection[str], numbers: Mapping[str, int]) -> str:
    """The definition of a `Kind`. Each of its `functions` has its field's name after `symbol`."""

    def term(name: str, type_: type) -> Term:
        if type_ is not c_void_p:
            return word(numbers.get(name, 0))
        return Term("ptr", f"{symbol}.{name}") if name in functions else NULL

    terms = [term(name, type_) for name, type_, *_ in Kind._fields_]
    return f"{symbol} = internal constant {{{listed([x.type for x in terms])}}} {{{listed(terms)}}}"


def _filler(module: Symbols, function: str, symbol: str) -> str:
    w = Lines()
    twin = w.cast("ptrtoint", Term("ptr", "%twin"), "i64")
    failed, (fits,) = module.invoke(w, module.named(function), word(0), [_OBJECT, twin])
    w.add(f"ret {w.select(failed, FALSE, fits)}")
    return w.definition(f"internal i1 {symbol}.fill({THREAD}, {_OBJECT}, ptr %twin)")


def _for_each_held(w: BodyWriter, op: heap.NewOp, visit: Callable[[Type, Term], None]) -> None:
    """Write a function's body that visits the type and owner of each array and object held."""

    def slots(start: Term, types: Sequence[Type]) -> None:
        for type_, offset in zip(types, heap.slot_offsets(types), strict=False):
            if is_managed(type_):
                visit(type_, w.load("ptr", start, offset + _OWNER * (type_ != REF)))

    slots(w.offset(_OBJECT, _table_offset(len(op.tables))), op.record)
    for table, entry in enumerate(op.tables):
        if any(map(is_managed, entry)):
            entries = w.load("ptr", _OBJECT, _table_offset(table) + Table.entries.offset)
            with w.loop(w.load("i64", _OBJECT, _table_offset(table) + Table.capacity.offset)) as at:
                slots(w.offset(entries, w.binary("mul", at, heap.slot_offsets(entry)[-1])), entry)
    w.add("ret void")


def _destructor(module: Symbols, op: heap.NewOp, symbol: str) -> str:
    _for_each_held(w := BodyWriter(module), op, partial(release, w))
    return w.definition(f"internal void {symbol}({THREAD}, {_OBJECT})")


def _traverser(module: Symbols, op: heap.NewOp, symbol: str) -> str:
    def visit(type_: Type, part: Term) -> None:
        if type_ == REF:
            with w.only_if(w.compare("ne", part, NULL)):
                w.add(f"call void %action({THREAD}, {part})")

    _for_each_held(w := BodyWriter(module), op, visit)
    return w.definition(f"internal void {symbol}({THREAD}, {_OBJECT}, ptr %action)")


def _converters(module: Symbols, boxer: Boxer, symbol: str) -> list[str]:
    """`Kind.create` and `Kind.store`: wrappers of the boxer's compiled functions."""
    create, store = Lines(), Lines()
    failed, (handle,) = module.invoke(create, module.named(boxer.create), word(0), [_OBJECT])
    create.add(f"ret {create.select(failed, NULL, create.cast('inttoptr', handle, 'ptr'))}")
    twin = store.cast("ptrtoint", Term("ptr", "%twin"), "i64")
    failed, _ = module.invoke(store, module.named(boxer.store), word(0), [_OBJECT, twin])
    store.add(f"ret {failed}")
    return [
        create.definition(f"internal ptr {symbol}.create({THREAD}, {_OBJECT})"),
        store.definition(f"internal i1 {symbol}.store({THREAD}, {_OBJECT}, ptr %twin)"),
    ]


def owner_of(w: BodyWriter, value: Value) -> Term:
    """What is counted: an object, or the block in which an array lies."""
    return w.array(value).owner if isinstance(value.type, MemRefType) else w.term(value)


def retain(w: BodyWriter, type_: Type, owner: Term) -> None:
    if type_ != REF:
        w.add(f"call void @lw_retain({owner})")
        return
    with w.only_if(w.compare("ne", owner, NULL)):
        _count(w, owner, 1)


def release(w: BodyWriter, type_: Type, owner: Term) -> None:
    if type_ != REF:
        w.add(f"call void @lw_release({THREAD}, {owner})")
        return
    with w.only_if(w.compare("ne", owner, NULL)):
        is_last = w.compare("eq", _count(w, owner, -1), 0)
        with w.only_if(is_last):
            w.add(f"call void @lw_destroy({THREAD}, {owner})")


def _count(w: BodyWriter, owner: Term, change: int) -> Term:
    place = w.offset(owner, Header.references.offset)
    count = w.binary(
        "add", w.let("i64", f"load i64, {place}{w.module.field_tag('references')}"), change
    )
    w.add(f"store {count}, {place}{w.module.field_tag('references')}")
    return count


def _table_field(w: BodyWriter, op: heap.FieldOp, offset: int) -> str:
    """The address and the tag of an access to a field of the operation's `Table`."""
    place = w.offset(w.term(op.object), _table_offset(op.number("table")) + offset)
    return f"{place}, align 8{w.module.field_tag(f'{op.field.name} table')}"


def _places(w: BodyWriter, op: heap.SlotOp, type_: Type) -> Iterator[tuple[str, str]]:
    """The type of each term in the slot, and its address and tag."""
    if op.position is None:
        start = w.offset(w.term(op.object), _table_offset(op.number("tables")))
        if heap.SPECULATIVE in op.attributes:
            zeros = w.module.constants("i8", [0] * (op.number("offset") + heap.slot_size(type_)))
            start = w.select(w.compare("eq", w.term(op.object), NULL), zeros, start)
    else:
        entries = w.let("ptr", f"load ptr, {_table_field(w, op, Table.entries.offset)}")
        entry = f"[{op.number('stride')} x i8]"
        start = w.let("ptr", f"getelementptr inbounds {entry}, {entries}, {w.term(op.position)}")
    for at, name in enumerate(term_types(type_)):
        place = w.offset(start, op.number("offset") + WORD * at)
        yield name, f"{place}, align 1{w.module.field_tag(op.field.name)}"


def get(w: BodyWriter, op: heap.GetOp) -> None:
    places = _places(w, op, op.result.type)
    w.define(op.result, *(w.let(name, f"load {name}, {place}") for name, place in places))


def set_(w: BodyWriter, op: heap.SetOp) -> None:
    type_ = op.value.type
    places = [place for _, place in _places(w, op, type_)]
    old = w.let("ptr", f"load ptr, {places[type_ != REF]}") if is_managed(type_) else None
    for term, place in zip(w.terms(op.value), places, strict=True):
        w.add(f"store {term}, {place}")
    if old:
        retain(w, type_, owner_of(w, op.value))
        release(w, type_, old)


def capacity(w: BodyWriter, op: heap.FieldOp) -> None:
    w.define(op.result, w.let("i64", f"load i64, {_table_field(w, op, Table.capacity.offset)}"))


def grow(w: BodyWriter, op: heap.GrowOp) -> None:
    wanted, stride = w.term(op.operands[1]), heap.slot_offsets(op.entry)[-1]
    entries_field = _table_field(w, op, Table.entries.offset)
    capacity_field = _table_field(w, op, Table.capacity.offset)
    w.raise_if(w.compare("ugt", wanted, 2**62 // max(stride, 8)), op, "MemoryError", "")
    size = w.intrinsic("umax", w.binary("mul", wanted, stride), word(1))
    entries = w.call("ptr", "lw_reallocate", w.let("ptr", f"load ptr, {entries_field}"), size)
    w.raise_if(w.compare("eq", entries, NULL), op, "MemoryError", "")
    if any(map(is_managed, op.entry)):
        used = w.binary("mul", w.let("i64", f"load i64, {capacity_field}"), stride)
        w.zero(w.offset(entries, used), w.binary("sub", w.binary("mul", wanted, stride), used))
    w.add(f"store {entries}, {entries_field}")
    w.add(f"store {wanted}, {capacity_field}")


def is_(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, w.compare("eq", *w.operands(op)))


def identity(w: BodyWriter, op: Operation) -> None:
    """An object's address without its last 4 bits, as allocations are 16 bytes apart."""
    w.define(op.result, w.binary("lshr", w.cast("ptrtoint", w.term(op.operands[0]), "i64"), 4))


def _retain(w: BodyWriter, op: Operation) -> None:
    retain(w, op.operands[0].type, owner_of(w, op.operands[0]))


def _release(w: BodyWriter, op: Operation) -> None:
    release(w, op.operands[0].type, owner_of(w, op.operands[0]))


RULES = {
    heap.NewOp: new,
    heap.GetOp: get,
    heap.SetOp: set_,
    heap.CapacityOp: capacity,
    heap.GrowOp: grow,
    heap.IsOp: is_,
    heap.IdentityOp: identity,
    lw.RetainOp: _retain,
    lw.ReleaseOp: _release,
}
