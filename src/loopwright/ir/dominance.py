"""Immediate dominators in any graph, in nearly linear time and without recursion.

The algorithm is the simple one of Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in
a Flowgraph" (1979). Inside it, a node is its number in the order of a depth-first search.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def immediate_dominators(
    entry: _Node, successors: Callable[[_Node], Iterable[_Node]]
) -> dict[_Node, _Node]:
    """For each other node that `entry` reaches, the last one that all paths to it go through."""
    numbers: dict[_Node, int] = {}
    predecessors: list[list[int]] = []
    pending = [(entry, 0)]
    while pending:
        node, source = pending.pop()
        if node not in numbers:
            numbers[node] = len(numbers)
            predecessors.append([])
            pending += [(successor, numbers[node]) for successor in successors(node)]
        predecessors[numbers[node]].append(source)
    nodes = list(numbers)
    return {nodes[at]: nodes[above] for at, above in enumerate(_solve(predecessors)) if at}


def _solve(predecessors: list[list[int]]) -> list[int]:
    """The immediate dominator of each node. Its first predecessor is its parent in the search."""
    count = len(predecessors)
    semidominators, lowest, dominators = list(range(count)), list(range(count)), [0] * count
    ancestors = [sources[0] for sources in predecessors]
    buckets: list[list[int]] = [[] for _ in range(count)]

    def lowest_above(node: int, boundary: int) -> int:
        """The least by semidominator of `node` and its ancestors past `boundary`."""
        path, top = [], node
        while ancestors[top] > boundary:
            path.append(top)
            top = ancestors[top]
        for each in reversed(path):
            above = ancestors[each]
            if semidominators[lowest[above]] < semidominators[lowest[each]]:
                lowest[each] = lowest[above]
            ancestors[each] = ancestors[above]
        return lowest[node]

    for node in reversed(range(count)):
        for below in buckets[node]:
            least = lowest_above(below, node)
            dominators[below] = least if semidominators[least] < node else node
        semidominators[node] = min(
            semidominators[lowest_above(source, node)] for source in predecessors[node]
        )
        buckets[semidominators[node]].append(node)
    for node in range(1, count):
        if dominators[node] != semidominators[node]:
            dominators[node] = dominators[dominators[node]]
    return dominators
