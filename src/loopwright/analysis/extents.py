"""Which axes of the arguments give their lengths to the array expressions inside loops.

Those are the lengths worth compiling in, if they are small: the temporaries become scalars. So is
the length of the rows of a tall array, if any inner loop runs along them, that of a table of
offsets, and the size of a matrix that a long loop keeps updating. The loops of a matrix product,
which are marked plain, count wherever they are.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TypeGuard

from loopwright.analysis.aliases import arrays_in
from loopwright.analysis.call_graph import CallGraph
from loopwright.analysis.dataflow.dependencies import Inputs
from loopwright.analysis.orders import post_order
from loopwright.ir.core import Operation, Value
from loopwright.ir.dialects import arith, lw, memref, scf
from loopwright.ir.dialects.derivatives import RequestOp
from loopwright.ir.interfaces import Call, Loop
from loopwright.ir.patterns import unwrapped
from loopwright.ir.program import Program
from loopwright.ir.types import IntegerType
from loopwright.runtime.boundary import ROWS

#: A number, or the length of an array's axis.
_Extent = Value | tuple[Value, int]


def sizing_axes(program: Program, small: Collection[tuple[int, int]]) -> frozenset[tuple[int, int]]:
    """The axes to specialise on, as (position among the entry's arrays, axis or `ROWS`).

    `small` are the axes that are short in this call.
    """
    sources, arrays = _Sources(program), arrays_in(program.entry.parameters)
    short = {(arrays[at], axis) for at, axis in small if at < len(arrays)}
    sizes: list[_Extent] = []
    inner_bounds: list[_Extent] = []
    for op, is_called_in_loop in _loops_and_allocations(program):
        own = _sizes_of(op)
        if own and (is_called_in_loop or _is_in_user_loop(op) or scf.PLAIN in op.attributes):
            sizes += own
        if isinstance(op, lw.EmptyOp) and _is_small_state(op, sources, short):
            sizes += op.operands
        if _reads_offsets(op):
            sizes.append(op.upper)
        if isinstance(op, scf.ForOp) and (is_called_in_loop or op.is_inside(Loop)):
            inner_bounds.append(op.upper)
    sizing = set(post_order(sizes, sources.of))
    only_bounding = set(post_order(inner_bounds, sources.of)) - sizing
    found: set[tuple[int, int]] = set()
    for number, array in enumerate(arrays):
        rank = memref.type_of(array).rank
        found.update((number, axis) for axis in range(rank) if (array, axis) in sizing)
        if rank > 1 and (array, rank - 1) in only_bounding:
            found.add((number, ROWS))
    return frozenset(found)


def _loops_and_allocations(program: Program) -> Iterator[tuple[Operation, bool]]:
    """Each `scf.for` and `lw.empty`, and whether a loop of the user's calls its function."""
    calls = CallGraph(program.module)
    callees = (each for each in calls.functions if any(map(_is_in_user_loop, calls.calls_to[each])))
    called_in_loops = set(post_order(callees, calls.callees))
    for function in calls.functions:
        for op in function.walk():
            if isinstance(op, scf.ForOp | lw.EmptyOp):
                yield op, function in called_in_loops


def _sizes_of(op: Operation) -> tuple[_Extent, ...]:
    """The sizes of a new array, or the bound of a loop that the user did not write."""
    if isinstance(op, scf.ForOp) and not op.induction_variable.name:
        return (op.upper,)
    return op.operands if isinstance(op, lw.EmptyOp) else ()


def _is_small_state(made: lw.EmptyOp, sources: _Sources, short: set[tuple[Value, int]]) -> bool:
    """Whether it is a small matrix that each iteration of a long loop goes over, as in a filter."""

    def is_short(size: Value) -> bool:
        return not short.isdisjoint(post_order([size], sources.of))

    if len(made.operands) < 2 or not all(map(is_short, made.operands)):
        return False
    nests = ([x for x in user.ancestors() if isinstance(x, Loop)] for user in made.result.users)
    outermost = (nest[-1] for nest in nests if len(nest) > len(made.operands))
    return any(not (isinstance(x, scf.ForOp) and is_short(x.upper)) for x in outermost)


def _reads_offsets(loop: Operation) -> TypeGuard[scf.ForOp]:
    """Whether it runs for each cell of a grid, through a table of ints such as its moves."""
    if not isinstance(loop, scf.ForOp) or sum(isinstance(op, Loop) for op in loop.ancestors()) < 2:
        return False
    ops = list(loop.body.walk())
    loads = (op for op in ops if isinstance(op, memref.LoadOp) and op.indices)
    return not any(isinstance(op, Loop) for op in ops) and any(
        isinstance(op.result.type, IntegerType)
        and not loop.defines(op.array)
        and unwrapped(op.indices[0]) is loop.induction_variable
        and all(_is_constant(index) for index in op.indices[1:])
        for op in loads
    )


def _is_constant(index: Value) -> bool:
    return arith.integer_of(unwrapped(index)) is not None


def _is_in_user_loop(op: Operation) -> bool:
    """Whether it is in a loop of the user's, and not just in that of an array expression."""
    ours = [each for each in op.ancestors() if lw.LIBRARY in each.attributes]
    loops = (each for each in op.ancestors() if isinstance(each, Loop) and each not in ours)
    return all(isinstance(each, Loop) for each in ours) and any(not _sizes_of(e) for e in loops)


class _Sources:
    """Traces an extent back to the extents from which it is computed."""

    def __init__(self, program: Program) -> None:
        self._module = program.module

    @cached_property
    def _direct(self) -> dict[Value, list[Value]]:
        direct, functions = Inputs(self._module).direct, self._module.functions()
        for op in (each for each in self._module.walk() if isinstance(each, RequestOp)):
            for parameter, value in zip(
                functions[op.function].parameters, op.arguments, strict=False
            ):
                direct[parameter].append(value)
        return direct

    def of(self, extent: _Extent) -> list[_Extent]:
        if isinstance(extent, tuple):
            array, axis = extent
            if isinstance(op := array.op, lw.EmptyOp | lw.ViewOp | lw.RestrideOp):
                return [op.operands[axis] if isinstance(op, lw.EmptyOp) else op.sizes[axis]]
            is_copy = isinstance(op, memref.CastOp) or _is_merged(array)
            return [(each, axis) for each in self._direct[array]] if is_copy else []
        op = extent.op
        if isinstance(op, memref.DimOp):
            return [(op.operands[0], arith.integer_of(op.operands[1]) or 0)]
        if isinstance(op, arith.SelectOp):
            return [*op.operands[2 if op.is_rare else 1 :]]
        if isinstance(op, arith.BinaryOp | lw.CheckedOp | lw.RangeLengthOp):
            return [*op.operands]
        owner = extent.owner if op else extent.block.parent_op
        is_counter = isinstance(owner, Loop) and owner.induction_variable is extent
        return [*self._direct[extent]] if _is_merged(extent) and not is_counter else []


def _is_merged(value: Value) -> bool:
    """Whether it is a block argument, or the result of a branch, a loop or a call."""
    op = value.op
    return op is None or bool(op.regions) or isinstance(op, Call)
