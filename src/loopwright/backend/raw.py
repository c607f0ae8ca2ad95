"""LLVM instructions for memory and functions that are known by their addresses."""

from __future__ import annotations

from loopwright.backend.body import BodyWriter
from loopwright.backend.c_loops import target_of
from loopwright.backend.text import Term, llvm_type
from loopwright.ir.dialects import raw
from loopwright.runtime.c_loops import Target


def _pointer(w: BodyWriter, base: Term, offset: Term) -> Term:
    return w.let("ptr", f"getelementptr inbounds i8, {w.cast('inttoptr', base, 'ptr')}, {offset}")


def peek(w: BodyWriter, op: raw.PeekOp) -> None:
    w.define(op.result, w.load(llvm_type(op.result.type), _pointer(w, *w.operands(op)), 0))


def poke(w: BodyWriter, op: raw.PokeOp) -> None:
    *place, value = w.operands(op)
    w.store(value, _pointer(w, *place), 0)


def address(w: BodyWriter, op: raw.AddressOp) -> None:
    target = target_of(w, str(op.attributes["function"]))
    w.define(op.result, w.load("i64", target, Target.function.offset))


def indirect(w: BodyWriter, op: raw.IndirectOp) -> None:
    place, *arguments = map(w.term, op.operands)
    type_, function = llvm_type(op.result.type), w.cast("inttoptr", place, "ptr")
    w.define(op.result, w.call_pointer(type_, function, *arguments))


RULES = {
    raw.PeekOp: peek,
    raw.PokeOp: poke,
    raw.AddressOp: address,
    raw.IndirectOp: indirect,
}
