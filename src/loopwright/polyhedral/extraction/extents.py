"""Affine bounds on an index that data decide, where it is clamped or taken modulo a size.

The guard can then stand in for its check, and the loops need not speculate.
"""

from __future__ import annotations

from loopwright.ir.core import Value
from loopwright.ir.dialects import arith
from loopwright.ir.patterns import operands_of, unwrapped
from loopwright.polyhedral.extraction.affine import Affine
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.sets import Set

_DEEPEST = 6


def keeps_within(affine: Affine, index: Value, size: Value) -> Set | None:
    """A condition under which `0 <= index < size`, whatever the data."""
    if (end := affine.form(size)) is None:
        return None
    value, zero = unwrapped(index), Linear()

    def side(value: Value, is_upper: bool, limit: Linear, depth: int = 0) -> Set | None:
        """Where `value` is at least `limit`, or else below `end + limit`."""
        op = value.op
        if affine.is_known(value) or affine.is_fixed(value):
            form = affine.form(value)
            if not isinstance(form, Linear):
                return None
            return (
                affine.relate("lt", form - limit, end)
                if is_upper
                else affine.relate("le", limit, form)
            )
        if op is None or depth > _DEEPEST:
            return None
        if op.name == "arith.index_cast":
            return side(op.operands[0], is_upper, limit, depth)
        if op.name in ("arith.minsi", "arith.maxsi"):
            found = [side(each, is_upper, limit, depth + 1) for each in op.operands]
            known = [each for each in found if each is not None]
            if is_upper == (op.name == "arith.minsi"):
                return known[-1] if known else None
            return known[0].intersect(known[1]) if known[1:] else None
        # Under a clamp, the other side may be open, and a sum that wraps would leave by it.
        is_sum = op.name == "lw.checked_addi" or (op.name == "arith.addi" and not depth)
        if is_sum and (number := arith.integer_of(op.operands[1])) is not None:
            is_small = abs(number) < 2**20
            return side(op.operands[0], is_upper, limit - number, depth + 1) if is_small else None
        modulus = _modulus_of(value)
        form = affine.form(modulus) if modulus and affine.is_fixed(modulus) else None
        if not isinstance(form, Linear):
            return None
        fits = (
            affine.relate("le", form - limit, end) if is_upper else affine.relate("le", limit, zero)
        )
        return fits.intersect(affine.relate("lt", zero, form))

    above, below = side(value, False, zero), side(value, True, zero)
    return None if above is None or below is None else above.intersect(below)


def _modulus_of(value: Value) -> Value | None:
    """`m`, if this is Python's `x % m`: a remainder, to which `m` is added if the signs differ."""
    if not (choice := operands_of(value, "arith.select")):
        return None
    test, raised, rest = choice
    if not (terms := operands_of(raised, "arith.addi")) or terms[0] is not rest:
        return None
    modulus, division = terms[1], operands_of(rest, "arith.remsi")
    if not division or not _is_divisor(division[1], modulus):
        return None
    *others, sign = operands_of(test, "arith.andi") or (test,)
    signed = _compared_with_zero(sign, "slt")
    differs = signed is not None and (
        signed is rest or operands_of(signed, "arith.xori") == (rest, modulus)
    )
    return (
        modulus if differs and all(_compared_with_zero(x, "ne") is rest for x in others) else None
    )


def _is_divisor(divisor: Value, modulus: Value) -> bool:
    """NumPy's integers put 1 in the place of a modulus that would trap."""
    _, instead, usual = operands_of(divisor, "arith.select") or (divisor, divisor, divisor)
    return divisor is modulus or (usual is modulus and arith.integer_of(instead) == 1)


def _compared_with_zero(test: Value, predicate: str) -> Value | None:
    op = test.op
    is_such = isinstance(op, arith.CompareOp) and op.predicate == predicate
    return op.operands[0] if op and is_such and arith.integer_of(op.operands[1]) == 0 else None
