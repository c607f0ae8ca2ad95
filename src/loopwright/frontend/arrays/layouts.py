"""The memory layout that NumPy gives a new array: which of its axes lie inside which.

It decides whether `ravel` and `reshape` give views. Mostly it follows from the operands' types.
Otherwise it is worked out from their strides, when the array is allocated.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from loopwright.frontend.types.emitter import Emitter
from loopwright.frontend.types.values import Array, is_ascending
from loopwright.ir.core import Value
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.memref import type_of
from loopwright.ir.types import INDEX

#: By axis, a number that orders the axes as the magnitudes of their strides do, and is 0 where the
#: stride is. Axes of one element may be left out.
Ranks = dict[int, Value]


@dataclass(frozen=True)
class Layout:
    """The order of the axes of an array in memory.

    `order` lists them from the slowest to the fastest. Those of one element may be left out.

    If `ranks` is given, `order` is only a guess that loops follow, and `ranks()` emits the code
    that finds the real order. With `ends_fastest`, no axis is faster than the guess's last.
    """

    order: tuple[int, ...]
    ranks: Callable[[], Ranks] | None = None
    ends_fastest: bool = False

    @property
    def is_row_major(self) -> bool:
        return not self.ranks and is_ascending(self.order)

    def all_axes(self, ndim: int) -> tuple[int, ...]:
        """`order`, with the axes that it leaves out."""
        if is_ascending(self.order):
            return tuple(range(ndim))
        return (*(axis for axis in range(ndim) if axis not in self.order), *self.order)


def row_major(ndim: int) -> Layout:
    return Layout(tuple(range(ndim)))


def stride(b: Emitter, array: Array, axis: int) -> Value:
    return b.value("lw.stride", [array.value], INDEX, {"axis": axis})


def of_array(b: Emitter, array: Array) -> Layout:
    if array.order is not None:
        return Layout(array.order)
    axes = tuple(at for at, size in enumerate(b.shape(array)) if integer_of(size) != 1)
    if len(axes) < 2:
        return Layout(axes)
    unit_axis = type_of(array.value).unit_axis
    guess = axes[::-1] if unit_axis == 0 else sorted(axes, key=lambda axis: axis == unit_axis)

    def ranks() -> Ranks:
        strides = {axis: stride(b, array, axis) for axis in axes}
        return {axis: b.binary("maxsi", step, b.sub(0, step)) for axis, step in strides.items()}

    return Layout(tuple(guess), ranks, unit_axis in axes)


def of_copy(b: Emitter, array: Array) -> Layout:
    """The layout of a copy with `order="K"`: by stride, so an axis of stride 0 is innermost."""
    layout = of_array(b, array)

    def ranks() -> Ranks:
        steps = _ranks(b, layout)

        def is_outside(axis: int, other: int) -> Value:
            is_beyond = b.compare("sge" if axis <= other else "sgt", steps[axis], steps[other])
            return b.convert(is_beyond, INDEX)

        return {axis: reduce(b.add, (is_outside(axis, each) for each in steps)) for axis in steps}

    return Layout(layout.order, ranks) if layout.ranks else layout


def rearranged(
    b: Emitter, layout: Layout, places: Mapping[int, int], outermost: Sequence[int] = ()
) -> Layout:
    """`layout` with its axes renumbered by `places`, inside the new axes `outermost`."""
    kept = [axis for axis in layout.order if axis in places]
    order = (*outermost, *(places[axis] for axis in kept))
    if not layout.ranks or len(kept) < 2:
        return Layout(order)

    def ranks() -> Ranks:
        inner = {places[axis]: rank for axis, rank in _ranks(b, layout).items() if axis in places}
        beyond = max(layout.order) + 1 + len(outermost)
        return inner | {axis: b.constant(beyond - at) for at, axis in enumerate(outermost)}

    return Layout(order, ranks, layout.ends_fastest and layout.order[-1] in places)


def of_ufunc(b: Emitter, operands: Sequence[tuple[Layout, Sequence[Value]]], ndim: int) -> Layout:
    """The layout of a ufunc's result. Where the operands disagree, row-major order wins.

    An operand has no say on an axis along which it has one element. That is taken into account at
    run time only if the function has an argument that is not row-major, or a layout is unknown.
    """
    axes = sorted({at + ndim - len(shape) for layout, shape in operands for at in layout.order})
    voters = [(layout, shape) for layout, shape in operands if len(layout.order) > 1]
    plain = [len(layout.order) for layout, _ in voters if layout.is_row_major]
    if len(plain) == len(voters) or (b.unit.is_row_major and len(axes) in plain):
        return Layout(tuple(axes))

    def exact() -> Ranks:
        votes = []
        for layout, shape in voters:
            moving = {
                axis + ndim - len(shape): b.select(b.compare("eq", shape[axis], 1), 0, rank)
                for axis, rank in _ranks(b, layout).items()
            }
            votes.append(moving)
        return _voted(b, axes, votes)

    orders = [tuple(at + ndim - len(shape) for at in layout.order) for layout, shape in voters]
    order = agreed_order(b, axes, orders)
    agree = all(tuple(sorted(each, key=order.index)) == each for each in orders)
    if (agree or b.unit.is_row_major) and not any(layout.ranks for layout, _ in voters):
        return Layout(order)
    ends_fastest = order[-1] == ndim - 1 and all(_ends_fastest(*voter) for voter in voters)
    return Layout(order, exact, ends_fastest)


def agreed_order(
    b: Emitter, axes: Sequence[int], orders: Iterable[Sequence[int]]
) -> tuple[int, ...]:
    """The order in which NumPy walks `axes`, for operands that have some of them in `orders`."""
    with b.aside():
        ranks = _voted(b, axes, [_ranks(b, Layout(tuple(each))) for each in orders])
    return tuple(sorted(axes, key=lambda axis: integer_of(ranks[axis]) or 0, reverse=True))


def dense_strides(b: Emitter, layout: Layout, sizes: Sequence[Value], itemsize: int) -> list[Value]:
    """The strides, in bytes, of a new array."""
    ranks = _ranks(b, layout)

    def inside(axis: int) -> Iterable[Value]:
        for other, rank in ranks.items() if axis in ranks else ():
            if other != axis:
                yield b.select(b.compare("slt", rank, ranks[axis]), sizes[other], 1)

    return [reduce(b.mul, inside(axis), b.constant(itemsize)) for axis in range(len(sizes))]


def _ends_fastest(layout: Layout, shape: Sequence[Value]) -> bool:
    """Whether the operand cannot vote for an axis to lie inside its last."""
    return len(shape) - 1 not in layout.order[:-1] and (not layout.ranks or layout.ends_fastest)


def _ranks(b: Emitter, layout: Layout) -> Ranks:
    if layout.ranks:
        return layout.ranks()
    return {axis: b.constant(at) for at, axis in enumerate(reversed(layout.order), 1)}


def _voted(b: Emitter, axes: Sequence[int], votes: Sequence[Ranks]) -> Ranks:
    """NumPy's insertion sort of axes, from row-major order. Constant votes fold to constants.

    Each axis in turn starts outermost. It sinks past the axes that some operand has outside it,
    and past those on which none has a say, until an operand has one inside it.
    """

    def less(x: Value, y: Value) -> Value:
        first, second = integer_of(x), integer_of(y)
        if first is None or second is None:
            return b.compare("slt", x, y)
        return b.boolean(first < second)

    def after(rank: Value) -> Value:
        known = integer_of(rank)
        return b.add(rank, 1) if known is None else b.constant(known + 1)

    zero, ranks = b.constant(0), Ranks()
    for axis in reversed(axes):
        floor, place, sinks = zero, b.constant(len(ranks) + 1), {}
        for other, rank in ranks.items():
            pairs = [(vote[axis], vote[other]) for vote in votes if {axis, other} <= vote.keys()]
            says = [(b.both(less(zero, x), less(zero, y)), less(x, y)) for x, y in pairs]
            stays = b.either(*(b.both(counts, b.invert(inside)) for counts, inside in says))
            sinks[other] = b.either(*(b.both(*say) for say in says))
            floor = b.choose(b.both(stays, less(floor, rank)), rank, floor)
        for other, rank in ranks.items():
            passes = b.both(sinks[other], less(floor, rank), less(rank, place))
            place = b.choose(passes, rank, place)
        ranks = {at: b.choose(less(rank, place), rank, after(rank)) for at, rank in ranks.items()}
        ranks[axis] = place
    return ranks
