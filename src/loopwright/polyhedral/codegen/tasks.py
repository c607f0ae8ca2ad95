"""How large tasks and strips are, decided at run time from the work that they hold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.dialects import scf
from loopwright.ir.dialects.c_loops import GufuncOp
from loopwright.ir.types import F64, INDEX
from loopwright.polyhedral.machine.costs import GRAIN, cost_of
from loopwright.polyhedral.model.tree import Tile, general_leaves

#: Tasks beyond one for each thread let the threads balance uneven work.
_TASKS_PER_THREAD = 8
#: A reduction's tasks do not depend on the number of threads, so neither does its rounding.
REDUCTION_TASKS = 64
#: The work that a task should have for each element of a histogram that it copies.
_COPY_COST = 200
#: The elements in the rows of a task that passes over them twice.
_TURN_ELEMENTS = 2.0**15
#: The work in the first of some growing strips, and by what factor each exceeds the last.
_FIRST_STRIP, STRIP_GROWTH = 2.0**24, 8


def shares(
    b: Builder,
    tile: Tile,
    span: tuple[Value, Value],
    inner: Value,
    histograms: Sequence[Sequence[Value]],
    stress: bool,
) -> list[Value]:
    """The size of a task, and how many there are.

    `inner` is how often the costliest statement runs in one iteration. Each task pays for its own
    copy of the `histograms`, whose sizes these are.
    """
    count = b.binary("maxsi", b.sub(span[1], span[0]), 1)
    work = b.binary("mulf", b.binary("mulf", b.convert(count, F64), cost_of(tile) / GRAIN), inner)
    for sizes in histograms:
        elements = reduce(partial(b.binary, "mulf"), [b.convert(size, F64) for size in sizes])
        dearer = b.binary("mulf", elements, _COPY_COST / GRAIN)
        work = b.binary("divf", work, b.binary("addf", dearer, 1.0))

    def in_turns() -> list[Value]:
        rows = b.convert(b.binary("divf", _TURN_ELEMENTS, b.binary("addf", inner, 1.0)), INDEX)
        size = (
            b.constant(3)
            if stress
            else b.mul(ceiling(b, b.add(rows, 1), b.constant(tile.size)), tile.size)
        )
        return [in_words(size, "rows that fit the cache"), ceiling(b, count, size)]

    def several() -> list[Value]:
        worth = b.constant(3) if stress else b.convert(b.binary("minnumf", work, 1e6), INDEX)
        if tile.reductions:
            wanted = b.constant(REDUCTION_TASKS)
        else:
            threads = b.value("lw.thread_count", (), INDEX)
            each = ceiling(b, count, b.mul(threads, tile.least))
            wanted = b.mul(threads, b.binary("minsi", each, _TASKS_PER_THREAD))
            wanted = wanted if stress else b.select(b.compare("eq", threads, 1), 1, wanted)
        tasks = b.binary("minsi", worth, wanted)
        groups = in_words(ceiling(b, count, b.mul(tasks, tile.size)), "enough to be worth a task")
        size = b.mul(groups, tile.size)
        return [size, in_words(ceiling(b, count, size), "as many as cover the loop")]

    def single() -> list[Value]:
        return [b.add(count, tile.size - 1), b.constant(1)]

    is_worth = b.boolean(True) if stress else b.compare("oge", work, 2.0)
    choice = b.if_(is_worth, in_turns if tile.ahead else several, single)
    choice.attributes[scf.MEANING] = "there is work for two tasks"
    return choice.results


def scaled_by_inner_loops(b: Builder, tile: Tile, count: Value, beyond: Value | None) -> Value:
    """`count` instances of a statement whose own loops run `beyond` times as long as was guessed.

    LAPACK takes a lock in each call, so that threads only slow down small problems.
    """
    ops = (op for statement in general_leaves(tile) for op in statement.body.walk())
    locks = any(isinstance(op, GufuncOp) and "linalg" in op.function for op in ops)
    least = b.constant(not locks, F64)
    factor = b.select(b.compare("oge", beyond, 1.0), beyond, least) if beyond else least
    return b.binary("mulf", count, factor)


def first_strip(b: Builder, tile: Tile, inner: Value, stress: bool) -> Value:
    """The size with which growing strips begin. `inner` is as for `shares`."""
    if stress:
        return b.constant(2)
    size = b.binary("divf", _FIRST_STRIP / cost_of(tile), b.binary("addf", inner, 1.0))
    return in_words(b.add(b.convert(size, INDEX), STRIP_GROWTH), "a few milliseconds' work")


def in_words(value: Value, meaning: str) -> Value:
    """Label a value with what it means, for reports."""
    assert value.op is not None
    value.op.attributes[scf.MEANING] = meaning
    return value


def ceiling(b: Builder, top: Value, bottom: Value) -> Value:
    """The quotient, rounded up.

    In floats, which are exact at these sizes and cannot trap, so that it can leave any loop.
    """
    quotient = b.binary("divf", b.convert(top, F64), b.convert(bottom, F64))
    return b.convert(b.math("ceil", quotient), INDEX)
