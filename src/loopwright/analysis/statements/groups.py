"""A topological order of statements in which every group stays together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from loopwright.analysis.orders import post_order


class GroupCycle(Exception):
    """No order keeps the groups together. That can be so even where the edges have no cycle."""


def schedule_groups(
    nodes: Iterable[int], edges: Iterable[tuple[int, int]], parent: Mapping[Hashable, Hashable]
) -> list[int]:
    """The nodes in topological order, with the members of each group adjacent.

    `parent` gives the group of each node or group that is in one. A group is no `int`.
    """

    def path(item: Hashable) -> list[Hashable]:
        return [*path(parent[item]), item] if item in parent else [item]

    before: dict[Hashable, list[Hashable]] = defaultdict(list)
    for source, target in edges:
        for left, right in zip(path(source), path(target), strict=False):
            if left != right:
                before[right].append(left)
                break
    finished = post_order((item for node in nodes for item in path(node)), before.__getitem__)
    rank = {item: position for position, item in enumerate(finished)}
    members: dict[Hashable, list[Hashable]] = defaultdict(list)
    for item in finished:
        if any(rank[earlier] > rank[item] for earlier in before[item]):
            raise GroupCycle(item)
        members[parent.get(item)].append(item)

    def expand(item: Hashable) -> list[int]:
        return [item] if isinstance(item, int) else [n for m in members[item] for n in expand(m)]

    return expand(None)
