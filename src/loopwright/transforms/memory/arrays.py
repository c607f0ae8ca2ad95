"""Carries the shapes of arrays forward and the demand for their contents backward.

The size of an array that a loop swaps becomes the size that all its sources share. Stores to an
array that nothing needs are removed, and with them, in `dce`, the array and the loops that fill it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from loopwright.analysis.aliases import Aliases, arrays_in, forwarded_arrays
from loopwright.analysis.context import PassContext
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.statements.traversal import traverse
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import lw, memref
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access, Branch, ControlFlow, Function, Return
from loopwright.ir.types import MemRefType
from loopwright.transforms.scalar.scoped_walk import defined_functions

#: A size: a value, or an axis of an array. `None` where sources differ.
_Size = Value | tuple[Value, int] | None


def simplify_arrays(module: ModuleOp, context: PassContext) -> None:
    aliases = Aliases(module)
    for function in defined_functions(module):
        if len(function.regions[0].blocks) == 1:
            _Flow(function, aliases, context).run()


class _Flow:
    """The two data-flow problems of one function, on its statement graph.

    Each operation is a statement. A variable is a value, or the contents of an array.
    """

    def __init__(self, function: Function, aliases: Aliases, context: PassContext) -> None:
        self._function, self._aliases, self._context = function, aliases, context
        self._inputs = Inputs(function, control=True, interprocedural=False)
        self._ops = self._inputs.ops[1:]
        self._shapes: dict[Value, tuple[_Size, ...]] = {}
        self._demanded: set[Hashable] = set()
        self._merged: dict[Value, list[Value]] = defaultdict(list)
        for op in self._ops:
            for source, receiver in forwarded_arrays(op) if isinstance(op, ControlFlow) else ():
                self._merged[receiver].append(source)

    def run(self) -> None:
        if not self._merged and not any(isinstance(op, lw.EmptyOp) for op in self._ops):
            return
        self._reads = [self._read_by(op) for op in self._ops]
        self._writes = [self._written_by(op) for op in self._ops]
        traverse(self._reads, self._writes, self._carry_shapes, self._carry_demand)
        for op, written in zip(self._ops, self._writes, strict=True):
            if isinstance(op, memref.DimOp):
                self._resolve(op)
            elif self._is_private_store(op) and self._demanded.isdisjoint(written):
                if name := op.operands[1].name:
                    self._context.applied(
                        op.location, f"nothing needs `{name}`, so it is not filled"
                    )
                op.erase()

    def _contents(self, arrays: list[Value]) -> list[Hashable]:
        return [("contents", root) for array in arrays for root in self._aliases.roots(array)]

    def _is_private_store(self, op: Operation) -> bool:
        return isinstance(op, memref.StoreOp) and self._aliases.is_local(op.array)

    def _read_by(self, op: Operation) -> list[Hashable]:
        made = self._inputs.made_by.get(op, [])
        if isinstance(op, ControlFlow):
            steering = [op.operands[at] for at in op.steering_operands()]
            return [*steering, *(v for each in made for v in self._inputs.direct[each])]
        sees = isinstance(op, Return) or not (
            op.effects() is PURE or isinstance(op, memref.StoreOp)
        )
        contents = self._contents(arrays_in(op.operands)) if sees else []
        return [*op.operands, *self._inputs.conditions_of(op), *contents]

    def _written_by(self, op: Operation) -> list[Hashable]:
        stored = self._contents([op.array]) if isinstance(op, memref.StoreOp) else []
        return [*self._inputs.made_by.get(op, []), *stored]

    def _carry_demand(self, node: int) -> bool:
        op, count = self._ops[node], len(self._demanded)
        effects = op.effects()
        is_root = effects.raises or effects.unknown or isinstance(op, Return | Branch)
        is_root |= bool(effects.writes) and not self._is_private_store(op)
        is_root |= isinstance(op, ControlFlow) or (effects.traps and not isinstance(op, Access))
        if is_root or not self._demanded.isdisjoint(self._writes[node]):
            self._demanded.update(self._reads[node])
        return len(self._demanded) > count

    def _shape(self, array: Value) -> tuple[_Size, ...] | None:
        """The sizes of an array; `None` for a merged array that nothing has reached yet."""
        if array in self._merged:
            return self._shapes.get(array)
        if isinstance(array.op, memref.CastOp) and isinstance(array.op.base.type, MemRefType):
            return self._shape(array.op.base)
        if isinstance(array.op, lw.EmptyOp):
            return tuple(map(_as_size, array.op.operands))
        return tuple((array, axis) for axis in range(getattr(array.type, "rank", 0)))

    def _carry_shapes(self, node: int) -> bool:
        changed = False
        for array in filter(
            self._merged.__contains__, self._inputs.made_by.get(self._ops[node], [])
        ):
            known = [shape for shape in map(self._shape, self._merged[array]) if shape is not None]
            if known:
                axes = zip(*known, strict=False)
                shape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in axes)
                changed |= shape != self._shapes.get(array)
                self._shapes[array] = shape
        return changed

    def _resolve(self, op: memref.DimOp) -> None:
        shape, axis = self._shapes.get(op.operands[0], ()), integer_of(op.operands[1])
        size = shape[axis] if axis is not None and 0 <= axis < len(shape) else None
        source = size[0] if isinstance(size, tuple) else size
        # What is defined once, at the top of the function, is the same in every iteration.
        if source is not None and source.block is self._function.regions[0].entry:
            op.replace_with([Builder.before(op).dim(*size) if isinstance(size, tuple) else source])


def _as_size(value: Value) -> _Size:
    op = value.op
    axis = integer_of(op.operands[1]) if isinstance(op, memref.DimOp) else None
    return value if op is None or axis is None else (op.operands[0], axis)
