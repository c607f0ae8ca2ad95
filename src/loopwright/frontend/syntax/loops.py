"""`for` and `while`. A body is translated again until the types of its variables are settled."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopwright.frontend.syntax.variables import assigned_in, contains
from loopwright.frontend.types import forms
from loopwright.frontend.types.emitter import Diverges
from loopwright.frontend.types.iteration import Steps, steps_of
from loopwright.frontend.types.merging import State, choose
from loopwright.frontend.types.values import FALSE, TRUE, UNBOUND, Item, Scalar, Union
from loopwright.ir.attributes import UNIT
from loopwright.ir.core import Block, Region, Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.arith import constant_of
from loopwright.ir.types import INDEX, Type

if TYPE_CHECKING:
    from loopwright.frontend.syntax.statements import Body

BROKE, CONTINUED, RETURNED, RESULT = "$broke", "$continued", "$returned", "$result"
#: How often the types of a loop's variables may change before they must have settled.
_MOST_ROUNDS = 24


def for_loop(t: Body, node: ast.For) -> None:
    iterable = t.b.force(t.value(node.iter))
    t.locate(node)
    _over(t, node, iterable)
    _finish(t, node)


def _over(t: Body, node: ast.For, iterable: Item) -> None:
    if isinstance(iterable, Union):
        first, *others = iterable.members
        rest = Union(tuple(others), iterable.tests[1:]) if others[1:] else others[0]
        sides = (lambda: _afresh(t, node, first)), (lambda: _afresh(t, node, rest))
        t.fork(iterable.tests[0], *sides, t.liveness.at_head[node])
        return
    steps = steps_of(t.b, iterable)
    if isinstance(steps, Steps):
        _counted(t, node, steps)
        return
    for item in steps:

        def iteration(item: Item = item) -> None:
            t.frame.variables |= {BROKE: FALSE, RETURNED: FALSE}
            t.loop_forms = {}
            _iterate(t, node, item)

        t.fork(t.flag(BROKE, RETURNED), lambda: None, iteration, t.liveness.at_head[node])


def _afresh(t: Body, node: ast.For, iterable: Item) -> None:
    t.loop_forms = {}
    _over(t, node, iterable)


def _iterate(t: Body, node: ast.For | ast.While, item: Item | None = None) -> None:
    if isinstance(node, ast.For) and item is not None:
        t.assign(node.target, item)
    t.block(node.body)
    t.frame.variables[CONTINUED] = FALSE


def _finish(t: Body, node: ast.For | ast.While) -> None:
    if node.orelse:
        # A `break` in the `else` belongs to the loop around this one.
        def broke() -> None:
            t.frame.variables[BROKE] = FALSE

        def ended() -> None:
            broke()
            t.block(node.orelse)

        t.fork(t.flag(BROKE), broke, ended, t.liveness.after[node])
    else:
        t.frame.variables[BROKE] = FALSE


@dataclass
class _Settled:
    """A body without its terminator, and the values with which it starts and ends."""

    block: Block
    layout: dict[str, forms.Form]
    inits: list[Value]
    yielded: list[Value]


def _settle(
    t: Body,
    node: ast.For | ast.While,
    leading: list[Type],
    build: Callable[[Block], None],
    own: str,
) -> _Settled:
    """`leading` are the types of arguments before the variables. `own` is not carried."""
    b, entry = t.b, t.frame.variables
    changed = assigned_in([*node.body, *([node.target] if isinstance(node, ast.For) else [])])
    live = [name for name in changed if name in t.liveness.at_head[node] and name != own]
    names = [*live, BROKE, RETURNED, RESULT]
    layout = _joined(t.loop_forms.get(node, {}), entry, names)
    for _ in range(_MOST_ROUNDS):
        with b.aside() as block:
            types = [type_ for form in layout.values() for type_ in forms.slot_types(form)]
            arguments = [block.add_argument(type_) for type_ in (*leading, *types)]
            start = t.unpack(layout, arguments[len(leading) :])
            t.frame.variables = entry | start | {BROKE: FALSE, RETURNED: FALSE}
            try:
                build(block)
                end = t.frame.variables
            except Diverges:
                end = {}
            grown = _joined(layout, end, names)
            if grown == layout:
                yielded = forms.filled_state(b, end, layout)
                break
        for op in block:
            op.erase()
        layout = grown
    else:
        b.refuse("A variable gets another type in every iteration", "keep its tuples one length")
    t.loop_forms[node] = layout
    t.frame.variables = {name: item for name, item in entry.items() if name not in changed}
    return _Settled(block, layout, forms.filled_state(b, entry, layout), yielded)


def _joined(layout: dict[str, forms.Form], state: State, names: list[str]) -> dict[str, forms.Form]:
    joined = dict(layout)
    for name in filter(state.__contains__, names):
        form = forms.form_of(state[name])
        joined[name] = forms.join(joined.get(name, form), form)
    return joined


def _counted(t: Body, node: ast.For, steps: Steps) -> None:
    b, target = t.b, node.target
    stops = contains(node.body, ast.Break) or contains(node.body, ast.Return)
    # The last value of a plain counter is worked out after the loop, so that nothing carries it.
    is_counter = isinstance(target, ast.Name) and steps.is_range and not stops
    own = ast.unparse(target) if is_counter else ""
    own = "" if own in assigned_in(node.body) else own
    before = t.frame.variables.get(own, UNBOUND)

    def build(block: Block) -> None:
        index = block.arguments[0]
        _iterate(t, node, steps.item(index))
        if t.frame.is_users:
            index.name = index.name or next(iter(assigned_in([target])), None)

    body = _settle(t, node, [INDEX], build, own)
    if stops:
        results = _stopping_early(t, body, steps)
    else:
        with b.inside(body.block):
            b.yield_(body.yielded)
        operands = steps.lower, steps.upper, b.constant(1), *body.inits
        types = [value.type for value in body.inits]
        results = b.insert(scf.ForOp(operands, types, regions=[Region([body.block])])).results
    t.frame.variables |= t.unpack(body.layout, results)
    if own in t.liveness.at_head[node]:
        ran = b.compare("slt", steps.lower, steps.upper)
        t.bind(own, choose(b, ran, lambda: steps.item(b.sub(steps.upper, 1)), lambda: before))


def _stopping_early(t: Body, body: _Settled, steps: Steps) -> list[Value]:
    b = t.b

    def goes_on(carried: list[Value]) -> Value:
        state = forms.unpack_state({f"${k}": v for k, v in body.layout.items()}, carried[1:])
        flags = [state[f"${name}"] for name in (BROKE, RETURNED)]
        stopped = b.either(*(b.single(flag) for flag in flags if isinstance(flag, Scalar)))
        return b.both(b.compare("slt", carried[0], steps.upper), b.invert(stopped))

    with b.inside(body.block):
        b.yield_([b.add(body.block.arguments[0], 1), *body.yielded])
    loop = _while(t, [steps.lower, *body.inits], goes_on, body.block)
    loop.attributes[scf.FINITE] = UNIT
    return loop.results[1:]


def _while(
    t: Body, inits: list[Value], test: Callable[[list[Value]], Value], body: Block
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


def while_loop(t: Body, node: ast.While) -> None:
    b = t.b
    if contains([node.test], ast.NamedExpr):
        b.refuse("`:=` in the test of a `while`", "write `while True:`, assign, and `break`")
    with b.aside() as trial:
        try:
            first = constant_of(t.condition(node.test))
        except Diverges:
            first = None
    for op in trial:
        op.erase()
    if first == 0:
        t.condition(node.test)
        _finish(t, node)
        return

    body = _settle(t, node, [], lambda _: _iterate(t, node), "")
    outside = t.frame.variables

    def goes_on(carried: list[Value]) -> Value:
        t.frame.variables = outside | t.unpack(body.layout, carried)
        tested = choose(
            b,
            t.flag(BROKE, RETURNED),
            lambda: FALSE,
            lambda: Scalar.of(bool, t.condition(node.test)),
        )
        assert isinstance(tested, Scalar)
        return b.single(tested)

    with b.inside(body.block):
        b.yield_(body.yielded)
    loop = _while(t, body.inits, goes_on, body.block)
    t.frame.variables = outside | t.unpack(body.layout, loop.results)
    if isinstance(node.test, ast.Constant) and not contains(node.body, ast.Break):
        if RESULT not in body.layout:
            raise Diverges
        t.frame.variables[RETURNED] = TRUE
    _finish(t, node)
