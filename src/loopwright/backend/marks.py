"""LLVM instructions for the marks of measured code."""

from __future__ import annotations

from loopwright.backend.body import BodyWriter
from loopwright.backend.text import THREAD, Term
from loopwright.ir.dialects import marks
from loopwright.runtime.layout import WORD, Thread


def _address(op: marks.MeasuringOp, name: str) -> Term:
    return Term("ptr", f"inttoptr (i64 {op.attributes[name]} to ptr)")


def _is_worker(w: BodyWriter) -> Term:
    place = w.offset(THREAD, Thread.is_worker.offset)
    return w.compare("ne", w.let("i64", f"load i64, {place}, !invariant.load !{{}}"), 0)


def _is_set(w: BodyWriter, op: marks.MeasuringOp, name: str) -> Term:
    return w.compare("ne", w.let("i64", f"load volatile i64, {_address(op, name)}"), 0)


def mark(w: BodyWriter, op: marks.MeasuringOp) -> None:
    """Point the cursor at a tally. A worker stores to its stack instead, to avoid contention."""
    w.scratch = w.scratch or w.reserve(WORD)
    cursor = w.select(_is_worker(w), w.scratch, _address(op, "cursor"))
    w.add(f"store volatile {_address(op, 'tally')}, {cursor}")


def tick(w: BodyWriter, op: marks.TickOp) -> None:
    with w.only_if(_is_set(w, op, "enabled")):
        mark(w, op)
        w.call_pointer("void", _address(op, "ticker"), _address(op, "cursor"))


def flag(w: BodyWriter, op: marks.FlagOp) -> None:
    """Set a flag unless it is set, so that its cache line stays shared among the threads."""
    is_due = w.binary("xor", _is_set(w, op, "flag"), 1)
    if marks.ON_WORKER in op.attributes:
        is_due = w.binary("and", is_due, _is_worker(w))
    with w.only_if(is_due):
        w.add(f"store volatile i64 1, {_address(op, 'flag')}")


RULES = {marks.MarkOp: mark, marks.TickOp: tick, marks.FlagOp: flag}
