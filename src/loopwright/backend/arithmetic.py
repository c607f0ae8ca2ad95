"""LLVM instructions for the operations that compute numbers, on scalars and on vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.backend import text
from loopwright.backend.text import Lines, Term, alike, lane_type, lanes_of, listed, llvm_type
from loopwright.ir.attributes import Number
from loopwright.ir.core import Operation
from loopwright.ir.dialects import arith, lanes, lw, math
from loopwright.ir.patterns import number_of
from loopwright.ir.types import F64, MemRefType

if TYPE_CHECKING:
    from loopwright.backend.functions import FunctionWriter

_INTEGER = {
    "addi": "add",
    "subi": "sub",
    "muli": "mul",
    "andi": "and",
    "ori": "or",
    "xori": "xor",
    "divsi": "sdiv",
    "divui": "udiv",
    "remsi": "srem",
    "remui": "urem",
}
_SHIFTS = {"shli": "shl", "shrsi": "ashr", "shrui": "lshr"}
_FLOAT = {"addf": "fadd", "subf": "fsub", "mulf": "fmul", "divf": "fdiv"}
_INTRINSICS = {
    "minsi": "smin",
    "maxsi": "smax",
    "minui": "umin",
    "maxui": "umax",
    "minimumf": "minimum",
    "maximumf": "maximum",
    "minnumf": "minnum",
    "maxnumf": "maxnum",
    "absf": "fabs",
    **{name: name for name in ("ceil", "floor", "round", "roundeven", "trunc", "sqrt")},
    **{name: name for name in ("copysign", "fma", "ctpop")},
}
#: Their last argument says that no input is poison.
_TOTAL_INTRINSICS = {"absi": "abs", "ctlz": "ctlz", "cttz": "cttz"}
_CASTS = {"extsi": "sext", "extui": "zext", "trunci": "trunc", "extf": "fpext", "truncf": "fptrunc"}
_OVERFLOWING = {"arith.addi": "sadd", "arith.subi": "ssub", "arith.muli": "smul"}


def constant(w: FunctionWriter, op: Operation) -> None:
    number = op.attributes["value"]
    assert isinstance(number, Number)
    w.define(op.result, text.constant(number))


def undefined(w: FunctionWriter, op: Operation) -> None:
    w.define(op.result, *(Term(t, "zeroinitializer") for t in text.term_types(op.result.type)))


def binary(w: FunctionWriter, op: arith.BinaryOp) -> None:
    left, right = w.operands(op)
    if op.kind in _INTEGER:
        flag = " nsw" if "nsw" in repr(op.attributes.get("overflowFlags")) else ""
        result = w.binary(_INTEGER[op.kind] + flag, left, right)
    elif op.kind in _SHIFTS:
        result = w.binary(_SHIFTS[op.kind], left, right)
        result = _frozen(w, result) if right.name.startswith("%") else result
    elif op.kind in _FLOAT:
        result = w.binary(_FLOAT[op.kind] + _float_flags(w, op), left, right)
    elif op.kind in _INTRINSICS:
        result = w.intrinsic(_INTRINSICS[op.kind], left, right)
    elif op.kind == "floordivsi" and (by := number_of(op.operands[1])) and _is_power_of_two(by):
        result = w.binary("ashr", left, int(by).bit_length() - 1)
    elif op.kind == "remf":
        result = _library(w, _precise("fmod", left), [left, right])
    else:
        result = _rounded_quotient(w, op.kind, left, right)
    w.define(op.result, result)


def _is_power_of_two(number: float) -> bool:
    return number > 0 and int(number).bit_count() == 1


def _float_flags(w: FunctionWriter, op: Operation) -> str:
    own = op.attributes.get("fastmath")
    if own not in (None, arith.REASSOCIATE):
        return ""
    return " reassoc contract" if w.module.fastmath else " reassoc" if own else ""


def _frozen(w: Lines, term: Term) -> Term:
    """A lane that is masked off, or code that was hoisted, may compute with any operands."""
    return w.let(term.type, f"freeze {term}")


def _rounded_quotient(w: Lines, kind: str, left: Term, right: Term) -> Term:
    quotient, remainder = w.binary("sdiv", left, right), w.binary("srem", left, right)
    signs = w.compare("slt" if kind == "floordivsi" else "sge", w.binary("xor", left, right), 0)
    adjust = w.cast("zext", w.binary("and", w.compare("ne", remainder, 0), signs), left.type)
    return w.binary("sub" if kind == "floordivsi" else "add", quotient, adjust)


def negate(w: FunctionWriter, op: Operation) -> None:
    (operand,) = w.operands(op)
    w.define(op.result, w.let(operand.type, f"fneg {operand}"))


def cast(w: FunctionWriter, op: arith.CastOp) -> None:
    (result,), to = w.operands(op), llvm_type(op.result.type)
    in_halves = _IN_HALVES.get((op.kind, lane_type(result.type), lane_type(to)))
    if in_halves and lanes_of(to) and w.module.target.converts_lane_by_lane:
        result = in_halves(w, result, to)
    elif result.type != to:
        result = w.cast(_CASTS.get(op.kind, op.kind), result, to)
    w.define(op.result, _frozen(w, result) if op.kind.startswith("fpto") else result)


def _floats_in_halves(w: Lines, integers: Term, to: str) -> Term:
    """Each half becomes the last bits of a large float. Only adding the two rounds."""
    low = w.binary("or", w.binary("and", integers, 2**32 - 1), 0x43300000 << 32)
    high = w.binary("xor", w.binary("lshr", integers, 32), (0x45300000 << 32) + 2**31)
    upper = w.binary("fsub", w.cast("bitcast", high, to), _floats(w, 2**84 + 2**63 + 2**52, to))
    return w.binary("fadd", upper, w.cast("bitcast", low, to))


def _integers_in_halves(w: Lines, floats: Term, to: str) -> Term:
    """Adding a large float leaves each half in the last bits."""
    whole, type_ = w.intrinsic("trunc", floats), floats.type
    high = w.intrinsic("floor", w.binary("fmul", whole, _floats(w, 2**-32, type_)))
    low = w.binary("fsub", whole, w.binary("fmul", high, _floats(w, 2**32, type_)))
    upper, lower = (
        w.cast("bitcast", w.binary("fadd", half, _floats(w, 1.5 * 2**52, type_)), to)
        for half in (high, low)
    )
    return w.binary("or", w.binary("shl", upper, 32), w.binary("and", lower, 2**32 - 1))


def _floats(w: Lines, number: float, type_: str) -> Term:
    return w.splat(text.constant(Number(float(number), F64)), lanes_of(type_))


_IN_HALVES = {
    ("sitofp", "i64", "double"): _floats_in_halves,
    ("fptosi", "double", "i64"): _integers_in_halves,
}


def compare(w: FunctionWriter, op: arith.CompareOp) -> None:
    left, right = w.operands(op)
    instruction = f"{'icmp' if op.kind == 'cmpi' else 'fcmp'} {op.predicate} {left}, {right.name}"
    w.define(op.result, w.let(alike(left.type, "i1"), instruction))


def select(w: FunctionWriter, op: arith.SelectOp) -> None:
    condition = w.term(op.operands[0])
    pairs = zip(w.terms(op.operands[1]), w.terms(op.operands[2]), strict=True)
    scalar = not lanes_of(condition.type) and not isinstance(op.result.type, MemRefType)
    hint = f", !prof {w.module.unlikely}" if op.is_rare and scalar else ""
    w.define(op.result, *(w.let(a.type, f"select {condition}, {a}, {b}{hint}") for a, b in pairs))


def function(w: FunctionWriter, op: math.MathOp) -> None:
    operands = w.operands(op)
    if op.kind in _INTRINSICS:
        result = w.intrinsic(_INTRINSICS[op.kind], *operands)
    elif op.kind in _TOTAL_INTRINSICS:
        result = w.intrinsic(_TOTAL_INTRINSICS[op.kind], *operands, Term("i1", "false"))
    else:
        result = _library(w, _precise(op.kind.replace("powf", "pow"), operands[0]), operands)
    w.define(op.result, result)


def library_function(w: FunctionWriter, op: lw.LibmOp) -> None:
    w.define(op.result, _library(w, str(op.attributes["function"]), w.operands(op)))


def _precise(name: str, operand: Term) -> str:
    return name + "f" * (lane_type(operand.type) == "float")


def _library(w: FunctionWriter, name: str, operands: list[Term]) -> Term:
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
    lane = w.intrinsic("cttz", left, Term("i1", "true"))
    lane = lane if bits == "i64" else w.cast("zext", lane, "i64")
    element = lane_type(type_)
    places = [w.let("ptr", f"getelementptr {element}, {slot}, {lane}") for slot in slots]
    w.store(w.call(element, name, *(w.load(element, place, 0) for place in places)), places[0], 0)
    w.add(f"%rest = and {left}, {w.binary('sub', left, 1).name}\nbr label %test")
    w.begin("done")
    w.add(f"ret {w.load(type_, slots[0], 0)}")
    header = f"define internal {type_} @{symbol}({listed([*vectors, wanted])}) noinline #0 {{"
    return "\n".join([header, "start:", *w.stack, *w.lines, "}"])


def checked(w: FunctionWriter, op: lw.CheckedOp) -> None:
    left, right = w.operands(op)
    if op.unchecked in _OVERFLOWING:
        result, overflow = overflowing(w, _OVERFLOWING[op.unchecked], left, right)
    else:
        count = w.intrinsic("umin", right, text.word(63))
        result = w.binary("shl", left, count)
        lost = w.compare("ne", w.binary("ashr", result, count), left)
        far = w.binary("and", w.compare("ugt", right, 63), w.compare("ne", left, 0))
        overflow = w.binary("or", lost, far)
    w.raise_if(overflow, op, "OverflowError", "the result does not fit in a 64-bit integer")
    w.define(op.result, result)


def overflowing(w: Lines, kind: str, left: Term, right: Term) -> tuple[Term, Term]:
    """The wrapped result, and whether it did wrap."""
    pair = w.call(f"{{{left.type}, i1}}", f"llvm.{kind}.with.overflow", left, right)
    return w.let(left.type, f"extractvalue {pair}, 0"), w.let("i1", f"extractvalue {pair}, 1")


def range_length(w: FunctionWriter, op: Operation) -> None:
    start, stop, step = w.operands(op)
    rising = w.compare("sgt", step, 0)
    low, high = w.select(rising, start, stop), w.select(rising, stop, start)
    size = w.intrinsic("umax", w.intrinsic("abs", step, Term("i1", "false")), text.word(1))
    gaps = w.binary("udiv", w.binary("sub", w.binary("sub", high, low), 1), size)
    count = w.intrinsic("umin", w.binary("add", gaps, 1), text.word(2**63 - 1))
    some = w.binary("and", w.compare("slt", low, high), w.compare("ne", step, 0))
    w.define(op.result, w.select(some, count, 0))


def splat(w: FunctionWriter, op: Operation) -> None:
    w.define(op.result, w.splat(w.term(op.operands[0]), lanes_of(llvm_type(op.result.type))))


def iota(w: FunctionWriter, op: Operation) -> None:
    w.define(op.result, text.iota(lanes_of(llvm_type(op.result.type))))


def any_lane(w: FunctionWriter, op: Operation) -> None:
    w.define(op.result, w.call("i1", "llvm.vector.reduce.or", *w.operands(op)))


def reduce_lanes(w: FunctionWriter, op: lanes.ReduceLanesOp) -> None:
    (vector,), type_ = w.operands(op), llvm_type(op.result.type)
    if op.kind in _FLOAT:
        start = f"{type_} {'-0.0' if op.kind == 'addf' else '1.0'}"
        call = f"call reassoc {type_} @llvm.vector.reduce.{_FLOAT[op.kind]}({start}, {vector})"
        w.define(op.result, w.let(type_, call))
        return
    name = _INTEGER.get(op.kind) or "f" * op.kind.endswith("f") + _INTRINSICS[op.kind]
    w.define(op.result, w.call(type_, f"llvm.vector.reduce.{name}", vector))


RULES = {
    arith.ConstantOp: constant,
    arith.BinaryOp: binary,
    arith.NegFOp: negate,
    arith.CastOp: cast,
    arith.CompareOp: compare,
    arith.SelectOp: select,
    math.MathOp: function,
    lw.LibmOp: library_function,
    lw.CheckedOp: checked,
    lw.RangeLengthOp: range_length,
    lw.UndefinedOp: undefined,
    lanes.SplatOp: splat,
    lanes.IotaOp: iota,
    lanes.AnyLaneOp: any_lane,
    lanes.ReduceLanesOp: reduce_lanes,
}
