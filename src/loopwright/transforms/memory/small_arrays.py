"""Keeps small arrays off the heap: in scalars (scalar replacement of aggregates), or on the stack.

    d = empty(2); d[0] = x; d[1] = y
    r = d[0] * d[0] + d[1] * d[1]          ->    r = x * x + y * y

One that branches and loops hand on is handed on element by element, if it never changes afterwards.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopwright.analysis.aliases import forwarded_arrays
from loopwright.analysis.context import PassContext
from loopwright.analysis.orders import post_order
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.dialects import c_loops, lw, memref, scf
from loopwright.ir.dialects.arith import integer_of
from loopwright.ir.dialects.builtin import ModuleOp
from loopwright.ir.interfaces import Access, ControlFlow, Return, View
from loopwright.ir.types import byte_size
from loopwright.transforms.memory.mem2reg import on_stack, promote_to_registers
from loopwright.transforms.rewriting import after_definition, defining_op, with_views
from loopwright.transforms.scalar.dce import eliminate_dead_code

#: The most elements that one array may become as scalars, and the most bytes on the stack.
_MOST_ELEMENTS, _STACK_BYTES = 36, 2048
_LAYOUT_QUERIES = (memref.DimOp, lw.StrideOp, lw.WritableOp, lw.OverlapOp, lw.SelfOverlapOp)
_STRUCTURED = (scf.ForOp, scf.WhileOp, scf.IfOp, scf.YieldOp, scf.ConditionOp)

_Shape = tuple[int, ...]


def small_shape(array: Value) -> _Shape | None:
    """Its sizes, if it is a new array that could become scalars."""
    shape = _fixed_shape(array)
    return shape if shape is not None and math.prod(shape) <= _MOST_ELEMENTS else None


def _fixed_shape(array: Value) -> _Shape | None:
    if not isinstance(op := array.op, lw.EmptyOp):
        return None
    sizes = tuple(integer_of(size) or 0 for size in op.operands)
    return sizes if all(size > 0 for size in sizes) else None


def _new_arrays(module: ModuleOp) -> list[Value]:
    return [op.result for op in module.walk() if isinstance(op, lw.EmptyOp)]


def replace_by_scalars(module: ModuleOp, context: PassContext) -> None:
    if all(small_shape(array) is None for array in _new_arrays(module)):
        return
    if webs := list(_unchanging_webs(module)):
        for web in webs:
            _forward_elements(web)
        eliminate_dead_code(module, context)
    for array in _new_arrays(module):
        shape = small_shape(array)
        if shape is not None and all(_is_fixed(user, shape) for user in array.users):
            if array.name and array.op:
                context.applied(array.op.location, f"`{array.name}` is kept in registers")
            _split(array)
    promote_to_registers(module, context)
    eliminate_dead_code(module, context)


def _is_fixed(op: Operation, shape: _Shape) -> bool:
    """Whether it loads or stores an element that is known when compiling."""
    if not isinstance(op, memref.LoadOp | memref.StoreOp):
        return False
    return all(integer_of(at) in range(size) for at, size in zip(op.indices, shape, strict=True))


def _split(array: Value) -> None:
    assert array.op is not None
    b, cells = Builder.before(array.op), dict[tuple[int | None, ...], Value]()
    for user in list(array.users):
        assert isinstance(user, Access)
        place = tuple(map(integer_of, user.indices))
        if place not in cells:
            cells[place] = on_stack(b, memref.type_of(array).element)
            cells[place].name = array.name
        user.set_operands((*user.operands[: -1 - len(place)], cells[place]))
    array.op.erase()


def _unchanging_webs(module: ModuleOp) -> Iterator[list[Value]]:
    """The webs of arrays that control flow merges, where scalars can stand for them.

    All of a web are small, have one shape and order, and are filled before they are forwarded.
    """
    neighbours: dict[Value, list[Value]] = defaultdict(list)
    for op in module.walk():
        for source, receiver in forwarded_arrays(op) if isinstance(op, ControlFlow) else ():
            neighbours[source].append(receiver)
            neighbours[receiver].append(source)
    seen: set[Value] = set()
    for array in list(neighbours):
        if array not in seen:
            seen.update(web := post_order([array], neighbours.__getitem__))
            if _is_alike(web) and all(map(_is_filled_before_merging, web)):
                returns = (use for each in web for use in each.uses() if isinstance(use[0], Return))
                if len(list(returns)) <= 1:
                    yield web


def _is_merged(array: Value) -> bool:
    return isinstance(defining_op(array), _STRUCTURED)


def _is_alike(web: Sequence[Value]) -> bool:
    made = [array for array in web if not _is_merged(array)]
    forms = {(small_shape(each), each.op and each.op.attributes.get("order")) for each in made}
    return len(forms) == 1 and small_shape(made[0]) is not None


def _is_filled_before_merging(array: Value) -> bool:
    """Whether all stores to the array come before control flow forwards it."""
    stores = [user for user in array.users if isinstance(user, memref.StoreOp)]
    handing = [user for user in array.users if isinstance(user, _STRUCTURED)]
    allowed = (memref.LoadOp, memref.StoreOp, memref.DimOp, Return, *_STRUCTURED)
    if not all(isinstance(user, allowed) for user in array.users):
        return False
    if not stores or _is_merged(array):
        return not stores
    order = {op: at for at, op in enumerate(array.block)}

    def position(user: Operation) -> int:
        return next(order[op] for op in (user, *user.ancestors()) if op in order)

    return max(map(position, stores)) < min(map(position, handing))


def _forward_elements(web: Sequence[Value]) -> None:
    """Forward the elements in place of the arrays, and rebuild a copy at each receiver."""
    model = next(array for array in web if not _is_merged(array))
    shape, element = small_shape(model), memref.type_of(model).element
    assert shape is not None and isinstance(model.op, lw.EmptyOp)
    places, members = list(itertools.product(*map(range, shape))), set(web)
    forwarding = (user for array in web for user in array.users if isinstance(user, _STRUCTURED))
    for op in dict.fromkeys(forwarding):
        b, arrays = Builder.before(op), [each for each in op.operands if each in members]
        loads = [b.load(each, [*map(b.constant, at)]) for each in arrays for at in places]
        op.set_operands((*op.operands, *loads))
    for array in sorted(filter(_is_merged, web), key=lambda array: array.index):
        b, owner = after_definition(array), array.owner
        add = owner.add_argument if isinstance(owner, Block) else owner.add_result
        values = [add(element) for _ in places]
        copy = b.empty([*map(b.constant, shape)], element, model.op.order)
        for value, at in zip(values, places, strict=True):
            b.store(value, copy, [*map(b.constant, at)])
            value.name = copy.name = array.name
        for user, position in array.uses():
            if not isinstance(user, _STRUCTURED):
                user.set_operand(position, copy)


def move_to_stack(module: ModuleOp, context: PassContext) -> None:
    for array in _new_arrays(module):
        shape, element, op = _fixed_shape(array), memref.type_of(array).element, array.op
        assert isinstance(op, lw.EmptyOp)
        fits = shape and math.prod(shape) * byte_size(element) <= _STACK_BYTES
        if shape and fits and list(op.order) == sorted(op.order) and not _escapes(array):
            b = Builder.before(op)
            room = on_stack(b, element, shape)
            room.name = array.name
            op.replace_with([b.value("memref.cast", [room], array.type)])


def _escapes(array: Value) -> bool:
    non_capturing = (Access, View, c_loops.ArrayLoopOp, *_LAYOUT_QUERIES)
    users = (user for each in with_views(array) for user in each.users)
    return not all(isinstance(user, non_capturing) for user in users)
