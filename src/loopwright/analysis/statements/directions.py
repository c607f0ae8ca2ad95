"""Which way each statement's loop runs, so that the fewest statements must be computed twice.

To fuse with a consumer, a producer must run the same way. A statement needs its own pinned
direction and all that its consumers need; needing both means cloning it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Flag, auto

import networkx as nx


class Direction(Flag):
    FORWARD = auto()
    BACKWARD = auto()
    BOTH = FORWARD | BACKWARD


def choose_directions(
    nodes: Sequence[int], flows: Iterable[tuple[int, int]], pins: Mapping[int, Direction]
) -> dict[int, Direction]:
    """The direction of each statement, by a minimum cut.

    `flows` run from producer to consumer. Where there is a choice, loops run forward.
    A statement is two vertices of a network. Its entrance is on the source side of the minimum cut
    if a forward copy exists, and its exit on the sink side if a backward one does.
    """
    flows, infinite = list(flows), len(nodes) + 1
    producers = {producer for producer, _ in flows}
    network: nx.DiGraph[object] = nx.DiGraph()
    network.add_nodes_from(("source", "sink"))
    for node in nodes:
        network.add_edge(("in", node), ("out", node), capacity=1 if node in producers else infinite)
        if node not in producers:
            network.add_edge(("out", node), ("in", node), capacity=infinite)
    for producer, consumer in flows:
        network.add_edge(("in", consumer), ("in", producer), capacity=infinite)
        network.add_edge(("out", producer), ("out", consumer), capacity=infinite)
    for node, direction in pins.items():
        ends = (
            ("source", ("in", node)) if direction is Direction.FORWARD else (("out", node), "sink")
        )
        network.add_edge(*ends, capacity=infinite)
    # networkx's sink side is exactly the vertices that still reach the sink.
    _, (_, sink_side) = nx.minimum_cut(network, "source", "sink")
    result = {}
    for node in nodes:
        forward, backward = ("in", node) not in sink_side, ("out", node) in sink_side
        both = Direction.BOTH if forward else Direction.BACKWARD
        result[node] = both if backward else Direction.FORWARD
    return result
