"""LLVM instructions for the operations that compute numbers, on scalars and on vectors."""

from __future__ import annotations

from loopwright.backend import text
from loopwright.backend.body import BodyWriter
from loopwright.backend.conversions import cast
from loopwright.backend.library import call_library, libm_name, library_function
from loopwright.backend.text import FALSE, Lines, Term, alike, lanes_of, llvm_type, zero_of
from loopwright.ir.attributes import Number
from loopwright.ir.core import Operation
from loopwright.ir.dialects import arith, lanes, lw, math
from loopwright.ir.patterns import number_of
from loopwright.ir.types import MemRefType
from loopwright.runtime.code import TOO_WIDE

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
#: Intrinsics that take a flag which would make one input, such as 0, give poison.
_TOTAL_INTRINSICS = {"absi": "abs", "ctlz": "ctlz", "cttz": "cttz"}
_OVERFLOWING = {"arith.addi": "sadd", "arith.subi": "ssub", "arith.muli": "smul"}


def constant(w: BodyWriter, op: Operation) -> None:
    number = op.attributes["value"]
    assert isinstance(number, Number)
    w.define(op.result, text.constant(number))


def undefined(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, *(zero_of(t) for t in text.term_types(op.result.type)))


def binary(w: BodyWriter, op: arith.BinaryOp) -> None:
    left, right = w.operands(op)
    if op.kind in _INTEGER:
        flag = " nsw" if _never_wraps(op) else ""
        result = w.binary(_INTEGER[op.kind] + flag, left, right)
    elif op.kind in _SHIFTS:
        result = w.binary(_SHIFTS[op.kind], left, right)
        result = w.frozen(result) if right.name.startswith("%") else result
    elif op.kind in _FLOAT:
        result = w.binary(_FLOAT[op.kind] + _float_flags(w, op), left, right)
    elif op.kind in _INTRINSICS:
        result = w.intrinsic(_INTRINSICS[op.kind], left, right)
    elif op.kind == "floordivsi" and (by := number_of(op.operands[1])) and _is_power_of_two(by):
        result = w.binary("ashr", left, int(by).bit_length() - 1)
    elif op.kind == "remf":
        result = call_library(w, libm_name("fmod", left), [left, right])
    else:
        result = _rounded_quotient(w, op.kind, left, right)
    w.define(op.result, result)


def _never_wraps(op: Operation) -> bool:
    return "nsw" in repr(op.attributes.get("overflowFlags"))


def _is_power_of_two(number: float) -> bool:
    return number > 0 and int(number).bit_count() == 1


def _float_flags(w: BodyWriter, op: Operation) -> str:
    own = op.attributes.get("fastmath")
    if own not in (None, arith.REASSOCIATE):
        return ""
    return " reassoc contract" if w.module.fastmath else " reassoc" if own else ""


def _rounded_quotient(w: Lines, kind: str, left: Term, right: Term) -> Term:
    quotient, remainder = w.binary("sdiv", left, right), w.binary("srem", left, right)
    signs = w.compare("slt" if kind == "floordivsi" else "sge", w.binary("xor", left, right), 0)
    adjust = w.cast("zext", w.binary("and", w.compare("ne", remainder, 0), signs), left.type)
    return w.binary("sub" if kind == "floordivsi" else "add", quotient, adjust)


def negate(w: BodyWriter, op: Operation) -> None:
    (operand,) = w.operands(op)
    w.define(op.result, w.let(operand.type, f"fneg {operand}"))


def compare(w: BodyWriter, op: arith.CompareOp) -> None:
    left, right = w.operands(op)
    instruction = f"{'icmp' if op.kind == 'cmpi' else 'fcmp'} {op.predicate} {left}, {right.name}"
    w.define(op.result, w.let(alike(left.type, "i1"), instruction))


def select(w: BodyWriter, op: arith.SelectOp) -> None:
    condition = w.term(op.operands[0])
    pairs = zip(w.terms(op.operands[1]), w.terms(op.operands[2]), strict=True)
    scalar = not lanes_of(condition.type) and not isinstance(op.result.type, MemRefType)
    hint = f", !prof {w.module.unlikely}" if op.is_rare and scalar else ""
    w.define(op.result, *(w.let(a.type, f"select {condition}, {a}, {b}{hint}") for a, b in pairs))


def function(w: BodyWriter, op: math.MathOp) -> None:
    operands = w.operands(op)
    if op.kind in _INTRINSICS:
        result = w.intrinsic(_INTRINSICS[op.kind], *operands)
    elif op.kind in _TOTAL_INTRINSICS:
        result = w.intrinsic(_TOTAL_INTRINSICS[op.kind], *operands, FALSE)
    else:
        name = libm_name(op.kind.replace("powf", "pow"), operands[0])
        result = call_library(w, name, operands)
    w.define(op.result, result)


def checked(w: BodyWriter, op: lw.CheckedOp) -> None:
    left, right = w.operands(op)
    if op.unchecked in _OVERFLOWING:
        result, overflow = overflowing(w, _OVERFLOWING[op.unchecked], left, right)
    else:
        count = w.intrinsic("umin", right, text.word(63))
        result = w.binary("shl", left, count)
        lost = w.compare("ne", w.binary("ashr", result, count), left)
        far = w.binary("and", w.compare("ugt", right, 63), w.compare("ne", left, 0))
        overflow = w.binary("or", lost, far)
    w.raise_if(overflow, op, TOO_WIDE, "the result does not fit in a 64-bit integer")
    w.define(op.result, result)


def overflowing(w: Lines, kind: str, left: Term, right: Term) -> tuple[Term, Term]:
    """The wrapped result, and whether it did wrap."""
    pair = w.call(f"{{{left.type}, i1}}", f"llvm.{kind}.with.overflow", left, right)
    return w.let(left.type, f"extractvalue {pair}, 0"), w.let("i1", f"extractvalue {pair}, 1")


def range_length(w: BodyWriter, op: Operation) -> None:
    start, stop, step = w.operands(op)
    rising = w.compare("sgt", step, 0)
    low, high = w.select(rising, start, stop), w.select(rising, stop, start)
    size = w.intrinsic("umax", w.intrinsic("abs", step, FALSE), text.word(1))
    gaps = w.binary("udiv", w.binary("sub", w.binary("sub", high, low), 1), size)
    count = w.intrinsic("umin", w.binary("add", gaps, 1), text.word(2**63 - 1))
    some = w.binary("and", w.compare("slt", low, high), w.compare("ne", step, 0))
    w.define(op.result, w.select(some, count, 0))


def splat(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, w.splat(w.term(op.operands[0]), lanes_of(llvm_type(op.result.type))))


def iota(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, text.iota(lanes_of(llvm_type(op.result.type))))


def any_lane(w: BodyWriter, op: Operation) -> None:
    w.define(op.result, w.call("i1", "llvm.vector.reduce.or", *w.operands(op)))


def reduce_lanes(w: BodyWriter, op: lanes.ReduceLanesOp) -> None:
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
