"""Turns loops round, and repeats producers, so that each can be fused with the sweep that reads it.

A temporary array that a forward and a backward recurrence both read is computed in each of them.

It pays only for a cheap producer and a sweep along memory, which has time to spare. One across
rows runs in lanes already. Repeating pays only for a vector: a few rows of a matrix fit the cache.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from loopwright.analysis.context import PassContext
from loopwright.analysis.statements.directions import Direction, choose_directions
from loopwright.polyhedral.model.dependences import Dependences
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement, under
from loopwright.polyhedral.reasons import name_of
from loopwright.polyhedral.schedule.fusing import is_cheap


@dataclass(frozen=True)
class _Flow:
    """Two loops that move along the rows of a temporary array, each up (1) or down (-1)."""

    buffer: Buffer
    producer: tuple[str, int]
    consumer: tuple[str, int]


def direct_loops(region: Region, context: PassContext) -> None:
    flows = _flows(region)
    dependences = Dependences(region)
    counters = dict.fromkeys(end[0] for flow in flows for end in (flow.producer, flow.consumer))
    if not any(end[1] < 0 for flow in flows for end in (flow.producer, flow.consumer)):
        return
    pinned = {counter for counter in counters if dependences.carried_by(region.statements, counter)}
    signs: dict[str, int] = {}
    flows = [
        f
        for f in flows
        if all(signs.setdefault(c, sign) == sign for c, sign in (f.producer, f.consumer))
    ]
    nodes = {counter: at for at, counter in enumerate(signs)}
    pins = {nodes[c]: _direction(sign) for c, sign in signs.items() if c in pinned}
    edges = [(nodes[flow.producer[0]], nodes[flow.consumer[0]]) for flow in flows]
    chosen = choose_directions(list(nodes.values()), edges, pins)
    wanted = {counter: chosen[node] for counter, node in nodes.items()}
    backward = [
        s for s in region.statements if any(wanted.get(c) is Direction.BACKWARD for c in s.origin)
    ]
    for counter in sorted(
        nodes, key=lambda c: under(region.statements, c)[0].position, reverse=True
    ):
        statements, where = under(region.statements, counter), region.loops[counter].location
        if not is_cheap(statements):
            continue
        if wanted[counter] is Direction.BOTH:
            if all(flow.buffer.rank > 1 for flow in flows if flow.producer[0] == counter):
                continue
            if counter in pinned or not _can_repeat(region, statements):
                context.declined(
                    where, "both sweeps read what this loop writes, but it cannot be repeated"
                )
                continue
            names = ", ".join(name_of(a.buffer) for s in statements for a in s.writes)
            context.applied(
                where, f"{names} is computed once for the forward and once for the backward sweep"
            )
            copies = _repeat(region, statements, backward)
            backward += copies
            _reverse(region, copies if signs[counter] > 0 else statements, counter)
        elif counter not in pinned and wanted[counter] is not _direction(signs[counter]):
            _reverse(region, statements, counter)
            context.applied(
                where, "this loop runs the other way, like the sweep that it feeds", "reversed"
            )


def _direction(sign: int) -> Direction:
    return Direction.FORWARD if sign > 0 else Direction.BACKWARD


def _flows(region: Region) -> list[_Flow]:
    flows = []
    for buffer in (each for each in region.buffers if each.home is Home.SCRATCH and each.is_ours):
        uses = region.uses(buffer)
        writes = [use for use in uses if use[1].is_write]
        for writer, write in writes if len(writes) == 1 else ():
            for reader, read in (use for use in uses if use[0].position > writer.position):
                producer, consumer = (
                    _unit_stride_loop(writer, write),
                    _unit_stride_loop(reader, read),
                )
                if producer and consumer and _are_siblings(writer, reader, producer, consumer):
                    flows.append(_Flow(buffer, producer, consumer))
    return flows


def _are_siblings(
    writer: Statement, reader: Statement, producer: tuple[str, int], consumer: tuple[str, int]
) -> bool:
    """Whether two loops are equally deep, so that they could become one.

    No flow links other loops, so the network falls into a part for each scope and loop variable.
    """
    depths = list(writer.origin).index(producer[0]), list(reader.origin).index(consumer[0])
    return producer[0] != consumer[0] and depths[0] == depths[1]


def _unit_stride_loop(statement: Statement, access: Access) -> tuple[str, int] | None:
    axis = access.buffer.unit_axis(len(access.indices))
    index = None if axis is None else access.indices[axis]
    terms = (
        [term for term in index.terms if term[0] in statement.origin]
        if isinstance(index, Linear)
        else []
    )
    return terms[0] if len(terms) == 1 and abs(terms[0][1]) == 1 else None


def _can_repeat(region: Region, statements: list[Statement]) -> bool:
    written = {access.buffer for statement in statements for access in statement.writes}
    writers = [
        owner for buffer in written for owner, access in region.uses(buffer) if access.is_write
    ]
    is_ours = all(buffer.is_ours for buffer in written) and set(writers) <= set(statements)
    return is_ours and not any(statement.must_run for statement in statements)


def _repeat(
    region: Region, statements: list[Statement], readers: list[Statement]
) -> list[Statement]:
    """Copies of `statements` that fill new buffers, which `readers` then use."""
    twins = {a.buffer: replace(a.buffer) for statement in statements for a in statement.writes}

    def redirected(access: Access) -> Access:
        return replace(access, buffer=twins.get(access.buffer, access.buffer))

    copies = []
    for statement in statements:
        copies.append(replace(statement, position=(*statement.position, 1)))
        region.statements.insert(region.statements.index(statement) + 1, copies[-1])
    # A loop that goes backward around the originals has them among its statements too.
    for statement in (*copies, *(each for each in readers if each not in statements)):
        statement.redirect(redirected)
    return copies


def _reverse(region: Region, statements: list[Statement], counter: str) -> None:
    name = region.fresh("v")
    for statement in statements:
        statement.substitute(region.sets, {counter: Linear.of(name) * -1}, {counter: name})
