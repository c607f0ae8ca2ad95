"""LLVM instructions that call Python or its C interface, and that box and unbox values."""

from __future__ import annotations

from loopwright.backend.body import BodyWriter
from loopwright.backend.boxing import boxer, unboxer
from loopwright.backend.text import THREAD, llvm_type, word
from loopwright.backend.words import read_words, stack_words, word_types
from loopwright.ir.dialects import heap, lw
from loopwright.runtime.boundary import CONVERTED
from loopwright.runtime.layout import WORD


def call_out(w: BodyWriter, op: lw.CalloutOp) -> None:
    number, interface = op.attributes["callout"], w.module.program.interface
    assert isinstance(number, int)
    position = CONVERTED + len(interface.converted) + 2 * number
    type_ = interface.callouts[number].result
    results = w.reserve(WORD * len(word_types(type_)))
    going = boxer(w.module, position), stack_words(w, w.operands(op))
    coming = unboxer(w.module, position + 1), results
    site = word(w.module.site(op.location))
    w.leave_if(w.call("i1", "lw_call_out", THREAD, word(number), site, *going, *coming))
    w.define_all(op.results, read_words(w, results, type_))


def box(w: BodyWriter, op: heap.BoxOp) -> None:
    function, words = boxer(w.module, CONVERTED + op.position), stack_words(w, w.operands(op))
    w.define(op.result, w.cast("ptrtoint", w.call("ptr", function.name[1:], THREAD, words), "i64"))


def unbox(w: BodyWriter, op: heap.UnboxOp) -> None:
    type_ = w.module.program.interface.converted[op.position]
    function = unboxer(w.module, CONVERTED + op.position)
    words = w.reserve(WORD * len(word_types(type_)))
    object_ = w.cast("inttoptr", w.term(op.operands[0]), "ptr")
    fits = w.call("i1", function.name[1:], THREAD, object_, words)
    w.define_all(op.results, [fits, *read_words(w, words, type_)])


def call_extern(w: BodyWriter, op: heap.ExternOp) -> None:
    type_, name = llvm_type(op.result.type), str(op.attributes["function"])
    w.define(op.result, w.module.call_extern(w, type_, name, *w.operands(op)))


RULES = {lw.CalloutOp: call_out, heap.BoxOp: box, heap.UnboxOp: unbox, heap.ExternOp: call_extern}
