"""Rules of arithmetic that keep every bit, on scalars and on vectors.

A rule returns the value to use instead of its operation, or `None`. A constant is always the right
operand where the order is free.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw
from loopwright.ir.patterns import mnemonic, number_of, operands_of
from loopwright.ir.types import I1, I64, FloatType, IntegerType, MemRefType, element_of
from loopwright.transforms.rewriting import is_number

Rule = Callable[[Operation, Builder], Value | None]

COMMUTATIVE = frozenset(
    [f"arith.{kind}" for kind in ("addi", "muli", "andi", "ori", "xori")]
    + [f"arith.{kind}" for kind in ("minsi", "maxsi", "minui", "maxui")]
    + ["lw.checked_addi", "lw.checked_muli"]
)
#: The predicate that gives the same answer for swapped operands.
SWAPPED = {"eq": "eq", "ne": "ne"} | {
    sign + a: sign + b
    for sign in "su"
    for a, b in (("lt", "gt"), ("le", "ge"), ("gt", "lt"), ("ge", "le"))
}
#: The predicate that gives the opposite answer.
NEGATED = {"eq": "ne", "ne": "eq"} | {
    sign + a: sign + b
    for sign in "su"
    for a, b in (("lt", "ge"), ("le", "gt"), ("gt", "le"), ("ge", "lt"))
}

#: `x op c` is `x`. For an `i1`, true counts as -1.
_NEUTRAL: dict[str, float] = {
    **dict.fromkeys(("addi", "subi", "ori", "xori", "shli", "shrsi", "shrui"), 0),
    **dict.fromkeys(("muli", "divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"), 1),
    "andi": -1,
    "mulf": 1.0,
    "divf": 1.0,
    "addf": -0.0,
    "subf": 0.0,
}
#: `x op c` is a constant: `c`, and that constant.
_ABSORBING = {"muli": (0, 0), "andi": (0, 0), "ori": (-1, -1), "remsi": (1, 0), "remui": (1, 0)}
#: `x op x` is `x`.
_IDEMPOTENT = ("andi", "ori", "minsi", "maxsi", "minui", "maxui")
#: `(x op a) op b` is `x op (a op b)`, since integers wrap.
_ASSOCIATIVE: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.muli": operator.mul,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
}
#: For each operation, the ones that it undoes.
_UNDOES = {
    "arith.trunci": ("arith.extsi", "arith.extui"),
    "arith.truncf": ("arith.extf",),
    "arith.index_cast": ("arith.index_cast",),
    "arith.bitcast": ("arith.bitcast",),
    "arith.negf": ("arith.negf",),
}


def move_constant_right(op: Operation) -> None:
    if op.name not in COMMUTATIVE and op.name != "arith.cmpi":
        return
    left, right = op.operands
    if number_of(left) is not None and number_of(right) is None:
        op.set_operands((right, left))
        if isinstance(op, arith.CompareOp):
            op.attributes["predicate"] = arith.INTEGER_PREDICATES.index(SWAPPED[op.predicate])


def _binary(op: Operation, b: Builder) -> Value | None:
    left, right = op.operands
    kind = mnemonic(op)
    if left is right and kind in _IDEMPOTENT:
        return left
    if left is right and kind in ("subi", "xori") and is_number(left):
        return b.constant(0, left.type)
    number = number_of(right)
    if number is None:
        return None
    neutral = _NEUTRAL.get(kind)
    if number == neutral and math.copysign(1, number) == math.copysign(1, neutral):
        return left
    if kind in _ABSORBING and number == _ABSORBING[kind][0]:
        return b.constant(_ABSORBING[kind][1], left.type)
    inner = operands_of(left, op.name) if op.name in _ASSOCIATIVE else ()
    if inner and (first := number_of(inner[1])) is not None:
        return b.binary(kind, inner[0], _ASSOCIATIVE[op.name](int(first), int(number)))
    return None


def _split(value: Value) -> tuple[Value, int]:
    """`value` as another value plus a constant."""
    terms = operands_of(value, "arith.addi")
    if terms and (offset := number_of(terms[1])) is not None:
        return terms[0], int(offset)
    return value, 0


def _add(op: Operation, b: Builder) -> Value | None:
    for one, other in (op.operands, op.operands[::-1]):
        if (terms := operands_of(one, "arith.subi")) and terms[1] is other:
            return terms[0]
    return _binary(op, b)


def _subtract(op: Operation, b: Builder) -> Value | None:
    left, right = op.operands
    if (number := number_of(right)) is not None:
        return b.add(left, -number)
    (minuend, plus), (subtrahend, minus) = _split(left), _split(right)
    if minuend is subtrahend and is_number(left):
        return b.constant(plus - minus, left.type)
    if right in (terms := operands_of(left, "arith.addi")):
        return terms[terms[0] is right]
    if (terms := operands_of(right, "arith.subi")) and terms[0] is left:
        return terms[1]
    return None


def _xor(op: Operation, b: Builder) -> Value | None:
    test = op.operands[0].owner
    negates = number_of(op.operands[1]) == -1
    if negates and isinstance(test, arith.CompareOp) and test.kind == "cmpi":
        return b.compare(NEGATED[test.predicate], *test.operands)
    return _binary(op, b)


def _compare(op: Operation, b: Builder) -> Value | None:
    assert isinstance(op, arith.CompareOp)
    (left, right), predicate, type_ = op.operands, op.predicate, op.result.type
    if not is_number(left):
        return None
    if left is right:
        return b.constant(predicate[-2:] in ("eq", "le", "ge"), type_)
    number = number_of(right)
    if number is None:
        return None
    if number == 0 and predicate in ("ult", "uge"):
        return b.constant(predicate == "uge", type_)
    if left.type == type_ and predicate in ("eq", "ne"):
        return left if bool(number) == (predicate == "eq") else b.negate(left)
    choice = _choice_of_constants(left, b) if type_ == I1 else None
    if choice is None:
        return None
    condition, if_true, if_false = choice
    return b.select(
        condition, b.compare(predicate, if_true, right), b.compare(predicate, if_false, right)
    )


def _choice_of_constants(value: Value, b: Builder) -> tuple[Value, ...] | None:
    """If `value` is a flag: its condition, and the constants that it is when true and false."""
    op = value.owner
    if isinstance(op, arith.SelectOp) and not op.is_rare:
        return None if None in map(number_of, op.operands[1:]) else op.operands
    source = operands_of(value, "arith.index_cast") or (value,)
    narrow = operands_of(source[0], "arith.extui")
    if narrow and narrow[0].type == I1 and value.type != I1:
        return narrow[0], b.constant(1, value.type), b.constant(0, value.type)
    return None


def _select(op: Operation, b: Builder) -> Value | None:
    assert isinstance(op, arith.SelectOp)
    condition, if_true, if_false = op.operands
    if (truth := number_of(condition)) is not None:
        return if_true if truth else if_false
    for side in (1, 2):
        inner = operands_of(op.operands[side], "arith.select")
        if inner and inner[0] is condition:
            op.set_operand(side, inner[side])
    condition, if_true, if_false = op.operands
    if if_true is if_false:
        return if_true
    if op.is_rare or isinstance(if_true.type, MemRefType):
        return None
    for one, other in ((if_true, if_false), (if_false, if_true)):
        if isinstance(one.owner, lw.UndefinedOp):
            return other
    if (flipped := operands_of(condition, "arith.xori")) and number_of(flipped[1]) == -1:
        return b.select(flipped[0], if_false, if_true)
    return _select_of_truths(op, b) if condition.type == if_true.type else _extreme(op, b)


def _extreme(op: Operation, b: Builder) -> Value | None:
    """`x if x > y else y` is the greater of two integers."""
    test, sides = op.operands[0].op, op.operands[1:]
    if not isinstance(test, arith.CompareOp) or test.kind != "cmpi" or len(test.predicate) != 3:
        return None
    if test.operands not in (sides, sides[::-1]):
        return None
    is_greater = (test.predicate[1] == "g") == (test.operands == sides)
    return b.binary(f"{'max' if is_greater else 'min'}{test.predicate[0]}i", *sides)


def _select_of_truths(op: Operation, b: Builder) -> Value | None:
    condition, if_true, if_false = op.operands
    first, second = number_of(if_true), number_of(if_false)
    if first is not None:
        if first:
            return b.binary("ori", condition, if_false)
        return b.binary("andi", b.negate(condition), if_false)
    if second is not None:
        if second:
            return b.binary("ori", b.negate(condition), if_true)
        return b.binary("andi", condition, if_true)
    return None


def _round_trip(op: Operation, b: Builder) -> Value | None:
    middle = op.operands[0]
    inner = middle.op
    if inner is None or inner.name not in _UNDOES[op.name]:
        return None
    source = inner.operands[0]
    outer, between = element_of(source.type), element_of(middle.type)
    if not (
        isinstance(outer, IntegerType | FloatType) and isinstance(between, IntegerType | FloatType)
    ):
        return None
    return source if source.type == op.result.type and between.width >= outer.width else None


def _to_float(op: Operation, b: Builder) -> Value | None:
    """`float(int(x))` only cuts off the fraction. Adding zero clears the sign of a zero."""
    whole = operands_of(op.operands[0], "arith.fptosi")
    if not whole or whole[0].type != op.result.type or op.operands[0].type != I64:
        return None
    is_whole = whole[0].op and whole[0].op.name in ("math.roundeven", "math.floor", "math.ceil")
    return b.binary("addf", whole[0] if is_whole else b.math("trunc", whole[0]), 0.0)


RULES: dict[str, Rule] = {
    **{f"arith.{kind}": _binary for kind in (*_NEUTRAL, *_ABSORBING, *_IDEMPOTENT)},
    **{f"lw.checked_{kind}": _binary for kind in ("addi", "subi", "muli", "shli")},
    **dict.fromkeys(_UNDOES, _round_trip),
    "arith.addi": _add,
    "arith.subi": _subtract,
    "arith.xori": _xor,
    "arith.cmpi": _compare,
    "arith.select": _select,
    "arith.sitofp": _to_float,
}
