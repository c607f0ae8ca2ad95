"""`try`, with `except`, `else` and `finally`.

An error ends the body without its variables. So those that may be read afterwards are also saved
in an object whenever the body assigns them.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import FrameType

from loopwright.frontend.containers import fields
from loopwright.frontend.containers.errors import Caught, rethrow
from loopwright.frontend.containers.fields import Field
from loopwright.frontend.containers.objects import Object
from loopwright.frontend.containers.shapes import shapes_of
from loopwright.frontend.syntax.blocks import FLAGS, RESULT, Blocks
from loopwright.frontend.syntax.raising import error_named
from loopwright.frontend.syntax.variables import contains
from loopwright.frontend.types import operations, states
from loopwright.frontend.types.crossing import call_python
from loopwright.frontend.types.emitter import Diverges, Emitter
from loopwright.frontend.types.merging import choose
from loopwright.frontend.types.protocol import type_of
from loopwright.frontend.types.states import State
from loopwright.frontend.types.values import FALSE, UNBOUND, Constant, Item, Scalar, Tuple
from loopwright.ir.core import Region, Value
from loopwright.ir.dialects import errors
from loopwright.ir.types import I1, REF
from loopwright.runtime import boundary
from loopwright.stdlib.models import open_model

_SAVED = "$saved"
_SAVED_VARIABLES = open_model(FrameType, holds_variables=True)


def prepare(t: Blocks) -> None:
    """One object serves all of a call's `try` statements."""
    b, node = t.b, t.frame.definition.node
    if any(t.liveness.at_error.values()):
        shape = shapes_of(b).at((b.calls, node), _SAVED_VARIABLES)
        t.frame.variables[_SAVED] = Object(fields.allocate(b, shape), shape)


def try_statement(t: Blocks, node: ast.Try) -> None:
    def handled() -> None:
        if node.handlers:
            success = partial(t.block, node.orelse)
            _guarded(
                t, node, partial(t.block, node.body), success, partial(_handle, t, node.handlers)
            )
        else:
            t.block(node.body)

    def failure(error: Caught) -> None:
        # An error of our own limits is no `BaseException` here, and no jump may swallow it.
        is_pythons = _matches(t.b, error, Constant(BaseException))
        t.fork(is_pythons, lambda: None, partial(rethrow, t.b, error))
        _while_handling(t, error, partial(t.block, node.finalbody))
        t.fork(t.flag(*FLAGS), lambda: None, partial(rethrow, t.b, error))

    _require_no_cleanup_at_yield(t, node)
    if node.finalbody:
        _guarded(t, node, handled, partial(_finally, t, node.finalbody), failure)
    else:
        handled()


def _require_no_cleanup_at_yield(t: Blocks, node: ast.Try) -> None:
    """CPython runs such code when it drops the generator."""
    catches_all = any(
        x.type is None or "Exit" in (text := ast.unparse(x.type)) or "Base" in text
        for x in node.handlers
    )
    guarded = [node] if node.finalbody or catches_all else node.handlers
    if contains(guarded, ast.Yield):
        cause = "`yield` is not supported in an `except`, or with a `finally` or a bare `except`"
        t.b.refuse(cause, "assign the item in the `try`, and yield it afterwards")


def _guarded(
    t: Blocks,
    node: ast.Try,
    body: Callable[[], None],
    success: Callable[[], None],
    failure: Callable[[Caught], None],
) -> None:
    b, frame = t.b, t.frame
    entry, saved, outer = frame.variables, frame.variables.get(_SAVED), frame.saving
    names = sorted(name for name in t.liveness.at_error[node] if not frame.cell(name))
    places = {
        name: Field(saved.shape, f"{node.lineno} {name}")
        for name in names
        if isinstance(saved, Object)
    }

    def save(name: str, item: Item) -> None:
        if name in places and isinstance(saved, Object):
            saved.shape.declare(places[name].name, places[name].name)
            places[name].store(b, saved.value, item)

    def failed() -> None:
        for name in (name for name in names if places[name].name in places[name].shape.root.record):
            frame.variables[name] = places[name].load(b, entry[_SAVED].machine_values()[0])
        t.locate(node)
        failure(Caught(b.value("lw.catch", (), REF)))

    for name in filter(entry.__contains__, names):
        save(name, entry[name])
    frame.variables, frame.saving, b.unit.catches = dict(entry), (*outer, save), True
    end: State | None = None
    with b.aside() as block:
        with suppress(Diverges):
            body()
            end = frame.variables
        changed = {k: v for k, v in (end or {}).items() if v is not entry.get(k)}
        layout = {name: type_of(item) for name, item in changed.items()}
        b.yield_(states.pack(b, changed, layout))
    frame.variables, frame.saving = entry, outer
    t.locate(node)
    results = b.insert(errors.TryOp((), states.slots_of(layout), regions=[Region([block])])).results
    b.writes += 1

    def succeeded() -> None:
        frame.variables = (end or {}) | t.unpack(layout, results)
        success()

    b.unlikely.add(has_failed := b.boolean(True) if end is None else b.value("lw.failed", (), I1))
    t.fork(has_failed, failed, succeeded)


def _handle(t: Blocks, handlers: Sequence[ast.ExceptHandler], error: Caught) -> None:
    if not handlers:
        rethrow(t.b, error)
    handler = handlers[0]

    def run() -> None:
        if handler.name:
            t.frame.write(t.b, handler.name, error)
        _while_handling(t, error, partial(t.block, handler.body))
        if handler.name:
            t.frame.write(t.b, handler.name, UNBOUND)

    kinds = t.value(handler.type) if handler.type else Constant(BaseException)
    t.fork(_matches(t.b, error, kinds), run, partial(_handle, t, handlers[1:], error))


def _matches(b: Emitter, error: Caught, kinds: Item) -> Value:
    leaves = [part for part in kinds.walk() if not isinstance(part, Tuple)]
    names = tuple(name for leaf in leaves if (name := error_named(b, leaf)) is not None)
    if len(names) < len(leaves):
        b.refuse("`except` needs classes known when compiling", "name them in the clause")
    is_pythons, matches = b.insert(
        errors.MatchesOp([error.value], [I1, I1], {"errors": names})
    ).results
    by_python = partial(call_python, b, isinstance, [error, kinds], {}, boundary.Scalar(bool), True)
    return operations.truth(b, choose(b, is_pythons, by_python, lambda: Scalar.of(bool, matches)))


def _while_handling(t: Blocks, error: Caught, build: Callable[[], None]) -> None:
    outer, t.handling = t.handling, (*t.handling, error)
    try:
        build()
    finally:
        t.handling = outer


def _finally(t: Blocks, body: Sequence[ast.stmt]) -> None:
    """A jump waits until it has run, and is given up if it jumps itself."""
    variables = t.frame.variables
    waiting = {name: variables.pop(name) for name in (*FLAGS, RESULT) if name in variables}
    variables |= dict.fromkeys(FLAGS, FALSE)
    t.block(body)
    t.fork(t.flag(*FLAGS), lambda: None, lambda: t.frame.variables.update(waiting))
