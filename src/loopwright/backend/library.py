"""Calls of the C library, for a scalar or for each lane that wants one."""

from __future__ import annotations

from loopwright.backend import text
from loopwright.backend.body import BodyWriter
from loopwright.backend.text import TRUE, Lines, Term, alike, lane_type, lanes_of, listed
from loopwright.ir.dialects import lw


def library_function(w: BodyWriter, op: lw.LibmOp) -> None:
    w.define(op.result, call_library(w, str(op.attributes["function"]), w.operands(op)))


def libm_name(name: str, operand: Term) -> str:
    """The name of a function for the operand's precision: `sin` or `sinf`."""
    return name + "f" * (lane_type(operand.type) == "float")


def call_library(w: BodyWriter, name: str, operands: list[Term]) -> Term:
    """The C library's own result, which LLVM may neither fold nor rewrite.

    A last operand of truth values says which lanes are wanted.
    """
    type_ = operands[0].type
    numbers = [operand for operand in operands if lane_type(operand.type) != "i1"]
    attributes = "nobuiltin nounwind willreturn memory(none)"
    types = listed([lane_type(number.type) for number in numbers])
    w.module.add(name, f"declare {lane_type(type_)} @{name}({types}) {attributes}")
    if not lanes_of(type_):
        return w.call(type_, name, *numbers)
    wanted = operands[-1] if numbers != operands else text.literal(alike(type_, "i1"), 1)
    symbol = f"lanes.{name}.{lanes_of(type_)}"
    if symbol not in w.module.definitions:
        w.module.add(symbol, _lane_by_lane(symbol, name, numbers))
    return w.call(type_, symbol, *numbers, wanted)


def _lane_by_lane(symbol: str, name: str, operands: list[Term]) -> str:
    w, type_ = Lines(), operands[0].type
    vectors = [Term(operand.type, f"%x{at}") for at, operand in enumerate(operands)]
    wanted, bits = Term(alike(type_, "i1"), "%wanted"), f"i{lanes_of(type_)}"
    slots = [w.reserve(8 * lanes_of(type_)) for _ in vectors]
    for vector, slot in zip(vectors, slots, strict=True):
        w.store(vector, slot, 0)
    w.add(f"%all = bitcast {wanted} to {bits}\nbr label %test")
    w.begin("test")
    w.add(f"%left = phi {bits} [%all, %start], [%rest, %lane]")
    left = Term(bits, "%left")
    w.add(f"br {w.compare('ne', left, 0)}, label %lane, label %done")
    w.begin("lane")
    lane = w.intrinsic("cttz", left, TRUE)
    lane = lane if bits == "i64" else w.cast("zext", lane, "i64")
    element = lane_type(type_)
    places = [w.let("ptr", f"getelementptr {element}, {slot}, {lane}") for slot in slots]
    w.store(w.call(element, name, *(w.load(element, place, 0) for place in places)), places[0], 0)
    w.add(f"%rest = and {left}, {w.binary('sub', left, 1).name}\nbr label %test")
    w.begin("done")
    w.add(f"ret {w.load(type_, slots[0], 0)}")
    return w.definition(f"internal {type_} @{symbol}({listed([*vectors, wanted])}) noinline")
