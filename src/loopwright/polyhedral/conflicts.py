"""Whether accesses in the IR can touch the same element, and how long a loop can be.

Unlike a region's model this assumes nothing, so it needs no guard. A value that is not linear is an
unknown, which may be another in each iteration of the loops that it depends on.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from functools import partial, reduce

from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import arith, lw, scf
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.patterns import mnemonic, unwrapped
from loopwright.ir.types import I64, INDEX
from loopwright.polyhedral.model.linear import Linear, element_name, later
from loopwright.polyhedral.model.sets import GivenUp, Set, Sets, meets, names_in, renamed, without

#: How many of a value's bounds are worth trying.
_MOST_BOUNDS = 4


def loops_around(op: Operation) -> list[Operation]:
    """Outermost first."""
    return [each for each in reversed([*op.ancestors()]) if isinstance(each, Loop)]


def is_arithmetic(op: Operation | None) -> bool:
    """Whether its result follows from its operands alone, at any place."""
    is_plain = op is not None and not op.regions and op.effects() is PURE
    return is_plain or isinstance(op, lw.CheckedOp)


def unchecked(b: Builder, op: Operation, operands: Sequence[Value]) -> Operation:
    """A copy of an operation that is known not to fail."""
    if isinstance(op, lw.CheckedOp):
        return b.insert(arith.BinaryOp(operands, [op.result.type], name=op.unchecked))
    return b.insert(op.clone(dict(zip(op.operands, operands, strict=True))))


class Forms:
    """Integers as linear expressions. With `usual`, a rare choice is taken not to be made."""

    def __init__(self, usual: bool = False) -> None:
        self._usual = usual
        self.values: dict[str, Value] = {}
        self._forms: dict[Value, Linear] = {}
        self._varying: dict[tuple[Value, Operation], bool] = {}

    def of(self, value: Value) -> Linear:
        if value not in self._forms:
            self._forms[value] = self._form(value)
        return self._forms[value]

    def _form(self, value: Value) -> Linear:
        op = value.op
        if (number := arith.integer_of(value)) is not None:
            return Linear.of(number)
        if op and all(each.type in (INDEX, I64) for each in op.operands):
            match mnemonic(op), [*map(self.of, op.operands)]:
                case "addi", [left, right]:
                    return left + right
                case "subi", [left, right]:
                    return left - right
                case "muli", [left, right] if not (left.terms and right.terms):
                    return right * left.constant if right.terms else left * right.constant
                case "index_cast", [same] if value.type in (INDEX, I64):
                    return same
        if self._usual and isinstance(op, arith.SelectOp) and op.is_rare:
            return self.of(op.operands[2])
        self.values[name := f"x{len(self.values)}"] = value
        return Linear.of(name)

    def varies(self, value: Value, loop: Operation) -> bool:
        if (value, loop) not in self._varying:
            op = value.op
            self._varying[value, loop] = loop.defines(value) and (
                op is None
                or not is_arithmetic(op)
                or any(self.varies(each, loop) for each in op.operands)
            )
        return self._varying[value, loop]

    def varying(self, form: Linear, loop: Operation) -> list[Value]:
        return [self.values[n] for n, _ in form.terms if self.varies(self.values[n], loop)]

    def _bounds(self, value: Value, above: bool) -> list[Linear]:
        op, found = value.op, []
        kind = mnemonic(op) if op and value.type == INDEX else ""
        if op and kind == ("minsi" if above else "maxsi"):
            found = [bound for each in op.operands for bound in self._bounds(each, above)]
        elif op and kind in ("addi", "subi"):
            sign, (left, right) = 1 if kind == "addi" else -1, op.operands
            sides = self._bounds(left, above), self._bounds(right, above == (sign > 0))
            found = [first + second * sign for first, second in itertools.product(*sides)]
        return list(dict.fromkeys([self.of(value), *found]))[:_MOST_BOUNDS]

    def limits(self, loop: scf.ForOp) -> tuple[list[Linear], list[Linear]]:
        """What its counter is at least, and what it is below."""
        uppers, op = self._bounds(loop.upper, True), loop.upper.op
        if isinstance(op, lw.RangeLengthOp) and arith.integer_of(loop.lower) == 0:
            start, stop, step = op.operands
            if number := arith.integer_of(step):
                uppers.append((self.of(stop) - self.of(start)) * (1 if number > 0 else -1))
        return self._bounds(loop.lower, False), uppers

    def longest(self, loop: scf.ForOp, outer: Operation) -> list[Linear]:
        """Bounds on the span of its counter that hold in all iterations of `outer`."""
        spans = (upper - lower for lower, upper in itertools.product(*self.limits(loop)))
        maxima = (most for span in spans for most in self._maxima(span, outer))
        return list(dict.fromkeys(itertools.islice(maxima, _MOST_BOUNDS)))

    def _maxima(self, form: Linear, outer: Operation) -> Iterator[Linear]:
        if not (varying := self.varying(form, outer)):
            yield form
        elif all(map(counted_loop, varying)):
            counter = max(varying, key=lambda each: len(loops_around(each.block.terminator)))
            (name,), loop = self.of(counter).names, counted_loop(counter)
            assert loop is not None
            lowers, uppers = self.limits(loop)
            for end in [each - 1 for each in uppers] if form[name] > 0 else lowers:
                yield from self._maxima(form.substitute({name: end}), outer)

    def build(self, b: Builder, form: Linear, outer: Operation) -> Value:
        """Computes `form` as IR outside `outer`, in which it does not vary."""
        terms = (
            b.mul(b.convert(rebuilt(b, self.values[name], outer), INDEX), factor)
            for name, factor in form.terms
        )
        return reduce(b.add, terms, b.constant(form.constant))


def counted_loop(value: Value) -> scf.ForOp | None:
    """The loop whose counter this is."""
    loop = value.block.parent_op
    return loop if isinstance(loop, scf.ForOp) and value is loop.induction_variable else None


def rebuilt(b: Builder, value: Value, loop: Operation) -> Value:
    """An integer that does not vary in the loop, computed outside it."""
    op = value.op
    if op is None or not loop.defines(value):
        return value
    return unchecked(b, op, [rebuilt(b, each, loop) for each in op.operands]).result


class Conflicts:
    """Dependence tests between two accesses to the same array."""

    def __init__(self, forms: Forms) -> None:
        self.forms, self._sets = forms, Sets()
        self._domains: dict[Operation, Set] = {}
        self._indices: dict[Operation, tuple[Linear, ...]] = {}
        self._answers: dict[Hashable, bool] = {}

    def _domain(self, op: Operation) -> Set:
        """A superset of the iterations in which `op` runs."""
        loop, sets = op.enclosing(scf.ForOp), self._sets
        if loop is None:
            return sets.everything
        if loop not in self._domains:
            counter, (lowers, uppers) = (
                self.forms.of(loop.induction_variable),
                self.forms.limits(loop),
            )
            tests = [
                *(sets.at_most(x, counter) for x in lowers),
                *(sets.below(counter, x) for x in uppers),
            ]
            self._domains[loop] = sets.all_of([self._domain(loop), *tests])
        return self._domains[loop]

    def indices(self, access: Access) -> tuple[Linear, ...]:
        def form(index: Value) -> Linear:
            plain = self.forms.of(written := unwrapped(index))
            may_wrap = written is not index and meets(
                self._domain(access), self._sets.below(plain, 0)
            )
            return self.forms.of(index) if may_wrap else plain

        if access not in self._indices:
            self._indices[access] = tuple(map(form, access.indices))
        return self._indices[access]

    def meet(self, first: Access, second: Access, loop: Operation | None) -> bool:
        """Whether the two may touch the same element.

        With `second` in a later iteration of `loop`; for `None`, in the same one of all.
        """
        sides = self.indices(first), self.indices(second)
        for left, right in zip(*sides, strict=True):
            if left.terms == right.terms and self._are_apart(left, right, loop):
                return False
        key = sides, first.enclosing(scf.ForOp), second.enclosing(scf.ForOp), loop
        if key not in self._answers:
            try:
                with self._sets.budget(share=0.05):
                    self._answers[key] = not self._meeting(first, second, loop).is_empty()
            except GivenUp:
                self._answers[key] = True
        return self._answers[key]

    def _are_apart(self, left: Linear, right: Linear, loop: Operation | None) -> bool:
        """The answers that need no integer sets, for indices that differ by a constant."""
        varying = self.forms.varying(left, loop) if loop else []
        is_counter = isinstance(loop, scf.ForOp) and varying == [loop.induction_variable]
        return left == right if is_counter else not varying and left != right

    def _meeting(self, first: Access, second: Access, loop: Operation | None) -> Set:
        sets, forms = self._sets, self.forms
        points = self._touches(second)
        names = [name for name in names_in(points) if name in forms.values]
        moved = {n: later(n) for n in names if loop and forms.varies(forms.values[n], loop)}
        points = renamed(points, moved).intersect(self._touches(first))
        if isinstance(loop, scf.ForOp):
            (name,) = forms.of(loop.induction_variable).names
            return points.intersect(sets.below(name, later(name)))
        return points

    def _touches(self, access: Access) -> Set:
        axes = (self._sets.equal(element_name(at), x) for at, x in enumerate(self.indices(access)))
        return self._sets.all_of([self._domain(access), *axes])

    def is_filled_first(self, load: Access, stores: Sequence[Access], scope: Operation) -> bool:
        """Whether each iteration of `scope` stores all that this loads, before it does."""
        try:
            with self._sets.budget(share=0.2):
                given = self._sets.any_of(map(partial(self._given, load, scope), stores))
                return bool(self._touches(load).is_subset(given))
        except GivenUp:
            return False

    def _given(self, load: Access, scope: Operation, store: Access) -> Set:
        """The elements that `store` has certainly written, for each instance of `load`."""
        sets, around = self._sets, [load, *load.ancestors()]
        own = [store, *itertools.takewhile(lambda op: op not in around, store.ancestors())]
        loops = [op for op in loops_around(store) if scope in op.ancestors()]
        inner = [op for op in store.ancestors() if scope in op.ancestors()]
        if not all(_is_dense(op) for op in own[1:]) or not any(
            op.parent is own[-1].parent for op in around
        ):
            return sets.nothing
        shared = [op for op in loops if op not in own]
        is_earlier = _precedes(own[-1], next(op for op in around if op.parent is own[-1].parent))
        ways = [self._written(store, own[1:], None)] * is_earlier
        for loop in shared:
            path = [op for op in inner if op is loop or loop in op.ancestors()]
            ways += [self._written(store, path, loop)] if all(map(_is_dense, path)) else []
        return sets.any_of(ways)

    def _written(self, store: Access, loops: list[Operation], passed: Operation | None) -> Set:
        """What all iterations of these loops write; of `passed`, only those before the present."""
        sets, forms = self._sets, self.forms
        counted = [loop for loop in loops if isinstance(loop, scf.ForOp)]
        counters = [loop.induction_variable for loop in counted]
        ranges = [[*map(forms.of, (x.induction_variable, x.lower, x.upper))] for x in counted]
        for form in (*self.indices(store), *itertools.chain(*ranges)) if loops else ():
            if not set(forms.varying(form, loops[-1])) <= set(counters):
                return sets.nothing
        axes = (sets.equal(element_name(at), x) for at, x in enumerate(self.indices(store)))
        points = sets.all_of([*axes, *(sets.within(*each) for each in ranges)])
        names = [name for counter, *_ in ranges for name in counter.names]
        points = renamed(points, {name: later(name) for name in names})
        if passed is not None:
            points = points.intersect(sets.below(later(names[-1]), names[-1]))
        return without(points, map(later, names))


def _is_dense(op: Operation) -> bool:
    return isinstance(op, scf.ForOp) and arith.integer_of(op.step) == 1


def _precedes(first: Operation, second: Operation) -> bool:
    op = first.next
    while op is not None and op is not second:
        op = op.next
    return op is not None
