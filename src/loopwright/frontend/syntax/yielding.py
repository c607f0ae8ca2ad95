"""One step of a generator: from where it paused to its next `yield`.

Each `yield` saves the variables that are live there in fields of its own, and returns. The code
after it is translated once more for the step that goes on from there.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import partial

from loopwright.frontend.containers.fields import Field
from loopwright.frontend.containers.generators import POSITION
from loopwright.frontend.syntax import loops
from loopwright.frontend.syntax.blocks import RETURNED, Blocks
from loopwright.frontend.syntax.frames import cell_of
from loopwright.frontend.syntax.variables import yields_in
from loopwright.frontend.types.values import FALSE, NONE, Item, Scalar, Tuple
from loopwright.stdlib import iterators

_FINISHED = Scalar.literal(-1)
#: The hidden variables that outlast a step begin with one of these.
_LASTING = (cell_of(""), loops.PLACE)


def step(t: Blocks, body: Sequence[ast.stmt]) -> None:
    b, paused = t.b, t.frame.paused
    assert paused is not None
    place = Field(paused.shape, POSITION)
    (position,) = place.load(b, paused.value).machine_values()
    # An error ends a generator, but not the built-in iterators that are written as generators.
    if t.frame.function.__module__ != iterators.__name__:
        finish(t)
    yields = yields_in(t.frame.definition.node)

    def go_on(number: int) -> None:
        prefix = f"{number} "
        saved = [name for name in paused.shape.root.record if name.startswith(prefix)]
        for name in saved:
            t.frame.variables[name.removeprefix(prefix)] = Field(paused.shape, name).load(
                b, paused.value
            )
        t.frame.variables[RETURNED] = FALSE
        if number and not saved:
            b.fail("SystemError", "the generator never pauses there")
        if not number:
            t.frame.make_cells(b)
        t.resuming, t.loop_layouts = yields[number - 1] if number else None, {}
        t.block(body)

    def choose_from(number: int) -> None:
        if number > len(yields):
            t.leave(NONE)
        else:
            is_there = b.compare("eq", position, number)
            t.fork(is_there, partial(go_on, number), partial(choose_from, number + 1), live=())

    choose_from(0)


def finish(t: Blocks) -> None:
    if paused := t.frame.paused:
        Field(paused.shape, POSITION).store(t.b, paused.value, _FINISHED)


def pause(t: Blocks, node: ast.stmt, item: Item) -> None:
    b, frame, paused = t.b, t.frame, t.frame.paused
    assert paused is not None
    number = yields_in(frame.definition.node).index(node) + 1
    live = t.liveness.after[node] - frame.fixed
    saved = {k: v for k, v in frame.variables.items() if k in live or k.startswith(_LASTING)}
    for name, value in (saved | {RETURNED: FALSE}).items():
        paused.shape.declare(field := f"{number} {name}", field)
        Field(paused.shape, field).store(b, paused.value, value)
    Field(paused.shape, POSITION).store(b, paused.value, Scalar.literal(number))
    t.leave(Tuple((item, NONE)))
