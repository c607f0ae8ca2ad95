"""Runs two parallel loops as one where the rows of all their arrays follow without a gap.

    for i in range(n):                  for j in range(n * 3):
        for j in range(3):                  a[0, j] += b[0, j]
            a[i, j] += b[i, j]

Short rows then fill the vectors. Only the bounds are chosen at run time, so no code is copied.
"""

from __future__ import annotations

from loopwright.analysis.context import PassContext
from loopwright.analysis.uniformity import Uniformity
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Operation, Value
from loopwright.ir.dialects import memref, scf
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.types import INDEX, byte_size


def collapse_rows(module: ModuleOp, context: PassContext) -> None:
    for outer in [op for op in module.walk() if op.attributes.pop(scf.INDEPENDENT, None)]:
        assert isinstance(outer, scf.ForOp)
        *_, inner = (None, *outer.body.without_terminator())
        if isinstance(inner, scf.ForOp) and (rows := _rows(outer, inner)):
            _collapse(outer, inner, rows)


def _rows(outer: scf.ForOp, inner: scf.ForOp) -> list[tuple[Value, int]]:
    """Each array with the axis that `outer` walks. Empty if the counters have any other use."""
    is_plain = inner.attributes.get(scf.LANE_SHAPE) == "scalar rest" and not inner.inits
    before = outer.body.without_terminator()[:-1]
    if not is_plain or outer.inits or any(map(outer.defines, inner.operands)):
        return []
    if any(op.regions or op.effects() is not PURE for op in before):
        return []
    shapes = Uniformity(outer), Uniformity(inner)
    rows: dict[tuple[Value, int], None] = {}
    for op in (*before, *inner.body.walk()):
        if not isinstance(op, memref.LoadOp | memref.StoreOp):
            if _uses_counter_nonlinearly(op, shapes):
                return []
            continue
        down, across = (
            {axis: step for axis, v in enumerate(op.indices) if (step := shape.step(v)) != 0}
            for shape in shapes
        )
        stored = op.operands[: -len(op.indices) - 1]
        if outer.defines(op.array) or any(shape.step(v) for shape in shapes for v in stored):
            return []
        if down or across:
            unit = memref.type_of(op.array).unit_axis
            if across != {unit: 1} or list(down.values()) != [1] or unit in down:
                return []
            rows[op.array, min(down)] = None
    return list(rows)


def _uses_counter_nonlinearly(op: Operation, shapes: tuple[Uniformity, ...]) -> bool:
    """Whether `op` uses a counter for anything but computing another linear value."""
    if not any(shape.step(value) for shape in shapes for value in op.operands):
        return False
    is_linear = len(op.results) == 1 and not any(shape.varies(op.result) for shape in shapes)
    return bool(op.regions) or not is_linear


def _collapse(outer: scf.ForOp, inner: scf.ForOp, rows: list[tuple[Value, int]]) -> None:
    b = Builder.before(outer)
    width, height = b.sub(inner.upper, inner.lower), b.sub(outer.upper, outer.lower)
    tests = [b.compare("sgt", width, 0), b.compare("sgt", height, 0)]
    for array, axis in rows:
        stride = b.value("lw.stride", [array], INDEX, {"axis": axis})
        tests.append(
            b.compare("eq", stride, b.mul(width, byte_size(memref.type_of(array).element)))
        )
    is_dense = b.all_of(tests)
    assert is_dense.op is not None
    is_dense.op.attributes[scf.MEANING] = "the rows follow without a gap"
    outer.set_operand(1, b.select(is_dense, b.add(outer.lower, 1), outer.upper))
    inner.set_operand(1, b.select(is_dense, b.add(inner.lower, b.mul(width, height)), inner.upper))
