"""LLVM instructions that turn one type of number into another."""

from __future__ import annotations

from loopwright.backend import text
from loopwright.backend.body import BodyWriter
from loopwright.backend.text import Lines, Term, lane_type, lanes_of, llvm_type
from loopwright.ir.attributes import Number
from loopwright.ir.dialects import arith
from loopwright.ir.types import F64

_CASTS = {"extsi": "sext", "extui": "zext", "trunci": "trunc", "extf": "fpext", "truncf": "fptrunc"}


def cast(w: BodyWriter, op: arith.CastOp) -> None:
    (result,), to = w.operands(op), llvm_type(op.result.type)
    in_halves = _IN_HALVES.get((op.kind, lane_type(result.type), lane_type(to)))
    if in_halves and lanes_of(to) and w.module.target.converts_lane_by_lane:
        result = in_halves(w, result, to)
    elif result.type != to:
        result = w.cast(_CASTS.get(op.kind, op.kind), result, to)
    w.define(op.result, w.frozen(result) if op.kind.startswith("fpto") else result)


def _floats_in_halves(w: Lines, integers: Term, to: str) -> Term:
    """`sitofp` by 32-bit halves, each the last bits of a large float. Only their sum rounds."""
    low = w.binary("or", w.binary("and", integers, 2**32 - 1), 0x43300000 << 32)
    high = w.binary("xor", w.binary("lshr", integers, 32), (0x45300000 << 32) + 2**31)
    upper = w.binary("fsub", w.cast("bitcast", high, to), _floats(w, 2**84 + 2**63 + 2**52, to))
    return w.binary("fadd", upper, w.cast("bitcast", low, to))


def _integers_in_halves(w: Lines, floats: Term, to: str) -> Term:
    """`fptosi` by 32-bit halves. Adding a large float leaves each in the last bits."""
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
