"""Keeps an element in a scalar while a sequential loop updates it.

for k in range(n):            s = C[i, j]
    C[i, j] += f(k)           for k in range(n): s += f(k)
                              C[i, j] = s

If the loop might not have stored to an element that another thread may write, it is written back
only if it has changed.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from loopwright.polyhedral.model.linear import Linear, later
from loopwright.polyhedral.model.region import Access, Buffer, Home, Region, Use, uses_of
from loopwright.polyhedral.model.sets import Set, meets, only, renamed
from loopwright.polyhedral.model.tree import Loop, Node, Order, leaves, loops_in


def promote(
    region: Region, loop: Loop, outer: tuple[str, ...], in_memory: Collection[Buffer] = ()
) -> tuple[list[Node], list[Node]]:
    """Returns the statements to put before and after the loop. `outer` are the loops around it.

    Scalars are in registers already, but for those `in_memory`.
    """
    statements, fixed = leaves(loop), {*outer, *region.symbols}
    before: list[Node] = []
    after: list[Node] = []
    if any(inner.order is Order.PARALLEL for inner in loops_in(*loop.children)):
        return before, after
    for op in [access.op for statement in statements for access in statement.writes]:
        store = next(access for s in statements for access in s.writes if access.op is op)
        is_in_register = store.buffer.home is Home.SCALAR and store.buffer not in in_memory
        if is_in_register or store.linear is None:
            continue
        if not all(index.names <= fixed for index in store.linear):
            continue
        uses = uses_of(store.buffer, statements)
        same = [access for _, access in uses if access.linear == store.linear]
        is_in_bounds = all(access.is_exact for access in same) or not region.has_loose_bounds
        if not is_in_bounds or any(
            _may_meet(region, store, use, fixed) for use in uses if use[1] not in same
        ):
            continue
        scalar = region.new_buffer(store.buffer.element, store.buffer.name)
        scalar.transient = True
        held = replace(store, buffer=scalar, indices=tuple(map(Linear.of, outer)))
        domain = region.sets.any_of(only(access.domain, fixed) for access in same)
        for statement in statements:
            statement.accesses = [
                replace(a, buffer=scalar, indices=held.indices) if a in same else a
                for a in statement.accesses
            ]
        before.append(region.copy(store, held, outer, domain))
        writes = [access for access in same if access.is_write]
        is_owned = not region.is_shared(store.buffer) or _always_stores(
            region, writes, domain, fixed
        )
        # `domain` covers all tasks, and the loop need not store in this one.
        if is_owned and not store.buffer.is_contended:
            after.append(region.copy(held, store, outer, domain))
        else:
            initial = replace(
                held, buffer=replace(region.new_buffer(scalar.element, None), transient=True)
            )
            before.append(region.copy(held, initial, outer, domain))
            after.append(region.copy_if_changed(held, initial, store, outer, domain))
    return before, after


def _always_stores(region: Region, writes: list[Access], domain: Set, fixed: set[str]) -> bool:
    """Whether the loop as written stores to the element throughout `domain`."""
    stored = region.sets.any_of(only(a.domain, fixed) for a in writes if a.is_exact)
    return bool(domain.is_subset(stored))


def _may_meet(region: Region, store: Access, use: Use, fixed: set[str]) -> bool:
    """Whether another access can touch the element, even in an iteration that does not store."""
    statement, other = use
    inner = {
        name: later(name) for name in (*statement.variables, *statement.inner) if name not in fixed
    }
    element = replace(store, domain=region.context).touches(region.sets)
    return meets(element, renamed(other.touches(region.sets), inner))


def promote_within(region: Region, nodes: list[Node], outer: tuple[str, ...]) -> list[Node]:
    """`nodes`, with every loop in them taken as sequential."""
    for loop in loops_in(*nodes):
        loop.order = Order.SEQUENTIAL
    own = {access.op for statement in leaves(*nodes) for access in statement.accesses}
    passed_on = {a.buffer for s in region.statements for a in s.accesses if a.op not in own}

    def promoted(nodes: list[Node], outer: tuple[str, ...]) -> Iterator[Node]:
        for node in nodes:
            if not isinstance(node, Loop):
                yield node
                continue
            before, after = promote(region, node, outer, passed_on)
            node.children = list(promoted(node.children, (*outer, node.variable)))
            yield from (*before, node, *after)

    return list(promoted(nodes, outer))
