"""The variables that a loop carries, and the `scf` loops that carry them.

A body is translated again until the types of its variables are settled.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from loopwright.frontend.syntax.blocks import BROKE, RESULT, RETURNED, Blocks
from loopwright.frontend.syntax.variables import assigned_in
from loopwright.frontend.types import states
from loopwright.frontend.types.emitter import Diverges
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import Steps, type_of
from loopwright.frontend.types.states import Layout, State
from loopwright.frontend.types.unions import join
from loopwright.frontend.types.values import FALSE, Scalar
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.arith import NO_SIGNED_WRAP
from loopwright.ir.types import INDEX, Type
from loopwright.stdlib.intrinsics import TRUSTED

#: How often the types of a loop's variables may change before they must have settled.
_MOST_ROUNDS = 24


@dataclass
class Settled:
    """A body without its terminator, and the values with which it starts and ends."""

    block: Block
    layout: Layout
    inits: list[Value]
    yielded: list[Value]


def settle(
    t: Blocks,
    node: ast.For | ast.While,
    leading: list[Type],
    build: Callable[[Block], None],
    key: object,
    own: str = "",
    hidden: Sequence[str] = (),
) -> Settled:
    """`leading` are the types of arguments before the variables. `own` is not carried.

    `hidden` variables are, and `key` tells the statement's loops apart.
    """
    b, entry = t.b, t.frame.variables
    changed = assigned_in([*node.body, *([node.target] if isinstance(node, ast.For) else [])])
    live = [name for name in changed if name in t.liveness.at_head[node] and name != own]
    names = [*live, *hidden, BROKE, RETURNED, RESULT]
    layout = _joined(t.loop_layouts.get((node, key), {}), entry, names)
    for _ in range(_MOST_ROUNDS):
        with b.aside() as block:
            arguments = [block.add_argument(each) for each in (*leading, *states.slots_of(layout))]
            start = t.unpack(layout, arguments[len(leading) :])
            t.frame.variables = entry | start | {BROKE: FALSE, RETURNED: FALSE}
            try:
                build(block)
                end = t.frame.variables
            except Diverges:
                end = {}
            grown = _joined(layout, end, names)
            if grown == layout:
                yielded = states.pack(b, end, layout)
                break
        for op in block:
            op.erase()
        layout = grown
    else:
        b.refuse("A variable gets another type in every iteration", "keep its tuples one length")
    t.loop_layouts[node, key] = layout
    t.frame.variables = {name: item for name, item in entry.items() if name not in changed}
    return Settled(block, layout, states.pack(b, entry, layout), yielded)


def _joined(layout: Layout, state: State, names: list[str]) -> Layout:
    joined = dict(layout)
    for name in filter(state.__contains__, names):
        type_ = type_of(state[name])
        joined[name] = join(joined.get(name, type_), type_)
    return joined


def to_the_end(t: Blocks, body: Settled, steps: Steps) -> list[Value]:
    b = t.b
    with b.inside(body.block):
        b.yield_(body.yielded)
    operands = steps.lower, steps.upper, b.constant(1), *body.inits
    types = [value.type for value in body.inits]
    return b.insert(scf.ForOp(operands, types, regions=[Region([body.block])])).results


def stopping_early(t: Blocks, body: Settled, steps: Steps) -> list[Value]:
    b = t.b

    def goes_on(carried: list[Value]) -> Value:
        state = states.unpack({f"${k}": v for k, v in body.layout.items()}, carried[1:])
        flags = [state[f"${name}"] for name in (BROKE, RETURNED)]
        stopped = b.either(*(b.single(flag) for flag in flags if isinstance(flag, Scalar)))
        return b.both(b.compare("slt", carried[0], steps.upper), b.invert(stopped))

    with b.inside(body.block):
        operands = body.block.arguments[0], b.constant(1)
        following = b.value("arith.addi", operands, INDEX, {"overflowFlags": NO_SIGNED_WRAP})
        b.yield_([following, *body.yielded])
    loop = _while(t, [steps.lower, *body.inits], goes_on, body.block)
    loop.attributes[scf.FINITE] = UNIT
    return loop.results[1:]


def _while(
    t: Blocks, inits: list[Value], test: Callable[[list[Value]], Value], body: Block
) -> scf.WhileOp:
    b, types = t.b, [value.type for value in inits]
    with b.aside() as before:
        carried = [before.add_argument(type_) for type_ in types]
        for value, inside in zip(carried, body.arguments, strict=True):
            value.name = inside.name
        try:
            goes_on = test(carried)
        except Diverges:
            goes_on = b.boolean(False)
        b.insert(scf.ConditionOp((goes_on, *carried)))
    return b.insert(scf.WhileOp(inits, types, regions=[Region([before]), Region([body])]))


def repeat(t: Blocks, body: Settled, test: Callable[[], Value]) -> None:
    """Run `body` while `test` holds of the variables, and no jump has left the loop."""
    b, outside = t.b, t.frame.variables

    def goes_on(carried: list[Value]) -> Value:
        t.frame.variables = outside | t.unpack(body.layout, carried)
        tested = choose(b, t.flag(BROKE, RETURNED), lambda: FALSE, lambda: Scalar.of(bool, test()))
        assert isinstance(tested, Scalar)
        return b.single(tested)

    with b.inside(body.block):
        b.yield_(body.yielded)
    loop = _while(t, body.inits, goes_on, body.block)
    if t.frame.function in TRUSTED:
        loop.attributes[scf.FINITE] = UNIT
    t.frame.variables = outside | t.unpack(body.layout, loop.results)
