"""Branches whose two sides may give values of different types."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from loopwright.frontend.types import states
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.protocol import Keywords, type_of
from loopwright.frontend.types.states import Layout, State
from loopwright.frontend.types.unions import join
from loopwright.frontend.types.values import Item, Union, is_number
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import PURE, Block, Region, Value
from loopwright.ir.dialects import lw, scf
from loopwright.ir.dialects.arith import constant_of
from loopwright.ir.types import is_managed


def branch(
    b: Emitter,
    condition: Value,
    then: Callable[[], State],
    otherwise: Callable[[], State],
    entry: Mapping[str, Item],
    *,
    flatten: bool = False,
    unlikely: bool = False,
) -> State:
    """The state after either side. `entry` holds values that exist before both.

    With `flatten`, sides that only compute and check both run, and selects pick the results.
    """
    if (known := constant_of(condition)) is not None:
        return then() if known else otherwise()
    (first, if_true), (second, if_false) = _side(b, then), _side(b, otherwise)
    blocks = first, second
    if if_true is None or if_false is None:
        failing = 0 if if_true is None else 1
        reached = b.invert(condition) if failing else condition
        if not _flattened(b, [blocks[failing]], [reached]):
            _insert_if(b, reached, [blocks[failing], Block()], [[], []], unlikely=True)
        b.splice(blocks[1 - failing])
        if (survivor := if_true if failing else if_false) is None:
            raise Diverges
        return survivor

    ends = if_true, if_false
    merged: State = {}
    layout: Layout = {}
    for name in if_true | if_false:
        items = [state[name] for state in ends if name in state]
        if all(item is entry.get(name) for item in items):
            merged[name] = items[0]
        else:
            layout[name] = reduce(join, map(type_of, items))
    slots = []
    for block, state in zip(blocks, ends, strict=True):
        with b.inside(block):
            slots.append(states.pack(b, state, layout))
    numbers = not any(is_managed(value.type) for value in slots[0])
    if flatten and numbers and _flattened(b, blocks, [condition, b.invert(condition)]):
        results = [b.choose(condition, *pair) for pair in zip(*slots, strict=True)]
    else:
        results = _insert_if(b, condition, blocks, slots, unlikely)
    return merged | states.unpack(layout, results)


def choose(
    b: Emitter,
    condition: Value,
    then: Callable[[], Item],
    otherwise: Callable[[], Item],
    *,
    flatten: bool = True,
) -> Item:
    """`then() if condition else otherwise()`."""
    if (known := constant_of(condition)) is not None:
        return then() if known else otherwise()
    sides = (lambda: {"": b.force(then())}), (lambda: {"": b.force(otherwise())})
    return branch(b, condition, *sides, {}, flatten=flatten)[""]


def dispatch(b: Emitter, function: Callable[..., Item], *items: Item) -> Item:
    """`function(*items)`, for whichever member each `Union` among them is at run time."""
    at = next((at for at, item in enumerate(items) if isinstance(item, Union)), None)
    if at is None:
        return function(*items)
    mixed = items[at]
    assert isinstance(mixed, Union)

    def starting_at(member: int) -> Item:
        def this() -> Item:
            chosen = [mixed.members[member] if item is mixed else item for item in items]
            return dispatch(b, function, *chosen)

        if member == len(mixed.tests):
            return this()
        return choose(b, mixed.tests[member], this, lambda: starting_at(member + 1))

    return starting_at(0)


def dispatch_unless_number(b: Emitter, function: Callable[[Item], Item], item: Item) -> Item:
    """As `dispatch`, but a union of numbers is passed whole, so that its code is built once."""
    return function(item) if is_number(item) else dispatch(b, function, item)


def dispatch_call(
    b: Emitter,
    function: Callable[[Sequence[Item], Keywords], Item],
    arguments: Sequence[Item],
    keywords: Keywords,
) -> Item:
    """As `dispatch`, for the arguments of a call."""

    def one(*items: Item) -> Item:
        count = len(arguments)
        return function(items[:count], dict(zip(keywords, items[count:], strict=True)))

    return dispatch(b, one, *arguments, *keywords.values())


def pick(b: Emitter, items: Sequence[Item], position: Value, start: int = 0) -> Item:
    """`items[position - start]`, which is in range."""
    if not items:
        b.fail("IndexError", "index out of range")
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return choose(
        b,
        b.compare("slt", position, start + half),
        lambda: pick(b, items[:half], position, start),
        lambda: pick(b, items[half:], position, start + half),
    )


def _side(b: Emitter, build: Callable[[], State]) -> tuple[Block, State | None]:
    with b.aside() as block:
        try:
            return block, build()
        except Diverges:
            return block, None


def _flattened(b: Emitter, blocks: Sequence[Block], conditions: Sequence[Value]) -> bool:
    """If-convert blocks that hold only pure operations and checks. Returns whether it did."""
    ops = [op for block in blocks for op in block]
    if any(op.regions or not (op.effects() is PURE or isinstance(op, lw.CheckOp)) for op in ops):
        return False
    for block, condition in zip(blocks, conditions, strict=True):
        for op in block:
            if isinstance(op, lw.CheckOp):
                op.set_operand(0, b.either(op.condition, b.invert(condition)))
            b.block.insert(op.detach(), b.anchor)
    return True


def _insert_if(
    b: Emitter,
    condition: Value,
    blocks: Sequence[Block],
    slots: Sequence[Sequence[Value]],
    unlikely: bool,
) -> list[Value]:
    for block, values in zip(blocks, slots, strict=True):
        Builder(block, location=b.location).yield_(values)
    types, regions = [value.type for value in slots[0]], [Region([block]) for block in blocks]
    attributes = {scf.UNLIKELY: UNIT} if unlikely else {}
    return b.insert(scf.IfOp([condition], types, attributes, regions=regions)).results
