"""Integers and conditions as affine functions of a region's symbols and loop counters.

The guard bounds every symbol, so no expression that is modelled here can overflow.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref
from loopwright.ir.patterns import mnemonic
from loopwright.ir.types import I1, I64, INDEX
from loopwright.polyhedral.extraction.assumptions import Assumptions
from loopwright.polyhedral.extraction.invariants import Invariants
from loopwright.polyhedral.extraction.places import Place
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Region
from loopwright.polyhedral.model.sets import (
    Aff,
    Piecewise,
    Set,
    as_fraction,
    as_linear,
    in_just_one,
)

Form = Linear | Piecewise
#: The guard tests that every symbol is within this.
SYMBOL_LIMIT = 2**40
_VALUE_LIMIT, _FACTOR_LIMIT, _MOST_PIECES = 2**60, 2**20, 6
_ORDERS = {"slt": "lt", "sle": "le", "sgt": "gt", "sge": "ge", "eq": "eq", "ne": "ne"}


class Affine(Invariants):
    """Finds the affine form of an integer, and the set of points where a condition is true.

    Invariant: a result is kept for all uses of its value, so it holds wherever the value is
    computed, not just in the branch that first asks. `places` says where each block runs.
    """

    def __init__(self, region: Region, places: Mapping[Block, Place]) -> None:
        super().__init__(region)
        self._sets, self._places = region.sets, places
        self.assume = Assumptions(region)
        self._forms: dict[Value, Form | None] = {}
        self._tests: dict[Value, Set | None] = {}
        self._limits: dict[str, int] = {}
        self._names: dict[object, str] = {}

    # Symbols

    def _symbol(self, value: Value) -> Linear:
        outer, op = self.fixed(value), value.op
        is_size = isinstance(op, memref.DimOp)
        axis = arith.integer_of(op.operands[1]) if op and is_size else None
        key = outer if op is None or axis is None else (self.fixed(op.operands[0]), axis)
        if key not in self._names:
            name = self._names[key] = self._region.fresh("p")
            self._region.symbols[name] = Builder(self._region.preamble).convert(outer, INDEX)
            self._limits[name] = SYMBOL_LIMIT
            if is_size:
                self.assume.hold(self._sets.at_most(0, name))
        return Linear.of(self._names[key])

    def sizes(self, array: Value) -> list[Linear]:
        """The array's sizes, leaving out those that are not linear."""
        return [form for form in self.shape(array) if isinstance(form, Linear)]

    def shape(self, array: Value) -> list[Form | None]:
        """The form of each size; none at all for a view that is made inside the region."""
        if array in self.inside and not isinstance(array.op, lw.EmptyOp):
            return []
        b, axes = Builder(self._region.preamble), range(memref.type_of(array).rank)
        made = op.operands if isinstance(op := self._maker(array), lw.EmptyOp) else None
        return [self.form(made[at] if made else b.dim(array, at)) for at in axes]

    def count(self, value: Value, name: str, *bounds: Form) -> None:
        """Say that `value` is the counter `name`."""
        self._forms[value] = Linear.of(name)
        self._limits[name] = max(map(self.magnitude, bounds))

    def magnitude(self, form: Form) -> int:
        """A bound on the absolute value, wherever the guard holds."""
        if isinstance(form, Linear):
            return abs(form.constant) + sum(abs(f) * self._limits[name] for name, f in form.terms)
        return max(self._piece_magnitude(piece) for _, piece in form.get_pieces())

    def _piece_magnitude(self, piece: Aff) -> int:
        linear, floors, divisor = as_fraction(piece)
        total = self.magnitude(linear)
        total += sum(abs(factor) * self._piece_magnitude(inner) for factor, inner in floors)
        return -(-total // divisor)

    # Integers

    def _domain_of(self, value: Value) -> Set:
        return self._places[value.block].domain if value in self.inside else self._sets.everything

    def form(self, value: Value) -> Form | None:
        if value not in self._forms:
            found = None
            if value.type in (INDEX, I64):
                where = self._domain_of(value)
                found = self._of_operation(op, where) if (op := self._maker(value)) else None
                found = self._tidied(found, where)
                is_constant = arith.integer_of(value) is not None
                if not isinstance(found, Linear) and not is_constant and self.is_fixed(value):
                    found = self._symbol(value)
            self._forms[value] = found
        return self._forms[value]

    def _linear(self, value: Value) -> Linear | None:
        return form if isinstance(form := self.form(value), Linear) else None

    def is_known(self, value: Value) -> bool:
        return self._forms.get(value) is not None

    def _tidied(self, form: Form | None, domain: Set) -> Form | None:
        if form is not None and not isinstance(form, Linear):
            form = form.gist_params(domain.intersect(self._region.context)).coalesce()
            pieces = form.get_pieces()
            if not 0 < len(pieces) <= _MOST_PIECES:
                return None
            form = (len(pieces) == 1 and as_linear(pieces[0][1])) or form
        if isinstance(form, Linear) and any(abs(f) > _FACTOR_LIMIT for _, f in form.terms):
            return None
        return form if form is not None and self.magnitude(form) < _VALUE_LIMIT else None

    def _of_operation(self, op: Operation, domain: Set) -> Form | None:
        if (number := arith.integer_of(op.results[0])) is not None:
            return Linear.of(number)
        kind = mnemonic(op)
        if kind == "index_cast":
            return self.form(op.operands[0])
        if isinstance(op, arith.SelectOp):
            return self._of_select(op, domain)
        if isinstance(op, lw.RangeLengthOp):
            return self._of_length(op, domain)
        is_linear = kind in ("addi", "subi") or (kind == "muli" and _has_constant(op))
        if not is_linear and (kind not in _RULES or self.is_fixed(op.results[0])):
            return None
        left, right = (self.form(operand) for operand in op.operands)
        if left is None or right is None:
            return None
        if not is_linear:
            return _RULES[kind](self, self._sets.piecewise(left), right, domain)
        if isinstance(left, Linear) and isinstance(right, Linear):
            if kind == "muli":
                return left * right.constant if not right.terms else right * left.constant
            return left + right if kind == "addi" else left - right
        return getattr(self._sets.piecewise(left), kind[:3])(self._sets.piecewise(right))

    def _of_select(self, op: arith.SelectOp, domain: Set) -> Form | None:
        condition, *sides = op.operands
        if op.is_rare and self.rules_out(condition, domain):
            return self.form(sides[1])
        test = None if self.is_fixed(op.result) else self.test(condition)
        forms = [self.form(side) for side in sides] if test is not None else [None]
        if test is None or any(form is None for form in forms):
            return None
        then, otherwise = map(self._sets.piecewise, forms)
        return then.intersect_params(test).union_add(otherwise.intersect_params(test.complement()))

    def _of_length(self, op: Operation, domain: Set) -> Form | None:
        step = arith.integer_of(op.operands[2]) or 0
        if not 0 < abs(step) <= _FACTOR_LIMIT or (abs(step) > 1 and self.is_fixed(op.result)):
            return None
        start, stop = (self.form(operand) for operand in op.operands[:2])
        if start is None or stop is None:
            return None
        low, high = (start, stop) if step > 0 else (stop, start)
        is_plain = isinstance(low, Linear) and isinstance(high, Linear) and abs(step) == 1
        if is_plain and self.assume.if_plausible(domain, self._sets.at_most(low, high)):
            return high - low
        span = self._sets.piecewise(high).sub(self._sets.piecewise(low))
        length = span.scale_down_val(abs(step)).ceil()
        return length.max(self._sets.piecewise(Linear()))

    def _by_constant(
        self, x: Piecewise, y: Form, function: Callable[[int], Piecewise]
    ) -> Form | None:
        is_small = isinstance(y, Linear) and not y.terms and 0 < y.constant <= _FACTOR_LIMIT
        return function(y.constant) if is_small else None

    def _quotient(self, x: Piecewise, y: Form, domain: Set) -> Form | None:
        return self._by_constant(x, y, lambda divisor: x.scale_down_val(divisor).floor())

    def _masked(self, x: Piecewise, y: Form, domain: Set) -> Form | None:
        return self._by_constant(x, y, lambda m: x.mod_val(m + 1) if m & (m + 1) == 0 else None)

    def _remainder(self, x: Piecewise, y: Form, domain: Set) -> Form | None:
        """By a symbol, it is a subtraction where the dividend goes at most one period beyond."""
        divisor = self._sets.piecewise(y)
        if not isinstance(y, Linear) or not y.terms:
            return self._by_constant(x, y, lambda _: x.tdiv_r(divisor))
        near = x.gt_set(divisor.neg()).intersect(x.lt_set(divisor.add(divisor)))
        if not self.assume.if_plausible(domain, near):
            return None
        beyond = x.ge_set(divisor)
        return (
            x.sub(divisor)
            .intersect_params(beyond)
            .union_add(x.intersect_params(beyond.complement()))
        )

    # Conditions

    def test(self, value: Value) -> Set | None:
        """Where an `i1` is true."""
        if value not in self._tests:
            found = self.comparison(value, self._domain_of(value))
            if found is None and self.is_fixed(value):
                found = self._sets.below(0, self._symbol(value))
            self._tests[value] = found
        return self._tests[value]

    def comparison(self, value: Value, domain: Set) -> Set | None:
        """As `test`, but without making a symbol of the whole condition."""
        op, sets = self._maker(value), self._sets
        if op is None or value.type != I1:
            return None
        if (number := arith.integer_of(value)) is not None:
            return sets.everything if number else sets.nothing
        if isinstance(op, arith.CompareOp):
            order = _ORDERS.get(op.predicate) if op.kind == "cmpi" else None
            return self.compare(order, op) if order else None
        if isinstance(op, arith.SelectOp) and op.is_rare and self.rules_out(op.operands[0], domain):
            return self.test(op.operands[2])
        if op.name not in ("arith.andi", "arith.ori", "arith.xori", "arith.select"):
            return None
        first, second, *third = [self.test(operand) for operand in op.operands]
        if first is None or second is None or (third and third[0] is None):
            return None
        if third:
            found = first.intersect(second).union(first.complement().intersect(third[0]))
        elif op.name == "arith.xori":
            found = in_just_one(first, second)
        else:
            found = first.intersect(second) if op.name == "arith.andi" else first.union(second)
        found = found.coalesce()
        return found if found.n_basic_set() <= _MOST_PIECES else None

    def compare(self, order: str, op: Operation) -> Set | None:
        left, right = op.operands
        mixed = self._maker(left)
        if order == "lt" and arith.integer_of(right) == 0 and mixed and mixed.name == "arith.xori":
            return self._differ_in_sign(mixed)
        if not self.is_fixed(right) and self.form(right) is None:
            return None  # Before a symbol is made of the other side, which the guard would bound.
        x = self.form(left)
        y = None if x is None else self.form(right)
        return None if y is None else self.relate(order, x, y)

    def _differ_in_sign(self, op: Operation) -> Set | None:
        """Python's `%` and `//` ask this of a remainder and its divisor."""
        forms = [self.form(operand) for operand in op.operands]
        if any(form is None for form in forms):
            return None
        first, second = (self.relate("lt", form, Linear()) for form in forms)
        return in_just_one(first, second).gist(self._region.context).coalesce()

    def relate(self, order: str, x: Form, y: Form) -> Set:
        sets = self._sets
        if order in ("gt", "ge"):
            order, x, y = f"l{order[1]}", y, x
        if isinstance(x, Linear) and isinstance(y, Linear) and order != "ne":
            return {"lt": sets.below, "le": sets.at_most, "eq": sets.equal}[order](x, y)
        return getattr(sets.piecewise(x), f"{order}_set")(sets.piecewise(y)).coalesce()

    def rules_out(self, condition: Value, domain: Set) -> bool:
        """Have the guard assume that a rare condition is false, unless it is likely to be true."""
        where = domain if condition in self.inside else self._sets.everything
        rare, op = self.comparison(condition, where), condition.op
        if rare is None:
            return False
        if isinstance(op, arith.CompareOp) and op.predicate == "ne":
            # Sizes are likely to agree, unless one of them is 1 and so there to be broadcast.
            is_single = Linear.of(1) in (self._linear(size) for size in op.operands)
            return not is_single and self.assume.if_possible(where, rare.complement())
        return self.assume.if_plausible(where, rare.complement())


def _has_constant(op: Operation) -> bool:
    return any(arith.integer_of(operand) is not None for operand in op.operands)


_RULES: dict[str, Callable[[Affine, Piecewise, Form, Set], Form | None]] = {
    "minsi": lambda self, x, y, _: x.min(self._sets.piecewise(y)),
    "maxsi": lambda self, x, y, _: x.max(self._sets.piecewise(y)),
    "floordivsi": Affine._quotient,
    "remsi": Affine._remainder,
    "andi": Affine._masked,
}
