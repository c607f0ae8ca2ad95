"""Gives twin blocks the values of their originals: by computing them again, or from a tape.

A minimum cut chooses. What cannot be computed again is the source, what the twins use is the sink,
and to cut at a value costs the bytes of its tape.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from loopwright.analysis.effects import trip_count
from loopwright.analysis.orders import post_order
from loopwright.autodiff.library import Library
from loopwright.autodiff.structure import is_within
from loopwright.autodiff.tapes import Tapes, counter_of, position
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import arith, memref, scf
from loopwright.ir.interfaces import Loop
from loopwright.ir.types import MemRefType, byte_size, is_managed
from loopwright.polyhedral.conflicts import Forms, counted_loop, loops_around, rebuilt, unchecked

#: The length that is guessed for a loop or an axis, and the bytes that holding an array is worth.
_LENGTH, _HOLDING = 32, 64


@dataclass(frozen=True)
class Snapshot:
    """The part of an array that a nest reads, copied ahead of that.

    Along each axis that is one index, or all below the counter's limit in a loop of the nest.
    """

    array: Value
    nest: Operation
    axes: tuple[Value | scf.ForOp, ...]


Node = Value | Snapshot
#: What a value can be computed from again; `None` if it cannot.
Inputs = Callable[[Value], Sequence[Node] | None]


def snapshot_of(load: memref.LoadOp, nest: Operation) -> Snapshot | None:
    """A snapshot for `load`, if it is smaller than a tape. The nest must not change the array."""
    forms, axes = Forms(), list[Value | scf.ForOp]()
    for index in load.indices:
        loop = counted_loop(index)
        if not forms.varies(index, nest):
            axes.append(index)
        elif loop and arith.integer_of(loop.lower) == 0 and forms.longest(loop, nest):
            axes.append(loop)
        else:
            return None
    depth = sum(nest in (loop, *loop.ancestors()) for loop in loops_around(load))
    is_smaller = sum(isinstance(each, scf.ForOp) for each in axes) < depth
    return Snapshot(load.array, nest, tuple(axes)) if is_smaller else None


class Residuals:
    """Chooses between storing and recomputing, and builds the code for both.

    Values of the blocks in `originals` are hidden from the twins, unless they are `root`'s.

    `fresh` values are made anew in the twins even then. With `sinks`, a value is computed in the
    block that uses it, and otherwise in the twin of its own.
    """

    def __init__(
        self,
        library: Library,
        originals: Mapping[Block, Block],
        root: Block,
        inputs: Inputs,
        fresh: Callable[[Value], bool] = lambda _: False,
        sinks: bool = False,
    ) -> None:
        self._originals, self._inputs, self._fresh, self._sinks = originals, inputs, fresh, sinks
        self._root = root
        self._hidden = set(originals.values()) - {root}
        self.tapes = Tapes(
            library, lambda loop: loop.regions[0].entry in self._hidden or loop in self._copying
        )
        self._copying: set[Operation] = set()
        self._stored: set[Node] = set()
        self._copies: dict[Snapshot, Value] = {}
        self._sources: dict[Node, Sequence[Node] | None] = {}
        self._made: dict[tuple[Block, Value], Value] = {}
        self._builders: dict[Block, Builder] = {}
        #: For each copy, the value that was computed again.
        self.recomputed: dict[Value, Value] = {}
        #: For each value that a twin has, the original.
        self.origins: dict[Value, Value] = {}

    def provide(self, ops: Iterable[Operation]) -> None:
        """Replace each hidden operand within `ops` by a stored or recomputed value."""
        users = [inner for op in ops for inner in op.walk()]
        needed = [*dict.fromkeys(x for op in users for x in op.operands if self._is_hidden(x))]
        self._stored |= self._cut(needed)
        for op in users:
            op.set_operands([self._resolve(each, op.block) for each in op.operands])

    def _is_hidden(self, value: Value) -> bool:
        return value.block in self._hidden or self._fresh(value)

    def _sources_of(self, node: Node) -> Sequence[Node]:
        if node not in self._sources:
            found: Sequence[Node] | None = None
            if isinstance(node, Value):
                found = () if _is_counter(node) else self._inputs(node)
            self._sources[node] = found and [
                x for x in found if isinstance(x, Snapshot) or self._is_hidden(x)
            ]
        return self._sources[node] or ()

    def _cut(self, needed: Sequence[Value]) -> set[Node]:
        import networkx as nx

        network: nx.DiGraph[object] = nx.DiGraph()
        for node in post_order(list[Node](needed), self._sources_of):
            sources = [("out", x) for x in self._sources_of(node) if ("out", x) in network]
            for source in ["source"] if self._sources[node] is None else sources:
                network.add_edge(source, ("in", node))
            if ("in", node) in network:
                is_fresh = isinstance(node, Value) and self._fresh(node)
                network.add_edge(
                    ("in", node),
                    ("out", node),
                    **({} if is_fresh else {"capacity": self._cost(node)}),
                )
        network.add_edges_from((("out", x), "sink") for x in needed if ("out", x) in network)
        if "sink" not in network:
            return set()
        _, (early, late) = nx.minimum_cut(network, "source", "sink")
        return {x for x in self._sources if ("in", x) in early and ("out", x) in late}

    def _cost(self, node: Node) -> int:
        if isinstance(node, Snapshot):
            loops = [*loops_around(node.nest), *(x for x in node.axes if isinstance(x, scf.ForOp))]
            size = byte_size(memref.type_of(node.array).element)
        else:
            loops = self.tapes.loops_of(node)
            rank = node.type.rank if isinstance(node.type, MemRefType) else 0
            size = _HOLDING * _LENGTH**rank if is_managed(node.type) else byte_size(node.type)
        return size * math.prod(trip_count(loop) or _LENGTH for loop in loops)

    def _twin(self, block: Block, where: Block) -> Block:
        while self._originals.get(where) is not block:
            assert where.parent_op is not None
            where = where.parent_op.block
        return where

    def _resolve(self, value: Value, where: Block) -> Value:
        if not self._is_hidden(value):
            return value
        if _is_counter(value):
            return self._twin(value.block, where).arguments[0]
        home = where if self._sinks else self._twin(value.block, where)
        if (home, value) not in self._made:
            made = self._made[home, value] = self._make(value, home)
            self.origins[made] = value
        return self._made[home, value]

    def _make(self, value: Value, home: Block) -> Value:
        b, op = self._builder(home), value.op
        self._sources_of(value)
        sources = self._sources[value]
        if op is None or sources is None or value in self._stored:
            return self._read(value, home, {})
        if snapshot := next((x for x in sources if isinstance(x, Snapshot)), None):
            assert isinstance(op, memref.LoadOp)
            element = self._copy(snapshot)
            pairs = zip(snapshot.axes, op.indices, strict=True)
            moving = [
                self._resolve(index, home) for axis, index in pairs if isinstance(axis, scf.ForOp)
            ]
            loops = self.tapes.loops_of(element)
            return self._read(
                element, home, dict(zip(loops[len(loops) - len(moving) :], moving, strict=True))
            )
        operands = [self._resolve(each, home) for each in op.operands]
        b.location = op.location
        copy = unchecked(b, op, operands).results[value.index]
        self.recomputed[copy] = value
        return copy

    def _builder(self, block: Block) -> Builder:
        """The builder for the values that a twin block needs, at its start.

        It builds ahead of a marker, as the first operation may move into a loop of segments.
        """
        if block not in self._builders:
            marker = Builder(block, block.first).constant(0).op
            assert marker is not None
            self._builders[block] = Builder.before(marker)
        return self._builders[block]

    def _read(self, value: Value, home: Block, given: Mapping[Operation, Value]) -> Value:
        b, tape = self._builder(home), self.tapes.keep(value)
        self._sources[tape.holder] = None
        has_twin = tape.holder.block in self._hidden or tape.holder.block is self._root
        holder = self._resolve(tape.holder, home) if has_twin else self._read(tape.holder, home, {})
        places = [
            given.get(x) or position(b, x, lambda each: self._resolve(each, home))
            for x in tape.loops
        ]
        read = tape.read(b, holder, *places)
        read.name = value.name
        return read

    def _copy(self, snapshot: Snapshot) -> Value:
        """Build the loops that copy a snapshot, once, and return the element that they load.

        Their bounds are checked, as the nest may run no iteration, or fail.
        """
        if snapshot in self._copies:
            return self._copies[snapshot]
        array, nest, forms = snapshot.array, snapshot.nest, Forms()
        b = Builder.before(nest)
        fixed = {
            at: rebuilt(b, x, nest) for at, x in enumerate(snapshot.axes) if isinstance(x, Value)
        }
        limits = {
            at: b.binary("minsi", b.dim(array, at), forms.build(b, forms.longest(x, nest)[0], nest))
            for at, x in enumerate(snapshot.axes)
            if isinstance(x, scf.ForOp)
        }

        def load(indices: dict[int, Value]) -> None:
            if (axis := next((at for at in limits if at not in indices), None)) is None:
                element = self._copies[snapshot] = b.load(
                    array, [indices[at] for at in sorted(indices)]
                )
                element.name = array.name
            else:
                self._copying.add(b.for_(0, limits[axis], lambda at, _: load(indices | {axis: at})))

        if fixed:
            b.if_(is_within(b, array, fixed), lambda: load(fixed))
        else:
            load({})
        return self._copies[snapshot]


def _is_counter(value: Value) -> bool:
    loop = value.block.parent_op
    return isinstance(loop, Loop) and value is counter_of(loop)
