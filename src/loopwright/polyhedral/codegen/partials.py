"""What each task of a reducing loop accumulates for itself, and how the parts are combined.

They are combined in the order of the tasks, so it does not matter which thread ran which.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from loopwright.analysis.reductions import combine, identity
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.ir.types import FloatType
from loopwright.polyhedral.codegen.memory import Memory
from loopwright.polyhedral.codegen.tasks import REDUCTION_TASKS
from loopwright.polyhedral.model.region import Buffer, Home, Irregular
from loopwright.polyhedral.model.tree import Tile, use_of
from loopwright.transforms.memory.mem2reg import on_stack

#: Unused elements between the tasks' copies of a histogram, so that they share no cache line.
_PADDING = 64


class Partial:
    """The tasks' partial results of one reduction.

    A scalar, or a histogram with these `sizes` along the axes that data index.
    """

    def __init__(self, b: Builder, memory: Memory, tile: Tile, buffer: Buffer) -> None:
        self._b, self._memory, self._buffer = b, memory, buffer
        self._tile, self._use = tile, use_of(buffer, tile)
        self._kind = buffer.reduction or (
            "addf" if isinstance(buffer.element, FloatType) else "addi"
        )
        maker = buffer.value.op if buffer.home is Home.SCRATCH else None
        self.sizes = [
            maker.operands[axis] if maker else b.dim(buffer.value, axis)
            for axis, index in enumerate(self._use[1].own_indices)
            if isinstance(index, Irregular)
        ]

    def allocate(self, count: Value) -> None:
        b, element = self._b, self._buffer.element
        if self.sizes or self._tile.grid:
            padded = [*self.sizes[:-1], *(b.add(size, _PADDING) for size in self.sizes[-1:])]
            self._parts = b.empty([count, *padded], element)
        else:
            self._parts = on_stack(b, element, [REDUCTION_TASKS])

    def open(self, task: Value) -> None:
        b, element = self._b, self._buffer.element
        array, start = (self._parts, [task]) if self.sizes else (on_stack(b, element), [])
        self._memory.partials[self._buffer] = array, start
        self._each(lambda at: b.store(identity(b, self._kind, element), array, [*start, *at]))

    def close(self, task: Value) -> None:
        array, _ = self._memory.partials.pop(self._buffer)
        if not self.sizes:
            self._b.store(self._b.load(array, []), self._parts, [task])

    def gather(self, count: Value) -> None:
        b, kind = self._b, self._kind
        if self.sizes:
            b.for_(0, count, lambda task, _: self._each(lambda at: self._add(task, at)))
            return
        place = self._memory.element(*self._use, {})

        def step(task: Value, total: list[Value]) -> list[Value]:
            return [combine(b, kind, total[0], b.load(self._parts, [task]))]

        loop = b.for_(0, count, step, [b.load(*place)])
        loop.attributes[scf.PAIRWISE if kind == "addf" else scf.PLAIN] = UNIT
        b.store(loop.result, *place)

    def _add(self, task: Value, at: Sequence[Value]) -> None:
        b, (statement, access), rest = self._b, self._use, iter(at)
        indices = tuple(
            replace(index, value=next(rest)) if isinstance(index, Irregular) else index
            for index in access.indices
        )
        place = self._memory.element(statement, replace(access, indices=indices), {})
        part = b.load(self._parts, [task, *at])

        def add() -> None:
            b.store(combine(b, self._kind, b.load(*place), part), *place)

        # An element that no task has added to may be another thread's.
        b.if_(b.compare("une" if isinstance(part.type, FloatType) else "ne", part, 0), add)

    def _each(self, build: Callable[[Sequence[Value]], object], at: Sequence[Value] = ()) -> None:
        if len(at) == len(self.sizes):
            build(at)
        else:
            self._b.for_(0, self.sizes[len(at)], lambda index, _: self._each(build, [*at, index]))
