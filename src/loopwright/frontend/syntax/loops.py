"""`for` and `while`: the loop that each kind of iterable becomes, and what follows its end."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from loopwright.frontend.syntax.assignments import Assignments
from loopwright.frontend.syntax.blocks import BROKE, CONTINUED, RESULT, RETURNED, Blocks
from loopwright.frontend.syntax.carrying import repeat, settle, stopping_early, to_the_end
from loopwright.frontend.syntax.closures import Closure, GeneratorExpression
from loopwright.frontend.syntax.frames import Frame
from loopwright.frontend.syntax.narrowing import may_be_none, without_none
from loopwright.frontend.syntax.variables import (
    assigned_in,
    breaks_of,
    contains,
    has_finally,
    only_counts,
    read_from_inside,
)
from loopwright.frontend.types import iteration, operations, states
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.iteration import iterate
from loopwright.frontend.types.merging import choose, dispatch
from loopwright.frontend.types.protocol import Cursor, Nest, Pull, Steps, type_of
from loopwright.frontend.types.states import State
from loopwright.frontend.types.values import (
    FALSE,
    NONE,
    TRUE,
    UNBOUND,
    Constant,
    Item,
    Scalar,
    Tuple,
    Union,
    is_none,
    members_of,
)
from loopwright.ir.core import Block, Value
from loopwright.ir.dialects.arith import constant_of
from loopwright.ir.types import INDEX

_SMALL = 2**31
#: With the number of such loops around it, the hidden variable of a loop that is not counted.
_CURSOR = "$cursor "
#: How those begin that say where a loop with a `yield` is.
PLACE = "$place"


@dataclass(frozen=True)
class _Loop:
    """One loop of the statement `node`, which has one for each clause or axis that it runs over.

    `body` takes each item, which the user calls `name`.
    """

    node: ast.For
    body: Callable[[Item], None]
    name: str | None
    clauses: tuple[ast.comprehension | int, ...] = ()


def _loop_of(t: Blocks, node: ast.For) -> _Loop:
    def body(item: Item) -> None:
        t.assign(node.target, item)
        _iterate(t, node)

    return _Loop(node, body, _name_of(node.target, t.frame.is_users))


def for_loop(t: Blocks, node: ast.For) -> None:
    iterable = t.b.force(t.value(node.iter))
    t.locate(node)
    if contains(node.body, ast.Yield):
        _start_pausing(t, node, iterable)
    else:
        _over(t, _loop_of(t, node), iterable)
    _finish(t, node)


def _places(node: ast.For) -> tuple[str, str]:
    """The hidden variables for the iterable of a loop that may pause, and for the state of that."""
    at = f"{node.lineno}:{node.col_offset}:{node.target.col_offset}:{node.target.lineno}"
    return f"{PLACE} iterable {at}", f"{PLACE} state {at}"


def _start_pausing(t: Blocks, node: ast.For, iterable: Item) -> None:
    b, (kept, state) = t.b, _places(node)
    source = iteration.source(b, iterable)
    if not (
        source is iterable and isinstance(node.iter, ast.Name) and node.iter.id in t.frame.fixed
    ):
        if isinstance(source, Union):
            source = operations.call(b, Constant(iter), [source], {})
        t.frame.variables[kept] = source = operations.keep(b, source)
    t.frame.variables[state] = _general(b, _stepwise(b, source).start)
    _go_on(t, node)


def _stepwise(b: Emitter, source: Item) -> Cursor | Pull:
    if isinstance(source, Union):
        return Pull(NONE, lambda _: dispatch(b, partial(b.unit.resume, b), source))
    found = iterate(b, source)
    return found if isinstance(found, Pull) else iteration.as_cursor(b, found)


def _go_on(t: Blocks, node: ast.For) -> None:
    kept, state = _places(node)
    source = t.frame.variables.get(kept) or t.value(node.iter)
    _open_ended(t, _loop_of(t, node), _stepwise(t.b, source), state)
    t.frame.variables.pop(kept, None)


def resume(t: Blocks, node: ast.For | ast.While) -> None:
    """The rest of the iteration in which a generator paused, and then the rest of the loop."""

    def stopped() -> None:
        t.frame.variables[BROKE] = FALSE

    def goes_on() -> None:
        t.frame.variables |= {BROKE: FALSE, RETURNED: FALSE}
        t.locate(node)
        if isinstance(node, ast.While):
            while_loop(t, node)
        else:
            _go_on(t, node)
            _finish(t, node)

    _iterate(t, node)
    t.fork(t.flag(BROKE, RETURNED), stopped, goes_on, t.liveness.after[node])
    for name in _places(node) if isinstance(node, ast.For) else ():
        t.frame.variables.pop(name, None)


def _name_of(target: ast.expr, is_users: bool) -> str | None:
    return next(iter(assigned_in([target])), None) if is_users else None


def _over(t: Blocks, loop: _Loop, iterable: Item) -> None:
    live = t.liveness.at_head[loop.node]
    if isinstance(iterable, Union):
        first, *others = iterable.members
        rest = Union(tuple(others), iterable.tests[1:]) if others[1:] else others[0]
        then, otherwise = (partial(_afresh, t, loop, member) for member in (first, rest))
        t.fork(iterable.tests[0], then, otherwise, live)
    elif isinstance(iterable, GeneratorExpression):
        _generated(t, loop, iterable, 0, iterable.items[0], {})
    elif isinstance(form := iterate(t.b, iterable), Steps):
        _counted(t, loop, form)
    elif isinstance(form, Nest):
        _nested(t, loop, form, [])
    elif isinstance(form, Cursor | Pull):
        _open_ended(t, loop, form)
    elif steps := _as_range(t.b, loop, form):
        _counted(t, loop, steps)
    else:
        for item in form:
            t.fork(t.flag(BROKE, RETURNED), lambda: None, partial(_unrolled, t, loop, item), live)


def _as_range(b: Emitter, loop: _Loop, items: Sequence[Item]) -> Steps | None:
    """A loop over `(-1, 0, 1)` that holds others is not written out, if it only does arithmetic."""
    target, body = loop.node.target, loop.node.body
    numbers = [x.constant for x in items if isinstance(x, Scalar) and x.kind is int]
    first = numbers[0] if len(numbers) == len(items) > 1 else None
    if not (isinstance(first, int) and abs(first) < _SMALL and isinstance(target, ast.Name)):
        return None
    if loop.clauses or not b.unit.may_roll or numbers != [*range(first, first + len(items))]:
        return None
    if not (contains(body, ast.For | ast.While) and only_counts(body, target.id)):
        return None
    b.unit.has_rolled = True
    return Steps(b.constant(first), b.constant(first + len(items)), partial(Scalar.of, int), True)


def _nested(t: Blocks, loop: _Loop, nest: Nest, outer: list[Value]) -> None:
    def body(index: Item) -> None:
        _nested(t, loop, nest, [*outer, *index.machine_values()])

    if len(outer) == len(nest.sizes):
        loop.body(nest.item(outer))
        return
    steps = Steps(t.b.constant(0), nest.sizes[len(outer)], partial(Scalar.of, int))
    _counted(t, _Loop(loop.node, body, loop.name, (*loop.clauses, len(outer))), steps)


def _afresh(t: Blocks, loop: _Loop, iterable: Item) -> None:
    t.loop_layouts = {}
    _over(t, loop, iterable)


def _unrolled(t: Blocks, loop: _Loop, item: Item) -> None:
    t.frame.variables |= {BROKE: FALSE, RETURNED: FALSE}
    t.loop_layouts = {}
    loop.body(item)


def _generated(
    t: Blocks, loop: _Loop, generator: GeneratorExpression, at: int, iterable: Item, bound: State
) -> None:
    """Run the generator's clauses from number `at` on. `bound` holds the earlier ones' targets."""
    node, function = generator.label, generator.items[1]
    assert isinstance(function, Closure)
    code = function.label
    clause = node.generators[at]
    unbound = dict.fromkeys(assigned_in(each.target for each in node.generators), UNBOUND)

    def body(item: Item) -> None:
        variables = function.variables | unbound | bound
        frame = Frame(
            code.definition, code.function, code.path, variables, code.frame, code.captured
        )
        scope = Assignments(t.b, frame)
        scope.assign(clause.target, item)
        filtered(scope, clause.ifs)

    def filtered(scope: Assignments, tests: list[ast.expr]) -> None:
        if tests:
            holds, live = scope.condition(tests[0]), t.liveness.at_head[loop.node]
            t.fork(holds, lambda: filtered(scope, tests[1:]), lambda: None, live)
        elif at + 1 < len(node.generators):
            inner = t.b.force(scope.value(node.generators[at + 1].iter))
            _generated(t, loop, generator, at + 1, inner, scope.frame.variables)
        elif isinstance(node, ast.DictComp):
            loop.body(t.b.force(Tuple(tuple(scope.values([node.key, node.value])))))
        else:
            loop.body(t.b.force(scope.value(node.elt)))

    name = _name_of(clause.target, code.path is not None)
    _over(t, _Loop(loop.node, body, name, (*loop.clauses, clause)), iterable)


def _iterate(t: Blocks, node: ast.For | ast.While) -> None:
    t.block(node.body)
    t.frame.variables[CONTINUED] = FALSE


def _finish(t: Blocks, node: ast.For | ast.While) -> None:
    at_break = set[str]().union(*(t.none_at[each] for each in breaks_of(node)))
    at_end = _none_at_end(t, node)

    def ended() -> None:
        # A `break` in the `else` belongs to the loop around this one.
        _leave_loop(t, node, at_end)
        t.block(node.orelse)

    if node.orelse:
        broke = partial(_leave_loop, t, node, at_break)
        t.fork(t.flag(BROKE), broke, ended, t.liveness.after[node])
    else:
        _leave_loop(t, node, at_break | at_end)


def _none_at_end(t: Blocks, node: ast.For | ast.While) -> set[str]:
    """The variables that may be `None` if the loop ends without a jump."""
    entry = t.frame.variables
    if isinstance(node, ast.For):
        return may_be_none(entry)
    if isinstance(node.test, ast.Constant) and node.test.value:
        return set()
    t.frame.variables = dict(entry)
    found = t.knowing(node.test, False, lambda: may_be_none(t.frame.variables))()
    t.frame.variables = entry
    return found


def _leave_loop(t: Blocks, node: ast.For | ast.While, nullable: set[str]) -> None:
    """Only the `nullable` variables may still be `None`, unless the loop has returned.

    A `finally` may assign any of them after a jump, and a closure may read them after a `return`.
    """
    function, variables = t.frame.definition.node, t.frame.variables
    variables[BROKE] = FALSE
    if has_finally(function):
        return
    if contains(node.body, ast.Return):
        nullable = nullable | read_from_inside(function)
    for name in sorted(filter(str.isidentifier, may_be_none(variables) - nullable)):
        variables[name] = without_none(t.b, variables[name])


def _counted(t: Blocks, loop: _Loop, steps: Steps) -> None:
    b, node = t.b, loop.node
    stops = contains(node.body, ast.Break) or contains(node.body, ast.Return)
    # The last value of a plain counter is worked out after the loop, so that nothing carries it.
    is_counter = isinstance(node.target, ast.Name) and steps.is_range and not loop.clauses
    own = ast.unparse(node.target) if is_counter and not stops else ""
    own = "" if own in assigned_in(node.body) or t.frame.cell(own) else own
    before = t.frame.variables.get(own, UNBOUND)

    def build(block: Block) -> None:
        index = block.arguments[0]
        loop.body(steps.item(index))
        index.name = index.name or loop.name

    body = settle(t, node, [INDEX], build, loop.clauses, own)
    results = (stopping_early if stops else to_the_end)(t, body, steps)
    t.frame.variables |= t.unpack(body.layout, results)
    if own in t.liveness.at_head[node]:
        ran = b.compare("slt", steps.lower, steps.upper)
        t.bind(own, choose(b, ran, lambda: steps.item(b.sub(steps.upper, 1)), lambda: before))


def _general(b: Emitter, state: Item) -> Item:
    """Starting from a literal would only cost another round."""
    general = type_of(state).without_literals()
    return general.unpack(iter(states.filled(b, state, general)))


def _open_ended(t: Blocks, loop: _Loop, cursor: Cursor | Pull, name: str = "") -> None:
    """The state is in the hidden variable `name`, if the loop has begun."""
    b, depth = t.b, sum(each.startswith(_CURSOR) for each in t.frame.variables)
    goes_on = f"{_CURSOR}{depth} goes on"
    t.frame.variables[goes_on] = TRUE
    if not name:
        t.frame.variables[name := f"{_CURSOR}{depth}"] = _general(b, cursor.start)

    def run(item: Item, state: Item) -> None:
        t.frame.variables[name] = state
        loop.body(item)

    def build(_: Block) -> None:
        if isinstance(cursor, Cursor):
            run(*cursor.advance(t.frame.variables[name]))
            return
        step = cursor.step(t.frame.variables[name])
        has_ended = operations.truth(b, operations.binary(b, "is", step, NONE))
        t.fork(
            has_ended if isinstance(step, Union) else b.boolean(is_none(step)),
            lambda: t.frame.variables.update({goes_on: FALSE}),
            lambda: run(*next(x for x in members_of(step) if not is_none(x)).parts),
            t.liveness.at_head[loop.node],
        )

    def test() -> Value:
        return (
            cursor.has_next(t.frame.variables[name])
            if isinstance(cursor, Cursor)
            else t.flag(goes_on)
        )

    repeat(t, settle(t, loop.node, [], build, loop.clauses, hidden=[name, goes_on]), test)
    del t.frame.variables[name], t.frame.variables[goes_on]


def while_loop(t: Blocks, node: ast.While) -> None:
    b = t.b
    if contains([node.test], ast.NamedExpr):
        b.refuse(
            "`:=` in the test of a `while` with an `else`",
            "write `while True:`, assign, and `break`",
        )
    # An `and` or an `or` may merge variables, into values that go with the trial.
    entry, t.frame.variables = t.frame.variables, dict(t.frame.variables)
    with b.aside() as trial:
        try:
            first = constant_of(t.condition(node.test))
        except Diverges:
            first = None
    t.frame.variables = entry
    for op in trial:
        op.erase()
    if first == 0:
        t.condition(node.test)
        _finish(t, node)
        return

    once = t.knowing(node.test, True, partial(_iterate, t, node))
    body = settle(t, node, [], lambda _: once(), None)
    repeat(t, body, lambda: t.condition(node.test))
    if isinstance(node.test, ast.Constant) and not contains(node.body, ast.Break):
        if RESULT not in body.layout:
            raise Diverges
        t.frame.variables[RETURNED] = TRUE
    _finish(t, node)
