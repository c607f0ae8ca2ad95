"""Buffers the stores of speculative code, so that one that is abandoned has changed nothing.

The stores to an outside array go to its *shadow*, a private copy of the box of elements that the
loops may touch. Once the checks have passed, the shadow is *committed*: copied to the array.

    shadow = a[box]; before = a[box]        # each only if it is needed
    run the loops on shadow
    a[box] = shadow, where shadow differs from before

So no element is stored to that Python would leave alone, and which may be another thread's. The
guard refuses to speculate where the shadows would cost more than the work.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

from loopwright.analysis.context import PassContext
from loopwright.analysis.statements.graph import Kind
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.types import F64, INDEX, byte_size
from loopwright.polyhedral.codegen.tasks import in_words
from loopwright.polyhedral.machine.mapping import Mapper
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.expressions import Expressions, Span
from loopwright.polyhedral.model.linear import Linear, element_name
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement, Use, uses_of
from loopwright.polyhedral.model.sets import Set, only
from loopwright.polyhedral.model.tree import (
    Loop,
    Node,
    Order,
    Strip,
    Tile,
    general_leaves,
    leaves,
    walk,
)
from loopwright.polyhedral.schedule.speculation import needs_shadow, sliced_axis

#: The work, in scalar operations, that pays for an element of a shadow: if the loops touch all
#: of it, if they take steps, and if data say where. A few elements are free.
_ELEMENT_COST, _STEPPED_COST, _SCATTERED_COST, _FREE_WORK = 0.5, 4, 16, 1024
#: Shadows may take this many bytes, and one more for each so many operations.
_FREE_BYTES, _BYTE_COST = 2**28, 32
#: A strip's shadows should fit the last cache, but it needs iterations to share among threads.
_STRIP_BYTES, _STRIP_ITERATIONS = 2**22, 64


@dataclass(frozen=True)
class _Size:
    """The box of a shadow, of which a `strip` holds only some slices along the axis `sliced`."""

    spans: list[Span]
    bytes_each: int
    cost_each: float
    strip: Strip | None
    sliced: int | None

    def bytes(self, x: Expressions) -> Value:
        """Of one slice, or of the whole."""
        kept = (span for axis, span in enumerate(self.spans) if axis != self.sliced)
        return x.volume(kept, self.bytes_each)


class Shadows:
    """Gives a region's outside arrays their shadows, and its guard the tests of their size."""

    def __init__(self, region: Region, dependences: Dependences, context: PassContext) -> None:
        self._region, self._sets, self._dependences = region, region.sets, dependences
        self._mapper, self._stress = Mapper(region, context), context.options.stress
        self._sizes: list[_Size] = []

    def redirect(self, nodes: list[Node]) -> list[Node]:
        """`nodes`, storing to shadows up to the last check, with the loops that copy those."""
        checking = (at for at, node in enumerate(nodes) if any(s.must_run for s in leaves(node)))
        count = max(checking, default=-1) + 1
        unsure = nodes[:count]
        for strip in (node for node in unsure if isinstance(node, Strip)):
            strip.children = self._buffered(strip.children, strip.buffers, strip)
        early = {buffer for node in unsure if isinstance(node, Strip) for buffer in node.buffers}
        written = dict.fromkeys(a.buffer for statement in leaves(*unsure) for a in statement.writes)
        rest = [each for each in written if each not in early and needs_shadow(self._region, each)]
        return [*self._buffered(unsure, rest, None), *nodes[count:]]

    def _buffered(
        self, nodes: list[Node], buffers: Sequence[Buffer], strip: Strip | None
    ) -> list[Node]:
        copies = [self._shadow(nodes, buffer, strip) for buffer in buffers]
        fills, commits = ([node for pair in copies for node in pair[side]] for side in (0, 1))
        return [*self._mapper.run(fills), *nodes, *self._mapper.run(commits)]

    def _shadow(
        self, nodes: list[Node], buffer: Buffer, strip: Strip | None
    ) -> tuple[list[Node], list[Node]]:
        """Redirects the accesses to `buffer`. Returns the loops that fill and commit its shadow."""
        region, statements = self._region, [s for node in nodes for s in general_leaves(node)]
        uses = uses_of(buffer, statements)
        writes = [access for _, access in uses if access.is_write]
        is_certain = all(access.is_exact and not access.is_scattered for access in writes)
        is_filled = not is_certain or self._is_read_back(buffer, uses)
        moved = [access for _, access in uses] if is_filled else writes
        box = self._touched(moved)
        if is_filled:
            box = box.remove_divs().simple_hull().to_set().intersect(self._inside(buffer))
        name = buffer.name and f"{buffer.name}_shadow"
        shadow = Buffer(buffer.value, Home.SHADOW, name, elements=box)
        _redirect(nodes, buffer, shadow, reads=is_filled)

        sliced = sliced_axis(region, moved, strip.variable) if strip else None
        spans = [Span.overall(region, box, element_name(axis)) for axis in range(buffer.rank)]
        has_gaps = any(
            abs(f) > 1 for a in moved for index in a.linear or () for _, f in index.terms
        )
        is_scattered = any(access.is_scattered for access in moved)
        cost = _SCATTERED_COST if is_scattered else _STEPPED_COST if has_gaps else _ELEMENT_COST
        size = byte_size(buffer.element) * (1 if is_certain else 2)
        self._sizes.append(_Size(spans, size, cost, strip, sliced))

        nest = _Nest(region, writes[0], strip, sliced)
        array, copy = nest.access(buffer), nest.access(shadow)
        if is_certain:
            stored = self._touched(writes).intersect(box) if is_filled else box
            fills = nest.of(box, partial(region.copy, array, copy)) if is_filled else []
            return fills, nest.of(stored, partial(region.copy, copy, array))
        before = nest.access(replace(shadow, name=None))
        fill = nest.of(box, partial(region.copy, array, before), partial(region.copy, before, copy))
        return fill, nest.of(box, partial(region.copy_if_changed, copy, before, array))

    def _is_read_back(self, buffer: Buffer, uses: list[Use]) -> bool:
        """Whether a load may need what the loops have stored, so that it must use the shadow."""
        readers = [statement for statement, access in uses if not access.is_write]
        if not readers or not all(statement.origin for statement in readers):
            return bool(readers)  # An element that is kept in a scalar is loaded for each strip.
        users = list(dict(self._region.uses(buffer)))
        if any(statement.may_load_after_store(buffer) for statement in users):
            return True
        found = self._dependences.among(users)
        return any(each.buffer is buffer and each.kind is Kind.RAW for each in found)

    def _touched(self, accesses: Sequence[Access]) -> Set:
        region, sets = self._region, self._sets
        kept = {*(element_name(axis) for axis in range(len(accesses[0].indices))), *region.symbols}
        touched = sets.any_of(only(access.touches(sets), kept) for access in accesses)
        return touched.intersect(region.context_of(touched))

    def _inside(self, buffer: Buffer) -> Set:
        """The array's own elements: an index that is checked only later may point anywhere."""
        region, tests = self._region, []
        for axis in range(buffer.rank):
            size = region.fresh("p")
            region.symbols[size] = Builder(region.preamble).dim(buffer.value, axis)
            tests.append(self._sets.within(element_name(axis), 0, size))
        return self._sets.all_of(tests)

    def tests(self, x: Expressions) -> list[Value]:
        """For the guard: whether the shadows' time and memory are in proportion to the work."""
        if not self._sizes or self._stress:
            return []
        b, region = x.b, self._region
        region.note_assumption("it touches much of each array that it writes")
        costs: dict[int, tuple[Statement, int]] = {}
        for statement in region.statements:
            first, cost = costs.get(id(statement.domain), (statement, 0))
            costs[id(statement.domain)] = first, cost + statement.cost
        works = [
            x.volume((Span.overall(region, s.domain, v) for v in s.variables), cost)
            for s, cost in costs.values()
        ]
        work = _total(b, works)
        copying = _total(b, [x.volume(size.spans, size.cost_each) for size in self._sizes])
        memory = _total(b, [size.bytes(x) for size in self._sizes])
        allowed = b.binary("addf", b.binary("mulf", work, 1 / _BYTE_COST), _FREE_BYTES)
        return [
            b.compare("ole", copying, b.binary("addf", work, _FREE_WORK)),
            b.compare("ole", memory, allowed),
        ]

    def strip_limits(self, x: Expressions) -> dict[Strip, Value]:
        """The most iterations that each strip with shadows of its own may have."""
        b, limits = x.b, {}
        for strip in dict.fromkeys(size.strip for size in self._sizes if size.strip):
            slices = [size.bytes(x) for size in self._sizes if size.strip is strip]
            each = b.binary("addf", _total(b, slices), 1.0)
            cached, most = (
                b.convert(b.binary("divf", room, each), INDEX)
                for room in (_STRIP_BYTES, _FREE_BYTES)
            )
            limit = b.binary("minsi", b.binary("maxsi", cached, _STRIP_ITERATIONS), b.add(most, 1))
            limits[strip] = (
                b.constant(11) if self._stress else in_words(limit, "what fits the cache")
            )
        return limits


