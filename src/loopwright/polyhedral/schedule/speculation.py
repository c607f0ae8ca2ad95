"""Keeps speculative code near the written order, so that its cost follows the work done.

A check that depends on data may fail in the first of many time steps. The new loops must then not
run all the steps before they come to it, so a source loop that was moved inwards or distributed is
strip-mined, with the loop over its strips in the old place:

    for t in range(steps):              for strip in ever longer strips of range(steps):
        for i in range(n):                  for i in range(n):
            x[i] += math.sqrt(a[i])             for t in strip: x[i] += math.sqrt(a[i])

An outermost loop is strip-mined too if its stores can be committed a strip at a time.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from loopwright.ir.dialects import lw, scf
from loopwright.polyhedral.model.linear import Linear
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Statement
from loopwright.polyhedral.model.tree import Loop, Node, Strip, Tile, leaves, moves

_Node = TypeVar("_Node", bound=Node)


def phases(region: Region, nodes: list[_Node]) -> list[list[_Node]]:
    """The runs of `nodes` within which source nests may be fused and reordered.

    In speculative code, a nest that may run long stays between its neighbours.
    """
    if not region.is_speculative:
        return [nodes]
    nests = {statement.position[0] for statement in region.statements}
    long = {nest for nest in nests if _may_run_long(region, nest)}

    def phase(node: Node) -> int | None:
        nest = leaves(node)[0].position[0]
        return nest if nest in long else None

    return [list(run) for _, run in itertools.groupby(nodes, key=phase)]


def _may_run_long(region: Region, nest: int) -> bool:
    """Whether a source nest may do more than pass once over an array."""
    statements = [statement for statement in region.statements if statement.position[0] == nest]
    rank = max((a.buffer.rank for s in statements for a in s.accesses), default=0)
    variables = {variable for statement in statements for variable in statement.variables}
    is_deep = any(s.loops or len(s.variables) > rank for s in statements)
    return is_deep or not all(_is_subscript(statements, variable) for variable in variables)


def _is_subscript(statements: Sequence[Statement], variable: str) -> bool:
    indices = (index for s in statements for a in s.accesses for index in a.own_indices)
    return any(moves(index, variable) for index in indices)


def in_strips(region: Region, nodes: list[Node], fixed: tuple[str, ...] = ()) -> list[Node]:
    """`nodes` with a `Strip` around each source loop that needs one. `fixed` are those around."""
    if not region.is_speculative:
        return nodes
    result: list[Node] = []
    for counter, group in itertools.groupby(nodes, key=partial(_next_counter, fixed)):
        run = list(group)
        if counter is None:
            result += run
            continue
        for loop in (n for n in run if isinstance(n, Loop) and n.variable == counter):
            loop.children = in_strips(region, loop.children, (*fixed, counter))
        statements, later = leaves(*run), nodes[nodes.index(run[-1]) + 1 :]
        is_whole = sum(counter in s.origin for s in leaves(*nodes)) == len(statements)
        is_kept = len(run) == 1 and isinstance(run[0], Loop | Tile) and run[0].variable == counter
        if fixed:
            grows, buffers = not is_kept and not _is_subscript(statements, counter), []
        else:
            grows = not is_kept and _may_run_long(region, statements[0].position[0])
            buffers = (
                _committed_early(region, statements, counter, leaves(*later)) if is_whole else []
            )
        if (grows or buffers) and not region.loops[counter].is_pairwise:
            run = [Strip(counter, region.fresh("v"), 1, run, grows=grows, buffers=buffers)]
        result += run
    return result


def _next_counter(fixed: tuple[str, ...], node: Node) -> str | None:
    """The source loop just inside `fixed`, if all the statements are in it and count as it does."""
    prefixes = {tuple(statement.origin.items())[: len(fixed) + 1] for statement in leaves(node)}
    prefix, *others = prefixes
    counters = [counter for counter, value in prefix if value == Linear.of(counter)]
    is_shared = not others and len(counters) > len(fixed) and tuple(counters[:-1]) == fixed
    return counters[-1] if is_shared else None


def needs_shadow(region: Region, buffer: Buffer) -> bool:
    """Whether the caller or a replay could tell that abandoned code had stored to the array."""
    accesses = [access for _, access in region.uses(buffer)]
    if buffer.home is not Home.OUTSIDE or not any(access.is_write for access in accesses):
        return False
    if region.is_shared(buffer) or _is_read(region, buffer):
        return True
    # A replay that raises nothing must overwrite all that was stored.
    loops = (loop for statement in region.statements for loop in statement.loops)
    retries = region.may_retry or not all(loop.always_ends for loop in loops)
    return retries and not all(access.is_exact for access in accesses)


def sliced_axis(region: Region, accesses: Sequence[Access], counter: str) -> int | None:
    """An axis along which each iteration of the outermost loop has one slice to itself."""
    for axis, indices in enumerate(zip(*(access.indices for access in accesses), strict=True)):
        index = indices[0]
        if not isinstance(index, Linear) or any(other != index for other in indices):
            continue
        if abs(index[counter]) == 1 and index.names <= {counter, *region.symbols}:
            return axis
    return None


def _committed_early(
    region: Region, statements: list[Statement], counter: str, later: list[Statement]
) -> list[Buffer]:
    """The arrays whose stores may be committed after each strip of an outermost loop.

    A replay from the start only repeats those stores, unless it also reads the array. One that
    resumes at the strip which failed needs all the arrays to have been committed.
    """
    pending = [statement.position[0] for statement in later if statement.must_run]
    if min(pending, default=statements[0].position[0] + 1) <= statements[0].position[0]:
        return []
    if not pending and not any(statement.must_run for statement in statements):
        return []
    shadowed = [buffer for buffer in region.buffers if needs_shadow(region, buffer)]
    sliced = []
    for buffer in shadowed:
        accesses = [a for s in statements for a in s.accesses if a.buffer is buffer]
        is_only_here = all(counter in statement.origin for statement, _ in region.uses(buffer))
        if is_only_here and sliced_axis(region, accesses, counter) is not None:
            sliced.append(buffer)
    if sliced == shadowed and _can_resume(region):
        return sliced
    return [buffer for buffer in sliced if not _is_read(region, buffer)]


def may_be_read_back(region: Region, buffer: Buffer) -> bool:
    """Whether speculative code can load what it stores there, and need no larger shadow for it."""
    if buffer.home is not Home.OUTSIDE:
        return True
    return needs_shadow(region, buffer) and (_is_read(region, buffer) or _can_resume(region))


def _is_read(region: Region, buffer: Buffer) -> bool:
    return not all(access.is_write for _, access in region.uses(buffer))


def _can_resume(region: Region) -> bool:
    """Whether the region is one loop whose iterations pass on nothing but outside arrays."""
    *allocations, loop = region.ops
    is_alone = all(isinstance(op, lw.EmptyOp) for op in allocations) and not loop.results
    is_private = all(each.private or each.home is Home.OUTSIDE for each in region.buffers)
    return is_alone and is_private and not region.may_retry


def resumed_loop(region: Region, nodes: Sequence[Node]) -> scf.ForOp | None:
    """The region's loop, if a replay must skip the iterations that strips have committed."""
    committed = (buffer for node in nodes if isinstance(node, Strip) for buffer in node.buffers)
    if not any(_is_read(region, buffer) for buffer in committed):
        return None
    assert isinstance(region.ops[-1], scf.ForOp)
    return region.ops[-1]
