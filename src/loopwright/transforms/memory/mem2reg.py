"""Turns single numbers on the stack into values that loops carry and branches yield.

s = alloca; s[] = 0                  s = for i in range(n) carrying s = 0:
for i in range(n): s[] += a[i]           yield s + a[i]
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.context import PassContext
from loopwright.ir.attributes import DenseArray
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import I32, MemRefType, Type, is_managed
from loopwright.transforms.rewriting import blocks_of

_Held = dict[Value, Value]


def on_stack(b: Builder, element: Type, shape: Sequence[int] = ()) -> Value:
    attributes = {"operandSegmentSizes": DenseArray(I32, (0, 0))}
    return b.value("memref.alloca", (), MemRefType(tuple(shape), element), attributes)


def promote_to_registers(module: ModuleOp, context: PassContext) -> None:
    cells = [op for op in module.walk() if op.name == "memref.alloca" and _is_promotable(op)]
    stored: dict[Operation, dict[Value, None]] = {}
    for cell in cells:
        for user in cell.result.users:
            for op in _between(user, cell) if isinstance(user, memref.StoreOp) else ():
                stored.setdefault(op, {})[cell.result] = None
    promoter = _Promoter({cell.result for cell in cells}, stored)
    for function in module.functions().values() if cells else ():
        for block in function.regions[0].blocks:
            promoter.block(block, {})
    for cell in cells:
        cell.erase()


def _between(user: Operation, cell: Operation) -> list[Operation]:
    """The operations around `user` that are not around `cell`."""
    around = []
    while user.block is not cell.block and (parent := user.parent_op):
        around.append(user := parent)
    return around


def _in_structured_code(op: Operation) -> bool:
    return all(len(region.blocks) < 2 for outer in op.ancestors() for region in outer.regions)


def _is_promotable(cell: Operation) -> bool:
    """Whether the slot is a scalar that is only loaded and stored.

    Loads may be inside any operation; stores only inside those that can gain a result.
    """
    if memref.type_of(cell.result).rank or not _in_structured_code(cell):
        return False
    for user in cell.result.users:
        if isinstance(user, memref.StoreOp) and user.array is cell.result:
            for op in _between(user, cell):
                has_sides = isinstance(op, scf.IfOp) and op.else_block is not None
                is_plain = isinstance(op, scf.ForOp) and scf.THREADS not in op.attributes
                if not (has_sides or is_plain or isinstance(op, scf.WhileOp)):
                    return False
        elif not isinstance(user, memref.LoadOp):
            return False
    return True


class _Promoter:
    def __init__(self, cells: set[Value], stored: dict[Operation, dict[Value, None]]) -> None:
        self._cells, self._stored = cells, stored

    def block(self, block: Block, held: _Held) -> _Held:
        for op in block:
            if op.results and op.results[0] in self._cells:
                element = memref.type_of(op.result).element
                b, is_number = Builder.before(op), not is_managed(element)
                held[op.result] = (
                    b.constant(0, element) if is_number else b.value("lw.undefined", (), element)
                )
            elif isinstance(op, memref.LoadOp) and op.array in self._cells:
                op.replace_with([held[op.array]])
            elif isinstance(op, memref.StoreOp) and op.array in self._cells:
                held[op.array] = op.value
                op.erase()
            elif op.regions:
                self._structured(op, held)
        return held

    def _structured(self, op: Operation, held: _Held) -> None:
        changed = list(self._stored.get(op, ()))
        is_loop = isinstance(op, scf.ForOp | scf.WhileOp)
        if is_loop:
            op.set_operands((*op.operands, *(held[cell] for cell in changed)))
        for block in blocks_of(op):
            inside = dict(held)
            for cell in changed if is_loop else ():
                inside[cell] = block.add_argument(held[cell].type)
                inside[cell].name = cell.name
            inside, end = self.block(block, inside), block.terminator
            end.set_operands((*end.operands, *(inside[cell] for cell in changed)))
        for cell in changed:
            held[cell] = op.add_result(held[cell].type)
            held[cell].name = cell.name