class _Nest:
    """Parallel loops over elements of an array. Along the axis `sliced`, they follow the strip."""

    def __init__(
        self, region: Region, model: Access, strip: Strip | None, sliced: int | None
    ) -> None:
        self._sets, self._model, rank = region.sets, model, len(model.indices)
        names = [
            strip.variable if strip and axis == sliced else region.fresh("v")
            for axis in range(rank)
        ]
        self._indices = [
            index if axis == sliced and isinstance(index, Linear) else Linear.of(names[axis])
            for axis, index in enumerate(model.indices)
        ]
        self._order = sorted(names, key=lambda v: names.index(v) == model.buffer.unit_axis(rank))

    def access(self, buffer: Buffer) -> Access:
        return replace(self._model, buffer=buffer, indices=tuple(self._indices))

    def of(self, elements: Set, *makers: Callable[[list[str], Set], Statement]) -> list[Node]:
        """The loops over `elements`, around the statements that `makers` give for that domain."""
        places = {element_name(axis): index for axis, index in enumerate(self._indices)}
        domain = self._sets.substitute(elements, places)
        nodes: list[Node] = [make(self._order, domain) for make in makers]
        for name in reversed(self._order):
            nodes = [Loop(name, nodes, Order.PARALLEL)]
        return nodes


def _redirect(nodes: list[Node], buffer: Buffer, shadow: Buffer, reads: bool) -> None:
    """Send the stores to `buffer` to its shadow, and the `reads` too if so asked."""

    def redirected(access: Access) -> Access:
        is_moved = access.buffer is buffer and (reads or access.is_write)
        return replace(access, buffer=shadow) if is_moved else access

    for node in walk(nodes):
        if isinstance(node, Statement):
            node.redirect(redirected)
        elif isinstance(node, Tile):
            node.reductions = [shadow if each is buffer else each for each in node.reductions]


def _total(b: Builder, terms: Sequence[Value]) -> Value:
    return reduce(partial(b.binary, "addf"), terms, b.constant(0, F64))
