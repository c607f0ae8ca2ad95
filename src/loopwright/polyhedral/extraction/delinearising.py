"""Gives an array that is indexed by hand, or with a step that only the run knows, axes of its own.

    a[i * n + j]  ->  view[i, j]          a[start + i * step]  ->  view[i]

The view's sizes are only estimates. What makes it right is the guard, which tests that the view
lies inside the array, and that each index lies inside the view.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.patterns import mnemonic, unwrapped
from loopwright.polyhedral.extraction.affine import SYMBOL_LIMIT, Affine
from loopwright.polyhedral.extraction.places import Place
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import LONG_ROW, Region, Unsuitable

_Access = memref.LoadOp | memref.StoreOp
#: The guard bounds each size and stride, so that their products cannot overflow.
_LARGEST, _MOST_AXES, _MOST_TERMS = 2**30, 4, 24


class _Term(NamedTuple):
    """The product of a number, of `factors` that are fixed, and of an affine value that is not."""

    number: int
    factors: tuple[Value, ...] = ()
    moving: Value | None = None

    @property
    def stride(self) -> _Term:
        return _Term(abs(self.number) if abs(self.number) >= LONG_ROW else 1, self.factors)


_UNIT = _Term(1)


def delinearise(
    region: Region, affine: Affine, places: Mapping[Block, Place], accesses: Sequence[_Access]
) -> list[_Access]:
    """Returns the accesses that it has changed."""
    arrays: dict[Value, list[_Access]] = {}
    for op in (each for each in accesses if each.array not in affine.inside):
        arrays.setdefault(op.array, []).append(op)
    splitter = _Splitter(region, affine, places)
    return [op for own in arrays.values() for op in splitter.run(own)]


def _kind(op: Operation | None) -> str:
    return mnemonic(op) if op else ""


class _Splitter:
    """Splits a computed index of one array into an index for each stride."""

    def __init__(self, region: Region, affine: Affine, places: Mapping[Block, Place]) -> None:
        self._region, self._affine, self._places = region, affine, places
        self._b = Builder(region.preamble, location=region.location)
        self._order: dict[Value, int] = {}

    def run(self, accesses: list[_Access]) -> list[_Access]:
        is_written = any(isinstance(op, memref.StoreOp) for op in accesses)
        for axis in range(len(accesses[0].indices)):
            sums = {op: self._terms(unwrapped(op.indices[axis])) for op in accesses}
            strided = {op: terms for op, terms in sums.items() if terms and _is_strided(terms)}
            if not strided or any(_is_tested(unwrapped(op.indices[axis])) for op in strided):
                continue
            if all(map(self._is_in_blocks, strided.values())):
                continue
            if is_written:
                if any(op not in strided and _may_move(terms) for op, terms in sums.items()):
                    nests = sum(isinstance(op, scf.ForOp) for op in self._region.ops)
                    if nests > 1 or not all(
                        self._affine.is_known(op.indices[axis]) for op in strided
                    ):
                        raise Unsuitable("it uses one array in two shapes")
                    return []
                strided = {op: terms or [] for op, terms in sums.items()}
            return list(strided) if self._split(axis, strided) else []
        return []

    def _is_in_blocks(self, terms: list[_Term]) -> bool:
        """As `256 * i + j` below `min(256, n - 256 * i)`: affine, with a short last row."""
        moving = [term for term in terms if term.moving]
        loops = [term.moving.block.parent_op for term in moving if term.moving]
        bounds = [loop.upper for loop in loops if isinstance(loop, scf.ForOp)]
        chosen = (x for x in bounds if _kind(x.op) in ("minsi", "select"))
        is_cut = not all(map(self._affine.is_fixed, chosen))
        return is_cut and not any(term.factors for term in moving)

    def _terms(self, value: Value) -> list[_Term] | None:
        op, affine = value.op, self._affine
        if (number := arith.integer_of(value)) is not None:
            return [_Term(number)]
        is_fixed = affine.is_fixed(value)
        if op is None or _kind(op) not in (("muli",) if is_fixed else ("addi", "subi", "muli")):
            self._order.setdefault(value, len(self._order))
            if is_fixed:
                return [_Term(1, (value,))]
            return [_Term(1, (), value)] if affine.is_known(value) else None
        if (left := self._terms(op.operands[0])) is None:
            return None
        if (right := self._terms(op.operands[1])) is None or len(left) * len(right) > _MOST_TERMS:
            return None
        if _kind(op) != "muli":
            sign = 1 if _kind(op) == "addi" else -1
            return [*left, *(term._replace(number=sign * term.number) for term in right)]
        if _may_move(left) and _may_move(right):
            return None
        return [
            _Term(
                x.number * y.number,
                tuple(sorted((*x.factors, *y.factors), key=self._order.__getitem__)),
                x.moving or y.moving,
            )
            for x in left
            for y in right
        ]

    def _split(self, axis: int, sums: dict[_Access, list[_Term]]) -> bool:
        found = dict.fromkeys(t.stride for terms in sums.values() for t in terms if t.moving)
        strides = sorted(found | {_UNIT: None}, key=lambda s: (-len(s.factors), -s.number))
        spread = {op: _spread(terms, strides) for op, terms in sums.items()}
        axes = {op: own for op, own in spread.items() if own is not None}
        is_small = all(abs(t.number) < _LARGEST for terms in sums.values() for t in terms)
        if len(axes) < len(sums) or len(strides) > _MOST_AXES or not is_small:
            return False
        first, *others = [Counter(own[-1]) for own in axes.values()]
        common = reduce(Counter.__and__, others, first)
        offset = [term for term in common.elements() if term.factors]
        for own in axes.values():
            own[-1] = list((Counter(own[-1]) - Counter(offset)).elements())
        if not any(own[-1] for own in axes.values()):
            strides, axes = strides[:-1], {op: own[:-1] for op, own in axes.items()}
        region, affine = self._region, self._affine
        view, tests = self._view(axis, strides, offset, axes)
        indices = {op: [self._sum(op, terms) for terms in own] for op, own in axes.items()}
        saved, sizes = (region.context, list(region.forbidden)), affine.sizes(view)[axis:]
        pairs = ((op, pair) for op in axes for pair in zip(indices[op], sizes, strict=False))
        if not all(self._fits(op, *pair) for op, pair in pairs):
            region.context, region.forbidden = saved
            return False
        if self._may_add_up(axes, indices, strides):
            raise Unsuitable("the rows that it updates may overlap")
        region.required += tests
        region.note_assumption("each part of a computed index stays inside its row")
        for op, new in indices.items():
            self._redirect(op, axis, view, new)
        return True

    def _may_add_up(
        self,
        accesses: Collection[_Access],
        indices: dict[_Access, list[Value]],
        strides: list[_Term],
    ) -> bool:
        """Whether rows are updated that nothing keeps apart. The guard might then always fail."""
        is_updated = {isinstance(op, memref.StoreOp) for op in accesses} == {True, False}
        if not is_updated or len(strides) != 2 or len(strides[0].factors) != 1:
            return False
        affine = self._affine
        row = affine.form(strides[0].factors[0])
        for op in accesses:
            domain = self._places[op.block].domain.intersect(self._region.context)
            column = affine.form(indices[op][1])
            if isinstance(row, Linear) and column is not None:
                near = affine.relate("lt", column, row * LONG_ROW + LONG_ROW)
                if not domain.intersect(affine.relate("lt", Linear(), row)).is_subset(near):
                    return True
        return False

    def _fits(self, op: _Access, index: Value, size: Linear) -> bool:
        affine, domain = self._affine, self._places[op.block].domain
        form = affine.form(index)
        return form is not None and affine.assume.if_plausible(
            domain, affine.relate("le", Linear(), form).intersect(affine.relate("lt", form, size))
        )

    def _view(
        self,
        axis: int,
        strides: list[_Term],
        offset: list[_Term],
        axes: dict[_Access, list[list[_Term]]],
    ) -> tuple[Value, list[Value]]:
        """The view, and the tests that it lies inside the array."""
        b, array = self._b, next(iter(axes)).array
        partial = [_Term(s.number, s.factors[:n]) for s in strides for n in range(len(s.factors))]
        factors = [_Term(1, (each,)) for stride in strides for each in stride.factors]
        steps = [self._fixed(stride) for stride in strides]
        divisors = [b.binary("maxsi", step, 1) for step in steps]
        widths = []
        for at in range(1, len(strides)):
            row = b.binary("floordivsi", steps[at - 1], divisors[at])
            ends = (self._end(op, own[at], row) for op, own in axes.items())
            widths.append(reduce(lambda x, y: b.binary("maxsi", x, y), ends, b.constant(1)))
        start = reduce(b.add, map(self._fixed, offset), b.constant(0))
        spans = (
            b.mul(b.sub(width, 1), step) for width, step in zip(widths, steps[1:], strict=True)
        )
        room = b.sub(b.sub(b.dim(array, axis), 1), reduce(b.add, spans, start))
        rows = b.add(b.binary("floordivsi", room, divisors[0]), 1)
        bounded = [*steps, *widths, *map(self._fixed, [*partial, *factors])]
        tests = [b.compare("ult", b.sub(each, 1), _LARGEST) for each in bounded]
        if not widths:  # A lone axis may also go backwards, or stand still.
            back = b.add(b.binary("floordivsi", start, b.binary("maxsi", b.sub(0, steps[0]), 1)), 1)
            back = b.select(b.compare("eq", steps[0], 0), _LARGEST, back)
            rows = b.select(b.compare("sgt", steps[0], 0), rows, back)
            tests = [b.compare("ult", b.add(each, _LARGEST), 2 * _LARGEST) for each in bounded]
            tests.append(b.compare("sge", room, 0))
        parts = [self._affine.fixed(each) for term in offset for each in term.factors]
        tests += [b.compare("ult", b.add(each, _LARGEST), 2 * _LARGEST) for each in parts]
        tests.append(b.compare("ult", start, SYMBOL_LIMIT))
        sizes, zero, one = b.sizes(array), b.constant(0), b.constant(1)
        before, after = range(axis), range(axis + 1, len(sizes))
        view = b.view(
            array,
            [start if at == axis else zero for at in range(len(sizes))],
            [*sizes[:axis], rows, *widths, *sizes[axis + 1 :]],
            [*(one for _ in before), *steps, *(one for _ in after)],
            [*before, *[axis] * len(steps), *after],
        )
        view.name = array.name
        self._region.effects.aliases.inherit(view, array)
        return view, tests

    def _fixed(self, term: _Term) -> Value:
        b = self._b
        return reduce(b.mul, map(self._affine.fixed, term.factors), b.constant(term.number))

    def _end(self, op: _Access, terms: list[_Term], row: Value) -> Value:
        """An estimate of the size that one index needs. A branch may keep it inside the `row`."""
        b, total = self._b, self._b.constant(1)
        for term in terms:
            extreme = self._extreme(term.moving, term.number > 0) if term.moving else b.constant(1)
            if extreme is None:
                return row
            total = b.add(total, b.mul(self._fixed(term), extreme))
        is_in_branch = any(isinstance(each, scf.IfOp) for each in op.ancestors())
        return b.binary("minsi", total, row) if is_in_branch else total

    def _extreme(self, value: Value, is_upper: bool) -> Value | None:
        b, op, loop = self._b, value.op, value.block.parent_op
        if self._affine.is_fixed(value):
            return self._affine.fixed(value)
        if isinstance(loop, scf.ForOp) and value is loop.induction_variable:
            bound = self._extreme(loop.upper if is_upper else loop.lower, is_upper)
            return bound and b.sub(bound, int(is_upper))
        if op is None or (kind := _kind(op)) not in ("addi", "subi", "minsi", "maxsi"):
            return None
        left = self._extreme(op.operands[0], is_upper)
        right = self._extreme(op.operands[1], is_upper != (kind == "subi"))
        return left and right and b.binary(kind, left, right)

    def _sum(self, op: _Access, terms: list[_Term]) -> Value:
        b, previous = Builder.before(op), op.previous
        products = (
            b.mul(term.moving or term.factors[0], term.number)
            if term.moving or term.factors
            else b.constant(term.number)
            for term in terms
        )
        total = reduce(b.add, products, b.constant(0))
        made = op.previous
        while made is not previous and made is not None:
            self._affine.inside.add(made.result)
            made = made.previous
        return total

    def _redirect(self, op: _Access, axis: int, view: Value, indices: list[Value]) -> None:
        """Point the access at the view, and erase the old index and its check."""
        old, size = op.indices[axis], self._affine.sizes(op.array)[axis]
        before = op.operands[: -len(op.indices) - 1]
        op.set_operands((*before, view, *op.indices[:axis], *indices, *op.indices[axis + 1 :]))
        unused = [old]
        own = [x for x in old.users if x.block is op.block]
        for test in (each for each in own if isinstance(each, arith.CompareOp)):
            if test.predicate == "ult" and self._affine.form(test.operands[1]) == size:
                for check in list(test.result.users):
                    if isinstance(check, lw.CheckOp) and check.block is op.block:
                        unused += check.operands
                        check.erase()
        while unused:
            maker = unused.pop().op
            if maker is None or maker.parent is None or maker.parent_op is None or maker.regions:
                continue
            is_silent = maker.effects() is PURE or isinstance(maker, lw.CheckedOp)
            if is_silent and maker.result in self._affine.inside and not maker.result.users:
                unused += maker.operands
                maker.erase()


def _is_tested(index: Value) -> bool:
    """As in `if i * size + j < n`, where the last row is short, so that the guard would fail."""
    tests = (op for op in index.users if isinstance(op, arith.CompareOp) and op.predicate[0] == "s")
    return any(arith.integer_of(op.operands[1]) != 0 for op in tests)


def _may_move(terms: list[_Term] | None) -> bool:
    return terms is None or any(term.moving for term in terms)


def _is_strided(terms: list[_Term]) -> bool:
    strides = {term.stride for term in terms if term.moving}
    return len(strides) > 1 or any(stride.factors for stride in strides)


def _spread(terms: list[_Term], strides: list[_Term]) -> list[list[_Term]] | None:
    """The terms of the index along each axis. Each has at most one value in it."""
    axes: dict[_Term, list[_Term]] = {stride: [] for stride in strides}
    for term in terms:
        rest = term.number
        for stride in [term.stride] if term.moving else strides:
            factors = Counter(term.factors)
            factors.subtract(stride.factors)
            if min(factors.values(), default=0) >= 0 and (count := round(rest / stride.number)):
                if factors.total() > 1:
                    return None
                axes[stride].append(_Term(count, tuple(factors.elements()), term.moving))
                rest -= count * stride.number
        if rest:
            return None
    return list(axes.values())
