"""LLVM instructions for ctypes functions, and between arrays and addresses."""

from __future__ import annotations

from loopwright.backend.body import BodyWriter
from loopwright.backend.text import NULL, THREAD, llvm_type, word
from loopwright.ir.dialects import raw
from loopwright.runtime.layout import OBJECT_OFFSETS, WORD, ArrayFlag, Entry, Thread

#: Where a ctypes object keeps the address of its C value.
_BUFFER = OBJECT_OFFSETS["Object.value"]


def call(w: BodyWriter, op: raw.ForeignOp) -> None:
    """Call a ctypes function without the GIL, as ctypes does, since it may wait for a thread.

    It may call back into Python, which takes the GIL, and so into compiled code. That code must
    not find the thread's record saying that the GIL is released.
    """
    number = op.attributes["callout"]
    assert isinstance(number, int)
    function = THREAD
    for offset in (Thread.entry.offset, Entry.callouts.offset, WORD * number, _BUFFER, 0):
        function = w.load("ptr", function, offset)
    if w.module.has_gil:
        with w.only_if(w.compare("eq", w.load("ptr", THREAD, Thread.released.offset), NULL)):
            w.module.call_extern(w, "void", "lw_release_gil", THREAD)
    released = w.load("ptr", THREAD, Thread.released.offset)
    w.store(NULL, THREAD, Thread.released.offset)
    type_ = llvm_type(op.result.type) if op.results else "void"
    w.define_all(op.results, [w.call_pointer(type_, function, *map(w.term, op.operands))])
    w.store(released, THREAD, Thread.released.offset)


def expose(w: BodyWriter, op: raw.ExposeOp) -> None:
    """The address of an array's data. If that is used, the array lives until the call ends."""
    array = w.array(op.operands[0])
    if op.result.users:
        w.add(f"call void @lw_retain({array.owner})")
    w.define(op.result, w.cast("ptrtoint", array.data, "i64"))


def wrap(w: BodyWriter, op: raw.WrapOp) -> None:
    """An array over foreign memory. Its owner is tagged like an argument's, so is not counted."""
    owner, address, offset, *axes = w.operands(op)
    tagged = w.offset(w.cast("inttoptr", owner, "ptr"), 1)
    data = w.offset(w.cast("inttoptr", address, "ptr"), offset)
    w.define(op.result, data, tagged, word(ArrayFlag.WRITABLE), *axes)


RULES = {raw.ForeignOp: call, raw.ExposeOp: expose, raw.WrapOp: wrap}
