"""Walks a copy of a region, moving its checks into the guard and noting where everything runs."""

from __future__ import annotations

import itertools
from dataclasses import replace

from loopwright.analysis.counters import counter_of
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.types import INDEX
from loopwright.polyhedral.extraction.affine import Affine, Form
from loopwright.polyhedral.extraction.delinearising import delinearise
from loopwright.polyhedral.extraction.extents import keeps_within
from loopwright.polyhedral.extraction.places import Place
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import (
    INDEX_VALUE,
    Index,
    Irregular,
    Region,
    SourceLoop,
    Unsuitable,
)
from loopwright.polyhedral.model.sets import Set, only
from loopwright.runtime.code import TOO_WIDE
from loopwright.transforms.scalar.scoped_walk import implied_conditions

#: Two factors within this have a product to which any affine value can be added.
_FACTOR_LIMIT = 2**30
_ASSUMED = {
    "IndexError": "every index is in bounds",
    "ZeroDivisionError": "no divisor is zero",
    "OverflowError": "no integer overflows",
    TOO_WIDE: "no integer overflows",
}


class Cleaner:
    """Removes from a copy of a region the checks that its guard can make instead.

    `counters` names the affine loops; `places` says where each block runs.
    """

    def __init__(self, region: Region) -> None:
        self._region, self._sets = region, region.sets
        self.counters: dict[Value, str] = {}
        self.places: dict[Block, Place] = {}
        self.affine = Affine(region, self.places)
        self.indices: dict[Operation, tuple[Index, ...]] = {}
        #: Where an access runs at most, if its array's bounds say more than its place does.
        self.domains: dict[Operation, Set] = {}
        self._accesses: list[tuple[memref.LoadOp | memref.StoreOp, Place]] = []
        self._magnitudes: dict[Value, int] = {}

    def copy(self) -> None:
        for op in self._region.ops:
            self._region.cleaned.insert(op.clone(self._region.copies))

    def run(self) -> None:
        self.affine.inside.update(self._region.copies.values())
        self.affine.inside.update(v for op in self._region.cleaned.walk() for v in op.results)
        self._block(self._region.cleaned, Place(self._sets.everything))
        accesses = [op for op, _ in self._accesses]
        for new in delinearise(self._region, self.affine, self.places, accesses):
            self.indices[new] = tuple(self._index(new, at) for at in range(len(new.indices)))
        for access, place in self._accesses:
            self._mark_if_safe(access, place)
        checks = [op for op in self._region.cleaned.walk() if isinstance(op, lw.CheckOp)]
        for access, place in self._accesses:
            if checks or not place.is_exact:
                self._keep_in_bounds(access, place)

    def _block(self, block: Block, place: Place) -> None:
        self.places[block] = place
        for op in block:
            if isinstance(op, lw.CheckOp):
                self._check(op, place)
            elif isinstance(op, lw.CheckedOp):
                self._checked(op, place)
            elif isinstance(op, arith.SelectOp) and op.is_rare:
                self._rare(op, place)
            elif isinstance(op, memref.LoadOp | memref.StoreOp):
                self.indices[op] = tuple(self._index(op, axis) for axis in range(len(op.indices)))
                self._accesses.append((op, place))
            elif isinstance(op, scf.ForOp):
                self._for(op, place)
            elif isinstance(op, scf.WhileOp):
                self._while(op, place)
            elif isinstance(op, scf.IfOp):
                self._if(op, place)
            elif (
                op.results
                and op.results[0].type == INDEX
                and not self.affine.is_fixed(op.results[0])
            ):
                self.affine.form(op.results[0])

    def _replace(self, op: Operation, value: Value) -> None:
        copies = self._region.copies
        for original in (
            [key for key, copy in copies.items() if copy is op.result]
            if op.block is self._region.cleaned
            else ()
        ):
            copies[original] = value
        op.replace_with([value])

    def _rare(self, op: arith.SelectOp, place: Place) -> None:
        if self.affine.rules_out(op.operands[0], place.domain):
            self._region.note_assumption(
                "no index is negative, and no axis is broadcast or cut short"
            )
            self._replace(op, op.operands[2])
        else:
            del op.attributes[arith.RARE]
            self.affine.form(op.result)

    def _check(self, op: lw.CheckOp, place: Place) -> None:
        affine, test = self.affine, op.condition.op
        if isinstance(test, arith.CompareOp) and test.predicate == "ult" and test.kind == "cmpi":
            index, holds = affine.form(test.operands[0]), None
            below = affine.compare("lt", test)
            if below is not None:
                holds = below.intersect(affine.relate("le", Linear(), index))
            elif (enough := keeps_within(affine, test.operands[0], test.operands[1])) is not None:
                holds = enough if affine.assume.if_plausible(place.domain, enough) else None
        else:
            holds = affine.comparison(op.condition, place.domain)
        if holds is not None:
            assume = affine.assume.if_possible if place.is_exact else affine.assume.if_plausible
            if not assume(place.domain, holds):
                if place.is_exact:
                    raise Unsuitable(f"line {op.location.line} always raises")
                self._region.has_loose_bounds = True
                return
        elif affine.is_fixed(op.condition):
            self._region.required.append(affine.fixed(op.condition))
        else:
            return
        what = _ASSUMED.get(str(op.attributes["error"]), f"line {op.location.line} raises nothing")
        is_store = isinstance(test, lw.WritableOp)
        self._region.note_assumption("the arrays that it writes are writable" if is_store else what)
        op.erase()

    def _checked(self, op: lw.CheckedOp, place: Place) -> None:
        form = self.affine.form(op.result)
        size = self._magnitude(op, place) if form is None else 0
        if size is None or size >= 2**63:
            return
        plain = Builder.before(op).value(op.unchecked, op.operands, op.result.type)
        self.affine.inside.add(plain)
        if size:
            self._magnitudes[plain] = size
        self._replace(op, plain)
        self.affine.form(plain)

    def _magnitude(self, op: lw.CheckedOp, place: Place) -> int | None:
        """A bound on a result that is not affine, such as `i * n + j`."""
        forms = [self.affine.form(operand) for operand in op.operands]
        sizes = [
            self._magnitudes.get(operand, 2**63) if form is None else self.affine.magnitude(form)
            for operand, form in zip(op.operands, forms, strict=True)
        ]
        if op.unchecked != "arith.muli":
            return None if op.unchecked == "arith.shli" else sum(sizes)
        if any(form is None for form in forms) or any(
            isinstance(f, Linear) and abs(f.constant) > _FACTOR_LIMIT for f in forms
        ):
            return sizes[0] * sizes[1]
        relate, limit = self.affine.relate, Linear.of(_FACTOR_LIMIT)
        small = [relate("le", f, limit).intersect(relate("ge", f, limit * -1)) for f in forms]
        large = place.domain.intersect(self._region.context).subtract(self._sets.all_of(small))
        self._region.forbidden.append(only(large, self._region.symbols).coalesce())
        return _FACTOR_LIMIT**2

    def _index(self, op: memref.LoadOp | memref.StoreOp, axis: int) -> Index:
        value, own = op.indices[axis], Linear.of(INDEX_VALUE)
        form = self.affine.form(value)
        if isinstance(form, Linear):
            return form
        if form is not None:
            return Irregular(value, self.affine.relate("eq", form, own), is_exact=True)
        inside = self._sets.at_most(0, own)
        if isinstance(made := op.array.op, lw.EmptyOp) and op.array in self.affine.inside:
            size = self.affine.form(made.operands[axis])
            inside = (
                inside if size is None else inside.intersect(self.affine.relate("lt", own, size))
            )
        return Irregular(value, inside)

    def _range(self, counter: Value, lower: Form, upper: Form, place: Place) -> Set:
        name = self.counters[counter] = self._region.fresh("i")
        self.affine.count(counter, name, lower, upper)
        own, relate = Linear.of(name), self.affine.relate
        return place.domain.intersect(
            relate("le", lower, own).intersect(relate("lt", own, upper))
        ).coalesce()

    def _for(self, loop: scf.ForOp, place: Place) -> None:
        lower, upper = (self.affine.form(bound) for bound in (loop.lower, loop.upper))
        is_plain = loop.lower.type == INDEX and "unsignedCmp" not in loop.attributes
        if lower is None or upper is None or arith.integer_of(loop.step) != 1 or not is_plain:
            self._block(loop.body, Place(place.domain, False, False))
            return
        counter = loop.induction_variable
        domain = self._range(counter, lower, upper, place)
        is_pairwise = scf.PAIRWISE in loop.attributes
        self._region.loops[self.counters[counter]] = SourceLoop(
            loop.location, counter.name, is_pairwise
        )
        if place.is_main and isinstance(lower, Linear) and isinstance(upper, Linear):
            self._assume_a_trip(upper - lower)
        self._block(loop.body, replace(place, domain=domain, unconditional=None))

    def _assume_a_trip(self, count: Linear) -> None:
        """Assume that a loop is not empty, which simplifies all else, if one symbol bounds it."""
        is_simple = len(count.terms) == 1 and count.names <= self._region.symbols.keys()
        everywhere, runs = self._sets.everything, self._sets.below(0, count)
        if is_simple and count.terms[0][1] > 0 and self.affine.assume.if_possible(everywhere, runs):
            self._region.note_assumption("no loop is empty")

    def _while(self, loop: scf.WhileOp, place: Place) -> None:
        inner = Place(place.domain, False, False)
        self._block(loop.before, inner)
        if counted := counter_of(loop):
            lower, upper = (self.affine.form(bound) for bound in counted[1:])
            if lower is not None and upper is not None:
                inner = Place(self._range(counted[0], lower, upper, place), False, False)
        self._block(loop.after, inner)

    def _if(self, op: scf.IfOp, place: Place) -> None:
        test = self.affine.test(op.condition)
        around = place.domain if place.unconditional is None else place.unconditional
        for block, is_then in ((op.then_block, True), (op.else_block, False)):
            if block is not None and test is None:
                needed = self._implied(op.condition, is_then, place.domain)
                domain = place.domain if needed is None else place.domain.intersect(needed)
                self._block(block, Place(domain, False, False, around))
            elif block is not None:
                side = place.domain.intersect(test) if is_then else place.domain.subtract(test)
                self._block(block, Place(side.coalesce(), place.is_exact, False, around))

    def _implied(self, condition: Value, truth: bool, domain: Set) -> Set | None:
        """What the affine parts of `j > 0 and a[j - 1] > x`, or of an `or`, say of its truth."""
        tests = [
            test if holds else test.complement()
            for part, holds in implied_conditions(condition, truth)
            if not self.affine.is_fixed(part)
            and (test := self.affine.comparison(part, domain)) is not None
        ]
        return self._sets.all_of(tests).coalesce() if tests else None

    def _keep_in_bounds(self, op: memref.LoadOp | memref.StoreOp, place: Place) -> None:
        """Later passes touch and allocate the elements of an access ahead of its branch and checks.

        Those may be all that keeps an affine index inside the array, as in `a[: count[i]][k]`.
        """
        region, affine = self._region, self.affine
        forms = [affine.form(index) for index in op.indices]
        if all(form is None for form in forms):
            return
        sizes = affine.shape(affine.fixed(op.array) if affine.is_fixed(op.array) else op.array)
        inside = self._sets.all_of(
            affine.relate("le", Linear(), form).intersect(affine.relate("lt", form, size))
            for form, size in zip(forms, sizes, strict=False)
            if form is not None and size is not None
        )
        outside = place.domain.intersect(region.context).subtract(inside)
        if outside.is_empty() or outside.is_subset(self._sets.any_of(region.forbidden)):
            return
        if not place.is_exact:
            self.domains[op] = place.domain.intersect(inside).coalesce()
        elif not affine.assume.if_possible(place.domain, inside):
            raise Unsuitable(f"line {op.location.line} always raises")

    def _mark_if_safe(self, op: memref.LoadOp | memref.StoreOp, place: Place) -> None:
        """Vector code needs no mask for an access that is harmless where its branch is not taken.

        A store must own its element there too.
        """
        domain, indices = place.unconditional, self.indices[op]
        if domain is None or not all(isinstance(each, Linear) for each in indices):
            return
        if isinstance(op, memref.StoreOp) and not (place.domain is domain and self._owns(op)):
            return
        sizes = self.affine.sizes(op.array)
        pairs = zip(indices, sizes, strict=False)
        inside = self._sets.all_of(
            self._sets.within(x, 0, n) for x, n in pairs if isinstance(x, Linear)
        )
        is_known = domain.intersect(self._region.context).is_subset(inside)
        # Where only data decide the branch, the guard assumes as much already, of equal sizes.
        if len(sizes) == len(indices) and (
            is_known or (place.domain is domain and self.affine.assume.if_plausible(domain, inside))
        ):
            op.attributes[scf.SPECULATABLE] = UNIT

    def _owns(self, store: memref.StoreOp) -> bool:
        """Whether no other thread may use the element, even if this store is skipped."""
        array = store.array
        if isinstance(array.op, lw.EmptyOp) or self._region.effects.aliases.is_local(array):
            return True

        def always_stores(block: Block | None) -> bool:
            return any(
                always_stores(op.then_block) and always_stores(op.else_block)
                if isinstance(op, scf.IfOp)
                else isinstance(op, memref.StoreOp)
                and op.array is array
                and self.indices[op] == self.indices[store]
                for op in block or ()
            )

        branches = itertools.takewhile(lambda op: isinstance(op, scf.IfOp), store.ancestors())
        return always_stores([store, *branches][-1].block)
