"""Depth-first orders over any graph, without recursion.

Every compilation needs these, so they do not use networkx, which is slow to import.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def post_order(
    roots: Iterable[_Node],
    successors: Callable[[_Node], Iterable[_Node]],
    seen: set[_Node] | None = None,
) -> list[_Node]:
    """The nodes that `roots` reach, in the order in which a depth-first search finishes them.

    The search avoids the nodes in `seen`, and adds to it those that it visits.
    """
    visited = set() if seen is None else seen
    order: list[_Node] = []
    path: list[_Node] = []
    choices = [iter(roots)]
    while choices:
        for node in choices[-1]:
            if node not in visited:
                visited.add(node)
                path.append(node)
                choices.append(iter(successors(node)))
                break
        else:
            choices.pop()
            if path:
                order.append(path.pop())
    return order


def subtree_spans(
    roots: Iterable[_Node], children: Callable[[_Node], Sequence[_Node]]
) -> dict[_Node, range]:
    """For each node of a forest, in post-order, the positions of its subtree in that order.

    A node's own position is the last of its span, so ancestry is tested in constant time.
    """
    spans: dict[_Node, range] = {}
    for position, node in enumerate(post_order(roots, children)):
        below = children(node)
        spans[node] = range(spans[below[0]].start if below else position, position + 1)
    return spans


def components(
    nodes: Iterable[_Node],
    successors: Callable[[_Node], Iterable[_Node]],
    predecessors: Callable[[_Node], Iterable[_Node]],
) -> list[list[_Node]]:
    """The strongly connected components, each after all that it reaches (Kosaraju and Sharir).

    Within one, and between unrelated ones, the order is that of `post_order`.
    """
    order = post_order(nodes, successors)
    rank = {node: position for position, node in enumerate(order)}
    seen: set[_Node] = set()
    found = [post_order([node], predecessors, seen) for node in reversed(order)]
    return [sorted(members, key=rank.__getitem__) for members in reversed(found) if members]
